//! Reads all that an operator needs in order to start, as it is on the cluster.

use std::collections::{BTreeMap, BTreeSet};

use super::failure::Problem;
use super::kinds;
use crate::object::selector::Selector;
use crate::object::store::{Lookup, Store};
use crate::object::unread::Unread;
use crate::object::{Id, Object};
use crate::operator::install::Install;
use crate::operator::rights::{RBAC, RBAC_KINDS};
use crate::schema::pod_spec;

pub(super) const WEBHOOK_KINDS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/// Admission looks these up for pods, claims and Ingresses. A user who may not list them can do without.
pub(super) const CLASSES: [(&str, &str); 4] = [
    ("storage.k8s.io/v1", "StorageClass"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("node.k8s.io/v1", "RuntimeClass"),
    ("networking.k8s.io/v1", "IngressClass"),
];

/// This is more than a sandbox loads. Its Secrets have their real values.
#[derive(Clone)]
pub(crate) struct Installation {
    pub operator: Id,
    pub objects: BTreeMap<Id, Object>,
}

/// What the operator will be asked to work on.
pub(crate) struct Workplace<'a> {
    /// The resources, their inputs and their children.
    pub objects: Vec<&'a Object>,
    pub namespaces: Vec<&'a str>,
}

impl Installation {
    pub(crate) fn read(install: &Install, workplace: &Workplace, store: &Store) -> Result<Self, Problem> {
        let mut reader = Reader {
            store,
            objects: BTreeMap::new(),
            problem: None,
        };
        reader.add(install.pods.iter().chain([&install.workload]).cloned());
        let custom = workplace.objects.iter().map(|object| object.id());
        for id in custom.filter(|id| id.is_custom()) {
            if let Some(kind) = store.catalog.in_group(id.group(), &id.kind) {
                reader.need(&kinds::crd_id(kind));
            }
        }
        for kind in RBAC_KINDS {
            reader.need_all(RBAC, kind, "");
        }
        for kind in WEBHOOK_KINDS {
            reader.need_all("admissionregistration.k8s.io/v1", kind, "");
        }
        for (api_version, kind) in CLASSES {
            reader.add_all(api_version, kind, "");
        }
        let mut pods = install.pods.iter();
        if let Some(node) = pods.find_map(|pod| pod["spec"]["nodeName"].as_str()) {
            reader.add(store.get(&Id::new("v1", "Node", "", node)).found());
        }
        let mut homes = reader.namespaces_of_converters();
        homes.insert(install.workload.namespace().into());
        for home in &homes {
            reader.read_home(home);
        }
        for name in homes.iter().map(String::as_str).chain(workplace.namespaces.clone()) {
            reader.add(store.get(&Id::new("v1", "Namespace", "", name)).found());
        }
        match reader.problem {
            Some(problem) => Err(problem),
            None => Ok(Self {
                operator: install.id().clone(),
                objects: reader.objects,
            }),
        }
    }

    pub(crate) fn of_kinds<'a>(&'a self, kinds: &'a [&str]) -> impl Iterator<Item = &'a Object> {
        self.objects.values().filter(|object| object.id().is(kinds))
    }
}

/// Asks for everything before it fails, so that the reads go out together.
struct Reader<'a> {
    store: &'a Store,
    objects: BTreeMap<Id, Object>,
    problem: Option<Problem>,
}

impl Reader<'_> {
    fn add(&mut self, objects: impl IntoIterator<Item = Object>) {
        self.objects
            .extend(objects.into_iter().map(|object| (object.id().clone(), object)));
    }

    fn fail(&mut self, what: String, why: &Unread) {
        let why = why.to_string();
        self.problem.get_or_insert(Problem::CannotRead { what, why });
    }

    fn need(&mut self, id: &Id) {
        match self.store.get(id) {
            Lookup::Unknown(why) => self.fail(id.to_string(), &why),
            known => self.add(known.found()),
        }
    }

    fn need_all(&mut self, api_version: &str, kind: &str, namespace: &str) {
        match self.store.select(api_version, kind, namespace, &Selector::default()) {
            Ok(objects) => self.add(objects),
            Err(why) if namespace.is_empty() => self.fail(format!("the cluster's {kind}s"), &why),
            Err(why) => self.fail(format!("the {kind}s in namespace {namespace}"), &why),
        }
    }

    fn add_all(&mut self, api_version: &str, kind: &str, namespace: &str) {
        let objects = self.store.select(api_version, kind, namespace, &Selector::default());
        self.add(objects.unwrap_or_default());
    }

    fn namespaces_of_converters(&self) -> BTreeSet<String> {
        let services = self
            .objects
            .values()
            .map(|crd| &crd["spec"]["conversion"]["webhook"]["clientConfig"]["service"]);
        services
            .filter_map(|service| service["namespace"].as_str())
            .map(String::from)
            .collect()
    }

    /// A namespace in which the operator or one of its webhooks runs. A Secret is read only for its keys, and for which
    /// of them hold certificates.
    fn read_home(&mut self, home: &str) {
        self.need_all("apps/v1", "Deployment", home);
        self.need_all("v1", "Service", home);
        self.need_all("v1", "ConfigMap", home);
        self.add_all("v1", "ServiceAccount", home);
        self.add_all("v1", "Pod", home);
        let workloads = self.objects.values().filter(|object| pod_spec::is_workload(object));
        let used = workloads.flat_map(|workload| pod_spec::references(workload));
        let secrets: Vec<Id> = used.map(|used| used.id).filter(|id| id.is(&["Secret"])).collect();
        for id in secrets {
            self.add(self.store.get(&id).found());
        }
    }
}
