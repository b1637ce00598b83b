//! Rehearses and carries out the steps on a resource itself: status, release and nudge.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cluster::{Accepted, Failure, Mode};
use crate::compare::Assessment;
use crate::compare::child::edits_of;
use crate::compare::writers::Operator;
use crate::desired::Write as OwnWrite;
use crate::engine::Engine;
use crate::engine::commit::{Check, Write};
use crate::engine::rehearse::blocked;
use crate::object::edit::{self, json_patch};
use crate::object::meta::take;
use crate::object::ownership::{Entry, OUR_MANAGER};
use crate::object::{Id, Json, Path, time};
use crate::plan::own::{NUDGE, is_nudged, status_entry};
use crate::plan::step::{Action, Outcome, Reverted};
use crate::plan::{Task, reversal};

/// An operator that writes all the time can outdate a resourceVersion several times running.
const TRIES: u32 = 12;

/// Whoever keeps most of the status, unless that is a person.
pub(in crate::engine) fn status_writer(resource: &Value, engine: &Engine) -> Option<Operator> {
    let share = |entry: &Entry| entry.fields.at(&Path::dotted("status"), resource).map(|fields| fields.leaves());
    let entries = Entry::all(resource)
        .into_iter()
        .filter(|entry| !entry.is_ours() && !engine.scanner.people.contains(&entry.manager));
    entries
        .filter(|entry| share(entry).is_some())
        .max_by_key(share)
        .map(|entry| Operator { manager: entry.manager, applies: entry.applies })
}

/// An update under the operator's own name needs no hand-back, which would have to pass the resource's webhooks.
pub(in crate::engine) fn status_manager(operator: Option<&Operator>) -> String {
    operator.filter(|operator| !operator.applies).map_or(OUR_MANAGER, |operator| &operator.manager).into()
}

fn with_nudge(resource: &Value) -> Value {
    edit::apply(
        resource,
        [&edit::Edit::Set(Path::dotted("metadata.annotations").field(NUDGE), json!(Timestamp::now()))],
    )
}

fn without_nudge(resource: &Value) -> Value {
    let mut target = resource.clone();
    target["metadata"].get_mut("annotations").and_then(|annotations| take(annotations, NUDGE));
    if target["metadata"]["annotations"].is_blank() {
        take(&mut target["metadata"], "annotations");
    }
    target
}

impl Engine<'_> {
    /// Sends a request that is built from the object as it is now, again whenever that has moved on. `Ok(None)` means
    /// that the object is gone, or that a namesake has its place. Returns what was read, too.
    pub(in crate::engine) async fn on_fresh(
        &self,
        read: &Value,
        send: impl AsyncFn(&Value) -> Result<Accepted, Failure>,
    ) -> Result<Option<(Value, Accepted)>, Failure> {
        let mut attempt = 1;
        loop {
            let Some(now) = self.cluster.get(&Id::of(read)).await?.filter(|now| now.uid() == read.uid()) else {
                return Ok(None);
            };
            match send(&now).await {
                Err(failure) if failure.is_stale() && attempt < TRIES => attempt += 1,
                Err(failure) if failure.is_transient() && !failure.has_timed_out() && attempt < 3 => attempt += 1,
                result => return result.map(|accepted| Some((now, accepted))),
            }
        }
    }

    pub(in crate::engine) async fn rehearse_own(
        &self,
        task: &mut Task,
        assessment: &Assessment,
    ) -> Result<(), Outcome> {
        let (resource, masker) = (&assessment.resource, &assessment.masker);
        let (edits, manager) = (edits_of(&task.changes), task.step.manager.clone().unwrap_or_default());
        let send = async |now: &Value| match task.step.action {
            Action::ReleaseStatus => self.cluster.release_status(now, &manager, Mode::DryRun).await,
            Action::PatchStatus => {
                self.cluster
                    .patch_status(now, &json_patch(now, &edit::apply(now, &edits)), OUR_MANAGER, Mode::DryRun)
                    .await
            }
            _ => self.cluster.patch(now, &json_patch(now, &with_nudge(now)), Mode::DryRun).await,
        };
        let (now, accepted) = self
            .on_fresh(resource, send)
            .await
            .map_err(|failure| blocked(&failure, masker))?
            .ok_or(Outcome::NotNeeded)?;
        task.step.warnings.extend(accepted.warnings.iter().map(|warning| masker.message(warning)));
        if task.step.action == Action::PatchStatus
            && let Some(lost) = edits.iter().map(edit::Edit::path).find(|path| path.get(&accepted.object).is_none())
        {
            return Err(Outcome::Skipped(format!("the server accepts the write, but does not store {lost}")));
        }
        if task.step.action == Action::ReleaseStatus {
            let shape = self.shape_of(&task.step.object).await;
            let show =
                |path: &Path, object: &Value| Some(masker.show(&task.step.object, path, path.get(object)?, false));
            let paths = reversal::status_changes(&shape, &now, &accepted.object);
            task.step.reverts = paths
                .into_iter()
                .map(|path| Reverted { live: show(&path, &now), desired: show(&path, &accepted.object), path })
                .collect();
            if task.step.reverts.is_empty() {
                return Err(Outcome::Skipped(format!(
                    "{manager} owns nothing in the status that another manager does not own too"
                )));
            }
        }
        Ok(())
    }

    /// The write that the plan showed, against the resource as it is now.
    pub(super) async fn check_own(&self, task: &Task, planned: &Assessment) -> Check {
        let fresh = match self.recheck_resource(task, planned, OwnWrite::Status).await {
            Ok(fresh) => fresh,
            Err(check) => return check,
        };
        let (before, same) = (fresh.resource.clone(), task.unchanged_among(&fresh.own));
        let Some(manager) = &task.step.manager else {
            return match same.len() {
                _ if task.returned_in(&fresh).is_none() => Check::Settled(before),
                count if count < task.changes.len() => {
                    Check::Changed("its status has changed since the plan was made".into())
                }
                _ => Check::Ready {
                    write: Write::Status(status_manager(status_writer(&before, self).as_ref())),
                    after: edit::apply(&before, &edits_of(same)),
                    before,
                },
            };
        };
        if status_entry(&before, manager).is_none() {
            return Check::Settled(before);
        }
        let shape = self.shape_of(&task.step.object).await;
        let is_shown = |path: &Path| {
            task.step.reverts.iter().any(|shown| {
                shown.path == *path
                    && shown.live
                        == path.get(&before).map(|value| planned.masker.show(&task.step.object, path, value, false))
            })
        };
        match self.on_fresh(&before, async |now| self.cluster.release_status(now, manager, Mode::DryRun).await).await {
            Ok(Some((now, accepted)))
                if same.len() == task.changes.len()
                    && reversal::status_changes(&shape, &now, &accepted.object).iter().all(is_shown) =>
            {
                Check::Ready { write: Write::Release(manager.clone()), before: now, after: accepted.object }
            }
            Ok(_) => Check::Changed(format!("what {manager} owns has changed since the plan was made")),
            Err(failure) => Check::Unreadable(planned.masker.message(&failure.message)),
        }
    }

    async fn recheck_resource(&self, task: &Task, planned: &Assessment, write: OwnWrite) -> Result<Assessment, Check> {
        let fresh = self.recheck(task, planned).await?;
        fresh.forbids(write).map(|why| Check::Changed(why.into())).map_or(Ok(fresh), Err)
    }

    /// Returns the outcome, and what to say of the operator's reaction.
    pub(super) async fn nudge(&self, task: &Task, planned: &Assessment, wait: Duration) -> (Outcome, Option<String>) {
        let (id, masker) = (&task.step.resource, &planned.masker);
        let before = match self.recheck_resource(task, planned, OwnWrite::Nudge).await {
            Ok(fresh) => fresh,
            Err(check) => return (check.into(), None),
        };
        let write = async |change: fn(&Value) -> Value| {
            self.on_fresh(&planned.resource, async |now| {
                self.cluster.patch(now, &json_patch(now, &change(now)), Mode::Real).await
            })
            .await
        };
        let marked = write(with_nudge).await;
        let mut reaction = None;
        if marked.is_ok() {
            let versions = |assessment: &Assessment| {
                assessment
                    .children
                    .iter()
                    .map(|child| child.live.as_ref().map(|live| live["metadata"]["resourceVersion"].clone()))
                    .collect::<Vec<_>>()
            };
            let has_reacted = async || {
                let now = self.scanner.reread(id).await.ok()??;
                let has_moved =
                    now.resource["status"] != before.resource["status"] || versions(&now) != versions(&before);
                (if task.changes.is_empty() { has_moved } else { task.returned_in(&now).is_none() }).then_some(())
            };
            let reacted =
                self.poll(&format!("waiting for the operator of {id} to react"), wait, has_reacted).await.is_some();
            reaction = Some(match (reacted, task.changes.is_empty()) {
                (true, _) => "the operator reacted".into(),
                (false, true) => format!("the operator changed nothing within {}", time::brief(wait)),
                (false, false) => {
                    format!("the operator did not react within {}; see whether it is running", time::brief(wait))
                }
            });
        }
        let is_there =
            marked.is_ok() || self.cluster.get(id).await.map_or(true, |now| now.as_ref().is_some_and(is_nudged));
        let outcome =
            match (if is_there { write(without_nudge).await.err() } else { None }, marked) {
                (Some(failure), _) => Outcome::Unknown(masker.message(&format!(
                    "the annotation {NUDGE} may still be on it ({failure}); another fix takes it off"
                ))),
                (None, Err(failure)) if !is_there => Outcome::Failed(masker.message(&failure.message)),
                (None, Ok(None)) => Outcome::NotNeeded,
                (None, _) => Outcome::Done,
            };
        (outcome, reaction)
    }
}
