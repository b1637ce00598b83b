//! Works out how to reverse one record, against the cluster as it is now.

use serde_json::Value;

use super::Task;
use crate::cluster::{Cascade, Failure, Mode};
use crate::compare::guards::NEVER_DELETED;
use crate::compare::pods;
use crate::desired::markers;
use crate::engine::Engine;
use crate::engine::commit::{Check, Write};
use crate::engine::journal::Record;
use crate::engine::rehearse::blocked;
use crate::object::edit::{Edit, json_patch};
use crate::object::mask::{Masker, is_named_credential};
use crate::object::ownership::OUR_MANAGER;
use crate::object::{Json, Path};
use crate::plan::reversal::{self, Reversal};
use crate::plan::step::{Action, Outcome, Reverted, Step};
use crate::plan::{bodies, effects};
use crate::schema::workload::{self, Rollout};
use crate::schema::{Shape, diff, normal};

pub(super) struct Draft {
    pub write: Write,
    /// Null if it is absent.
    pub now: Value,
    /// Null if it is to be deleted.
    pub target: Value,
    edits: Vec<Edit>,
    pub refused: Vec<(Path, &'static str)>,
    /// What a created workload made, where other things that it owns were there before it.
    pub offspring: Vec<Value>,
}

impl Draft {
    fn new(write: Write, now: Value, target: Value) -> Self {
        Self { write, now, target, edits: Vec::new(), refused: Vec::new(), offspring: Vec::new() }
    }

    pub fn paths(&self) -> Vec<&Path> {
        self.edits.iter().map(Edit::path).collect()
    }
}

fn unreadable(failure: Failure) -> Check {
    Check::Unreadable(failure.message)
}

impl Engine<'_> {
    pub(super) async fn draft_undo(&self, record: &Record, restart_pods: bool) -> Vec<Task> {
        let shape = self.shape_of(&record.object).await;
        let mut masker = self
            .scanner
            .reread(&record.resource)
            .await
            .ok()
            .flatten()
            .map(|assessment| assessment.masker)
            .unwrap_or_default();
        masker.absorb(&self.scanner.replaced.read());
        let action = match record.action {
            Action::Create => Action::Delete,
            Action::Delete => Action::Create,
            Action::ReleaseStatus => Action::PatchStatus,
            other => other,
        };
        let mut step = Step::new(&record.resource, &record.object, action, Vec::new());
        step.warnings.extend(record.warning.clone());
        let draft = self.redraft(record, &shape).await.map_err(Outcome::from);
        let mut pods = Vec::new();
        step.outcome = match &draft {
            Err(outcome) => outcome.clone(),
            Ok(draft) => {
                masker.learn(&draft.now);
                let restarts =
                    restart_pods && record.restart_pods && workload::rollout(&draft.target) == Some(Rollout::Never);
                describe(&mut step, draft, &shape, &masker, restarts);
                let rehearsed = async {
                    self.rehearse_undo(&mut step, draft, &masker).await?;
                    if restarts {
                        pods = self.pods_to_put_back(draft).await.map_err(|failure| blocked(&failure, &masker))?;
                    }
                    Ok(())
                };
                rehearsed.await.err().unwrap_or(Outcome::Planned)
            }
        };
        let mut restart = Step::new(&record.resource, &record.object, Action::RestartPods, Vec::new());
        if let Some(draft) = draft.as_ref().ok().filter(|_| !pods.is_empty()) {
            restart.pods = pods.iter().map(|pod| pod.name().to_owned()).collect();
            restart.notes.push(effects::of_restart(&restart.pods, &draft.target));
            restart.outcome =
                self.rehearse_restart(&mut restart, &pods, &masker).await.err().unwrap_or(Outcome::Planned);
        }
        let task = |step, draft, pods| Task {
            step,
            record: record.clone(),
            shape: shape.clone(),
            masker: masker.clone(),
            draft,
            pods,
        };
        [task(step, draft.ok(), Vec::new())]
            .into_iter()
            .chain((!pods.is_empty()).then(|| task(restart, None, pods)))
            .collect()
    }

    /// `Err` says why the resource must be left alone.
    pub(super) async fn hold_on(&self, record: &Record) -> Result<(), String> {
        let assessment =
            self.scanner.reread(&record.resource).await.map_err(|why| format!("the resource cannot be read: {why}"))?;
        let hold = assessment.and_then(|assessment| {
            assessment.hold.clone().or_else(|| assessment.child(&record.object)?.child.hold.clone())
        });
        hold.map_or(Ok(()), |reason| Err(format!("it is held: {reason}")))
    }

    pub(super) async fn redraft(&self, record: &Record, shape: &Shape) -> Result<Draft, Check> {
        let changed = |why: &str| Err(Check::Changed(why.into()));
        if record.action == Action::RemoveFinalizer {
            return changed("a terminating object takes no finalizer back");
        }
        self.hold_on(record).await.map_err(Check::Changed)?;
        let now = self.cluster.get(&record.object).await.map_err(unreadable)?.unwrap_or_default();
        match (record.action, now.is_null()) {
            (Action::Create, _) if now.is_null() || now.is_terminating() => return Err(Check::Settled(Value::Null)),
            (Action::Delete, true) => {
                return Ok(Draft::new(Write::Create, now, bodies::replacement(shape, &record.before, &Value::Null)));
            }
            (Action::Delete, false) => return Err(Check::Settled(now)),
            (Action::Recreate, true) if record.after.uid().is_empty() => {
                return Ok(Draft::new(Write::Create, now, bodies::replacement(shape, &record.before, &Value::Null)));
            }
            (_, true) => return changed("it has been deleted since the repair"),
            (_, false) => {}
        }
        if let Some(reason) = markers::on_object(&now) {
            return changed(&format!("it is held: {reason}"));
        }
        if record.action == Action::Create {
            return self.draft_delete(record, shape, now).await;
        }
        let Reversal { edits, target, refused } = reversal::reverse(
            shape,
            [&record.before, &record.after, &now],
            record.keep_running,
            record.action.is_on_status(),
        );
        match refused.first() {
            None if edits.is_empty() => Err(Check::Settled(now)),
            _ if now.uid() != record.after.uid() => changed("it has been replaced since the repair"),
            // Half of a re-create is not worth a deletion.
            Some((path, why)) if edits.is_empty() || record.action == Action::Recreate => {
                changed(&format!("{path} is not put back: {why}"))
            }
            _ if record.action == Action::Recreate => {
                let target = bodies::replacement(shape, &target, &reversal::form(shape, &record.before));
                Ok(Draft { edits, refused, ..Draft::new(Write::Recreate, now, target) })
            }
            _ if record.action.is_on_status() => {
                Ok(Draft { edits, refused, ..Draft::new(Write::Status(OUR_MANAGER.into()), now, target) })
            }
            _ => Ok(Draft { edits, refused, ..Draft::new(Write::Patch, now, target) }),
        }
    }

    async fn draft_delete(&self, record: &Record, shape: &Shape, now: Value) -> Result<Draft, Check> {
        let changed = |why: &str| Err(Check::Changed(why.into()));
        let edits = diff::edits(shape, &reversal::form(shape, &now), &reversal::form(shape, &record.after));
        match edits.iter().map(Edit::path).find(|path| !path.is_under("metadata.annotations")) {
            _ if record.keep_running => return changed("the profile forbids leaving it with no pod"),
            _ if record.object.is(NEVER_DELETED) => {
                return changed(&format!("a {} is never deleted", record.object.kind));
            }
            _ if record.after.uid().is_empty() => {
                return changed("the repair was cut short, so it is not known who created this object");
            }
            _ if now.uid() != record.after.uid() => return changed("it has been replaced since the repair"),
            Some(path) => return changed(&format!("{path} has changed since the repair")),
            None => {}
        }
        let owned = if workload::pod_selector(&now).is_some() {
            self.made_by(&now).await.map_err(unreadable)?
        } else {
            Vec::new()
        };
        let was_there = |object: &Value| {
            object.created() < now.created() || record.adopted.iter().any(|name| name == object.name())
        };
        if !owned.iter().any(was_there) && self.protected_dependent(&now).await.map_err(unreadable)?.is_none() {
            return Ok(Draft::new(Write::Delete(Cascade::Background), now, Value::Null));
        }
        let offspring = owned.iter().filter(|object| !was_there(object)).cloned().collect();
        Ok(Draft { offspring, ..Draft::new(Write::Delete(Cascade::Orphan), now, Value::Null) })
    }

    async fn rehearse_undo(&self, step: &mut Step, draft: &Draft, masker: &Masker) -> Result<(), Outcome> {
        let Draft { now, target, .. } = draft;
        let result = match &draft.write {
            Write::Create => self.cluster.create(target, Mode::DryRun).await.map(drop),
            Write::Delete(cascade) => self.rehearse_delete(now, *cascade).await,
            Write::Recreate => {
                return self
                    .rehearse_recreate(now, target, masker, true)
                    .await
                    .map(|warnings| step.warnings.extend(warnings));
            }
            Write::Status(manager) | Write::Release(manager) => self
                .on_fresh(now, async |fresh| {
                    self.cluster.patch_status(fresh, &json_patch(now, target), manager, Mode::DryRun).await
                })
                .await
                .map(drop),
            Write::Patch | Write::Apply(_) => {
                if self.empties_service(now, target).await.map_err(|failure| blocked(&failure, masker))? {
                    step.warnings.push("no ready pod would be behind it at first: downtime".into());
                }
                self.on_fresh(now, async |fresh| {
                    self.cluster.patch(fresh, &json_patch(now, target), Mode::DryRun).await
                })
                .await
                .map(drop)
            }
        };
        result.map_err(|failure| blocked(&failure, masker))
    }

    /// The workload's pods that differ from the restored template in a field that the undo puts back.
    async fn pods_to_put_back(&self, draft: &Draft) -> Result<Vec<Value>, Failure> {
        let Some(selector) = workload::pod_selector(&draft.now) else { return Ok(Vec::new()) };
        let shape = crate::schema::builtin::named("Pod");
        let template = normal::full(&shape, &pods::given(&draft.target));
        let paths: Vec<Path> = draft
            .paths()
            .into_iter()
            .filter(|path| path.is_under("spec.template"))
            .map(|path| Path(path.0[2..].to_vec()))
            .collect();
        let differs = |pod: &Value| {
            paths.iter().any(|path| !diff::same_at(&shape, path, &template, &pods::comparable(pod, &template)))
        };
        let mut all = self.cluster.list("v1", "Pod", draft.now["metadata"]["namespace"].text(), &selector).await?;
        all.retain(|pod| pod.is_owned_by(&draft.now) && !pod.is_terminating() && differs(pod));
        Ok(all)
    }
}

fn describe(step: &mut Step, draft: &Draft, shape: &Shape, masker: &Masker, restarts: bool) {
    for path in draft.edits.iter().filter(|edit| !matches!(edit, Edit::Order(..))).map(Edit::path) {
        let show = |object: &Value| {
            Some(masker.show(
                &step.object,
                path,
                &normal::bare(shape.at(path), path.get(object)?),
                is_named_credential(path, object),
            ))
        };
        step.reverts.push(Reverted { path: path.clone(), live: show(&draft.now), desired: show(&draft.target) });
    }
    step.warnings.extend(draft.refused.iter().map(|(path, why)| format!("{path} is not put back: {why}")));
    match draft.write {
        Write::Create => step.action = Action::Create,
        Write::Status(_) | Write::Release(_) => {}
        Write::Delete(Cascade::Orphan) => {
            step.notes.push("what it adopted, and any claim, is kept; the pods that it started are removed".into())
        }
        Write::Delete(Cascade::Background) if step.object.is(&["ConfigMap", "Secret", "Service", "ServiceAccount"]) => {
            step.warnings.push("whatever uses it will be without it again".into());
        }
        Write::Delete(Cascade::Background) => {
            step.notes.extend(workload::rollout(&draft.now).map(|_| "its pods will be removed: downtime".into()))
        }
        Write::Patch | Write::Apply(_) | Write::Recreate => {
            step.notes.extend(effects::of_write(step.action, &draft.now, &draft.target, restarts))
        }
    }
}
