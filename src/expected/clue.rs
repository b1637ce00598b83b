//! What a source has noticed about a child that it cannot describe as a whole.

use serde_json::Value;

use crate::object::{Id, Path, Reason};

#[derive(Clone, Debug)]
pub(crate) struct Clue {
    /// For a missing child, whatever is not known of it is empty.
    pub(crate) object: Id,
    pub(crate) claim: Claim,
    /// The resource's fields that it rests on.
    pub(crate) from: Vec<Path>,
    /// What was seen.
    pub(crate) evidence: Reason,
    pub(crate) weight: Weight,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Claim {
    /// This field should have this value.
    Value(Path, Value),
    Missing,
    Unwanted,
}

#[derive(Clone, Debug)]
pub(crate) enum Weight {
    Proven,
    /// With why it may be wrong, and what would settle that.
    Suspected(Reason),
    /// Not worth reporting. It still says what to put back if a person wrote the field.
    Faint,
}

impl Clue {
    pub(crate) fn missing(object: Id, evidence: impl Into<Reason>, weight: Weight) -> Self {
        Self { object, claim: Claim::Missing, from: Vec::new(), evidence: evidence.into(), weight }
    }

    pub(crate) fn is_proven(&self) -> bool {
        matches!(self.weight, Weight::Proven)
    }

    /// Whether both are about the same field, or the same whole object.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.object.is_same(&other.object)
            && match (&self.claim, &other.claim) {
                (Claim::Value(own, _), Claim::Value(theirs, _)) => own.overlaps(theirs),
                (own, theirs) => own == theirs,
            }
    }
}
