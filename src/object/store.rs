//! The objects that have been read, and what is known about those that have not.
//!
//! A look-up for something that nobody has tried to read yet answers `Unknown` and leaves a [`Need`] behind. The engine
//! meets the needs and asks again, so the logic that does the asking stays free of I/O.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::id::group_of;
use super::kinds::{Catalog, Kind, is_builtin_group};
use super::meta::take;
use super::raw::{self, head_of, parse};
use super::selector::Selector;
use super::{Id, Json};

/// The reason that a look-up gives when it has left a need behind.
pub const NOT_READ: &str = "not read yet";

#[derive(Clone, Debug, PartialEq)]
pub enum Lookup<T> {
    Found(T),
    Absent,
    /// With the reason.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Named(String),
    Matching(Selector),
    /// Every object's metadata, and no more: enough to follow owners, and no Secret's data.
    Metadata,
    /// The kind's OpenAPI schema.
    Schema,
}

/// Something to read. An empty namespace means all of them, or a cluster-scoped kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Need {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub scope: Scope,
}

impl Need {
    pub fn new(api_version: &str, kind: &str, namespace: &str, scope: Scope) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), namespace: namespace.into(), scope }
    }

    pub fn named(id: &Id) -> Self {
        Self::new(&id.api_version, &id.kind, &id.namespace, Scope::Named(id.name.clone()))
    }

    /// Everything of this kind in `namespace`.
    pub fn widened(&self, namespace: &str) -> Self {
        Self::new(&self.api_version, &self.kind, namespace, Scope::Matching(Selector::default()))
    }
}

type Objects = BTreeMap<(String, String), Box<RawValue>>;

#[derive(Default)]
pub struct Seen {
    pub objects: BTreeSet<Id>,
    /// By apiVersion and kind.
    pub schemas: BTreeMap<(String, String), Arc<Value>>,
}

/// Objects stay raw JSON until they are asked for, which takes a tenth of the memory.
#[derive(Clone, Default)]
struct Shelf {
    objects: Objects,
    /// Names by namespace, label and value.
    by_label: HashMap<(String, String, String), BTreeSet<String>>,
}

#[derive(Clone, Default)]
struct Data {
    shelves: HashMap<(String, String), Shelf>,
    schemas: HashMap<(String, String), Arc<Value>>,
    /// From lists of metadata, by type and then by namespace and name.
    heads: HashMap<(String, String), Objects>,
    /// Each read that was tried, with the reason if it failed.
    tried: HashMap<Need, Option<String>>,
}

#[derive(Default)]
pub struct Store {
    pub catalog: Arc<Catalog>,
    data: Arc<Data>,
    /// Set for files: nothing more can be read.
    closed: bool,
    /// What look-ups have found, while that is being recorded.
    seen: RwLock<Option<Seen>>,
    needs: RwLock<BTreeSet<Need>>,
}

#[derive(Deserialize)]
struct Head {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    namespace: Option<String>,
    #[serde(default)]
    labels: Value,
}

impl Store {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, ..Self::default() }
    }

    /// The same objects, for another thread, whose look-ups leave needs of their own.
    pub fn fork(&self) -> Self {
        Self { catalog: self.catalog.clone(), data: self.data.clone(), closed: self.closed, ..Self::default() }
    }

    /// Declares that what the store holds is all there is: a kind that it lacks is unknown.
    pub fn close(&mut self) {
        self.closed = true;
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn insert(&mut self, api_version: &str, kind: &str, object: Box<RawValue>) -> serde_json::Result<()> {
        let Metadata { name, namespace, labels } = serde_json::from_str::<Head>(object.get())?.metadata;
        let namespace = namespace.unwrap_or_default();
        let shelf = Arc::make_mut(&mut self.data).shelves.entry((api_version.into(), kind.into())).or_default();
        for (key, value) in labels.entries() {
            shelf.by_label.entry((namespace.clone(), key.clone(), value.plain())).or_default().insert(name.clone());
        }
        shelf.objects.insert((namespace, name), object);
        Ok(())
    }

    /// Declares that this kind was read, even if none of it was found.
    pub fn insert_kind(&mut self, api_version: &str, kind: &str) {
        Arc::make_mut(&mut self.data).shelves.entry((api_version.into(), kind.into())).or_default();
    }

    pub fn insert_metadata(&mut self, api_version: &str, kind: &str, object: &RawValue) {
        let mut head = head_of(api_version, kind, object);
        // Of a workload's pods, which are most of a cluster, only the owners are ever asked for.
        if head.controller().is_some_and(|owner| is_builtin_group(group_of(owner["apiVersion"].text()))) {
            ["managedFields", "labels", "annotations"]
                .into_iter()
                .for_each(|field| drop(take(&mut head["metadata"], field)));
        }
        let Id { namespace, name, .. } = Id::of(&head);
        let objects = Arc::make_mut(&mut self.data).heads.entry((api_version.into(), kind.into())).or_default();
        objects.extend(serde_json::value::to_raw_value(&head).ok().map(|raw| ((namespace, name), raw)));
    }

    /// Runs `job`, and also returns what its look-ups found.
    pub fn record<T>(&self, job: impl FnOnce() -> T) -> (T, Seen) {
        *self.seen.write() = Some(Seen::default());
        (job(), self.seen.write().take().unwrap_or_default())
    }

    pub fn insert_schema(&mut self, api_version: &str, kind: &str, schema: Arc<Value>) {
        Arc::make_mut(&mut self.data).schemas.insert((api_version.into(), kind.into()), schema);
    }

    /// Records that a read was made, or why it failed.
    pub fn mark(&mut self, need: Need, failure: Option<String>) {
        Arc::make_mut(&mut self.data).tried.insert(need, failure);
    }

    pub fn take_needs(&self) -> BTreeSet<Need> {
        std::mem::take(&mut self.needs.write())
    }

    fn shelf(&self, api_version: &str, kind: &str) -> Option<&Shelf> {
        self.data.shelves.get(&(api_version.to_owned(), kind.to_owned()))
    }

    fn covered(&self, need: Need) -> Result<(), String> {
        if self.closed {
            let is_held = need.scope != Scope::Schema && self.shelf(&need.api_version, &need.kind).is_some();
            let what = if need.scope == Scope::Schema { "CRD for" } else { &need.api_version };
            return is_held.then_some(()).ok_or_else(|| format!("the files hold no {what} {}", need.kind));
        }
        let listed = |namespace: &str| self.data.tried.get(&need.widened(namespace)).is_some_and(Option::is_none);
        if need.scope != Scope::Schema && (listed("") || listed(&need.namespace)) {
            return Ok(());
        }
        match self.data.tried.get(&need) {
            Some(failure) => failure.clone().map_or(Ok(()), Err),
            None => {
                self.needs.write().insert(need);
                Err(NOT_READ.into())
            }
        }
    }

    pub fn get(&self, id: &Id) -> Lookup<Value> {
        self.look_up(id, |raw| parse(&id.api_version, &id.kind, raw))
    }

    /// The same without managedFields, which are half of an object and matter only where it differs.
    pub fn get_lean(&self, id: &Id) -> Lookup<Value> {
        self.look_up(id, |raw| raw::parse_lean(&id.api_version, &id.kind, raw))
    }

    fn look_up(&self, id: &Id, parse: impl Fn(&RawValue) -> Result<Value, String>) -> Lookup<Value> {
        let key = (id.namespace.clone(), id.name.clone());
        match self.shelf(&id.api_version, &id.kind).and_then(|shelf| shelf.objects.get(&key)) {
            Some(raw) => {
                self.seen.write().iter_mut().for_each(|seen| seen.objects.extend([id.clone()]));
                parse(raw).map_or_else(Lookup::Unknown, Lookup::Found)
            }
            None => self.covered(Need::named(id)).map_or_else(Lookup::Unknown, |()| Lookup::Absent),
        }
    }

    /// The objects that match, by namespace and name, or the reason that they are unknown.
    pub fn select(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        selector: &Selector,
    ) -> Result<Vec<Value>, String> {
        let ids = self.select_ids(api_version, kind, namespace, selector)?;
        let found = ids.iter().filter_map(|id| match self.get(id) {
            Lookup::Found(object) => Some(Ok(object)),
            Lookup::Absent => None,
            Lookup::Unknown(why) => Some(Err(why)),
        });
        found.collect()
    }

    pub fn select_ids(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        selector: &Selector,
    ) -> Result<Vec<Id>, String> {
        self.covered(Need::new(api_version, kind, namespace, Scope::Matching(selector.clone())))?;
        let Some(shelf) = self.shelf(api_version, kind) else { return Ok(Vec::new()) };
        let labelled = selector
            .required_labels()
            .into_iter()
            .map(|(key, value)| shelf.by_label.get(&(namespace.into(), key.into(), value.into())));
        let keys: Vec<(String, String)> = match labelled.min_by_key(|names| names.map_or(0, BTreeSet::len)) {
            Some(names) if !namespace.is_empty() => {
                names.into_iter().flatten().map(|name| (namespace.into(), name.clone())).collect()
            }
            _ => {
                let onward = shelf.objects.range((namespace.to_owned(), String::new())..).map(|(key, _)| key);
                onward.take_while(|(within, _)| namespace.is_empty() || within == namespace).cloned().collect()
            }
        };
        let matches = |key: &&(String, String)| {
            let head = || serde_json::from_str::<Head>(shelf.objects[*key].get());
            selector.is_empty() || head().is_ok_and(|head| selector.matches(&head.metadata.labels))
        };
        Ok(keys.iter().filter(matches).map(|(namespace, name)| Id::new(api_version, kind, namespace, name)).collect())
    }

    /// Every kind that can belong to something in this namespace, or anywhere.
    pub fn ownable_kinds(&self, namespace: &str) -> Vec<&Kind> {
        let kinds: Vec<&Kind> =
            if self.closed { self.catalog.kinds.iter().collect() } else { self.catalog.preferred().collect() };
        let is_ownable = |kind: &&Kind| {
            (kind.namespaced || namespace.is_empty())
                && (kind.is_custom() || !["Event", "ComponentStatus"].contains(&kind.kind.as_str()))
                && !kind.group().ends_with("metrics.k8s.io")
        };
        kinds.into_iter().filter(is_ownable).collect()
    }

    /// The metadata of each object of a kind in whose text `word` occurs.
    pub fn heads<'a>(
        &'a self,
        kind: &'a Kind,
        namespace: &'a str,
        word: &'a str,
    ) -> Result<impl Iterator<Item = Value> + 'a, String> {
        let need = Need::new(&kind.api_version, &kind.kind, namespace, Scope::Metadata);
        let is_listed = self.data.tried.get(&need).is_some_and(Option::is_none);
        self.covered(need)?;
        let objects = if is_listed {
            self.data.heads.get(&(kind.api_version.clone(), kind.kind.clone()))
        } else {
            self.shelf(&kind.api_version, &kind.kind).map(|shelf| &shelf.objects)
        };
        let within = objects.into_iter().flatten().filter(move |((within, _), raw)| {
            (namespace.is_empty() || within == namespace) && raw.get().contains(word)
        });
        Ok(within.map(|(_, raw)| head_of(&kind.api_version, &kind.kind, raw)))
    }

    /// The metadata of everything that hangs from `owner`, nearest first, and the kinds that could not be listed.
    /// This lists every kind, so it is for the rare object that is stuck or about to be deleted.
    pub fn dependents(&self, owner: &Value) -> (Vec<Value>, Vec<String>) {
        let namespace = owner["metadata"]["namespace"].text();
        let (kinds, unread): (Vec<&Kind>, Vec<&Kind>) =
            self.ownable_kinds(namespace).into_iter().partition(|kind| self.heads(kind, namespace, "").is_ok());
        let (mut found, mut next) = (vec![owner.clone()], 0);
        while let Some(uid) = found.get(next).map(|object| object.uid().to_owned()) {
            let heads = kinds.iter().filter_map(|kind| self.heads(kind, namespace, &uid).ok()).flatten();
            let owned = heads.filter(|head| head.owners().iter().any(|owner| owner["uid"] == uid));
            let new: Vec<Value> =
                owned.filter(|object| found.iter().all(|known| known.uid() != object.uid())).collect();
            found.extend(new);
            next += 1;
        }
        (found.split_off(1), unread.into_iter().map(Kind::qualified).collect())
    }

    /// A custom kind's OpenAPI schema. It is absent for a kind that publishes none.
    pub fn schema(&self, api_version: &str, kind: &str) -> Lookup<Arc<Value>> {
        match self.data.schemas.get(&(api_version.to_owned(), kind.to_owned())) {
            Some(schema) => {
                let key = || (api_version.to_owned(), kind.to_owned());
                self.seen.write().iter_mut().for_each(|seen| drop(seen.schemas.insert(key(), schema.clone())));
                Lookup::Found(schema.clone())
            }
            None => self
                .covered(Need::new(api_version, kind, "", Scope::Schema))
                .map_or_else(Lookup::Unknown, |()| Lookup::Absent),
        }
    }
}
