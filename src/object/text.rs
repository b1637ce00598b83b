//! Makes text from a cluster or a user safe to print, so that no terminal or shell takes it for a command.

use std::fmt::Write;

/// Control characters, and those that reorder or hide what a terminal shows.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

fn escape(text: &str, keep: &[char]) -> String {
    let mut clean = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if !is_unsafe(c) || keep.contains(&c) => clean.push(c),
            '\n' => clean.push_str("\\n"),
            '\r' => clean.push_str("\\r"),
            '\t' => clean.push_str("\\t"),
            _ => drop(write!(clean, "\\u{:04x}", c as u32)),
        }
    }
    clean
}

/// One line that is safe for a terminal.
pub(crate) fn line(text: &str) -> String {
    escape(text, &[])
}

/// Lines that are safe for a terminal. Applied to JSON text, it gives the same JSON.
pub(crate) fn lines(text: &str) -> String {
    escape(text, &['\n'])
}

/// A JSON string that is safe for a terminal.
pub(crate) fn quoted(text: &str) -> String {
    line(&serde_json::Value::from(text).to_string())
}

/// One word of a command that is safe to paste into a POSIX shell.
pub(crate) fn shell_word(word: &str) -> String {
    let word = line(word);
    if !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-./:=@,".contains(c))
    {
        return word;
    }
    // Single quotes, since an interactive shell expands `!` inside double ones.
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Text on one line, cut if it is long.
pub(crate) fn excerpt(text: &str) -> String {
    excerpt_of(text, 160)
}

/// The text on one line, cut off after `length` characters.
pub(crate) fn excerpt_of(text: &str, length: usize) -> String {
    let flat = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match flat.char_indices().nth(length) {
        Some((end, _)) => format!("{}...", &flat[..end]),
        None => flat,
    }
}

/// The first `limit` names, then `3 more` if three are left out.
pub(crate) fn first_few(names: impl ExactSizeIterator<Item = String>, limit: usize) -> Vec<String> {
    let left_out = names.len().saturating_sub(limit);
    let mut few: Vec<String> = names.take(limit).collect();
    if left_out > 0 {
        few.push(format!("{left_out} more"));
    }
    few
}

/// Whether `text` is `pattern`, in which a `*` stands for any characters.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    pattern == text || (pattern.contains('*') && wildmatch::WildMatchPattern::<'*', '\0'>::new(pattern).matches(text))
}

/// `1 pod`, `2 pods`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The candidate that `word` is most likely a slip for.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate));
    scored
        .filter(|(distance, _)| *distance <= (word.len() / 3).clamp(1, 3))
        .min()
        .map(|(_, candidate)| candidate)
}

/// `; did you mean "x"?`, or nothing.
pub(crate) fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates)
        .map(|near| format!("; did you mean {near:?}?"))
        .unwrap_or_default()
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_become_visible() {
        assert_eq!(line("a\u{1b}[2J\u{9b}\u{202e}é\n"), r"a\u001b[2J\u009b\u202eé\n");
    }

    #[test]
    fn a_shell_reads_a_word_back_unchanged() {
        for word in ["plain/a.b", "a b", "$(x) `y` !z", "it's", "", "a[name=b]"] {
            assert_eq!(shlex::split(&shell_word(word)), Some(vec![word.to_owned()]));
        }
        assert_eq!(shell_word("a;b"), "'a;b'");
    }
}
