//! Stands in for the kubelet and the volume provisioner, since many operators wait for one step before they take the next.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::guard;
use crate::object::{Json, Object};

/// A Job that has had no pod for this long will never get a pod.
const JOB_PATIENCE: Duration = Duration::from_secs(3);

/// The kinds that the stand-in looks after, each with its apiVersion.
pub(crate) const KINDS: [(&str, &str); 3] = [("v1", "Pod"), ("batch/v1", "Job"), ("v1", "PersistentVolumeClaim")];

/// The writes that move one object to its next state, in the order in which they are sent.
#[derive(Default)]
pub(crate) struct Pretence {
    pub create: Option<Value>,
    /// `patch` and `status` are merge patches.
    pub patch: Option<Value>,
    pub status: Value,
}

/// Where the made-up addresses of pods lie. The number is an address's first byte.
#[derive(Clone, Copy)]
pub(crate) enum Addresses {
    /// An operator that calls a pod reaches nobody but itself.
    Loopback = 127,
    /// For a sandbox, which has no route. A call to a pod fails there, and is counted.
    Private = 10,
}

/// The next writes for an object, or `None` if it needs no more. `waited` is the time since the object was first seen.
pub(crate) fn advance(object: &Object, addresses: Addresses, waited: Duration, now: Timestamp) -> Option<Pretence> {
    let status = &object["status"];
    let now = now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let is_pending = ["", "Pending"].contains(&status["phase"].text());
    let is_job_idle = status["active"].int() + status["succeeded"].int() == 0
        && object.conditions().is_empty()
        && object["spec"]["suspend"] != true;
    match object.id().kind.as_str() {
        _ if object.is_terminating() => None,
        "Pod" if is_pending => Some(Pretence {
            status: pod_status(object, &address_of(object, addresses), &now),
            ..Pretence::default()
        }),
        "Job" if is_job_idle && waited >= JOB_PATIENCE => Some(Pretence {
            status: job_status(object, &now),
            ..Pretence::default()
        }),
        "PersistentVolumeClaim" if is_pending => Some(bind(object)),
        _ => None,
    }
}

fn conditions(types: &[&str], now: &str) -> Value {
    types
        .iter()
        .map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": now}))
        .collect()
}

/// Whether the pod belongs to a Job, or is never restarted and serves nothing, as with an operator's check of a config.
fn runs_once(pod: &Object) -> bool {
    let serves = |container: &Value| {
        ["ports", "readinessProbe", "livenessProbe"]
            .iter()
            .any(|field| !container[field].is_blank())
    };
    let is_restarted = !["Never", "OnFailure"].contains(&pod["spec"]["restartPolicy"].text());
    pod.controller().is_some_and(|owner| owner.kind == "Job")
        || !(is_restarted || pod["spec"]["containers"].items().iter().any(serves))
}

/// A made-up IP address for a pod. It differs from build to build.
fn address_of(pod: &Object, addresses: Addresses) -> String {
    let bytes = Sha256::digest(pod.uid());
    format!(
        "{}.{}.{}.{}",
        addresses as u8,
        bytes[0].max(1),
        bytes[1],
        bytes[2].clamp(1, 254)
    )
}

/// The status of a running pod, or of a succeeded pod if the pod runs once. The Job controller then completes the pod's
/// Job.
fn pod_status(pod: &Object, address: &str, now: &str) -> Value {
    let is_task = runs_once(pod);
    let init_containers = pod["spec"]["initContainers"].items().iter();
    let init_statuses: Value = init_containers
        .map(|container| {
            container_status(
                container,
                is_task || container["restartPolicy"] != "Always",
                is_task,
                now,
            )
        })
        .collect();
    let containers = pod["spec"]["containers"].items().iter();
    let statuses: Value = containers
        .map(|container| container_status(container, is_task, is_task, now))
        .collect();
    json!({
        "phase": if is_task { "Succeeded" } else { "Running" },
        "startTime": now,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": conditions(if is_task { &["Initialized"] } else { &["Initialized", "ContainersReady", "Ready"] }, now),
        "initContainerStatuses": init_statuses,
        "containerStatuses": statuses,
    })
}

fn container_status(container: &Value, has_ended: bool, is_task: bool, now: &str) -> Value {
    let state = if has_ended {
        json!({"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}})
    } else {
        json!({"running": {"startedAt": now}})
    };
    json!({"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0, "ready": !is_task, "started": !has_ended, "state": state})
}

fn job_status(job: &Object, now: &str) -> Value {
    json!({
        "startTime": job["status"]["startTime"].as_str().unwrap_or(now),
        "completionTime": now,
        "succeeded": job["spec"]["completions"].int().max(1),
        "conditions": conditions(&["SuccessCriteriaMet", "Complete"], now),
    })
}

/// Binds a claim. A claim with no volume would be marked Lost, so it gets a volume whose driver does not exist.
fn bind(claim: &Object) -> Pretence {
    let spec = &claim["spec"];
    let size = &spec["resources"]["requests"];
    let name = spec["volumeName"]
        .as_str()
        .map_or_else(|| format!("{}-{}", guard::NAME, claim.uid()), String::from);
    let volume_spec = json!({
        "capacity": size,
        "accessModes": spec["accessModes"],
        "volumeMode": spec["volumeMode"],
        "storageClassName": spec["storageClassName"],
        "persistentVolumeReclaimPolicy": "Retain",
        "claimRef": {"namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid()},
        "csi": {"driver": "kubectl-drift.invalid", "volumeHandle": name},
    });
    Pretence {
        create: Some(
            json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": guard::metadata(&name), "spec": volume_spec}),
        ),
        patch: Some(
            json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}, "spec": {"volumeName": name}}),
        ),
        status: json!({"phase": "Bound", "capacity": size, "accessModes": spec["accessModes"]}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::samples::POD;
    use crate::testing::views::table;
    use crate::testing::yaml;

    #[test]
    fn a_pod_gets_an_address_and_one_that_runs_once_ends() {
        let status = |pod: &String| {
            let status = advance(
                &Object::new(yaml(pod)),
                Addresses::Loopback,
                Duration::ZERO,
                Timestamp::UNIX_EPOCH,
            )
            .unwrap()
            .status;
            assert!(
                status["podIP"]
                    .text()
                    .parse::<std::net::Ipv4Addr>()
                    .unwrap()
                    .is_loopback()
            );
            status["phase"].plain()
        };
        let once = POD.replace("containers:", "restartPolicy: Never, containers:");
        table(
            status,
            [
                (POD.into(), "Running"),
                (
                    once.replace("image:", "ports: [{containerPort: 80}], image:"),
                    "Running",
                ),
                (once, "Succeeded"),
            ],
        );
    }
}
