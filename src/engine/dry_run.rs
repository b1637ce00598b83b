//! Ways of trying a write on the server that `show --verify`, `fix` and `undo` share.

use derive_more::Display;
use serde_json::Value;

use super::state::Engine;
use crate::cluster::{Accepted, Cluster, Failure, Mode, RetryBudget};
use crate::diff::compared::Compared;
use crate::mask::Masker;
use crate::object::edit::Edit;
use crate::object::metadata::Cascade;
use crate::object::{Explanation, Object, Path, Reason};
use crate::repair::bodies;
use crate::repair::step::{Outcome, Step};
use crate::schema::workload;

#[derive(Debug, Display)]
enum DryRunFailed {
    #[display("the server refuses: {_0}")]
    Refused(Reason),
    #[display("it changed during the dry run: {_0}")]
    Changed(Reason),
    #[display("in a dry run, {_0}")]
    Error(Reason),
    #[display("it kept changing during the dry run")]
    KeptChanging,
}

impl Explanation for DryRunFailed {}

pub(crate) struct Trial {
    pub accepted: Accepted,
    /// Where the server's result is not the target.
    pub misses: Vec<Path>,
}

impl Trial {
    fn new(child: &Compared, live: &Object, target: &Value, accepted: Accepted) -> Self {
        Self {
            misses: bodies::misses(&child.shape, live, target, &accepted.object),
            accepted,
        }
    }
}

/// `Some` if a server-side apply gives the target.
pub(crate) async fn try_apply(cluster: &Cluster, child: &Compared, live: &Object, edits: &[Edit]) -> Option<Trial> {
    let target = child.edited(live, edits);
    let accepted = cluster
        .apply(&bodies::apply(&child.shape, live, &target, edits)?, Mode::DryRun)
        .await
        .ok()?;
    Some(Trial::new(child, live, &target, accepted)).filter(|trial| trial.misses.is_empty())
}

/// Tries the edits as a patch. Even a write to the status outdates `live`, so the object is read again after each
/// conflict.
pub(crate) async fn try_patch(
    cluster: &Cluster,
    child: &Compared,
    live: &Object,
    edits: &[Edit],
) -> Result<Trial, Failure> {
    let mut live = live.clone();
    let mut budget = RetryBudget::for_reads();
    loop {
        let target = child.edited(&live, edits);
        let failure = match cluster.patch_to(&live, &target, Mode::DryRun).await {
            Ok(accepted) => return Ok(Trial::new(child, &live, &target, accepted)),
            Err(failure) if failure.is_stale() => failure,
            Err(failure) => return Err(failure),
        };
        if !budget.allows_conflict() {
            return Err(Failure::local(DryRunFailed::KeptChanging));
        }
        live = cluster
            .get(child.id())
            .await?
            .filter(|fresh| fresh.uid() == live.uid())
            .ok_or(failure)?;
    }
}

/// What a failed dry run means for its step. A refusal leaves drift standing; anything else is an error.
pub(crate) fn outcome_of(failure: &Failure, masker: &Masker) -> Outcome {
    let message = failure.masked(masker);
    if failure.is_refusal() {
        Outcome::skipped(DryRunFailed::Refused(message))
    } else if failure.is_stale() {
        Outcome::skipped(DryRunFailed::Changed(message))
    } else {
        Outcome::failed(DryRunFailed::Error(message))
    }
}

/// Puts the server's warnings into the plan.
pub(crate) fn add_warnings(step: &mut Step, warnings: &[String], masker: &Masker) {
    for warning in warnings {
        step.warn(masker.message(warning));
    }
}

impl Engine<'_> {
    /// Sends a request that is built from a fresh copy of the object, and tries again if the object changes meanwhile.
    /// Returns the copy and the server's answer, or `None` if the object is gone or was replaced.
    pub(super) async fn on_fresh(
        &self,
        read: &Object,
        send: impl AsyncFn(&Object) -> Result<Accepted, Failure>,
    ) -> Result<Option<(Object, Accepted)>, Failure> {
        let mut budget = RetryBudget::for_reads();
        loop {
            let Some(now) = self.cluster.get(read.id()).await?.filter(|now| now.uid() == read.uid()) else {
                return Ok(None);
            };
            let failure = match send(&now).await {
                Ok(accepted) => return Ok(Some((now, accepted))),
                Err(failure) => failure,
            };
            if failure.has_timed_out() || !budget.allows_retry(&failure).await {
                return Err(failure);
            }
        }
    }

    pub(super) async fn dry_run_delete(&self, object: &Object, cascade: Cascade) -> Result<(), Failure> {
        match self.cluster.delete(object, cascade, Mode::DryRun).await {
            // A conflict comes after authorisation, and only means that the status has moved on.
            Err(failure) if failure.code() != Some(409) => Err(failure),
            _ => Ok(()),
        }
    }

    /// Whether `live` is a Service that has a ready pod now, and would have none as `target`.
    pub(super) async fn empties_service(&self, live: &Object, target: &Value) -> Result<bool, Failure> {
        let is_repointed = live.id().is(&["Service"])
            && ["selector", "ports"]
                .iter()
                .any(|field| live["spec"][field] != target["spec"][field])
            && target["spec"]["type"] != "ExternalName";
        Ok(is_repointed
            && self.has_ready_pod(live.namespace(), live).await?
            && !self.has_ready_pod(live.namespace(), target).await?)
    }

    async fn has_ready_pod(&self, namespace: &str, service: &Value) -> Result<bool, Failure> {
        let Some(selector) = workload::pod_selector(service) else {
            return Ok(false);
        };
        let pods = self.cluster.list("v1", "Pod", namespace, &selector).await?;
        Ok(pods
            .iter()
            .any(|pod| pod.is_ready_pod() && workload::has_ports_for(service, &pod["spec"])))
    }
}
