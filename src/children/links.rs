//! The labels and annotations with which controllers mark an object as a resource's, in place of an ownerReference.

use serde_json::Value;

use crate::object::id::{group_of, is_builtin_group, is_valid_name};
use crate::object::kinds::Catalog;
use crate::object::metadata::LAST_APPLIED;
use crate::object::{Id, Json, Object, Path, release};

/// An owner, as far as a mark names it.
#[derive(Debug, PartialEq)]
pub(crate) struct Link {
    /// Any of kubectl's names for the owner's kind. Empty if the mark does not say.
    pub kind: String,
    /// The owner's namespace, or `None` if the mark does not say.
    pub namespace: Option<String>,
    pub name: String,
    /// The label or annotation that holds the name.
    pub mark: Path,
}

/// Each row has the key that holds the owner's name, the key that holds its namespace, and either its kind or the key
/// that holds its kind.
const LINKS: &[(&str, &str, &str)] = &[
    (
        "helm.toolkit.fluxcd.io/name",
        "helm.toolkit.fluxcd.io/namespace",
        "HelmRelease.helm.toolkit.fluxcd.io",
    ),
    (
        "kustomize.toolkit.fluxcd.io/name",
        "kustomize.toolkit.fluxcd.io/namespace",
        "Kustomization.kustomize.toolkit.fluxcd.io",
    ),
    (
        "operator-sdk/primary-resource",
        "",
        "operator-sdk/primary-resource-type",
    ),
    (
        "io.javaoperatorsdk/primary-name",
        "io.javaoperatorsdk/primary-namespace",
        "io.javaoperatorsdk/primary-type",
    ),
    (
        "kro.run/instance-name",
        "kro.run/instance-namespace",
        "kro.run/instance-kind",
    ),
    (
        "eck.k8s.elastic.co/owner-name",
        "eck.k8s.elastic.co/owner-namespace",
        "eck.k8s.elastic.co/owner-kind",
    ),
    (
        "tailscale.com/parent-resource",
        "tailscale.com/parent-resource-ns",
        "tailscale.com/parent-resource-type",
    ),
    (
        "objectset.rio.cattle.io/owner-name",
        "objectset.rio.cattle.io/owner-namespace",
        "objectset.rio.cattle.io/owner-gvk",
    ),
    ("strimzi.io/cluster", "", "strimzi.io/kind"),
    (
        "cassandra.datastax.com/datacenter",
        "",
        "CassandraDatacenter.cassandra.datastax.com",
    ),
    ("cluster.x-k8s.io/cluster-name", "", "Cluster.cluster.x-k8s.io"),
    ("crossplane.io/composite", "", ""),
];

const ARGO: &str = "argocd.argoproj.io/tracking-id";

/// An ApplySet's members carry its id under this key.
pub(crate) const APPLY_SET_PART_OF: &str = "applyset.kubernetes.io/part-of";
/// An ApplySet's parent carries its id under this key.
pub(crate) const APPLY_SET_ID: &str = "applyset.kubernetes.io/id";

/// The labels by which Argo CD tracks objects unless it uses its annotation. Charts also set the second label for their
/// own use.
const ARGO_LABELS: [&str; 2] = ["argocd.argoproj.io/instance", "app.kubernetes.io/instance"];
pub(crate) const BANZAI_RECORD: &str = "banzaicloud.com/last-applied";
/// Annotations in which a writer keeps the whole object, as it last sent it.
pub(crate) const RECORD_ANNOTATIONS: [&str; 4] = [
    BANZAI_RECORD,
    "metacontroller.k8s.io/last-applied-configuration",
    "kapp.k14s.io/original",
    LAST_APPLIED,
];

/// Annotations in which CloudNativePG keeps only the spec, each with the kind that has it.
pub(crate) const SPEC_RECORDS: [(&str, &str); 2] = [("cnpg.io/podSpec", "Pod"), ("cnpg.io/lastAppliedSpec", "Service")];

/// Marks that ask for an object to outlive its owner.
const KEEP: [(&str, &str); 3] = [
    ("helm.sh/resource-policy", "keep"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ("argocd.argoproj.io/sync-options", "Delete=false"),
];

fn mark<'a>(object: &'a Value, key: &str) -> Option<(&'a str, Path)> {
    ["labels", "annotations"].into_iter().find_map(|place| {
        Some((
            object["metadata"][place].get(key)?.as_str()?,
            Path::dotted("metadata").field(place).field(key),
        ))
    })
}

pub(crate) fn is_kept(object: &Value) -> bool {
    KEEP.iter()
        .any(|(key, value)| mark(object, key).is_some_and(|(text, _)| text.contains(value)))
}

/// Whether a label or an annotation only says which tool delivered the object.
pub(crate) fn is_delivery_mark(key: &str) -> bool {
    let prefix = key.split_once('/').map_or("", |(prefix, _)| prefix);
    ["argocd.argoproj.io", "fluxcd.io", "helm.sh", "kapp.k14s.io"]
        .iter()
        .any(|domain| prefix.ends_with(domain))
        || [
            "app.kubernetes.io/instance",
            "app.kubernetes.io/managed-by",
            APPLY_SET_PART_OF,
        ]
        .contains(&key)
}

pub(crate) fn has_record(object: &Object) -> bool {
    let is_record = |key: &str| RECORD_ANNOTATIONS.contains(&key) || SPEC_RECORDS.iter().any(|(name, _)| *name == key);
    object.annotations().entries().any(|(key, _)| is_record(key))
}

/// The owner that the object's marks name. Operators copy their resource's labels to its children, so the mark of a
/// GitOps tool does not count on an object that has a controller.
pub(crate) fn of(object: &Object) -> Option<Link> {
    all(object)
        .into_iter()
        .find(|link| !link.is_by_gitops() || object.controller().is_none())
}

fn all(object: &Object) -> Vec<Link> {
    let marks = object["metadata"].pick(["labels", "annotations"]);
    let is_link = |(key, _): (&String, &Value)| key == ARGO || LINKS.iter().any(|(name, ..)| name == key);
    if !marks.iter().any(|marks| marks.entries().any(is_link)) {
        return Vec::new();
    }
    let listed = LINKS.iter().filter_map(|(key, namespace, kind)| {
        let (name, path) = mark(object, key)?;
        let kind = if kind.contains('/') {
            mark(object, kind)?.0
        } else {
            kind
        };
        let mut kind = kubectl_name(kind)?;
        if let Some((group, _)) = mark(object, "kro.run/instance-group").filter(|_| key.starts_with("kro.run/")) {
            kind = format!("{kind}.{group}");
        }
        let (namespace, name) = match name.split_once('/') {
            Some((namespace, name)) => (Some(namespace), name),
            None if namespace.is_empty() => (object["metadata"]["namespace"].as_str(), name),
            None => (mark(object, namespace).map(|(namespace, _)| namespace), name),
        };
        Some(Link {
            kind,
            namespace: namespace.map(Into::into),
            name: name.into(),
            mark: path,
        })
    });
    listed.chain(argo(object)).collect()
}

/// Wrangler writes a kind as `group/version, Kind=Name`, and the Java Operator SDK as `group/version/Name`. `None` for a
/// built-in kind, which is no custom resource though one may share its name.
fn kubectl_name(kind: &str) -> Option<String> {
    let Some((version, name)) = kind.split_once(", Kind=").or_else(|| kind.rsplit_once('/')) else {
        return Some(kind.into());
    };
    let group = group_of(version);
    (!is_builtin_group(group)).then(|| format!("{name}.{group}"))
}

impl Link {
    pub(crate) fn is_by_argo(&self) -> bool {
        self.kind.ends_with(".argoproj.io")
    }

    /// Whether the owner only delivers the object, as Flux and Argo CD do. It may then be on another cluster.
    pub(crate) fn is_by_gitops(&self) -> bool {
        self.kind.ends_with(".fluxcd.io") || self.is_by_argo()
    }
}

/// The custom resources that `resource` is part of. A resource that a GitOps tool merely delivers is not part of that
/// tool's resource.
pub(crate) fn parents(resource: &Object, catalog: &Catalog) -> Vec<Id> {
    let mut named = Vec::new();
    for owner in resource.owners() {
        named.push((
            catalog.in_group(group_of(&owner.api_version), &owner.kind),
            None,
            owner.name.clone(),
        ));
    }
    for link in all(resource)
        .into_iter()
        .chain(node_pool_link(resource))
        .filter(|link| !link.is_by_gitops())
    {
        for kind in catalog.preferred().filter(|kind| kind.answers_to(&link.kind)) {
            named.push((Some(kind), link.namespace.clone(), link.name.clone()));
        }
    }
    let mut parents = Vec::new();
    for (kind, namespace, name) in named {
        let Some(kind) = kind.filter(|kind| kind.is_custom()) else {
            continue;
        };
        let namespace = if kind.namespaced {
            namespace.as_deref().unwrap_or(resource.namespace())
        } else {
            ""
        };
        if is_valid_name(&name) && (!kind.namespaced || is_valid_name(namespace)) {
            parents.push(Id::new(&kind.api_version, &kind.kind, namespace, &name));
        }
    }
    parents
}

/// A Strimzi node pool names its cluster in a label, which does not say the cluster's kind.
fn node_pool_link(resource: &Object) -> Option<Link> {
    let (name, mark) = mark(resource, "strimzi.io/cluster")?;
    Some(Link {
        kind: "Kafka.kafka.strimzi.io".into(),
        namespace: None,
        name: name.into(),
        mark,
    })
}

/// Parses Argo CD's annotation, `APP:GROUP/KIND:NAMESPACE/NAME`. The annotation counts only on the object that it
/// names.
fn argo(object: &Object) -> Option<Link> {
    let (text, mark) = mark(object, ARGO)?;
    let id = object.id();
    let (name, tracked) = text.split_once(':')?;
    let place = tracked.strip_prefix(&format!("{}/{}:", id.group(), id.kind))?;
    let (namespace, own_name) = place.split_once('/')?;
    // For a cluster-scoped object, Argo CD writes the Application's destination as the namespace.
    let is_own = own_name == id.name && (id.namespace.is_empty() || namespace == id.namespace);
    is_own.then(|| application(name, mark))
}

/// The Applications that an object's labels may name. Only an Application itself can confirm that.
pub(crate) fn by_argo_label(object: &Object) -> impl Iterator<Item = Link> {
    ARGO_LABELS.into_iter().filter_map(|key| {
        Some(application(
            object.labels()[key].as_str()?,
            Path::dotted("metadata.labels").field(key),
        ))
    })
}

/// The link to an Application. An Application outside Argo CD's own namespace goes by `NAMESPACE_NAME`.
fn application(text: &str, mark: Path) -> Link {
    let (namespace, name) = text
        .split_once('_')
        .map_or((None, text), |(namespace, name)| (Some(namespace.into()), name));
    Link {
        kind: "Application.argoproj.io".into(),
        namespace,
        name: name.into(),
        mark,
    }
}

/// Whether a resource delivers objects that people wrote, as Flux, Argo CD and Helm do, and makes none from its own spec.
pub(crate) fn is_deliverer(resource: &Id) -> bool {
    delivers_anywhere(resource)
        || release::is_release(resource)
        || (resource.group().ends_with(".fluxcd.io") && resource.kind == "HelmRelease")
        || (resource.group() == "argoproj.io" && resource.kind == "ApplicationSet")
}

/// Whether the objects that the resource delivers are usually in other namespaces.
pub(crate) fn delivers_anywhere(resource: &Id) -> bool {
    matches!(
        (resource.group(), resource.kind.as_str()),
        ("kustomize.toolkit.fluxcd.io", "Kustomization") | ("argoproj.io", "Application")
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn owner(annotations: Value) -> Option<String> {
        let object = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "shop", "annotations": annotations}});
        of(&Object::new(object))
            .map(|link| format!("{} {} {}", link.kind, link.namespace.unwrap_or("?".into()), link.name))
    }

    #[test]
    fn each_spelling_of_an_owner_is_read() {
        let sdk =
            json!({"operator-sdk/primary-resource": "a/b", "operator-sdk/primary-resource-type": "Site.example.com"});
        assert_eq!(owner(sdk).unwrap(), "Site.example.com a b");
        let wrangler = json!({"objectset.rio.cattle.io/owner-name": "b", "objectset.rio.cattle.io/owner-gvk": "example.com/v1, Kind=Site"});
        assert_eq!(owner(wrangler).unwrap(), "Site.example.com ? b");
        let java =
            json!({"io.javaoperatorsdk/primary-name": "b", "io.javaoperatorsdk/primary-type": "example.com/v1/Site"});
        assert_eq!(owner(java).unwrap(), "Site.example.com ? b");
        let built_in = json!({"objectset.rio.cattle.io/owner-name": "b", "objectset.rio.cattle.io/owner-gvk": "/v1, Kind=Service"});
        assert_eq!(owner(built_in), None);
        assert_eq!(
            owner(json!({ARGO: "ops_b:apps/Deployment:shop/web"})).unwrap(),
            "Application.argoproj.io ops b"
        );
    }

    #[test]
    fn a_copied_or_incomplete_mark_is_no_link() {
        assert_eq!(owner(json!({ARGO: "b:example.com/Site:shop/web"})), None);
        assert_eq!(owner(json!({"strimzi.io/cluster": "b"})), None);
    }
}
