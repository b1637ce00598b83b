//! Fields that only re-creating an object can change. `show` uses this to suggest `--recreate`; `fix` asks the server.

use serde_json::Value;

use super::shape::Shape;
use crate::object::{Id, Path, Segment};

/// Kinds and paths, each separated by spaces.
const IMMUTABLE: &[(&str, &str)] = &[
    ("Deployment ReplicaSet DaemonSet StatefulSet Job", "spec.selector"),
    (
        "StatefulSet",
        "spec.serviceName spec.volumeClaimTemplates spec.podManagementPolicy",
    ),
    (
        "Job",
        "spec.template spec.completions spec.completionMode spec.podFailurePolicy spec.backoffLimitPerIndex",
    ),
    ("Secret", "type"),
    ("RoleBinding ClusterRoleBinding", "roleRef"),
    ("StorageClass", "parameters provisioner reclaimPolicy volumeBindingMode"),
    ("PriorityClass", "value preemptionPolicy"),
    ("IngressClass", "spec.controller"),
    ("RuntimeClass", "handler"),
    ("ResourceQuota", "spec.scopes"),
    ("EndpointSlice", "addressType"),
    (
        "PersistentVolumeClaim",
        "spec.accessModes spec.storageClassName spec.volumeMode spec.volumeName spec.selector",
    ),
];

/// The first Kubernetes that changes a running pod's CPU and memory without a feature gate.
const RESIZES_SINCE_MINOR: u32 = 33;

/// Whether the field at `path` cannot be changed in place. `minor_version` is the server's; if it is unknown, a current
/// server is assumed.
pub(crate) fn is_immutable(id: &Id, shape: &Shape, live: &Value, path: &Path, minor_version: Option<u32>) -> bool {
    let under = |paths: &str| paths.split(' ').any(|fields| path.is_under(fields));
    if id.is(&["ConfigMap", "Secret"]) && live["immutable"] == true && under("data binaryData immutable") {
        return true;
    }
    if id.is(&["Service"]) && under("spec.clusterIP") {
        return live["spec"]["type"] != "ExternalName";
    }
    if id.is(&["Pod"]) && under("spec") {
        let can_resize = minor_version.is_none_or(|minor| minor >= RESIZES_SINCE_MINOR);
        let is_resize = can_resize && ["cpu", "memory"].contains(&path.last_field()) && path.get(live).is_some();
        return path.last_field() != "image" && !is_resize && !under("spec.activeDeadlineSeconds spec.tolerations");
    }
    let by_rule = path
        .0
        .iter()
        .enumerate()
        .any(|(depth, segment)| match (shape.at(&path.prefix(depth)), segment) {
            (Shape::Struct(layout), Segment::Field(name)) => {
                layout.fields.get(name).is_some_and(|field| field.immutable)
            }
            _ => false,
        });
    by_rule
        || IMMUTABLE
            .iter()
            .any(|(kinds, paths)| kinds.split(' ').any(|kind| id.is(&[kind])) && under(paths))
}

/// Whether the server accepts a change here and then keeps the old value, which must not pass for admission's doing.
pub(crate) fn is_silently_kept(id: &Id, path: &Path) -> bool {
    id.is(&["Service"]) && path.is_under("spec.clusterIP")
}
