//! JSON to CEL and back. The crate's own conversions make numbers unsigned and turn every optional into null.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::*;
use cel::Value as Cel;
use cel::objects::{Key, Map, OptionalValue};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Nulls {
    Dropped,
    Kept,
}

/// Nulls are dropped from maps, so that `has()` and `orValue()` take them for absent.
pub(crate) fn to_cel(value: &Value) -> Cel {
    to_cel_with(value, Nulls::Dropped)
}

pub(super) fn to_cel_with(value: &Value, nulls: Nulls) -> Cel {
    let to_cel = |inner| to_cel_with(inner, nulls);
    match value {
        Value::Null => Cel::Null,
        Value::Bool(flag) => Cel::Bool(*flag),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| Cel::Float(number.as_f64().unwrap_or_default()), Cel::Int),
        Value::String(text) => Cel::String(Arc::new(text.clone())),
        Value::Array(items) => Cel::List(Arc::new(items.iter().map(to_cel).collect())),
        Value::Object(map) => {
            let present = map.iter().filter(|(_, inner)| nulls == Nulls::Kept || !inner.is_null());
            let entries: HashMap<Key, Cel> = present
                .map(|(key, inner)| (Key::String(Arc::new(key.clone())), to_cel(inner)))
                .collect();
            Cel::Map(Map { map: Arc::new(entries) })
        }
    }
}

/// `None` for null or an absent optional, which lists and maps leave out.
pub(crate) fn to_json(value: &Cel) -> Result<Option<Value>, String> {
    to_json_with(value, Nulls::Dropped)
}

pub(super) fn to_json_with(value: &Cel, nulls: Nulls) -> Result<Option<Value>, String> {
    let to_json = |inner| to_json_with(inner, nulls);
    if let Ok(optional) = <&OptionalValue>::try_from(value) {
        return optional.value().map_or(Ok(None), to_json);
    }
    Ok(Some(match value {
        Cel::Null if nulls == Nulls::Kept => Value::Null,
        Cel::Null => return Ok(None),
        Cel::Bool(flag) => (*flag).into(),
        Cel::Int(number) => (*number).into(),
        Cel::UInt(number) => (*number).into(),
        Cel::Float(number) if number.is_finite() => {
            let mut number = (*number).into();
            crate::files::packed::whole_numbers(&mut number);
            number
        }
        Cel::String(text) => text.as_str().into(),
        Cel::Bytes(bytes) => BASE64_STANDARD.encode(bytes.as_slice()).into(),
        Cel::List(items) => items
            .iter()
            .filter_map(|item| to_json(item).transpose())
            .collect::<Result<_, _>>()?,
        Cel::Map(map) => {
            let mut object = serde_json::Map::new();
            for (key, inner) in map.map.iter() {
                let Key::String(key) = key else {
                    return Err("it gives a map with a key that is not a string".into());
                };
                object.extend(to_json(inner)?.map(|inner| (key.to_string(), inner)));
            }
            object.into()
        }
        other => {
            return Err(format!(
                "it gives a {} that JSON cannot hold; convert it with string()",
                other.type_of()
            ));
        }
    }))
}

/// The cost of a value: one unit for each value in it, and one for each 16 bytes of text.
pub(crate) fn size(value: &Cel) -> usize {
    1 + match value {
        Cel::String(text) => text.len() / 16,
        Cel::Bytes(bytes) => bytes.len() / 16,
        Cel::List(items) => items.iter().map(size).sum(),
        Cel::Map(map) => map.map.values().map(size).sum(),
        _ => <&OptionalValue>::try_from(value)
            .ok()
            .and_then(OptionalValue::value)
            .map_or(0, size),
    }
}
