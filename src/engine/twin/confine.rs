//! Makes the twin's namespaces, and proves by dry run that no pod can start.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::session::Session;
use crate::cluster::{Failure, Mode, RetryBudget};
use crate::engine::state::Stopped;
use crate::object::Id;
use crate::twin::{guard, ledger};

/// A new policy takes a second or two to apply.
const PATIENCE: Duration = Duration::from_secs(30);

impl Session<'_> {
    pub(super) async fn confine(&self, namespaces: &BTreeMap<String, Value>) -> Result<()> {
        let cluster = self.engine.cluster;
        for object in guard::policy() {
            let created = cluster.apply(&object, Mode::Real).await;
            created.with_context(|| {
                format!(
                    "cannot keep pods from running on {}, so nothing was copied",
                    cluster.context
                )
            })?;
        }
        for (name, labels) in namespaces {
            self.create(&guard::namespace(name, labels)).await?;
            // Without this ServiceAccount, the probe pod would be refused before it reached the guard.
            self.create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}})).await?;
        }
        let mut places: Vec<&str> = namespaces.keys().map(String::as_str).collect();
        if places.is_empty() {
            places.push("default");
        }
        for namespace in places {
            let is_proven = self
                .engine
                .poll("proving that no pod can start", PATIENCE, async || {
                    self.is_confined(namespace).await
                })
                .await;
            ensure!(!self.engine.is_interrupted(), Stopped::Interrupted);
            ensure!(
                is_proven,
                "{} does not refuse to start a pod in {namespace}, so nothing was copied; see whether its admission plugins are switched off",
                cluster.context
            );
        }
        Ok(())
    }

    async fn is_confined(&self, namespace: &str) -> bool {
        let cluster = self.engine.cluster;
        let pod = guard::probe_pod(namespace);
        let created = cluster.create(&pod, Mode::DryRun).await;

        let bound = cluster.bind(&Id::of(&pod), guard::NAME, Mode::DryRun).await;
        [created, bound]
            .into_iter()
            .all(|answer| answer.is_err_and(|failure| failure.is_by_policy(guard::NAME)))
    }

    /// Lets pods run again, and unlocks the cluster. Nothing of the twin may be left when this is called.
    pub(super) async fn release(&self) -> Result<()> {
        let mut ids: Vec<Id> = guard::policy().iter().rev().map(Id::of).collect();
        ids.push(ledger::id());
        for id in ids {
            let mut budget = RetryBudget::for_writes();
            while let Err(failure) = self.remove(&id).await {
                if !budget.allows_retry(&failure).await {
                    return Err(failure)
                        .with_context(|| format!("cannot remove {id} from {}", self.engine.cluster.context));
                }
            }
        }
        Ok(())
    }

    async fn remove(&self, id: &Id) -> Result<(), Failure> {
        match self.engine.cluster.get(id).await? {
            Some(object) if ledger::is_ours(&object) => self.engine.cluster.delete_by_uid(&object).await.map(drop),
            _ => Ok(()),
        }
    }
}
