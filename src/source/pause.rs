//! Holds a resource that is paused, being deleted, or aimed at another cluster.

use super::interface::{IndexNeeded, Source, SourceContext};
use crate::expected::expectations::{Expectations, Search};
use crate::expected::hold;
use crate::object::Object;

pub(crate) struct PauseSource;

impl Source for PauseSource {
    fn expect(&self, resource: &Object, _: &Expectations, _: &SourceContext) -> Result<Expectations, IndexNeeded> {
        let mut answer = Expectations::default();
        if let Some(hold) = hold::on_resource(resource) {
            answer.restraints.holds.push(hold);
            answer.search = Search::Pointless;
        }
        Ok(answer)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{views::*, *};

    #[test]
    fn each_way_of_pausing_holds_the_resource() {
        let with = |path: &str, value: &str| World::new().resource(path, value);
        table(
            |world: &World| world.assess().checked.hold().map(name).unwrap_or_default(),
            [
                (with("metadata.deletionTimestamp", "2020-01-01T00:00:00Z"), "Terminating"),
                (with("metadata.annotations['strimzi.io/pause-reconciliation']", "'True'"), "Annotation"),
                (with("metadata.annotations['strimzi.io/pause-reconciliation']", "'false'"), ""),
                (with("metadata.labels['rabbitmq.com/pauseReconciliation']", "'true'"), "Label"),
                (with("spec.suspend", "true"), "SpecField"),
                (with("spec.suspend", "false"), ""),
                (with("spec.kubeConfig.secretRef.name", "a"), "OtherCluster"),
                (World::new().profile("hold", "[{when: '${true}', reason: upgrading}]"), "Stated"),
            ],
        );
    }
}
