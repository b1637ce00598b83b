//! How a source says that a difference is not drift, because the source itself may be wrong or out of date.

use std::fmt::Debug;

use serde::Serialize;
use serde_json::Value;

use super::difference::Difference;
use super::origin::Origin;
use crate::children::writers::{Role, Writer, Writers};
use crate::object::{Id, Object, Path, Reason};
use crate::schema::Shape;

/// What a source is asked about one of its children. By default it excuses nothing.
pub(crate) trait Excuses: Debug + Send + Sync {
    /// Asked about each difference that would be drift, going by who wrote the live value.
    fn difference(&self, _case: &Case) -> Option<Excuse> {
        None
    }

    /// A value to expect in place of the desired value, for a source that is sure of only part of the desired value.
    fn expect_instead(&self, _case: &Case) -> Option<Value> {
        None
    }

    /// The spec fields that probably explain a difference, where the child's origin names none.
    fn likely_inputs(&self, _case: &Case) -> Vec<Path> {
        Vec::new()
    }

    /// The spec fields that have each been seen to move all of what differs.
    fn proven_inputs(&self, _difference: &Difference) -> Vec<Path> {
        Vec::new()
    }

    /// Whether the source's values have already been through this mutating webhook.
    fn has_passed(&self, _configuration: &str, _webhook: &str) -> bool {
        false
    }

    /// Why the child may rightly not exist. `inputs` are all the resource's fields that the child depends on.
    fn absence(&self, _resource: &Object, _inputs: &[Path]) -> Option<Reason> {
        None
    }

    /// Why the child's absence is only suspect. `others` are the children of its kind that this source does not describe.
    fn doubt_about_absence(&self, _child: &Id, _others: &[&Id]) -> Option<Reason> {
        None
    }

    /// Whether the source may be older than the operator, and so knows no better than a controller that wrote the field.
    fn may_be_outdated(&self) -> bool {
        true
    }
}

/// The excuses of a source that is never wrong.
#[derive(Debug)]
pub(crate) struct NoExcuses;

impl Excuses for NoExcuses {
    fn may_be_outdated(&self) -> bool {
        false
    }
}

/// One difference, and what is known about it.
pub(crate) struct Case<'a> {
    pub difference: &'a Difference,
    /// The resource's fields that decide the desired value.
    pub inputs: &'a [Path],
    /// Who wrote the live value, if that is recorded.
    pub writer: Option<Writer<'a>>,
    pub writers: &'a Writers<'a>,
    pub resource: &'a Object,
    pub live: &'a Object,
    /// The shape of the whole child. `origin` also covers the whole child.
    pub shape: &'a Shape,
    pub origin: &'a Origin,
}

impl Case<'_> {
    pub(crate) fn depends_on_spec(&self) -> bool {
        !self.inputs.is_empty()
    }

    pub(crate) fn is_replicas(&self) -> bool {
        self.difference.path == Path::dotted("spec.replicas")
    }

    pub(crate) fn role(&self) -> Option<Role> {
        self.writer.map(|writer| writer.role)
    }

    /// Whether the operator left the field as it is. A removal records no writer, but an object in its first
    /// generation is still as the operator made it, apart from its metadata.
    pub(crate) fn is_operators_doing(&self) -> bool {
        match self.role() {
            Some(role) => role == Role::Operator,
            None => {
                self.difference.live.is_none()
                    && self.live.is_first_generation()
                    && !self.difference.path.is_under("metadata")
            }
        }
    }
}

/// Whether a difference is drift. This is the one scale on which sources and filters answer.
#[derive(Clone, Debug)]
pub(crate) enum Certainty {
    NotDrift(Significance, Reason),
    /// The difference looks like drift, and the reason says why it may not be drift.
    Suspected(Reason),
    Proven,
}

impl Certainty {
    /// The certainty of a guess that is not worth reporting. Such a guess still says what to put back if a person wrote
    /// the field.
    pub(crate) fn dismissed(reason: impl Into<Reason>) -> Self {
        Self::NotDrift(Significance::Immaterial, reason.into())
    }

    pub(crate) fn suspected(doubt: impl Into<Reason>) -> Self {
        Self::Suspected(doubt.into())
    }
}

/// What a filter or a source has to say against a difference.
#[derive(Debug)]
pub(crate) enum Excuse {
    AtMost(Certainty),
    /// A person wrote the live value, and the source cannot say what should be there.
    ValueUnknown,
    /// The difference is suspected for this reason, until a dry run has shown what the server makes of the desired
    /// value.
    NeedsDryRun(Reason),
    /// This value is expected in place of the desired one. If the live object has it, the reason says why that is right.
    ExpectInstead(Value, Reason),
}

impl Excuse {
    pub(crate) fn not_drift(significance: Significance, reason: impl Into<Reason>) -> Self {
        Self::AtMost(Certainty::NotDrift(significance, reason.into()))
    }

    pub(crate) fn routine(reason: impl Into<Reason>) -> Self {
        Self::not_drift(Significance::Routine, reason)
    }

    pub(crate) fn notable(reason: impl Into<Reason>) -> Self {
        Self::not_drift(Significance::Notable, reason)
    }

    pub(crate) fn suspected(doubt: impl Into<Reason>) -> Self {
        Self::AtMost(Certainty::suspected(doubt))
    }
}

/// What a difference that is not reported as drift means for its resource.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Significance {
    /// The difference is listed only with `-v`, and does not keep another source from judging the field.
    Immaterial,
    /// The difference is listed only with `-v`. The variants below are listed in every report.
    Routine,
    Notable,
    /// The operator has changed the field since an earlier state, perhaps in answer to a change in the spec.
    OperatorReacted,
    /// The difference may be drift, but nothing says who wrote the field. The resource cannot be called in sync.
    WriterUnknown,
    /// The difference may be drift, but the source is not sure of the desired value. The resource cannot be called in
    /// sync.
    ValueDoubtful,
    /// The difference may be drift, but a value is withheld. The resource cannot be called in sync.
    ValueWithheld,
}

/// A difference that is not reported as drift.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Ignored {
    pub object: Id,
    #[serde(skip_serializing_if = "Path::is_empty")]
    pub path: Path,
    pub reason: Reason,
    #[serde(skip)]
    pub significance: Significance,
}

impl Ignored {
    pub(crate) fn new(object: &Id, path: &Path, significance: Significance, reason: impl Into<Reason>) -> Self {
        Self {
            object: object.clone(),
            path: path.clone(),
            reason: reason.into(),
            significance,
        }
    }
}
