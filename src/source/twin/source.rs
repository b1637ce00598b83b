//! Finds a resource's twin, and pairs the twin's children with the live ones.

use std::fmt::Debug;

use derive_more::Display;

use super::child::{Model, has_generated_name};
use super::edits;
use crate::children::history;
use crate::children::operator::{Operator, is_input, is_named_in_spec};
use crate::expected::child::{ExpectedChild, Extent};
use crate::expected::clue::{Clue, Weight};
use crate::expected::expectations::{Basis, Expectations, Proposed, Search, SpecChange, SpecCoverage};
use crate::expected::hold;
use crate::expected::trust::Trust;
use crate::infer::changes;
use crate::infer::sample::is_short_lived;
use crate::object::text::first_few;
use crate::object::{Explanation, Id, Object, Path};
use crate::source::interface::{IndexNeeded, Source, SourceContext};
use crate::twin::{Twin, inputs};

#[derive(Debug, Display)]
enum TwinNote {
    #[display("it is not in the twin")]
    NotInTwin,
    #[display("its twin has no children, so nothing was compared with it")]
    TwinIsEmpty,
    #[display("the twin lacks {_0}, which proves nothing")]
    TwinLacks(String),
    #[display("the twin has one, whose name begins with {_0}")]
    TwinHasOne(String),
    #[display("its name is made up, so it may have been for the set-up alone")]
    NameMadeUp,
}

impl Explanation for TwinNote {}

const MAX_NAMED: usize = 5;

/// It has nothing to say unless the user gave a twin.
pub(crate) struct TwinSource(pub Vec<Twin>);

/// A twin of the resource.
struct Match<'a> {
    twin: &'a Twin,
    built_for: Object,
    /// The inputs of the resource, as they are live.
    related: Vec<Object>,
    changes: Vec<(Id, SpecChange)>,
}

impl Source for TwinSource {
    fn is_needed(&self, known: &Expectations) -> bool {
        !self.0.is_empty() && known.search != Search::Pointless
    }

    fn expect(
        &self,
        resource: &Object,
        known: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let index = context.index()?;
        let mut answer = Expectations::default();
        let matches: Vec<Match> = self.0.iter().filter_map(|twin| Match::find(twin, resource, context)).collect();
        let mut kinds = self.0.iter().flat_map(|twin| twin.index.resources());
        if matches.is_empty() && kinds.any(|id| id.kind == resource.id().kind) {
            answer.note(TwinNote::NotInTwin);
        }
        let present: Vec<&Id> = index.children(resource).into_iter().map(|child| &child.id).collect();
        // Tracing every value of every child is slow, and would be done again once these have been read.
        for found in &matches {
            let built = found.twin.index.children(&found.built_for).into_iter().map(|child| &child.id);
            for id in built.chain(present.iter().copied()).filter(|id| context.store.catalog.served(id).is_some()) {
                context.shapes.of(id, context.store);
                context.store.get(id);
            }
        }
        if context.store.has_needs() {
            return Ok(answer);
        }
        if let Some(found) = matches.iter().rfind(|found| found.changes.is_empty()) {
            found.add_children(resource, &present, known, context, &mut answer);
        }
        // A nested resource differs because its parent's operator made it so, and that is reported on the parent.
        if let Some(found) =
            matches.iter().rfind(|found| !found.changes.is_empty() && found.built_for.owners().is_empty())
        {
            let Pairs { children, lacks, .. } = found.pair(resource, &present, context);
            answer.preview = Some(Proposed { changes: found.changes.clone(), children, lacks });
        }
        Ok(answer)
    }
}

#[derive(Default)]
struct Pairs {
    children: Vec<ExpectedChild>,
    /// For the twin's children with made-up names that have no live counterpart.
    unmatched: Vec<Clue>,
    /// The live children that have no counterpart in the twin.
    lacks: Vec<Id>,
}

/// What is other in the twin's copy of an object, apart from what only pauses an operator.
fn changes_to(live: &Object, copy: &Object) -> Vec<(Id, SpecChange)> {
    let pauses = hold::pauses(live);
    let mut found = changes::below(&Path::dotted(if live.id().is_custom() { "spec" } else { "data" }), copy, live);
    found.retain(|change| !hold::is_pause_switch(&change.path) && !pauses.contains(&change.path));
    let reversed =
        |SpecChange { path, before, after }| (live.id().clone(), SpecChange { path, before: after, after: before });
    found.into_iter().map(reversed).collect()
}

impl<'a> Match<'a> {
    fn find(twin: &'a Twin, resource: &Object, context: &SourceContext) -> Option<Self> {
        let built_for = twin.store.get(resource.id()).found()?;
        let (mut changes, mut related) = (changes_to(resource, &built_for), Vec::new());
        for copy in inputs::of(&built_for, &twin.index, &twin.store, context.people) {
            // A topic names its cluster as a node pool does, and changes none of its children.
            let is_bystander = copy.id().is_custom()
                && twin.index.children(&copy).is_empty()
                && !is_named_in_spec(copy.name(), &built_for);
            if !is_bystander
                && (copy.id().is_custom() || copy.id().is(&["ConfigMap"]))
                && let Some(live) = context.store.get(copy.id()).found()
            {
                changes.extend(changes_to(&live, &copy));
                if live.id().is_custom() {
                    related.push(live);
                }
            }
        }
        Some(Self { twin, built_for, related, changes })
    }

    fn add_children(
        &self,
        resource: &Object,
        present: &[&Id],
        known: &Expectations,
        context: &SourceContext,
        answer: &mut Expectations,
    ) {
        let Pairs { mut children, unmatched, lacks } = self.pair(resource, present, context);
        if children.is_empty() {
            if !lacks.is_empty() {
                answer.note(TwinNote::TwinIsEmpty);
            }
            return;
        }
        // A source that has seen the child on this very cluster is surer that it should exist, and may have all of it.
        let is_better_known = |child: &ExpectedChild| {
            let is_as_whole = |other: &ExpectedChild| {
                other.extent == Extent::Whole || (other.extent != Extent::Nothing && child.extent != Extent::Whole)
            };
            context.store.get(&child.id).is_absent()
                && known
                    .children
                    .iter()
                    .any(|other| other.id == child.id && is_as_whole(other) && other.trust.from_spec >= Trust::Recorded)
        };
        children.retain(|child| !is_better_known(child));
        answer.coverage.inputs = children.iter().flat_map(|child| child.inputs_at(&Path::default())).collect();
        answer.coverage.basis = Basis::Twin;
        if lacks.is_empty() {
            answer.coverage.spec = SpecCoverage::Rebuilt;
        } else {
            let names = first_few(lacks.iter().map(|id| id.within(resource.namespace())), MAX_NAMED);
            answer.note(TwinNote::TwinLacks(names.join(", ")));
        }
        (answer.children, answer.clues) = (children, unmatched);
    }

    fn pair(&self, resource: &Object, present: &[&Id], context: &SourceContext) -> Pairs {
        let (store, mut pairs) = (context.store, Pairs::default());
        let sample = self.twin.sample(&self.built_for, context.shapes, store, context.people);
        let model =
            Model { sample: &sample, resource, related: self.related.clone(), is_preview: !self.changes.is_empty() };
        let is_in_twin = |id: &Id| sample.children.iter().any(|child| child.id() == id);
        for child in sample
            .children
            .iter()
            .filter(|child| self.follows_spec(&child.object) && store.catalog.served(child.id()).is_some())
        {
            let stem = child.object.name().rsplit_once('-').map_or("", |(stem, _)| stem);
            let series =
                present.iter().copied().filter(|id| history::is_same_series(child.id(), id) && !is_in_twin(id));
            let mut ids = vec![child.id()];
            if has_generated_name(child, &self.built_for) && store.get(child.id()).is_absent() {
                ids = series.collect();
                if ids.is_empty() {
                    let nameless = Id { name: String::new(), ..child.id().clone() };
                    pairs.unmatched.push(Clue::missing(
                        nameless,
                        TwinNote::TwinHasOne(stem.into()),
                        Weight::Suspected(TwinNote::NameMadeUp.into()),
                    ));
                }
            } else if history::is_versioned(&child.object)
                && series.count() > 0
                && !model.is_preview
                && !edits::has_been_edited(resource)
                && store.get(child.id()).is_absent()
            {
                // With the same spec, another hash in the name comes from the twin's placeholders.
                ids.clear();
            }
            for id in ids {
                let is_supplied = store.get(id).found().is_some_and(|live| self.is_supplied(&live, resource, context));
                if !is_supplied && pairs.children.iter().all(|known| known.id != *id) {
                    pairs.children.push(model.expected(id, child));
                }
            }
        }
        for live in present
            .iter()
            .filter(|id| pairs.children.iter().all(|known| known.id != ***id))
            .filter_map(|id| store.get(id).found())
        {
            let is_history = history::is_versioned(&live)
                && pairs.children.iter().any(|known| history::is_same_series(&known.id, live.id()));
            if self.follows_spec(&live)
                && !is_short_lived(&live)
                && !is_history
                && !self.is_supplied(&live, resource, context)
            {
                pairs.lacks.push(live.id().clone());
            }
        }
        pairs
    }

    /// What another child controls, such as a pod of a pod set, follows that child and not the spec.
    fn follows_spec(&self, child: &Object) -> bool {
        child.controller().is_none_or(|owner| {
            self.related
                .iter()
                .chain([&self.built_for])
                .any(|resource| resource.id().kind == owner.kind && resource.name() == owner.name)
        })
    }

    fn is_supplied(&self, live: &Object, resource: &Object, context: &SourceContext) -> bool {
        is_input(live, resource, Operator::find(live, resource, live).as_ref(), context.people)
    }
}
