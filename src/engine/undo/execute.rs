//! Executes an undo. It keeps a journal of its own, so that it can be undone too.

use std::path::Path;

use anyhow::Result;
use derive_more::Display;

use super::plan::{UndoPlan, UndoTask};
use crate::cluster::{Failure, Mode};
use crate::engine::commit::{Commit, Committed};
use crate::engine::journal::Journal;
use crate::engine::state::{Engine, Stopped};
use crate::object::metadata::Cascade;
use crate::object::{Explanation, Id, Object, Reason};
use crate::repair::hand_back::NewOwners;
use crate::repair::policy::Refusal;
use crate::repair::recheck::SincePlan;
use crate::repair::record::{Action, Record, Stage};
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

impl Engine<'_> {
    pub(crate) async fn execute_undo(&self, undo: &mut UndoPlan, journals: &Path) -> Result<()> {
        let records = undo.tasks.iter().enumerate().filter_map(|(number, task)| record_of(number, task)).collect();
        let journal = Journal::create(journals, undo.header.clone(), records)?;
        for index in 0..undo.tasks.len() {
            if undo.tasks[index].step.is_planned() {
                let Committed { outcome, later_error } = self.execute_task(&undo.tasks, index, &journal).await;
                undo.tasks[index].step.outcome = outcome;
                undo.errors.extend(later_error);
            }
            // Until its pods are back too, a record can be undone again.
            let awaits_restart = undo.tasks.get(index + 1).is_some_and(|next| next.step.action == Action::RestartPods);
            let was_put_back = undo.tasks[index].step.action != Action::RestartPods
                || undo.tasks[..index].last().is_some_and(UndoTask::is_complete);
            let task = &mut undo.tasks[index];
            self.announce(&task.step);
            if task.is_complete()
                && was_put_back
                && !awaits_restart
                && let Err(error) = undo.journal.set(&mut task.record, Stage::Undone)
            {
                undo.errors.push(format!("{error:#}").into());
            }
        }
        journal.close();
        for tasks in undo.tasks.chunk_by(|a, b| a.step.resource == b.step.resource) {
            if let Ok(Some(resource)) = self.cluster.get(&tasks[0].step.resource).await {
                self.record_event(&resource, "RepairUndone", tasks.iter().map(|task| &task.step)).await;
            }
        }
        Ok(())
    }

    async fn execute_task(&self, tasks: &[UndoTask], index: usize, journal: &Journal) -> Committed {
        let task = &tasks[index];
        if self.is_interrupted() {
            return Outcome::skipped(Stopped::Interrupted).into();
        }
        if let (Some(shown), Some(record)) = (&task.shown, journal.records.iter().find(|record| record.number == index))
        {
            return self.reverse(task, shown, journal, record.clone()).await;
        }
        // A restart follows the write to its workload.
        if tasks[..index].last().is_some_and(|write| write.step.outcome.is_blocked()) {
            return Outcome::skipped(NotUndone::TemplateNotPutBack).into();
        }
        let recheck = async || match self.hold_on(&task.record).await? {
            Some(hold) => Err(Outcome::skipped(Refusal::HeldSinceRepair(hold))),
            None => Ok(()),
        };
        self.restart(&task.step.object, task.pods.clone(), &task.masker, recheck).await.into()
    }

    async fn reverse(&self, task: &UndoTask, shown: &UndoWrite, journal: &Journal, record: Record) -> Committed {
        let recheck = async || {
            let fresh = self.draft_undo(&task.record, &task.shape).await?;
            if fresh.paths() == shown.paths() { Ok(fresh.write) } else { Err(SincePlan::Changed.into()) }
        };
        let mut new_owners = NewOwners { earlier: Vec::new(), operator: task.record.operator.clone() };
        if let Write::Update { live, target, method: Method::Recreate } = &shown.write {
            new_owners.keep_unchanged(&task.shape, live, target);
        }
        new_owners.restore(&task.record);
        let mut committed = self
            .commit(Commit { journal, record, shape: &task.shape, new_owners, masker: &task.masker }, recheck)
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
            self.remove_orphan(object).await.map_err(|failure| NotUndone::OrphanLeft(object.id().clone(), failure))?;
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
