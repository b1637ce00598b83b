//! Shapes of custom kinds, from their OpenAPI schemas.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::Value;

use super::builtin;
use super::quantity::Rounding;
use super::shape::{Field, ListKind, Scalar, Shape, Struct};
use crate::object::store::{Lookup, Store};
use crate::object::{Id, Json};

/// Converts each kind's schema once.
#[derive(Default)]
pub(crate) struct Shapes(RwLock<HashMap<(String, String), Arc<Shape>>>);

impl Shapes {
    pub(crate) fn of(&self, id: &Id, store: &Store) -> Arc<Shape> {
        if let Some(shape) = builtin::shape(&id.api_version, &id.kind) {
            return shape.clone();
        }
        let Lookup::Found(schema) = store.schema(&id.api_version, &id.kind) else {
            return Arc::new(Shape::Unknown);
        };
        let key = (id.api_version.clone(), id.kind.clone());
        self.0
            .write()
            .entry(key)
            .or_insert_with(|| Arc::new(convert_object(&schema)))
            .clone()
    }
}

/// A whole object has a type and metadata, whether or not its schema lists them.
fn convert_object(schema: &Value) -> Shape {
    let mut shape = convert(schema);
    if let Shape::Struct(layout) = &mut shape {
        let untyped = field(&Value::Null, Arc::new(Shape::Any));
        let metadata = Field {
            shape: builtin::named("ObjectMeta"),
            always: true,
            ..untyped.clone()
        };
        layout.fields.insert("apiVersion".into(), untyped.clone());
        layout.fields.insert("kind".into(), untyped);
        layout.fields.insert("metadata".into(), metadata);
    }
    shape
}

fn inner(schema: &Value) -> Arc<Shape> {
    Arc::new(if schema["x-kubernetes-embedded-resource"] == true {
        convert_object(schema)
    } else {
        convert(schema)
    })
}

fn convert(schema: &Value) -> Shape {
    let atomic = schema["x-kubernetes-map-type"] == "atomic";

    // The pattern that controller-gen writes is the only sign of a quantity.
    if schema["pattern"].text().contains("[KMGTPE]i") {
        return Shape::Quantity(Rounding::Billionths);
    }
    match schema["type"].text() {
        _ if schema["x-kubernetes-int-or-string"] == true => Shape::Scalar(Scalar::IntOrString),
        "string" => Shape::Scalar(Scalar::String),
        "integer" => Shape::Scalar(Scalar::Integer),
        "number" => Shape::Scalar(Scalar::Number),
        "boolean" => Shape::Scalar(Scalar::Boolean),
        "array" => {
            let kind = match schema["x-kubernetes-list-type"].text() {
                "map" => ListKind::Keyed(
                    schema["x-kubernetes-list-map-keys"]
                        .items()
                        .iter()
                        .map(Json::plain)
                        .collect(),
                ),
                "set" => ListKind::Set,
                _ => ListKind::Atomic { ordered: true },
            };
            Shape::List {
                items: inner(&schema["items"]),
                kind,
            }
        }
        "object" if schema["additionalProperties"].is_object() || schema["additionalProperties"] == true => {
            Shape::Map {
                values: inner(&schema["additionalProperties"]),
                atomic,
            }
        }
        "object" => {
            let prunes = schema["x-kubernetes-preserve-unknown-fields"] != true;
            let mut layout = Struct {
                atomic,
                prunes,
                ..Struct::default()
            };
            layout.fields.extend(
                schema["properties"]
                    .entries()
                    .map(|(name, property)| (name.clone(), field(property, inner(property)))),
            );
            Shape::Struct(layout)
        }
        _ => Shape::Any,
    }
}

fn field(schema: &Value, shape: Arc<Shape>) -> Field {
    let freezes = |rule: &Value| {
        matches!(
            rule["rule"].text().replace(' ', "").as_str(),
            "self==oldSelf" | "oldSelf==self"
        )
    };
    Field {
        shape,
        keeps_zero: true,
        always: false,
        nullable: schema["nullable"] == true,
        immutable: schema["x-kubernetes-validations"].items().iter().any(freezes),
        default: schema.get("default").cloned(),
    }
}
