//! One expected child beside its live object.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::cause::{Cause, DriftKind};
use crate::children::operator::Operator;
use crate::children::writers::Role;
use crate::expected::child::{ExpectedChild, Extent};
use crate::expected::difference::Difference;
use crate::expected::excuse::{Certainty, Ignored};
use crate::expected::grounds::Grounds;
use crate::expected::hold::Hold;
use crate::expected::limits::FieldLimit;
use crate::expected::trust::Trust;
use crate::object::edit::{self, Edit};
use crate::object::managed_fields::Entry;
use crate::object::unread::Unchecked;
use crate::object::{Id, Json, Object, Path, Reason};
use crate::schema::{Shape, additions, immutable, normal, pod_spec};

#[derive(Clone, Debug)]
pub(crate) struct Compared {
    pub expected: ExpectedChild,
    pub shape: Arc<Shape>,
    pub live: Option<Object>,
    pub standing: Standing,
    pub fields: Fields,
    /// Desired fields that the installed CRD would drop, each with its value.
    pub pruned: Vec<(Path, Value)>,
    pub pods: Pods,

    /// Made on first use for a child that agrees with its description.
    pub(super) as_written: OnceLock<Value>,
    pub(super) resource: Object,
    /// The server's minor version of Kubernetes, if it is known.
    pub(super) minor_version: Option<u32>,
    /// Found on first use, because that parses managedFields, which a child without drift does not need.
    pub(super) operator: OnceLock<Option<Operator>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Standing {
    Present,
    Missing,
    /// The child does not exist, and its source says that it need not exist.
    NotNeeded,
    /// An object with the child's name exists, and belongs to another controller.
    Foreign(ForeignOwner),
    /// The child is on hold, and was not compared.
    Held(Hold),
}

#[derive(Clone, Debug)]
pub(crate) enum ForeignOwner {
    /// The resource was deleted and created again, and the object still belongs to the deleted resource.
    EarlierResource {
        kind: String,
        name: String,
    },
    OtherOwner {
        kind: String,
        name: String,
    },
}

/// The differences in a child's fields.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fields {
    pub drift: Vec<Drift>,
    /// Differences that look like drift, each with the reason why it may not be drift.
    pub suspected: Vec<(Drift, Reason)>,
    /// Guesses at what the spec asks for in the fields that people have written, each with its certainty.
    pub guesses: Vec<(Drift, Certainty)>,
    /// The suspected differences that a dry run would settle.
    pub to_try: Vec<Difference>,
    pub ignored: Vec<Ignored>,
    /// Atomic maps to which another controller added keys, each with that controller's entry. A repair must leave that
    /// controller as the map's owner.
    pub shared: Vec<(Path, Entry)>,
    /// The managedFields entries of controllers other than the operator.
    pub by_controllers: Vec<Entry>,
}

impl Fields {
    /// The findings and the suspicions.
    pub(crate) fn reported(&self) -> impl Iterator<Item = &Drift> {
        self.drift.iter().chain(self.suspected.iter().map(|(drift, _)| drift))
    }

    /// Whether a difference at, above or below this path is reported or ignored.
    pub(crate) fn speaks_of(&self, path: &Path) -> bool {
        self.reported().any(|drift| drift.difference.path.overlaps(path))
            || self.ignored.iter().any(|ignored| ignored.path.overlaps(path))
    }
}

/// A claim about a field that no filter has dismissed.
#[derive(Clone, Debug)]
pub(crate) struct Drift {
    pub kind: DriftKind,
    pub cause: Cause,
    pub difference: Difference,
    /// The resource's fields that decide the desired value.
    pub inputs: Vec<Path>,
    pub grounds: Arc<Grounds>,
    /// Who wrote the live value.
    pub manager: Option<String>,
    pub role: Option<Role>,
}

impl Drift {
    /// Whether the `inputs` have been seen to move the value, and are not merely found in it.
    pub(crate) fn has_proven_inputs(&self) -> bool {
        !self
            .grounds
            .provenance
            .excuses
            .proven_inputs(&self.difference)
            .is_empty()
    }

    /// The trust in the desired value. `objects` are consulted for list items.
    pub(crate) fn trust(&self, objects: &[&Value]) -> Trust {
        self.grounds.trust.at(
            &self.difference.path,
            &self.inputs,
            self.difference.desired.as_ref(),
            objects,
        )
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pods {
    /// The workload's pods, or those that it would adopt if it is missing.
    pub all: Vec<Object>,
    /// The pods that differ from the desired template, by name, with their differences. The list of differences is
    /// empty if only the workload's controller says that the pod is outdated.
    pub outdated: BTreeMap<String, Vec<Difference>>,
    pub unchecked: Option<Unchecked>,
    /// Whether the pods are unchecked only because the workload's controller has not yet seen the workload's spec.
    pub awaits_controller: bool,
    /// Whether the outdated pod is one that blocks its StatefulSet's own rollout.
    pub is_blocking: bool,
}

impl Pods {
    pub(crate) fn named(&self, names: &[String]) -> Vec<Object> {
        self.all
            .iter()
            .filter(|pod| names.iter().any(|name| name == pod.name()))
            .cloned()
            .collect()
    }
}

/// Turns the path of a field in a pod into the path of the same field in the workload's template.
pub(crate) fn in_template(path: &Path) -> Path {
    Path::dotted("spec.template").concat(path)
}

impl Compared {
    /// What is desired, in normal form and without defaults.
    pub(crate) fn as_written(&self) -> &Value {
        let normal_form = || normal::as_written(&self.shape, normal::content(&self.expected.object));
        self.as_written.get_or_init(normal_form)
    }

    /// The live object, and what is desired unless the live object is known to have all of that.
    pub(crate) fn live_and_desired(&self) -> impl Iterator<Item = &Value> {
        [self.live_json()].into_iter().chain(self.as_written.get())
    }

    pub(crate) fn id(&self) -> &Id {
        &self.expected.id
    }

    pub(crate) fn hold(&self) -> Option<&Hold> {
        match &self.standing {
            Standing::Held(hold) => Some(hold),
            _ => None,
        }
    }

    /// The live object, if it is to be judged and no source describes it.
    pub(crate) fn undescribed(&self) -> Option<&Object> {
        self.live
            .as_ref()
            .filter(|_| matches!(self.standing, Standing::Present) && self.expected.extent == Extent::Nothing)
    }

    /// The live object's JSON, which is null if it is missing.
    pub(crate) fn live_json(&self) -> &Value {
        self.live.as_deref().unwrap_or_default()
    }

    /// Whether only re-creating the object can change this field.
    pub(crate) fn is_immutable(&self, path: &Path) -> bool {
        immutable::is_immutable(self.id(), &self.shape, self.live_json(), path, self.minor_version)
    }

    /// The child's operator: the field manager that the source names, or else the manager found in the live object.
    pub(crate) fn operator(&self) -> Option<&Operator> {
        self.operator.get_or_init(|| self.find_operator()).as_ref()
    }

    fn find_operator(&self) -> Option<Operator> {
        match (&self.expected.habits.manager, &self.live) {
            (Some(manager), Some(live)) => Some(Operator::named(manager, live)),
            (Some(manager), None) => Some(Operator {
                manager: manager.clone(),
                applies: false,
            }),
            (None, Some(live)) if self.expected.extent == Extent::Nothing => Operator::find(live, &self.resource, live),
            (None, Some(live)) => Operator::find(live, &self.resource, self.as_written()),
            (None, None) => None,
        }
    }

    pub(crate) fn drift_at(&self, path: &Path) -> Option<&Drift> {
        self.fields.drift.iter().find(|drift| drift.difference.path == *path)
    }

    /// The grounds of the reported drift that contains `path`, or else the grounds of the child's description.
    pub(crate) fn grounds_at(&self, path: &Path) -> Arc<Grounds> {
        match self
            .fields
            .reported()
            .find(|drift| path.starts_with(&drift.difference.path))
        {
            Some(drift) => drift.grounds.clone(),
            None => Arc::new(Grounds::of(&self.expected)),
        }
    }

    /// The resource's fields that decide the value at `path`. They come from the reported drift that contains `path`,
    /// or else from the child's description.
    pub(crate) fn inputs_at(&self, path: &Path) -> Vec<Path> {
        match self
            .fields
            .reported()
            .find(|drift| path.starts_with(&drift.difference.path) && !drift.inputs.is_empty())
        {
            Some(drift) => drift.inputs.clone(),
            None => self.expected.inputs_at(path),
        }
    }

    /// The stricter of the limits that the description and the claim put on a change at `path`.
    pub(crate) fn limit_at(&self, path: &Path, objects: &[&Value]) -> FieldLimit {
        let own = self.expected.limits.on_field(path, objects);
        let claimed = self.grounds_at(path).limits.on_field(path, objects);
        if claimed.permission > own.permission {
            claimed
        } else {
            own
        }
    }

    /// The desired value of a field that differs: from a description if there is one, or else from a guess.
    pub(crate) fn desired_at(&self, path: &Path) -> Option<&Value> {
        let described = self.fields.reported().filter(|drift| drift.kind != DriftKind::Edited);
        let guessed = self.fields.guesses.iter().map(|(guess, _)| guess);
        described
            .chain(guessed)
            .map(|drift| &drift.difference)
            .find(|difference| difference.path == *path)?
            .desired
            .as_ref()
    }

    pub(crate) fn with_defaults(&self) -> Value {
        normal::with_defaults(&self.shape, self.as_written())
    }

    /// An object as it is compared with this child: with defaults, and without what the server added.
    pub(crate) fn comparable(&self, object: &Value) -> Value {
        additions::strip(
            self.id(),
            &self.shape,
            normal::live_with_defaults(&self.shape, object),
            &self.with_defaults(),
        )
    }

    /// The child with all of its drift repaired.
    pub(crate) fn target(&self) -> Value {
        let repairable = self.fields.drift.iter().filter(|drift| drift.kind != DriftKind::Edited);
        self.target_of(
            &repairable
                .flat_map(|drift| drift.difference.edits.clone())
                .collect::<Vec<_>>(),
        )
    }

    /// The live object with these edits, or the desired object if it is missing.
    pub(crate) fn target_of(&self, edits: &[Edit]) -> Value {
        match &self.live {
            Some(live) => self.edited(live, edits),
            None => self.expected.object.clone(),
        }
    }

    /// The objects that the child's pods would need after these edits, and do not need now.
    pub(crate) fn new_needs(&self, edits: &[Edit]) -> Vec<Id> {
        let is_unchanged = self.live.is_some() && edits.is_empty();
        if is_unchanged || pod_spec::template_paths(self.live.as_deref().unwrap_or(&self.expected.object)).is_empty() {
            return Vec::new();
        }
        let needed_now = pod_spec::needs(self.live_json());
        let mut needs = pod_spec::needs(&self.target_of(edits));
        needs.retain(|id| !needed_now.contains(id));
        needs
    }

    /// Applies `edits` to `live`. Also drops the maps and lists that the edits emptied, as a fresh object would not
    /// have them.
    pub(crate) fn edited(&self, live: &Value, edits: &[Edit]) -> Value {
        let edited = edit::apply(live, edits);
        let outdated = additions::outdated(self.id(), &self.shape, live, &edited, &self.with_defaults());
        let mut target = edit::apply(&edited, &outdated);
        for edit in edits
            .iter()
            .chain(&outdated)
            .filter(|edit| matches!(edit, Edit::Remove(_)))
        {
            let mut parent = edit.path().parent();
            while !parent.is_item()
                && parent.get(&target).is_some_and(Json::is_blank)
                && parent.get(self.as_written()).is_none()
            {
                target = edit::apply(&target, [&Edit::Remove(parent.clone())]);
                parent = parent.parent();
            }
        }
        target
    }

    /// Whether a workload's template has drifted at this place in a pod, or the workload is missing.
    pub(crate) fn has_template_drifted(&self, in_pod: &Path) -> bool {
        let path = in_template(in_pod);
        self.live.is_none()
            || self.fields.drift.iter().any(|Drift { difference, .. }| {
                let mut edits = difference.edits.iter().filter(|edit| !edit.is_reordering());
                difference.path.overlaps(&path) || edits.any(|edit| edit.path().overlaps(&path))
            })
    }
}
