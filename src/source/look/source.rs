//! Runs the rules of the first look on one resource, after every other source has spoken.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use derive_more::Display;

use super::family::Family;
use super::observation::Observations;
use super::rules::sibling_child::{SiblingChildren, sample};
use super::rules::sibling_copy::NoCopy;
use super::rules::sibling_value::SiblingValues;
use super::rules::{
    field, image, mentioned, reference, replicas, schedule, selector, setting, sibling_copy, sub_path, switch, version,
};
use super::spec_fields::{self, SpecField};
use super::weigh;
use crate::children::index::ChildIndex;
use crate::children::links::is_deliverer;
use crate::convention::health::{self, Health};
use crate::convention::spec_edits;
use crate::expected::child::{ExpectedChild, Extent};
use crate::expected::claim::{Claim, Statement};
use crate::expected::excuse::Certainty;
use crate::expected::expectations::{Coverage, Expectations, SpecCoverage};
use crate::object::answers::Answers;
use crate::object::store::Store;
use crate::object::{Explanation, Id, Json, Object, Path, Reason};
use crate::schema::progress;
use crate::schema::workload::{self, Rollout};
use crate::source::interface::{IndexNeeded, Source, SourceContext};
use crate::source::ownership::undescribed;

#[derive(Debug, Display)]
#[display("{_0} does not exist, and {_1}")]
struct InputAbsent(String, Reason);

impl Explanation for InputAbsent {}

#[derive(Debug, Display)]
#[display("the profile or the snapshot shows that this is as it should be")]
struct SettledByOtherSource;

impl Explanation for SettledByOtherSource {}

/// What the resources of one kind in one namespace agree on is counted once, so a repair goes by what its plan did.
#[derive(Default)]
pub(crate) struct FirstLook {
    siblings: Answers<Siblings>,
    values: Answers<SiblingValues>,
}

struct Siblings {
    children: SiblingChildren,
    /// Whether the sample's specs differ. If they do not, no child can be seen to follow a field.
    do_specs_vary: bool,
}

impl Source for FirstLook {
    fn expect(
        &self,
        resource: &Object,
        known: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let index = context.index()?;
        let mut answer = Expectations::default();
        answer.remarks.notes = absent_inputs(resource, known, context.store);
        if is_wholly_declared(known) {
            return Ok(answer);
        }
        let family = Family::read(resource, index, context.store);
        let root = part_to_compare(resource);
        let fields = root
            .as_ref()
            .map(|root| spec_fields::of(&family, root))
            .unwrap_or_default();
        let mut seen = root
            .map(|root| compare_spec(&family, &root, &fields))
            .unwrap_or_default();
        let mut claims = reference::find(&family, known);
        let mut copies = Vec::new();
        if !is_deliverer(resource.id()) {
            if let Some(siblings) = self.siblings_of(resource.id(), index, context.store) {
                // Among specs that are all the same, the siblings can only bear out what has been seen already.
                if siblings.do_specs_vary || !seen.all.is_empty() {
                    let values = self.values_of_siblings(resource.id(), index, context.store);
                    values.compare(&family, &mut seen);
                }
                let missing = siblings.children.find_missing(&family);
                for copy in copies_of(&missing, &siblings.children, resource, known, context) {
                    match copy {
                        Ok(child) => copies.push(child),
                        Err(why) => answer.note(why),
                    }
                }
                claims.extend(missing);
            }
            claims.extend(mentioned::find(&family));
            claims.extend(selector::find(&family, &fields));
        }
        // The settings of a Service that is gone would be pressed on the Services that are left.
        if claims
            .iter()
            .any(|claim| claim.is_missing() && claim.object.is(&["Service"]))
        {
            seen.all.retain(|observation| !observation.child.id().is(&["Service"]));
        }
        claims.extend(weigh::weigh(seen.all, &family));
        for claim in claims.iter_mut().filter(|claim| is_settled(claim, &known.coverage)) {
            claim.certainty = Certainty::dismissed(SettledByOtherSource);
        }
        answer.children = children_to_compare(&family, &claims)
            .into_iter()
            .filter(|id| !known.knows(id))
            .map(undescribed)
            .chain(copies)
            .collect();
        let has_no_trace =
            known.children.is_empty() && known.linked.is_empty() && known.claims.is_empty() && claims.is_empty();
        answer.claims = claims;
        answer.coverage.compared = seen.compared.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
        answer.coverage.is_childless = has_no_trace && is_childless_by_nature(resource, &fields, index);
        answer.coverage.has_own_children = !family.members.is_empty() && !is_deliverer(resource.id());
        answer.workloads = family.workloads().into_iter().cloned().collect();
        answer.nested = family
            .members
            .into_iter()
            .filter(|(parent, _)| parent != resource.id())
            .collect();
        Ok(answer)
    }
}

/// Describes the missing children that the siblings prove, and that no other source knows. An operator that is at work
/// may be about to make them.
fn copies_of(
    missing: &[Claim],
    siblings: &SiblingChildren,
    resource: &Object,
    known: &Expectations,
    context: &SourceContext,
) -> Vec<Result<ExpectedChild, NoCopy>> {
    let mut copies = Vec::new();
    for claim in missing.iter().filter(|claim| claim.is_proven()) {
        if !known.knows(&claim.object) && health::of(resource) != Some(Health::Progressing) {
            let examples = siblings.examples_of(&claim.object, resource.id());
            copies.extend(sibling_copy::describe(&claim.object, resource, examples, context));
        }
    }
    copies
}

/// The rules that compare the spec with the children.
fn compare_spec(family: &Family, root: &Path, fields: &[SpecField]) -> Observations {
    let mut seen = Observations::default();
    if family.members.is_empty() {
        return seen;
    }
    for rule in [
        image::compare,
        version::compare,
        field::compare,
        replicas::compare,
        schedule::compare,
    ] {
        rule(family, fields, &mut seen);
    }
    // These rules find nothing in a spec that has never changed, so their objects need not be read until then.
    if spec_edits::has_been_edited(family.resource) {
        setting::compare(family, root, fields, &mut seen);
        if !is_deliverer(family.resource.id()) {
            switch::find(family, &mut seen);
            sub_path::find(family, &mut seen);
        }
    }
    seen
}

impl FirstLook {
    fn siblings_of(&self, resource: &Id, index: &ChildIndex, store: &Store) -> Option<Arc<Siblings>> {
        let ids = index.siblings(resource);
        if ids.len() < 3 || !index.has_kind_children(resource) {
            return None;
        }
        Some(self.siblings.get(key_of(ids), store, |store| {
            let sample = sample_of(ids, store);
            Siblings {
                children: SiblingChildren::count(ids, index, store),
                do_specs_vary: sample.iter().any(|sibling| sibling["spec"] != sample[0]["spec"]),
            }
        }))
    }

    fn values_of_siblings(&self, resource: &Id, index: &ChildIndex, store: &Store) -> Arc<SiblingValues> {
        let ids = index.siblings(resource);
        self.values.get(key_of(ids), store, |store| {
            let sample = sample_of(ids, store);
            let families = sample.iter().map(|sibling| Family::read(sibling, index, store));
            SiblingValues::find(&families.collect::<Vec<_>>())
        })
    }
}

fn key_of(siblings: &[Id]) -> String {
    format!("{} {} {}", siblings[0].api_version, siblings[0], siblings.len())
}

fn sample_of(siblings: &[Id], store: &Store) -> Vec<Object> {
    sample(siblings).filter_map(|id| store.get(id).found()).collect()
}

/// A written profile says which objects are children. Whatever else they refer to is the user's to supply, so its
/// absence is no drift, though it is worth knowing.
fn absent_inputs(resource: &Object, known: &Expectations, store: &Store) -> Vec<Reason> {
    let declared = known
        .children
        .iter()
        .filter(|child| child.is_declared() && child.hold.is_none());
    let claims = declared.flat_map(|child| reference::required_by(&child.id, &child.object, resource, store));
    let absent = claims.filter(|claim| claim.is_proven() && !known.knows(&claim.object));
    let by_object: BTreeMap<Id, Reason> = absent
        .filter_map(|claim| Some((claim.object, claim.grounds.evidence.clone()?)))
        .collect();
    by_object
        .into_iter()
        .map(|(id, why)| InputAbsent(id.within(resource.namespace()), why).into())
        .collect()
}

/// Whether a written profile gives the whole of every child, so that no guess could add to it.
fn is_wholly_declared(known: &Expectations) -> bool {
    let whole = known
        .children
        .iter()
        .filter(|child| child.is_declared() && child.extent == Extent::Whole);
    known.coverage.spec == SpecCoverage::Whole
        && known
            .linked
            .iter()
            .all(|id| whole.clone().any(|child| child.id.is_same(id)))
}

/// A chart does with its values what it likes, so they are compared only while nothing has rendered them.
fn part_to_compare(resource: &Object) -> Option<Path> {
    if !is_deliverer(resource.id()) {
        return Some(Path::dotted("spec"));
    }
    let is_unrendered = (1..resource.generation()).contains(&resource["status"]["observedGeneration"].int());
    is_unrendered.then(|| Path::dotted("spec.values"))
}

/// Whether a profile or a snapshot has answered the question that a suspicion asks. Neither can take away a finding.
fn is_settled(claim: &Claim, coverage: &Coverage) -> bool {
    let overlaps = |field: &Path| claim.inputs.iter().any(|from| from.overlaps(field));
    let changes = coverage
        .history
        .iter()
        .flat_map(|history| &history.spec_changes)
        .map(|change| &change.path);
    let may_have_changed = changes.chain(&coverage.unaccounted).any(overlaps);
    match (&claim.statement, coverage.spec) {
        _ if !matches!(claim.certainty, Certainty::Suspected(_)) => false,
        // No other source knows when pods have read their config.
        (Statement::StalePods(_), _) | (_, SpecCoverage::None | SpecCoverage::Rebuilt) => false,
        // The profile may have been learned after the child had gone.
        (Statement::Missing | Statement::WorkloadMissing, SpecCoverage::Inferred) => false,
        (_, SpecCoverage::Changes | SpecCoverage::Inferred) => {
            !may_have_changed || coverage.inputs.iter().any(overlaps)
        }
        (_, SpecCoverage::Whole) => true,
    }
}

/// The children that a claim about a field is for, and the workloads whose pods may be older than their template.
fn children_to_compare<'a>(family: &'a Family, claims: &'a [Claim]) -> BTreeSet<&'a Id> {
    let claimed = claims
        .iter()
        .filter(|claim| claim.difference().is_some() && !claim.is_dismissed());
    let mut workloads = family.workloads();
    workloads.retain(|object| {
        (workload::rollout(object) == Some(Rollout::Never) && !object.is_first_generation())
            || progress::may_be_blocked(object)
    });
    claimed
        .map(|claim| &claim.object)
        .chain(workloads.into_iter().map(Object::id))
        .collect()
}

/// As a ServiceMonitor or an Issuer: no resource of the kind has a child, and its spec asks for no pods.
fn is_childless_by_nature(resource: &Object, fields: &[SpecField], index: &ChildIndex) -> bool {
    let could_have_seen_them = index.read.iter().any(|kind| kind.kind == "Deployment");
    could_have_seen_them
        && !index.has_kind_children(resource.id())
        && !fields.iter().any(|field| field.meaning.needs_pods)
        && !is_deliverer(resource.id())
}
