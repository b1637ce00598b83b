//! A preview as JSON. These fields are an interface: one may be added, and none changed or removed.

use serde_json::{Value, json};

use super::model::PreviewReport;
use crate::preview::outcome::{Action, ChildEffect, Outcome};

pub(super) fn of(report: &PreviewReport) -> Value {
    json!({
        "apiVersion": "kubectl-drift/v1",
        "kind": "Preview",
        "context": report.context,
        "summary": report.totals(),
        "resources": Vec::from_iter(report.outcomes.iter().map(resource)),
        "errors": report.errors,
    })
}

fn resource(outcome: &Outcome) -> Value {
    let mut resource = json!(outcome.resource);
    resource["preview"] = json!({
        "changes": outcome.changes,
        "children": Vec::from_iter(outcome.children.iter().flat_map(entries)),
        "podsRestarted": outcome.pods_restarted,
        "notFollowed": outcome.not_followed,
        "refused": outcome.refused,
        "complete": outcome.incomplete.is_none(),
    });
    if let Some(reason) = &outcome.incomplete {
        resource["preview"]["incomplete"] = json!(reason);
    }
    resource["notes"] = json!(outcome.notes);
    resource
}

/// One entry for each field that changes. What happens to the child as a whole has an entry with no path.
fn entries(effect: &ChildEffect) -> Vec<Value> {
    let mut entries = Vec::new();
    if effect.action != Action::Change || effect.fields.is_empty() {
        entries.push(json!({"object": effect.object}));
    }
    entries.extend(effect.fields.iter().map(|field| json!(field)));
    for entry in &mut entries {
        entry["action"] = json!(effect.action);
    }
    entries
}
