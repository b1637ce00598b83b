//! Finds a resource's twin, and pairs the twin's children with the live ones.

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;

use derive_more::Display;
use parking_lot::RwLock;

use super::child::Model;
use super::differences;
use super::excuses::{TwinReason, Weakness};
use super::made_up::MadeUp;
use super::pairing::Pairing;
use super::trace::Tracer;
use crate::children::operator::{Operator, is_input, is_named_in_spec};
use crate::convention::health::Health;
use crate::convention::{health, names, spec_edits};
use crate::expected::child::{ExpectedChild, Extent};
use crate::expected::claim::{Claim, Statement};
use crate::expected::excuse::Certainty;
use crate::expected::expectations::{Basis, Expectations, Proposed, Search, SpecChange, SpecCoverage};
use crate::expected::trust::Trust;
use crate::infer::sample::{Sample, SampleChild, is_short_lived};
use crate::object::store::Store;
use crate::object::text::first_few;
use crate::object::unread::{Unchecked, Unread};
use crate::object::{Explanation, Id, Object, Path};
use crate::operator::find;
use crate::schema::pod_spec;
use crate::schema::protected::is_protected;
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
    #[display("the operator has finished a twin of this spec, and made none")]
    FinishedTwinHasNone,
    #[display("it may be kept on purpose, or made only for a running system")]
    MayBeKept,
    #[display("the twin withholds {_0}, so values that come from there may not have been compared")]
    SpecWasReplaced(String),
    #[display("the operator was still waiting in the sandbox, so only what it had built was compared: {_0}")]
    OperatorWasWaiting(String),
    #[display("the sandbox had placeholders for its Secrets, so only what the spec explains counts as drift")]
    SecretsWereReplaced,
    #[display("it holds none of the selected resources")]
    FitsNothing,
}

impl Explanation for TwinNote {}

const MAX_NAMED: usize = 5;

/// This source says nothing unless the user gave a twin.
pub(crate) struct TwinSource {
    twins: Vec<Twin>,
    /// The images of each kind's live operator, by the kind's group and name.
    operators: RwLock<HashMap<(String, String), Vec<String>>>,
}

impl TwinSource {
    pub(crate) fn new(twins: Vec<Twin>) -> Self {
        Self {
            twins,
            operators: RwLock::default(),
        }
    }

    /// Why every difference from this twin is only a suspicion, if there is such a reason.
    fn weakness(&self, twin: &Twin, resource: &Object, store: &Store) -> Option<Weakness> {
        let recorded = &twin.build.operator_images;
        if !recorded.is_empty()
            && let Some(image) = find::other_release(recorded, &self.live_images(resource.id(), store))
        {
            return Some(Weakness::OtherRelease(image.clone()));
        }
        (health::of(resource) == Some(Health::Progressing)).then_some(Weakness::LiveAtWork)
    }

    fn live_images(&self, resource: &Id, store: &Store) -> Vec<String> {
        let key = (resource.group().to_owned(), resource.kind.clone());
        if let Some(known) = self.operators.read().get(&key) {
            return known.clone();
        }
        let images = find::images(&find::workloads(resource, store));
        if !store.has_needs() {
            self.operators.write().insert(key, images.clone());
        }
        images
    }
}

/// A twin of the resource.
struct Match<'a> {
    twin: &'a Twin,
    built_for: Object,
    /// The live state of the objects that the operator reads beside the resource.
    related: Vec<Object>,
    changes: Vec<(Id, SpecChange)>,
    weakness: Option<Weakness>,
}

impl Source for TwinSource {
    fn unused(&self, selected: &[&Id]) -> Vec<Unchecked> {
        let idle = self
            .twins
            .iter()
            .filter(|twin| !selected.iter().any(|id| twin.store.exists(id) == Some(true)));
        idle.map(|twin| Unchecked::described(format!("the twin {}", twin.file), Unread::failed(TwinNote::FitsNothing)))
            .collect()
    }

    fn is_needed(&self, known: &Expectations) -> bool {
        !self.twins.is_empty() && known.search != Search::Pointless
    }

    fn expect(
        &self,
        resource: &Object,
        known: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let index = context.index()?;
        let mut answer = Expectations::default();
        let mut matches: Vec<Match> = self
            .twins
            .iter()
            .filter_map(|twin| Match::find(twin, resource, context))
            .collect();
        for found in &mut matches {
            found.weakness = self.weakness(found.twin, resource, context.store);
        }
        let mut kinds = self.twins.iter().flat_map(|twin| twin.index.resources());
        if matches.is_empty() && kinds.any(|id| id.kind == resource.id().kind) {
            answer.note(TwinNote::NotInTwin);
        }
        let present: Vec<&Id> = index.children(resource).into_iter().map(|child| &child.id).collect();
        // Ask for all the children first. Tracing every value of every child is slow, and would be repeated once the
        // children have been read.
        for found in &matches {
            let built = found
                .twin
                .index
                .children(&found.built_for)
                .into_iter()
                .map(|child| &child.id);
            for id in built
                .chain(present.iter().copied())
                .filter(|id| context.store.catalog.served(id).is_some())
            {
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
        if let Some(found) = matches
            .iter()
            .rfind(|found| !found.changes.is_empty() && found.built_for.owners().is_empty())
        {
            let Pairs { children, lacks, .. } = found.pair(resource, &present, context);
            answer.preview = Some(Proposed {
                changes: found.changes.clone(),
                children,
                lacks,
            });
        }
        Ok(answer)
    }
}

#[derive(Default)]
struct Pairs {
    children: Vec<ExpectedChild>,
    /// Claims about the twin's children with made-up names that have no live counterpart.
    unmatched: Vec<Claim>,
    /// The live children that have no counterpart in the twin.
    lacks: Vec<Id>,
}

impl<'a> Match<'a> {
    fn find(twin: &'a Twin, resource: &Object, context: &SourceContext) -> Option<Self> {
        let built_for = twin.store.get(resource.id()).found()?;
        let mut changes = differences::between(resource, &built_for);
        let mut related = Vec::new();
        for copy in inputs::of(&built_for, &twin.index, &twin.store, context.people) {
            // A Kafka topic names its cluster as a node pool does, but changes none of the cluster's children.
            let is_bystander = copy.id().is_custom()
                && twin.index.children(&copy).is_empty()
                && !is_named_in_spec(copy.name(), &built_for);
            if !is_bystander
                && (copy.id().is_custom() || copy.id().is(&["ConfigMap"]))
                && let Some(live) = context.store.get(copy.id()).found()
            {
                changes.extend(differences::between(&live, &copy));
                if live.id().is_custom() {
                    related.push(live);
                }
            }
        }
        Some(Self {
            twin,
            built_for,
            related,
            changes,
            weakness: None,
        })
    }

    fn add_children(
        &self,
        resource: &Object,
        present: &[&Id],
        known: &Expectations,
        context: &SourceContext,
        answer: &mut Expectations,
    ) {
        let Pairs {
            mut children,
            mut unmatched,
            lacks,
        } = self.pair(resource, present, context);
        if children.is_empty() {
            if !lacks.is_empty() {
                answer.note(TwinNote::TwinIsEmpty);
            }
            return;
        }
        children.retain(|child| !is_better_known(child, known, context.store));
        answer.coverage.inputs = children
            .iter()
            .flat_map(|child| child.inputs_at(&Path::default()))
            .collect();
        answer.coverage.basis = Basis::Twin;
        let withheld = self
            .built_for
            .withheld()
            .paths()
            .iter()
            .filter(|path| path.is_under("spec"));
        let replaced: Vec<String> = withheld.map(Path::to_string).collect();
        let waited_for = self.twin.waited_for(&self.built_for);
        let had_placeholders = self.twin.had_placeholders(&self.built_for);
        let is_faithful = replaced.is_empty() && waited_for.is_none() && !had_placeholders;
        if lacks.is_empty() && is_faithful && !matches!(self.weakness, Some(Weakness::OtherRelease(_))) {
            answer.coverage.spec = SpecCoverage::Rebuilt;
        }
        if let Some(reason) = waited_for {
            answer.note(TwinNote::OperatorWasWaiting(reason.into()));
        }
        if had_placeholders {
            answer.note(TwinNote::SecretsWereReplaced);
        }
        if !replaced.is_empty() {
            answer.note(TwinNote::SpecWasReplaced(
                first_few(replaced.into_iter(), MAX_NAMED).join(", "),
            ));
        }
        if let Some(weakness @ Weakness::OtherRelease(_)) = &self.weakness {
            answer.note(TwinReason::Weak(weakness.clone()));
        }
        let (left_over, others): (Vec<Id>, Vec<Id>) =
            lacks.into_iter().partition(|id| self.may_be_left_over(id, resource));
        if !others.is_empty() {
            let names = first_few(others.iter().map(|id| id.within(resource.namespace())), MAX_NAMED);
            answer.note(TwinNote::TwinLacks(names.join(", ")));
        }
        for id in left_over {
            unmatched.push(Claim::guess(
                id,
                Statement::Unwanted,
                TwinNote::FinishedTwinHasNone,
                Certainty::Suspected(TwinNote::MayBeKept.into()),
            ));
        }
        answer.children = children;
        answer.claims = unmatched;
    }

    /// Whether a live child that the twin lacks may be a leftover. Only a change in the spec can leave a child behind,
    /// and a volume claim is meant to outlive its use.
    fn may_be_left_over(&self, child: &Id, resource: &Object) -> bool {
        let has_changed = self.related.iter().chain([resource]).any(spec_edits::has_been_edited);
        let is_whole = self.twin.has_finished(&self.built_for) && !self.twin.had_placeholders(&self.built_for);
        has_changed && self.weakness.is_none() && is_whole && !is_protected(child)
    }

    fn pair(&self, resource: &Object, present: &[&Id], context: &SourceContext) -> Pairs {
        let store = context.store;
        let mut pairs = Pairs::default();
        let sample = self.twin.sample(&self.built_for, context.shapes, store, context.people);
        let is_preview = !self.changes.is_empty();
        let mut paired = HashSet::new();
        let pairing = Pairing::new(&sample, resource, present, store, is_preview);
        // Whether the children with each key have any counterpart. The first such child takes all the counterparts.
        let mut has_counterparts = HashMap::new();
        let made_up = sample
            .children
            .iter()
            .filter(|child| pairing.is_made_up(child))
            .map(SampleChild::id)
            .collect();
        let model = Model {
            sample: &sample,
            resource,
            made_up: MadeUp::new(made_up, &sample.resource),
            tracer: Tracer::new(&sample.resource),
            related: self.related.iter().map(Tracer::new).collect(),
            is_preview,
            has_finished: self.twin.has_finished(&self.built_for),
            weakness: self.weakness.clone(),
            twin: self.twin,
            used: used_by_pods(&sample, present, store),
        };

        for child in sample
            .children
            .iter()
            .filter(|child| self.follows_spec(&child.object) && store.catalog.served(child.id()).is_some())
        {
            let mut ids = vec![child.id().clone()];
            if model.made_up.has_name_of(child.id()) && store.get(child.id()).is_absent() {
                ids.clear();
                let is_matched = has_counterparts.entry(pairing.key(child)).or_insert_with_key(|key| {
                    ids.extend(pairing.counterparts(key).iter().map(|live| live.id().clone()));
                    !ids.is_empty()
                });
                if !*is_matched {
                    pairs.unmatched.push(nameless(child.id()));
                }
            }
            for id in &ids {
                let is_supplied = store
                    .get(id)
                    .found()
                    .is_some_and(|live| self.is_supplied(&live, resource, context));
                if !is_supplied && paired.insert(id.clone()) {
                    pairs.children.push(model.expected(id, child));
                }
            }
        }
        let paired_series: HashSet<_> = paired.iter().map(names::series_of).collect();
        for live in present
            .iter()
            .filter(|id| !paired.contains(**id))
            .filter_map(|id| store.get(id).found())
        {
            let is_history = names::is_versioned(&live) && paired_series.contains(&names::series_of(live.id()));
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

    /// Whether the child is made from the spec. A grandchild, such as a pod of a pod set, follows the child that
    /// controls it instead.
    fn follows_spec(&self, child: &Object) -> bool {
        child.controller().is_none_or(|owner| {
            self.related
                .iter()
                .chain([&self.built_for])
                .any(|resource| resource.id().kind == owner.kind && resource.name() == owner.name)
        })
    }

    fn is_supplied(&self, live: &Object, resource: &Object, context: &SourceContext) -> bool {
        is_input(
            live,
            resource,
            Operator::find(live, resource, live).as_ref(),
            context.people,
        )
    }
}

/// Whether `child` is absent, and an earlier source has a record of it that is at least as complete as the twin's.
/// A source that has seen the child on this very cluster is surer that the child should exist.
fn is_better_known(child: &ExpectedChild, known: &Expectations, store: &Store) -> bool {
    store.get(&child.id).is_absent()
        && known.children.iter().any(|other| {
            let is_as_whole =
                other.extent == Extent::Whole || (other.extent != Extent::Nothing && child.extent != Extent::Whole);
            other.id == child.id && is_as_whole && other.trust.from_spec >= Trust::Recorded
        })
}

/// The claim that a child is missing, for a twin's child with a made-up name and no live counterpart.
fn nameless(child: &Id) -> Claim {
    let stem = child.name.rsplit_once('-').map_or("", |(stem, _)| stem);
    let certainty = Certainty::suspected(TwinNote::NameMadeUp);
    Claim::guess(
        child.clone(),
        Statement::MissingLike(stem.into()),
        TwinNote::TwinHasOne(stem.into()),
        certainty,
    )
}

/// What the pods of the twin or of the live children use. `None` if there are no pods to go by.
fn used_by_pods(sample: &Sample, present: &[&Id], store: &Store) -> Option<HashSet<Id>> {
    let mut holders: Vec<Object> = sample.children.iter().map(|child| child.object.clone()).collect();
    holders.extend(present.iter().filter_map(|id| store.get(id).found()));
    holders.retain(|object| !pod_spec::template_paths(object).is_empty());
    let references = holders.iter().flat_map(|holder| pod_spec::references(holder));
    (!holders.is_empty()).then(|| references.map(|reference| reference.id).collect())
}
