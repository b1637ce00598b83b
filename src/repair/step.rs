//! What a plan tells the user, and what became of it. Every value here has been masked.

use derive_more::Display;
use serde::Serialize;

use super::assessment::ReportedFinding;
use super::record::Action;
use super::write::NoWrite;
use crate::check::finding::Finding;
use crate::mask::Shown;
use crate::object::text::count;
use crate::object::{Explanation, Id, Path, Reason};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case", tag = "result", content = "reason")]
pub(crate) enum Outcome {
    Planned,
    Done,
    /// Someone else has already made the change.
    NotNeeded,
    /// Nothing was written.
    Skipped(Reason),
    Failed(Reason),
    /// A write was sent, and whether it took effect could not be found out.
    Unknown(Reason),
    /// Done, and then reversed by another writer.
    Undone(Reason),
}

impl Outcome {
    pub(crate) fn skipped(reason: impl Into<Reason>) -> Self {
        Self::Skipped(reason.into())
    }

    pub(crate) fn failed(reason: impl Into<Reason>) -> Self {
        Self::Failed(reason.into())
    }

    pub(crate) fn is_done(&self) -> bool {
        matches!(self, Self::Done)
    }

    /// Whether the steps that depend on this one must not go ahead.
    pub(crate) fn is_blocked(&self) -> bool {
        matches!(self, Self::Skipped(_) | Self::Failed(_) | Self::Unknown(_))
    }
}

impl From<NoWrite> for Outcome {
    fn from(no_write: NoWrite) -> Self {
        match no_write {
            NoWrite::Settled(_) => Self::NotNeeded,
            NoWrite::Skipped(why) => Self::Skipped(why),
            NoWrite::Unreadable(why) => Self::failed(why),
        }
    }
}

/// A field that an undo puts back, or that a release takes away.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Reverted {
    pub path: Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desired: Option<Shown>,
}

/// What a step's notes add up to.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Impact {
    /// Whether any pod stops or restarts, or may do so.
    pub touches_pods: bool,
    pub pods_restarted: usize,
    pub has_downtime: bool,
    /// Whether the step has an effect that cannot be undone, beyond what its action implies.
    pub is_irreversible: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Step {
    pub resource: Id,
    pub object: Id,
    pub action: Action,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The findings that the step repairs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repairs: Vec<ReportedFinding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reverts: Vec<Reverted>,
    /// The object that the step creates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Shown>,
    /// The manager whose status the step releases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    /// The finalizer that the step removes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finalizer: Option<String>,
    /// The pods that the step evicts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pods: Vec<String>,
    /// The consequences of the step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Reason>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Reason>,
    /// What the workload's pods have yet to do, once the step is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(serialize_with = "as_text")]
    pub left: Option<Left>,
    #[serde(skip)]
    pub impact: Impact,
}

#[derive(Debug, Display)]
enum StepError {
    #[display("could not {} {_1}: {_2}", _0.verb())]
    Failed(Action, Id, Reason),
    #[display("tried to {} {_1} and cannot tell whether that took effect: {_2}", _0.verb())]
    Unknown(Action, Id, Reason),
}

impl Explanation for StepError {}

impl Step {
    pub(crate) fn new(resource: &Id, object: &Id, action: Action) -> Self {
        Self {
            resource: resource.clone(),
            object: object.clone(),
            action,
            outcome: Outcome::Planned,
            repairs: Vec::new(),
            reverts: Vec::new(),
            content: None,
            manager: None,
            finalizer: None,
            pods: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
            left: None,
            impact: Impact::default(),
        }
    }

    pub(crate) fn note(&mut self, note: impl Into<Reason>) {
        self.notes.push(note.into());
    }

    pub(crate) fn warn(&mut self, warning: impl Into<Reason>) {
        self.warnings.push(warning.into());
    }

    pub(crate) fn is_planned(&self) -> bool {
        matches!(self.outcome, Outcome::Planned)
    }

    /// Whether the step has left old pods that nothing may replace, or was asked for by its own flag and was skipped or
    /// undone.
    pub(crate) fn is_unmet_request(&self) -> bool {
        let is_request = matches!(
            self.action,
            Action::Nudge | Action::ReleaseStatus | Action::RemoveFinalizer
        );
        self.left.as_ref().is_some_and(Left::is_stalled)
            || (is_request && matches!(self.outcome, Outcome::Skipped(_) | Outcome::Undone(_)))
    }

    pub(crate) fn is_about(&self, finding: &Finding) -> bool {
        self.repairs.iter().any(|repaired| repaired.finding.is_same(finding))
    }

    /// `patch Deployment web`.
    pub(crate) fn title(&self) -> String {
        let detail = self
            .manager
            .as_ref()
            .or(self.finalizer.as_ref())
            .map(|name| format!(" ({name})"))
            .unwrap_or_default();
        format!(
            "{} {}{detail}",
            self.action.verb(),
            self.object.within(&self.resource.namespace)
        )
    }

    /// The error that this step amounts to, if any.
    pub(crate) fn error(&self) -> Option<Reason> {
        match &self.outcome {
            Outcome::Failed(why) => Some(StepError::Failed(self.action, self.object.clone(), why.clone()).into()),
            Outcome::Unknown(why) => Some(StepError::Unknown(self.action, self.object.clone(), why.clone()).into()),
            _ => None,
        }
    }
}

/// What is left to happen after a workload's template has been repaired.
#[derive(Clone, Debug, Display)]
pub(crate) enum Left {
    #[display("so far the repaired template has {} ready, of {_1}", count(*_0, "pod"))]
    Rolling(usize, usize),
    #[display("the old value is still in {}, which only its own controller can replace", count(*_0, "pod"))]
    OldPods(usize),
    #[display("its partition keeps {} on the old template", count(*_0, "pod"))]
    Partitioned(usize),
    #[display("not all of its pods are seen to be ready yet")]
    PodsNotReady,
}

impl Left {
    /// Whether nothing is known to be under way that will finish the repair.
    pub(crate) fn is_stalled(&self) -> bool {
        matches!(self, Self::OldPods(_) | Self::Partitioned(_))
    }
}

fn as_text<S: serde::Serializer>(left: &Option<Left>, serializer: S) -> Result<S::Ok, S::Error> {
    left.as_ref().map(Left::to_string).serialize(serializer)
}
