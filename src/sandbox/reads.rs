//! Finds on the cluster what the operator has looked for in the sandbox, beyond what the spec names.
//!
//! Example: the operator asks for the ConfigMap `defaults` in the resource's namespace, and gets a 404.

use std::collections::BTreeSet;

use super::audit::Read;
use crate::children::index::ChildIndex;
use crate::convention::tasks;
use crate::object::kinds::Kind;
use crate::object::selector::Selector;
use crate::object::store::{Lookup, Store};
use crate::object::{Id, Object};
use crate::schema::pod_spec;

/// The most objects that are copied for one list.
const MAX_LISTED: usize = 100;

/// The built-in kinds whose lists hold settings. Lists of the others hold children, or Secrets of other people's.
const LISTED_KINDS: [&str; 2] = ["ConfigMap", "Node"];

pub(crate) struct Reads<'a> {
    /// The namespaces that the sandbox has.
    pub namespaces: BTreeSet<&'a str>,
    /// The objects that the operator is to make anew, and those that the sandbox already has.
    pub passed_over: BTreeSet<Id>,
    pub index: &'a ChildIndex,
}

pub(crate) struct Answers {
    pub found: Vec<Object>,
    /// The Secrets that were asked for by name, and that the user may not read.
    pub unreadable_secrets: Vec<Id>,
}

impl Reads<'_> {
    /// The live objects that answer these reads.
    pub(crate) fn answers(&self, reads: &[Read], store: &Store) -> Answers {
        let mut found = Vec::new();
        let mut unreadable_secrets = Vec::new();
        for read in reads {
            let Some(kind) = read.kind(&store.catalog) else {
                continue;
            };
            if read.name.is_empty() {
                found.extend(self.listed(kind, &read.namespace, store));
            } else {
                let id = read.id(&store.catalog);
                match store.get(&id) {
                    Lookup::Unknown(_) if id.is(&["Secret"]) => unreadable_secrets.push(id),
                    known => found.extend(known.found()),
                }
            }
        }
        let ids: BTreeSet<&Id> = found.iter().map(Object::id).collect();
        let owners = self.index.owners_of(&ids);
        let children: BTreeSet<Id> = owners
            .flat_map(|owner| self.index.linked_to(owner))
            .map(|child| child.id.clone())
            .collect();
        let mut seen = BTreeSet::new();
        found.retain(|object| {
            let id = object.id();
            let makes_pods = id.is(&["Pod"]) || (!id.is_custom() && !pod_spec::template_paths(object).is_empty());
            !makes_pods && !children.contains(id) && !self.passed_over.contains(id) && seen.insert(id.clone())
        });
        Answers {
            found,
            unreadable_secrets,
        }
    }

    /// Only what configures the operator is copied for a list. A resource with children, or a task such as a restore,
    /// would set the operator to other work.
    fn listed(&self, kind: &Kind, namespace: &str, store: &Store) -> Vec<Object> {
        let any = Id::new(&kind.api_version, &kind.kind, "", "");
        let is_task = tasks::is_one_off(&any) || tasks::may_be_one_off(&any);
        let holds_settings =
            any.is(&LISTED_KINDS) || (any.is_custom() && !is_task && !self.index.has_kind_children(&any));
        if !holds_settings {
            return Vec::new();
        }
        let places = self.namespaces.iter().copied();
        let places: Vec<&str> = if kind.namespaced {
            places
                .filter(|place| namespace.is_empty() || *place == namespace)
                .collect()
        } else {
            vec![""]
        };
        let lists = places
            .into_iter()
            .map(|place| store.select(&kind.api_version, &kind.kind, place, &Selector::default()));
        let is_setting = |object: &Object| {
            object.owners().is_empty()
                && object.name() != "kube-root-ca.crt"
                && (!any.is_custom() || object.finalizers().is_empty())
        };
        lists.flatten().flatten().filter(is_setting).take(MAX_LISTED).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::children::builder::build_index;
    use crate::testing::samples::*;
    use crate::testing::views::table;
    use crate::testing::*;

    #[test]
    fn settings_are_copied_and_children_and_unasked_secrets_are_not() {
        let copied = |(world, request): &(World, &str)| {
            let store = world.present_store();
            let index = build_index(&store, &Default::default(), &Default::default());
            let resource = world.objects().remove(0);
            let reads = Reads {
                namespaces: [resource.namespace()].into(),
                passed_over: BTreeSet::new(),
                index: &index,
            };
            let (plural, name) = request.split_once('/').unwrap();
            let read = Read {
                group: if plural == "widgets" { "example.com" } else { "" }.into(),
                plural: plural.into(),
                namespace: resource.namespace().into(),
                name: name.into(),
            };
            let found = reads.answers(&[read], &store).found;
            found.iter().map(|object| object.id().kind.clone()).collect::<String>()
        };
        let with = |object: &str| World::new().object(PERSON, object);
        table(
            copied,
            [
                ((with(CONFIG_MAP), "configmaps/"), "ConfigMap"),
                ((World::new().child(CONFIG_MAP), "configmaps/"), ""),
                ((World::new().child(CONFIG_MAP), "configmaps/shop"), ""),
                ((with(SECRET), "secrets/shop"), "Secret"),
                ((with(SECRET), "secrets/"), ""),
                ((with(POD), "pods/shop"), ""),
                ((with(WIDGET), "widgets/"), "Widget"),
                ((with(WIDGET).set("metadata.finalizers", "[a]"), "widgets/"), ""),
            ],
        );
    }
}
