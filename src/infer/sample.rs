//! A resource with its children, and what of each child is the operator's doing.

use std::sync::Arc;

use serde_json::Value;

use crate::children::operator::{Operator, is_input};
use crate::convention::people::{People, is_kubernetes, is_stamp};
use crate::convention::{names, tasks};
use crate::expected::child::OwnerLink;
use crate::object::edit::{self, Edit};
use crate::object::id::{group_of, is_builtin_group};
use crate::object::managed_fields::{Entry, UNKNOWN_MANAGER};
use crate::object::metadata::is_record;
use crate::object::store::Store;
use crate::object::{Id, Json, Object, Path, release};
use crate::schema::{Shape, Shapes, additions, normal};

/// A resource and its children, with Secret values withheld.
pub(crate) struct Sample {
    pub resource: Object,
    pub children: Vec<SampleChild>,
    /// Whether the operator may not have got as far as making every child.
    pub may_be_partial: bool,
}

pub(crate) struct SampleChild {
    pub object: Object,
    pub shape: Arc<Shape>,
    pub operator: Option<Operator>,
    /// The child with defaults, and without what the server or other controllers added.
    pub content: Value,
    /// The fields that only people own. They are in `content`.
    pub edited: Vec<Path>,
}

/// Kinds that come and go, or that a controller of Kubernetes' own makes.
const SHORT_LIVED: [&str; 6] = [
    "ControllerRevision",
    "Endpoints",
    "EndpointSlice",
    "Job",
    "Lease",
    "PersistentVolume",
];

/// Whether an object says nothing of what is desired.
pub(crate) fn is_short_lived(object: &Object) -> bool {
    // A claim that a StatefulSet made, such as `data-web-0`, follows its template and not the spec.
    let ends_in_number = object
        .name()
        .rsplit('-')
        .next()
        .is_some_and(|last| last.parse::<u32>().is_ok());
    object.id().is(&SHORT_LIVED)
        || tasks::is_one_off(object.id())
        || (object.id().is(&["PersistentVolumeClaim"]) && ends_in_number && !is_claim_made_by_operator(object))
        || object.is_finished_pod()
        || object.is_terminating()
        || release::is_storage(object)
}

fn is_claim_made_by_operator(object: &Object) -> bool {
    let made_it =
        |entry: &Entry| is_kubernetes(&entry.manager) && entry.owns(&Path::dotted("spec.accessModes"), object);
    let has_custom_owner = object
        .controller()
        .is_some_and(|owner| !is_builtin_group(group_of(&owner.api_version)));
    (has_custom_owner || !object.managed_fields().is_empty()) && !object.managed_fields().iter().any(made_it)
}

impl Sample {
    pub(crate) fn new(
        resource: Object,
        children: Vec<Object>,
        shapes: &Shapes,
        store: &Store,
        people: &People,
    ) -> Self {
        let mut sample = Self {
            resource,
            children: Vec::new(),
            may_be_partial: false,
        };
        for object in children.into_iter().filter(|child| !is_short_lived(child)) {
            let shape = shapes.of(object.id(), store);
            let operator = Operator::find(&object, &sample.resource, &object);
            if !is_input(&object, &sample.resource, operator.as_ref(), people) {
                sample.children.push(SampleChild::new(object, shape, operator, people));
            }
        }
        sample
    }
}

fn without(object: &Value, paths: &[Path]) -> Value {
    edit::apply(object, &paths.iter().cloned().map(Edit::Remove).collect::<Vec<_>>())
}

impl SampleChild {
    fn new(object: Object, shape: Arc<Shape>, operator: Option<Operator>, people: &People) -> Self {
        let (by_operator, others): (Vec<&Entry>, Vec<&Entry>) = object.managed_fields().iter().partition(|entry| {
            entry.manager == UNKNOWN_MANAGER || operator.as_ref().is_some_and(|operator| operator.wrote(entry, people))
        });
        let (by_people, by_controllers): (Vec<&Entry>, Vec<&Entry>) =
            others.into_iter().partition(|entry| people.contains(&entry.manager));
        let [mut operators, persons, controllers] = [by_operator, by_people, by_controllers].map(Entry::union);

        let mut edited = persons.sole_paths(&operators, &object);
        edited.retain(|path| !is_stamp(path.last_field()));

        operators.merge(&persons);
        let mut foreign = controllers.sole_paths(&operators, &object);
        for annotations in ["metadata.annotations", "spec.template.metadata.annotations"].map(Path::dotted) {
            for (key, _) in annotations.get(&object).unwrap_or_default().entries() {
                if is_record(key) || is_stamp(key) {
                    foreign.push(annotations.field(key));
                }
            }
        }
        let content = normal::live_with_defaults(&shape, &without(&object, &foreign));
        let content = normal::with_defaults(&shape, &additions::strip(object.id(), &shape, content, &Value::Null));
        Self {
            object,
            shape,
            operator,
            content,
            edited,
        }
    }

    pub(crate) fn id(&self) -> &Id {
        self.object.id()
    }

    /// The child's content without the fields that people wrote.
    pub(crate) fn unedited(&self) -> Value {
        without(&self.content, &self.edited)
    }

    /// The start of the child's name, if the rest was generated: `web-` of `web-7f2bd`, but not of `web-0`.
    pub(crate) fn generated_stem(&self, resource: &Object) -> Option<&str> {
        let name = self.object.name();
        if let Some(stem) = self.object["metadata"]["generateName"].as_str()
            && name
                .get(stem.len()..)
                .is_some_and(|rest| !rest.chars().all(|c| c.is_ascii_digit()))
        {
            return Some(stem);
        }
        let (stem, last) = names::stem(name, resource)?;
        last.parse::<u16>().is_err().then_some(stem)
    }

    /// Whether another object controls the child, though the child is linked to the resource too.
    pub(crate) fn is_grandchild(&self, resource: &Object) -> bool {
        self.object
            .controller()
            .is_some_and(|owner| !resource.is_target_of(owner))
    }

    /// Whether the child has owners besides the resource. A copy that is made from the sample would lack those owners.
    pub(crate) fn has_other_owners(&self, resource: &Object) -> bool {
        self.object.owners().iter().any(|owner| !resource.is_target_of(owner))
    }

    /// Whether a Service's selector belongs to another writer, and so is not in `content`. A Service without a selector
    /// reaches no pod.
    pub(crate) fn lost_selector(&self) -> bool {
        self.content["spec"]["selector"].is_blank()
            && !self.object["spec"]["selector"].is_blank()
            && self.id().is(&["Service"])
    }

    pub(crate) fn owner_link(&self, resource: &Object) -> OwnerLink {
        if self
            .object
            .controller()
            .is_some_and(|owner| resource.is_target_of(owner))
        {
            OwnerLink::Controller
        } else if self.object.is_owned_by(resource) {
            OwnerLink::Shared
        } else {
            OwnerLink::None
        }
    }
}
