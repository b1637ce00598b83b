//! Compares the wishes that a child should copy, such as `resources` and `tolerations`, with the places that they are for.

use std::cmp::Reverse;

use serde_json::Value;

use super::family::Family;
use super::gaps::{self, Gaps};
use super::lead::{Evidence, Lead, Leads, Strength};
use super::pairing::{self, keep_best};
use super::slots::{self, Slot};
use super::wishes::{Holder, Topic, Wish};
use super::{images, weigh, words};
use crate::object::metadata::name_of;
use crate::object::{Id, Json, Path, Segment};
use crate::schema::quantity::{Quantity, Rounding};

pub(crate) fn compare(family: &Family, wishes: &[Wish], leads: &mut Leads) {
    for wish in wishes.iter().filter(|wish| matches!(wish.topic, Topic::Field | Topic::Amount)) {
        let slots = slots::of(wish, family);
        let mut candidates = pairing::named(wish, wishes, &slots);
        let mut evidence = Evidence::SameShape;
        if candidates.is_empty() {
            candidates = slots.iter().filter(|slot| does_rest_agree(wish, wishes, slot, family)).collect();
            evidence = Evidence::RestAgrees;
        }
        if !candidates.is_empty() {
            leads.compared.push(wish.from.clone());
            compare_with(wish, wishes, candidates, evidence, family, leads);
        }
    }
}

fn compare_with(
    wish: &Wish,
    wishes: &[Wish],
    mut slots: Vec<&Slot>,
    mut evidence: Evidence,
    family: &Family,
    leads: &mut Leads,
) {
    let granted: Vec<&Slot> = slots.iter().copied().filter(|slot| gaps_in(wish, slot).open.is_empty()).collect();
    slots.retain(|slot| !gaps_in(wish, slot).open.is_empty() && !is_explained_by_rival(wish, wishes, slot));
    let is_plain = wish.is_exact && matches!(evidence, Evidence::SameShape);
    let mut strength = if is_plain { Strength::Suspect } else { Strength::IfSpecHasChanged };
    if granted.is_empty() {
        slots.retain(|slot| !slot.is_minor || !wish.section.is_general() || gaps_in(wish, slot).agreeing > 0);
        keep_best(&mut slots, |slot| likelihood(wish, slot, family));
    } else {
        // The rest may be other components, which the wish was never meant for.
        let is_peer = |a: &Slot, b: &Slot| a.role == b.role && a.object.id() != b.object.id();
        slots.retain(|slot| granted.iter().any(|other| is_peer(slot, other)));
        (evidence, strength) = (Evidence::PeersFollowed, Strength::IfSpecHasChanged);
    }
    for slot in slots {
        for (place, desired) in gaps_in(wish, slot).open {
            let path = slot.path.concat(&wish.field).concat(&place);
            if !is_reworked(&path, &desired, slot, family) {
                let (path, desired) = renumbered_port(&path, &desired, slot).unwrap_or((path, desired));
                let from = source_of(wish, &place, family);
                leads.all.push(Lead::value(&slot.object, path, desired, &from, evidence.clone(), strength));
            }
        }
    }
}

fn gaps_in(wish: &Wish, slot: &Slot) -> Gaps {
    let shape = wish.holder.shape();
    let between =
        |field: &Path| gaps::between(shape.at(field), &wish.value, field.get(slot.json()).unwrap_or_default());
    if wish.topic == Topic::Amount {
        let as_request = between(&Path::dotted("resources.requests").field(wish.field.last_field()));
        if as_request.open.is_empty() {
            return as_request;
        }
    }
    between(&wish.field)
}

/// Which of several slots a wish that none has granted is most likely for.
fn likelihood(wish: &Wish, slot: &Slot, family: &Family) -> impl Ord + use<> {
    let has_field = wish.field.get(slot.json()).is_some_and(|live| !live.is_blank());
    let shared_words = wish.section.all.iter().filter(|word| slot.words.contains(word)).count();
    let id = family.resource.id();
    let own_words = words::telling(&words::of_name(words::stem(&slot.object, family.resource), id), id).len();
    let is_outside_pod = slot.object.id().is(&["ServiceAccount"]) && !has_field;
    (!slot.is_minor && !is_outside_pod, gaps_in(wish, slot).agreeing > 0, has_field, shared_words, Reverse(own_words))
}

/// As where an `override` section gives the field another value, and the child has that.
fn is_explained_by_rival(wish: &Wish, wishes: &[Wish], slot: &Slot) -> bool {
    let open = gaps_in(wish, slot).open;
    pairing::rivals(wish, wishes).filter(|other| pairing::may_be_for(other, slot)).any(|other| {
        let gives_same_places = open.iter().all(|(place, _)| place.get(&other.value).is_some());
        let is_granted = gives_same_places && !other.value.is_array() && gaps_in(other, slot).open.is_empty();
        if other.topic == wish.topic { is_granted } else { other.topic == Topic::Field }
    })
}

/// For a section whose name no child has: whether what else it asks for is found there.
pub(crate) fn does_rest_agree(wish: &Wish, wishes: &[Wish], slot: &Slot, family: &Family) -> bool {
    if wish.section.container.is_some() || pairing::is_taken(wish, wishes, slot) {
        return false;
    }
    let is_granted_there = |other: &Wish| {
        let is_near = |theirs: &&Slot| {
            theirs.object.id() == slot.object.id() && (slot.container.is_none() || theirs.container == slot.container)
        };
        slots::of(other, family).iter().filter(is_near).any(|theirs| match other.topic {
            Topic::Image => images::has_repository(other, theirs),
            // A pull policy or a number of replicas agrees too often by chance.
            Topic::Field if !other.value.is_scalar() => gaps_in(other, theirs).agreeing > 0,
            _ => false,
        })
    };
    let is_someone_elses = pairing::rivals(wish, wishes).any(|other| gaps_in(other, slot).open.is_empty());
    !is_someone_elses && wishes.iter().filter(|other| other.section.parts == wish.section.parts).any(is_granted_there)
}

/// The part of the wish that gives the value at `place`.
fn source_of(wish: &Wish, place: &Path, family: &Family) -> Path {
    let full = wish.from.concat(place);
    if full.get(family.resource).is_some() { full } else { wish.from.clone() }
}

/// A Service's one port under another number is that port renumbered, and not a second one.
fn renumbered_port(path: &Path, desired: &Value, slot: &Slot) -> Option<(Path, Value)> {
    let ports = Path::dotted("spec.ports");
    let is_single = path.parent() == ports && ports.get(&slot.object)?.items().len() == 1;
    is_single.then(|| (ports.join(Segment::Index(0)).field("port"), desired["port"].clone()))
}

fn amount(value: &Value) -> Option<f64> {
    Quantity::parse(&value.plain(), Rounding::Thousandths).map(Quantity::approximate)
}

/// Whether the operator has evidently granted the wish in its own way.
fn is_reworked(path: &Path, desired: &Value, slot: &Slot, family: &Family) -> bool {
    let live = path.get(&slot.object).unwrap_or_default();
    let (Some(wanted), Some(has)) = (amount(desired), amount(live)) else { return false };
    match path.last_field() {
        // It adds room for itself: 4352Mi for 4Gi.
        "cpu" | "memory" => {
            let unit = |value: &Value| value.text().trim_start_matches(|c: char| c.is_ascii_digit()).to_owned();
            let is_little_more = has <= wanted * 1.25 && unit(live) != unit(desired);
            has > wanted && (is_little_more || !weigh::is_spec_newer(family.resource, &slot.object))
        }
        // A claim template cannot be changed, so it grows the claims themselves.
        "storage" if slot.object.id().is(&["StatefulSet"]) => {
            let template = slot.path.parent().get(&slot.object).unwrap_or_default();
            let name = format!("{}-{}-0", name_of(template), slot.object.name());
            let claim =
                family.store.get(&Id::new("v1", "PersistentVolumeClaim", slot.object.namespace(), &name)).found();
            claim.is_some_and(|claim| amount(&claim["spec"]["resources"]["requests"]["storage"]) == Some(wanted))
        }
        _ => false,
    }
}

/// Whether the spec asks for anything that only a workload could grant.
pub(crate) fn asks_for_pods(wishes: &[Wish]) -> bool {
    wishes.iter().any(|wish| {
        wish.is_exact && matches!(wish.holder, Holder::Pod | Holder::Container | Holder::Spec("StatefulSet"))
    })
}
