//! Merges one source's answer into what the sources before it have said.
//!
//! This only gathers. `diff/resolve.rs` picks between two sources field by field, with the live object at hand.

use std::collections::HashMap;

use crate::expected::child::{ExpectedChild, Extent};
use crate::expected::claim::Claim;
use crate::expected::expectations::{
    Basis, Coverage, Expectations, Observed, Remarks, ResourceExpectations, Restraints,
};
use crate::expected::limits::Limits;
use crate::expected::trust::Trust;

pub(crate) fn merge(known: &mut Expectations, later: Expectations) {
    let Expectations {
        children,
        unwanted,
        linked,
        nested,
        workloads,
        claims,
        orphans,
        preview,
        resource,
        restraints,
        coverage,
        remarks,
        masker,
        search,
    } = later;
    merge_children(known, children);
    append(&mut known.unwanted, unwanted);
    append(&mut known.linked, linked);
    append(&mut known.nested, nested);
    append(&mut known.workloads, workloads);
    merge_claims(&mut known.claims, claims);
    append(&mut known.orphans, orphans);
    known.preview = known.preview.take().or(preview);
    merge_resource(&mut known.resource, resource);
    merge_restraints(&mut known.restraints, restraints);
    merge_coverage(&mut known.coverage, coverage);
    merge_remarks(&mut known.remarks, remarks);
    known.masker.absorb(&masker);
    known.search = known.search.max(search);
    // A profile gives no children for a held resource, but the resource would still be checked with that profile.
    if !known.restraints.holds.is_empty() && !known.coverage.profiles.is_empty() {
        known.coverage.basis = Basis::Profile;
    }
}

fn merge_children(known: &mut Expectations, later: Vec<ExpectedChild>) {
    if known.children.is_empty() && known.unwanted.is_empty() {
        known.children = later;
        return;
    }
    let earlier_count = known.children.len();
    for child in later {
        match known.children[..earlier_count]
            .iter_mut()
            .find(|earlier| earlier.id.is_same(&child.id))
        {
            Some(earlier) => merge_child(earlier, child),
            None if known.unwanted.iter().any(|earlier| earlier.id.is_same(&child.id)) => {}
            None => known.children.push(child),
        }
    }
}

/// Most sources leave most lists empty.
#[inline]
fn append<T>(known: &mut Vec<T>, mut later: Vec<T>) {
    if !later.is_empty() {
        known.append(&mut later);
    }
}

/// Adds the `later` claims to `known`. Of two claims about the same thing, the more certain claim stays.
fn merge_claims(known: &mut Vec<Claim>, later: Vec<Claim>) {
    if later.is_empty() {
        return;
    }
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for claim in std::mem::take(known).into_iter().chain(later) {
        let namesakes = by_name.entry(claim.object.name.clone()).or_default();
        let same = namesakes
            .iter()
            .copied()
            .find(|at| known[*at].object.is_same(&claim.object) && known[*at].overlaps(&claim));
        match same {
            Some(at) if known[at].is_dismissed() || (claim.is_proven() && !known[at].is_proven()) => known[at] = claim,
            Some(_) => {}
            None => {
                namesakes.push(known.len());
                known.push(claim);
            }
        }
    }
}

fn merge_resource(known: &mut ResourceExpectations, later: ResourceExpectations) {
    let ResourceExpectations {
        statuses,
        observed,
        stale_conditions,
        outdated_crd,
    } = later;
    append(&mut known.statuses, statuses);
    append(&mut known.stale_conditions, stale_conditions);
    append(&mut known.outdated_crd, outdated_crd);
    if matches!(known.observed, Observed::UseGeneration) {
        known.observed = observed;
    }
}

fn merge_restraints(known: &mut Restraints, later: Restraints) {
    let Restraints {
        holds,
        is_undecided,
        ignore,
        forbidden,
        wait,
        rests_on_other_objects,
    } = later;
    known.rests_on_other_objects |= rests_on_other_objects;
    append(&mut known.holds, holds);
    known.is_undecided |= is_undecided;
    append(&mut known.ignore, ignore);
    append(&mut known.forbidden, forbidden);
    known.wait = known.wait.max(wait);
}

fn merge_coverage(known: &mut Coverage, later: Coverage) {
    let Coverage {
        basis,
        profiles,
        spec,
        inputs,
        unaccounted,
        compared,
        is_childless,
        has_own_children,
        history,
    } = later;
    append(&mut known.compared, compared);
    known.is_childless |= is_childless;
    known.has_own_children |= has_own_children;
    append(&mut known.unaccounted, unaccounted);
    known.basis = known.basis.max(basis);
    append(&mut known.profiles, profiles);
    known.spec = known.spec.max(spec);
    append(&mut known.inputs, inputs);
    known.history = known.history.take().or(history);
}

fn merge_remarks(known: &mut Remarks, later: Remarks) {
    let Remarks {
        notes,
        offers,
        unchecked,
        mistakes,
    } = later;
    append(&mut known.notes, notes);
    append(&mut known.offers, offers);
    append(&mut known.unchecked, unchecked);
    append(&mut known.mistakes, mistakes);
}

fn merge_child(earlier: &mut ExpectedChild, later: ExpectedChild) {
    let hold = earlier.hold.take().or(later.hold.clone());
    if earlier.extent == Extent::Nothing {
        *earlier = later;
    } else if earlier.id == later.id
        && later.trust.constants.knows_present_spec()
        && later.trust.constants > earlier.trust.constants
    {
        put_first(earlier, later);
    } else if earlier.id == later.id && later.extent != Extent::Nothing {
        // At another version of the kind, the same path may have another meaning.
        earlier.later_descriptions.push(later);
    }
    earlier.hold = hold;
}

/// Makes the rebuilt child the first description. A child that the operator has built from the present spec beats a
/// recorded or inferred child.
fn put_first(first: &mut ExpectedChild, rebuilt: ExpectedChild) {
    let mut earlier = std::mem::replace(first, rebuilt);
    // Someone may have added limits to a learned profile.
    if earlier.trust.constants == Trust::Inferred {
        first.limits.fields.extend(earlier.limits.fields.iter().cloned());
        first.limits = Limits {
            fields: std::mem::take(&mut first.limits.fields),
            ..earlier.limits.clone()
        };
        first.warning.clone_from(&earlier.warning);
    }
    first.later_descriptions = std::mem::take(&mut earlier.later_descriptions);
    first.later_descriptions.insert(0, earlier);
}
