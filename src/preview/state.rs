//! One resource and all that belongs to it, at one moment of a replay.

use std::collections::{BTreeMap, BTreeSet};

use crate::object::metadata::name_of;
use crate::object::{Id, Json, Object};

/// Built-in controllers and elections write these, so their changes say nothing of the operator's plans.
const UNLISTED_KINDS: [&str; 4] = ["Lease", "Endpoints", "EndpointSlice", "ControllerRevision"];

#[derive(Clone, Default)]
pub(crate) struct State {
    /// The resource and its inputs, as far as they exist.
    pub holders: BTreeMap<Id, Object>,
    /// Without what another child has made, such as the pods of a pod set.
    pub children: BTreeMap<Id, Object>,
    /// The uids of the running pods, by the child that runs them. Pods that are children themselves have no key.
    pub pods: BTreeMap<Option<Id>, BTreeSet<String>>,
}

impl State {
    /// `all` has at least the sandbox's pods and ReplicaSets.
    pub(crate) fn new(holders: Vec<Object>, descendants: Vec<Object>, all: &[Object]) -> Self {
        let is_of_another = |child: &Object| {
            let mut owners = descendants.iter().chain(all).filter(|owner| child.is_owned_by(owner));
            let is_pod = child.id().is(&["Pod"]);
            owners.any(|owner| {
                !owner.id().is_custom() || (is_pod && descendants.iter().any(|other| other.id() == owner.id()))
            })
        };
        let is_listed = |child: &&Object| {
            !child.id().is(&UNLISTED_KINDS)
                && !child.is_finished_pod()
                && !child.is_terminating()
                && (child.id().is(&["PersistentVolumeClaim"]) || !is_of_another(child))
        };
        let children: Vec<&Object> = descendants.iter().filter(is_listed).collect();
        let mut pods: BTreeMap<Option<Id>, BTreeSet<String>> = BTreeMap::new();
        for child in children.iter().filter(|child| !child.id().is(&["Job", "CronJob"])) {
            if child.id().is(&["Pod"]) {
                pods.entry(None).or_default().insert(child.uid().into());
            } else {
                pods.insert(Some(child.id().clone()), pods_of(child, all));
            }
        }
        let by_id = |object: &Object| (object.id().clone(), object.clone());
        Self {
            holders: holders.iter().map(by_id).collect(),
            children: children.into_iter().map(by_id).collect(),
            pods,
        }
    }
}

fn pods_of(owner: &Object, all: &[Object]) -> BTreeSet<String> {
    let mut uids = BTreeSet::new();
    for object in all.iter().filter(|object| object.is_owned_by(owner)) {
        if object.id().is(&["ReplicaSet"]) {
            uids.extend(pods_of(object, all));
        } else if object.id().is(&["Pod"]) && !object.is_finished_pod() && !object.is_terminating() {
            uids.insert(object.uid().to_owned());
        }
    }
    uids
}

/// The resources that a refused write may be for: the one that has this child, else those that it is named after, else
/// all in its namespace.
pub(crate) fn owners_of<'a>(object: &Id, states: &'a BTreeMap<Id, State>) -> BTreeSet<&'a Id> {
    let is_near = |resource: &Id| {
        [&resource.namespace, &object.namespace]
            .iter()
            .any(|name| name.is_empty())
            || resource.namespace == object.namespace
    };
    let has_child = |state: &State| {
        state
            .children
            .keys()
            .chain(state.holders.keys())
            .any(|id| id.is_same(object))
    };
    let passing = |test: &dyn Fn(&Id, &State) -> bool| {
        let found = states.iter().filter(|(resource, state)| test(resource, state));
        Some(BTreeSet::from_iter(found.map(|(resource, _)| resource))).filter(|owners| !owners.is_empty())
    };
    passing(&|_, state| has_child(state))
        .or_else(|| passing(&|resource, _| is_near(resource) && object.name.contains(&resource.name)))
        .or_else(|| passing(&|resource, _| is_near(resource)))
        .unwrap_or_default()
}

/// The claims among `all` that these StatefulSets have made from their templates. Nothing links such a claim to a
/// resource, and yet operators resize it.
pub(crate) fn claims_of<'a>(sets: impl Iterator<Item = &'a Object>, all: &[Object]) -> Vec<Object> {
    let mut stems = Vec::new();
    for set in sets.filter(|set| set.id().is(&["StatefulSet"])) {
        let templates = set["spec"]["volumeClaimTemplates"].items().iter();
        stems.extend(templates.map(|template| (set.namespace(), format!("{}-{}-", name_of(template), set.name()))));
    }
    let is_made_from = |claim: &Object, (namespace, stem): &(&str, String)| {
        let ordinal = claim.name().strip_prefix(stem).unwrap_or_default();
        claim.namespace() == *namespace && ordinal.parse::<u32>().is_ok()
    };
    let claims = all.iter().filter(|object| object.id().is(&["PersistentVolumeClaim"]));
    claims
        .filter(|claim| stems.iter().any(|stem| is_made_from(claim, stem)))
        .cloned()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    #[test]
    fn a_stateful_sets_claims_are_children_even_if_it_owns_them() {
        let set = Object::new(yaml(
            "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, uid: u}, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}",
        ));
        let owner = "ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: u}]";
        let claim = |name: &str| {
            Object::new(yaml(&format!(
                "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {name}, {owner}}}}}"
            )))
        };
        let all = ["data-db-0", "data-db-backup-0"].map(claim);
        let descendants = [claims_of([&set].into_iter(), &all), vec![set]].concat();
        let state = State::new(Vec::new(), descendants, &all);
        assert_eq!(
            Vec::from_iter(state.children.keys().map(|id| &id.name)),
            ["data-db-0", "db"]
        );
    }
}
