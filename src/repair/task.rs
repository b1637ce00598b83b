//! A step, with the unmasked data that is needed to execute it.

use serde_json::Value;

use super::assessment::{Assessment, Decision};
use super::bodies;
use super::policy::{Fix, Refusal};
use super::record::Action;
use super::step::{Outcome, Step};
use crate::check::checked::Checked;
use crate::check::finding::{Finding, Type};
use crate::object::{Id, Object};
use crate::repair::policy::Risk;
use crate::schema::equality;

#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub step: Step,
    /// The decisions that the user was shown.
    pub decisions: Vec<Decision>,
    /// `None` if the object is missing.
    pub live: Option<Object>,
    /// The object as this step would leave it. `None` if the step deletes the object.
    pub target: Option<Value>,
    pub dry_run: DryRunResult,
    pub resumes: Option<UnfinishedRecreate>,
    /// The number of the task's record in the journal.
    pub record: Option<usize>,
}

/// What a dry run has shown, beyond the step's outcome.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DryRunResult {
    Nothing,
    /// A server-side apply gives the target. Otherwise a JSON patch is used.
    ApplyWorks,
    /// No `fix` can make this repair, whatever its flags.
    Impossible,
}

/// A re-create that an earlier run did not finish.
#[derive(Clone, Debug)]
pub(crate) struct UnfinishedRecreate {
    pub old: Object,
    pub new: Object,
}

impl Task {
    pub(crate) fn new(resource: &Id, object: &Id, action: Action, decisions: &[&Decision]) -> Self {
        let mut step = Step::new(resource, object, action);
        step.repairs = decisions.iter().map(|decision| decision.reported()).collect();
        let decisions = decisions.iter().copied().cloned().collect();
        Self {
            step,
            decisions,
            live: None,
            target: None,
            dry_run: DryRunResult::Nothing,
            resumes: None,
            record: None,
        }
    }

    pub(crate) fn skip_if(&mut self, refusal: Option<Refusal>) {
        if let Some(refusal) = refusal {
            self.step.outcome = Outcome::skipped(refusal);
        }
    }

    /// Updates the `fix` of one of this task's findings with what the server has shown.
    pub(crate) fn correct(&self, fix: &mut Fix) {
        match &self.step.outcome {
            Outcome::Undone(_) => *fix = Fix::Refused(Refusal::DidNotHold),
            Outcome::Skipped(why) if self.dry_run == DryRunResult::Impossible => {
                *fix = Fix::Refused(Refusal::ByDryRun(why.clone()))
            }
            _ if self.step.action == Action::Recreate => fix.needs_recreate(),
            _ => {}
        }
    }

    /// The target's JSON, which is null if there is none.
    pub(crate) fn target_json(&self) -> &Value {
        self.target.as_ref().unwrap_or_default()
    }

    /// Whether the task repairs a desired child, as opposed to writing the resource or removing something.
    pub(crate) fn is_for_child(&self) -> bool {
        self.step.object != self.step.resource && !self.step.action.is_removal()
    }

    /// The object that a create sends.
    pub(crate) fn creation(&self, checked: &Checked) -> Value {
        match (&self.resumes, checked.child(&self.step.object)) {
            (Some(unfinished), _) => unfinished.new.json().clone(),
            (None, Some(child)) => bodies::new_child(&child.expected, &checked.resource),
            (None, None) => self.target_json().clone(),
        }
    }

    /// A finding in a later assessment at the same place as a finding that this task repairs.
    pub(crate) fn returned_in<'a>(&self, later: &'a Assessment) -> Option<&'a Finding> {
        let counts = |finding: &Finding| !matches!(finding.kind, Type::StalePods | Type::Schema);
        later.findings().filter(|finding| counts(finding)).find(|finding| {
            self.decisions.iter().map(|decision| &decision.finding).any(|shown| {
                counts(shown)
                    && shown.object == finding.object
                    && shown.path.overlaps(&finding.path)
                    && (self.is_for_child() || shown.kind == finding.kind)
            })
        })
    }

    /// A finding in a later assessment at a place where this task's write no longer stands. What the write was never
    /// meant to mend does not count.
    pub(crate) fn undone_in<'a>(&self, later: &'a Assessment) -> Option<&'a Finding> {
        let finding = self.returned_in(later)?;
        let Some(child) = later
            .checked
            .child(&self.step.object)
            .filter(|child| child.live.is_some())
        else {
            return Some(finding);
        };
        let written = child.comparable(self.target_json());
        let now = child.comparable(child.live_json());
        let mut paths = self.decisions.iter().map(|decision| &decision.finding.path);
        paths
            .any(|path| !path.is_empty() && !equality::same_at(&child.shape, path, &written, &now))
            .then_some(finding)
    }

    /// The decisions in a later assessment that are just as they were shown. `written` are the children that the same
    /// run has written since.
    pub(crate) fn unchanged_in<'a>(&self, later: &'a Assessment, written: &[Id]) -> Vec<&'a Decision> {
        let fresh = later.decisions_on(&self.step.object);
        self.decisions
            .iter()
            .filter_map(|shown| {
                fresh
                    .iter()
                    .copied()
                    .find(|decision| is_as_shown(decision, shown, written))
            })
            .collect()
    }
}

fn is_as_shown(fresh: &Decision, shown: &Decision, written: &[Id]) -> bool {
    let [now, then] = [fresh, shown].map(|decision| {
        let values = decision
            .remedy
            .difference()
            .map(|difference| (&difference.live, &difference.desired));
        (values, decision.fix.repair())
    });
    let is_own_doing = |risk: &Risk| risk.other_child().is_some_and(|id| written.contains(id));
    let has_no_new_risk = match (fresh.fix.gate(), shown.fix.gate()) {
        (None, _) => true,
        (Some(gate), _) if is_own_doing(&gate.risk) => true,
        // `--only` has opened the gate, so only a new reason to advise against the repair counts as a change.
        (Some(gate), Some(opened)) => {
            gate.field == opened.field
                && fresh
                    .unadvised
                    .as_ref()
                    .is_none_or(|risk| is_own_doing(risk) || fresh.unadvised == shown.unadvised)
        }
        (Some(_), None) => false,
    };
    fresh.finding.is_same(&shown.finding) && now == then && has_no_new_risk
}
