//! Evicts pods one at a time, and waits for workloads.

use std::time::{Duration, Instant};

use derive_more::Display;

use super::dry_run::outcome_of;
use super::state::{Engine, Stopped};
use crate::cluster::{Failure, Mode, RetryBudget};
use crate::mask::Masker;
use crate::object::{Explanation, Id, Object, Reason};
use crate::repair::step::{Outcome, Step};
use crate::schema::{progress, workload};

/// With every earlier replacement ready, a disruption budget that still refuses after this long will go on refusing.
const DISRUPTION_WAIT: Duration = Duration::from_secs(15);

#[derive(Debug, Display)]
enum RestartNote {
    #[display("a disruption budget does not allow evicting {_0} at present")]
    DisruptionBudget(String),
    #[display("evicting {_0}: {_1}")]
    NotEvicted(String, String),
    #[display("stopped after {evicted} of {all} pods: {why}")]
    StoppedPartWay { evicted: usize, all: usize, why: Reason },
}

impl Explanation for RestartNote {}

/// What to wait for, once the workload's controller has seen its template.
#[derive(Clone, Copy)]
enum Await<'a> {
    NothingMore,
    /// The workload has all of its pods, and each is ready, apart from the pods that are `still_old`.
    AllPods {
        still_old: &'a [Object],
        evicted: Option<&'a Object>,
    },
}

impl Engine<'_> {
    pub(super) async fn dry_run_restart(
        &self,
        step: &mut Step,
        pods: &[Object],
        masker: &Masker,
    ) -> Result<(), Outcome> {
        for pod in pods {
            match self.cluster.evict(pod, Mode::DryRun).await {
                Err(failure) if failure.is_by_disruption_budget() => {
                    step.warn(RestartNote::DisruptionBudget(pod.name().into()))
                }
                Err(failure) if !failure.is_stale() => return Err(outcome_of(&failure, masker)),
                _ => {}
            }
        }
        Ok(())
    }

    /// `recheck` is asked before each eviction, and can stop the restart.
    pub(super) async fn restart(
        &self,
        id: &Id,
        mut pods: Vec<Object>,
        masker: &Masker,
        recheck: impl AsyncFn() -> Result<(), Outcome>,
    ) -> Outcome {
        // A pod that serves nothing costs nothing to evict.
        pods.sort_by_key(|pod| (pod.is_ready_pod(), pod.name().to_owned()));
        // Times are in whole seconds. After this pause, a replacement pod is seen to be younger than the template, and
        // so not stale.
        tokio::time::sleep(Duration::from_secs(1)).await;
        let part_way = |evicted: usize, why: Reason| {
            Outcome::failed(RestartNote::StoppedPartWay {
                evicted,
                all: pods.len(),
                why,
            })
        };
        for (index, pod) in pods.iter().enumerate() {
            let evicted = async {
                self.await_others(id, &pods[index..]).await.map_err(Outcome::skipped)?;
                recheck().await?;
                self.evict_if_stale(id, pod, masker).await
            };
            match evicted.await {
                Ok(Eviction::Made) => {
                    self.progress
                        .say(&format!("evicted pod {} ({} of {})", pod.name(), index + 1, pods.len()))
                }
                Ok(Eviction::NotNeeded) => {
                    self.progress
                        .say(&format!("left pod {}, which has the right template", pod.name()));
                    continue;
                }
                Err(Outcome::Skipped(why) | Outcome::Failed(why)) if index > 0 => return part_way(index, why),
                Err(outcome) => return outcome,
            }
            let replaced = Await::AllPods {
                still_old: &pods[index + 1..],
                evicted: Some(pod),
            };
            let what = format!("the replacement of pod {} to be ready", pod.name());
            if let Err(why) = self
                .wait_for(&what, async || self.has_reached(id, replaced).await)
                .await
            {
                return part_way(index + 1, why.into());
            }
        }
        Outcome::Done
    }

    /// Waits until the first of the `still_old` pods can be evicted. If that pod is ready, the workload's other pods
    /// must be ready first.
    async fn await_others(&self, id: &Id, still_old: &[Object]) -> Result<(), Stopped> {
        let goal = if still_old[0].is_ready_pod() {
            Await::AllPods {
                still_old,
                evicted: None,
            }
        } else {
            Await::NothingMore
        };
        self.wait_for(&format!("the other pods of {id} to be ready"), async || {
            self.has_reached(id, goal).await
        })
        .await
    }

    async fn evict_if_stale(&self, id: &Id, pod: &Object, masker: &Masker) -> Result<Eviction, Outcome> {
        if self.is_interrupted() {
            return Err(Outcome::skipped(Stopped::Interrupted));
        }
        // Repairing a template that was edited can leave its pods right after all.
        if let Ok(Some(now)) = self.cluster.get(id).await
            && workload::is_current(&now, pod) == Some(true)
        {
            return Ok(Eviction::NotNeeded);
        }
        let Err(failure) = self.evict(pod).await else {
            return Ok(Eviction::Made);
        };
        let detail = failure
            .causes()
            .first()
            .map(|cause| format!(" {}", cause.message))
            .unwrap_or_default();
        let why = RestartNote::NotEvicted(pod.name().into(), masker.message(&format!("{failure}{detail}"))).into();
        Err(if failure.is_by_disruption_budget() {
            Outcome::Skipped(why)
        } else if failure.is_ambiguous() {
            Outcome::Unknown(why)
        } else {
            Outcome::Failed(why)
        })
    }

    async fn evict(&self, pod: &Object) -> Result<(), Failure> {
        let start = Instant::now();
        let mut budget = RetryBudget::for_writes();
        loop {
            let Err(failure) = self.cluster.evict(pod, Mode::Real).await else {
                return Ok(());
            };
            if self.is_gone_or_going(pod).await {
                return Ok(());
            }
            if self.is_interrupted() {
                return Err(failure);
            }
            if failure.is_by_disruption_budget() && start.elapsed() < DISRUPTION_WAIT.min(self.timeout) {
                tokio::time::sleep(Duration::from_secs(1)).await;
            } else if failure.is_by_disruption_budget() || !budget.allows_retry(&failure).await {
                return Err(failure);
            }
        }
    }

    /// Whether the workload `id` has reached `goal`. False if the workload or its pods cannot be read.
    async fn has_reached(&self, id: &Id, goal: Await<'_>) -> bool {
        let Ok(Some(workload)) = self.cluster.get(id).await else {
            return false;
        };
        let Await::AllPods { still_old, evicted } = goal else {
            return workload::is_observed(&workload);
        };
        let Some(selector) = workload::pod_selector(&workload) else {
            return false;
        };
        let Ok(mut pods) = self.cluster.list("v1", "Pod", &id.namespace, &selector).await else {
            return false;
        };
        pods.retain(|pod| {
            pod.is_owned_by(&workload)
                && !pod.is_terminating()
                && !pod.is_finished_pod()
                && evicted.is_none_or(|evicted| evicted.uid() != pod.uid())
        });
        workload::is_observed(&workload)
            && pods.len() as i64 >= workload::replicas(&workload)
            && pods
                .iter()
                .all(|pod| pod.is_ready_pod() || still_old.iter().any(|old| old.uid() == pod.uid()))
    }

    /// Waits until the workload has as many ready pods as it had `before`, all made from its new template.
    pub(super) async fn await_recovery(&self, before: &Object) -> Result<(), Stopped> {
        let has_recovered = async || self.has_recovered(before).await;
        self.wait_for(&format!("{} to be as ready as before", before.id()), has_recovered)
            .await
    }

    async fn has_recovered(&self, before: &Object) -> bool {
        match self.cluster.get(before.id()).await {
            Ok(Some(now)) => {
                // An operator that replaces the pods itself may be half way through them.
                let is_half_way = workload::ready(before) > 0
                    && now["spec"]["updateStrategy"]["type"] == "OnDelete"
                    && (1..workload::replicas(&now)).contains(&progress::old_pods(&now));
                !is_half_way
                    && workload::ready_and_current(&now) >= workload::ready(before).min(workload::replicas(&now))
            }
            Ok(None) | Err(_) => false,
        }
    }
}

enum Eviction {
    Made,
    NotNeeded,
}
