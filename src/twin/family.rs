//! All that an operator has made for some resources, on either cluster.

use std::collections::HashSet;

use crate::children::index::ChildIndex;
use crate::convention::names;
use crate::convention::names::is_same_series;
use crate::infer::sample::is_short_lived;
use crate::object::store::Store;
use crate::object::{Id, Object};

/// The resources' children, and the children of each child that is a custom resource. Each object comes once.
pub(crate) fn descendants(resources: &[Object], index: &ChildIndex, store: &Store) -> Vec<Object> {
    let mut found = resources.to_vec();
    let mut next = 0;
    let mut seen: HashSet<Id> = resources.iter().map(|resource| resource.id().clone()).collect();
    while let Some(parent) = found.get(next).cloned() {
        next += 1;
        for child in index.children(&parent) {
            if seen.insert(child.id.clone()) {
                found.extend(store.get(&child.id).found());
            }
        }
    }
    found.split_off(resources.len())
}

/// The originals that have no counterpart among the objects that were `built`. Short-lived objects do not count.
pub(crate) fn not_built<'a>(originals: &'a [Object], built: &[Object], resource: &Object) -> Vec<&'a Id> {
    originals
        .iter()
        .filter(|original| !is_short_lived(original) && !has_counterpart(original, built, resource))
        .map(Object::id)
        .collect()
}

fn has_counterpart(original: &Object, built: &[Object], resource: &Object) -> bool {
    let ending = names::stem(original.name(), resource).map(|(_, ending)| ending);
    let is_numbered = ending.is_some_and(|ending| ending.parse::<u16>().is_ok());
    let is_generated = !is_numbered && (ending.is_some() || original["metadata"]["generateName"].is_string());
    built
        .iter()
        .any(|other| other.id().is_same(original.id()) || (is_generated && is_same_series(original.id(), other.id())))
}
