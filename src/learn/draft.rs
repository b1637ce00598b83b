//! Sorts the children of the samples into the entries of a profile.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::convention::{names, switches};
use crate::expected::child::OwnerLink;
use crate::infer::bind::{Binder, Peer};
use crate::infer::name::NameWords;
use crate::infer::node::{Node, Part, fields_of};
use crate::infer::sample::{Sample, SampleChild};
use crate::object::{Json, Path, Segment};

pub(crate) struct ProfileChild<'a> {
    pub child: &'a SampleChild,
    /// The child's name. For a group, this is the part of the name that the members share.
    pub name: Vec<Part>,
    pub namespace: Option<Vec<Part>>,
    pub node: Node,
    pub owner: OwnerLink,
    /// Whether a copy made from `node` would lack something that the child cannot do without.
    pub is_incomplete: bool,
    /// The keys that every sample of a ConfigMap or Secret has, and whose values the profile does not give.
    pub data_keys: Vec<String>,
    pub repeat: Repeat,
    /// The spec's list item that this child is made for. Every item of that list gets such a child.
    pub item: Option<Path>,
    pub when: Vec<When>,
}

#[derive(PartialEq)]
pub(crate) enum Repeat {
    Once,
    /// The children have generated names, and are found by these labels.
    Labelled(Vec<(String, Node)>),
    /// The children are numbered. The path is the field that says how many there are, and the number is the first
    /// child's.
    Counted(Path, usize),
}

pub(crate) enum When {
    True(Path),
    Set(Path),
    NotZero(Path),
}

#[derive(Default)]
pub(crate) struct ProfileDraft<'a> {
    pub entries: Vec<ProfileChild<'a>>,
    /// Children that are not described, each with the reason.
    pub left_out: Vec<(&'a SampleChild, &'static str)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Naming {
    Fixed,
    Numbered,
    Generated,
}

type Example<'a> = (&'a Sample, &'a SampleChild);

/// The samples, each with a binder for its resource.
struct BoundSamples<'a> {
    all: &'a [Sample],
    binders: Vec<Binder<'a>>,
}

impl<'a> BoundSamples<'a> {
    fn binder_of(&self, sample: &Sample) -> Binder<'a> {
        self.binders[self
            .all
            .iter()
            .position(|other| std::ptr::eq(other, sample))
            .unwrap_or(0)]
        .clone()
    }
}

/// The first sample is the one that values are taken from.
pub(crate) fn draft(samples: &[Sample]) -> ProfileDraft<'_> {
    let mut groups: BTreeMap<_, Vec<Example>> = BTreeMap::new();
    let bound = BoundSamples {
        all: samples,
        binders: samples.iter().map(|sample| Binder::new(&sample.resource)).collect(),
    };
    for (sample, binder) in samples.iter().zip(&bound.binders) {
        for child in sample
            .children
            .iter()
            .filter(|child| !child.is_grandchild(&sample.resource))
        {
            let (naming, stem) = match (
                child.generated_stem(&sample.resource),
                names::stem(&child.id().name, &sample.resource),
            ) {
                (Some(stem), _) => (Naming::Generated, stem),
                (None, Some((stem, _))) => (Naming::Numbered, stem),
                (None, None) => (Naming::Fixed, child.id().name.as_str()),
            };
            // Workloads first, since they are what a reader looks for.
            let is_workload = child.id().is(&["Pod"]) || child.content["spec"]["template"].is_object();
            groups
                .entry((
                    !is_workload,
                    &child.id().kind,
                    binder.name(&child.id().kind, stem),
                    naming,
                ))
                .or_default()
                .push((sample, child));
        }
    }
    let mut draft = ProfileDraft::default();
    for ((_, _, name, naming), mut members) in groups {
        // A twin often stops at the first member of a group, and must not teach how many there are.
        if naming != Naming::Fixed && members.iter().any(|(sample, _)| !sample.may_be_partial) {
            members.retain(|(sample, _)| !sample.may_be_partial);
        }
        match entry(name, naming, &members, &bound) {
            Ok(entry)
                if draft
                    .entries
                    .iter()
                    .any(|known| is_same_for_another_item(known, &entry)) => {}
            Ok(entry) => draft.entries.push(entry),
            // Claims outlast a change in the number of members, so each can be described by itself.
            Err(_)
                if naming == Naming::Numbered
                    && samples.iter().filter(|sample| !sample.may_be_partial).count() == 1
                    && members[0].1.id().is(&["PersistentVolumeClaim"]) =>
            {
                let binder = bound.binder_of(members[0].0);
                for member in members.chunks(1) {
                    let id = member[0].1.id();
                    draft
                        .entries
                        .extend(entry(binder.name(&id.kind, &id.name), Naming::Fixed, member, &bound));
                }
            }
            Err(why) => draft.left_out.push((members[0].1, why)),
        }
    }
    draft
}

fn is_same_for_another_item(a: &ProfileChild, b: &ProfileChild) -> bool {
    a.item.is_some() && name_pattern(a) == name_pattern(b)
}

/// Takes the step that selects `item` out of a field's path, so that the same field of two items compares equal.
fn without_item(part: &Part, item: &Path) -> Part {
    match part {
        Part::Field(path) if path.starts_with(item) => {
            Part::Field(Path([&item.parent().0, &path.0[item.0.len()..]].concat()))
        }
        other => other.clone(),
    }
}

/// The kind and name of a child that is made for a list item, whichever item that is.
fn name_pattern(entry: &ProfileChild) -> Option<(String, Vec<Part>)> {
    let item = entry.item.as_ref()?;
    Some((
        entry.child.id().kind.clone(),
        entry.name.iter().map(|part| without_item(part, item)).collect(),
    ))
}

/// The path up to its first list item, if it has one.
fn list_item(path: &Path) -> Option<Path> {
    Some(
        path.prefix(
            path.0
                .iter()
                .position(|segment| !matches!(segment, Segment::Field(_)))?
                + 1,
        ),
    )
}

/// The examples that are from one sample.
fn of_sample<'a>(members: &[Example<'a>], sample: &Sample) -> Vec<&'a SampleChild> {
    members
        .iter()
        .filter(|(holder, _)| std::ptr::eq(*holder, sample))
        .map(|(_, child)| *child)
        .collect()
}

/// The field, such as `spec.instances`, that says in every sample how many of these children there are.
fn count_field(binder: &Binder, members: &[Example], item: Option<&Path>) -> Option<Path> {
    let replicas = NameWords::default().then("replicas");
    let counts = binder.facts().iter().filter(|fact| {
        replicas.is_like(&fact.name) && is_count_of(members, &fact.path) && list_item(&fact.path).as_ref() == item
    });
    counts
        .max_by_key(|fact| replicas.likeness(&fact.name))
        .map(|fact| fact.path.clone())
}

/// Whether, in every sample, the field at `path` equals the number of that sample's `members`.
fn is_count_of(members: &[Example], path: &Path) -> bool {
    members.iter().all(|(sample, _)| {
        path.get(&sample.resource)
            .is_some_and(|count| *count == of_sample(members, sample).len())
    })
}

fn last_part(child: &SampleChild) -> &str {
    child.id().name.rsplit('-').next().unwrap_or_default()
}

/// 0 or 1, if the children are numbered from there with no gap.
fn first_number(children: &[&SampleChild]) -> Option<usize> {
    let has = |number: usize| children.iter().any(|child| last_part(child) == number.to_string());
    (0..=1).find(|start| (*start..start + children.len()).all(has))
}

/// Whether every sample has just one such child, with the same short number. A name such as `shop-1` is then fixed.
fn has_fixed_number(members: &[Example]) -> bool {
    let number = last_part(members[0].1);
    number.len() < 3
        && members
            .iter()
            .all(|(sample, child)| of_sample(members, sample).len() == 1 && last_part(child) == number)
}

fn entry<'a>(
    mut name: Vec<Part>,
    naming: Naming,
    members: &[Example<'a>],
    samples: &BoundSamples<'a>,
) -> Result<ProfileChild<'a>, &'static str> {
    let (sample, child) = members[0];
    let resource = &sample.resource;
    let id = child.id();
    let mut binder = samples.binder_of(sample);
    let contents: Vec<Value> = members.iter().map(|(_, child)| child.unedited()).collect();
    let others = members.iter().zip(&contents).skip(1);
    let peers = others.map(|((sample, _), content)| Peer {
        resource: &sample.resource,
        value: Some(content),
    });
    let node = binder.child(child, &contents[0], peers.collect());

    let item = fields_of(&name).find_map(list_item);
    let group = of_sample(members, sample);
    let mut when = Vec::new();
    let repeat = match (
        naming,
        count_field(&binder, members, item.as_ref()),
        first_number(&group),
    ) {
        (Naming::Fixed, ..) => Repeat::Once,
        (Naming::Numbered, Some(count), Some(start)) if item.is_none() => Repeat::Counted(count, start),
        (Naming::Numbered, ..) if has_fixed_number(members) => {
            name = binder.name(&id.kind, &id.name);
            Repeat::Once
        }
        (_, count, _) => {
            when.extend(count.map(When::NotZero));
            let labels = selector(&node, &name, &group, sample);
            Repeat::Labelled(labels.ok_or("their names are generated, and no labels tell them apart")?)
        }
    };

    if item.is_none() {
        when.extend(
            fields_of(&name)
                .filter(|path| path.is_under("spec"))
                .cloned()
                .map(When::Set),
        );
    }
    if when.is_empty() && item.is_none() {
        let has_it = |sample: &Sample| !of_sample(members, sample).is_empty();
        // A twin may be unfinished, so a child that it lacks proves nothing.
        let samples: Vec<&Sample> = samples
            .all
            .iter()
            .filter(|sample| has_it(sample) || !sample.may_be_partial)
            .collect();
        match switch(&binder, child, &samples, has_it) {
            Some(switch) => when.push(switch),
            None if samples.into_iter().all(has_it) => {}
            None => return Err("only some of the resources have it, and no field says which"),
        }
    }
    let is_elsewhere = !id.namespace.is_empty() && id.namespace != resource.namespace();
    let namespace = is_elsewhere.then(|| binder.name("Namespace", &id.namespace));
    Ok(ProfileChild {
        child,
        name,
        namespace,
        data_keys: keys_without_values(child, &node, &contents),
        node,
        owner: child.owner_link(resource),
        is_incomplete: child.has_other_owners(resource) || child.lost_selector(),
        repeat,
        item,
        when,
    })
}

/// The data keys that every sample has, and whose values the profile leaves out. A key that is made from the resource's
/// name or spec is not included.
fn keys_without_values(child: &SampleChild, node: &Node, contents: &[Value]) -> Vec<String> {
    let Some(data) = node.get("data").filter(|_| child.id().is(&["ConfigMap", "Secret"])) else {
        return Vec::new();
    };
    let is_left_out = |value: &Node| value.is_unsure() || child.id().is(&["Secret"]);
    let is_in_all = |key: &str| contents.iter().all(|content| content["data"].get(key).is_some());
    let keys = contents[0]["data"].entries().map(|(key, _)| key);
    keys.filter(|key| data.get(key).is_some_and(is_left_out) && is_in_all(key))
        .cloned()
        .collect()
}

/// The field that switches this child on: a field that is set in just the samples that have the child, or else the
/// `enabled` of the spec section that the child is named after.
fn switch(binder: &Binder, child: &SampleChild, samples: &[&Sample], has_it: impl Fn(&Sample) -> bool) -> Option<When> {
    let is_everywhere = samples.iter().all(|sample| has_it(sample));
    let resource_name = samples
        .iter()
        .map(|sample| sample.resource.name())
        .filter(|name| child.id().name.contains(name))
        .max_by_key(|name| name.len());
    let own_words = NameWords::default()
        .then(&child.id().kind)
        .then(&child.id().name.replace(resource_name.unwrap_or("/"), ""));
    let is_on = |path: &Path, sample: &Sample| {
        path.get(&sample.resource)
            .is_some_and(|value| value != false && !value.is_blank())
    };
    let candidates = binder.facts().iter().filter(|fact| {
        let is_named_switch =
            *fact.value == true && fact.name.ends_in_any(switches::ON_WHEN_TRUE) && own_words.overlap(&fact.name) > 0;
        fact.path.is_under("spec")
            && samples.iter().all(|sample| is_on(&fact.path, sample) == has_it(sample))
            && (is_named_switch || !is_everywhere)
    });
    let candidates: Vec<_> = candidates.collect();
    let best = candidates.iter().max_by_key(|fact| {
        (
            own_words.overlap(&fact.name),
            fact.value.is_boolean(),
            std::cmp::Reverse(fact.path.0.len()),
        )
    })?;
    let is_clear = own_words.overlap(&best.name) > 0 || candidates.iter().all(|other| other.path.overlaps(&best.path));
    is_clear.then(|| {
        if best.value.is_boolean() {
            When::True(best.path.clone())
        } else {
            When::Set(best.path.clone())
        }
    })
}

/// The fewest labels that select these children and no others. One of the labels must hold the resource's name.
fn selector(node: &Node, name: &[Part], group: &[&SampleChild], sample: &Sample) -> Option<Vec<(String, Node)>> {
    let first = group[0];
    let labels = node.get("metadata")?.get("labels")?;
    let usable = first
        .object
        .labels()
        .entries()
        .filter_map(|(key, value)| Some((key, value, labels.get(key)?)));
    let mut usable: Vec<_> = usable.filter(|(.., node)| is_stable_label(node, name)).collect();
    usable.sort_by_key(|(key, value, _)| {
        (
            **value != sample.resource.name(),
            !key.contains("type") && !key.contains("role") && !key.contains("component"),
        )
    });
    let mut others: Vec<&SampleChild> = sample
        .children
        .iter()
        .filter(|other| other.id().kind == first.id().kind && group.iter().all(|member| member.id() != other.id()))
        .collect();
    let (mut chosen, mut wanted): (Vec<(String, Node)>, Vec<Path>) = (Vec::new(), fields_of(name).cloned().collect());
    wanted.push(Path::dotted("metadata.name"));
    for (key, value, node) in usable {
        let before = (others.len(), wanted.len());
        others.retain(|other| other.object.labels()[key] == *value);
        wanted.retain(|field| !node.inputs().contains(&field));
        if before != (others.len(), wanted.len()) {
            chosen.push((key.clone(), node.clone()));
        }
    }
    (others.is_empty() && wanted.is_empty()).then_some(chosen)
}

/// Whether a label's value is certain, and depends only on the resource's name and the fields in the child's `name`.
fn is_stable_label(node: &Node, name: &[Part]) -> bool {
    !node.is_unsure()
        && node
            .inputs()
            .iter()
            .all(|input| input.is_under("metadata.name") || fields_of(name).any(|field| field == *input))
}
