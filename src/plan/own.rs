//! The steps that write a resource itself, or remove what should go.

use serde_json::{Value, json};

use super::step::{Action, Outcome};
use super::{Options, Task};
use crate::compare::child::{Change, edits_of};
use crate::compare::finding::{Finding, Repair, Type};
use crate::compare::strays::{Stray, against_removing};
use crate::compare::{Assessment, own};
use crate::desired::Write;
use crate::object::kinds::Catalog;
use crate::object::ownership::Entry;
use crate::object::{Id, Json, edit};

pub const NUDGE: &str = "kubectl-drift/nudge";

/// Whether a run that was killed left its annotation behind.
pub fn is_nudged(resource: &Value) -> bool {
    resource["metadata"]["annotations"].get(NUDGE).is_some()
}

/// The entry with which `manager` wrote the status: the one that it applied, if it has both kinds.
pub fn status_entry(resource: &Value, manager: &str) -> Option<Entry> {
    let owns_status =
        |entry: &Entry| entry.manager == manager && entry.fields.fields().any(|(name, _)| name == "status");
    Entry::all(resource).into_iter().filter(owns_status).max_by_key(|entry| entry.applies)
}

pub fn draft(assessment: &Assessment, options: &Options, catalog: &Catalog) -> Vec<Task> {
    let (id, resource) = (&assessment.verdict.id, &assessment.resource);
    let is_selected = |finding: &Finding| options.selects(finding, id, &[resource], catalog);
    let task = |action: Action, changes: Vec<Change>, write: Write| {
        let mut task = Task::new(id, id, action, changes, Some(resource.clone()), resource.clone());
        task.step.outcome = assessment
            .hold
            .as_deref()
            .or(assessment.forbids(write))
            .map_or(Outcome::Planned, |why| Outcome::Skipped(why.into()));
        task
    };
    let all = || assessment.own.iter().chain(assessment.children.iter().flat_map(|child| &child.changes));
    let repaired_by = |repair: Repair, kind: Option<Type>| {
        let is_for = |finding: &Finding| {
            finding.repair == repair && kind.is_none_or(|kind| kind == finding.kind) && is_selected(finding)
        };
        all().filter(|change| is_for(&change.finding)).cloned().collect::<Vec<Change>>()
    };
    let mut tasks = Vec::new();

    let mut awaited = repaired_by(Repair::Nudge, None);
    if options.nudge {
        awaited.extend(repaired_by(Repair::None, Some(Type::Unobserved)));
    }
    if options.nudge
        || !awaited.is_empty()
        || (is_nudged(resource) && assessment.hold.is_none() && assessment.forbids(Write::Nudge).is_none())
    {
        let mut nudge = task(Action::Nudge, awaited, Write::Nudge);
        nudge
            .step
            .notes
            .push(format!("the annotation {NUDGE} is set so that its operator reconciles, and then taken off"));
        let children = nudge.changes.iter().filter_map(|change| assessment.child(&change.finding.object));
        nudge.step.warnings.extend(children.filter_map(|compared| compared.child.warning.clone()));
        nudge.step.warnings.dedup();
        tasks.push(nudge);
    }

    if super::has_our_entry(resource) && !is_nudged(resource) && assessment.hold.is_none() {
        tasks.push(task(Action::HandBack, Vec::new(), Write::Status));
    }

    let fields = repaired_by(Repair::InPlace, Some(Type::Status));
    if !fields.is_empty() {
        let target = edit::apply(resource, &edits_of(&fields));
        tasks.push(Task { target, ..task(Action::PatchStatus, fields, Write::Status) });
    }

    for entry in options.release_status.iter().filter_map(|manager| status_entry(resource, manager)) {
        let stale = assessment.own.iter().filter(|change| {
            change.finding.kind == Type::StaleCondition && change.finding.manager.as_ref() == Some(&entry.manager)
        });
        let mut release = task(Action::ReleaseStatus, stale.cloned().collect(), Write::Status);
        release.step.manager = Some(entry.manager.clone());
        if let Some(why) = own::against_releasing(&entry, resource) {
            release.step.outcome = Outcome::Skipped(why);
        }
        release
            .step
            .warnings
            .extend(release.changes.is_empty().then(|| "nothing shows that this manager has stopped writing".into()));
        release.step.notes.push(
            "a writer that is still running may take minutes to write again; --wait sets how long to watch".into(),
        );
        tasks.push(release);
    }

    let strays = assessment.strays.iter().filter(|stray| is_selected(&stray.finding));
    tasks.extend(strays.flat_map(|stray| for_stray(id, stray, options, catalog)));
    tasks
}

fn for_stray(resource: &Id, Stray { finding, object }: &Stray, options: &Options, catalog: &Catalog) -> Vec<Task> {
    let task = |action: Action, obstacle: Option<String>| {
        let change = Change { finding: finding.clone(), difference: None };
        let mut task = Task::new(resource, &finding.object, action, vec![change], Some(object.clone()), Value::Null);
        task.step.outcome = obstacle.map_or(Outcome::Planned, Outcome::Skipped);
        task
    };
    let refusal = finding.repair_note.clone().filter(|_| finding.repair == Repair::None);
    if finding.kind == Type::Unexpected {
        let is_named = options.only.iter().any(|only| only.names(&finding.object, catalog));
        let unnamed =
            finding.only.as_ref().filter(|_| !is_named).map(|only| format!("it is pruned only with --only {only}"));
        return options.prune.then(|| task(Action::Delete, refusal.or(unnamed))).into_iter().collect();
    }
    let remove = |name: &String| {
        let mut task = task(Action::RemoveFinalizer, against_removing(name, &finding.object).or(refusal.clone()));
        task.step.finalizer = Some(name.clone());
        task.step.warnings.push("this cannot be undone: whatever the finalizer was to clean up, in the cluster or outside it, may be orphaned".into());
        task
    };
    finding.finalizers.iter().filter(|name| options.remove_finalizers.contains(name)).map(remove).collect()
}

/// The object without this finalizer, or `None` if it does not have it.
pub fn without_finalizer(object: &Value, name: &str) -> Option<Value> {
    let all = object["metadata"]["finalizers"].items();
    let mut target = object.clone();
    target["metadata"]["finalizers"] = all.iter().filter(|finalizer| *finalizer != name).cloned().collect();
    all.contains(&json!(name)).then_some(target)
}
