//! The order of one resource's steps, and which steps depend on which.

use derive_more::Display;
use serde_json::Value;

use super::record::Action;
use super::step::Outcome;
use super::task::Task;
use crate::check::checked::Checked;
use crate::object::{Explanation, Id, Json};
use crate::repair::assessment::edits_of;
use crate::schema::workload;

/// The fields that name another object, by that object's kind. `a.b` is `b` in a map under the key `a`.
const REFERENCES: &[(&str, &str)] = &[
    ("ConfigMap", "configMap.name configMapRef.name configMapKeyRef.name"),
    (
        "Secret",
        "secretName secret.name secretRef.name secretKeyRef.name imagePullSecrets.name",
    ),
    ("ServiceAccount", "serviceAccountName"),
    ("PersistentVolumeClaim", "claimName"),
    ("Service", "serviceName service.name"),
    ("PriorityClass", "priorityClassName"),
    ("StorageClass", "storageClassName"),
];

#[derive(Debug, Display)]
enum Blocked {
    #[display("its template was not repaired")]
    TemplateNotRepaired,
    #[display("it depends on {_0}, which was not repaired")]
    DependencyNotRepaired(String),
    #[display("Service {_0} would be left with no ready pod")]
    WouldStrandService(String),
    #[display("its pods would need {_0}, which does not exist and is not in this plan")]
    NeedNotCreated(String),
}

impl Explanation for Blocked {}

/// The phases of a repair, in order. The objects that pods need come before the pods, and a Service is pointed at pods
/// only once they exist.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// Namespaces and CRDs. Also a nudge, since whatever the operator then puts right needs no write of ours.
    First,
    NeededByPods,
    Bindings,
    NewServices,
    Workloads,
    Restarts,
    ChangedServices,
    OtherChildren,
    /// The resource's status, and removals.
    Last,
}

pub(crate) fn phase(task: &Task) -> Phase {
    let id = &task.step.object;
    if task.step.action == Action::Nudge {
        Phase::First
    } else if !task.is_for_child() {
        Phase::Last
    } else if task.step.action == Action::RestartPods {
        Phase::Restarts
    } else if id.is(&["Namespace", "CustomResourceDefinition"]) {
        Phase::First
    } else if id.is(&["RoleBinding", "ClusterRoleBinding"]) {
        Phase::Bindings
    } else if id.is(&["Service"]) {
        if task.live.is_none() {
            Phase::NewServices
        } else {
            Phase::ChangedServices
        }
    } else if id.is(&["Role", "ClusterRole"]) || REFERENCES.iter().any(|(kind, _)| id.is(&[kind])) {
        Phase::NeededByPods
    } else if !workload::pod_labels(task.target_json()).is_null() || id.is(&["Pod", "Job", "CronJob"]) {
        Phase::Workloads
    } else {
        Phase::OtherChildren
    }
}

/// Whether `object` names the object `id` anywhere.
pub(crate) fn refers_to(object: &Value, id: &Id) -> bool {
    let fields = REFERENCES
        .iter()
        .find(|(kind, _)| id.is(&[kind]))
        .map_or("", |(_, fields)| fields);
    has_reference("", object, id, fields)
}

/// Whether `value`, which stands under `key`, names the object `id` in one of the `fields`.
fn has_reference(key: &str, value: &Value, id: &Id, fields: &str) -> bool {
    let is_reference = |field: &str| {
        fields
            .split(' ')
            .any(|known| known == field || known.split_once('.') == Some((key, field)))
    };
    (value["kind"] == id.kind && value["name"] == id.name && key != "ownerReferences")
        || value.items().iter().any(|item| has_reference(key, item, id, fields))
        || value
            .entries()
            .any(|(field, inner)| (*inner == id.name && is_reference(field)) || has_reference(field, inner, id, fields))
}

pub(crate) fn selects(object: &Value, pods_of: &Value) -> bool {
    let labels = workload::pod_labels(pods_of);
    !labels.is_null() && workload::pod_selector(object).is_some_and(|selector| selector.matches(labels))
}

fn serves(service: &Value, workload: &Value) -> bool {
    selects(service, workload) && workload::has_ports_for(service, &workload["spec"]["template"]["spec"])
}

fn depends_on(task: &Task, other: &Task) -> bool {
    let id = &task.step.object;
    let needed = &other.step.object;
    if id == needed {
        return task.step.action == Action::RestartPods && other.step.action != Action::RestartPods;
    }
    let is_near = needed.namespace.is_empty() || id.namespace.is_empty() || id.namespace == needed.namespace;
    task.step.action != Action::HandBack
        && is_near
        && (refers_to(task.target_json(), needed) || selects(task.target_json(), other.target_json()))
}

/// Skips each planned step that selects or refers to a child whose step is blocked, or that would strand a Service.
pub(crate) fn skip_dependents(tasks: &mut [Task], checked: &Checked) {
    // Each skip can lead to another.
    while let Some((index, why)) = first_to_skip(tasks, checked) {
        tasks[index].step.outcome = Outcome::skipped(why);
    }
}

fn first_to_skip(tasks: &[Task], checked: &Checked) -> Option<(usize, Blocked)> {
    let blockers: Vec<&Task> = tasks.iter().filter(|task| is_blocker(task)).collect();
    (0..tasks.len()).find_map(|index| Some((index, why_blocked(tasks, &blockers, &tasks[index], checked)?)))
}

fn is_blocker(task: &Task) -> bool {
    task.is_for_child()
        && task.step.outcome.is_blocked()
        && !matches!(task.step.action, Action::HandBack | Action::RestartPods)
}

fn why_blocked(tasks: &[Task], blockers: &[&Task], task: &Task, checked: &Checked) -> Option<Blocked> {
    if !task.step.is_planned() || !task.is_for_child() {
        return None;
    }
    match blockers
        .iter()
        .find(|other| depends_on(task, other))
        .map(|other| &other.step)
    {
        Some(other) if other.object == task.step.object => Some(Blocked::TemplateNotRepaired),
        Some(other) => Some(Blocked::DependencyNotRepaired(
            other.object.within(&other.resource.namespace),
        )),
        None => stranded_service(tasks, task, checked)
            .map(|service| Blocked::WouldStrandService(service.name.clone()))
            .or_else(|| {
                Some(Blocked::NeedNotCreated(
                    unmet_need(tasks, task, checked)?.within(checked.resource.namespace()),
                ))
            }),
    }
}

/// A missing child that the task's pods would need, and that `--only` has left out of the plan.
fn unmet_need(tasks: &[Task], task: &Task, checked: &Checked) -> Option<Id> {
    let is_left_out = |id: &Id| checked.child(id).is_some() && tasks.iter().all(|other| other.step.object != *id);
    if !checked.absent_needs.iter().any(is_left_out) {
        return None;
    }
    let needs = checked.child(&task.step.object)?.new_needs(&edits_of(&task.decisions));
    needs
        .into_iter()
        .find(|id| checked.absent_needs.contains(id) && is_left_out(id))
}

/// A Service that selects this workload's pods before the task, would not select them afterwards, and has no step of
/// its own that goes ahead.
fn stranded_service<'a>(tasks: &[Task], task: &Task, checked: &'a Checked) -> Option<&'a Id> {
    let live = task.live.as_ref().filter(|live| workload::ready(live) > 0)?;
    let will_follow = |id: &Id| {
        tasks
            .iter()
            .any(|other| other.step.object == *id && !other.step.outcome.is_blocked())
    };
    let mut services = checked
        .children
        .iter()
        .filter_map(|child| child.live.as_ref())
        .filter(|child| child.id().is(&["Service"]));
    let stranded = services.find(|service| {
        service.namespace() == live.namespace()
            && serves(service, live)
            && !serves(service, task.target_json())
            && !will_follow(service.id())
    });
    stranded.map(|service| service.id())
}
