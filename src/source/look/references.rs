//! Finds references that lead nowhere. What they name has probably been deleted.
//!
//! Example: the pods mount the ConfigMap `shop-config`, and there is none. They run until one is restarted.

use std::collections::HashMap;
use std::sync::LazyLock;

use derive_more::Display;
use regex::Regex;
use serde_json::Value;

use super::family::Family;
use super::wishes::{Topic, Wish};
use super::words;
use crate::children::operator::is_named_in_spec;
use crate::convention::names;
use crate::convention::switches::is_switched_off;
use crate::expected::clue::{Clue, Weight};
use crate::expected::expectations::Expectations;
use crate::object::id::is_valid_name;
use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::object::{Explanation, Id, Json, Object, Path};
use crate::schema::pod_spec;

#[derive(Debug, Display)]
enum Reference {
    #[display("the pods of {_0} cannot start without it")]
    NeededByPods(String),
    #[display("{_0} points at it")]
    TargetOf(String),
    #[display("{_0} names it")]
    NamedIn(Path),
    #[display("the pods of {_0} use it as a host name")]
    UsedAsHost(String),
    #[display("{_0} selects pods that no workload makes")]
    SelectsNothing(String),
}

impl Explanation for Reference {}

#[derive(Debug, Display)]
enum ReferenceDoubt {
    #[display("it may only be left out of the files; look for it on the cluster")]
    MayBeLeftOut,
    #[display("it may never have existed; a snapshot or another resource of the kind would show that")]
    MayNeverHaveExisted,
}

impl Explanation for ReferenceDoubt {}

/// Words in a selector for a role that moves, which at times no pod has.
const MOVING: &str =
    "role primary master leader active standby replica slave follower secondary canary preview hash revision";

/// Kinds that a status may name, each with the words for it.
const NAMED_IN_STATUS: [(&str, &str, &str); 5] = [
    ("v1", "Secret", "secret"),
    ("v1", "Service", "service"),
    ("v1", "ConfigMap", "configmap"),
    ("apps/v1", "StatefulSet", "statefulset"),
    ("apps/v1", "Deployment", "deployment"),
];

/// What one object cannot work without. It may be a live object or a desired one.
pub(crate) fn required_by(id: &Id, object: &Value, resource: &Object, store: &Store, clues: &mut Vec<Clue>) {
    let holder = id.within(resource.namespace());
    let is_idle = object["spec"]["replicas"] == 0 || object["spec"]["suspend"] == true;
    let mut add = |target: Id, reference: Reference| {
        if !is_valid_name(&target.name)
            || store.catalog.served(&target).is_none()
            || store.exists(&target) != Some(false)
        {
            return;
        }
        // A dump often holds the children alone, without what they use.
        if !store.is_from_files() {
            clues.push(Clue::missing(target, reference, Weight::Proven));
        } else if seems_a_child(&target.name, resource) {
            clues.push(Clue::missing(target, reference, Weight::Suspected(ReferenceDoubt::MayBeLeftOut.into())));
        }
    };
    if !is_idle {
        for needed in pod_spec::needs(object) {
            add(Id { namespace: id.namespace.clone(), ..needed }, Reference::NeededByPods(holder.clone()));
        }
    }
    for target in targets_of(id, &object["spec"]) {
        add(target, Reference::TargetOf(holder.clone()));
    }
}

fn seems_a_child(name: &str, resource: &Object) -> bool {
    names::pattern(name, resource.name()).is_some() && !is_named_in_spec(name, resource)
}

/// What an autoscaler scales, and the Services that an Ingress or a route sends traffic to.
fn targets_of(id: &Id, spec: &Value) -> Vec<Id> {
    if id.is(&["HorizontalPodAutoscaler"]) {
        let target = &spec["scaleTargetRef"];
        return vec![Id::new(target["apiVersion"].text(), target["kind"].text(), &id.namespace, target["name"].text())];
    }
    let mut backends: Vec<&Value> = Vec::new();
    if id.is(&["Ingress"]) {
        let paths = spec["rules"].items().iter().flat_map(|rule| rule["http"]["paths"].items());
        backends.extend(
            paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"]]).map(|backend| &backend["service"]),
        );
        // Some controllers take a backend's name for that of an action in an annotation.
        backends.retain(|service| service["port"]["name"] != "use-annotation");
    } else if id.kind.ends_with("Route") {
        backends.extend(spec["rules"].items().iter().flat_map(|rule| rule["backendRefs"].items()).chain([&spec["to"]]));
        backends.retain(|backend| backend["kind"].is_null() || backend["kind"] == "Service");
    }
    let service = |backend: &Value| {
        Id::new("v1", "Service", backend["namespace"].as_str().unwrap_or(&id.namespace), backend["name"].text())
    };
    backends.into_iter().map(service).collect()
}

/// For the children that no written profile describes.
pub(crate) fn required(family: &Family, known: &Expectations, clues: &mut Vec<Clue>) {
    let is_declared = |id: &Id| known.children.iter().any(|child| child.is_declared() && child.id.is_same(id));
    let points_elsewhere = |id: &&Id| id.is(&["Ingress", "HorizontalPodAutoscaler"]) || id.kind.ends_with("Route");
    let pointers = family.ids().filter(points_elsewhere).filter_map(|id| family.store.get(id).found());
    for object in family.workloads().into_iter().cloned().chain(pointers).filter(|object| !is_declared(object.id())) {
        required_by(object.id(), &object, family.resource, family.store, clues);
    }
}

/// References that a healthy resource may leave dangling too.
pub(crate) fn likely(family: &Family, wishes: &[Wish], clues: &mut Vec<Clue>) {
    let mut named = Vec::new();
    for part in ["spec", "status"] {
        named_in(Path::dotted(part), &family.resource[part], family.resource, &mut named);
    }
    // The other things that a spec names are the user's, and may be made later.
    named.retain(|(id, reference)| {
        id.is(&["Secret"]) || matches!(reference, Reference::NamedIn(path) if path.is_under("status"))
    });
    hosts(family, &mut named);
    let doubt = || Weight::Suspected(ReferenceDoubt::MayNeverHaveExisted.into());
    for (id, reference) in named {
        if is_valid_name(&id.name) && !family.has(&id) && family.store.exists(&id) == Some(false) {
            clues.push(Clue::missing(id, reference, doubt()));
        }
    }
    let is_scaled_down = wishes.iter().any(|wish| wish.topic == Topic::Replicas && wish.value == 0);
    if !family.has_gaps && !is_scaled_down {
        let labels = PodLabels::of(family);
        for service in family.of_kind("Service").iter().filter(|service| selects_nothing(service, &labels, family)) {
            let reference = Reference::SelectsNothing(service.id().within(family.resource.namespace()));
            let clue = Clue::missing(Id::new("", "", service.namespace(), ""), reference, doubt());
            clues.push(Clue { about: service.name().into(), ..clue });
        }
    }
}

static HOST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([a-z0-9-]+)\.([a-z0-9-]+)\.svc(?:$|[^a-z0-9-])").expect("a valid pattern"));

/// The Services in the resource's namespace that are named after it, and that a text gives as hosts.
fn services_in(text: &str, resource: &Object) -> Vec<Id> {
    if !text.contains(".svc") {
        return Vec::new();
    }
    let hosts =
        HOST.captures_iter(text).filter(|host| host[2] == *resource.namespace() && seems_a_child(&host[1], resource));
    hosts.map(|host| Id::new("v1", "Service", &host[2], &host[1])).collect()
}

/// As `status.secretName: shop-login`, `status.serviceReference.name: shop` and `status.url: shop.sales.svc` do.
fn named_in(path: Path, value: &Value, resource: &Object, found: &mut Vec<(Id, Reference)>) {
    if is_switched_off(value)
        || value["optional"] == true
        || value["namespace"].as_str().is_some_and(|other| other != resource.namespace())
    {
        return;
    }
    for (key, inner) in value
        .entries()
        .filter(|(key, _)| !words::has_any(&words::of(key), "condition last history previous bootstrap init pull"))
    {
        named_in(path.field(key), inner, resource, found);
    }
    value.items().iter().for_each(|item| named_in(path.clone(), item, resource, found));
    let Some(text) = value.as_str() else { return };
    found.extend(services_in(text, resource).into_iter().map(|id| (id, Reference::NamedIn(path.clone()))));
    let place = if path.last_field() == "name" { path.parent() } else { path.clone() };
    let key = place.last_field().to_lowercase();
    let key =
        ["name", "reference", "ref"].iter().fold(key.as_str(), |key, ending| key.strip_suffix(ending).unwrap_or(key));
    let is_name = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if let Some((api_version, kind, _)) = NAMED_IN_STATUS.iter().find(|(_, _, word)| key.ends_with(word))
        && is_name
        && names::pattern(text, resource.name()).is_some()
        && !resource.namespace().is_empty()
    {
        found.push((Id::new(api_version, kind, resource.namespace(), text), Reference::NamedIn(path)));
    }
}

/// The Services that containers are told to talk to. A StatefulSet's own need not exist unless they are.
fn hosts(family: &Family, found: &mut Vec<(Id, Reference)>) {
    for template in &family.templates {
        let object = &template.object;
        let reference = || Reference::UsedAsHost(object.id().within(family.resource.namespace()));
        let governing = object["spec"]["serviceName"].as_str().filter(|name| !name.is_empty());
        let containers = template.spec()["containers"].items().iter();
        for text in containers
            .flat_map(|container| ["env", "args", "command"].map(|list| container[list].scalars()))
            .flatten()
            .map(Json::text)
        {
            found.extend(services_in(text, family.resource).into_iter().map(|id| (id, reference())));
            if let Some(name) =
                governing.filter(|name| text.contains(&format!("-0.{name}")) || text.contains(&format!(").{name}")))
            {
                found.push((Id::new("v1", "Service", object.namespace(), name), reference()));
            }
        }
    }
}

/// The labels of each of a family's templates, by each key and value among them.
struct PodLabels<'a>(HashMap<&'a str, HashMap<String, Vec<&'a Value>>>);

impl<'a> PodLabels<'a> {
    fn of(family: &'a Family) -> Self {
        let mut index = Self(HashMap::new());
        for labels in family.templates.iter().map(|template| &template.json()["metadata"]["labels"]) {
            for (key, value) in labels.entries() {
                index.0.entry(key).or_default().entry(value.plain()).or_default().push(labels);
            }
        }
        index
    }

    fn any_matches(&self, selector: &Selector) -> bool {
        let having = |(key, value): (&str, &str)| {
            self.0.get(key).and_then(|values| values.get(value)).map_or(&[][..], Vec::as_slice)
        };
        let fewest = selector.required_labels().into_iter().map(having).min_by_key(|all| all.len());
        fewest.is_some_and(|all| all.iter().any(|labels| selector.matches(labels)))
    }
}

fn selects_nothing(service: &Object, labels: &PodLabels, family: &Family) -> bool {
    let selector = &service["spec"]["selector"];
    // A key that no template has is put on the pods later, as a role is.
    let is_fixed = |(key, value): &(&String, &Value)| {
        let is_moving =
            words::has_any(&words::of(&format!("{key} {}", value.text().replace(family.resource.name(), ""))), MOVING);
        !is_moving && (family.templates.is_empty() || labels.0.contains_key(key.as_str()))
    };
    let fixed: Value = selector.entries().filter(is_fixed).map(|(key, value)| (key.clone(), value.clone())).collect();
    let selector = Selector::of(&fixed);
    let has_other_pods = || {
        family
            .store
            .select_ids("v1", "Pod", service.namespace(), &selector)
            .map_or(!family.store.is_from_files(), |pods| !pods.is_empty())
    };
    let has_idle_workload = family.templates.is_empty() && family.ids().any(|id| id.is(&["ReplicaSet", "Job", "Pod"]));
    !selector.is_empty() && !labels.any_matches(&selector) && !has_idle_workload && !has_other_pods()
}
