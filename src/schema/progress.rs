//! How far a workload's rollout has come, going by its status.

use serde_json::Value;

use super::workload::{self, Rollout};
use crate::object::Object;
use crate::object::json::Json;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Progress {
    Finished,
    /// All of the workload's pods are of the present template, and none is ready.
    NoneReady,
    UnderWay,
    /// The workload's controller says that the rollout cannot go on.
    Stuck,
}

/// A workload with no status has no controller to roll it, and counts as finished.
pub(crate) fn of(object: &Value) -> Progress {
    if obstacle(object).is_some() {
        return Progress::Stuck;
    }
    if object["status"]["observedGeneration"].is_null() {
        return Progress::Finished;
    }
    let ready = workload::ready(object);
    if ready == 0 && workload::replicas(object) > 0 && old_pods(object) == 0 {
        Progress::NoneReady
    } else if ready < workload::replicas(object) || (old_pods(object) > 0 && replaces_own_pods(object)) {
        Progress::UnderWay
    } else {
        Progress::Finished
    }
}

pub(crate) fn replaces_own_pods(object: &Value) -> bool {
    matches!(workload::rollout(object), Some(Rollout::Rolling | Rollout::AllAtOnce))
}

/// How many of the workload's pods are of an earlier template. A ReplicaSet's status does not count such pods.
pub(crate) fn old_pods(object: &Value) -> i64 {
    let status = &object["status"];
    if object["kind"].text().starts_with("Replica") || status["observedGeneration"].is_null() {
        return 0;
    }
    let all = status["replicas"].int() + status["currentNumberScheduled"].int();
    (all - status["updatedReplicas"].int() - status["updatedNumberScheduled"].int()).max(0)
}

/// Why a pod will not become ready by itself, in Kubernetes' own word, such as `CrashLoopBackOff`.
pub(crate) fn obstacle_of_pod(pod: &Value) -> Option<&str> {
    lasting_state(pod).map(|state| state["reason"].text())
}

/// The same word, with the message that goes with it. The message is not yet masked.
pub(crate) fn explain_obstacle(pod: &Value) -> Option<String> {
    let state = lasting_state(pod)?;
    let reason = state["reason"].text();
    // The message of a back-off says only how long it is.
    let message = state["message"].as_str().filter(|_| reason != "CrashLoopBackOff");
    Some(message.map_or(reason.into(), |message| format!("{reason}: {message}")))
}

/// The state of a container, or the condition of the pod, that keeps the pod from becoming ready.
fn lasting_state(pod: &Value) -> Option<&Value> {
    const LASTING: [&str; 7] = [
        "ErrImagePull",
        "CrashLoopBackOff",
        "ImagePullBackOff",
        "InvalidImageName",
        "CreateContainerConfigError",
        "ErrImageNeverPull",
        "Unschedulable",
    ];
    let status = &pod["status"];
    let containers = status["initContainerStatuses"]
        .items()
        .iter()
        .chain(status["containerStatuses"].items());
    let waits = containers.map(|container| &container["state"]["waiting"]);
    waits
        .chain(status["conditions"].items())
        .find(|state| LASTING.contains(&state["reason"].text()))
}

/// Whether the object's status leaves room for a [`blocking_pod`].
pub(crate) fn may_be_blocked(set: &Value) -> bool {
    let is_ordered =
        set["kind"] == "StatefulSet" && set["spec"]["podManagementPolicy"] != "Parallel" && replaces_own_pods(set);
    is_ordered && workload::partition(set) == 0 && old_pods(set) > 0 && workload::ready(set) < workload::replicas(set)
}

/// The pod of an earlier template for which a StatefulSet's rollout waits in vain. Unless its pods are managed in
/// parallel, a StatefulSet replaces no pod while any is unready, not even the unready one.
pub(crate) fn blocking_pod<'a>(set: &Value, pods: &'a [Object]) -> Option<(&'a Object, &'a str)> {
    if !may_be_blocked(set) {
        return None;
    }
    let old = pods
        .iter()
        .filter(|pod| workload::is_current(set, pod) == Some(false) && !pod.is_terminating());
    old.into_iter().find_map(|pod| Some((pod, obstacle_of_pod(pod)?)))
}

/// The condition in which the controller says that it cannot roll the present template out.
pub(crate) fn obstacle(object: &Value) -> Option<&Value> {
    let conditions = object["status"]["conditions"].items();
    conditions
        .iter()
        .find(|condition| is_obstacle(condition))
        .filter(|_| workload::is_observed(object))
}

fn is_obstacle(condition: &Value) -> bool {
    (condition["type"] == "Progressing" && condition["status"] == "False")
        || (condition["type"] == "ReplicaFailure" && condition["status"] == "True")
}
