//! Runs the rules of the first look on one resource, after every other source has spoken.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use derive_more::Display;
use parking_lot::RwLock;

use super::census::{Census, SAMPLE};
use super::family::Family;
use super::lead::Leads;
use super::ties::Ties;
use super::wishes::{self, Wish};
use super::{counts, fields, images, leftovers, references, settings, weigh};
use crate::children::index::ChildIndex;
use crate::children::links::is_deliverer;
use crate::expected::child::Extent;
use crate::expected::clue::{Claim, Clue, Weight};
use crate::expected::expectations::{Expectations, SpecCoverage};
use crate::object::store::Store;
use crate::object::{Explanation, Reason};
use crate::object::{Id, Json, Object, Path};
use crate::schema::workload::{self, Rollout};
use crate::source::interface::{IndexNeeded, Source, SourceContext};
use crate::source::ownership::undescribed;

#[derive(Debug, Display)]
#[display("{_0} does not exist, and {_1}")]
struct InputAbsent(String, Reason);

impl Explanation for InputAbsent {}

#[derive(Default)]
pub(crate) struct FirstLook {
    /// By the first resource of a kind and their number. It is worked out once, so a repair goes by what its plan did.
    siblings: RwLock<HashMap<(Id, usize), Arc<Siblings>>>,
}

/// What the resources of one kind agree on.
struct Siblings {
    census: Census,
    ties: Ties,
}

impl Source for FirstLook {
    fn expect(
        &self,
        resource: &Object,
        known: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let (index, store, mut answer) = (context.index()?, context.store, Expectations::default());
        answer.remarks.notes = absent_inputs(resource, known, store);
        if is_wholly_declared(known) {
            return Ok(answer);
        }
        let family = Family::read(resource, index, store);
        let root = part_to_compare(resource);
        let wishes = root.as_ref().map(|root| wishes::of(resource, root)).unwrap_or_default();
        let mut leads = root.map(|root| compare_spec(&family, &root, &wishes)).unwrap_or_default();
        references::required(&family, known, &mut answer.clues);
        if !is_deliverer(resource.id()) {
            leftovers::find(&family, &mut leads.all);
            if let Some(siblings) = self.siblings_of(resource.id(), index, store) {
                siblings.ties.apply(&family, &mut leads);
                siblings.census.missing(&family, &mut answer.clues);
            }
            references::likely(&family, &wishes, &mut answer.clues);
        }
        answer.clues.extend(leads.all.into_iter().map(|lead| weigh::weigh(lead, &family)));
        for clue in answer.clues.iter_mut().filter(|clue| is_settled(clue, known)) {
            clue.weight = Weight::Faint;
        }
        add_children(&family, known, &mut answer);
        leads.compared.sort();
        leads.compared.dedup();
        answer.coverage.compared = leads.compared;
        let has_no_trace =
            known.children.is_empty() && known.linked.is_empty() && known.clues.is_empty() && answer.clues.is_empty();
        answer.coverage.is_childless = has_no_trace && is_childless_by_nature(resource, &wishes, index);
        answer.coverage.has_own_children = !family.members.is_empty() && !is_deliverer(resource.id());
        answer.workloads = family.workloads().into_iter().cloned().collect();
        answer.nested = family.members.into_iter().filter(|(parent, _)| parent != resource.id()).collect();
        Ok(answer)
    }
}

impl FirstLook {
    fn siblings_of(&self, resource: &Id, index: &ChildIndex, store: &Store) -> Option<Arc<Siblings>> {
        let ids = index.of_same_kind(resource);
        if ids.len() < 3 || !index.has_kind_children(resource) {
            return None;
        }
        let key = (ids[0].clone(), ids.len());
        if let Some(known) = self.siblings.read().get(&key) {
            return Some(known.clone());
        }
        let sample: Vec<Object> =
            ids.iter().step_by(ids.len().div_ceil(SAMPLE)).filter_map(|id| store.get(id).found()).collect();
        let families: Vec<Family> = sample.iter().map(|sibling| Family::read(sibling, index, store)).collect();
        // In a fleet, each resource that waits for the same reads would count all the others in vain.
        if store.has_needs() && ids.len() > SAMPLE && families.len() > 1 {
            return None;
        }
        let siblings = Arc::new(Siblings { census: Census::take(ids, index, store), ties: Ties::find(&families) });
        if !store.has_needs() {
            self.siblings.write().insert(key, siblings.clone());
        }
        Some(siblings)
    }
}

/// A written profile says which objects are children. Whatever else they refer to is the user's to supply, so its
/// absence is no drift, though it is worth knowing.
fn absent_inputs(resource: &Object, known: &Expectations, store: &Store) -> Vec<Reason> {
    let mut clues = Vec::new();
    for child in known.children.iter().filter(|child| child.is_declared() && child.hold.is_none()) {
        references::required_by(&child.id, &child.object, resource, store, &mut clues);
    }
    let absent = clues.into_iter().filter(|clue| clue.is_proven() && !known.knows(&clue.object));
    let by_object: BTreeMap<Id, Reason> = absent.map(|clue| (clue.object, clue.evidence)).collect();
    by_object.into_iter().map(|(id, why)| InputAbsent(id.within(resource.namespace()), why).into()).collect()
}

/// Whether a written profile gives the whole of every child, so that no guess could add to it.
fn is_wholly_declared(known: &Expectations) -> bool {
    let is_declared = |id: &Id| {
        known.children.iter().any(|child| child.id.is_same(id) && child.is_declared() && child.extent == Extent::Whole)
    };
    known.coverage.spec == SpecCoverage::Whole && known.linked.iter().all(is_declared)
}

/// A chart does with its values what it likes, so they are compared only while nothing has rendered them.
fn part_to_compare(resource: &Object) -> Option<Path> {
    if !is_deliverer(resource.id()) {
        return Some(Path::dotted("spec"));
    }
    let is_unrendered = (1..resource.generation()).contains(&resource["status"]["observedGeneration"].int());
    is_unrendered.then(|| Path::dotted("spec.values"))
}

fn compare_spec(family: &Family, root: &Path, wishes: &[Wish]) -> Leads {
    let mut leads = Leads::default();
    if family.members.is_empty() {
        return leads;
    }
    images::compare(family, wishes, &mut leads);
    fields::compare(family, wishes, &mut leads);
    counts::compare_replicas(family, wishes, &mut leads);
    counts::compare_schedules(family, wishes, &mut leads);
    // Settings are reported only once the spec has changed, so until then the ConfigMaps need not be read.
    if !family.resource.is_first_generation() {
        settings::compare(family, root, wishes, &mut leads);
    }
    leads
}

/// Whether a profile or a snapshot has answered the question that a suspicion asks. It cannot take away a finding.
fn is_settled(clue: &Clue, known: &Expectations) -> bool {
    let coverage = &known.coverage;
    let overlaps = |field: &Path| clue.from.iter().any(|from| from.overlaps(field));
    let changes = coverage.history.iter().flat_map(|history| &history.spec_changes).map(|change| &change.path);
    let may_have_changed = changes.chain(&coverage.unaccounted).any(overlaps);
    !clue.is_proven()
        && match coverage.spec {
            SpecCoverage::None | SpecCoverage::Rebuilt => false,
            // The profile may have been learned after the child had gone.
            SpecCoverage::Inferred if clue.claim == Claim::Missing => false,
            SpecCoverage::Changes | SpecCoverage::Inferred => !may_have_changed || coverage.inputs.iter().any(overlaps),
            SpecCoverage::Whole => true,
        }
}

/// The children that have to be compared for a clue, or whose pods may be older than their template.
fn add_children(family: &Family, known: &Expectations, answer: &mut Expectations) {
    let is_worth_it = |clue: &&Clue| matches!(clue.claim, Claim::Value(..)) && !matches!(clue.weight, Weight::Faint);
    let mut ids: Vec<Id> = answer.clues.iter().filter(is_worth_it).map(|clue| clue.object.clone()).collect();
    for object in family.workloads() {
        if workload::rollout(object) == Some(Rollout::Never) && !object.is_first_generation() {
            ids.push(object.id().clone());
        }
    }
    for id in ids {
        if !known.knows(&id) && !answer.knows(&id) {
            answer.children.push(undescribed(&id));
        }
    }
}

/// As a ServiceMonitor or an Issuer: no resource of the kind has a child, and its spec asks for no pods.
fn is_childless_by_nature(resource: &Object, wishes: &[Wish], index: &ChildIndex) -> bool {
    let could_have_seen_them = index.read.iter().any(|kind| kind.kind == "Deployment");
    could_have_seen_them
        && !index.has_kind_children(resource.id())
        && !fields::asks_for_pods(wishes)
        && !is_deliverer(resource.id())
}
