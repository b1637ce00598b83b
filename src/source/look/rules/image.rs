//! Finds a container that does not run the spec's image.
//!
//! Example: `spec.image` is `shop:2`, and a container runs `shop:1`. The repository shows that the two belong together.
//!
//! Seen on: Oracle's ORDS and LREST, Prometheus, RabbitMQ, Redis, KubeRay, CloudNativePG, OpenTelemetry and Strimzi.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::convention::fields::Topic;
use crate::convention::reworked::{self, Comparison};
use crate::object::image::Image;
use crate::object::{Json, Path, Segment};
use crate::source::look::family::Family;
use crate::source::look::observation::{Observations, Signal};
use crate::source::look::section::Section;
use crate::source::look::spec_fields::SpecField;
use crate::source::look::targets::{self, Peers, Target};
use crate::source::look::tie::{self, Anchors, Tied};

pub(crate) fn compare(family: &Family, fields: &[SpecField], seen: &mut Observations) {
    let images: Vec<&SpecField> = fields
        .iter()
        .filter(|field| field.meaning.topic == Topic::Image)
        .collect();
    if images.is_empty() {
        return;
    }
    let containers = targets::containers(family);
    let anchors = Anchors::of(fields);
    let mut by_name: HashMap<&str, Namesakes> = HashMap::new();
    for image in &images {
        let namesakes = by_name.entry(Image::parse(image.text()).name()).or_default();
        namesakes.fields.push(image);
        namesakes.tags.insert(Image::parse(image.text()).release());
    }
    let mut unclaimed = Vec::new();
    for container in &containers {
        match by_name.get_mut(container.image().name()) {
            Some(namesakes) => namesakes.containers.push(container.clone()),
            None => unclaimed.push(container.clone()),
        }
    }
    for name in by_name.keys().collect::<BTreeSet<_>>() {
        by_name[name].compare(fields, &anchors, seen);
    }
    let mut not_run = images;
    not_run.retain(|image| by_name[Image::parse(image.text()).name()].containers.is_empty());
    suspect_other_images(&not_run, &unclaimed, &anchors, seen);
    suspect_absent_sidecars(&not_run, &containers, family, &anchors, seen);
}

/// The spec's images of one name, and the containers that run an image of that name.
#[derive(Default)]
struct Namesakes<'a> {
    fields: Vec<&'a SpecField>,
    tags: HashSet<&'a str>,
    containers: Vec<Target>,
}

impl Namesakes<'_> {
    fn compare(&self, all: &[SpecField], anchors: &Anchors, seen: &mut Observations) {
        let tied = tie::all(&self.fields, &self.containers, anchors);
        let by_field = tie::by_field(&self.fields, &tied);
        for (field, own) in &by_field {
            self.compare_tags(field, own, seen);
        }
        // The spec has one image of this name, in a section that names no child.
        if by_field.is_empty() && self.tags.len() == 1 {
            let versions: Vec<&SpecField> = all
                .iter()
                .filter(|field| field.meaning.topic == Topic::Version)
                .collect();
            let own = tied.iter().filter(|one| {
                !versions
                    .iter()
                    .any(|version| reworked::has_version(one.target.json()["image"].text(), version.text()))
            });
            self.compare_tags(
                self.fields[0],
                &own.filter(|one| !one.target.is_minor).collect::<Vec<_>>(),
                seen,
            );
        }
    }

    fn compare_tags(&self, field: &SpecField, own: &[&Tied], seen: &mut Observations) {
        let following: Vec<&Target> = own
            .iter()
            .map(|one| one.target)
            .filter(|target| compared(field, target) != Comparison::Different)
            .collect();
        let peers = Peers::of(following.iter().copied());
        let wanted = Image::parse(field.text());
        for Tied { target, ties } in own {
            let live = target.image();
            let is_of_other_field = self.tags.contains(live.release())
                || ties
                    .iter()
                    .any(|tie| compared(tie.field, target) != Comparison::Different);
            let is_same_repository = live.repository.ends_with(wanted.repository);
            let signal = match compared(field, target) {
                Comparison::Same => continue,
                Comparison::Reworked(rework) => Signal::Reworked(rework),
                // If `spec.web` names this container, a match with `spec.worker.image` does not excuse it.
                _ if is_of_other_field && (target.is_minor || ties.first().is_none_or(|tie| tie.closeness == 0)) => {
                    continue;
                }
                // Once some container has followed, a container of another sort may have a version of its own.
                _ if target.is_minor && !following.is_empty() && !peers.include(target) => continue,
                _ if is_of_other_field || !(following.is_empty() || peers.include(target)) => Signal::SameShape,
                _ if ties.is_empty()
                    || !is_same_repository
                    || live.tag.contains(wanted.tag) && wanted.digest.is_empty() =>
                {
                    Signal::SameImageName
                }
                _ => Signal::SameRepository,
            };
            // A mirror's prefix stays.
            let desired = field
                .text()
                .replacen(wanted.repository, live.repository, usize::from(is_same_repository));
            seen.value(
                &target.object,
                target.path.field("image"),
                desired.into(),
                &field.from,
                signal,
            );
        }
        if !own.is_empty() {
            seen.compared.push(field.from.clone());
        }
    }
}

fn compared(field: &SpecField, container: &Target) -> Comparison {
    reworked::image(field.text(), container.json()["image"].text())
}

/// No container has the repository, so only names can say which container should. An operator may also hand the image
/// to its pods, for them to start others with.
fn suspect_other_images(images: &[&SpecField], containers: &[Target], anchors: &Anchors, seen: &mut Observations) {
    for (field, mut own) in tie::by_field(images, &tie::all(images, containers, anchors)) {
        own.retain(|one| !one.target.is_minor || !field.section.is_general());
        tie::keep_best(&mut own, |one| !one.target.is_minor);
        let repositories: HashSet<&str> = own.iter().map(|one| one.target.image().repository).collect();
        let mut texts = own.iter().flat_map(|one| one.target.json().scalars());
        if repositories.len() != 1
            || !field.text().contains([':', '/'])
            || texts.any(|text| text.text().contains(field.text()))
        {
            continue;
        }
        seen.compared.push(field.from.clone());
        for Tied { target, .. } in own {
            seen.value(
                &target.object,
                target.path.field("image"),
                field.meaning.value.clone(),
                &field.from,
                Signal::ImageNotRun,
            );
        }
    }
}

/// The spec has a whole container, and the pods of its section have no container of that name.
fn suspect_absent_sidecars(
    images: &[&SpecField],
    containers: &[Target],
    family: &Family,
    anchors: &Anchors,
    seen: &mut Observations,
) {
    let names: HashSet<&Option<String>> = containers.iter().map(|container| &container.container).collect();
    let mut for_pods = Vec::new();
    for image in images
        .iter()
        .filter(|image| image.section.container.is_some() && !names.contains(&image.section.container))
    {
        let section = Section {
            container: None,
            ..image.section.clone()
        };
        for_pods.push(SpecField {
            from: image.from.parent(),
            section,
            meaning: image.meaning.clone(),
        });
    }
    let for_pods: Vec<&SpecField> = for_pods.iter().collect();
    for (field, own) in tie::by_field(&for_pods, &tie::all(&for_pods, containers, anchors)) {
        let container = field.from.get(family.resource).unwrap_or_default();
        let list = if field.from.parent().last_field().starts_with("init") {
            "initContainers"
        } else {
            "containers"
        };
        let item = Path::dotted(list).join(Segment::key_of(container, &["name".into()]));
        for target in own.iter().map(|one| one.target).filter(|target| !target.is_minor) {
            let path = target.path.parent().parent().concat(&item);
            seen.value(
                &target.object,
                path,
                container.clone(),
                &field.from,
                Signal::ImageNotRun,
            );
        }
    }
}
