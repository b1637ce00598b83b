//! What RBAC allows to service accounts.

use std::collections::HashMap;

use derive_more::Display;
use serde_json::Value;

use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::object::unread::Unread;
use crate::object::{Id, Json, Object};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

#[derive(Clone, Debug, Display, PartialEq, Eq, PartialOrd, Ord)]
#[display("ServiceAccount {namespace}/{name}")]
pub(crate) struct Account {
    pub namespace: String,
    pub name: String,
}

/// One role that is bound to one subject.
pub(crate) struct Grant {
    /// A user's or a group's name, as the server knows it.
    subject: String,
    pub role: Object,
    /// Empty if the role holds in every namespace.
    namespace: String,
}

pub(crate) struct Rights {
    pub grants: Vec<Grant>,
    /// Whether any role was there to be read, bound or not.
    pub has_roles: bool,
}

/// A request, as the server describes it when it refuses one. An empty namespace stands for the whole cluster.
pub(crate) struct Access<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub namespace: &'a str,
}

impl Account {
    /// The account that a pod with this spec runs as.
    pub(crate) fn of(namespace: &str, pod_spec: &Value) -> Self {
        Self {
            namespace: namespace.into(),
            name: pod_spec["serviceAccountName"].as_str().unwrap_or("default").into(),
        }
    }

    pub(crate) fn of_user(user: &str) -> Option<Self> {
        let (namespace, name) = user.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        Some(Self {
            namespace: namespace.into(),
            name: name.into(),
        })
    }
}

impl Grant {
    pub(crate) fn account(&self) -> Option<Account> {
        Account::of_user(&self.subject)
    }

    fn is_for(&self, account: &Account) -> bool {
        let own_group = format!("system:serviceaccounts:{}", account.namespace);
        [own_group.as_str(), "system:serviceaccounts", "system:authenticated"].contains(&self.subject.as_str())
            || self.account().as_ref() == Some(account)
    }
}

impl Rights {
    /// Files often hold only some of the four kinds.
    pub(crate) fn read(store: &Store) -> Result<Self, Unread> {
        let lists = ["ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding"]
            .map(|kind| store.select(RBAC, kind, "", &Selector::default()));
        let mut objects = Vec::new();
        for list in lists {
            objects.extend(if store.is_from_files() {
                list.unwrap_or_default()
            } else {
                list?
            });
        }
        let roles: HashMap<&Id, &Object> = objects.iter().map(|object| (object.id(), object)).collect();
        let mut grants = Vec::new();
        for binding in objects.iter().filter(|object| object["roleRef"].is_object()) {
            let kind = binding["roleRef"]["kind"].text();
            let namespace = if kind == "Role" { binding.namespace() } else { "" };
            let Some(role) = roles.get(&Id::new(RBAC, kind, namespace, binding["roleRef"]["name"].text())) else {
                continue;
            };
            for subject in binding["subjects"].items() {
                grants.push(Grant {
                    subject: name_of(subject, binding),
                    role: (*role).clone(),
                    namespace: binding.namespace().into(),
                });
            }
        }
        Ok(Self {
            grants,
            has_roles: !objects.is_empty(),
        })
    }

    /// A rule for only some names counts too, so a `false` is certain.
    pub(crate) fn may_allow(&self, account: &Account, access: &Access) -> bool {
        let here = self
            .grants
            .iter()
            .filter(|grant| grant.namespace.is_empty() || grant.namespace == access.namespace);
        let mut rules = here
            .filter(|grant| grant.is_for(account))
            .flat_map(|grant| grant.role["rules"].items());
        let any_parent = access
            .resource
            .split_once('/')
            .map_or("*".into(), |(_, subresource)| format!("*/{subresource}"));
        rules.any(|rule| {
            has(&rule["verbs"], &[access.verb, "*"])
                && has(&rule["apiGroups"], &[access.group, "*"])
                && has(&rule["resources"], &[access.resource, &any_parent, "*"])
        })
    }
}

fn name_of(subject: &Value, binding: &Object) -> String {
    let name = subject["name"].text();
    match subject["kind"].text() {
        "ServiceAccount" => {
            format!(
                "system:serviceaccount:{}:{name}",
                subject["namespace"].as_str().unwrap_or(binding.namespace())
            )
        }
        _ => name.into(),
    }
}

/// Whether a list in a rule has one of these words.
pub(super) fn has(list: &Value, words: &[&str]) -> bool {
    list.items().iter().any(|item| words.contains(&item.text()))
}
