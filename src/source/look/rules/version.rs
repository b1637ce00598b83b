//! Finds a version in the spec that is in no image's tag.
//!
//! Example: `spec.version` is `12.1.0`, and the only main container runs `grafana:12.0.2`.
//!
//! Seen on: Grafana and ECK.

use std::collections::HashSet;

use crate::convention::fields::Topic;
use crate::convention::reworked::{has_version, version_in};
use crate::object::Json;
use crate::object::image::Image;
use crate::source::look::family::Family;
use crate::source::look::observation::{Observations, Signal};
use crate::source::look::spec_fields::SpecField;
use crate::source::look::targets::{self, Peers, Target};
use crate::source::look::tie::{self, Anchors};

pub(crate) fn compare(family: &Family, fields: &[SpecField], seen: &mut Observations) {
    let versions: Vec<&SpecField> = fields
        .iter()
        .filter(|field| field.meaning.topic == Topic::Version)
        .collect();
    if versions.is_empty() {
        return;
    }
    // An image that the spec gives whole beats a version.
    let images = fields
        .iter()
        .filter(|field| field.meaning.topic == Topic::Image)
        .map(|field| Image::parse(field.text()));
    let given: HashSet<&str> = images
        .filter(|image| !image.release().is_empty())
        .map(Image::name)
        .collect();
    let containers = targets::containers(family);
    for (field, own) in tie::by_field(&versions, &tie::all(&versions, &containers, &Anchors::of(fields))) {
        let following: Vec<&Target> = own
            .iter()
            .map(|one| one.target)
            .filter(|target| runs(target, field))
            .collect();
        let open = own.iter().filter(|one| {
            !given.contains(one.target.image().name()) && !one.ties.iter().any(|tie| runs(one.target, tie.field))
        });
        let mut behind: Vec<&Target> = open.map(|one| one.target).collect();
        if following.is_empty() {
            behind = likely_meant(field, behind, own.iter().all(|one| one.target.is_minor));
        } else {
            let peers = Peers::of(following.iter().copied());
            behind.retain(|target| peers.include(target));
        }
        if !following.is_empty() || !behind.is_empty() {
            seen.compared.push(field.from.clone());
        }
        for target in behind {
            let live = target.image();
            let Some(old) = version_in(live.tag) else { continue };
            let desired = format!(
                "{}:{}",
                live.repository,
                live.tag.replacen(old, field.text().trim_start_matches('v'), 1)
            );
            seen.value(
                &target.object,
                target.path.field("image"),
                desired.into(),
                &field.from,
                Signal::VersionNotRun,
            );
        }
    }
}

fn runs(container: &Target, version: &SpecField) -> bool {
    has_version(container.json()["image"].text(), version.text())
}

/// Helpers have versions of their own. So the containers must be main ones of one repository, unless the section names
/// only a helper, and their tags must have as many numbers as the version.
fn likely_meant<'a>(version: &SpecField, mut containers: Vec<&'a Target>, names_helper: bool) -> Vec<&'a Target> {
    let wanted: Vec<&str> = version_in(version.text()).unwrap_or_default().split('.').collect();
    let numbers = |container: &'a Target| version_in(container.image().tag).unwrap_or_default().split('.');
    containers.retain(|container| !container.is_minor || (names_helper && !version.section.is_general()));
    if !is_one_repository(&containers) {
        containers.retain(|container| numbers(container).next() == wanted.first().copied());
    }
    containers.retain(|container| numbers(container).count() == wanted.len());
    if is_one_repository(&containers) {
        containers
    } else {
        Vec::new()
    }
}

fn is_one_repository(containers: &[&Target]) -> bool {
    containers
        .iter()
        .all(|container| container.image().repository == containers[0].image().repository)
}
