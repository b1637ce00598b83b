//! Gives the fields of a repair to the operator's manager, so that its next write neither conflicts nor leaves them.

use serde_json::{Value, json};

use crate::compare::Assessment;
use crate::compare::child::Compared;
use crate::compare::writers::{Operator, People};
use crate::object::ownership::{Entry, FieldSet, UNKNOWN_MANAGER};
use crate::object::{Json, Path};
use crate::schema::{Shape, diff, normal};

/// Who gets the fields that were written under our name.
#[derive(Clone, Debug, Default)]
pub struct Heirs {
    /// Managers that get back the fields that they had.
    pub earlier: Vec<Entry>,
    /// Gets the rest.
    pub operator: Option<Operator>,
}

impl Heirs {
    /// For a create or a patch.
    pub fn of(compared: &Compared, assessment: &Assessment, people: &People) -> Self {
        let live = compared.live.as_ref().unwrap_or_default();
        let earlier = compared.shared.iter().map(|(path, entry)| {
            let mut rest = entry.fields.clone();
            rest.remove(&path.0, live);
            Entry { fields: entry.fields.filter(&rest, false), ..entry.clone() }
        });
        Self { earlier: earlier.collect(), operator: operator(compared, assessment, people) }
    }

    /// For an object that takes the place of `old`: every manager keeps the fields that did not change.
    pub fn replacing(mut self, shape: &Shape, old: &Value, new: &Value) -> Self {
        let form = |object: &Value| normal::stored(shape, object);
        let edits = diff::edits(shape, &form(old), &form(new));
        for mut entry in former_writers(old) {
            for edit in edits.iter().filter(|edit| !matches!(edit, crate::object::edit::Edit::Order(..))) {
                entry.fields.remove(&shape.owned_part(edit.path()).0, old);
            }
            self.earlier.push(entry);
        }
        self
    }
}

/// The managers of an object's content.
pub fn former_writers(object: &Value) -> Vec<Entry> {
    Entry::all(object).into_iter().filter(|entry| entry.subresource != "status" && !entry.is_ours()).collect()
}

/// The child's own operator, else that of a sibling, else whoever keeps the resource's status or finalizers.
fn operator(compared: &Compared, assessment: &Assessment, people: &People) -> Option<Operator> {
    let children = || [compared].into_iter().chain(&assessment.children);
    let tends = |entry: &Entry| {
        entry.subresource == "status" || entry.owns(&Path::dotted("metadata.finalizers"), &assessment.resource)
    };
    let by_resource =
        || Entry::all(&assessment.resource).into_iter().find(|entry| tends(entry) && !people.contains(&entry.manager));
    let manager = children()
        .find_map(|child| child.operator.clone())
        .map(|operator| operator.manager)
        .or_else(|| Some(by_resource()?.manager))?;
    let seen = children().find_map(|child| {
        former_writers(child.live.as_ref()?)
            .iter()
            .filter(|entry| entry.manager == manager)
            .map(|entry| entry.applies)
            .max()
    });
    // An update never conflicts with an Apply entry, whereas an apply does conflict with an Update entry.
    Some(Operator { applies: seen.or(compared.child.policy.applies).unwrap_or(true), manager })
}

/// The JSON patch that drops our entries from `object`, or `None` if it has none.
pub fn patch(object: &Value, heirs: &Heirs) -> Option<Vec<Value>> {
    let (ours, mut entries): (Vec<Entry>, Vec<Entry>) = Entry::all(object).into_iter().partition(Entry::is_ours);
    let (mut written, others) = ours.split_last().map(|(last, others)| (last.clone(), others))?;
    others.iter().for_each(|entry| written.fields.merge(&entry.fields));
    let mut rest = written.fields.clone();
    for heir in &heirs.earlier {
        give(&mut entries, Entry { fields: written.fields.filter(&heir.fields, true), ..heir.clone() });
        rest = rest.filter(&heir.fields, false);
    }
    match &heirs.operator {
        Some(Operator { manager, applies }) => {
            give(&mut entries, Entry { manager: manager.clone(), applies: *applies, fields: rest, ..written })
        }
        // Unowned fields conflict with no one. But with no entry at all, the server would stop recording writers.
        None if entries.is_empty() => {
            let owners = FieldSet::parse(&json!({"f:metadata": {"f:ownerReferences": {}}}));
            let fields = if object.owners().is_empty() { rest } else { owners };
            entries.push(Entry { manager: UNKNOWN_MANAGER.into(), applies: false, fields, ..written });
        }
        None => {}
    }
    let entries: Value = if entries.is_empty() { json!([{}]) } else { entries.iter().map(Entry::to_json).collect() };
    Some(vec![json!({"op": "replace", "path": "/metadata/managedFields", "value": entries})])
}

fn give(entries: &mut Vec<Entry>, gift: Entry) {
    let is_heir = |entry: &&mut Entry| {
        (&entry.manager, entry.applies, &entry.subresource) == (&gift.manager, gift.applies, &gift.subresource)
    };
    match entries.iter_mut().find(is_heir) {
        _ if gift.fields.is_empty() => {}
        Some(entry) => {
            entry.fields.merge(&gift.fields);
            entry.time = entry.time.max(gift.time);
        }
        None => entries.push(gift),
    }
}
