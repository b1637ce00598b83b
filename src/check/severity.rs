//! Tells a person's harmless label or note from a change that does something.
//!
//! Example: `cost-centre: 7` on a Service is minor. `service.beta.kubernetes.io/aws-load-balancer-internal` is not.

use super::finding::Severity;
use super::scene::Scene;
use crate::convention::marks;
use crate::diff::compared::Compared;
use crate::object::{Json, Path};

/// The severity of what a person has added to a child at `path`.
pub(crate) fn of_addition(scene: &Scene, child: &Compared, path: &Path) -> Severity {
    let key = path.last_field();
    let is_label = path.is_under("metadata.labels");
    if path.0.len() != 3 || !(is_label || path.is_under("metadata.annotations")) {
        return Severity::Major;
    }
    if marks::may_be_acted_on(key) || (is_label && is_selected_by(scene, child, key)) {
        Severity::Major
    } else {
        Severity::Minor
    }
}

fn is_selected_by(scene: &Scene, child: &Compared, key: &str) -> bool {
    let mut family = scene
        .children
        .iter()
        .map(Compared::live_json)
        .chain([scene.resource.json()]);
    // Services and policies from anywhere pick pods, and namespaces, by their labels.
    child.id().is(&["Pod", "Namespace"])
        || family.any(|object| {
            let selector = &object["spec"]["selector"];
            selector.get(key).is_some()
                || selector["matchLabels"].get(key).is_some()
                || selector["matchExpressions"]
                    .items()
                    .iter()
                    .any(|term| term["key"] == key)
        })
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn only_a_label_or_note_that_nothing_reads_is_minor() {
        let added = |child: &str, path: &str| World::with(child).write(PERSON, path, "a");
        table(
            |world| name(&world.assess().decisions[0].finding.severity),
            [
                (added(SERVICE, "metadata.labels.cost-centre"), "Minor"),
                (added(SERVICE, "metadata.annotations.note"), "Minor"),
                (
                    World::new()
                        .child(SERVICE)
                        .write(PERSON, "metadata.labels.cost-centre", "a"),
                    "Minor",
                ),
                (added(SERVICE, "metadata.labels['acme.example/cost-centre']"), "Minor"),
                (
                    added(SERVICE, "metadata.annotations['example.com/rebalanceNeededAt']"),
                    "Major",
                ),
                (
                    added(SERVICE, "metadata.annotations['iam.gke.io/gcp-service-account']"),
                    "Major",
                ),
                (added(SERVICE, "metadata.annotations['konghq.com/plugins']"), "Major"),
                (added(SERVICE, "metadata.labels.app"), "Major"),
                (
                    added(SERVICE, "metadata.annotations['service.beta.kubernetes.io/internal']"),
                    "Major",
                ),
                (added(POD, "metadata.labels.cost-centre"), "Major"),
                (added(DEPLOYMENT, "spec.template.metadata.labels.cost-centre"), "Major"),
            ],
        );
    }
}
