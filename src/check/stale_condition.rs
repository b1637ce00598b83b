//! Finds a condition that nothing keeps current any more. Alerts and dashboards go on believing it.
//!
//! Example: a controller was removed in an upgrade, and its `Degraded=True` stays at generation 2 while the others are
//! at 7.

use derive_more::Display;
use serde_json::Value;

use super::conditions::{observed_generation, path_of, records_an_event};
use super::finding::{Detail, Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::object::managed_fields::Entry;
use crate::object::{Explanation, Json, Object, Reason};

#[derive(Debug, Display)]
#[display("it is at generation {seen}, and other conditions at {newest}")]
struct BehindOtherConditions {
    seen: i64,
    newest: i64,
}

impl Explanation for BehindOtherConditions {}

pub(crate) fn check(scene: &Scene, output: &mut Output) {
    if !scene.is_status_judged() {
        return;
    }
    let resource = scene.resource;
    for condition in resource.conditions().iter().filter(|condition| condition.get("type").is_some()) {
        let Some(cause) = why_stale(scene, condition) else { continue };
        let (path, owners) = (path_of(condition), owners_of(condition, resource));
        let is_current_and_theirs = |other: &&Value| {
            why_stale(scene, other).is_none() && owners.iter().any(|entry| entry.owns(&path_of(other), resource))
        };
        let current_conditions =
            resource.conditions().iter().filter(is_current_and_theirs).map(|other| other["type"].plain()).collect();
        let finding = Finding {
            live: scene.show(&path, Some(condition)),
            manager: owners.first().map(|entry| entry.manager.clone()),
            detail: Detail::Condition(condition["type"].plain()),
            path,
            ..Finding::new(Type::StaleCondition, resource.id(), cause)
        };
        output.report(scene, resource, finding, Remedy::ReleaseCondition { owners, current_conditions });
    }
}

fn why_stale(scene: &Scene, condition: &Value) -> Option<Reason> {
    let stated = &scene.expectations.resource.stale_conditions;
    if let Some((_, reason)) = stated.iter().find(|(kind, _)| condition["type"] == *kind) {
        return Some(reason.clone());
    }
    let seen = observed_generation(condition)?;
    let newest = scene.resource.conditions().iter().filter_map(observed_generation).max()?;
    ((1..newest).contains(&seen) && !records_an_event(condition)).then(|| BehindOtherConditions { seen, newest }.into())
}

fn owners_of(condition: &Value, resource: &Object) -> Vec<Entry> {
    let type_field = path_of(condition).field("type");
    let is_owner = |entry: &&Entry| entry.owns(&type_field, resource) || entry.owns_conditions_as_one(resource);
    resource.managed_fields().iter().filter(is_owner).cloned().collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::{views::*, *};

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
                (
                    with("Initialized")
                        .profile("staleConditions", "[{type: Initialized, when: '${true}', reason: gone}]"),
                    "StaleCondition: gone",
                ),
            ],
        );
    }
}
