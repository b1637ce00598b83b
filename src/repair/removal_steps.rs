//! The steps that delete an object: a prune, and the removal of a finalizer.

use derive_more::Display;

use super::assessment::{Assessment, Decision};
use super::flags::Asked;
use super::policy::{Proposal, decide};
use super::record::Action;
use super::step::Outcome;
use super::task::Task;
use crate::check::finding::Type;
use crate::object::{Explanation, Object};

#[derive(Debug, Display)]
enum RemovalNote {
    #[display("it is pruned only with --only {_0}")]
    NeedsNaming(String),
    #[display(
        "this cannot be undone: whatever the finalizer was to clean up, in the cluster or outside it, may be orphaned"
    )]
    FinalizerIsFinal,
}

impl Explanation for RemovalNote {}

pub(crate) fn draft(assessment: &Assessment, asked: &Asked) -> Vec<Task> {
    let mut tasks = Vec::new();
    for decision in assessment
        .decisions
        .iter()
        .filter(|decision| asked.selects(&decision.finding, &[]))
    {
        let Some(live) = decision.remedy.leaving_object() else {
            continue;
        };
        if decision.finding.kind == Type::Unexpected && asked.flags.prune {
            tasks.push(prune(decision, live, asked));
        }
        for name in decision
            .finding
            .finalizers()
            .iter()
            .filter(|name| asked.flags.remove_finalizers.contains(name))
        {
            let mut removal = task(Action::RemoveFinalizer, decision, live, asked);
            removal.skip_if(
                decide(Proposal::RemoveFinalizer {
                    name,
                    object: live.id(),
                    checked: &assessment.checked,
                })
                .refusal(),
            );
            removal.step.finalizer = Some(name.clone());
            removal.step.warn(RemovalNote::FinalizerIsFinal);
            tasks.push(removal);
        }
    }
    tasks
}

fn task(action: Action, decision: &Decision, live: &Object, asked: &Asked) -> Task {
    Task {
        live: Some(live.clone()),
        ..Task::new(asked.resource, live.id(), action, &[decision])
    }
}

fn prune(decision: &Decision, live: &Object, asked: &Asked) -> Task {
    let mut prune = task(Action::Delete, decision, live, asked);
    prune.skip_if(decision.fix.refusal());
    if let Some(gate) = decision.fix.gate()
        && !asked.opens(gate, &decision.finding, &[])
    {
        prune.step.outcome = Outcome::skipped(RemovalNote::NeedsNaming(gate.to_string()));
    }
    prune
}
