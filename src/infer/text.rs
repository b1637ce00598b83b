//! Finds the resource's values inside a child's strings, and tells text that looks generated or computed.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::facts::Fact;
use super::name::{Likeness, NameWords};
use super::node::{Part, Uncertainty, fields_of};
use crate::convention::vocabulary;
use crate::convention::words::words;
use crate::object::{Json, Path};

/// What ends a value in an argument, a URL or a line of configuration.
const DELIMITERS: &str = " \t\n=:/,;@\"'()[]{}<>?&";

/// Text that is longer than this is a script or a file, which any spec field might change.
pub(crate) const MAX_PLAIN: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TextKind {
    /// The name of an object, or a label: its parts are joined by dashes.
    Name,
    Image,
    Other,
}

/// A place in a string where a field's value stands.
pub(crate) type Match = (Range<usize>, Path);

/// Where `value` stands by itself in `text`.
pub(crate) fn places<'a>(text: &'a str, value: &'a str, kind: TextKind) -> impl Iterator<Item = Range<usize>> + 'a {
    text.match_indices(value)
        .map(move |(at, _)| at..at + value.len())
        .filter(move |range| stands_alone(text, range, kind))
}

/// Whether the part of `text` in `range` has a delimiter, or the end of the text, on both sides.
fn stands_alone(text: &str, range: &Range<usize>, kind: TextKind) -> bool {
    let ends = |c: char| DELIMITERS.contains(c) || (kind == TextKind::Name && "-._".contains(c));
    let value = &text[range.clone()];
    let before = &text[..range.start];
    let after = &text[range.end..];
    let is_tag = kind == TextKind::Image && value.starts_with(|c: char| c.is_ascii_digit() || c == 'v');
    // The version `1.2` stands by itself in `web:v1.2-alpine`.
    let before = if is_tag {
        before.strip_suffix('v').unwrap_or(before)
    } else {
        before
    };
    before.chars().next_back().is_none_or(ends) && after.chars().next().is_none_or(|c| ends(c) || (is_tag && c == '-'))
}

/// The flag or key before a value, as in `--level=` or `level: `.
pub(crate) fn label(text: &str, at: usize) -> &str {
    let before = text[..at].trim_end_matches(|c: char| " \t=:\"'>".contains(c));
    before
        .rsplit(|c: char| DELIMITERS.contains(c))
        .next()
        .unwrap_or_default()
}

/// The resource's name, namespace and uid in `text`.
pub(crate) fn identities(text: &str, resource: &Value, kind: TextKind, name: &NameWords) -> Vec<Match> {
    let mut found = Vec::new();
    if kind == TextKind::Image {
        return found;
    }
    let product = words(&format!(
        "{} {}",
        resource["kind"].text().to_lowercase(),
        resource["apiVersion"].text()
    ));
    for field in ["uid", "name", "namespace"] {
        let value = resource["metadata"][field].text();
        if value.is_empty() {
            continue;
        }
        for range in places(text, value, TextKind::Name) {
            let before = &text[..range.start];
            let is_meant = if field == "namespace" {
                means_namespace(before, &text[range.end..], resource, name)
            } else {
                // A resource that is named after its product shares that word with much else: a Redis named `redis`
                // has `redis-svc` from its name, but not `/etc/redis`.
                !product.iter().any(|word| word == value) || (before.is_empty() && kind == TextKind::Name)
            };
            if is_meant {
                found.push((range, Path::dotted("metadata").field(field)));
            }
        }
    }
    // If the name and the namespace are the same word, the word's position tells which is meant.
    let is_namespace = |range: &Range<usize>| name.ends_in("namespace") || text[range.end..].starts_with(".svc");
    found.sort_by_key(|(range, path)| is_namespace(range) != (path.last_field() == "namespace"));
    found
}

/// Whether the word between `before` and `after`, which equals the resource's namespace, stands for that namespace.
fn means_namespace(before: &str, after: &str, resource: &Value, name: &NameWords) -> bool {
    let is_default = resource["metadata"]["namespace"] == "default";
    if before.is_empty() && after.is_empty() {
        return name.has("namespace") || name.has("ns") || !is_default;
    }
    after.starts_with(".svc")
        || (!is_default
            && (before.ends_with(['.', '='])
                || after.starts_with('/')
                || after.strip_prefix('.') == resource["metadata"]["name"].as_str()))
}

/// The text with fields in place of their values. Of two matches that overlap, the longer counts, and then the earlier.
pub(crate) fn parts(text: &str, mut matches: Vec<Match>) -> Vec<Part> {
    matches.sort_by_key(|(range, _)| std::cmp::Reverse(range.len()));
    let mut kept: Vec<Match> = Vec::new();
    for (range, path) in matches {
        if kept
            .iter()
            .all(|(other, _)| other.end <= range.start || range.end <= other.start)
        {
            kept.push((range, path));
        }
    }
    kept.sort_by_key(|(range, _)| range.start);
    let mut parts = Vec::new();
    let mut reached = 0;
    for (range, path) in kept {
        parts.extend([Part::Text(text[reached..range.start].into()), Part::Field(path)]);
        reached = range.end;
    }
    parts.push(Part::Text(text[reached..].into()));
    parts.retain(|part| *part != Part::Text(String::new()) || text.is_empty());
    parts
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"[0-9]{4}-[0-9][0-9]-[0-9][0-9][T ][0-9][0-9]:[0-9][0-9]|[0-9a-f]{8}-[0-9a-f]{4}-|(?:^|[^0-9A-Za-z])(?:[0-9a-f]{12,}|[0-9A-Z]{24,}|[0-9A-Za-z+/]{40,}=+)(?:$|[^0-9A-Za-z])",
    )
});
static LONG_NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]{6,}"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[ =:])[0-9]"));

/// Why the text around the fields may not be the same for every resource.
pub(crate) fn doubt(parts: &[Part], facts: &[Fact], kind: TextKind, name: &NameWords) -> Option<Uncertainty> {
    let rest: Vec<&str> = parts
        .iter()
        .map(|part| if let Part::Text(text) = part { text } else { "x" })
        .collect();
    let rest = rest.concat();
    if name.ends_in_any(vocabulary::MADE_UP) || (kind != TextKind::Image && GENERATED.is_match(&rest)) {
        return Some(Uncertainty::Generated);
    }
    let lower = rest.to_lowercase();
    if let Some(fact) = facts
        .iter()
        .find(|fact| name.admits(&fact.name) && is_echoed(fact, &lower, name))
    {
        return Some(Uncertainty::Echoes(fact.path.clone()));
    }
    (kind != TextKind::Image && seems_computed(&rest, parts)).then_some(Uncertainty::Computed)
}

/// Whether the operator seems to have computed the text, as with a long script, a heap size of `805306368`, or
/// `--workers 4` beside a value from the spec.
fn seems_computed(text: &str, parts: &[Part]) -> bool {
    if text.len() > MAX_PLAIN || LONG_NUMBER.is_match(text) {
        true
    } else if fields_of(parts).any(|path| path.is_under("spec")) {
        text.contains([' ', '\n']) && NUMBER.is_match(text)
    } else {
        text.contains('\n')
    }
}

/// Whether the lower-case `text` holds a field's value, though the text could not be tied to that field.
fn is_echoed(fact: &Fact, text: &str, name: &NameWords) -> bool {
    if !fact.value.is_scalar() {
        return false;
    }
    let value = fact.value.plain().to_lowercase();
    let mut found = places(text, &value, TextKind::Other);
    if fact.value.is_number() {
        // For example, `16` in `threads 16`.
        return value.len() > 1 && text.contains(' ') && found.next().is_some();
    }
    let is_telling = fact.value.is_string() && value.len() > 2 && fact.path.is_under("spec");
    if !is_telling || fact.is_key() || fact.name.ends_in("protocol") {
        return false;
    }
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    if fact.path.is_item() && value.len() > 4 {
        found.next().is_some()
    } else if has_digit(&value) && value.len() > 3 {
        // For example, the version `v1.2.3` in `app-1.2.3`, or cut short to `1.2`.
        text.contains(value.trim_start_matches('v')) || (text.contains('.') && has_digit(text) && value.contains(text))
    } else {
        found.any(|at| name.clone().then(label(text, at.start)).likeness(&fact.name) > Likeness::Unrelated)
    }
}
