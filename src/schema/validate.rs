//! Finds what a desired object holds that its schema does not allow.

use std::collections::BTreeSet;

use serde_json::Value;

use super::quantity::{Quantity, Rounding};
use super::shape::{Scalar, Shape};
use crate::object::{Json, Path, text};

#[derive(Debug, PartialEq)]
pub(crate) enum Fault {
    /// The installed CRD would drop this field.
    Pruned,
    /// A built-in type has no such field, but has a field with this similar name. An unknown name with no similar field
    /// may belong to a newer server, and is no fault.
    Misspelt(String),
    WrongType {
        found: &'static str,
        wanted: &'static str,
    },
}

pub(crate) fn faults(shape: &Shape, value: &Value) -> Vec<(Path, Fault)> {
    let mut found = Vec::new();
    walk(shape, value, &Path::default, &mut found);
    found
}

/// A path is built only for a fault, since most objects have none.
fn walk(shape: &Shape, value: &Value, path: &dyn Fn() -> Path, found: &mut Vec<(Path, Fault)>) {
    let (fits, wanted) = match shape {
        Shape::Unknown | Shape::Any => return,
        Shape::Scalar(Scalar::String) => (value.is_string(), "a string"),
        Shape::Scalar(Scalar::Integer) => (value.is_i64() || value.is_u64(), "an integer"),
        Shape::Scalar(Scalar::Number) => (value.is_number(), "a number"),
        Shape::Scalar(Scalar::Boolean) => (value.is_boolean(), "a boolean"),
        Shape::Scalar(Scalar::IntOrString) => (value.is_string() || value.is_i64(), "an integer or a string"),
        Shape::Quantity(_) => (
            Quantity::parse(&value.plain(), Rounding::Billionths).is_some(),
            "a quantity",
        ),
        Shape::List { .. } => (value.is_array(), "a list"),
        Shape::Map { .. } | Shape::Struct(_) => (value.is_object(), "a map"),
    };
    if !fits && !value.is_null() {
        return found.push((
            path(),
            Fault::WrongType {
                found: type_of(value),
                wanted,
            },
        ));
    }
    for (key, inner) in value.entries() {
        match shape {
            Shape::Struct(layout) if !layout.fields.contains_key(key) => {
                if layout.prunes && !inner.is_null() && !(path().is_empty() && key == "status") {
                    found.push((path().field(key), Fault::Pruned));
                } else if !layout.name.is_empty()
                    && let Some(near) =
                        text::nearest(key, BTreeSet::from_iter(layout.fields.keys().map(String::as_str)))
                {
                    found.push((path().field(key), Fault::Misspelt(near.into())));
                }
            }
            _ => walk(shape.field(key), inner, &|| path().field(key), found),
        }
    }
    for (index, item) in value.items().iter().enumerate() {
        walk(
            shape.item(),
            item,
            &|| path().join(shape.segment_for(index, item)),
            found,
        );
    }
}

pub(crate) fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}

impl Fault {
    pub(crate) fn describe(&self, path: &Path) -> String {
        match self {
            Self::Pruned => format!("the installed CRD has no field {path}"),
            Self::Misspelt(near) => format!("there is no field {path}; did you mean {near:?}?"),
            Self::WrongType {
                found,
                wanted: "a string",
            } => {
                format!("{path} is {found}, but must be a string; quote it or use string()")
            }
            Self::WrongType { found, wanted } => format!("{path} is {found}, but must be {wanted}"),
        }
    }
}

/// The fields that an OpenAPI schema requires of `value`, and that it lacks.
pub(crate) fn absent_but_required(schema: &Value, value: &Value, path: &Path) -> Vec<Path> {
    let required = schema["required"].items().iter().map(Json::text);
    let is_absent =
        |name: &&str| value.is_object() && value[*name].is_null() && schema["properties"][*name]["default"].is_null();
    let mut absent: Vec<Path> = required.filter(is_absent).map(|name| path.field(name)).collect();
    for (name, inner) in value.entries() {
        absent.extend(absent_but_required(
            &schema["properties"][name],
            inner,
            &path.field(name),
        ));
    }
    for (index, item) in value.items().iter().enumerate() {
        absent.extend(absent_but_required(
            &schema["items"],
            item,
            &path.join(crate::object::Segment::Index(index)),
        ));
    }
    absent
}
