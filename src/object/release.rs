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

/// The annotations with which Helm marks an object as a release's.
pub(crate) const NAME_MARK: &str = "meta.helm.sh/release-name";
pub(crate) const NAMESPACE_MARK: &str = "meta.helm.sh/release-namespace";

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

/// Adds the made-up kind to the catalog. It comes last, so that it takes no name from a real kind. As a view, it is
/// selected only when it is asked for.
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

/// Whether this is a Secret or a ConfigMap in which Helm keeps a release.
pub(crate) fn is_storage(object: &Object) -> bool {
    object.labels()["owner"] == "helm" && object.name().starts_with(SECRET_PREFIX)
}

/// Whether this Secret holds a release that is installed, or is being installed.
pub(crate) fn is_current(secret: &Object) -> bool {
    is_storage(secret) && !matches!(secret.labels()["status"].text(), "superseded" | "uninstalled")
}

/// Selects the Secrets of all releases, without their history.
pub(crate) fn current_ones() -> Selector {
    Selector::of(&json!({
        "matchLabels": {"owner": "helm"},
        "matchExpressions": [{"key": "status", "operator": "NotIn", "values": ["superseded"]}],
    }))
}

/// Selects the Secrets of the named releases, without their history.
pub(crate) fn selector(names: &[&str]) -> Result<Selector, Unread> {
    format!("owner=helm,name in ({}),status!=superseded", names.join(","))
        .parse()
        .map_err(Unread::failed)
}

/// The one release that a selector is for.
pub(crate) fn name_in(wanted: &Selector) -> Option<&str> {
    let (_, name) = wanted.required_labels().into_iter().find(|(key, _)| *key == "name")?;
    selector(&[name]).is_ok_and(|made| made == *wanted).then_some(name)
}

/// How the names of a release's Secrets start.
pub(crate) fn secret_stem(name: &str) -> String {
    format!("{SECRET_PREFIX}v1.{name}.v")
}

/// A release's revision, from the labels of its Secret.
pub(crate) fn version(labels: &serde_json::Value) -> Option<u64> {
    labels["version"].plain().parse().ok()
}

/// The made-up resource for the release in `secret`. Its spec is the revision, so that a repair notices an upgrade.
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
