//! Asks each source in turn what a resource's children should be. For each child, the first that knows it decides.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::scan::Scanner;
use super::select::Selection;
use crate::compare::Assessment;
use crate::desired::census::Census;
use crate::desired::{Desired, family, records};
use crate::object::Id;
use crate::object::store::{Lookup, Store};

impl Scanner<'_> {
    /// Starts afresh, and settles where children are searched for. A cluster-scoped resource's may be anywhere.
    pub(super) fn survey(&self, resources: &BTreeSet<Id>, selection: &Selection) {
        let is_local = self.cluster.is_some() && resources.iter().all(|id| !id.namespace.is_empty());
        *self.reach.write() = if is_local { selection.namespace.clone() } else { String::new() };
        *self.census.write() = None;
    }

    /// Once for each survey.
    pub(super) async fn take_census(&self, store: &mut Store) -> Arc<Census> {
        if let Some(taken) = self.census.read().clone() {
            return taken;
        }
        let reach = self.reach.read().clone();
        let census = Arc::new(self.answer(store, |store| Census::take(store, &reach, &self.people)).await);
        *self.census.write() = Some(census.clone());
        census
    }

    /// `None` if that takes a census, and there is none yet.
    pub(super) fn desired(&self, resource: &Value, store: &Store, census: Option<&Census>) -> Option<Desired> {
        let mut desired = self.profiles.desired(resource, store);
        let is_settled = desired.is_described
            || desired.is_undecided
            || !desired.own.outdated_crd.is_empty()
            || !desired.unchecked.is_empty();
        if desired.holds.is_empty() && (!is_settled || self.since.is_some()) {
            let census = census?;
            self.since
                .iter()
                .for_each(|since| since.add(resource, census, store, &self.shapes, &self.people, &mut desired));
            records::add(resource, census, store, &self.people, &mut desired);
            family::add(resource, census, store, &mut desired);
        }
        Some(desired)
    }

    /// Secrets that no source describes are read only when values will be shown, so that copies of theirs are masked.
    pub(super) fn assess_with(
        &self,
        mut desired: Desired,
        resource: Value,
        store: &Store,
        census: Option<&Census>,
        is_for_repair: bool,
    ) -> Assessment {
        let Some(census) = census.filter(|_| !desired.family.is_empty()) else {
            return self.assess_one(desired, resource, store, is_for_repair);
        };
        let first = self.assess_one(desired.clone(), resource, store, is_for_repair);
        if first.verdict.changes.is_empty()
            && first.verdict.findings.iter().all(|finding| finding.live.is_none() && finding.desired.is_none())
        {
            return first;
        }
        for id in family::secrets(&first.resource, census) {
            if let Lookup::Found(secret) = store.get(&id) {
                desired.masker.learn(&secret);
            }
        }
        self.assess_one(desired, first.resource, store, is_for_repair)
    }
}
