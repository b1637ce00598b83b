//! What the garbage collector would delete along with an object.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Engine;
use crate::cluster::Failure;
use crate::object::selector::Selector;
use crate::object::text::count;
use crate::object::{Id, Json};

/// What no write may delete, even by cascade. Only a cluster-scoped object can own any but the first.
const PROTECTED: [(&str, &str); 4] = [
    ("v1", "PersistentVolumeClaim"),
    ("v1", "PersistentVolume"),
    ("v1", "Namespace"),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
];

/// What workloads make.
const MADE_BY_WORKLOADS: [(&str, &str); 4] =
    [("v1", "Pod"), ("apps/v1", "ReplicaSet"), ("apps/v1", "ControllerRevision"), ("batch/v1", "Job")];

const MAX_LISTED: usize = 10;

impl Engine<'_> {
    /// A claim, volume, namespace or CRD that hangs from `object`, through any number of owners.
    pub(super) async fn protected_dependent(&self, object: &Value) -> Result<Option<Id>, Failure> {
        let namespace = object["metadata"]["namespace"].text();
        let mut seen = BTreeSet::new();
        for (api_version, kind) in &PROTECTED[..if namespace.is_empty() { PROTECTED.len() } else { 1 }] {
            for protected in self.cluster.list(api_version, kind, namespace, &Selector::default()).await? {
                let id = Id::of(&protected);
                let mut owners = protected.owners().to_vec();
                while let Some(owner) = owners.pop() {
                    if owner["uid"] == object.uid() {
                        return Ok(Some(id));
                    }
                    let group = crate::object::id::group_of(owner["apiVersion"].text());
                    let kind = self.cluster.catalog.in_group(group, owner["kind"].text());
                    if let Some(kind) = kind.filter(|_| seen.insert(owner["uid"].plain())) {
                        let parent = self
                            .cluster
                            .get(&Id::new(&kind.api_version, &kind.kind, &id.namespace, owner["name"].text()))
                            .await?;
                        owners.extend(parent.unwrap_or_default().owners().iter().cloned());
                    }
                }
            }
        }
        Ok(None)
    }

    /// What would be deleted with `object`, in words, if anything would or might.
    pub(super) async fn cascade(&self, object: &Value) -> Option<String> {
        let (dependents, unread) =
            self.scanner.answer(&mut self.scanner.empty_store(), |store| store.dependents(object)).await;
        let namespace = object["metadata"]["namespace"].text();
        let mut names: Vec<String> =
            dependents.iter().take(MAX_LISTED).map(|dependent| Id::of(dependent).within(namespace)).collect();
        names.extend((dependents.len() > MAX_LISTED).then(|| format!("{} more", dependents.len() - MAX_LISTED)));
        names.extend(
            (!unread.is_empty())
                .then(|| format!("whatever it owns of the {} that could not be listed", count(unread.len(), "kind"))),
        );
        (!names.is_empty()).then(|| format!("these are deleted with it: {}", names.join(", ")))
    }

    /// The pods, ReplicaSets, revisions and Jobs that `workload` owns.
    pub(super) async fn made_by(&self, workload: &Value) -> Result<Vec<Value>, Failure> {
        let mut owned = Vec::new();
        for (api_version, kind) in MADE_BY_WORKLOADS {
            let all = self
                .cluster
                .list(api_version, kind, workload["metadata"]["namespace"].text(), &Selector::default())
                .await?;
            owned.extend(all.into_iter().filter(|object| object.is_owned_by(workload)));
        }
        Ok(owned)
    }
}
