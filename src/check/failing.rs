//! Notes the conditions and phases that say that all is not well. They are not drift, but often its cause, and a plan
//! warns of them.
//!
//! Example: `Ready=False`, because a Secret that the spec names does not exist.

use derive_more::Display;

use super::scene::Scene;
use crate::convention::conditions;
use crate::convention::health::{self, Health};
use crate::object::{Explanation, Json, Path, Reason};

#[derive(Debug, Display)]
enum Trouble {
    /// `details` has the condition's reason and message, each after a colon.
    #[display("condition {kind} is {status}{details}")]
    FailingCondition {
        kind: String,
        status: String,
        details: String,
    },
    #[display("{_0} is {_1}")]
    Phase(Path, String),
}

impl Explanation for Trouble {}

pub(crate) fn conditions(scene: &Scene) -> Vec<Reason> {
    let mut notes = Vec::new();
    for condition in conditions::current(scene.resource) {
        let is_warning = condition["type"].text().ends_with("Warning") && condition["status"] == "True";
        if is_warning || health::of_condition(condition) > Some(Health::Healthy) {
            let parts = [condition["reason"].text(), condition["message"].text()]
                .into_iter()
                .filter(|part| !part.is_empty());
            let details = parts.map(|part| format!(": {}", scene.masker.message(part))).collect();
            notes.push(
                Trouble::FailingCondition {
                    kind: condition["type"].text().into(),
                    status: condition["status"].text().into(),
                    details,
                }
                .into(),
            );
        }
    }
    for (field, phase) in health::phases(scene.resource) {
        if health::of_phase(phase) > Some(Health::Healthy) {
            notes.push(Trouble::Phase(field, scene.masker.message(phase)).into());
        }
    }
    notes
}

#[cfg(test)]
mod tests {
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_condition_fails_in_either_polarity() {
        let with = |kind: &str, status: &str| {
            World::new().resource("status.conditions", &format!("[{{type: {kind}, status: '{status}'}}]"))
        };
        table(
            notes,
            [
                (with("Ready", "False"), "FailingCondition"),
                (with("Degraded", "True"), "FailingCondition"),
                (with("Warning", "True"), "FailingCondition"),
                (with("Ready", "True"), ""),
                (with("NoErrors", "True"), ""),
                (World::new().resource("status.phase", "ApplyingChanges"), "Phase"),
            ],
        );
    }
}
