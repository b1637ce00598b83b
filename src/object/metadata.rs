//! Parts of `metadata`, for JSON that is not a stored object, such as a template.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::Value;

use super::json::Json;

pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The finalizer with which the garbage collector holds an owner until its dependents have gone.
pub(crate) const FOREGROUND_DELETION: &str = "foregroundDeletion";

/// What deleting an object does to the objects that it owns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cascade {
    Background,
    Orphan,
}

pub(crate) fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].text()
}

pub(crate) fn labels_of(object: &Value) -> &Value {
    &object["metadata"]["labels"]
}

/// The object's ownerReferences. A part that is absent or has the wrong type reads as empty, since a file that was
/// written by hand may have either fault.
pub(crate) fn owners_of(object: &Value) -> Vec<OwnerReference> {
    object["metadata"]["ownerReferences"]
        .items()
        .iter()
        .map(parse_owner)
        .collect()
}

fn parse_owner(reference: &Value) -> OwnerReference {
    let [api_version, kind, name, uid, controller, blocks] =
        reference.pick(["apiVersion", "kind", "name", "uid", "controller", "blockOwnerDeletion"]);
    OwnerReference {
        api_version: api_version.text().into(),
        kind: kind.text().into(),
        name: name.text().into(),
        uid: uid.text().into(),
        controller: controller.as_bool(),
        block_owner_deletion: blocks.as_bool(),
    }
}

/// Annotations in which tools keep a copy of the object, Secret data included.
pub(crate) fn is_record(name: &str) -> bool {
    let marks = [
        "last-applied",
        "last-handled",
        "/applied",
        "/original",
        "/lastAppliedSpec",
        "/podSpec",
    ];
    name.contains('/') && marks.iter().any(|mark| name.contains(mark))
}
