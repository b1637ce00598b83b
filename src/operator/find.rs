//! Finds an operator by its rights: it is the workload whose service account may update the kind's status.

use std::collections::{BTreeMap, BTreeSet};

use super::rights::{Account, Rights, has};
use crate::object::Object;
use crate::object::id::Id;
use crate::object::image::Image;
use crate::object::json::Json;
use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::object::unread::Unread;

/// A workload whose account may write a kind's status.
pub(crate) struct Candidate {
    pub workload: Object,
    pub account: Account,
    /// The role that allows the write.
    pub role: Id,
}

/// The list is empty if the operator runs outside the cluster, or if the user may not list RBAC and workloads.
pub(crate) fn workloads(resource: &Id, store: &Store) -> Vec<Object> {
    let accounts = Rights::read(store)
        .map(|rights| accounts(resource, &rights, store))
        .unwrap_or_default();
    candidates(resource, &accounts, store)
        .unwrap_or_default()
        .into_iter()
        .map(|candidate| candidate.workload)
        .collect()
}

/// The kind's name in RBAC. Files without the CRD leave it to be guessed, and then a rule may show the right guess.
pub(super) fn plural(resource: &Id, rights: &Rights, store: &Store) -> Option<String> {
    let known = store.catalog.in_group(resource.group(), &resource.kind)?.plural.clone();
    let plain = format!("{}s", resource.kind.to_lowercase());
    let mut rules = rights.grants.iter().flat_map(|grant| grant.role["rules"].items());
    let is_plain = store.is_from_files()
        && rules.any(|rule| has(&rule["apiGroups"], &[resource.group()]) && has(&rule["resources"], &[&plain]));
    Some(if is_plain { plain } else { known })
}

/// The accounts that may write the kind's status or, if there are none, the kind itself. Each comes with its role.
pub(crate) fn accounts(resource: &Id, rights: &Rights, store: &Store) -> BTreeMap<Account, Id> {
    let Some(plural) = plural(resource, rights, store) else {
        return BTreeMap::new();
    };
    for target in [format!("{plural}/status"), plural] {
        let granting = rights
            .grants
            .iter()
            .filter(|grant| may_write(&grant.role, resource.group(), &target));
        let accounts: BTreeMap<Account, Id> = granting
            .filter_map(|grant| Some((grant.account()?, grant.role.id().clone())))
            .collect();
        if !accounts.is_empty() {
            return accounts;
        }
    }
    BTreeMap::new()
}

/// The workloads that run as one of the `accounts`. What a resource of the kind has made is no operator of that kind.
pub(crate) fn candidates(
    resource: &Id,
    accounts: &BTreeMap<Account, Id>,
    store: &Store,
) -> Result<Vec<Candidate>, Unread> {
    let namespaces: BTreeSet<&str> = accounts.keys().map(|account| account.namespace.as_str()).collect();
    let mut lists = Vec::new();
    for namespace in namespaces {
        lists.extend(
            ["Deployment", "StatefulSet", "DaemonSet"]
                .map(|kind| store.select("apps/v1", kind, namespace, &Selector::default())),
        );
    }
    let mut found = Vec::new();
    for list in lists {
        for workload in if store.is_from_files() {
            list.unwrap_or_default()
        } else {
            list?
        } {
            let account = Account::of(workload.namespace(), &workload["spec"]["template"]["spec"]);
            if let Some(role) = accounts.get(&account)
                && workload.owners().iter().all(|owner| owner.kind != resource.kind)
            {
                found.push(Candidate {
                    workload,
                    account,
                    role: role.clone(),
                });
            }
        }
    }
    Ok(found)
}

/// The images of the workloads' containers.
pub(crate) fn images(workloads: &[Object]) -> Vec<String> {
    let containers = workloads
        .iter()
        .flat_map(|workload| workload["spec"]["template"]["spec"]["containers"].items());
    containers.map(|container| container["image"].plain()).collect()
}

/// One of the `recorded` images of which the operator now runs only another release. A mirror makes no difference.
pub(crate) fn other_release<'a>(recorded: &'a [String], present: &[String]) -> Option<&'a String> {
    let present: Vec<Image> = present.iter().map(|image| Image::parse(image)).collect();
    let is_present = |image: &String| {
        let image = Image::parse(image);
        present
            .iter()
            .any(|other| other.name() == image.name() && other.release() == image.release())
    };
    let has_namesake = |image: &&String| present.iter().any(|other| other.name() == Image::parse(image).name());
    if !present.is_empty() && !recorded.iter().any(is_present) {
        return recorded.first();
    }
    recorded.iter().filter(has_namesake).find(|image| !is_present(image))
}

/// A rule for every group is an administrator's, and `admin` and `edit` gather the rules of every kind. A rule for
/// named objects lets a resource's own pods report their state. None of these says who reconciles the kind.
fn may_write(role: &Object, group: &str, target: &str) -> bool {
    let mut rules = role["rules"]
        .items()
        .iter()
        .filter(|rule| rule["resourceNames"].is_blank());
    !(role.id().kind == "ClusterRole" && ["admin", "edit"].contains(&role.name()))
        && rules.any(|rule| {
            has(&rule["apiGroups"], &[group])
                && has(&rule["resources"], &[target, "*"])
                && has(&rule["verbs"], &["update", "patch", "*"])
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::samples::DEPLOYMENT;
    use crate::testing::views::table;
    use crate::testing::*;

    #[test]
    fn the_operator_is_the_workload_that_may_write_the_status() {
        let found = |rule: &&str| {
            images(&workloads(
                &Id::new("example.com/v1", "Site", "shop", "shop"),
                &World::new().operator(rule, DEPLOYMENT).present_store(),
            ))
            .concat()
        };
        table(
            found,
            [
                (
                    "apiGroups: [example.com], resources: [sites/status], verbs: [update]",
                    "shop:1.0",
                ),
                (
                    "apiGroups: [example.com], resources: [sites], verbs: [patch]",
                    "shop:1.0",
                ),
                ("apiGroups: [example.com], resources: [sites], verbs: [get]", ""),
                ("apiGroups: ['*'], resources: ['*'], verbs: ['*']", ""),
                (
                    "apiGroups: [example.com], resources: [sites/status], resourceNames: [shop], verbs: [update]",
                    "",
                ),
            ],
        );
    }

    #[test]
    fn only_another_tag_is_another_release() {
        let recorded = ["a.io/op:1".to_owned(), "a.io/proxy:7".to_owned()];
        let other = |present: &&str| {
            let present: Vec<String> = present.split_whitespace().map(Into::into).collect();
            other_release(&recorded, &present).cloned().unwrap_or_default()
        };
        table(
            other,
            [
                ("mirror/op:1@sha256:ab", ""),
                ("", ""),
                ("a.io/op:2 a.io/proxy:7", "a.io/op:1"),
                ("fork:1", "a.io/op:1"),
            ],
        );
    }
}
