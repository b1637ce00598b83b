//! What controllers, admission and Kubernetes itself add to a child.

use super::harmless;
use super::reasons::{Doubt, NotDrift};
use super::trial::Trial;
use crate::children::writers::{Role, Writer};
use crate::convention::people::{is_kubernetes, is_shared_name};
use crate::diff::cause::DriftKind;
use crate::diff::newer;
use crate::expected::child::Extent;
use crate::expected::difference::Mismatch;
use crate::expected::excuse::{Case, Excuse, Significance};
use crate::object::json::Json;
use crate::schema::Shape;
/// Whether an addition by this manager, which is neither a known person's nor the operator's, deserves a look.
/// Controllers routinely add labels, data and pull secrets. What changes a spec or grants a right is another matter.
fn is_suspect(case: &Case, manager: &str) -> bool {
    let path = &case.difference.path;
    let matters =
        path.is_under("spec") || case.live.id().group() == "rbac.authorization.k8s.io" || is_shared_name(manager);
    matters && !path.is_under("metadata") && !is_kubernetes(manager) && !manager.starts_with("clusterrole-aggregation")
}

/// A controller has filled a placeholder in, or appended to a list.
pub(super) fn completed_by_controller(trial: &Trial) -> Option<Excuse> {
    let case = &trial.case;
    let difference = case.difference;
    let Some(Writer {
        entry,
        role: Role::Controller,
    }) = case.writer
    else {
        return None;
    };
    if difference.mismatch != Mismatch::Value {
        return None;
    }
    let manager = entry.manager.clone();
    let desired = difference.desired.as_ref().unwrap_or_default();
    // For example, a CA injector fills in `caBundle: ""`.
    if desired.is_blank() {
        Some(Excuse::routine(NotDrift::PlaceholderFilled(manager)))
    } else if !harmless::is_appended_to(case.shape.at(&difference.path), desired, difference.live.as_ref()?) {
        None
    } else if is_suspect(case, &manager) {
        Some(Excuse::suspected(Doubt::PersonOrController(manager)))
    } else {
        Some(Excuse::routine(NotDrift::Appended(manager)))
    }
}

/// Judges a live field that the desired object lacks, and that no person added.
pub(super) fn added_by_program(trial: &Trial) -> Option<Excuse> {
    let case = &trial.case;
    if case.difference.mismatch != Mismatch::Extra || case.role() == Some(Role::Person) || trial.is_doubted {
        return None;
    }
    let extent = trial.grounds.extent;
    let is_unowned_count = case.is_replicas() && case.writer.is_none() && case.writers.are_recorded();
    let reason = match case.writer {
        None if is_unowned_count && extent == Extent::Whole => return None,
        None if is_unowned_count && trial.kind == DriftKind::Edited => {
            return Some(Excuse::suspected(Doubt::ScaledToZero));
        }
        Some(Writer {
            entry,
            role: Role::Controller,
        }) if is_suspect(case, &entry.manager) => {
            return Some(Excuse::suspected(Doubt::PersonOrController(entry.manager.clone())));
        }
        _ if extent == Extent::SomeFields && !case.depends_on_spec() => {
            NotDrift::NotDescribed(trial.grounds.provenance.noun)
        }
        Some(Writer {
            role: Role::Operator, ..
        }) => return added_by_operator(case),
        Some(writer) => NotDrift::AddedByController(writer.entry.manager.clone()),
        None if case.writers.are_recorded() => NotDrift::AddedByAdmission,
        None => return Some(Excuse::not_drift(Significance::WriterUnknown, NotDrift::WriterUnknown)),
    };
    Some(Excuse::routine(reason))
}

fn added_by_operator(case: &Case) -> Option<Excuse> {
    if matches!(case.shape, Shape::Unknown) && !case.depends_on_spec() {
        return Some(Excuse::notable(NotDrift::PossibleDefault));
    }
    // A Go client writes `resources: {}` into a custom resource without meaning anything by it.
    let is_empty_struct = case
        .difference
        .live
        .as_ref()
        .is_some_and(|live| live.is_object() && live.is_blank());
    (is_empty_struct && case.shape.type_name().is_empty()).then(|| Excuse::routine(NotDrift::EmptyStruct))
}

/// Judges a field that may be a new default, on a server that is newer than this program's tables of built-in kinds.
pub(super) fn defaulted_by_newer_server(trial: &Trial) -> Option<Excuse> {
    let case = &trial.case;
    if trial.is_doubted {
        return None;
    }
    let is_unknown = newer::is_only_in_unknown_fields(case.shape, case.difference);
    let has_left_spec = case.difference.mismatch == Mismatch::Extra && case.depends_on_spec();
    if is_unknown && case.role() != Some(Role::Person) && !has_left_spec {
        return Some(Excuse::notable(NotDrift::NewerField));
    }
    let catalog = &trial.subject.context.store.catalog;
    let may_be_default = is_unknown
        || (trial.kind == DriftKind::Leftover && newer::may_be_new_default(case.shape, case.difference, catalog));
    may_be_default.then(|| Excuse::suspected(Doubt::NewerKubernetes))
}
