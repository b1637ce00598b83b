//! Tells from an operator's rights which custom kinds it can have made, so that the others need not be searched.

use std::collections::BTreeSet;

use serde_json::Value;

use super::find;
use super::rights::{Account, Grant, Rights, has};
use crate::children::links::is_deliverer;
use crate::object::kinds::Kind;
use crate::object::store::Store;
use crate::object::{Id, Json};

/// The resources' own kinds, the custom kinds that their operators and add-ons may write, and in turn those that the
/// operators of those kinds may write. `None` if the rights do not tell, so that any kind may hold a child.
pub(crate) fn of(resources: &BTreeSet<Id>, store: &Store) -> Option<BTreeSet<Kind>> {
    let rights = Rights::read(store).ok()?;
    let mut kinds = BTreeSet::new();
    let mut accounts = BTreeSet::new();
    for id in resources {
        if kinds.insert(store.catalog.in_group(id.group(), &id.kind)?.clone()) {
            let own: Vec<Account> = find::accounts(id, &rights, store).into_keys().collect();
            // An account that makes nothing is some helper, and the operator itself may be an administrator.
            let makes_children = own
                .iter()
                .any(|account| rights.rules_of(account).any(makes_builtin_objects));
            if is_deliverer(id) || !makes_children {
                return None;
            }
            accounts.extend(own);
        }
    }
    let rules_of = |account: &Account| Vec::from_iter(rights.rules_of(account));
    let mut pending: Vec<Vec<&Value>> = accounts.iter().map(rules_of).collect();
    for add_on in readers_of(&kinds, &rights) {
        pending.push(rights.rules_of(&add_on).filter(|rule| writes(rule)).collect());
    }
    while let Some(rules) = pending.pop() {
        if rules.iter().any(|rule| has(&rule["verbs"], &["impersonate"])) {
            return None;
        }
        for kind in store.catalog.stored().filter(|kind| kind.is_custom()) {
            if rules.iter().any(|rule| is_for(rule, kind)) && kinds.insert(kind.clone()) {
                let theirs = find::accounts(&Id::new(&kind.api_version, &kind.kind, "", ""), &rights, store);
                let new = theirs.keys().filter(|other| accounts.insert((*other).clone()));
                pending.extend(new.map(rules_of));
            }
        }
    }
    Some(kinds)
}

/// The accounts whose rights name one of the kinds. A controller that adds children to another operator's resources must
/// read those resources.
fn readers_of(kinds: &BTreeSet<Kind>, rights: &Rights) -> BTreeSet<Account> {
    let names_one = |rule: &Value| kinds.iter().any(|kind| names(rule, kind));
    let grants = rights.grants.iter();
    let granting = grants.filter(|grant| grant.role["rules"].items().iter().any(names_one));
    granting.filter_map(Grant::account).collect()
}

/// Whether the rule names the kind, or its group as a whole.
fn names(rule: &Value, kind: &Kind) -> bool {
    has(&rule["apiGroups"], &[kind.group()]) && has(&rule["resources"], &[&kind.plural, "*"])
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
    fn what_an_add_on_may_write_is_searched_too() {
        let has_widgets = |rules: &&str| {
            let own = "apiGroups: ['', example.com], resources: [services, sites/status], verbs: [update]";
            let head = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: add-on}";
            let binding = "roleRef: {kind: Role, name: add-on}, subjects: [{kind: ServiceAccount, name: add-on}]";
            let world = World::new()
                .object(PERSON, WIDGET)
                .operator(own, DEPLOYMENT)
                .object("installer", &format!("{{{head}, kind: Role, rules: [{rules}]}}"))
                .object("installer", &format!("{{{head}, kind: RoleBinding, {binding}}}"));
            let site = Id::new("example.com/v1", "Site", "shop", "shop");
            let kinds = of(&[site].into(), &world.present_store()).unwrap();
            kinds.iter().any(|kind| kind.kind == "Widget").to_string()
        };
        table(
            has_widgets,
            [
                (
                    "{apiGroups: [example.com], resources: [sites], verbs: [watch]}, {apiGroups: ['*'], resources: [widgets], verbs: [create]}",
                    "true",
                ),
                ("{apiGroups: [example.com], resources: ['*'], verbs: ['*']}", "true"),
                (
                    "{apiGroups: [example.com], resources: [sites, widgets], verbs: [watch]}",
                    "false",
                ),
                (
                    "{apiGroups: [example.com], resources: [widgets], verbs: [create]}",
                    "false",
                ),
            ],
        );
    }

    #[test]
    fn only_an_operator_that_is_known_narrows_the_search() {
        let kinds = |more: &&str| {
            let rules = format!("apiGroups: [example.com], resources: [sites/status], verbs: [update]}}, {{{more}");
            let world = World::new().object(PERSON, WIDGET).operator(&rules, DEPLOYMENT);
            let site = Id::new("example.com/v1", "Site", "shop", "shop");
            match of(&[site].into(), &world.present_store()) {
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
