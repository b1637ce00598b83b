//! Turns an operator's installation into the objects that the sandbox starts with, and the containers that it runs.
//!
//! None of the operator's own credentials gets in: each becomes a placeholder, and each certificate is made anew.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::container::Container;
use super::installation::{CLASSES, Installation, WEBHOOK_KINDS, Workplace};
use super::keys::Keys;
use super::pod::Pod;
use super::roles::Roles;
use super::webhooks::{self, Address, Backend, Router};
use super::{images, kinds, secrets, storage, workload};
use crate::convention::installs;
use crate::object::json::take;
use crate::object::kinds::Catalog;
use crate::object::{Id, Json, Object};
use crate::operator::find;
use crate::operator::rights::Account;
use crate::schema::pod_spec;
use crate::schema::workload::pod_selector;
use crate::twin::copy::Copier;
use crate::twin::inputs::domain;

/// One container of the operator, or of a workload that serves its webhooks.
pub(crate) struct Program {
    pub workload: Id,
    pub account: Account,
    pub image: String,
    /// The ports at which it serves webhooks.
    pub ports: BTreeSet<u16>,
    pod: Value,
    container: Value,
}

pub(crate) struct Setup {
    pub objects: BTreeMap<Id, Value>,
    /// The operator comes first.
    pub programs: Vec<Program>,
    /// The images that the operator's workload names, by which a twin records its release.
    pub release: Vec<String>,
    /// The node that new pods are bound to. It is a real one, since an operator may make a child for each node.
    pub node: Option<String>,
    /// Replaces the credentials in whatever else is copied from the operator's namespace.
    pub copier: Copier,
    backends: BTreeMap<Address, Backend>,
}

impl Setup {
    /// The first of the `workplace`'s objects is a resource of the operator.
    pub(crate) fn new(
        installation: &Installation,
        workplace: &Workplace,
        catalog: &Catalog,
        keys: &Keys,
    ) -> Result<Self> {
        let group = workplace.objects.first().context("there is no resource")?.id().group();
        let operator = &installation.objects[&installation.operator];
        let backends = webhooks::backends(installation, group);
        let mut workloads = vec![operator];
        let others: BTreeSet<&Id> = backends.values().map(|backend| &backend.workload).collect();
        workloads.extend(
            others
                .iter()
                .filter(|id| **id != operator.id())
                .map(|id| &installation.objects[id]),
        );
        let own_secrets = secrets_of(&workloads, installation);
        let originals: Vec<Object> = workloads.iter().copied().chain(&own_secrets).cloned().collect();
        let mut setup = Self {
            objects: BTreeMap::new(),
            programs: Vec::new(),
            release: find::images(std::slice::from_ref(operator)),
            node: installation.of_kinds(&["Node"]).next().map(|node| node.name().into()),
            copier: Copier::new(&keys.admin_token, &originals, &[]),
            backends,
        };
        for workload in &workloads {
            setup.add_workload(workload, installation);
        }
        setup.add_secrets(&own_secrets, keys)?;
        setup.add_settings(&workloads, installation, workplace);
        let roles = Roles::of(&setup.accounts(), installation);
        setup.add_rights(installation, &roles);
        setup.add_kinds(&roles, workplace, catalog);
        setup.add_webhooks(installation, keys);
        setup.add_namespaces(installation, workplace);
        Ok(setup)
    }

    pub(crate) fn accounts(&self) -> BTreeSet<Account> {
        self.programs.iter().map(|program| program.account.clone()).collect()
    }

    fn add(&mut self, object: Value) {
        self.objects.insert(Id::of(&object), object);
    }

    /// Adds the workload and its pod, and a program for each of its containers that must run.
    fn add_workload(&mut self, original: &Object, installation: &Installation) {
        let selector = pod_selector(original).unwrap_or_default();
        let mut pods: Vec<Object> = installation
            .of_kinds(&["Pod"])
            .filter(|pod| pod.namespace() == original.namespace() && selector.matches(pod.labels()))
            .cloned()
            .collect();
        pods.sort_by_key(|pod| !pod.is_ready_pod());
        let mut copy = detached(self.copier.scrubbed(original));
        take(&mut copy, "status");
        let objects = workload::with_pod(copy, pods.first());
        let pod = objects.last().cloned().unwrap_or_default();
        objects.into_iter().for_each(|object| self.add(object));

        let mut names = Vec::new();
        if *original.id() == installation.operator {
            names.push(installs::main_container(&original["spec"]["template"])["name"].plain());
        }
        for backend in self.backends.values() {
            if backend.workload == *original.id() && !names.contains(&backend.container) {
                names.push(backend.container.clone());
            }
        }
        for name in names {
            let mut containers = pod["spec"]["containers"].items().iter();
            if let Some(container) = containers.find(|container| container["name"] == name) {
                self.add_program(original.id(), &pod, container.clone(), &pods);
            }
        }
    }

    fn add_program(&mut self, workload: &Id, pod: &Value, mut container: Value, live_pods: &[Object]) {
        let name = container["name"].plain();
        let mut backends: Vec<&mut Backend> = self
            .backends
            .values_mut()
            .filter(|backend| backend.workload == *workload && backend.container == name)
            .collect();
        // The containers of one pod already share a network.
        if self.programs.first().is_some_and(|first| first.workload != *workload) {
            let called: Vec<i64> = backends.iter().map(|backend| backend.port).collect();
            let moved = workload::move_ports(&mut container, &called, self.programs.len() as i64);
            for backend in &mut backends {
                let new = moved.iter().find(|(old, _)| *old == backend.port);
                backend.port = new.map_or(backend.port, |(_, new)| *new);
            }
        }
        let ports = backends.iter().filter_map(|backend| backend.port.try_into().ok());
        self.programs.push(Program {
            workload: workload.clone(),
            account: Account::of(&workload.namespace, &pod["spec"]),
            image: images::running(&container, live_pods),
            ports: ports.collect(),
            pod: pod.clone(),
            container,
        });
    }

    fn add_secrets(&mut self, originals: &[Object], keys: &Keys) -> Result<()> {
        let services = self.backends.keys().map(|(service, _)| service);
        let hosts = services.map(|service| format!("{}.{}.svc", service.name, service.namespace));
        let server = keys.issue(hosts.chain(["localhost".into()]).collect())?;
        for original in originals {
            let mut copy = detached(self.copier.scrubbed(original));
            secrets::renew_certificates(&mut copy, original, keys, &server)?;
            self.add(copy);
        }
        Ok(())
    }

    /// The ConfigMaps that the workloads use, and the others beside the operator, which it may read as it starts.
    fn add_settings(&mut self, workloads: &[&Object], installation: &Installation, workplace: &Workplace) {
        let references = workloads.iter().flat_map(|workload| pod_spec::references(workload));
        let used: BTreeSet<Id> = references.map(|reference| reference.id).collect();
        let at_work: BTreeSet<&Id> = workplace.objects.iter().map(|object| object.id()).collect();
        for settings in installation.of_kinds(&["ConfigMap"]) {
            let is_loose = settings.owners().is_empty() && !at_work.contains(settings.id());
            // The controller manager publishes the sandbox's own authority under this name.
            if settings.name() != "kube-root-ca.crt" && (is_loose || used.contains(settings.id())) {
                self.add(detached(self.copier.scrubbed(settings)));
            }
        }
        // The manifests of another release may have resources that configure it.
        for object in installation.objects.values().filter(|object| object.id().is_custom()) {
            self.add(self.copier.scrubbed(object));
        }
        let classes = CLASSES.map(|(_, kind)| kind);
        for object in installation.of_kinds(&classes).chain(installation.of_kinds(&["Node"])) {
            self.add(detached(self.copier.scrubbed(object)));
        }
    }

    fn add_rights(&mut self, installation: &Installation, roles: &Roles) {
        for Account { namespace, name } in self.accounts() {
            self.add(self.copy_or_bare(&Id::new("v1", "ServiceAccount", &namespace, &name), installation));
        }
        for object in roles.objects() {
            self.add(detached(object.json().clone()));
        }
    }

    /// For an object that the user may not be allowed to read.
    fn copy_or_bare(&self, id: &Id, installation: &Installation) -> Value {
        match installation.objects.get(id) {
            Some(original) => detached(self.copier.scrubbed(original)),
            None => storage::bare(id),
        }
    }

    fn add_kinds(&mut self, roles: &Roles, workplace: &Workplace, catalog: &Catalog) {
        let at_work = workplace.objects.iter().map(|object| object.id().group());
        let groups: BTreeSet<&str> = at_work.chain(roles.groups()).collect();
        let own_domain = domain(workplace.objects[0].id().group());
        for crd in kinds::without_schemas(catalog, |group| groups.contains(group) || domain(group) == own_domain) {
            self.add(crd);
        }
    }

    /// Adds the real CRDs too, in the place of those with no schema.
    fn add_webhooks(&mut self, installation: &Installation, keys: &Keys) {
        let router = Router {
            backends: &self.backends,
            authority: &keys.authority_certificate(),
        };
        let mut objects = Vec::new();
        for crd in installation.of_kinds(&["CustomResourceDefinition"]) {
            objects.push(router.crd(detached(crd.json().clone())));
        }
        for configuration in installation.of_kinds(&WEBHOOK_KINDS) {
            objects.extend(router.configuration(detached(configuration.json().clone())));
        }
        for (service, _) in self.backends.keys() {
            objects.push(webhooks::local_service(&installation.objects[service]));
        }
        objects.into_iter().for_each(|object| self.add(object));
    }

    fn add_namespaces(&mut self, installation: &Installation, workplace: &Workplace) {
        let homes: Vec<String> = self.accounts().into_iter().map(|account| account.namespace).collect();
        for name in homes.iter().map(String::as_str).chain(workplace.namespaces.clone()) {
            let mut namespace = self.copy_or_bare(&Id::new("v1", "Namespace", "", name), installation);
            namespace["spec"] = json!({"finalizers": ["kubernetes"]});
            namespace["status"] = json!({"phase": "Active"});
            self.add(namespace);
            let account = Id::new("v1", "ServiceAccount", name, "default");
            self.objects
                .entry(account.clone())
                .or_insert_with(|| storage::bare(&account));
        }
    }

    /// The group and the kind of each CRD.
    pub(crate) fn custom_kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        let crds = self
            .objects
            .iter()
            .filter(|(id, _)| id.is(&["CustomResourceDefinition"]));
        crds.map(|(_, crd)| kinds::defined_by(crd))
    }

    /// The container for a program. `written` finds a ConfigMap or a Secret that has been written in the sandbox.
    pub(crate) fn container(
        &self,
        program: &Program,
        keys: &Keys,
        written: &dyn Fn(&Id) -> Option<Value>,
    ) -> Container {
        let pod = Pod {
            object: &program.pod,
            find: &|id| written(id).or_else(|| self.objects.get(id).cloned()),
            token: &keys.token_of(&program.account),
            authority: &keys.authority_certificate(),
        };
        Container {
            image: program.image.clone(),
            ..pod.render(&program.container)
        }
    }

    /// The merge patch that sends a webhook configuration's calls to the sandbox's ports again, if it needs one.
    pub(crate) fn reroute(&self, written: &Object) -> Option<Value> {
        if !written.id().is(&WEBHOOK_KINDS) {
            return None;
        }
        webhooks::with_local_ports(written, &self.backends)
    }

    /// The mutating webhooks that run, each as `CONFIGURATION/NAME`. The `deaf` programs serve none.
    pub(crate) fn mutating_webhooks(&self, deaf: &BTreeSet<usize>) -> Vec<String> {
        let services = self.services_of(deaf);
        let mut names = Vec::new();
        for (id, all) in self
            .objects
            .iter()
            .filter(|(id, _)| id.is(&["MutatingWebhookConfiguration"]))
        {
            let served = webhooks::without(all, &services);
            for webhook in served.as_ref().unwrap_or(all)["webhooks"].items() {
                names.push(format!("{}/{}", id.name, webhook["name"].text()));
            }
        }
        names
    }

    /// The objects that call webhooks, as they are without the webhooks of these programs.
    pub(crate) fn without_webhooks_of(&self, programs: &BTreeSet<usize>) -> Vec<Value> {
        let services = self.services_of(programs);
        self.objects
            .values()
            .filter_map(|object| webhooks::without(object, &services))
            .collect()
    }

    fn services_of(&self, programs: &BTreeSet<usize>) -> BTreeSet<&Id> {
        let is_served_by = |backend: &Backend, program: &Program| {
            backend.workload == program.workload && program.container["name"] == backend.container
        };
        let dropped = self.backends.iter().filter(|(_, backend)| {
            programs
                .iter()
                .any(|index| is_served_by(backend, &self.programs[*index]))
        });
        dropped.map(|((service, _), _)| service).collect()
    }
}

/// The Secrets that the workloads use. One that cannot be read, or that the operator has yet to make, is guessed.
fn secrets_of(workloads: &[&Object], installation: &Installation) -> Vec<Object> {
    let mut secrets = BTreeMap::new();
    for workload in workloads {
        let mounted: Vec<&Value> = workload["spec"]["template"]["spec"]["volumes"].scalars();
        for reference in pod_spec::references(workload) {
            let id = reference.id;
            let is_needed = reference.is_required || mounted.iter().any(|name| **name == *id.name);
            let original = installation.objects.get(&id).cloned();
            if id.is(&["Secret"]) && (is_needed || original.is_some()) {
                secrets.insert(
                    id.clone(),
                    original.unwrap_or_else(|| secrets::guessed(&id, &[workload.json()])),
                );
            }
        }
    }
    secrets.into_values().collect()
}

/// The object without its ties to what is not in the sandbox, such as OLM's ClusterServiceVersion. The garbage
/// collector would delete an object whose owner is missing.
pub(crate) fn detached(mut object: Value) -> Value {
    for field in ["ownerReferences", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        take(&mut object["metadata"], field);
    }
    object
}
