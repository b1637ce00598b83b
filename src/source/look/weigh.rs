//! Decides whether an observation is a finding, a suspicion or nothing, from its signal and the spec's history.

use std::cmp::Ordering;

use derive_more::Display;
use serde_json::Value;

use super::family::Family;
use super::observation::{Observation, Signal};
use crate::children::operator::Operator;
use crate::convention::{names, spec_edits};
use crate::expected::claim::{Claim, Statement};
use crate::expected::excuse::Certainty;
use crate::object::metadata::is_record;
use crate::object::{Explanation, Json, Object, Path, walk};
use crate::schema::{builtin, immutable, workload};

#[derive(Debug, Display)]
enum LookDoubt {
    #[display("the operator may have chosen this on purpose; --sandbox would settle that")]
    MayBeMeant,
    #[display("the spec has never changed, so the operator built the child from this very value")]
    SpecNeverChanged,
    #[display("the operator has written the child since this spec field last changed")]
    WrittenSinceEdit,
}

impl Explanation for LookDoubt {}

/// When a spec field was last changed, compared with the operator's last write of a child.
#[derive(Clone, Copy, PartialEq)]
enum Edited {
    Never,
    BeforeWrite,
    /// Or the times are not recorded.
    SinceWrite,
}

/// The table that every observation goes through.
fn certainty(signal: &Signal, edited: Edited) -> Certainty {
    use Signal::{
        HoldsEarlierValue, RemovedAfterOperator, RemovedSinceRevision, RevisionHadIt, Reworked, SameImageName,
        SameRepository, SiblingsCopyIt,
    };
    match (signal, edited) {
        (Reworked(rework), _) => Certainty::dismissed(*rework),
        // The child had the value once, so the spec's history does not matter.
        (RemovedAfterOperator(_), _) => Certainty::Proven,
        (RemovedSinceRevision(_), _) => Certainty::suspected(LookDoubt::MayBeMeant),
        // More than a name ties the two fields.
        (SameRepository | SiblingsCopyIt(_), Edited::Never) => Certainty::suspected(LookDoubt::MayBeMeant),
        (SameRepository | SiblingsCopyIt(_) | HoldsEarlierValue | RevisionHadIt(_), _) => Certainty::Proven,
        (SameImageName, Edited::BeforeWrite) => Certainty::suspected(LookDoubt::MayBeMeant),
        // A bare mismatch counts only if the operator may not have seen the spec's value.
        (_, Edited::Never) => Certainty::dismissed(LookDoubt::SpecNeverChanged),
        (_, Edited::BeforeWrite) => Certainty::dismissed(LookDoubt::WrittenSinceEdit),
        (_, Edited::SinceWrite) => Certainty::suspected(LookDoubt::MayBeMeant),
    }
}

pub(crate) fn weigh(observations: Vec<Observation>, family: &Family) -> Vec<Claim> {
    if observations.is_empty() {
        return Vec::new();
    }
    let earlier = earlier_resources(family);
    let mut claims = Vec::new();
    for mut observation in observations {
        move_to_nested_resource(&mut observation, family);
        let edited = edited(&observation, family);
        let mut weight = certainty(&observation.signal, edited);
        if !matches!(weight, Certainty::Proven)
            && let Some(signal) = corroboration(&observation, edited, &earlier, family)
        {
            weight = certainty(&signal, edited);
            observation.signal = signal;
        }
        let Observation {
            child,
            statement,
            from,
            signal,
        } = observation;
        claims.push(Claim {
            inputs: vec![from],
            ..Claim::guess(child.id().clone(), statement, signal, weight)
        });
    }
    claims
}

fn edited(observation: &Observation, family: &Family) -> Edited {
    let resource = family.resource;
    let child = &observation.child;
    if !spec_edits::has_been_edited(resource) || spec_edits::is_operators_field(resource, &observation.from) {
        return Edited::Never;
    }
    let edit = spec_edits::last_edit_of(resource, &observation.from);
    let (Some(edit), Some(write)) = (edit, Operator::last_write(child, resource)) else {
        return Edited::SinceWrite;
    };
    let may_be_unseen = match edit.cmp(&write) {
        Ordering::Greater => true,
        // Times are cut to the second, and an operator usually reacts within one.
        Ordering::Equal => child.is_first_generation() || Some(write) <= child.created(),
        Ordering::Less => false,
    };
    if may_be_unseen || cannot_be_written(observation) {
        Edited::SinceWrite
    } else {
        Edited::BeforeWrite
    }
}

/// An operator that writes a child must leave an immutable field as it is, whatever it makes of the spec. It replaces a
/// pod instead.
fn cannot_be_written(observation: &Observation) -> bool {
    let id = observation.child.id();
    let (Statement::Field(difference), Some(shape)) =
        (&observation.statement, builtin::shape(&id.api_version, &id.kind))
    else {
        return false;
    };
    !id.is(&["Pod"]) && immutable::is_immutable(id, shape, &observation.child, &difference.path, None)
}

/// If a custom resource between the resource and the child has the old value too, the new value stopped there.
fn move_to_nested_resource(observation: &mut Observation, family: &Family) {
    let mut id = observation.child.id().clone();
    while let Some(nested) = family.nested_parent(&id)
        && let Statement::Field(difference) = &observation.statement
    {
        let mut fields = walk::fields(Path::dotted("spec"), &nested["spec"]).into_iter();
        let same = fields.find(|(path, value)| {
            Some(*value) == difference.live.as_ref() && path.last_field() == difference.path.last_field()
        });
        if let Some(((path, _), desired)) = same.zip(difference.desired.clone()) {
            observation.statement = Statement::value(nested, path, desired);
            observation.child = nested.clone();
        }
        id = nested.id().clone();
    }
}

/// A record that shows the child to have followed this spec field before.
fn corroboration(observation: &Observation, edited: Edited, earlier: &[Value], family: &Family) -> Option<Signal> {
    let Observation {
        child,
        statement: Statement::Field(difference),
        from,
        signal,
    } = observation
    else {
        return None;
    };
    // A child that is named after its content is not meant to change.
    if names::is_versioned(child) || matches!(signal, Signal::Reworked(_)) {
        return None;
    }
    let desired = difference.desired.as_ref()?;
    let Some(live) = &difference.live else {
        if child.is_first_generation() {
            return None;
        }
        // A removal leaves no writer behind, but whoever made it may have written something else.
        let number = revision_with(child, &difference.path, desired, family)?;
        let others = child
            .managed_fields()
            .iter()
            .filter(|entry| entry.owns(&Path::dotted("spec.template"), child));
        let is_after_operator =
            others.filter_map(|entry| entry.time).max() > Operator::last_write(child, family.resource);
        return Some(if is_after_operator {
            Signal::RemovedAfterOperator(number)
        } else {
            Signal::RemovedSinceRevision(number)
        });
    };
    if edited == Edited::Never {
        return None;
    }
    let now = from.get(family.resource)?;
    for then in earlier
        .iter()
        .filter_map(|resource| from.get(resource))
        .filter(|then| *then != now)
    {
        // The earlier value may also stand inside a text, just where the present value should.
        let is_inside = live.is_string()
            && then.plain().len() > 1
            && desired.text().replace(&now.plain(), &then.plain()) == live.text();
        if then == live || is_inside {
            return Some(Signal::HoldsEarlierValue);
        }
    }
    // An older revision had the spec's value, so the spec was rolled back and the child was not.
    if edited != Edited::SinceWrite {
        return None;
    }
    revision_with(child, &difference.path, desired, family).map(Signal::RevisionHadIt)
}

/// The newest revision of a workload that has the desired value at `path`.
fn revision_with(child: &Object, path: &Path, desired: &Value, family: &Family) -> Option<i64> {
    if !path.is_under("spec.template") {
        return None;
    }
    let revisions = workload::revisions(child, family.store);
    revisions
        .iter()
        .find(|(_, then)| path.get(then) == Some(desired))
        .map(|(number, _)| *number)
}

/// The copies of the resource that its annotations and its own revisions keep.
fn earlier_resources(family: &Family) -> Vec<Value> {
    let records = family
        .resource
        .annotations()
        .entries()
        .filter(|(key, _)| is_record(key));
    let recorded = records.filter_map(|(_, text)| serde_json::from_str(text.text()).ok());
    recorded
        .chain(
            family
                .of_kind("ControllerRevision")
                .iter()
                .map(|revision| revision["data"].clone()),
        )
        .collect()
}
