//! What a report says of one resource, beside its findings. Every value here has been masked.

use std::collections::HashMap;
use std::time::Duration;

use serde::Serialize;

use super::finding::{Finding, Suspicion};
use crate::cause::diagnosis::Diagnosis;
use crate::convention::health::Health;
use crate::expected::excuse::Ignored;
use crate::expected::expectations::Basis;
use crate::mask::Shown;
use crate::object::{Id, Path, Reason};
use crate::preview::outcome::FieldChange;

#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub id: Id,
    pub state: State,
    /// The health that the resource's operator reports, if any.
    pub health: Option<Health>,
    pub diagnosis: Diagnosis,
    /// How each child is, if the report shows the children.
    pub child_states: HashMap<Id, ChildState>,
    pub suspicions: Vec<Suspicion>,
    pub basis: Basis,
    pub profiles: Vec<String>,
    /// The spec fields that were paired with a child by their shape.
    pub compared: Vec<Path>,
    /// The spec fields that nothing was compared with, if the report lists them.
    pub not_compared: Vec<Path>,
    /// Whether something that the verdict needs could not be read or evaluated.
    pub has_unread_part: bool,
    /// Whether the resource is unverified only because resources like it have no children.
    pub is_childless: bool,
    /// Whether the resource has no profile, and has children that its operator made from its spec.
    pub can_be_learned: bool,
    pub changes: Vec<TracedChange>,
    pub preview: Option<Preview>,
    pub ignored: Vec<Ignored>,
    pub notes: Vec<Reason>,
    pub diffs: Vec<ObjectDiff>,
}

#[derive(Clone, Debug)]
pub(crate) struct ChildState {
    /// How many of its pods are ready, and how many it should have.
    pub ready: Option<(i64, i64)>,
    pub age: Option<Duration>,
}

impl Verdict {
    /// Takes back the verdict that the resource is in sync.
    pub(crate) fn doubt(&mut self, why: impl Into<Reason>) {
        if self.state == State::InSync {
            self.state = State::Unverified;
        }
        self.notes.push(why.into());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum State {
    InSync,
    Drifted,
    Held,
    Unverified,
}

/// A field of the resource that has changed since an earlier state, and what came of that.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct TracedChange {
    pub path: Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Shown>,
    pub effect: Effect,
    /// The reason, if the change is ignored.
    #[serde(skip)]
    pub ignored_because: Option<Reason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Effect {
    Followed,
    NotFollowed,
    /// An ignore rule covers the field.
    Ignored,
    /// No child is known to take the field's value.
    Unknown,
}

/// What the children would become under another spec.
#[derive(Clone, Debug)]
pub(crate) struct Preview {
    pub changes: Vec<FieldChange>,
    /// The effects on the children, in the form of findings. `desired` is what the child would have.
    pub effects: Vec<Finding>,
    /// The live children that would not exist under the proposed spec.
    pub lacks: Vec<Id>,
}

/// One object as it is and as a repair would leave it.
#[derive(Clone, Debug)]
pub(crate) struct ObjectDiff {
    pub id: Id,
    pub live: Option<Shown>,
    pub target: Shown,
}
