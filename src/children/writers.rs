//! Tells people, the operator and other controllers apart by their field managers.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use super::operator::Operator;
use crate::convention::people::{People, is_restore_tool};
use crate::object::managed_fields::{Entry, FieldSet, UNKNOWN_MANAGER};
use crate::object::{Object, Path};
use crate::schema::Shape;

/// If several managers own a field, the highest role wins: Controller, then Operator, then Person. So a field that a
/// controller also owns is never removed as a hand edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Person,
    Operator,
    Controller,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Writer<'a> {
    pub entry: &'a Entry,
    pub role: Role,
}

/// Who wrote the fields of one live object.
pub(crate) struct Writers<'a> {
    all: Vec<Writer<'a>>,
    /// The form of the object that paths refer to.
    content: &'a Value,
    shape: &'a Shape,
}

impl<'a> Writers<'a> {
    pub(crate) fn new(
        live: &'a Object,
        content: &'a Value,
        shape: &'a Shape,
        operator: Option<&Operator>,
        people: &People,
    ) -> Self {
        let mut all = Vec::new();
        for entry in live.managed_fields() {
            if entry.is_on_status() || entry.manager == UNKNOWN_MANAGER {
                continue;
            }
            let role = if entry.is_ours()
                || is_restore_tool(&entry.manager)
                || operator.is_some_and(|operator| operator.wrote(entry, people))
            {
                Role::Operator
            } else if people.contains(&entry.manager) {
                Role::Person
            } else {
                Role::Controller
            };
            all.push(Writer { entry, role });
        }
        Self { all, content, shape }
    }

    /// False for a file that was saved without `--show-managed-fields`.
    pub(crate) fn are_recorded(&self) -> bool {
        !self.all.is_empty()
    }

    pub(crate) fn by(&self, role: Role) -> impl Iterator<Item = &Entry> {
        self.all
            .iter()
            .filter(move |writer| writer.role == role)
            .map(|writer| writer.entry)
    }

    fn by_operator(&self) -> impl Iterator<Item = &Entry> {
        self.by(Role::Operator).filter(|entry| entry.subresource.is_empty())
    }

    pub(crate) fn has_operator_written_after(&self, time: Option<Timestamp>) -> bool {
        time.is_some() && self.by_operator().any(|entry| entry.time > time)
    }

    /// Whether the operator has written since this earlier copy of the object was made.
    pub(crate) fn has_operator_written_since(&self, earlier: &Object) -> bool {
        let is_old = |entry: &Entry| {
            earlier
                .managed_fields()
                .iter()
                .any(|then| then.manager == entry.manager && then.time >= entry.time)
        };
        !self.by_operator().all(is_old)
    }

    /// Each writer that owns something at or below `path`, with what it owns there.
    fn owners(&self, path: &Path) -> impl Iterator<Item = (Writer<'a>, &'a FieldSet)> {
        let owned = self.shape.owned_part(path);
        self.all
            .iter()
            .filter_map(move |writer| Some((*writer, writer.entry.fields.at(&owned, self.content)?)))
    }

    /// The writer that last wrote at or below `path`.
    pub(crate) fn latest(&self, path: &Path) -> Option<Writer<'a>> {
        self.owners(path)
            .map(|(writer, _)| writer)
            .max_by_key(|writer| (writer.entry.time, writer.role == Role::Person))
    }

    /// The writer that is responsible for there being anything at `path`. For a list item, that is whoever added the
    /// item, and not whoever has edited it since.
    pub(crate) fn responsible(&self, path: &Path) -> Option<Writer<'a>> {
        let owners = self.owners(path).filter(|(_, fields)| fields.member || !path.is_item());
        owners
            .map(|(writer, _)| writer)
            .max_by_key(|writer| (writer.role, writer.entry.time))
    }

    pub(crate) fn responsible_role(&self, path: &Path) -> Option<Role> {
        self.responsible(path).map(|writer| writer.role)
    }

    /// Whether writers of different roles share what lies below `path`.
    pub(crate) fn is_mixed(&self, path: &Path) -> bool {
        self.owners(path)
            .map(|(writer, _)| writer.role)
            .collect::<BTreeSet<_>>()
            .len()
            > 1
    }
}
