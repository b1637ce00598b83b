//! The custom resources that an object may belong to.

use std::collections::BTreeSet;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::links::APPLY_SET_ID;
use crate::object::{Id, Object};

/// What the search for children needs to know of a custom resource.
pub(super) struct Owner {
    pub id: Id,
    pub uid: String,
    /// The id of the ApplySet whose parent the resource is.
    apply_set: Option<String>,
    /// The managers that look after the resource. The search adds those that wrote ownerReferences to it.
    pub managers: Mutex<BTreeSet<String>>,
}

#[derive(Default)]
pub(super) struct Owners {
    /// Namesakes are sorted by namespace, since every namespace may have one.
    by_name: HashMap<String, Vec<Owner>>,
    by_apply_set: HashMap<String, Id>,
}

impl Owner {
    pub(super) fn of(resource: &Object) -> Self {
        Self {
            id: resource.id().clone(),
            uid: resource.uid().into(),
            apply_set: resource.labels()[APPLY_SET_ID].as_str().map(Into::into),
            managers: Mutex::new(operators_of(resource)),
        }
    }
}

impl Owners {
    pub(super) fn add(&mut self, mut owner: Owner) {
        if let Some(apply_set) = owner.apply_set.take() {
            self.by_apply_set.entry(apply_set).or_insert_with(|| owner.id.clone());
        }
        // Most names belong to one resource.
        let entry = self.by_name.entry(owner.id.name.clone());
        let namesakes = entry.or_insert_with(|| Vec::with_capacity(1));
        let place = namesakes.partition_point(|other| other.id.namespace <= owner.id.namespace);
        namesakes.insert(place, owner);
    }

    pub(super) fn named(&self, name: &str) -> impl Iterator<Item = &Owner> + use<'_> {
        self.by_name.get(name).into_iter().flatten()
    }

    pub(super) fn find(&self, id: &Id) -> Option<&Owner> {
        let namesakes = self.by_name.get(&id.name)?;
        let onward = &namesakes[namesakes.partition_point(|other| other.id.namespace < id.namespace)..];
        let mut within = onward.iter().take_while(|other| other.id.namespace == id.namespace);
        within.find(|known| known.id.is_same(id))
    }

    pub(super) fn parent_of(&self, apply_set: &str) -> Option<&Id> {
        self.by_apply_set.get(apply_set)
    }
}

/// The managers that look after a resource.
fn operators_of(resource: &Object) -> BTreeSet<String> {
    if resource.finalizers().is_empty() {
        return resource
            .managers()
            .iter()
            .filter(|writer| writer.is_on_status)
            .map(|writer| writer.name.to_string())
            .collect();
    }
    let entries = resource.managed_fields().iter().filter(|entry| entry.manages(resource));
    entries.map(|entry| entry.manager.clone()).collect()
}
