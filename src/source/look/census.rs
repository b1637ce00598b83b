//! Finds a child that the other resources of a kind have, and this one lacks.
//!
//! Example: 199 Sites each have a Service named after them, and `shop`, whose spec is like theirs, has none.

use std::collections::{BTreeMap, BTreeSet};

use derive_more::Display;
use serde_json::Value;

use super::family::Family;
use super::words;
use crate::children::index::ChildIndex;
use crate::convention::names;
use crate::convention::tasks::is_one_off;
use crate::convention::tasks::may_be_one_off;
use crate::expected::clue::{Clue, Weight};
use crate::object::store::Store;
use crate::object::{Explanation, Id, Json, Object};

/// How many siblings are read to see what they have in common.
pub(crate) const SAMPLE: usize = 16;

#[derive(Debug, Display)]
#[display("{having} of the {others} other resources of the kind have one")]
struct SiblingsHaveIt {
    having: usize,
    others: usize,
}

impl Explanation for SiblingsHaveIt {}

#[derive(Debug, Display)]
enum CensusDoubt {
    #[display("they are too few to be sure; a snapshot or a profile would settle it")]
    FewSiblings,
    #[display("no child of it was found at all, so the operator may not have got to it yet")]
    NoChildAtAll,
    #[display("it may only be left out of the files; look for it on the cluster")]
    PerhapsNotSaved,
    #[display("its spec differs from theirs in {_0}, which may be why; a snapshot or a profile would settle it")]
    SpecDiffers(String),
}

impl Explanation for CensusDoubt {}

/// The children that most resources of one kind have.
pub(crate) struct Census {
    resources: usize,
    roles: Vec<Role>,
}

struct Role {
    /// With `*` for the resource's name, and no namespace.
    pattern: Id,
    having: usize,
    /// What all the specs in a sample of those that have it say, and what any of them says.
    common: BTreeSet<String>,
    seen: BTreeSet<String>,
}

impl Census {
    pub(crate) fn take(siblings: &[Id], index: &ChildIndex, store: &Store) -> Self {
        let mut holders: BTreeMap<Id, Vec<&Id>> = BTreeMap::new();
        for sibling in siblings {
            for child in index.linked_to(sibling) {
                if let Some(pattern) = pattern_of(&child.id, sibling) {
                    holders.entry(pattern).or_default().push(sibling);
                }
            }
        }
        let others = siblings.len().saturating_sub(1);
        holders.retain(|_, having| having.len() >= 2 && having.len() * 3 >= others * 2);
        let role = |(pattern, having): (Id, Vec<&Id>)| {
            let sample = having.iter().step_by(having.len().div_ceil(SAMPLE)).filter_map(|id| store.get(id).found());
            let all: Vec<BTreeSet<String>> = sample.map(|sibling| switches(&sibling)).collect();
            let seen: BTreeSet<String> = all.iter().flatten().cloned().collect();
            let common = seen.iter().filter(|switch| all.iter().all(|own| own.contains(*switch))).cloned().collect();
            Role { pattern, having: having.len(), common, seen }
        };
        Self { resources: siblings.len(), roles: holders.into_iter().map(role).collect() }
    }

    pub(crate) fn missing(&self, family: &Family, clues: &mut Vec<Clue>) {
        let resource = family.resource;
        let id_of = |role: &Role| Id {
            namespace: resource.namespace().into(),
            name: role.pattern.name.replace('*', resource.name()),
            ..role.pattern.clone()
        };
        let usual: Vec<Id> = self.roles.iter().map(id_of).collect();
        for (role, id) in self.roles.iter().zip(&usual).filter(|(_, id)| !family.has(id)) {
            // The spec may give it another name, or ask for another kind of workload.
            let stands_in = |other: &Id| {
                !usual.contains(other) && (other.kind == id.kind || (is_workload(other) && is_workload(id)))
            };
            if family.ids().any(stands_in) || family.store.exists(id) != Some(false) {
                continue;
            }
            if let Some(weight) = self.weigh(role, family) {
                let evidence = SiblingsHaveIt { having: role.having, others: self.resources - 1 };
                clues.push(Clue::missing(id.clone(), evidence, weight));
            }
        }
    }

    /// `None` if the spec explains why the child is not there.
    fn weigh(&self, role: &Role, family: &Family) -> Option<Weight> {
        let (own, resource) = (switches(family.resource), family.resource.id());
        let differences: Vec<&String> = role.common.difference(&own).chain(own.difference(&role.seen)).collect();
        let about_role =
            [words::of(&role.pattern.kind), words::telling(&words::of(&role.pattern.name), resource)].concat();
        let is_about_role = |switch: &&String| words::of(switch).iter().any(|word| about_role.contains(word));
        let is_alone = role.having == self.resources - 1;
        let doubt = if role.having < 3 {
            Some(CensusDoubt::FewSiblings)
        } else if family.store.is_from_files() {
            Some(CensusDoubt::PerhapsNotSaved)
        } else if family.ids().next().is_none() {
            Some(CensusDoubt::NoChildAtAll)
        } else {
            None
        };
        // A word that only this spec has, such as the name of its team, is rarely a switch.
        let is_switch = |switch: &&&String| role.common.contains(**switch) || !switch.contains("=\"");
        match differences.iter().find(is_switch) {
            _ if differences.iter().any(is_about_role) => None,
            Some(switch) if is_alone || role.having * 10 >= self.resources * 9 => {
                let field = switch.split('=').next().unwrap_or_default();
                Some(Weight::Suspected(CensusDoubt::SpecDiffers(field.into()).into()))
            }
            Some(_) => None,
            None => Some(doubt.map_or(Weight::Proven, |doubt| Weight::Suspected(doubt.into()))),
        }
    }
}

fn is_workload(id: &Id) -> bool {
    id.is(&["Deployment", "StatefulSet", "DaemonSet"])
}

/// `None` for a child that comes and goes, or whose name says nothing of what another resource's would be.
fn pattern_of(child: &Id, resource: &Id) -> Option<Id> {
    let comes_and_goes = child.is(&["Pod", "Job", "Lease", "EndpointSlice", "ControllerRevision"])
        || is_one_off(child)
        || may_be_one_off(child);
    let name = names::pattern(&child.name, &resource.name)
        .filter(|_| !comes_and_goes && child.namespace == resource.namespace)?;
    let is_numbered = !name.ends_with('*') && names::stem(&child.name, &Object::named(resource)).is_some();
    (!is_numbered).then(|| Id { name, namespace: String::new(), ..child.clone() })
}

/// What in a spec could switch a child on or off: which fields it has, its booleans and zeros, and its single words.
fn switches(resource: &Object) -> BTreeSet<String> {
    fn collect(path: &str, value: &Value, found: &mut BTreeSet<String>) {
        let is_word = value.is_string() && value.text().chars().all(char::is_alphabetic);
        if value.is_boolean() || *value == 0 || *value == 1 || is_word {
            found.insert(format!("{path}={value}"));
        }
        found.insert(path.into());
        for (key, inner) in value.entries().filter(|(_, inner)| !inner.is_null()) {
            collect(&format!("{path}.{key}"), inner, found);
        }
    }
    let mut found = BTreeSet::new();
    collect("spec", &resource["spec"], &mut found);
    found
}
