//! Makes one write: read again, journal, write, hand back. Whatever goes wrong, the outcome says only what is known.

use derive_more::Display;

use super::journal::Journal;
use super::recreate::{RecreateNote, Recreated};
use super::state::{Engine, Stopped};
use crate::cluster::{Failure, Mode, RetryBudget};
use crate::mask::Masker;
use crate::object::edit::json_patch;
use crate::object::unread::Unread;
use crate::object::{Explanation, Id, Object, Reason};
use crate::repair::hand_back::{self, NewOwners};
use crate::repair::record::{Record, Stage};
use crate::repair::step::Outcome;
use crate::repair::write::{Method, NoWrite, Write};
use crate::schema::Shape;

#[derive(Debug, Display)]
enum CommitProblem {
    #[display("{_0}; {_1}")]
    ChangedAfterFailure(Reason, Reason),
    #[display("it could not be read again: {_0}")]
    Unreadable(Unread),
    #[display("{_0} was written, but its fields could not be handed back to the operator: {_1}; run fix again")]
    NotHandedBack(Id, Reason),
}

impl Explanation for CommitProblem {}

pub(crate) struct Commit<'a> {
    pub journal: &'a Journal,
    pub record: Record,
    pub shape: &'a Shape,
    pub new_owners: NewOwners,
    pub masker: &'a Masker,
}

pub(crate) struct Committed {
    pub outcome: Outcome,
    /// What went wrong after the write had taken effect.
    pub later_error: Option<Reason>,
}

impl From<Outcome> for Committed {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            later_error: None,
        }
    }
}

impl Commit<'_> {
    fn set_stage(&mut self, stage: Stage) -> Result<(), Reason> {
        self.journal
            .set(&mut self.record, stage)
            .map_err(|error| format!("{error:#}").into())
    }

    /// Records that nothing was written. If recording that fails, an undo still finds nothing to reverse.
    fn abandon(&mut self, outcome: Outcome) -> Committed {
        if self.record.stage != Stage::Planned {
            drop(self.set_stage(Stage::Planned));
        }
        outcome.into()
    }
}

impl Engine<'_> {
    /// Makes the write. `recheck` is called before each try: it reads everything again, and gives the write to send.
    pub(super) async fn commit(
        &self,
        mut commit: Commit<'_>,
        recheck: impl AsyncFn() -> Result<Write, NoWrite>,
    ) -> Committed {
        let mut writes = RetryBudget::for_writes();
        let mut reads = RetryBudget::for_reads();
        // Why a write that may have taken effect seemed to fail.
        let mut doubt: Option<Reason> = None;
        let problem: Reason = loop {
            if self.is_interrupted() && doubt.is_none() {
                break Stopped::Interrupted.into();
            }
            let write = match (recheck().await, doubt.clone()) {
                (Ok(_), doubt) if self.is_interrupted() => break doubt.unwrap_or(Stopped::Interrupted.into()),
                (Ok(write), _) => write,
                (Err(NoWrite::Settled(now)), Some(_)) => return self.finish_doubtful(&mut commit, now).await,
                (Err(NoWrite::Skipped(why)), Some(doubt)) => {
                    break CommitProblem::ChangedAfterFailure(doubt, why).into();
                }
                (Err(NoWrite::Unreadable(why)), _) => {
                    if !matches!(why, Unread::TimedOut(_)) && reads.wait_after(&Failure::local(&why)).await {
                        continue;
                    }
                    break CommitProblem::Unreadable(why).into();
                }
                (Err(no_write), None) => return commit.abandon(no_write.into()),
            };
            commit.record.before = write.before().cloned();
            commit.record.after = write.after().cloned().map(Object::new);
            if let Err(problem) = commit.set_stage(Stage::Writing) {
                break problem;
            }
            let failure = match self.send(&write, &mut commit).await {
                Ok(committed) => return committed,
                Err(failure) => failure,
            };
            let problem = failure.masked(commit.masker);
            if failure.is_ambiguous() || doubt.is_some() {
                doubt = Some(problem.clone());
            }
            if !writes.allows_retry(&failure).await {
                break problem;
            }
        };
        if doubt.is_some() {
            Outcome::Unknown(problem).into()
        } else if self.is_interrupted() {
            commit.abandon(Outcome::skipped(Stopped::Interrupted))
        } else {
            commit.abandon(Outcome::Failed(problem))
        }
    }

    async fn send(&self, write: &Write, commit: &mut Commit<'_>) -> Result<Committed, Failure> {
        let cluster = self.cluster;
        let real = Mode::Real;
        let accepted = match write {
            Write::Create(object) => cluster.create(object, real).await?,
            Write::Delete(live, cascade) => {
                cluster.delete(live, *cascade, real).await?;
                return Ok(self.finish(commit, None).await);
            }
            Write::Update { live, target, method } => match method {
                Method::Apply(body) => cluster.apply(body, real).await?,
                Method::Patch => cluster.patch_to(live, target, real).await?,
                Method::PatchStatus(manager) => {
                    cluster
                        .patch_status(live, &json_patch(live, target), manager, real)
                        .await?
                }
                Method::ReleaseStatus(manager) => cluster.release_status(live, manager, real).await?,
                Method::Recreate => {
                    let recreated = self.recreate(commit.shape, live, target, commit.masker).await?;
                    return Ok(self.finish_recreate(commit, live, recreated).await);
                }
            },
        };
        commit.record.after = Some(accepted.object.clone());
        Ok(self.finish(commit, Some(&accepted.object)).await)
    }

    async fn finish_recreate(&self, commit: &mut Commit<'_>, old: &Object, recreated: Recreated) -> Committed {
        match recreated {
            Recreated::Done(created) => {
                commit.record.after = Some(created.clone());
                self.finish(commit, Some(&created)).await
            }
            Recreated::Stopped(outcome) => outcome.into(),
            Recreated::PutBack(restored, why) => {
                let owners = NewOwners {
                    earlier: hand_back::other_writers(old).cloned().collect(),
                    ..commit.new_owners.clone()
                };
                let later_error = self.hand_back(&restored, &owners, commit.masker).await.err();
                Committed {
                    later_error,
                    ..commit.abandon(Outcome::failed(RecreateNote::PutBack(why)))
                }
            }
        }
    }

    /// Finishes a write that seemed to fail, but has turned out to have taken effect.
    async fn finish_doubtful(&self, commit: &mut Commit<'_>, now: Option<Object>) -> Committed {
        // An object that was only patched may hold others' changes by now, which an undo must not reverse.
        let uid = |object: &Option<Object>| object.as_ref().map(|object| object.uid().to_owned());
        if uid(&commit.record.before) != uid(&now) {
            commit.record.after.clone_from(&now);
        }
        self.finish(commit, now.as_ref()).await
    }

    /// `written` is the object as the server has it, unless it was deleted.
    async fn finish(&self, commit: &mut Commit<'_>, written: Option<&Object>) -> Committed {
        let mut result = commit.set_stage(Stage::Writing);
        if let Some(written) = written {
            result = self
                .hand_back(written, &commit.new_owners, commit.masker)
                .await
                .and(result);
        }
        Committed {
            outcome: Outcome::Done,
            later_error: result.and_then(|()| commit.set_stage(Stage::Done)).err(),
        }
    }

    /// Drops our field manager from the object, however often its status moves meanwhile.
    pub(super) async fn hand_back(&self, object: &Object, owners: &NewOwners, masker: &Masker) -> Result<(), Reason> {
        let problem = |failure: Failure| CommitProblem::NotHandedBack(object.id().clone(), failure.masked(masker));
        let mut current = object.clone();
        let mut budget = RetryBudget::for_writes();
        while let Some(patch) = hand_back::patch(&current, owners) {
            let Err(failure) = self.cluster.patch(&current, &patch, Mode::Real).await else {
                break;
            };
            if !budget.allows_retry(&failure).await {
                return Err(problem(failure).into());
            }
            match self.cluster.get(object.id()).await.map_err(problem)? {
                Some(now) if now.uid() == object.uid() => current = now,
                _ => break,
            }
        }
        Ok(())
    }
}
