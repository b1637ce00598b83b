//! The steps that bring one child into line: one write of its content, and then a restart of its pods.

use derive_more::Display;

use super::assessment::{Assessment, Decision, edits_of};
use super::flags::Asked;
use super::policy::{Fix, Gate, Proposal, Repair, decide};
use super::record::Action;
use super::step::Outcome;
use super::task::Task;
use crate::check::finding::Type;
use crate::diff::compared::Compared;
use crate::object::text::shell_word;
use crate::object::{Explanation, Id, Object};

#[derive(Debug, Display)]
#[display("it needs --only {}: {}", shell_word(&_0.to_string()), _0.risk)]
struct NeedsOnly(Gate);

impl Explanation for NeedsOnly {}

pub(crate) fn draft(assessment: &Assessment, child: &Compared, asked: &Asked) -> Vec<Task> {
    let objects = [child.live_json(), child.as_written()];
    let mut selected = assessment.decisions_on(child.id());
    selected.retain(|decision| !decision.fix.is(&Repair::Nudge) && asked.selects(&decision.finding, &objects));
    let (allowed, left): (Vec<&Decision>, Vec<&Decision>) =
        selected.into_iter().partition(|decision| match &decision.fix {
            Fix::Automatic(_) => true,
            Fix::OptIn(_, gate) => asked.opens(gate, &decision.finding, &objects),
            Fix::Refused(_) => false,
        });
    let (stale_pods, content): (Vec<&Decision>, Vec<&Decision>) = allowed
        .into_iter()
        .partition(|decision| decision.finding.kind == Type::StalePods);
    let task =
        |action: Action, decisions: &[&Decision]| child_task(assessment.id(), child, &content, action, decisions);

    let mut tasks = Vec::new();
    let action = if child.live.is_none() {
        Action::Create
    } else {
        Action::Patch
    };
    if !content.is_empty() {
        tasks.push(task(action, &content));
    } else if let Some(absent) = left
        .iter()
        .find(|decision| matches!(decision.finding.kind, Type::Missing | Type::Foreign))
    {
        // The skipped task stays in the plan so that the tasks that depend on it are skipped too.
        let mut skipped = task(action, &[absent]);
        skipped.step.outcome = outcome_of(&absent.fix);
        tasks.push(skipped);
    } else if child.live.as_ref().is_some_and(Object::has_our_fields)
        && child.hold().is_none()
        && asked.selects_object(child.id())
    {
        tasks.push(task(Action::HandBack, &[]));
    }

    let changes_template = content
        .iter()
        .any(|decision| decision.finding.path.is_empty() || decision.finding.path.is_under("spec.template"));
    let leaves_old_pods = !child.pods.outdated.is_empty() && (changes_template || !stale_pods.is_empty());
    if asked.flags.restart_pods && leaves_old_pods && decide(Proposal::RestartPods(child)).refusal().is_none() {
        let mut restart = task(Action::RestartPods, &stale_pods);
        restart.step.pods = child.pods.outdated.keys().cloned().collect();
        tasks.push(restart);
    }
    tasks
}

/// A task for `decisions`. Its target is the child with every repair in `content` made.
fn child_task(resource: &Id, child: &Compared, content: &[&Decision], action: Action, decisions: &[&Decision]) -> Task {
    Task {
        live: child.live.clone(),
        target: Some(child.target_of(&edits_of(content.iter().copied()))),
        ..Task::new(resource, child.id(), action, decisions)
    }
}

/// The outcome of a repair that `--only` has not named.
fn outcome_of(fix: &Fix) -> Outcome {
    match fix {
        Fix::Automatic(_) => Outcome::Planned,
        Fix::OptIn(_, gate) => Outcome::skipped(NeedsOnly(gate.clone())),
        Fix::Refused(refusal) => Outcome::skipped(refusal.clone()),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_skipped_create_says_what_to_name() {
        let elsewhere = World::with(SERVICE).deleted().want("metadata.namespace", "other");
        assert_eq!(
            outline(&steps(&elsewhere, &Default::default())),
            "no Create Service: NeedsOnly"
        );
    }
}
