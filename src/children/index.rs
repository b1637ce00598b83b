//! Which objects belong to which custom resource.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::links;
use crate::convention::people::{People, is_shared_name};
use crate::object::kinds::Kind;
use crate::object::managed_fields::OUR_MANAGER;
use crate::object::unread::Unchecked;
use crate::object::{Id, Json, Object, Path};
use crate::schema::pod_spec;

/// How an object is known to belong to a resource.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum LinkKind {
    /// The object's only ownerReference is to this uid.
    SoleOwner(String),
    /// One of its several ownerReferences is to this uid.
    SharedOwner(String),
    /// A label or an annotation names the resource.
    Label,
    /// The resource's name is in the object's name or labels, and its operator made the object.
    Name,
}

#[derive(Clone, Debug)]
pub(crate) struct IndexedChild {
    pub id: Id,
    pub link: LinkKind,
    /// Whether the child's metadata shows a person's write, a record, or a deletion under way.
    pub needs_full_read: bool,
    /// False for a file that was saved without `--show-managed-fields`.
    pub has_writers: bool,
    /// Whether the child's owner may be on another cluster, as with a Flux hub that delivers to other clusters.
    pub may_be_from_elsewhere: bool,
}

#[derive(Debug, Default)]
pub(crate) struct ChildIndex {
    /// The children of each owner, by the owner's id without its version.
    pub(super) by_owner: HashMap<Id, Vec<IndexedChild>>,
    /// Every custom resource, by its group and kind.
    pub(super) by_kind: HashMap<(String, String), Vec<Id>>,
    /// The groups and kinds of which some resource has a child.
    pub(super) parent_kinds: HashSet<(String, String)>,
    /// Owners that do not exist, though something belongs to them.
    pub gone: BTreeSet<Id>,
    /// Every Secret that exists.
    pub(super) secrets: HashSet<Id>,
    /// The kinds that were read. `unread` has the kinds that could not be read.
    pub read: Vec<Kind>,
    pub unread: Vec<Unchecked>,
}

impl LinkKind {
    pub(crate) fn owner_uid(&self) -> Option<&str> {
        match self {
            Self::SoleOwner(uid) | Self::SharedOwner(uid) => Some(uid),
            Self::Label | Self::Name => None,
        }
    }
}

/// Scaling to zero takes `spec.replicas` from its owner and gives it to nobody.
fn may_be_scaled_to_zero(object: &Object) -> bool {
    let replicas = Path::dotted("spec.replicas");
    object.id().is(&["Deployment", "StatefulSet", "ReplicaSet"])
        && object.generation() > 1
        && !object.content_writers().any(|entry| entry.owns(&replicas, object))
}

impl IndexedChild {
    pub(super) fn of(object: &Object, link: LinkKind, people: &People) -> Self {
        let writers = object.managers();
        let may_be_by_hand = |name: &str| name == OUR_MANAGER || people.contains(name) || is_shared_name(name);
        let needs_full_read = object.is_terminating()
            || links::has_record(object)
            || may_be_scaled_to_zero(object)
            || writers
                .iter()
                .any(|writer| !writer.is_on_status && may_be_by_hand(&writer.name));
        let may_be_from_elsewhere =
            link == LinkKind::Label && links::of(object).is_some_and(|link| link.is_by_gitops());
        let has_writers = !writers.is_empty();
        Self {
            id: object.id().clone(),
            link,
            needs_full_read,
            has_writers,
            may_be_from_elsewhere,
        }
    }

    /// Whether the child belongs to a deleted resource that had the same name as `resource`.
    pub(crate) fn has_earlier_owner(&self, resource: &Object) -> bool {
        let own = resource.uid();
        self.link
            .owner_uid()
            .is_some_and(|uid| !uid.is_empty() && !own.is_empty() && uid != own)
    }
}

impl ChildIndex {
    /// `owner` must be without its version.
    pub(super) fn link(&mut self, owner: Id, child: IndexedChild) {
        if !child.id.is_same(&owner) {
            self.by_owner.entry(owner).or_default().push(child);
        }
    }

    /// Puts the index in order, once every child has been linked. Of two links to one child, the later counts.
    pub(super) fn finish(&mut self) {
        for children in self.by_owner.values_mut() {
            children.reverse();
            children.sort_by(|a, b| a.id.cmp(&b.id));
            children.dedup_by(|a, b| a.id == b.id);
        }
        self.by_kind.values_mut().for_each(|ids| ids.sort());
        self.parent_kinds = self.by_owner.keys().map(kind_key).collect();
    }

    /// The children that are linked to `resource`, sorted by namespace, kind and name. Some may belong to an earlier
    /// resource of the same name.
    pub(crate) fn linked_to(&self, resource: &Id) -> &[IndexedChild] {
        self.by_owner.get(&resource.unversioned()).map_or(&[], Vec::as_slice)
    }

    /// The resource's children, without those of an earlier resource of its name.
    pub(crate) fn children(&self, resource: &Object) -> Vec<&IndexedChild> {
        let linked = self.linked_to(resource.id()).iter();
        linked.filter(|child| !child.has_earlier_owner(resource)).collect()
    }

    /// Every resource that was seen of the same kind as `resource`, including `resource` itself.
    pub(crate) fn of_same_kind(&self, resource: &Id) -> &[Id] {
        self.by_kind.get(&kind_key(resource)).map_or(&[], Vec::as_slice)
    }

    /// The resources of the same kind in the same namespace, including `resource`. They are seen whether the resource
    /// was named or found with `-A`.
    pub(crate) fn siblings(&self, resource: &Id) -> &[Id] {
        let all = self.of_same_kind(resource);
        let start = all.partition_point(|other| other.namespace < resource.namespace);
        let end = all.partition_point(|other| other.namespace <= resource.namespace);
        &all[start..end]
    }

    /// Every custom resource that was seen, in no order.
    pub(crate) fn resources(&self) -> impl Iterator<Item = &Id> {
        self.by_kind.values().flatten()
    }

    /// Whether the objects of this built-in kind could be listed.
    pub(crate) fn has_read(&self, kind: &str) -> bool {
        self.read.iter().any(|read| read.kind == kind && !read.is_custom())
    }

    /// Whether any resource of the same kind as `resource` has a child.
    pub(crate) fn has_kind_children(&self, resource: &Id) -> bool {
        self.parent_kinds.contains(&kind_key(resource))
    }

    /// The resources that these objects belong to, without their versions.
    pub(crate) fn owners_of<'a>(&'a self, objects: &'a BTreeSet<&Id>) -> impl Iterator<Item = &'a Id> {
        let owners = self
            .by_owner
            .iter()
            .filter(|(_, children)| children.iter().any(|child| objects.contains(&child.id)));
        owners.map(|(owner, _)| owner)
    }

    /// The Secrets that the resource's spec names, that it owns, or that the pods of its `workloads` use. Their values
    /// may be copied into other children.
    pub(crate) fn secrets_of(&self, resource: &Object, workloads: &[Object]) -> Vec<Id> {
        let words = resource["spec"].scalars().into_iter();
        let named = words.map(|name| Id::new("v1", "Secret", resource.namespace(), name.text()));
        let owned = self.children(resource).into_iter().map(|child| child.id.clone());
        let used = workloads
            .iter()
            .flat_map(|workload| pod_spec::references(workload))
            .map(|reference| reference.id);
        let ids: BTreeSet<Id> = named
            .chain(owned)
            .chain(used)
            .filter(|id| self.secrets.contains(id))
            .collect();
        ids.into_iter().collect()
    }
}

pub(super) fn kind_key(id: &Id) -> (String, String) {
    (id.group().into(), id.kind.clone())
}
