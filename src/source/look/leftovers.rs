//! Finds children that the spec no longer seems to ask for.
//!
//! Example: `spec.ingress.enabled` is `false`, and there is an Ingress.

use std::collections::HashMap;

use serde_json::Value;

use super::family::Family;
use super::lead::{Evidence, Lead, Strength};
use super::section::name_of_item;
use super::words;
use crate::convention::names;
use crate::convention::switches::is_switched_off;
use crate::object::{Id, Json, Object, Path};
use crate::schema::workload;

/// Words with which a spec asks for a Service that can be reached from outside.
const EXPOSING: &str = "expose exposed external public balancer loadbalancer nodeport";

/// Kinds that operators keep on purpose, or that do no harm.
const KEPT: [&str; 8] = [
    "PersistentVolumeClaim",
    "Secret",
    "ConfigMap",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "Job",
    "ControllerRevision",
];

pub(crate) fn find(family: &Family, leads: &mut Vec<Lead>) {
    shared_selectors(family, leads);
    if family.resource.is_first_generation() {
        return;
    }
    let mut fields = Vec::new();
    collect(Path::dotted("spec"), &family.resource["spec"], &mut fields);
    for (path, value) in &fields {
        if let Some(subject) = switched_off(path, value) {
            left_on(family, path, &subject, leads);
        }
        if value.is_array() {
            dropped_groups(family, path, value.items(), leads);
        }
    }
    exposed_unasked(family, &fields, leads);
}

fn collect<'a>(path: Path, value: &'a Value, found: &mut Vec<(Path, &'a Value)>) {
    for (key, inner) in value.entries().filter(|_| !is_switched_off(value)) {
        collect(path.field(key), inner, found);
    }
    found.push((path, value));
}

/// The words for what this field switches off: `ingress: {enabled: false}`, `enableIngress: false` or `ingress: false`.
fn switched_off(path: &Path, value: &Value) -> Option<Vec<String>> {
    let mut key = words::of(path.last_field());
    let is_negative = words::has_any(&key, "disable disabled skip no without");
    if !(is_switched_off(value) || value.as_bool() == Some(is_negative)) || path.0.len() < 2 {
        return None;
    }
    key.retain(|word| !words::is_among(word, "enable enabled disable disabled create use skip no without"));
    Some(key)
}

fn left_on(family: &Family, path: &Path, subject: &[String], leads: &mut Vec<Lead>) {
    let resource = family.resource.id();
    let telling = words::telling(subject, resource);
    let around = words::telling(&words::of(&path.parent().to_string()), resource);
    if words::has_any(&around, EXPOSING) || words::has_any(subject, EXPOSING) {
        return still_exposed(family, path, &[around, telling].concat(), leads);
    }
    let is_meant = |id: &&Id| {
        let (name, kind) = (words::of_name(&id.name, resource), words::of(&id.kind));
        let is_abbreviated = subject == [kind.iter().filter_map(|word| word.get(..1)).collect::<String>()];
        let is_of_kind = subject == kind || (is_abbreviated && kind.len() > 2);
        let is_named = !telling.is_empty() && telling.iter().all(|word| name.contains(word));
        // `spec.dashboard.ingress` says nothing of another component's Ingress.
        (is_of_kind || is_named) && around.iter().all(|word| name.contains(word)) && !id.is(&KEPT)
    };
    for child in family.ids().filter(is_meant).filter_map(|id| family.store.get(id).found()) {
        if child["spec"]["replicas"] != 0 && child["spec"]["suspend"] != true && !child.is_terminating() {
            leads.push(Lead::unwanted(&child, Some(path), Evidence::SwitchedOff, Strength::IfSpecIsNewer));
        }
    }
}

fn exposed_services(family: &Family) -> Vec<Object> {
    let mut services = family.of_kind("Service");
    services.retain(|service| ["LoadBalancer", "NodePort"].contains(&service["spec"]["type"].text()));
    services
}

/// `spec.expose.console` is false, and the Service `media-console` is a load balancer.
fn still_exposed(family: &Family, path: &Path, words: &[String], leads: &mut Vec<Lead>) {
    let component: Vec<&String> =
        words.iter().filter(|word| !words::is_among(word, EXPOSING) && *word != "load").collect();
    for service in exposed_services(family) {
        let name = words::of_name(service.name(), family.resource.id());
        let kind = service["spec"]["type"].text();
        let is_asked_for = family.resource["spec"].scalars().iter().any(|word| word.text().eq_ignore_ascii_case(kind));
        if component.iter().all(|word| name.contains(word)) && !is_asked_for {
            let field = Path::dotted("spec.type");
            leads.push(Lead::value(
                &service,
                field,
                "ClusterIP".into(),
                path,
                Evidence::SwitchedOff,
                Strength::IfSpecIsNewer,
            ));
        }
    }
}

fn exposed_unasked(family: &Family, fields: &[(Path, &Value)], leads: &mut Vec<Lead>) {
    let may_ask = |(path, value): &(Path, &Value)| {
        let is_in_list = value.is_array() && words::has_any(&words::of(&value.to_string()), EXPOSING);
        let is_named = words::has_any(&words::of(path.last_field()), EXPOSING) && !value.is_all_blank();
        let text = if value.is_object() { String::new() } else { value.plain().to_lowercase() };
        is_in_list || is_named || text.contains("nodeport") || words::has_any(&words::of(&text), EXPOSING)
    };
    // An operator that always makes such a Service makes it at the start, and usually no other beside it.
    let has_others = family.ids().filter(|id| id.is(&["Service"])).count() > 1;
    if has_others && !fields.iter().any(may_ask) {
        for service in exposed_services(family) {
            leads.push(Lead::unwanted(&service, None, Evidence::ExposedUnasked, Strength::IfSpecIsNewer));
        }
    }
}

/// If the group `gpu` has the workload `ray-gpu-worker`, then `ray-cpu-worker` is that of a group `cpu`.
fn dropped_groups(family: &Family, path: &Path, items: &[Value], leads: &mut Vec<Lead>) {
    let names: Vec<String> = items.iter().filter_map(name_of_item).collect();
    let stem = |object: &Object| {
        let stem = words::stem(object, family.resource).trim_end_matches('-');
        names::pattern(stem, family.resource.name()).unwrap_or_default().replace('*', "@")
    };
    let containers = |template: &super::family::Template| -> Vec<Value> {
        template.spec()["containers"].items().iter().map(|container| container["name"].clone()).collect()
    };
    let spec = family.resource["spec"].to_string();
    for model in family.templates.iter().filter(|_| !names.is_empty()) {
        let Some(pattern) = names.iter().find_map(|name| names::pattern(&stem(&model.object), name)) else { continue };
        let Some((before, after)) = pattern.split_once('*') else { continue };
        for other in family.templates.iter().filter(|other| other.object.id().kind == model.object.id().kind) {
            let name = stem(&other.object);
            let Some(group) = name.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)) else { continue };
            let is_listed = spec.contains(&format!("\"{group}\""))
                || names.iter().any(|name| names::pattern(group, name).is_some());
            if !is_listed && containers(other) == containers(model) && workload::replicas(&other.object) > 0 {
                leads.push(Lead::unwanted(
                    &other.object,
                    Some(path),
                    Evidence::GroupNotInSpec(group.into()),
                    Strength::IfSpecHasChanged,
                ));
            }
        }
    }
}

/// As when a change of mode has made a DaemonSet, and left the Deployment.
fn shared_selectors(family: &Family, leads: &mut Vec<Lead>) {
    let mut workloads = family.workloads();
    workloads.retain(|object| workload::rollout(object).is_some() && object["spec"]["replicas"] != 0);
    let place = |workload: &Object| (workload.namespace().to_owned(), workload["spec"]["selector"].to_string());
    let mut by_selector: HashMap<_, Vec<&Object>> = HashMap::new();
    for workload in &workloads {
        by_selector.entry(place(workload)).or_default().push(workload);
    }
    for old in &workloads {
        if let Some(new) = by_selector[&place(old)].iter().find(|new| new.created() > old.created()) {
            let evidence = Evidence::SelectorShared(new.id().within(old.namespace()));
            leads.push(Lead::unwanted(old, None, evidence, Strength::IfSpecHasChanged));
        }
    }
}
