//! Finds an object that the status names, or that containers use as a host, and that does not exist.
//!
//! Example: `status.secretName` is `shop-login`, and there is no such Secret.
//!
//! Seen on: Infinispan, RabbitMQ, Prometheus, KubeRay, CloudNativePG, Strimzi and ClickHouse.

use std::collections::HashSet;
use std::sync::LazyLock;

use derive_more::Display;
use regex::Regex;
use serde_json::Value;

use super::reference::seems_a_child;
use crate::convention::switches::is_switched_off;
use crate::convention::vocabulary::{PAST, kind_in_name_field, telling};
use crate::convention::{activity, names};
use crate::expected::claim::Claim;
use crate::expected::excuse::Certainty;
use crate::object::id::is_valid_name;
use crate::object::{Explanation, Id, Json, Object, Path, Segment, walk};
use crate::source::look::family::Family;

#[derive(Debug, Display)]
enum Mention {
    #[display("{_0} names it")]
    NamedIn(Path),
    #[display("{_0} names its pod")]
    PodNamedIn(Path),
    #[display("the pods of {_0} use it as a host name")]
    UsedAsHost(String),
}

impl Explanation for Mention {}

#[derive(Debug, Display)]
#[display("it may never have existed; --sandbox would settle that")]
pub(super) struct MayNeverHaveExisted;

impl Explanation for MayNeverHaveExisted {}

pub(crate) fn find(family: &Family) -> Vec<Claim> {
    let mut mentioned = named_in(family, "status");
    // What a spec names is mostly the user's to make. A Secret is often the operator's, which it makes before the pods.
    let mut secrets = named_in(family, "spec");
    secrets.retain(|(id, _)| id.is(&["Secret"]));
    if !secrets.is_empty() && (!family.templates.is_empty() || activity::of(family.resource, || false).shows_no_work())
    {
        mentioned.append(&mut secrets);
    }
    mentioned.extend(hosts(family));
    mentioned.retain(|(id, _)| is_valid_name(&id.name) && !family.has(id) && family.store.exists(id) == Some(false));
    mentioned
        .into_iter()
        .map(|(id, mention)| Claim::missing(id, mention, Certainty::suspected(MayNeverHaveExisted)))
        .collect()
}

/// As `status.secretName: shop-login`, `status.serviceReference.name: shop` and `status.url: shop.sales.svc` do.
fn named_in(family: &Family, part: &str) -> Vec<(Id, Mention)> {
    let resource = family.resource;
    let namespace = resource.namespace();
    let mut found = Vec::new();
    for (path, value) in walk::fields_where(Path::dotted(part), &resource[part], &|path, value| {
        is_present(path, value, namespace)
    }) {
        let text = value.text();
        if namespace.is_empty() || names::pattern(text, resource.name()).is_none() {
            continue;
        }
        found.extend(
            services_in(text, resource)
                .into_iter()
                .map(|id| (id, Mention::NamedIn(path.clone()))),
        );
        let mut keys = path.0.iter().rev().filter_map(|segment| {
            if let Segment::Field(key) = segment {
                Some(key)
            } else {
                None
            }
        });
        let Some((api_version, kind)) = keys.find(|key| *key != "name").and_then(|key| kind_in_name_field(key)) else {
            continue;
        };
        let id = Id::new(api_version, kind, namespace, text);
        if kind == "Pod" {
            found.extend(stateful_set_of(&id, family).map(|set| (set, Mention::PodNamedIn(path))));
        } else if !text.contains('.') {
            found.push((id, Mention::NamedIn(path)));
        }
    }
    found
}

/// Whether a field is about what should be in this namespace now.
fn is_present(path: &Path, value: &Value, namespace: &str) -> bool {
    let is_elsewhere = value["namespace"].as_str().is_some_and(|other| other != namespace);
    !is_elsewhere && !is_switched_off(value) && value["optional"] != true && !PAST.is_in(path.last_field())
}

/// Pods come and go, so only the StatefulSet that should make an absent pod is looked for: `db` for `db-0`.
fn stateful_set_of(pod: &Id, family: &Family) -> Option<Id> {
    let name = pod.name.strip_suffix("-0")?;
    let is_made_by_set = family.ids().any(|id| id.is(&["StatefulSet"])) && family.store.exists(pod) == Some(false);
    is_made_by_set.then(|| Id::new("apps/v1", "StatefulSet", &pod.namespace, name))
}

static HOST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([a-z0-9-]+)\.([a-z0-9-]+)\.svc(?:$|[^a-z0-9-])").expect("a valid pattern"));

/// The Services that are named after the resource, and that an address gives as hosts. A text with spaces is prose.
fn services_in(text: &str, resource: &Object) -> Vec<Id> {
    if !text.contains(".svc") || text.contains(' ') {
        return Vec::new();
    }
    let hosts = HOST
        .captures_iter(text)
        .filter(|host| host[2] == *resource.namespace() && seems_a_child(&host[1], resource));
    hosts.map(|host| Id::new("v1", "Service", &host[2], &host[1])).collect()
}

/// Operators pass the address of an optional component whether or not it is there. Then it has no workload either.
fn is_of_running_component(service: &Id, running: &HashSet<String>, family: &Family) -> bool {
    let component = telling(
        &names::words_in(&service.name, family.resource.name()),
        family.resource.id(),
    );
    component.iter().all(|word| running.contains(word))
}

/// The Services that containers are told to talk to. A StatefulSet's own Service is needed only if they use it.
fn hosts(family: &Family) -> Vec<(Id, Mention)> {
    let running: HashSet<String> = family
        .workloads()
        .iter()
        .flat_map(|workload| names::words_in(workload.name(), family.resource.name()))
        .collect();
    let mut found = Vec::new();
    for template in &family.templates {
        let object = &template.object;
        let own = object["spec"]["serviceName"].text();
        let containers = template.spec()["containers"].items().iter();
        let mut services = Vec::new();
        for text in containers
            .flat_map(|container| ["env", "args", "command"].map(|list| container[list].scalars()))
            .flatten()
            .map(Json::text)
        {
            services.extend(
                services_in(text, family.resource)
                    .into_iter()
                    .filter(|service| is_of_running_component(service, &running, family)),
            );
            if !own.is_empty() && (text.contains(&format!("-0.{own}")) || text.contains(&format!(").{own}"))) {
                services.push(Id::new("v1", "Service", object.namespace(), own));
            }
        }
        found.extend(
            services
                .into_iter()
                .map(|id| (id, Mention::UsedAsHost(object.id().within(family.resource.namespace())))),
        );
    }
    found
}
