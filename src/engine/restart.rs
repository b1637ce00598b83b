//! Evicts pods one at a time, and waits for workloads.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::rehearse::blocked;
use super::{Engine, INTERRUPTED};
use crate::cluster::{Failure, Mode};
use crate::object::mask::Masker;
use crate::object::{Id, Json};
use crate::plan::step::{Outcome, Step};
use crate::schema::workload;

/// With every earlier replacement ready, a budget that still refuses after this long will go on refusing.
const BUDGET_PATIENCE: Duration = Duration::from_secs(15);
const TRIES: u32 = 5;

impl Engine<'_> {
    pub(super) async fn rehearse_restart(
        &self,
        step: &mut Step,
        pods: &[Value],
        masker: &Masker,
    ) -> Result<(), Outcome> {
        for pod in pods.iter().filter(|pod| step.pods.iter().any(|name| name == pod.name())) {
            match self.cluster.evict(pod, Mode::DryRun).await {
                Err(failure) if failure.is_by_disruption_budget() => {
                    step.warnings
                        .push(format!("a disruption budget does not allow evicting {} at present", pod.name()));
                }
                Err(failure) if !failure.is_stale() => return Err(blocked(&failure, masker)),
                _ => {}
            }
        }
        Ok(())
    }

    /// `recheck` says, before each eviction, why the restart must stop.
    pub(super) async fn restart(
        &self,
        id: &Id,
        mut pods: Vec<Value>,
        masker: &Masker,
        recheck: impl AsyncFn() -> Option<Outcome>,
    ) -> Outcome {
        // A pod that serves nothing costs nothing to evict.
        pods.sort_by_key(|pod| (pod.is_ready(), pod.name().to_owned()));
        // Times are in whole seconds. A replacement from a later second than the template is known not to be stale.
        tokio::time::sleep(Duration::from_secs(1)).await;
        for (index, pod) in pods.iter().enumerate() {
            let stop = |outcome: Outcome| match outcome {
                Outcome::Skipped(why) | Outcome::Failed(why) if index > 0 => {
                    Outcome::Failed(format!("stopped after {index} of {} pods: {why}", pods.len()))
                }
                other => other,
            };
            let what = format!("the other pods of {id} to be ready");
            if !self.await_replacements(id, &pods[index..], None, pod.is_ready(), &what).await {
                return stop(Outcome::Skipped(self.gave_up(&what)));
            }
            if let Some(outcome) =
                recheck().await.or_else(|| self.is_interrupted().then(|| Outcome::Skipped(INTERRUPTED.into())))
            {
                return stop(outcome);
            }
            // Repairing a template that was edited can leave its pods right after all.
            if self.cluster.get(id).await.ok().flatten().and_then(|now| workload::is_current(&now, pod)) == Some(true) {
                self.progress.say(&format!("left pod {}, which has the right template", pod.name()));
                continue;
            }
            match self.evict(pod).await {
                Ok(()) => self.progress.say(&format!("evicted pod {} ({} of {})", pod.name(), index + 1, pods.len())),
                Err(failure) => {
                    let detail = failure
                        .causes()
                        .first()
                        .map(|cause| format!(" {}", cause["message"].text()))
                        .unwrap_or_default();
                    let why = masker.message(&format!("evicting {}: {failure}{detail}", pod.name()));
                    return stop(match () {
                        () if failure.is_by_disruption_budget() => Outcome::Skipped(why),
                        () if failure.is_ambiguous() => Outcome::Unknown(why),
                        () => Outcome::Failed(why),
                    });
                }
            }
            let what = format!("the replacement of pod {} to be ready", pod.name());
            if !self.await_replacements(id, &pods[index + 1..], Some(pod), true, &what).await {
                return Outcome::Failed(format!(
                    "stopped after {} of {} pods: {}",
                    index + 1,
                    pods.len(),
                    self.gave_up(&what)
                ));
            }
        }
        Outcome::Done
    }

    async fn evict(&self, pod: &Value) -> Result<(), Failure> {
        let (start, mut attempt) = (Instant::now(), 0);
        loop {
            let Err(failure) = self.cluster.evict(pod, Mode::Real).await else { return Ok(()) };
            if self
                .cluster
                .get(&Id::of(pod))
                .await
                .is_ok_and(|now| now.is_none_or(|now| now.uid() != pod.uid() || now.is_terminating()))
            {
                return Ok(());
            }
            attempt += if failure.has_timed_out() { TRIES - 1 } else { 1 };
            let may_retry = if failure.is_by_disruption_budget() {
                start.elapsed() < BUDGET_PATIENCE.min(self.timeout)
            } else {
                attempt < TRIES && (failure.is_transient() || failure.is_stale())
            };
            if !may_retry || self.is_interrupted() {
                return Err(failure);
            }
            tokio::time::sleep(failure.pause(attempt).min(Duration::from_secs(1))).await;
        }
    }

    /// Waits until the controller has seen the template and, with `all_ready`, has all its pods, each ready but `old`.
    async fn await_replacements(
        &self,
        id: &Id,
        old: &[Value],
        evicted: Option<&Value>,
        all_ready: bool,
        what: &str,
    ) -> bool {
        let probe = async || {
            let workload = self.cluster.get(id).await.ok()??;
            let mut pods =
                self.cluster.list("v1", "Pod", &id.namespace, &workload::pod_selector(&workload)?).await.ok()?;
            pods.retain(|pod| {
                pod.is_owned_by(&workload)
                    && !pod.is_terminating()
                    && evicted.is_none_or(|evicted| evicted.uid() != pod.uid())
            });
            pods.retain(|pod| !pod.is_finished());
            let is_whole = pods.len() as i64 >= workload::replicas(&workload)
                && pods.iter().all(|pod| pod.is_ready() || old.iter().any(|old| old.uid() == pod.uid()));
            (workload::is_observed(&workload) && (is_whole || !all_ready)).then_some(())
        };
        self.poll(&format!("waiting for {what}"), self.timeout, probe).await.is_some()
    }

    /// Waits until a workload that was `before` has as many ready pods again, all of its new template.
    pub(super) async fn await_recovery(&self, before: &Value) -> Result<(), String> {
        let id = Id::of(before);
        let probe = async || {
            let now = self.cluster.get(&id).await.ok()??;
            (workload::ready_and_current(&now) >= workload::ready(before).min(workload::replicas(&now))).then_some(())
        };
        let what = format!("{id} to be as ready as before");
        self.poll(&format!("waiting for {what}"), self.timeout, probe).await.ok_or_else(|| self.gave_up(&what))
    }
}
