//! kubectl's rules for choosing objects, applied to custom resources.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail, ensure};
use derive_more::Display;

use super::releases;
use crate::children::links;
use crate::object::id::{group_of, is_valid_name};
use crate::object::kinds::{Catalog, Kind};
use crate::object::selector::Selector;
use crate::object::store::{Lookup, Store};
use crate::object::unread::{Item, Unchecked, Unread};
use crate::object::{Explanation, Id, Object, Reason, release, text};
use crate::source::Sources;

#[derive(Debug, Display)]
enum CannotSelect {
    #[display("cannot read {_0}: {_1}")]
    Object(Box<Id>, Unread),
    #[display("cannot list {_0}: {_1}")]
    Kind(String, Unread),
}

impl Explanation for CannotSelect {}

/// What `-n` and `-A` say.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Namespaces<'a> {
    NotGiven,
    One(&'a str),
    All,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    /// The selected types, each with a name or without. An empty list means every custom resource.
    wanted: Vec<(String, Option<String>)>,
    /// The namespace, or empty for all namespaces.
    pub namespace: String,
    /// Whether the user chose the namespace, which leaves cluster-scoped kinds out of a selection with no type.
    is_namespace_given: bool,
    labels: Selector,
    /// Whether plain Helm releases count as resources.
    pub has_helm: bool,
    /// Whether children and siblings are searched for in every namespace.
    pub searches_everywhere: bool,
    /// Patterns for the namespaces to leave out when all namespaces are selected.
    pub excluded: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Selected {
    pub resources: BTreeSet<Id>,
    pub children: Vec<SelectedChild>,
    /// Resources that count only if one of the selected children belongs to them.
    pub candidates: BTreeSet<Id>,
    /// Resources that were named and do not exist.
    pub absent: BTreeSet<Id>,
    pub errors: Vec<Reason>,
    pub unchecked: Vec<Unchecked>,
    /// Kinds that could not be listed, but for which no source asked.
    pub passed_over: Vec<Unchecked>,
}

/// An object of a built-in kind, which stands for the resource that it belongs to.
#[derive(Debug)]
pub(crate) struct SelectedChild {
    /// The object, its owners, and their owners in turn.
    pub lineage: Vec<Id>,
    /// Whether the object was asked for by name.
    pub is_named: bool,
    /// If the lineage has no custom resource: the resources that the labels and annotations of its last object name.
    pub marked_owners: Vec<Id>,
    /// For a child that was asked for by name: the Helm release that it is marked with.
    pub release: Option<Id>,
}

impl SelectedChild {
    fn new(id: Id, is_named: bool, store: &Store) -> Self {
        let lineage = lineage(store, id);
        let last = lineage.last().filter(|_| !lineage.iter().any(Id::is_custom));
        let top = last.and_then(|id| store.get(id).found());
        Self {
            marked_owners: top.iter().flat_map(|top| marked_owners(top, store)).collect(),
            release: top.filter(|_| is_named).and_then(|top| releases::marked_on(&top)),
            lineage,
            is_named,
        }
    }

    /// The child, and every object that it may belong to.
    pub(crate) fn with_owners(&self) -> impl Iterator<Item = &Id> {
        self.lineage.iter().chain(&self.marked_owners).chain(&self.release)
    }

    pub(crate) fn has_no_custom_owner(&self) -> bool {
        !self.lineage.iter().any(Id::is_custom)
    }
}

/// Ownership chains are short; this limit only ends a cycle.
const MAX_ANCESTORS: usize = 16;

impl Selection {
    pub(crate) fn new(words: &[String], namespaces: Namespaces, labels: Option<Selector>) -> Result<Self> {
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
            ensure!(
                namespaces != Namespaces::All,
                "a name cannot be given together with --all-namespaces"
            );
        }
        let namespace = match namespaces {
            Namespaces::One(namespace) => Some(namespace),
            Namespaces::NotGiven | Namespaces::All => None,
        };
        Ok(Self {
            wanted: wanted
                .into_iter()
                .map(|(kind, name)| (kind.into(), name.map(Into::into)))
                .collect(),
            namespace: namespace.unwrap_or_default().into(),
            is_namespace_given: namespace.is_some(),
            labels: labels.unwrap_or_default(),
            ..Self::default()
        })
    }

    pub(crate) fn has_labels(&self) -> bool {
        !self.labels.is_empty()
    }

    /// Whether each resource is asked for by its name, or by the name of a child.
    pub(crate) fn names_each(&self) -> bool {
        self.has_types() && self.wanted.iter().all(|(_, name)| name.is_some())
    }

    pub(crate) fn has_types(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub(crate) fn kinds<'a>(&self, catalog: &'a Catalog) -> Vec<&'a Kind> {
        self.wanted
            .iter()
            .flat_map(|(word, _)| catalog.resolve(word).unwrap_or_default())
            .collect()
    }

    /// The kinds that were asked for with no name.
    pub(crate) fn whole_kinds<'a>(&self, catalog: &'a Catalog) -> Vec<&'a Kind> {
        self.wanted
            .iter()
            .filter(|(_, name)| name.is_none())
            .flat_map(|(word, _)| catalog.resolve(word).unwrap_or_default())
            .collect()
    }

    /// Whether a resource that is gone, and so has no labels, would have been selected with the others of its kind.
    pub(crate) fn would_hold(&self, id: &Id, catalog: &Catalog) -> bool {
        let is_wanted = |(word, name): &(String, Option<String>)| name.is_none() && catalog.is_name_of(word, id);
        (self.namespace.is_empty() || self.namespace == id.namespace)
            && self.labels.is_empty()
            && !self.excludes(id)
            && (self.wanted.is_empty() || self.wanted.iter().any(is_wanted))
    }

    fn excludes(&self, id: &Id) -> bool {
        let is_listed = || self.excluded.iter().any(|pattern| text::fits(pattern, &id.namespace));
        self.namespace.is_empty() && !id.namespace.is_empty() && is_listed()
    }

    /// Whether the selection has every custom resource of the namespaces that fit the pattern `namespace`. `None`
    /// stands for all namespaces.
    pub(crate) fn spans(&self, namespace: Option<&str>) -> bool {
        let is_here = if self.namespace.is_empty() {
            namespace.is_none_or(|namespace| !self.excludes(&Id::new("", "", namespace, "")))
        } else {
            namespace == Some(&self.namespace)
        };
        is_here && !self.has_types() && !self.has_labels()
    }

    /// Sets the context's namespace, unless the user chose one.
    pub(crate) fn defaulting_to(mut self, namespace: &str) -> Self {
        if !self.is_namespace_given {
            self.namespace = namespace.into();
        }
        self
    }

    /// Files may hold one kind at several versions.
    fn versions<'a>(store: &'a Store, kind: &'a Kind) -> impl Iterator<Item = &'a Kind> {
        store.catalog.kinds.iter().filter(move |other| {
            *other == kind
                || (store.is_from_files()
                    && other.is_custom()
                    && other.kind == kind.kind
                    && other.group() == kind.group())
        })
    }

    fn list(&self, store: &Store, kind: &Kind, labels: &Selector) -> Result<Vec<Id>, Unread> {
        let namespace = if kind.namespaced { self.namespace.as_str() } else { "" };
        let lists =
            Self::versions(store, kind).map(|kind| store.select_ids(&kind.api_version, &kind.kind, namespace, labels));
        let mut lists: Vec<Vec<Id>> = lists.collect::<Result<_, _>>()?;
        if lists.len() == 1 {
            return Ok(lists.remove(0));
        }
        Ok(newest_copies(lists.concat(), store))
    }

    fn list_wanted(&self, store: &Store, kind: &Kind, labels: &Selector) -> Result<Vec<Id>, Unread> {
        Ok(self
            .list(store, kind, labels)?
            .into_iter()
            .filter(|id| !self.excludes(id))
            .collect())
    }

    fn id(&self, kind: &Kind, name: &str) -> Id {
        Id::new(
            &kind.api_version,
            &kind.kind,
            if kind.namespaced { &self.namespace } else { "" },
            name,
        )
    }

    /// Files may hold objects of one name in several namespaces.
    fn find(&self, store: &Store, kind: &Kind, name: &str) -> Result<Vec<Id>, CannotSelect> {
        if store.is_from_files() {
            let mut ids = self.list(store, kind, &Selector::default()).unwrap_or_default();
            ids.retain(|id| id.name == name);
            return Ok(ids);
        }
        let id = self.id(kind, name);
        match store.get(&id) {
            Lookup::Found(_) => Ok(vec![id]),
            Lookup::Absent => Ok(Vec::new()),
            Lookup::Unknown(why) => Err(CannotSelect::Object(Box::new(id), why)),
        }
    }

    pub(crate) fn resolve(&self, store: &Store, sources: &Sources) -> Result<Selected> {
        let mut selected = Selected::default();
        let holder = if store.is_from_files() {
            "the files hold"
        } else {
            "the server has"
        };
        for (word, name) in &self.wanted {
            for kind in store
                .catalog
                .resolve(word)
                .map_err(|problem| anyhow!("{holder} {problem}"))?
            {
                if let Err(error) = self.add(store, kind, name.as_deref(), &mut selected) {
                    selected.errors.push(error.into());
                }
            }
        }
        self.add_other_kinds(store, sources, &mut selected);
        if self.has_helm {
            self.add_releases(store, &mut selected);
        } else if selected
            .children
            .iter()
            .any(|child| store.get(&child.lineage[0]).is_absent())
        {
            // Nothing marks a child that is missing, so any release of its namespace may want it.
            let releases = self.list_wanted(store, &release::kind(), &Selector::default());
            selected.candidates.extend(releases.unwrap_or_default());
        }
        for ids in [&mut selected.resources, &mut selected.candidates] {
            releases::replace_kept(ids, store, &self.namespace);
        }
        if self.wanted.iter().all(|(_, name)| name.is_none()) {
            selected.resources.retain(|id| !self.excludes(id));
        }
        Ok(selected)
    }

    /// How many plain Helm releases `--helm` would add to a selection of everything.
    pub(crate) fn releases_left_out(&self, store: &Store) -> usize {
        if self.has_helm || self.has_types() || self.has_labels() {
            return 0;
        }
        let releases = releases::plain_ones(store, &self.namespace);
        releases.iter().filter(|id| !self.excludes(id)).count()
    }

    /// Adds the plain Helm releases. If children were selected, a release counts only if it has one of those children.
    fn add_releases(&self, store: &Store, selected: &mut Selected) {
        let kind = release::kind();
        let everything = Selector::default();
        let is_for_children = !selected.children.is_empty();
        match self.list_wanted(store, &kind, if is_for_children { &everything } else { &self.labels }) {
            Ok(ids) if is_for_children => selected.candidates.extend(ids),
            Ok(ids) => selected.resources.extend(ids),
            Err(why) => selected
                .unchecked
                .push(Unchecked::described("Helm's releases".into(), why)),
        }
    }

    fn add(&self, store: &Store, kind: &Kind, name: Option<&str>, selected: &mut Selected) -> Result<(), CannotSelect> {
        let mut ids = match name {
            Some(name) => self.find(store, kind, name)?,
            None => self
                .list_wanted(store, kind, &self.labels)
                .map_err(|why| CannotSelect::Kind(kind.qualified(), why))?,
        };
        if let Some(name) = name
            && ids.is_empty()
        {
            if kind.is_custom() {
                selected.absent.insert(self.id(kind, name));
                return Ok(());
            }
            // A child that is missing still has a resource that wants it.
            ids.push(self.id(kind, name));
        }
        if kind.is_custom() {
            selected.resources.extend(ids);
        } else {
            let children = ids.into_iter().map(|id| SelectedChild::new(id, name.is_some(), store));
            selected.children.extend(children);
        }
        Ok(())
    }

    /// If no type was given, adds every custom resource. For a named child, adds the resources that may want that
    /// child.
    fn add_other_kinds(&self, store: &Store, sources: &Sources, selected: &mut Selected) {
        let everything = Selector::default();
        let labels = if self.has_types() { &everything } else { &self.labels };
        for kind in store.catalog.stored().filter(|kind| kind.is_custom()) {
            let is_described = sources.describe(kind);
            let is_in_scope =
                kind.namespaced || self.namespace.is_empty() || (is_described && !self.is_namespace_given);
            if !is_in_scope || (self.has_types() && (selected.children.is_empty() || !is_described)) {
                continue;
            }
            let what = Item::Kind(kind.qualified());
            match self.list_wanted(store, kind, labels) {
                Ok(ids) if self.has_types() => selected.candidates.extend(ids),
                Ok(ids) => selected.resources.extend(ids),
                Err(why) if is_described => selected.unchecked.push(Unchecked { what, why }),
                Err(why) => selected.passed_over.push(Unchecked { what, why }),
            }
        }
        let owners = selected.children.iter().flat_map(SelectedChild::with_owners);
        selected.candidates.extend(owners.filter(|id| id.is_custom()).cloned());
    }
}

/// Files may hold one resource at two versions of its kind. The copy that the server stored later counts.
fn newest_copies(mut ids: Vec<Id>, store: &Store) -> Vec<Id> {
    let stored_at = |id: &Id| store.get(id).found()?.resource_version().parse::<u64>().ok();
    ids.sort_by_cached_key(|id| (id.unversioned(), Reverse(stored_at(id))));
    ids.dedup_by(|later, first| later.is_same(first));
    ids
}

/// The object and its chain of owners, up to the first custom resource, each at its kind's preferred version.
fn lineage(store: &Store, id: Id) -> Vec<Id> {
    let mut lineage = vec![id];
    for next in 0..MAX_ANCESTORS {
        let Some(id) = lineage.get(next) else { break };
        let Some(object) = store.get(id).found().filter(|object| !object.id().is_custom()) else {
            continue;
        };
        for owner in object.owners() {
            if let Some(kind) = store.catalog.in_group(group_of(&owner.api_version), &owner.kind) {
                let namespace = if kind.namespaced { object.namespace() } else { "" };
                lineage.push(Id::new(&kind.api_version, &kind.kind, namespace, &owner.name));
            }
        }
    }
    lineage
}

/// The resources that an object's labels and annotations name, in any namespace.
fn marked_owners(object: &Object, store: &Store) -> Vec<Id> {
    let mut owners = Vec::new();
    for link in links::of(object).into_iter().chain(links::by_argo_label(object)) {
        let Some(kind) = store
            .catalog
            .stored()
            .find(|kind| kind.is_custom() && kind.answers_to(&link.kind))
        else {
            continue;
        };
        let namespace = link
            .namespace
            .filter(|namespace| kind.namespaced && is_valid_name(namespace))
            .unwrap_or_default();
        match store.select_ids(&kind.api_version, &kind.kind, &namespace, &Selector::default()) {
            Ok(ids) => owners.extend(ids.into_iter().filter(|id| id.name == link.name)),
            // Whoever may not list the kind may be able to get this one, and otherwise is told its name.
            Err(Unread::ListForbidden) if !namespace.is_empty() && is_valid_name(&link.name) => {
                owners.push(Id::new(&kind.api_version, &kind.kind, &namespace, &link.name));
            }
            Err(_) => {}
        }
    }
    owners
}
