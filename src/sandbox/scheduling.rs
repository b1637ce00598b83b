//! What a scheduler and a node would do for a pod. Only a sandbox gets this: on a scratch cluster a bound pod would run.

use crate::object::{Json, Object};

pub(crate) enum Step<'a> {
    /// Operators wait for a pod's node, and an EndpointSlice lists only pods that have one.
    Bind(&'a str),
    FinishDeletion,
}

/// `usual_node` is the node for a pod that asks for none, if the sandbox has a node.
pub(crate) fn next_step<'a>(pod: &'a Object, usual_node: Option<&'a str>) -> Option<Step<'a>> {
    if !pod.id().is(&["Pod"]) {
        return None;
    }
    if pod.is_terminating() {
        return (pod["metadata"]["deletionGracePeriodSeconds"].int() > 0).then_some(Step::FinishDeletion);
    }
    if pod["spec"]["nodeName"].is_string() {
        return None;
    }
    // This is how a DaemonSet's pod names its node.
    let required = &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let own_node = required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].as_str();
    own_node.or(usual_node).map(Step::Bind)
}
