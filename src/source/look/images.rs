//! Compares the images and versions in a spec with those that its containers run.
//!
//! Example: `spec.image` is `shop:2`, and a container runs `shop:1`. The repository shows that they belong together.

use std::sync::LazyLock;

use regex::Regex;

use super::family::Family;
use super::lead::{Evidence, Lead, Leads, Strength};
use super::pairing::{self, keep_best};
use super::slots::{self, Slot};
use super::wishes::{Topic, Wish};
use crate::object::{Json, Segment};

struct Image<'a> {
    repository: &'a str,
    tag: &'a str,
    digest: &'a str,
}

impl<'a> Image<'a> {
    fn parse(text: &'a str) -> Self {
        let (name, digest) = text.split_once('@').unwrap_or((text, ""));
        let (repository, tag) = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, ""));
        Self { repository, tag, digest }
    }

    fn of(slot: &'a Slot) -> Self {
        Self::parse(slot.json()["image"].text())
    }

    /// A mirror keeps the last part of the repository.
    fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    /// Whether this is what an operator may make of `wanted`: mirrored, pinned, or in a variant such as `-alpine`.
    fn grants(&self, wanted: &Self) -> bool {
        if !wanted.digest.is_empty() && !self.digest.is_empty() {
            return wanted.digest == self.digest;
        }
        let is_variant = self.tag.strip_prefix(wanted.tag).is_some_and(|rest| {
            rest.strip_prefix(['-', '_']).is_some_and(|variant| variant.starts_with(char::is_alphabetic))
        });
        let has_tag = self.tag.trim_start_matches('v') == wanted.tag.trim_start_matches('v') || is_variant;
        let cannot_tell = wanted.tag.is_empty() || self.tag.is_empty() || wanted.tag.contains(['$', '{', '%']);
        self.name() == wanted.name() && (has_tag || cannot_tell)
    }
}

pub(crate) fn has_repository(wish: &Wish, slot: &Slot) -> bool {
    Image::of(slot).name() == Image::parse(wish.value.text()).name()
}

fn is_granted(wish: &Wish, slot: &Slot) -> bool {
    match wish.topic {
        Topic::Image => Image::of(slot).grants(&Image::parse(wish.value.text())),
        _ => has_version(Image::of(slot).tag, wish.value.text()),
    }
}

pub(crate) fn compare(family: &Family, wishes: &[Wish], leads: &mut Leads) {
    let wishes: Vec<Wish> =
        wishes.iter().filter(|wish| matches!(wish.topic, Topic::Image | Topic::Version)).cloned().collect();
    let slots = if wishes.is_empty() { Vec::new() } else { slots::containers(family) };
    let images: Vec<Wish> = wishes.iter().filter(|wish| wish.topic == Topic::Image).cloned().collect();
    for wish in &wishes {
        let known = leads.all.len();
        if wish.topic == Topic::Version {
            compare_version(wish, &wishes, &slots, &mut leads.all);
        } else if slots.iter().any(|slot| has_repository(wish, slot)) {
            compare_tags(wish, &images, &slots, &mut leads.all);
        } else {
            suspect_other_image(wish, &images, &slots, family, &mut leads.all);
        }
        if leads.all.len() > known || slots.iter().any(|slot| is_granted(wish, slot)) {
            leads.compared.push(wish.from.clone());
        }
    }
}

fn compare_tags(wish: &Wish, images: &[Wish], slots: &[Slot], leads: &mut Vec<Lead>) {
    let (wanted, named) = (Image::parse(wish.value.text()), pairing::named(wish, images, slots));
    let is_named = |slot: &Slot| named.iter().any(|other| other.object.id() == slot.object.id());
    let granted: Vec<&Slot> = slots.iter().filter(|slot| is_granted(wish, slot)).collect();
    for slot in slots.iter().filter(|slot| has_repository(wish, slot) && !is_granted(wish, slot)) {
        let is_own = named.iter().any(|other| other.object.id() == slot.object.id() && other.path == slot.path);
        let is_explained = |other: &Wish| {
            // What another section asks for explains nothing here, if this one is named after the container.
            is_granted(other, slot) && (wish.section.is_general() || !is_own)
        };
        let is_elsewhere = !named.is_empty() && !is_named(slot);
        if is_elsewhere || pairing::is_taken(wish, images, slot) || pairing::rivals(wish, images).any(is_explained) {
            continue;
        }
        let live = Image::of(slot);
        // Once some container has followed, another of a different name may have a version of its own.
        let is_like_the_rest = granted.is_empty() || granted.iter().any(|other| other.role == slot.role);
        let is_same_repository = live.repository.ends_with(wanted.repository);
        let is_fuller = live.tag.contains(wanted.tag) && !wanted.tag.is_empty() && live.tag != wanted.tag;
        let has_rival = pairing::rivals(wish, images).any(|other| is_granted(other, slot));
        let strength = if is_named(slot) && is_like_the_rest && is_same_repository && !is_fuller && !has_rival {
            Strength::Proven
        } else {
            Strength::IfSpecHasChanged
        };
        // A mirror's prefix stays.
        let desired = wish.value.text().replacen(wanted.repository, live.repository, usize::from(is_same_repository));
        leads.push(Lead::value(
            &slot.object,
            slot.path.field("image"),
            desired.into(),
            &wish.from,
            Evidence::SameRepository,
            strength,
        ));
    }
}

/// No container has the repository, so only names can say which one should.
fn suspect_other_image(wish: &Wish, images: &[Wish], slots: &[Slot], family: &Family, leads: &mut Vec<Lead>) {
    let is_passed_on = |slot: &Slot| slot.json().scalars().iter().any(|word| word.text().contains(wish.value.text()));
    if slots.iter().any(is_passed_on) || !wish.value.text().contains([':', '/']) {
        return;
    }
    let mut named = pairing::named(wish, images, slots);
    let mut lead = |slot: &Slot, path, desired| {
        leads.push(Lead::value(
            &slot.object,
            path,
            desired,
            &wish.from,
            Evidence::ImageNotRun,
            Strength::IfSpecHasChanged,
        ));
    };
    if let Some(name) = wish.section.container.as_ref().filter(|_| named.is_empty()) {
        let mut for_pod = wish.clone();
        for_pod.section.container = None;
        let container = wish.from.parent();
        let list = if container.parent().last_field().starts_with("init") { "initContainers" } else { "containers" };
        for slot in pairing::named(&for_pod, &[], slots).into_iter().filter(|slot| !slot.is_minor) {
            let path =
                slot.path.parent().parent().field(list).join(Segment::Keyed(vec![("name".into(), name.clone())]));
            lead(slot, path, container.get(family.resource).cloned().unwrap_or_default());
        }
        return;
    }
    named.retain(|slot| !images.iter().any(|other| has_repository(other, slot)));
    keep_best(&mut named, |slot| !slot.is_minor);
    if is_one_repository(&named) {
        for slot in named.into_iter().filter(|slot| !slot.is_minor || !wish.section.is_general()) {
            lead(slot, slot.path.field("image"), wish.value.clone());
        }
    }
}

fn is_one_repository(slots: &[&Slot]) -> bool {
    slots.iter().all(|slot| Image::of(slot).repository == Image::of(slots[0]).repository)
}

static VERSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9]+(?:\.[0-9]+)*").expect("a valid pattern"));

/// `16` is in `16.4` and in `pg16`, and not in `160` or `2.16`.
fn has_version(tag: &str, version: &str) -> bool {
    let Some(wanted) = VERSION.find(version).map(|found| found.as_str()) else { return false };
    VERSION
        .find_iter(tag)
        .map(|found| found.as_str())
        .any(|has| has == wanted || has.starts_with(&format!("{wanted}.")) || wanted.starts_with(&format!("{has}.")))
}

fn compare_version(wish: &Wish, wishes: &[Wish], slots: &[Slot], leads: &mut Vec<Lead>) {
    let has_own_tag = |other: &Wish| other.topic == Topic::Image && !Image::parse(other.value.text()).tag.is_empty();
    let versions: Vec<Wish> = wishes.iter().filter(|other| other.topic == Topic::Version).cloned().collect();
    let mut behind = pairing::named(wish, &versions, slots);
    // An image that is given whole beats a version.
    behind.retain(|slot| {
        let is_given = wishes.iter().any(|other| has_own_tag(other) && has_repository(other, slot));
        !is_given && !wishes.iter().any(|other| other.topic == Topic::Version && is_granted(other, slot))
    });
    let granted: Vec<&Slot> = slots.iter().filter(|slot| is_granted(wish, slot)).collect();
    if granted.is_empty() {
        behind.retain(|slot| !slot.is_minor || !wish.section.is_general());
        keep_best(&mut behind, |slot| (!slot.is_minor, shared_start(Image::of(slot).tag, wish.value.text())));
    } else {
        behind.retain(|slot| granted.iter().any(|other| Image::of(other).repository == Image::of(slot).repository));
    }
    let version = wish.value.text().trim_start_matches('v');
    for slot in behind {
        let live = Image::of(slot);
        let Some(old) = VERSION.find(live.tag).filter(|old| old.as_str().contains('.') || !version.contains('.'))
        else {
            continue;
        };
        let desired = format!("{}:{}", live.repository, live.tag.replacen(old.as_str(), version, 1));
        let is_near = old.as_str().split('.').count() == version.split('.').count() || !granted.is_empty();
        let strength = if is_near { Strength::IfSpecHasChanged } else { Strength::IfSpecIsNewer };
        leads.push(Lead::value(
            &slot.object,
            slot.path.field("image"),
            desired.into(),
            &wish.from,
            Evidence::VersionNotRun,
            strength,
        ));
    }
}

/// How many parts two versions share before they differ.
fn shared_start(a: &str, b: &str) -> usize {
    let [a, b] = [a, b].map(|version| version.trim_start_matches('v').split('.'));
    a.zip(b).take_while(|(a, b)| a == b).count()
}
