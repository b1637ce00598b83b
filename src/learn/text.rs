//! Finds the resource's values inside a child's strings, and tells text that looks generated or computed.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::facts::{Fact, Name, words};
use super::{Doubt, Part};
use crate::object::{Json, Path};

/// What ends a value in an argument, a URL or a line of configuration.
const DELIMITERS: &str = " \t\n=:/,;@\"'()[]{}<>?&";

/// Longer than this, text is a script or a file, which any spec field might change.
pub const MAX_PLAIN: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    /// The name of an object, or a label: its parts are joined by dashes.
    Name,
    Image,
    Other,
}

/// A place in a string where a field's value stands.
pub type Match = (Range<usize>, Path);

/// Where `value` stands by itself in `text`.
pub fn places<'a>(text: &'a str, value: &'a str, sort: Sort) -> impl Iterator<Item = Range<usize>> + 'a {
    let ends = move |c: char| DELIMITERS.contains(c) || (sort == Sort::Name && "-._".contains(c));
    let stands_alone = move |range: &Range<usize>| {
        let (before, after) = (&text[..range.start], &text[range.end..]);
        let is_tag = sort == Sort::Image && value.starts_with(|c: char| c.is_ascii_digit() || c == 'v');
        let before = before.strip_suffix('v').filter(|_| is_tag).unwrap_or(before);
        before.chars().next_back().is_none_or(ends)
            && after.chars().next().is_none_or(|c| ends(c) || (is_tag && c == '-'))
    };
    text.match_indices(value).map(move |(at, _)| at..at + value.len()).filter(stands_alone)
}

/// The flag or key before a value, as in `--level=` or `level: `.
pub fn label(text: &str, at: usize) -> &str {
    let before = text[..at].trim_end_matches(|c: char| " \t=:\"'>".contains(c));
    before.rsplit(|c: char| DELIMITERS.contains(c)).next().unwrap_or_default()
}

/// The resource's name, namespace and uid in `text`.
pub fn identities(text: &str, resource: &Value, sort: Sort, name: &Name) -> Vec<Match> {
    let mut found = Vec::new();
    let product = words(&format!("{} {}", resource["kind"].text().to_lowercase(), resource["apiVersion"].text()));
    for field in ["uid", "name", "namespace"].into_iter().filter(|_| sort != Sort::Image) {
        let value = resource["metadata"][field].text();
        let is_meant = |range: &Range<usize>| {
            let (before, after) = (&text[..range.start], &text[range.end..]);
            match field {
                "namespace" if before.is_empty() && after.is_empty() => {
                    name.has("namespace") || name.has("ns") || value != "default"
                }
                "namespace" => {
                    after.starts_with(".svc")
                        || (value != "default" && (before.ends_with(['.', '=']) || after.starts_with('/')))
                }
                // A resource that is named after its product shares that word with much else.
                _ => !product.iter().any(|word| word == value) || (before.is_empty() && sort == Sort::Name),
            }
        };
        let ranges = places(text, value, Sort::Name).filter(|_| !value.is_empty()).filter(is_meant);
        found.extend(ranges.map(|range| (range, Path::dotted("metadata").field(field))));
    }
    // Where the name and the namespace are one word, the place tells which is meant.
    let is_namespace = |range: &Range<usize>| name.ends_in_any("namespace") || text[range.end..].starts_with(".svc");
    found.sort_by_key(|(range, path)| is_namespace(range) != (path.last_field() == "namespace"));
    found
}

/// The text with fields in place of their values. Of two matches that overlap, the longer counts, and then the earlier.
pub fn parts(text: &str, mut matches: Vec<Match>) -> Vec<Part> {
    matches.sort_by_key(|(range, _)| std::cmp::Reverse(range.len()));
    let mut kept: Vec<Match> = Vec::new();
    for (range, path) in matches {
        if kept.iter().all(|(other, _)| other.end <= range.start || range.end <= other.start) {
            kept.push((range, path));
        }
    }
    kept.sort_by_key(|(range, _)| range.start);
    let (mut parts, mut reached) = (Vec::new(), 0);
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
pub fn doubt(parts: &[Part], facts: &[Fact], sort: Sort, name: &Name) -> Option<Doubt> {
    let rest: Vec<&str> = parts.iter().map(|part| if let Part::Text(text) = part { text } else { "x" }).collect();
    let (rest, is_fed) = (rest.concat(), super::fields_of(parts).any(|path| path.is_under("spec")));
    let (lower, is_digest) = (rest.to_lowercase(), name.ends_in_any("hash checksum digest revision timestamp"));
    let is_echoed = |fact: &&Fact| {
        let value = fact.value.plain().to_lowercase();
        let has_digit = value.contains(|c: char| c.is_ascii_digit());
        match fact.value {
            Value::Number(_) => {
                value.len() > 1
                    && lower != value
                    && places(&lower, &value, Sort::Other).next().is_some()
                    && lower.contains(' ')
            }
            Value::String(_)
                if value.len() < 3
                    || fact.is_key()
                    || !fact.path.is_under("spec")
                    || fact.name.ends_in_any("protocol") =>
            {
                false
            }
            Value::String(_) if fact.path.last_field().is_empty() && value.len() > 4 => {
                places(&lower, &value, Sort::Other).next().is_some()
            }
            Value::String(_) if has_digit && value.len() > 3 => {
                lower.contains(value.trim_start_matches('v'))
                    || (lower.contains('.') && lower.contains(|c: char| c.is_ascii_digit()) && value.contains(&lower))
            }
            Value::String(_) => places(&lower, &value, Sort::Other)
                .any(|at| name.clone().then(label(&lower, at.start)).likeness(&fact.name) > 0),
            _ => false,
        }
    };
    match () {
        () if is_digest || (sort != Sort::Image && GENERATED.is_match(&rest)) => Some(Doubt::Generated),
        () if let Some(fact) = facts.iter().filter(|fact| name.admits(&fact.name)).find(is_echoed) => {
            Some(Doubt::Echoes(fact.path.clone()))
        }
        () if sort == Sort::Image => None,
        () if rest.len() > MAX_PLAIN || LONG_NUMBER.is_match(&rest) => Some(Doubt::Computed),
        () if rest.contains('\n') && !is_fed => Some(Doubt::Computed),
        () => (is_fed && rest.contains([' ', '\n']) && NUMBER.is_match(&rest)).then_some(Doubt::Computed),
    }
}

/// A name without the part that tells the members of a group apart, and that part.
pub fn stem<'a>(name: &'a str, resource: &Value) -> Option<(&'a str, &'a str)> {
    let (stem, last) = name.rsplit_once('-')?;
    let has = |test: fn(&char) -> bool| last.chars().any(|c| test(&c));
    let is_ordinal = !last.is_empty() && last.chars().all(|c| c.is_ascii_digit());
    let is_random = last.len() >= 5
        && (!has(|c| "aeiouy".contains(*c))
            || (has(char::is_ascii_digit) && last.len() >= 8 && last.chars().all(|c| c.is_ascii_hexdigit())));
    let is_given = resource.name().ends_with(&format!("-{last}")) && name.ends_with(resource.name());
    let is_in_spec = || !is_ordinal && resource["spec"].scalars().iter().any(|word| word.text().ends_with(last));
    ((is_ordinal || (is_random && (has(char::is_ascii_digit) || last.len() > 5))) && !is_given && !is_in_spec())
        .then_some((&name[..=stem.len()], last))
}
