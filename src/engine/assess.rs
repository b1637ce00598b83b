//! Assesses resources in rounds, on every core, with a batch of reads between one round and the next.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::scanner::{Keep, Scanner};
use crate::children::index::ChildIndex;
use crate::cluster::Batching;
use crate::object::store::{Lookup, Need, Store};
use crate::object::unread::Unchecked;
use crate::object::{Id, Object, cores};
use crate::repair::assessment::Assessment;
use crate::source::IndexNeeded;
use crate::source::ownership::remains_of;

/// From this many resources on, listing their children is faster than reading each child.
pub(super) const MANY: usize = 32;

#[derive(Default)]
pub(crate) struct Assessed {
    /// Sorted by namespace, kind and name.
    pub assessments: Vec<Assessment>,
    /// The resources that could not be read.
    pub unread: Vec<Unchecked>,
}

/// What one batch of resources came to in one round.
#[derive(Default)]
struct Round {
    assessed: Assessed,
    /// Resources that must be assessed again, once these needs are met and the index is built.
    pending: Vec<Id>,
    needs: BTreeSet<Need>,
    needs_index: bool,
}

impl Scanner<'_> {
    pub(super) async fn assess(&self, store: &mut Store, ids: BTreeSet<Id>, keep: Keep) -> Assessed {
        self.assess_batches(store, self.batches(ids), keep).await
    }

    pub(super) async fn assess_batches(
        &self,
        store: &mut Store,
        batches: Vec<(Vec<Id>, Batching)>,
        keep: Keep,
    ) -> Assessed {
        let mut all = Assessed::default();
        let mut pending = Vec::new();
        for (mut ids, batching) in batches {
            // The few of a sample that need more reads than the others go on with the next batch, which saves round trips.
            let stragglers = if matches!(batching, Batching::Sample(_)) {
                ids.len() / 4
            } else {
                0
            };
            pending.append(&mut ids);
            while pending.len() > stragglers {
                let mut needs = BTreeSet::new();
                let mut needs_index = false;
                for mut round in self.round(store, &std::mem::take(&mut pending), keep) {
                    all.assessments.append(&mut round.assessed.assessments);
                    all.unread.append(&mut round.assessed.unread);
                    pending.append(&mut round.pending);
                    needs.append(&mut round.needs);
                    needs_index |= round.needs_index;
                }
                if pending.len() <= stragglers {
                    break;
                }
                if let Some(cluster) = self.cluster {
                    cluster.fill(store, needs, batching).await;
                }
                if needs_index {
                    self.index(store).await;
                }
            }
        }
        all.assessments.sort_by(|a, b| a.id().cmp(b.id()));
        all
    }

    /// A few resources from all over a fleet go first. They show what the other resources will need, which saves most
    /// resources a round.
    fn batches(&self, ids: BTreeSet<Id>) -> Vec<(Vec<Id>, Batching)> {
        if ids.len() <= 4 * MANY || self.cluster.is_none() {
            return vec![(ids.into_iter().collect(), Batching::Whole)];
        }
        let step = ids.len() / MANY;
        let mut first = Vec::new();
        let mut rest = Vec::new();
        for (position, id) in ids.into_iter().enumerate() {
            if position % step == 0 {
                first.push(id)
            } else {
                rest.push(id)
            }
        }
        vec![(first, Batching::Sample(step)), (rest, Batching::Whole)]
    }

    fn round(&self, store: &Store, ids: &[Id], keep: Keep) -> Vec<Round> {
        let index = self.index_if_built();
        ids.par_chunks(cores::share_of(ids.len()))
            .map(|batch| self.assess_batch(batch, store, index.as_deref(), keep))
            .collect()
    }

    fn assess_batch(&self, batch: &[Id], store: &Store, index: Option<&ChildIndex>, keep: Keep) -> Round {
        let store = store.fork();
        let mut round = Round::default();
        for id in batch {
            self.add_to_round(id, &store, index, keep, &mut round);
        }
        round
    }

    fn add_to_round(&self, id: &Id, store: &Store, index: Option<&ChildIndex>, keep: Keep, round: &mut Round) {
        let lookup = if store.catalog.served(id).is_some() {
            store.get(id)
        } else {
            Lookup::Absent
        };
        let mut assessment = None;
        let mut unread = None;
        let mut needs_index = false;
        match lookup {
            Lookup::Found(resource) => match self.assess_resource(resource, store, index) {
                Ok(done) => assessment = Some(done),
                Err(IndexNeeded) => needs_index = true,
            },
            Lookup::Absent => assessment = index.and_then(|index| self.assess_remains(id, store, index)),
            Lookup::Unknown(why) => unread = Some(Unchecked::object(id, why)),
        }
        let mut needs = store.take_needs();
        if needs_index || (!needs.is_empty() && self.cluster.is_some()) {
            round.needs_index |= needs_index;
            round.needs.append(&mut needs);
            round.pending.push(id.clone());
            return;
        }
        if let Some(assessment) = &mut assessment
            && !keeps_objects(assessment, keep)
        {
            assessment.checked.forget_objects();
        }
        round.assessed.assessments.extend(assessment);
        round.assessed.unread.extend(unread);
    }

    /// Secrets that no source describes are read only when values will be shown, so that copies of the Secrets' values
    /// are masked.
    fn assess_resource(
        &self,
        resource: Object,
        store: &Store,
        index: Option<&ChildIndex>,
    ) -> Result<Assessment, IndexNeeded> {
        let expectations = self.expect(&resource, store, index)?;
        let first = self.assess_one(resource.clone(), expectations, store);
        if !first.shows_values() {
            return Ok(first);
        }
        let family = index.ok_or(IndexNeeded)?;
        let mut secrets = family.secrets_of(&resource, &first.checked.pod_holders());
        // A ConfigMap may hold a password too. The ConfigMaps that were compared have been read already.
        let is_unread_config = |id: &&Id| id.is(&["ConfigMap"]) && first.checked.child(id).is_none();
        secrets.extend(
            family
                .children(&resource)
                .iter()
                .map(|child| &child.id)
                .filter(is_unread_config)
                .cloned(),
        );
        if secrets.is_empty() {
            return Ok(first);
        }
        let mut expectations = self.expect(&resource, store, index)?;
        for secret in secrets.iter().filter_map(|id| store.get(id).found()) {
            expectations.masker.learn(&secret);
        }
        Ok(self.assess_one(resource, expectations, store))
    }

    /// Assesses a resource that no longer exists. `None` if the resource has left nothing behind.
    fn assess_remains(&self, id: &Id, store: &Store, index: &ChildIndex) -> Option<Assessment> {
        if !index.gone.contains(id) {
            return None;
        }
        let remains = self.assess_one(Object::named(id), remains_of(id, index, store), store);
        (remains.has_drift() || !remains.checked.verdict.suspicions.is_empty()).then_some(remains)
    }
}

fn keeps_objects(assessment: &Assessment, keep: Keep) -> bool {
    match keep {
        Keep::Nothing => false,
        Keep::WhatNeedsRepair => assessment.has_drift() || assessment.is_unfinished() || assessment.awaits_dry_run(),
        Keep::Everything => true,
    }
}
