//! How to read a status condition. Kubernetes has conventions for these, and no schema.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::Value;

use crate::object::{Json, Object, Path, Segment};

/// Endings of the types that are bad when true, and of those that are bad when false.
const BAD_WHEN_TRUE: &str = "Degraded Error Errors Failed Failure Stalled NotReady Unavailable Unhealthy";
const BAD_WHEN_FALSE: &str = "Available Healthy Ready Reconciled Succeeded Success Synced WellFormed";

fn ends_in(condition: &Value, endings: &str) -> bool {
    endings
        .split(' ')
        .any(|ending| condition["type"].text().ends_with(ending))
}

/// `Degraded=True` and `Ready=False` are failing. `NoErrors=True` is not.
pub(crate) fn is_failing(condition: &Value) -> bool {
    let kind = condition["type"].text();
    if kind
        .strip_prefix("No")
        .is_some_and(|rest| rest.starts_with(char::is_uppercase))
    {
        return false;
    }
    match condition["status"].text() {
        "True" => ends_in(condition, BAD_WHEN_TRUE),
        "False" => ends_in(condition, BAD_WHEN_FALSE) && !ends_in(condition, BAD_WHEN_TRUE),
        _ => false,
    }
}

/// Whether people and alerts take it for the present state, as they do `Ready` and `Degraded`. Any other may record an
/// event, and rightly keep the generation at which that happened.
pub(crate) fn is_conventional_state(condition: &Value) -> bool {
    let records_success = condition["status"] == "True" && ends_in(condition, "Succeeded Success");
    (ends_in(condition, BAD_WHEN_TRUE) || ends_in(condition, BAD_WHEN_FALSE) || ends_in(condition, "Progressing"))
        && !records_success
}

/// Whether an operator brings this condition up to date in every pass.
pub(crate) fn is_about_reconciling(condition: &Value) -> bool {
    ["Reconciled", "Synced", "Ready"].contains(&condition["type"].text())
}

/// The conditions that hold now. Some operators keep a log there instead: they add an entry at each change, and leave
/// every entry `True`. Only the last entry of such a log holds.
pub(crate) fn current(resource: &Object) -> &[Value] {
    let all = resource.conditions();
    let times: Option<Vec<Timestamp>> = all
        .iter()
        .map(|condition| condition["lastTransitionTime"].time())
        .collect();
    let is_in_order = times.is_some_and(|times| times.is_sorted());
    let kinds: HashSet<&str> = all.iter().map(|condition| condition["type"].text()).collect();
    // The types of real conditions are in CamelCase, and a log often has the names of phases instead.
    let are_phases = !all.is_empty() && kinds.iter().all(|kind| kind.chars().all(char::is_lowercase));
    let is_log = is_in_order
        && (kinds.len() < all.len() || are_phases)
        && all.iter().all(|condition| condition["status"] == "True");
    if is_log { &all[all.len() - 1..] } else { all }
}

/// Of a condition or a status. Some operators write it as a string.
pub(crate) fn observed_generation(holder: &Value) -> Option<i64> {
    holder.get("observedGeneration")?.plain().parse().ok()
}

pub(crate) fn path_of(condition: &Value) -> Path {
    Path::dotted("status.conditions").join(Segment::key_of(condition, &["type".into()]))
}
