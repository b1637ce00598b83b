//! Asks why the operator has not acted, once the checks have said what is wrong.

use std::collections::HashMap;

use super::finding::{Finding, Type};
use super::scene::Scene;
use super::verdict::ChildState;
use crate::cause::diagnose::{Subject, diagnose};
use crate::cause::diagnosis::Diagnosis;
use crate::object::{Id, Json, Object, time};
use crate::schema::workload;

/// `seen` has the findings and the suspicions. A resource that is held is meant to be left alone, so it has no cause.
pub(super) fn diagnosis(scene: &Scene, children: &[Id], seen: &[&Finding]) -> Diagnosis {
    let Some(search) = scene.subject.context.causes.filter(|_| scene.is_judged()) else {
        return Diagnosis::default();
    };
    let bare_pods = scene
        .expectations
        .workloads
        .iter()
        .filter(|object| object.id().is(&["Pod"]));
    let workloads: Vec<Object> = scene.workloads.iter().chain(bare_pods).cloned().collect();
    let in_templates = seen
        .iter()
        .filter(|finding| finding.path.is_under("spec.template") && finding.kind != Type::StalePods);
    let subject = Subject {
        resource: scene.resource,
        children,
        workloads: &workloads,
        has_drift: !seen.is_empty(),
        is_childless: scene.expectations.coverage.is_childless,
        with_wrong_template: in_templates.map(|finding| &finding.object).collect(),
        masker: scene.masker,
    };
    diagnose(&subject, search, scene.store)
}

/// The readiness and age of each child that has been read, or whose metadata has.
pub(super) fn child_states(scene: &Scene, children: &[Id]) -> HashMap<Id, ChildState> {
    let context = scene.subject.context;
    if !context.is_verbose {
        return HashMap::new();
    }
    let ids = children
        .iter()
        .chain(scene.expectations.nested.iter().map(|(_, child)| child));
    let states = ids.filter_map(|id| scene.store.peek(id)).map(|child| {
        let age = child.created().map(|created| time::since(created, context.now));
        (
            child.id().clone(),
            ChildState {
                ready: readiness(&child),
                age,
            },
        )
    });
    states.collect()
}

fn readiness(child: &Object) -> Option<(i64, i64)> {
    if child["status"].is_blank() {
        None
    } else if child.id().is(&["Pod"]) {
        Some((child.is_ready_pod().into(), 1))
    } else {
        workload::rollout(child).map(|_| (workload::ready(child), workload::replicas(child)))
    }
}
