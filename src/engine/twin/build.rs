//! Builds a twin once: creates the copies, plays the kubelet until the operator is quiet, and reads what it made.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::plan::TwinPlan;
use super::session::Session;
use crate::children::reach::Reach;
use crate::cluster::Mode;
use crate::convention::health::{self, Health};
use crate::engine::state::Stopped;
use crate::mask::withholder::Withholder;
use crate::object::selector::Selector;
use crate::object::unread::Unread;
use crate::object::{Id, Object};
use crate::operator::find;
use crate::twin::copy::Copier;
use crate::twin::family;
use crate::twin::stand_in::{self, Pretence};

const PAUSE: Duration = Duration::from_millis(400);

/// How long the operator must be quiet: once every expected child exists, while only some exist, and while none exists.
/// Operators have been seen to rest for 3 s between two writes, and for 15 s between two phases.
const QUIET_WHEN_COMPLETE: Duration = Duration::from_secs(5);
const QUIET_WHEN_PARTIAL: Duration = Duration::from_secs(20);
const QUIET_WHEN_EMPTY: Duration = Duration::from_secs(45);

/// The result of one build, with Secret values withheld.
pub(super) struct Build {
    /// The resources and their inputs.
    pub copies: Vec<Object>,
    pub children: Vec<Object>,
    /// False if the operator was still at work when the time was up.
    pub is_quiet: bool,
    pub operator_images: Vec<String>,
}

impl Session<'_> {
    /// `expected` are the children to wait for.
    pub(super) async fn build(&self, plan: &TwinPlan, expected: &[Object], title: &str) -> Result<Build> {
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
        let (copies, children) = self.read(plan, &sent).await?;
        let mut withholder = Withholder::new(&copies[copies.len() - 1], copies.iter().chain(&children));
        let users: Vec<&Value> = children.iter().map(Object::json).collect();
        copies
            .iter()
            .for_each(|copy| withholder.masker.learn_named(&copy["spec"], &users));
        let withhold = |objects: Vec<Object>| objects.iter().map(|object| withholder.object(object)).collect();
        let scanner = self.engine.scanner;
        let operators = scanner
            .answer(&mut scanner.empty_store(), |store| {
                find::workloads(plan.resources[0].id(), store)
            })
            .await;
        Ok(Build {
            copies: withhold(copies),
            children: withhold(children),
            is_quiet,
            operator_images: find::images(&operators),
        })
    }

    /// Returns whether the operator went quiet in time.
    async fn settle(&self, plan: &TwinPlan, expected: &[Object]) -> bool {
        let start = Instant::now();
        let mut last_change = Instant::now();
        let mut last_state = BTreeSet::new();
        let mut first_seen: HashMap<String, Instant> = HashMap::new();
        while start.elapsed() < self.engine.timeout && !self.engine.is_interrupted() {
            let survey = self.survey().await;
            let own = self.own(&survey.objects);
            self.stand_in(&own, &mut first_seen).await;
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

    /// Plays the kubelet for one round. A write that fails is tried again in the next round, if it is still needed
    /// then.
    async fn stand_in(&self, own: &[Object], first_seen: &mut HashMap<String, Instant>) {
        let cluster = self.engine.cluster;
        for (api_version, kind) in stand_in::KINDS
            .into_iter()
            .filter(|(_, kind)| own.iter().any(|object| object.id().is(&[kind])))
        {
            let all = cluster
                .list(api_version, kind, "", &Selector::default())
                .await
                .unwrap_or_default();
            for object in self.own(&all) {
                let waited = first_seen
                    .entry(object.uid().into())
                    .or_insert_with(Instant::now)
                    .elapsed();
                let Some(Pretence { create, patch, status }) = stand_in::advance(&object, waited, Timestamp::now())
                else {
                    continue;
                };
                if let Some(volume) = create {
                    drop(cluster.create(&volume, Mode::Real).await);
                }
                if let Some(patch) = patch {
                    drop(cluster.merge(&object, "", patch).await);
                }
                drop(cluster.merge(&object, "/status", json!({"status": status})).await);
            }
        }
    }

    /// The copies as they are now, and their descendants.
    async fn read(&self, plan: &TwinPlan, sent: &[Value]) -> Result<(Vec<Object>, Vec<Object>)> {
        let scanner = self.engine.scanner;
        let mut copies = Vec::new();
        for copy in sent {
            let id = Id::of(copy);
            let Some(stored) = self.engine.cluster.get(&id).await? else {
                bail!(
                    "something on {} has deleted the twin's {id}",
                    self.engine.cluster.context
                )
            };
            // An operator or a webhook may have added to the spec, but the twin must record the spec that was sent.
            let mut json = stored.json().clone();
            if id.is_custom() && !plan.from_file.contains(&id) && !copy["spec"].is_null() {
                json["spec"] = copy["spec"].clone();
            }
            copies.push(stored.with_json(json));
        }
        let mut store = scanner.empty_store();
        scanner.reset_index(Reach::default());
        let index = scanner.index(&mut store).await;
        if let Some(unread) = index
            .unread
            .iter()
            .find(|unread| !matches!(unread.why, Unread::ListForbidden))
        {
            bail!(
                "cannot list {} on {}: {}",
                unread.what,
                self.engine.cluster.context,
                unread.why
            );
        }
        let mut children = scanner
            .answer(&mut store, |store| family::descendants(&copies, &index, store))
            .await;
        children.retain(|child| child.created() > self.record.created());
        Ok((copies, children))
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
