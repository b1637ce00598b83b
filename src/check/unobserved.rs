//! Finds a spec that the operator has not seen. Usually the operator is not running.
//!
//! Example: `metadata.generation` is 5, and `status.observedGeneration` is still 3.

use derive_more::Display;
use serde_json::Value;

use super::finding::{Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::convention::conditions;
use crate::convention::conditions::observed_generation;
use crate::expected::expectations::Observed;
use crate::object::{Explanation, Object, Path};
use crate::operator::find;
use crate::schema::workload;

#[derive(Debug, Display)]
#[display("it is at generation {seen}, and the spec at {current}")]
struct BehindSpec {
    seen: i64,
    current: i64,
}

impl Explanation for BehindSpec {}

#[derive(Debug, Display)]
#[display("{_0} is running, and some operators record nothing of a change that needs no work")]
struct MayNeedNothing(String);

impl Explanation for MayNeedNothing {}

pub(crate) fn check(scene: &Scene, output: &mut Output) {
    if !scene.is_status_judged() {
        return;
    }
    let finding = match &scene.expectations.resource.observed {
        Observed::Yes => None,
        Observed::No(cause) => Some(Finding::new(Type::Unobserved, scene.resource.id(), cause.clone())),
        Observed::UseGeneration => by_generation(scene.resource),
    };
    let Some(finding) = finding else { return };
    let goes_by_generation = matches!(scene.expectations.resource.observed, Observed::UseGeneration);
    if goes_by_generation && let Some(operator) = running_operator(scene) {
        output.suspect(scene, scene.resource, finding, MayNeedNothing(operator.id().within("")));
    } else {
        output.report(scene, scene.resource, finding, Remedy::RunOperator);
    }
}

fn running_operator(scene: &Scene) -> Option<Object> {
    find::workloads(scene.resource.id(), scene.store)
        .into_iter()
        .find(|operator| workload::ready(operator) > 0)
}

fn by_generation(resource: &Object) -> Option<Finding> {
    let (path, seen) = match observed_generation(&resource["status"]) {
        Some(seen) => ("status.observedGeneration", seen),
        None => ("status.conditions", generation_of_conditions(resource.conditions())?),
    };
    let current = resource.generation();
    // An operator that has tried this spec and failed says so in a condition, and may leave `status.observedGeneration`
    // behind.
    if seen >= current || generation_of_conditions(resource.conditions()) >= Some(current) {
        return None;
    }
    Some(Finding {
        path: Path::dotted(path),
        ..Finding::new(Type::Unobserved, resource.id(), BehindSpec { seen, current })
    })
}

/// The generation that the conditions have observed. Some operators record it only there. It counts only if some
/// condition is about reconciling, since such a condition is kept current.
fn generation_of_conditions(conditions: &[Value]) -> Option<i64> {
    let is_kept_current =
        |condition: &Value| conditions::is_about_reconciling(condition) && observed_generation(condition) > Some(0);
    if conditions.iter().any(is_kept_current) {
        conditions.iter().filter_map(observed_generation).max()
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_lag_beside_a_running_operator_is_a_suspicion() {
        let rule = "apiGroups: [example.com], resources: [sites/status], verbs: [update]";
        let behind = World::new()
            .resource("status.observedGeneration", "1")
            .operator(rule, DEPLOYMENT);
        table(
            judged,
            [
                (behind.clone(), "Unobserved: BehindSpec"),
                (behind.set("status.readyReplicas", "1"), "Unobserved? MayNeedNothing"),
            ],
        );
    }

    #[test]
    fn the_generation_is_read_from_the_status_or_from_a_current_condition() {
        let status = |status: &str| World::new().resource("status", status);
        let tried = "{observedGeneration: 1, conditions: [{type: Ready, status: 'False', observedGeneration: 2}]}";
        assert_eq!(findings(&World::new().resource("status", tried)), "");
        table(
            findings,
            [
                (status("{observedGeneration: 2}"), ""),
                (status("{observedGeneration: '1'}"), "Unobserved: BehindSpec"),
                (
                    status("{conditions: [{type: Ready, observedGeneration: 1}]}"),
                    "Unobserved: BehindSpec",
                ),
                (status("{conditions: [{type: Initialized, observedGeneration: 1}]}"), ""),
                (
                    status("{observedGeneration: 1}").profile("observed", "{when: '${true}', reason: unseen}"),
                    "",
                ),
                (
                    status("{observedGeneration: 2}").profile("observed", "{when: '${false}', reason: unseen}"),
                    "Unobserved: unseen",
                ),
            ],
        );
    }
}
