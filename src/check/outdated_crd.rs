//! Finds fields that the installed CRD would drop or refuse. The operator cannot succeed until the CRD is updated.
//!
//! Example: `helm upgrade` brought a newer operator and, as ever, left the CRDs as they were.

use derive_more::Display;

use super::finding::{Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::diff::compared::Compared;
use crate::object::{Explanation, Path, Reason};

#[derive(Debug, Display)]
pub(crate) enum CrdFault {
    #[display("the installed CRD has no such field and would drop it")]
    Pruned,
    #[display("the installed CRD refuses every status that lacks it")]
    Required,
}

impl Explanation for CrdFault {}

pub(crate) fn check_child(scene: &Scene, child: &Compared, output: &mut Output) {
    for (path, value) in &child.pruned {
        let finding = Finding {
            path: path.clone(),
            desired: scene.show_in(child, path, Some(value)),
            from: child.expected.inputs_at(path),
            ..Finding::new(Type::Schema, child.id(), CrdFault::Pruned)
        };
        output.report(scene, child.live_json(), finding, Remedy::UpdateCrd);
    }
}

pub(crate) fn check_resource(scene: &Scene, output: &mut Output) {
    if scene.is_judged() {
        for (path, cause) in &scene.expectations.resource.outdated_crd {
            report(scene, path.clone(), cause.clone(), output);
        }
    }
}

/// Reports a field of the resource itself that the CRD would drop or refuse.
pub(crate) fn report(scene: &Scene, path: Path, cause: Reason, output: &mut Output) {
    let finding = Finding {
        path,
        ..Finding::new(Type::Schema, scene.resource.id(), cause)
    };
    output.report(scene, scene.resource, finding, Remedy::UpdateCrd);
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn what_the_crd_would_drop_or_refuse_is_a_finding() {
        let widget = "{type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}";
        let site = "{type: object, properties: {status: {type: object, required: [phase], properties: {ready: {type: boolean}}}}}";
        table(
            findings,
            [
                (World::with(WIDGET).schema("Widget", widget), ""),
                (
                    World::with(WIDGET).schema("Widget", widget).want("spec.colour", "red"),
                    "Schema: Pruned",
                ),
                (
                    World::new().schema("Site", site).profile("status.ready", "true"),
                    "Schema: Required",
                ),
                (
                    World::with(SERVICE)
                        .deleted()
                        .profile("outdatedCrd", "[{path: status.a, when: '${true}', reason: too old}]"),
                    "Schema: too old",
                ),
            ],
        );
    }
}
