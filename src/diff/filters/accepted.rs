//! Drift that a rule accepts, or that admission would bring back.

use super::reasons::NotDrift;
use super::trial::Trial;
use crate::diff::admission::Admitted;
use crate::diff::cause::DriftKind;
use crate::expected::excuse::{Case, Excuse};
use crate::schema::equality;

pub(super) fn by_rule(trial: &Trial) -> Option<Excuse> {
    let Case {
        difference,
        inputs,
        live,
        ..
    } = trial.case;
    let rules = &trial.subject.rules;
    // A rule that accepts one value is applied to a hand edit later, once the finding has its best desired value.
    let is_plain_edit = trial.kind == DriftKind::Edited || trial.is_guess_at_hand_edit();
    let for_value = if is_plain_edit {
        None
    } else {
        rules.accepting(live.id(), &difference.path, live, difference.desired.as_ref(), None)
    };
    let rule = for_value
        .or_else(|| rules.covering(live.id(), &difference.path, &trial.both_sides))
        .or_else(|| rules.covering_inputs(inputs))?;
    Some(Excuse::notable(rule.clone()))
}

pub(super) fn by_admission(trial: &Trial) -> Option<Excuse> {
    let child = Admitted::Child(trial.child.id().clone());
    let is_rewritten = trial.subject.context.rewrites.explains(&child, trial.case.difference);
    is_rewritten.then(|| Excuse::notable(NotDrift::RewrittenByAdmission))
}

/// Applies a rule that points inside a value which differs as a whole, such as `tolerations[key=spot]`. A repair keeps
/// the live parts that the rule covers.
pub(super) fn in_part_by_rule(trial: &Trial) -> Option<Excuse> {
    let Case {
        difference,
        live,
        shape,
        ..
    } = trial.case;
    let (target, rule) = trial
        .subject
        .rules
        .with_ignored_parts(live.id(), shape, difference, &trial.both_sides)?;
    if equality::same(shape.at(&difference.path), &target, difference.live.as_ref()?) {
        Some(Excuse::notable(rule.clone()))
    } else {
        Some(Excuse::ExpectInstead(target, rule.clone().into()))
    }
}

pub(super) fn perhaps_by_rule(trial: &Trial) -> Option<Excuse> {
    let Case { difference, live, .. } = trial.case;
    let rule = trial
        .subject
        .rules
        .perhaps_covering(live.id(), &difference.path, live)?;
    Some(Excuse::suspected(rule.clone()))
}
