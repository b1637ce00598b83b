//! The objects that have been read, and what is known about those that have not.
//!
//! A look-up for something that nobody has tried to read yet answers `Unknown` and leaves a [`Need`] behind. The engine
//! meets the needs and asks again, so the logic that does the asking stays free of I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Context;
use foldhash::HashMap;
use parking_lot::RwLock;
use serde_json::Value;
use serde_json::value::RawValue;

use super::cursor::Cursor;
use super::id::Id;
use super::json::Json;
use super::kind_cache::{CachedObject, KindCache, Stored};
use super::kinds::{Catalog, Kind};
use super::path::Path;
use super::raw::{Parts, RawObject};
use super::release;
use super::selector::Selector;
use super::skipped::Skipped;
use super::stored::Object;
use super::unread::Unread;
use super::withheld::Withheld;
use crate::object::collected::Collected;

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
    /// The objects that have this value in this field, which the server must be able to select by.
    Where(&'static str, String),
    /// The end of a container's log. The need's kind is `Pod`.
    Log(LogName),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LogName {
    pub pod: String,
    pub container: String,
    /// Whether this is the log of the container's last run, and not of the present one.
    pub is_previous: bool,
}

/// How much of the end of a log is kept.
pub(crate) const MAX_LOG_BYTES: usize = 1 << 20;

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
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: namespace.into(),
            query,
        }
    }

    pub(crate) fn named(id: &Id) -> Self {
        Self::new(&id.api_version, &id.kind, &id.namespace, Query::Named(id.name.clone()))
    }

    /// The namespace and name of the one object that this need is for.
    pub(crate) fn place(&self) -> Option<(&str, &str)> {
        match &self.query {
            Query::Named(name) => Some((&self.namespace, name)),
            _ => None,
        }
    }

    /// Whether this need asks for every object of a kind, whole or as metadata.
    pub(crate) fn is_for_all(&self) -> bool {
        self.query == Query::Metadata || self.query == Query::Matching(Selector::default())
    }

    /// Everything of this kind in `namespace`.
    pub(crate) fn widened(&self, namespace: &str) -> Self {
        Self::new(
            &self.api_version,
            &self.kind,
            namespace,
            Query::Matching(Selector::default()),
        )
    }
}

/// Kinds that only Kubernetes and its drivers make. Some have an object for each Service, volume or node.
const KUBERNETES_OWN: [&str; 9] = [
    "ComponentStatus",
    "CSINode",
    "CSIStorageCapacity",
    "Event",
    "Eviction",
    "IPAddress",
    "PodCertificateRequest",
    "ResourceSlice",
    "VolumeAttachment",
];

/// An apiVersion and a kind.
type TypeKey = (String, String);

fn type_key(api_version: &str, kind: &str) -> TypeKey {
    (api_version.into(), kind.into())
}

/// What look-ups have found.
#[derive(Default)]
pub(crate) struct Seen {
    pub objects: BTreeSet<Id>,
    pub schemas: BTreeMap<TypeKey, Arc<Value>>,
}

#[derive(Clone, Default)]
struct Data {
    kinds: HashMap<TypeKey, KindCache>,
    schemas: HashMap<TypeKey, Arc<Value>>,
    /// The objects that came from lists of metadata.
    metadata: HashMap<TypeKey, KindCache>,
    withheld: HashMap<Id, Withheld>,
    /// By namespace and name.
    logs: HashMap<(String, LogName), Arc<str>>,
    /// Each read that was tried, and how it ended.
    tried: HashMap<Need, Result<(), Unread>>,
}

#[derive(Default)]
pub(crate) struct Store {
    pub catalog: Arc<Catalog>,
    pub skipped: Arc<Vec<Skipped>>,
    pub collected: Arc<Collected>,
    data: Arc<Data>,
    /// Nothing more can be read from files, so a kind that they lack is unknown.
    is_from_files: bool,
    /// Set while look-ups are being recorded.
    seen: RwLock<Option<Seen>>,
    needs: RwLock<BTreeSet<Need>>,
}

impl Store {
    pub(crate) fn for_cluster(catalog: Arc<Catalog>) -> Self {
        Self {
            catalog,
            ..Self::default()
        }
    }

    pub(crate) fn for_files(catalog: Arc<Catalog>) -> Self {
        Self {
            catalog,
            is_from_files: true,
            ..Self::default()
        }
    }

    /// A store with the same objects for another thread. Look-ups in the fork leave their needs in the fork.
    pub(crate) fn fork(&self) -> Self {
        Self {
            catalog: self.catalog.clone(),
            data: self.data.clone(),
            skipped: self.skipped.clone(),
            collected: self.collected.clone(),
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

    pub(crate) fn insert(&mut self, api_version: &str, kind: &str, object: &RawValue) -> anyhow::Result<()> {
        let object = Cursor::read(object.get(), Parts::cut).and_then(CachedObject::of_object);
        self.insert_all(api_version, kind, [object.context("an object has no name")?]);
        Ok(())
    }

    /// Even with no objects, this declares that the kind was read.
    pub(crate) fn insert_all(
        &mut self,
        api_version: &str,
        kind: &str,
        objects: impl IntoIterator<Item = CachedObject>,
    ) {
        let data = self.data_mut();
        let key = type_key(api_version, kind);
        let listed = data.metadata.get(&key);
        let cache = data.kinds.entry(key).or_default();
        for mut object in objects {
            if let Some(listed) = listed {
                object.share_with(listed);
            }
            cache.insert(object);
        }
    }

    pub(crate) fn insert_metadata(&mut self, api_version: &str, kind: &str, objects: Vec<CachedObject>) {
        let cache = self.data_mut().metadata.entry(type_key(api_version, kind)).or_default();
        objects.into_iter().for_each(|object| cache.insert(object));
    }

    pub(crate) fn insert_schema(&mut self, api_version: &str, kind: &str, schema: Arc<Value>) {
        self.data_mut().schemas.insert(type_key(api_version, kind), schema);
    }

    /// Keeps the whole lines among the last [`MAX_LOG_BYTES`] of a log.
    pub(crate) fn insert_log(&mut self, namespace: &str, name: LogName, log: &[u8]) {
        let mut end = &log[log.len().saturating_sub(MAX_LOG_BYTES)..];
        if end.len() < log.len() {
            end = &end[end.iter().position(|byte| *byte == b'\n').unwrap_or(end.len())..];
        }
        self.data_mut()
            .logs
            .insert((namespace.into(), name), encoding_rs::UTF_8.decode(end).0.into());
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

    pub(crate) fn tried(&self) -> impl Iterator<Item = &Need> {
        self.data.tried.keys()
    }

    /// Runs `job`, and also returns what its look-ups found.
    pub(crate) fn record<T>(&self, job: impl FnOnce() -> T) -> (T, Seen) {
        *self.seen.write() = Some(Seen::default());
        (job(), self.seen.write().take().unwrap_or_default())
    }

    pub(crate) fn take_needs(&self) -> BTreeSet<Need> {
        std::mem::take(&mut self.needs.write())
    }

    /// Asks for needs that a fork of this store has left. Returns false, and asks for nothing, if any has been met since.
    pub(crate) fn renew_needs(&self, needs: &BTreeSet<Need>) -> bool {
        let are_open = needs.iter().all(|need| self.outcome_of(need).is_none());
        if are_open {
            self.needs.write().extend(needs.iter().cloned());
        }
        are_open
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
                Some(_) if need.place().is_some() && !self.collected.covers(&need.kind, &need.namespace) => {
                    Err(Unread::NotCollected(need.kind))
                }
                Some(_) => Ok(()),
                None => Err(Unread::KindNotInFiles {
                    api_version: need.api_version,
                    kind: need.kind,
                }),
            };
        }
        self.outcome_of(&need).unwrap_or_else(|| {
            self.needs.write().insert(need);
            Err(Unread::Pending)
        })
    }

    /// How the read for this need ended, or a list that covers it. `None` if nobody has tried either.
    fn outcome_of(&self, need: &Need) -> Option<Result<(), Unread>> {
        let is_listed = self.was_read(&need.widened("")) || self.was_read(&need.widened(&need.namespace));
        if is_listed && !matches!(need.query, Query::Schema | Query::Log(_)) {
            return Some(Ok(()));
        }
        self.data.tried.get(need).cloned()
    }

    pub(crate) fn get(&self, id: &Id) -> Lookup<Object> {
        if release::is_release(id) {
            return match self.newest_release(&id.namespace, &id.name) {
                Ok(Some(secret)) if release::is_current(&secret) => Lookup::Found(release::as_resource(&secret)),
                Ok(_) => Lookup::Absent,
                Err(why) => Lookup::Unknown(why),
            };
        }
        let Some(Stored { raw, .. }) = self.stored(id) else {
            return self
                .require(Need::named(id))
                .map_or_else(Lookup::Unknown, |()| Lookup::Absent);
        };
        if let Some(seen) = self.seen.write().as_mut() {
            seen.objects.insert(id.clone());
        }
        match (raw.parse(&id.api_version, &id.kind), self.data.withheld.get(id)) {
            (Ok(object), Some(withheld)) => Lookup::Found(object.with_withheld(withheld.clone())),
            (Ok(object), None) => Lookup::Found(object),
            (Err(why), _) => Lookup::Unknown(why),
        }
    }

    /// Leaves the need that [`Self::get`] would, for an object that is sure to be wanted in a later round.
    pub(crate) fn ask_for(&self, id: &Id) {
        if self.stored(id).is_none() {
            let _ = self.require(Need::named(id));
        }
    }

    fn stored(&self, id: &Id) -> Option<&Stored> {
        self.cache(&id.api_version, &id.kind)?.get(&id.namespace, &id.name)
    }

    /// The Secret that holds the newest revision of a Helm release, or the ConfigMap under `HELM_DRIVER=configmap`.
    pub(crate) fn newest_release(&self, namespace: &str, name: &str) -> Result<Option<Object>, Unread> {
        let in_secret = self.newest_release_in("Secret", namespace, name);
        if matches!(in_secret, Ok(Some(_)) | Err(Unread::Pending)) {
            return in_secret;
        }
        match self.newest_release_in("ConfigMap", namespace, name) {
            in_config_map @ (Ok(Some(_)) | Err(Unread::Pending)) => in_config_map,
            Ok(None) | Err(_) => in_secret,
        }
    }

    fn newest_release_in(&self, kind: &str, namespace: &str, name: &str) -> Result<Option<Object>, Unread> {
        let selector = release::selector(&[name])?;
        // For a search by label, the server goes through every Secret of the namespace.
        if let Some(listed) = self.listed("v1", kind, namespace) {
            let stem = release::secret_stem(name);
            let revisions = listed
                .starting_with(namespace, &stem)
                .map(|(_, name, stored)| (name, stored.labels()));
            let current = revisions.filter(|(_, labels)| selector.matches(labels));
            let Some((name, _)) = current.max_by_key(|(_, labels)| release::version(labels)) else {
                return Ok(None);
            };
            match self.get(&Id::new("v1", kind, namespace, name)) {
                Lookup::Found(secret) => return Ok(Some(secret)),
                Lookup::Unknown(Unread::Pending) => return Err(Unread::Pending),
                Lookup::Absent | Lookup::Unknown(_) => {}
            }
        }
        let secrets = self.select("v1", kind, namespace, &selector)?;
        Ok(secrets
            .into_iter()
            .max_by_key(|secret| release::version(secret.labels())))
    }

    /// The Helm releases, found by the labels of their Secrets and ConfigMaps. No release's data is read.
    fn releases(&self, namespace: &str, selector: &Selector) -> Result<Vec<Id>, Unread> {
        let [in_secrets, in_config_maps] =
            ["Secret", "ConfigMap"].map(|kind| self.releases_in(kind, namespace, selector));
        match (in_secrets, in_config_maps) {
            (Ok(first), Ok(second)) => Ok(first
                .into_iter()
                .chain(second)
                .collect::<BTreeSet<Id>>()
                .into_iter()
                .collect()),
            (Err(Unread::KindNotInFiles { .. }), Ok(ids)) if !ids.is_empty() => Ok(ids),
            (Err(why), _) | (_, Err(why @ Unread::Pending)) => Err(why),
            (Ok(ids), Err(_)) => Ok(ids),
        }
    }

    fn releases_in(&self, kind: &str, namespace: &str, selector: &Selector) -> Result<Vec<Id>, Unread> {
        let Some(kind) = self.catalog.find("v1", kind) else {
            return Ok(Vec::new());
        };
        let secrets = self.metadata_of(kind, namespace, release::SECRET_PREFIX)?;
        let wanted = secrets.filter(|secret| release::is_current(secret) && selector.matches(secret.labels()));
        let ids: BTreeSet<Id> = wanted
            .map(|secret| release::id(secret.namespace(), secret.labels()["name"].text()))
            .collect();
        Ok(ids.into_iter().collect())
    }

    /// Whether the object exists, if that can be told. An object that a list of metadata has shown is not read again.
    pub(crate) fn exists(&self, id: &Id) -> Option<bool> {
        if self.listed_metadata(id).is_some() {
            return Some(true);
        }
        match self.get(id) {
            Lookup::Found(_) => Some(true),
            Lookup::Absent => Some(false),
            Lookup::Unknown(_) => None,
        }
    }

    /// The metadata of a kind, if that has been listed for this namespace.
    fn listed(&self, api_version: &str, kind: &str, namespace: &str) -> Option<&KindCache> {
        let was_listed = |namespace| self.was_read(&Need::new(api_version, kind, namespace, Query::Metadata));
        self.data
            .metadata
            .get(&type_key(api_version, kind))
            .filter(|_| was_listed("") || was_listed(namespace))
    }

    /// The namespace and name of each object whose metadata alone has been read. `None` if that was not listed.
    pub(crate) fn unread_names(&self, api_version: &str, kind: &str, namespace: &str) -> Option<Vec<(&str, &str)>> {
        let read = self.cache(api_version, kind);
        let mut names = self
            .listed(api_version, kind, namespace)?
            .select(namespace, &Selector::default());
        names.retain(|(namespace, name)| read.is_none_or(|read| read.get(namespace, name).is_none()));
        Some(names)
    }

    /// Like [`Self::unread_names`], for the Secrets of Helm's current releases.
    pub(crate) fn unread_releases(&self, namespace: &str) -> Option<Vec<(&str, &str)>> {
        let listed = self.listed("v1", "Secret", namespace)?;
        let current = release::current_ones();
        let mut names = self.unread_names("v1", "Secret", namespace)?;
        names.retain(|(namespace, name)| {
            listed
                .get(namespace, name)
                .is_some_and(|stored| current.matches(&stored.labels()))
        });
        Some(names)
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
        self.require(Need::new(
            api_version,
            kind,
            namespace,
            Query::Matching(selector.clone()),
        ))?;
        let keys = self
            .cache(api_version, kind)
            .map(|cache| cache.select(namespace, selector))
            .unwrap_or_default();
        Ok(keys
            .iter()
            .map(|(namespace, name)| Id::new(api_version, kind, namespace, name))
            .collect())
    }

    /// The objects that have `value` in `field`, such as the Events whose `type` is `Warning`.
    pub(crate) fn select_where(
        &self,
        kind: &str,
        namespace: &str,
        field: &'static str,
        value: &str,
    ) -> Result<Vec<Object>, Unread> {
        self.require(Need::new("v1", kind, namespace, Query::Where(field, value.into())))?;
        let all = self
            .cache("v1", kind)
            .map(|cache| cache.select(namespace, &Selector::default()))
            .unwrap_or_default();
        let objects = all
            .iter()
            .filter_map(|(namespace, name)| self.get(&Id::new("v1", kind, namespace, name)).found());
        let path = Path::dotted(field);
        Ok(objects
            .filter(|object| path.get(object).is_some_and(|own| own == value))
            .collect())
    }

    /// `Ok(None)` if the files do not hold the log.
    pub(crate) fn log(&self, namespace: &str, name: LogName) -> Result<Option<Arc<str>>, Unread> {
        if !self.is_from_files {
            self.require(Need::new("v1", "Pod", namespace, Query::Log(name.clone())))?;
        }
        Ok(self.data.logs.get(&(namespace.into(), name)).cloned())
    }

    /// Whether the object, or at least its metadata, has been read. This leaves no need behind.
    pub(crate) fn has_seen(&self, id: &Id) -> bool {
        self.stored(id).is_some() || self.listed_metadata(id).is_some()
    }

    fn listed_metadata(&self, id: &Id) -> Option<&Stored> {
        let cache = self.data.metadata.get(&type_key(&id.api_version, &id.kind))?;
        cache.get(&id.namespace, &id.name)
    }

    /// The object, or at least its metadata, if either has been read. This leaves no need behind.
    pub(crate) fn peek(&self, id: &Id) -> Option<Object> {
        if self.stored(id).is_some() {
            return self.get(id).found();
        }
        let listed = self.listed_metadata(id)?;
        Some(listed.raw.parse_metadata(&id.api_version, &id.kind))
    }

    /// The objects of one namespace whose names start with `stem`.
    pub(crate) fn ids_starting_with(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        stem: &str,
    ) -> Result<Vec<Id>, Unread> {
        self.require(Need::new(
            api_version,
            kind,
            namespace,
            Query::Matching(Selector::default()),
        ))?;
        let found = self
            .cache(api_version, kind)
            .into_iter()
            .flat_map(|cache| cache.starting_with(namespace, stem));
        Ok(found
            .map(|(namespace, name, _)| Id::new(api_version, kind, namespace, name))
            .collect())
    }

    /// Every kind that can belong to something in this namespace, or anywhere.
    pub(crate) fn ownable_kinds(&self, namespace: &str) -> Vec<&Kind> {
        let mut kinds: Vec<&Kind> = if self.is_from_files {
            self.catalog.kinds.iter().collect()
        } else {
            self.catalog.stored().collect()
        };
        kinds.retain(|kind| {
            (kind.namespaced || namespace.is_empty())
                && (kind.is_custom() || !KUBERNETES_OWN.contains(&kind.kind.as_str()))
                && !kind.group().ends_with("metrics.k8s.io")
                && !release::is_kind(&kind.api_version, &kind.kind)
        });
        kinds
    }

    /// Whether the list of the kind's metadata has this object. No request is made for the object itself.
    pub(crate) fn is_listed(&self, kind: &Kind, id: &Id) -> bool {
        self.with_metadata(kind, &id.namespace).is_ok() && self.has_seen(id)
    }

    /// The metadata of each object of a kind in whose metadata `word` occurs, outside the managedFields.
    pub(crate) fn metadata_of<'a>(
        &'a self,
        kind: &'a Kind,
        namespace: &'a str,
        word: &'a str,
    ) -> Result<impl Iterator<Item = Object> + 'a, Unread> {
        let wanted = self
            .with_metadata(kind, namespace)?
            .filter(move |stored| stored.raw.metadata().contains(word));
        Ok(wanted.map(|stored| stored.raw.parse_metadata(&kind.api_version, &kind.kind)))
    }

    /// The text of each object of a kind that may belong to a custom resource itself, and not through a built-in object.
    pub(crate) fn possible_children(&self, kind: &Kind, namespace: &str) -> Result<Vec<&RawObject>, Unread> {
        let wanted = self
            .with_metadata(kind, namespace)?
            .filter(|stored| !stored.is_part_of_builtin);
        Ok(wanted.map(|stored| &stored.raw).collect())
    }

    fn with_metadata(&self, kind: &Kind, namespace: &str) -> Result<impl Iterator<Item = &Stored> + use<'_>, Unread> {
        let mut cache = self.listed(&kind.api_version, &kind.kind, namespace);
        if cache.is_none() {
            self.require(Need::new(&kind.api_version, &kind.kind, namespace, Query::Metadata))?;
            cache = self.cache(&kind.api_version, &kind.kind);
        }
        Ok(cache
            .map(|cache| cache.starting_with(namespace, ""))
            .into_iter()
            .flatten()
            .map(|(_, _, stored)| stored))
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
