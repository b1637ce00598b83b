//! Gives the fields of a repair to the operator's field manager, so that the operator's next write does not conflict
//! with them or leave them behind.

use serde_json::{Value, json};

use super::record::{Action, Record};
use super::task::Task;
use crate::check::checked::Checked;
use crate::children::operator::Operator;
use crate::convention::people::People;
use crate::diff::compared::Compared;
use crate::object::Object;
use crate::object::managed_fields::{Entry, FieldSet, UNKNOWN_MANAGER};
use crate::schema::{Shape, equality, normal};

/// Who gets the fields that were written under our name.
#[derive(Clone, Debug, Default)]
pub(crate) struct NewOwners {
    /// Managers that get back the fields that they had.
    pub earlier: Vec<Entry>,
    /// The operator, which gets all the other fields.
    pub operator: Option<Operator>,
}

impl NewOwners {
    pub(crate) fn after_repair(task: &Task, checked: &Checked, people: &People) -> Self {
        if task.step.action.is_removal() {
            return Self::default();
        }
        let Some(child) = checked
            .child(&task.step.object)
            .filter(|child| child.id() != checked.resource.id())
        else {
            return Self {
                earlier: Vec::new(),
                operator: Operator::of_status(&checked.resource, people),
            };
        };
        let mut owners = Self {
            earlier: Vec::new(),
            operator: operator_of(child, checked, people),
        };
        for (path, entry) in &child.fields.shared {
            let mut elsewhere = entry.fields.clone();
            elsewhere.remove(&path.0, child.live_json());
            owners.earlier.push(Entry {
                fields: entry.fields.without(&elsewhere),
                ..entry.clone()
            });
        }
        if let Some(unfinished) = &task.resumes {
            owners.keep_unchanged(&child.shape, &unfinished.old, &unfinished.new);
        } else if let (Action::Recreate, Some(live)) = (task.step.action, &task.live) {
            owners.keep_unchanged(&child.shape, live, task.target_json());
        }
        owners
    }

    /// Gives the fields that an undo writes back to the managers that owned them before the repair.
    pub(crate) fn restore(&mut self, record: &Record) {
        let Some(before) = &record.before else { return };
        self.earlier.extend(other_writers(before).cloned());
        if record.action.is_on_status() {
            self.earlier.extend(
                before
                    .managed_fields()
                    .iter()
                    .filter(|entry| entry.is_on_status())
                    .cloned(),
            );
        }
    }

    /// Lets every manager of `old` keep the fields that are unchanged in its replacement, `new`.
    pub(crate) fn keep_unchanged(&mut self, shape: &Shape, old: &Object, new: &Value) {
        let edits = equality::edits(
            shape,
            &normal::live_with_defaults(shape, old),
            &normal::live_with_defaults(shape, new),
        );
        for mut entry in other_writers(old).cloned() {
            for edit in edits.iter().filter(|edit| !edit.is_reordering()) {
                entry.fields.remove(&shape.owned_part(edit.path()).0, old);
            }
            self.earlier.push(entry);
        }
    }
}

pub(crate) fn other_writers(object: &Object) -> impl Iterator<Item = &Entry> {
    object.content_writers().filter(|entry| !entry.is_ours())
}

/// The child's own operator, else a sibling's operator, else the manager that keeps the resource's status or
/// finalizers.
fn operator_of(child: &Compared, checked: &Checked, people: &People) -> Option<Operator> {
    let children = || [child].into_iter().chain(&checked.children);
    let manager = match children().find_map(Compared::operator) {
        Some(operator) => &operator.manager,
        None => {
            let mut entries = checked.resource.managed_fields().iter();
            &entries
                .find(|entry| entry.manages(&checked.resource) && !people.contains(&entry.manager))?
                .manager
        }
    };
    let seen_applying = children().find_map(|child| {
        other_writers(child.live.as_ref()?)
            .filter(|entry| entry.manager == *manager)
            .map(|entry| entry.applies)
            .max()
    });
    // An update never conflicts with an Apply entry, whereas an apply does conflict with an Update entry.
    Some(Operator {
        manager: manager.clone(),
        applies: seen_applying.or(child.expected.habits.applies).unwrap_or(true),
    })
}

/// The JSON patch that drops our entries from `object`, or `None` if it has none.
pub(crate) fn patch(object: &Object, owners: &NewOwners) -> Option<Vec<Value>> {
    let (ours, mut entries): (Vec<Entry>, Vec<Entry>) =
        object.managed_fields().iter().cloned().partition(Entry::is_ours);
    let written = Entry {
        fields: Entry::union(&ours),
        ..ours.last()?.clone()
    };
    let mut rest = written.fields.clone();
    for owner in &owners.earlier {
        give(
            &mut entries,
            Entry {
                fields: written.fields.intersection(&owner.fields),
                ..owner.clone()
            },
        );
        rest = rest.without(&owner.fields);
    }
    match &owners.operator {
        Some(Operator { manager, applies }) => {
            give(
                &mut entries,
                Entry {
                    manager: manager.clone(),
                    applies: *applies,
                    fields: rest,
                    ..written
                },
            );
        }
        // Unowned fields conflict with no one. But with no entry at all, the server would stop recording writers.
        None if entries.is_empty() => {
            let references = FieldSet::parse(&json!({"f:metadata": {"f:ownerReferences": {}}}));
            let fields = if object.owners().is_empty() { rest } else { references };
            entries.push(Entry {
                manager: UNKNOWN_MANAGER.into(),
                applies: false,
                fields,
                ..written
            });
        }
        None => {}
    }
    // The server ignores an empty list here, and takes a list of one empty entry to mean none.
    // https://kubernetes.io/docs/reference/using-api/server-side-apply/#clearing-managedfields
    let entries: Value = if entries.is_empty() {
        json!([{}])
    } else {
        entries.iter().map(Entry::to_json).collect()
    };
    Some(vec![
        json!({"op": "replace", "path": "/metadata/managedFields", "value": entries}),
    ])
}

/// Adds fields to their manager's entry, or adds the entry if the manager has none.
fn give(entries: &mut Vec<Entry>, gift: Entry) {
    if gift.fields.is_empty() {
        return;
    }
    let is_theirs = |entry: &&mut Entry| {
        (&entry.manager, entry.applies, &entry.subresource) == (&gift.manager, gift.applies, &gift.subresource)
    };
    match entries.iter_mut().find(is_theirs) {
        Some(entry) => {
            entry.fields.merge(&gift.fields);
            entry.time = entry.time.max(gift.time);
        }
        None => entries.push(gift),
    }
}
