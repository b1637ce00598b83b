//! Judges whether the pods of a repaired workload run what was written.

use super::step::Left;
use super::task::Task;
use crate::object::Object;
use crate::object::path::Path;
use crate::schema::progress::{self, Progress};
use crate::schema::{pod_spec, workload};

/// What is left of the rollout of a built-in workload, going by its present status.
pub(crate) fn by_status(now: &Object) -> Option<Left> {
    if let Ok(kept @ 1..) = usize::try_from(workload::partition(now))
        && (!workload::is_observed(now) || progress::old_pods(now) > 0)
    {
        return Some(Left::Partitioned(kept));
    }
    let is_finished =
        workload::is_observed(now) && progress::of(now) == Progress::Finished && progress::old_pods(now) == 0;
    let done = workload::ready(now) - progress::old_pods(now);
    let done = if workload::is_observed(now) {
        usize::try_from(done).unwrap_or(0)
    } else {
        0
    };
    (!is_finished).then(|| Left::Rolling(done, usize::try_from(workload::replicas(now)).unwrap_or(0)))
}

/// What is left of the rollout of any workload, going by its present pods.
pub(crate) fn by_pods(task: &Task, pods: &[Object]) -> Option<Left> {
    let templates = pod_spec::template_paths(task.target_json());
    let mut old_values = Vec::new();
    for difference in task
        .decisions
        .iter()
        .filter_map(|decision| decision.remedy.difference())
    {
        let holds_it = |template: &&Path| {
            difference.path.0.len() > template.0.len() && template.covers(&difference.path, &[task.target_json()])
        };
        if let Some(template) = templates.iter().find(holds_it) {
            old_values.push((Path(difference.path.0[template.0.len()..].to_vec()), &difference.live));
        }
    }
    let running = || {
        pods.iter()
            .filter(|pod| !pod.is_terminating() && !pod.is_finished_pod())
    };
    let old = running()
        .filter(|pod| old_values.iter().any(|(path, value)| path.get(pod) == value.as_ref()))
        .count();
    if old > 0 {
        Some(Left::OldPods(old))
    } else {
        running().any(|pod| !pod.is_ready_pod()).then_some(Left::PodsNotReady)
    }
}
