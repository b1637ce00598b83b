//! Which custom kinds the sandbox serves.
//!
//! The kinds of the resources and their children get their real CRDs. An operator also looks at which other kinds
//! exist, to decide whether to make a ServiceMonitor or a Route. Those get CRDs with no schema, which load quickly.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::storage;
use crate::object::kinds::{Catalog, Kind};
use crate::object::{Id, Json};

/// Beside the groups that the operator is known to use, the smallest groups are served until they have this many kinds.
const MAX_OTHER_KINDS: usize = 60;

pub(super) fn crd_id(kind: &Kind) -> Id {
    Id::new(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "",
        &kind.qualified(),
    )
}

/// A CRD with no schema for each custom kind to serve. A group is served whole or not at all.
pub(super) fn without_schemas(catalog: &Catalog, is_used: impl Fn(&str) -> bool) -> Vec<Value> {
    let mut groups: BTreeMap<&str, Vec<&Kind>> = BTreeMap::new();
    for kind in catalog
        .stored()
        .filter(|kind| kind.is_custom() && kind.group().contains('.'))
    {
        groups.entry(kind.group()).or_default().push(kind);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, kinds)| kinds.len());
    let mut others = 0;
    let mut crds = Vec::new();
    for (group, kinds) in groups {
        if !is_used(group) {
            others += kinds.len();
        }
        if is_used(group) || others <= MAX_OTHER_KINDS {
            crds.extend(kinds.iter().map(|kind| without_schema(kind, catalog)));
        }
    }
    crds
}

fn without_schema(kind: &Kind, catalog: &Catalog) -> Value {
    let served = catalog
        .kinds
        .iter()
        .filter(|other| other.kind == kind.kind && other.group() == kind.group());
    let versions: Value = served.map(|other| version(other, other == kind)).collect();
    let mut crd = storage::bare(&crd_id(kind));
    crd["metadata"]["annotations"] = json!({"api-approved.kubernetes.io": "unapproved"});
    crd["spec"] = json!({
        "group": kind.group(),
        "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
        "names": {"kind": kind.kind, "plural": kind.plural},
        "versions": versions,
    });
    crd
}

fn version(kind: &Kind, is_stored: bool) -> Value {
    let mut version = json!({
        "name": kind.api_version.rsplit('/').next(),
        "served": true,
        "storage": is_stored,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
    });
    if kind.has_status {
        version["subresources"] = json!({"status": {}});
    }
    version
}

/// The group and the kind that a CRD defines.
pub(super) fn defined_by(crd: &Value) -> (&str, &str) {
    (crd["spec"]["group"].text(), crd["spec"]["names"]["kind"].text())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(group: &str, count: usize) -> impl Iterator<Item = Kind> {
        (0..count).map(move |number| Kind {
            api_version: format!("{group}/v1"),
            kind: format!("K{number}"),
            plural: format!("k{number}s"),
            aliases: Vec::new(),
            categories: Vec::new(),
            namespaced: true,
            has_status: true,
        })
    }

    #[test]
    fn a_large_group_is_served_only_if_the_operator_uses_it() {
        let catalog = Catalog {
            kinds: [kinds("own.io", 100), kinds("cloud.io", 100), kinds("small.io", 2)]
                .into_iter()
                .flatten()
                .collect(),
            ..Catalog::default()
        };
        let crds = without_schemas(&catalog, |group| group == "own.io");
        let count = |group: &str| crds.iter().filter(|crd| defined_by(crd).0 == group).count();
        assert_eq!(["own.io", "cloud.io", "small.io"].map(count), [100, 0, 2]);
    }
}
