//! A field's live and desired values, as `-` and `+` lines.

use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::canvas::{self, CYAN, DIM, GREEN, Layout, Line, PLAIN, RED};
use crate::object::mask::Shown;
use crate::object::{Json, Path, Segment, text};

const CONTEXT_LINES: usize = 2;
/// Without `-v`.
const MAX_LINES: usize = 30;
/// Where a cause starts when it follows a short value.
const CAUSE_COLUMN: usize = 20;

/// A path, its values and, beside or below them, `cause`.
pub fn field(
    path: &Path,
    [live, desired]: [Option<&Shown>; 2],
    cause: &str,
    width: usize,
    layout: Layout,
) -> Vec<Line> {
    let mut lines = path_lines(path, width, layout);
    let values = canvas::indent(changes(path, live, desired, width.saturating_sub(2), layout), 2);
    let is_short = values.len() <= usize::from(live.is_some()) + usize::from(desired.is_some());
    lines.extend(values);
    canvas::annotate(
        lines,
        if is_short { CAUSE_COLUMN } else { width },
        cause,
        DIM,
        width,
        if path.is_empty() { 0 } else { 2 },
    )
}

pub fn path_lines(path: &Path, width: usize, layout: Layout) -> Vec<Line> {
    let pieces = canvas::fold(&path.to_string(), &['.'], width, layout);
    pieces
        .iter()
        .enumerate()
        .filter(|(_, piece)| !piece.is_empty())
        .map(|(row, piece)| Line::new(if row == 0 { "" } else { "  " }, PLAIN).and(piece, CYAN))
        .collect()
}

fn changes(path: &Path, live: Option<&Shown>, desired: Option<&Shown>, width: usize, layout: Layout) -> Vec<Line> {
    let ends_line = |side: Option<&Shown>| side.is_none_or(|shown| shown.value().text().ends_with('\n'));
    let marks_end = live.is_some() && desired.is_some() && ends_line(live) != ends_line(desired);
    let [old, new] =
        [live, desired].map(|side| side.map_or_else(Vec::new, |shown| rows(path, shown.value(), marks_end)));
    let row = |sign: &str, text: &str, style| {
        let pieces = canvas::fold(text, &[], width.saturating_sub(2), layout);
        pieces
            .iter()
            .enumerate()
            .map(|(index, piece)| Line::new(if index == 0 { sign } else { "  " }, style).and(piece, style))
            .collect::<Vec<_>>()
    };
    if old == new {
        // They differ only in what is masked.
        let masked = old.iter().filter(|line| line.contains(crate::object::mask::MASK)).take(MAX_LINES / 2);
        return masked.flat_map(|line| [row("- ", line, RED), row("+ ", line, GREEN)].concat()).collect();
    }
    let [old_rows, new_rows] = [&old, &new].map(|rows| rows.iter().map(String::as_str).collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old_rows, &new_rows);
    let (mut lines, mut reached) = (Vec::new(), 0);
    let gap = |skipped: usize| {
        (skipped > 0).then(|| Line::new(&format!("  ... {}", text::count(skipped, "unchanged line")), DIM))
    };
    for group in diff.grouped_ops(CONTEXT_LINES) {
        lines.extend(gap(group.first().map_or(0, |op| op.old_range().start.saturating_sub(reached))));
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            lines.extend(match change.tag() {
                ChangeTag::Delete => row("- ", change.value(), RED),
                ChangeTag::Insert => row("+ ", change.value(), GREEN),
                ChangeTag::Equal => row("  ", change.value(), PLAIN),
            });
        }
        reached = group.last().map_or(reached, |op| op.old_range().end);
    }
    lines.extend(gap(old.len().saturating_sub(reached)));
    if lines.len() > MAX_LINES + 1 && !layout.verbose {
        let hidden = lines.split_off(MAX_LINES).len();
        lines.push(Line::new(&format!("  ... {hidden} more lines; -v shows them"), DIM));
    }
    lines
}

fn rows(path: &Path, value: &Value, marks_end: bool) -> Vec<String> {
    match value {
        Value::String(text) if text.contains('\n') => {
            let mut rows: Vec<String> = text.split_terminator('\n').map(Into::into).collect();
            rows.last_mut().filter(|_| marks_end && text.ends_with('\n')).into_iter().for_each(|last| *last += "\\n");
            rows
        }
        // Quotes tell the string "1" from the number, and show emptiness and outer spaces.
        Value::String(text)
            if text.is_empty()
                || text.trim() != text
                || serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed.is_scalar()) =>
        {
            vec![text::quoted(text)]
        }
        Value::Object(map) => {
            // The path has already said a list item's keys.
            let is_key = |name: &String| matches!(path.0.last(), Some(Segment::Keyed(keys)) if keys.iter().any(|(key, _)| key == name));
            let rest: Value = map
                .iter()
                .filter(|(name, _)| !is_key(name))
                .map(|(name, inner)| (name.clone(), inner.clone()))
                .collect();
            yaml_rows(if rest.is_blank() { value } else { &rest })
        }
        Value::Array(items)
            if items.iter().all(|item| item.is_string() || item.is_number()) && value.to_string().len() <= 60 =>
        {
            vec![format!("[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))]
        }
        Value::Array(_) => yaml_rows(value),
        _ => vec![value.plain()],
    }
}

pub fn yaml_rows(value: &Value) -> Vec<String> {
    serde_yaml::to_string(value).unwrap_or_default().lines().map(Into::into).collect()
}
