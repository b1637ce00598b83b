//! Tries and executes the steps on a resource itself: a patch of its status, a release, and a nudge.

use std::time::Duration;

use derive_more::Display;
use jiff::Timestamp;
use serde_json::Value;

use crate::check::checked::Checked;
use crate::cluster::{Accepted, Failure, Mode};
use crate::engine::dry_run::{add_warnings, outcome_of};
use crate::engine::state::Engine;
use crate::expected::limits::ResourceWrite;
use crate::mask::Masker;
use crate::object::edit::{self, Edit, json_patch};
use crate::object::managed_fields::OUR_MANAGER;
use crate::object::time::brief;
use crate::object::unread::Unread;
use crate::object::{Explanation, Object, Path, Reason};
use crate::repair::assessment::{Assessment, edits_of};
use crate::repair::nudge::{NUDGE, is_nudged, with_nudge, without_nudge};
use crate::repair::record::Action;
use crate::repair::resource_steps::status_entry;
use crate::repair::step::{Outcome, Reverted};
use crate::repair::task::Task;
use crate::repair::write::{Method, NoWrite, Write};
use crate::repair::{recheck, reversal};

#[derive(Debug, Display)]
enum OnResource {
    #[display("the server accepts the write, but does not store {_0}")]
    NotStored(Path),
    #[display("{_0} owns nothing in the status that another manager does not own too")]
    NothingToRelease(String),
    #[display("what {_0} owns has changed since the plan was made")]
    OwnershipChanged(String),
    #[display("the operator reacted")]
    Reacted,
    #[display("the operator changed nothing within {}", brief(*_0))]
    ChangedNothing(Duration),
    #[display("the operator did not react within {}; see whether it is running", brief(*_0))]
    DidNotReact(Duration),
    #[display("the annotation {NUDGE} may still be on it ({_0}); another fix takes it off")]
    NudgeLeftOn(Reason),
}

impl Explanation for OnResource {}

impl Engine<'_> {
    pub(super) async fn dry_run_on_resource(&self, task: &mut Task, checked: &Checked) -> Result<(), Outcome> {
        if task.step.action == Action::HandBack {
            return Ok(());
        }
        let edits = edits_of(&task.decisions);
        let masker = &checked.masker;
        let send = async |now: &Object| match (task.step.action, &task.step.manager) {
            (Action::ReleaseStatus, Some(manager)) => self.cluster.release_status(now, manager, Mode::DryRun).await,
            (Action::PatchStatus, _) => {
                self.cluster
                    .patch_status(
                        now,
                        &json_patch(now, &edit::apply(now, &edits)),
                        OUR_MANAGER,
                        Mode::DryRun,
                    )
                    .await
            }
            _ => {
                self.cluster
                    .patch_to(now, &with_nudge(now, Timestamp::now()), Mode::DryRun)
                    .await
            }
        };
        let sent = self
            .on_fresh(&checked.resource, send)
            .await
            .map_err(|failure| outcome_of(&failure, masker))?;
        let (now, accepted) = sent.ok_or(Outcome::NotNeeded)?;
        add_warnings(&mut task.step, &accepted.warnings, masker);
        if task.step.action == Action::PatchStatus
            && let Some(lost) = edits
                .iter()
                .map(Edit::path)
                .find(|path| path.get(&accepted.object).is_none())
        {
            return Err(Outcome::skipped(OnResource::NotStored(lost.clone())));
        }
        if let Some(manager) = &task.step.manager {
            task.step.reverts = self.released_fields(&now, &accepted.object, masker).await;
            if task.step.reverts.is_empty() {
                return Err(Outcome::skipped(OnResource::NothingToRelease(manager.clone())));
            }
        }
        Ok(())
    }

    async fn released_fields(&self, before: &Object, after: &Object, masker: &Masker) -> Vec<Reverted> {
        let show = |path: &Path, object: &Value| Some(masker.show(before.id(), path, path.get(object)?));
        let paths = reversal::status_changes(&*self.shape_of(before.id()).await, before, after);
        paths
            .into_iter()
            .map(|path| Reverted {
                live: show(&path, before),
                desired: show(&path, after),
                path,
            })
            .collect()
    }

    /// The write that the plan showed, against the resource as it is now.
    pub(super) async fn recheck_status(&self, task: &Task, planned: &Checked) -> Result<Write, NoWrite> {
        let fresh = self.reread(planned).await?;
        recheck::allow_resource_write(ResourceWrite::Status, &fresh)?;
        let Some(manager) = &task.step.manager else {
            return recheck::status_write(task, &fresh, &self.scanner.settings.people);
        };
        let resource = &fresh.checked.resource;
        if status_entry(resource, manager).is_none() {
            return Err(NoWrite::Settled(Some(resource.clone())));
        }
        let sent = self
            .on_fresh(resource, async |now| {
                self.cluster.release_status(now, manager, Mode::DryRun).await
            })
            .await;
        let sent = sent.map_err(|failure| NoWrite::Unreadable(Unread::failed(failure.masked(&planned.masker))))?;
        if let Some((live, Accepted { object: after, .. })) = sent
            && task.unchanged_in(&fresh, &[]).len() == task.decisions.len()
        {
            let was_shown = |field: &Reverted| {
                task.step
                    .reverts
                    .iter()
                    .any(|shown| shown.path == field.path && shown.live == field.live)
            };
            if self
                .released_fields(&live, &after, &planned.masker)
                .await
                .iter()
                .all(was_shown)
            {
                return Ok(Write::Update {
                    live,
                    target: after.json().clone(),
                    method: Method::ReleaseStatus(manager.clone()),
                });
            }
        }
        Err(NoWrite::skipped(OnResource::OwnershipChanged(manager.clone())))
    }

    /// Sets the annotation, waits, and takes it off. Returns the outcome, and what to say of the operator's reaction.
    pub(super) async fn nudge(&self, task: &Task, planned: &Checked, wait: Duration) -> (Outcome, Option<Reason>) {
        let before = self
            .reread(planned)
            .await
            .and_then(|fresh| recheck::allow_resource_write(ResourceWrite::Nudge, &fresh).map(|()| fresh));
        let before = match before {
            Ok(fresh) => fresh,
            Err(no_write) => return (no_write.into(), None),
        };
        let resource = &planned.resource;
        let masker = &planned.masker;
        let (outcome, reaction) = match self.rewrite(resource, |now| with_nudge(now, Timestamp::now())).await {
            Ok(None) => (Outcome::NotNeeded, None),
            Ok(Some(_)) => (
                Outcome::Done,
                Some(self.await_reaction(task, &before, wait).await.into()),
            ),
            Err(failure) => match self.cluster.get(resource.id()).await {
                Ok(now) if !now.as_ref().is_some_and(is_nudged) => {
                    return (Outcome::Failed(failure.masked(masker)), None);
                }
                // The write may have taken effect all the same.
                _ => (Outcome::Done, None),
            },
        };
        match self.rewrite(resource, without_nudge).await {
            Ok(_) => (outcome, reaction),
            Err(failure) => (
                Outcome::Unknown(OnResource::NudgeLeftOn(failure.masked(masker)).into()),
                reaction,
            ),
        }
    }

    async fn rewrite(
        &self,
        resource: &Object,
        change: fn(&Value) -> Value,
    ) -> Result<Option<(Object, Accepted)>, Failure> {
        self.on_fresh(resource, async |now| {
            self.cluster.patch_to(now, &change(now), Mode::Real).await
        })
        .await
    }

    /// Waits for the operator to react to a nudge. A nudge that has findings waits until they have gone. A nudge
    /// without findings waits for any write to the status or to a child.
    async fn await_reaction(&self, task: &Task, before: &Assessment, wait: Duration) -> OnResource {
        let has_reacted = async || match self.scanner.reread(before.id()).await {
            Ok(Some(now)) if task.decisions.is_empty() => has_moved(&before.checked, &now.checked),
            Ok(Some(now)) => task.returned_in(&now).is_none(),
            Ok(None) | Err(_) => false,
        };
        if self
            .poll(
                &format!("waiting for the operator of {} to react", before.id()),
                wait,
                has_reacted,
            )
            .await
        {
            OnResource::Reacted
        } else if task.decisions.is_empty() {
            OnResource::ChangedNothing(wait)
        } else {
            OnResource::DidNotReact(wait)
        }
    }
}

fn has_moved(before: &Checked, now: &Checked) -> bool {
    let [then, since] = [before, now].map(|checked| {
        checked
            .children
            .iter()
            .map(|child| child.live.as_ref().map(Object::resource_version))
    });
    now.resource["status"] != before.resource["status"] || !then.eq(since)
}
