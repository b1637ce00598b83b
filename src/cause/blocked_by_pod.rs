//! A rollout, a StatefulSet's or the operator's own, waits for a pod that will never be ready.
//!
//! Example: a bad argument reached one pod, which crash-loops. The spec was put right, and nothing replaces that pod.

use derive_more::Display;

use super::complaints::Complaint;
use super::diagnosis::{Cause, CauseType};
use super::inquiry::Inquiry;
use crate::convention::health::{self, Health};
use crate::object::{Explanation, Object};
use crate::schema::progress::{self, Progress};
use crate::schema::workload;

#[derive(Debug, Display)]
enum Blocked {
    #[display(
        "The rollout of {workload} is blocked: pod {pod} has an earlier template, and will not become ready ({why})"
    )]
    StatefulSet { workload: String, pod: String, why: String },
    #[display("The operator's rollout is blocked: pod {pod} will not become ready ({why})")]
    Operator { pod: String, why: String },
}

impl Explanation for Blocked {}

#[derive(Debug, Display)]
enum Unblock {
    #[display("Replace that pod, as fix does with --restart-pods")]
    RestartPod,
    #[display("Correct the spec. If it is right already, and the operator can rebuild that member, delete {_0}")]
    DeletePod(String),
}

impl Explanation for Unblock {}

pub(super) fn find(inquiry: &Inquiry, complaints: &[Complaint]) -> Vec<Cause> {
    let workloads = inquiry.subject.workloads;
    let unfinished = workloads
        .iter()
        .filter(|object| workload::rollout(object).is_some() && progress::of(object) != Progress::Finished);
    let mut causes = Vec::new();
    // The pods that the operator makes or replaces itself.
    let mut own_pods: Vec<Object> = workloads
        .iter()
        .filter(|object| object.id().is(&["Pod"]))
        .cloned()
        .collect();
    let is_progressing = matches!(
        health::of(inquiry.resource),
        Some(Health::Progressing | Health::Waiting)
    );
    for object in unfinished {
        let pods = inquiry.pods_of(object);
        if let Some((pod, why)) = progress::blocking_pod(object, &pods) {
            let message = Blocked::StatefulSet {
                workload: object.id().within(inquiry.resource.namespace()),
                pod: pod.name().into(),
                why: why.into(),
            };
            causes.push(Cause::new(
                CauseType::BlockedByPod,
                Some(pod.id()),
                message,
                Unblock::RestartPod,
            ));
        } else if !progress::replaces_own_pods(object) && progress::old_pods(object) > 0 {
            own_pods.extend(pods);
        } else if inquiry.subject.with_wrong_template.contains(&object.id()) {
            // An operator may hold the next template back until every pod is ready.
            let is_awaited =
                |pod: &Object| is_progressing || complaints.iter().any(|complaint| complaint.text.contains(pod.name()));
            own_pods.extend(pods.into_iter().filter(is_awaited));
        }
    }
    let is_waiting = inquiry.subject.has_drift || is_progressing;
    if is_waiting {
        own_pods.extend(
            workloads
                .iter()
                .filter(|object| object.id().is_custom())
                .flat_map(|object| inquiry.pods_of(object)),
        );
    }
    if is_waiting
        && let Some((pod, why)) = own_pods
            .iter()
            .find_map(|pod| Some((pod, progress::explain_obstacle(pod)?)))
    {
        let message = Blocked::Operator {
            pod: pod.name().into(),
            why: inquiry.quote(&why),
        };
        causes.push(Cause::new(
            CauseType::BlockedByPod,
            Some(pod.id()),
            message,
            Unblock::DeletePod(pod.id().to_string()),
        ));
    }
    causes
}
