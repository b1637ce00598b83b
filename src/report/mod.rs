//! One typed report feeds every format and the exit status.

mod canvas;
pub mod commands;
mod diff;
pub mod plan;
pub mod text;
mod values;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

pub use self::canvas::Layout;
use crate::compare::Unchecked;
use crate::compare::finding::{Basis, State, Verdict};
use crate::object::text::{line, lines};
use crate::plan::step::Step;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Diff,
    Json,
    Yaml,
    Name,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    api_version: &'static str,
    kind: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub context: String,
    time: String,
    pub summary: Summary,
    pub resources: Vec<Verdict>,
    pub unchecked: Vec<Unchecked>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    /// What would repair the drift.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Step>>,
    /// The name under which `undo` knows this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub journal: Option<String>,
    /// The `learn` command that would help most.
    #[serde(skip)]
    pub to_learn: Option<String>,
    /// Whether a check that a source asked for could not run.
    #[serde(skip)]
    pub is_incomplete: bool,
    /// Whether a step that the user asked for by name was skipped or undone.
    #[serde(skip)]
    pub has_unmet_request: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub resources: usize,
    pub drifted: usize,
    pub in_sync: usize,
    pub held: usize,
    pub unverified: usize,
    pub findings: usize,
    pub checked: Checked,
}

/// How many resources had their children compared with each kind of source.
#[derive(Debug, Serialize)]
pub struct Checked {
    pub profile: usize,
    pub snapshot: usize,
    pub record: usize,
    pub ownership: usize,
    pub nothing: usize,
}

impl Report {
    pub fn new(context: &str, resources: Vec<Verdict>, mut unchecked: Vec<Unchecked>, mut errors: Vec<String>) -> Self {
        let count = |state: State| resources.iter().filter(|resource| resource.state == state).count();
        let by = |basis: Basis| resources.iter().filter(|resource| resource.basis == basis).count();
        let summary = Summary {
            checked: Checked {
                profile: by(Basis::Profile),
                snapshot: by(Basis::Snapshot),
                record: by(Basis::Record),
                ownership: by(Basis::Ownership),
                nothing: by(Basis::Nothing),
            },
            resources: resources.len(),
            drifted: count(State::Drifted),
            in_sync: count(State::InSync),
            held: count(State::Held),
            unverified: count(State::Unverified),
            findings: resources.iter().map(|resource| resource.findings.len()).sum(),
        };
        unchecked.sort();
        unchecked.dedup();
        errors.sort();
        errors.dedup();
        Self {
            api_version: "kubectl-drift/v1",
            kind: "Report",
            context: context.into(),
            time: Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            summary,
            resources,
            is_incomplete: !unchecked.is_empty(),
            unchecked,
            errors,
            commands: Vec::new(),
            to_learn: None,
            steps: None,
            journal: None,
            has_unmet_request: false,
        }
    }

    /// 2 for an error beats 1 for drift, which beats 3 for what could not be checked.
    pub fn exit_status(&self, strict: bool, exit_zero: bool) -> u8 {
        let is_doubtful =
            self.summary.held + self.summary.unverified > 0 || self.resources.is_empty() || !self.unchecked.is_empty();
        match () {
            () if !self.errors.is_empty() => 2,
            () if exit_zero => 0,
            () if self.summary.drifted > 0 || self.has_unmet_request => 1,
            () if self.is_incomplete || (strict && is_doubtful) => 3,
            () => 0,
        }
    }

    pub fn render(&self, format: Format, layout: Layout) -> Result<String> {
        Ok(match format {
            Format::Text => text::render(self, layout),
            Format::Diff => diff::render(self),
            Format::Json => lines(&serde_json::to_string_pretty(self)?) + "\n",
            Format::Yaml => lines(&crate::files::syntax::to_yaml(&serde_json::to_value(self)?)?),
            Format::Name => {
                let drifted = self
                    .resources
                    .iter()
                    .filter(|resource| resource.state == State::Drifted)
                    .map(|resource| &resource.id);
                drifted
                    .map(|id| line(&format!("{}.{}/{}", id.kind.to_lowercase(), id.group(), id.name)) + "\n")
                    .collect()
            }
        })
    }
}
