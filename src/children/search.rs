//! Works out what an object belongs to, from its ownerReferences, labels and annotations.

use std::collections::{HashMap, HashSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use parking_lot::Mutex;

use super::index::{IndexedChild, LinkKind};
use super::inventory;
use super::links::{self, APPLY_SET_PART_OF};
use super::owners::{Owner, Owners};
use super::unlinked::Unlinked;
use crate::convention::people::People;
use crate::object::id::{group_of, is_builtin_group, is_valid_name};
use crate::object::kinds::Kind;
use crate::object::managed_fields::Entry;
use crate::object::store::Store;
use crate::object::{Id, Object, Path};
use crate::schema::protected::is_protected;

/// Many threads share one search.
pub(super) struct Search<'a> {
    store: &'a Store,
    people: &'a People,
    /// Each kind that was read, with the namespace that it was read in.
    lists: &'a [(&'a Kind, String)],
    owners: &'a Owners,
    /// What each Application lists, if it has a list.
    inventories: Mutex<HashMap<Id, Option<HashSet<Id>>>>,
    /// The custom kinds that each word in a link may name.
    kinds_by_word: Mutex<HashMap<String, Vec<&'a Kind>>>,
}

/// What one batch of objects adds to the index.
#[derive(Default)]
pub(super) struct Found {
    /// Each child, after the unversioned id of its owner.
    pub links: Vec<(Id, IndexedChild)>,
    pub unlinked: Vec<Unlinked>,
    pub secrets: Vec<Id>,
    pub gone: Vec<Id>,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        store: &'a Store,
        people: &'a People,
        lists: &'a [(&'a Kind, String)],
        owners: &'a Owners,
    ) -> Self {
        Self {
            store,
            people,
            lists,
            owners,
            inventories: Mutex::default(),
            kinds_by_word: Mutex::default(),
        }
    }

    pub(super) fn add(&self, object: &Object, found: &mut Found) {
        if object.id().is(&["Secret"]) {
            found.secrets.push(object.id().clone());
        }
        let references: Vec<&OwnerReference> = object
            .owners()
            .iter()
            .filter(|owner| !is_builtin_group(group_of(&owner.api_version)))
            .collect();
        if references.is_empty() && !object.owners().is_empty() {
            return;
        }
        for reference in references {
            self.add_by_reference(object, reference, found);
        }
        // Kubernetes copies a Service's labels to its Endpoints.
        if object.id().is(&["Endpoints"]) {
            return;
        }
        match self.owner_by_label(object).or_else(|| self.application_of(object)) {
            Some(owner) => self.add_by_label(object, owner, found),
            None => found.unlinked.extend(Unlinked::of(object, self.people)),
        }
    }

    /// Whether this owner would have been seen, and was not.
    fn is_gone(&self, owner: &Id) -> bool {
        if self.owners.find(owner).is_some() {
            return false;
        }
        let was_read = self.lists.iter().any(|(kind, namespace)| {
            kind.kind == owner.kind
                && kind.group() == owner.group()
                && (namespace.is_empty() || *namespace == owner.namespace)
        });
        let catalog = &self.store.catalog;
        let is_unserved = !self.store.is_from_files()
            && catalog.in_group(owner.group(), &owner.kind).is_none()
            && catalog
                .unavailable
                .iter()
                .all(|version| group_of(version) != owner.group());
        was_read || is_unserved
    }

    fn add_by_reference(&self, object: &Object, reference: &OwnerReference, found: &mut Found) {
        let served = self
            .store
            .catalog
            .in_group(group_of(&reference.api_version), &reference.kind);
        let api_version = served.map_or(&reference.api_version, |kind| &kind.api_version);
        let namespace = if served.is_none_or(|kind| kind.namespaced) {
            object.namespace()
        } else {
            ""
        };
        let mut owner = Id::new(api_version, &reference.kind, namespace, &reference.name);
        // A cluster-scoped object cannot say which namespace its owner is in, so only the uid can.
        if namespace.is_empty() && served.is_some_and(|kind| kind.namespaced) {
            let mut namesakes = self.owners.named(&reference.name);
            let Some(known) = namesakes.find(|known| known.uid == reference.uid) else {
                return;
            };
            owner = known.id.clone();
        }

        let is_sole_owner = object.owners().len() == 1;
        if is_sole_owner && self.is_gone(&owner) {
            found.gone.push(owner.clone());
        }
        let uid = reference.uid.clone();
        let link = if is_sole_owner {
            LinkKind::SoleOwner(uid)
        } else {
            LinkKind::SharedOwner(uid)
        };
        found
            .links
            .push((owner.unversioned(), IndexedChild::of(object, link, self.people)));
        if let Some(known) = self.owners.find(&owner) {
            let writers = reference_writers(object);
            known.managers.lock().extend(writers);
        }
    }

    fn add_by_label(&self, object: &Object, owner: Id, found: &mut Found) {
        if self.is_gone(&owner) {
            // An object that has another owner, is marked to be kept or holds data is meant to outlive the resource.
            if !object.owners().is_empty() || links::is_kept(object) || is_protected(object.id()) {
                return;
            }
            found.gone.push(owner.clone());
        }
        found.links.push((
            owner.unversioned(),
            IndexedChild::of(object, LinkKind::Label, self.people),
        ));
    }

    /// The owner that a label or an annotation names.
    fn owner_by_label(&self, object: &Object) -> Option<Id> {
        let Some(link) = links::of(object) else {
            return self
                .owners
                .parent_of(object.labels()[APPLY_SET_PART_OF].as_str()?)
                .cloned();
        };
        // A person who puts `strimzi.io/cluster: orders` on a Secret hands it to the operator. That Secret is not a
        // child.
        let writers: Vec<&Entry> = object
            .content_writers()
            .filter(|entry| entry.owns(&link.mark, object))
            .collect();
        let is_by_hand = !writers.is_empty() && writers.iter().all(|entry| self.people.contains(&entry.manager));
        if is_by_hand && link.mark.is_under("metadata.labels") {
            return None;
        }

        let kinds = self.kinds_named(&link.kind);
        let namesakes = self.owners.named(&link.name);
        let known: Vec<&Owner> = namesakes
            .filter(|owner| fits_link(owner, &kinds, link.namespace.as_deref()))
            .collect();
        // Applications in two namespaces, or of two installations of Argo CD, may have one name.
        let has_installation = object.annotations().get("argocd.argoproj.io/installation-id").is_some();
        if link.is_by_argo() && (known.len() > 1 || has_installation) {
            let mut candidates = known.iter().map(|owner| &owner.id);
            return candidates.find(|id| self.lists(id, object) == Some(true)).cloned();
        }
        match (known.as_slice(), kinds.as_slice()) {
            ([owner], _) => Some(owner.id.clone()),
            ([], [kind]) if !link.kind.is_empty() && is_valid_name(&link.name) => {
                let namespace = if kind.namespaced {
                    link.namespace?
                } else {
                    String::new()
                };
                Some(Id::new(&kind.api_version, &kind.kind, &namespace, &link.name))
            }
            _ => None,
        }
    }

    /// The custom kinds that a word in a link may name. An empty word may name any.
    fn kinds_named(&self, word: &str) -> Vec<&Kind> {
        let mut known = self.kinds_by_word.lock();
        let kinds = known.entry(word.into()).or_insert_with(|| {
            let custom = self.store.catalog.preferred().filter(|kind| kind.is_custom());
            custom.filter(|kind| word.is_empty() || kind.answers_to(word)).collect()
        });
        kinds.clone()
    }

    /// The Application that tracks this object by a label. Anyone may use that label, so the Application must agree.
    fn application_of(&self, object: &Object) -> Option<Id> {
        for link in links::by_argo_label(object).filter(|_| object.owners().is_empty()) {
            let namesakes = self.owners.named(&link.name).map(|owner| owner.id.clone());
            for id in namesakes.filter(inventory::is_argo_application) {
                let is_by_argo = || {
                    object
                        .content_writers()
                        .any(|entry| entry.manager.starts_with("argocd"))
                };
                let agrees = self.lists(&id, object).unwrap_or_else(is_by_argo);
                if agrees
                    && link
                        .namespace
                        .as_ref()
                        .is_none_or(|namespace| *namespace == id.namespace)
                {
                    return Some(id);
                }
            }
        }
        None
    }

    /// Whether an Application lists this object. `None` if it has no list.
    fn lists(&self, application: &Id, object: &Object) -> Option<bool> {
        let mut inventories = self.inventories.lock();
        let ids = inventories
            .entry(application.clone())
            .or_insert_with(|| inventory_ids(application, self.store));
        Some(ids.as_ref()?.contains(object.id()))
    }
}

/// Who wrote an object's ownerReferences. Most children have had only one writer.
fn reference_writers(object: &Object) -> Vec<String> {
    let writers: Vec<String> = object
        .managers()
        .iter()
        .filter(|writer| !writer.is_on_status)
        .map(|writer| writer.name.to_string())
        .collect();
    if writers.len() <= 1 {
        return writers;
    }
    let references = Path::dotted("metadata.ownerReferences");
    object
        .content_writers()
        .filter(|entry| entry.owns(&references, object))
        .map(|entry| entry.manager.clone())
        .collect()
}

/// Whether `owner` has one of the kinds that a label names, and is in the namespace that the label names, if any.
fn fits_link(owner: &Owner, kinds: &[&Kind], namespace: Option<&str>) -> bool {
    kinds
        .iter()
        .any(|kind| kind.kind == owner.id.kind && kind.group() == owner.id.group())
        && (owner.id.namespace.is_empty() || namespace.is_none_or(|namespace| namespace == owner.id.namespace))
}

fn inventory_ids(application: &Id, store: &Store) -> Option<HashSet<Id>> {
    let inventory = inventory::of(&store.get(application).found()?, &store.catalog)?;
    Some(inventory.entries.into_iter().map(|entry| entry.id).collect())
}
