//! Finds a workload that cannot roll its template out, and notes one that has not yet done so.
//!
//! Example: a Deployment has the right image, its new pods never start, and every ready pod runs the old one.

use derive_more::Display;

use super::finding::{Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::object::Object;
use crate::object::json::Json;
use crate::object::reason::Explanation;
use crate::object::text::count;
use crate::schema::progress::Progress;
use crate::schema::{progress, workload};

#[derive(Debug, Display)]
enum RolloutState {
    #[display("its rollout is stuck ({why}), and it has {} of an earlier template", count(*old, "pod"))]
    StuckOnOldPods { why: String, old: usize },

    #[display("{workload} cannot roll out ({why})")]
    CannotRollOut { workload: String, why: String },
    #[display("{workload} has not finished its rollout, and has {} of an earlier template", count(*old, "pod"))]
    StillRolling { workload: String, old: usize },
}

impl Explanation for RolloutState {}

pub(crate) fn check(scene: &Scene, output: &mut Output) {
    if !scene.is_status_judged() {
        return;
    }
    for live in scene
        .workloads
        .iter()
        .filter(|live| progress::replaces_own_pods(live) && progress::of(live) != Progress::Finished)
    {
        // A finding about the template or the pods says it all.
        let mut findings = output.findings.iter().map(|detected| &detected.finding);
        if !findings.any(|finding| {
            finding.object == *live.id() && (finding.path.is_under("spec.template") || finding.kind == Type::StalePods)
        }) {
            check_workload(scene, live, output);
        }
    }
}

fn check_workload(scene: &Scene, live: &Object, output: &mut Output) {
    let workload = live.id().within(scene.resource.namespace());
    let old = usize::try_from(progress::old_pods(live)).unwrap_or_default();
    let pods = if old > 0 && workload::ready(live) < workload::replicas(live) {
        pods_of(scene, live)
    } else {
        None
    };

    let state = match progress::obstacle(live) {
        Some(condition) => {
            let why = scene
                .masker
                .message(condition["reason"].as_str().unwrap_or(condition["type"].text()));
            if old > 0 {
                let finding = Finding::new(Type::StalePods, live.id(), RolloutState::StuckOnOldPods { why, old });
                return output.report(scene, live, finding, Remedy::UnblockRollout);
            }
            RolloutState::CannotRollOut { workload, why }
        }
        None if old > 0 && has_started_pod(live, pods.as_deref()) => RolloutState::StillRolling { workload, old },
        None => return,
    };
    output.has_unfinished_rollout = true;
    output.note(state);
}

/// `None` if the pods cannot be read.
fn pods_of(scene: &Scene, live: &Object) -> Option<Vec<Object>> {
    let Some(selector) = workload::pod_selector(live) else {
        return Some(Vec::new());
    };
    scene.store.select("v1", "Pod", live.namespace(), &selector).ok()
}

/// A pod that no node has taken runs nothing, whichever template it is of.
fn has_started_pod(live: &Object, pods: Option<&[Object]>) -> bool {
    let Some(pods) = pods.filter(|_| workload::ready(live) == 0) else {
        return true;
    };
    pods.iter()
        .any(|pod| !pod["status"]["containerStatuses"].is_blank() || !pod.conditions().is_empty())
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_workload_whose_pods_do_not_run_its_template_is_not_in_sync() {
        let stuck = "conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]";
        let with =
            |status: &str| World::with(DEPLOYMENT).set("status", &format!("{{observedGeneration: 9, {status}}}"));
        let old_pods = "replicas: 3, updatedReplicas: 1, readyReplicas: 2";
        table(
            |world| format!("{} {}{}{}", state(world), findings(world), notes(world), fixes(world)),
            [
                (with("replicas: 2, updatedReplicas: 2, readyReplicas: 2"), "InSync "),
                (with(old_pods), "Unverified StillRolling"),
                (
                    with(&format!("replicas: 2, updatedReplicas: 2, {stuck}")),
                    "Unverified CannotRollOut",
                ),
            ],
        );
        let world = with(&format!("{old_pods}, {stuck}"));
        assert_eq!(
            [findings(&world), fixes(&world)],
            ["StalePods: StuckOnOldPods", "RolloutMustBeUnblocked"]
        );
        assert_eq!(fixes(&world.write(PERSON, IMAGE, "shop:typo")), "InPlace");
    }

    #[test]
    fn a_stateful_set_that_waits_for_a_broken_old_pod_has_stale_pods() {
        let with_pod = |revision: &str, reason: &str| {
            let status =
                "{observedGeneration: 9, replicas: 2, updatedReplicas: 1, readyReplicas: 1, updateRevision: new}";
            let world = World::new()
                .child(&workload("StatefulSet"))
                .set("status", status)
                .pod(POD);
            let waiting = format!("[{{name: app, state: {{waiting: {{reason: {reason}}}}}}}]");
            world
                .set("metadata.labels.controller-revision-hash", revision)
                .set("status.containerStatuses", &waiting)
        };
        table(
            findings,
            [
                (with_pod("old", "CrashLoopBackOff"), "StalePods: BlockedByPod"),
                (with_pod("old", "ContainerCreating"), ""),
                (with_pod("new", "CrashLoopBackOff"), ""),
            ],
        );
    }
}
