//! Finds a child that the other resources of a kind in the namespace have, and this resource lacks.
//!
//! Example: 199 Sites each have a Service named after them, and `shop`, whose spec is like theirs, has none. This rests
//! on counting, and on no operator's habits.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use derive_more::Display;
use serde_json::Value;

use super::reference::MayBeLeftOut;
use crate::children::index::ChildIndex;
use crate::convention::vocabulary::{component_words, telling};
use crate::convention::{names, tasks};
use crate::expected::claim::Claim;
use crate::expected::excuse::Certainty;
use crate::object::store::Store;
use crate::object::{Explanation, Id, Json, Object};
use crate::schema::workload::is_workload_kind;
use crate::source::look::family::Family;

/// How many siblings are read to see what they have in common.
const SAMPLE: usize = 16;
/// The percentage of the siblings that must have a child for it to be usual. Below that it is an option.
const USUAL: usize = 66;
/// The percentage that must have it for its absence to be suspected although this resource's spec is unlike theirs.
const NEARLY_ALL: usize = 90;
/// Fewer siblings than this may agree by chance.
const ENOUGH_TO_PROVE: usize = 3;

#[derive(Debug, Display)]
#[display("{having} of the {others} other resources of the kind in its namespace have one")]
struct SiblingsHaveIt {
    having: usize,
    others: usize,
}

impl Explanation for SiblingsHaveIt {}

#[derive(Debug, Display)]
enum SiblingDoubt {
    #[display("they are too few to be sure; --sandbox would settle that")]
    FewSiblings,
    #[display("the resource has no child at all, so the operator may not have got to it yet")]
    NoChildAtAll,
    #[display("its spec differs from theirs in {_0}, which may be why; --sandbox would settle that")]
    SpecDiffers(String),
}

impl Explanation for SiblingDoubt {}

/// The children that most of the siblings have.
pub(crate) struct SiblingChildren {
    others: usize,
    usual: Vec<UsualChild>,
}

struct UsualChild {
    /// The child's id, with `*` for the resource's name.
    pattern: Id,
    having: usize,
    /// Some of the owners of this child, each with its own child.
    examples: Vec<(Id, Id)>,
    /// The spec settings that all of the owners of this child have.
    common: BTreeSet<String>,
    /// The spec settings that any of them has.
    seen: BTreeSet<String>,
}

impl UsualChild {
    /// `switches` has the spec settings of each sampled owner that could be read.
    fn new(pattern: Id, owners: &[&Id], switches: &HashMap<&Id, BTreeSet<String>>) -> Self {
        let examples: Vec<(Id, Id)> = sample(owners)
            .map(|id| ((*id).clone(), child_of(&pattern, id)))
            .collect();
        let all: Vec<&BTreeSet<String>> = sample(owners).filter_map(|id| switches.get(id)).collect();
        let seen: BTreeSet<String> = all.iter().copied().flatten().cloned().collect();
        let common = seen
            .iter()
            .filter(|switch| all.iter().all(|own| own.contains(*switch)))
            .cloned()
            .collect();
        Self {
            pattern,
            having: owners.len(),
            examples,
            common,
            seen,
        }
    }
}

/// The siblings that are read, from all over their list.
pub(crate) fn sample<T>(siblings: &[T]) -> impl Iterator<Item = &T> {
    siblings.iter().step_by(siblings.len().div_ceil(SAMPLE))
}

fn child_of(pattern: &Id, resource: &Id) -> Id {
    Id {
        name: pattern.name.replace('*', &resource.name),
        ..pattern.clone()
    }
}

impl SiblingChildren {
    pub(crate) fn count(siblings: &[Id], index: &ChildIndex, store: &Store) -> Self {
        let mut owners: BTreeMap<Id, Vec<&Id>> = BTreeMap::new();
        for sibling in siblings {
            for pattern in index
                .linked_to(sibling)
                .iter()
                .filter_map(|child| pattern_of(&child.id, sibling))
            {
                owners.entry(pattern).or_default().push(sibling);
            }
        }
        let others = siblings.len().saturating_sub(1);
        owners.retain(|_, having| having.len() >= 2 && having.len() * 100 >= others * USUAL);
        let sampled: BTreeSet<&Id> = owners.values().flat_map(|having| sample(having)).copied().collect();
        let read = |id| Some((id, switches(&store.get(id).found()?)));
        let switches = sampled.into_iter().filter_map(read).collect();
        Self {
            others,
            usual: owners
                .into_iter()
                .map(|(pattern, having)| UsualChild::new(pattern, &having, &switches))
                .collect(),
        }
    }

    /// Some siblings that have a child like `missing`, each with that child.
    pub(crate) fn examples_of(&self, missing: &Id, resource: &Id) -> &[(Id, Id)] {
        let child = self
            .usual
            .iter()
            .find(|child| child_of(&child.pattern, resource) == *missing);
        child.map_or(&[], |child| &child.examples)
    }

    pub(crate) fn find_missing(&self, family: &Family) -> Vec<Claim> {
        let ids = self
            .usual
            .iter()
            .map(|child| child_of(&child.pattern, family.resource.id()));
        let usual_ids: Vec<Id> = ids.collect();
        let mut claims = Vec::new();
        for (child, id) in self.usual.iter().zip(&usual_ids).filter(|(_, id)| !family.has(id)) {
            let id = id.clone();
            // The spec may give the child another name, or ask for another kind of workload.
            let mut unusual = family.ids().filter(|other| !usual_ids.contains(other));
            if !unusual.any(|other| other.kind == id.kind || (is_workload_kind(other) && is_workload_kind(&id)))
                && family.store.exists(&id) == Some(false)
                && let Some(certainty) = self.weigh(child, family)
            {
                claims.push(Claim::missing(
                    id,
                    SiblingsHaveIt {
                        having: child.having,
                        others: self.others,
                    },
                    certainty,
                ));
            }
        }
        claims
    }

    /// `None` if the spec explains why the child is not there.
    fn weigh(&self, child: &UsualChild, family: &Family) -> Option<Certainty> {
        let own = switches(family.resource);
        let differences: Vec<&String> = child
            .common
            .difference(&own)
            .chain(own.difference(&child.seen))
            .collect();
        let mut about_child = telling(&component_words(&child.pattern.name), family.resource.id());
        about_child.extend(component_words(&child.pattern.kind));
        if differences
            .iter()
            .flat_map(|switch| component_words(switch))
            .any(|word| about_child.contains(&word))
        {
            return None;
        }
        // A word that only this spec has, such as the name of its team, is rarely a switch.
        if let Some(switch) = differences
            .iter()
            .find(|switch| child.common.contains(**switch) || !switch.contains("=\""))
        {
            let field = switch.split('=').next().unwrap_or_default();
            let is_odd = child.having * 100 >= self.others * NEARLY_ALL;
            return is_odd.then(|| Certainty::suspected(SiblingDoubt::SpecDiffers(field.into())));
        }
        Some(if child.having < ENOUGH_TO_PROVE {
            Certainty::suspected(SiblingDoubt::FewSiblings)
        } else if family.store.is_from_files() {
            Certainty::suspected(MayBeLeftOut)
        } else if family.ids().next().is_none() {
            Certainty::suspected(SiblingDoubt::NoChildAtAll)
        } else {
            Certainty::Proven
        })
    }
}

/// `None` for a child that comes and goes, or whose name says nothing of what a sibling's child would be called.
fn pattern_of(child: &Id, resource: &Id) -> Option<Id> {
    if tasks::may_finish(child)
        || child.is(&["Lease", "EndpointSlice", "ControllerRevision"])
        || child.namespace != resource.namespace
    {
        return None;
    }
    let name = names::pattern(&child.name, &resource.name)?;
    let is_numbered = !name.ends_with('*') && names::stem(&child.name, &Object::named(resource)).is_some();
    (!is_numbered).then(|| Id { name, ..child.clone() })
}

/// What in a spec could switch a child on or off: which fields it has, its booleans and zeros, and its single words.
fn switches(resource: &Object) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    collect_switches("spec", &resource["spec"], &mut found);
    found
}

fn collect_switches(path: &str, value: &Value, found: &mut BTreeSet<String>) {
    let is_word = value.is_string() && value.text().chars().all(char::is_alphabetic);
    if value.is_boolean() || *value == 0 || *value == 1 || is_word {
        found.insert(format!("{path}={value}"));
    }
    found.insert(path.into());
    for (key, inner) in value.entries().filter(|(_, inner)| !inner.is_null()) {
        collect_switches(&format!("{path}.{key}"), inner, found);
    }
}
