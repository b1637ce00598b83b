//! What the operator says of its own work, from conditions and phases. Kubernetes has conventions for these and no
//! schema, so this goes by the words that operators use.

use derive_more::Display;
use serde::Serialize;
use serde_json::Value;

use super::conditions::is_failing;
use crate::infer::name::words;
use crate::object::{Json, Object};

/// From the best to the worst.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "lowercase")]
pub(crate) enum Health {
    Healthy,
    Progressing,
    Waiting,
    Failing,
}

/// Beginnings of words.
const FAILING: &str =
    "fail error degrad invalid unhealthy unavailable unready crash stall unrecover broken unable cannot abort";
const WAITING: &str = "wait pending paus block suspend hibernat";
const HEALTHY: &str =
    "ready running healthy succe available active complete deployed bound established reconciled synced serving";

/// The fields of a status that hold a phase.
pub(crate) const PHASES: [&str; 4] = ["phase", "state", "status", "clusterStatus"];

/// The worst that any condition or phase says. `None` if the status says nothing.
pub(crate) fn of(resource: &Object) -> Option<Health> {
    let phases = PHASES.iter().map(|field| of_phase(resource["status"][field].text()));
    resource.conditions().iter().map(of_condition).chain(phases).max()?
}

fn has_any(words: &[String], beginnings: &str) -> bool {
    words.iter().any(|word| beginnings.split(' ').any(|beginning| word.starts_with(beginning)))
}

/// `Cluster in healthy state`, `ApplyingChanges`, `Waiting for user action`.
pub(crate) fn of_phase(phase: &str) -> Option<Health> {
    let words = words(phase);
    let is_under_way =
        |word: &String| word == "progress" || (word.ends_with("ing") && !has_any(std::slice::from_ref(word), HEALTHY));
    if has_any(&words, FAILING) || (words.iter().any(|word| word == "not") && has_any(&words, HEALTHY)) {
        Some(Health::Failing)
    } else if has_any(&words, WAITING) {
        Some(Health::Waiting)
    } else if words.iter().any(is_under_way) {
        Some(Health::Progressing)
    } else {
        has_any(&words, HEALTHY).then_some(Health::Healthy)
    }
}

pub(crate) fn of_condition(condition: &Value) -> Option<Health> {
    let (kind, by_reason) = (condition["type"].text(), of_phase(condition["reason"].text()));
    if is_failing(condition) {
        // `Ready=False` is also how a rollout looks.
        let is_only_not_yet =
            condition["status"] == "False" && matches!(by_reason, Some(Health::Progressing | Health::Waiting));
        return if is_only_not_yet { by_reason } else { Some(Health::Failing) };
    }
    let words = words(kind);
    let is_about_work = words.last().is_some_and(|last| {
        ["progressing", "reconciling", "progress", "upgrading", "updating", "issuing", "restarting"]
            .contains(&last.as_str())
    });
    match condition["status"].text() {
        // A Deployment, and those that copy it, keep `Progressing=True` with the reason `NewReplicaSetAvailable`.
        "True" if is_about_work => (by_reason != Some(Health::Healthy)).then_some(Health::Progressing),
        "True" if has_any(&words, WAITING) && words[0] != "no" && words[0] != "not" => Some(Health::Waiting),
        "True" => ["Ready", "Available", "Healthy"].contains(&kind).then_some(Health::Healthy),
        "False" => (kind.starts_with("Reconcil") && has_any(&words, "complete")).then_some(Health::Progressing),
        _ => (kind == "Ready").then_some(Health::Progressing),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{views::*, *};

    #[test]
    fn conditions_of_either_polarity_and_phases_give_the_health() {
        let condition = |fields: &str| World::new().resource("status.conditions", &format!("[{{{fields}}}]"));
        let phase = |phase: &str| World::new().resource("status.phase", phase);
        table(
            |world| world.assess().checked.verdict.health.as_ref().map(name).unwrap_or_default(),
            [
                (World::new(), ""),
                (condition("type: Ready, status: 'True'"), "Healthy"),
                (condition("type: Ready, status: 'False'"), "Failing"),
                (condition("type: Ready, status: 'False', reason: Upgrading"), "Progressing"),
                (condition("type: NotReady, status: 'True'"), "Failing"),
                (condition("type: NotReady, status: 'False'"), ""),
                (condition("type: ReconciliationComplete, status: 'False'"), "Progressing"),
                (condition("type: Progressing, status: 'True', reason: NewReplicaSetAvailable"), ""),
                (condition("type: Paused, status: 'True'"), "Waiting"),
                (phase("Running"), "Healthy"),
                (phase("ApplyingChanges"), "Progressing"),
                (phase("Waiting for user action"), "Waiting"),
                (phase("NotReady").resource("status.conditions", "[{type: Ready, status: 'True'}]"), "Failing"),
            ],
        );
    }
}
