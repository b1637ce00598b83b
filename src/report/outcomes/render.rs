//! Chooses a preview's format, and writes the two that are for a pull request.

use anstream::adapter::strip_str;
use anyhow::Result;

use super::model::PreviewReport;
use super::{json, text};
use crate::files::syntax::to_yaml;
use crate::object::text::{excerpt, lines};
use crate::preview::outcome::{Action, Outcome};
use crate::report::canvas::{self, DIM, Layout, Line};
use crate::report::{diff, markdown};

/// GitHub takes 65,536 characters in a comment.
const MAX_DETAILS: usize = 55_000;
const MAX_ERRORS: usize = 10;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum PreviewFormat {
    Text,
    Diff,
    Json,
    Yaml,
    Markdown,
}

pub(crate) fn render(report: &PreviewReport, format: PreviewFormat, layout: Layout) -> Result<String> {
    Ok(match format {
        PreviewFormat::Text => text::render(report, layout),
        PreviewFormat::Diff => canvas::join(report.outcomes.iter().flat_map(as_diff)),
        PreviewFormat::Json => lines(&serde_json::to_string_pretty(&json::of(report))?) + "\n",
        PreviewFormat::Yaml => to_yaml(&json::of(report))?,
        PreviewFormat::Markdown => as_markdown(report, layout),
    })
}

/// Whatever has no lines in a diff gets a comment.
fn as_diff(outcome: &Outcome) -> Vec<Line> {
    let mut remarks = Vec::new();
    remarks.extend(outcome.incomplete.iter().map(|reason| format!("incomplete: {reason}")));
    remarks.extend(outcome.not_followed.iter().map(|path| format!("not followed: {path}")));
    remarks.extend(
        outcome
            .refused
            .iter()
            .map(|write| format!("refused: {}: {}", write.object, write.message)),
    );
    let recreated = outcome
        .children
        .iter()
        .filter(|effect| effect.action == Action::Recreate);
    remarks.extend(recreated.map(|effect| format!("re-created: {}", effect.object)));
    if outcome.pods_restarted > 0 {
        remarks.push(format!("pods restarted: {}", outcome.pods_restarted));
    }
    let comment = |remark: &String| Line::new(&format!("# {}: {remark}", outcome.resource), DIM);
    let mut lines: Vec<Line> = remarks.iter().map(comment).collect();
    for effect in &outcome.children {
        let masked = effect.fields.iter().filter(|field| field.live == field.proposed);
        let sides = [effect.before.as_ref(), effect.after.as_ref()];
        lines.extend(diff::object(
            &effect.object,
            sides,
            "proposed",
            masked.map(|field| &field.path).collect(),
        ));
    }
    lines
}

/// Whatever comes from a cluster stands in code, where it cannot be a link, a mention or markup.
fn as_markdown(report: &PreviewReport, layout: Layout) -> String {
    let mut page = "### kubectl drift preview\n\n".to_owned();
    for sentence in report.totals().sentences() {
        page += &format!("**{sentence}**\n\n");
    }
    for error in report.errors.iter().take(MAX_ERRORS) {
        page += &format!("- **Error:** {}\n\n", markdown::code(&excerpt(error)));
    }
    let unfolded = Layout {
        width: 100,
        folds: false,
        ..layout
    };
    let details = strip_str(&text::render(report, unfolded)).to_string();
    page + &markdown::block(&markdown::cut(&details, MAX_DETAILS))
}
