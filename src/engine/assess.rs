//! Assesses resources in rounds, on every core, with a batch of reads between one round and the next.

use std::collections::BTreeSet;
use std::num::NonZero;

use jiff::Timestamp;
use serde_json::Value;

use super::scan::{Scan, Scanner};
use super::select::Selection;
use crate::compare::{self, Assessment, Context, Unchecked};
use crate::desired::census::Census;
use crate::desired::{Desired, family};
use crate::object::Id;
use crate::object::selector::Selector;
use crate::object::store::{Lookup, Need, Scope, Store};
use crate::plan;

/// From this many resources on, whole lists of their children beat reading each, and threads pay for themselves.
const MANY: usize = 32;
const MAX_THREADS: usize = 8;
/// For the deepest objects and expressions. Only what is used is ever mapped.
const STACK_SIZE: usize = 64 << 20;

/// What one round came to.
#[derive(Default)]
struct Round {
    scan: Scan,
    /// Resources that must be assessed again, once these needs are met or a census is taken.
    pending: Vec<Id>,
    needs: BTreeSet<Need>,
    needs_census: bool,
}

impl Scanner<'_> {
    /// For a fleet, lists the resources and the kinds that their profiles give side by side.
    pub(super) async fn prefetch(&self, store: &mut Store, selection: &Selection) {
        let Some(cluster) = self.cluster.filter(|_| !selection.has_labels()) else { return };
        let list = |api_version: &str, kind: &str| {
            let known =
                cluster.catalog.find(api_version, kind).filter(|known| known.namespaced && known.kind != "Secret")?;
            Some(Need::new(&known.api_version, &known.kind, &selection.namespace, Scope::Matching(Selector::default())))
        };
        let mut needs = BTreeSet::new();
        for kind in selection.whole_kinds(&cluster.catalog) {
            let children: Vec<Need> = self
                .profiles
                .for_kind(kind.group(), &kind.kind)
                .flat_map(|profile| profile.usual_kinds())
                .filter_map(|(api_version, kind)| list(api_version, kind))
                .collect();
            if !children.is_empty() && cluster.count(kind, &selection.namespace).await >= Some(MANY) {
                needs.extend(children.into_iter().chain(list(&kind.api_version, &kind.kind)));
            }
        }
        cluster.fill(store, needs).await;
    }

    /// Unless `keeps_all`, a resource that needs no repair keeps only its verdict: a fleet would not fit, parsed.
    pub(super) async fn assess(&self, store: &mut Store, ids: BTreeSet<Id>, keeps_all: bool) -> Scan {
        let (mut scan, mut pending) = (Scan::default(), Vec::from_iter(ids));
        // A few from all over show what the rest will need, which spares most of them a round.
        let mut later = Vec::new();
        if pending.len() > 4 * MANY && self.cluster.is_some() {
            let step = pending.len() / MANY;
            let (first, rest): (Vec<_>, Vec<_>) =
                pending.into_iter().enumerate().partition(|(index, _)| index % step == 0);
            [pending, later] = [first, rest].map(|ids| ids.into_iter().map(|(_, id)| id).collect());
        }
        while !pending.is_empty() {
            let (mut needs, mut needs_census) = (BTreeSet::new(), false);
            for mut round in self.rounds(store, &std::mem::take(&mut pending), keeps_all) {
                scan.assessments.append(&mut round.scan.assessments);
                scan.unchecked.append(&mut round.scan.unchecked);
                pending.append(&mut round.pending);
                needs.append(&mut round.needs);
                needs_census |= round.needs_census;
            }
            if let Some(cluster) = self.cluster {
                cluster.fill(store, needs).await;
            }
            if needs_census {
                self.take_census(store).await;
            }
            if pending.is_empty() {
                pending.append(&mut later);
            }
        }
        scan.assessments.sort_by(|a, b| a.verdict.id.cmp(&b.verdict.id));
        scan
    }

    fn rounds(&self, store: &Store, ids: &[Id], keeps_all: bool) -> Vec<Round> {
        let (census, next) = (self.census.read().clone(), std::sync::atomic::AtomicUsize::new(0));
        let work = || {
            let (store, mut round) = (store.fork(), Round::default());
            while let Some(id) = ids.get(next.fetch_add(1, std::sync::atomic::Ordering::Relaxed)) {
                self.step(id, &store, census.as_deref(), keeps_all, &mut round);
            }
            round
        };
        let cores = if ids.len() < MANY { 1 } else { std::thread::available_parallelism().map_or(1, NonZero::get) };
        std::thread::scope(|scope| {
            // Where no thread can be had, this one does it all.
            let spawn = |_| std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).ok();
            let helpers: Vec<_> = (1..cores.min(MAX_THREADS)).filter_map(spawn).collect();
            let own = work();
            helpers
                .into_iter()
                .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .chain([own])
                .collect()
        })
    }

    fn step(&self, id: &Id, store: &Store, census: Option<&Census>, keeps_all: bool, round: &mut Round) {
        let outcome = match if store.catalog.served(id).is_some() { store.get(id) } else { Lookup::Absent } {
            Lookup::Found(resource) => {
                let Some(desired) = self.desired(&resource, store, census) else {
                    round.needs_census = true;
                    round.needs.append(&mut store.take_needs());
                    return round.pending.push(id.clone());
                };
                Ok(Some(self.assess_with(desired, resource, store, census, keeps_all)))
            }
            Lookup::Absent => {
                let remains =
                    census.filter(|census| census.gone.contains(id)).map(|census| family::remains(id, census));
                Ok(remains
                    .map(|(resource, desired)| self.assess_one(desired, resource, store, keeps_all))
                    .filter(|assessment| !assessment.strays.is_empty()))
            }
            Lookup::Unknown(why) => Err(Unchecked { what: id.to_string(), why }),
        };
        let unmet = store.take_needs();
        match outcome {
            _ if !unmet.is_empty() && self.cluster.is_some() => {
                round.needs.extend(unmet);
                round.pending.push(id.clone());
            }
            Ok(Some(mut assessment)) => {
                if assessment.verdict.findings.is_empty() && !keeps_all && !plan::is_unfinished(&assessment) {
                    (assessment.children, assessment.resource, assessment.masker) = Default::default();
                }
                round.scan.assessments.push(assessment);
            }
            Ok(None) => {}
            Err(unchecked) => round.scan.unchecked.push(unchecked),
        }
    }

    pub(super) fn assess_one(
        &self,
        mut desired: Desired,
        resource: Value,
        store: &Store,
        is_for_repair: bool,
    ) -> Assessment {
        desired.masker.absorb(&self.replaced.read());
        let rewrites = self.rewrites.read();
        let context = Context {
            store,
            shapes: &self.shapes,
            people: &self.people,
            ignore: &self.ignore,
            rewrites: &rewrites,
            now: Timestamp::now(),
            patience: self.patience,
            is_for_repair,
        };
        compare::assess(resource, desired, &context)
    }
}
