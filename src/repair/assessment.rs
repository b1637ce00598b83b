//! A checked resource, with what may be done about each of its findings.

use super::nudge::is_nudged;
use super::policy::{Fix, Proposal, Repair, decide};
use crate::check::checked::Checked;
use crate::check::finding::Finding;
use crate::check::remedy::{Detected, Remedy};
use crate::check::run::run;
use crate::diff::subject::Context;
use crate::expected::expectations::Expectations;
use crate::object::edit::Edit;
use crate::object::{Id, Object};
use crate::repair::policy::{Refusal, Risk};

#[derive(Debug)]
pub(crate) struct Assessment {
    /// It is large, and a fleet's assessments are gathered and sorted, so it is boxed.
    pub checked: Box<Checked>,
    pub decisions: Vec<Decision>,
}

/// One finding, what would make it go away, and whether that may be done.
#[derive(Clone, Debug)]
pub(crate) struct Decision {
    pub finding: Finding,
    pub remedy: Remedy,
    pub fix: Fix,
    /// Why a report suggests no command for the finding, though it can be repaired.
    pub unadvised: Option<Risk>,
}

/// The part of a decision that may be printed.
#[derive(Clone, Debug)]
pub(crate) struct ReportedFinding {
    pub finding: Finding,
    pub fix: Fix,
    pub unadvised: Option<Risk>,
}

impl Assessment {
    pub(crate) fn new(resource: Object, expectations: Expectations, context: &Context) -> Self {
        let (mut checked, findings) = run(resource, expectations, context);
        let mut suspicions = std::mem::take(&mut checked.verdict.suspicions);
        for suspicion in &mut suspicions {
            let fix = decide(Proposal::Confirm(&suspicion.finding, &checked));
            suspicion.can_be_confirmed =
                fix.is(&Repair::InPlace) && fix.gate().is_none_or(|gate| !gate.risk.is_about_rights());
        }
        checked.verdict.suspicions = suspicions;
        let mut decisions = Vec::new();
        for detected in findings {
            let fix = decide(Proposal::Remedy(&detected, &checked));
            let Detected { finding, remedy } = detected;
            let unadvised = match decide(Proposal::Suggest(&finding, &fix, &checked)) {
                Fix::Refused(Refusal::NotAdvised(risk)) => Some(risk),
                _ => None,
            };
            decisions.push(Decision {
                finding,
                remedy,
                fix,
                unadvised,
            });
        }
        Self {
            checked: Box::new(checked),
            decisions,
        }
    }

    pub(crate) fn id(&self) -> &Id {
        &self.checked.verdict.id
    }

    pub(crate) fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.decisions.iter().map(|decision| &decision.finding)
    }

    pub(crate) fn has_drift(&self) -> bool {
        !self.decisions.is_empty()
    }

    /// Whether a dry run could turn one of the resource's suspicions into a finding.
    pub(crate) fn awaits_dry_run(&self) -> bool {
        self.checked
            .children
            .iter()
            .any(|child| !child.fields.to_try.is_empty())
    }

    /// Whether the resource's report would quote a value or a message, and so could quote a secret.
    pub(crate) fn shows_values(&self) -> bool {
        let verdict = &self.checked.verdict;
        self.has_drift()
            || !verdict.suspicions.is_empty()
            || !verdict.changes.is_empty()
            || verdict.preview.is_some()
            || !self.checked.failing_conditions.is_empty()
            || !verdict.diagnosis.causes.is_empty()
            || !verdict.diagnosis.timeline.is_empty()
    }

    /// The decisions about one object's content and pods, as opposed to its deletion.
    pub(crate) fn decisions_on(&self, id: &Id) -> Vec<&Decision> {
        let is_wanted =
            |decision: &&Decision| decision.finding.object == *id && decision.remedy.leaving_object().is_none();
        self.decisions.iter().filter(is_wanted).collect()
    }

    /// Whether a killed run left something on this resource or its children for the next run to finish.
    pub(crate) fn is_unfinished(&self) -> bool {
        let Checked { resource, children, .. } = &*self.checked;
        is_nudged(resource)
            || children
                .iter()
                .filter_map(|child| child.live.as_ref())
                .chain([resource])
                .any(Object::has_our_fields)
    }
}

impl Decision {
    pub(crate) fn reported(&self) -> ReportedFinding {
        ReportedFinding {
            finding: self.finding.clone(),
            fix: self.fix.clone(),
            unadvised: self.unadvised.clone(),
        }
    }
}

impl ReportedFinding {
    pub(crate) fn is_advised(&self) -> bool {
        self.fix.repair().is_some() && self.unadvised.is_none()
    }
}

pub(crate) fn edits_of<'a>(decisions: impl IntoIterator<Item = &'a Decision>) -> Vec<Edit> {
    let differences = decisions
        .into_iter()
        .filter_map(|decision| decision.remedy.difference());
    differences.flat_map(|difference| difference.edits.clone()).collect()
}
