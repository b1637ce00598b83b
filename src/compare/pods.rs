//! Finds pods that differ from their workload's desired template and that nothing will replace.
//!
//! Admission may change a pod without leaving a trace in its managedFields, so a difference counts only if the pod can
//! have been made from an earlier template.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::Subject;
use super::child::Compared;
use super::fields::{self, Difference, Mismatch, Sides};
use super::finding::{Cause, Finding, Repair, Type};
use super::writers::{Operator, Role, Writers};
use crate::desired::Unchecked;
use crate::object::ownership::Entry;
use crate::object::{Id, Json, Path};
use crate::schema::workload::{self, Rollout};
use crate::schema::{additions, builtin, normal};

#[derive(Clone, Debug, Default)]
pub struct Pods {
    /// The workload's pods, or those that it would adopt if it is missing.
    pub all: Vec<Value>,
    /// Each pod that differs from the desired template, by name, with how. A controller's own verdict has no detail.
    pub outdated: BTreeMap<String, Vec<Difference>>,
    pub unchecked: Option<Unchecked>,
    /// Whether they are unchecked only until the workload's controller has seen its spec.
    pub awaits_controller: bool,
}

/// Where a pod's field is in its workload.
pub fn in_template(path: &Path) -> Path {
    Path([Path::dotted("spec.template").0, path.0.clone()].concat())
}

/// A pod as it is compared with `given`.
pub fn comparable(pod: &Value, given: &Value) -> Value {
    let (id, shape) = (Id::new("v1", "Pod", "", ""), builtin::named("Pod"));
    additions::strip(&id, &shape, normal::stored(&shape, pod), given)
}

/// What a workload's template asks of a pod.
pub fn given(workload: &Value) -> Value {
    normal::given(&builtin::named("Pod"), &normal::content(&workload["spec"]["template"]))
}

pub(super) fn compare(compared: &mut Compared, subject: &Subject, target: &Value) {
    let (Some(rollout), Some(selector)) =
        (workload::rollout(target), workload::pod_selector(compared.live.as_ref().unwrap_or(target)))
    else {
        return;
    };
    if rollout != Rollout::Never && compared.live.is_some() {
        return;
    }
    let id = compared.id().clone();
    match subject.context.store.select("v1", "Pod", &id.namespace, &selector) {
        Ok(pods) => compared.pods.all = pods,
        Err(why) => {
            let may_be_stale = |live: &Value| {
                !live.is_first_generation()
                    && live["status"]["replicas"].int() + live["status"]["currentNumberScheduled"].int() > 0
            };
            let what = format!("the pods of {id}");
            compared.pods.unchecked =
                compared.live.as_ref().is_some_and(may_be_stale).then_some(Unchecked { what, why });
            return;
        }
    }
    let live = compared.live.clone();
    let is_member = |pod: &Value| live.as_ref().map_or(pod.controller().is_none(), |live| pod.is_owned_by(live));
    compared.pods.all.retain(|pod| is_member(pod) && !pod.is_terminating() && !pod.is_finished());
    if rollout != Rollout::Never {
        return;
    }
    if id.is(&["StatefulSet", "DaemonSet"]) {
        return by_revision(compared, subject);
    }
    let given = given(target);
    let outdated =
        compared.pods.all.iter().map(|pod| (pod.name().to_owned(), differences(compared, subject, pod, &given)));
    compared.pods.outdated = outdated.filter(|(_, differences)| !differences.is_empty()).collect();
    // Where the template itself is wrong, that finding says it all.
    let mut stale: BTreeMap<(Path, String), (Difference, Vec<String>)> = BTreeMap::new();
    for (pod, differences) in &compared.pods.outdated {
        for difference in differences.iter().filter(|difference| !is_drifted(compared, &difference.path)) {
            let key = (in_template(&difference.path), difference.live.clone().unwrap_or_default().to_string());
            stale.entry(key).or_insert_with(|| (difference.clone(), Vec::new())).1.push(pod.clone());
        }
    }
    for ((path, _), (difference, pods)) in stale {
        let [live, desired] =
            [difference.live, difference.desired].map(|side| side.map(|value| compared.show(subject, &path, &value)));
        let finding =
            Finding { from: compared.inputs(&path), ..stale_pods(&id, pods) }.with_values(path, live, desired);
        compared.whole(subject, finding);
    }
}

fn stale_pods(id: &Id, pods: Vec<String>) -> Finding {
    Finding { pods: pods.clone(), ..Finding::new(Type::StalePods, id, Cause::OldPods(pods), Repair::RestartPods) }
}

/// Whether the template has drifted at this place in a pod, or the workload is missing.
fn is_drifted(compared: &Compared, in_pod: &Path) -> bool {
    let path = in_template(in_pod);
    let edits = compared.changes.iter().filter_map(|change| change.difference.as_ref()).flat_map(|difference| {
        let set = difference.edits.iter().filter(|edit| !matches!(edit, crate::object::edit::Edit::Order(..)));
        set.map(|edit| edit.path()).chain([&difference.path])
    });
    compared.live.is_none() || edits.into_iter().any(|edited| edited.overlaps(&path))
}

/// StatefulSets and DaemonSets label each pod with the template that it came from.
fn by_revision(compared: &mut Compared, subject: &Subject) {
    let Some(live) = &compared.live else { return };
    let will_change = is_drifted(compared, &Path::default());
    if !will_change && !compared.pods.all.is_empty() && !workload::is_observed(live) {
        let (what, why) = (format!("the pods of {}", compared.id()), "its controller has not yet seen its spec".into());
        compared.pods.unchecked = Some(Unchecked { what, why });
        compared.pods.awaits_controller = true;
        return;
    }
    let is_old = |pod: &&Value| will_change || workload::is_current(live, pod) == Some(false);
    compared.pods.outdated =
        compared.pods.all.iter().filter(is_old).map(|pod| (pod.name().to_owned(), Vec::new())).collect();
    if !will_change && !compared.pods.outdated.is_empty() {
        compared.whole(subject, stale_pods(&compared.id().clone(), compared.pods.outdated.keys().cloned().collect()));
    }
}

fn differences(compared: &Compared, subject: &Subject, pod: &Value, given: &Value) -> Vec<Difference> {
    let shape = builtin::named("Pod");
    let full = normal::full(&shape, given);
    let live = comparable(pod, &full);
    if full == live {
        return Vec::new();
    }
    let workload = compared.live.as_ref().unwrap_or_default();
    let maker = Operator::of(pod, workload, given, None);
    let writers = Writers::new(pod, &live, &shape, maker.as_ref(), subject.context.people);
    let mut found = fields::differences(
        &shape,
        Sides { given: Some(given), full: Some(&full), live: Some(&live) },
        &writers,
        false,
    );
    found.retain(|difference| {
        let (path, is_extra) = (&difference.path, difference.mismatch == Mismatch::Extra);
        let template_path = in_template(path);
        let is_excused =
            compared.ignored.iter().any(|ignored| !ignored.path.is_empty() && ignored.path.overlaps(&template_path))
                || subject.rules.covering(compared.id(), &template_path, &[workload]).is_some()
                || subject.rules.covering_inputs(&compared.inputs(&template_path)).is_some()
                || subject.context.rewrites.explains(compared.id(), true, difference);
        let role = if is_extra { writers.keeper(path) } else { writers.latest(path) }.map(|(_, role)| role);
        match role {
            _ if is_excused => false,
            Some(Role::Controller) => false,
            // A label or an annotation that someone put on a pod is no reason to replace it.
            Some(Role::Person) => path.is_under("spec"),
            None if is_extra => false,
            _ if is_drifted(compared, path) => true,
            // What admission adds has no owner, so this came from a template.
            _ if is_extra && shape.owned_part(path) == *path && path.get(&full).is_none() => {
                predates(workload, pod, None)
            }
            _ => {
                let written = last_written(workload, &template_path);
                let is_witness = |other: &Value| {
                    !predates(workload, other, written)
                        && path.get(&comparable(other, &full)) == difference.live.as_ref()
                };
                !compared.pods.all.iter().any(is_witness)
            }
        }
    });
    found
}

/// When the template's field was last written at the latest, if that is recorded.
fn last_written(workload: &Value, path: &Path) -> Option<Timestamp> {
    Entry::all(workload).iter().filter(|entry| entry.owns(path, workload)).map(|entry| entry.time).max().flatten()
}

/// Whether the pod can be older than the template's present value.
fn predates(workload: &Value, pod: &Value, written: Option<Timestamp>) -> bool {
    if workload.is_first_generation() {
        pod.created() < workload.created()
    } else {
        written.is_none() || pod.created() <= written
    }
}
