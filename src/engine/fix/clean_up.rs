//! Rehearses and carries out the steps that make an object go: a prune, and the removal of a finalizer.

use std::time::Duration;

use serde_json::Value;

use crate::cluster::{Cascade, Mode};
use crate::compare::Assessment;
use crate::engine::Engine;
use crate::engine::commit::{Check, Write};
use crate::engine::rehearse::blocked;
use crate::object::Json;
use crate::object::edit::json_patch;
use crate::plan::Task;
use crate::plan::own::without_finalizer;
use crate::plan::step::Outcome;

/// The collector takes a moment, however short `--wait` is.
const LEAST_WAIT: Duration = Duration::from_secs(2);

impl Engine<'_> {
    pub(in crate::engine) async fn rehearse_clean_up(
        &self,
        task: &mut Task,
        assessment: &Assessment,
    ) -> Result<(), Outcome> {
        let refuse = |failure| blocked(&failure, &assessment.masker);
        let send = async |now: &Value| match &task.step.finalizer {
            Some(name) => {
                self.cluster
                    .patch(now, &json_patch(now, &without_finalizer(now, name).unwrap_or(now.clone())), Mode::DryRun)
                    .await
            }
            None => self.cluster.delete(now, Cascade::Background, Mode::DryRun).await,
        };
        let (live, _) = self
            .on_fresh(task.live.as_ref().unwrap_or_default(), send)
            .await
            .map_err(refuse)?
            .ok_or(Outcome::NotNeeded)?;
        if let Some(protected) = self.protected_dependent(&live).await.map_err(refuse)? {
            return Err(Outcome::Skipped(format!("{protected} would be deleted with it")));
        }
        task.step.notes.push(self.cascade(&live).await.unwrap_or_else(|| "nothing else is deleted with it".into()));
        task.step.notes.extend(task.step.object.is(&["Secret"]).then(|| crate::plan::effects::SECRET_IS_SAVED.into()));
        task.live = Some(live);
        Ok(())
    }

    /// Gone is done, and a namesake is left alone. No status code tells those apart, so the object is read.
    pub(super) async fn check_clean_up(&self, task: &Task, planned: &Assessment) -> Check {
        let checked = async {
            let unreadable = |failure: crate::cluster::Failure| Check::Unreadable(failure.message);
            let before =
                self.cluster.get(&task.step.object).await.map_err(unreadable)?.ok_or(Check::Settled(Value::Null))?;
            if before.uid() != task.live.as_ref().unwrap_or_default().uid() {
                return Err(Check::Changed("it has gone, and the object that now has its name is left alone".into()));
            }
            if let Some(protected) = self.protected_dependent(&before).await.map_err(unreadable)? {
                return Err(Check::Changed(format!("{protected} would be deleted with it")));
            }
            if let Some(name) = &task.step.finalizer {
                let after = without_finalizer(&before, name).ok_or(Check::Settled(Value::Null))?;
                return Ok(Check::Ready { write: Write::Patch, before, after });
            }
            if before.is_terminating() {
                return Err(Check::Settled(Value::Null));
            }
            let fresh = self.recheck(task, planned).await?;
            match fresh.strays.iter().find(|stray| {
                stray.object.uid() == before.uid() && stray.finding.repair == task.changes[0].finding.repair
            }) {
                Some(_) => Ok(Check::Ready { write: Write::Delete(Cascade::Background), before, after: Value::Null }),
                None => Err(fresh
                    .unchecked
                    .first()
                    .map_or(Check::Changed("it has changed since the plan was made".into()), |unchecked| {
                        Check::Unreadable(unchecked.why.clone())
                    })),
            }
        };
        checked.await.unwrap_or_else(|check| check)
    }

    /// What to say if the object is still there after `wait`.
    pub(super) async fn lingers(&self, task: &Task, wait: Duration) -> Option<String> {
        let (id, uid) = (&task.step.object, task.live.as_ref()?.uid());
        let mut last = Value::Null;
        let is_gone = async || {
            last = self.cluster.get(id).await.ok()?.filter(|now| now.uid() == uid).unwrap_or_default();
            last.is_null().then_some(())
        };
        if self.poll(&format!("waiting for {id} to go"), wait.max(LEAST_WAIT), is_gone).await.is_some() {
            return None;
        }
        let finalizers: Vec<&str> = last["metadata"]["finalizers"].items().iter().map(Json::text).collect();
        Some(if finalizers.is_empty() {
            "it has not gone yet".into()
        } else {
            format!("it has still not gone: it is held by {}", finalizers.join(", "))
        })
    }
}
