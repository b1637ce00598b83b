//! A repair has succeeded when the pods run what was asked for. This module finds the pods that do not yet.

use super::plan::Plan;
use crate::engine::state::Engine;
use crate::object::Object;
use crate::object::selector::Selector;
use crate::repair::consequences::replaces_pods;
use crate::repair::left;
use crate::repair::step::Left;
use crate::repair::task::Task;
use crate::schema::pod_spec;

impl Engine<'_> {
    /// Notes on each step what its pods have yet to do. The plan's scan must be from after the writes.
    pub(super) async fn note_what_is_left(&self, plan: &mut Plan) {
        for (id, tasks) in &mut plan.resources {
            for task in tasks
                .iter_mut()
                .filter(|task| task.step.outcome.is_done() && replaces_pods(task))
            {
                let workloads = plan.scan.find(id).map_or(&[][..], |now| &now.checked.workloads);
                task.step.left = match workloads.iter().find(|now| *now.id() == task.step.object) {
                    Some(now) if pod_spec::is_custom_workload(now) => self.left_in_custom(task, now).await,
                    Some(now) => left::by_status(now),
                    None => None,
                };
            }
        }
    }

    /// A custom workload's status has no fixed form, so its pods are read.
    pub(super) async fn left_in_custom(&self, task: &Task, now: &Object) -> Option<Left> {
        let selector = Selector::of(&now["spec"]["selector"]);
        match self.cluster.list("v1", "Pod", now.namespace(), &selector).await {
            Ok(mut pods) => {
                pods.retain(|pod| !selector.is_empty() || pod.is_owned_by(now));
                left::by_pods(task, &pods)
            }
            Err(_) => Some(Left::PodsNotReady),
        }
    }
}
