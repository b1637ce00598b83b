//! Finds a child that is still at work though the spec switches it off.
//!
//! Example: `spec.ingress.enabled` is `false`, and there is an Ingress. A Service is never suspected, since operators
//! often make one whatever a switch says, and neither is data or a right, which they keep on purpose.
//!
//! Seen on: a bug report. The switch must have the name of one of Kubernetes' kinds, or every word of a workload's name.

use std::collections::HashMap;

use serde_json::Value;

use crate::convention::names;
use crate::convention::switches::{is_switched_off, subject_switched_off};
use crate::convention::vocabulary::{component_words, kind_named_by, telling};
use crate::expected::claim::Statement;
use crate::object::{Id, Json, Path};
use crate::schema::workload;
use crate::source::look::family::Family;
use crate::source::look::observation::{Observations, Signal};

const KINDS: [&str; 3] = ["Ingress", "PodDisruptionBudget", "HorizontalPodAutoscaler"];

pub(crate) fn find(family: &Family, seen: &mut Observations) {
    let resource = family.resource;
    // The key is the child's kind, or none for a workload, and the component that the child is named after.
    let mut children: HashMap<_, Vec<&Id>> = HashMap::new();
    for id in family
        .ids()
        .filter(|id| id.is(&KINDS) || id.is(&["CronJob"]) || workload::is_workload_kind(id))
    {
        let component = telling(&names::words_in(&id.name, resource.name()), resource.id());
        children
            .entry((KINDS.into_iter().find(|kind| *kind == id.kind), component))
            .or_default()
            .push(id);
    }
    let mut switches = Vec::new();
    collect(&Path::dotted("spec"), &resource["spec"], &mut switches);
    for (path, subject) in switches {
        let kind = kind_named_by(&subject);
        let own = telling(&subject, resource.id());
        if kind.is_none() && own.is_empty() {
            continue;
        }
        // `spec.dashboard.ingress` says nothing of another component's Ingress.
        let component = [
            telling(&component_words(&path.parent().to_string()), resource.id()),
            own,
        ]
        .concat();
        let is_general = component.is_empty();
        let mut meant = children.get(&(kind, component)).cloned().unwrap_or_default();
        // A switch at the top of the spec is for the only child of its kind, whatever that child is called.
        if is_general && meant.is_empty() {
            meant = family
                .ids()
                .filter(|id| Some(id.kind.as_str()) == kind && id.is(&KINDS))
                .collect();
            if meant.len() > 1 {
                continue;
            }
        }
        for child in meant.into_iter().filter_map(|id| family.store.get(id).found()) {
            if child["spec"]["replicas"] != 0 && child["spec"]["suspend"] != true && !child.is_terminating() {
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
            None if !is_switched_off(value) => collect(&path.field(key), value, found),
            None => {}
        }
    }
}
