//! Findings on the custom resource itself: its status, its conditions and its CRD.

use serde_json::Value;

use super::Subject;
use super::child::Change;
use super::fields::{Difference, Mismatch};
use super::finding::{Cause, Finding, Repair, Type};
use super::notes::BAD_WHEN_TRUE;
use crate::desired::origin::{Origin, is_identity};
use crate::desired::{Own, Write};
use crate::object::edit::{self, Edit};
use crate::object::ownership::Entry;
use crate::object::store::Lookup;
use crate::object::{Json, Path, Segment};
use crate::schema::check::{self, Fault};
use crate::schema::{Shape, diff, normal};

/// Endings of the types of conditions that record an event, and rightly keep the generation at which it happened.
const EVENTS: &str = "Adopted Bootstrapped Complete Completed Created Finished Imported Initialised Initialized Installed \
    Migrated Provisioned Registered Released Remediated Restored Started TestSuccess Upgraded";

/// Types that read like events and are states, which a live writer keeps current.
const STATES: &str = "Accepted Blocked Conflicted Limited Paused Programmed Reconciled Suspended Synced";

pub(super) fn compare(subject: &Subject, own: &Own) -> Vec<Change> {
    let outdated =
        own.outdated_crd.iter().map(|(path, why)| schema_finding(subject, path.clone(), Cause::Stated(why.clone())));
    let mut changes: Vec<Change> = outdated.collect();
    if changes.is_empty() {
        changes.extend(
            unobserved(subject, own)
                .into_iter()
                .chain(stale_conditions(subject, own))
                .map(|finding| Change { finding, difference: None }),
        );
        changes.extend(status(subject, &own.statuses));
    }
    changes
}

fn schema_finding(subject: &Subject, path: Path, cause: Cause) -> Change {
    let mut finding = Finding { path, ..Finding::new(Type::Schema, &subject.id, cause, Repair::None) };
    finding.refuse("update the CRD");
    Change { finding, difference: None }
}

/// Some operators write it as a string.
fn observed_generation(holder: &Value) -> Option<i64> {
    holder.get("observedGeneration")?.plain().parse().ok()
}

fn unobserved(subject: &Subject, own: &Own) -> Option<Finding> {
    let (path, cause) = match &own.unobserved {
        Some(reason) => (Path::default(), Cause::Stated(reason.clone()?)),
        None => {
            let generation = subject.resource["metadata"]["generation"].int();
            let status = &subject.resource["status"];
            let (path, seen) = match observed_generation(status) {
                Some(seen) => ("status.observedGeneration", seen),
                None => ("status.conditions", generation_of_conditions(status["conditions"].items())?),
            };
            (seen < generation).then(|| (Path::dotted(path), Cause::Lags("the spec", seen, generation)))?
        }
    };
    let mut finding = Finding { path, ..Finding::new(Type::Unobserved, &subject.id, cause, Repair::None) };
    let hint = if subject.forbids(Write::Nudge).is_none() { "; if it is, --nudge asks it to look again" } else { "" };
    finding.refuse(format!("only the operator can act on a spec, so see whether it is running{hint}"));
    Some(finding)
}

/// Some operators say what they have seen only in their conditions. One that is about reconciling is kept current.
fn generation_of_conditions(conditions: &[Value]) -> Option<i64> {
    let is_current = |condition: &Value| {
        ["Reconciled", "Synced", "Ready"].contains(&condition["type"].text())
            && observed_generation(condition) > Some(0)
    };
    conditions.iter().filter_map(observed_generation).max().filter(|_| conditions.iter().any(is_current))
}

fn records_an_event(condition: &Value) -> bool {
    let kind = condition["type"].text();
    let ends = |endings: &str| endings.split(' ').any(|ending| kind.ends_with(ending));
    ends(EVENTS)
        || (condition["status"] == "True"
            && kind.ends_with("ed")
            && !ends(STATES)
            && !BAD_WHEN_TRUE.into_iter().any(ends))
}

fn condition_path(condition: &Value) -> Path {
    Path::dotted("status.conditions").join(Segment::key_of(condition, &["type".into()]))
}

fn stale_conditions(subject: &Subject, own: &Own) -> Vec<Finding> {
    let resource = subject.resource;
    let conditions = resource["status"]["conditions"].items();
    let newest = conditions.iter().filter_map(observed_generation).max().unwrap_or(0);
    let cause = |condition: &Value| {
        let stated = own
            .stale_conditions
            .iter()
            .find(|(kind, _)| condition["type"] == *kind)
            .map(|(_, why)| Cause::Stated(why.clone()));
        let lag =
            observed_generation(condition).filter(|seen| (1..newest).contains(seen) && !records_an_event(condition));
        stated.or(lag.map(|seen| Cause::Lags("other conditions", seen, newest)))
    };
    let finding = |condition: &Value| {
        condition.get("type")?;
        let path = condition_path(condition);
        let shown = subject.masker.borrow().show(&subject.id, &path, condition, false);
        let mut finding = Finding::new(Type::StaleCondition, &subject.id, cause(condition)?, Repair::ReleaseStatus)
            .with_values(path.clone(), Some(shown), None);
        finding.condition = Some(condition["type"].plain());
        let entries = Entry::all(resource);
        let holds = |entry: &Entry, path: &Path| {
            entry.fields.at(path, resource).is_some_and(|fields| fields.member || !fields.is_leaf())
        };
        let owners: Vec<&Entry> = entries
            .iter()
            .filter(|entry| holds(entry, &path.field("type")) || owns_whole_list(entry, resource))
            .collect();
        finding.manager = owners.first().map(|entry| entry.manager.clone());
        let is_current = |other: &Value| {
            cause(other).is_none() && owners.iter().any(|entry| entry.owns(&condition_path(other), resource))
        };
        let obstacle = match owners.as_slice() {
            [] => Some("no manager is recorded for it".into()),
            [entry] => against_releasing(entry, resource).or_else(|| {
                conditions
                    .iter()
                    .any(is_current)
                    .then(|| format!("releasing {} would also remove conditions that are not stale", entry.manager))
            }),
            _ => Some("several managers own it, so releasing one would leave it".into()),
        };
        match obstacle.or(subject.forbids(Write::Status).map(Into::into)) {
            Some(why) => finding.refuse(why),
            None => finding.flags = vec!["--release-status".into(), owners[0].manager.clone()],
        }
        Some(finding)
    };
    conditions.iter().filter_map(finding).collect()
}

fn owns_whole_list(entry: &Entry, resource: &Value) -> bool {
    entry.fields.at(&Path::dotted("status.conditions"), resource).is_some_and(|list| list.is_leaf())
        && !resource["status"]["conditions"].is_blank()
}

/// Why an empty apply under this entry's name would not clear just its conditions.
pub fn against_releasing(entry: &Entry, resource: &Value) -> Option<String> {
    let manager = &entry.manager;
    match () {
        () if owns_whole_list(entry, resource) => Some(format!(
            "the CRD makes status.conditions one atomic list, which {manager} owns whole, so no single condition can be released"
        )),
        () if !entry.applies => {
            Some(format!("{manager} wrote by update, and an empty apply removes only what was applied"))
        }
        () if entry.subresource != "status" => Some(format!("{manager} did not write through a status subresource")),
        () => None,
    }
}

/// The edits that give `live` all that `wanted` has. What else it has is left alone.
fn shortfall(shape: &Shape, live: &Value, wanted: &Value) -> Vec<Edit> {
    let mut edits = Vec::new();
    for edit in diff::edits(shape, live, wanted) {
        match edit {
            // Down to single fields, so that a finding names what is read and nothing beside it is replaced.
            Edit::Set(path, value) if value.is_object() && !path.last_field().is_empty() => {
                let inner = shortfall(shape.at(&path), &serde_json::json!({}), &value);
                edits.extend(
                    inner.iter().map(|edit| {
                        Edit::to(Path([&path.0[..], &edit.path().0[..]].concat()), edit.path().get(&value))
                    }),
                );
            }
            Edit::Set(..) => edits.push(edit),
            Edit::Remove(_) | Edit::Order(..) => {}
        }
    }
    edits
}

fn status(subject: &Subject, statuses: &[(Value, Origin)]) -> Vec<Change> {
    if statuses.is_empty() {
        return Vec::new();
    }
    let (resource, store) = (subject.resource, subject.context.store);
    let shape = subject.context.shapes.of(&subject.id, store);
    let mut changes: Vec<Change> = Vec::new();
    for (wanted, origin) in statuses {
        for edit in shortfall(&shape, resource, &normal::given(&shape, wanted)) {
            let path = edit.path().clone();
            if !path.is_under("status") || changes.iter().any(|change| change.finding.path.overlaps(&path)) {
                continue;
            }
            let (live, desired) = (path.get(resource).cloned(), path.get(wanted).cloned());
            let writer = Entry::all(resource)
                .into_iter()
                .filter(|entry| entry.owns(&shape.owned_part(&path), resource))
                .max_by_key(|entry| entry.time);
            let manager = writer.filter(|_| live.is_some()).map(|entry| entry.manager);
            let cause = manager
                .clone()
                .map_or(if live.is_none() { Cause::Absent } else { Cause::Unattributed }, Cause::ByController);
            let [shown, target] = [&live, &desired]
                .map(|side| Some(subject.masker.borrow().show(&subject.id, &path, side.as_ref()?, false)));
            let from = origin.inputs_at(&path).into_iter().filter(|input| !is_identity(input)).collect();
            let finding = Finding { from, manager, ..Finding::new(Type::Status, &subject.id, cause, Repair::InPlace) }
                .with_values(path.clone(), shown, target);
            let difference = Difference {
                path,
                mismatch: Mismatch::Value,
                live,
                desired,
                edits: vec![edit],
                counterpart: None,
                extends_given: false,
            };
            changes.push(Change { finding, difference: Some(difference) });
        }
    }
    if changes.is_empty() {
        return changes;
    }
    let target = edit::apply(resource, &super::child::edits_of(&changes));
    let faults = check::faults(shape.field("status"), &target["status"])
        .into_iter()
        .filter(|(_, fault)| *fault == Fault::Pruned);
    let pruned = faults.map(|(path, _)| (Path([Path::dotted("status").0, path.0].concat()), Cause::Pruned));
    let mut refused: Vec<(Path, Cause)> = pruned.filter(|(path, _)| path.get(resource).is_none()).collect();
    if let Lookup::Found(schema) = store.schema(&subject.id.api_version, &subject.id.kind) {
        let absent =
            check::absent_but_required(&schema["properties"]["status"], &target["status"], &Path::dotted("status"));
        refused.extend(absent.into_iter().map(|path| (path, Cause::Required)));
    }
    if !refused.is_empty() {
        return refused.into_iter().map(|(path, cause)| schema_finding(subject, path, cause)).collect();
    }
    if let Some(why) = subject.forbids(Write::Status) {
        changes.iter_mut().for_each(|change| change.finding.refuse(why));
    }
    changes
}
