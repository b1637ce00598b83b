//! Reversing a repair. An undo is a write like any other, and must lose nothing either.

use serde_json::Value;

use super::fix::Refusal;
use super::members;
use crate::expected::hold::{self, Hold};
use crate::object::{Object, Path};
use crate::repair::record::{Action, Record};
use crate::schema::protected::is_protected;
use crate::schema::workload;

/// What has become of a field that a repair wrote.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SinceRepair {
    Untouched,
    Changed,
}

pub(crate) fn why_not_undo(record: &Record, now: Option<&Object>, hold: Option<&Hold>) -> Option<Refusal> {
    if record.action == Action::RemoveFinalizer {
        return Some(Refusal::FinalizerIsGone);
    }
    if let Some(hold) = hold {
        return Some(Refusal::HeldSinceRepair(hold.clone()));
    }
    match (record.action, now) {
        // The undo creates the object again, or the object is already back.
        (Action::Delete, _) => None,
        (Action::Recreate, None) if record.written_uid().is_none() => None,
        // The undo would delete the object, which is already gone or terminating.
        (Action::Create, _) if now.is_none_or(Object::is_terminating) => None,
        (_, None) => Some(Refusal::DeletedSinceRepair),
        (_, Some(now)) => hold::on_object(now).map(Refusal::HeldSinceRepair),
    }
}

/// The fields that a repair wrote in one object are not put back in another of the same name.
pub(crate) fn why_not_revert(record: &Record, now: &Object) -> Option<Refusal> {
    (record.written_uid() != Some(now.uid())).then_some(Refusal::ReplacedSinceRepair)
}

pub(crate) fn why_not_put_back(record: &Record, now: &Object, target: &Value, field: SinceRepair) -> Option<Refusal> {
    if field == SinceRepair::Changed {
        Some(Refusal::ChangedSinceRepair)
    } else if members::dooms_leaving_claims(now, target) {
        Some(Refusal::WouldDeleteClaims)
    } else if members::loses_members(now, target) {
        Some(Refusal::WouldRemoveMembers)
    } else if record.keep_running && workload::replicas(target) == 0 && workload::replicas(now) > 0 {
        Some(Refusal::MustKeepRunning)
    } else {
        None
    }
}

pub(crate) fn why_not_delete(record: &Record, now: &Object, changed: Option<&Path>) -> Option<Refusal> {
    if record.keep_running {
        return Some(Refusal::MustKeepRunning);
    }
    if is_protected(&record.object) {
        return Some(Refusal::ProtectedKind(record.object.kind.clone()));
    }
    match record.written_uid() {
        None => Some(Refusal::CreatorUnknown),
        Some(uid) if uid != now.uid() => Some(Refusal::ReplacedSinceRepair),
        Some(_) => changed.cloned().map(Refusal::FieldChangedSinceRepair),
    }
}
