//! Lines of styled text. Everything that is drawn passes through here, where control characters are made visible.

use owo_colors::{OwoColorize, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::object::text;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = Style::new().red();
pub(crate) const GREEN: Style = Style::new().green();
pub(crate) const YELLOW: Style = Style::new().yellow();
pub(crate) const CYAN: Style = Style::new().cyan();

const MAX_WORD: usize = 300;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub width: usize,
    /// Whether paths and values may be cut to fit. In a pipe they stay whole, for grep and for pasting.
    pub folds: bool,
    pub verbose: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Line {
    text: String,
    pub width: usize,
}

impl Line {
    pub(crate) fn new(text: &str, style: Style) -> Self {
        Self::default().and(text, style)
    }

    pub(crate) fn and(mut self, text: &str, style: Style) -> Self {
        let clean = text::line(text);
        self.width += clean.width();
        self.text += &if clean.is_empty() {
            clean
        } else {
            clean.style(style).to_string()
        };
        self
    }

    pub(crate) fn pad_to(self, column: usize) -> Self {
        let gap = " ".repeat(column.saturating_sub(self.width));
        self.and(&gap, PLAIN)
    }

    pub(crate) fn after(self, prefix: &str, style: Style) -> Self {
        let prefix = Self::new(prefix, style);
        Self {
            text: prefix.text + &self.text,
            width: prefix.width + self.width,
        }
    }
}

pub(crate) fn join(lines: impl IntoIterator<Item = Line>) -> String {
    lines.into_iter().map(|line| line.text + "\n").collect()
}

pub(crate) fn indent(lines: Vec<Line>, by: usize) -> Vec<Line> {
    lines
        .into_iter()
        .map(|line| line.after(&" ".repeat(by), PLAIN))
        .collect()
}

/// Prose, broken at spaces. Later lines hang by `hang` columns.
pub(crate) fn wrap(first: Line, prose: &str, style: Style, width: usize, hang: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut start = first;
    let mut words = String::new();
    for word in prose.split_whitespace().flat_map(|word| pieces_of(word, width)) {
        if !words.is_empty() && start.width + words.width() + 1 + word.width() > width {
            lines.push(
                std::mem::replace(&mut start, Line::default().pad_to(hang)).and(&std::mem::take(&mut words), style),
            );
        }
        words += if words.is_empty() { "" } else { " " };
        words += &word;
    }
    lines.push(start.and(&words, style));
    lines
}

/// A word stays whole, so that a path or a name can be pasted, unless it is longer than any of those.
fn pieces_of(word: &str, width: usize) -> Vec<String> {
    let layout = Layout {
        width,
        folds: word.len() > MAX_WORD,
        verbose: false,
    };
    fold(word, &[], width, layout)
}

/// `label` as it is, then `prose`: on the same line from `column` if it all fits there, else below it.
pub(crate) fn annotate(
    mut lines: Vec<Line>,
    column: usize,
    prose: &str,
    style: Style,
    width: usize,
    hang: usize,
) -> Vec<Line> {
    match lines.pop() {
        Some(last) if prose.is_empty() => lines.push(last),
        Some(last) if column.max(last.width + 2) + prose.width() <= width => {
            lines.push(last.and("  ", PLAIN).pad_to(column).and(prose, style))
        }
        last => lines.extend(
            last.into_iter()
                .chain(wrap(Line::default().pad_to(hang), prose, style, width, hang)),
        ),
    }
    lines
}

/// Text that has no spaces to break at, cut to fit if the layout folds: before one of `breaks` where it can be.
pub(crate) fn fold(text: &str, breaks: &[char], width: usize, layout: Layout) -> Vec<String> {
    let clean = text::line(text);
    let mut pieces = Vec::new();
    let mut rest = clean.as_str();
    let width = if layout.folds { width } else { usize::MAX };
    loop {
        let room = width
            .saturating_sub(if pieces.is_empty() || breaks.is_empty() { 0 } else { 2 })
            .max(8);
        let Some(end) = first_overflow(rest, room) else { break };
        let (piece, later) = rest.split_at(rest[..end].rfind(breaks).filter(|at| *at > 0).unwrap_or(end));
        pieces.push(piece.to_owned());
        rest = later;
    }
    pieces.push(rest.to_owned());
    pieces
}

/// The byte offset of the first character that does not fit in `room` columns.
fn first_overflow(text: &str, room: usize) -> Option<usize> {
    let mut used = 0;
    for (offset, c) in text.char_indices() {
        used += c.width().unwrap_or(0);
        if used > room {
            return Some(offset);
        }
    }
    None
}

/// A heading with branches. A branch's first line is its title, and the rest are indented below it.
pub(crate) fn tree(heading: Vec<Line>, branches: Vec<Vec<Line>>) -> Vec<Line> {
    let mut lines = heading;
    let count = branches.len();
    for (index, branch) in branches.into_iter().enumerate() {
        let (fork, trunk) = if index + 1 == count {
            ("└─ ", "     ")
        } else {
            ("├─ ", "│    ")
        };
        lines.extend(
            branch
                .into_iter()
                .enumerate()
                .map(|(row, line)| line.after(if row == 0 { fork } else { trunk }, DIM)),
        );
    }
    lines
}

/// The columns that [`tree`] takes from a branch's lines.
pub(crate) const TREE_INDENT: usize = 5;
