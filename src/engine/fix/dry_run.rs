//! Tries each drafted step as a dry run, and settles how it will be made, or why it cannot.

use std::collections::BTreeSet;

use derive_more::Display;

use crate::check::checked::Checked;
use crate::cluster::{Failure, Mode};
use crate::diff::compared::Compared;
use crate::engine::dry_run::{add_warnings, outcome_of, try_apply, try_patch};
use crate::engine::state::Engine;
use crate::mask::Masker;
use crate::object::{Explanation, Object, Path, Reason};
use crate::repair::assessment::edits_of;
use crate::repair::flags::RepairFlags;
use crate::repair::policy::{Proposal, Refusal, decide};
use crate::repair::record::Action;
use crate::repair::step::Outcome;
use crate::repair::task::{DryRunResult, Task};
use crate::repair::{bodies, consequences, dependencies};
use crate::schema::immutable::is_silently_kept;

#[derive(Debug, Display)]
enum ServerSays {
    #[display("admission will store another value at {_0}")]
    AdmissionRewrites(Path),
    #[display("the server accepts the write, but keeps {_0}")]
    KeepsOldValue(Path),
    #[display("the server refuses a change to {_0}")]
    RefusesFields(String),
    #[display("{_0} ({_1})")]
    RecreateRefused(Refusal, Reason),
    #[display("it cannot be changed in place ({_0}); --recreate deletes it and creates it anew")]
    NeedsRecreateFlag(Reason),
    #[display("it cannot be changed in place ({_0})")]
    WillRecreate(Reason),
    #[display("no ready pod has its new labels and ports, so it would be left with none")]
    ServiceWouldBeEmpty,
}

impl Explanation for ServerSays {}

impl Engine<'_> {
    pub(super) async fn dry_run(&self, tasks: &mut [Task], checked: &Checked, flags: &RepairFlags) {
        dependencies::skip_dependents(tasks, checked);
        for index in 0..tasks.len() {
            if !tasks[index].step.is_planned() {
                continue;
            }
            let will_get_pods = tasks[index].step.object.is(&["Service"])
                && tasks.iter().any(|other| {
                    other.step.is_planned() && dependencies::selects(tasks[index].target_json(), other.target_json())
                });
            let task = &mut tasks[index];
            let mut result = self.dry_run_task(task, checked, flags).await;
            if matches!(result, Err(Outcome::Skipped(_))) && task.step.action != Action::Recreate {
                task.dry_run = DryRunResult::Impossible;
            }
            if result.is_ok() && task.is_for_child() && !will_get_pods {
                result = self.keeps_service_ready(task, &checked.masker).await;
            }
            task.step.outcome = result.err().unwrap_or(Outcome::Planned);
            if task.step.outcome.is_blocked() {
                dependencies::skip_dependents(tasks, checked);
            }
        }
        consequences::describe(tasks, checked);
    }

    async fn dry_run_task(&self, task: &mut Task, checked: &Checked, flags: &RepairFlags) -> Result<(), Outcome> {
        let masker = &checked.masker;
        if task.step.action.is_removal() {
            return self.dry_run_removal(task, masker).await;
        }
        let (true, Some(child)) = (task.is_for_child(), checked.child(&task.step.object)) else {
            return self.dry_run_on_resource(task, checked).await;
        };
        match (task.step.action, &child.live) {
            (Action::RestartPods, _) => {
                let pods = child.pods.named(&task.step.pods);
                self.dry_run_restart(&mut task.step, &pods, masker).await
            }
            (_, None) => {
                let accepted = self.cluster.create(&task.creation(checked), Mode::DryRun).await;
                add_warnings(
                    &mut task.step,
                    &accepted.map_err(|failure| outcome_of(&failure, masker))?.warnings,
                    masker,
                );
                Ok(())
            }
            (Action::HandBack, Some(live)) => try_patch(self.cluster, child, live, &[])
                .await
                .map(drop)
                .map_err(|failure| outcome_of(&failure, masker)),
            (_, Some(live)) => match self.dry_run_in_place(task, child, live, masker).await? {
                None => Ok(()),
                Some(why) => self.dry_run_instead_recreate(task, child, why, flags, masker).await,
            },
        }
    }

    /// `Some` says why the server will not make the change in place.
    async fn dry_run_in_place(
        &self,
        task: &mut Task,
        child: &Compared,
        live: &Object,
        masker: &Masker,
    ) -> Result<Option<Reason>, Outcome> {
        let edits = edits_of(&task.decisions);
        let trial = match try_apply(self.cluster, child, live, &edits).await {
            Some(trial) => {
                task.dry_run = DryRunResult::ApplyWorks;
                trial
            }
            None => match try_patch(self.cluster, child, live, &edits).await {
                Ok(trial) => trial,
                Err(failure) if failure.is_invalid() => return Ok(Some(refused_fields(&failure, masker).into())),
                Err(failure) => return Err(outcome_of(&failure, masker)),
            },
        };
        if let Some(path) = trial.misses.iter().find(|path| is_silently_kept(child.id(), path)) {
            return Ok(Some(ServerSays::KeepsOldValue(path.clone()).into()));
        }
        for path in trial.misses {
            task.step.note(ServerSays::AdmissionRewrites(path));
        }
        add_warnings(&mut task.step, &trial.accepted.warnings, masker);
        Ok(None)
    }

    /// Tries a re-create in place of a patch. `why` is the reason that the server will not make the change in place.
    async fn dry_run_instead_recreate(
        &self,
        task: &mut Task,
        child: &Compared,
        why: Reason,
        flags: &RepairFlags,
        masker: &Masker,
    ) -> Result<(), Outcome> {
        if let Some(refusal) = decide(Proposal::Recreate(&child.expected)).refusal() {
            return Err(Outcome::skipped(ServerSays::RecreateRefused(refusal, why)));
        }
        let old = child.live.as_ref().ok_or(Outcome::NotNeeded)?;
        let new = bodies::replacement(&child.shape, task.target_json(), child.as_written());
        if flags.recreate {
            self.dry_run_recreate(&mut task.step, old, &new, masker).await?;
        } else {
            self.dry_run_replacement(old, &new, masker).await?;
        }
        task.step.action = Action::Recreate;
        for repaired in &mut task.step.repairs {
            repaired.fix.needs_recreate();
        }
        if !flags.recreate {
            return Err(Outcome::skipped(ServerSays::NeedsRecreateFlag(why)));
        }
        task.step.note(ServerSays::WillRecreate(why));
        Ok(())
    }

    async fn keeps_service_ready(&self, task: &Task, masker: &Masker) -> Result<(), Outcome> {
        let Some(live) = &task.live else { return Ok(()) };
        if self
            .empties_service(live, task.target_json())
            .await
            .map_err(|failure| outcome_of(&failure, masker))?
        {
            return Err(Outcome::skipped(ServerSays::ServiceWouldBeEmpty));
        }
        Ok(())
    }
}

/// The fields that validation refused, without the values that it echoes.
fn refused_fields(failure: &Failure, masker: &Masker) -> ServerSays {
    let fields: BTreeSet<&str> = failure.causes().iter().map(|cause| cause.field.as_str()).collect();
    ServerSays::RefusesFields(masker.message(&Vec::from_iter(fields).join(", ")))
}
