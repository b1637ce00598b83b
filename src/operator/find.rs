//! Finds an operator by its rights: it is the workload whose service account may update the kind's status.

use std::collections::HashSet;

use serde_json::Value;

use crate::object::Object;
use crate::object::id::Id;
use crate::object::image::Image;
use crate::object::json::Json;
use crate::object::selector::Selector;
use crate::object::store::Store;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// It is empty if the operator runs outside the cluster, or if the user may not list RBAC and workloads.
pub(crate) fn workloads(resource: &Id, store: &Store) -> Vec<Object> {
    let Some(kind) = store.catalog.in_group(resource.group(), &resource.kind) else { return Vec::new() };
    let roles = all(store, RBAC, ["ClusterRole", "Role"]);
    let bindings = all(store, RBAC, ["ClusterRoleBinding", "RoleBinding"]);
    let candidates = all(store, "apps/v1", ["Deployment", "StatefulSet"]);
    for target in [format!("{}/status", kind.plural), kind.plural.clone()] {
        let granting: Vec<&Object> = roles.iter().filter(|role| may_write(role, resource.group(), &target)).collect();
        let accounts = accounts_with(&granting, &bindings);
        let found: Vec<Object> =
            candidates.iter().filter(|workload| accounts.contains(&account_of(workload))).cloned().collect();
        if !found.is_empty() {
            return found;
        }
    }
    Vec::new()
}

/// The images of the workloads' containers.
pub(crate) fn images(workloads: &[Object]) -> Vec<String> {
    let containers = workloads.iter().flat_map(|workload| workload["spec"]["template"]["spec"]["containers"].items());
    containers.map(|container| container["image"].plain()).collect()
}

/// One of the `recorded` images of which the operator now runs only another release. A mirror makes no difference.
pub(crate) fn other_release<'a>(recorded: &'a [String], present: &[String]) -> Option<&'a String> {
    let present: Vec<Image> = present.iter().map(|image| Image::parse(image)).collect();
    let is_present = |image: &String| {
        let image = Image::parse(image);
        present.iter().any(|other| other.name() == image.name() && other.release() == image.release())
    };
    let has_namesake = |image: &&String| present.iter().any(|other| other.name() == Image::parse(image).name());
    if !present.is_empty() && !recorded.iter().any(is_present) {
        return recorded.first();
    }
    recorded.iter().filter(has_namesake).find(|image| !is_present(image))
}

fn all(store: &Store, api_version: &str, kinds: [&str; 2]) -> Vec<Object> {
    kinds
        .iter()
        .flat_map(|kind| store.select(api_version, kind, "", &Selector::default()).unwrap_or_default())
        .collect()
}

/// A rule for every group is an administrator's, and says nothing of this kind.
fn may_write(role: &Object, group: &str, target: &str) -> bool {
    let has = |list: &Value, words: &[&str]| list.items().iter().any(|item| words.contains(&item.text()));
    role["rules"].items().iter().any(|rule| {
        has(&rule["apiGroups"], &[group])
            && has(&rule["resources"], &[target, "*"])
            && has(&rule["verbs"], &["update", "patch", "*"])
    })
}

/// The namespace and name of each service account that is bound to one of the roles.
fn accounts_with<'a>(roles: &[&Object], bindings: &'a [Object]) -> HashSet<(&'a str, &'a str)> {
    let mut accounts = HashSet::new();
    for binding in bindings {
        let is_bound = |role: &&Object| {
            binding["roleRef"]["kind"] == role.id().kind
                && binding["roleRef"]["name"] == role.name()
                && (role.namespace().is_empty() || role.namespace() == binding.namespace())
        };
        if roles.iter().any(is_bound) {
            for subject in binding["subjects"].items().iter().filter(|subject| subject["kind"] == "ServiceAccount") {
                accounts.insert((subject["namespace"].as_str().unwrap_or(binding.namespace()), subject["name"].text()));
            }
        }
    }
    accounts
}

fn account_of(workload: &Object) -> (&str, &str) {
    (workload.namespace(), workload["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap_or("default"))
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
                ("apiGroups: [example.com], resources: [sites/status], verbs: [update]", "shop:1.0"),
                ("apiGroups: [example.com], resources: [sites], verbs: [patch]", "shop:1.0"),
                ("apiGroups: [example.com], resources: [sites], verbs: [get]", ""),
                ("apiGroups: ['*'], resources: ['*'], verbs: ['*']", ""),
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
            [("mirror/op:1@sha256:ab", ""), ("", ""), ("a.io/op:2 a.io/proxy:7", "a.io/op:1"), ("fork:1", "a.io/op:1")],
        );
    }
}
