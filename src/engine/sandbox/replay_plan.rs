//! Reads the live objects that a preview replays.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde_json::Value;

use super::plan::{Replay, SandboxPlan};
use crate::children::operator::is_named_in_spec;
use crate::engine::scanner::Scanner;
use crate::object::store::Store;
use crate::object::{Id, Object};
use crate::preview::context;
use crate::sandbox::failure::Problem;
use crate::sandbox::setup::Setup;
use crate::sandbox::upgrade;
use crate::twin::inputs;

impl Scanner<'_> {
    /// Makes the plan one for a preview. `manifests` are those of the operator's next release, if there are any.
    pub(crate) async fn add_replay(
        &self,
        plan: &mut SandboxPlan,
        manifests: &[Value],
        store: &mut Store,
    ) -> Result<()> {
        plan.replay = self.answer(store, |store| self.read_replay(plan, store)).await?;
        let secrets = plan.replay.live.iter().map(Object::id).filter(|id| id.is(&["Secret"]));
        let replaced = secrets.filter(|id| !plan.has_real_values || plan.setup.objects.contains_key(id));
        plan.replaced.extend(Vec::from_iter(replaced.cloned()));
        // A child that could not be read is made anew in the sandbox, with other values.
        if !plan.index.has_read("Secret") {
            let namespaces = plan.work.namespaces.keys();
            plan.replaced
                .extend(namespaces.map(|namespace| Id::new("v1", "Secret", namespace, "")));
        }
        if !manifests.is_empty() {
            let group = plan.work.resources[0].id().group();
            let next = upgrade::next(&plan.installation, manifests, group, &store.catalog)?;
            plan.replay.next = Some(Setup::new(&next, &plan.work.workplace(), &store.catalog, &plan.keys)?);
        }
        Ok(())
    }

    fn read_replay(&self, plan: &SandboxPlan, store: &Store) -> Result<Replay, Problem> {
        let work = &plan.work;
        let as_live = |object: &Object| {
            if work.from_file.contains(object.id()) {
                store.get(object.id()).found()
            } else {
                Some(object.clone())
            }
        };
        let mut family: Vec<Object> = work.workplace().objects.into_iter().filter_map(as_live).collect();
        let mut all_inputs: BTreeMap<Id, Vec<Id>> = BTreeMap::new();
        for resource in &work.resources {
            let versions = as_live(resource).into_iter().chain([resource.clone()]);
            let found: Vec<Object> = versions
                .flat_map(|version| inputs::of(&version, &plan.index, store, &self.settings.people))
                .collect();
            let mut ids: Vec<Id> = found.iter().map(|input| input.id().clone()).collect();
            // A Secret that is new in the file is not on the cluster to be found.
            let in_file = work.inputs.iter().filter(|input| work.from_file.contains(input.id()));
            ids.extend(
                in_file
                    .filter(|input| is_named_in_spec(input.name(), resource))
                    .map(|input| input.id().clone()),
            );
            all_inputs.insert(resource.id().clone(), ids);
            family.extend(found);
        }
        // A ConfigMap in the file that no spec names may be one that the operator's code names, for every resource.
        let is_unclaimed = |id: &&Id| work.from_file.contains(id) && all_inputs.values().all(|ids| !ids.contains(id));
        let unclaimed = Vec::from_iter(work.inputs.iter().map(Object::id).filter(is_unclaimed));
        let mut holders = BTreeMap::new();
        for (resource, ids) in &all_inputs {
            let others = ids
                .iter()
                .filter(|id| !all_inputs.contains_key(id))
                .chain(unclaimed.clone());
            holders.insert(resource.clone(), others.chain([resource]).cloned().collect());
        }
        Ok(Replay {
            live: context::of(family, store)?,
            inputs: all_inputs,
            holders,
            next: None,
        })
    }
}

impl SandboxPlan {
    /// The live objects as they go into the sandbox. What the operator's installation has too comes from there.
    pub(super) fn replayed(&self) -> Vec<Value> {
        let live = &self.replay.live;
        let loaded: HashSet<&str> = live.iter().map(Object::uid).collect();
        let own = live
            .iter()
            .filter(|object| !self.setup.objects.contains_key(object.id()));
        let copier = self.copier("replay");
        let stored = |original: &Object| {
            let content = if self.keeps_values_of(original.id()) {
                original.json().clone()
            } else {
                copier.scrubbed(original)
            };
            context::stored(original, content, &loaded)
        };
        own.map(stored).collect()
    }
}
