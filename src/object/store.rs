//! The objects that have been read, and what is known about those that have not.
//!
//! A look-up for something that nobody has tried to read yet answers `Unknown` and leaves a [`Need`] behind. The engine
//! meets the needs and asks again, so the logic that does the asking stays free of I/O.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::id::{Id, group_of, is_builtin_group};
use super::json::{Json, take};
use super::kinds::{Catalog, Kind};
use super::raw;
use super::release;
use super::selector::Selector;
use super::skipped::Skipped;
use super::stored::Object;
use super::unread::Unread;
use super::withheld::Withheld;

#[derive(Clone, Debug)]
pub(crate) enum Lookup<T> {
    Found(T),
    Absent,
    Unknown(Unread),
}

impl<T> Lookup<T> {
    pub(crate) fn found(self) -> Option<T> {
        match self {
            Self::Found(value) => Some(value),
            Self::Absent | Self::Unknown(_) => None,
        }
    }

    pub(crate) fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Query {
    Named(String),
    Matching(Selector),
    /// Every object's metadata, and no more: enough to follow owners, and no Secret's data.
    Metadata,
    /// The kind's OpenAPI schema.
    Schema,
}

/// Something to read. As in Kubernetes' own API, an empty namespace means all of them, or a cluster-scoped kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Need {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub query: Query,
}

impl Need {
    pub(crate) fn new(api_version: &str, kind: &str, namespace: &str, query: Query) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), namespace: namespace.into(), query }
    }

    pub(crate) fn named(id: &Id) -> Self {
        Self::new(&id.api_version, &id.kind, &id.namespace, Query::Named(id.name.clone()))
    }

    /// Everything of this kind in `namespace`.
    pub(crate) fn widened(&self, namespace: &str) -> Self {
        Self::new(&self.api_version, &self.kind, namespace, Query::Matching(Selector::default()))
    }
}

/// Kinds that only Kubernetes and its drivers make. Some have an object for each Service, volume or node.
const KUBERNETES_OWN: [&str; 7] =
    ["ComponentStatus", "CSINode", "CSIStorageCapacity", "Event", "IPAddress", "ResourceSlice", "VolumeAttachment"];

/// An apiVersion and a kind.
type TypeKey = (String, String);
/// By namespace and name.
type Objects = BTreeMap<(String, String), Box<RawValue>>;

fn type_key(api_version: &str, kind: &str) -> TypeKey {
    (api_version.into(), kind.into())
}

/// What look-ups have found.
#[derive(Default)]
pub(crate) struct Seen {
    pub objects: BTreeSet<Id>,
    pub schemas: BTreeMap<TypeKey, Arc<Value>>,
}

/// Objects stay raw JSON until they are asked for, which takes a tenth of the memory.
#[derive(Clone, Default)]
struct KindCache {
    objects: Objects,
    /// Names by namespace, label and value.
    by_label: HashMap<(String, String, String), BTreeSet<String>>,
}

#[derive(Clone, Default)]
struct Data {
    kinds: HashMap<TypeKey, KindCache>,
    schemas: HashMap<TypeKey, Arc<Value>>,
    /// From lists of metadata.
    metadata: HashMap<TypeKey, Objects>,
    withheld: HashMap<Id, Withheld>,
    /// Each read that was tried, and how it ended.
    tried: HashMap<Need, Result<(), Unread>>,
}

#[derive(Default)]
pub(crate) struct Store {
    pub catalog: Arc<Catalog>,
    pub(crate) skipped: Arc<Vec<Skipped>>,
    data: Arc<Data>,
    /// Nothing more can be read from files, so a kind that they lack is unknown.
    is_from_files: bool,
    /// Set while look-ups are being recorded.
    seen: RwLock<Option<Seen>>,
    needs: RwLock<BTreeSet<Need>>,
}

/// The part of an object by which it is filed.
#[derive(Deserialize)]
struct Filed {
    metadata: FiledMetadata,
}

#[derive(Deserialize)]
struct FiledMetadata {
    name: String,
    namespace: Option<String>,
    #[serde(default)]
    labels: Value,
}

impl Store {
    pub(crate) fn for_cluster(catalog: Arc<Catalog>) -> Self {
        Self { catalog, ..Self::default() }
    }

    pub(crate) fn for_files(catalog: Arc<Catalog>) -> Self {
        Self { catalog, is_from_files: true, ..Self::default() }
    }

    /// The same objects, for another thread, whose look-ups leave needs of their own.
    pub(crate) fn fork(&self) -> Self {
        Self {
            catalog: self.catalog.clone(),
            data: self.data.clone(),
            skipped: self.skipped.clone(),
            is_from_files: self.is_from_files,
            ..Self::default()
        }
    }

    pub(crate) fn is_from_files(&self) -> bool {
        self.is_from_files
    }

    fn data_mut(&mut self) -> &mut Data {
        Arc::make_mut(&mut self.data)
    }

    pub(crate) fn insert(&mut self, api_version: &str, kind: &str, object: Box<RawValue>) -> serde_json::Result<()> {
        let FiledMetadata { name, namespace, labels } = serde_json::from_str::<Filed>(object.get())?.metadata;
        let namespace = namespace.unwrap_or_default();
        let cache = self.data_mut().kinds.entry(type_key(api_version, kind)).or_default();
        for (key, value) in labels.entries() {
            cache.by_label.entry((namespace.clone(), key.clone(), value.plain())).or_default().insert(name.clone());
        }
        cache.objects.insert((namespace, name), object);
        Ok(())
    }

    /// Declares that this kind was read, even if none of it was found.
    pub(crate) fn insert_kind(&mut self, api_version: &str, kind: &str) {
        self.data_mut().kinds.entry(type_key(api_version, kind)).or_default();
    }

    pub(crate) fn insert_metadata(&mut self, api_version: &str, kind: &str, object: &RawValue) {
        let mut object = raw::parse_metadata(api_version, kind, object);
        // Of a workload's pods, which are most of a cluster, only the owners are ever asked for.
        if object.controller().is_some_and(|owner| is_builtin_group(group_of(&owner.api_version))) {
            let mut json = object.json().clone();
            take(&mut json["metadata"], "labels");
            take(&mut json["metadata"], "annotations");
            object = Object::new(json);
        }
        if let Ok(raw) = to_raw_value(&object) {
            let objects = self.data_mut().metadata.entry(type_key(api_version, kind)).or_default();
            objects.insert((object.namespace().into(), object.name().into()), raw);
        }
    }

    pub(crate) fn insert_schema(&mut self, api_version: &str, kind: &str, schema: Arc<Value>) {
        self.data_mut().schemas.insert(type_key(api_version, kind), schema);
    }

    pub(crate) fn insert_withheld(&mut self, id: Id, withheld: Withheld) {
        if !withheld.is_empty() {
            self.data_mut().withheld.insert(id, withheld);
        }
    }

    /// Records that a read was made, or why it failed.
    pub(crate) fn mark_tried(&mut self, need: Need, result: Result<(), Unread>) {
        self.data_mut().tried.insert(need, result);
    }

    /// Runs `job`, and also returns what its look-ups found.
    pub(crate) fn record<T>(&self, job: impl FnOnce() -> T) -> (T, Seen) {
        *self.seen.write() = Some(Seen::default());
        (job(), self.seen.write().take().unwrap_or_default())
    }

    pub(crate) fn take_needs(&self) -> BTreeSet<Need> {
        std::mem::take(&mut self.needs.write())
    }

    fn cache(&self, api_version: &str, kind: &str) -> Option<&KindCache> {
        self.data.kinds.get(&type_key(api_version, kind))
    }

    fn was_read(&self, need: &Need) -> bool {
        self.data.tried.get(need).is_some_and(Result::is_ok)
    }

    /// `Ok` if the store holds all that there is for this need. If nobody has tried to read that, the need is noted.
    fn require(&self, need: Need) -> Result<(), Unread> {
        if self.is_from_files {
            if need.query == Query::Schema {
                return Err(Unread::CrdNotInFiles(need.kind));
            }
            if let Query::Named(name) = &need.query
                && let Some(skipped) = self.skipped.iter().find(|skipped| skipped.may_hold(name))
            {
                return Err(Unread::MayBeInSkippedFile(skipped.file.clone()));
            }
            return match self.cache(&need.api_version, &need.kind) {
                Some(_) => Ok(()),
                None => Err(Unread::KindNotInFiles { api_version: need.api_version, kind: need.kind }),
            };
        }
        let is_listed = self.was_read(&need.widened("")) || self.was_read(&need.widened(&need.namespace));
        if is_listed && need.query != Query::Schema {
            return Ok(());
        }
        if let Some(result) = self.data.tried.get(&need) {
            return result.clone();
        }
        self.needs.write().insert(need);
        Err(Unread::Pending)
    }

    pub(crate) fn get(&self, id: &Id) -> Lookup<Object> {
        if release::is_release(id) {
            return match self.newest_release(&id.namespace, &id.name) {
                Ok(Some(secret)) if release::is_current(&secret) => Lookup::Found(release::as_resource(&secret)),
                Ok(_) => Lookup::Absent,
                Err(why) => Lookup::Unknown(why),
            };
        }
        let key = (id.namespace.clone(), id.name.clone());
        let Some(raw) = self.cache(&id.api_version, &id.kind).and_then(|cache| cache.objects.get(&key)) else {
            return self.require(Need::named(id)).map_or_else(Lookup::Unknown, |()| Lookup::Absent);
        };
        if let Some(seen) = self.seen.write().as_mut() {
            seen.objects.insert(id.clone());
        }
        match (raw::parse(&id.api_version, &id.kind, raw), self.data.withheld.get(id)) {
            (Ok(object), Some(withheld)) => Lookup::Found(object.with_withheld(withheld.clone())),
            (Ok(object), None) => Lookup::Found(object),
            (Err(why), _) => Lookup::Unknown(why),
        }
    }

    /// The Secret that holds the newest revision of a Helm release.
    pub(crate) fn newest_release(&self, namespace: &str, name: &str) -> Result<Option<Object>, Unread> {
        Ok(release::newest(self.select("v1", "Secret", namespace, &release::selector(name)?)?))
    }

    /// Going by the labels of their Secrets, whose data is not read.
    fn releases(&self, namespace: &str, selector: &Selector) -> Result<Vec<Id>, Unread> {
        let Some(kind) = self.catalog.find("v1", "Secret") else { return Ok(Vec::new()) };
        let secrets = self.metadata_of(kind, namespace, release::SECRET_PREFIX)?;
        let wanted = secrets.filter(|secret| release::is_current(secret) && selector.matches(secret.labels()));
        let ids: BTreeSet<Id> =
            wanted.map(|secret| release::id(secret.namespace(), secret.labels()["name"].text())).collect();
        Ok(ids.into_iter().collect())
    }

    /// Whether the object exists, if that can be told. One that a list of metadata has shown is not read.
    pub(crate) fn exists(&self, id: &Id) -> Option<bool> {
        let listed = self.data.metadata.get(&type_key(&id.api_version, &id.kind));
        if listed.is_some_and(|objects| objects.contains_key(&(id.namespace.clone(), id.name.clone()))) {
            return Some(true);
        }
        match self.get(id) {
            Lookup::Found(_) => Some(true),
            Lookup::Absent => Some(false),
            Lookup::Unknown(_) => None,
        }
    }

    /// How many objects of a kind the lists of metadata have shown.
    pub(crate) fn count_seen(&self, api_version: &str, kind: &str, namespace: &str) -> usize {
        let Some(objects) = self.data.metadata.get(&type_key(api_version, kind)) else { return 0 };
        let onward = objects.range((namespace.to_owned(), String::new())..);
        onward.take_while(|((within, _), _)| namespace.is_empty() || within == namespace).count()
    }

    /// Whether a look-up is still waiting for a read, so that whatever was worked out from it is provisional.
    pub(crate) fn has_needs(&self) -> bool {
        !self.is_from_files && !self.needs.read().is_empty()
    }

    /// The objects that match, by namespace and name.
    pub(crate) fn select(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        selector: &Selector,
    ) -> Result<Vec<Object>, Unread> {
        let mut objects = Vec::new();
        for id in self.select_ids(api_version, kind, namespace, selector)? {
            match self.get(&id) {
                Lookup::Found(object) => objects.push(object),
                Lookup::Absent => {}
                Lookup::Unknown(why) => return Err(why),
            }
        }
        Ok(objects)
    }

    pub(crate) fn select_ids(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        selector: &Selector,
    ) -> Result<Vec<Id>, Unread> {
        if release::is_kind(api_version, kind) {
            return self.releases(namespace, selector);
        }
        self.require(Need::new(api_version, kind, namespace, Query::Matching(selector.clone())))?;
        let keys = self.cache(api_version, kind).map(|cache| cache.select(namespace, selector)).unwrap_or_default();
        Ok(keys.iter().map(|(namespace, name)| Id::new(api_version, kind, namespace, name)).collect())
    }

    /// Every kind that can belong to something in this namespace, or anywhere.
    pub(crate) fn ownable_kinds(&self, namespace: &str) -> Vec<&Kind> {
        let mut kinds: Vec<&Kind> =
            if self.is_from_files { self.catalog.kinds.iter().collect() } else { self.catalog.stored().collect() };
        kinds.retain(|kind| {
            (kind.namespaced || namespace.is_empty())
                && (kind.is_custom() || !KUBERNETES_OWN.contains(&kind.kind.as_str()))
                && !kind.group().ends_with("metrics.k8s.io")
                && !release::is_kind(&kind.api_version, &kind.kind)
        });
        kinds
    }

    /// The metadata of each object of a kind in whose text `word` occurs.
    pub(crate) fn metadata_of<'a>(
        &'a self,
        kind: &'a Kind,
        namespace: &'a str,
        word: &'a str,
    ) -> Result<impl Iterator<Item = Object> + 'a, Unread> {
        let need = Need::new(&kind.api_version, &kind.kind, namespace, Query::Metadata);
        let is_listed = self.was_read(&need) || self.was_read(&Need { namespace: String::new(), ..need.clone() });
        let objects = if is_listed {
            self.data.metadata.get(&type_key(&kind.api_version, &kind.kind))
        } else {
            self.require(need)?;
            self.cache(&kind.api_version, &kind.kind).map(|cache| &cache.objects)
        };
        let wanted = objects.into_iter().flatten().filter(move |((within, _), raw)| {
            (namespace.is_empty() || within == namespace) && raw.get().contains(word)
        });
        Ok(wanted.map(|(_, raw)| raw::parse_metadata(&kind.api_version, &kind.kind, raw)))
    }

    /// A custom kind's OpenAPI schema. It is absent for a kind that publishes none.
    pub(crate) fn schema(&self, api_version: &str, kind: &str) -> Lookup<Arc<Value>> {
        let key = type_key(api_version, kind);
        let Some(schema) = self.data.schemas.get(&key) else {
            let need = Need::new(api_version, kind, "", Query::Schema);
            return self.require(need).map_or_else(Lookup::Unknown, |()| Lookup::Absent);
        };
        if let Some(seen) = self.seen.write().as_mut() {
            seen.schemas.insert(key, schema.clone());
        }
        Lookup::Found(schema.clone())
    }
}

impl KindCache {
    /// The namespace and name of each object that matches.
    fn select(&self, namespace: &str, selector: &Selector) -> Vec<(String, String)> {
        let labelled = selector
            .required_labels()
            .into_iter()
            .map(|(key, value)| self.by_label.get(&(namespace.into(), key.into(), value.into())));
        let fewest = labelled.min_by_key(|names| names.map_or(0, BTreeSet::len));
        let mut keys: Vec<(String, String)> = match fewest {
            Some(names) if !namespace.is_empty() => {
                names.into_iter().flatten().map(|name| (namespace.into(), name.clone())).collect()
            }
            _ => {
                let onward = self.objects.range((namespace.to_owned(), String::new())..).map(|(key, _)| key);
                onward.take_while(|(within, _)| namespace.is_empty() || within == namespace).cloned().collect()
            }
        };
        if !selector.is_empty() {
            keys.retain(|key| {
                let filed = serde_json::from_str::<Filed>(self.objects[key].get());
                filed.is_ok_and(|filed| selector.matches(&filed.metadata.labels))
            });
        }
        keys
    }
}
