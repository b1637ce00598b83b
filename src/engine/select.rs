//! kubectl's rules for choosing objects, applied to custom resources.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail, ensure};

use crate::desired::Unchecked;
use crate::desired::profile::Profiles;
use crate::object::id::is_valid_name;
use crate::object::kinds::{Catalog, Kind};
use crate::object::selector::Selector;
use crate::object::store::{Lookup, Store};
use crate::object::{Id, Json};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Types, each with a name or without. None at all means every custom resource.
    wanted: Vec<(String, Option<String>)>,
    /// Empty for all.
    pub namespace: String,
    /// Whether the user chose the namespace, which leaves cluster-scoped kinds out of a selection with no type.
    is_namespace_given: bool,
    labels: Selector,
}

#[derive(Debug, Default)]
pub struct Selected {
    pub resources: BTreeSet<Id>,
    /// Each selected object of a built-in kind with its owners, and whether it was asked for by name.
    pub children: Vec<(Vec<Id>, bool)>,
    /// Resources that count only if one of those belongs to them.
    pub candidates: BTreeSet<Id>,
    /// Resources that were named and do not exist.
    pub absent: BTreeSet<Id>,
    pub errors: Vec<String>,
    pub unchecked: Vec<Unchecked>,
    /// Kinds that could not be listed, but for which no profile asked.
    pub passed_over: Vec<Unchecked>,
}

/// Ownership chains are short; this only ends a cycle.
const MAX_ANCESTORS: usize = 16;

impl Selection {
    pub fn new(
        words: &[String],
        namespace: Option<&str>,
        all_namespaces: bool,
        labels: Option<Selector>,
    ) -> Result<Self> {
        let pairs: Option<Vec<(&str, &str)>> = words.iter().map(|word| word.split_once('/')).collect();
        let wanted: Vec<(&str, Option<&str>)> = match (pairs, words) {
            (Some(pairs), _) => pairs.into_iter().map(|(kind, name)| (kind, Some(name))).collect(),
            _ if words.iter().any(|word| word.contains('/')) => {
                bail!("give either TYPE NAME... or TYPE/NAME..., not both")
            }
            (None, [kinds]) => kinds.split(',').map(|kind| (kind, None)).collect(),
            (None, _) => words[0]
                .split(',')
                .flat_map(|kind| words[1..].iter().map(move |name| (kind, Some(name.as_str()))))
                .collect(),
        };
        for name in wanted.iter().filter_map(|(_, name)| *name) {
            ensure!(is_valid_name(name), "{name:?} is not a valid name");
            ensure!(labels.is_none(), "a name cannot be given together with --selector");
            ensure!(!all_namespaces, "a name cannot be given together with --all-namespaces");
        }
        let namespace = namespace.filter(|namespace| !all_namespaces && !namespace.is_empty());
        Ok(Self {
            wanted: wanted.into_iter().map(|(kind, name)| (kind.into(), name.map(Into::into))).collect(),
            namespace: namespace.unwrap_or_default().into(),
            is_namespace_given: namespace.is_some(),
            labels: labels.unwrap_or_default(),
        })
    }

    pub fn has_labels(&self) -> bool {
        !self.labels.is_empty()
    }

    pub fn has_types(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// The kinds that were asked for with no name.
    pub fn whole_kinds<'a>(&self, catalog: &'a Catalog) -> Vec<&'a Kind> {
        self.wanted
            .iter()
            .filter(|(_, name)| name.is_none())
            .flat_map(|(word, _)| catalog.resolve(word).unwrap_or_default())
            .collect()
    }

    /// Whether a resource that is gone, and so has no labels, would have been selected with the others of its kind.
    pub fn would_hold(&self, id: &Id, catalog: &Catalog) -> bool {
        let is_wanted = |(word, name): &(String, Option<String>)| name.is_none() && catalog.is_name_of(word, id);
        (self.namespace.is_empty() || self.namespace == id.namespace)
            && self.labels.is_empty()
            && (self.wanted.is_empty() || self.wanted.iter().any(is_wanted))
    }

    /// Sets the context's namespace, unless the user chose one.
    pub fn defaulting_to(mut self, namespace: &str) -> Self {
        if !self.is_namespace_given {
            self.namespace = namespace.into();
        }
        self
    }

    /// Files may hold one kind at several versions.
    fn versions<'a>(store: &'a Store, kind: &'a Kind) -> impl Iterator<Item = &'a Kind> {
        store.catalog.kinds.iter().filter(move |other| {
            *other == kind
                || (store.is_closed() && other.is_custom() && other.kind == kind.kind && other.group() == kind.group())
        })
    }

    fn list(&self, store: &Store, kind: &Kind, labels: &Selector) -> Result<Vec<Id>, String> {
        let namespace = if kind.namespaced { self.namespace.as_str() } else { "" };
        let lists =
            Self::versions(store, kind).map(|kind| store.select_ids(&kind.api_version, &kind.kind, namespace, labels));
        Ok(lists.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn id(&self, kind: &Kind, name: &str) -> Id {
        Id::new(&kind.api_version, &kind.kind, if kind.namespaced { &self.namespace } else { "" }, name)
    }

    fn find(&self, store: &Store, kind: &Kind, name: &str) -> Result<Vec<Id>, String> {
        let id = self.id(kind, name);
        Ok(match store.get(&id) {
            _ if store.is_closed() => self
                .list(store, kind, &Selector::default())
                .unwrap_or_default()
                .into_iter()
                .filter(|id| id.name == name)
                .collect(),
            Lookup::Found(_) => vec![id.clone()],
            Lookup::Absent => Vec::new(),
            Lookup::Unknown(why) => return Err(format!("cannot read {id}: {why}")),
        })
    }

    pub fn resolve(&self, store: &Store, profiles: &Profiles) -> Result<Selected> {
        let mut selected = Selected::default();
        for (word, name) in &self.wanted {
            let holder = if store.is_closed() { "the files hold" } else { "the server has" };
            for kind in store.catalog.resolve(word).map_err(|problem| anyhow!("{holder} {problem}"))? {
                let found = match name {
                    Some(name) => self.find(store, kind, name),
                    None => self
                        .list(store, kind, &self.labels)
                        .map_err(|why| format!("cannot list {}: {why}", kind.qualified())),
                };
                match (found, name) {
                    (Ok(ids), Some(name)) if ids.is_empty() && kind.is_custom() => {
                        selected.absent.extend([self.id(kind, name)])
                    }
                    // A child that is missing still has a resource that wants it.
                    (Ok(ids), Some(name)) if ids.is_empty() => {
                        selected.children.push((vec![self.id(kind, name)], true))
                    }
                    (Ok(ids), _) if kind.is_custom() => selected.resources.extend(ids),
                    (Ok(ids), _) => {
                        selected.children.extend(ids.into_iter().map(|id| (ancestors(store, id), name.is_some())))
                    }
                    (Err(error), _) => selected.errors.push(error),
                }
            }
        }
        Ok(self.sweep(store, profiles, selected))
    }

    /// With no type, adds every custom resource. For a named child, adds those that may want it.
    fn sweep(&self, store: &Store, profiles: &Profiles, mut selected: Selected) -> Selected {
        let everything = Selector::default();
        let labels = if self.has_types() { &everything } else { &self.labels };
        for kind in store.catalog.preferred().filter(|kind| kind.is_custom()) {
            let has_profile = profiles.for_kind(kind.group(), &kind.kind).next().is_some();
            let is_in_scope = kind.namespaced || self.namespace.is_empty() || (has_profile && !self.is_namespace_given);
            if !is_in_scope || (self.has_types() && (selected.children.is_empty() || !has_profile)) {
                continue;
            }
            match self.list(store, kind, labels) {
                Ok(ids) if self.has_types() => selected.candidates.extend(ids),
                Ok(ids) => selected.resources.extend(ids),
                Err(why) if has_profile => selected.unchecked.push(Unchecked { what: kind.qualified(), why }),
                Err(why) => selected.passed_over.push(Unchecked { what: kind.qualified(), why }),
            }
        }
        let owners = selected
            .children
            .iter()
            .flat_map(|(chain, _)| chain)
            .filter(|id| !crate::object::kinds::is_builtin_group(id.group()));
        selected.candidates.extend(owners.cloned());
        selected
    }
}

/// The object, its owners and theirs, up to the first custom resource, each at its kind's preferred version.
fn ancestors(store: &Store, id: Id) -> Vec<Id> {
    let (mut chain, mut next) = (vec![id], 0);
    while let Some(id) = chain.get(next).filter(|_| next < MAX_ANCESTORS).cloned() {
        next += 1;
        let Lookup::Found(object) = store.get(&id) else { continue };
        for owner in object.owners().iter().filter(|_| crate::object::kinds::is_builtin_group(id.group())) {
            let group = crate::object::id::group_of(owner["apiVersion"].text());
            let kind = store.catalog.in_group(group, owner["kind"].text());
            chain.extend(kind.map(|kind| {
                Id::new(
                    &kind.api_version,
                    &kind.kind,
                    if kind.namespaced { &id.namespace } else { "" },
                    owner["name"].text(),
                )
            }));
        }
    }
    chain
}
