//! Chooses the format.

use anyhow::Result;

use super::canvas::Layout;
use super::model::Report;
use super::{diff, junit, markdown, prometheus, table, text};
use crate::check::finding::FailOn;
use crate::check::verdict::State;
use crate::files::syntax::to_yaml;
use crate::object::text::{line, lines, shell_word};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Diff,
    Json,
    Yaml,
    Name,
    Table,
    Markdown,
    Junit,
    Prometheus,
}

pub(crate) fn render(report: &Report, format: Format, fail_on: FailOn, layout: Layout) -> Result<String> {
    Ok(match format {
        Format::Text => text::render(report, layout),
        Format::Diff => diff::render(report),
        Format::Json => lines(&serde_json::to_string_pretty(report)?) + "\n",
        Format::Yaml => to_yaml(&serde_json::to_value(report)?)?,
        Format::Name => drifted_names(report),
        Format::Table => table::of_report(report, layout),
        Format::Markdown => markdown::render(report, layout),
        Format::Junit => junit::render(report, fail_on, layout)?,
        Format::Prometheus => prometheus::render(report),
    })
}

impl Format {
    /// Whether a scheduled check publishes this format, which must then say so when its cluster cannot be reached.
    pub(crate) fn is_published(self) -> bool {
        !matches!(self, Self::Text | Self::Diff | Self::Name | Self::Table)
    }
}

/// Among several clusters, each line also has the flags with which kubectl finds the resource.
fn drifted_names(report: &Report) -> String {
    let mut text = String::new();
    for resource in &report.resources {
        let id = &resource.verdict.id;
        if resource.verdict.state != State::Drifted {
            continue;
        }
        text += &line(&format!("{}.{}/{}", id.kind.to_lowercase(), id.group(), id.name));
        if !resource.context.is_empty() {
            if !id.namespace.is_empty() {
                text += &format!(" -n {}", shell_word(&id.namespace));
            }
            text += &format!(" --context {}", shell_word(&resource.context));
        }
        text += "\n";
    }
    text
}
