//! Makes one write: read again, journal, write, hand back. Whatever goes wrong, the outcome says only what is known.

use serde_json::Value;

use super::journal::{Journal, Record, Stage};
use super::recreate::Recreated;
use super::{Engine, INTERRUPTED};
use crate::cluster::{Cascade, Failure, Mode};
use crate::object::edit::json_patch;
use crate::object::mask::Masker;
use crate::object::{Id, Json};
use crate::plan::hand_back::{self, Heirs};
use crate::plan::step::Outcome;
use crate::schema::Shape;

const TRIES: u32 = 6;

pub enum Write {
    Create,
    Apply(Value),
    Patch,
    Recreate,
    Delete(Cascade),
    /// A patch of the status, under this manager.
    Status(String),
    Release(String),
}

/// What reading again showed.
pub enum Check {
    /// `before` is null for a create, and `after` for a delete.
    Ready {
        write: Write,
        before: Value,
        after: Value,
    },
    /// There is nothing left to write. This is the object, or null.
    Settled(Value),
    Changed(String),
    Unreadable(String),
}

/// The outcome of a step that goes no further than this check.
impl From<Check> for Outcome {
    fn from(check: Check) -> Self {
        match check {
            Check::Changed(why) => Self::Skipped(why),
            Check::Unreadable(why) => Self::Failed(why),
            Check::Settled(_) | Check::Ready { .. } => Self::NotNeeded,
        }
    }
}

pub struct Commit<'a> {
    pub journal: &'a Journal,
    pub record: Record,
    pub shape: &'a Shape,
    pub heirs: Heirs,
    pub masker: &'a Masker,
}

impl Engine<'_> {
    /// Returns the outcome, and an error that came after the write had taken effect.
    pub(super) async fn commit(
        &self,
        mut commit: Commit<'_>,
        check: impl AsyncFn() -> Check,
    ) -> (Outcome, Option<String>) {
        let (mut may_have_written, mut problem, mut hangs) = (false, String::new(), 0);
        for attempt in 1..=TRIES {
            if self.is_interrupted() && !may_have_written {
                return (Outcome::Skipped(INTERRUPTED.into()), None);
            }
            let write = match check().await {
                Check::Ready { .. } if self.is_interrupted() => break,
                Check::Ready { write, before, after } => {
                    (commit.record.before, commit.record.after) = (before, after);
                    write
                }
                Check::Settled(now) if may_have_written => {
                    if commit.record.before.is_null() || commit.record.before.uid() != now.uid() {
                        commit.record.after = now.clone();
                    }
                    return (Outcome::Done, self.finish(&mut commit, &now).await);
                }
                Check::Settled(_) => return (self.abandon(&mut commit, Outcome::NotNeeded), None),
                Check::Changed(why) if may_have_written => {
                    return (Outcome::Unknown(format!("{problem}; {why}")), None);
                }
                Check::Changed(why) => return (self.abandon(&mut commit, Outcome::Skipped(why)), None),
                Check::Unreadable(why) if attempt < 3 && hangs == 0 && !why.starts_with("no answer") => {
                    problem = why;
                    continue;
                }
                Check::Unreadable(why) => {
                    problem = format!("it could not be read again: {why}");
                    break;
                }
            };
            if let Err(error) = commit.journal.set(&mut commit.record, Stage::Writing) {
                problem = format!("{error:#}");
                break;
            }
            match self.send(&write, &mut commit).await {
                Ok(result) => return result,
                Err(failure) => {
                    may_have_written |= failure.is_ambiguous();
                    problem = commit.masker.message(&failure.message);
                    hangs += u32::from(failure.has_timed_out());
                    if hangs > 1 || !(failure.is_transient() || failure.is_stale()) {
                        break;
                    }
                    tokio::time::sleep(failure.pause(attempt - 1)).await;
                }
            }
        }
        match () {
            () if may_have_written => (Outcome::Unknown(problem), None),
            () if self.is_interrupted() => (self.abandon(&mut commit, Outcome::Skipped(INTERRUPTED.into())), None),
            () => (self.abandon(&mut commit, Outcome::Failed(problem)), None),
        }
    }

    async fn send(&self, write: &Write, commit: &mut Commit<'_>) -> Result<(Outcome, Option<String>), Failure> {
        let Record { before, after, .. } = &commit.record;
        let written = match write {
            Write::Create => self.cluster.create(after, Mode::Real).await?.object,
            Write::Apply(body) => self.cluster.apply(body, Mode::Real).await?.object,
            Write::Patch => self.cluster.patch(before, &json_patch(before, after), Mode::Real).await?.object,
            Write::Status(manager) => {
                self.cluster.patch_status(before, &json_patch(before, after), manager, Mode::Real).await?.object
            }
            Write::Release(manager) => self.cluster.release_status(before, manager, Mode::Real).await?.object,
            Write::Delete(cascade) => self.cluster.delete(before, *cascade, Mode::Real).await.map(|_| Value::Null)?,
            Write::Recreate => match self.recreate(commit.shape, before, after).await? {
                Recreated::Done(created) => created,
                Recreated::Unfinished(why) => return Ok((Outcome::Failed(commit.masker.message(&why)), None)),
                Recreated::Unknown(failure) => {
                    let why = format!("it was deleted, and then {failure}; run fix again to finish");
                    return Ok((Outcome::Unknown(commit.masker.message(&why)), None));
                }
                Recreated::PutBack(restored, failure) => {
                    let heirs = Heirs { earlier: hand_back::former_writers(before), ..commit.heirs.clone() };
                    let error = self.hand_back(&restored, &heirs, commit.masker).await.err();
                    let why = format!("{}; the old object was put back", commit.masker.message(&failure.message));
                    return Ok((self.abandon(commit, Outcome::Failed(why)), error));
                }
            },
        };
        commit.record.after = written.clone();
        Ok((Outcome::Done, self.finish(commit, &written).await))
    }

    async fn finish(&self, commit: &mut Commit<'_>, written: &Value) -> Option<String> {
        let noted = commit.journal.set(&mut commit.record, Stage::Writing);
        if let Err(error) = self.hand_back(written, &commit.heirs, commit.masker).await {
            return Some(error);
        }
        noted.and_then(|()| commit.journal.set(&mut commit.record, Stage::Done)).err().map(|error| format!("{error:#}"))
    }

    /// Notes that nothing was written. If even that fails, an undo finds nothing to reverse.
    fn abandon(&self, commit: &mut Commit<'_>, outcome: Outcome) -> Outcome {
        if commit.record.stage != Stage::Planned {
            let _ = commit.journal.set(&mut commit.record, Stage::Planned);
        }
        outcome
    }

    /// Drops our field manager from the object, however often its status moves meanwhile.
    pub(super) async fn hand_back(&self, object: &Value, heirs: &Heirs, masker: &Masker) -> Result<(), String> {
        let (id, mut current, mut attempt) = (Id::of(object), object.clone(), 0);
        while let Some(patch) = hand_back::patch(&current, heirs) {
            let Err(mut failure) = self.cluster.patch(&current, &patch, Mode::Real).await else { break };
            attempt += if failure.has_timed_out() { TRIES } else { 1 };
            if attempt <= TRIES + 2 && (failure.is_stale() || failure.is_transient()) {
                tokio::time::sleep(if failure.is_stale() { Default::default() } else { failure.pause(attempt) }).await;
                match self.cluster.get(&id).await {
                    Ok(now) => {
                        current = now.filter(|now| now.uid() == object.uid()).unwrap_or_default();
                        continue;
                    }
                    Err(unread) => failure = unread,
                }
            }
            return Err(format!(
                "{id} was written, but its fields could not be handed back to the operator: {}; run fix again",
                masker.message(&failure.message)
            ));
        }
        Ok(())
    }
}
