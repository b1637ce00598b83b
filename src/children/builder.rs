//! Builds the index of children from the metadata of every kind.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::value::RawValue;

use super::index::{ChildIndex, IndexedChild, LinkKind, kind_key};
use super::inventory;
use super::links::{self, APPLY_SET_ID, APPLY_SET_PART_OF};
use super::reach::Reach;
use crate::convention::people::{People, is_shared_name};
use crate::object::id::{group_of, is_builtin_group, is_valid_name};
use crate::object::kinds::Kind;
use crate::object::managed_fields::{Entry, OUR_MANAGER};
use crate::object::store::Store;
use crate::object::unread::{Item, Unchecked, Unread};
use crate::object::{Id, Json, Object, Path, cores, raw, release};
use crate::schema::protected::is_protected;

/// What the search for children needs to know of a custom resource.
struct Owner {
    id: Id,
    uid: String,
    /// The managers that look after the resource, or that wrote ownerReferences to it.
    managers: BTreeSet<String>,
}

/// An object that a controller made, and that has no ownerReference and no label that names an owner.
struct Unlinked {
    child: IndexedChild,
    creator: String,
    /// The object's name and the values of its labels.
    words: Vec<String>,
}

struct ChildIndexBuilder<'a> {
    store: &'a Store,
    people: &'a People,
    /// Each kind that was read, with the namespace that it was read in.
    lists: &'a [(&'a Kind, String)],
    /// What each Application lists, if it has a list.
    inventories: HashMap<Id, Option<HashSet<Id>>>,
    /// The possible owners by name. An ApplySet's parent is also listed under its id.
    owners: HashMap<String, Vec<Owner>>,
    unlinked: Vec<Unlinked>,
    /// The custom kinds that each word in a link may name.
    kinds_by_word: HashMap<String, Vec<&'a Kind>>,
    index: ChildIndex,
}

pub(crate) fn build_index(store: &Store, reach: &Reach, people: &People) -> ChildIndex {
    let mut index = ChildIndex::default();
    let mut lists = Vec::new();
    for kind in store.ownable_kinds("") {
        let listed = reach.list(kind, store);
        if listed
            .read
            .iter()
            .any(|namespace| namespace.is_empty() || *namespace == reach.home)
        {
            index.read.push(kind.clone());
        }
        lists.extend(listed.read.into_iter().map(|namespace| (kind, namespace)));
        for (namespace, why) in listed.failed.into_iter().filter(|_| !store.is_from_files()) {
            let place = if namespace.is_empty() || namespace == reach.home {
                String::new()
            } else {
                format!(" in {namespace}")
            };
            index.unread.push(Unchecked {
                what: Item::Kind(kind.qualified() + &place),
                why,
            });
        }
    }
    if index.unread.iter().any(|unread| matches!(unread.why, Unread::Pending)) {
        return index;
    }
    let mut builder = ChildIndexBuilder {
        store,
        people,
        lists: &lists,
        inventories: HashMap::new(),
        owners: HashMap::new(),
        unlinked: Vec::new(),
        kinds_by_word: HashMap::new(),
        index,
    };
    let mut texts: Vec<(&Kind, &RawValue)> = lists
        .iter()
        .filter(|(kind, _)| kind.is_custom())
        .flat_map(|(kind, namespace)| texts_in(store, kind, namespace))
        .collect();
    cores::pipe(&texts, parse, |resource| builder.add_owner(&resource));
    texts = lists
        .iter()
        .flat_map(|(kind, namespace)| texts_in(store, kind, namespace))
        .collect();
    cores::pipe(&texts, parse, |object| builder.add(&object));
    for unlinked in std::mem::take(&mut builder.unlinked) {
        builder.add_by_name(unlinked);
    }
    builder.index.by_kind.values_mut().for_each(|ids| ids.sort());
    builder.index
}

fn texts_in<'a>(store: &'a Store, kind: &'a Kind, namespace: &str) -> Vec<(&'a Kind, &'a RawValue)> {
    let texts = store.possible_children(kind, namespace).unwrap_or_default();
    texts.into_iter().map(|text| (kind, text)).collect()
}

fn parse((kind, text): &(&Kind, &RawValue)) -> Object {
    let object = raw::parse_metadata(&kind.api_version, &kind.kind, text);
    // The object caches its managers, so asking for them here parses them on this core too.
    object.managers();
    object
}

fn content_writers(object: &Object) -> impl Iterator<Item = &Entry> {
    object.managed_fields().iter().filter(|entry| !entry.is_on_status())
}

/// The managers that look after a resource.
fn operators_of(resource: &Object) -> BTreeSet<String> {
    if resource.finalizers().is_empty() {
        return resource
            .managers()
            .iter()
            .filter(|writer| writer.is_on_status())
            .map(|writer| writer.manager.clone())
            .collect();
    }
    let entries = resource.managed_fields().iter().filter(|entry| entry.manages(resource));
    entries.map(|entry| entry.manager.clone()).collect()
}

/// Who wrote an object's ownerReferences. Most children have had only one writer.
fn reference_writers(object: &Object) -> Vec<String> {
    let writers: Vec<String> = object
        .managers()
        .iter()
        .filter(|writer| !writer.is_on_status())
        .map(|writer| writer.manager.clone())
        .collect();
    if writers.len() <= 1 {
        return writers;
    }
    let references = Path::dotted("metadata.ownerReferences");
    content_writers(object)
        .filter(|entry| entry.owns(&references, object))
        .map(|entry| entry.manager.clone())
        .collect()
}

/// Scaling to zero takes `spec.replicas` from its owner and gives it to nobody.
fn may_be_scaled_to_zero(object: &Object) -> bool {
    let replicas = Path::dotted("spec.replicas");
    object.id().is(&["Deployment", "StatefulSet", "ReplicaSet"])
        && object.generation() > 1
        && !content_writers(object).any(|entry| entry.owns(&replicas, object))
}

impl ChildIndexBuilder<'_> {
    fn add_owner(&mut self, resource: &Object) {
        self.index
            .by_kind
            .entry(kind_key(resource.id()))
            .or_default()
            .push(resource.id().clone());
        let managers = operators_of(resource);
        for key in [resource.name()]
            .into_iter()
            .chain(resource.labels()[APPLY_SET_ID].as_str())
        {
            let owner = Owner {
                id: resource.id().clone(),
                uid: resource.uid().into(),
                managers: managers.clone(),
            };
            self.owners.entry(key.into()).or_default().push(owner);
        }
    }

    fn add(&mut self, object: &Object) {
        if object.id().is(&["Secret"]) {
            self.index.secrets.insert(object.id().clone());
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
            self.add_by_reference(object, reference);
        }
        // Kubernetes copies a Service's labels to its Endpoints.
        if object.id().is(&["Endpoints"]) {
            return;
        }
        match self.owner_by_label(object).or_else(|| self.application_of(object)) {
            Some(owner) => self.add_by_label(object, owner),
            None => self.keep_if_unlinked(object),
        }
    }

    fn describe(&self, object: &Object, link: LinkKind) -> IndexedChild {
        let writers = object.managers();
        let may_be_by_hand = |name: &str| name == OUR_MANAGER || self.people.contains(name) || is_shared_name(name);
        let needs_full_read = object.is_terminating()
            || links::has_record(object)
            || may_be_scaled_to_zero(object)
            || writers
                .iter()
                .any(|writer| !writer.is_on_status() && may_be_by_hand(&writer.manager));
        let may_be_from_elsewhere =
            link == LinkKind::Label && links::of(object).is_some_and(|link| link.is_by_gitops());
        let has_writers = !writers.is_empty();
        IndexedChild {
            id: object.id().clone(),
            link,
            needs_full_read,
            has_writers,
            may_be_from_elsewhere,
        }
    }

    fn link(&mut self, owner: &Id, child: IndexedChild) {
        if !child.id.is_same(owner) {
            self.index.parent_kinds.insert(kind_key(owner));
            self.index.by_owner.entry(owner.unversioned()).or_default().push(child);
        }
    }

    fn find_owner(&mut self, id: &Id) -> Option<&mut Owner> {
        self.owners
            .get_mut(&id.name)?
            .iter_mut()
            .find(|known| known.id.is_same(id))
    }

    /// Whether this owner would have been seen, and was not.
    fn is_gone(&mut self, owner: &Id) -> bool {
        if self.find_owner(owner).is_some() {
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

    fn add_by_reference(&mut self, object: &Object, reference: &OwnerReference) {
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
            let mut namesakes = self.owners.get(&reference.name).into_iter().flatten();
            let Some(known) = namesakes.find(|known| known.uid == reference.uid) else {
                return;
            };
            owner = known.id.clone();
        }

        let is_sole_owner = object.owners().len() == 1;
        if is_sole_owner && self.is_gone(&owner) {
            self.index.gone.insert(owner.clone());
        }
        if let Some(known) = self.find_owner(&owner) {
            known.managers.extend(reference_writers(object));
        }
        let uid = reference.uid.clone();
        let link = if is_sole_owner {
            LinkKind::SoleOwner(uid)
        } else {
            LinkKind::SharedOwner(uid)
        };
        self.link(&owner, self.describe(object, link));
    }

    fn add_by_label(&mut self, object: &Object, owner: Id) {
        if self.is_gone(&owner) {
            // An object that has another owner, is marked to be kept or holds data is meant to outlive the resource.
            if !object.owners().is_empty() || links::is_kept(object) || is_protected(object.id()) {
                return;
            }
            self.index.gone.insert(owner.clone());
        }
        self.link(&owner, self.describe(object, LinkKind::Label));
    }

    /// The owner that a label or an annotation names.
    fn owner_by_label(&mut self, object: &Object) -> Option<Id> {
        let Some(link) = links::of(object) else {
            let parents = self.owners.get(object.labels()[APPLY_SET_PART_OF].as_str()?)?;
            return Some(parents.first()?.id.clone());
        };
        // A person who puts `strimzi.io/cluster: orders` on a Secret hands it to the operator. That Secret is not a
        // child.
        let writers: Vec<&Entry> = content_writers(object)
            .filter(|entry| entry.owns(&link.mark, object))
            .collect();
        let is_by_hand = !writers.is_empty() && writers.iter().all(|entry| self.people.contains(&entry.manager));
        if is_by_hand && link.mark.is_under("metadata.labels") {
            return None;
        }

        let kinds = self.kinds_by_word.entry(link.kind.clone()).or_insert_with(|| {
            let custom = self.store.catalog.preferred().filter(|kind| kind.is_custom());
            custom
                .filter(|kind| link.kind.is_empty() || kind.answers_to(&link.kind))
                .collect()
        });
        let namesakes = self.owners.get(&link.name).into_iter().flatten();
        let known: Vec<&Owner> = namesakes
            .filter(|owner| fits_link(owner, kinds, link.namespace.as_deref()))
            .collect();
        // Applications in two namespaces, or of two installations of Argo CD, may have one name.
        let has_installation = object.annotations().get("argocd.argoproj.io/installation-id").is_some();
        if link.is_by_argo() && (known.len() > 1 || has_installation) {
            let candidates: Vec<Id> = known.iter().map(|owner| owner.id.clone()).collect();
            return candidates.into_iter().find(|id| self.lists(id, object) == Some(true));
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

    /// The Application that tracks this object by a label. Anyone may use that label, so the Application must agree.
    fn application_of(&mut self, object: &Object) -> Option<Id> {
        for link in links::by_argo_label(object).filter(|_| object.owners().is_empty()) {
            let namesakes = self
                .owners
                .get(&link.name)
                .into_iter()
                .flatten()
                .map(|owner| owner.id.clone());
            let applications: Vec<Id> = namesakes.filter(inventory::is_argo_application).collect();
            for id in applications {
                let is_by_argo = || content_writers(object).any(|entry| entry.manager.starts_with("argocd"));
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
    fn lists(&mut self, application: &Id, object: &Object) -> Option<bool> {
        let store = self.store;
        let ids = self
            .inventories
            .entry(application.clone())
            .or_insert_with(|| inventory_ids(application, store));
        Some(ids.as_ref()?.contains(object.id()))
    }

    fn keep_if_unlinked(&mut self, object: &Object) {
        let id = object.id();
        if !object.owners().is_empty() || id.is_custom() || id.is(&["Lease"]) || release::is_storage(object) {
            return;
        }
        // Kubernetes makes a StatefulSet's claims, which are many. It looks after no custom resource, so its objects
        // are skipped.
        if object
            .managers()
            .iter()
            .all(|writer| writer.manager == "kube-controller-manager")
        {
            return;
        }
        // A person's edits can outnumber the creator's fields, but cannot come before them.
        let creator = content_writers(object).min_by_key(|entry| {
            (
                entry.time > object.created(),
                self.people.contains(&entry.manager),
                Reverse(entry.fields.leaves()),
            )
        });
        let Some(creator) = creator.filter(|entry| !self.people.contains(&entry.manager)) else {
            return;
        };
        let words = [object.name()]
            .into_iter()
            .chain(object.labels().entries().map(|(_, value)| value.text()));
        self.unlinked.push(Unlinked {
            child: self.describe(object, LinkKind::Name),
            creator: creator.manager.clone(),
            words: words.map(Into::into).collect(),
        });
    }

    /// Links an object to the resource that it is named after. The longest name wins, so that `shop-eu-web` goes to
    /// `shop-eu` and not to `shop`.
    fn add_by_name(&mut self, Unlinked { child, creator, words }: Unlinked) {
        let named = words
            .iter()
            .flat_map(|word| parts_of(word))
            .filter_map(|part| self.owners.get(part))
            .flatten();
        let mut owners: Vec<&Id> = named
            .filter(|owner| could_have_made(owner, &child.id, &creator, &words))
            .map(|owner| &owner.id)
            .collect();
        // Of two resources with one name, the one that is known to make children wins.
        let rank = |id: &Id| (id.name.len(), self.index.by_owner.contains_key(&id.unversioned()));
        owners.sort_by_key(|id| (Reverse(rank(id)), *id));
        owners.dedup();
        match owners.as_slice() {
            [first, second, ..] if rank(first) == rank(second) => {}
            [first, ..] => self.link(&(*first).clone(), child),
            [] => {}
        }
    }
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

fn could_have_made(owner: &Owner, child: &Id, creator: &str, words: &[String]) -> bool {
    // A cluster-scoped child must name the namespace too, as `shop-orders-reader` does.
    let names_namespace = || {
        words
            .iter()
            .any(|word| parts_of(word).contains(&owner.id.namespace.as_str()))
    };
    owner.managers.contains(creator)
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
