//! Finds a field of Kubernetes' own, such as `resources` or `tolerations`, that a child has not copied from the spec.
//!
//! Seen on: a storage class with RabbitMQ, Redis, CloudNativePG, Grafana and Strimzi; memory with Infinispan, ClickHouse
//! and the Logging operator.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::Value;

use crate::convention::fields::Topic;
use crate::convention::reworked::Rework;
use crate::object::metadata::name_of;
use crate::object::{Id, Json, Path, Segment};
use crate::schema::{builtin, equality};
use crate::source::look::family::Family;
use crate::source::look::gaps::{self, Gap, Gaps};
use crate::source::look::observation::{Observations, Signal};
use crate::source::look::spec_fields::SpecField;
use crate::source::look::targets::{self, Target};
use crate::source::look::tie::{self, Anchors, Tied};

pub(crate) fn compare(family: &Family, fields: &[SpecField], seen: &mut Observations) {
    let mut alike: BTreeMap<_, Vec<&SpecField>> = BTreeMap::new();
    for field in fields
        .iter()
        .filter(|field| matches!(field.meaning.topic, Topic::Field | Topic::Amount))
    {
        let place = (
            field.meaning.holder,
            field.meaning.field.prefix(1),
            targets::kind_of_metadata(field),
        );
        alike.entry(place).or_default().push(field);
    }
    let anchors = Anchors::of(fields);
    for fields in alike.values() {
        let targets = targets::of(fields[0], family);
        for (field, tied) in tie::by_field(fields, &tie::all(fields, &targets, &anchors)) {
            seen.compared.push(field.from.clone());
            compare_field(field, tied, family, seen);
        }
    }
}

fn compare_field(field: &SpecField, tied: Vec<&Tied>, family: &Family, seen: &mut Observations) {
    let all = tied
        .into_iter()
        .map(|one| (one.target, unexplained_gaps(field, one, family)));
    let (matching, mut differing): (Vec<_>, Vec<_>) = all.partition(|(_, gaps)| gaps.matches());
    let mut signal = Signal::SameShape;
    if matching.is_empty() {
        differing.retain(|(target, gaps)| !target.is_minor || !field.section.is_general() || gaps.agreeing > 0);
        tie::keep_best(&mut differing, |(target, gaps)| likelihood(field, target, gaps));
    } else {
        // The other targets may be components that the field was never meant for.
        let peers = targets::Peers::of(matching.iter().map(|(target, _)| *target));
        differing.retain(|(target, _)| peers.include(target));
        signal = Signal::PeersFollowed;
    }
    for (target, gaps) in matching.into_iter().chain(differing) {
        for gap in gaps.all {
            let from = source_of(field, &gap, family);
            let signal = gap.rework.map_or(signal.clone(), Signal::Reworked);
            let (path, desired) = place_in(target, gap);
            seen.value(&target.object, path, desired, &from, signal);
        }
    }
}

fn gaps_in(field: &SpecField, target: &Target) -> Gaps {
    let meaning = &field.meaning;
    let shape = meaning.holder.shape();
    let at = |path: Path| {
        gaps::between(
            shape.at(&path),
            path.clone(),
            &meaning.value,
            path.get(target.json()).unwrap_or_default(),
        )
    };
    if meaning.topic == Topic::Amount {
        let as_request = at(Path::dotted("resources.requests").field(meaning.field.last_field()));
        if as_request.matches() {
            return as_request;
        }
    }
    at(meaning.field.clone())
}

/// Leaves out the gaps for which an equally close field gives another value, as an `override` section does, if the
/// child has that value.
fn unexplained_gaps(field: &SpecField, tied: &Tied, family: &Family) -> Gaps {
    let mut gaps = gaps_in(field, tied.target);
    if gaps.matches() {
        return gaps;
    }
    for other in tied.best().filter(|other| other.from != field.from) {
        let theirs = gaps_in(other, tied.target);
        gaps.all.retain(|gap| {
            let is_given = place_within(other, gap).is_some_and(|place| place.get(&other.meaning.value).is_some());
            !is_given || theirs.all.iter().any(|open| open.path.overlaps(&gap.path))
        });
    }
    for gap in gaps
        .all
        .iter_mut()
        .filter(|gap| are_claims_grown(tied.target, gap, family))
    {
        gap.rework = Some(Rework::ClaimsGrown);
    }
    gaps
}

/// Where a gap is within a field's value.
fn place_within(field: &SpecField, gap: &Gap) -> Option<Path> {
    Some(Path(
        gap.path.0.strip_prefix(field.meaning.field.0.as_slice())?.to_vec(),
    ))
}

/// The part of the spec that gives the value which the gap lacks.
fn source_of(field: &SpecField, gap: &Gap, family: &Family) -> Path {
    let full = place_within(field, gap).map(|place| field.from.concat(&place));
    full.filter(|full| full.get(family.resource).is_some())
        .unwrap_or_else(|| field.from.clone())
}

/// Ranks the targets of a field that none of them has. The field is most likely meant for the highest.
fn likelihood(field: &SpecField, target: &Target, gaps: &Gaps) -> impl Ord + use<> {
    let has_field = field
        .meaning
        .field
        .get(target.json())
        .is_some_and(|live| !live.is_blank());
    let is_main = !target.is_minor && (has_field || !target.object.id().is(&["ServiceAccount"]));
    let shared_words = field
        .section
        .all
        .iter()
        .filter(|word| target.words.contains(word))
        .count();
    (
        is_main,
        gaps.agreeing > 0,
        has_field,
        shared_words,
        Reverse(target.component.len()),
    )
}

/// A Service's one port under another number is that port renumbered, and not a second port.
fn place_in(target: &Target, gap: Gap) -> (Path, Value) {
    let path = target.path.concat(&gap.path);
    if path.parent() == Path::dotted("spec.ports") && target.json()["ports"].items().len() == 1 {
        return (
            path.parent().join(Segment::Index(0)).field("port"),
            gap.desired["port"].clone(),
        );
    }
    (path, gap.desired)
}

fn are_claims_grown(target: &Target, gap: &Gap, family: &Family) -> bool {
    let set = &target.object;
    if !set.id().is(&["StatefulSet"]) || gap.path.last_field() != "storage" {
        return false;
    }
    let name = format!(
        "{}-{}-0",
        name_of(target.path.parent().get(set).unwrap_or_default()),
        set.name()
    );
    let Some(claim) = family
        .store
        .get(&Id::new("v1", "PersistentVolumeClaim", set.namespace(), &name))
        .found()
    else {
        return false;
    };
    let path = Path::dotted("spec").concat(&gap.path);
    equality::same(
        builtin::named("PersistentVolumeClaim").at(&path),
        &gap.desired,
        path.get(&claim).unwrap_or_default(),
    )
}
