//! How far a workload's rollout has come, going by its status.

use serde_json::Value;

use super::workload::{self, Rollout};
use crate::object::json::Json;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Progress {
    Finished,
    /// All of its pods are of the present template, and none is ready.
    NoneReady,
    UnderWay,
    /// Its controller says that it cannot go on.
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

/// How many of its pods are of an earlier template. A ReplicaSet does not count them.
pub(crate) fn old_pods(object: &Value) -> i64 {
    let status = &object["status"];
    if object["kind"].text().starts_with("Replica") || status["observedGeneration"].is_null() {
        return 0;
    }
    let all = status["replicas"].int() + status["currentNumberScheduled"].int();
    (all - status["updatedReplicas"].int() - status["updatedNumberScheduled"].int()).max(0)
}

/// The condition in which the controller says that it cannot roll the present template out.
pub(crate) fn obstacle(object: &Value) -> Option<&Value> {
    let is_obstacle = |condition: &&Value| {
        (condition["type"] == "Progressing" && condition["status"] == "False")
            || (condition["type"] == "ReplicaFailure" && condition["status"] == "True")
    };
    object["status"]["conditions"].items().iter().find(is_obstacle).filter(|_| workload::is_observed(object))
}
