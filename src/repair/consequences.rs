//! What a step does to pods, traffic and data, for the plan.

use std::collections::HashSet;

use derive_more::Display;
use serde_json::Value;

use super::dependencies;
use super::policy::{Proposal, decide};
use super::record::Action;
use super::step::Step;
use super::task::Task;
use crate::check::checked::Checked;
use crate::diff::compared::Compared;
use crate::expected::trust::Trust;
use crate::object::text::count;
use crate::object::{Explanation, Id, Object, Path, Reason};
use crate::schema::pod_spec;
use crate::schema::workload::{self, Rollout};

#[derive(Debug, Display)]
pub(crate) enum Consequence {
    #[display("its present values will be saved in the journal, which only you can read")]
    SecretIsSaved,
    #[display("only its managedFields change")]
    OnlyManagedFields,
    #[display("the pod stops before the new one starts: downtime")]
    PodReplaced,
    #[display("a container whose image changes will restart")]
    ContainerRestarts,
    #[display("traffic through it stops until it is back, and a load balancer may get a new address")]
    TrafficStops,
    #[display("its pods will be removed, and it will run again")]
    JobRunsAgain,
    #[display("deleting it runs its finalizers, which may remove what it stands for: {_0}")]
    FinalizersRun(String),
    #[display("{} will be removed", pods(*_0))]
    ScaledDown(i64),
    #[display("{} will be removed, leaving none: downtime", pods(*_0))]
    ScaledToZero(i64),
    #[display("{} will be removed before the new ones start: downtime", pods(*_0))]
    PodsRemovedFirst(i64),
    #[display("it is paused, so {} will go on with the old template", pods(*_0))]
    RolloutPaused(i64),
    #[display("its partition keeps {} on the old template", pods(*_0))]
    PartitionKeeps(i64),
    #[display("{} will stop before the new ones start: downtime", pods(*_0))]
    PodsStopFirst(i64),
    #[display("{} will restart, and every one that is ready may stop at once: downtime", pods(*_0))]
    ReadyPodsStop(i64),
    #[display("its only pod will restart: downtime")]
    OnlyPodRestarts,
    #[display("{} will restart, in a rolling update", pods(*_0))]
    RollingUpdate(i64),
    #[display("this {_0} does not replace its pods: they go on with the old template")]
    PodsNotReplaced(String),
    #[display("this {_0} does not replace its pods, but the operator may restart {} at once", pods(*_1))]
    OperatorMayReplacePods(String, i64),
    #[display("its own controller may restart {}", pods(*_0))]
    CustomRollout(i64),
    #[display("a claim that has grown cannot shrink again, so this cannot be undone")]
    ClaimGrowsIrreversibly,
    #[display("{} will keep running, and be adopted", pods(*_0))]
    PodsKept(i64),
    #[display("its claims are kept as they are: a claim template changes no existing claim")]
    ClaimsKept,
    #[display("it will adopt {_0}")]
    Adopts(String),
    #[display("{} of those will be removed", pods(*_0))]
    AdoptedRemoved(i64),
    #[display("it will start {}", pods(*_0))]
    StartsPods(i64),
    #[display("adopted pods go on with the old template")]
    AdoptedStayOld,
    #[display("--restart-pods would replace them")]
    RestartWouldHelp,
    #[display("the pods of {_0} are not restarted, and may go on with the old config")]
    OldConfig(String),
    #[display("evict {names}{}{}", if *several { ", one at a time, each once the last one's replacement is ready" } else { "" }, if *is_only_pod { "; it is the only pod, so there is downtime" } else { "" })]
    Evicts {
        names: String,
        several: bool,
        is_only_pod: bool,
    },
    #[display("its content is only a guess: it is a {_0}")]
    ContentIsGuessed(&'static str),
    #[display("the resource's {_0}")]
    ResourceIsFailing(Reason),
}

impl Explanation for Consequence {}

/// Notes a consequence, and counts it.
fn foresee(step: &mut Step, consequence: Consequence) {
    use Consequence::*;
    let restarted = match &consequence {
        PodReplaced | ContainerRestarts | OnlyPodRestarts => 1,
        PodsRemovedFirst(pods)
        | PodsStopFirst(pods)
        | ReadyPodsStop(pods)
        | RollingUpdate(pods)
        | OperatorMayReplacePods(_, pods)
        | CustomRollout(pods) => usize::try_from(*pods).unwrap_or(0),
        Evicts { .. } => step.pods.len(),
        _ => 0,
    };
    let impact = &mut step.impact;
    impact.pods_restarted += restarted;
    impact.touches_pods |= restarted > 0
        || matches!(
            consequence,
            ScaledDown(_) | ScaledToZero(_) | AdoptedRemoved(_) | JobRunsAgain
        );
    impact.has_downtime |= matches!(
        consequence,
        PodReplaced
            | TrafficStops
            | ScaledToZero(_)
            | PodsRemovedFirst(_)
            | PodsStopFirst(_)
            | ReadyPodsStop(_)
            | OnlyPodRestarts
            | OperatorMayReplacePods(_, 1)
            | Evicts { is_only_pod: true, .. }
    );
    impact.is_irreversible |= matches!(consequence, ClaimGrowsIrreversibly | FinalizersRun(_) | JobRunsAgain);
    if matches!(consequence, ClaimGrowsIrreversibly) {
        step.warn(consequence)
    } else {
        step.note(consequence)
    }
}

/// What becomes of the pods that a workload's controller does not replace by itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OldPods {
    /// A later step evicts the old pods, or no pod differs from the template.
    DealtWith,
    Left,
}

fn pods(number: i64) -> String {
    count(number.try_into().unwrap_or(0), "pod")
}

fn changes_template(live: &Value, target: &Value) -> bool {
    live["spec"]["template"] != target["spec"]["template"]
}

/// Whether patching `live` to `target` makes the workload's controller replace pods.
fn starts_rollout(live: &Value, target: &Value) -> bool {
    matches!(workload::rollout(target), Some(Rollout::Rolling | Rollout::AllAtOnce))
        && (changes_template(live, target) || live["spec"]["paused"] == true)
        && target["spec"]["paused"] != true
}

fn changes_custom_pods(live: &Value, target: &Value) -> bool {
    pod_spec::is_custom_workload(live) && pod_spec::templates(live) != pod_spec::templates(target)
}

/// Whether the task replaces running pods, or leads a controller to.
pub(crate) fn replaces_pods(task: &Task) -> bool {
    match (task.step.action, &task.live) {
        (Action::RestartPods, _) => true,
        (Action::Recreate, _) => pod_spec::is_workload(task.target_json()),
        (Action::Patch, Some(live)) => {
            let target = task.target_json();
            let is_left_to_operator =
                target["spec"]["updateStrategy"]["type"] == "OnDelete" && changes_template(live, target);
            starts_rollout(live, target) || is_left_to_operator || changes_custom_pods(live, target)
        }
        _ => false,
    }
}

/// Whether a re-created workload adopts the old workload's pods, so that the pods need not stop.
pub(crate) fn adopts_pods(live: &Value, target: &Value) -> bool {
    workload::rollout(target).is_some() && dependencies::selects(target, live)
}

/// Notes the consequences of a write to an existing object.
pub(crate) fn note_update(step: &mut Step, live: &Object, target: &Value, old_pods: OldPods) {
    let id = live.id();
    let is_recreate = step.action == Action::Recreate;
    if id.is(&["Secret"]) {
        foresee(step, Consequence::SecretIsSaved);
    } else if id.is(&["Pod"]) {
        foresee(
            step,
            if is_recreate {
                Consequence::PodReplaced
            } else {
                Consequence::ContainerRestarts
            },
        );
    } else if id.is(&["PersistentVolumeClaim"]) && live["spec"]["resources"] != target["spec"]["resources"] {
        foresee(step, Consequence::ClaimGrowsIrreversibly);
    } else if is_recreate && id.is(&["Service"]) {
        foresee(step, Consequence::TrafficStops);
    } else if is_recreate && id.is(&["Job"]) {
        foresee(step, Consequence::JobRunsAgain);
    }
    if is_recreate && !live.finalizers().is_empty() {
        foresee(step, Consequence::FinalizersRun(live.finalizers().join(", ")));
    }
    if let Some(rollout) = workload::rollout(target) {
        note_workload_update(step, rollout, live, target, old_pods);
    } else if changes_custom_pods(live, target) {
        let templates = i64::try_from(pod_spec::templates(live).len()).unwrap_or(i64::MAX);
        foresee(
            step,
            Consequence::CustomRollout(live["spec"]["replicas"].as_i64().unwrap_or(templates)),
        );
    }
}

fn note_workload_update(step: &mut Step, rollout: Rollout, live: &Object, target: &Value, old_pods: OldPods) {
    let before = workload::replicas(live);
    let after = workload::replicas(target);
    let staying = before.min(after);
    let is_recreate = step.action == Action::Recreate;
    if after < before {
        foresee(
            step,
            if after == 0 {
                Consequence::ScaledToZero(before)
            } else {
                Consequence::ScaledDown(before - after)
            },
        );
    }
    if is_recreate && !adopts_pods(live, target) {
        foresee(step, Consequence::PodsRemovedFirst(before));
    } else if staying > 0 && (changes_template(live, target) || starts_rollout(live, target)) {
        match rollout {
            _ if target["spec"]["paused"] == true => foresee(step, Consequence::RolloutPaused(staying)),
            Rollout::AllAtOnce => foresee(step, Consequence::PodsStopFirst(staying)),
            Rollout::Rolling if workload::partition(target) > 0 => {
                let kept = workload::partition(target).min(staying);
                if staying > kept {
                    foresee(step, Consequence::RollingUpdate(staying - kept));
                }
                foresee(step, Consequence::PartitionKeeps(kept));
            }
            // Only a Deployment starts the new pod before it stops the old one.
            Rollout::Rolling if staying == 1 && !live.id().is(&["Deployment"]) => {
                foresee(step, Consequence::OnlyPodRestarts)
            }
            Rollout::Rolling if (1..=workload::may_stop_at_once(target)).contains(&workload::ready(live).max(0)) => {
                foresee(step, Consequence::ReadyPodsStop(staying))
            }
            Rollout::Rolling => foresee(step, Consequence::RollingUpdate(staying)),
            Rollout::Never if old_pods == OldPods::DealtWith => {}
            // An operator chooses `OnDelete` in order to replace the pods itself.
            Rollout::Never if target["spec"]["updateStrategy"]["type"] == "OnDelete" => foresee(
                step,
                Consequence::OperatorMayReplacePods(live.id().kind.clone(), staying),
            ),
            Rollout::Never => foresee(step, Consequence::PodsNotReplaced(live.id().kind.clone())),
        }
    } else if is_recreate && staying > 0 {
        foresee(step, Consequence::PodsKept(staying));
    }
    if live["spec"]["volumeClaimTemplates"] != target["spec"]["volumeClaimTemplates"] {
        foresee(step, Consequence::ClaimsKept);
    }
}

pub(crate) fn note_restart(step: &mut Step, workload: &Value) {
    let names = step.pods.join(", ");
    let several = step.pods.len() > 1;
    foresee(
        step,
        Consequence::Evicts {
            names,
            several,
            is_only_pod: workload::replicas(workload) == 1,
        },
    );
}

fn note_create(step: &mut Step, child: &Compared, target: &Value, old_pods: OldPods) {
    if workload::rollout(target).is_none() || child.id().is(&["DaemonSet"]) {
        return;
    }
    let orphans: Vec<&str> = child.pods.all.iter().map(Object::name).collect();
    if !orphans.is_empty() {
        foresee(step, Consequence::Adopts(orphans.join(", ")));
    }
    match orphans.len() as i64 - workload::replicas(target) {
        0 => {}
        surplus @ 1.. => foresee(step, Consequence::AdoptedRemoved(surplus)),
        surplus => foresee(step, Consequence::StartsPods(-surplus)),
    }
    if !child.pods.outdated.is_empty() && old_pods == OldPods::Left {
        foresee(step, Consequence::AdoptedStayOld);
    }
}

/// Adds notes and warnings to the steps that are still planned.
pub(crate) fn describe(tasks: &mut [Task], checked: &Checked) {
    let objects = |test: fn(&Task) -> bool| -> Vec<Id> {
        tasks
            .iter()
            .filter(|task| test(task))
            .map(|task| task.step.object.clone())
            .collect()
    };
    let restarted = objects(|task| task.step.action == Action::RestartPods);
    let rolled = objects(|task| task.step.is_planned() && replaces_pods(task));
    let mut warned: HashSet<&Id> = HashSet::new();
    let live = checked.children.iter().filter_map(|child| child.live.as_ref());
    let not_rolled: Vec<&Object> = live
        .filter(|user| !workload::pod_labels(user).is_null() && !rolled.contains(user.id()))
        .collect();
    for task in tasks
        .iter_mut()
        .filter(|task| task.step.is_planned() && task.is_for_child())
    {
        let Some(child) = checked.child(&task.step.object) else {
            continue;
        };
        if task.step.action == Action::HandBack {
            task.step.note(Consequence::OnlyManagedFields);
        } else {
            note_pods(task, child, &restarted);
            note_config_users(&mut task.step, &not_rolled);
            task.step.impact.touches_pods |= replaces_pods(task);
        }
        if child.live.is_none() {
            task.step.content = Some(checked.masker.show(child.id(), &Path::default(), child.as_written()));
            if child.expected.trust.constants == Trust::Guessed {
                task.step
                    .warn(Consequence::ContentIsGuessed(child.expected.provenance.noun));
            }
        }
        if warned.is_empty() {
            for condition in &checked.failing_conditions {
                task.step.warn(Consequence::ResourceIsFailing(condition.clone()));
            }
        }
        if warned.insert(child.id()) {
            task.step
                .warnings
                .extend(child.expected.warning.clone().map(Into::into));
        }
    }
}

fn note_pods(Task { step, live, target, .. }: &mut Task, child: &Compared, restarted: &[Id]) {
    let pods = &child.pods;
    let target = target.as_ref().unwrap_or_default();
    let is_restarted = restarted.contains(child.id());
    let are_already_right =
        live.is_some() && pods.outdated.is_empty() && pods.unchecked.is_none() && !pods.all.is_empty();
    let old_pods = if is_restarted || are_already_right {
        OldPods::DealtWith
    } else {
        OldPods::Left
    };
    match live {
        _ if step.action == Action::RestartPods => note_restart(step, target),
        Some(live) => note_update(step, live, target, old_pods),
        None => note_create(step, child, target, old_pods),
    }
    if !is_restarted && !pods.outdated.is_empty() {
        match decide(Proposal::RestartPods(child)).refusal() {
            Some(refusal) => step.note(refusal),
            None => step.note(Consequence::RestartWouldHelp),
        }
    }
}

fn note_config_users(step: &mut Step, workloads: &[&Object]) {
    if !step.object.is(&["ConfigMap", "Secret"]) {
        return;
    }
    for user in workloads {
        if dependencies::refers_to(user, &step.object) {
            step.note(Consequence::OldConfig(user.id().within(&step.object.namespace)));
        }
    }
}
