//! Replays live resources in a sandbox: lets the operator settle, makes the change, and compares.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::host::Host;
use super::plan::SandboxPlan;
use super::session::Sandbox;
use super::settle::Mark;
use crate::cluster::Failure;
use crate::convention::conditions::observed_generation;
use crate::expected::hold;
use crate::mask::withholder::Withholder;
use crate::object::text::first_few;
use crate::object::{Id, Object};
use crate::preview::apply;
use crate::preview::outcome::{self, Comparison, Noise, Outcome, PreviewNote, RefusedWrite};
use crate::preview::state::{self, State};
use crate::sandbox::audit::{Audit, Refusal};
use crate::sandbox::failure::Problem;
use crate::sandbox::setup::Setup;
use crate::sandbox::storage;
use crate::sandbox::waiting::{Observed, Stage};
use crate::twin::family;

const MAX_NAMED: usize = 5;

/// The operator gets what it has asked for and is started again, at most this often.
const MAX_REPEATS: usize = 3;

/// Every resource at one moment, and what was seen on the way there.
#[derive(Clone)]
pub(super) struct Moment {
    pub states: BTreeMap<Id, State>,
    observed: Observed,
}

/// What the server has made of the objects in the user's file.
#[derive(Default)]
struct Applied {
    written: Vec<Object>,
    refused: Vec<RefusedWrite>,
}

pub(crate) struct Previews {
    pub outcomes: Vec<Outcome>,
    pub warnings: Vec<String>,
}

impl Host<'_> {
    pub(crate) async fn preview(&self, plan: &SandboxPlan) -> Result<Previews> {
        self.in_sandbox(plan, async |sandbox| sandbox.preview().await).await
    }
}

impl<'a> Sandbox<'a> {
    async fn preview(&mut self) -> Result<Previews> {
        let loaded = self.states().await?;
        let mut before = self.restart("replaying the live objects").await?;
        let mut noise = Noise::default();
        let has_written = |(id, state): (&Id, &State)| !outcome::written_children(&loaded[id], state).is_empty();
        if before.states.iter().any(has_written) {
            let again = self
                .restart("replaying again, to learn what changes at every turn")
                .await?;
            again
                .states
                .iter()
                .for_each(|(id, state)| noise.add(&before.states[id], state));
            before = again;
        }
        let (after, Applied { written, refused }) = match &self.plan.replay.next {
            Some(next) => (self.upgrade(next).await?, Applied::default()),
            None => self.apply_file(&before).await?,
        };
        self.learn_secrets(&before, &after);
        let mut outcomes = Vec::new();
        for (resource, state) in &after.states {
            let comparison = Comparison {
                before: &before.states[resource],
                after: state,
                noise: &noise,
                masker: &self.masker,
            };
            let mut outcome = comparison.outcome(resource, &written);
            let holders = &self.plan.replay.holders[resource];
            outcome
                .refused
                .extend(refused.iter().filter(|write| holders.contains(&write.object)).cloned());
            // If the server refuses the user's own write, the operator has nothing to do.
            if outcome.refused.is_empty() || !outcome.changes.is_empty() {
                outcome.refused.extend(self.new_refusals(resource, &before, &after));
                outcome.incomplete = self.why_incomplete(&outcome, &before, &after);
            }
            self.add_notes(&mut outcome, &loaded[resource], &before.states[resource]);
            outcomes.push(outcome);
        }
        self.find_not_followed(&mut outcomes, &before, &after).await?;
        Ok(Previews {
            outcomes,
            warnings: std::mem::take(&mut self.warnings),
        })
    }

    /// Starts the operator anew, and waits for it.
    async fn restart(&mut self, doing: &str) -> Result<Moment> {
        let mut repeats = 0;
        loop {
            self.stop_programs().await?;
            self.audit.lock().begin();
            self.start_programs().await?;
            self.host.live.progress.waiting(Some(doing));
            let mark = self.mark_within().await?;
            let observed = self.settle_replay(mark, Stage::ProbablyFinished).await?;
            if repeats == MAX_REPEATS || self.copy_what_was_read().await?.is_empty() {
                return self.moment(observed).await;
            }
            repeats += 1;
        }
    }

    /// `if_unanswered` is the stage for as long as the operator has written nothing: a status that was well before
    /// says nothing of whether the operator has begun.
    async fn settle_replay(&mut self, mark: Mark, if_unanswered: Stage) -> Result<Observed> {
        let resources = &self.plan.replay.holders;
        let stage = |audit: &Audit, _: Duration| {
            let present = audit
                .objects
                .values()
                .filter(|object| resources.contains_key(object.id()));
            match Stage::of(present, true, true) {
                Stage::Finished | Stage::ProbablyFinished if !audit.has_operator_written => if_unanswered,
                stage => stage,
            }
        };
        self.settle(mark, stage).await
    }

    async fn moment(&self, observed: Observed) -> Result<Moment> {
        Ok(Moment {
            states: self.states().await?,
            observed,
        })
    }

    pub(super) async fn states(&self) -> Result<BTreeMap<Id, State>> {
        let scanner = self.scanner();
        let (mut store, index) = self.reader(&scanner).index().await?;
        let all: Vec<Object> = self.audit.lock().objects.values().cloned().collect();
        let holders = &self.plan.replay.holders;
        let states = scanner.answer(&mut store, |store| {
            let state_of = |ids: &Vec<Id>| {
                let found: Vec<Object> = ids.iter().filter_map(|id| store.get(id).found()).collect();
                let mut descendants = family::descendants(&found, &index, store);
                descendants.retain(|child| !self.is_given(child.id()) && !holders.contains_key(child.id()));
                // A claim outlives its StatefulSet.
                let linked = ids.iter().flat_map(|id| self.plan.index.linked_to(id));
                let live =
                    linked.filter_map(|child| self.plan.work.children.iter().find(|live| *live.id() == child.id));
                let claims = state::claims_of(descendants.iter().chain(live), &all);
                descendants.extend(claims);
                State::new(found, descendants, &all)
            };
            holders
                .iter()
                .map(|(resource, ids)| (resource.clone(), state_of(ids)))
                .collect()
        });
        Ok(states.await)
    }

    async fn upgrade(&mut self, next: &'a Setup) -> Result<Moment> {
        self.stop_programs().await?;
        // The old release's webhooks and workloads would be in the way where the new one has none of their names.
        let catalog = &self.host.live.cluster.catalog;
        let keys = |setup: &Setup, is_wanted: &dyn Fn(&Id) -> bool| -> Vec<String> {
            let ids = setup.objects.keys().filter(|id| is_wanted(id));
            ids.map(|id| storage::key_of(id, catalog)).collect()
        };
        self.etcd
            .delete(&keys(self.setup, &|id| !next.objects.contains_key(id)))
            .await?;
        self.audit.lock().forget(&keys(next, &|_| true));
        self.setup = next;
        let installed = tokio::time::timeout(self.host.live.timeout, self.install(&[])).await;
        installed.map_err(|_| Problem::KindsNotServed)??;
        self.restart("waiting for the next release").await
    }

    async fn apply_file(&mut self, before: &Moment) -> Result<(Moment, Applied)> {
        self.host
            .live
            .progress
            .waiting(Some("applying the file, and waiting for the operator"));
        let work = &self.plan.work;
        let mark = self.mark().await?;
        let copier = self.plan.copier("replay");
        let mut applied = Applied::default();
        for object in work
            .originals()
            .iter()
            .filter(|object| work.from_file.contains(object.id()))
        {
            let file = if self.plan.keeps_values_of(object.id()) {
                object.clone()
            } else {
                object.with_json(copier.scrubbed(object))
            };
            match self.apply(&file).await {
                Ok(written) => applied.written.extend(written),
                Err(failure) if failure.code().is_none() => return Err(failure.into()),
                Err(failure) => applied.refused.push(RefusedWrite {
                    object: object.id().clone(),
                    message: failure.masked(&self.masker).to_string(),
                }),
            }
        }
        if applied.written.is_empty() {
            return Ok((before.clone(), applied));
        }
        let mut observed = self.settle_replay(mark, Stage::UnderWay).await?;
        // The new spec may have sent the operator to look for something that the cluster has.
        if !self.copy_what_was_read().await?.is_empty() {
            observed = self
                .restart("starting again, with what the operator has asked for")
                .await?
                .observed;
        }
        Ok((self.moment(observed).await?, applied))
    }

    /// Returns the object as the server has stored it, if it is new or has changed.
    async fn apply(&self, file: &Object) -> Result<Option<Object>, Failure> {
        let Some(present) = self.cluster.get(file.id()).await? else {
            return self
                .create(&apply::with_record(file))
                .await
                .map(|()| Some(file.clone()));
        };
        let patch = apply::patch(file, &present);
        let written = self
            .through_webhooks(async || self.cluster.merge(&present, "", patch.clone()).await)
            .await?;
        Ok(Some(written.object).filter(|written| written.resource_version() != present.resource_version()))
    }

    fn learn_secrets(&mut self, before: &Moment, after: &Moment) {
        for state in before.states.values().chain(after.states.values()) {
            let children: Vec<_> = state.children.values().map(Object::json).collect();
            children.iter().for_each(|child| self.masker.learn(child));
            for holder in state.holders.values() {
                self.masker.learn(holder);
                self.masker.learn_named(&holder["spec"], &children);
            }
        }
        self.secrets_around()
            .iter()
            .for_each(|secret| self.masker.learn(secret));
    }

    /// The operator's writes for this resource that the server has refused since the change, and did not before it.
    fn new_refusals(&self, resource: &Id, before: &Moment, after: &Moment) -> Vec<RefusedWrite> {
        let is_old = |refusal: &&Refusal| {
            let mut earlier = before.observed.refusals.iter();
            earlier.any(|old| old.target == refusal.target && old.message == refusal.message)
        };
        let mut writes = Vec::new();
        for refusal in after.observed.refusals.iter().filter(|refusal| !is_old(refusal)) {
            let object = refusal.target.id(&self.cluster.catalog);
            if state::owners_of(&object, &after.states).contains(&resource) {
                writes.push(RefusedWrite {
                    object,
                    message: self.masker.message(&refusal.message),
                });
            }
        }
        writes
    }

    fn why_incomplete(&self, outcome: &Outcome, before: &Moment, after: &Moment) -> Option<String> {
        let id = &outcome.resource;
        if self
            .replaced
            .iter()
            .any(|secret| id.namespace.is_empty() || secret.namespace == id.namespace)
        {
            return Some(
                "the sandbox had placeholders for Secrets, so the operator may do more with the real ones".into(),
            );
        }
        if !self.deaf.is_empty() {
            return Some("some of the operator's webhooks did not run, and they may change or refuse a write".into());
        }
        let [earlier, later] = [before, after].map(|moment| moment.states[id].holders.get(id));
        // An operator that fails on a refused write has gone as far as it would on the cluster.
        let (resource, observed) = if outcome.refused.is_empty() || !after.observed.is_quiet {
            (later?, &after.observed)
        } else {
            (earlier?, &before.observed)
        };
        let mut shown = Withholder::new(resource, &self.secrets_around())
            .object(resource)
            .json()
            .clone();
        // A status that names no generation, and is as it was, may be from before the change.
        let is_dated = observed_generation(&resource["status"]).is_some()
            || resource
                .conditions()
                .iter()
                .any(|condition| observed_generation(condition).is_some());
        let is_as_it_was = earlier.is_some_and(|earlier| earlier["status"] == resource["status"]);
        let wait = self.wait_of(&resource.with_json(shown.clone()), observed);
        let wait = if wait.is_none() && !is_dated && is_as_it_was {
            shown["status"].take();
            self.wait_of(&resource.with_json(shown), observed)
        } else {
            wait
        };
        wait.map(|wait| format!("the operator was still waiting: {wait}"))
    }

    fn add_notes(&self, outcome: &mut Outcome, loaded: &State, before: &State) {
        let id = &outcome.resource;
        let written = outcome::written_children(loaded, before);
        if !written.is_empty() {
            let names = first_few(written.iter().map(|child| child.within(&id.namespace)), MAX_NAMED);
            outcome.notes.push(PreviewNote::WroteAtStart(names.join(", ")).into());
        }
        let Some(resource) = before.holders.get(id) else {
            return outcome.notes.push(PreviewNote::New.into());
        };
        if !hold::pauses(resource).is_empty() {
            outcome.notes.push(PreviewNote::Paused.into());
        }
        let mut files = self.plan.work.resources.iter();
        let file = files.find(|file| file.id() == id && self.plan.work.from_file.contains(id));
        if apply::last_applied(resource).is_none() && file.is_some_and(|file| apply::leaves_out_fields(file, resource))
        {
            outcome.notes.push(PreviewNote::NeverApplied.into());
        }
    }
}
