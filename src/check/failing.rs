//! Notes the resource's failing conditions. They are not drift, but often its cause, and a plan warns of them.
//!
//! Example: `Ready=False`, because a Secret that the spec names does not exist.

use derive_more::Display;

use super::conditions::is_failing;
use super::scene::Scene;
use crate::object::{Explanation, Json, Reason};

#[derive(Debug, Display)]
#[display("condition {kind} is {status}{details}")]
struct FailingCondition {
    kind: String,
    status: String,
    /// Its reason and message, each after a colon.
    details: String,
}

impl Explanation for FailingCondition {}

pub(crate) fn conditions(scene: &Scene) -> Vec<Reason> {
    let mut notes = Vec::new();
    for condition in scene.resource.conditions().iter().filter(|condition| is_failing(condition)) {
        let parts =
            [condition["reason"].text(), condition["message"].text()].into_iter().filter(|part| !part.is_empty());
        let details = parts.map(|part| format!(": {}", scene.masker.message(part))).collect();
        notes.push(
            FailingCondition {
                kind: condition["type"].text().into(),
                status: condition["status"].text().into(),
                details,
            }
            .into(),
        );
    }
    notes
}

#[cfg(test)]
mod tests {
    use crate::testing::{views::*, *};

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
                (with("Ready", "True"), ""),
                (with("NoErrors", "True"), ""),
            ],
        );
    }
}
