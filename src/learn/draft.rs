//! Sorts the children of the samples into the entries of a profile.

use std::collections::BTreeMap;

use serde_json::Value;

use super::bind::{Binder, Peer};
use super::facts::Name;
use super::sample::{Made, Sample};
use super::{Node, Part, fields_of, text};
use crate::desired::Ownership;
use crate::object::{Json, Path, Segment};

pub struct Entry<'a> {
    pub made: &'a Made,
    /// For a group, the part of the name that its members share.
    pub name: Vec<Part>,
    pub namespace: Option<Vec<Part>>,
    pub node: Node,
    pub owner: Ownership,
    pub repeat: Repeat,
    /// The spec's list item that this child is made for. Every item of that list gets one.
    pub item: Option<Path>,
    pub when: Vec<When>,
}

#[derive(PartialEq)]
pub enum Repeat {
    Once,
    /// Generated names, found by these labels.
    Labelled(Vec<(String, Node)>),
    /// Numbered from this start, as many as this field says.
    Counted(Path, usize),
}

pub enum When {
    True(Path),
    Set(Path),
    NotZero(Path),
}

#[derive(Default)]
pub struct Draft<'a> {
    pub entries: Vec<Entry<'a>>,
    /// Children that are not described, each with the reason.
    pub left_out: Vec<(&'a Made, &'static str)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Naming {
    Fixed,
    Numbered,
    Generated,
}

type Member<'a> = (&'a Sample, &'a Made);

/// The first sample is the one that values are taken from.
pub fn draft(samples: &[Sample]) -> Draft<'_> {
    let mut groups: BTreeMap<_, Vec<Member>> = BTreeMap::new();
    for sample in samples {
        let binder = Binder::new(&sample.resource);
        for made in &sample.children {
            let (naming, stem) = match (made.stem(&sample.resource), text::stem(&made.id.name, &sample.resource)) {
                (Some(stem), _) => (Naming::Generated, stem),
                (None, Some((stem, _))) => (Naming::Numbered, stem),
                (None, None) => (Naming::Fixed, made.id.name.as_str()),
            };
            // Workloads first, since they are what a reader looks for.
            let is_workload = made.id.is(&["Pod"]) || made.content["spec"]["template"].is_object();
            groups
                .entry((!is_workload, &made.id.kind, binder.name(&made.id.kind, stem), naming))
                .or_default()
                .push((sample, made));
        }
    }
    let mut draft = Draft::default();
    for ((_, _, name, naming), members) in groups {
        match entry(name, naming, &members, samples) {
            Ok(entry) if draft.entries.iter().any(|known| is_same_for_another_item(known, &entry)) => {}
            Ok(entry) => draft.entries.push(entry),
            Err(why) => draft.left_out.push((members[0].1, why)),
        }
    }
    draft
}

fn is_same_for_another_item(a: &Entry, b: &Entry) -> bool {
    let pattern = |entry: &Entry| {
        let item = entry.item.as_ref()?;
        let general = |part: &Part| match part {
            Part::Field(path) if path.starts_with(item) => {
                Part::Field(Path([&item.parent().0, &path.0[item.0.len()..]].concat()))
            }
            other => other.clone(),
        };
        Some((entry.made.id.kind.clone(), entry.name.iter().map(general).collect::<Vec<_>>()))
    };
    a.item.is_some() && pattern(a) == pattern(b)
}

fn entry<'a>(
    mut name: Vec<Part>,
    naming: Naming,
    members: &[Member<'a>],
    samples: &'a [Sample],
) -> Result<Entry<'a>, &'static str> {
    let (sample, made) = members[0];
    let (resource, mut binder) = (&sample.resource, Binder::new(&sample.resource));
    let contents: Vec<Value> = members.iter().map(|(_, made)| made.unedited()).collect();
    let peers = members
        .iter()
        .zip(&contents)
        .skip(1)
        .map(|((sample, _), content)| Peer { resource: &sample.resource, value: Some(content) });
    let node = binder.child(&made.id.kind, &made.shape, &contents[0], peers.collect());
    let list_item =
        |path: &Path| Some(path.prefix(path.0.iter().position(|segment| !matches!(segment, Segment::Field(_)))? + 1));
    let item = fields_of(&name).find_map(list_item);
    let own = |sample: &Sample| {
        members
            .iter()
            .filter(|(holder, _)| std::ptr::eq(*holder, sample))
            .map(|(_, made)| *made)
            .collect::<Vec<&Made>>()
    };
    let is_count = |path: &Path| {
        members.iter().all(|(sample, _)| path.get(&sample.resource).is_some_and(|count| *count == own(sample).len()))
    };
    let replicas = Name::default().then("replicas");
    let counts = binder
        .facts()
        .iter()
        .filter(|fact| replicas.likeness(&fact.name) > 1 && is_count(&fact.path) && list_item(&fact.path) == item);
    let count = counts.max_by_key(|fact| replicas.likeness(&fact.name)).map(|fact| fact.path.clone());
    let numbers: Vec<&str> = own(sample).iter().filter_map(|made| made.id.name.rsplit('-').next()).collect();
    let start = (0..=1)
        .find(|start| (*start..start + numbers.len()).all(|number| numbers.contains(&number.to_string().as_str())));
    let mut when = Vec::new();
    let repeat = match (naming, count, start) {
        (Naming::Fixed, ..) => Repeat::Once,
        (Naming::Numbered, Some(count), Some(start)) if item.is_none() => Repeat::Counted(count, start),
        (Naming::Numbered, ..)
            if members.iter().all(|(sample, other)| {
                own(sample).len() == 1 && other.id.name.ends_with(&format!("-{}", numbers[0]))
            }) && numbers[0].len() < 3 =>
        {
            name = binder.name(&made.id.kind, &made.id.name);
            Repeat::Once
        }
        (_, count, _) => {
            when.extend(count.map(When::NotZero));
            Repeat::Labelled(
                selector(&node, &name, &own(sample), sample)
                    .ok_or("their names are generated, and no labels tell them apart")?,
            )
        }
    };
    when.extend(fields_of(&name).filter(|path| path.is_under("spec") && item.is_none()).cloned().map(When::Set));
    let is_everywhere = samples.iter().all(|sample| !own(sample).is_empty());
    if when.is_empty() && item.is_none() {
        match switch(&binder, made, samples, |sample| !own(sample).is_empty(), is_everywhere) {
            Some(switch) => when.push(switch),
            None if is_everywhere => {}
            None => return Err("only some of the resources have it, and no field says which"),
        }
    }
    let is_elsewhere = !made.id.namespace.is_empty() && resource["metadata"]["namespace"] != made.id.namespace;
    let namespace = is_elsewhere.then(|| binder.name("Namespace", &made.id.namespace));
    Ok(Entry { made, name, namespace, node, owner: made.ownership(resource), repeat, item, when })
}

/// The field that switches this child on: one that is set in just the samples that have it, or else the `enabled` of
/// the part of the spec that it is named after.
fn switch(
    binder: &Binder,
    made: &Made,
    samples: &[Sample],
    has_it: impl Fn(&Sample) -> bool,
    is_everywhere: bool,
) -> Option<When> {
    let resource_name = samples
        .iter()
        .map(|sample| sample.resource.name())
        .filter(|name| made.id.name.contains(name))
        .max_by_key(|name| name.len());
    let own_words = Name::default().then(&made.id.kind).then(&made.id.name.replace(resource_name.unwrap_or("/"), ""));
    let is_on = |path: &Path, sample: &Sample| {
        path.get(&sample.resource).is_some_and(|value| value != false && !value.is_blank())
    };
    let candidates = binder.facts().iter().filter(|fact| {
        let is_named_switch =
            *fact.value == true && fact.name.ends_in_any("enable enabled create") && own_words.overlap(&fact.name) > 0;
        fact.path.is_under("spec")
            && samples.iter().all(|sample| is_on(&fact.path, sample) == has_it(sample))
            && (is_named_switch || !is_everywhere)
    });
    let candidates: Vec<_> = candidates.collect();
    let best = candidates.iter().max_by_key(|fact| {
        (own_words.overlap(&fact.name), fact.value.is_boolean(), std::cmp::Reverse(fact.path.0.len()))
    })?;
    let is_clear = own_words.overlap(&best.name) > 0 || candidates.iter().all(|other| other.path.overlaps(&best.path));
    is_clear.then(|| if best.value.is_boolean() { When::True(best.path.clone()) } else { When::Set(best.path.clone()) })
}

/// The fewest labels that find these children and no others, one of which holds the resource's name.
fn selector(node: &Node, name: &[Part], group: &[&Made], sample: &Sample) -> Option<Vec<(String, Node)>> {
    let (first, labels) = (group[0], node.get("metadata")?.get("labels")?);
    let usable = first.object.labels().entries().filter_map(|(key, value)| Some((key, value, labels.get(key)?)));
    let is_stable = |node: &Node| {
        !node.is_unsure()
            && node
                .inputs()
                .iter()
                .all(|input| input.is_under("metadata.name") || fields_of(name).any(|field| field == *input))
    };
    let mut usable: Vec<_> = usable.filter(|(.., node)| is_stable(node)).collect();
    usable.sort_by_key(|(key, value, _)| {
        (
            **value != sample.resource.name(),
            !key.contains("type") && !key.contains("role") && !key.contains("component"),
        )
    });
    let mut others: Vec<&Made> = sample
        .children
        .iter()
        .filter(|other| other.id.kind == first.id.kind && group.iter().all(|member| member.id != other.id))
        .collect();
    let (mut chosen, mut wanted): (Vec<(String, Node)>, Vec<Path>) = (Vec::new(), fields_of(name).cloned().collect());
    wanted.push(Path::dotted("metadata.name"));
    for (key, value, node) in usable {
        let before = (others.len(), wanted.len());
        others.retain(|other| other.object.labels()[key] == *value);
        wanted.retain(|field| !node.inputs().contains(&field));
        chosen.extend((before != (others.len(), wanted.len())).then(|| (key.clone(), node.clone())));
    }
    (others.is_empty() && wanted.is_empty()).then_some(chosen)
}
