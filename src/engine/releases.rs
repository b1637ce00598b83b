//! Which Helm releases are plain ones, and which are looked after by Flux or by an operator.

use std::collections::BTreeSet;

use crate::children::links;
use crate::object::id::is_valid_name;
use crate::object::store::Store;
use crate::object::{Id, Json, Object, release};
use crate::source::records;

/// The release that Helm has marked the object with.
pub(super) fn marked_on(object: &Object) -> Option<Id> {
    let name = object.annotations()[release::NAME_MARK].text();
    let namespace = object.annotations()[release::NAMESPACE_MARK].text();
    (is_valid_name(name) && is_valid_name(namespace)).then(|| release::id(namespace, name))
}

/// Replaces each release that Flux or an operator looks after by the resource that manages it, whose holds and rules
/// apply to the release.
pub(super) fn replace_kept(ids: &mut BTreeSet<Id>, store: &Store, namespace: &str) {
    let releases: Vec<Id> = ids.iter().filter(|id| release::is_release(id)).cloned().collect();
    if releases.is_empty() {
        return;
    }
    let by_flux = records::keepers(store, namespace);
    for id in releases {
        let secret = store.newest_release(&id.namespace, &id.name).ok().flatten();
        let owner = secret.and_then(|secret| links::parents(&secret, &store.catalog).pop());
        if let Some(keeper) = by_flux.get(&id).cloned().or(owner) {
            ids.remove(&id);
            ids.insert(keeper);
        }
    }
}

/// The plain releases that are deployed, going by metadata alone. There are none for a user who may not list them.
pub(super) fn plain_ones(store: &Store, namespace: &str) -> BTreeSet<Id> {
    let mut ids = BTreeSet::new();
    for kind in ["Secret", "ConfigMap"]
        .iter()
        .filter_map(|kind| store.catalog.find("v1", kind))
    {
        for stored in store.metadata_of(kind, namespace, "\"deployed\"").into_iter().flatten() {
            if release::is_current(&stored) && links::parents(&stored, &store.catalog).is_empty() {
                ids.insert(release::id(stored.namespace(), stored.labels()["name"].text()));
            }
        }
    }
    if !ids.is_empty() {
        let by_flux = records::keepers(store, namespace);
        ids.retain(|id| !by_flux.contains_key(id));
    }
    ids
}
