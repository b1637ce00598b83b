//! What the operator says of its own work, from conditions and phases. Kubernetes has conventions for these and no
//! schema, so this goes by the words that operators use.

use derive_more::Display;
use serde::Serialize;
use serde_json::Value;

use super::conditions::{self, is_failing};
use super::words::WordSet;
use crate::convention::words::words;
use crate::object::{Json, Object, Path};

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

pub(super) const FAILING: WordSet = WordSet(
    "fail failed failing failure error* degrad* invalid unhealthy unavailable unready crash* stall* unrecover* broken \
     unable cannot abort* exceeded red",
);
pub(super) const WAITING: WordSet =
    WordSet("wait* pending paus* block* suspend* hibernat* stopped approval maintenance");
/// A word is not work just because it ends in "ing": `Warning` and `Missing` are not.
const AT_WORK: WordSet = WordSet(
    "progress* upgrad* updating issuing migrating rolling scaling deploying initializing initialising creating applying \
     provisioning installing starting stopping setting configuring preparing processing building bootstrapping syncing \
     validating checking deleting terminating switching promoting draining expanding adding joining patching \
     reconciling restarting restoring recovering rebalancing resharding resizing replacing removing renewing reloading \
     reconfiguring recreating rotating downgrading",
);
/// Nouns for an operator's work, and for the resource as a whole.
const WORK: WordSet = WordSet("reconcil* rollout update restart deployment sync operation cluster resource is");

pub(super) const HEALTHY: WordSet = WordSet(
    "ready running healthy succe* available active complete* deployed bound established reconciled synced serving \
     passing listening replicating streaming monitoring watching green ok up normal stable online created installed \
     provisioned applied accepted",
);
pub(super) const DENIAL: WordSet = WordSet("no not");
/// The last word in the name of a field that holds a phase.
pub(super) const PHASE: WordSet = WordSet("phase state status health");

/// Each field of the status that holds a phase, such as `phase`, `lifecycleState` or `state.phase`, with its text.
pub(crate) fn phases(resource: &Object) -> Vec<(Path, &str)> {
    let holds_phase = |name: &str| PHASE.has_last(&words(name));
    let mut found = Vec::new();
    for (name, value) in resource["status"]
        .entries()
        .filter(|(name, _)| holds_phase(name) && !name.starts_with("last"))
    {
        let path = Path::dotted("status").field(name);
        let inner = value.entries().filter(|(name, _)| holds_phase(name));
        found.extend(inner.map(|(name, value)| (path.field(name), value.text())));
        found.push((path, value.text()));
    }
    found.retain(|(_, phase)| !phase.is_empty());
    found
}

/// The worst that any condition or phase says. `None` if the status says nothing that is understood.
pub(crate) fn of(resource: &Object) -> Option<Health> {
    let by_flag = resource["status"]["ready"]
        .as_bool()
        .map(|is_ready| if is_ready { Health::Healthy } else { Health::Failing });
    let by_phase = phases(resource).into_iter().map(|(_, phase)| of_phase(phase));
    conditions::current(resource)
        .iter()
        .map(of_condition)
        .chain(by_phase)
        .chain([by_flag])
        .max()?
}

/// `Upgraded` and `Upgradeable` say nothing of work under way.
pub(super) fn is_work(words: &[String]) -> bool {
    words
        .iter()
        .any(|word| AT_WORK.has(word) && (word.ends_with("ing") || word == "progress"))
}

/// `Cluster in healthy state`, `ApplyingChanges`, `Waiting for user action`.
pub(crate) fn of_phase(phase: &str) -> Option<Health> {
    let words = words(phase);
    let is_denied = DENIAL.has_any(&words);
    let is_good = HEALTHY.has_any(&words);
    let is_under_way = words
        .iter()
        .any(|word| AT_WORK.has(word) && (word.ends_with("ing") || !is_good));
    if FAILING.has_any(&words) {
        Some(if is_denied && !is_good {
            Health::Healthy
        } else {
            Health::Failing
        })
    } else if is_denied {
        is_good.then_some(Health::Failing)
    } else if WAITING.has_any(&words) {
        Some(Health::Waiting)
    } else if is_under_way {
        Some(Health::Progressing)
    } else {
        is_good.then_some(Health::Healthy)
    }
}

/// `Paused`, `WaitingForVolume` and `UpgradeBlocked` say that the operator waits. `PublicAccessBlocked` is about
/// something else, which may well be meant to be blocked.
fn is_about_waiting(kind: &[String]) -> bool {
    let Some(at) = kind.iter().position(|word| WAITING.has(word)) else {
        return false;
    };
    let is_pause = WordSet("paus* suspend* hibernat*").has(&kind[at]);
    at == 0 || is_pause || kind[..at].iter().any(|word| AT_WORK.has(word) || WORK.has(word))
}

pub(crate) fn of_condition(condition: &Value) -> Option<Health> {
    let kind = condition["type"].text();
    let by_reason = of_phase(condition["reason"].text());
    if is_failing(condition) {
        // `Ready=False` is also how a rollout looks.
        let is_only_not_yet =
            condition["status"] == "False" && matches!(by_reason, Some(Health::Progressing | Health::Waiting));
        return if is_only_not_yet {
            by_reason
        } else {
            Some(Health::Failing)
        };
    }
    let words = words(kind);
    let is_overall = ["Ready", "Available", "Healthy"].contains(&kind);
    match condition["status"].text() {
        _ if DENIAL.has_any(&words) => None,
        "True" if words.first().is_some_and(|first| FAILING.has(first)) => Some(Health::Failing),
        // A Deployment, and those that copy it, keep `Progressing=True` with the reason `NewReplicaSetAvailable`.
        "True" if is_work(&words) && !HEALTHY.has_any(&words) => {
            (by_reason != Some(Health::Healthy)).then_some(Health::Progressing)
        }
        "True" if is_about_waiting(&words) => Some(Health::Waiting),
        "True" => is_overall.then_some(Health::Healthy),
        "False" if kind == "Valid" || (is_work(&words) && by_reason == Some(Health::Failing)) => Some(Health::Failing),
        "False" if kind == "Upgradeable" => Some(Health::Waiting),
        "False" => {
            (kind.starts_with("Reconcil") && WordSet("complete*").has_any(&words)).then_some(Health::Progressing)
        }
        "" => None,
        _ => is_overall.then_some(Health::Progressing),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn conditions_of_either_polarity_and_phases_give_the_health() {
        let condition = |fields: &str| World::new().resource("status.conditions", &format!("[{{{fields}}}]"));
        let log = |kinds: &[&str]| {
            let entry =
                |kind: &&str| format!("{{type: {kind}, status: 'True', lastTransitionTime: '2026-01-01T00:00:00Z'}}");
            World::new().resource(
                "status.conditions",
                &format!("[{}]", Vec::from_iter(kinds.iter().map(entry)).join(", ")),
            )
        };
        let phase = |phase: &str| World::new().resource("status.phase", phase);
        table(
            |world| {
                world
                    .assess()
                    .checked
                    .verdict
                    .health
                    .as_ref()
                    .map(name)
                    .unwrap_or_default()
            },
            [
                (World::new(), ""),
                (condition("type: Ready, status: 'True'"), "Healthy"),
                (condition("type: Ready, status: 'False'"), "Failing"),
                (
                    condition("type: Ready, status: 'False', reason: Upgrading"),
                    "Progressing",
                ),
                (condition("type: NotReady, status: 'True'"), "Failing"),
                (condition("type: NotReady, status: 'False'"), ""),
                (
                    condition("type: ReconciliationComplete, status: 'False'"),
                    "Progressing",
                ),
                (
                    condition("type: Progressing, status: 'True', reason: NewReplicaSetAvailable"),
                    "",
                ),
                (condition("type: Paused, status: 'True'"), "Waiting"),
                (
                    condition("type: Progressing, status: 'False', reason: ProgressDeadlineExceeded"),
                    "Failing",
                ),
                (condition("type: FailedUpgrade, status: 'True'"), "Failing"),
                (condition("type: RollingUpdate, status: 'True'"), "Progressing"),
                (condition("type: Upgraded, status: 'True'"), ""),
                (condition("type: ReconciliationPaused, status: 'True'"), "Waiting"),
                (condition("type: PublicAccessBlocked, status: 'True'"), ""),
                (condition("type: example.com/hibernation, status: 'True'"), "Waiting"),
                (log(&["Error", "Initializing", "Error", "Ready"]), "Healthy"),
                (log(&["Ready", "Error", "Ready", "Error"]), "Failing"),
                (log(&["Degraded", "Ready"]), "Failing"),
                (
                    World::new().resource("status", "{phase: Running, upgradeStatus: InProgress}"),
                    "Progressing",
                ),
                (World::new().resource("status", "{state: {phase: Failed}}"), "Failing"),
                (World::new().resource("status", "{health: red}"), "Failing"),
                (World::new().resource("status", "{ready: false}"), "Failing"),
                (phase("No errors"), "Healthy"),
                (phase("Listening"), "Healthy"),
                (phase("Warning"), ""),
                (phase("Missing"), ""),
                (condition("type: FailoverReady, status: 'True'"), ""),
                (condition("type: Ready"), ""),
                (
                    condition(
                        "type: initializing, status: 'True', lastTransitionTime: '2026-01-01T00:00:00Z'}, {type: ready, status: 'True', lastTransitionTime: '2026-01-01T00:01:00Z'",
                    ),
                    "",
                ),
                (phase("Running"), "Healthy"),
                (phase("ApplyingChanges"), "Progressing"),
                (phase("Waiting for user action"), "Waiting"),
                (
                    phase("NotReady").resource("status.conditions", "[{type: Ready, status: 'True'}]"),
                    "Failing",
                ),
            ],
        );
    }
}
