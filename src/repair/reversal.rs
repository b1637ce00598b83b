//! What undoing a write takes: the fields that it changed, and nothing else.

use serde_json::{Value, json};

use super::policy::{Proposal, Refusal, SinceRepair, decide};
use super::record::Record;
use crate::object::edit::{self, Edit};
use crate::object::{Id, Object, Path, Segment};
use crate::schema::{Shape, additions, defaults, equality, normal};

pub(crate) struct Reversal {
    pub edits: Vec<Edit>,
    /// The object as the undo would leave it.
    pub target: Value,
    /// Fields that are not put back, each with why.
    pub refused: Vec<(Path, Refusal)>,
}

/// What a write can have changed. A Service's allocated values count, so that an undo gets the old ones back.
pub(crate) fn writable_part(shape: &Shape, object: &Value) -> Value {
    let id = Id::of(object);
    let content = normal::live_with_defaults(shape, object);
    if id.is(&["Service"]) {
        content
    } else {
        additions::strip(&id, shape, content, &Value::Null)
    }
}

fn status_part(object: &Value) -> Value {
    json!({"status": object.get("status").filter(|status| !status.is_null()).unwrap_or(&json!({}))})
}

/// The status fields in which two copies of an object differ.
pub(crate) fn status_changes(shape: &Shape, before: &Value, after: &Value) -> Vec<Path> {
    let edits = equality::edits(shape, &status_part(before), &status_part(after));
    edits
        .iter()
        .filter(|edit| !edit.is_reordering())
        .map(|edit| edit.path().clone())
        .collect()
}

/// Reverses the recorded write, on the object as it is `now`.
pub(crate) fn reverse(record: &Record, shape: &Shape, now: &Object) -> Reversal {
    let [old, written, current] = [record.before.as_ref(), record.after.as_ref(), Some(now)].map(|object| {
        let object = object.map(Object::json).unwrap_or_default();
        if record.action.is_on_status() {
            status_part(object)
        } else {
            writable_part(shape, object)
        }
    });
    let mut edits = Vec::new();
    let mut refused = Vec::new();
    for edit in equality::edits(shape, &written, &old) {
        let path = edit.path();
        if edit.is_reordering() {
            edits.push(edit);
            continue;
        }
        if equality::same_at(shape, path, &current, &old) {
            continue;
        }
        let field = since_repair(shape, path, &written, &current);
        let target = &edit::apply(now, [&edit]);
        match decide(Proposal::UndoField {
            record,
            now,
            target,
            field,
        })
        .refusal()
        {
            Some(refusal) => refused.push((path.clone(), refusal)),
            None => {
                edits.extend(mirror_removal(shape, path, &old));
                edits.push(edit);
            }
        }
    }
    let target = edit::apply(now, &edits);
    if target == *now.json() {
        edits.clear();
    }
    Reversal { edits, target, refused }
}

fn since_repair(shape: &Shape, path: &Path, written: &Value, current: &Value) -> SinceRepair {
    // A field that the repair removed from a container is still absent once someone has removed the whole container.
    let parent = path.parent();
    let is_in_item = parent.0.iter().any(|segment| matches!(segment, Segment::Keyed(_)));
    let has_lost_item = is_in_item && parent.get(current).is_none() && parent.get(written).is_some();
    if equality::same_at(shape, path, current, written) && !has_lost_item {
        SinceRepair::Untouched
    } else {
        SinceRepair::Changed
    }
}

/// `serviceAccount` must go along with `serviceAccountName`, or the server would copy it back.
fn mirror_removal(shape: &Shape, path: &Path, old: &Value) -> Option<Edit> {
    let parent = path.parent();
    let mirror = parent.field(defaults::mirror(shape.at(&parent).type_name(), path.last_field())?);
    mirror.get(old).is_none().then_some(Edit::Remove(mirror))
}
