//! Where to search for children.
//!
//! Listing every kind in a whole cluster is slow, and not everyone may. So the search stays in one namespace, and adds
//! the places that its resources point at.

use std::collections::BTreeSet;

use super::{inventory, links};
use crate::object::id::is_valid_name;
use crate::object::kinds::{Catalog, Kind};
use crate::object::store::Store;
use crate::object::unread::Unread;
use crate::object::{Json, Object};

/// For more namespaces than this, one list across all namespaces is cheaper than a list in each.
const MAX_NAMESPACES: usize = 4;

/// As in Kubernetes' own API, an empty namespace means all of them. So the default is the whole cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Reach {
    pub home: String,
    /// The other namespaces in which every kind is searched.
    namespaces: BTreeSet<String>,
    /// Single kinds that are searched in one more namespace, or that are cluster-scoped.
    kinds: BTreeSet<(Kind, String)>,
    /// The only custom kinds that are searched. `None` means all.
    pub custom_kinds: Option<BTreeSet<Kind>>,
}

/// How the search of one kind went.
#[derive(Default)]
pub(super) struct Lists {
    /// The namespaces that were listed.
    pub read: Vec<String>,
    pub failed: Vec<(String, Unread)>,
}

impl Reach {
    pub(crate) fn within(namespace: &str) -> Self {
        Self {
            home: namespace.into(),
            ..Self::default()
        }
    }

    pub(crate) fn is_everywhere(&self) -> bool {
        (self.home.is_empty() || self.namespaces.contains("")) && self.custom_kinds.is_none()
    }

    /// Adds the rest of the cluster, as far as the user may list it.
    pub(crate) fn add_everywhere(&mut self) {
        self.namespaces.insert(String::new());
        self.custom_kinds = None;
    }

    pub(crate) fn add_namespace(&mut self, namespace: &str) {
        if namespace != self.home && (namespace.is_empty() || is_valid_name(namespace)) {
            self.namespaces.insert(namespace.into());
        }
    }

    /// Adds the places where this resource says that its children are.
    pub(crate) fn follow(&mut self, resource: &Object, catalog: &Catalog) {
        self.add_namespace(resource.namespace());
        if let Some(inventory) = inventory::of(resource, catalog) {
            for id in inventory
                .entries
                .into_iter()
                .map(|entry| entry.id)
                .filter(|id| id.namespace != self.home)
            {
                self.kinds.extend(
                    catalog
                        .find(&id.api_version, &id.kind)
                        .map(|kind| (kind.clone(), id.namespace)),
                );
            }
            return;
        }
        let spec = &resource["spec"];
        let targets = [
            &spec["targetNamespace"],
            &spec["destination"]["namespace"],
            &spec["namespace"],
        ];
        match targets
            .into_iter()
            .map(Json::text)
            .find(|namespace| !namespace.is_empty())
        {
            Some(namespace) => self.add_namespace(namespace),
            None if links::delivers_anywhere(resource.id()) => self.add_everywhere(),
            None => {}
        }
    }

    /// Lists a kind's metadata in every namespace where it is wanted. If a list that only might have helped is refused,
    /// that is not reported.
    pub(super) fn list(&self, kind: &Kind, store: &Store) -> Lists {
        if kind.is_custom() && self.custom_kinds.as_ref().is_some_and(|kinds| !kinds.contains(kind)) {
            return Lists::default();
        }
        let mut wanted: BTreeSet<&String> = BTreeSet::new();
        if kind.namespaced || self.home.is_empty() {
            wanted.insert(&self.home);
        }
        if kind.namespaced {
            wanted.extend(self.namespaces.iter().filter(|namespace| !namespace.is_empty()));
        }
        wanted.extend(
            self.kinds
                .iter()
                .filter(|(other, _)| other == kind)
                .map(|(_, namespace)| namespace),
        );
        let mut lists = Lists::default();
        if self.namespaces.contains("") || wanted.len() > MAX_NAMESPACES {
            match store.metadata_of(kind, "", "") {
                Ok(_) => {
                    return Lists {
                        read: vec![String::new()],
                        failed: Vec::new(),
                    };
                }
                Err(Unread::ListForbidden) => {}
                Err(why) => {
                    return Lists {
                        read: Vec::new(),
                        failed: vec![(String::new(), why)],
                    };
                }
            }
        }
        for namespace in wanted {
            match store.metadata_of(kind, namespace, "") {
                Ok(_) => lists.read.push(namespace.clone()),
                Err(why) => lists.failed.push((namespace.clone(), why)),
            }
        }
        lists
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn places(resource: &&str) -> String {
        let mut resource = yaml(&format!("{{{resource}}}"));
        resource["metadata"] = yaml("{name: shop, namespace: home}");
        let mut reach = Reach::within("home");
        reach.follow(&Object::new(resource), &World::new().catalog());
        let kinds = reach
            .kinds
            .iter()
            .map(|(kind, namespace)| format!("{} in {namespace:?}", kind.kind));
        reach
            .namespaces
            .iter()
            .map(|namespace| format!("{namespace:?}"))
            .chain(kinds)
            .collect::<Vec<_>>()
            .join(", ")
    }

    #[test]
    fn the_search_goes_where_a_resource_points() {
        table(
            places,
            [
                ("apiVersion: example.com/v1, kind: Site, spec: {}", ""),
                (
                    "apiVersion: example.com/v1, kind: Site, spec: {targetNamespace: far}",
                    r#""far""#,
                ),
                (
                    "apiVersion: example.com/v1, kind: Site, spec: {targetNamespace: ../x}",
                    "",
                ),
                (
                    "apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization",
                    r#""""#,
                ),
                (
                    "apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, status: {inventory: {entries: \
                     [{id: far_web__Service, v: v1}, {id: _far__Namespace, v: v1}, {id: home_web__Secret, v: v1}]}}",
                    r#"Namespace in "", Service in "far""#,
                ),
            ],
        );
    }
}
