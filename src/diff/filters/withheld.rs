//! Values that the files hold only as placeholders.

use super::reasons::NotDrift;
use super::trial::Trial;
use crate::children::writers::Role;
use crate::expected::excuse::{Case, Excuse, Significance};
use crate::object::Json;
use crate::object::withheld::{HIDDEN, MASK, Withheld, may_stand_for};
/// A snapshot masks only what is secret, so a person's write there is worth reporting though its value is not known.
fn is_masked_by_snapshot(case: &Case) -> bool {
    let live = case.difference.live.as_ref().unwrap_or_default();
    let placeholders = live
        .scalars()
        .into_iter()
        .map(Json::text)
        .filter(|text| case.live.withheld().is_placeholder(text));
    placeholders
        .into_iter()
        .all(|text| text.contains(MASK) && !text.contains(HIDDEN))
}

/// Whether the live value is a placeholder, or the desired value holds a placeholder from a resource with withheld
/// values.
fn is_withheld_in_files(case: &Case) -> bool {
    let live = case.difference.live.as_ref().unwrap_or_default();
    let desired = case.difference.desired.as_ref().unwrap_or_default();
    // If only a password was masked in a text, the rest of the text can still show a difference. Another tool's
    // redaction may have removed anything.
    let is_told_apart = case.live.withheld().is_placeholder(live.text())
        && live.text().contains(MASK)
        && !live.text().contains(HIDDEN)
        && desired.is_string()
        && !desired.text().contains(MASK)
        && !may_stand_for(live.text(), desired);
    (case.live.withheld().affects(live) && !is_told_apart)
        || (!case.resource.withheld().is_empty() && !Withheld::wherever_masked(desired).is_empty())
}

pub(super) fn in_files(trial: &Trial) -> Option<Excuse> {
    let case = &trial.case;
    let is_withheld = trial.subject.context.store.is_from_files()
        && is_withheld_in_files(case)
        && (case.role() != Some(Role::Person) || !is_masked_by_snapshot(case));
    is_withheld.then(|| Excuse::not_drift(Significance::ValueWithheld, NotDrift::Withheld))
}
