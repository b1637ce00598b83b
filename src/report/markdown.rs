//! The report for a pull request or a job summary. Whatever comes from a cluster stands in code, where it cannot be a
//! link, a mention or markup.

use anstream::adapter::strip_str;

use super::canvas::Layout;
use super::model::Report;
use super::{summary, table, text};
use crate::object::text::{excerpt_of, line};

/// GitHub takes 65,536 characters in a comment, and 1 MiB in a job summary, for which `-v` is meant.
const MAX_BYTES: usize = 60_000;
const MAX_VERBOSE_BYTES: usize = 1_000_000;
const MAX_ROWS: usize = 50;
/// The most characters of one error or one cell.
const MAX_TEXT: usize = 300;

pub(super) fn render(report: &Report, layout: Layout) -> String {
    let limit = if layout.verbose { MAX_VERBOSE_BYTES } else { MAX_BYTES };
    let mut page = format!("### kubectl drift\n\n**{}**\n\n", summary::totals(&report.summary));
    let errors = report.errors.iter();
    let errors: Vec<String> = errors
        .map(|error| format!("- **Error:** {}\n\n", code(&excerpt_of(error, MAX_TEXT))))
        .collect();
    page += &first_that_fit(&errors, limit / 8, usize::MAX);
    page += &overview(report, limit / 4, layout);
    let plain = Layout {
        width: 100,
        folds: false,
        ..layout
    };
    let details = strip_str(&text::render(report, plain)).to_string();
    page + &block(&cut(&details, limit / 2))
}

/// A row for each resource that has something against it.
fn overview(report: &Report, room: usize, layout: Layout) -> String {
    let listed = report
        .resources
        .iter()
        .filter(|resource| resource.has_something_against_it());
    let (heads, rows) = table::of_resources(&report.contexts, listed);
    if rows.is_empty() {
        return String::new();
    }
    let rows: Vec<String> = rows.iter().map(|cells| row(cells)).collect();
    let most = if layout.verbose { usize::MAX } else { MAX_ROWS };
    let head = format!("| {} |\n|{}\n", heads.join(" | "), " --- |".repeat(heads.len()));
    head + &first_that_fit(&rows, room, most) + "\n"
}

fn row(cells: &[String]) -> String {
    let cells = cells.iter().map(|cell| code(&excerpt_of(cell, MAX_TEXT)));
    let cells: Vec<String> = cells.map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// The first of the pieces, within `room` bytes, and then a count of the others.
fn first_that_fit(pieces: &[String], room: usize, most: usize) -> String {
    let mut text = String::new();
    for (shown, piece) in pieces.iter().enumerate() {
        if shown == most || text.len() + piece.len() > room {
            return text + &format!("\nAnd {} more.\n\n", pieces.len() - shown);
        }
        text += piece;
    }
    text
}

/// The whole lines that fit in `room` bytes.
pub(super) fn cut(lines: &str, room: usize) -> String {
    if lines.len() <= room {
        return lines.into();
    }
    let end = lines[..lines.floor_char_boundary(room)]
        .rfind('\n')
        .map_or(0, |at| at + 1);
    let left = lines[end..].lines().count();
    format!("{}... {left} more lines; -o text has them all\n", &lines[..end])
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
