//! Executes an undo. It keeps a journal of its own, so that it can be undone too.

use std::path::Path;

use anyhow::Result;
use derive_more::Display;
use futures::{StreamExt, stream};

use super::plan::{UndoPlan, UndoTask, hold_on};
use crate::cluster::{Failure, Mode};
use crate::engine::commit::{Commit, Committed};
use crate::engine::journal::Journal;
use crate::engine::reread::Rereader;
use crate::engine::state::{Engine, Stopped, Tally};
use crate::object::metadata::Cascade;
use crate::object::{Explanation, Id, Object, Reason};
use crate::repair::hand_back::NewOwners;
use crate::repair::policy::Refusal;
use crate::repair::recheck::SincePlan;
use crate::repair::record::{Action, Record, Stage};
use crate::repair::side_by_side::{AT_ONCE, quiet_resources};
use crate::repair::step::Outcome;
use crate::repair::undo::UndoWrite;
use crate::repair::write::{Method, Write};

#[derive(Debug, Display)]
enum NotUndone {
    #[display("its template was not put back")]
    TemplateNotPutBack,
    #[display("could not delete {_0}, which is now an orphan: {_1}")]
    OrphanLeft(Id, Failure),
}

impl Explanation for NotUndone {}

struct Run<'a> {
    /// The journal of what is being undone.
    repair: &'a Journal,
    own: &'a Journal,
    tally: &'a Tally,
}

impl Engine<'_> {
    pub(crate) async fn execute_undo(&self, undo: &mut UndoPlan, journals: &Path) -> Result<()> {
        let mut records = Vec::new();
        for task in &mut undo.tasks {
            if let Some(record) = record_of(records.len(), task) {
                task.own_record = Some(records.len());
                records.push(record);
            }
        }
        let journal = Journal::create(journals, undo.header.clone(), records)?;
        let quiet = quiet_resources(undo.steps());
        let tally = Tally::of(undo.steps());
        let is_quiet = |tasks: &[UndoTask]| quiet.contains(&tasks[0].step.resource);
        let run = Run {
            repair: &undo.journal,
            own: &journal,
            tally: &tally,
        };
        let mut resources: Vec<&mut [UndoTask]> = undo
            .tasks
            .chunk_by_mut(|a, b| a.step.resource == b.step.resource)
            .collect();
        for group in resources.chunk_by_mut(|a, b| is_quiet(a) && is_quiet(b)) {
            let runs = stream::iter(group).map(|tasks| self.undo_resource(tasks, &run));
            undo.errors.extend(runs.buffer_unordered(AT_ONCE).concat().await);
        }
        journal.close();
        Ok(())
    }

    /// Returns the errors that came after a write had taken effect.
    async fn undo_resource(&self, tasks: &mut [UndoTask], run: &Run<'_>) -> Vec<Reason> {
        let resource = tasks[0].step.resource.clone();
        let mut errors = Vec::new();
        let rereader = Rereader::new(self.scanner, &resource, tasks.len());
        for index in 0..tasks.len() {
            if tasks[index].step.is_planned() {
                let Committed { outcome, later_error } = self.execute_task(tasks, index, &rereader, run.own).await;
                tasks[index].step.outcome = outcome;
                errors.extend(later_error);
            }
            // Until the workload's pods are put back too, its record can be undone again.
            let awaits_restart = tasks
                .get(index + 1)
                .is_some_and(|next| next.step.action == Action::RestartPods);
            let was_put_back = tasks[index].step.action != Action::RestartPods
                || tasks[..index].last().is_some_and(UndoTask::is_complete);
            let task = &mut tasks[index];
            self.announce(&task.step, run.tally);
            if task.is_complete()
                && was_put_back
                && !awaits_restart
                && let Err(error) = run.repair.set(&mut task.record, Stage::Undone)
            {
                errors.push(format!("{error:#}").into());
            }
        }
        if tasks.iter().any(|task| task.step.outcome.is_done())
            && let Ok(Some(resource)) = self.cluster.get(&resource).await
        {
            self.record_event(&resource, "RepairUndone", tasks.iter().map(|task| &task.step))
                .await;
        }
        errors
    }

    async fn execute_task(
        &self,
        tasks: &[UndoTask],
        index: usize,
        rereader: &Rereader<'_>,
        journal: &Journal,
    ) -> Committed {
        let task = &tasks[index];
        if self.is_interrupted() {
            return Outcome::skipped(Stopped::Interrupted).into();
        }
        if let (Some(shown), Some(record)) = (
            &task.shown,
            task.own_record.and_then(|number| journal.records.get(number)),
        ) {
            return self.reverse(task, shown, rereader, journal, record.clone()).await;
        }
        // A restart follows the write to its workload.
        if tasks[..index]
            .last()
            .is_some_and(|write| write.step.outcome.is_blocked())
        {
            return Outcome::skipped(NotUndone::TemplateNotPutBack).into();
        }
        let recheck = async || match hold_on(&task.record, &rereader.read_for(&task.record.object).await)? {
            Some(hold) => Err(Outcome::skipped(Refusal::HeldSinceRepair(hold))),
            None => Ok(()),
        };
        self.restart(&task.step.object, task.pods.clone(), &task.masker, recheck)
            .await
            .into()
    }

    async fn reverse(
        &self,
        task: &UndoTask,
        shown: &UndoWrite,
        rereader: &Rereader<'_>,
        journal: &Journal,
        record: Record,
    ) -> Committed {
        let recheck = async || {
            let resource = rereader.read_for(&task.record.object).await;
            let fresh = self.draft_undo(&task.record, &task.shape, &resource).await?;
            if fresh.paths() == shown.paths() {
                Ok(fresh.write)
            } else {
                Err(SincePlan::Changed.into())
            }
        };
        let mut new_owners = NewOwners {
            earlier: Vec::new(),
            operator: task.record.operator.clone(),
        };
        if let Write::Update {
            live,
            target,
            method: Method::Recreate,
        } = &shown.write
        {
            new_owners.keep_unchanged(&task.shape, live, target);
        }
        new_owners.restore(&task.record);
        let mut committed = self
            .commit(
                Commit {
                    journal,
                    record,
                    shape: &task.shape,
                    new_owners,
                    masker: &task.masker,
                },
                recheck,
            )
            .await;
        if committed.outcome.is_done()
            && let Write::Delete(workload, Cascade::Orphan) = &shown.write
        {
            let removed = self.remove_made(workload, &shown.made).await;
            committed.later_error = committed.later_error.or(removed.err());
        }
        committed
    }

    /// After a delete that orphans, removes what the workload itself had made.
    async fn remove_made(&self, workload: &Object, made: &[Object]) -> Result<(), Reason> {
        if !self.await_deletion(workload).await {
            return Err(self.gave_up(&format!("the deletion of {}", workload.id())).into());
        }
        for object in made {
            self.remove_orphan(object)
                .await
                .map_err(|failure| NotUndone::OrphanLeft(object.id().clone(), failure))?;
        }
        Ok(())
    }

    async fn remove_orphan(&self, object: &Object) -> Result<(), Failure> {
        if let Some(now) = self.cluster.get(object.id()).await?
            && now.uid() == object.uid()
            && now.owners().is_empty()
            && self.why_not_cascade(&now).await?.is_none()
        {
            self.cluster.delete(&now, Cascade::Background, Mode::Real).await?;
        }
        Ok(())
    }
}

/// The undo's own record of a planned write.
fn record_of(number: usize, task: &UndoTask) -> Option<Record> {
    let write = &task.shown.as_ref()?.write;
    task.step.is_planned().then(|| Record {
        number,
        stage: Stage::Planned,
        action: task.step.action,
        before: write.before().cloned(),
        after: write.after().cloned().map(Object::new),
        ..task.record.clone()
    })
}
