//! An object as JSON text, which takes a tenth of the memory of a parsed one.
//!
//! The text is cut once into the metadata, the managedFields and the rest. Each reader then goes through only the parts
//! that it needs.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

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

#[derive(Clone)]
pub(crate) struct RawObject {
    /// Without the managedFields.
    metadata: Box<str>,
    managed_fields: Option<Arc<RawValue>>,
    /// Without the type. The items of a built-in kind's list come without theirs, so a reader always gives it.
    rest: Box<str>,
}

impl RawObject {
    /// The text of the metadata, without the managedFields.
    pub(super) fn metadata(&self) -> &str {
        &self.metadata
    }

    /// Keeps one copy of the managedFields, if `other` has the same. They are most of an object's metadata.
    pub(super) fn share_with(&mut self, other: &Self) {
        let [own, theirs] = [&*self, other].map(|object| object.managed_fields.as_deref().map(RawValue::get));
        if own == theirs {
            self.managed_fields.clone_from(&other.managed_fields);
        }
    }

    pub(crate) fn parse(&self, api_version: &str, kind: &str) -> Result<Object, Unread> {
        let parse = |text| serde_json::from_str(text).map_err(|_| Unread::TooDeep(kind.into()));
        Ok(self.assemble(api_version, kind, parse(&self.metadata)?, parse(&self.rest)?))
    }

    /// The metadata alone, without the copies of the object that annotations may hold.
    pub(crate) fn parse_metadata(&self, api_version: &str, kind: &str) -> Object {
        let mut metadata: Map<String, Value> = serde_json::from_str(&self.metadata).unwrap_or_default();
        if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
            for (key, value) in annotations {
                if is_record_annotation(key, value.text()) {
                    *value = MASK.into();
                }
            }
        }
        self.assemble(api_version, kind, metadata, Map::new())
    }

    fn assemble(
        &self,
        api_version: &str,
        kind: &str,
        metadata: Map<String, Value>,
        mut rest: Map<String, Value>,
    ) -> Object {
        rest.insert("apiVersion".into(), api_version.into());
        rest.insert("kind".into(), kind.into());
        rest.insert("metadata".into(), metadata.into());
        Object::from_parts(rest.into(), self.managed_fields.clone())
    }
}

/// An object's members and those of its metadata, borrowed from the text that they were found in.
#[derive(Default)]
pub(crate) struct Parts<'a> {
    pub(super) metadata: Members<'a>,
    pub(super) rest: Members<'a>,
}

impl From<Parts<'_>> for RawObject {
    fn from(Parts { mut metadata, mut rest }: Parts) -> Self {
        rest.take("apiVersion");
        rest.take("kind");
        Self {
            managed_fields: metadata.take("managedFields").map(|text| text.to_owned().into()),
            metadata: metadata.join(),
            rest: rest.join(),
        }
    }
}

/// The text of each key and value of a JSON object.
#[derive(Default)]
pub(super) struct Members<'a>(Vec<(&'a RawValue, &'a RawValue)>);

fn is_key(text: &RawValue, key: &str) -> bool {
    text.get().strip_prefix('"').and_then(|text| text.strip_suffix('"')) == Some(key)
}

impl<'a> Members<'a> {
    /// `None` if the value is absent or has another type.
    pub(super) fn parse<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        let (_, value) = self.0.iter().find(|(text, _)| is_key(text, key))?;
        serde_json::from_str(value.get()).ok()
    }

    pub(super) fn take(&mut self, key: &str) -> Option<&'a RawValue> {
        let position = self.0.iter().position(|(text, _)| is_key(text, key))?;
        Some(self.0.remove(position).1)
    }

    /// Gives a key that is there another value.
    pub(super) fn replace(&mut self, key: &str, new: &'a RawValue) {
        if let Some((_, value)) = self.0.iter_mut().find(|(text, _)| is_key(text, key)) {
            *value = new;
        }
    }

    fn join(&self) -> Box<str> {
        let lengths = self
            .0
            .iter()
            .map(|(key, value)| key.get().len() + value.get().len() + 2);
        let mut text = String::with_capacity(lengths.sum::<usize>().max(1) + 1);
        text.push('{');
        for (index, (key, value)) in self.0.iter().enumerate() {
            text.extend([if index == 0 { "" } else { "," }, key.get(), ":", value.get()]);
        }
        text.push('}');
        text.into()
    }
}

/// Collects an object's members, and if `has_metadata`, those of its metadata apart. serde can derive neither.
struct Cutter {
    has_metadata: bool,
}

impl<'de> Visitor<'de> for Cutter {
    type Value = Parts<'de>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut parts = Parts::default();
        while let Some(key) = access.next_key()? {
            if self.has_metadata && is_key(key, "metadata") {
                parts.metadata = access.next_value()?;
            } else {
                parts.rest.0.push((key, access.next_value()?));
            }
        }
        Ok(parts)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Parts<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Cutter { has_metadata: true })
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(deserializer.deserialize_map(Cutter { has_metadata: false })?.rest)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_is_whole_again_after_it_has_been_cut() {
        let managed_fields = json!([{"manager": "a", "fieldsV1": {"f:spec": {"k:{\"name\":\"b\"}": {}}}}]);
        let metadata = json!({"name": "a", "managedFields": managed_fields, "labels": {"metadata": "\"}"}});
        let objects = [
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {}}),
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "é\"\n": [null], "\"kind\"": 1,
                   "spec": {"kind": "x", "metadata": {"managedFields": 1.5}}}),
        ];
        for object in objects {
            for text in [object.to_string(), format!("{object:#}")] {
                let raw = RawObject::from(serde_json::from_str::<Parts>(&text).unwrap());
                assert_eq!(raw.parse("v1", "Pod").unwrap().to_json_with_managed_fields(), object);
                let metadata = raw.parse_metadata("v1", "Pod").to_json_with_managed_fields();
                assert_eq!(metadata["metadata"], object["metadata"]);
                assert!(metadata["spec"].is_null());
            }
        }
    }
}
