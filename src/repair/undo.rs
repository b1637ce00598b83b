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
use crate::mask::{Masker, Shown, is_named_credential};
use crate::object::edit::Edit;
use crate::object::managed_fields::OUR_MANAGER;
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
    /// The dependents that the workload made itself and did not adopt. After a delete that orphans, they are deleted
    /// one by one.
    pub made: Vec<Object>,
}

fn allow(proposal: Proposal) -> Result<(), NoWrite> {
    decide(proposal)
        .refusal()
        .map_or(Ok(()), |refusal| Err(NoWrite::skipped(refusal)))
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
    allow(Proposal::Undo {
        record,
        now: now.as_ref(),
        hold,
    })?;
    let before = record.before.as_deref().unwrap_or_default();
    match (record.action, now) {
        (Action::Create, Some(now)) if !now.is_terminating() => delete(record, shape, now),
        (Action::Create, _) => Err(NoWrite::Settled(None)),
        (_, None) => Ok(UndoWrite::new(Write::Create(bodies::replacement(
            shape,
            before,
            &Value::Null,
        )))),
        (Action::Delete, now) => Err(NoWrite::Settled(now)),
        (_, Some(now)) => put_back(record, shape, now),
    }
}

fn delete(record: &Record, shape: &Shape, now: Object) -> Result<UndoWrite, NoWrite> {
    let created = record.after.as_deref().unwrap_or_default();
    let edits = equality::edits(
        shape,
        &reversal::writable_part(shape, &now),
        &reversal::writable_part(shape, created),
    );
    // Controllers add annotations to a new object, such as a Deployment's revision.
    let changed = edits
        .iter()
        .map(Edit::path)
        .find(|path| !path.is_under("metadata.annotations"));
    allow(Proposal::UndoCreate {
        record,
        now: &now,
        changed,
    })?;
    Ok(UndoWrite::new(Write::Delete(now, Cascade::Background)))
}

fn put_back(record: &Record, shape: &Shape, live: Object) -> Result<UndoWrite, NoWrite> {
    let Reversal {
        edits,
        mut target,
        refused,
    } = reversal::reverse(record, shape, &live);
    if edits.is_empty() && refused.is_empty() {
        return Err(NoWrite::Settled(Some(live)));
    }
    allow(Proposal::UndoChange { record, now: &live })?;
    // A re-create that would put back only some of the fields is not worth deleting the object for.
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
    Ok(UndoWrite {
        edits,
        refused,
        ..UndoWrite::new(Write::Update { live, target, method })
    })
}

/// Whether a pod differs from its workload's restored template in a field that the repair had changed.
pub(crate) fn has_repaired_template(record: &Record, shape: &Shape, restored: &Value, pod: &Object) -> bool {
    let (Some(before), Some(after)) = (&record.before, &record.after) else {
        return false;
    };
    let edits = equality::edits(
        shape,
        &reversal::writable_part(shape, before),
        &reversal::writable_part(shape, after),
    );
    let template = PodTemplate::of(restored);
    let content = template.comparable(pod);
    let mut in_pod = edits
        .iter()
        .map(Edit::path)
        .filter(|path| path.is_under("spec.template"))
        .map(|path| Path(path.0[2..].to_vec()));
    in_pod.any(|path| !equality::same_at(&builtin::named("Pod"), &path, &template.with_defaults, &content))
}

impl UndoWrite {
    fn new(write: Write) -> Self {
        Self {
            write,
            edits: Vec::new(),
            refused: Vec::new(),
            made: Vec::new(),
        }
    }

    pub(crate) fn paths(&self) -> Vec<&Path> {
        self.edits.iter().map(Edit::path).collect()
    }

    /// Makes a delete orphan its dependents, if the delete would otherwise remove an object that existed before the
    /// repair, or a protected object. `owned` are the pods, ReplicaSets, revisions and Jobs that the deleted object
    /// owns, and `stored` are its other dependents.
    pub(crate) fn spare(&mut self, record: &Record, owned: Vec<Object>, stored: &[Id]) {
        let Write::Delete(live, cascade) = &mut self.write else {
            return;
        };
        let was_there = |object: &Object| {
            object.created() < live.created() || record.adopted.iter().any(|name| name == object.name())
        };
        let (adopted, made): (Vec<Object>, Vec<Object>) = owned.into_iter().partition(was_there);
        if !adopted.is_empty()
            || stored
                .iter()
                .any(|id| decide(Proposal::DeleteWith(id)).refusal().is_some())
        {
            *cascade = Cascade::Orphan;
            self.made = made;
        }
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
                    step.reverts.push(Reverted {
                        path: path.clone(),
                        live,
                        desired,
                    });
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
    Some(if is_named_credential(path, object) {
        Shown::secret(&value)
    } else {
        masker.show(id, path, &value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    /// What an undo of `record` does to the object as it is `now`, and what the plan says of that.
    fn undone((record, now): &(Record, Option<Object>)) -> String {
        let shape = builtin::shape(&record.object.api_version, &record.object.kind).unwrap();
        match draft(record, shape, now.clone(), None) {
            Ok(undo) => {
                let mut step = Step::new(&record.resource, &record.object, opposite(record.action));
                undo.describe(&mut step, shape, &Masker::default(), OldPods::Left);
                let refused: String = undo
                    .refused
                    .iter()
                    .map(|(_, why)| format!(" ({})", name(why)))
                    .collect();
                format!("{}: {}{refused}", name(&undo.write), remarks(&[step]))
            }
            Err(NoWrite::Skipped(why)) => format!("{why:?}")
                .split(['(', ' ', ')'])
                .rfind(|word| word.starts_with(char::is_uppercase) && !["Field", "Path"].contains(word))
                .unwrap()
                .into(),
            Err(other) => name(&other),
        }
    }

    #[test]
    fn only_what_the_repair_wrote_and_nobody_has_touched_is_put_back() {
        let before = World::with(CONFIG_MAP).set("data", "{a: old, b: old}");
        let after = before.clone().set("data", "{a: new, b: new}");
        let now = |path: &str, value: &str| {
            (
                before.record(Action::Patch, &after),
                Some(after.clone().set(path, value).last()),
            )
        };
        table(
            undone,
            [
                (now("data.c", "other"), "Update: "),
                (now("data.a", "other"), "Update: NotPutBack (ChangedSinceRepair)"),
                (now("data", "{a: other, b: other}"), "ChangedSinceRepair"),
                (now("data", "{a: old, b: old}"), "Settled"),
                (now("metadata.uid", "other"), "ReplacedSinceRepair"),
                ((before.record(Action::Patch, &after), None), "DeletedSinceRepair"),
                (
                    (before.record(Action::RemoveFinalizer, &after), None),
                    "FinalizerIsGone",
                ),
            ],
        );
        let (record, paused) = now("metadata.labels['crossplane.io/paused']", "'true'");
        assert_eq!(
            fix_name(&decide(Proposal::Undo {
                record: &record,
                now: paused.as_ref(),
                hold: None
            })),
            "HeldSinceRepair"
        );
    }

    #[test]
    fn an_undo_removes_no_member_and_leaves_a_pod() {
        let scaled = |kind: &str, from: &str, keep_running: bool| {
            let after = World::with(&workload(kind));
            (
                Record {
                    keep_running,
                    ..after.clone().set("spec.replicas", from).record(Action::Patch, &after)
                },
                Some(after.last()),
            )
        };
        table(
            undone,
            [
                (scaled("Deployment", "0", false), "Update: ScaledToZero"),
                (scaled("Deployment", "0", true), "MustKeepRunning"),
                (scaled("StatefulSet", "1", false), "WouldRemoveMembers"),
            ],
        );
    }

    #[test]
    fn a_created_object_is_deleted_only_if_it_is_still_just_that() {
        let created = |child: &str| World::with(child).record(Action::Create, &World::with(child));
        let now = |child: &str| Some(World::with(child).last());
        let nameless = World::with(SERVICE).record(Action::Create, &World::with(SERVICE).set("metadata.uid", "~"));
        table(
            undone,
            [
                ((created(SERVICE), now(SERVICE)), "Delete: UsersLoseIt"),
                ((created(DEPLOYMENT), now(DEPLOYMENT)), "Delete: PodsRemoved"),
                ((created(SERVICE), None), "Settled"),
                ((created(CLAIM), now(CLAIM)), "ProtectedKind"),
                (
                    (created(CONFIG_MAP), now(&CONFIG_MAP.replace("fast", "slow"))),
                    "FieldChangedSinceRepair",
                ),
                ((nameless, now(SERVICE)), "CreatorUnknown"),
                (
                    (World::with(SERVICE).record(Action::Delete, &World::with(SERVICE)), None),
                    "Create: ",
                ),
            ],
        );
    }

    #[test]
    fn what_a_created_workload_adopted_is_kept() {
        let world = World::with(&workload("ReplicaSet"));
        let record = Record {
            adopted: vec!["shop-0".into()],
            ..world.record(Action::Create, &world)
        };
        let mut undo = draft(&record, &Shape::Any, Some(world.last()), None).unwrap();
        undo.spare(
            &record,
            vec![
                world.clone().pod(POD).last(),
                world.pod(&POD.replace("shop-0", "shop-1")).last(),
            ],
            &[],
        );
        let mut step = Step::new(&record.resource, &record.object, Action::Delete);
        undo.describe(&mut step, &Shape::Any, &Masker::default(), OldPods::Left);
        assert_eq!(
            (remarks(&[step]).as_str(), undo.made.len(), undo.made[0].name()),
            ("AdoptedAreKept", 1, "shop-1")
        );
    }
}
