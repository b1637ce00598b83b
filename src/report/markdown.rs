//! The report for a pull request or a job summary. Whatever comes from a cluster stands in code, where it cannot be a
//! link, a mention or markup.

use anstream::adapter::strip_str;

use super::canvas::Layout;
use super::model::{Report, ResourceReport};
use super::{summary, table, text};
use crate::object::text::line;

/// GitHub takes 65,536 characters in a comment.
const MAX_ROWS: usize = 50;

pub(super) fn render(report: &Report, layout: Layout) -> String {
    let mut page = format!("### kubectl drift\n\n**{}**\n\n", summary::totals(&report.summary));
    for error in &report.errors {
        page += &format!("- **Error:** {}\n\n", code(error));
    }
    let mut listed: Vec<&ResourceReport> = report
        .resources
        .iter()
        .filter(|resource| {
            !resource.findings.is_empty()
                || !resource.verdict.suspicions.is_empty()
                || !resource.verdict.diagnosis.causes.is_empty()
        })
        .collect();
    let left_out = if layout.verbose {
        0
    } else {
        listed.len().saturating_sub(MAX_ROWS)
    };
    listed.truncate(listed.len() - left_out);
    let (heads, rows) = table::of_resources(listed.into_iter());
    if !rows.is_empty() {
        page += &format!("| {} |\n|{}\n", heads.join(" | "), " --- |".repeat(heads.len()));
        for row in rows {
            let cells: Vec<String> = row.iter().map(|cell| code(cell).replace('|', "\\|")).collect();
            page += &format!("| {} |\n", cells.join(" | "));
        }
        page += &if left_out > 0 {
            format!("\nAnd {left_out} more.\n\n")
        } else {
            "\n".into()
        };
    }
    let details = strip_str(&text::render(
        report,
        Layout {
            width: 100,
            folds: false,
            ..layout
        },
    ))
    .to_string();
    page + &block(&details)
}

pub(super) fn block(lines: &str) -> String {
    let fence = backticks_for(lines, 3);
    format!("{fence}text\n{lines}{fence}\n")
}

pub(super) fn code(text: &str) -> String {
    let ticks = backticks_for(text, 1);
    let text = line(text);
    if text.contains('`') {
        format!("{ticks} {text} {ticks}")
    } else {
        format!("{ticks}{text}{ticks}")
    }
}

/// A run of backticks that is longer than any run in the text, and at least `least` long.
fn backticks_for(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
