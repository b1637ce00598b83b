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
    /// What tells it from other clues about a child with no name, such as the Service that selects that child.
    pub(crate) about: String,
    /// Whether it goes by other resources of the kind, which a run in one namespace may not see.
    pub(crate) rests_on_siblings: bool,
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
    pub(crate) fn new(object: Id, claim: Claim, evidence: impl Into<Reason>, weight: Weight) -> Self {
        let evidence = evidence.into();
        Self { object, claim, from: Vec::new(), evidence, weight, about: String::new(), rests_on_siblings: false }
    }

    pub(crate) fn missing(object: Id, evidence: impl Into<Reason>, weight: Weight) -> Self {
        Self::new(object, Claim::Missing, evidence, weight)
    }

    pub(crate) fn is_proven(&self) -> bool {
        matches!(self.weight, Weight::Proven)
    }

    /// Whether both are about the same field, or the same whole object.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.object.is_same(&other.object)
            && self.about == other.about
            && match (&self.claim, &other.claim) {
                (Claim::Value(own, _), Claim::Value(theirs, _)) => own.overlaps(theirs),
                (own, theirs) => own == theirs,
            }
    }
}
