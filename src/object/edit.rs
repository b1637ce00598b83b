//! Changes to an object, and the JSON patch that makes them.

use serde_json::{Value, json};

use super::json::Json;
use super::path::{Path, Segment};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Edit {
    /// Creates missing parents, and appends a keyed item that is not there.
    Set(Path, Value),
    Remove(Path),
    /// Puts the list's items with these keys in this order. Other items keep their places.
    Order(Path, Vec<Segment>),
}

impl Edit {
    pub(crate) fn to(path: Path, value: Option<&Value>) -> Self {
        match value {
            Some(value) => Self::Set(path, value.clone()),
            None => Self::Remove(path),
        }
    }

    pub(crate) fn is_reordering(&self) -> bool {
        matches!(self, Self::Order(..))
    }

    pub(crate) fn path(&self) -> &Path {
        match self {
            Self::Set(path, _) | Self::Remove(path) | Self::Order(path, _) => path,
        }
    }
}

/// Applies edits whose paths all refer to `object` as it is now.
pub(crate) fn apply<'a>(object: &Value, edits: impl IntoIterator<Item = &'a Edit>) -> Value {
    apply_to(object.clone(), edits)
}

/// Like [`apply`], for a caller that no longer needs the object as it was.
pub(crate) fn apply_to<'a>(mut result: Value, edits: impl IntoIterator<Item = &'a Edit>) -> Value {
    let mut sets = Vec::new();
    let mut removals = Vec::new();
    let mut orders = Vec::new();
    for edit in edits {
        match edit {
            Edit::Set(path, value) => sets.push((path, value)),
            Edit::Remove(path) => removals.extend(by_position(path, &result)),
            Edit::Order(path, keys) => orders.push((path, keys)),
        }
    }
    for (path, value) in sets {
        set(&mut result, &path.0, value.clone());
    }
    // Remove the last path first, so that no removal shifts the position of another.
    removals.sort();
    removals.dedup();
    for path in removals.iter().rev() {
        match (path.parent().get_mut(&mut result), path.0.last()) {
            (Some(Value::Object(map)), Some(Segment::Field(name))) => drop(map.remove(name)),
            (Some(Value::Array(items)), Some(&Segment::Index(index))) if index < items.len() => {
                drop(items.remove(index))
            }
            _ => {}
        }
    }
    for (path, keys) in orders {
        if let Some(Value::Array(items)) = path.get_mut(&mut result) {
            order(items, keys);
        }
    }
    result
}

pub(crate) fn set(target: &mut Value, path: &[Segment], value: Value) {
    let Some((segment, rest)) = path.split_first() else {
        *target = value;
        return;
    };
    if let Segment::Field(name) = segment {
        if !target.is_object() {
            *target = json!({});
        }
        return set(&mut target[name], rest, value);
    }
    let index = segment.position(target).unwrap_or_else(|| {
        *target = target.items().iter().cloned().chain([Value::Null]).collect();
        target.items().len() - 1
    });
    set(&mut target[index], rest, value);
}

fn by_position(path: &Path, object: &Value) -> Option<Path> {
    let mut value = object;
    let segments = path.0.iter().map(|segment| {
        let resolved = match segment {
            Segment::Field(_) => segment.clone(),
            _ => Segment::Index(segment.position(value)?),
        };
        value = resolved.get(value)?;
        Some(resolved)
    });
    segments.collect::<Option<_>>().map(Path)
}

fn order(items: &mut [Value], keys: &[Segment]) {
    let mut found: Vec<usize> = Vec::new();
    for key in keys {
        found.extend((0..items.len()).find(|index| !found.contains(index) && key.selects(*index, &items[*index])));
    }
    let ordered: Vec<Value> = found.iter().map(|index| items[*index].take()).collect();
    found.sort_unstable();
    for (slot, item) in found.into_iter().zip(ordered) {
        items[slot] = item;
    }
}

/// The RFC 6902 operations that turn `from` into `to`. They name list items by position, which is safe because every
/// patch carries a resourceVersion.
pub(crate) fn json_patch(from: &Value, to: &Value) -> Vec<Value> {
    json_patch::diff(from, to)
        .iter()
        .map(|operation| json!(operation))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> Path {
        text.parse().unwrap()
    }

    #[test]
    fn removals_by_position_and_key_do_not_shift_each_other() {
        let object = json!({"env": [{"name": "A"}, {"name": "B"}, {"name": "B", "value": "2"}, {"name": "C"}]});
        let edits = [Edit::Remove(path("env[name=A]")), Edit::Remove(path("env[2]"))];
        assert_eq!(apply(&object, &edits), json!({"env": [{"name": "B"}, {"name": "C"}]}));
    }

    #[test]
    fn an_item_is_inserted_in_its_order_and_strangers_keep_their_places() {
        let object = json!({"env": [{"name": "X"}, {"name": "B"}]});
        let keys = ["env[name=A]", "env[name=B]"].map(|text| path(text).0[1].clone());
        let edits = [
            Edit::Set(path("env[name=A]"), json!({"name": "A"})),
            Edit::Order(path("env"), keys.into()),
        ];
        assert_eq!(
            apply(&object, &edits),
            json!({"env": [{"name": "X"}, {"name": "A"}, {"name": "B"}]})
        );
    }

    #[test]
    fn a_patch_escapes_keys_and_touches_only_what_differs() {
        let patch = json_patch(
            &json!({"a/b": 1, "k": [1, 2], "s": 0}),
            &json!({"c~": 2, "k": [1, 3], "s": 0}),
        );
        let expected = json!([
            {"op": "add", "path": "/c~0", "value": 2},
            {"op": "replace", "path": "/k/1", "value": 3},
            {"op": "remove", "path": "/a~1b"},
        ]);
        assert_eq!(json!(patch), expected);
    }
}
