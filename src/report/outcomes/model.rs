//! A preview's outcomes, and their totals.

use serde::Serialize;

use crate::object::text::count;
use crate::preview::outcome::Outcome;

pub(crate) struct PreviewReport {
    pub context: String,
    pub outcomes: Vec<Outcome>,
    /// Why other resources have no preview.
    pub errors: Vec<String>,
}

/// Each number but `pods_restarted` counts resources.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Totals {
    resources: usize,
    pub changing: usize,
    restarting: usize,
    pods_restarted: usize,
    not_followed: usize,
    pub refused: usize,
    pub incomplete: usize,
}

impl PreviewReport {
    pub(crate) fn totals(&self) -> Totals {
        let number = |test: fn(&Outcome) -> bool| self.outcomes.iter().filter(|outcome| test(outcome)).count();
        Totals {
            resources: self.outcomes.len(),
            changing: number(|outcome| !outcome.children.is_empty()),
            restarting: number(|outcome| outcome.pods_restarted > 0),
            pods_restarted: self.outcomes.iter().map(|outcome| outcome.pods_restarted).sum(),
            not_followed: number(|outcome| !outcome.not_followed.is_empty()),
            refused: number(|outcome| !outcome.refused.is_empty()),
            incomplete: number(|outcome| outcome.incomplete.is_some()),
        }
    }
}

impl Totals {
    /// The last sentence counts the restarts. An incomplete preview never says that nothing would happen.
    pub(super) fn sentences(&self) -> Vec<String> {
        let all = count(self.resources, "resource");
        let parts = [
            (self.changing, "with children that would change"),
            (self.not_followed, "with a field that is not followed"),
            (self.refused, "with a write that would be refused"),
            (self.incomplete, "incomplete"),
        ];
        let told = parts.iter().filter(|(number, _)| *number > 0);
        let told: Vec<String> = told.map(|(number, what)| format!("{number} {what}")).collect();
        let first = if told.is_empty() {
            format!("{all}: nothing would change")
        } else {
            format!("{all}: {}", told.join(", "))
        };
        let verb = if self.restarting == 1 || self.resources == 1 {
            "restarts"
        } else {
            "restart"
        };
        let restarts = format!(
            "{} of {all} {verb}, {}",
            self.restarting,
            count(self.pods_restarted, "pod")
        );
        let last = match (self.incomplete, self.restarting) {
            (0, _) => restarts,
            (_, 0) => "No restart was seen, but the preview is incomplete".into(),
            _ => format!("At least {restarts}"),
        };
        vec![first, last]
    }
}
