//! The forms in which objects are compared and shown.

use std::borrow::Cow;

use base64::prelude::*;
use serde_json::{Value, json};

use super::shape::{Defaults, Field, Scalar, Shape, Struct};
use super::{defaults, equality};
use crate::object::json::take;
use crate::object::{Id, Json};

/// The keys of an object that are not compared, apart from the [`MARKS`].
pub(super) const OUTSIDE_BODY: [&str; 4] = ["apiVersion", "kind", "metadata", "status"];
/// The fields of `metadata` that can be desired.
pub(super) const MARKS: [&str; 2] = ["labels", "annotations"];
/// The keys that say nothing in an object that is embedded in another.
const OUTSIDE_EMBEDDED: [&str; 3] = ["apiVersion", "kind", "status"];

/// The part of an object that can be desired: no type, status or server-kept metadata, and `stringData` under `data`.
pub(crate) fn content(object: &Value) -> Value {
    let mut content: Value = object
        .entries()
        .filter(|(key, _)| !OUTSIDE_BODY.contains(&key.as_str()))
        .map(|(k, v)| (k.clone(), v.clone()))
        .collect();
    for field in MARKS {
        if !object["metadata"][field].is_blank() {
            content["metadata"][field] = object["metadata"][field].clone();
        }
    }
    if object["kind"] == "Secret" && Id::of(object).is(&["Secret"]) {
        let wrapped = object["data"]
            .entries()
            .filter_map(|(key, value)| Some((key, value.as_str()?.replace(['\r', '\n'], ""))));
        let plain = object["stringData"]
            .entries()
            .filter_map(|(key, value)| Some((key, BASE64_STANDARD.encode(value.as_str()?))));
        content["data"] = wrapped.chain(plain).map(|(key, value)| (key.clone(), value)).collect();
        take(&mut content, "stringData");
    }
    content
}

/// What `value` asks for: without the nulls, zeros and empty collections that the server treats as absent.
pub(crate) fn as_written(shape: &Shape, mut value: Value) -> Value {
    normalize(shape, &mut value, Fill::Nothing);
    value
}

/// What the server would store for `value`: its normal form, with defaults.
pub(crate) fn with_defaults(shape: &Shape, value: &Value) -> Value {
    let mut value = value.clone();
    normalize(shape, &mut value, Fill::Defaults);
    value
}

/// A whole object's [`content`], with defaults.
pub(crate) fn live_with_defaults(shape: &Shape, object: &Value) -> Value {
    let mut value = content(object);
    normalize(shape, &mut value, Fill::Defaults);
    value
}

#[derive(Clone, Copy, PartialEq)]
enum Fill {
    Defaults,
    Nothing,
}

fn normalize(shape: &Shape, value: &mut Value, fill: Fill) {
    match (shape, &mut *value) {
        (Shape::Struct(layout), Value::Object(_)) => normalize_struct(layout, value, fill),
        (Shape::Map { values, .. }, Value::Object(map)) => {
            map.retain(|_, inner| !inner.is_null());
            map.values_mut().for_each(|inner| normalize(values, inner, fill));
        }
        (_, Value::Object(map)) => {
            map.retain(|_, inner| !inner.is_null());
            map.values_mut().for_each(|inner| normalize(shape.item(), inner, fill));
        }
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| normalize(shape.item(), item, fill)),
        _ => {}
    }
}

fn normalize_struct(layout: &Struct, value: &mut Value, fill: Fill) {
    let Value::Object(map) = value else { return };
    let defaults = defaults_of(layout);
    if defaults.is_embedded {
        map.retain(|key, _| !OUTSIDE_EMBEDDED.contains(&key.as_str()));
    }
    if layout.name == "PodSpec"
        && let Some(deprecated) = map.remove("serviceAccount")
        && map.get("serviceAccountName").is_none_or(Json::is_blank)
    {
        map.insert("serviceAccountName".into(), deprecated);
    }
    map.retain(|key, inner| match layout.fields.get(key) {
        Some(field) if inner.is_null() => field.nullable && field.default.is_some(),
        Some(field) => (field.keeps_zero || !is_zero(&field.shape, inner)) && settle(field, inner, fill),
        None => {
            normalize(&Shape::Any, inner, fill);
            !inner.is_null()
        }
    });
    if fill == Fill::Nothing {
        return;
    }
    for (name, default) in &defaults.fixed {
        if !map.contains_key(name) {
            map.insert(name.clone(), default.clone());
        }
    }
    for row in &defaults.computed {
        if let (Some(default), Some(field)) = ((row.value)(value), layout.fields.get(row.field)) {
            fill_in(&mut value[row.field], with_defaults(&field.shape, &default));
        }
    }
}

/// What [`with_defaults`] gives to the field `key` if that is absent from the struct `parent`.
pub(super) fn default_in<'a>(layout: &'a Struct, parent: &Value, key: &str) -> Option<Cow<'a, Value>> {
    let defaults = defaults_of(layout);
    if let Some((_, fixed)) = defaults.fixed.iter().find(|(name, _)| name == key) {
        return Some(Cow::Borrowed(fixed));
    }
    let row = defaults.computed.iter().find(|row| row.field == key)?;
    let field = layout.fields.get(key)?;
    Some(Cow::Owned(with_defaults(&field.shape, &(row.value)(parent)?)))
}

/// Whether the normal form is sure to lack this field of the struct `parent`, if the field has no default.
pub(super) fn is_left_out(layout: &Struct, parent: &Value, key: &str, value: &Value) -> bool {
    let is_dropped = |field: &Field| value.is_blank() && !settle(field, &mut value.clone(), Fill::Defaults);
    value.is_null()
        || (defaults_of(layout).is_embedded && OUTSIDE_EMBEDDED.contains(&key))
        || (layout.name == "PodSpec" && key == "serviceAccount" && parent["serviceAccountName"] == *value)
        || layout.fields.get(key).is_some_and(is_dropped)
}

fn defaults_of(layout: &Struct) -> &Defaults {
    layout.defaults.get_or_init(|| find_defaults(layout))
}

fn find_defaults(layout: &Struct) -> Defaults {
    let fixed = |(name, field): (&String, &Field)| Some((name.clone(), value_if_absent(field)?));
    Defaults {
        fixed: layout.fields.iter().filter_map(fixed).collect(),
        computed: defaults::computed(layout.name).collect(),
        is_embedded: !layout.name.is_empty() && layout.fields.contains_key("metadata"),
    }
}

/// What the server stores for a field that is left out, if anything.
fn value_if_absent(field: &Field) -> Option<Value> {
    let mut value = field.default.clone().or_else(|| field.always.then(|| json!({})))?;
    settle(field, &mut value, Fill::Defaults).then_some(value)
}

/// Brings a field's value to normal form, and returns whether the field stays in its struct.
fn settle(field: &Field, value: &mut Value, fill: Fill) -> bool {
    normalize(&field.shape, value, fill);
    let is_collection = matches!(*field.shape, Shape::List { .. } | Shape::Map { .. });
    !(value.is_blank() && (field.always || (is_collection && field.default.is_none())))
}

/// A default that is a map supplies each key that is missing.
fn fill_in(value: &mut Value, default: Value) {
    match (value, default) {
        (value @ Value::Null, default) => *value = default,
        (Value::Object(map), Value::Object(default)) => {
            for (key, inner) in default {
                map.entry(key).or_insert(inner);
            }
        }
        _ => {}
    }
}

fn is_zero(shape: &Shape, value: &Value) -> bool {
    match shape {
        Shape::Scalar(Scalar::String) => value == "",
        Shape::Scalar(Scalar::Boolean) => value == false,
        Shape::Scalar(_) | Shape::Quantity(_) => value == 0 || value == "" || value == "0",
        _ => false,
    }
}

/// Whether the struct `parent`, which has its defaults, has in `field` just what the server would default it to.
pub(crate) fn is_default(shape: &Shape, parent: &Value, field: &str) -> bool {
    let Shape::Struct(layout) = shape else { return false };
    let Some(definition) = layout.fields.get(field) else {
        return false;
    };
    let computed = defaults::computed(layout.name)
        .find(|row| row.field == field)
        .and_then(|row| (row.value)(parent));
    let default = computed.or_else(|| definition.default.clone());
    default.is_some_and(|default| {
        equality::same(
            &definition.shape,
            &with_defaults(&definition.shape, &default),
            &parent[field],
        )
    })
}

/// `value` as a person would write it, without defaults.
pub(crate) fn without_defaults(shape: &Shape, value: &Value) -> Value {
    fn strip(shape: &Shape, value: &Value) -> Value {
        match value {
            // An emptyDir is a volume's default, but says too much to leave out.
            Value::Object(map) => {
                let said = map
                    .iter()
                    .filter(|(key, _)| *key == "emptyDir" || !is_default(shape, value, key));
                said.map(|(key, inner)| (key.clone(), strip(shape.field(key), inner)))
                    .collect()
            }
            Value::Array(items) => items.iter().map(|item| strip(shape.item(), item)).collect(),
            _ => value.clone(),
        }
    }
    as_written(shape, strip(shape, &with_defaults(shape, value)))
}
