//! Tells a person's harmless label or note from a change that does something.
//!
//! Example: `cost-centre: 7` on a Service is minor. `service.beta.kubernetes.io/aws-load-balancer-internal` is not.

use super::finding::Severity;
use super::scene::Scene;
use crate::convention::words::WordSet;
use crate::convention::words::words;
use crate::diff::compared::Compared;
use crate::object::{Json, Path};

/// Parts of the keys that Kubernetes, and the controllers that are usual beside it, act on.
const ACTED_ON: &str = "kubernetes.io/ k8s.io/ ingress istio linkerd cert-manager prometheus external-dns metallb cloud.google \
amazonaws azure openshift.io/ helm.sh/ argoproj fluxcd reloader velero inject";

/// Prefixes under `kubernetes.io` that only describe.
const DESCRIPTIVE: [&str; 2] = ["app.kubernetes.io/", "kubernetes.io/description"];

/// The last word of a key that only describes an object, whoever's prefix it has.
const NOTES: WordSet = WordSet(
    "team owner contact centre center department project ticket note comment description reason purpose by environment env tier",
);

/// For what a person has added to a child at `path`.
pub(crate) fn of_addition(scene: &Scene, child: &Compared, path: &Path) -> Severity {
    let (key, is_label) = (path.last_field(), path.is_under("metadata.labels"));
    if path.0.len() != 3 || !(is_label || path.is_under("metadata.annotations")) {
        return Severity::Major;
    }
    // Kubernetes asks programs to give their keys a prefix, so some program may read any key that has one.
    let is_for_program = match key.split_once('/') {
        Some((_, name)) => !NOTES.has_last(&words(name)),
        None => false,
    };
    let is_acted_on = is_for_program || ACTED_ON.split(' ').any(|part| key.contains(part));
    let is_descriptive = DESCRIPTIVE.iter().any(|start| key.starts_with(start));
    if (is_acted_on && !is_descriptive) || (is_label && is_selected_by(scene, child, key)) {
        Severity::Major
    } else {
        Severity::Minor
    }
}

fn is_selected_by(scene: &Scene, child: &Compared, key: &str) -> bool {
    let mut family = scene.children.iter().map(Compared::live_json).chain([scene.resource.json()]);
    // Services and policies from anywhere pick pods, and namespaces, by their labels.
    child.id().is(&["Pod", "Namespace"])
        || family.any(|object| {
            let selector = &object["spec"]["selector"];
            selector.get(key).is_some()
                || selector["matchLabels"].get(key).is_some()
                || selector["matchExpressions"].items().iter().any(|term| term["key"] == key)
        })
}

#[cfg(test)]
mod tests {
    use crate::testing::{samples::*, views::*, *};

    #[test]
    fn only_a_label_or_note_that_nothing_reads_is_minor() {
        let added = |child: &str, path: &str| World::with(child).write(PERSON, path, "a");
        table(
            |world| name(&world.assess().decisions[0].finding.severity),
            [
                (added(SERVICE, "metadata.labels.cost-centre"), "Minor"),
                (added(SERVICE, "metadata.annotations.note"), "Minor"),
                (World::new().child(SERVICE).write(PERSON, "metadata.labels.cost-centre", "a"), "Minor"),
                (added(SERVICE, "metadata.labels['acme.example/cost-centre']"), "Minor"),
                (added(SERVICE, "metadata.annotations['example.com/rebalanceNeededAt']"), "Major"),
                (added(SERVICE, "metadata.annotations['iam.gke.io/gcp-service-account']"), "Major"),
                (added(SERVICE, "metadata.annotations['konghq.com/plugins']"), "Major"),
                (added(SERVICE, "metadata.labels.app"), "Major"),
                (added(SERVICE, "metadata.annotations['service.beta.kubernetes.io/internal']"), "Major"),
                (added(POD, "metadata.labels.cost-centre"), "Major"),
                (added(DEPLOYMENT, "spec.template.metadata.labels.cost-centre"), "Major"),
            ],
        );
    }
}
