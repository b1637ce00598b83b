//! Shows which spec field a computed value comes from, by building copies that each have one field changed.
//!
//! Example: the twin has `-Xmx2g` and the live child `-Xmx1g`. A copy with `spec.memory` doubled has `-Xmx4g`.
//!
//! The copies are built side by side under other names. One more copy has no change, and shows what a name alone moves.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::files::snapshot::Move;
use crate::object::withheld::may_stand_for;
use crate::object::{Id, Json, Object, Path, Segment, walk};

/// The most fields of one resource that are tried.
const MAX_FIELDS: usize = 24;

/// A value in one of a twin's children.
pub(crate) type Place = (Id, Path);

/// The values in which a twin's children differ from the live ones. Pods are left out, as no repair writes one.
pub(crate) fn differences(built: &[Object], live: &HashMap<&Id, &Object>) -> Vec<Place> {
    let mut places = Vec::new();
    for child in built.iter().filter(|child| !child.id().is(&["Secret", "Pod"])) {
        let Some(live) = live.get(child.id()) else { continue };
        for (path, value) in walk::fields_where(Path::default(), child, &|path, _| is_content(path)) {
            let is_same = path.get(live).is_some_and(|other| may_stand_for(&value.plain(), other));
            if value.is_scalar() && !is_same {
                places.push((child.id().clone(), path));
            }
        }
    }
    places
}

fn is_content(path: &Path) -> bool {
    let is_mark = path.is_under("metadata.labels") || path.is_under("metadata.annotations");
    !path.is_under("status") && (path.0.len() < 2 || is_mark || !path.is_under("metadata"))
}

/// A spec field, and the values to try in it until the server accepts one.
#[derive(Clone)]
pub(crate) struct Variation {
    pub field: Path,
    pub values: Vec<Value>,
}

/// Amounts come first, since computed values mostly come from them. Switches come last.
pub(crate) fn variations(resource: &Object, schema: &Value) -> Vec<Variation> {
    let mut fields = walk::fields(Path::dotted("spec"), &resource["spec"]);
    // A list item is known by its name.
    fields.retain(|(path, value)| value.is_scalar() && !(path.last_field() == "name" && path.parent().is_item()));
    fields.sort_by_key(|(_, value)| {
        (
            value.is_boolean(),
            !value.plain().starts_with(|c: char| c.is_ascii_digit()),
        )
    });
    let all = fields.into_iter().map(|(field, value)| Variation {
        values: other_values(value, schema_at(schema, &field)),
        field,
    });
    all.filter(|variation| !variation.values.is_empty())
        .take(MAX_FIELDS)
        .collect()
}

fn schema_at<'a>(schema: &'a Value, path: &Path) -> &'a Value {
    path.0.iter().fold(schema, |schema, segment| match segment {
        Segment::Field(name) => &schema["properties"][name],
        _ => &schema["items"],
    })
}

static LAST_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(.*?)([0-9]{1,9})([^0-9]*)$").expect("a valid pattern"));

fn other_values(value: &Value, schema: &Value) -> Vec<Value> {
    if let Some(choices) = schema["enum"].as_array() {
        return choices.iter().filter(|choice| *choice != value).cloned().collect();
    }
    match value {
        Value::Bool(flag) => vec![Value::Bool(!flag)],
        Value::Number(number) => match number.as_i64() {
            Some(whole) => other_numbers(whole).map(Value::from).collect(),
            None => Vec::from_iter(number.as_f64().map(|fraction| Value::from(fraction / 2.0))),
        },
        Value::String(text) => match LAST_NUMBER.captures(text) {
            Some(parts) => other_numbers(parts[2].parse().unwrap_or_default())
                .map(|number| format!("{}{number}{}", &parts[1], &parts[3]).into())
                .collect(),
            None => vec![format!("{text}x").into()],
        },
        _ => Vec::new(),
    }
}

/// A small step may be lost when the operator rounds.
fn other_numbers(number: i64) -> impl Iterator<Item = i64> {
    let candidates = [number.saturating_mul(2), number / 2, number.saturating_add(1)];
    candidates
        .into_iter()
        .filter(move |other| *other != number && *other != 0)
}

/// A name for a copy that no other text holds, and that is as long as the original's where it can be.
pub(crate) fn name_for(number: usize, original: &str) -> String {
    format!("dq{number:0width$}z", width = original.len().saturating_sub(3).max(3))
}

/// A copy's child as it would be for the original.
pub(crate) fn renamed(child: &Object, from: &str, to: &str) -> Object {
    let text = child.json().to_string().replace(from, to);
    serde_json::from_str(&text).map_or_else(|_| child.clone(), Object::new)
}

/// The children that one resource has in three builds, all under the original's name.
pub(crate) struct Trial<'a> {
    pub resource: &'a Id,
    pub field: &'a Path,
    pub twin: &'a [Object],
    pub unchanged: &'a [Object],
    pub changed: &'a [Object],
}

impl Trial<'_> {
    /// Those of the `places` that took another value when the field did.
    pub(crate) fn moves(&self, places: &[Place]) -> Vec<Move> {
        places.iter().filter_map(|place| self.move_at(place)).collect()
    }

    fn move_at(&self, (object, path): &Place) -> Option<Move> {
        let [twin, unchanged, changed] =
            [self.twin, self.unchanged, self.changed].map(|build| build.iter().find(|child| child.id() == object));
        let (twin, changed) = (twin?, changed?);
        let value = path.get(twin)?.plain();
        let moved = path.get(changed).filter(|moved| moved.is_scalar())?;
        let has_moved = may_stand_for(&value, path.get(unchanged?)?) && !may_stand_for(&value, moved);
        (has_moved && !has_shifted(path, twin, changed)).then(|| Move {
            resource: self.resource.clone(),
            field: self.field.clone(),
            object: object.clone(),
            path: path.clone(),
            value: moved.clone(),
        })
    }
}

/// Whether the path goes by position through a list that has gained or lost an item, and so may lead to another item.
fn has_shifted(path: &Path, before: &Value, after: &Value) -> bool {
    let length = |object: &Value, depth: usize| path.prefix(depth).get(object).map(|list| list.items().len());
    (0..path.0.len())
        .any(|depth| matches!(path.0[depth], Segment::Index(_)) && length(before, depth) != length(after, depth))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::table;
    use crate::testing::yaml;

    #[test]
    fn each_field_gets_values_of_its_own_form() {
        let resource =
            yaml("{spec: {debug: true, mode: fast, title: shop, memory: 2Gi, replicas: 0, image: 'a:1.3-slim'}}");
        let schema = yaml("{properties: {spec: {properties: {mode: {enum: [fast, safe]}}}}}");
        let found = variations(&Object::new(resource), &schema);
        assert_eq!(
            Vec::from_iter(found.iter().map(|variation| variation.values[0].plain())),
            ["4Gi", "1", "a:1.6-slim", "safe", "shopx", "false"]
        );
    }

    #[test]
    fn a_value_moves_only_if_a_new_name_alone_leaves_it() {
        let child = |args: &str| {
            let text =
                format!("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: shop}}, spec: {{args: {args}}}}}");
            [Object::new(yaml(&text))]
        };
        let moved = |(unchanged, changed): &(&str, &str)| {
            let (twin, live) = (child("[-Xmx2g, 'id=***']"), child("[-Xmx1g, id=7]"));
            let places = differences(&twin, &[(live[0].id(), &live[0])].into());
            let trial = Trial {
                resource: &Id::default(),
                field: &Path::dotted("spec.memory"),
                twin: &twin,
                unchanged: &child(unchanged),
                changed: &child(changed),
            };
            trial
                .moves(&places)
                .iter()
                .map(|moved| moved.value.plain())
                .collect::<String>()
        };
        table(
            moved,
            [
                (("[-Xmx2g, id=8]", "[-Xmx4g, id=9]"), "-Xmx4g"),
                (("[-Xmx2g, id=8]", "[-Xmx2g, id=9]"), ""),
                (("[-Xmx3g, id=8]", "[-Xmx4g, id=9]"), ""),
                (("[-Xmx2g, id=8]", "[-v, -Xmx2g, id=9]"), ""),
            ],
        );
    }
}
