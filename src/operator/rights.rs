//! What RBAC allows to service accounts.

use std::collections::HashMap;

use derive_more::Display;
use serde_json::Value;

use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::object::unread::Unread;
use crate::object::{Id, Json, Object};

pub(crate) const RBAC: &str = "rbac.authorization.k8s.io/v1";
pub(crate) const RBAC_KINDS: [&str; 4] = ["ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding"];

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

    /// Whether a user or a group of this name is the account, or includes it.
    fn answers_to(&self, subject: &str) -> bool {
        let own_group = format!("system:serviceaccounts:{}", self.namespace);
        [own_group.as_str(), "system:serviceaccounts", "system:authenticated"].contains(&subject)
            || Self::of_user(subject).as_ref() == Some(self)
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
}

impl Rights {
    /// Files often hold only some of the four kinds.
    pub(crate) fn read(store: &Store) -> Result<Self, Unread> {
        let lists = RBAC_KINDS.map(|kind| store.select(RBAC, kind, "", &Selector::default()));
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
            let Some(role) = roles.get(&role_of(binding)) else {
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

    /// The account's rules, in whichever namespace each holds.
    pub(crate) fn rules_of<'a>(&'a self, account: &Account) -> impl Iterator<Item = &'a Value> {
        let grants = self.grants.iter().filter(|grant| account.answers_to(&grant.subject));
        grants.flat_map(|grant| grant.role["rules"].items())
    }

    /// A rule for only some names counts too, so a `false` is certain.
    pub(crate) fn may_allow(&self, account: &Account, access: &Access) -> bool {
        let here = self
            .grants
            .iter()
            .filter(|grant| grant.namespace.is_empty() || grant.namespace == access.namespace);
        let mut rules = here
            .filter(|grant| account.answers_to(&grant.subject))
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

pub(crate) fn role_of(binding: &Object) -> Id {
    let kind = binding["roleRef"]["kind"].text();
    let namespace = if kind == "Role" { binding.namespace() } else { "" };
    Id::new(RBAC, kind, namespace, binding["roleRef"]["name"].text())
}

/// Whether a binding gives its role to this account, by name or through a group.
pub(crate) fn binds(binding: &Object, account: &Account) -> bool {
    let mut subjects = binding["subjects"].items().iter();
    subjects.any(|subject| account.answers_to(&name_of(subject, binding)))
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
