//! Differences that change nothing that the desired object asks for.

use serde_json::Value;

use crate::object::Json;
use crate::schema::{ListKind, Shape, equality, normal};

/// Whether the live list is the desired one and more. Among words only what comes last leaves the rest as it was:
/// `[app, --debug]` extends `[app]`, and `[wrapper, app]` does not.
pub(super) fn is_appended_to(shape: &Shape, desired: &Value, live: &Value) -> bool {
    let with_defaults = normal::with_defaults(shape, desired);
    let (wanted, live) = (with_defaults.items(), live.items());
    if !desired.is_array() || live.len() <= wanted.len() {
        return false;
    }
    match shape.list_kind() {
        ListKind::Atomic { ordered: true } if !wanted.iter().all(Value::is_object) => live.starts_with(wanted),
        ListKind::Atomic { ordered: true } => {
            let mut rest = live.iter();
            wanted.iter().all(|item| rest.any(|other| equality::same(shape.item(), item, other)))
        }
        _ => equality::surplus(shape, wanted, live).is_empty(),
    }
}

/// Whether the server leaves this value out of a built-in kind, as it does `preserveUnknownFields: false` in a CRD.
pub(super) fn is_zero(value: &Value) -> bool {
    value.is_blank() || *value == false || *value == 0
}
