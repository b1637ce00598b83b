//! Compares one desired child with the live object.

use std::sync::Arc;

use serde_json::Value;

use super::fields::{self, Difference, Mismatch, Sides};
use super::finding::{Cause, Finding, Ignored, ObjectDiff, Repair, Type};
use super::judge::{Judge, Judgement};
use super::pods::Pods;
use super::writers::{Operator, Role, Writers};
use super::{Subject, edits, guards, inexact};
use crate::desired::origin::is_identity;
use crate::desired::{Child, Ownership, Source, Write, markers};
use crate::object::edit::{self, Edit};
use crate::object::mask::{self, Shown};
use crate::object::meta::refers_to;
use crate::object::ownership::Entry;
use crate::object::store::Lookup;
use crate::object::{Id, Json, Path, Segment};
use crate::schema::check::{self, Fault};
use crate::schema::immutable::is_immutable;
use crate::schema::workload::{self, Rollout};
use crate::schema::{Shape, additions, normal};

/// A finding, with the unmasked difference behind it where it is about a field.
#[derive(Clone, Debug)]
pub struct Change {
    pub finding: Finding,
    pub difference: Option<Difference>,
}

#[derive(Clone, Debug)]
pub struct Compared {
    pub child: Child,
    pub shape: Arc<Shape>,
    /// What the child asks for, in normal form.
    pub given: Value,
    /// `None` if it is missing.
    pub live: Option<Value>,
    /// Known once `live` has its managedFields.
    pub operator: Option<Operator>,
    is_lean: bool,
    pub changes: Vec<Change>,
    pub ignored: Vec<Ignored>,
    pub notes: Vec<String>,
    /// Atomic maps to which another controller added keys, with that controller. They must stay that controller's.
    pub shared: Vec<(Path, Entry)>,
    pub pods: Pods,
}

impl Compared {
    /// `Err` is a mistake in the profile.
    pub fn new(subject: &Subject, mut child: Child, live: Option<Value>) -> Result<Self, String> {
        let shape = subject.context.shapes.of(&child.id, subject.context.store);
        let content = normal::content(&child.object);
        let mut pruned = Vec::new();
        for (path, fault) in check::faults(&shape, &content).into_iter().chain(secret_faults(&child, &shape)) {
            match fault {
                Fault::Pruned if live.as_ref().is_some_and(|live| path.get(live).is_some()) => {}
                Fault::Pruned => pruned.push(path),
                Fault::Misspelt(_) => {}
                Fault::WrongType { .. } if child.policy.source == Source::Learned => {}
                Fault::WrongType { .. } => return Err(child.mistake(&path, &subject.id, &fault.describe(&path))),
            }
        }
        let spent = live.iter().flat_map(|live| additions::spent(&child.id, &content, live));
        let unwanted: Vec<Edit> = pruned.iter().cloned().map(Edit::Remove).chain(spent).collect();
        let given = normal::into_given(&shape, edit::apply(&content, &unwanted));
        child.hold = child.hold.take().or_else(|| markers::on_object(live.as_ref()?));
        let mut compared = Self {
            child,
            shape,
            given,
            live,
            operator: None,
            is_lean: true,
            changes: Vec::new(),
            ignored: Vec::new(),
            notes: Vec::new(),
            shared: Vec::new(),
            pods: Pods::default(),
        };
        if compared.child.policy.source != Source::Profile
            || compared.live.as_ref().and_then(workload::rollout) == Some(Rollout::Never)
        {
            compared.load_writers(subject);
        }
        if compared.child.hold.is_none() {
            compared.compare(subject, &content, &pruned);
        }
        Ok(compared)
    }

    /// Reads the live object again with its managedFields, which a child that is as it should be can do without.
    pub(super) fn load_writers(&mut self, subject: &Subject) {
        if !std::mem::take(&mut self.is_lean) {
            return;
        }
        if let Some(live) = &mut self.live
            && let Lookup::Found(whole) = subject.context.store.get(&self.child.id)
        {
            *live = whole;
        }
        let live = self.live.as_ref().unwrap_or_default();
        let own = if self.child.policy.source == Source::Ownership { live } else { &self.given };
        self.operator = Operator::of(live, subject.resource, own, self.child.policy.manager.as_deref());
    }

    fn compare(&mut self, subject: &Subject, content: &Value, pruned: &[Path]) {
        let id = self.child.id.clone();
        match self.live.as_ref().map(|live| self.rival_owner(live, subject.resource)) {
            None if self.is_optional(subject) => {
                let reason = "the spec fields that feed it are not set or not enabled".into();
                return self.ignored.push(Ignored { object: id, path: Path::default(), reason, quiet: true });
            }
            None => self.whole(subject, Finding::new(Type::Missing, &id, Cause::DoesNotExist, Repair::Create)),
            Some(_) if self.child.policy.source == Source::Ownership => edits::find(self, subject),
            Some(Some(owner)) => {
                let mut finding = Finding::new(Type::Foreign, &id, Cause::OwnedBy(owner), Repair::None);
                finding.refuse("another controller's object is never touched");
                return self.whole(subject, finding);
            }
            Some(None) => self.fields(subject),
        }
        for path in pruned {
            let desired = path.get(content).map(|value| self.show(subject, path, value));
            let mut finding =
                Finding::new(Type::Schema, &id, Cause::Pruned, Repair::None).with_values(path.clone(), None, desired);
            finding.from = self.inputs(path);
            finding.refuse("update the CRD");
            self.whole(subject, finding);
        }
        if self.changes.is_empty()
            && self.live.as_ref().is_some_and(|live| workload::rollout(live) != Some(Rollout::Never))
        {
            return;
        }
        let target = self.target(&self.changes);
        if self.child.policy.source != Source::Ownership {
            super::pods::compare(self, subject, &target);
        }
        edits::add_earlier(self, subject);
        for change in &mut self.changes {
            guards::restrict(&mut change.finding, &self.child, &subject.id, self.live.as_ref(), &target);
            guards::restrict_inferred(&mut change.finding, &self.child, change.difference.as_ref());
            guards::restrict_adoption(&mut change.finding, &target, &self.pods.all);
            if let Some(why) = subject.forbids(Write::Nudge).filter(|_| change.finding.repair == Repair::Nudge) {
                change.finding.refuse(why);
            }
            if !pruned.is_empty() && change.finding.kind == Type::Missing {
                change.finding.refuse("the installed CRD would drop part of it");
            }
        }
    }

    /// Whether a learned child may exist only for a part of the spec that this resource does not use.
    fn is_optional(&self, subject: &Subject) -> bool {
        let mut inputs = self.inputs(&Path::default());
        inputs.retain(|input| input.is_under("spec"));
        let is_unused = |input: &Path| {
            inexact::is_switched_off(input, subject.resource)
                || (input.0.len() > 2 && input.prefix(2).get(subject.resource).is_none())
        };
        // A workload is there whatever the spec leaves out, and so is most of what has the resource's own name.
        let is_core = self.child.id.name == subject.id.name || self.child.object["spec"]["template"].is_object();
        self.child.policy.source == Source::Learned
            && !inputs.is_empty()
            && inputs
                .iter()
                .all(|input| is_unused(input) && (!is_core || inexact::is_switched_off(input, subject.resource)))
    }

    /// Adds a finding that has no edits, unless a rule covers it.
    pub(super) fn whole(&mut self, subject: &Subject, finding: Finding) {
        match subject.rules.covering(&finding.object, &finding.path, &[self.live.as_ref().unwrap_or_default()]) {
            Some(reason) => {
                self.ignored.push(Ignored { object: finding.object, path: finding.path, reason, quiet: false })
            }
            None => self.changes.push(Change { finding, difference: None }),
        }
    }

    fn rival_owner(&self, live: &Value, resource: &Value) -> Option<String> {
        // What a selector finds, such as a StatefulSet's pods, may be a grandchild.
        let is_found_by_labels = self.child.object.name() != self.child.id.name
            || self.child.earlier.as_ref().is_some_and(|earlier| earlier.owners() == live.owners());
        let owner = live.controller().filter(|_| !live.is_owned_by(resource) && !is_found_by_labels)?;
        let is_namesake =
            owner["kind"] == resource["kind"] && owner["name"] == resource.name() && !refers_to(owner, resource);
        Some(format!(
            "{}{} {}",
            if is_namesake { "an earlier " } else { "" },
            owner["kind"].text(),
            owner["name"].text()
        ))
    }

    /// The resource's fields that decide the value at `path`.
    pub(super) fn inputs(&self, path: &Path) -> Vec<Path> {
        self.child.origin.inputs_at(path).into_iter().filter(|input| !is_identity(input)).collect()
    }

    /// An item that is left under its old key is there because of whatever feeds the new key.
    fn inputs_of(&self, difference: &Difference) -> Vec<Path> {
        let mut inputs = self.inputs(&difference.path);
        if let Some(new) =
            difference.counterpart.as_ref().filter(|_| inputs.is_empty() && difference.mismatch == Mismatch::Extra)
            && let Some(Segment::Keyed(keys)) = new.0.last()
        {
            inputs.extend(keys.iter().flat_map(|(key, _)| self.inputs(&new.field(key))));
        }
        inputs
    }

    pub(super) fn show(&self, subject: &Subject, path: &Path, value: &Value) -> Shown {
        let is_secret = mask::is_named_credential(path, self.live.as_ref().unwrap_or_default())
            || self.inputs(path).iter().any(|input| value.is_string() && mask::holds_credential(input.last_field()));
        subject.masker.borrow().show(&self.child.id, path, &normal::bare(self.shape.at(path), value), is_secret)
    }

    /// An object as it is compared with this child: in full form, without what the server added.
    pub fn comparable(&self, object: &Value) -> Value {
        additions::strip(
            &self.child.id,
            &self.shape,
            normal::stored(&self.shape, object),
            &normal::full(&self.shape, &self.given),
        )
    }

    fn fields(&mut self, subject: &Subject) {
        let Some(object) = &self.live else { return };
        let (id, shape) = (self.child.id.clone(), self.shape.clone());
        let source = self.child.policy.source;
        if source == Source::Learned
            && edits::is_input(object, subject.resource, self.operator.as_ref(), subject.context.people)
        {
            return;
        }
        if self.child.policy.owner != Ownership::None
            && source == Source::Profile
            && !object.is_owned_by(subject.resource)
            && object.controller().is_none()
            && id.namespace == subject.id.namespace
        {
            self.notes.push(format!(
                "{} has no ownerReference to this resource, so it will outlive it",
                id.within(&subject.id.namespace)
            ));
        }
        let (full, live) = (normal::full(&shape, &self.given), normal::stored(&shape, object));
        let live = additions::strip(&id, &shape, live, &full);
        if full == live {
            return;
        }
        self.load_writers(subject);
        let object = self.live.clone().unwrap_or_default();
        let writers = Writers::new(&object, &live, &shape, self.operator.as_ref(), subject.context.people);
        let child = self.child.clone();
        let judge = Judge {
            context: subject.context,
            resource: subject.resource,
            child: &child,
            live: &object,
            shape: &shape,
            writers: &writers,
        };
        let sides = Sides { given: Some(&self.given), full: Some(&full), live: Some(&live) };
        for mut difference in fields::differences(
            &shape,
            sides,
            &writers,
            child.policy.partial
                || matches!(source, Source::Learned | Source::Snapshot)
                || matches!(*shape, Shape::Unknown),
        ) {
            let (path, from) = (difference.path.clone(), self.inputs_of(&difference));
            if !judge.narrow(&mut difference) {
                continue;
            }
            let judgement = match judge.judge(&difference, &from) {
                drift @ Judgement::Drift(..) => {
                    let ruled = subject
                        .rules
                        .covering(&id, &path, &[&live, &full])
                        .or_else(|| subject.rules.covering_inputs(&from));
                    let admitted = || {
                        subject
                            .context
                            .rewrites
                            .explains(&id, false, &difference)
                            .then(|| "admission rewrites the desired value to this one".into())
                    };
                    ruled
                        .or_else(admitted)
                        .or_else(|| subject.rules.spare(&id, &shape, &mut difference, &[&live, &full]))
                        .map_or(drift, Judgement::Ignored)
                }
                other => other,
            };
            let writer = judge.writer(&difference);
            let quiet = matches!(judgement, Judgement::Expected(_));
            match judgement {
                Judgement::Drift(kind, cause) => {
                    let repair =
                        if is_immutable(&id, &shape, &object, &path) { Repair::Recreate } else { Repair::InPlace };
                    // A field that goes back to its default is shown with that, since that is what a repair leaves.
                    let default = path.get(&full).filter(|value| kind != Type::Edited && value.is_scalar()).cloned();
                    let [live, desired] = [&difference.live, &difference.desired.clone().or(default)]
                        .map(|side| side.as_ref().map(|value| self.show(subject, &path, value)));
                    let desired = desired.filter(|_| kind != Type::Edited);
                    let manager = writer.map(|(entry, _)| entry.manager.clone());
                    let finding = Finding { from, manager, ..Finding::new(kind, &id, cause, repair) }
                        .with_values(path, live, desired);
                    self.changes.push(Change { finding, difference: Some(difference) });
                }
                Judgement::Ignored(reason) | Judgement::Expected(reason) => {
                    let owned = shape.owned_part(&path);
                    if let Some((entry, Role::Controller)) =
                        writer.filter(|_| owned != path && difference.mismatch == Mismatch::Extra)
                    {
                        self.shared.push((owned, entry.clone()));
                    }
                    self.ignored.push(Ignored { object: id.clone(), path, reason, quiet });
                }
            }
        }
    }

    /// The live object with these changes repaired; the desired object, if it is missing.
    pub fn target<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Value {
        let Some(live) = &self.live else { return self.child.object.clone() };
        self.edited(live, &edits_of(changes))
    }

    /// Also drops the maps and lists that the edits emptied, as a fresh object would not have them.
    pub fn edited(&self, live: &Value, edits: &[Edit]) -> Value {
        let edited = edit::apply(live, edits);
        let outdated =
            additions::outdated(self.id(), &self.shape, live, &edited, &normal::full(&self.shape, &self.given));
        let mut target = edit::apply(&edited, &outdated);
        for edit in edits.iter().chain(&outdated).filter(|edit| matches!(edit, Edit::Remove(_))) {
            let mut parent = edit.path().parent();
            while matches!(parent.0.last(), Some(Segment::Field(_)))
                && parent.get(&target).is_some_and(Json::is_blank)
                && parent.get(&self.given).is_none()
            {
                target = edit::apply(&target, [&Edit::Remove(parent.clone())]);
                parent = parent.parent();
            }
        }
        target
    }

    pub fn diff(&self, subject: &Subject) -> Option<ObjectDiff> {
        if !self.changes.iter().any(|change| {
            (change.difference.is_some() && change.finding.kind != Type::Edited) || change.finding.kind == Type::Missing
        }) {
            return None;
        }
        let id = &self.child.id;
        let shown = |object: &Value| {
            let mut content = normal::bare(&self.shape, &self.comparable(object));
            // What a finding hides, its diff must hide too.
            let hidden = self.changes.iter().map(|change| &change.finding).filter(|finding| finding.redacted);
            for finding in hidden
                .filter(|finding| finding.live.iter().chain(&finding.desired).all(|shown| shown.value() == mask::MASK))
            {
                finding.path.get_mut(&mut content).into_iter().for_each(|value| *value = mask::MASK.into());
            }
            subject.masker.borrow().show(id, &Path::default(), &content, false)
        };
        Some(ObjectDiff {
            id: id.clone(),
            live: self.live.as_ref().map(shown),
            target: shown(&self.target(&self.changes)),
        })
    }

    pub fn id(&self) -> &Id {
        &self.child.id
    }
}

pub fn edits_of<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Edit> {
    changes
        .into_iter()
        .filter(|change| change.finding.kind != Type::Edited)
        .filter_map(|change| change.difference.as_ref())
        .flat_map(|difference| difference.edits.clone())
        .collect()
}

/// Folding `stringData` into `data` skips what is not a string, so those are checked as written.
fn secret_faults(child: &Child, shape: &Shape) -> Vec<(Path, Fault)> {
    let written = || serde_json::json!({"data": child.object["data"], "stringData": child.object["stringData"]});
    if child.id.is(&["Secret"]) { check::faults(shape, &written()) } else { Vec::new() }
}
