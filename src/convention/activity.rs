//! Whether a status shows that the operator is idle. It must say that all is well, and every part of it that speaks of
//! a state, at any depth, must be understood and agree.
//!
//! Example: `{phase: Ready, health: yellow}` is not idle. No list has `yellow`, and none needs to.

use serde_json::Value;

use super::conditions::observed_generation;
use super::health::{self, DENIAL, FAILING, HEALTHY, Health, PHASE, WAITING, is_work};
use super::words::{WordSet, words};
use crate::object::Object;
use crate::object::json::Json;
use crate::object::path::{Path, Segment};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Activity {
    Idle,
    /// The status shows neither that the operator is idle nor that it is at work.
    Silent,
    Unwell(Health),
    /// This part of the status is not understood, or says that something is not well.
    Unclear(Path),
}

impl Activity {
    pub(crate) fn shows_no_work(&self) -> bool {
        matches!(self, Self::Idle | Self::Silent)
    }
}

/// Words that may stand beside a good one in a phase, as in `Cluster in healthy state`.
const FILLER: WordSet = WordSet("in is are all and the state phase status health cluster deployment reconcile");
/// The last word of a condition that speaks for the whole resource when it is true.
const OVERALL: WordSet = WordSet("ready available healthy reconciled succe* complete* deployed formed date");
/// Words of the other conditions that are good when true.
const ACHIEVED: WordSet = WordSet(
    "valid* accepted admitted initialized configured scheduled registered launched released generated resolved \
     programmed verified met satisfied connected upgradeable",
);
/// Words for what should be absent, beside those for a state of health.
const TROUBLE: WordSet =
    WordSet("warn* problem* required needed outdated stale unsynced unknown partial* pressure down offline");
/// Words in the names of counts of what is as it should be, and of what there should be.
const DONE: WordSet = WordSet("ready available updated healthy");
const WANTED: WordSet = WordSet("replicas size instances desired expected total");

/// A larger number is an amount, such as the bytes that are available.
const MAX_MEMBERS: i64 = 10_000;

/// `keeps_status` is asked only of a resource with no status: does its kind have one?
pub(crate) fn of(resource: &Object, keeps_status: impl FnOnce() -> bool) -> Activity {
    let status = &resource["status"];
    if status.is_blank() {
        return if keeps_status() {
            Activity::Silent
        } else {
            Activity::Idle
        };
    }
    if let Some(health) = health::of(resource).filter(|health| *health != Health::Healthy) {
        return Activity::Unwell(health);
    }
    let root = Path::dotted("status");
    let by_conditions = resource
        .conditions()
        .iter()
        .filter_map(observed_generation)
        .filter(|seen| *seen > 0)
        .max();
    if observed_generation(status)
        .or(by_conditions)
        .is_some_and(|seen| seen < resource.generation())
    {
        return Activity::Unclear(root.field("observedGeneration"));
    }
    match read(&root, status) {
        Err(path) => Activity::Unclear(path),
        Ok(Says::AllIsWell) => Activity::Idle,
        Ok(Says::Nothing | Says::TroubleInPassing) => Activity::Silent,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Says {
    Nothing,
    AllIsWell,
    /// Free text speaks of trouble. That is no sign of work, and no status that has it says that all is well.
    TroubleInPassing,
}

/// The error is the first part that is not understood or not well.
fn read(path: &Path, value: &Value) -> Result<Says, Path> {
    if value["type"].is_string() && ["True", "False", "Unknown"].contains(&value["status"].text()) {
        return read_condition(value).ok_or_else(|| path.clone());
    }
    if path.0.len() > 1 && is_open_operation(value) {
        return Err(path.clone());
    }
    let mut says = Says::Nothing;
    for (index, item) in value.items().iter().enumerate() {
        let segment = if item["type"].is_string() {
            Segment::key_of(item, &["type".into()])
        } else {
            Segment::Index(index)
        };
        let by_item = read(&path.join(segment), item)?;
        // One member that is well does not speak for the whole.
        if path.last_field() == "conditions" || by_item == Says::TroubleInPassing {
            says = says.max(by_item);
        }
    }
    for (key, inner) in value.entries().filter(|(_, inner)| !inner.is_all_blank()) {
        let field = path.field(key);
        let by_name = read_field(key, inner, value).ok_or_else(|| field.clone())?;
        let by_field = by_name.max(read(&field, inner)?);
        // That the last operation went well says nothing of the present.
        if !key.starts_with("last") {
            says = says.max(by_field);
        }
    }
    Ok(says)
}

/// A map with a start, no end, and no phase to go by, as `operation: {type: Failover, startedAt: ...}`.
fn is_open_operation(map: &Value) -> bool {
    let keys: Vec<String> = map
        .entries()
        .filter(|(_, value)| !value.is_blank())
        .flat_map(|(key, _)| words(key))
        .collect();
    WordSet("start started").has_any(&keys)
        && !WordSet("end* finish* complet* stop*").has_any(&keys)
        && !PHASE.has_any(&keys)
}

fn is_bad(words: &[String]) -> bool {
    [FAILING, WAITING, TROUBLE].iter().any(|set| set.has_any(words))
}

/// `None` if the condition is not understood or not well.
fn read_condition(condition: &Value) -> Option<Says> {
    let kind = words(condition["type"].text());
    let by_reason = health::of_phase(condition["reason"].text());
    let is_true = match condition["status"].text() {
        "True" => true,
        "False" => false,
        _ => return None,
    };
    // `NoErrors=True` is `Errors=False`, and `NotReady=False` is `Ready=True`.
    let is_so = is_true != DENIAL.has_any(&kind);
    if is_bad(&kind) {
        return (!is_so).then_some(Says::Nothing);
    }
    if is_work(&kind) && !OVERALL.has_last(&kind) {
        // A Deployment, and those that copy it, keep `Progressing=True` with the reason `NewReplicaSetAvailable`.
        return (!is_so || by_reason == Some(Health::Healthy)).then_some(Says::Nothing);
    }
    if !is_so || by_reason > Some(Health::Healthy) {
        None
    } else if OVERALL.has_last(&kind) {
        Some(Says::AllIsWell)
    } else {
        let is_understood = HEALTHY.has_any(&kind) || ACHIEVED.has_any(&kind) || by_reason == Some(Health::Healthy);
        is_understood.then_some(Says::Nothing)
    }
}

/// `None` if the field is not understood or not well. `holder` is the map that it is in.
fn read_field(key: &str, value: &Value, holder: &Value) -> Option<Says> {
    let name = words(key);
    if PHASE.has_last(&name) && value.is_scalar() {
        return (*value == true || is_good_phase(value.text())).then_some(Says::AllIsWell);
    }
    if is_bad(&name) || is_work(&name) {
        let is_nothing = value
            .scalars()
            .iter()
            .all(|part| part.is_blank() || **part == false || **part == 0);
        return is_nothing.then_some(Says::Nothing);
    }
    if let Some(flag) = value.as_bool().filter(|_| OVERALL.has_last(&name)) {
        return flag.then_some(Says::AllIsWell);
    }
    if *value == false && (HEALTHY.has_any(&name) || WordSet("sync*").has_any(&name)) {
        return None;
    }
    // A message, or a member's state under its name. Addresses and the names of objects have other characters.
    if value.text().chars().all(|c| c.is_alphanumeric() || " ,.:_".contains(c)) {
        let said = words(value.text());
        if WAITING.has_any(&said) || is_work(&said) {
            return None;
        }
        if is_bad(&said) {
            return Some(Says::TroubleInPassing);
        }
    }
    if let Some(done) = value
        .as_i64()
        .filter(|count| *count <= MAX_MEMBERS && DONE.has_any(&name))
    {
        // As `members` and `desiredMembers` beside `readyMembers`.
        let is_wanted = |word: &String| WANTED.has(word) || (name.contains(word) && !DONE.has(word));
        let mut wanted = holder.entries().filter(|(other, _)| words(other).iter().all(is_wanted));
        return wanted.all(|(_, count)| count.int() <= done).then_some(Says::Nothing);
    }
    // As `currentVersion` beside another `targetVersion`.
    if let Some(what) = key.strip_prefix("current") {
        let mut goals = ["target", "desired", "update"]
            .iter()
            .filter_map(|goal| holder.get(format!("{goal}{what}")));
        return goals
            .all(|goal| goal.is_blank() || goal == value)
            .then_some(Says::Nothing);
    }
    Some(Says::Nothing)
}

/// Every word must be understood, so `PartiallyReady` and `HEALTH_WARN` are not good.
fn is_good_phase(phase: &str) -> bool {
    let words = words(phase);
    HEALTHY.has_any(&words) && words.iter().all(|word| HEALTHY.has(word) || FILLER.has(word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::{name, table};
    use crate::testing::yaml;

    fn activity(status: &str, keeps_status: bool) -> String {
        name(&of(
            &Object::new(yaml(&format!("{{metadata: {{generation: 2}}, status: {status}}}"))),
            || keeps_status,
        ))
    }

    #[test]
    fn idle_takes_evidence() {
        assert_eq!([activity("{}", false), activity("{}", true)], ["Idle", "Silent"]);
        table(
            |status| activity(status, true),
            [
                ("{phase: Cluster in healthy state}", "Idle"),
                ("{ready: true, errors: [], failedMembers: 0}", "Idle"),
                ("{members: {a: {state: Running}}}", "Idle"),
                ("{url: 'https://shop'}", "Silent"),
                ("{lastOperation: {state: Succeeded}}", "Silent"),
                ("{conditions: [{type: Synced, status: 'True'}]}", "Silent"),
                ("{phase: Upgrading}", "Unwell"),
                ("{phase: Quiescing}", "Unclear"),
                ("{phase: PartiallyReady}", "Unclear"),
                ("{state: 1}", "Unclear"),
            ],
        );
    }

    #[test]
    fn any_part_at_any_depth_can_say_otherwise() {
        table(
            |rest| activity(&format!("{{phase: Ready, {rest}}}"), true),
            [
                ("health: green, replicas: 3, readyReplicas: 3", "Idle"),
                ("health: yellow", "Unclear"),
                ("shards: {a: up, b: down}", "Silent"),
                ("msg: Unhealthy", "Silent"),
                ("replication: {inSync: false}", "Unclear"),
                ("readyMembers: 1, members: 3", "Unclear"),
                ("operation: {type: Failover, startedAt: noon}", "Unclear"),
                (
                    "operation: {type: Failover, startedAt: noon, finishedAt: night}",
                    "Idle",
                ),
                ("message: Waiting for approval", "Unclear"),
                ("secret: pending-orders", "Idle"),
                ("store: {health: HEALTH_WARN}", "Unclear"),
                ("canary: {paused: true}", "Unclear"),
                ("members: [{name: a, ready: false}]", "Unclear"),
                ("replicas: 3, readyReplicas: 2", "Unclear"),
                ("currentVersion: '1', targetVersion: '2'", "Unclear"),
                ("observedGeneration: 1", "Unclear"),
                (
                    "conditions: [{type: Degraded, status: 'False'}, {type: NoWarnings, status: 'True'}]",
                    "Idle",
                ),
                (
                    "conditions: [{type: Progressing, status: 'True', reason: NewReplicaSetAvailable}]",
                    "Idle",
                ),
                ("conditions: [{type: Accepted, status: 'False'}]", "Unclear"),
                ("conditions: [{type: Evacuated, status: 'True'}]", "Unclear"),
                ("conditions: [{type: Degraded, status: Unknown}]", "Unclear"),
                (
                    "parents: [{conditions: [{type: Accepted, status: 'False'}]}]",
                    "Unclear",
                ),
            ],
        );
    }
}
