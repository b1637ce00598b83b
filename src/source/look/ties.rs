//! Which spec fields the resources of one kind copy into their children as they are.
//!
//! Example: every other Site's `spec.greeting` is its ConfigMap's `data.motd`, so this one's should be too.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::family::Family;
use super::lead::{Evidence, Lead, Leads, Strength};
use crate::convention::names;
use crate::expected::clue::Claim;
use crate::infer::facts;
use crate::object::path::with_segments;
use crate::object::{Id, Json, Object, Path, Segment};

const KINDS: [&str; 8] =
    ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "CronJob", "Service", "Ingress", "ConfigMap"];

/// A child's field and the spec field that it may copy. In names, `*` stands for the resource's.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Tie {
    child: Id,
    path: Path,
    from: Path,
}

/// What one sibling has on both sides of a tie.
struct Witness {
    resource: Id,
    value: Value,
    is_copied: bool,
    /// Its operator has then read the present spec, so a difference is no ignored change.
    is_unchanged: bool,
}

pub(crate) struct Ties(BTreeMap<Tie, Vec<Witness>>);

impl Tie {
    fn child_of(&self, resource: &Object) -> Id {
        Id {
            namespace: resource.namespace().into(),
            name: self.child.name.replace('*', resource.name()),
            ..self.child.clone()
        }
    }

    fn path_in(&self, resource: &Object) -> Path {
        renamed(&self.path, |name| name.replace('*', resource.name()))
    }

    /// The child with its value, if there is one, and the spec's.
    fn sides<'a>(&self, family: &Family<'a>) -> Option<(Object, Value, &'a Value)> {
        let (wanted, id) = (self.from.get(family.resource)?, self.child_of(family.resource));
        let child = match family.workloads().into_iter().find(|object| *object.id() == id) {
            Some(workload) => workload.clone(),
            None => family.store.get(family.ids().find(|own| **own == id)?).found()?,
        };
        let live = self.path_in(family.resource).get(&child).cloned().unwrap_or_default();
        let is_withheld = child.withheld().affects(&live) || family.resource.withheld().affects(wanted);
        (wanted.is_scalar() && !wanted.is_blank() && !is_withheld).then_some((child, live, wanted))
    }
}

fn renamed(path: &Path, rename: impl Fn(&str) -> String) -> Path {
    let segment = |segment: &Segment| match segment {
        Segment::Keyed(keys) => Segment::Keyed(keys.iter().map(|(key, name)| (key.clone(), rename(name))).collect()),
        other => other.clone(),
    };
    Path(path.0.iter().map(segment).collect())
}

fn leaves<'a>(path: Path, value: &'a Value, found: &mut Vec<(Path, &'a Value)>) {
    value.entries().for_each(|(key, inner)| leaves(path.field(key), inner, found));
    for (segment, item) in with_segments(value.items()) {
        leaves(path.join(segment), item, found);
    }
    if value.is_scalar() {
        found.push((path, value));
    }
}

/// Every pair of equal values in one family.
fn candidates(family: &Family) -> Vec<Tie> {
    let (resource, mut ties) = (family.resource, Vec::new());
    let mut facts: BTreeMap<String, Vec<Path>> = BTreeMap::new();
    for fact in facts::of(resource)
        .into_iter()
        .filter(|fact| fact.value.is_scalar() && fact.path.is_under("spec") && !fact.is_key())
    {
        facts.entry(fact.value.plain()).or_default().push(fact.path);
    }
    for child in KINDS.iter().flat_map(|kind| family.of_kind(kind)) {
        let Some(name) = names::pattern(child.name(), resource.name()) else { continue };
        let (pattern, mut fields) = (Id { name, namespace: String::new(), ..child.id().clone() }, Vec::new());
        for part in ["spec", "data"] {
            leaves(Path::dotted(part), &child[part], &mut fields);
        }
        for (path, value) in fields {
            for from in facts.get(&value.plain()).into_iter().flatten() {
                let path = renamed(&path, |name| names::pattern(name, resource.name()).unwrap_or_else(|| name.into()));
                ties.push(Tie { child: pattern.clone(), path, from: from.clone() });
            }
        }
    }
    ties
}

impl Ties {
    pub(crate) fn find(siblings: &[Family]) -> Self {
        let mut counts: BTreeMap<Tie, usize> = BTreeMap::new();
        for tie in siblings.iter().flat_map(candidates) {
            *counts.entry(tie).or_default() += 1;
        }
        let witness = |tie: &Tie, family: &Family| {
            let (_, live, wanted) = tie.sides(family)?;
            Some(Witness {
                resource: family.resource.id().clone(),
                value: wanted.clone(),
                is_copied: live.plain() == wanted.plain(),
                is_unchanged: family.resource.is_first_generation(),
            })
        };
        let ties = counts.into_iter().filter(|(_, count)| *count >= 2).map(|(tie, _)| {
            let witnesses = siblings.iter().filter_map(|family| witness(&tie, family)).collect();
            (tie, witnesses)
        });
        Self(ties.collect())
    }

    /// Proves the leads that the siblings bear out, and adds those that only they can show.
    pub(crate) fn apply(&self, family: &Family, leads: &mut Leads) {
        let resource = family.resource;
        for (tie, witnesses) in &self.0 {
            let others = || witnesses.iter().filter(|witness| witness.resource != *resource.id());
            let copying: Vec<&Witness> = others().filter(|witness| witness.is_copied).collect();
            let is_refuted =
                others().filter(|witness| !witness.is_copied && witness.is_unchanged).count() * 5 > copying.len();
            if copying.len() < 2 || copying.len() * 3 < others().count() * 2 || is_refuted {
                continue;
            }
            let evidence = Evidence::SiblingsCopyIt(copying.len());
            let (id, path) = (tie.child_of(resource), tie.path_in(resource));
            let is_same = |lead: &&mut Lead| {
                *lead.object.id() == id && matches!(&lead.claim, Claim::Value(own, _) if *own == path)
            };
            if let Some(lead) = leads.all.iter_mut().find(is_same) {
                if lead.from.as_ref() == Some(&tie.from) && lead.strength < Strength::Proven {
                    (lead.evidence, lead.strength) = (evidence, Strength::Proven);
                }
                continue;
            }
            // Values that are the same everywhere may be equal by chance.
            let values: BTreeSet<String> = copying.iter().map(|witness| witness.value.plain()).collect();
            let Some((child, live, wanted)) = Some(tie).filter(|_| values.len() > 1).and_then(|tie| tie.sides(family))
            else {
                continue;
            };
            leads.compared.push(tie.from.clone());
            // Of two spec fields that are equal in every sibling, the child may follow either.
            let mut rivals = self.0.keys().filter(|other| other.child == tie.child && other.path == tie.path);
            if !rivals.any(|other| other.from.get(resource).is_some_and(|value| value.plain() == live.plain())) {
                let desired = if live.is_string() { wanted.plain().into() } else { wanted.clone() };
                let is_sure = values.len() > 2 && !live.is_null() && !resource.is_first_generation();
                let strength = if is_sure { Strength::Proven } else { Strength::IfSpecHasChanged };
                leads.all.push(Lead::value(&child, path, desired, &tie.from, evidence, strength));
            }
        }
    }
}
