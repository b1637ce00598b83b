//! The installs of a kind's operator, each with its pods, its Leases and its logs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::find::{self, Candidate};
use super::log::Log;
use super::rights::{Access, Account, Rights};
use crate::convention::installs::{self, Watched};
use crate::object::image::Image;
use crate::object::selector::Selector;
use crate::object::store::{LogName, Store};
use crate::object::unread::{Unchecked, Unread};
use crate::object::{Id, Json, Object};
use crate::schema::workload;

/// With no leader, the logs of this many pods are read.
const MAX_PODS: usize = 3;

pub(crate) struct Install {
    pub workload: Object,
    pub account: Account,
    /// The role that lets the account write the kind.
    pub role: Id,
    /// The namespaces that the operator is told to watch. `None` if it is told of none, and so may watch all.
    pub watched: Option<Watched>,
    /// The leader comes first.
    pub pods: Vec<Object>,
    /// The Leases that name one of the workload's present or earlier pods.
    pub leases: Vec<Object>,
}

/// What is known of who reconciles one kind.
#[derive(Default)]
pub(crate) struct Operators {
    pub installs: Vec<Install>,
    /// Different programs that may each be the operator. If there are any, `installs` is empty.
    pub undecided: Vec<Id>,
    /// `None` if RBAC could not be read.
    pub rights: Option<Rights>,
    /// The accounts that may write the kind, whether or not a workload runs as them.
    pub accounts: Vec<Account>,
    /// The kind's name in RBAC.
    plural: String,
    pub unread: Vec<Unchecked>,
}

impl Operators {
    pub(crate) fn read(resource: &Id, store: &Store) -> Self {
        let mut found = Self::default();
        found.rights = found.readable("RBAC roles and bindings", Rights::read(store));
        let accounts = found
            .rights
            .as_ref()
            .map(|rights| find::accounts(resource, rights, store))
            .unwrap_or_default();
        found.plural = found
            .rights
            .as_ref()
            .and_then(|rights| find::plural(resource, rights, store))
            .unwrap_or_default();
        // The pods and Leases are asked for along with the workloads, which saves a round trip.
        let mut pods = Vec::new();
        let mut leases = Vec::new();
        for Account { namespace, name } in accounts.keys() {
            let own = store.select_where("Pod", namespace, "spec.serviceAccountName", name);
            pods.extend(found.readable("the operator's pods", own).unwrap_or_default());
            let here = store.select("coordination.k8s.io/v1", "Lease", namespace, &Selector::default());
            leases.extend(found.readable("the operator's Leases", here).unwrap_or_default());
        }
        let candidates = found.readable("the operator's workloads", find::candidates(resource, &accounts, store));
        found.installs = candidates
            .into_iter()
            .flatten()
            .map(|candidate| Install::new(candidate, &pods, &leases))
            .collect();
        found.accounts = accounts.into_keys().collect();
        found.keep_likeliest(resource);
        found
    }

    fn readable<T>(&mut self, what: &str, result: Result<T, Unread>) -> Option<T> {
        result
            .map_err(|why| self.unread.push(Unchecked::described(what.into(), why)))
            .ok()
    }

    /// Several programs may share a role, as the controllers of one suite do, or an operator and its webhook.
    fn keep_likeliest(&mut self, resource: &Id) {
        if self
            .installs
            .iter()
            .any(|install| !installs::is_helper(install.workload.name()))
        {
            self.installs
                .retain(|install| !installs::is_helper(install.workload.name()));
        }
        let rank = |install: &Install| {
            (
                installs::is_named_after(install.workload.name(), resource),
                !install.leases.is_empty(),
            )
        };
        let best = self.installs.iter().map(rank).max();
        let programs: BTreeSet<String> = self
            .installs
            .iter()
            .filter(|install| Some(rank(install)) == best)
            .map(Install::program)
            .collect();
        self.installs.retain(|install| programs.contains(&install.program()));
        if programs.len() > 1 {
            self.undecided = self
                .installs
                .drain(..)
                .map(|install| install.workload.id().clone())
                .collect();
        }
    }

    /// Whether the install's rights and settings let it see resources of this kind in this namespace.
    pub(crate) fn may_serve(&self, install: &Install, resource: &Id) -> bool {
        self.has_rights(install, resource) && install.watches(&resource.namespace)
    }

    fn has_rights(&self, install: &Install, resource: &Id) -> bool {
        let Some(rights) = &self.rights else { return true };
        let plural = &self.plural;
        let status = format!("{plural}/status");
        let requests = [
            ("watch", plural),
            ("update", plural),
            ("patch", plural),
            ("update", &status),
            ("patch", &status),
        ];
        let mut accesses = requests.iter().map(|(verb, target)| Access {
            verb,
            group: resource.group(),
            resource: target,
            namespace: &resource.namespace,
        });
        accesses.any(|access| rights.may_allow(&install.account, &access))
    }
}

impl Install {
    fn new(
        Candidate {
            workload,
            account,
            role,
        }: Candidate,
        pods: &[Object],
        leases: &[Object],
    ) -> Self {
        let stem = format!("{}-", workload.name());
        let mut leases: Vec<Object> = leases
            .iter()
            .filter(|lease| lease.namespace() == workload.namespace() && holder(lease).starts_with(&stem))
            .cloned()
            .collect();
        leases.dedup_by(|a, b| a.id() == b.id());
        let selector = workload::pod_selector(&workload).unwrap_or_default();
        let own = pods
            .iter()
            .filter(|pod| pod.namespace() == workload.namespace() && selector.matches(pod.labels()));
        let mut pods: Vec<Object> = own
            .filter(|pod| !pod.is_terminating() && !pod.is_finished_pod())
            .cloned()
            .collect();
        pods.sort_by_key(|pod| !leases.iter().any(|lease| is_held_by(lease, pod)));
        Self {
            watched: installs::watched(&workload),
            workload,
            account,
            role,
            pods,
            leases,
        }
    }

    pub(crate) fn id(&self) -> &Id {
        self.workload.id()
    }

    pub(crate) fn watches(&self, namespace: &str) -> bool {
        namespace.is_empty()
            || self
                .watched
                .as_ref()
                .is_none_or(|watched| watched.namespaces.iter().any(|own| own == namespace))
    }

    /// The container that is the operator itself, and not a proxy beside it.
    pub(crate) fn container(&self) -> &Value {
        installs::main_container(&self.workload["spec"]["template"])
    }

    fn program(&self) -> String {
        Image::parse(self.container()["image"].text()).name().into()
    }

    /// The logs of the leader, or of every pod if none leads. A container's last run comes before its present one.
    pub(crate) fn read_logs(&self, store: &Store) -> Result<Vec<Log>, Unread> {
        let container = self.container()["name"].text();
        let has_leader = self
            .pods
            .first()
            .is_some_and(|pod| self.leases.iter().any(|lease| is_held_by(lease, pod)));
        let mut names = Vec::new();
        for pod in self.pods.iter().take(if has_leader { 1 } else { MAX_PODS }) {
            let Some(status) = pod["status"]["containerStatuses"]
                .items()
                .iter()
                .find(|status| status["name"] == container)
            else {
                continue;
            };
            let runs = [
                (true, status["lastState"]["terminated"].is_object()),
                (false, status["state"]["waiting"].is_null()),
            ];
            for (is_previous, _) in runs.into_iter().filter(|(_, has_log)| *has_log) {
                names.push(LogName {
                    pod: pod.name().into(),
                    container: container.into(),
                    is_previous,
                });
            }
        }
        let texts: Vec<_> = names
            .iter()
            .map(|name| store.log(self.workload.namespace(), name.clone()))
            .collect();
        let mut logs = Vec::new();
        for (name, text) in names.into_iter().zip(texts) {
            match text {
                Ok(text) => logs.extend(text.map(|text| Log::parse(name, &text))),
                // The kubelet may have thrown the log of a last run away.
                Err(Unread::Failed(_)) if name.is_previous => {}
                Err(why) => return Err(why),
            }
        }
        Ok(logs)
    }
}

fn holder(lease: &Object) -> &str {
    lease["spec"]["holderIdentity"].text()
}

/// A holder is a pod's name, often with `_` and a random id after it.
pub(crate) fn is_held_by(lease: &Object, pod: &Object) -> bool {
    holder(lease).split('_').next() == Some(pod.name())
}
