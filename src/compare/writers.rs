//! Tells people, the operator and other controllers apart by their field managers.

use serde_json::Value;

use crate::object::ownership::{Entry, FieldSet, UNKNOWN_MANAGER};
pub use crate::object::people::People;
use crate::object::{Json, Path, Segment, meta};
use crate::schema::Shape;

/// In the order in which they keep a field that several own: what a controller also wants is not a person's to lose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Person,
    Operator,
    Controller,
}

/// The operator's field manager, and its way of writing.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Operator {
    pub manager: String,
    pub applies: bool,
}

impl Operator {
    /// The one that the profile names, else the one that wrote the ownerReference, else the one that owns most of the
    /// desired fields.
    pub fn of(live: &Value, owner: &Value, desired: &Value, named: Option<&str>) -> Option<Self> {
        let entries: Vec<Entry> =
            Entry::all(live).into_iter().filter(|entry| entry.subresource.is_empty() && is_named(entry)).collect();
        let reference = live.owners().iter().position(|reference| meta::refers_to(reference, owner));
        let reference = reference.map(|index| Path::dotted("metadata.ownerReferences").join(Segment::Index(index)));
        let share = |entry: &&Entry| (desired_share(&entry.fields, desired), std::cmp::Reverse(entry.time));
        let by_reference = || {
            entries
                .iter()
                .filter(|entry| reference.as_ref().is_some_and(|path| entry.owns(path, live)))
                .max_by_key(share)
        };
        let by_share = || entries.iter().filter(|entry| share(entry).0 > 0).max_by_key(share);
        let manager = named.or_else(|| by_reference().or_else(by_share).map(|entry| entry.manager.as_str()))?;
        Some(Self {
            manager: manager.into(),
            applies: entries.iter().any(|entry| entry.manager == manager && entry.applies),
        })
    }
}

fn is_named(entry: &Entry) -> bool {
    !entry.is_ours() && entry.manager != UNKNOWN_MANAGER
}

fn desired_share(fields: &FieldSet, desired: &Value) -> usize {
    match desired {
        Value::Object(map) if !fields.is_leaf() => {
            fields.fields().filter_map(|(name, inner)| Some(desired_share(inner, map.get(name)?))).sum()
        }
        _ => fields.leaves(),
    }
}

/// Who wrote the fields of one live object.
pub struct Writers<'a> {
    entries: Vec<(Entry, Role)>,
    live: &'a Value,
    shape: &'a Shape,
}

impl<'a> Writers<'a> {
    /// `live` is the form that paths refer to, and `object` the whole, with its managedFields.
    pub fn new(
        object: &Value,
        live: &'a Value,
        shape: &'a Shape,
        operator: Option<&Operator>,
        people: &People,
    ) -> Self {
        let role = |entry: &Entry| {
            // An operator that runs kubectl shares the name with `kubectl scale`, but not the subresource.
            let is_person = people.contains(&entry.manager);
            let is_operator = operator.is_some_and(|operator| operator.manager == entry.manager)
                && (entry.subresource.is_empty() || !is_person);
            match () {
                () if is_operator || entry.is_ours() => Role::Operator,
                () if is_person => Role::Person,
                () => Role::Controller,
            }
        };
        let entries = Entry::all(object)
            .into_iter()
            .filter(|entry| entry.subresource != "status" && (entry.is_ours() || is_named(entry)));
        Self {
            entries: entries.map(|entry| (role(&entry), entry)).map(|(role, entry)| (entry, role)).collect(),
            live,
            shape,
        }
    }

    /// False for a file that was saved without `--show-managed-fields`.
    pub fn are_recorded(&self) -> bool {
        !self.entries.is_empty()
    }

    pub fn has_operator_written_since(&self, time: Option<jiff::Timestamp>) -> bool {
        self.entries.iter().any(|(entry, role)| {
            *role == Role::Operator && entry.subresource.is_empty() && time.is_some() && entry.time > time
        })
    }

    /// Whether the operator has written since it left these entries.
    pub fn has_operator_written_beyond(&self, earlier: &[Entry]) -> bool {
        let is_old =
            |entry: &Entry| earlier.iter().any(|then| then.manager == entry.manager && then.time >= entry.time);
        self.entries
            .iter()
            .any(|(entry, role)| *role == Role::Operator && entry.subresource.is_empty() && !is_old(entry))
    }

    fn owners(&self, path: &Path) -> impl Iterator<Item = (&Entry, Role, bool)> {
        let owned = self.shape.owned_part(path);
        self.entries
            .iter()
            .filter_map(move |(entry, role)| Some((entry, *role, entry.fields.at(&owned, self.live)?.member)))
    }

    /// The last to write at or below `path`.
    pub fn latest(&self, path: &Path) -> Option<(&Entry, Role)> {
        self.owners(path)
            .max_by_key(|(entry, role, _)| (entry.time, *role == Role::Person))
            .map(|(entry, role, _)| (entry, role))
    }

    /// Who keeps what is at `path` there. Of a list item, that is whoever made it, not who edited it since.
    pub fn keeper(&self, path: &Path) -> Option<(&Entry, Role)> {
        let is_item = path.last_field().is_empty();
        let owners = self.owners(path).filter(|(_, _, owns_node)| *owns_node || !is_item);
        owners.max_by_key(|(entry, role, _)| (*role, entry.time)).map(|(entry, role, _)| (entry, role))
    }

    /// Whether writers of different roles share what lies below `path`.
    pub fn is_mixed(&self, path: &Path) -> bool {
        self.owners(path).map(|(_, role, _)| role).collect::<std::collections::BTreeSet<_>>().len() > 1
    }
}
