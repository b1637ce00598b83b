//! What is worth saying about a resource, though it is not drift.

use serde_json::Value;

use super::Subject;
use super::child::Compared;
use super::finding::Ignored;
use crate::object::meta::LAST_APPLIED;
use crate::object::ownership::Entry;
use crate::object::selector::Selector;
use crate::object::{Json, Path};
use crate::schema::{builtin, diff};

/// Endings of condition types that are bad when true, and those that are bad when false.
pub const BAD_WHEN_TRUE: [&str; 6] = ["Degraded", "Error", "Errors", "Failed", "Failure", "Stalled"];
const BAD_WHEN_FALSE: [&str; 8] =
    ["Available", "Healthy", "Ready", "Reconciled", "Succeeded", "Success", "Synced", "WellFormed"];

pub fn failing_conditions(subject: &Subject) -> Vec<String> {
    let is_failing = |condition: &&Value| {
        let ends = |endings: &[&str]| endings.iter().any(|ending| condition["type"].text().ends_with(ending));
        let is_negated = condition["type"].text().starts_with("No") && !condition["type"].text().starts_with("Node");
        !is_negated
            && ((condition["status"] == "True" && ends(&BAD_WHEN_TRUE))
                || (condition["status"] == "False" && ends(&BAD_WHEN_FALSE)))
    };
    let describe = |condition: &Value| {
        let details =
            ["reason", "message"].map(|field| condition[field].text()).into_iter().filter(|detail| !detail.is_empty());
        let details: String = details.map(|detail| format!(": {}", subject.masker.borrow().message(detail))).collect();
        format!("condition {} is {}{details}", condition["type"].text(), condition["status"].text())
    };
    subject.resource["status"]["conditions"].items().iter().filter(is_failing).map(describe).collect()
}

/// A StatefulSet's claims keep the size and class that they were made with, whatever its template says now.
pub fn outdated_claims(subject: &Subject, compared: &Compared) -> Option<String> {
    let live = compared.live.as_ref().filter(|_| compared.id().is(&["StatefulSet"]))?;
    let templates = live["spec"].get("volumeClaimTemplates")?.items();
    let claims = subject
        .context
        .store
        .select_ids("v1", "PersistentVolumeClaim", &compared.id().namespace, &Selector::default())
        .ok()?;
    let shape = builtin::named("PersistentVolumeClaim");
    let is_outdated = |id: &&crate::object::Id| {
        let is_from = |template: &&Value| {
            id.name
                .strip_prefix(&format!("{}-{}-", template.name(), live.name()))
                .is_some_and(|n| n.parse::<u32>().is_ok())
        };
        let (Some(template), crate::object::store::Lookup::Found(claim)) =
            (templates.iter().find(is_from), subject.context.store.get(id))
        else {
            return false;
        };
        let paths = ["spec.resources.requests.storage", "spec.storageClassName", "spec.accessModes"].map(Path::dotted);
        paths.iter().any(|path| path.get(template).is_some() && !diff::same_at(&shape, path, template, &claim))
    };
    let names: Vec<&str> = claims.iter().filter(is_outdated).map(|id| id.name.as_str()).collect();
    (!names.is_empty()).then(|| {
        format!(
            "a claim template changes no existing claim, and these differ from StatefulSet {}'s: {}",
            live.name(),
            names.join(", ")
        )
    })
}

/// The spec fields that reach no child or that a rule covers. Those that are not known to have changed are quiet.
pub fn ignored_fields(subject: &Subject, inputs: &[Path], operators: &[&str]) -> Vec<Ignored> {
    let resource = subject.resource;
    let mut fields = Vec::new();
    unreached(subject, inputs, Path::dotted("spec"), &resource["spec"], &mut fields);
    if fields.is_empty() {
        return Vec::new();
    }
    let spec = Path::dotted("spec");
    let mut later: Vec<Entry> = Entry::all(resource).into_iter().filter(|entry| entry.owns(&spec, resource)).collect();
    // An entry has one time for all its fields, so the creator's says nothing about any one of them.
    let weight = |entry: &Entry| {
        entry
            .fields
            .at(&spec, resource)
            .map(|fields| (fields.member, entry.time <= resource.created(), fields.leaves()))
    };
    let creator = (0..later.len()).max_by_key(|index| weight(&later[*index]));
    creator.map(|index| later.remove(index));
    later.retain(|entry| !resource.is_first_generation() && !operators.contains(&entry.manager.as_str()));
    let applied: Value =
        serde_json::from_str(resource["metadata"]["annotations"][LAST_APPLIED].text()).unwrap_or_default();
    let describe = |(path, why): (Path, String)| {
        let is_noted = subject.rules.rules.iter().any(|rule| rule.is_conditional && rule.path == path);
        let by_manager = later.iter().filter(|entry| entry.owns(&path, resource)).max_by_key(|entry| entry.time);
        let since_apply = path.get(&applied).zip(path.get(resource)).is_some_and(|(then, now)| !is_within(then, now));
        let change = by_manager
            .map(|entry| format!("changed by {}; ", entry.manager))
            .or_else(|| since_apply.then(|| "changed since the last kubectl apply; ".into()));
        Ignored {
            object: subject.id.clone(),
            path,
            quiet: change.is_none() && !is_noted,
            reason: change.unwrap_or_default() + &why,
        }
    };
    fields.into_iter().map(describe).collect()
}

/// Whether `now` has all that `then` gave; defaults may have been added.
fn is_within(then: &Value, now: &Value) -> bool {
    match then {
        Value::Object(map) => map.iter().all(|(key, inner)| is_within(inner, &now[key])),
        Value::Array(items) => {
            items.len() == now.items().len() && items.iter().zip(now.items()).all(|(a, b)| is_within(a, b))
        }
        _ => then == now || now.is_null() || then.is_null(),
    }
}

fn unreached(subject: &Subject, inputs: &[Path], path: Path, value: &Value, found: &mut Vec<(Path, String)>) {
    let has_rule_below = || subject.rules.rules.iter().any(|rule| rule.path.remainder_below(&path, &[]).is_some());
    if let Some(reason) = subject.rules.covering(&subject.id, &path, &[]) {
        found.push((path, reason));
    } else if path.0.len() > 1
        && subject.has_children
        && !inputs.iter().any(|input| input.overlaps(&path))
        && !(value.is_object() && has_rule_below())
    {
        found.push((path, "reaches no child".into()));
    } else {
        value.entries().for_each(|(key, inner)| unreached(subject, inputs, path.field(key), inner, found));
    }
}
