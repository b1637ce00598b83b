//! An object as JSON text, which takes a tenth of the memory of a parsed one.
//!
//! The text is cut once into the metadata, the managedFields and the rest. Each reader then goes through only the parts
//! that it needs.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::cursor::{Cursor, Key};
use super::json::Json;
use super::managers::{ManagedText, Uncopied};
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
    managed_fields: Option<Arc<ManagedText>>,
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
        if self.managed_fields == other.managed_fields {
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
    /// Without the managedFields.
    pub(super) metadata: Members<'a>,
    pub(super) managed_fields: Option<Uncopied<'a>>,
    /// Without the type.
    pub(super) rest: Members<'a>,
}

impl<'a> Parts<'a> {
    pub(crate) fn cut(cursor: &mut Cursor<'a>) -> Option<Self> {
        let mut parts = Self::default();
        cursor.members(|key, cursor| {
            if key.is("metadata") {
                parts.cut_metadata(cursor)
            } else if key.is("apiVersion") || key.is("kind") {
                cursor.value().map(drop)
            } else {
                parts.rest.add(key, cursor)
            }
        })?;
        Some(parts)
    }

    fn cut_metadata(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        cursor.members(|key, cursor| {
            if !key.is("managedFields") {
                return self.metadata.add(key, cursor);
            }
            self.managed_fields = Some(Uncopied::cut(cursor)?);
            Some(())
        })
    }
}

impl From<Parts<'_>> for RawObject {
    fn from(parts: Parts) -> Self {
        Self {
            managed_fields: parts.managed_fields.map(|found| Arc::new(found.copy())),
            metadata: parts.metadata.join(),
            rest: parts.rest.join(),
        }
    }
}

/// The text of each key and value of a JSON object.
#[derive(Default)]
pub(super) struct Members<'a>(Vec<(Key<'a>, &'a str)>);

impl<'a> Members<'a> {
    fn add(&mut self, key: Key<'a>, cursor: &mut Cursor<'a>) -> Option<()> {
        cursor.value().map(|value| self.0.push((key, value)))
    }

    /// `None` if the value is absent or has another type.
    pub(super) fn parse<T: Deserialize<'a>>(&self, name: &str) -> Option<T> {
        let (_, value) = self.0.iter().find(|(key, _)| key.is(name))?;
        serde_json::from_str(value).ok()
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| !key.is(name));
    }

    /// Gives a key that is there another value.
    pub(super) fn replace(&mut self, name: &str, new: &'a str) {
        if let Some((_, value)) = self.0.iter_mut().find(|(key, _)| key.is(name)) {
            *value = new;
        }
    }

    fn join(&self) -> Box<str> {
        let lengths = self.0.iter().map(|(key, value)| key.0.len() + value.len() + 2);
        let mut text = String::with_capacity(lengths.sum::<usize>().max(1) + 1);
        text.push('{');
        for (index, (key, value)) in self.0.iter().enumerate() {
            text.extend([if index == 0 { "" } else { "," }, key.0, ":", value]);
        }
        text.push('}');
        text.into()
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
                let raw = RawObject::from(Cursor::read(&text, Parts::cut).unwrap());
                assert_eq!(raw.parse("v1", "Pod").unwrap().to_json_with_managed_fields(), object);
                let metadata = raw.parse_metadata("v1", "Pod").to_json_with_managed_fields();
                assert_eq!(metadata["metadata"], object["metadata"]);
                assert!(metadata["spec"].is_null());
            }
        }
    }
}
