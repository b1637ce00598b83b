//! Sends the writes of the stand-in for the kubelet, to a scratch cluster or to a sandbox.

use std::collections::HashMap;
use std::time::Instant;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::json;

use crate::cluster::{Cluster, Mode};
use crate::object::Object;
use crate::twin::stand_in::{self, Addresses, Pretence};

const WRITES_AT_ONCE: usize = 8;

pub(crate) struct Kubelet {
    addresses: Addresses,
    /// By uid.
    first_seen: HashMap<String, Instant>,
}

impl Kubelet {
    pub(crate) fn new(addresses: Addresses) -> Self {
        Self {
            addresses,
            first_seen: HashMap::new(),
        }
    }

    /// Plays one round. A write that fails is tried again in the next round, if it is still needed then.
    pub(crate) async fn play(&mut self, cluster: &Cluster, objects: &[Object]) {
        let mut steps = Vec::new();
        for object in objects {
            if stand_in::KINDS.iter().any(|(_, kind)| object.id().is(&[kind])) {
                let first_seen = self.first_seen.entry(object.uid().into()).or_insert_with(Instant::now);
                let step = stand_in::advance(object, self.addresses, first_seen.elapsed(), Timestamp::now());
                steps.extend(step.map(|step| (object, step)));
            }
        }
        stream::iter(steps)
            .for_each_concurrent(WRITES_AT_ONCE, |(object, step)| pretend(cluster, object, step))
            .await;
    }
}

async fn pretend(cluster: &Cluster, object: &Object, Pretence { create, patch, status }: Pretence) {
    if let Some(volume) = create {
        drop(cluster.create(&volume, Mode::Real).await);
    }
    if let Some(patch) = patch {
        drop(cluster.merge(object, "", patch).await);
    }
    drop(cluster.merge(object, "/status", json!({"status": status})).await);
}
