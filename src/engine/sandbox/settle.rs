//! Plays the kubelet until the whole sandbox is quiet, and empties it again.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;

use super::session::{Sandbox, TICK};
use crate::cluster::{Accepted, Failure, Mode};
use crate::engine::twin::kubelet::Kubelet;
use crate::object::{Id, Object};
use crate::sandbox::audit::{Audit, Refusal};
use crate::sandbox::scheduling::{self, Step};
use crate::sandbox::waiting::{Observed, Stage};
use crate::twin::stand_in::Addresses;

/// How long a webhook may go on failing, as it does until its server has loaded a new certificate.
const CREATE_PATIENCE: Duration = Duration::from_secs(15);

/// The holder must hear from this program now and then.
const SIGN_OF_LIFE: Duration = Duration::from_secs(30);

/// A controller may make a child again before it has seen that the owner is gone, so emptying takes a few rounds.
const MAX_ROUNDS: usize = 10;

/// The start of a piece of the operator's work.
pub(super) struct Mark {
    began: Instant,
    failed_connections: u64,
}

impl Sandbox<'_> {
    pub(super) async fn mark(&self) -> Result<Mark> {
        self.audit.lock().begin();
        self.mark_within().await
    }

    /// A mark for work that the operator has begun as it started.
    pub(super) async fn mark_within(&self) -> Result<Mark> {
        Ok(Mark {
            began: Instant::now(),
            failed_connections: self.containers.network().await?.failures,
        })
    }

    /// Creates an object through the operator's webhooks. One that the sandbox already has stays as it is.
    pub(super) async fn create(&self, object: &Value) -> Result<(), Failure> {
        match self
            .through_webhooks(async || self.cluster.create(object, Mode::Real).await)
            .await
        {
            Err(failure) if !failure.already_exists() => Err(failure),
            _ => Ok(()),
        }
    }

    pub(super) async fn through_webhooks(
        &self,
        write: impl AsyncFn() -> Result<Accepted, Failure>,
    ) -> Result<Accepted, Failure> {
        let began = Instant::now();
        loop {
            match write().await {
                Err(failure) if failure.is_transient() && began.elapsed() < CREATE_PATIENCE => {}
                result => return result,
            }
            tokio::time::sleep(TICK).await;
        }
    }

    /// Waits until nothing has changed for as long as the operator's stage asks for. `stage` also gets the time since
    /// the `mark`.
    pub(super) async fn settle(&mut self, mark: Mark, stage: impl Fn(&Audit, Duration) -> Stage) -> Result<Observed> {
        let timeout = self.host.live.timeout;
        let mut kubelet = Kubelet::new(Addresses::Private);
        let mut last_change = Instant::now();
        let mut last_sign = Instant::now();
        let mut changes = 0;
        let is_quiet = loop {
            self.check_exits()?;
            self.follow_writes().await?;
            let objects: Vec<Object> = self.audit.lock().objects.values().cloned().collect();
            self.schedule(&objects).await;
            kubelet.play(&self.cluster, &objects).await;
            tokio::time::sleep(TICK).await;
            if last_sign.elapsed() > SIGN_OF_LIFE {
                self.containers.network().await?;
                last_sign = Instant::now();
            }
            let audit = self.audit.lock();
            if audit.changes != changes {
                changes = audit.changes;
                last_change = Instant::now();
            }
            let silence = last_change.elapsed();
            if silence >= Stage::Repeated.patience() && silence >= stage(&audit, mark.began.elapsed()).patience() {
                break true;
            }
            if mark.began.elapsed() >= timeout {
                break silence >= timeout / 2;
            }
        };
        let failures = self.containers.network().await?.failures;
        let masked = |refusal: &Refusal| Refusal {
            message: self.masker.message(&refusal.message),
            ..refusal.clone()
        };
        Ok(Observed {
            is_quiet,
            busy_for: last_change - mark.began,
            failed_connections: failures.saturating_sub(mark.failed_connections),
            refusals: self.audit.lock().refusals.values().map(masked).collect(),
        })
    }

    /// A write that fails is tried again at the next tick.
    async fn schedule(&self, objects: &[Object]) {
        let writes = objects.iter().map(
            async |pod| match scheduling::next_step(pod, self.setup.node.as_deref()) {
                Some(Step::Bind(node)) => drop(self.cluster.bind(pod.id(), node, Mode::Real).await),
                Some(Step::FinishDeletion) => drop(self.cluster.finish_deletion(pod).await),
                None => {}
            },
        );
        futures::future::join_all(writes).await;
    }

    /// Takes these objects, all that they own, and every claim straight out of etcd, so that no finalizer waits for
    /// the world outside. The copies go first, so that the operator does not make their children again.
    pub(super) async fn remove(&mut self, copies: &[Object], children: &[Object]) -> Result<()> {
        let mut doomed: BTreeSet<&Id> = copies.iter().map(Object::id).collect();
        doomed.retain(|id| !self.setup.objects.contains_key(id));
        let keys = self.audit.lock().keys_of(|object| doomed.contains(object.id()));
        self.remove_keys(&keys).await?;
        doomed.extend(children.iter().map(Object::id));
        let mut dead: HashSet<String> = copies
            .iter()
            .chain(children)
            .map(|object| object.uid().into())
            .collect();
        for _ in 0..MAX_ROUNDS {
            let is_doomed = |object: &Object| {
                doomed.contains(object.id()) || object.id().is(&["PersistentVolumeClaim", "PersistentVolume"])
            };
            let keys = self.audit.lock().with_dependents(is_doomed, &mut dead);
            if keys.is_empty() {
                break;
            }
            self.remove_keys(&keys).await?;
        }
        Ok(())
    }

    async fn remove_keys(&mut self, keys: &[String]) -> Result<()> {
        let objects = self.audit.lock().forget(keys);
        // Only the API server frees a Service's address and node ports.
        let services = objects.iter().filter(|object| object.id().is(&["Service"]));
        futures::future::join_all(services.map(|service| self.cluster.delete_by_uid(service))).await;
        self.etcd.delete(keys).await?;
        tokio::time::sleep(TICK).await;
        Ok(())
    }
}
