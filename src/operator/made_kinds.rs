//! Tells from an operator's rights which kinds it can have made, so that the others need not be searched.

use std::collections::BTreeSet;

use serde_json::Value;

use super::find;
use super::rights::{Account, Rights, has};
use crate::children::links::is_deliverer;
use crate::object::Id;
use crate::object::kinds::Kind;
use crate::object::store::Store;

/// A report reads these to mask their values, and an operator's claims are made for it by its StatefulSets.
const ALWAYS_SEARCHED: [&str; 3] = ["Secret", "ConfigMap", "PersistentVolumeClaim"];

/// The kinds that may hold a child of a resource of the `own` kinds. `None` if the rights do not tell.
///
/// Every built-in kind is among them, unless the children `are_declared` and no other operator has a hand in them.
pub(crate) fn of(own: &BTreeSet<&Kind>, are_declared: bool, store: &Store) -> Option<BTreeSet<Kind>> {
    let rights = Rights::read(store).ok()?;
    let mut accounts = BTreeSet::new();
    for id in own.iter().map(|kind| any_of(kind)) {
        let theirs: Vec<Account> = find::accounts(&id, &rights, store).into_keys().collect();
        // An account that makes nothing is some helper, and the operator itself may be an administrator.
        let makes_children = theirs
            .iter()
            .any(|account| rights.rules_of(account).any(makes_builtin_objects));
        if is_deliverer(&id) || !makes_children {
            return None;
        }
        accounts.extend(theirs);
    }
    let mut kinds = custom_kinds(own, accounts.clone(), &rights, store)?;
    let is_narrowed = are_declared && kinds.len() == own.len();
    let rules: Vec<&Value> = accounts.iter().flat_map(|account| rights.rules_of(account)).collect();
    let may_be_made =
        |kind: &&Kind| ALWAYS_SEARCHED.contains(&kind.kind.as_str()) || rules.iter().any(|rule| is_for(rule, kind));
    let builtin = store.catalog.stored().filter(|kind| !kind.is_custom());
    kinds.extend(builtin.filter(|kind| !is_narrowed || may_be_made(kind)).cloned());
    Some(kinds)
}

fn any_of(kind: &Kind) -> Id {
    Id::new(&kind.api_version, &kind.kind, "", "")
}

/// The `own` kinds, the custom kinds that the `accounts` may write, and in turn those that the operators of those kinds
/// may write. `None` if one of them may act as somebody else.
fn custom_kinds(
    own: &BTreeSet<&Kind>,
    mut accounts: BTreeSet<Account>,
    rights: &Rights,
    store: &Store,
) -> Option<BTreeSet<Kind>> {
    let mut kinds: BTreeSet<Kind> = own.iter().copied().cloned().collect();
    let mut pending: Vec<Account> = accounts.iter().cloned().collect();
    while let Some(account) = pending.pop() {
        let rules: Vec<&Value> = rights.rules_of(&account).collect();
        if rules.iter().any(|rule| has(&rule["verbs"], &["impersonate"])) {
            return None;
        }
        for kind in store.catalog.stored().filter(|kind| kind.is_custom()) {
            if rules.iter().any(|rule| is_for(rule, kind)) && kinds.insert(kind.clone()) {
                let theirs = find::accounts(&any_of(kind), rights, store);
                pending.extend(theirs.into_keys().filter(|other| accounts.insert(other.clone())));
            }
        }
    }
    Some(kinds)
}

fn writes(rule: &Value) -> bool {
    has(&rule["verbs"], &["create", "update", "patch", "*"])
}

/// Whether the rule allows making a workload, a Service, or config.
fn makes_builtin_objects(rule: &Value) -> bool {
    let kinds = [
        "deployments",
        "statefulsets",
        "daemonsets",
        "pods",
        "services",
        "configmaps",
        "secrets",
        "*",
    ];
    writes(rule) && has(&rule["resources"], &kinds)
}

/// A rule that names the kind counts whatever its verbs, since the right to write may have been taken away.
fn is_for(rule: &Value, kind: &Kind) -> bool {
    let is_named = has(&rule["apiGroups"], &[kind.group()]) && has(&rule["resources"], &[&kind.plural]);
    let is_covered = has(&rule["apiGroups"], &[kind.group(), "*"]) && has(&rule["resources"], &[&kind.plural, "*"]);
    is_named || (is_covered && writes(rule))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::samples::{DEPLOYMENT, WIDGET};
    use crate::testing::views::table;
    use crate::testing::*;

    #[test]
    fn built_in_kinds_are_left_out_only_beside_a_written_profile_and_with_no_second_operator() {
        let kinds = |(more, are_declared): &(&str, bool)| {
            let rules = format!(
                "apiGroups: [example.com, ''], resources: [sites/status, services], verbs: [update]}}, {{{more}"
            );
            let world = World::new().object(PERSON, WIDGET).operator(&rules, DEPLOYMENT);
            let store = world.present_store();
            let own = [store.catalog.in_group("example.com", "Site").unwrap()].into();
            let kinds = of(&own, *are_declared, &store).unwrap();
            let is_searched = |name: &&str| kinds.iter().any(|kind| kind.kind == *name);
            let names = ["Service", "Secret", "Deployment", "ClusterRole"];
            Vec::from_iter(names.into_iter().filter(is_searched)).join(" ")
        };
        let all = "Service Secret Deployment ClusterRole";
        let reads_deployments = "apiGroups: [apps], resources: [deployments], verbs: [get]";
        table(
            kinds,
            [
                (
                    ("apiGroups: ['*'], resources: ['*'], verbs: [get]", true),
                    "Service Secret",
                ),
                ((reads_deployments, true), "Service Secret Deployment"),
                ((reads_deployments, false), all),
                (
                    ("apiGroups: [example.com], resources: [widgets], verbs: [create]", true),
                    all,
                ),
            ],
        );
    }

    #[test]
    fn only_an_operator_that_is_known_narrows_the_search() {
        let kinds = |more: &&str| {
            let rules = format!("apiGroups: [example.com], resources: [sites/status], verbs: [update]}}, {{{more}");
            let world = World::new().object(PERSON, WIDGET).operator(&rules, DEPLOYMENT);
            let store = world.present_store();
            match of(
                &[store.catalog.in_group("example.com", "Site").unwrap()].into(),
                false,
                &store,
            ) {
                Some(kinds) => kinds
                    .into_iter()
                    .map(|kind| kind.kind)
                    .filter(|kind| ["Site", "Widget"].contains(&kind.as_str()))
                    .collect(),
                None => "any".to_owned(),
            }
        };
        table(
            kinds,
            [
                ("apiGroups: [''], resources: [services], verbs: [create]", "Site"),
                ("apiGroups: [''], resources: [services], verbs: [get]", "any"),
                (
                    "apiGroups: ['', example.com], resources: [services, widgets], verbs: [patch]",
                    "SiteWidget",
                ),
                ("apiGroups: ['*'], resources: ['*'], verbs: ['*']", "SiteWidget"),
                (
                    "apiGroups: [''], resources: [services, users], verbs: [create, impersonate]",
                    "any",
                ),
                (
                    "apiGroups: [''], resources: [services], verbs: [create]}, {apiGroups: ['*'], resources: ['*'], verbs: [get]",
                    "Site",
                ),
                (
                    "apiGroups: [''], resources: [services], verbs: [create]}, {apiGroups: [example.com], resources: [widgets], verbs: [get]",
                    "SiteWidget",
                ),
            ],
        );
    }
}
