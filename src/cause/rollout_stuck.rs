//! A child has the right template, and cannot make working pods from it.
//!
//! Example: the Deployment has the spec's new image, and that image cannot be pulled.

use derive_more::Display;

use super::complaints::Complaint;
use super::diagnosis::{Cause, CauseType};
use super::inquiry::Inquiry;
use crate::object::{Explanation, Json, Object};
use crate::schema::progress::{self, Progress};
use crate::schema::workload;

#[derive(Debug, Display)]
#[display("The rollout of {_0} is stuck: {_1}")]
struct RolloutIsStuck(String, Why);

impl Explanation for RolloutIsStuck {}

#[derive(Debug, Display)]
enum Why {
    #[display("pod {_0} will not become ready ({_1})")]
    Pod(String, String),
    #[display("its controller says: {_0}")]
    Controller(String),
}

#[derive(Debug, Display)]
#[display("The operator has done its part, so correct the spec or what the pods need: kubectl describe {_0}")]
struct SeeWhatPodsNeed(String);

impl Explanation for SeeWhatPodsNeed {}

pub(super) fn find(inquiry: &Inquiry, _: &[Complaint]) -> Vec<Cause> {
    let mut causes = Vec::new();
    for object in inquiry
        .subject
        .workloads
        .iter()
        .filter(|object| workload::rollout(object).is_some())
    {
        if progress::of(object) == Progress::Finished || inquiry.subject.with_wrong_template.contains(&object.id()) {
            continue;
        }
        let pods = inquiry.pods_of(object);
        // A workload that does not replace its own pods waits for the operator, and that is another cause.
        let waits_for_operator = !progress::replaces_own_pods(object) && progress::old_pods(object) > 0;
        if !waits_for_operator
            && progress::blocking_pod(object, &pods).is_none()
            && let Some((why, place)) = why_stuck(inquiry, object, &pods)
        {
            let message = RolloutIsStuck(object.id().within(inquiry.resource.namespace()), why);
            causes.push(Cause::new(
                CauseType::RolloutStuck,
                Some(object.id()),
                message,
                SeeWhatPodsNeed(place.id().for_kubectl()),
            ));
        }
    }
    causes
}

/// The reason, and the object that tells more.
fn why_stuck<'a>(inquiry: &Inquiry, object: &'a Object, pods: &'a [Object]) -> Option<(Why, &'a Object)> {
    let newest = pods
        .iter()
        .filter(|pod| progress::obstacle_of_pod(pod).is_some())
        .max_by_key(|pod| pod.created());
    if let Some(pod) = newest {
        return Some((
            Why::Pod(pod.name().into(), inquiry.quote(&progress::explain_obstacle(pod)?)),
            pod,
        ));
    }
    let refusal = object
        .conditions()
        .iter()
        .find(|condition| condition["type"] == "ReplicaFailure" && condition["status"] == "True");
    // A StatefulSet or a DaemonSet has no condition for a pod that the server refuses.
    let lacks_pods = (pods.len() as i64) < workload::replicas(object);
    let event = inquiry
        .warnings_about(object)
        .into_iter()
        .rfind(|event| lacks_pods && event["reason"] == "FailedCreate");
    let said = refusal.or(event.map(Object::json)).or(progress::obstacle(object))?;
    Some((
        Why::Controller(inquiry.quote(said["message"].as_str().unwrap_or(said["reason"].text()))),
        object,
    ))
}
