//! Puts a resource on hold if it is paused, being deleted or aimed at another cluster, or is part of such a resource.

use super::interface::{IndexNeeded, Source, SourceContext};
use crate::children::links;
use crate::expected::expectations::{Expectations, Search};
use crate::expected::hold::{self, Hold};
use crate::object::Object;
use crate::object::store::Store;

/// Resources are rarely nested more than two deep; this limit only ends a cycle.
const MAX_ANCESTORS: usize = 8;

pub(crate) struct PauseSource;

impl Source for PauseSource {
    fn expect(
        &self,
        resource: &Object,
        _: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let mut answer = Expectations::default();
        if let Some(hold) = hold::on_resource(resource).or_else(|| inherited_hold(resource, context.store)) {
            answer.restraints.holds.push(hold);
            answer.search = Search::Pointless;
        }
        Ok(answer)
    }
}

fn inherited_hold(resource: &Object, store: &Store) -> Option<Hold> {
    let mut lineage = vec![resource.clone()];
    for next in 0..MAX_ANCESTORS {
        let ids = links::parents(lineage.get(next)?, &store.catalog);
        for parent in ids.iter().filter_map(|id| store.get(id).found()) {
            if let Some(hold) = hold::on_resource(&parent) {
                return Some(Hold::Parent(parent.id().clone(), Box::new(hold)));
            }
            lineage.push(parent);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn each_way_of_pausing_holds_the_resource() {
        let owner = "[{apiVersion: example.com/v1, kind: Widget, name: shop}]";
        let nested = || {
            World::new()
                .resource("metadata.ownerReferences", owner)
                .object(PERSON, samples::WIDGET)
        };
        let paused = "{apiVersion: kafka.strimzi.io/v1, kind: Kafka, metadata: {name: orders}, spec: {paused: true}}";
        let by_labels = |labels: &str| {
            World::new()
                .resource("metadata.labels", &format!("{{{labels}}}"))
                .object(PERSON, paused)
        };
        let with = |path: &str, value: &str| World::new().resource(path, value);
        table(
            |world: &World| world.assess().checked.hold().map(name).unwrap_or_default(),
            [
                (
                    with("metadata.deletionTimestamp", "2020-01-01T00:00:00Z"),
                    "Terminating",
                ),
                (
                    with("metadata.annotations['strimzi.io/pause-reconciliation']", "'True'"),
                    "Annotation",
                ),
                (
                    with("metadata.annotations['strimzi.io/pause-reconciliation']", "'false'"),
                    "",
                ),
                (
                    with("metadata.labels['rabbitmq.com/pauseReconciliation']", "'true'"),
                    "Label",
                ),
                (with("spec.suspend", "true"), "SpecField"),
                (with("spec.suspend", "false"), ""),
                (with("spec.kubeConfig.secretRef.name", "a"), ""),
                (
                    with("spec.kubeConfig.secretRef.name", "a")
                        .resource("apiVersion", "helm.toolkit.fluxcd.io/v2")
                        .resource("kind", "HelmRelease"),
                    "OtherCluster",
                ),
                (with("spec.managementState", "Unmanaged"), "SpecMode"),
                (with("spec.managementState", "Managed"), ""),
                (with("spec.updateStrategy", "Never"), "SpecMode"),
                (
                    with("metadata.annotations['cnpg.io/hibernation']", "'on'"),
                    "Annotation",
                ),
                (nested().set("spec.paused", "true"), "Parent"),
                (nested(), ""),
                (
                    by_labels("strimzi.io/cluster: orders, kustomize.toolkit.fluxcd.io/name: apps"),
                    "Parent",
                ),
                (
                    by_labels(
                        "kro.run/instance-name: orders, kro.run/instance-kind: Kafka, kro.run/instance-group: kafka.strimzi.io",
                    ),
                    "Parent",
                ),
                (
                    by_labels(
                        "kro.run/instance-name: orders, kro.run/instance-kind: Kafka, kro.run/instance-group: kro.run",
                    ),
                    "",
                ),
                (
                    World::new().profile("hold", "[{when: '${true}', reason: upgrading}]"),
                    "Stated",
                ),
            ],
        );
    }
}
