//! A plain Helm release as a resource. No server has such a kind, so it is made up from the Secrets that Helm keeps.

use serde_json::json;

use super::id::Id;
use super::json::Json;
use super::kinds::{Catalog, Kind};
use super::selector::Selector;
use super::stored::Object;
use super::unread::Unread;

const API_VERSION: &str = "helm.sh/v3";
const KIND: &str = "Release";
pub(crate) const SECRET_PREFIX: &str = "sh.helm.release.";

pub(crate) fn kind() -> Kind {
    Kind {
        api_version: API_VERSION.into(),
        kind: KIND.into(),
        plural: "releases".into(),
        aliases: vec!["helm".into()],
        categories: Vec::new(),
        namespaced: true,
        has_status: false,
    }
}

/// It comes last, so that it takes no name from a real kind. As a view, it is selected only when it is asked for.
pub(crate) fn add_kind(catalog: &mut Catalog) {
    catalog.kinds.retain(|known| !is_kind(&known.api_version, &known.kind));
    catalog.kinds.push(kind());
    catalog.views.push(kind());
}

pub(crate) fn is_kind(api_version: &str, kind: &str) -> bool {
    (api_version, kind) == (API_VERSION, KIND)
}

pub(crate) fn is_release(id: &Id) -> bool {
    is_kind(&id.api_version, &id.kind)
}

pub(crate) fn id(namespace: &str, name: &str) -> Id {
    Id::new(API_VERSION, KIND, namespace, name)
}

/// Whether this is a Secret in which Helm keeps a release.
pub(crate) fn is_storage(object: &Object) -> bool {
    object.labels()["owner"] == "helm" && object.name().starts_with(SECRET_PREFIX)
}

/// Whether this Secret is of a release that is installed, or on its way to that.
pub(crate) fn is_current(secret: &Object) -> bool {
    is_storage(secret) && !matches!(secret.labels()["status"].text(), "superseded" | "uninstalled")
}

/// Selects a release's Secrets, without its history.
pub(crate) fn selector(name: &str) -> Result<Selector, Unread> {
    format!("owner=helm,name={name},status!=superseded").parse().map_err(Unread::failed)
}

pub(crate) fn newest(secrets: Vec<Object>) -> Option<Object> {
    secrets.into_iter().max_by_key(|secret| secret.labels()["version"].plain().parse::<u64>().ok())
}

/// Its spec is its revision, so that a repair notices an upgrade.
pub(crate) fn as_resource(secret: &Object) -> Object {
    let metadata = json!({
        "name": secret.labels()["name"],
        "namespace": secret.namespace(),
        "uid": secret.uid(),
        "labels": secret.labels(),
        "creationTimestamp": secret["metadata"]["creationTimestamp"],
    });
    let spec = json!({"revision": secret.labels()["version"]});
    Object::new(json!({"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec}))
}
