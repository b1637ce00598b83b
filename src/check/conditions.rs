//! How to read a status condition. Kubernetes has conventions for these, and no schema.

use serde_json::Value;

use crate::object::{Json, Path, Segment};

/// Endings of the types that are bad when true, and of those that are bad when false.
const BAD_WHEN_TRUE: &str = "Degraded Error Errors Failed Failure Stalled";
const BAD_WHEN_FALSE: &str = "Available Healthy Ready Reconciled Succeeded Success Synced WellFormed";

/// Endings of the types that record an event, and rightly keep the generation at which it happened.
const EVENTS: &str = "Adopted Bootstrapped Complete Completed Created Finished Imported Initialised Initialized Installed \
                      Migrated Provisioned Registered Released Remediated Restored Started TestSuccess Upgraded";

/// Endings that read like events and are states, which a running operator keeps current.
const STATES: &str = "Accepted Blocked Conflicted Limited Paused Programmed Reconciled Suspended Synced";

fn ends_in(condition: &Value, endings: &str) -> bool {
    endings.split(' ').any(|ending| condition["type"].text().ends_with(ending))
}

/// `Degraded=True` and `Ready=False` are failing. `NoErrors=True` is not.
pub(crate) fn is_failing(condition: &Value) -> bool {
    let kind = condition["type"].text();
    if kind.starts_with("No") && !kind.starts_with("Node") {
        return false;
    }
    match condition["status"].text() {
        "True" => ends_in(condition, BAD_WHEN_TRUE),
        "False" => ends_in(condition, BAD_WHEN_FALSE),
        _ => false,
    }
}

/// `Initialized` says that something once happened, and so does any other past participle that is true.
pub(crate) fn records_an_event(condition: &Value) -> bool {
    let is_other_past_tense = condition["status"] == "True"
        && ends_in(condition, "ed")
        && !ends_in(condition, STATES)
        && !ends_in(condition, BAD_WHEN_TRUE);
    ends_in(condition, EVENTS) || is_other_past_tense
}

/// Of a condition or a status. Some operators write it as a string.
pub(crate) fn observed_generation(holder: &Value) -> Option<i64> {
    holder.get("observedGeneration")?.plain().parse().ok()
}

pub(crate) fn path_of(condition: &Value) -> Path {
    Path::dotted("status.conditions").join(Segment::key_of(condition, &["type".into()]))
}
