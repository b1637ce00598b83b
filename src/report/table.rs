//! Columns as kubectl prints them. On a terminal that is too narrow, a row breaks between cells or words.

use unicode_width::UnicodeWidthStr;

use super::canvas::{self, Layout, Line, PLAIN};
use super::model::{ContextEntry, Report, ResourceReport};
use super::words;
use crate::object::text::line;

const GAP: usize = 3;
/// With less room than this, the last column is not worth having beside the others.
const LEAST_WIDTH: usize = 12;

/// What becomes of a last cell that does not fit.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Overflow {
    Wrap,
    Cut,
}

pub(crate) fn render(heads: &[&str], rows: Vec<Vec<String>>, overflow: Overflow, layout: Layout) -> String {
    let heads = heads.iter().map(|head| (*head).to_owned()).collect();
    let rows: Vec<Vec<String>> = [heads]
        .into_iter()
        .chain(rows.iter().map(|row| row.iter().map(|cell| line(cell)).collect()))
        .collect();
    let width = if layout.folds { layout.width } else { usize::MAX };
    let widths: Vec<usize> = (0..rows[0].len())
        .map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0))
        .collect();
    let mut lines = Vec::new();
    for row in &rows {
        let Some((last, cells)) = row.split_last() else {
            continue;
        };
        let mut text = Line::default();
        let mut column = 0;
        for (cell, cell_width) in cells.iter().zip(&widths) {
            if column > 0 && column + cell_width > width {
                lines.push(std::mem::take(&mut text));
                column = GAP;
            }
            text = text.pad_to(column).and(cell, PLAIN);
            column += cell_width + GAP;
        }
        let has_room = column + widths[cells.len()].min(LEAST_WIDTH) <= width;
        match overflow {
            _ if last.is_empty() => lines.push(text),
            Overflow::Cut if has_room => lines.push(text.pad_to(column).and(&cut(last, width - column), PLAIN)),
            Overflow::Cut => lines.push(text),
            Overflow::Wrap if has_room && last.split(' ').all(|word| column + word.width() <= width) => {
                lines.extend(canvas::wrap(text.pad_to(column), last, PLAIN, width, column))
            }
            Overflow::Wrap => lines.extend([text].into_iter().chain(canvas::wrap(
                Line::default().pad_to(GAP),
                last,
                PLAIN,
                width,
                GAP,
            ))),
        }
    }
    canvas::join(lines)
}

/// As many whole words as fit.
fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let ends = text.match_indices(' ').map(|(at, _)| at + 1);
    format!(
        "{}...",
        &text[..ends
            .take_while(|end| text[..*end].width() + 3 <= width)
            .last()
            .unwrap_or(0)]
    )
}

/// The heads and rows of `-o table`. A column that would be empty is left out.
pub(super) fn of_resources<'a>(
    contexts: &[ContextEntry],
    resources: impl Iterator<Item = &'a ResourceReport>,
) -> (Vec<&'static str>, Vec<Vec<String>>) {
    let mut heads = vec![
        "CONTEXT",
        "NAMESPACE",
        "NAME",
        "STATE",
        "HEALTH",
        "CAUSE",
        "FINDINGS",
        "FIRST FINDING",
    ];
    let mut rows: Vec<Vec<String>> = contexts.iter().filter_map(unreachable_row).collect();
    rows.extend(resources.map(resource_row));
    for column in [5, 4, 1, 0] {
        let is_used = rows.iter().any(|row| !row[column].is_empty());
        for row in &mut rows {
            if !is_used {
                row.remove(column);
            } else if row[column].is_empty() {
                row[column] = "-".into();
            }
        }
        if !is_used {
            heads.remove(column);
        }
    }
    (heads, rows)
}

fn unreachable_row(context: &ContextEntry) -> Option<Vec<String>> {
    let error = context.error.as_deref()?;
    Some(
        [&context.name, "", "-", "not-checked", "", "", "-", error]
            .map(String::from)
            .into(),
    )
}

fn resource_row(resource: &ResourceReport) -> Vec<String> {
    let verdict = &resource.verdict;
    let id = &resource.verdict.id;
    let foremost = resource.foremost().map(|finding| words::brief(finding, id));
    let suspicions = verdict
        .suspicions
        .iter()
        .map(|suspicion| format!("suspected: {}", words::brief(&suspicion.finding, id)));
    vec![
        resource.context.clone(),
        id.namespace.clone(),
        format!("{}/{}", id.kind.to_lowercase(), id.name),
        verdict.state.to_string(),
        verdict.health.map(|health| health.to_string()).unwrap_or_default(),
        verdict
            .diagnosis
            .causes
            .first()
            .map(|cause| cause.kind.to_string())
            .unwrap_or_default(),
        resource.findings.len().to_string(),
        foremost.into_iter().chain(suspicions).next().unwrap_or_default(),
    ]
}

pub(super) fn of_report(report: &Report, layout: Layout) -> String {
    let (heads, rows) = of_resources(&report.contexts, report.resources.iter());
    if rows.is_empty() {
        String::new()
    } else {
        render(&heads, rows, Overflow::Cut, layout)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_table_breaks_only_between_words() {
        let table = |overflow, width| {
            let rows = vec![
                ["first-cell", "second-cell", "several words to be fitted"]
                    .map(String::from)
                    .into(),
            ];
            let text = render(
                &["A", "B", "C"],
                rows,
                overflow,
                Layout {
                    width,
                    folds: true,
                    verbose: false,
                },
            );
            text[text.find("first").unwrap()..].to_owned()
        };
        assert_eq!(
            table(Overflow::Cut, 45),
            "first-cell   second-cell   several words ...\n"
        );
        assert_eq!(
            table(Overflow::Wrap, 45),
            format!("first-cell   second-cell   several words to\n{:27}be fitted\n", "")
        );
        assert_eq!(
            table(Overflow::Wrap, 20),
            "first-cell\n   second-cell\n   several words to\n   be fitted\n"
        );
    }
}
