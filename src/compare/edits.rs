//! Hand edits, where nothing is known of a child but who wrote its fields.

use serde_json::Value;

use super::Subject;
use super::child::Compared;
use super::finding::{Cause, Earlier, Finding, Repair, Type};
use super::writers::Operator;
use crate::object::ownership::Entry;
use crate::object::people::{People, STAMPS};
use crate::object::{Json, Path};
use crate::schema::{diff, normal, workload};

/// Whether a person made this object, and the operator at most adopted it or put a label on it.
pub fn is_input(live: &Value, resource: &Value, operator: Option<&Operator>, people: &People) -> bool {
    let entries = Entry::all(live);
    let (own, others): (Vec<&Entry>, Vec<&Entry>) = entries
        .iter()
        .filter(|entry| entry.subresource.is_empty())
        .partition(|entry| operator.is_some_and(|operator| operator.manager == entry.manager));
    let has_content = |entry: &&Entry| entry.fields.fields().any(|(name, _)| name != "metadata");
    let is_named = resource["spec"].scalars().into_iter().any(|word| word == live.name());
    // Only a create leaves its writer owning a whole map, or a Secret's type.
    let is_maker = |entry: &&Entry| {
        let has_root = entry.fields.fields().any(|(name, inner)| name == "type" || (inner.member && !inner.is_leaf()));
        people.contains(&entry.manager) && (is_named || (has_root && own.iter().all(|own| own.time >= entry.time)))
    };
    !own.iter().any(has_content) && others.into_iter().filter(has_content).any(|entry| is_maker(&entry))
}

pub(super) fn find(compared: &mut Compared, subject: &Subject) {
    let (Some(live), people) = (compared.live.clone(), subject.context.people) else { return };
    let operator = compared.operator.clone();
    if is_input(&live, subject.resource, operator.as_ref(), people) {
        return;
    }
    // An operator that runs kubectl has a manager for each verb that it uses, and shows them on the status.
    let mut own: Vec<String> = operator.map(|operator| operator.manager).into_iter().collect();
    if own.iter().any(|manager| people.contains(manager)) {
        own.extend(
            Entry::all(subject.resource)
                .into_iter()
                .filter(|entry| entry.subresource == "status")
                .map(|entry| entry.manager),
        );
    }
    let is_persons = |entry: &Entry| {
        people.contains(&entry.manager) && (!entry.subresource.is_empty() || !own.contains(&entry.manager))
    };
    let (mut persons, others): (Vec<Entry>, Vec<Entry>) = Entry::all(&live).into_iter().partition(is_persons);
    persons.sort_by_key(|entry| std::cmp::Reverse(entry.time));
    let (mut taken, comparable) = (Entry::union(&others), compared.comparable(&live));
    let mut findings = Vec::new();
    for entry in persons.iter().filter(|entry| entry.subresource != "ephemeralcontainers") {
        let mut paths = entry.fields.sole_paths(&taken, &live);
        taken.merge(&entry.fields);
        paths.retain(|path| {
            !STAMPS.contains(&path.last_field())
                && path.get(&comparable).is_some_and(|value| !value.is_object() || !value.is_blank())
        });
        // The server gives an editor the defaults that its edit brought along.
        let is_default = |path: &Path| {
            path.parent().get(&comparable).is_some_and(|parent| {
                path.last_field() != "replicas"
                    && normal::is_default(compared.shape.at(&path.parent()), parent, path.last_field())
            })
        };
        let has_more = !paths.iter().all(is_default);
        for path in paths.into_iter().filter(|path| !has_more || !is_default(path)) {
            let cause = Cause::by_hand("written", entry, subject.context.now);
            let shown = path.get(&comparable).map(|value| compared.show(subject, &path, value));
            let finding = Finding {
                manager: Some(entry.manager.clone()),
                ..Finding::new(Type::Edited, compared.id(), cause, Repair::InPlace)
            };
            findings.push(finding.with_values(path, shown, None));
        }
    }
    findings.sort_by(|a, b| a.path.cmp(&b.path));
    findings.into_iter().for_each(|finding| compared.whole(subject, finding));
}

/// Adds to each edit of a pod template what the newest revision that differs has there.
pub(super) fn add_earlier(compared: &mut Compared, subject: &Subject) {
    let is_wanted = |finding: &Finding| finding.kind == Type::Edited && finding.path.is_under("spec.template");
    let Some(live) =
        compared.live.as_ref().filter(|_| compared.changes.iter().any(|change| is_wanted(&change.finding)))
    else {
        return;
    };
    let revisions = workload::revisions(live, subject.context.store);
    let earlier = |finding: &Finding| {
        let path = &finding.path;
        let differs = |(_, then): &&(i64, Value)| !diff::same_at(&compared.shape, path, then, live);
        let (revision, then) = revisions.iter().filter(|_| is_wanted(finding)).find(differs)?;
        Some(Earlier { revision: *revision, value: path.get(then).map(|value| compared.show(subject, path, value)) })
    };
    let all: Vec<Option<Earlier>> = compared.changes.iter().map(|change| earlier(&change.finding)).collect();
    compared.changes.iter_mut().zip(all).for_each(|(change, earlier)| change.finding.earlier = earlier);
}
