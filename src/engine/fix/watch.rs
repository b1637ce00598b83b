//! Watches whether repairs hold. It never repairs again: that would be a fight with the operator.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use derive_more::Display;

use super::plan::{DEFAULT_WAIT, Plan, wait_for};
use crate::check::finding::Type;
use crate::engine::scan::Scan;
use crate::engine::state::Engine;
use crate::object::{Explanation, Id, time};
use crate::repair::assessment::Assessment;
use crate::repair::record::Action;
use crate::repair::resource_steps::status_entry;
use crate::repair::step::{Outcome, Step};
use crate::repair::task::Task;

#[derive(Debug, Display)]
#[display("{by} undid it within {seconds}s")]
struct UndoneBy {
    by: Undoer,
    seconds: u64,
}

impl Explanation for UndoneBy {}

#[derive(Debug, Display)]
enum Undoer {
    #[display("a late write by {_0}")]
    ReleasedManager(String),
    #[display("the operator ({_0})")]
    Operator(String),
    #[display("{_0}")]
    Manager(String),
    #[display("the operator, or another writer,")]
    Unknown,
}

impl Engine<'_> {
    /// Watches the repaired resources, and updates the plan's scan to their final state.
    pub(super) async fn watch(&self, plan: &mut Plan) {
        let ids: BTreeSet<Id> = plan.resources.iter().map(|(id, _)| id.clone()).collect();
        let mut limit = Duration::ZERO;
        if plan.steps().any(is_watched) {
            let assessments = ids.iter().filter_map(|id| plan.scan.find(id));
            limit = assessments
                .map(|assessment| wait_for(assessment, plan.wait))
                .max()
                .unwrap_or_default();
        }
        let start = Instant::now();
        let mut latest = Scan::default();
        let is_nothing_left = async || {
            latest = self.scanner.rescan(&ids).await;
            note_reversals(plan, &latest, start.elapsed());
            !plan.steps().any(is_watched)
        };
        self.poll(
            &format!("watching for {} whether the repair holds", time::brief(limit)),
            limit,
            is_nothing_left,
        )
        .await;
        plan.watched =
            Some(Duration::from_secs(start.elapsed().as_secs()).min(limit)).filter(|watched| !watched.is_zero());

        if awaits_controller(&latest) {
            let has_seen_it = async || {
                latest = self.scanner.rescan(&ids).await;
                !awaits_controller(&latest)
            };
            self.poll("waiting for a controller to see the repair", DEFAULT_WAIT, has_seen_it)
                .await;
            note_reversals(plan, &latest, start.elapsed());
        }
        if !self.is_interrupted() {
            self.scanner.verify(self.cluster, &mut latest).await;
        }
        plan.scan.update(&ids, latest);
        self.note_what_is_left(plan).await;
        plan.correct_decisions();
    }
}

fn awaits_controller(scan: &Scan) -> bool {
    scan.assessments
        .iter()
        .flat_map(|assessment| &assessment.checked.children)
        .any(|child| child.pods.awaits_controller)
}

fn is_watched(step: &Step) -> bool {
    let can_be_undone = matches!(
        step.action,
        Action::Create | Action::Patch | Action::Recreate | Action::Delete
    ) || step.action.is_on_status();
    step.outcome.is_done() && can_be_undone
}

/// Who has undone this step, if anyone has.
fn undoer(task: &Task, now: &Assessment) -> Option<Undoer> {
    if let Some(manager) = &task.step.manager {
        return status_entry(&now.checked.resource, manager).map(|_| Undoer::ReleasedManager(manager.clone()));
    }
    let finding = task.undone_in(now).filter(|finding| finding.kind != Type::Stuck)?;
    let operator = now.checked.child(&task.step.object).and_then(|child| child.operator());
    Some(match finding.manager.clone() {
        Some(manager) if operator.is_some_and(|operator| operator.manager == manager) => Undoer::Operator(manager),
        Some(manager) => Undoer::Manager(manager),
        None => Undoer::Unknown,
    })
}

fn note_reversals(plan: &mut Plan, latest: &Scan, elapsed: Duration) {
    for (id, tasks) in &mut plan.resources {
        let (Some(then), Some(now)) = (plan.scan.find(id), latest.find(id)) else {
            continue;
        };
        // After a new spec, the same finding is new drift.
        if then.checked.resource["spec"] != now.checked.resource["spec"] {
            continue;
        }
        for task in tasks.iter_mut().filter(|task| is_watched(&task.step)) {
            if let Some(by) = undoer(task, now) {
                task.step.outcome = Outcome::Undone(
                    UndoneBy {
                        by,
                        seconds: elapsed.as_secs() + 1,
                    }
                    .into(),
                );
            }
        }
    }
}
