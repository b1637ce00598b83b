//! Gives each place in the children its best ties to the spec.
//!
//! Example: `spec.index.nodeSelector` is for the Deployment `rank-index`. `spec.nodeSelector` is then for the others.

use std::collections::HashMap;

use super::section::Section;
use super::spec_fields::SpecField;
use super::targets::Target;
use crate::convention::fields::Topic;
use crate::object::image::Image;

/// A spec field that may be meant for a target.
#[derive(Clone, Copy)]
pub(crate) struct Tie<'a> {
    pub field: &'a SpecField,
    /// How many words of the field's section the target has. A general field has none.
    pub closeness: usize,
}

/// A target, and every spec field that may be meant for it, the closest first.
pub(crate) struct Tied<'a> {
    pub target: &'a Target,
    pub ties: Vec<Tie<'a>>,
}

impl<'a> Tied<'a> {
    /// The fields that no other field beats.
    pub(crate) fn best(&self) -> impl Iterator<Item = &'a SpecField> {
        self.ties
            .iter()
            .take_while(|tie| tie.closeness == self.ties[0].closeness)
            .map(|tie| tie.field)
    }
}

/// For each section that has an image, the last part of its repository, unless another section has the same.
pub(crate) struct Anchors<'a>(HashMap<&'a [Vec<String>], &'a str>);

impl<'a> Anchors<'a> {
    pub(crate) fn of(fields: &'a [SpecField]) -> Self {
        let mut sections: HashMap<&str, Vec<&Section>> = HashMap::new();
        for image in fields.iter().filter(|field| field.meaning.topic == Topic::Image) {
            sections
                .entry(Image::parse(image.text()).name())
                .or_default()
                .push(&image.section);
        }
        let mut unique: Vec<_> = sections
            .into_iter()
            .filter(|(_, sections)| sections.len() == 1)
            .collect();
        // Where a section has several images, the same one must count in every run.
        unique.sort_by_key(|(name, sections)| (sections[0].container.is_none(), *name));
        Self(
            unique
                .into_iter()
                .map(|(name, sections)| (sections[0].parts.as_slice(), name))
                .collect(),
        )
    }
}

/// Ties the `fields`, which all stand for one of Kubernetes' fields, to the `targets` that have that field.
pub(crate) fn all<'a>(fields: &[&'a SpecField], targets: &'a [Target], anchors: &Anchors) -> Vec<Tied<'a>> {
    let mut by_word: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut by_image: HashMap<&str, Vec<usize>> = HashMap::new();
    for (position, target) in targets.iter().enumerate() {
        for word in &target.words {
            by_word.entry(word).or_default().push(position);
        }
        let main = if target.container.is_some() {
            target.json()
        } else {
            &target.object["spec"]["template"]["spec"]["containers"][0]
        };
        // Helpers such as busybox are in many workloads, so only a main container's image says anything.
        if !target.is_minor {
            by_image
                .entry(Image::parse(main["image"].as_str().unwrap_or_default()).name())
                .or_default()
                .push(position);
        }
    }
    let mut tied: Vec<Tied> = targets
        .iter()
        .map(|target| Tied {
            target,
            ties: Vec::new(),
        })
        .collect();
    for field in fields {
        let section = &field.section;
        let (mut positions, closeness) = named_by(section, targets, &by_word);
        // No child is named after the section. Its image may still say which workload it describes.
        if positions.is_empty()
            && field.meaning.topic != Topic::Image
            && let Some(image) = anchors.0.get(section.parts.as_slice())
        {
            positions = by_image.get(image).cloned().unwrap_or_default();
        }
        positions.dedup();
        positions.retain(|at| {
            section.container.is_none()
                || targets[*at].container.is_none()
                || targets[*at].container == section.container
        });
        for at in positions {
            tied[at].ties.push(Tie {
                field,
                closeness: closeness + usize::from(section.container.is_some()),
            });
        }
    }
    for one in &mut tied {
        one.ties.sort_by_key(|tie| std::cmp::Reverse(tie.closeness));
    }
    tied
}

/// The targets that a section names, and with how many words. A target must have every word of the section's innermost
/// level. A word further out counts only if some target has it, since specs also group by words such as `topology`.
fn named_by(section: &Section, targets: &[Target], by_word: &HashMap<&str, Vec<usize>>) -> (Vec<usize>, usize) {
    let Some((innermost, outer)) = section.parts.split_last() else {
        return ((0..targets.len()).collect(), 0);
    };
    let known = outer
        .iter()
        .flatten()
        .filter(|word| by_word.contains_key(word.as_str()));
    let words: Vec<&String> = known.chain(innermost).collect();
    let having = words
        .iter()
        .map(|word| by_word.get(word.as_str()).map_or(&[][..], Vec::as_slice));
    let fewest = having.min_by_key(|positions| positions.len()).unwrap_or_default();
    let mut named: Vec<usize> = fewest
        .iter()
        .copied()
        .filter(|at| words.iter().all(|word| targets[*at].words.contains(word)))
        .collect();
    // `spec.server` is for `shop-server`, and then not for `shop-repo-server`.
    let is_exact = |at: &usize| {
        !targets[*at].component.is_empty() && targets[*at].component.iter().all(|word| words.contains(&word))
    };
    if named.iter().any(is_exact) {
        named.retain(is_exact);
    }
    (named, words.len())
}

/// Each field, with the targets for which it is among the best ties.
pub(crate) fn by_field<'a, 'b>(
    fields: &[&'a SpecField],
    tied: &'b [Tied<'a>],
) -> Vec<(&'a SpecField, Vec<&'b Tied<'a>>)> {
    let mut found: HashMap<_, Vec<&Tied>> = HashMap::new();
    for one in tied {
        for field in one.best() {
            found.entry(&field.from).or_default().push(one);
        }
    }
    fields
        .iter()
        .filter_map(|field| Some((*field, found.remove(&field.from)?)))
        .collect()
}

/// Keeps the items with the highest rank.
pub(crate) fn keep_best<T, Rank: Ord>(items: &mut Vec<T>, rank: impl Fn(&T) -> Rank) {
    let best = items.iter().map(&rank).max();
    items.retain(|item| Some(rank(item)) == best);
}
