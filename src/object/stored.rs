//! An object that a server or a file holds, with its metadata and its writers parsed once.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::id::Id;
use super::json::{Json, take};
use super::managed_fields::{Entry, OUR_MANAGER};
use super::managers::{ManagedText, Manager};
use super::metadata::{labels_of, owners_of};
use super::withheld::Withheld;

/// Cheap to clone. It dereferences to its JSON, without `metadata.managedFields`.
#[derive(Clone, Debug)]
pub(crate) struct Object(Arc<Content>);

#[derive(Clone, Debug)]
struct Content {
    json: Value,
    id: Id,
    owners: Vec<OwnerReference>,
    raw_managed_fields: Option<Arc<ManagedText>>,
    /// The fields matter only if the object differs, so they are parsed on first use.
    managed_fields: OnceLock<Vec<Entry>>,
    withheld: Withheld,
}

impl Object {
    pub(crate) fn new(mut json: Value) -> Self {
        let managed_fields = json
            .get_mut("metadata")
            .and_then(|metadata| take(metadata, "managedFields"));
        Self::from_parts(json, managed_fields.map(|entries| Arc::new((&entries).into())))
    }

    /// `json` must have no managedFields of its own.
    pub(super) fn from_parts(json: Value, raw_managed_fields: Option<Arc<ManagedText>>) -> Self {
        Self(Arc::new(Content {
            id: Id::of(&json),
            owners: owners_of(&json),
            json,
            raw_managed_fields,
            managed_fields: OnceLock::new(),
            withheld: Withheld::default(),
        }))
    }

    /// An object of which only the identity is known.
    pub(crate) fn named(id: &Id) -> Self {
        let metadata = serde_json::json!({"name": id.name, "namespace": id.namespace});
        Self::new(serde_json::json!({"apiVersion": id.api_version, "kind": id.kind, "metadata": metadata}))
    }

    /// This object's id with no content at all, which takes little memory.
    pub(crate) fn emptied(&self) -> Self {
        let mut empty = Self::from_parts(Value::Null, None);
        Arc::make_mut(&mut empty.0).id = self.id().clone();
        empty
    }

    /// An object with other content, and the same managedFields.
    pub(crate) fn with_json(&self, json: Value) -> Self {
        Self::from_parts(json, self.0.raw_managed_fields.clone())
    }

    pub(crate) fn with_withheld(mut self, withheld: Withheld) -> Self {
        Arc::make_mut(&mut self.0).withheld = withheld;
        self
    }

    pub(crate) fn json(&self) -> &Value {
        &self.0.json
    }

    /// The whole object, as the server would print it.
    pub(crate) fn to_json_with_managed_fields(&self) -> Value {
        let mut whole = self.0.json.clone();
        if self.0.raw_managed_fields.is_some() {
            whole["metadata"]["managedFields"] = self.managed_fields_json();
        }
        whole
    }

    pub(crate) fn id(&self) -> &Id {
        &self.0.id
    }

    pub(crate) fn name(&self) -> &str {
        &self.0.id.name
    }

    /// Empty for a cluster-scoped object.
    pub(crate) fn namespace(&self) -> &str {
        &self.0.id.namespace
    }

    /// The uid, which is empty only in a file that was written by hand.
    pub(crate) fn uid(&self) -> &str {
        self["metadata"]["uid"].text()
    }

    pub(crate) fn resource_version(&self) -> &str {
        self["metadata"]["resourceVersion"].text()
    }

    pub(crate) fn labels(&self) -> &Value {
        labels_of(self)
    }

    pub(crate) fn annotations(&self) -> &Value {
        &self["metadata"]["annotations"]
    }

    pub(crate) fn finalizers(&self) -> Vec<&str> {
        self["metadata"]["finalizers"].items().iter().map(Json::text).collect()
    }

    pub(crate) fn conditions(&self) -> &[Value] {
        self["status"]["conditions"].items()
    }

    pub(crate) fn created(&self) -> Option<Timestamp> {
        self["metadata"]["creationTimestamp"].time()
    }

    pub(crate) fn generation(&self) -> i64 {
        self["metadata"]["generation"].int()
    }

    /// Whether the spec is still the one that the object was created with.
    pub(crate) fn is_first_generation(&self) -> bool {
        self.generation() == 1
    }

    pub(crate) fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    pub(crate) fn is_finished_pod(&self) -> bool {
        self.id().is(&["Pod"]) && matches!(self["status"]["phase"].text(), "Succeeded" | "Failed")
    }

    pub(crate) fn is_ready_pod(&self) -> bool {
        let is_ready = |condition: &Value| condition["type"] == "Ready" && condition["status"] == "True";
        !self.is_terminating() && self.conditions().iter().any(is_ready)
    }

    pub(crate) fn owners(&self) -> &[OwnerReference] {
        &self.0.owners
    }

    pub(crate) fn controller(&self) -> Option<&OwnerReference> {
        self.owners().iter().find(|owner| owner.controller == Some(true))
    }

    pub(crate) fn is_owned_by(&self, owner: &Self) -> bool {
        self.owners().iter().any(|reference| owner.is_target_of(reference))
    }

    /// Owners match by uid, and by kind and name only where a uid is missing.
    pub(crate) fn is_target_of(&self, reference: &OwnerReference) -> bool {
        let uid = self.uid();
        if reference.uid.is_empty() || uid.is_empty() {
            reference.kind == self.id().kind && reference.name == self.name()
        } else {
            reference.uid == uid
        }
    }

    /// Who wrote which fields. Empty for a file that was saved without `--show-managed-fields`.
    pub(crate) fn managed_fields(&self) -> &[Entry] {
        self.0
            .managed_fields
            .get_or_init(|| self.managed_fields_json().items().iter().map(Entry::parse).collect())
    }

    /// The entries of those who wrote anything but the status.
    pub(crate) fn content_writers(&self) -> impl Iterator<Item = &Entry> {
        self.managed_fields().iter().filter(|entry| !entry.is_on_status())
    }

    /// The managers in managedFields, without their fields, which take most of the time to parse.
    pub(crate) fn managers(&self) -> &[Manager] {
        self.0.raw_managed_fields.as_ref().map_or(&[], |raw| &raw.managers)
    }

    pub(crate) fn managed_fields_json(&self) -> Value {
        let raw = self.0.raw_managed_fields.as_ref();
        raw.and_then(|raw| serde_json::from_str(&raw.text).ok())
            .unwrap_or_default()
    }

    /// Whether a repair has left fields under our own manager's name.
    pub(crate) fn has_our_fields(&self) -> bool {
        self.managers().iter().any(|manager| &*manager.name == OUR_MANAGER)
    }

    /// The values that a snapshot left out. Nothing is withheld from an object that comes from a cluster.
    pub(crate) fn withheld(&self) -> &Withheld {
        &self.0.withheld
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0.json
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json_with_managed_fields().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::new)
    }
}
