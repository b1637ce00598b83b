//! A resource with its children, and what of each child is the operator's doing.

use std::sync::Arc;

use serde_json::Value;

use crate::compare::edits::is_input;
use crate::compare::writers::Operator;
use crate::object::edit::{self, Edit};
use crate::object::mask::is_record;
use crate::object::ownership::{Entry, UNKNOWN_MANAGER};
use crate::object::people::{People, STAMPS};
use crate::object::store::Store;
use crate::object::{Id, Json, Path};
use crate::schema::{Shape, Shapes, additions, normal};

/// With Secret values withheld.
pub struct Sample {
    pub resource: Value,
    pub(super) children: Vec<Made>,
}

pub(super) struct Made {
    pub id: Id,
    pub object: Value,
    pub shape: Arc<Shape>,
    pub operator: Option<Operator>,
    /// In full form, without what the server or other controllers put there.
    pub content: Value,
    /// The fields that only people own. They are in `content`.
    pub edited: Vec<Path>,
}

/// Kinds that come and go, or that a controller of Kubernetes' own makes, and say nothing of what is desired.
const PASSING: [&str; 6] = ["ControllerRevision", "Endpoints", "EndpointSlice", "Job", "Lease", "PersistentVolume"];

pub(super) fn is_passing(object: &Value) -> bool {
    let id = Id::of(object);
    let is_finished = id.is(&["Pod"]) && object.is_finished();
    // A claim that a StatefulSet made follows its template, and not the spec.
    let is_derived =
        id.is(&["PersistentVolumeClaim"]) && id.name.rsplit('-').next().is_some_and(|last| last.parse::<u32>().is_ok());
    id.is(&PASSING)
        || is_finished
        || is_derived
        || object.is_terminating()
        || crate::desired::records::is_release(object)
}

impl Sample {
    pub fn new(resource: Value, children: Vec<Value>, shapes: &Shapes, store: &Store, people: &People) -> Self {
        let lasting = children.into_iter().filter(|child| !is_passing(child));
        let children = lasting.filter_map(|child| Made::new(child, &resource, shapes, store, people)).collect();
        Self { resource, children }
    }

    pub fn has_children(&self) -> bool {
        !self.children.is_empty()
    }
}

impl Made {
    fn new(object: Value, resource: &Value, shapes: &Shapes, store: &Store, people: &People) -> Option<Self> {
        let id = Id::of(&object);
        let (shape, operator) = (shapes.of(&id, store), Operator::of(&object, resource, &object, None));
        if is_input(&object, resource, operator.as_ref(), people) {
            return None;
        }
        let is_operators = |entry: &Entry| {
            entry.manager == UNKNOWN_MANAGER
                || operator.as_ref().is_some_and(|operator| {
                    operator.manager == entry.manager
                        && (entry.subresource.is_empty() || !people.contains(&entry.manager))
                })
        };
        let (own, others): (Vec<Entry>, Vec<Entry>) = Entry::all(&object).into_iter().partition(is_operators);
        let (persons, controllers): (Vec<Entry>, Vec<Entry>) =
            others.into_iter().partition(|entry| people.contains(&entry.manager));
        let mut theirs = Entry::union(&controllers).sole_paths(&Entry::union(own.iter().chain(&persons)), &object);
        let mut edited = Entry::union(&persons).sole_paths(&Entry::union(&own), &object);
        edited.retain(|path| !STAMPS.contains(&path.last_field()));
        for annotations in ["metadata.annotations", "spec.template.metadata.annotations"].map(Path::dotted) {
            let keys = annotations.get(&object).into_iter().flat_map(Json::entries).map(|(key, _)| key);
            theirs.extend(
                keys.filter(|key| is_record(key) || STAMPS.contains(&key.as_str())).map(|key| annotations.field(key)),
            );
        }
        let kept = edit::apply(&object, &theirs.into_iter().map(Edit::Remove).collect::<Vec<_>>());
        let content = additions::strip(&id, &shape, normal::stored(&shape, &kept), &Value::Null);
        let content = normal::full(&shape, &content);
        Some(Self { id, object, shape, operator, content, edited })
    }

    /// What the operator alone made.
    pub fn unedited(&self) -> Value {
        edit::apply(&self.content, &self.edited.iter().cloned().map(Edit::Remove).collect::<Vec<_>>())
    }

    /// The start of its name, if the rest was generated.
    pub fn stem(&self, resource: &Value) -> Option<&str> {
        let by_name = || {
            super::text::stem(&self.id.name, resource)
                .filter(|(_, last)| last.parse::<u16>().is_err())
                .map(|(stem, _)| stem)
        };
        self.object["metadata"]["generateName"]
            .as_str()
            .filter(|stem| {
                self.id.name.len() > stem.len() && !self.id.name[stem.len()..].chars().all(|c| c.is_ascii_digit())
            })
            .or_else(by_name)
    }

    pub fn ownership(&self, resource: &Value) -> crate::desired::Ownership {
        use crate::desired::Ownership;
        match self.object.controller() {
            Some(owner) if crate::object::meta::refers_to(owner, resource) => Ownership::Controller,
            _ if self.object.is_owned_by(resource) => Ownership::Shared,
            _ => Ownership::None,
        }
    }
}
