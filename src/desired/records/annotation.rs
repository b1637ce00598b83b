//! Annotations in which a writer keeps the object as it last sent it.

use serde_json::Value;

use super::unpack;
use crate::object::mask::MASK;
use crate::object::meta::{LAST_APPLIED, take};
use crate::object::ownership::Entry;
use crate::object::people::People;
use crate::object::{Id, Json, Path};
use crate::schema::{additions, builtin};

/// Those that hold the whole object, uncut.
const KEYS: [&str; 4] = [
    "banzaicloud.com/last-applied",
    "metacontroller.k8s.io/last-applied-configuration",
    "kapp.k14s.io/original",
    LAST_APPLIED,
];

pub fn is_marked(object: &Value) -> bool {
    KEYS.iter().any(|key| object["metadata"]["annotations"].get(key).is_some())
}

/// The annotation's key, and the object that the operator recorded there.
pub fn read(live: &Value, people: &People) -> Result<Option<(&'static str, Value)>, String> {
    let (id, entries) = (Id::of(live), Entry::all(live));
    for key in KEYS {
        let path = Path::dotted("metadata.annotations").field(key);
        let Some(text) = path.get(live).and_then(Value::as_str).filter(|text| *text != MASK && !text.is_empty()) else {
            continue;
        };
        // What a person applied is a hand edit like any other, unless kubectl is how this operator writes.
        let is_persons = |entry: &Entry| {
            people.contains(&entry.manager) && !entry.owns(&Path::dotted("metadata.ownerReferences"), live)
        };
        if entries.iter().any(|entry| entry.owns(&path, live) && is_persons(entry)) {
            continue;
        }
        let mut record = unpack::json(text)?;
        // Annotations get copied from a resource to its children, and from those to theirs.
        let is_other = |field: &Value, own: &str| !field.is_blank() && field != own;
        if record.name() != id.name
            || is_other(&record["kind"], &id.kind)
            || is_other(&record["apiVersion"], &id.api_version)
            || is_other(&record["metadata"]["namespace"], &id.namespace)
        {
            continue;
        }
        (record["apiVersion"], record["kind"]) = (live["apiVersion"].clone(), live["kind"].clone());
        if let Some(annotations) = record["metadata"].get_mut("annotations") {
            KEYS.into_iter().for_each(|key| drop(take(annotations, key)));
        }
        // A record of an update also holds what the server had allocated by then.
        let shape =
            builtin::shape(&id.api_version, &id.kind).filter(|_| !record["metadata"]["resourceVersion"].is_blank());
        return Ok(Some((
            key,
            shape.map_or(record.clone(), |shape| additions::strip(&id, shape, record, &Value::Null)),
        )));
    }
    Ok(None)
}
