//! The operator's admission and conversion webhooks, and the containers that serve them.
//!
//! In the sandbox each webhook's Service is a name for loopback, and the webhook is called at the container's own port.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::*;
use serde_json::{Value, json};

use super::installation::{Installation, WEBHOOK_KINDS};
use super::storage;
use crate::convention::installs;
use crate::object::selector::Selector;
use crate::object::{Id, Json, Object};
use crate::twin::inputs::domain;

/// A port of a Service.
pub(super) type Address = (Id, i64);

/// Where the calls to an [`Address`] arrive.
#[derive(Clone)]
pub(super) struct Backend {
    pub workload: Id,
    pub container: String,
    pub port: i64,
}

pub(super) fn address_of(client_config: &Value) -> Address {
    let service = &client_config["service"];
    let id = Id::new("v1", "Service", service["namespace"].text(), service["name"].text());
    (id, service["port"].as_i64().unwrap_or(443))
}

/// The backends of the operator's own webhooks. A policy engine's webhooks may match the same kinds, but it runs in
/// another namespace. Other operators may share the namespace, but have other kinds.
pub(super) fn backends(installation: &Installation, group: &str) -> BTreeMap<Address, Backend> {
    let mut found = BTreeMap::new();
    for crd in installation.of_kinds(&["CustomResourceDefinition"]) {
        let address = address_of(&crd["spec"]["conversion"]["webhook"]["clientConfig"]);
        if domain(crd["spec"]["group"].text()) == domain(group) {
            found.extend(backend_of(&address, installation).map(|backend| (address, backend)));
        }
    }
    for configuration in installation.of_kinds(&WEBHOOK_KINDS) {
        for webhook in configuration["webhooks"].items() {
            let address = address_of(&webhook["clientConfig"]);
            let Some(backend) = backend_of(&address, installation) else {
                continue;
            };
            let is_beside = backend.workload.namespace == installation.operator.namespace;
            if backend.workload == installation.operator || (is_beside && is_for_domain(webhook, group)) {
                found.insert(address, backend);
            }
        }
    }
    found
}

fn is_for_domain(webhook: &Value, group: &str) -> bool {
    let rules = webhook["rules"].items().iter();
    let mut groups = rules.flat_map(|rule| rule["apiGroups"].items());
    groups.any(|other| domain(other.text()) == domain(group))
}

fn backend_of((service, port): &Address, installation: &Installation) -> Option<Backend> {
    let service = installation.objects.get(service)?;
    let selector = Selector::of(&json!({"matchLabels": service["spec"]["selector"]}));
    let is_behind = |workload: &&Object| {
        workload.namespace() == service.namespace()
            && !selector.is_empty()
            && selector.matches(&workload["spec"]["template"]["metadata"]["labels"])
    };
    let operator = installation.objects.get(&installation.operator);
    let workload = operator
        .into_iter()
        .chain(installation.of_kinds(&["Deployment"]))
        .find(is_behind)?;
    let mut ports = service["spec"]["ports"].items().iter();
    let exposed = ports.find(|exposed| exposed["port"] == *port)?;
    let target = exposed.get("targetPort").unwrap_or(&exposed["port"]);
    let (container, port) = listener(&workload["spec"]["template"], target)?;
    Some(Backend {
        workload: workload.id().clone(),
        container: container["name"].plain(),
        port,
    })
}

/// The container that listens on a Service's target port, and the port's number. A number need not be declared.
fn listener<'a>(template: &'a Value, target: &Value) -> Option<(&'a Value, i64)> {
    for container in template["spec"]["containers"].items() {
        for port in container["ports"].items() {
            if port["name"] == *target || port["containerPort"] == *target {
                return Some((container, port["containerPort"].int()));
            }
        }
    }
    Some((installs::main_container(template), target.as_i64()?))
}

/// The Service as a name for loopback.
pub(super) fn local_service(original: &Object) -> Value {
    let mut service = storage::bare(original.id());
    service["metadata"]["labels"] = original.labels().clone();
    service["spec"] = json!({"type": "ExternalName", "externalName": "127.0.0.1", "ports": original["spec"]["ports"]});
    service
}

/// Rewrites webhook configurations and CRDs to call the containers in the sandbox.
pub(super) struct Router<'a> {
    pub backends: &'a BTreeMap<Address, Backend>,
    pub authority: &'a str,
}

impl Router<'_> {
    fn route(&self, client_config: &Value) -> Option<Value> {
        let backend = self.backends.get(&address_of(client_config))?;
        let mut local = client_config.clone();
        local["service"]["port"] = backend.port.into();
        local["caBundle"] = BASE64_STANDARD.encode(self.authority).into();
        Some(local)
    }

    /// The configuration with only the webhooks that the sandbox serves, if there are any.
    pub(super) fn configuration(&self, mut configuration: Value) -> Option<Value> {
        let mut served = Vec::new();
        for webhook in configuration["webhooks"].items() {
            if let Some(local) = self.route(&webhook["clientConfig"]) {
                let mut webhook = webhook.clone();
                webhook["clientConfig"] = local;
                served.push(webhook);
            }
        }
        if served.is_empty() {
            return None;
        }
        configuration["webhooks"] = served.into();
        Some(configuration)
    }

    /// A CRD whose converter does not run keeps each object in the version in which it was written.
    pub(super) fn crd(&self, mut crd: Value) -> Value {
        let conversion = &mut crd["spec"]["conversion"];
        match self.route(&conversion["webhook"]["clientConfig"]) {
            Some(local) => conversion["webhook"]["clientConfig"] = local,
            None => *conversion = json!({"strategy": "None"}),
        }
        crd
    }
}

/// A configuration that the operator has written in the sandbox, with the sandbox's ports. `None` if it has them.
pub(super) fn with_local_ports(written: &Object, backends: &BTreeMap<Address, Backend>) -> Option<Value> {
    let mut webhooks = written["webhooks"].items().to_vec();
    for webhook in &mut webhooks {
        if let Some(backend) = backends.get(&address_of(&webhook["clientConfig"])) {
            webhook["clientConfig"]["service"]["port"] = backend.port.into();
        }
    }
    (webhooks != written["webhooks"].items()).then(|| json!({"webhooks": webhooks}))
}

/// A CRD or a webhook configuration without its calls to these Services. `None` if it makes no such call.
pub(super) fn without(object: &Value, services: &BTreeSet<&Id>) -> Option<Value> {
    let is_dropped = |webhook: &Value| services.contains(&address_of(&webhook["clientConfig"]).0);
    let webhooks = object["webhooks"].items();
    if is_dropped(&object["spec"]["conversion"]["webhook"]) {
        let mut crd = object.clone();
        crd["spec"]["conversion"] = json!({"strategy": "None"});
        return Some(crd);
    }
    if !webhooks.iter().any(is_dropped) {
        return None;
    }
    let mut configuration = object.clone();
    configuration["webhooks"] = webhooks
        .iter()
        .filter(|webhook| !is_dropped(webhook))
        .cloned()
        .collect();
    Some(configuration)
}
