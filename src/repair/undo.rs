//! Works out the write that reverses one record, given the object as it is now.

use derive_more::Display;
use serde_json::Value;

use super::bodies;
use super::consequences::{self, OldPods};
use super::policy::{Proposal, Refusal, decide};
use super::record::{Action, Record};
use super::reversal::{self, Reversal};
use super::step::{Reverted, Step};
use super::write::{Method, NoWrite, Write};
use crate::diff::pods::PodTemplate;
use crate::expected::hold::Hold;
use crate::object::edit::Edit;
use crate::object::managed_fields::OUR_MANAGER;
use crate::object::mask::{Masker, Shown, is_named_credential};
use crate::object::metadata::Cascade;
use crate::object::{Explanation, Id, Object, Path};
use crate::schema::{Shape, builtin, equality, normal, workload};

#[derive(Debug, Display)]
enum UndoNote {
    #[display("{_0} is not put back: {_1}")]
    NotPutBack(Path, Refusal),
    #[display("what it adopted, and any claim, is kept; the pods that it started are removed")]
    AdoptedAreKept,
    #[display("whatever uses it will be without it again")]
    UsersLoseIt,
    #[display("its pods will be removed: downtime")]
    PodsRemoved,
}

impl Explanation for UndoNote {}

#[derive(Debug)]
pub(crate) struct UndoWrite {
    pub write: Write,
    edits: Vec<Edit>,
    /// Fields that are not put back, each with why.
    pub refused: Vec<(Path, Refusal)>,
    /// After a delete that orphans, these are deleted one by one: the workload made them, and did not adopt them.
    pub made: Vec<Object>,
}

fn allow(proposal: Proposal) -> Result<(), NoWrite> {
    decide(proposal).refusal().map_or(Ok(()), |refusal| Err(NoWrite::skipped(refusal)))
}

/// The action that reverses this one.
pub(crate) fn opposite(action: Action) -> Action {
    match action {
        Action::Create => Action::Delete,
        Action::Delete => Action::Create,
        Action::ReleaseStatus => Action::PatchStatus,
        other => other,
    }
}

/// `hold` is on the resource, or on the child from its source. A delete still has to go through [`UndoWrite::spare`].
pub(crate) fn draft(
    record: &Record,
    shape: &Shape,
    now: Option<Object>,
    hold: Option<&Hold>,
) -> Result<UndoWrite, NoWrite> {
    allow(Proposal::Undo { record, now: now.as_ref(), hold })?;
    let before = record.before.as_deref().unwrap_or_default();
    match (record.action, now) {
        (Action::Create, Some(now)) if !now.is_terminating() => delete(record, shape, now),
        (Action::Create, _) => Err(NoWrite::Settled(None)),
        (_, None) => Ok(UndoWrite::new(Write::Create(bodies::replacement(shape, before, &Value::Null)))),
        (Action::Delete, now) => Err(NoWrite::Settled(now)),
        (_, Some(now)) => put_back(record, shape, now),
    }
}

fn delete(record: &Record, shape: &Shape, now: Object) -> Result<UndoWrite, NoWrite> {
    let created = record.after.as_deref().unwrap_or_default();
    let edits = equality::edits(shape, &reversal::writable_part(shape, &now), &reversal::writable_part(shape, created));
    // Controllers add annotations to a new object, such as a Deployment's revision.
    let changed = edits.iter().map(Edit::path).find(|path| !path.is_under("metadata.annotations"));
    allow(Proposal::UndoCreate { record, now: &now, changed })?;
    Ok(UndoWrite::new(Write::Delete(now, Cascade::Background)))
}

fn put_back(record: &Record, shape: &Shape, live: Object) -> Result<UndoWrite, NoWrite> {
    let Reversal { edits, mut target, refused } = reversal::reverse(record, shape, &live);
    if edits.is_empty() && refused.is_empty() {
        return Err(NoWrite::Settled(Some(live)));
    }
    allow(Proposal::UndoChange { record, now: &live })?;
    // Half of a re-create is not worth a deletion.
    if let Some((path, refusal)) = refused.first()
        && (edits.is_empty() || record.action == Action::Recreate)
    {
        return Err(NoWrite::skipped(UndoNote::NotPutBack(path.clone(), refusal.clone())));
    }
    let method = if record.action == Action::Recreate {
        let before = reversal::writable_part(shape, record.before.as_deref().unwrap_or_default());
        target = bodies::replacement(shape, &target, &before);
        Method::Recreate
    } else if record.action.is_on_status() {
        Method::PatchStatus(OUR_MANAGER.into())
    } else {
        Method::Patch
    };
    Ok(UndoWrite { edits, refused, ..UndoWrite::new(Write::Update { live, target, method }) })
}

impl UndoWrite {
    fn new(write: Write) -> Self {
        Self { write, edits: Vec::new(), refused: Vec::new(), made: Vec::new() }
    }

    pub(crate) fn paths(&self) -> Vec<&Path> {
        self.edits.iter().map(Edit::path).collect()
    }

    /// Makes a delete orphan its dependents, if it would otherwise take what was there before the repair, or what is
    /// never deleted. `owned` are the pods, ReplicaSets, revisions and Jobs that it owns, and `stored` any other dependents.
    pub(crate) fn spare(&mut self, record: &Record, owned: Vec<Object>, stored: &[Id]) {
        let Write::Delete(live, cascade) = &mut self.write else { return };
        let was_there = |object: &Object| {
            object.created() < live.created() || record.adopted.iter().any(|name| name == object.name())
        };
        let (adopted, made): (Vec<Object>, Vec<Object>) = owned.into_iter().partition(was_there);
        if !adopted.is_empty() || stored.iter().any(|id| decide(Proposal::DeleteWith(id)).refusal().is_some()) {
            *cascade = Cascade::Orphan;
            self.made = made;
        }
    }

    /// Whether a pod of this workload differs from the restored template in a field that the undo puts back.
    pub(crate) fn leaves_behind(&self, pod: &Object) -> bool {
        let (shape, template) = (builtin::named("Pod"), PodTemplate::of(self.write.after().unwrap_or_default()));
        let content = template.comparable(pod);
        let mut in_pod = self
            .paths()
            .into_iter()
            .filter(|path| path.is_under("spec.template"))
            .map(|path| Path(path.0[2..].to_vec()));
        in_pod.any(|path| !equality::same_at(&shape, &path, &template.with_defaults, &content))
    }

    /// Tells the user what the write puts back, and what follows from it.
    pub(crate) fn describe(&self, step: &mut Step, shape: &Shape, masker: &Masker, old_pods: OldPods) {
        for (path, refusal) in &self.refused {
            step.warn(UndoNote::NotPutBack(path.clone(), refusal.clone()));
        }
        match &self.write {
            Write::Create(_) => step.action = Action::Create,
            Write::Delete(_, Cascade::Orphan) => step.note(UndoNote::AdoptedAreKept),
            Write::Delete(live, Cascade::Background) => {
                if live.id().is(&["ConfigMap", "Secret", "Service", "ServiceAccount"]) {
                    step.warn(UndoNote::UsersLoseIt);
                } else if workload::rollout(live).is_some() {
                    step.note(UndoNote::PodsRemoved);
                }
            }
            Write::Update { live, target, .. } => {
                for path in self.edits.iter().filter(|edit| !edit.is_reordering()).map(Edit::path) {
                    let [live, desired] =
                        [live.json(), target].map(|object| show(live.id(), shape, path, object, masker));
                    step.reverts.push(Reverted { path: path.clone(), live, desired });
                }
                if !step.action.is_on_status() {
                    consequences::note_update(step, live, target, old_pods);
                }
            }
        }
    }
}

fn show(id: &Id, shape: &Shape, path: &Path, object: &Value, masker: &Masker) -> Option<Shown> {
    let value = normal::without_defaults(shape.at(path), path.get(object)?);
    Some(if is_named_credential(path, object) { Shown::secret(&value) } else { masker.show(id, path, &value) })
}
