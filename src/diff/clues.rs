//! Adds to a child's differences the single values that a source has guessed, where nothing surer speaks for the field.

use std::sync::Arc;

use derive_more::Display;

use super::compared::{Compared, Drift, Guess, Standing};
use super::judge::DriftKind;
use super::subject::Subject;
use super::{fallback, fields};
use crate::children::writers::Role;
use crate::expected::child::{Author, ExpectedChild, Extent, Provenance};
use crate::expected::clue::{Claim, Clue, Weight};
use crate::expected::difference::{Difference, Mismatch};
use crate::expected::excuse::NoExcuses;
use crate::expected::trust::{FieldTrust, Trust};
use crate::object::Reason;
use crate::object::edit::Edit;
use crate::object::{Explanation, Path};

#[derive(Debug, Display)]
#[display("{_0} may be meant to manage this field; --ignore accepts that")]
struct MayManageIt(String);

impl Explanation for MayManageIt {}

pub(super) fn apply(subject: &Subject, child: &mut Compared) {
    let Some(live) = child.live.clone().filter(|_| matches!(child.standing, Standing::Present)) else { return };
    for clue in subject.clues.iter().filter(|clue| clue.object == *live.id()) {
        let Claim::Value(path, desired) = &clue.claim else { continue };
        let is_settled = child.expected.is_rebuilt && !clue.is_proven() && fallback::vouches_for(child, path);
        if is_settled || is_spoken_for(child, path) || keeps_rebuilt_value(child, clue, path) {
            continue;
        }
        let edits = vec![Edit::Set(path.clone(), desired.clone())];
        let difference =
            Difference::new(path.clone(), Mismatch::Value, path.get(&live).cloned(), Some(desired.clone()), edits);
        child.expected.borrowed.push((path.clone(), Arc::new(describer(clue))));
        if !add(subject, child, clue, difference) {
            child.expected.borrowed.pop();
        }
    }
}

fn is_spoken_for(child: &Compared, path: &Path) -> bool {
    let is_there = |drift: &Drift| drift.kind != DriftKind::Edited && drift.difference.path.overlaps(path);
    let is_declared = child.expected.is_declared() && fallback::vouches_for(child, path);
    let suspected = child.fields.suspected.iter().map(|(drift, _)| drift).filter(|_| !child.expected.is_rebuilt);
    is_declared || child.fields.drift.iter().chain(suspected).any(is_there)
}

/// What the operator itself built beats a guess, even if that is only suspected. It makes way for a clue that proves
/// the very same value.
fn keeps_rebuilt_value(child: &mut Compared, clue: &Clue, path: &Path) -> bool {
    let is_there =
        |(drift, _): &(Drift, Reason)| drift.kind != DriftKind::Edited && drift.difference.path.overlaps(path);
    let Some(position) = child.fields.suspected.iter().position(is_there) else { return false };
    let agrees = |drift: &Drift| {
        Some(&clue.claim)
            == drift.difference.desired.clone().map(|value| Claim::Value(drift.difference.path.clone(), value)).as_ref()
    };
    if clue.is_proven() && agrees(&child.fields.suspected[position].0) {
        child.fields.suspected.remove(position);
        return false;
    }
    true
}

/// Whoever may write the resource chose the value, so it has no more rights than a record.
fn describer(clue: &Clue) -> ExpectedChild {
    let provenance =
        Provenance { noun: "spec", file: String::new(), author: Author::ClusterWriter, excuses: Arc::new(NoExcuses) };
    let mut describer = ExpectedChild::new(
        clue.object.clone(),
        Default::default(),
        Extent::SomeFields,
        FieldTrust::all(Trust::Guessed),
        provenance,
    );
    describer.origin.expression = Some("".into());
    describer.origin.inputs.clone_from(&clue.from);
    describer.evidence = Some(clue.evidence.clone());
    describer.rests_on_siblings = clue.rests_on_siblings;
    describer
}

/// Returns whether it has become drift, or a suspicion of that.
fn add(subject: &Subject, child: &mut Compared, clue: &Clue, difference: Difference) -> bool {
    let mut sorted = fields::sort_one(subject, child, difference);
    child.fields.by_controllers = sorted.by_controllers;
    let (drift, doubt) = match (sorted.drift.pop(), sorted.suspected.pop()) {
        (Some(drift), _) => (drift, None),
        (_, Some((drift, doubt))) => (drift, Some(doubt)),
        (None, None) => {
            child.fields.ignored.append(&mut sorted.ignored);
            return false;
        }
    };
    if drift.role == Some(Role::Person) {
        child.guesses.push(Guess {
            difference: drift.difference,
            from: clue.from.clone(),
            is_proven: clue.is_proven(),
        });
        return false;
    }
    let doubt = match (&clue.weight, drift.role, &drift.manager) {
        (Weight::Faint, ..) => return false,
        (_, Some(Role::Controller), Some(manager)) => doubt.or(Some(MayManageIt(manager.clone()).into())),
        (Weight::Suspected(why), ..) => doubt.or(Some(why.clone())),
        (Weight::Proven, ..) => doubt,
    };
    child.fields.ignored.retain(|ignored| ignored.path != drift.difference.path);
    child.fields.suspected.retain(|(other, _)| other.difference.path != drift.difference.path);
    match doubt.filter(|_| !subject.is_confirmed(child.id(), &drift.difference.path, child.live_json())) {
        Some(doubt) => child.fields.suspected.push((drift, doubt)),
        None => child.fields.drift.push(drift),
    }
    true
}
