//! The objects of one kind, by namespace and name. They stay JSON text until they are asked for.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::id::{group_of, is_builtin_group};
use super::json::Json;
use super::raw::{Members, Parts, RawObject, is_record_annotation};
use super::selector::Selector;
use super::withheld::MASK;

pub(crate) struct CachedObject {
    pub namespace: String,
    name: String,
    stored: Stored,
}

#[derive(Clone)]
pub(super) struct Stored {
    pub(super) raw: RawObject,
    /// Whether the object is known to belong to built-in objects alone, as a Deployment's pod does.
    pub(super) is_part_of_builtin: bool,
}

#[derive(Deserialize)]
struct Labels {
    #[serde(default)]
    labels: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Owner {
    api_version: String,
}

impl CachedObject {
    /// Saves memory for an object whose metadata has been listed before.
    pub(super) fn share_with(&mut self, listed: &KindCache) {
        if let Some(other) = listed.get(&self.namespace, &self.name) {
            self.stored.raw.share_with(&other.raw);
        }
    }

    /// `None` if the object has no name.
    pub(crate) fn of_object(parts: Parts) -> Option<Self> {
        Some(Self {
            namespace: parts.metadata.parse("namespace").unwrap_or_default(),
            name: parts.metadata.parse("name")?,
            stored: Stored {
                raw: parts.into(),
                is_part_of_builtin: false,
            },
        })
    }

    /// Keeps only the metadata, and of that only what is ever asked for.
    pub(crate) fn of_metadata(api_version: &str, kind: &str, parts: Parts) -> Option<Self> {
        let owners: Vec<Owner> = parts.metadata.parse("ownerReferences").unwrap_or_default();
        let is_builtin = |api_version: &str| is_builtin_group(group_of(api_version));
        let is_part_of_builtin = is_builtin(api_version)
            && kind != "Secret"
            && !owners.is_empty()
            && owners.iter().all(|owner| is_builtin(&owner.api_version));
        let annotations;
        let mut kept = Parts {
            rest: Members::default(),
            ..parts
        };
        if is_part_of_builtin {
            // Of a workload's pods, which are most of a cluster, only the owners are asked for.
            kept.metadata.remove("labels");
            kept.metadata.remove("annotations");
            kept.managed_fields = None;
        } else if let Some(all) = kept.metadata.parse("annotations") {
            annotations = without_records(all)?;
            kept.metadata.replace("annotations", &annotations);
        }
        let mut object = Self::of_object(kept)?;
        object.stored.is_part_of_builtin = is_part_of_builtin;
        Some(object)
    }
}

fn without_records(annotations: BTreeMap<String, &RawValue>) -> Option<String> {
    let mask = to_raw_value(MASK).ok()?;
    let mut annotations = annotations;
    for (key, value) in &mut annotations {
        if is_record_annotation(key, value.get()) {
            *value = &mask;
        }
    }
    serde_json::to_string(&annotations).ok()
}

/// Names by label and value.
type LabelIndex = HashMap<(String, String), Vec<String>>;

#[derive(Clone, Default)]
struct Namespace {
    objects: BTreeMap<String, Stored>,
    /// Built when a selector first needs it.
    by_label: OnceLock<LabelIndex>,
}

#[derive(Clone, Default)]
pub(super) struct KindCache(BTreeMap<String, Namespace>);

impl Stored {
    pub(super) fn labels(&self) -> Value {
        let parsed = serde_json::from_str::<Labels>(self.raw.metadata());
        parsed.map(|metadata| metadata.labels).unwrap_or_default()
    }
}

impl Namespace {
    fn index_labels(&self) -> LabelIndex {
        let mut index = LabelIndex::new();
        for (name, stored) in &self.objects {
            for (key, value) in stored.labels().entries() {
                index
                    .entry((key.clone(), value.plain()))
                    .or_default()
                    .push(name.clone());
            }
        }
        index
    }

    /// The names of the objects that have the rarest of the labels that `selector` requires. `None` if it requires no
    /// label.
    fn candidates(&self, selector: &Selector) -> Option<&[String]> {
        selector
            .required_labels()
            .into_iter()
            .map(|(key, value)| self.names_with_label(key, value))
            .min_by_key(|names| names.len())
    }

    fn names_with_label(&self, key: &str, value: &str) -> &[String] {
        let index = self.by_label.get_or_init(|| self.index_labels());
        index.get(&(key.into(), value.into())).map_or(&[][..], Vec::as_slice)
    }
}

impl KindCache {
    pub(super) fn insert(&mut self, object: CachedObject) {
        let namespace = self.0.entry(object.namespace).or_default();
        namespace.by_label.take();
        namespace.objects.insert(object.name, object.stored);
    }

    pub(super) fn get(&self, namespace: &str, name: &str) -> Option<&Stored> {
        self.0.get(namespace)?.objects.get(name)
    }

    /// The objects of one namespace, or of all namespaces if `namespace` is empty.
    fn namespaces(&self, namespace: &str) -> impl Iterator<Item = (&String, &Namespace)> + use<'_> {
        let last = if namespace.is_empty() {
            Bound::Unbounded
        } else {
            Bound::Included(namespace)
        };
        self.0.range::<str, _>((Bound::Included(namespace), last))
    }

    /// The namespace, name and text of each object whose name starts with `stem`.
    pub(super) fn starting_with<'a, 's>(
        &'a self,
        namespace: &str,
        stem: &'s str,
    ) -> impl Iterator<Item = (&'a str, &'a str, &'a Stored)> + use<'a, 's> {
        self.namespaces(namespace).flat_map(move |(namespace, within)| {
            let onward = within
                .objects
                .range::<str, _>((Bound::Included(stem), Bound::Unbounded));
            let matching = onward.take_while(move |(name, _)| name.starts_with(stem));
            matching.map(move |(name, stored)| (namespace.as_str(), name.as_str(), stored))
        })
    }

    /// The namespace and name of each object that matches.
    pub(super) fn select(&self, namespace: &str, selector: &Selector) -> Vec<(&str, &str)> {
        let mut found = Vec::new();
        for (namespace, within) in self.namespaces(namespace) {
            let names: Vec<&String> = match within.candidates(selector) {
                Some(names) => names.iter().collect(),
                None => within.objects.keys().collect(),
            };
            for name in names {
                if selector.is_empty() || selector.matches(&within.objects[name].labels()) {
                    found.push((namespace.as_str(), name.as_str()));
                }
            }
        }
        found
    }
}
