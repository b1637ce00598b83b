//! All that the sources say about one custom resource.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::child::ExpectedChild;
use super::claim::Claim;
use super::hold::Hold;
use super::ignore::Rule;
use super::limits::ResourceWrite;
use super::mistake::Mistake;
use super::origin::Origin;
use crate::mask::Masker;
use crate::object::unread::Unchecked;
use crate::object::{Id, Object, Path, Reason};

/// What the sources expect of one resource and its children. The default value expects nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Expectations {
    pub children: Vec<ExpectedChild>,
    /// Children that should not exist. Only their names are known.
    pub unwanted: Vec<ExpectedChild>,
    /// Every child that the index links to the resource, whether or not a source describes it.
    pub linked: Vec<Id>,
    /// The children of the linked children that are custom resources themselves, as pairs of parent and child.
    pub nested: Vec<(Id, Id)>,
    /// The live objects in `linked` and `nested` that hold a pod's spec.
    pub workloads: Vec<Object>,
    pub claims: Vec<Claim>,
    pub orphans: Vec<Orphan>,
    pub preview: Option<Proposed>,
    pub resource: ResourceExpectations,
    pub restraints: Restraints,
    pub coverage: Coverage,
    pub remarks: Remarks,
    /// Knows the Secrets that were read or rendered.
    pub masker: Masker,
    pub search: Search,
}

impl Expectations {
    /// Whether a source has spoken for this child, at any version of its kind.
    pub(crate) fn knows(&self, id: &Id) -> bool {
        self.children
            .iter()
            .chain(&self.unwanted)
            .any(|child| child.id.is_same(id))
    }

    pub(crate) fn note(&mut self, note: impl Into<Reason>) {
        self.remarks.notes.push(note.into());
    }
}

/// What the children would be under a spec that the resource does not have. A proposal is shown, and never judged or
/// written.
#[derive(Clone, Debug)]
pub(crate) struct Proposed {
    /// The changes from the present state to the proposed state, each with the resource or input that it changes.
    pub changes: Vec<(Id, SpecChange)>,
    pub children: Vec<ExpectedChild>,
    /// The live children that would not exist under the proposed spec.
    pub lacks: Vec<Id>,
}

/// Whether later sources should search the cluster for children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Search {
    #[default]
    Wanted,
    /// Nothing that is found would be judged, as when the resource is held.
    Pointless,
}

/// A child whose owner is gone.
#[derive(Clone, Debug)]
pub(crate) struct Orphan {
    pub id: Id,
    pub evidence: OrphanEvidence,
    /// Why the child's owner may exist after all.
    pub doubt: Option<Reason>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OrphanEvidence {
    OwnerReference,
    Label,
}

/// What is expected of the resource itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct ResourceExpectations {
    /// The expected statuses. Each is an object with just a status, and only the fields that it gives are compared.
    pub statuses: Vec<(Value, Origin)>,
    pub observed: Observed,
    /// Each stale condition's type, with the reason.
    pub stale_conditions: Vec<(String, Reason)>,
    /// Fields that the installed CRD rejects or prunes, each with the reason. Nothing else is judged while there are
    /// such fields.
    pub outdated_crd: Vec<(Path, Reason)>,
}

/// Whether the operator has seen the present spec.
#[derive(Clone, Debug, Default)]
pub(crate) enum Observed {
    #[default]
    UseGeneration,
    Yes,
    No(Reason),
}

/// What must not be judged or written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Restraints {
    pub holds: Vec<Hold>,
    /// Whether a source failed to say if there is a hold.
    pub is_undecided: bool,
    pub ignore: Vec<Rule>,
    /// Writes to the resource that must not be made, each with the reason.
    pub forbidden: Vec<(ResourceWrite, Reason)>,
    /// How long the operator may take to react.
    pub wait: Option<Duration>,
    /// Whether a profile reads objects of its own choosing, any of which must be read again before a write.
    pub rests_on_other_objects: bool,
}

impl Restraints {
    pub(crate) fn allow_judging(&self) -> bool {
        self.holds.is_empty() && !self.is_undecided
    }
}

/// How much the sources know.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    pub basis: Basis,
    /// The names of the profiles that fit the resource.
    pub profiles: Vec<String>,
    pub spec: SpecCoverage,
    /// The resource's fields that can reach a child.
    pub inputs: Vec<Path>,
    /// Spec fields that no source can tie to a child, and that are not known to be unchanged.
    pub unaccounted: Vec<Path>,
    /// Spec fields that were paired with a child by their shape alone.
    pub compared: Vec<Path>,
    /// Whether resources like this one have no children by nature, as a ServiceMonitor has none.
    pub is_childless: bool,
    /// Whether the resource's children are made from its spec, and not merely delivered.
    pub has_own_children: bool,
    /// How things differ from an earlier state, if a source knows one.
    pub history: Option<History>,
}

/// What a report says that the children were compared with, from the least to the most. No verdict or repair
/// depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Basis {
    #[default]
    Nothing,
    /// Who wrote each field, which shows only hand edits.
    Ownership,
    Record,
    Snapshot,
    Twin,
    Profile,
}

/// How far the expected children follow the present spec.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SpecCoverage {
    /// The children do not follow the spec at all, so the resource is never called in sync.
    #[default]
    None,
    /// The children follow the spec changes since a good state, as far as those could be tied to children.
    Changes,
    /// The children follow the fields among the inputs, and the fields that are unchanged since a good state.
    Inferred,
    /// The children follow every field, since the operator has built each child anew from the spec. Not every tie to a
    /// field is known.
    Rebuilt,
    /// The children follow every field: a field that is not among the inputs reaches no child.
    Whole,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    pub spec_changes: Vec<SpecChange>,
    /// Children that the operator seems to have made or removed, each with what to say.
    pub turnover: Vec<(Id, Reason)>,
}

#[derive(Clone, Debug)]
pub(crate) struct SpecChange {
    pub path: Path,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// What the sources want the user to be told.
#[derive(Clone, Debug, Default)]
pub(crate) struct Remarks {
    pub notes: Vec<Reason>,
    /// What more could be checked, and how. These come after the notes.
    pub offers: Vec<Reason>,
    pub unchecked: Vec<Unchecked>,
    pub mistakes: Vec<Mistake>,
}
