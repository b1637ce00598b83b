//! The roles and bindings that the sandbox gets. Its programs have the rights that they have on the cluster.

use std::collections::BTreeSet;

use super::installation::Installation;
use crate::object::{Json, Object};
use crate::operator::rights::{self, Account};

pub(super) struct Roles<'a> {
    bindings: Vec<&'a Object>,
    bound: Vec<&'a Object>,
    /// The cluster's own ClusterRoles, which an operator may bind for its children.
    others: Vec<&'a Object>,
}

impl<'a> Roles<'a> {
    pub(super) fn of(accounts: &BTreeSet<Account>, installation: &'a Installation) -> Self {
        let all = installation.of_kinds(&["ClusterRoleBinding", "RoleBinding"]);
        let bindings: Vec<&Object> = all
            .filter(|binding| accounts.iter().any(|account| rights::binds(binding, account)))
            .collect();
        let bound = bindings
            .iter()
            .filter_map(|binding| installation.objects.get(&rights::role_of(binding)));
        let others = installation.of_kinds(&["ClusterRole"]);
        Self {
            bound: bound.collect(),
            others: others.filter(|role| !role.name().starts_with("system:")).collect(),
            bindings,
        }
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &'a Object> {
        [&self.bindings, &self.bound, &self.others]
            .into_iter()
            .flatten()
            .copied()
    }

    /// The API groups that the bound roles name.
    pub(super) fn groups(&self) -> impl Iterator<Item = &'a str> {
        let rules = self.bound.iter().flat_map(|role| role["rules"].items());
        rules.flat_map(|rule| rule["apiGroups"].items()).map(Json::text)
    }
}
