//! Finds the changed spec fields that an update has not followed, by comparing fresh builds with and without each.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use super::replay::Moment;
use super::session::Sandbox;
use super::twin::Round;
use crate::expected::expectations::SpecChange;
use crate::expected::hold;
use crate::object::edit::{self, Edit};
use crate::object::{Id, Object};
use crate::preview::followed::Builds;
use crate::preview::outcome::{self, Outcome, PreviewNote};
use crate::preview::state::State;
use crate::twin::{copy, stability};

/// Each field of a resource takes a build of its own.
const MAX_FIELDS: usize = 12;

/// A resource whose spec has changed.
struct Subject<'a> {
    outcome: &'a mut Outcome,
    changes: Vec<SpecChange>,
    /// The resource and the custom resources that the operator reads with it, as they are after the change.
    family: BTreeMap<Id, Object>,
}

type States = BTreeMap<Id, State>;

impl Sandbox<'_> {
    /// This takes the replayed objects out of the sandbox, so it comes last.
    pub(super) async fn find_not_followed(
        &mut self,
        outcomes: &mut [Outcome],
        before: &Moment,
        after: &Moment,
    ) -> Result<()> {
        // Resources that share nothing are built side by side.
        let mut batches: Vec<Vec<Subject>> = Vec::new();
        for subject in outcomes
            .iter_mut()
            .filter_map(|outcome| self.subject(outcome, before, after))
            .collect::<Vec<_>>()
        {
            let is_apart = |other: &Subject| other.family.keys().all(|id| !subject.family.contains_key(id));
            match batches.iter_mut().find(|batch| batch.iter().all(is_apart)) {
                Some(batch) => batch.push(subject),
                None => batches.push(vec![subject]),
            }
        }
        for batch in batches {
            let doing = "building afresh, to see which fields the update has followed";
            self.host.live.progress.waiting(Some(doing));
            let builds = self.build_afresh(&batch).await?;
            for subject in batch {
                subject.judge(&builds, before, after);
            }
        }
        Ok(())
    }

    /// An operator that is waiting looks like one that ignores a field, so an incomplete preview is no subject.
    fn subject<'a>(&self, outcome: &'a mut Outcome, before: &Moment, after: &Moment) -> Option<Subject<'a>> {
        let id = &outcome.resource;
        let [earlier, later] = [before, after].map(|moment| moment.states[id].holders.get(id));
        let mut changes = outcome::changes_of(earlier?, later?);
        changes.retain(|change| change.path.is_under("spec") && !hold::is_pause_switch(&change.path));
        changes.retain(|change| {
            outcome
                .changes
                .iter()
                .any(|in_file| in_file.object == *id && in_file.path == change.path)
        });
        let is_paused = !hold::pauses(later?).is_empty();
        if changes.is_empty() || is_paused || outcome.incomplete.is_some() {
            return None;
        }
        let inputs = &self.plan.replay.inputs[id];
        let mut family: BTreeMap<Id, Object> = after.states.values().flat_map(|state| state.holders.clone()).collect();
        family.retain(|other, _| other.is_custom() && (other == id || inputs.contains(other)));
        Some(Subject {
            outcome,
            changes,
            family,
        })
    }

    /// Two builds of the new specs, and then one for each position in the lists of changes, with that change undone.
    async fn build_afresh(&mut self, batch: &[Subject<'_>]) -> Result<Vec<States>> {
        let most = batch
            .iter()
            .map(|subject| subject.changes.len())
            .max()
            .unwrap_or_default();
        let mut present = self.states().await?;
        let expected = children_in(&present, batch);
        let mut first: Option<Round> = None;
        let mut builds = Vec::new();
        for undone in [None, None].into_iter().chain((0..most.min(MAX_FIELDS)).map(Some)) {
            let holders = present.values().flat_map(|state| state.holders.values());
            let custom: Vec<Object> = holders.filter(|holder| holder.id().is_custom()).cloned().collect();
            let children: Vec<Object> = present
                .values()
                .flat_map(|state| state.children.values().cloned())
                .collect();
            self.remove(&custom, &children).await?;
            let copies = batch.iter().flat_map(|subject| subject.copies(undone)).collect();
            let round = self.build(copies, &expected, first.as_ref()).await?;
            first.get_or_insert(round);
            present = self.states().await?;
            builds.push(present.clone());
        }
        Ok(builds)
    }
}

fn children_in(states: &States, batch: &[Subject]) -> Vec<Object> {
    let own = batch.iter().map(|subject| &states[&subject.outcome.resource]);
    own.flat_map(|state| state.children.values().cloned()).collect()
}

impl Subject<'_> {
    fn copies(&self, undone: Option<usize>) -> Vec<Value> {
        let change = undone.and_then(|position| self.changes.get(position));
        let undo = change.map(|change| Edit::to(change.path.clone(), change.before.as_ref()));
        let copy = |(id, object): (&Id, &Object)| {
            edit::apply(
                &copy::fresh(object),
                undo.iter().filter(|_| *id == self.outcome.resource),
            )
        };
        self.family.iter().map(copy).collect()
    }

    fn judge(self, builds: &[States], before: &Moment, after: &Moment) {
        let id = self.outcome.resource.clone();
        let children = |build: usize| -> Vec<Object> {
            let state = builds.get(build).map(|states| &states[&id]);
            state
                .into_iter()
                .flat_map(|state| state.children.values().cloned())
                .collect()
        };
        let with_field = stability::merge(&children(0), &children(1));
        let spec = self.family[&id]["spec"].to_string();
        let mut untried = Vec::new();
        for (position, change) in self.changes.iter().enumerate() {
            let builds = Builds {
                with_field: &with_field,
                without_field: &children(position + 2),
                spec: &spec,
            };
            // A webhook may refuse the old value beside the other new ones.
            if builds.with_field.is_empty() || builds.without_field.is_empty() {
                if !self.outcome.shows_value_of(&change.path) {
                    untried.push(change.path.to_string());
                }
            } else if builds.is_not_followed(&before.states[&id], &after.states[&id]) {
                self.outcome.not_followed.push(change.path.clone());
            }
        }
        if !untried.is_empty() {
            self.outcome
                .notes
                .push(PreviewNote::NotTried(untried.join(", ")).into());
        }
    }
}
