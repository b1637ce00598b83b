//! Keeps `managedFields` as a server would for an update. The cluster tests show that the rules hold on a real one.

use serde_json::{Value, json};

use crate::object::managed_fields::{Entry, FieldSet};
use crate::object::{Json, Object, Path, Segment};
use crate::schema::{ListKind, Shape};

fn key_of(shape: &Shape, item: &Value) -> String {
    let ListKind::Keyed(keys) = shape.list_kind() else {
        return String::new();
    };
    let given: Value = keys
        .iter()
        .filter_map(|key| Some((key.clone(), item.get(key)?.clone())))
        .collect();
    format!("k:{given}")
}

/// The FieldsV1 of all that is in `value`.
fn fields_of(shape: &Shape, value: &Value) -> Value {
    let mut fields: Value = value
        .entries()
        .map(|(key, inner)| (format!("f:{key}"), fields_of(shape.field(key), inner)))
        .collect();
    if matches!(shape.list_kind(), ListKind::Keyed(_)) {
        for item in value.items() {
            fields[key_of(shape, item)] = fields_of(shape.item(), item);
        }
    }
    if !fields.is_blank() {
        fields["."] = json!({});
    }
    fields
}

/// The FieldsV1 of what is at `path`.
fn fields_at(shape: &Shape, value: &Value, path: &[Segment]) -> Value {
    let Some((segment, rest)) = path.split_first() else {
        return fields_of(shape, value);
    };
    let inner = segment.get(value).unwrap();
    let key = match segment {
        Segment::Field(name) => format!("f:{name}"),
        _ => key_of(shape, inner),
    };
    json!({key: fields_at(shape.child(segment), inner, rest)})
}

/// Takes `path` from its owners in `before`, and gives it to `writer`, if there is one and `after` has it.
pub(super) fn record_write(shape: &Shape, before: &Value, after: &mut Value, path: &Path, writer: Option<Entry>) {
    let mut entries = Object::new(before.clone()).managed_fields().to_vec();
    let owned = shape.owned_part(path);
    for entry in &mut entries {
        entry.fields.remove(&owned.0, before);
    }
    let content = Object::new(after.clone());
    if let Some(mut writer) = writer
        && owned.get(&content).is_some()
    {
        writer.fields = FieldSet::parse(&fields_at(shape, &content, &owned.0));
        if let Some(index) = entries
            .iter()
            .position(|entry| (&entry.manager, &entry.subresource) == (&writer.manager, &writer.subresource))
        {
            writer.fields.merge(&entries.remove(index).fields);
        }
        entries.push(writer);
    }
    after["metadata"]["managedFields"] = entries
        .iter()
        .filter(|entry| !entry.fields.is_empty())
        .map(Entry::to_json)
        .collect();
}
