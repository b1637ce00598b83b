//! The order of one resource's steps, and which must not go ahead without which.

use serde_json::Value;

use super::Task;
use super::step::{Action, Outcome};
use crate::compare::Assessment;
use crate::object::{Id, Json};
use crate::schema::workload;

/// The fields that name another object, by that object's kind. `a.b` is `b` in a map under the key `a`.
const REFERENCES: &[(&str, &str)] = &[
    ("ConfigMap", "configMap.name configMapRef.name configMapKeyRef.name"),
    ("Secret", "secretName secret.name secretRef.name secretKeyRef.name imagePullSecrets.name"),
    ("ServiceAccount", "serviceAccountName"),
    ("PersistentVolumeClaim", "claimName"),
    ("Service", "serviceName service.name"),
    ("PriorityClass", "priorityClassName"),
    ("StorageClass", "storageClassName"),
];

/// What pods need comes before them, and a Service is pointed at pods only once they are there.
pub fn rank(task: &Task) -> u8 {
    let id = &task.step.object;
    match () {
        // Whatever the operator puts right by itself needs no write of ours.
        () if task.step.action == Action::Nudge => 0,
        () if !task.is_for_child() => 8,
        () if task.step.action == Action::RestartPods => 5,
        () if id.is(&["Namespace", "CustomResourceDefinition"]) => 0,
        () if id.is(&["RoleBinding", "ClusterRoleBinding"]) => 2,
        () if id.is(&["Role", "ClusterRole"])
            || (id.kind != "Service" && REFERENCES.iter().any(|(kind, _)| id.is(&[kind]))) =>
        {
            1
        }
        () if id.is(&["Service"]) && task.live.is_none() => 3,
        () if id.is(&["Service"]) => 6,
        () if !workload::pod_labels(&task.target).is_null() || id.is(&["Pod", "Job", "CronJob"]) => 4,
        () => 7,
    }
}

/// Whether `value`, found under `key`, names the object `id` anywhere.
pub fn refers_to(key: &str, value: &Value, id: &Id) -> bool {
    let fields = REFERENCES.iter().find(|(kind, _)| id.is(&[kind])).map_or("", |(_, fields)| fields);
    let is_reference =
        |field: &str| fields.split(' ').any(|known| known == field || known.split_once('.') == Some((key, field)));
    (value["kind"] == id.kind && value["name"] == id.name && key != "ownerReferences")
        || value.items().iter().any(|item| refers_to(key, item, id))
        || value
            .entries()
            .any(|(field, inner)| (*inner == id.name && is_reference(field)) || refers_to(field, inner, id))
}

pub fn selects(object: &Value, pods_of: &Value) -> bool {
    let labels = workload::pod_labels(pods_of);
    !labels.is_null() && workload::pod_selector(object).is_some_and(|selector| selector.matches(labels))
}

fn serves(service: &Value, workload: &Value) -> bool {
    selects(service, workload) && workload::has_ports_for(service, &workload["spec"]["template"]["spec"])
}

fn depends_on(task: &Task, other: &Task) -> bool {
    let (id, needed) = (&task.step.object, &other.step.object);
    if id == needed {
        return task.step.action == Action::RestartPods && other.step.action != Action::RestartPods;
    }
    let is_near = needed.namespace.is_empty() || id.namespace.is_empty() || id.namespace == needed.namespace;
    task.step.action != Action::HandBack
        && is_near
        && (refers_to("", &task.target, needed) || selects(&task.target, &other.target))
}

/// Skips each planned step that selects or refers to a child whose step is blocked, or that would strand a Service.
pub fn propagate(tasks: &mut [Task], assessment: &Assessment) {
    let reason = |tasks: &[Task], task: &Task| {
        let is_blocker = |other: &&Task| {
            other.is_for_child()
                && other.step.outcome.is_blocked()
                && !matches!(other.step.action, Action::HandBack | Action::RestartPods)
        };
        match tasks.iter().filter(is_blocker).find(|other| depends_on(task, other)).map(|other| &other.step) {
            Some(other) if other.object == task.step.object => Some("its template was not repaired".into()),
            Some(other) => Some(format!(
                "it depends on {}, which was not repaired",
                other.object.within(&other.resource.namespace)
            )),
            None => stranded_service(tasks, task, assessment)
                .map(|name| format!("Service {name} would be left with no ready pod")),
        }
    };
    while let Some((index, why)) = tasks
        .iter()
        .enumerate()
        .filter(|(_, task)| task.step.is_planned() && task.is_for_child())
        .find_map(|(index, task)| Some((index, reason(tasks, task)?)))
    {
        tasks[index].step.outcome = Outcome::Skipped(why);
    }
}

/// A Service that selects this workload's pods now, would not afterwards, and is not about to follow them.
fn stranded_service<'a>(tasks: &[Task], task: &Task, assessment: &'a Assessment) -> Option<&'a str> {
    let live = task.live.as_ref().filter(|live| workload::ready(live) > 0)?;
    let follows = |id: &Id| tasks.iter().any(|other| other.step.object == *id && !other.step.outcome.is_blocked());
    let mut services = assessment.children.iter().filter(|child| {
        child.id().is(&["Service"]) && child.id().namespace == task.step.object.namespace && !follows(child.id())
    });
    services
        .find_map(|child| child.live.as_ref().filter(|service| serves(service, live) && !serves(service, &task.target)))
        .map(Json::name)
}
