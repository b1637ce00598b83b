//! Objects as the API server keeps them in etcd. One that is put there directly keeps its uid, its generation and its
//! status, and passes no webhook.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::object::Id;
use crate::object::id::is_builtin_group;
use crate::object::json::take;
use crate::object::kinds::{Catalog, guess_plural};
use crate::object::text::hex;

/// The built-in kinds that are not kept under their plural.
const FOLDERS: [(&str, &str); 6] = [
    (
        "customresourcedefinitions",
        "apiextensions.k8s.io/customresourcedefinitions",
    ),
    ("endpoints", "services/endpoints"),
    ("ingresses", "ingress"),
    ("nodes", "minions"),
    ("replicationcontrollers", "controllers"),
    ("services", "services/specs"),
];

pub(crate) fn key(group: &str, plural: &str, namespace: &str, name: &str) -> String {
    let folder = if is_builtin_group(group) {
        let special = FOLDERS.iter().find(|(known, _)| *known == plural);
        special.map_or(plural, |(_, folder)| folder).to_owned()
    } else {
        format!("{group}/{plural}")
    };
    if namespace.is_empty() {
        format!("/registry/{folder}/{name}")
    } else {
        format!("/registry/{folder}/{namespace}/{name}")
    }
}

pub(crate) fn key_of(id: &Id, catalog: &Catalog) -> String {
    let kind = catalog.in_group(id.group(), &id.kind);
    let plural = kind.map_or_else(|| guess_plural(&id.kind), |kind| kind.plural.clone());
    key(id.group(), &plural, &id.namespace, &id.name)
}

/// A uid for an object that the cluster does not have.
pub(crate) fn uid_for(id: &Id) -> String {
    let digest = Sha256::digest(id.to_string());
    [0..4, 4..6, 6..8, 8..10, 10..16]
        .map(|part| hex(&digest[part]))
        .join("-")
}

/// An object that has only a name.
pub(crate) fn bare(id: &Id) -> Value {
    let mut object = json!({"apiVersion": id.api_version, "kind": id.kind, "metadata": {"name": id.name}});
    if !id.namespace.is_empty() {
        object["metadata"]["namespace"] = id.namespace.as_str().into();
    }
    object
}

/// The text to store. It is JSON as Go writes it, since controllers compare the bytes of a ControllerRevision.
pub(crate) fn encode(object: &Value) -> String {
    let mut object = object.clone();
    let uid = uid_for(&Id::of(&object));
    let metadata = &mut object["metadata"];
    take(metadata, "resourceVersion");
    if metadata["uid"].is_null() {
        metadata["uid"] = uid.into();
        metadata["creationTimestamp"] = json!(jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
    }
    object.sort_all_objects();
    let text = object.to_string();
    text.replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    #[test]
    fn keys_and_text_are_the_servers() {
        assert_eq!(key("", "services", "a", "b"), "/registry/services/specs/a/b");
        assert_eq!(key("apps", "deployments", "a", "b"), "/registry/deployments/a/b");
        assert_eq!(key("example.com", "nodes", "", "b"), "/registry/example.com/nodes/b");
        assert_eq!(
            encode(&yaml("{metadata: {uid: u, resourceVersion: '7'}, data: a && b}")),
            r#"{"data":"a \u0026\u0026 b","metadata":{"uid":"u"}}"#
        );
    }
}
