//! The lists in which Argo CD, Flux and Crossplane keep the names of what they have made.

use serde_json::Value;

use crate::object::id::is_valid_name;
use crate::object::kinds::Catalog;
use crate::object::{Id, Json, Object, Path};

pub(crate) struct Inventory {
    /// The field in which the resource keeps the list.
    pub field: Path,
    pub entries: Vec<Listed>,
}

pub(crate) struct Listed {
    /// The listed object, at its kind's preferred version if the kind is served.
    pub id: Id,
    /// False for a hook, for what is skipped, and for what waits to be pruned.
    pub should_exist: bool,
}

pub(crate) fn is_argo_application(resource: &Id) -> bool {
    resource.group() == "argoproj.io" && resource.kind == "Application"
}

/// Whether an Application delivers to the cluster that it is on, as far as its spec says.
pub(crate) fn is_aimed_here(resource: &Object) -> bool {
    let destination = &resource["spec"]["destination"];
    let server = destination["server"].text();
    let name = destination["name"].text();
    !is_argo_application(resource.id())
        || server.starts_with("https://kubernetes.default")
        || (server.is_empty() && ["", "in-cluster"].contains(&name))
}

pub(crate) fn of(resource: &Object, catalog: &Catalog) -> Option<Inventory> {
    let id = resource.id();
    let spec = &resource["spec"];
    let (field, read): (&str, fn(&Value) -> Option<Listed>) = if is_argo_application(id) {
        ("status.resources", argo_entry)
    } else if id.group().ends_with(".fluxcd.io") || id.group().starts_with("fluxcd.") {
        ("status.inventory.entries", flux_entry)
    } else if spec["crossplane"].is_object() {
        ("spec.crossplane.resourceRefs", reference)
    } else if spec["resourceRef"].is_object() && is_crossplane_claim(resource) {
        ("spec.resourceRef", reference)
    } else if spec["resourceRefs"].is_array() {
        ("spec.resourceRefs", reference)
    } else {
        return None;
    };
    let field = Path::dotted(field);
    let list = field.get(resource)?;
    let items = if list.is_object() {
        std::slice::from_ref(list)
    } else {
        list.items()
    };
    // Argo CD gives no status to an object that it skips.
    let has_statuses = items.iter().any(|item| item.get("status").is_some());
    let skips_crds = spec["install"]["crds"] == "Skip" || spec["install"]["skipCRDs"] == true;
    let mut entries = Vec::new();
    for item in items {
        if let Some(mut entry) = read(item).and_then(|entry| placed(entry, resource, catalog)) {
            let is_skipped = (has_statuses && item.get("status").is_none())
                || (skips_crds && entry.id.is(&["CustomResourceDefinition"]));
            entry.should_exist &= !is_skipped;
            entries.push(entry);
        }
    }
    Some(Inventory { field, entries })
}

fn is_crossplane_claim(resource: &Object) -> bool {
    resource["spec"].entries().any(|(key, _)| key.starts_with("composit"))
        || resource.finalizers().iter().any(|name| name.contains("crossplane.io"))
}

/// Gives an entry the version that is served, and the namespace that its kind calls for.
fn placed(mut entry: Listed, resource: &Object, catalog: &Catalog) -> Option<Listed> {
    let id = &mut entry.id;
    if let Some(kind) = catalog.in_group(id.group(), &id.kind) {
        id.api_version.clone_from(&kind.api_version);
        if !kind.namespaced {
            id.namespace.clear();
        } else if id.namespace.is_empty() {
            id.namespace = resource["spec"]["destination"]["namespace"]
                .as_str()
                .unwrap_or(resource.namespace())
                .into();
        }
        if kind.namespaced && !is_valid_name(&id.namespace) {
            return None;
        }
    }
    (is_valid_name(&id.name) && !id.kind.is_empty()).then_some(entry)
}

fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() {
        version.into()
    } else {
        format!("{group}/{version}")
    }
}

fn argo_entry(entry: &Value) -> Option<Listed> {
    let version = api_version(entry["group"].text(), entry["version"].text());
    let id = Id::new(
        &version,
        entry["kind"].as_str()?,
        entry["namespace"].text(),
        entry["name"].as_str()?,
    );
    Some(Listed {
        id,
        should_exist: entry["hook"] != true && entry["requiresPruning"] != true,
    })
}

/// Parses an entry of Flux's inventory. Its `id` is `NAMESPACE_NAME_GROUP_KIND`, with `__` for each colon in the name.
fn flux_entry(entry: &Value) -> Option<Listed> {
    let (namespace, rest) = entry["id"].as_str()?.split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    let id = Id::new(
        &api_version(group, entry["v"].text()),
        kind,
        namespace,
        &name.replace("__", ":"),
    );
    Some(Listed { id, should_exist: true })
}

fn reference(entry: &Value) -> Option<Listed> {
    let version = entry["apiVersion"].as_str()?;
    let kind = entry["kind"].as_str()?;
    let name = entry["name"].as_str()?;
    Some(Listed {
        id: Id::new(version, kind, entry["namespace"].text(), name),
        should_exist: true,
    })
}
