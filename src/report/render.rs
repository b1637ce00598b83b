//! Chooses the format.

use anyhow::Result;

use super::canvas::Layout;
use super::model::Report;
use super::{diff, junit, markdown, prometheus, table, text};
use crate::check::finding::FailOn;
use crate::check::verdict::State;
use crate::files::syntax::to_yaml;
use crate::object::text::{line, lines};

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
        Format::Yaml => lines(&to_yaml(&serde_json::to_value(report)?)?),
        Format::Name => drifted_names(report),
        Format::Table => table::of_report(report, layout),
        Format::Markdown => markdown::render(report, layout),
        Format::Junit => junit::render(report, fail_on, layout)?,
        Format::Prometheus => prometheus::render(report),
    })
}

fn drifted_names(report: &Report) -> String {
    let drifted = report
        .resources
        .iter()
        .map(|resource| &resource.verdict)
        .filter(|verdict| verdict.state == State::Drifted);
    drifted
        .map(|verdict| &verdict.id)
        .map(|id| line(&format!("{}.{}/{}", id.kind.to_lowercase(), id.group(), id.name)) + "\n")
        .collect()
}
