//! Which field manager is the operator's, and which objects it did not make.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::convention::people::People;
use crate::object::managed_fields::{Entry, FieldSet, UNKNOWN_MANAGER};
use crate::object::{Json, Object, Path, Segment};

/// The operator's field manager, and its way of writing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Operator {
    pub manager: String,
    /// Whether the operator writes by server-side apply, and not by update.
    pub applies: bool,
}

impl Operator {
    /// The manager that wrote the ownerReference to `owner`, or else the one that owns most of the `desired` fields.
    pub(crate) fn find(live: &Object, owner: &Object, desired: &Value) -> Option<Self> {
        let share = |entry: &&Entry| (desired_share(&entry.fields, desired), Reverse(entry.time));
        let by_reference = live
            .owners()
            .iter()
            .position(|reference| owner.is_target_of(reference))
            .and_then(|index| {
                let path = Path::dotted("metadata.ownerReferences").join(Segment::Index(index));
                candidates(live)
                    .filter(|entry| entry.owns(&path, live))
                    .max_by_key(share)
            });
        let entry = by_reference.or_else(|| candidates(live).filter(|entry| share(entry).0 > 0).max_by_key(share))?;
        Some(Self::named(&entry.manager, live))
    }

    /// When the operator of `owner` last wrote this child of it.
    pub(crate) fn last_write(child: &Object, owner: &Object) -> Option<Timestamp> {
        let operator = Self::find(child, owner, child)?;
        candidates(child)
            .filter(|entry| entry.manager == operator.manager)
            .filter_map(|entry| entry.time)
            .max()
    }

    /// The operator with a known `manager`. The managedFields of `live` show whether it writes by server-side apply.
    pub(crate) fn named(manager: &str, live: &Object) -> Self {
        Self {
            manager: manager.into(),
            applies: candidates(live).any(|entry| entry.manager == manager && entry.applies),
        }
    }

    /// Whoever keeps most of a resource's status, unless that is a person.
    pub(crate) fn of_status(resource: &Object, people: &People) -> Option<Self> {
        let status = Path::dotted("status");
        let share = |entry: &&Entry| entry.fields.at(&status, resource).map(FieldSet::leaves);
        let entries = resource
            .managed_fields()
            .iter()
            .filter(|entry| !entry.is_ours() && !people.contains(&entry.manager));
        let entry = entries.filter(|entry| share(entry).is_some()).max_by_key(share)?;
        Some(Self {
            manager: entry.manager.clone(),
            applies: entry.applies,
        })
    }

    /// Whether this entry is the operator's. An operator that runs kubectl shares its manager's name with a person's
    /// `kubectl scale`, but not the subresource.
    pub(crate) fn wrote(&self, entry: &Entry, people: &People) -> bool {
        self.manager == entry.manager && (entry.subresource.is_empty() || !people.contains(&entry.manager))
    }
}

fn candidates(live: &Object) -> impl Iterator<Item = &Entry> {
    let entries = live.managed_fields().iter();
    entries.filter(|entry| entry.subresource.is_empty() && !entry.is_ours() && entry.manager != UNKNOWN_MANAGER)
}

/// How many of the fields in this set the desired object has.
fn desired_share(fields: &FieldSet, desired: &Value) -> usize {
    match desired {
        Value::Object(map) if !fields.is_leaf() => fields
            .fields()
            .filter_map(|(name, inner)| Some(desired_share(inner, map.get(name)?)))
            .sum(),
        _ => fields.leaves(),
    }
}

/// Whether a person made this object for the operator to use, and the operator at most adopted or labelled it. An
/// example is a TLS Secret that someone created and named in the spec.
pub(crate) fn is_input(live: &Object, resource: &Object, operator: Option<&Operator>, people: &People) -> bool {
    let entries = live
        .managed_fields()
        .iter()
        .filter(|entry| entry.subresource.is_empty());
    let (by_operator, by_others): (Vec<&Entry>, Vec<&Entry>) =
        entries.partition(|entry| operator.is_some_and(|operator| operator.wrote(entry, people)));
    if by_operator.iter().any(|entry| has_content(entry)) {
        return false;
    }
    let is_named_in_spec = is_named_in_spec(live.name(), resource);
    by_others
        .into_iter()
        .filter(|entry| has_content(entry) && people.contains(&entry.manager))
        .any(|person| {
            is_named_in_spec || (is_from_create(person) && by_operator.iter().all(|entry| entry.time >= person.time))
        })
}

pub(crate) fn is_named_in_spec(name: &str, resource: &Value) -> bool {
    resource["spec"].scalars().into_iter().any(|word| word == name)
}

fn has_content(entry: &Entry) -> bool {
    entry.fields.fields().any(|(name, _)| name != "metadata")
}

/// Only a create leaves its writer owning a whole map, or a Secret's type.
fn is_from_create(entry: &Entry) -> bool {
    entry
        .fields
        .fields()
        .any(|(name, inner)| name == "type" || (inner.member && !inner.is_leaf()))
}
