//! What one run keeps while it reads and assesses resources.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::RwLock;

use crate::cause::diagnose::Search;
use crate::cause::memory::Memory;
use crate::children::builder::build_index;
use crate::children::index::ChildIndex;
use crate::children::reach::Reach;
use crate::cluster::{Batching, Cluster};
use crate::convention::people::People;
use crate::diff::admission::Rewrites;
use crate::diff::subject::Context;
use crate::expected::expectations::Expectations;
use crate::expected::ignore::Rule;
use crate::mask::Masker;
use crate::object::store::Store;
use crate::object::{Id, Object};
use crate::repair::assessment::Assessment;
use crate::schema::Shapes;
use crate::source::{IndexNeeded, SourceContext, Sources};

/// Load balancers and volumes often take a few minutes to go.
const STUCK_AFTER: Duration = Duration::from_secs(300);

pub(crate) struct Scanner<'a> {
    /// `None` when objects come from files.
    pub cluster: Option<&'a Cluster>,
    pub(super) sources: Sources<'a>,
    pub settings: ScanSettings,
    /// The index of children, which is built when a resource first needs it. A repair goes on with the children that
    /// its scan found.
    index: RwLock<Option<Arc<ChildIndex>>>,
    /// What the index covers.
    reach: RwLock<Reach>,
    pub(super) shapes: Shapes,
    pub(super) rewrites: RwLock<Rewrites>,
    /// The Secret values that a repair has replaced, which a status may go on quoting.
    pub(super) replaced: RwLock<Masker>,

    pub(super) operators: RwLock<Memory>,
    /// Whether the selection names its resources.
    pub(super) is_of_named: AtomicBool,
}

pub(crate) struct ScanSettings {
    pub people: People,
    pub ignore: Vec<Rule>,
    /// The fields that `fix --only` names.
    pub confirmed: RwLock<Vec<Rule>>,
    /// How long an object must have been terminating to be stuck.
    pub stuck_after: Duration,
    pub keep: Keep,
    /// Whether the children of resources that are gone are searched for, even where nothing else needs a search.
    pub always_find_orphans: bool,
    /// Whether to ask why an operator has not acted.
    pub finds_causes: bool,
    /// Whether the report shows each child's readiness and age, and the spec fields that were not compared.
    pub is_verbose: bool,
}

/// Which resources keep their objects once they are assessed. A fleet would not fit in memory, parsed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    Nothing,
    WhatNeedsRepair,
    Everything,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(cluster: Option<&'a Cluster>, sources: Sources<'a>, people: People) -> Self {
        let settings = ScanSettings {
            people,
            ignore: Vec::new(),
            confirmed: RwLock::default(),
            stuck_after: STUCK_AFTER,
            keep: Keep::WhatNeedsRepair,
            always_find_orphans: false,
            finds_causes: false,
            is_verbose: false,
        };
        Self {
            cluster,
            sources,
            settings,
            index: RwLock::default(),
            reach: RwLock::default(),
            shapes: Shapes::default(),
            rewrites: RwLock::default(),
            replaced: RwLock::default(),
            operators: RwLock::default(),
            is_of_named: AtomicBool::default(),
        }
    }

    pub(crate) fn empty_store(&self) -> Store {
        Store::for_cluster(self.cluster.map(|cluster| cluster.catalog.clone()).unwrap_or_default())
    }

    /// Asks again until `question` needs nothing more to be read.
    pub(super) async fn answer<T>(&self, store: &mut Store, question: impl Fn(&Store) -> T) -> T {
        loop {
            let answer = question(store);
            let needs = store.take_needs();
            match self.cluster {
                Some(cluster) if !needs.is_empty() => cluster.fill(store, needs, Batching::Whole).await,
                _ => return answer,
            }
        }
    }

    /// Forgets the index, and says what the next one covers.
    pub(super) fn reset_index(&self, reach: Reach) {
        *self.reach.write() = reach;
        *self.index.write() = None;
    }

    /// Where to search for the children of `resources`, starting from the namespace `home`.
    pub(super) async fn reach_of(&self, store: &mut Store, home: &str, resources: &BTreeSet<Id>) -> Reach {
        // A cluster-scoped resource's children may be anywhere.
        if self.cluster.is_none() || home.is_empty() || resources.iter().any(|id| id.namespace.is_empty()) {
            return Reach::default();
        }
        self.answer(store, |store| follow_all(home, resources, store)).await
    }

    pub(crate) fn into_index(self) -> Option<Arc<ChildIndex>> {
        self.index.into_inner()
    }

    pub(super) fn index_if_built(&self) -> Option<Arc<ChildIndex>> {
        self.index.read().clone()
    }

    pub(super) async fn index(&self, store: &mut Store) -> Arc<ChildIndex> {
        if let Some(index) = self.index_if_built() {
            return index;
        }
        let reach = self.reach.read().clone();
        let index = Arc::new(
            self.answer(store, |store| build_index(store, &reach, &self.settings.people))
                .await,
        );
        *self.index.write() = Some(index.clone());
        index
    }

    pub(super) fn expect(
        &self,
        resource: &Object,
        store: &Store,
        index: Option<&ChildIndex>,
    ) -> Result<Expectations, IndexNeeded> {
        self.sources.expect(
            resource,
            &SourceContext {
                store,
                shapes: &self.shapes,
                people: &self.settings.people,
                index,
            },
        )
    }

    pub(super) fn assess_one(&self, resource: Object, mut expectations: Expectations, store: &Store) -> Assessment {
        expectations.masker.absorb(&self.replaced.read());
        let memory = self.operators.read();
        let search = Search {
            memory: &memory,
            are_named: self.is_of_named.load(Ordering::Relaxed),
            now: self.cluster.map(Cluster::now),
        };
        let context = Context {
            causes: self.settings.finds_causes.then_some(search),
            is_verbose: self.settings.is_verbose,
            store,
            shapes: &self.shapes,
            people: &self.settings.people,
            ignore: &self.settings.ignore,
            confirmed: &self.settings.confirmed.read(),
            rewrites: &self.rewrites.read(),
            now: Timestamp::now(),
            stuck_after: self.settings.stuck_after,
        };
        Assessment::new(resource, expectations, &context)
    }
}

/// The namespace `home`, and the other places where `resources` may have children.
fn follow_all(home: &str, resources: &BTreeSet<Id>, store: &Store) -> Reach {
    let mut reach = Reach::within(home);
    for resource in resources.iter().filter_map(|id| store.get(id).found()) {
        reach.follow(&resource, &store.catalog);
    }
    reach
}
