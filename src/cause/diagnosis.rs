//! What a report says of a resource's operator. Every text here has been masked.

use jiff::Timestamp;
use serde::Serialize;

use crate::object::unread::Unchecked;
use crate::object::{Id, Reason};

#[derive(Clone, Debug, Default)]
pub(crate) struct Diagnosis {
    /// The workload that reconciles the resource.
    pub operator: Option<Id>,
    pub causes: Vec<Cause>,
    /// Oldest first.
    pub timeline: Vec<Moment>,
    /// What can be said of the operator where there is no cause.
    pub remark: Option<Reason>,
    /// What might have shown a cause, and could not be read.
    pub unread: Vec<Unchecked>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum CauseType {
    OperatorDown,
    OperatorForbidden,
    NotServed,
    WriteRefused,
    BlockedByPod,
    RolloutStuck,
    TwoOperators,
    UpdateLoop,
    ReconcileError,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Cause {
    #[serde(rename = "type")]
    pub kind: CauseType,
    pub message: Reason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<Id>,
    pub next_step: Reason,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Moment {
    pub time: Timestamp,
    pub what: Reason,
}

/// A time as a report prints it.
pub(crate) fn clock(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

impl Cause {
    pub(super) fn new(
        kind: CauseType,
        object: Option<&Id>,
        message: impl Into<Reason>,
        next_step: impl Into<Reason>,
    ) -> Self {
        Self {
            kind,
            message: message.into(),
            object: object.cloned(),
            next_step: next_step.into(),
        }
    }
}

impl Diagnosis {
    /// The cause that explains why the operator has left this child as it is. An operator stops at the first thing that
    /// it cannot do, so most causes explain every child.
    pub(crate) fn explaining(&self, child: &Id) -> Option<&Cause> {
        self.causes.iter().find(|cause| match cause.kind {
            CauseType::RolloutStuck => false,
            CauseType::UpdateLoop => cause.object.as_ref() == Some(child),
            _ => true,
        })
    }
}
