//! Tries and executes the steps that delete an object: a prune, and the removal of a finalizer.

use std::time::Duration;

use derive_more::Display;

use crate::check::checked::Checked;
use crate::cluster::{Failure, Mode};
use crate::engine::dry_run::outcome_of;
use crate::engine::state::Engine;
use crate::mask::Masker;
use crate::object::metadata::Cascade;
use crate::object::{Explanation, Object, Reason};
use crate::repair::bodies::without_finalizer;
use crate::repair::consequences::Consequence;
use crate::repair::recheck;
use crate::repair::step::Outcome;
use crate::repair::task::Task;
use crate::repair::write::{Method, NoWrite, Write};

/// The garbage collector takes a moment, however short `--wait` is.
const LEAST_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug, Display)]
enum StillThere {
    #[display("it has not gone yet")]
    NotYet,
    #[display("it has still not gone: it is held by {_0}")]
    HeldBy(String),
}

impl Explanation for StillThere {}

impl Engine<'_> {
    pub(super) async fn dry_run_removal(&self, task: &mut Task, masker: &Masker) -> Result<(), Outcome> {
        let failed = |failure: Failure| outcome_of(&failure, masker);
        let send = async |now: &Object| match &task.step.finalizer {
            Some(name) => {
                let target = without_finalizer(now, name).unwrap_or_else(|| now.json().clone());
                self.cluster.patch_to(now, &target, Mode::DryRun).await
            }
            None => self.cluster.delete(now, Cascade::Background, Mode::DryRun).await,
        };
        let planned = task.live.as_ref().ok_or(Outcome::NotNeeded)?;
        let (live, _) = self
            .on_fresh(planned, send)
            .await
            .map_err(failed)?
            .ok_or(Outcome::NotNeeded)?;
        if let Some(refusal) = self.why_not_cascade(&live).await.map_err(failed)? {
            return Err(Outcome::skipped(refusal));
        }
        task.step.note(self.deleted_with(&live).await);
        if live.id().is(&["Secret"]) {
            task.step.note(Consequence::SecretIsSaved);
        }
        task.live = Some(live);
        Ok(())
    }

    pub(super) async fn recheck_removal(&self, task: &Task, planned: &Checked) -> Result<Write, NoWrite> {
        let unreadable = |failure: Failure| NoWrite::Unreadable(failure.into_unread());
        let live = recheck::same_object(task, self.cluster.get(&task.step.object).await.map_err(unreadable)?)?;
        if let Some(refusal) = self.why_not_cascade(&live).await.map_err(unreadable)? {
            return Err(NoWrite::skipped(refusal));
        }
        if let Some(name) = &task.step.finalizer {
            let target = without_finalizer(&live, name).ok_or(NoWrite::Settled(None))?;
            return Ok(Write::Update {
                live,
                target,
                method: Method::Patch,
            });
        }
        if live.is_terminating() {
            return Err(NoWrite::Settled(None));
        }
        recheck::prune_write(task, live, &*self.reread(planned).await?)
    }

    /// What to say if the object is still there after `wait`.
    pub(super) async fn await_removal(&self, task: &Task, wait: Duration) -> Option<Reason> {
        let removed = task.live.as_ref()?;
        let mut finalizers = String::new();
        let is_gone = async || match self.cluster.get(removed.id()).await {
            Ok(Some(now)) if now.uid() == removed.uid() => {
                finalizers = now.finalizers().join(", ");
                false
            }
            result => result.is_ok(),
        };
        if self
            .poll(
                &format!("waiting for {} to go", removed.id()),
                wait.max(LEAST_WAIT),
                is_gone,
            )
            .await
        {
            return None;
        }
        Some(
            if finalizers.is_empty() {
                StillThere::NotYet
            } else {
                StillThere::HeldBy(finalizers)
            }
            .into(),
        )
    }
}
