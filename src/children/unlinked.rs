//! Finds the owner of an object that has nothing but its name to go by.

use std::cmp::Reverse;

use super::index::{ChildIndex, IndexedChild, LinkKind};
use super::owners::{Owner, Owners};
use crate::convention::people::People;
use crate::object::{Id, Json, Object, release};

/// An object that a controller made, and that has no ownerReference and no label that names an owner.
pub(super) struct Unlinked {
    pub child: IndexedChild,
    creator: String,
    /// The object's name and the values of its labels.
    words: Vec<String>,
}

impl Unlinked {
    /// `None` if the object has an owner, or no controller made it.
    pub(super) fn of(object: &Object, people: &People) -> Option<Self> {
        let id = object.id();
        if !object.owners().is_empty() || id.is_custom() || id.is(&["Lease"]) || release::is_storage(object) {
            return None;
        }
        // Kubernetes makes a StatefulSet's claims, which are many. It looks after no custom resource, so its objects
        // are skipped.
        if object
            .managers()
            .iter()
            .all(|writer| &*writer.name == "kube-controller-manager")
        {
            return None;
        }
        // A person's edits can outnumber the creator's fields, but cannot come before them.
        let creator = object.content_writers().min_by_key(|entry| {
            (
                entry.time > object.created(),
                people.contains(&entry.manager),
                Reverse(entry.fields.leaves()),
            )
        });
        let creator = creator.filter(|entry| !people.contains(&entry.manager))?;
        let words = [object.name()]
            .into_iter()
            .chain(object.labels().entries().map(|(_, value)| value.text()));
        Some(Self {
            child: IndexedChild::of(object, LinkKind::Name, people),
            creator: creator.manager.clone(),
            words: words.map(Into::into).collect(),
        })
    }

    /// The resource that an object is named after. The longest name wins, so that `shop-eu-web` goes to
    /// `shop-eu` and not to `shop`.
    pub(super) fn owner<'a>(&self, owners: &'a Owners, index: &ChildIndex) -> Option<&'a Id> {
        let Self { child, creator, words } = self;
        let named = words
            .iter()
            .flat_map(|word| parts_of(word))
            .flat_map(|part| owners.named(part));
        let mut owners: Vec<&Id> = named
            .filter(|owner| could_have_made(owner, &child.id, creator, words))
            .map(|owner| &owner.id)
            .collect();
        // Of two resources with one name, the one that is known to make children wins.
        let rank = |id: &Id| (id.name.len(), index.by_owner.contains_key(&id.unversioned()));
        owners.sort_by_key(|id| (Reverse(rank(id)), *id));
        owners.dedup();
        match owners.as_slice() {
            [first, second, ..] if rank(first) == rank(second) => None,
            owners => owners.first().copied(),
        }
    }
}

fn could_have_made(owner: &Owner, child: &Id, creator: &str, words: &[String]) -> bool {
    // A cluster-scoped child must name the namespace too, as `shop-orders-reader` does.
    let names_namespace = || {
        words
            .iter()
            .any(|word| parts_of(word).contains(&owner.id.namespace.as_str()))
    };
    owner.managers.lock().contains(creator)
        && (owner.id.namespace == child.namespace
            || owner.id.namespace.is_empty()
            || (child.namespace.is_empty() && names_namespace()))
}

/// Every run of whole parts in a name: `a`, `a-b` and `b` in `a-b`.
fn parts_of(word: &str) -> Vec<&str> {
    let cuts: Vec<usize> = word.match_indices(['-', '.', '_']).map(|(at, _)| at).collect();
    let mut parts = Vec::new();
    for start in [0].into_iter().chain(cuts.iter().map(|at| at + 1)) {
        for end in cuts.iter().copied().chain([word.len()]).filter(|end| *end > start) {
            parts.push(&word[start..end]);
        }
    }
    parts
}
