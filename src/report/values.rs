//! A field's live and desired values, as `-` and `+` lines.

use std::collections::BTreeSet;
use std::time::Duration;

use owo_colors::Style;
use serde_json::Value;
use similar::{DiffTag, TextDiff};

use super::canvas::{self, CYAN, DIM, GREEN, Layout, Line, PLAIN, RED};
use crate::files::syntax::reads_as_other_type;
use crate::mask::Shown;
use crate::object::{Json, Path, Segment, text};

const CONTEXT_LINES: usize = 2;
/// How many lines of a value are shown without `-v`.
const MAX_LINES: usize = 30;
/// How many characters of one line of a value are shown without `-v`, and how many of them come before the difference.
const MAX_CHARACTERS: usize = 200;
const LEAD_IN: usize = 40;
/// Where a cause starts when it follows a short value.
const CAUSE_COLUMN: usize = 20;

/// A path, its values and, beside or below them, `cause`.
pub(crate) fn field(
    path: &Path,
    [live, desired]: [Option<&Shown>; 2],
    cause: &str,
    width: usize,
    layout: Layout,
) -> Vec<Line> {
    let mut lines = path_lines(path, width, layout);
    let values = canvas::indent(changes(path, live, desired, width.saturating_sub(2), layout), 2);
    // Beside the second of two values, a cause would seem to be about that value.
    let is_short = values.len() <= 1;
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

pub(crate) fn path_lines(path: &Path, width: usize, layout: Layout) -> Vec<Line> {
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
    let [mut old, mut new] = [live, desired].map(|side| side.map_or_else(Vec::new, |shown| rows(path, shown.value())));
    // Two texts may differ in nothing but the end of the last line.
    if live.is_some() && desired.is_some() && ends_line(live) != ends_line(desired) {
        let longer = if ends_line(live) { &mut old } else { &mut new };
        if let Some(last) = longer.last_mut() {
            *last += "\\n";
        }
    }
    let row = |sign: &str, text: &str, style| signed_lines(sign, &window(text, "", layout), style, width, layout);
    if old == new {
        // The two values differ only in what is masked.
        let masked = old
            .iter()
            .filter(|line| line.contains(crate::object::withheld::MASK))
            .take(MAX_LINES / 2);
        return masked
            .flat_map(|line| [row("- ", line, RED), row("+ ", line, GREEN)].concat())
            .collect();
    }
    let [old_rows, new_rows] = [&old, &new].map(|rows| rows.iter().map(String::as_str).collect::<Vec<_>>());
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_slices(&old_rows, &new_rows);
    let mut lines = Vec::new();
    let mut reached = 0;
    let gap = |skipped: usize| {
        (skipped > 0).then(|| Line::new(&format!("  ... {}", text::count(skipped, "unchanged line")), DIM))
    };
    for group in diff.grouped_ops(CONTEXT_LINES) {
        lines.extend(gap(group
            .first()
            .map_or(0, |op| op.old_range().start.saturating_sub(reached))));
        for op in &group {
            let (tag, removed, added) = op.as_tag_tuple();
            let (removed, added) = (&old_rows[removed], &new_rows[added]);
            if tag == DiffTag::Equal {
                lines.extend(removed.iter().flat_map(|text| row("  ", text, PLAIN)));
                continue;
            }
            for (sign, style, own, others) in [("- ", RED, removed, added), ("+ ", GREEN, added, removed)] {
                for (index, text) in own.iter().enumerate() {
                    let shown = window(text, others.get(index).unwrap_or(&""), layout);
                    lines.extend(signed_lines(sign, &shown, style, width, layout));
                }
            }
        }
        reached = group.last().map_or(reached, |op| op.old_range().end);
    }
    lines.extend(gap(old.len().saturating_sub(reached)));
    first_lines(lines, layout)
}

/// An object that is to be created, as `+` lines.
pub(crate) fn content(object: &Shown, width: usize, layout: Layout) -> Vec<Line> {
    let rows = yaml_rows(object.value());
    let lines = rows
        .iter()
        .flat_map(|row| signed_lines("+ ", &window(row, "", layout), GREEN, width, layout));
    first_lines(lines.collect(), layout)
}

pub(super) fn first_lines(mut lines: Vec<Line>, layout: Layout) -> Vec<Line> {
    if lines.len() > MAX_LINES + 1 && !layout.verbose {
        let hidden = lines.split_off(MAX_LINES).len();
        lines.push(Line::new(&format!("  ... {hidden} more lines; -v shows them"), DIM));
    }
    lines
}

/// Without `-v`, a long line is cut to the part where it first differs from `other`.
fn window(text: &str, other: &str, layout: Layout) -> String {
    let length = text.chars().count();
    if layout.verbose || length <= MAX_CHARACTERS {
        return text.into();
    }
    let alike = text.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    let start = alike.saturating_sub(LEAD_IN);
    let mut shown: String = text.chars().skip(start).take(MAX_CHARACTERS).collect();
    if start > 0 {
        shown.insert_str(0, "... ");
    }
    if length > start + MAX_CHARACTERS {
        shown += &format!(" ... ({length} characters; -v shows all)");
    }
    shown
}

/// Folds `text` to fit in `width`, with `sign` before the first line.
fn signed_lines(sign: &str, text: &str, style: Style, width: usize, layout: Layout) -> Vec<Line> {
    let pieces = canvas::fold(text, &[], width.saturating_sub(2), layout);
    pieces
        .iter()
        .enumerate()
        .map(|(index, piece)| Line::new(if index == 0 { sign } else { "  " }, style).and(piece, style))
        .collect()
}

fn rows(path: &Path, value: &Value) -> Vec<String> {
    match value {
        Value::String(text) if text.contains('\n') => text.split_terminator('\n').map(Into::into).collect(),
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
            vec![format!(
                "[{}]",
                items.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
            )]
        }
        Value::Array(_) => yaml_rows(value),
        _ => vec![value.plain()],
    }
}

/// serde_yaml writes YAML 1.2, in which `on` and `no` are plain strings. kubectl reads YAML 1.1, in which they are
/// booleans, so they are quoted here as in `-o yaml`. <https://yaml.org/type/bool.html>
pub(crate) fn yaml_rows(value: &Value) -> Vec<String> {
    let mut words = BTreeSet::new();
    let mut text = serde_yaml::to_string(&force_quotes(value, &mut words)).unwrap_or_default();
    for word in words {
        text = text.replace(&format!("\"\\0{word}\""), &format!("\"{word}\""));
    }
    text.lines().map(Into::into).collect()
}

/// serde_yaml cannot be asked for quotes, but gives them to a string that starts with a NUL.
fn force_quotes<'a>(value: &'a Value, words: &mut BTreeSet<&'a str>) -> Value {
    fn mark<'a>(text: &'a str, words: &mut BTreeSet<&'a str>) -> String {
        let is_misread =
            reads_as_other_type(text) && serde_yaml::to_string(text).is_ok_and(|yaml| yaml.trim_end() == text);
        if !is_misread {
            return text.into();
        }
        words.insert(text);
        format!("\0{text}")
    }
    match value {
        Value::String(text) => mark(text, words).into(),
        Value::Array(items) => items.iter().map(|item| force_quotes(item, words)).collect(),
        Value::Object(map) => map
            .iter()
            .map(|(key, inner)| (mark(key, words), force_quotes(inner, words)))
            .collect(),
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_line_is_cut_to_where_it_differs() {
        let layout = Layout {
            width: 80,
            folds: false,
            verbose: false,
        };
        let long = |middle: &str| format!("{}{middle}{}", "é".repeat(3000), "b".repeat(3000));
        let shown = window(&long("old"), &long("new"), layout);
        assert!(shown.starts_with("... é") && shown.contains("éoldb"), "{shown}");
        assert!(shown.ends_with("b ... (6003 characters; -v shows all)") && shown.chars().count() < 250);
        let verbose = Layout {
            verbose: true,
            ..layout
        };
        assert_eq!(window(&long("old"), &long("new"), verbose), long("old"));
    }

    #[test]
    fn what_kubectl_would_read_as_a_boolean_is_quoted() {
        let rows = yaml_rows(&json!({"a": "on", "b": ["no", "once"], "c": "true"}));
        assert_eq!(rows, ["a: \"on\"", "b:", "- \"no\"", "- once", "c: 'true'"]);
    }
}
