//! `undo`: reverses what one run wrote, and nothing else.

mod draft;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use self::draft::Draft;
use super::commit::{Check, Commit, Write};
use super::journal::{Header, Journal, Record, Stage};
use super::{Engine, INTERRUPTED};
use crate::cluster::{Cascade, Mode};
use crate::object::mask::Masker;
use crate::object::ownership::Entry;
use crate::object::{Json, text};
use crate::plan::hand_back::{Heirs, former_writers};
use crate::plan::step::{Action, Outcome, Step};
use crate::schema::Shape;

pub struct Undo {
    journal: Journal,
    header: Header,
    tasks: Vec<Task>,
    /// Errors that came after a write had taken effect.
    pub errors: Vec<String>,
}

struct Task {
    step: Step,
    record: Record,
    shape: Arc<Shape>,
    masker: Masker,
    /// What the user was shown.
    draft: Option<Draft>,
    /// The pods that a restart evicts.
    pods: Vec<Value>,
}

impl Undo {
    pub fn id(&self) -> &str {
        &self.journal.id
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.tasks.iter().map(|task| &task.step)
    }

    /// Whether all that the run wrote has been reversed.
    pub fn is_complete(&self) -> bool {
        self.tasks.iter().all(Task::is_complete)
    }
}

impl Task {
    fn is_complete(&self) -> bool {
        matches!(self.step.outcome, Outcome::Done | Outcome::NotNeeded)
            && self.draft.as_ref().is_none_or(|draft| draft.refused.is_empty())
    }
}

/// The journal with this name, or else the last repair that has not been undone.
pub fn choose(mut journals: Vec<Journal>, id: Option<&str>) -> Result<Journal> {
    let is_open = Journal::can_be_undone;
    let index = match id {
        None => journals
            .iter()
            .position(|journal| journal.header.undoes.is_none() && is_open(journal))
            .context("there is no repair to undo")?,
        Some(id) => journals.iter().position(|journal| journal.id == id).with_context(|| {
            format!(
                "there is no repair {id:?}{}",
                text::nearest(id, journals.iter().map(|journal| journal.id.as_str()))
                    .map_or("; see kubectl drift undo --list".into(), |near| format!("; did you mean {near}?"))
            )
        })?,
    };
    ensure!(
        is_open(&journals[index]),
        "repair {} has already been undone, or only removed finalizers",
        journals[index].id
    );
    Ok(journals.swap_remove(index))
}

impl Engine<'_> {
    pub async fn plan_undo(&self, journal: Journal, restart_pods: bool) -> Result<Undo> {
        let header = self.journal_header(Some(journal.id.clone())).await;
        let then = &journal.header;
        ensure!(
            then.is_same_cluster(&header),
            "repair {} was made on another cluster (context {:?}, {}); choose that one with --context",
            journal.id,
            then.context,
            then.server
        );
        for object in journal.written().flat_map(|record| [&record.before, &record.after]) {
            self.scanner.replaced.write().learn(object);
        }
        let mut tasks = Vec::new();
        for record in journal.written().rev() {
            tasks.extend(self.draft_undo(record, restart_pods).await);
        }
        Ok(Undo { journal, header, tasks, errors: Vec::new() })
    }

    pub async fn carry_out_undo(&self, undo: &mut Undo, journals: &Path) -> Result<()> {
        let own_record = |(number, task): (usize, &Task)| {
            let draft = task.draft.as_ref().filter(|_| task.step.is_planned())?;
            Some(Record {
                number,
                stage: Stage::Planned,
                action: task.step.action,
                before: draft.now.clone(),
                after: draft.target.clone(),
                ..task.record.clone()
            })
        };
        let journal = Journal::create(
            journals,
            undo.header.clone(),
            undo.tasks.iter().enumerate().filter_map(own_record).collect(),
        )?;
        for index in 0..undo.tasks.len() {
            let task = &undo.tasks[index];
            let outcome = match journal.records.iter().find(|record| record.number == index) {
                _ if !task.step.is_planned() => task.step.outcome.clone(),
                _ if self.is_interrupted() => Outcome::Skipped(INTERRUPTED.into()),
                Some(record) => {
                    let (outcome, error) = self.reverse(task, &journal, record.clone()).await;
                    undo.errors.extend(error);
                    outcome
                }
                None if undo.tasks[index - 1].step.outcome.is_blocked() => {
                    Outcome::Skipped("its template was not put back".into())
                }
                None => {
                    self.restart(&task.step.object, task.pods.clone(), &task.masker, async || {
                        self.hold_on(&task.record).await.err().map(Outcome::Skipped)
                    })
                    .await
                }
            };
            let task = &mut undo.tasks[index];
            task.step.outcome = outcome;
            self.announce(&task.step);
            if task.is_complete() && task.step.action != Action::RestartPods {
                undo.errors
                    .extend(undo.journal.set(&mut task.record, Stage::Undone).err().map(|error| format!("{error:#}")));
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

    async fn reverse(&self, task: &Task, journal: &Journal, record: Record) -> (Outcome, Option<String>) {
        let Some(shown) = &task.draft else { return (Outcome::NotNeeded, None) };
        let check = async || match self.redraft(&task.record, &task.shape).await {
            Ok(fresh) if fresh.paths() != shown.paths() => {
                Check::Changed("it has changed since the plan was made".into())
            }
            Ok(Draft { write, now, target, .. }) => Check::Ready { write, before: now, after: target },
            Err(check) => check,
        };
        let mut heirs = Heirs { earlier: Vec::new(), operator: task.record.operator.clone() };
        if task.step.action == Action::Recreate {
            heirs = heirs.replacing(&task.shape, &shown.now, &shown.target);
        }
        let on_status = Entry::all(&task.record.before)
            .into_iter()
            .filter(|entry| entry.subresource == "status" && task.step.action.is_on_status());
        heirs.earlier.extend(former_writers(&task.record.before).into_iter().chain(on_status));
        let (outcome, mut error) =
            self.commit(Commit { journal, record, shape: &task.shape, heirs, masker: &task.masker }, check).await;
        if outcome == Outcome::Done && matches!(shown.write, Write::Delete(Cascade::Orphan)) {
            error = error.or(self.remove_offspring(shown).await.err());
        }
        (outcome, error)
    }

    /// After an orphaning delete, removes what the created workload itself had made.
    async fn remove_offspring(&self, draft: &Draft) -> Result<(), String> {
        if !self.await_deletion(&draft.now).await {
            return Err(self.gave_up(&format!("the deletion of {}", crate::object::Id::of(&draft.now))));
        }
        for made in &draft.offspring {
            let id = crate::object::Id::of(made);
            let removed = async {
                match self.cluster.get(&id).await? {
                    Some(now)
                        if now.uid() == made.uid()
                            && now.owners().is_empty()
                            && self.protected_dependent(&now).await?.is_none() =>
                    {
                        self.cluster.delete(&now, Cascade::Background, Mode::Real).await.map(drop)
                    }
                    _ => Ok(()),
                }
            };
            removed.await.map_err(|failure| format!("could not delete {id}, which is now an orphan: {failure}"))?;
        }
        Ok(())
    }
}
