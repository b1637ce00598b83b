//! What it would take to make a finding go away. Whether that may be done is for `repair` to decide.

use super::finding::Finding;
use crate::expected::child::ExpectedChild;
use crate::expected::difference::Difference;
use crate::expected::expectations::OrphanEvidence;
use crate::object::Object;
use crate::object::managed_fields::Entry;

/// A finding, with the unmasked data behind it.
#[derive(Clone, Debug)]
pub(crate) struct Detected {
    pub finding: Finding,
    pub remedy: Remedy,
}

#[derive(Clone, Debug)]
pub(crate) enum Remedy {
    Create,
    /// Make the edits of this difference in a child.
    EditChild(Difference),
    /// Undo a hand edit of a field that no source describes.
    PutBack(Difference, PutBackTo),
    EditStatus(Difference),
    RestartPods,
    /// Delete a child that a source says should not exist.
    DeleteUnwanted(Object, Box<ExpectedChild>),
    DeleteOrphan(Object, OrphanEvidence),
    /// Take a condition away from the managers that own it.
    ReleaseCondition {
        owners: Vec<Entry>,
        /// The types of the other conditions that the same managers own, and that are not stale.
        current_conditions: Vec<String>,
    },
    /// Remove the finalizers of this object, of which only the metadata may have been read.
    RemoveFinalizers(Object),
    /// Someone would have to say what the value should be.
    SupplyValue,
    /// Whoever made the child would have to make it again.
    Restore,
    /// Another controller's object would have to make way.
    FreeName,
    UpdateCrd,
    RunOperator,
    /// Whatever keeps a workload's new pods from becoming ready would have to go.
    UnblockRollout,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PutBackTo {
    Revision(i64),
    Spec,
}

impl Remedy {
    pub(crate) fn difference(&self) -> Option<&Difference> {
        match self {
            Self::EditChild(difference) | Self::EditStatus(difference) | Self::PutBack(difference, _) => {
                Some(difference)
            }
            _ => None,
        }
    }

    /// The object that should be deleted, or is stuck terminating.
    pub(crate) fn leaving_object(&self) -> Option<&Object> {
        match self {
            Self::DeleteUnwanted(object, _) | Self::DeleteOrphan(object, _) | Self::RemoveFinalizers(object) => {
                Some(object)
            }
            _ => None,
        }
    }
}
