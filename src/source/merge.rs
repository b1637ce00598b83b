//! Merges one source's answer into what the sources before it have said.
//!
//! Where two describe one child, the earlier keeps each field that it is sure of. The later fills in the fields that
//! the earlier does not describe, withholds or only guesses. Each such field keeps the trust, the inputs and the
//! excuses of the source that gave it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::interface::SourceContext;
use crate::expected::child::{ExpectedChild, Extent};
use crate::expected::expectations::{
    Basis, Coverage, Expectations, Observed, Remarks, ResourceExpectations, Restraints, Search,
};
use crate::expected::limits::{FieldLimit, Permission};
use crate::expected::trust::Trust;
use crate::object::edit::{self, Edit};
use crate::object::{Json, Path};
use crate::schema::{Shape, equality, normal};

pub(crate) fn merge(known: &mut Expectations, later: Expectations, context: &SourceContext) {
    let Expectations { children, unwanted, linked, orphans, resource, restraints, coverage, remarks, masker, search } =
        later;
    let earlier_count = known.children.len();
    for child in children {
        match known.children[..earlier_count].iter_mut().find(|earlier| earlier.id.is_same(&child.id)) {
            Some(earlier) => merge_child(earlier, child, &context.shapes.of(&earlier.id, context.store)),
            None if known.unwanted.iter().any(|earlier| earlier.id.is_same(&child.id)) => {}
            None => known.children.push(child),
        }
    }
    known.unwanted.extend(unwanted);
    known.linked.extend(linked);
    known.orphans.extend(orphans);
    merge_resource(&mut known.resource, resource);
    merge_restraints(&mut known.restraints, restraints);
    merge_coverage(&mut known.coverage, coverage);
    merge_remarks(&mut known.remarks, remarks);
    known.masker.absorb(&masker);
    if known.search != Search::Pointless {
        known.search = search;
    }
    // A held resource's profile gives no children, and is still what it would be checked with.
    if !known.restraints.holds.is_empty() && !known.coverage.profiles.is_empty() {
        known.coverage.basis = Basis::Profile;
    }
}

fn merge_resource(known: &mut ResourceExpectations, later: ResourceExpectations) {
    let ResourceExpectations { statuses, observed, stale_conditions, outdated_crd } = later;
    known.statuses.extend(statuses);
    known.stale_conditions.extend(stale_conditions);
    known.outdated_crd.extend(outdated_crd);
    if matches!(known.observed, Observed::UseGeneration) {
        known.observed = observed;
    }
}

fn merge_restraints(known: &mut Restraints, later: Restraints) {
    let Restraints { holds, is_undecided, ignore, forbidden, wait } = later;
    known.holds.extend(holds);
    known.is_undecided |= is_undecided;
    known.ignore.extend(ignore);
    known.forbidden.extend(forbidden);
    known.wait = known.wait.max(wait);
}

fn merge_coverage(known: &mut Coverage, later: Coverage) {
    let Coverage { basis, profiles, spec, inputs, history } = later;
    known.basis = known.basis.max(basis);
    known.profiles.extend(profiles);
    known.spec = known.spec.max(spec);
    known.inputs.extend(inputs);
    known.history = known.history.take().or(history);
}

fn merge_remarks(known: &mut Remarks, later: Remarks) {
    let Remarks { notes, offers, unchecked, mistakes } = later;
    known.notes.extend(notes);
    known.offers.extend(offers);
    known.unchecked.extend(unchecked);
    known.mistakes.extend(mistakes);
}

/// The child keeps the earlier source's extent, so a merge never makes it whole enough to be created.
fn merge_child(earlier: &mut ExpectedChild, later: ExpectedChild, shape: &Shape) {
    if earlier.extent == Extent::Nothing {
        *earlier = later;
        return;
    }
    earlier.hold = earlier.hold.take().or(later.hold.clone());
    // Another version of the kind may give the same path another meaning.
    if earlier.id != later.id {
        return;
    }
    let form = |child: &ExpectedChild| normal::as_written(shape, normal::content(&child.object));
    let (ours, theirs) = (form(earlier), form(&later));
    let later = Arc::new(later);
    for (path, value) in differing_fields(shape, &ours, &theirs) {
        let objects = [&ours, &theirs];
        let offered = later.trust_at(&path, Some(&value), &objects);
        let is_better = match path.get(&ours) {
            Some(own) => {
                let trust = earlier.trust_at(&path, Some(own), &objects);
                trust <= Trust::Guessed && offered > trust
            }
            // A field that a spec field leaves out is described: as absent.
            None => earlier.extent != Extent::Whole && offered > Trust::Withheld && earlier.inputs_at(&path).is_empty(),
        };
        if is_better {
            edit::set(&mut earlier.object, &path.0, value);
            earlier.limits.fields.extend(limit_on(&later, &path, &objects));
            earlier.borrowed.push((path, later.clone()));
        }
    }
}

/// Each field or list item that `theirs` has, and `ours` lacks or has otherwise.
fn differing_fields(shape: &Shape, ours: &Value, theirs: &Value) -> Vec<(Path, Value)> {
    let mut fields = Vec::new();
    for edit in equality::edits(shape, ours, theirs) {
        let Edit::Set(path, value) = edit else { continue };
        if value.is_object() && !value.is_blank() && !path.is_item() {
            let inner = differing_fields(shape.at(&path), &json!({}), &value);
            fields.extend(inner.into_iter().map(|(rest, value)| (path.concat(&rest), value)));
        } else {
            fields.push((path, value));
        }
    }
    fields
}

/// What a source forbids for a field goes along with that field.
fn limit_on(child: &ExpectedChild, path: &Path, objects: &[&Value]) -> Option<FieldLimit> {
    let limit = child.limits.on_field(path, objects);
    (limit.permission != Permission::Write).then_some(limit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expected::trust::FieldTrust;
    use crate::testing::{samples::*, *};

    fn child(data: &str, extent: Extent, trust: Trust) -> ExpectedChild {
        let mut child = World::with(CONFIG_MAP).want("data", data).assess().checked.children.remove(0).expected;
        (child.extent, child.trust) = (extent, FieldTrust::all(trust));
        child
    }

    #[test]
    fn a_later_source_fills_in_what_an_earlier_one_lacks_or_only_guesses() {
        let merged = |earlier: &ExpectedChild| {
            let mut merged = earlier.clone();
            merge_child(&mut merged, child("{a: later, b: later}", Extent::Whole, Trust::Recorded), &Shape::Any);
            let field = |(key, value): (&String, &Value)| {
                format!("{} {:?}", value.text(), merged.trust_at(&Path::dotted("data").field(key), Some(value), &[]))
            };
            format!(
                "{} | {:?}",
                merged.object["data"].entries().map(field).collect::<Vec<_>>().join(", "),
                merged.extent
            )
        };
        table(
            merged,
            [
                (child("{a: first}", Extent::Whole, Trust::Declared), "first Declared | Whole"),
                (
                    child("{a: first}", Extent::SomeFields, Trust::Inferred),
                    "first Inferred, later Recorded | SomeFields",
                ),
                (
                    child("{a: first}", Extent::SomeFields, Trust::Guessed),
                    "later Recorded, later Recorded | SomeFields",
                ),
                (child("{}", Extent::Nothing, Trust::Withheld), "later Recorded, later Recorded | Whole"),
            ],
        );
    }
}
