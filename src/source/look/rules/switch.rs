//! Finds a child that is still at work though the spec switches it off.
//!
//! Example: `spec.ingress.enabled` is `false`, and there is an Ingress.
//!
//! Seen on: Redis, and in a bug report on another operator.

use std::collections::HashSet;

use serde_json::Value;

use crate::convention::names;
use crate::convention::switches::{is_switched_off, subject_switched_off};
use crate::convention::vocabulary::{component_words, kind_named_by, telling};
use crate::expected::claim::Statement;
use crate::object::{Id, Json, Object, Path};
use crate::schema::workload;
use crate::source::look::family::Family;
use crate::source::look::observation::{Observations, Signal};

pub(crate) fn find(family: &Family, seen: &mut Observations) {
    let children: Vec<(&Id, Vec<String>)> =
        family.ids().map(|id| (id, names::words_in(&id.name, family.resource.name()))).collect();
    let known: HashSet<&String> = children.iter().flat_map(|(_, name)| name).collect();
    let mut switches = Vec::new();
    collect(&Path::dotted("spec"), &family.resource["spec"], &mut switches);
    for (path, subject) in switches {
        // `spec.dashboard.ingress` says nothing of another component's Ingress.
        let around = telling(&component_words(&path.parent().to_string()), family.resource.id());
        let own = telling(&subject, family.resource.id());
        if !around.iter().chain(&own).all(|word| known.contains(word)) {
            continue;
        }
        let kind = kind_named_by(&subject)
            .filter(|kind| ["Ingress", "PodDisruptionBudget", "HorizontalPodAutoscaler"].contains(kind));
        for (id, name) in &children {
            let is_of_kind = Some(id.kind.as_str()) == kind || subject == component_words(&id.kind);
            let is_component =
                kind.is_none() && !own.is_empty() && (workload::is_workload_kind(id) || id.is(&["CronJob", "Service"]));
            // Operators keep data and rights on purpose.
            let is_kept = id.is(&[
                "PersistentVolumeClaim",
                "Secret",
                "ConfigMap",
                "ServiceAccount",
                "Role",
                "RoleBinding",
                "Job",
                "Pod",
            ]);
            let is_named = around.iter().all(|word| name.contains(word))
                && (is_of_kind || own.iter().all(|word| name.contains(word)));
            if (is_of_kind || is_component)
                && is_named
                && !is_kept
                && let Some(child) = family.store.get(id).found()
                && is_left_over(&child, family)
            {
                seen.add(&child, Statement::Unwanted, &path, Signal::SwitchedOff);
            }
        }
    }
}

/// Each field that switches something off, with the words for that thing.
fn collect(path: &Path, section: &Value, found: &mut Vec<(Path, Vec<String>)>) {
    for (key, value) in section.entries() {
        match subject_switched_off(key, value) {
            Some(subject) => found.push((path.field(key), subject)),
            None if value.is_object() && !is_switched_off(value) => collect(&path.field(key), value, found),
            None => {}
        }
    }
}

/// Some operators make a Service whatever a switch says, so a Service counts only if no pod has any of its ports.
fn is_left_over(child: &Object, family: &Family) -> bool {
    if !child.id().is(&["Service"]) {
        return child["spec"]["replicas"] != 0 && child["spec"]["suspend"] != true && !child.is_terminating();
    }
    let containers = family.templates.iter().flat_map(|template| template.spec()["containers"].items());
    let ports = containers.flat_map(|container| container["ports"].items());
    let served: HashSet<String> =
        ports.flat_map(|port| [port["name"].plain(), port["containerPort"].plain()]).collect();
    let mut targets = child["spec"]["ports"].items().iter().map(|port| port.get("targetPort").unwrap_or(&port["port"]));
    !targets.any(|target| served.contains(&target.plain()))
}
