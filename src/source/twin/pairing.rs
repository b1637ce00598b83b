//! Pairs a twin's child whose name is made up, or holds a uid or a hash, with its live counterpart.
//!
//! Example: the twin has `check-7f2bd5c8`, and the cluster has `check-9e41aa07` in its place.

use std::collections::{HashMap, HashSet};

use crate::convention::{names, spec_edits};
use crate::infer::sample::{Sample, SampleChild};
use crate::object::Object;
use crate::object::id::Id;
use crate::object::store::Store;
use crate::twin::stability;

/// What a made-up name has in common with the names of its counterparts.
#[derive(PartialEq, Eq, Hash)]
enum Group<'a> {
    /// The kind, the namespace, and the name with a `*` for each uid and hash.
    Pattern(&'a str, &'a str, String),
    Series((&'a str, &'a str, Option<&'a str>)),
}

/// Children of a twin that have equal keys have the same counterparts.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Key<'a> {
    group: Group<'a>,
    /// Of several versions, only the newest is meant to follow the spec.
    wants_newest: bool,
}

pub(super) struct Pairing<'a> {
    sample: &'a Sample,
    resource: &'a Object,
    /// The live children that the twin does not have under the same name.
    others: HashMap<Group<'a>, Vec<&'a Id>>,
    store: &'a Store,
    is_preview: bool,
}

impl<'a> Pairing<'a> {
    /// `present` are the resource's live children.
    pub(super) fn new(
        sample: &'a Sample,
        resource: &'a Object,
        present: &[&'a Id],
        store: &'a Store,
        is_preview: bool,
    ) -> Self {
        let built: HashSet<&Id> = sample.children.iter().map(SampleChild::id).collect();
        let mut others: HashMap<Group, Vec<&Id>> = HashMap::new();
        for id in present.iter().copied().filter(|id| !built.contains(id)) {
            others.entry(Group::Series(names::series_of(id))).or_default().push(id);
            if let Some(pattern) = pattern_of(id, resource) {
                others.entry(pattern).or_default().push(id);
            }
        }
        Self {
            sample,
            resource,
            others,
            store,
            is_preview,
        }
    }

    /// Whether the child's name is made up, so that a live child of another name may be its counterpart.
    pub(crate) fn is_made_up(&self, child: &'a SampleChild) -> bool {
        if stability::has_unstable_name(&child.object) {
            return true;
        }
        if is_named_after_content(child) {
            let is_absent = self.store.get(child.id()).is_absent();
            return is_absent
                && self
                    .counterparts(&self.key(child))
                    .iter()
                    .any(|live| !self.is_outdated(live, child));
        }
        child.generated_stem(&self.sample.resource).is_some() || pattern_of(child.id(), self.resource).is_some()
    }

    /// Whether the spec has changed since the live ConfigMap was made. The twin's ConfigMap is then its next version,
    /// and not its counterpart.
    fn is_outdated(&self, live: &Object, child: &SampleChild) -> bool {
        let is_spec_newer = self.is_preview || spec_edits::last_edit(self.resource) > live.created();
        live.id().is(&["ConfigMap"]) && is_spec_newer && live["data"] != child.object["data"]
    }

    pub(super) fn key(&self, child: &'a SampleChild) -> Key<'a> {
        let id = child.id();
        Key {
            group: pattern_of(id, self.resource).unwrap_or(Group::Series(names::series_of(id))),
            wants_newest: is_named_after_content(child),
        }
    }

    pub(super) fn counterparts(&self, key: &Key<'a>) -> Vec<Object> {
        let ids = self.others.get(&key.group).into_iter().flatten();
        let found = ids.filter_map(|id| self.store.get(id).found());
        if key.wants_newest {
            found.max_by_key(Object::created).into_iter().collect()
        } else {
            found.collect()
        }
    }
}

fn pattern_of<'a>(id: &'a Id, resource: &Object) -> Option<Group<'a>> {
    let pattern = names::name_pattern(&id.name, resource.name())?;
    Some(Group::Pattern(&id.kind, &id.namespace, pattern))
}

fn is_named_after_content(child: &SampleChild) -> bool {
    names::is_versioned(&child.object) && !child.id().is(&["Pod"])
}
