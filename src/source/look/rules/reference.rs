//! Finds an object that a child cannot work without, and that does not exist.
//!
//! Example: the pods mount the ConfigMap `shop-config`, and there is none. They run until one is restarted.
//!
//! Seen on: RabbitMQ, Strimzi, ECK, ClickHouse and the Logging operator.

use derive_more::Display;
use serde_json::{Value, json};

use crate::children::operator::is_named_in_spec;
use crate::convention::names;
use crate::expected::claim::Claim;
use crate::expected::excuse::Certainty;
use crate::expected::expectations::Expectations;
use crate::object::id::is_valid_name;
use crate::object::store::Store;
use crate::object::{Explanation, Id, Json, Object};
use crate::schema::pod_spec;
use crate::source::look::family::Family;

#[derive(Debug, Display)]
enum Requirement {
    #[display("the pods of {_0} cannot start without it")]
    NeededByPods(String),
    #[display("{_0} points at it")]
    TargetOf(String),
}

impl Explanation for Requirement {}

#[derive(Debug, Display)]
#[display("it may only be left out of the files; look for it on the cluster")]
pub(super) struct MayBeLeftOut;

impl Explanation for MayBeLeftOut {}

/// Checks the children that no written profile describes.
pub(crate) fn find(family: &Family, known: &Expectations) -> Vec<Claim> {
    let pointers = family
        .ids()
        .filter(|id| id.is(&["Ingress", "HorizontalPodAutoscaler"]) || id.kind.ends_with("Route"));
    let mut objects: Vec<Object> = pointers.filter_map(|id| family.store.get(id).found()).collect();
    objects.extend(family.workloads().into_iter().cloned());
    objects.retain(|object| {
        !known
            .children
            .iter()
            .any(|child| child.is_declared() && child.id.is_same(object.id()))
    });
    objects
        .iter()
        .flat_map(|object| required_by(object.id(), object, family.resource, family.store))
        .collect()
}

/// Checks one object, which may be live or desired.
pub(crate) fn required_by(id: &Id, object: &Value, resource: &Object, store: &Store) -> Vec<Claim> {
    let holder = || id.within(resource.namespace());
    let needed = needs_of_pods(id, object)
        .into_iter()
        .map(|needed| (needed, Requirement::NeededByPods(holder())));
    let targets = targets_of(id, &object["spec"])
        .into_iter()
        .map(|target| (target, Requirement::TargetOf(holder())));
    let mut claims = Vec::new();
    for (other, need) in needed.chain(targets) {
        if !is_valid_name(&other.name) || store.catalog.served(&other).is_none() || store.exists(&other) != Some(false)
        {
            continue;
        }
        // A dump often holds the children alone, without what they use.
        if !store.is_from_files() {
            claims.push(Claim::missing(other, need, Certainty::Proven));
        } else if seems_a_child(&other.name, resource) {
            claims.push(Claim::missing(other, need, Certainty::suspected(MayBeLeftOut)));
        }
    }
    claims
}

pub(super) fn seems_a_child(name: &str, resource: &Object) -> bool {
    names::pattern(name, resource.name()).is_some() && !is_named_in_spec(name, resource)
}

fn needs_of_pods(id: &Id, object: &Value) -> Vec<Id> {
    if object["spec"]["replicas"] == 0 || object["spec"]["suspend"] == true || pod_spec::needs(object).is_empty() {
        return Vec::new();
    }
    let mut used = json!({"spec": {"volumeClaimTemplates": object["spec"]["volumeClaimTemplates"]}});
    used["pods"] = pod_spec::templates(object)
        .iter()
        .map(|template| json!({"spec": pod_spec::without_unused_volumes(&template["spec"])}))
        .collect();
    pod_spec::needs(&used)
        .into_iter()
        .map(|needed| Id {
            namespace: id.namespace.clone(),
            ..needed
        })
        .collect()
}

/// What an autoscaler scales, and the Services that an Ingress or a route sends traffic to.
fn targets_of(id: &Id, spec: &Value) -> Vec<Id> {
    if id.is(&["HorizontalPodAutoscaler"]) {
        let target = &spec["scaleTargetRef"];
        return vec![Id::new(
            target["apiVersion"].text(),
            target["kind"].text(),
            &id.namespace,
            target["name"].text(),
        )];
    }
    let mut backends: Vec<&Value> = Vec::new();
    if id.is(&["Ingress"]) {
        let paths = spec["rules"]
            .items()
            .iter()
            .flat_map(|rule| rule["http"]["paths"].items());
        backends.extend(
            paths
                .map(|path| &path["backend"])
                .chain([&spec["defaultBackend"]])
                .map(|backend| &backend["service"]),
        );
        // Some controllers take a backend's name for that of an action in an annotation.
        backends.retain(|service| service["port"]["name"] != "use-annotation");
    } else if id.kind.ends_with("Route") {
        backends.extend(
            spec["rules"]
                .items()
                .iter()
                .flat_map(|rule| rule["backendRefs"].items())
                .chain([&spec["to"]]),
        );
        backends.retain(|backend| backend["kind"].is_null() || backend["kind"] == "Service");
    }
    let services = backends.into_iter().map(|backend| {
        Id::new(
            "v1",
            "Service",
            backend["namespace"].as_str().unwrap_or(&id.namespace),
            backend["name"].text(),
        )
    });
    services.collect()
}
