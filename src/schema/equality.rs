//! Equality and difference of two values that have their defaults, with no regard to who wrote them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::quantity::Quantity;
use super::shape::{ListKind, Shape};
use crate::object::edit::Edit;
use crate::object::{Json, Path, Segment};

pub(crate) fn same(shape: &Shape, a: &Value, b: &Value) -> bool {
    match (a, b) {
        _ if a == b => true,
        (Value::Object(x), Value::Object(y)) => {
            x.len() == y.len()
                && x.iter()
                    .all(|(key, inner)| y.get(key).is_some_and(|other| same(shape.field(key), inner, other)))
        }
        (Value::Array(x), Value::Array(y)) if x.len() != y.len() => false,
        (Value::Array(x), Value::Array(y)) => match shape.list_kind() {
            ListKind::Atomic { ordered: true } => x.iter().zip(y).all(|(a, b)| same(shape.item(), a, b)),
            _ => surplus(shape, x, y).is_empty(),
        },
        _ => match shape {
            Shape::Quantity(rounding) => {
                let parse = |value: &Value| Quantity::parse(&value.plain(), *rounding);
                parse(a).is_some() && parse(a) == parse(b)
            }
            _ => (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64(),
        },
    }
}

pub(crate) fn same_at(shape: &Shape, path: &Path, a: &Value, b: &Value) -> bool {
    match (path.get(a), path.get(b)) {
        (Some(a), Some(b)) => same(shape.at(path), a, b),
        (a, b) => a == b,
    }
}

/// The positions of the items of `list` that are left when each item of `other` has cancelled one equal item.
pub(crate) fn surplus(shape: &Shape, list: &[Value], other: &[Value]) -> Vec<usize> {
    let mut left: Vec<usize> = (0..list.len()).collect();
    for item in other {
        if let Some(found) = left.iter().position(|index| same(shape.item(), &list[*index], item)) {
            left.remove(found);
        }
    }
    left
}

/// The key of each item, and how many earlier items share it. Create accepts repeated env names and ports.
pub(crate) fn keys(shape: &Shape, list: &[Value]) -> Vec<(Segment, usize)> {
    let mut seen: BTreeMap<Segment, usize> = BTreeMap::new();
    let numbered = list.iter().enumerate().map(|(index, item)| {
        let key = shape.segment_for(index, item);
        let count = seen.entry(key.clone()).or_default();
        *count += 1;
        (key, *count - 1)
    });
    numbered.collect()
}

/// The edits that turn `from` into `to`, each as small as the server's merge rules allow.
pub(crate) fn edits(shape: &Shape, from: &Value, to: &Value) -> Vec<Edit> {
    let mut edits = Vec::new();
    walk(shape, &Path::default(), Some(from), Some(to), &mut edits);
    edits
}

fn walk(shape: &Shape, path: &Path, from: Option<&Value>, to: Option<&Value>, edits: &mut Vec<Edit>) {
    let old = from.unwrap_or(&Value::Null);
    let new = to.unwrap_or(&Value::Null);
    let old_keys = keys(shape, old.items());
    let new_keys = keys(shape, new.items());
    let is_keyed = old_keys
        .iter()
        .chain(&new_keys)
        .all(|(key, repeats)| matches!(key, Segment::Keyed(_)) && *repeats == 0);
    if from == to {
        return;
    }
    if (old.is_object() && new.is_object()) || matches!(shape, Shape::Map { .. }) || shape.type_name() == "ObjectMeta" {
        for key in old
            .entries()
            .chain(new.entries())
            .map(|(key, _)| key)
            .collect::<BTreeSet<_>>()
        {
            walk(shape.field(key), &path.field(key), old.get(key), new.get(key), edits);
        }
    } else if is_keyed && matches!(shape.list_kind(), ListKind::Keyed(_)) {
        for (key, _) in old_keys.iter().chain(&new_keys).collect::<BTreeSet<_>>() {
            walk(shape.item(), &path.join(key.clone()), key.get(old), key.get(new), edits);
        }
        if !old_keys.iter().filter(|key| new_keys.contains(key)).eq(&new_keys) {
            edits.push(Edit::Order(
                path.clone(),
                new_keys.into_iter().map(|(key, _)| key).collect(),
            ));
        }
    } else if from.is_none() || to.is_none() || !same(shape, old, new) {
        edits.push(Edit::to(path.clone(), to));
    }
}
