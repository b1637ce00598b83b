//! What undoing a write takes: the fields that it changed, and nothing else.

use serde_json::Value;

use crate::compare::guards;
use crate::object::edit::{self, Edit};
use crate::object::{Id, Path};
use crate::schema::{Shape, additions, defaults, diff, normal, workload};

pub struct Reversal {
    pub edits: Vec<Edit>,
    /// The object as the undo would leave it.
    pub target: Value,
    /// Fields that are not put back, each with why.
    pub refused: Vec<(Path, &'static str)>,
}

/// What a write can have changed. A Service's allocated values count, so that an undo gets the old ones back.
pub fn form(shape: &Shape, object: &Value) -> Value {
    let (id, full) = (Id::of(object), normal::stored(shape, object));
    if id.is(&["Service"]) { full } else { additions::strip(&id, shape, full, &Value::Null) }
}

fn status(object: &Value) -> Value {
    serde_json::json!({"status": if object["status"].is_null() { serde_json::json!({}) } else { object["status"].clone() }})
}

/// The status fields in which two copies of an object differ.
pub fn status_changes(shape: &Shape, before: &Value, after: &Value) -> Vec<Path> {
    let edits = diff::edits(shape, &status(before), &status(after));
    edits.iter().filter(|edit| !matches!(edit, Edit::Order(..))).map(|edit| edit.path().clone()).collect()
}

/// Reverses the write that turned `before` into `after`, on the object as it is `now`.
pub fn reverse(shape: &Shape, [before, after, now]: [&Value; 3], keep_running: bool, on_status: bool) -> Reversal {
    let [old, written, current] =
        [before, after, now].map(|object| if on_status { status(object) } else { form(shape, object) });
    let (mut edits, mut refused) = (Vec::new(), Vec::new());
    for edit in diff::edits(shape, &written, &old) {
        let path = edit.path();
        let has_parent = path.parent().get(&current).is_some()
            || !path.0.iter().rev().skip(1).any(|segment| matches!(segment, crate::object::Segment::Keyed(_)));
        if matches!(edit, Edit::Order(..)) {
            edits.push(edit);
        } else if diff::same_at(shape, path, &current, &old) {
        } else if !diff::same_at(shape, path, &current, &written)
            || (!has_parent && path.parent().get(&written).is_some())
        {
            refused.push((path.clone(), "it has changed since the repair"));
        } else if let Some(why) = harm(now, &edit::apply(now, [&edit]), keep_running) {
            refused.push((path.clone(), why));
        } else {
            let twin = defaults::twin(shape.at(&path.parent()).type_name(), path.last_field())
                .filter(|twin| path.parent().field(twin).get(&old).is_none());
            edits.extend(twin.map(|twin| Edit::Remove(path.parent().field(twin))));
            edits.push(edit);
        }
    }
    let target = edit::apply(now, &edits);
    if target == *now {
        edits.clear();
    }
    Reversal { edits, target, refused }
}

fn harm(now: &Value, target: &Value, keep_running: bool) -> Option<&'static str> {
    if guards::condemns_claims(now, target) {
        return Some(guards::DELETES_CLAIMS);
    }
    if guards::loses_members(now, target) {
        return Some(guards::REMOVES_MEMBERS);
    }
    (keep_running && workload::replicas(target) == 0 && workload::replicas(now) > 0)
        .then_some("the profile forbids leaving it with no pod")
}
