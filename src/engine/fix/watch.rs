//! Watches whether repairs hold. It never repairs again: that would be a fight with the operator.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::{DEFAULT_WAIT, Plan};
use crate::compare::Assessment;
use crate::compare::finding::Type;
use crate::engine::Engine;
use crate::engine::scan::Scan;
use crate::object::{Id, time};
use crate::plan::Task;
use crate::plan::own::status_entry;
use crate::plan::step::{Action, Outcome};

impl Engine<'_> {
    /// Leaves the plan's scan as things stand afterwards.
    pub(super) async fn watch(&self, plan: &mut Plan) {
        let ids: BTreeSet<Id> = plan.resources.iter().map(|(id, _)| id.clone()).collect();
        let has_watched = |plan: &Plan| plan.resources.iter().flat_map(|(_, tasks)| tasks).any(is_watched);
        let waits = ids
            .iter()
            .filter_map(|id| Plan::assessment(&plan.scan, id))
            .map(|assessment| assessment.wait.unwrap_or(DEFAULT_WAIT));
        let limit = plan.wait.or(waits.max()).filter(|_| has_watched(plan)).unwrap_or_default();
        let (start, mut latest) = (Instant::now(), Scan::default());
        let probe = async || {
            latest = self.scanner.rescan(&ids).await;
            note_reversals(plan, &latest, start.elapsed());
            (!has_watched(plan)).then_some(())
        };
        self.poll(&format!("watching for {} whether the repair holds", time::brief(limit)), limit, probe).await;
        plan.watched =
            Some(Duration::from_secs(start.elapsed().as_secs()).min(limit)).filter(|watched| !watched.is_zero());
        if awaits_controller(&latest) {
            let probe = async || {
                latest = self.scanner.rescan(&ids).await;
                (!awaits_controller(&latest)).then_some(())
            };
            self.poll("waiting for a controller to see the repair", DEFAULT_WAIT, probe).await;
            note_reversals(plan, &latest, start.elapsed());
        }
        self.scanner.verify(self.cluster, &mut latest).await;
        plan.scan.update(&ids, latest);
        plan.correct_findings();
    }
}

fn awaits_controller(scan: &Scan) -> bool {
    scan.assessments.iter().flat_map(|assessment| &assessment.children).any(|child| child.pods.awaits_controller)
}

fn is_watched(task: &Task) -> bool {
    let can_return = matches!(task.step.action, Action::Create | Action::Patch | Action::Recreate | Action::Delete)
        || task.step.action.is_on_status();
    task.step.outcome == Outcome::Done && can_return
}

/// Who has undone this step, if anyone has.
fn undoer(task: &Task, now: &Assessment) -> Option<String> {
    if let Some(manager) = &task.step.manager {
        return status_entry(&now.resource, manager).map(|_| format!("a late write by {manager}"));
    }
    let finding = task.returned_in(now).filter(|finding| finding.kind != Type::Stuck)?;
    let operator = now.child(&task.step.object).and_then(|compared| compared.operator.as_ref());
    Some(match &finding.manager {
        Some(manager) if operator.is_some_and(|operator| operator.manager == *manager) => {
            format!("the operator ({manager})")
        }
        Some(manager) => manager.clone(),
        None => "the operator, or another writer,".into(),
    })
}

fn note_reversals(plan: &mut Plan, latest: &Scan, elapsed: Duration) {
    for (id, tasks) in &mut plan.resources {
        let (Some(then), Some(now)) = (Plan::assessment(&plan.scan, id), Plan::assessment(latest, id)) else {
            continue;
        };
        for task in tasks.iter_mut().filter(|task| is_watched(task) && then.resource["spec"] == now.resource["spec"]) {
            if let Some(who) = undoer(task, now) {
                task.step.outcome = Outcome::Undone(format!("{who} undid it within {}s", elapsed.as_secs() + 1));
            }
        }
    }
}
