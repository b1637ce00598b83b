//! Parses as much of an object's JSON text as is needed.

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::json::Json;
use super::metadata::is_record;
use super::stored::Object;
use super::unread::Unread;
use super::withheld::MASK;

const MAX_ANNOTATION: usize = 400;

/// Whether an annotation may hold a copy of the object. Any long annotation counts. A list of metadata need only show
/// that such an annotation exists.
pub(super) fn is_record_annotation(key: &str, value: &str) -> bool {
    is_record(key) || value.len() > MAX_ANNOTATION
}

/// The items of a built-in kind's list come without their type, so the caller gives it.
pub(crate) fn parse(api_version: &str, kind: &str, raw: &RawValue) -> Result<Object, Unread> {
    let Whole { mut fields, metadata } = serde_json::from_str(raw.get()).map_err(|_| Unread::TooDeep(kind.into()))?;
    fields.insert("apiVersion".into(), api_version.into());
    fields.insert("kind".into(), kind.into());
    fields.insert("metadata".into(), metadata.fields.into());
    Ok(Object::from_parts(fields.into(), metadata.managed_fields))
}

/// An object's metadata alone, without the copies of the object that annotations may hold.
pub(crate) fn parse_metadata(api_version: &str, kind: &str, raw: &RawValue) -> Object {
    let mut metadata = serde_json::from_str::<MetadataOnly>(raw.get())
        .unwrap_or_default()
        .metadata;
    if let Some(Value::Object(annotations)) = metadata.fields.get_mut("annotations") {
        for (key, value) in annotations {
            if is_record_annotation(key, value.text()) {
                *value = MASK.into();
            }
        }
    }
    let mut object = json!({"apiVersion": api_version, "kind": kind});
    object["metadata"] = metadata.fields.into();
    Object::from_parts(object, metadata.managed_fields)
}

#[derive(Default, Deserialize)]
struct MetadataOnly {
    metadata: Metadata,
}

/// A whole object, with its metadata apart. serde's `flatten` could derive this struct and `Metadata`, but would copy
/// every value twice.
#[derive(Default)]
struct Whole {
    metadata: Metadata,
    fields: Map<String, Value>,
}

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Whole {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        while let Some(key) = access.next_key::<String>()? {
            if key == "metadata" {
                self.metadata = access.next_value()?;
            } else {
                self.fields.insert(key, access.next_value()?);
            }
        }
        Ok(self)
    }
}

#[derive(Default)]
struct Metadata {
    fields: Map<String, Value>,
    managed_fields: Option<Box<RawValue>>,
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Metadata {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object's metadata")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        while let Some(key) = access.next_key::<String>()? {
            if key == "managedFields" {
                self.managed_fields = Some(access.next_value()?);
            } else {
                self.fields.insert(key, access.next_value()?);
            }
        }
        Ok(self)
    }
}
