//! What `kubectl apply` sends for an object in a file.

use serde_json::{Value, json};

use crate::object::json::take;
use crate::object::metadata::LAST_APPLIED;
use crate::object::{Json, Object};
use crate::twin::fields;

/// A file that was saved from a cluster has these, and none of them is the user's to set.
const KEPT_BY_SERVER: [&str; 5] = [
    "resourceVersion",
    "uid",
    "creationTimestamp",
    "generation",
    "managedFields",
];

/// The object to create, with the record of itself that kubectl adds. Some operators copy that record to their pods.
pub(crate) fn with_record(file: &Value) -> Value {
    let mut object = file.clone();
    take(&mut object, "status");
    for field in KEPT_BY_SERVER {
        take(&mut object["metadata"], field);
    }
    if !object["metadata"]["annotations"].is_object() {
        object["metadata"]["annotations"] = json!({});
    }
    take(&mut object["metadata"]["annotations"], LAST_APPLIED);
    object["metadata"]["annotations"][LAST_APPLIED] = format!("{object}\n").into();
    object
}

/// What was last applied to the object, if kubectl has recorded that.
pub(crate) fn last_applied(live: &Object) -> Option<Value> {
    serde_json::from_str(live.annotations()[LAST_APPLIED].as_str()?).ok()
}

/// The merge patch for an object that exists. It removes a field only if the last file that was applied had that field.
pub(crate) fn patch(file: &Value, live: &Object) -> Value {
    let mut patch = with_record(file);
    let mut last = last_applied(live).unwrap_or_default();
    take(&mut last, "status");
    if let Some(metadata) = last.get_mut("metadata") {
        KEPT_BY_SERVER.iter().for_each(|field| drop(take(metadata, field)));
    }
    add_removals(&mut patch, &last);
    patch
}

/// Whether the live spec has a field that the file lacks.
pub(crate) fn leaves_out_fields(file: &Object, live: &Object) -> bool {
    fields::between(&live["spec"], &file["spec"])
        .iter()
        .any(|change| change.after.is_none())
}

fn add_removals(patch: &mut Value, last: &Value) {
    let Value::Object(map) = patch else { return };
    for (key, earlier) in last.entries() {
        add_removals(map.entry(key).or_insert(Value::Null), earlier);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    #[test]
    fn only_what_the_last_file_had_is_removed() {
        let mut live = with_record(&yaml(
            "{metadata: {name: a}, spec: {size: 1, tls: {mode: strict, port: 443}, debug: true}}",
        ));
        live["spec"]["defaulted"] = true.into();
        let file = yaml(
            "{metadata: {name: a, resourceVersion: '1'}, spec: {size: 2, tls: {port: 443}}, status: {phase: Ready}}",
        );
        let sent = patch(&file, &Object::new(live));
        assert_eq!(
            sent["spec"],
            yaml("{size: 2, tls: {mode: null, port: 443}, debug: null}")
        );
        assert_eq!(
            (sent.get("status"), sent["metadata"].get("resourceVersion")),
            (None, None)
        );
        let never_applied = Object::new(yaml("{spec: {debug: true}}"));
        assert_eq!(patch(&file, &never_applied)["spec"], file["spec"]);
    }
}
