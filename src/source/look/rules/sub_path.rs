//! Finds pods that mount a ConfigMap by `subPath`, and that started before the operator rewrote it for a new spec.
//!
//! The kubelet never updates such a file, so the pods still run with the old config. This rests on Kubernetes itself.
//!
//! Seen on: RabbitMQ, and in a bug report on another operator.

use std::collections::BTreeSet;

use crate::children::operator::Operator;
use crate::convention::spec_edits;
use crate::expected::claim::Statement;
use crate::object::{Id, Json, Object, Path};
use crate::schema::progress::{self, Progress};
use crate::schema::workload;
use crate::source::look::family::{Family, PodTemplate};
use crate::source::look::observation::{Observations, Signal};

pub(crate) fn find(family: &Family, seen: &mut Observations) {
    let resource = family.resource;
    let Some(edit) = spec_edits::last_edit(resource) else {
        return;
    };
    for template in &family.templates {
        let object = &template.object;
        if progress::of(object) != Progress::Finished || Operator::last_write(object, resource) >= Some(edit) {
            continue;
        }
        for id in mounted_by_sub_path(template).iter().filter(|id| family.has(id)) {
            let written = family
                .store
                .get(id)
                .found()
                .and_then(|map| Operator::last_write(&map, resource));
            let Some((written, selector)) = written
                .filter(|written| *written >= edit)
                .zip(workload::pod_selector(object))
            else {
                continue;
            };
            let pods = family
                .store
                .select("v1", "Pod", object.namespace(), &selector)
                .unwrap_or_default();
            let stale: Vec<String> = pods
                .iter()
                .filter(|pod| has_run_since_before(pod, written))
                .map(|pod| pod.name().into())
                .collect();
            if !stale.is_empty() {
                seen.add(
                    object,
                    Statement::StalePods(stale),
                    &Path::dotted("spec"),
                    Signal::MountedBySubPath(id.name.clone()),
                );
            }
        }
    }
}

fn mounted_by_sub_path(template: &PodTemplate) -> BTreeSet<Id> {
    let mounts = template.spec()["containers"]
        .items()
        .iter()
        .flat_map(|container| container["volumeMounts"].items());
    let names: BTreeSet<&str> = mounts
        .filter(|mount| !mount["subPath"].is_blank())
        .map(|mount| mount["name"].text())
        .collect();
    let volumes = template.spec()["volumes"]
        .items()
        .iter()
        .filter(|volume| names.contains(volume["name"].text()));
    let maps = volumes.filter_map(|volume| volume["configMap"]["name"].as_str());
    maps.map(|name| Id::new("v1", "ConfigMap", template.object.namespace(), name))
        .collect()
}

/// A container that has been restarted since has mounted the file anew.
fn has_run_since_before(pod: &Object, time: jiff::Timestamp) -> bool {
    let starts = pod["status"]["containerStatuses"]
        .items()
        .iter()
        .map(|status| status["state"]["running"]["startedAt"].time());
    starts.max().flatten().is_some_and(|start| start < time)
}
