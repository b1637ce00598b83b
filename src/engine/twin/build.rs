//! Builds a twin once: creates the copies, plays the kubelet until the operator is quiet, and reads what it made.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::kubelet::Kubelet;
use super::plan::TwinPlan;
use super::read::{Build, Reader};
use super::session::Session;
use crate::convention::health::{self, Health};
use crate::engine::state::Stopped;
use crate::object::Object;
use crate::object::selector::Selector;
use crate::operator::find;
use crate::twin::copy::Copier;
use crate::twin::family;
use crate::twin::stand_in::{self, Addresses};

const PAUSE: Duration = Duration::from_millis(400);

/// How long the operator must be quiet: once every expected child exists, while only some exist, and while none exists.
/// Operators have been seen to rest for 3 s between two writes, and for 15 s between two phases.
const QUIET_WHEN_COMPLETE: Duration = Duration::from_secs(5);
const QUIET_WHEN_PARTIAL: Duration = Duration::from_secs(20);
const QUIET_WHEN_EMPTY: Duration = Duration::from_secs(45);

/// The result of one build, with Secret values withheld.
pub(super) struct Round {
    pub build: Build,
    /// False if the operator was still at work when the time was up.
    pub is_quiet: bool,
    pub operator_images: Vec<String>,
}

impl Session<'_> {
    /// `expected` are the children to wait for.
    pub(super) async fn build(&self, plan: &TwinPlan, expected: &[Object], title: &str) -> Result<Round> {
        self.confine(&plan.namespaces).await?;
        let originals = plan.originals();
        let related = [plan.children.as_slice(), &plan.used_secrets].concat();
        let copier = Copier::new(&format!("{title}{}", self.record.uid()), &originals, &related);
        let sent: Vec<Value> = originals.iter().map(|original| copier.copy(original)).collect();
        for copy in &sent {
            self.create(copy).await?;
        }
        self.engine
            .progress
            .waiting(Some(&format!("{title}: waiting for the operator")));
        let is_quiet = self.settle(plan, expected).await;
        self.engine.progress.waiting(None);
        ensure!(!self.engine.is_interrupted(), Stopped::Interrupted);
        let scanner = self.engine.scanner;
        let reader = Reader {
            cluster: self.engine.cluster,
            scanner,
        };
        let mut build = reader.read(&sent, &plan.from_file).await?;
        build.children.retain(|child| child.created() > self.record.created());
        let operators = scanner
            .answer(&mut scanner.empty_store(), |store| {
                find::workloads(plan.resources[0].id(), store)
            })
            .await;
        Ok(Round {
            build: build.withheld(&[]),
            is_quiet,
            operator_images: find::images(&operators),
        })
    }

    /// Returns whether the operator went quiet in time.
    async fn settle(&self, plan: &TwinPlan, expected: &[Object]) -> bool {
        let start = Instant::now();
        let mut last_change = Instant::now();
        let mut last_state = BTreeSet::new();
        let mut kubelet = Kubelet::new(Addresses::Loopback);
        while start.elapsed() < self.engine.timeout && !self.engine.is_interrupted() {
            let survey = self.survey().await;
            let own = self.own(&survey.objects);
            self.stand_in(&own, &mut kubelet).await;
            let mut state: BTreeSet<String> = own.iter().filter_map(version_of).collect();
            let mut is_at_work = false;
            for resource in &plan.resources {
                if let Ok(Some(twin)) = self.engine.cluster.get(resource.id()).await {
                    state.insert(format!("{:?}", health::phases(&twin)));
                    is_at_work |= health::of(&twin) == Some(Health::Progressing);
                }
            }
            if state != last_state {
                last_state = state;
                last_change = Instant::now();
            }
            let quiet = if !own.iter().any(|object| self.ledger.borrow().is_by_operator(object)) {
                QUIET_WHEN_EMPTY
            } else if is_at_work
                || expected.is_empty()
                || !family::not_built(expected, &own, &plan.resources[0]).is_empty()
            {
                QUIET_WHEN_PARTIAL
            } else {
                QUIET_WHEN_COMPLETE
            };
            if last_change.elapsed() >= quiet {
                return true;
            }
            tokio::time::sleep(PAUSE).await;
        }
        last_change.elapsed() >= QUIET_WHEN_COMPLETE.min(self.engine.timeout / 2)
    }

    async fn stand_in(&self, own: &[Object], kubelet: &mut Kubelet) {
        let cluster = self.engine.cluster;
        for (api_version, kind) in stand_in::KINDS
            .into_iter()
            .filter(|(_, kind)| own.iter().any(|object| object.id().is(&[kind])))
        {
            let all = cluster
                .list(api_version, kind, "", &Selector::default())
                .await
                .unwrap_or_default();
            kubelet.play(cluster, &self.own(&all)).await;
        }
    }
}

/// A text that changes when the operator writes more than the object's status. `None` for kinds that are renewed all
/// the time.
fn version_of(object: &Object) -> Option<String> {
    let version = match object.generation() {
        _ if object.id().is(&["Lease", "Endpoints", "EndpointSlice"]) => return None,
        0 => object.resource_version().into(),
        generation => format!("{generation}{}", object.labels()),
    };
    Some(format!("{} {version}", object.uid()))
}
