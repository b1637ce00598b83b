//! What a plan tells the user, and what became of it. Every value here has been masked.

use serde::{Deserialize, Serialize};

use crate::compare::finding::Finding;
use crate::object::mask::Shown;
use crate::object::{Id, Path};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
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
    pub fn verb(self) -> &'static str {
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

    pub fn is_on_status(self) -> bool {
        matches!(self, Self::PatchStatus | Self::ReleaseStatus)
    }

    /// Whether it makes an object go.
    pub fn is_clean_up(self) -> bool {
        matches!(self, Self::Delete | Self::RemoveFinalizer)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "result", content = "reason")]
pub enum Outcome {
    Planned,
    Done,
    /// Someone else got there first.
    NotNeeded,
    /// Nothing was written.
    Skipped(String),
    Failed(String),
    /// A write was sent, and whether it took effect could not be found out.
    Unknown(String),
    /// Done, and then reversed by another writer.
    Undone(String),
}

impl Outcome {
    /// Whether the steps that depend on this one must not go ahead.
    pub fn is_blocked(&self) -> bool {
        matches!(self, Self::Skipped(_) | Self::Failed(_) | Self::Unknown(_))
    }
}

/// A field that an undo puts back, or that a release takes away.
#[derive(Clone, Debug, Serialize)]
pub struct Reverted {
    pub path: Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desired: Option<Shown>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub resource: Id,
    pub object: Id,
    pub action: Action,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The findings that it repairs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repairs: Vec<Finding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reverts: Vec<Reverted>,
    /// The manager whose status it releases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    /// The finalizer that it removes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finalizer: Option<String>,
    /// The pods that it evicts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pods: Vec<String>,
    /// What follows from it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Step {
    pub fn new(resource: &Id, object: &Id, action: Action, repairs: Vec<Finding>) -> Self {
        let (resource, object) = (resource.clone(), object.clone());
        Self {
            resource,
            object,
            action,
            outcome: Outcome::Planned,
            repairs,
            reverts: Vec::new(),
            manager: None,
            finalizer: None,
            pods: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn is_planned(&self) -> bool {
        self.outcome == Outcome::Planned
    }

    /// Whether it was asked for by a flag of its own, and has not been done or has not held.
    pub fn is_unmet_request(&self) -> bool {
        let is_request = matches!(self.action, Action::Nudge | Action::ReleaseStatus | Action::RemoveFinalizer);
        is_request && matches!(self.outcome, Outcome::Skipped(_) | Outcome::Undone(_))
    }

    pub fn is_about(&self, finding: &Finding) -> bool {
        self.repairs
            .iter()
            .any(|shown| (&shown.object, &shown.path, shown.kind) == (&finding.object, &finding.path, finding.kind))
    }

    /// `patch Deployment web`.
    pub fn title(&self) -> String {
        let detail =
            self.manager.as_ref().or(self.finalizer.as_ref()).map(|name| format!(" ({name})")).unwrap_or_default();
        format!("{} {}{detail}", self.action.verb(), self.object.within(&self.resource.namespace))
    }

    /// The error that this step amounts to, if any.
    pub fn error(&self) -> Option<String> {
        match &self.outcome {
            Outcome::Failed(why) => Some(format!("could not {} {}: {why}", self.action.verb(), self.object)),
            Outcome::Unknown(why) => Some(format!(
                "tried to {} {} and cannot tell whether that took effect: {why}",
                self.action.verb(),
                self.object
            )),
            _ => None,
        }
    }
}
