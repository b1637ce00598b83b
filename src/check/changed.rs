//! Reports the fields of a child that have drifted. `diff` has already told them from those that are ignored.
//!
//! Example: `spec.image` is `shop:2`, and the Deployment still runs `shop:1`.

use serde_json::Value;

use super::finding::{Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use super::{put_back, severity};
use crate::children::writers::Role;
use crate::diff::cause::DriftKind;
use crate::diff::compared::{Compared, Drift};
use crate::object::Json;

pub(crate) fn check(scene: &Scene, child: &Compared, output: &mut Output) {
    if child.fields.drift.is_empty() && child.fields.suspected.is_empty() {
        return;
    }
    let with_defaults = child.with_defaults();
    for drift in &child.fields.drift {
        let mut finding = finding(scene, child, drift, &with_defaults);
        let remedy = if drift.kind == DriftKind::Edited {
            put_back::offer(scene, child, &mut finding)
        } else {
            Remedy::EditChild(drift.difference.clone())
        };
        output.report(scene, child.live_json(), finding, remedy);
    }
    for (drift, doubt) in &child.fields.suspected {
        output.suspect(
            scene,
            child.live_json(),
            finding(scene, child, drift, &with_defaults),
            doubt.clone(),
        );
    }
}

pub(super) fn finding(scene: &Scene, child: &Compared, drift: &Drift, with_defaults: &Value) -> Finding {
    let difference = &drift.difference;
    let path = &drift.difference.path;
    let mut finding = Finding {
        path: path.clone(),
        live: scene.show_in(child, path, difference.live.as_ref()),
        from: drift.inputs.clone(),
        manager: drift.manager.clone(),
        evidence: drift.grounds.evidence.clone(),
        ..Finding::new(type_of(drift.kind), child.id(), drift.cause.clone())
    };
    if drift.role == Some(Role::Person) && difference.desired.is_none() {
        finding.severity = severity::of_addition(scene, child, path);
    }
    if drift.kind != DriftKind::Edited {
        // A field that goes back to its default is shown with the default, since that is what a repair leaves.
        let default = path.get(with_defaults).filter(|value| value.is_scalar());
        finding.desired = scene.show_in(child, path, difference.desired.as_ref().or(default));
    }
    finding
}

fn type_of(kind: DriftKind) -> Type {
    match kind {
        DriftKind::Changed => Type::Changed,
        DriftKind::Added => Type::Added,
        DriftKind::Leftover => Type::Leftover,
        DriftKind::Edited => Type::Edited,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::*;

    #[test]
    fn values_are_shown_as_a_repair_would_leave_them_and_masked() {
        let values = |world: &World| {
            let finding = world.assess().decisions.remove(0).finding;
            format!(
                "{} to {}",
                serde_json::json!(finding.live),
                serde_json::json!(finding.desired)
            )
        };
        table(
            values,
            [
                (World::with(DEPLOYMENT).write(PERSON, "spec.replicas", "5"), "5 to 2"),
                (
                    World::with(DEPLOYMENT).write(PERSON, "spec.revisionHistoryLimit", "3"),
                    "3 to 10",
                ),
                (
                    World::with(SECRET).write(PERSON, "data.key", "eA=="),
                    r#""***" to "***""#,
                ),
                (
                    World::with(CONFIG_MAP).tie("data.mode", "password", "sesame"),
                    r#""***" to "***""#,
                ),
            ],
        );
    }
}
