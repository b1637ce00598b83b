//! What a step does to pods, in words for the plan.

use serde_json::Value;

use super::step::Action;
use super::{Task, dependencies};
use crate::compare::child::Compared;
use crate::compare::{Assessment, guards};
use crate::object::text::count;
use crate::object::{Id, Json};
use crate::schema::workload::{self, Rollout};

pub const SECRET_IS_SAVED: &str = "its present values will be saved in the journal, which only you can read";

fn pods(number: i64) -> String {
    count(number.try_into().unwrap_or(0), "pod")
}

fn changes_template(live: &Value, target: &Value) -> bool {
    live["spec"]["template"] != target["spec"]["template"]
}

/// Whether going from `live` to `target` makes the workload's controller replace pods.
pub fn rolls(action: Action, live: Option<&Value>, target: &Value) -> bool {
    match (action, workload::rollout(target), live) {
        (Action::RestartPods, ..) | (Action::Recreate, Some(_), _) => true,
        (Action::Patch, Some(Rollout::Rolling | Rollout::AllAtOnce), Some(live)) => {
            (changes_template(live, target) || live["spec"]["paused"] == true) && target["spec"]["paused"] != true
        }
        _ => false,
    }
}

/// Whether a re-created workload adopts the old one's pods, so that they need not stop.
pub fn adopts_pods(live: &Value, target: &Value) -> bool {
    workload::rollout(target).is_some() && dependencies::selects(target, live)
}

/// For any write to an existing object.
pub fn of_write(action: Action, live: &Value, target: &Value, will_restart: bool) -> Vec<String> {
    let id = Id::of(live);
    let mut notes = Vec::new();
    if id.is(&["Secret"]) {
        notes.push(SECRET_IS_SAVED.into());
    }
    if id.is(&["Pod"]) {
        notes.push(
            if action == Action::Recreate {
                "the pod stops before the new one starts: downtime"
            } else {
                "a container whose image changes will restart"
            }
            .into(),
        );
    }
    if action == Action::Recreate {
        notes
            .extend(id.is(&["Service"]).then(|| {
                "traffic through it stops until it is back, and a load balancer may get a new address".into()
            }));
        notes.extend(id.is(&["Job"]).then(|| "its pods will be removed, and it will run again".into()));
        let finalizers: Vec<&str> = live["metadata"]["finalizers"].items().iter().map(Json::text).collect();
        notes.extend((!finalizers.is_empty()).then(|| {
            format!("deleting it runs its finalizers, which may remove what it stands for: {}", finalizers.join(", "))
        }));
    }
    let Some(rollout) = workload::rollout(target) else { return notes };
    let (before, after) = (workload::replicas(live), workload::replicas(target));
    let staying = before.min(after);
    if after < before {
        notes.push(format!(
            "{} will be removed{}",
            pods(before - after),
            if after == 0 { ", leaving none: downtime" } else { "" }
        ));
    }
    if action == Action::Recreate && !adopts_pods(live, target) {
        notes.push(format!("{} will be removed before the new ones start: downtime", pods(before)));
    } else if staying > 0 && (changes_template(live, target) || rolls(Action::Patch, Some(live), target)) {
        notes.extend(match rollout {
            _ if target["spec"]["paused"] == true => {
                Some(format!("it is paused, so {} will go on with the old template", pods(staying)))
            }
            Rollout::AllAtOnce => Some(format!("{} will stop before the new ones start: downtime", pods(staying))),
            Rollout::Rolling if staying == 1 && !id.is(&["Deployment"]) => {
                Some("its only pod will restart: downtime".into())
            }
            Rollout::Rolling => Some(format!("{} will restart, in a rolling update", pods(staying))),
            Rollout::Never if will_restart => None,
            Rollout::Never => {
                Some(format!("this {} does not replace its pods: they go on with the old template", id.kind))
            }
        });
    } else if action == Action::Recreate && staying > 0 {
        notes.push(format!("{} will keep running, and be adopted", pods(staying)));
    }
    if live["spec"]["volumeClaimTemplates"] != target["spec"]["volumeClaimTemplates"] {
        notes.push("its claims are kept as they are: a claim template changes no existing claim".into());
    }
    notes
}

pub fn of_restart(names: &[String], workload: &Value) -> String {
    let downtime = if workload::replicas(workload) == 1 { "; it is the only pod, so there is downtime" } else { "" };
    let pace = if names.len() == 1 { "" } else { ", one at a time, each once the last one's replacement is ready" };
    format!("evict {}{pace}{downtime}", names.join(", "))
}

fn of_create(compared: &Compared, target: &Value, will_restart: bool) -> Vec<String> {
    if workload::rollout(target).is_none() || compared.id().is(&["DaemonSet"]) {
        return Vec::new();
    }
    let orphans: Vec<&str> = compared.pods.all.iter().map(Json::name).collect();
    let surplus = orphans.len() as i64 - workload::replicas(target);
    let mut notes = Vec::new();
    notes.extend((!orphans.is_empty()).then(|| format!("it will adopt {}", orphans.join(", "))));
    notes.extend((surplus > 0).then(|| format!("{} of those will be removed", pods(surplus))));
    notes.extend((surplus < 0).then(|| format!("it will start {}", pods(-surplus))));
    notes.extend(
        (!compared.pods.outdated.is_empty() && !will_restart)
            .then(|| "adopted pods go on with the old template".into()),
    );
    notes
}

/// Adds notes and warnings to the steps that are still planned.
pub fn describe(tasks: &mut [Task], assessment: &Assessment) {
    let restarted: Vec<Id> = tasks
        .iter()
        .filter(|task| task.step.action == Action::RestartPods)
        .map(|task| task.step.object.clone())
        .collect();
    let rolled: Vec<Id> = tasks
        .iter()
        .filter(|task| task.step.is_planned() && rolls(task.step.action, task.live.as_ref(), &task.target))
        .map(|task| task.step.object.clone())
        .collect();
    let mut warned = Vec::new();
    for task in tasks.iter_mut().filter(|task| task.step.is_planned() && task.is_for_child()) {
        let Some(compared) = assessment.child(&task.step.object) else { continue };
        let (step, id) = (&mut task.step, compared.id());
        let will_restart = restarted.contains(id)
            || (task.live.is_some()
                && compared.pods.outdated.is_empty()
                && compared.pods.unchecked.is_none()
                && !compared.pods.all.is_empty());
        step.notes.extend(match (step.action, &task.live) {
            (Action::RestartPods, _) => vec![of_restart(&step.pods, &task.target)],
            (Action::HandBack, _) => vec!["only its managedFields change".into()],
            (action, Some(live)) => of_write(action, live, &task.target, will_restart),
            (_, None) => of_create(compared, &task.target, will_restart),
        });
        if !restarted.contains(id) && !compared.pods.outdated.is_empty() && step.action != Action::HandBack {
            step.notes.push(
                guards::against_restarting(&compared.child)
                    .unwrap_or_else(|| "--restart-pods would replace them".into()),
            );
        }
        if id.is(&["ConfigMap", "Secret"]) && step.action != Action::HandBack {
            let uses = |child: &&Compared| {
                !rolled.contains(child.id())
                    && child.live.as_ref().is_some_and(|live| {
                        !workload::pod_labels(live).is_null() && dependencies::refers_to("", live, id)
                    })
            };
            let users = assessment.children.iter().filter(uses).map(|child| child.id().within(&id.namespace));
            step.notes.extend(
                users.map(|user| format!("the pods of {user} are not restarted, and may go on with the old config")),
            );
        }
        if warned.is_empty() {
            step.warnings
                .extend(assessment.failing_conditions.iter().map(|condition| format!("the resource's {condition}")));
        }
        if !warned.contains(&id) {
            step.warnings.extend(compared.child.warning.clone());
            warned.push(id);
        }
    }
}
