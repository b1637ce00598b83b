//! Decides what a lead is worth. A bare mismatch is a suspicion, and it takes corroboration to make it a finding.

use derive_more::Display;
use jiff::Timestamp;
use serde_json::Value;

use super::family::Family;
use super::lead::{Evidence, Lead, Strength};
use crate::children::operator::Operator;
use crate::convention::names::is_versioned;
use crate::expected::clue::{Claim, Clue, Weight};
use crate::infer::facts;
use crate::object::managed_fields::Entry;
use crate::object::metadata::is_record;
use crate::object::{Explanation, Json, Object, Path};
use crate::schema::workload;

#[derive(Debug, Display)]
enum LeadDoubt {
    #[display("the operator may mean it so; a snapshot or a profile would settle that")]
    MayBeMeant,
    #[display("the operator may still want it; a snapshot or a profile would settle that")]
    MayBeWanted,
}

impl Explanation for LeadDoubt {}

fn last_write(object: &Object, counts: impl Fn(&Entry) -> bool) -> Option<Timestamp> {
    object
        .managed_fields()
        .iter()
        .filter(|entry| entry.subresource.is_empty() && counts(entry))
        .filter_map(|entry| entry.time)
        .max()
}

/// Whether the spec may have changed since the operator last wrote the child. Taking a field out of a spec leaves no
/// time behind, so a child that is as it was created counts too.
pub(crate) fn is_spec_newer(resource: &Object, child: &Object) -> bool {
    let operator = Operator::find(child, resource, child);
    let child_written =
        last_write(child, |entry| operator.as_ref().is_some_and(|operator| operator.manager == entry.manager));
    let spec_written = last_write(resource, |entry| entry.owns(&Path::dotted("spec"), resource));
    !resource.is_first_generation() && (spec_written >= child_written || child_written <= child.created())
}

pub(crate) fn weigh(mut lead: Lead, family: &Family) -> Clue {
    let resource = family.resource;
    move_to_nested_resource(&mut lead, family);
    if lead.strength < Strength::Proven
        && let Some(evidence) = corroboration(&lead, family)
    {
        (lead.evidence, lead.strength) = (evidence, Strength::Proven);
    }
    let doubt = if lead.claim == Claim::Unwanted { LeadDoubt::MayBeWanted } else { LeadDoubt::MayBeMeant };
    let weight = match lead.strength {
        Strength::Proven => Weight::Proven,
        Strength::IfSpecHasChanged if resource.is_first_generation() => Weight::Faint,
        Strength::IfSpecIsNewer if !is_spec_newer(resource, &lead.object) => Weight::Faint,
        _ => Weight::Suspected(doubt.into()),
    };
    let from = lead.from.into_iter().collect();
    let rests_on_siblings = matches!(lead.evidence, Evidence::SiblingsCopyIt(_));
    Clue { from, rests_on_siblings, ..Clue::new(lead.object.id().clone(), lead.claim, lead.evidence, weight) }
}

/// If a resource in between has the old value too, it is that which did not get the new one.
fn move_to_nested_resource(lead: &mut Lead, family: &Family) {
    let Claim::Value(path, _) = &mut lead.claim else { return };
    let mut id = lead.object.id().clone();
    while let Some((parent, _)) = family.members.iter().find(|(_, child)| *child == id)
        && let Some(nested) = family.nested.iter().find(|nested| nested.id() == parent)
    {
        let live = path.get(&lead.object);
        let is_source = |fact: &facts::Fact| Some(fact.value) == live && fact.path.last_field() == path.last_field();
        if let Some(fact) = facts::of(nested).into_iter().find(is_source) {
            (*path, lead.object) = (fact.path, nested.clone());
        }
        id = parent.clone();
    }
}

fn corroboration(lead: &Lead, family: &Family) -> Option<Evidence> {
    let (Claim::Value(path, desired), Some(from)) = (&lead.claim, &lead.from) else { return None };
    // What is named after its content is not meant to change. At most, a successor is missing.
    if family.resource.is_first_generation() || is_versioned(&lead.object) {
        return None;
    }
    let live = path.get(&lead.object)?;
    let now = from.get(family.resource)?;
    let is_earlier_value = |then: &Value| {
        // The earlier value stands in the child just where the present one should.
        let is_inside = then.is_scalar()
            && then.plain().len() > 1
            && desired.text().replace(&now.plain(), &then.plain()) == live.text();
        then != now && (then == live || (live.is_string() && is_inside))
    };
    if earlier_resources(family).iter().filter_map(|earlier| from.get(earlier)).any(is_earlier_value) {
        return Some(Evidence::HoldsEarlierValue);
    }
    // If the spec was put back and the child was not. One that the operator has rewritten since may be reworked.
    if path.is_under("spec.template") && is_spec_newer(family.resource, &lead.object) {
        let revisions = workload::revisions(&lead.object, family.store);
        let (number, _) = revisions.iter().find(|(_, then)| path.get(then) == Some(desired))?;
        return Some(Evidence::RevisionHadIt(*number));
    }
    None
}

/// Copies of the resource that its annotations and its own revisions keep.
fn earlier_resources(family: &Family) -> Vec<Value> {
    let records = family.resource.annotations().entries().filter(|(key, _)| is_record(key));
    let recorded = records.filter_map(|(_, text)| serde_json::from_str(text.text()).ok());
    recorded.chain(family.of_kind("ControllerRevision").iter().map(|revision| revision["data"].clone())).collect()
}
