//! One write as the journal keeps it. This is a stored format: a field may be added, and never changed or removed.

use serde::{Deserialize, Serialize};

use crate::children::operator::Operator;
use crate::object::{Id, Object};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Action {
    Create,
    Patch,
    Recreate,
    RestartPods,
    /// Gives the operator the fields that a killed run left under our name.
    HandBack,
    /// A prune, or the undoing of a create.
    Delete,
    Nudge,
    PatchStatus,
    ReleaseStatus,
    RemoveFinalizer,
}

impl Action {
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Patch => "patch",
            Self::Recreate => "re-create",
            Self::RestartPods => "restart the pods of",
            Self::HandBack => "finish an earlier repair of",
            Self::Delete => "delete",
            Self::Nudge => "nudge",
            Self::PatchStatus => "patch the status of",
            Self::ReleaseStatus => "release a manager's status in",
            Self::RemoveFinalizer => "remove a finalizer from",
        }
    }

    pub(crate) fn is_on_status(self) -> bool {
        matches!(self, Self::PatchStatus | Self::ReleaseStatus)
    }

    /// Whether the action deletes an object, or lets its deletion finish.
    pub(crate) fn is_removal(self) -> bool {
        matches!(self, Self::Delete | Self::RemoveFinalizer)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Stage {
    /// Nothing has been written.
    Planned,
    /// The write may have taken effect, and its fields have not been handed back.
    Writing,
    Done,
    Undone,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    pub number: usize,
    pub stage: Stage,
    pub action: Action,
    pub resource: Id,
    /// The resource's uid and generation.
    pub revision: (String, i64),
    pub object: Id,
    /// `None` for a create.
    pub before: Option<Object>,
    /// What was to be sent, until the server's answer is known. `None` for a delete.
    pub after: Option<Object>,
    pub operator: Option<Operator>,
    /// The pods that already existed for a created workload to adopt.
    pub adopted: Vec<String>,
    pub warning: Option<String>,
    pub keep_running: bool,
    pub restart_pods: bool,
}

impl Record {
    /// The uid of the object that was written. A create that was cut short never learnt it.
    pub(crate) fn written_uid(&self) -> Option<&str> {
        self.after.as_ref().map(Object::uid).filter(|uid| !uid.is_empty())
    }
}
