//! Finds a condition that nothing keeps current any more. Alerts and dashboards go on believing it.
//!
//! Example: a controller was removed in an upgrade, and its `Degraded=True` stays at generation 2 while the others are
//! at 7.

use derive_more::Display;
use serde_json::Value;

use super::finding::{Detail, Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::convention::conditions::{is_conventional_state, observed_generation, path_of};
use crate::object::managed_fields::Entry;
use crate::object::{Explanation, Json, Object, Reason};

#[derive(Debug, Display)]
#[display("it is at generation {seen}, and other conditions at {newest}")]
struct BehindOtherConditions {
    seen: i64,
    newest: i64,
}

impl Explanation for BehindOtherConditions {}

#[derive(Debug, Display)]
#[display("it may record an event; see whether its writer still runs")]
struct MayRecordEvent;

impl Explanation for MayRecordEvent {}

pub(crate) fn check(scene: &Scene, output: &mut Output) {
    if !scene.is_status_judged() {
        return;
    }
    let resource = scene.resource;
    for condition in resource
        .conditions()
        .iter()
        .filter(|condition| condition.get("type").is_some())
    {
        let Some(cause) = why_stale(scene, condition) else {
            suspect_if_abandoned(scene, condition, output);
            continue;
        };
        let path = path_of(condition);
        let owners = owners_of(condition, resource);
        let is_current_and_theirs = |other: &&Value| {
            why_stale(scene, other).is_none() && owners.iter().any(|entry| entry.owns(&path_of(other), resource))
        };
        let current_conditions = resource
            .conditions()
            .iter()
            .filter(is_current_and_theirs)
            .map(|other| other["type"].plain())
            .collect();
        let finding = Finding {
            live: scene.show(&path, Some(condition)),
            manager: owners.first().map(|entry| entry.manager.clone()),
            detail: Detail::Condition(condition["type"].plain()),
            path,
            ..Finding::new(Type::StaleCondition, resource.id(), cause)
        };
        output.report(
            scene,
            resource,
            finding,
            Remedy::ReleaseCondition {
                owners,
                current_conditions,
            },
        );
    }
}

fn why_stale(scene: &Scene, condition: &Value) -> Option<Reason> {
    let stated = &scene.expectations.resource.stale_conditions;
    if let Some((_, reason)) = stated.iter().find(|(kind, _)| condition["type"] == *kind) {
        return Some(reason.clone());
    }
    lag(scene, condition)
        .filter(|_| is_conventional_state(condition))
        .map(Into::into)
}

fn lag(scene: &Scene, condition: &Value) -> Option<BehindOtherConditions> {
    let seen = observed_generation(condition)?;
    let newest = scene
        .resource
        .conditions()
        .iter()
        .filter_map(observed_generation)
        .max()?;
    (1..newest)
        .contains(&seen)
        .then_some(BehindOtherConditions { seen, newest })
}

/// A writer that keeps its other conditions current has left this condition alone on purpose. A writer that keeps no
/// condition current may be gone.
fn suspect_if_abandoned(scene: &Scene, condition: &Value, output: &mut Output) {
    let (resource, Some(cause)) = (scene.resource, lag(scene, condition)) else {
        return;
    };
    let Some(owner) = owners_of(condition, resource).pop() else {
        return;
    };
    let mut current = resource.conditions().iter().filter(|other| lag(scene, other).is_none());
    if !current.any(|other| owners_of(other, resource).contains(&owner)) {
        let finding = Finding {
            path: path_of(condition),
            manager: Some(owner.manager),
            detail: Detail::Condition(condition["type"].plain()),
            ..Finding::new(Type::StaleCondition, resource.id(), cause)
        };
        output.suspect(scene, resource, finding, MayRecordEvent);
    }
}

fn owners_of(condition: &Value, resource: &Object) -> Vec<Entry> {
    let type_field = path_of(condition).field("type");
    let is_owner = |entry: &&Entry| entry.owns(&type_field, resource) || entry.owns_conditions_as_one(resource);
    resource.managed_fields().iter().filter(is_owner).cloned().collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn any_other_is_suspect_if_its_writer_keeps_nothing_current() {
        let keyed = "{type: object, properties: {status: {type: object, properties: {conditions: {type: array, \
    x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [type], items: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}";
        let ready = World::new().schema("Site", keyed).write_resource(
            "a/status",
            "status.conditions[type=Ready]",
            "{type: Ready, observedGeneration: 2}",
        );
        let by = |manager: &str| {
            ready.clone().write_resource(
                manager,
                "status.conditions[type=Valid]",
                "{type: Valid, observedGeneration: 1}",
            )
        };
        table(
            judged,
            [(by("a/status"), ""), (by("b/status"), "StaleCondition? MayRecordEvent")],
        );
    }

    #[test]
    fn a_state_that_lags_is_stale_and_an_event_is_not() {
        let with = |kind: &str| {
            let conditions = format!(
                "[{{type: Ready, observedGeneration: 2}}, {{type: {kind}, status: 'True', observedGeneration: 1}}]"
            );
            World::new().resource("status.conditions", &conditions)
        };
        table(
            findings,
            [
                (with("Degraded"), "StaleCondition: BehindOtherConditions"),
                (with("Initialized"), ""),
                (with("CertificateValid"), ""),
                (with("CertificateValidated"), ""),
                (
                    with("Initialized").profile(
                        "staleConditions",
                        "[{type: Initialized, when: '${true}', reason: gone}]",
                    ),
                    "StaleCondition: gone",
                ),
            ],
        );
    }
}
