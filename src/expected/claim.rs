//! What a source says is wrong with a child.
//!
//! A source that describes whole children has its claims made for it, by comparing. A source that knows only one value,
//! or only that a child is missing, makes them itself. All are judged and merged in the same way.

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
    /// How sure its source is. Judging the claim can only lower this.
    pub certainty: Certainty,
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Field(Box<Difference>),
    Missing,
    /// A child like the object is missing. Its name is made up, and starts with this.
    MissingLike(String),
    /// The object is a Service, and the workload that it selects is missing.
    WorkloadMissing,
    Unwanted,
    /// The object is a workload, and these pods of it are out of date.
    StalePods(Vec<String>),
}

impl Statement {
    /// The field `path` of the live object should have this value.
    pub(crate) fn value(live: &Object, path: Path, desired: Value) -> Self {
        let edits = vec![Edit::Set(path.clone(), desired.clone())];
        let present = path.get(live).cloned();
        Self::Field(Box::new(Difference::new(path, Mismatch::Value, present, Some(desired), edits)))
    }
}

impl Claim {
    /// A claim that rests on something that was seen, and not on a description of the child.
    pub(crate) fn guess(object: Id, statement: Statement, evidence: impl Into<Reason>, certainty: Certainty) -> Self {
        Self { object, statement, inputs: Vec::new(), grounds: Arc::new(Grounds::of_guess(evidence.into())), certainty }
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

    /// Whether two claims about one object are about the same field of it, or say the same of it as a whole.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        match (self.difference(), other.difference()) {
            (Some(own), Some(theirs)) => own.path.overlaps(&theirs.path),
            _ => std::mem::discriminant(&self.statement) == std::mem::discriminant(&other.statement),
        }
    }
}
