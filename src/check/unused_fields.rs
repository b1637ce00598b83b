//! Lists the spec fields that reach no child, or that a rule covers. A person who changes such a field expects
//! something to happen.
//!
//! Example: `spec.dbName` is used once, when the database is set up. A later change to it has no effect.

use derive_more::Display;
use serde_json::Value;

use super::scene::{Output, Scene};
use crate::convention::spec_edits;
use crate::expected::excuse::{Ignored, Significance};
use crate::expected::expectations::SpecCoverage;
use crate::object::managed_fields::Entry;
use crate::object::metadata::LAST_APPLIED;
use crate::object::{Explanation, Json, Path, Reason};

#[derive(Debug, Display)]
pub(crate) enum Unused {
    #[display("reaches no child")]
    ReachesNoChild,
    #[display("changed by {_0}; {_1}")]
    ChangedBy(String, Reason),
    #[display("changed since the last kubectl apply; {_0}")]
    ChangedSinceApply(Reason),
}

impl Explanation for Unused {}

/// A field that is not known to have changed is listed only with `-v`.
pub(crate) fn check(scene: &Scene, output: &mut Output) {
    let could_not_compare = scene.children.is_empty() && knows_every_field(scene);
    if !scene.is_judged() || could_not_compare {
        return;
    }
    let resource = scene.resource;
    let mut fields = Vec::new();
    collect(scene, Path::dotted("spec"), &resource["spec"], &mut fields);
    if fields.is_empty() {
        return;
    }
    let editors = later_editors(scene);
    let applied: Value = serde_json::from_str(resource.annotations()[LAST_APPLIED].text()).unwrap_or_default();
    for (path, why) in fields {
        let editor = editors
            .iter()
            .filter(|entry| entry.owns(&path, resource))
            .max_by_key(|entry| entry.time);
        let (significance, reason) = if let Some(entry) = editor {
            (
                Significance::Notable,
                Unused::ChangedBy(entry.manager.clone(), why).into(),
            )
        } else if path
            .get(&applied)
            .zip(path.get(resource))
            .is_some_and(|(then, now)| !is_within(then, now))
        {
            (Significance::Notable, Unused::ChangedSinceApply(why).into())
        } else if scene
            .subject
            .rules
            .in_force
            .iter()
            .any(|rule| rule.is_conditional && rule.path == path)
        {
            (Significance::Notable, why)
        } else {
            (Significance::Routine, why)
        };
        output.ignored.push(Ignored {
            object: resource.id().clone(),
            path,
            reason,
            significance,
        });
    }
}

fn knows_every_field(scene: &Scene) -> bool {
    matches!(
        scene.expectations.coverage.spec,
        SpecCoverage::Inferred | SpecCoverage::Whole
    )
}

/// Adds the outermost fields at or below `path` that are unused, each with why.
fn collect(scene: &Scene, path: Path, value: &Value, found: &mut Vec<(Path, Reason)>) {
    let rules = &scene.subject.rules;
    if let Some(rule) = rules.covering(scene.resource.id(), &path, &[]) {
        return found.push((path, rule.clone().into()));
    }
    let is_used = path.0.len() == 1
        || scene
            .expectations
            .coverage
            .inputs
            .iter()
            .any(|input| input.overlaps(&path));
    let has_rule_inside = || {
        value.is_object()
            && rules
                .in_force
                .iter()
                .any(|rule| rule.path.remainder_below(&path, &[]).is_some())
    };
    if knows_every_field(scene) && !is_used && !has_rule_inside() {
        return found.push((path, Unused::ReachesNoChild.into()));
    }
    for (key, inner) in value.entries() {
        collect(scene, path.field(key), inner, found);
    }
}

/// The managers that wrote the spec after it was created, apart from the operator.
fn later_editors<'a>(scene: &Scene<'a>) -> Vec<&'a Entry> {
    let resource = scene.resource;
    let spec = Path::dotted("spec");
    if !spec_edits::has_been_edited(resource) {
        return Vec::new();
    }
    let mut entries: Vec<&Entry> = resource
        .managed_fields()
        .iter()
        .filter(|entry| entry.owns(&spec, resource))
        .collect();
    // An entry has one time for all its fields, so the time of the creator's entry says nothing about any single field.
    let creator = (0..entries.len()).max_by_key(|index| {
        let entry = entries[*index];
        entry
            .fields
            .at(&spec, resource)
            .map(|fields| (fields.member, entry.time <= resource.created(), fields.leaves()))
    });
    if let Some(index) = creator {
        entries.remove(index);
    }
    entries.retain(|entry| {
        scene
            .children
            .iter()
            .filter_map(|child| child.operator())
            .all(|operator| operator.manager != entry.manager)
    });
    entries
}

/// Whether `now` has all that `then` gave. Defaults may have been added.
fn is_within(then: &Value, now: &Value) -> bool {
    match then {
        Value::Object(map) => map.iter().all(|(key, inner)| is_within(inner, &now[key])),
        Value::Array(items) => {
            items.len() == now.items().len() && items.iter().zip(now.items()).all(|(a, b)| is_within(a, b))
        }
        _ => then == now || now.is_null() || then.is_null(),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_field_that_reaches_no_child_is_listed_with_who_changed_it() {
        let applied = "metadata.annotations['kubectl.kubernetes.io/last-applied-configuration']";
        let team = || {
            World::with(SERVICE)
                .write_resource("installer", "spec", "{team: a, cost: 1}")
                .ignore("Site:spec.cost")
        };
        table(
            ignored,
            [
                (team(), "Rule; ReachesNoChild"),
                (team().write_resource(PERSON, "spec.team", "b"), "Rule; ChangedBy"),
                (
                    team().resource(applied, r#"'{"spec": {"team": "z"}}'"#),
                    "Rule; ChangedSinceApply",
                ),
                (World::with(DEPLOYMENT).tie(IMAGE, "image", "shop:1.0"), ""),
            ],
        );
    }
}
