//! What a source says is wrong with a child.
//!
//! For a source that describes whole children, the comparison makes the claims. A source that knows only one value, or
//! only that a child is missing, makes its claims itself. All claims are judged and merged in the same way.

use std::sync::Arc;

use serde_json::Value;

use super::difference::{Difference, Mismatch};
use super::excuse::Certainty;
use super::grounds::Grounds;
use crate::object::edit::Edit;
use crate::object::{Id, Object, Path, Reason};

#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub object: Id,
    pub statement: Statement,
    /// The resource's fields that the claim rests on.
    pub inputs: Vec<Path>,
    pub grounds: Arc<Grounds>,
    /// How sure the source is of the claim. Judging the claim can only lower the certainty.
    pub certainty: Certainty,
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Field(Box<Difference>),
    Missing,
    /// A child like the object is missing. The child's name is made up, and starts with this text.
    MissingLike(String),
    /// The object is a Service, and the workload that it selects is missing.
    WorkloadMissing,
    Unwanted,
    /// The object is a workload, and the pods with these names are out of date.
    StalePods(Vec<String>),
}

impl Statement {
    /// The field `path` of the live object should have this value.
    pub(crate) fn value(live: &Object, path: Path, desired: Value) -> Self {
        let edits = vec![Edit::Set(path.clone(), desired.clone())];
        let present = path.get(live).cloned();
        Self::Field(Box::new(Difference::new(
            path,
            Mismatch::Value,
            present,
            Some(desired),
            edits,
        )))
    }
}

impl Claim {
    /// A claim that rests on something that was seen, and not on a description of the child.
    pub(crate) fn guess(object: Id, statement: Statement, evidence: impl Into<Reason>, certainty: Certainty) -> Self {
        Self {
            object,
            statement,
            inputs: Vec::new(),
            grounds: Arc::new(Grounds::of_guess(evidence.into())),
            certainty,
        }
    }

    pub(crate) fn missing(object: Id, evidence: impl Into<Reason>, certainty: Certainty) -> Self {
        Self::guess(object, Statement::Missing, evidence, certainty)
    }

    pub(crate) fn is_proven(&self) -> bool {
        matches!(self.certainty, Certainty::Proven)
    }

    pub(crate) fn is_dismissed(&self) -> bool {
        matches!(self.certainty, Certainty::NotDrift(..))
    }

    pub(crate) fn is_missing(&self) -> bool {
        matches!(self.statement, Statement::Missing)
    }

    pub(crate) fn difference(&self) -> Option<&Difference> {
        match &self.statement {
            Statement::Field(difference) => Some(difference),
            _ => None,
        }
    }

    /// Whether two claims about one object concern the same field, or say the same about the whole object.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        match (self.difference(), other.difference()) {
            (Some(own), Some(theirs)) => own.path.overlaps(&theirs.path),
            _ => std::mem::discriminant(&self.statement) == std::mem::discriminant(&other.statement),
        }
    }
}
