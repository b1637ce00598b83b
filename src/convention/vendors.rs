//! The marks of single products. These are facts from their manuals, and not guesses.
use crate::object::Object;
use crate::object::json::Json;

/// Labels or annotations, each with the values that count, in any letter case. No values means any but `false`.
pub(crate) const PAUSE_MARKERS: &[(&str, &[&str])] = &[
    ("argocd.argoproj.io/skip-reconcile", &["true"]),
    ("cluster.x-k8s.io/paused", &[]),
    ("cnpg.io/hibernation", &["on"]),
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
    ("rediscluster.opstreelabs.in/skip-reconcile", &["true"]),
    ("redisreplication.opstreelabs.in/skip-reconcile", &["true"]),
    ("redissentinel.opstreelabs.in/skip-reconcile", &["true"]),
    ("resources.gardener.cloud/ignore", &["true"]),
    ("strimzi.io/pause-reconciliation", &["true"]),
];

/// Fields that pause a custom resource when true. On a child, such as a Deployment, they are ordinary fields.
pub(crate) const PAUSE_SWITCHES: &[&str] = &[
    "spec.paused",
    "spec.pause",
    "spec.suspend",
    "spec.suspended",
    "spec.unmanaged",
    "spec.hibernate",
    "spec.hibernated",
    "spec.hibernation.enabled",
    "spec.reconciliation.paused",
    "spec.clusterOperation.reconciliationPaused",
    "spec.clusterOperation.stopped",
];

/// Fields that say how far the operator may go, each with the values, in any letter case, that tell it to keep off.
pub(crate) const PAUSE_MODES: &[(&str, &[&str])] = &[
    ("spec.managementState", &["unmanaged", "removed"]),
    ("spec.managed", &["false"]),
    ("spec.upgradeStrategy", &["never", "manual"]),
    ("spec.updateStrategy", &["never", "manual"]),
    ("spec.updateStrategy.type", &["never", "manual"]),
    ("spec.powerState", &["hibernating"]),
];

/// Whether this object shows a virtual cluster. Such a cluster hands each pod to its host as soon as it is created, so
/// refusing to bind it keeps nothing from running.
pub(crate) fn shows_virtual_cluster(object: &Object) -> bool {
    let keys = object
        .labels()
        .entries()
        .chain(object.annotations().entries())
        .map(|(key, _)| key.as_str());
    let managers = object.managers().iter().map(|writer| &*writer.name);
    keys.chain(managers).any(|word| {
        ["vcluster", "k3k", "tenancy.x-k8s.io"]
            .iter()
            .any(|mark| word.contains(mark))
    })
}

/// Whether taking this finalizer off by force would leave a load balancer or a disk behind, unseen.
pub(crate) fn guards_cloud_resource(finalizer: &str) -> bool {
    ["load-balancer", "provisioner", "external-attacher", ".aws", "gke.io"]
        .iter()
        .any(|word| finalizer.contains(word))
}
