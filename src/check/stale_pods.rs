//! Finds pods that differ from their workload's template, and that nothing will replace.
//!
//! Example: an operator updated its ReplicaSet's image. A ReplicaSet never replaces running pods, so they keep the old
//! one.

use std::collections::BTreeMap;

use derive_more::Display;

use super::finding::{Detail, Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::convention::activity::Activity;
use crate::diff::compared::{Compared, in_template};
use crate::expected::difference::Difference;
use crate::object::{Explanation, Path};
use crate::schema::progress::Progress;
use crate::schema::{progress, workload};

#[derive(Debug, Display)]
enum StalePods {
    #[display("pod {_0} differs from the template, and nothing will replace it")]
    OnePod(String),
    #[display("{_0} pods differ from the template, and nothing will replace them")]
    SeveralPods(usize),
    #[display("pod {_0} has an earlier template and is broken, so the rollout waits for it in vain")]
    BlockedByPod(String),
    #[display("not all of its pods have its template")]
    NotYet,
}

impl Explanation for StalePods {}

#[derive(Debug, Display)]
#[display("the operator may yet replace them, or admission may have changed them; look again later, with --verify")]
struct MayYetBeReplaced;

impl Explanation for MayYetBeReplaced {}

/// Reports stale pods. Where the template itself has drifted, the template's finding covers the pods too.
pub(crate) fn check(scene: &Scene, child: &Compared, output: &mut Output) {
    let outdated = &child.pods.outdated;
    if outdated.is_empty() || has_edited_template(scene, child) {
        return;
    }
    if child.pods.is_blocking {
        let pods: Vec<String> = outdated.keys().cloned().collect();
        let finding = Finding {
            cause: StalePods::BlockedByPod(pods.concat()).into(),
            ..stale_pods(child, pods)
        };
        return output.report(scene, child.live_json(), finding, Remedy::RestartPods);
    }
    if workload::labels_pods_by_revision(child.id()) {
        if !child.has_template_drifted(&Path::default()) {
            report(
                scene,
                child,
                stale_pods(child, outdated.keys().cloned().collect()),
                output,
            );
        }
        return;
    }
    // One finding for all the pods that have the same value in the same place.
    let mut groups: BTreeMap<(Path, String), (&Difference, Vec<String>)> = BTreeMap::new();
    for (pod, differences) in outdated {
        for difference in differences
            .iter()
            .filter(|difference| !child.has_template_drifted(&difference.path))
        {
            let key = (
                in_template(&difference.path),
                difference.live.clone().unwrap_or_default().to_string(),
            );
            groups
                .entry(key)
                .or_insert((difference, Vec::new()))
                .1
                .push(pod.clone());
        }
    }
    for ((path, _), (difference, pods)) in groups {
        let finding = Finding {
            live: scene.show_in(child, &path, difference.live.as_ref()),
            desired: scene.show_in(child, &path, difference.desired.as_ref()),
            from: child.inputs_at(&path),
            path,
            ..stale_pods(child, pods)
        };
        report(scene, child, finding, output);
    }
}

/// Whether a person has edited a template that no source describes. The pods may then be right, and the edit wrong.
fn has_edited_template(scene: &Scene, child: &Compared) -> bool {
    let Some(live) = child.undescribed() else { return false };
    let by_people = live
        .managed_fields()
        .iter()
        .filter(|entry| scene.subject.context.people.contains(&entry.manager));
    by_people
        .into_iter()
        .any(|entry| entry.owns(&Path::dotted("spec.template"), live))
}

/// Reports stale pods as a finding or a suspicion. An operator that replaces the pods itself may be about to, so
/// without a written profile the rollout must be seen to have stopped. If no source describes the workload, any
/// difference but an image may be the work of admission.
fn report(scene: &Scene, child: &Compared, finding: Finding, output: &mut Output) {
    let is_plain = finding.path.is_empty() || finding.path.last_field() == "image";
    if child.expected.is_declared()
        || (has_rollout_stopped(scene, child) && (is_plain || child.undescribed().is_none()))
    {
        output.report(scene, child.live_json(), finding, Remedy::RestartPods);
    } else {
        let finding = Finding {
            cause: StalePods::NotYet.into(),
            ..finding
        };
        output.suspect(scene, child.live_json(), finding, MayYetBeReplaced);
    }
}

fn has_rollout_stopped(scene: &Scene, child: &Compared) -> bool {
    match scene.activity() {
        Activity::Idle => true,
        // A rollout that is under way has some new pods, or lacks a pod.
        Activity::Silent => {
            child.pods.outdated.len() == child.pods.all.len() && progress::of(child.live_json()) != Progress::UnderWay
        }
        Activity::Unwell(_) | Activity::Unclear(_) => false,
    }
}

fn stale_pods(child: &Compared, pods: Vec<String>) -> Finding {
    let cause = match pods.as_slice() {
        [pod] => StalePods::OnePod(pod.clone()),
        _ => StalePods::SeveralPods(pods.len()),
    };
    Finding {
        detail: Detail::Pods(pods),
        ..Finding::new(Type::StalePods, child.id(), cause)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_pod_is_stale_only_if_nothing_replaces_it_and_its_template_is_right() {
        let old = POD.replace("1.0", "0.9");
        let second = POD.replace("1.0", "0.9").replace("shop-0", "shop-1");
        let updated = |kind: &str| {
            World::with(&workload(kind))
                .set("metadata.generation", "2")
                .set("metadata.managedFields[0].time", "~")
        };
        table(
            findings,
            [
                (updated("ReplicaSet").pod(POD), ""),
                (updated("ReplicaSet").pod(&old), "StalePods: OnePod"),
                (updated("ReplicaSet").pod(&old).pod(&second), "StalePods: SeveralPods"),
                (
                    updated("ReplicaSet").want(IMAGE, "shop:2.0").pod(POD),
                    "Changed: OperatorDiffers",
                ),
                (updated("Deployment").pod(&old), ""),
                // It is younger than its template, so it is admission that changed it.
                (World::with(&workload("ReplicaSet")).pod(&old), ""),
            ],
        );
        let silent = || {
            let world = World::new().resource("status.url", "a").child(&workload("ReplicaSet"));
            world
                .set("metadata.generation", "2")
                .set("metadata.managedFields[0].time", "~")
        };
        table(
            judged,
            [
                (silent().pod(&old).pod(&second), "StalePods: SeveralPods"),
                (silent().pod(POD).pod(&second), "StalePods? MayYetBeReplaced"),
            ],
        );
        let under_way = silent().pod(POD).pod(&second).assess().checked.verdict.suspicions;
        assert_eq!(name(&under_way[0].finding.cause), "NotYet");
    }
}
