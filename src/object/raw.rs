//! Parses as much of a stored object as is needed.

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::Json;
use super::mask::{MASK, is_record};
use super::ownership::OUR_MANAGER;

/// Longer annotations are records, which a list of metadata need only show to be there.
const MAX_ANNOTATION: usize = 400;

/// The items of a built-in kind's list come without their type.
pub fn parse(api_version: &str, kind: &str, raw: &RawValue) -> Result<Value, String> {
    let mut object: serde_json::Map<String, Value> =
        serde_json::from_str(raw.get()).map_err(|_| format!("the {kind} is nested more than 128 levels deep"))?;
    object.insert("apiVersion".into(), api_version.into());
    object.insert("kind".into(), kind.into());
    Ok(object.into())
}

/// An object's metadata, without the copies of the object that annotations may hold.
pub fn head_of(api_version: &str, kind: &str, raw: &RawValue) -> Value {
    let mut head = serde_json::json!({"apiVersion": api_version, "kind": kind});
    head["metadata"] = serde_json::from_str::<Whole>(raw.get()).map(|whole| whole.metadata).unwrap_or_default().into();
    for (key, value) in head["metadata"].get_mut("annotations").and_then(Value::as_object_mut).into_iter().flatten() {
        if is_record(key) || value.text().len() > MAX_ANNOTATION {
            *value = MASK.into();
        }
    }
    head
}

#[derive(Deserialize)]
struct Whole {
    metadata: serde_json::Map<String, Value>,
}

/// Without managedFields, unless they show that a repair was left unfinished.
pub fn parse_lean(api_version: &str, kind: &str, raw: &RawValue) -> Result<Value, String> {
    if raw.get().contains(OUR_MANAGER) {
        return parse(api_version, kind, raw);
    }
    match (Lean { depth: 0 }).deserialize(&mut serde_json::Deserializer::from_str(raw.get())) {
        Ok(mut object) => {
            object.extend([("apiVersion".into(), api_version.into()), ("kind".into(), kind.into())]);
            Ok(object.into())
        }
        Err(_) => parse(api_version, kind, raw),
    }
}

struct Lean {
    depth: u8,
}

impl<'de> DeserializeSeed<'de> for Lean {
    type Value = Map<String, Value>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Lean {
    type Value = Map<String, Value>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            match (self.depth, key.as_str()) {
                (0, "metadata") => map.insert(key, access.next_value_seed(Lean { depth: 1 })?.into()),
                (1, "managedFields") => access.next_value::<serde::de::IgnoredAny>().map(|_| None)?,
                _ => map.insert(key, access.next_value()?),
            };
        }
        Ok(map)
    }
}
