//! Sorts the differences in a child's fields into drift and what is ignored.

use super::mutators;
use serde_json::Value;

use super::admission::Admitted;
use super::compared::{Compared, Drift, Fields};
use super::judge::{Doubt, DriftKind, Judgement, NotDrift, judge};
use super::spelling;
use super::subject::Subject;
use super::walk::{AtomicLists, Sides, Walk};
use crate::children::operator::{is_input, is_named_in_spec};
use crate::children::writers::{Role, Writer, Writers};
use crate::expected::child::{ExpectedChild, Extent};
use crate::expected::difference::{Difference, Mismatch};
use crate::expected::excuse::{Case, Ignored, Significance};
use crate::expected::trust::Trust;
use crate::object::edit;
use crate::object::{Object, Path, Reason, Segment};
use crate::schema::{Shape, additions, normal};

pub(crate) fn compare(subject: &Subject, child: &Compared) -> Fields {
    let Some(live) = &child.live else { return Fields::default() };
    let (expected, people) = (&child.expected, subject.context.people);
    // An inferred child can turn out to be an object that a person supplied, such as a Secret with their own password.
    let trust = expected.trust.constants;
    if trust > Trust::Inferred || !is_input(live, subject.resource, child.operator(), people) {
        return sort_all(subject, child, live);
    }
    if trust < Trust::Inferred || is_named_in_spec(live.name(), subject.resource) {
        return Fields::default();
    }
    // The spec does not ask for it, so a person may as well have replaced the operator's object with their own.
    let Fields { drift, suspected, .. } = sort_all(subject, child, live);
    let departures = drift.into_iter().chain(suspected.into_iter().map(|(drift, _)| drift));
    let departures =
        departures.filter(|drift| drift.kind == DriftKind::Changed && !drift.difference.path.is_under("metadata"));
    Fields { suspected: departures.map(|drift| (drift, Doubt::MadeByPerson.into())).collect(), ..Fields::default() }
}

fn sort_all(subject: &Subject, child: &Compared, live: &Object) -> Fields {
    let (expected, people) = (&child.expected, subject.context.people);
    let desired = child.with_defaults();
    let content = additions::strip(child.id(), &child.shape, normal::live_with_defaults(&child.shape, live), &desired);
    if desired == content {
        return Fields::default();
    }

    let writers = Writers::new(live, &content, &child.shape, child.operator(), people);
    let may_lack_fields = expected.extent != Extent::Whole
        || expected.trust.from_spec <= Trust::Inferred
        || matches!(*child.shape, Shape::Unknown);
    let atomic_lists = if may_lack_fields { AtomicLists::ItemByItem } else { AtomicLists::Whole };
    let sides = Sides { as_written: Some(&child.as_written), with_defaults: Some(&desired), live: Some(&content) };

    let sorter = Sorter { subject, child, live, writers: &writers, both_sides: [&content, &desired] };
    let mut fields = Fields { by_controllers: writers.by(Role::Controller).cloned().collect(), ..Fields::default() };
    for difference in (Walk { writers: &writers, atomic_lists }).differences(&child.shape, sides) {
        sorter.sort(difference, &mut fields);
    }
    fields
}

/// The same for one difference that was found in another way.
pub(super) fn sort_one(subject: &Subject, child: &Compared, difference: Difference) -> Fields {
    let Some(live) = &child.live else { return Fields::default() };
    let content = normal::live_with_defaults(&child.shape, live);
    let writers = Writers::new(live, &content, &child.shape, child.operator(), subject.context.people);
    let target = edit::apply(&content, &difference.edits);
    let mut fields = Fields { by_controllers: writers.by(Role::Controller).cloned().collect(), ..Fields::default() };
    Sorter { subject, child, live, writers: &writers, both_sides: [&content, &target] }.sort(difference, &mut fields);
    fields
}

struct Sorter<'a> {
    subject: &'a Subject<'a>,
    child: &'a Compared,
    live: &'a Object,
    writers: &'a Writers<'a>,
    /// The live and the desired content, in which rules look for list items.
    both_sides: [&'a Value; 2],
}

impl Sorter<'_> {
    fn sort(&self, mut difference: Difference, fields: &mut Fields) {
        let describer = self.child.expected.describer(&difference.path);
        let mut inputs = inputs_of(&self.child.expected, &difference);
        if inputs.is_empty() {
            inputs = describer.provenance.excuses.likely_inputs(&self.case(&difference, &[], describer));
        }
        let writer = writer_of(self.writers, &difference);

        if let Some(instead) = describer.provenance.excuses.expect_instead(&self.case(&difference, &inputs, describer))
        {
            if difference.live.as_ref() == Some(&instead) {
                return;
            }
            difference.set_desired(instead);
        }
        let live = difference.live.as_ref().unwrap_or_default();
        if spelling::means_the_same(
            self.child.id(),
            &difference.path,
            difference.desired.as_ref().unwrap_or_default(),
            live,
        ) {
            return;
        }
        let judgement = judge(&self.case(&difference, &inputs, describer), describer, self.subject.context);
        let owned = self.child.shape.owned_part(&difference.path);
        if let Some(Writer { entry, role: Role::Controller }) = writer
            && owned != difference.path
            && difference.mismatch == Mismatch::Extra
            && !matches!(judgement, Judgement::Drift(..))
        {
            fields.shared.push((owned, entry.clone()));
        }
        let id = self.child.id();
        let (kind, cause, doubt) = match judgement {
            Judgement::Ignored(significance, reason) => {
                return fields.ignored.push(Ignored::new(id, &difference.path, significance, reason));
            }
            Judgement::Suspected(kind, cause, doubt) => (kind, cause, Some(doubt)),
            Judgement::Drift(kind, cause) => (kind, cause, None),
        };
        // A hand edit of a field that no source describes is judged once its finding has the best desired value.
        let is_plain_edit = kind == DriftKind::Edited
            || (describer.evidence.is_some() && writer.is_some_and(|writer| writer.role == Role::Person));
        let narrow_rule = if is_plain_edit {
            None
        } else {
            self.subject.rules.accepting(id, &difference.path, self.live, difference.desired.as_ref(), None)
        };
        if let Some(reason) =
            narrow_rule.map(|rule| rule.clone().into()).or_else(|| self.accepted(&mut difference, &inputs))
        {
            return fields.ignored.push(Ignored::new(id, &difference.path, Significance::Notable, reason));
        }
        let manager = writer.map(|writer| writer.entry.manager.clone());
        let drift = Drift { kind, cause, difference, inputs, manager, role: writer.map(|writer| writer.role) };
        let is_confirmed = describer.is_rebuilt && self.subject.is_confirmed(id, &drift.difference.path, self.live);
        if doubt.is_none()
            && let Some(doubt) = mutators::doubt(&drift, describer, self.live, self.subject)
        {
            fields.to_try.push(drift.difference.clone());
            return fields.suspected.push((drift, doubt));
        }
        match doubt.filter(|_| !is_confirmed) {
            Some(doubt) => fields.suspected.push((drift, doubt)),
            None => fields.drift.push(drift),
        }
    }

    fn case<'a>(&'a self, difference: &'a Difference, inputs: &'a [Path], describer: &'a ExpectedChild) -> Case<'a> {
        Case {
            difference,
            inputs,
            writer: writer_of(self.writers, difference),
            writers: self.writers,
            resource: self.subject.resource,
            live: self.live,
            shape: &self.child.shape,
            origin: &describer.origin,
        }
    }

    /// Why drift is accepted all the same: a rule covers it, or a repair would be rewritten to it.
    fn accepted(&self, difference: &mut Difference, inputs: &[Path]) -> Option<Reason> {
        let (id, rules) = (self.child.id(), &self.subject.rules);
        if let Some(rule) =
            rules.covering(id, &difference.path, &self.both_sides).or_else(|| rules.covering_inputs(inputs))
        {
            return Some(rule.clone().into());
        }

        if self.subject.context.rewrites.explains(&Admitted::Child(id.clone()), difference) {
            return Some(NotDrift::RewrittenByAdmission.into());
        }
        let rule = rules.exclude_ignored_parts(id, &self.child.shape, difference, &self.both_sides)?;
        Some(rule.clone().into())
    }
}

fn writer_of<'a>(writers: &Writers<'a>, difference: &Difference) -> Option<Writer<'a>> {
    match difference.mismatch {
        // An item that is absent under its new key is the operator's doing if the operator wrote it under the old one.
        Mismatch::Value => writers.latest(&difference.path).or_else(|| {
            writers.responsible(difference.counterpart.as_ref()?).filter(|writer| writer.role == Role::Operator)
        }),
        Mismatch::Extra => writers.responsible(&difference.path),
        Mismatch::Order => None,
    }
}

/// When a list item's key changes (port 80 to 8080), the old item looks like an extra. It is put down to the spec
/// fields that set the new key.
fn inputs_of(expected: &ExpectedChild, difference: &Difference) -> Vec<Path> {
    let inputs = expected.inputs_at(&difference.path);
    if inputs.is_empty()
        && difference.mismatch == Mismatch::Extra
        && let Some(new_item) = &difference.counterpart
        && let Some(Segment::Keyed(keys)) = new_item.0.last()
    {
        return keys.iter().flat_map(|(key, _)| expected.inputs_at(&new_item.field(key))).collect();
    }
    inputs
}
