//! The marks with which people tell operators and delivery tools to keep their hands off.

use serde_json::Value;

use crate::object::{Json, Path};

/// Labels or annotations, each with the values that count, in any letter case. No values means any but `false`.
const MARKERS: &[(&str, &[&str])] = &[
    ("argocd.argoproj.io/skip-reconcile", &["true"]),
    ("cluster.x-k8s.io/paused", &[]),
    ("cnpg.io/reconcilePodSpec", &["disabled"]),
    ("cnpg.io/reconciliationLoop", &["disabled"]),
    ("common.k8s.elastic.co/pause", &["true"]),
    ("crossplane.io/paused", &["true"]),
    ("eck.k8s.elastic.co/managed", &["false"]),
    ("eck.k8s.elastic.co/pause-orchestration", &[]),
    ("helm.toolkit.fluxcd.io/driftDetection", &["disabled"]),
    ("kapp.k14s.io/noop", &[]),
    ("kapp.k14s.io/update-strategy", &["skip"]),
    ("kro.run/reconcile", &["suspended", "disabled"]),
    ("kustomize.toolkit.fluxcd.io/reconcile", &["disabled"]),
    ("kustomize.toolkit.fluxcd.io/ssa", &["Ignore", "IfNotPresent"]),
    ("rabbitmq.com/pauseReconciliation", &["true"]),
    ("redis.opstreelabs.in/skip-reconcile", &["true"]),
    ("resources.gardener.cloud/ignore", &["true"]),
    ("strimzi.io/pause-reconciliation", &["true"]),
];

/// Fields that pause a custom resource when true. On a child, such as a Deployment, they are ordinary fields.
const SWITCHES: &str =
    "spec.paused spec.suspend spec.clusterOperation.reconciliationPaused spec.clusterOperation.stopped";

pub const TERMINATING: &str = "it is being deleted";

/// Why any object must be left alone, if it must.
pub fn on_object(object: &Value) -> Option<String> {
    if object.is_terminating() {
        return Some(TERMINATING.into());
    }
    ["annotation", "label"].into_iter().find_map(|place| {
        let marks = &object["metadata"][format!("{place}s")];
        MARKERS.iter().find_map(|(key, values)| {
            let value = marks.get(key)?.plain();
            let counts = values.iter().any(|wanted| wanted.eq_ignore_ascii_case(&value))
                || (values.is_empty() && value != "false");
            counts.then(|| format!("paused by the {place} {key}"))
        })
    })
}

/// Why a custom resource must be left alone, if it must.
pub fn on_resource(resource: &Value) -> Option<String> {
    let switch = SWITCHES.split(' ').find(|path| Path::dotted(path).get(resource).is_some_and(|value| value == true));
    let is_remote = !resource["spec"]["kubeConfig"].is_blank();
    on_object(resource)
        .or_else(|| switch.map(|path| format!("paused by {path}")))
        .or_else(|| is_remote.then(|| "spec.kubeConfig aims it at another cluster".into()))
}
