//! Deletes an object and creates it anew, once dry runs have shown that the new one will be accepted.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::Engine;
use super::rehearse::blocked;
use crate::cluster::{Cascade, Failure, Mode};
use crate::object::mask::Masker;
use crate::object::ownership::Entry;
use crate::object::selector::Selector;
use crate::object::{Id, Json};
use crate::plan::step::Outcome;
use crate::plan::{bodies, effects};
use crate::schema::{Shape, workload};

const CREATE_TRIES: u32 = 6;

pub enum Recreated {
    Done(Value),
    /// The new object was refused, and this is the old one, created again.
    PutBack(Value, Failure),
    /// The old object is gone or going, and nothing of ours stands in its place.
    Unfinished(String),
    /// The old object is gone, and a create may or may not have taken effect.
    Unknown(Failure),
}

enum Creation {
    Made(Value),
    Refused(Failure),
    Unknown(Failure),
}

fn cascade_for(old: &Value, new: &Value) -> Cascade {
    if effects::adopts_pods(old, new) { Cascade::Orphan } else { Cascade::Background }
}

impl Engine<'_> {
    /// Returns the server's warnings. Without `in_earnest`, only finds out whether re-creating would help.
    pub(super) async fn rehearse_recreate(
        &self,
        old: &Value,
        new: &Value,
        masker: &Masker,
        in_earnest: bool,
    ) -> Result<Vec<String>, Outcome> {
        let refuse = |failure: Failure| blocked(&failure, masker);
        // Validation comes before the look-up by name, and a quota still counts the old object.
        let warnings = match self.cluster.create(&bodies::beside(new, old), Mode::DryRun).await {
            Err(failure) if failure.already_exists() || failure.exceeds_quota() => failure.warnings,
            Err(failure) => return Err(refuse(failure)),
            Ok(_) => return Err(Outcome::Skipped("it was deleted during the dry run".into())),
        };
        if let Some(obstacle) = self.obstacle(old, new).await.map_err(refuse)? {
            return Err(Outcome::Skipped(format!("it cannot be changed in place, and {obstacle}")));
        }
        if !in_earnest {
            return Ok(Vec::new());
        }
        // Pod security only warns about a template, and then refuses its pods.
        if let Some(pod) = workload::pod_from(new)
            && let Some(failure) =
                self.cluster.create(&pod, Mode::DryRun).await.err().filter(|failure| !failure.exceeds_quota())
        {
            return Err(match refuse(failure) {
                Outcome::Skipped(why) => Outcome::Skipped(format!("its pods could not be created afterwards; {why}")),
                other => other,
            });
        }
        self.rehearse_delete(old, cascade_for(old, new)).await.map_err(refuse)?;
        // The plan has its own words for what becomes of a workload's pods and a Service's endpoints.
        let cascade = if workload::pod_selector(old).is_none() { self.cascade(old).await } else { None };
        Ok(warnings.iter().map(|warning| masker.message(warning)).chain(cascade).collect())
    }

    /// A conflict comes after authorisation, and only means that the status has moved on.
    pub(super) async fn rehearse_delete(&self, object: &Value, cascade: Cascade) -> Result<(), Failure> {
        self.cluster
            .delete(object, cascade, Mode::DryRun)
            .await
            .err()
            .filter(|failure| failure.code != Some(409))
            .map_or(Ok(()), Err)
    }

    /// What a dry-run create cannot show.
    async fn obstacle(&self, old: &Value, new: &Value) -> Result<Option<String>, Failure> {
        let address = &new["spec"]["clusterIP"];
        if Id::of(new).is(&["Service"])
            && !address.is_blank()
            && address != "None"
            && *address != old["spec"]["clusterIP"]
        {
            let services = self.cluster.list("v1", "Service", "", &Selector::default()).await?;
            if let Some(holder) =
                services.iter().find(|service| service["spec"]["clusterIPs"].items().contains(address))
            {
                return Ok(Some(format!("its new address belongs to {}", Id::of(holder))));
            }
        }
        if cascade_for(old, new) == Cascade::Orphan {
            return Ok(None);
        }
        Ok(self.protected_dependent(old).await?.map(|dependent| format!("deleting it would delete {dependent}")))
    }

    /// `Err` means that `old` still stands. Past the deletion, Ctrl-C no longer stops it.
    pub(super) async fn recreate(&self, shape: &Shape, old: &Value, new: &Value) -> Result<Recreated, Failure> {
        if let Some(obstacle) = self.obstacle(old, new).await? {
            return Err(Failure::local(obstacle));
        }
        let id = Id::of(old);
        if let Err(failure) = self.cluster.delete(old, cascade_for(old, new), Mode::Real).await {
            let stands = |now: &Value| now.uid() == old.uid() && !now.is_terminating();
            if !failure.is_ambiguous()
                || self.cluster.get(&id).await.map_or(true, |now| now.as_ref().is_some_and(stands))
            {
                return Err(failure);
            }
        }
        if !self.await_deletion(old).await {
            return Ok(Recreated::Unfinished(format!(
                "{}; run fix again once it has gone",
                self.gave_up("its deletion")
            )));
        }
        let failure = match self.create_persistently(new).await {
            Creation::Made(created) => return Ok(Recreated::Done(created)),
            Creation::Unknown(failure) => return Ok(Recreated::Unknown(failure)),
            Creation::Refused(failure) if failure.already_exists() => {
                return Ok(Recreated::Unfinished("it was deleted, and something else created it again first".into()));
            }
            Creation::Refused(failure) => failure,
        };
        Ok(match self.create_persistently(&bodies::replacement(shape, old, &Value::Null)).await {
            Creation::Made(restored) => Recreated::PutBack(restored, failure),
            Creation::Unknown(failure) => Recreated::Unknown(failure),
            Creation::Refused(second) => Recreated::Unfinished(format!(
                "it was deleted, and neither the new object ({failure}) nor the old one ({second}) could be created; \
                 both are in the journal, and another fix tries again"
            )),
        })
    }

    pub(super) async fn await_deletion(&self, old: &Value) -> bool {
        let (id, start) = (Id::of(old), Instant::now());
        self.progress.waiting(Some(&format!("waiting for {id} to be deleted")));
        let is_gone = loop {
            let is_gone = self.cluster.get(&id).await.is_ok_and(|now| now.is_none_or(|now| now.uid() != old.uid()));
            if is_gone || start.elapsed() >= self.timeout {
                break is_gone;
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        };
        self.progress.waiting(None);
        is_gone
    }

    async fn create_persistently(&self, object: &Value) -> Creation {
        let (mut attempt, mut is_uncertain) = (1, false);
        loop {
            let failure = match self.cluster.create(object, Mode::Real).await {
                Ok(accepted) => return Creation::Made(accepted.object),
                Err(failure) => failure,
            };
            is_uncertain = match self.cluster.get(&Id::of(object)).await {
                Ok(Some(now)) if Entry::all(&now).iter().any(Entry::is_ours) => return Creation::Made(now),
                Ok(_) => false,
                Err(_) => is_uncertain || failure.is_ambiguous(),
            };
            // A quota and an allocated port are released a moment after the object that held them.
            let may_pass = failure.is_transient()
                || failure.exceeds_quota()
                || failure.message.contains("already allocated")
                || (failure.code == Some(409) && (is_uncertain || !failure.already_exists()));
            if attempt == CREATE_TRIES || !may_pass || (attempt > 1 && failure.has_timed_out()) {
                return if is_uncertain { Creation::Unknown(failure) } else { Creation::Refused(failure) };
            }
            tokio::time::sleep(failure.pause(attempt)).await;
            attempt += 1;
        }
    }
}
