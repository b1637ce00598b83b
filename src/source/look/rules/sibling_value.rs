//! Finds a child that lacks a spec value which the other resources of the kind in the namespace all copy.
//!
//! Example: every other Site's `spec.greeting` is its ConfigMap's `data.motd`, so this Site's should be too. This rests
//! on counting, and on no operator's habits.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use crate::convention::{names, spec_edits};
use crate::expected::claim::Statement;
use crate::object::{Id, Json, Object, Path, Segment, walk};
use crate::source::look::family::Family;
use crate::source::look::observation::{Observations, Signal};

const KINDS: [&str; 8] = [
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "CronJob",
    "Service",
    "Ingress",
    "ConfigMap",
];
/// A value that more spec fields than this have, such as `true`, does not show which of them a child copies.
const MAX_EQUAL_FIELDS: usize = 4;
/// The percentage of the siblings that must copy a field. The rest may have drifted themselves.
const MOST: usize = 66;
/// With fewer different values than this among the siblings, the two fields may be equal by chance.
const VALUES_TO_PROVE: usize = 3;

/// A field of a child. In names, `*` stands for the resource's name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct ChildField {
    child: Id,
    path: Path,
}

/// What one sibling has in a spec field, and whether its child has the same.
struct Witness {
    resource: Id,
    value: String,
    is_copied: bool,
    has_been_edited: bool,
}

/// For each field of a child, the spec fields that it may copy, each with what the siblings show.
pub(crate) struct SiblingValues(BTreeMap<ChildField, Vec<(Path, Vec<Witness>)>>);

impl ChildField {
    /// The family's own child, and the field's path in it.
    fn find(&self, family: &Family) -> Option<(Object, Path)> {
        let name = family.resource.name();
        let id = Id {
            name: self.child.name.replace('*', name),
            ..self.child.clone()
        };
        let child = if family.has(&id) {
            family.store.get(&id).found()?
        } else {
            return None;
        };
        Some((child, renamed(&self.path, |key| key.replace('*', name))))
    }

    /// The spec's value and the child's, if both can be seen.
    fn values<'a>(&self, from: &Path, family: &Family<'a>) -> Option<(&'a Value, Value)> {
        let wanted = from
            .get(family.resource)
            .filter(|wanted| wanted.is_scalar() && !wanted.is_blank())?;
        let (child, path) = self.find(family)?;
        let live = path.get(&child).cloned().unwrap_or_default();
        let is_withheld = child.withheld().affects(&live) || family.resource.withheld().affects(wanted);
        (!is_withheld).then_some((wanted, live))
    }

    fn witness(&self, from: &Path, family: &Family) -> Option<Witness> {
        let (wanted, live) = self.values(from, family)?;
        Some(Witness {
            resource: family.resource.id().clone(),
            value: wanted.plain(),
            is_copied: live.plain() == wanted.plain(),
            has_been_edited: spec_edits::has_been_edited(family.resource),
        })
    }
}

/// The path with other names for its list items.
fn renamed(path: &Path, rename: impl Fn(&str) -> String) -> Path {
    let mut path = path.clone();
    for segment in &mut path.0 {
        if let Segment::Keyed(keys) = segment {
            keys.iter_mut().for_each(|(_, name)| *name = rename(name));
        }
    }
    path
}

/// Every field of a child that has the value of a spec field, with that spec field.
fn equal_values(family: &Family) -> Vec<(ChildField, Path)> {
    let resource = family.resource;
    let mut in_spec: HashMap<String, Vec<Path>> = HashMap::new();
    for (path, value) in walk::fields(Path::dotted("spec"), &resource["spec"]) {
        let is_key_of_item = path.last_field() == "name" && path.parent().is_item();
        if value.is_scalar() && !is_key_of_item {
            in_spec.entry(value.plain()).or_default().push(path);
        }
    }
    in_spec.retain(|_, paths| paths.len() <= MAX_EQUAL_FIELDS);
    let mut pairs = Vec::new();
    for child in KINDS.iter().flat_map(|kind| family.of_kind(kind)) {
        let Some(name) = names::pattern(child.name(), resource.name()) else {
            continue;
        };
        let fields = ["spec", "data"]
            .into_iter()
            .flat_map(|part| walk::fields(Path::dotted(part), &child[part]));
        for (path, value) in fields.filter(|(_, value)| value.is_scalar()) {
            for from in in_spec.get(&value.plain()).into_iter().flatten() {
                let path = renamed(&path, |key| {
                    names::pattern(key, resource.name()).unwrap_or_else(|| key.into())
                });
                pairs.push((
                    ChildField {
                        child: Id {
                            name: name.clone(),
                            ..child.id().clone()
                        },
                        path,
                    },
                    from.clone(),
                ));
            }
        }
    }
    pairs
}

impl SiblingValues {
    pub(crate) fn find(siblings: &[Family]) -> Self {
        let mut counts: BTreeMap<(ChildField, Path), usize> = BTreeMap::new();
        for pair in siblings.iter().flat_map(equal_values) {
            *counts.entry(pair).or_default() += 1;
        }
        let mut found = Self(BTreeMap::new());
        for ((place, from), _) in counts.into_iter().filter(|(_, count)| *count >= 2) {
            let witnesses = siblings
                .iter()
                .filter_map(|family| place.witness(&from, family))
                .collect();
            found.0.entry(place).or_default().push((from, witnesses));
        }
        found
    }

    /// Strengthens the observations that the siblings bear out, and adds those that only the siblings can show.
    pub(crate) fn compare(&self, family: &Family, seen: &mut Observations) {
        for (place, sources) in &self.0 {
            for (from, witnesses) in sources {
                let copying = copying(witnesses, family.resource.id());
                if copying.is_empty() {
                    continue;
                }
                let Some(((child, path), (wanted, live))) = place.find(family).zip(place.values(from, family)) else {
                    continue;
                };
                let values = copying
                    .iter()
                    .map(|witness| &witness.value)
                    .collect::<BTreeSet<_>>()
                    .len();
                if values > 1 {
                    seen.compared.push(from.clone());
                }
                // Of two spec fields that are equal in every sibling, the child may follow either.
                if sources
                    .iter()
                    .filter_map(|(other, _)| other.get(family.resource))
                    .any(|value| value.plain() == live.plain())
                {
                    continue;
                }
                let mut known = seen.all.iter_mut().filter(|known| known.child.id() == child.id());
                if let Some(known) = known
                    .find(|known| matches!(&known.statement, Statement::Field(difference) if difference.path == path))
                {
                    if known.from == *from && !matches!(known.signal, Signal::SameRepository | Signal::Reworked(_)) {
                        known.signal = Signal::SiblingsCopyIt(copying.len());
                    }
                } else if values > 1 {
                    let is_sure = values >= VALUES_TO_PROVE && !live.is_null();
                    let signal = if is_sure {
                        Signal::SiblingsCopyIt(copying.len())
                    } else {
                        Signal::SiblingsAgree(copying.len())
                    };
                    let desired = if live.is_string() {
                        wanted.plain().into()
                    } else {
                        wanted.clone()
                    };
                    seen.value(&child, path, desired, from, signal);
                }
            }
        }
    }
}

/// The other resources that copy the field, or none if too few do. A sibling whose spec has never changed, and whose
/// child has another value, shows that the operator does not always copy the field.
fn copying<'a>(witnesses: &'a [Witness], resource: &Id) -> Vec<&'a Witness> {
    let others = witnesses.iter().filter(|witness| witness.resource != *resource);
    let (copying, differing): (Vec<&Witness>, Vec<&Witness>) = others.partition(|witness| witness.is_copied);
    let is_usual = copying.len() >= 2 && copying.len() * 100 >= (copying.len() + differing.len()) * MOST;
    if is_usual && differing.iter().all(|witness| witness.has_been_edited) {
        copying
    } else {
        Vec::new()
    }
}
