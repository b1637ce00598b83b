//! How each kind of workload treats its pods.

use serde_json::{Value, json};

use crate::object::id::{group_of, is_builtin_group};
use crate::object::metadata::{labels_of, name_of};
use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::object::{Id, Json, Object};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rollout {
    /// A new template replaces the pods a few at a time.
    Rolling,
    /// A new template stops every pod first.
    AllAtOnce,
    /// Pods keep the template that they were made from.
    Never,
}

const WORKLOAD_KINDS: [&str; 5] = [
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "ReplicationController",
];

/// Whether this is one of the built-in kinds that keep pods running.
pub(crate) fn is_workload_kind(id: &Id) -> bool {
    id.is(&WORKLOAD_KINDS)
}

/// Whether this is a pod, or a built-in kind that keeps pods running.
pub(crate) fn is_workload_or_pod(id: &Id) -> bool {
    is_workload_kind(id) || id.is(&["Pod"])
}

/// How the object replaces its pods, or `None` if it keeps no pods running.
pub(crate) fn rollout(object: &Value) -> Option<Rollout> {
    let kind = object["kind"].text();
    if !WORKLOAD_KINDS.contains(&kind) || !is_builtin_group(group_of(object["apiVersion"].text())) {
        return None;
    }
    let spec = &object["spec"];
    if kind.starts_with("Replica") || spec["updateStrategy"]["type"] == "OnDelete" {
        Some(Rollout::Never)
    } else if spec["strategy"]["type"] == "Recreate" || spec["updateStrategy"]["type"] == "Recreate" {
        Some(Rollout::AllAtOnce)
    } else {
        Some(Rollout::Rolling)
    }
}

/// Whether the workload's controller labels each pod with the template that it came from.
pub(crate) fn labels_pods_by_revision(id: &Id) -> bool {
    id.is(&["StatefulSet", "DaemonSet"])
}

/// The selector with which a workload, Service, disruption budget or network policy picks pods.
pub(crate) fn pod_selector(object: &Value) -> Option<Selector> {
    let spec = &object["spec"];
    let selector = Selector::of(if spec["podSelector"].is_null() {
        &spec["selector"]
    } else {
        &spec["podSelector"]
    });
    let picks_pods =
        Id::of(object).is(&["Service", "PodDisruptionBudget", "NetworkPolicy", "Job"]) || rollout(object).is_some();
    (picks_pods && !selector.is_empty()).then_some(selector)
}

/// The labels of the pods that an object stands for.
pub(crate) fn pod_labels(object: &Value) -> &Value {
    if Id::of(object).is(&["Pod"]) {
        labels_of(object)
    } else {
        labels_of(&object["spec"]["template"])
    }
}

/// Whether pods with this spec have every port that a Service targets by name.
pub(crate) fn has_ports_for(service: &Value, pod_spec: &Value) -> bool {
    let containers = || {
        pod_spec["containers"]
            .items()
            .iter()
            .chain(pod_spec["initContainers"].items())
    };
    let has = |name: &str| {
        containers()
            .flat_map(|container| container["ports"].items())
            .any(|port| port["name"] == name)
    };
    service["spec"]["ports"]
        .items()
        .iter()
        .filter_map(|port| port["targetPort"].as_str())
        .all(has)
}

pub(crate) fn replicas(object: &Value) -> i64 {
    match object["kind"].text() {
        "DaemonSet" => object["status"]["desiredNumberScheduled"].int(),
        _ => object["spec"]["replicas"].as_i64().unwrap_or(1),
    }
}

pub(crate) fn ready(object: &Value) -> i64 {
    object["status"]["readyReplicas"].int() + object["status"]["numberReady"].int()
}

/// How many pods a rolling update may stop before a new one is ready.
pub(crate) fn may_stop_at_once(object: &Value) -> i64 {
    let is_deployment = object["kind"] == "Deployment";
    let limit =
        &object["spec"][if is_deployment { "strategy" } else { "updateStrategy" }]["rollingUpdate"]["maxUnavailable"];
    let percent = limit
        .text()
        .strip_suffix('%')
        .and_then(|percent| percent.parse::<i64>().ok());
    // A Deployment rounds a percentage down, and the other kinds round it up.
    match (limit.as_i64(), percent, is_deployment) {
        (Some(count), ..) => count,
        (None, percent, true) => replicas(object).saturating_mul(percent.unwrap_or(25)) / 100,
        (None, Some(percent), false) => replicas(object).saturating_mul(percent).saturating_add(99) / 100,
        (None, None, false) => 1,
    }
}

/// Whether the workload's controller has seen its present spec.
pub(crate) fn is_observed(object: &Value) -> bool {
    object["status"]["observedGeneration"].int() >= object["metadata"]["generation"].int()
}

/// Whether a StatefulSet's or DaemonSet's pod is of its present template, if the controller has said so yet.
pub(crate) fn is_current(object: &Value, pod: &Object) -> Option<bool> {
    let status = &object["status"];
    let has = |label: &str, current: &Value| {
        if current.is_blank() {
            None
        } else {
            pod.labels().get(label).map(|revision| revision == current)
        }
    };
    match object["kind"].text() {
        _ if !is_observed(object) => None,
        "StatefulSet" => has("controller-revision-hash", &status["updateRevision"]),
        // A template that was changed and changed back has a new generation, though its pods are right.
        "DaemonSet" if status["updatedNumberScheduled"].int() >= status["currentNumberScheduled"].int().max(1) => {
            Some(true)
        }
        "DaemonSet" => has(
            "pod-template-generation",
            &object["metadata"]["annotations"]["deprecated.daemonset.template.generation"],
        ),
        _ => None,
    }
}

/// How many pods of the present template are surely ready, once the controller has seen that template.
pub(crate) fn ready_and_current(object: &Value) -> i64 {
    let status = &object["status"];
    if !is_observed(object) {
        return 0;
    }
    let is_partitioned = partition(object) > 0;
    let all = status["replicas"].int() + status["currentNumberScheduled"].int();
    let updated = status["updatedReplicas"].int() + status["updatedNumberScheduled"].int();
    let old = if rollout(object) == Some(Rollout::Never) || is_partitioned {
        0
    } else {
        all - updated
    };
    (ready(object) - old).max(0)
}

/// How many of a StatefulSet's pods a new template does not reach.
pub(crate) fn partition(object: &Value) -> i64 {
    object["spec"]["updateStrategy"]["rollingUpdate"]["partition"]
        .int()
        .min(replicas(object))
}

/// A pod as the workload's controller would submit it.
pub(crate) fn pod_from(workload: &Value) -> Option<Value> {
    if rollout(workload).is_none() && !Id::of(workload).is(&["Job"]) {
        return None;
    }
    let template = workload["spec"].get("template")?;
    let metadata = json!({
        "generateName": format!("{}-", name_of(workload)),
        "namespace": workload["metadata"]["namespace"],
        "labels": labels_of(template),
        "annotations": template["metadata"]["annotations"],
    });
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]});
    let claims = workload["spec"]["volumeClaimTemplates"].items();
    if !claims.is_empty() && pod["spec"].is_object() {
        let others = template["spec"]["volumes"]
            .items()
            .iter()
            .filter(|volume| claims.iter().all(|claim| volume["name"] != name_of(claim)));
        let claimed = claims
            .iter()
            .map(|claim| json!({"name": name_of(claim), "persistentVolumeClaim": {"claimName": name_of(claim)}}));
        pod["spec"]["volumes"] = others.cloned().chain(claimed).collect();
    }
    Some(pod)
}

/// The kind in which a workload's controller keeps its earlier templates.
fn revision_kind(workload: &Id) -> Option<&'static str> {
    let kind = if workload.kind == "Deployment" {
        "ReplicaSet"
    } else {
        "ControllerRevision"
    };
    workload.is(&["Deployment", "StatefulSet", "DaemonSet"]).then_some(kind)
}

/// Each revision's number and an object with its `spec.template`, newest first.
pub(crate) fn revisions(workload: &Object, store: &Store) -> Vec<(i64, Value)> {
    let found = revision_kind(workload.id())
        .zip(pod_selector(workload))
        .and_then(|(kind, selector)| store.select("apps/v1", kind, workload.namespace(), &selector).ok());
    let mut revisions: Vec<_> = found
        .into_iter()
        .flatten()
        .filter(|revision| revision.is_owned_by(workload))
        .map(number_and_content)
        .collect();
    revisions.sort_by_key(|(number, _)| std::cmp::Reverse(*number));
    revisions
}

fn number_and_content(revision: Object) -> (i64, Value) {
    match revision["revision"].as_i64() {
        Some(number) => (number, revision["data"].clone()),
        None => {
            let number = revision.annotations()["deployment.kubernetes.io/revision"]
                .text()
                .parse()
                .unwrap_or(0);
            (number, revision.json().clone())
        }
    }
}
