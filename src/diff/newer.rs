//! Recognises a difference that may be a default of a Kubernetes release newer than the tables of built-in kinds.
//!
//! The server records a default as written by whoever wrote the object, so a field's writer does not show whether the
//! field is a default.

use serde_json::Value;

use crate::expected::difference::{Difference, Mismatch};
use crate::object::kinds::Catalog;
use crate::object::{Json, Segment};
use crate::schema::{Shape, builtin, equality, normal};

/// Whether the live value differs only in fields that the tables lack. Such a field shows that the server is newer.
pub(super) fn is_only_in_unknown_fields(shape: &Shape, difference: &Difference) -> bool {
    let Some(live) = &difference.live else { return false };
    match (difference.mismatch, &difference.desired, difference.path.0.last()) {
        (Mismatch::Extra, _, Some(Segment::Field(name))) if lacks(shape.at(&difference.path.parent()), name) => true,
        (Mismatch::Order, ..) => false,
        (_, desired, _) => {
            let shape = shape.at(&difference.path);
            let desired = normal::with_defaults(shape, desired.as_ref().unwrap_or_default());
            let known = without_unknown(shape, live, &desired);
            known != *live && (equality::same(shape, &desired, &known) || (desired.is_null() && known.is_all_blank()))
        }
    }
}

/// Whether the difference is an extra field of a built-in type, on a server so new that it may have a default for that
/// field.
pub(super) fn may_be_new_default(shape: &Shape, difference: &Difference, catalog: &Catalog) -> bool {
    catalog.minor_version > Some(builtin::NEWEST_MINOR)
        && difference.mismatch == Mismatch::Extra
        && !shape.at(&difference.path.parent()).type_name().is_empty()
}

fn lacks(shape: &Shape, field: &str) -> bool {
    matches!(shape, Shape::Struct(layout) if !layout.name.is_empty() && !layout.fields.contains_key(field))
}

/// `live` without the unknown fields that `desired` does not give.
fn without_unknown(shape: &Shape, live: &Value, desired: &Value) -> Value {
    match live {
        Value::Object(map) => {
            let kept = map
                .iter()
                .filter(|(key, _)| !lacks(shape, key) || desired.get(key).is_some());
            kept.map(|(key, inner)| (key.clone(), without_unknown(shape.field(key), inner, &desired[key])))
                .collect()
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| without_unknown(shape.item(), item, &desired[index]))
            .collect(),
        _ => live.clone(),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_field_that_the_tables_lack_is_never_a_finding() {
        let future = "spec.template.spec.futurePolicy";
        let tolerations = "spec.template.spec.tolerations";
        let tolerating = |live| {
            World::with(DEPLOYMENT)
                .want(tolerations, "[{key: a}]")
                .write(OPERATOR, tolerations, live)
        };
        table(
            judged,
            [
                (World::with(DEPLOYMENT).write(OPERATOR, future, "Always"), "NewerField"),
                (
                    World::with(DEPLOYMENT).write(PERSON, future, "Always"),
                    "Added? NewerKubernetes",
                ),
                (
                    World::with(DEPLOYMENT)
                        .want(future, "Never")
                        .write(OPERATOR, future, "Always"),
                    "Changed: OperatorDiffers",
                ),
                (tolerating("[{key: a, futurePolicy: Always}]"), "NewerField"),
                (
                    tolerating("[{key: b, futurePolicy: Always}]"),
                    "Changed: OperatorDiffers",
                ),
            ],
        );
    }
}
