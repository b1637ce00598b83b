//! Differences that change nothing that the desired object asks for.

use serde_json::Value;

use super::reasons::NotDrift;
use super::trial::Trial;
use crate::children::writers::{Role, Writer};
use crate::convention::people;
use crate::expected::difference::Mismatch;
use crate::expected::excuse::{Case, Excuse};
use crate::object::Json;
use crate::schema::{ListKind, Shape, equality, normal};

/// Whether the live list is the desired list with more items. In an ordered list of words, the new items must come
/// last: `[app, --debug]` extends `[app]`, and `[wrapper, app]` does not.
pub(super) fn is_appended_to(shape: &Shape, desired: &Value, live: &Value) -> bool {
    let with_defaults = normal::with_defaults(shape, desired);
    let wanted = with_defaults.items();
    let live = live.items();
    if !desired.is_array() || live.len() <= wanted.len() {
        return false;
    }
    match shape.list_kind() {
        ListKind::Atomic { ordered: true } if !wanted.iter().all(Value::is_object) => live.starts_with(wanted),
        ListKind::Atomic { ordered: true } => {
            let mut rest = live.iter();
            wanted
                .iter()
                .all(|item| rest.any(|other| equality::same(shape.item(), item, other)))
        }
        _ => equality::surplus(shape, wanted, live).is_empty(),
    }
}

/// Whether the server leaves this value out of a built-in kind, as it does `preserveUnknownFields: false` in a CRD.
fn is_zero(value: &Value) -> bool {
    value.is_blank() || *value == false || *value == 0
}

/// Whether the operator generated this Secret value, as where a profile gives `data: {password: ""}`.
fn is_generated_secret(case: &Case) -> bool {
    let difference = case.difference;
    case.live.id().is(&["Secret"])
        && difference.path.is_under("data")
        && difference.desired.as_ref().is_some_and(Json::is_blank)
        && difference.live.is_some()
        && !case.depends_on_spec()
        && case.role() != Some(Role::Person)
}

pub(super) fn has_no_effect(trial: &Trial) -> Option<Excuse> {
    let case = &trial.case;
    let difference = case.difference;
    let has_no_table = matches!(case.shape, Shape::Unknown) && !case.live.id().is_custom();
    let is_extra_mark = difference.mismatch == Mismatch::Extra && difference.path.is_under("metadata");
    let reason = match case.writer {
        Some(Writer {
            entry,
            role: Role::Controller,
        }) if entry.subresource == "resize" => NotDrift::ResizedByController(entry.manager.clone()),
        Some(Writer { entry, .. }) if is_extra_mark && people::is_restore_tool(&entry.manager) => NotDrift::RestoreMark,
        _ if has_no_table && difference.live.is_none() && difference.desired.as_ref().is_some_and(is_zero) => {
            NotDrift::ZeroOmitted
        }
        _ if is_generated_secret(case) => NotDrift::GeneratedSecret,
        _ if difference.mismatch == Mismatch::Extra && people::is_stamp(difference.path.last_field()) => {
            NotDrift::KubectlStamp
        }
        _ => return None,
    };
    Some(Excuse::routine(reason))
}
