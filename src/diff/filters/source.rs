//! Filters for the cases in which the source of a claim may be wrong.

use super::reasons::{Doubt, NotDrift};
use super::trial::Trial;
use crate::children::operator::{is_input, is_named_in_spec};
use crate::children::writers::{Role, Writer};
use crate::convention::reworked;
use crate::diff::cause::DriftKind;
use crate::expected::excuse::{Certainty, Excuse, Significance};
use crate::expected::trust::Trust;
use crate::infer::rival;
use crate::object::json::Json;

/// An inferred child can turn out to be an object that a person supplied, such as a Secret with their own password.
fn is_supplied(trial: &Trial) -> bool {
    trial.grounds.level() <= Trust::Inferred
        && is_input(
            trial.case.live,
            trial.case.resource,
            trial.child.operator(),
            trial.subject.context.people,
        )
}

pub(super) fn supplied_by_person(trial: &Trial) -> Option<Excuse> {
    let case = &trial.case;
    let may_be_replacement = trial.grounds.level() == Trust::Inferred
        && trial.kind == DriftKind::Changed
        && !case.difference.path.is_under("metadata");
    let is_dismissed = is_supplied(trial) && (!may_be_replacement || is_named_in_spec(case.live.name(), case.resource));
    is_dismissed.then(|| Excuse::not_drift(Significance::Immaterial, NotDrift::Supplied))
}

/// If the spec does not ask for the object, a person may have replaced the operator's object with their own.
pub(super) fn perhaps_replaced_by_person(trial: &Trial) -> Option<Excuse> {
    if !is_supplied(trial) {
        None
    } else if trial.kind == DriftKind::Changed {
        Some(Excuse::suspected(Doubt::MadeByPerson))
    } else {
        Some(Excuse::not_drift(Significance::Immaterial, NotDrift::Supplied))
    }
}

pub(super) fn sure_of_part(trial: &Trial) -> Option<Excuse> {
    let provenance = &trial.grounds.provenance;
    let instead = provenance.excuses.expect_instead(&trial.case)?;
    Some(Excuse::ExpectInstead(
        instead,
        NotDrift::OnlyUnsurePart(provenance.noun).into(),
    ))
}

pub(super) fn dismissed_by_source(trial: &Trial) -> Option<Excuse> {
    let is_dismissed = matches!(trial.claimed, Certainty::NotDrift(..)) && !trial.is_guess_at_hand_edit();
    is_dismissed.then(|| Excuse::AtMost(trial.claimed.clone()))
}

pub(super) fn excused_by_source(trial: &Trial) -> Option<Excuse> {
    trial.grounds.provenance.excuses.difference(&trial.case)
}

/// A value that was tied to a spec field by inference may come from elsewhere.
pub(super) fn tied_to_wrong_field(trial: &Trial) -> Option<Excuse> {
    let case = &trial.case;
    if trial.grounds.trust.from_spec != Trust::Inferred || !case.depends_on_spec() || !case.is_operators_doing() {
        return None;
    }
    let live = case.difference.live.as_ref()?;
    let desired = case.difference.desired.as_ref().unwrap_or_default();
    let names_digest = case
        .inputs
        .iter()
        .filter_map(|input| input.get(case.resource))
        .any(|value| value.text().contains("sha256:"));
    if !names_digest && reworked::differ_only_in_digest(live.text(), desired.text()) {
        return Some(Excuse::routine(NotDrift::OtherDigest));
    }
    let field = rival::better_rival(case.resource, case.inputs, case.live, live)?;
    Some(Excuse::suspected(Doubt::OtherField(field)))
}

/// Applies the source's own doubt. A guess is also doubted if another controller wrote the field.
pub(super) fn doubted_by_source(trial: &Trial) -> Option<Excuse> {
    if trial.is_doubted || trial.is_guess_at_hand_edit() {
        return None;
    }
    match trial.case.writer {
        Some(Writer {
            entry,
            role: Role::Controller,
        }) if trial.grounds.level() == Trust::Guessed => {
            Some(Excuse::suspected(Doubt::MayManageIt(entry.manager.clone())))
        }
        _ => Some(Excuse::AtMost(trial.claimed.clone())),
    }
}
