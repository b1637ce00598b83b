//! Deletes an object and creates it anew, once dry runs have shown that the new one will be accepted.

use std::time::{Duration, Instant};

use derive_more::Display;
use serde_json::Value;

use super::dependents::DeletedWith;
use super::dry_run::{add_warnings, outcome_of};
use super::state::{Engine, Stopped};
use crate::cluster::{Failure, Mode, RetryBudget};
use crate::mask::Masker;
use crate::object::metadata::Cascade;
use crate::object::selector::Selector;
use crate::object::{Explanation, Id, Json, Object, Reason};
use crate::repair::step::{Outcome, Step};
use crate::repair::{bodies, consequences};
use crate::schema::{Shape, workload};

#[derive(Debug, Display)]
pub(crate) enum RecreateNote {
    #[display("it was deleted during the dry run")]
    DeletedMeanwhile,
    #[display("it cannot be changed in place, and {_0}")]
    Impossible(Reason),
    #[display("its new address belongs to {_0}")]
    AddressTaken(Id),
    #[display("its pods could not be created afterwards; {_0}")]
    PodsRefused(Reason),
    #[display("{_0}; run fix again once it has gone")]
    StillDeleting(Stopped),
    #[display("it was deleted, and something else created it again first, without the repair")]
    CreatedByAnother,
    #[display("it was deleted, and then {_0}; run fix again to finish")]
    CreateUncertain(Reason),
    #[display("{_0}; the old object was put back")]
    PutBack(Reason),
    #[display(
        "it was deleted, and neither the new object ({_0}) nor the old one ({_1}) could be created; both are in the journal, and another fix tries again"
    )]
    NeitherCreated(Reason, Reason),
}

impl Explanation for RecreateNote {}

pub(crate) enum Recreated {
    Done(Object),
    /// The server refused the new object, so the old object was created again. Holds that object and the reason.
    PutBack(Object, Reason),
    /// The old object is gone or going, and nothing of ours is known to stand in its place.
    Stopped(Outcome),
}

enum Creation {
    Made(Object),
    Refused(Failure),
    Unknown(Failure),
}

fn cascade_for(old: &Value, new: &Value) -> Cascade {
    if consequences::adopts_pods(old, new) {
        Cascade::Orphan
    } else {
        Cascade::Background
    }
}

impl Engine<'_> {
    /// Finds out whether re-creating would help at all. Returns the server's warnings.
    pub(super) async fn dry_run_replacement(
        &self,
        old: &Object,
        new: &Value,
        masker: &Masker,
    ) -> Result<Vec<String>, Outcome> {
        // Validation comes before the look-up by name, and a quota still counts the old object.
        let warnings = match self.cluster.create(&bodies::beside(new, old), Mode::DryRun).await {
            Err(failure) if failure.already_exists() || failure.exceeds_quota() => failure.warnings,
            Err(failure) => return Err(outcome_of(&failure, masker)),
            Ok(_) => return Err(Outcome::skipped(RecreateNote::DeletedMeanwhile)),
        };
        match self
            .obstacle(old, new)
            .await
            .map_err(|failure| outcome_of(&failure, masker))?
        {
            Some(obstacle) => Err(Outcome::skipped(RecreateNote::Impossible(obstacle))),
            None => Ok(warnings),
        }
    }

    /// Tries every part of a re-create, and adds its warnings to the step.
    pub(super) async fn dry_run_recreate(
        &self,
        step: &mut Step,
        old: &Object,
        new: &Value,
        masker: &Masker,
    ) -> Result<(), Outcome> {
        let warnings = self.dry_run_replacement(old, new, masker).await?;
        // Pod security only warns about a template, and then refuses its pods.
        // https://kubernetes.io/docs/concepts/security/pod-security-admission/#workload-resources-and-pod-templates
        if let Some(pod) = workload::pod_from(new)
            && let Err(failure) = self.cluster.create(&pod, Mode::DryRun).await
            && !failure.exceeds_quota()
        {
            return Err(match outcome_of(&failure, masker) {
                Outcome::Skipped(why) => Outcome::skipped(RecreateNote::PodsRefused(why)),
                other => other,
            });
        }
        self.dry_run_delete(old, cascade_for(old, new))
            .await
            .map_err(|failure| outcome_of(&failure, masker))?;
        add_warnings(step, &warnings, masker);
        // The plan has its own words for what becomes of a workload's pods and a Service's endpoints.
        if workload::pod_selector(old).is_none()
            && let dependents @ DeletedWith::These(_) = self.deleted_with(old).await
        {
            step.warn(dependents);
        }
        Ok(())
    }

    /// Finds a reason for the create to fail that a dry run cannot show.
    async fn obstacle(&self, old: &Object, new: &Value) -> Result<Option<Reason>, Failure> {
        let address = &new["spec"]["clusterIP"];
        if old.id().is(&["Service"]) && !address.is_blank() && address != "None" && *address != old["spec"]["clusterIP"]
        {
            let services = self.cluster.list("v1", "Service", "", &Selector::default()).await?;
            if let Some(holder) = services
                .iter()
                .find(|service| service["spec"]["clusterIPs"].items().contains(address))
            {
                return Ok(Some(RecreateNote::AddressTaken(holder.id().clone()).into()));
            }
        }
        match cascade_for(old, new) {
            Cascade::Orphan => Ok(None),
            Cascade::Background => Ok(self.why_not_cascade(old).await?.map(Into::into)),
        }
    }

    /// Deletes `old` and creates `new`. `Err` means that `old` still exists. After the deletion, Ctrl-C is ignored.
    pub(super) async fn recreate(
        &self,
        shape: &Shape,
        old: &Object,
        new: &Value,
        masker: &Masker,
    ) -> Result<Recreated, Failure> {
        if let Some(obstacle) = self.obstacle(old, new).await? {
            return Err(Failure::local(obstacle));
        }
        if let Err(failure) = self.cluster.delete(old, cascade_for(old, new), Mode::Real).await
            && !(failure.is_ambiguous() && self.is_gone_or_going(old).await)
        {
            return Err(failure);
        }
        let failed = |note: RecreateNote| Recreated::Stopped(Outcome::failed(note));
        let uncertain = |failure: Failure| {
            Recreated::Stopped(Outcome::Unknown(
                RecreateNote::CreateUncertain(failure.masked(masker)).into(),
            ))
        };
        if !self.await_deletion(old).await {
            return Ok(failed(RecreateNote::StillDeleting(self.gave_up("its deletion"))));
        }
        let why = match self.create_persistently(new).await {
            Creation::Made(created) => return Ok(Recreated::Done(created)),
            Creation::Unknown(failure) => return Ok(uncertain(failure)),
            Creation::Refused(failure) if failure.already_exists() => {
                // The operator may have been quicker, and have made just what was wanted.
                return Ok(match self.cluster.get(old.id()).await {
                    Ok(Some(made)) if bodies::has_changes(shape, old, new, &made) => Recreated::Done(made),
                    _ => failed(RecreateNote::CreatedByAnother),
                });
            }
            Creation::Refused(failure) => failure.masked(masker),
        };
        Ok(
            match self
                .create_persistently(&bodies::replacement(shape, old, &Value::Null))
                .await
            {
                Creation::Made(restored) => Recreated::PutBack(restored, why),
                Creation::Unknown(failure) => uncertain(failure),
                Creation::Refused(failure) => failed(RecreateNote::NeitherCreated(why, failure.masked(masker))),
            },
        )
    }

    /// Whether the object is deleted, replaced or terminating. False if the object cannot be read.
    pub(super) async fn is_gone_or_going(&self, object: &Object) -> bool {
        let now = self.cluster.get(object.id()).await;
        now.is_ok_and(|now| now.is_none_or(|now| now.uid() != object.uid() || now.is_terminating()))
    }

    /// Ctrl-C does not end this wait, since the object has to be created again after it.
    pub(super) async fn await_deletion(&self, old: &Object) -> bool {
        let start = Instant::now();
        self.progress
            .waiting(Some(&format!("waiting for {} to be deleted", old.id())));
        let is_gone = loop {
            let is_gone = self
                .cluster
                .get(old.id())
                .await
                .is_ok_and(|now| now.is_none_or(|now| now.uid() != old.uid()));
            if is_gone || start.elapsed() >= self.timeout {
                break is_gone;
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        };
        self.progress.waiting(None);
        is_gone
    }

    async fn create_persistently(&self, object: &Value) -> Creation {
        let mut budget = RetryBudget::for_writes();
        let mut is_uncertain = false;
        loop {
            let failure = match self.cluster.create(object, Mode::Real).await {
                Ok(accepted) => return Creation::Made(accepted.object),
                Err(failure) => failure,
            };
            is_uncertain = match self.cluster.get(&Id::of(object)).await {
                Ok(Some(now)) if now.has_our_fields() => return Creation::Made(now),
                Ok(_) => false,
                Err(_) => is_uncertain || failure.is_ambiguous(),
            };
            // A quota and an allocated port are released a moment after the object that held them.
            let may_pass = failure.is_transient()
                || failure.exceeds_quota()
                || failure.is_already_allocated()
                || (failure.code() == Some(409) && (is_uncertain || !failure.already_exists()));
            if !may_pass || !budget.wait_after(&failure).await {
                return if is_uncertain {
                    Creation::Unknown(failure)
                } else {
                    Creation::Refused(failure)
                };
            }
        }
    }
}
