//! One path type for findings, ignore rules, ownership and patches. What it prints, it parses.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::json::Json;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Segment {
    Field(String),
    /// The first list item whose fields have these values.
    Keyed(Vec<(String, String)>),
    Index(usize),
    /// Every item or key. Only in rules.
    Any,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Path(pub Vec<Segment>);

impl Segment {
    /// The segment for `item` in a list with these keys.
    pub(crate) fn key_of(item: &Value, keys: &[String]) -> Self {
        Self::Keyed(
            keys.iter()
                .filter_map(|key| Some((key.clone(), item.get(key)?.plain())))
                .collect(),
        )
    }

    pub(crate) fn selects(&self, index: usize, item: &Value) -> bool {
        match self {
            Self::Keyed(keys) => keys.iter().all(|(key, wanted)| match item.get(key) {
                Some(Value::String(text)) => text == wanted,
                other => other.is_some_and(|value| value.plain() == *wanted),
            }),
            Self::Index(wanted) => *wanted == index,
            Self::Any => true,
            Self::Field(_) => false,
        }
    }

    pub(crate) fn position(&self, list: &Value) -> Option<usize> {
        list.items()
            .iter()
            .enumerate()
            .position(|(index, item)| self.selects(index, item))
    }

    pub(crate) fn get<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Field(name) => value.get(name),
            _ => value.get(self.position(value)?),
        }
    }

    pub(crate) fn get_mut<'a>(&self, value: &'a mut Value) -> Option<&'a mut Value> {
        match self {
            Self::Field(name) => value.get_mut(name),
            _ => self.position(value).and_then(|index| value.get_mut(index)),
        }
    }
}

impl Path {
    /// A path of plain fields, such as `spec.replicas`.
    pub(crate) fn dotted(fields: &str) -> Self {
        Self(fields.split('.').map(|field| Segment::Field(field.into())).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub(crate) fn field(&self, name: &str) -> Self {
        self.join(Segment::Field(name.into()))
    }

    /// This path, and then `rest`.
    pub(crate) fn concat(&self, rest: &Self) -> Self {
        Self([self.0.as_slice(), &rest.0].concat())
    }

    pub(crate) fn prefix(&self, length: usize) -> Self {
        Self(self.0.iter().take(length).cloned().collect())
    }

    pub(crate) fn parent(&self) -> Self {
        self.prefix(self.0.len().saturating_sub(1))
    }

    /// The last segment's name, or `""` if it is a list item.
    pub(crate) fn last_field(&self) -> &str {
        match self.0.last() {
            Some(Segment::Field(name)) => name,
            _ => "",
        }
    }

    /// Whether this path ends in a list item, and not in a field. Also true for the empty path.
    pub(crate) fn is_item(&self) -> bool {
        self.last_field().is_empty()
    }

    pub(crate) fn starts_with(&self, prefix: &Self) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// Whether this lies at or below a path of plain fields.
    pub(crate) fn is_under(&self, fields: &str) -> bool {
        let mut segments = self.0.iter();
        fields
            .split('.')
            .all(|field| matches!(segments.next(), Some(Segment::Field(name)) if name == field))
    }

    /// Whether this is exactly a path of plain fields.
    pub(crate) fn is(&self, fields: &str) -> bool {
        self.is_under(fields) && self.0.len() == fields.split('.').count()
    }

    /// Whether either path lies at or below the other.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }

    pub(crate) fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |value, segment| segment.get(value))
    }

    pub(crate) fn get_mut<'a>(&self, root: &'a mut Value) -> Option<&'a mut Value> {
        self.0.iter().try_fold(root, |value, segment| segment.get_mut(value))
    }

    /// Whether this rule covers `path`. A rule may name a list item in another way than the path does (by position,
    /// or a port by its name), so `objects` are consulted.
    pub(crate) fn covers(&self, path: &Self, objects: &[&Value]) -> bool {
        self.0.len() <= path.0.len()
            && self
                .0
                .iter()
                .zip(&path.0)
                .enumerate()
                .all(|(depth, (rule, segment))| match (rule, segment) {
                    (Segment::Any, _) => true,
                    (Segment::Field(pattern), Segment::Field(key)) => super::text::fits(pattern, key),
                    (Segment::Field(_), _) | (_, Segment::Field(_)) => false,
                    _ if rule == segment => true,
                    _ => objects
                        .iter()
                        .filter_map(|object| path.prefix(depth).get(object))
                        .any(|list| {
                            segment
                                .position(list)
                                .is_some_and(|index| rule.selects(index, &list[index]))
                        }),
                })
    }

    /// Whether this rule names exactly `path`, perhaps with the list items named in another way.
    pub(crate) fn names(&self, path: &Self, objects: &[&Value]) -> bool {
        self.0.len() == path.0.len() && self.covers(path, objects)
    }

    /// What is left of this rule below `path`, if it points inside it.
    pub(crate) fn remainder_below(&self, path: &Self, objects: &[&Value]) -> Option<&[Segment]> {
        let depth = path.0.len();
        (self.0.len() > depth && self.prefix(depth).covers(path, objects)).then(|| &self.0[depth..])
    }

    /// Whether this rule covers `path`, or points inside it.
    pub(crate) fn touches(&self, path: &Self, objects: &[&Value]) -> bool {
        self.covers(path, objects) || self.remainder_below(path, objects).is_some()
    }
}

fn is_bare_field(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-".contains(c)
}

fn is_bare_value(c: char) -> bool {
    is_bare_field(c) || "./:@+".contains(c)
}

fn write_word(f: &mut fmt::Formatter<'_>, word: &str) -> fmt::Result {
    if !word.is_empty() && word.chars().all(is_bare_value) {
        f.write_str(word)
    } else {
        f.write_str(&super::text::quoted(word))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Field(name) if !name.is_empty() && name.chars().all(is_bare_field) => {
                    write!(f, "{}{name}", if depth == 0 { "" } else { "." })?;
                }
                Segment::Field(name) => write!(f, "[{}]", super::text::quoted(name))?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Any => f.write_str("[*]")?,
                Segment::Keyed(keys) => {
                    f.write_str("[")?;
                    for (index, (key, value)) in keys.iter().enumerate() {
                        f.write_str(if index == 0 { "" } else { "," })?;
                        write_word(f, key)?;
                        f.write_str("=")?;
                        write_word(f, value)?;
                    }
                    f.write_str("]")?;
                }
            }
        }
        Ok(())
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn bare(&mut self, ends: &str) -> Option<String> {
        let length = self
            .rest
            .find(|c: char| ends.contains(c) || c.is_whitespace())
            .unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest;
        (length > 0).then(|| word.to_owned())
    }

    /// A word inside brackets, with or without quotes.
    fn word(&mut self) -> Result<String, &'static str> {
        if self.eat("'") {
            let (word, rest) = self.rest.split_once('\'').ok_or("a closing quote")?;
            self.rest = rest;
            return Ok(word.to_owned());
        }
        if !self.rest.starts_with('"') {
            return self.bare("[]=,").ok_or("a key, an index or *");
        }
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let word = strings.next().and_then(Result::ok).ok_or("a closing quote")?;
        self.rest = &self.rest[strings.byte_offset()..];
        Ok(word)
    }

    fn expect(&mut self, token: &'static str) -> Result<(), &'static str> {
        if self.eat(token) { Ok(()) } else { Err(token) }
    }

    fn bracket(&mut self) -> Result<Segment, &'static str> {
        let is_quoted = self.rest.starts_with(['\'', '"']);
        let word = self.word()?;
        let segment = if self.eat("=") {
            let mut keys = vec![(word, self.word()?)];
            while self.eat(",") {
                let key = self.word()?;
                self.expect("=")?;
                keys.push((key, self.word()?));
            }
            Segment::Keyed(keys)
        } else if is_quoted {
            Segment::Field(word)
        } else if word == "*" {
            Segment::Any
        } else {
            Segment::Index(word.parse().map_err(|_| "[key=value], [\"dotted.key\"], [0] or [*]")?)
        };
        self.expect("]")?;
        Ok(segment)
    }

    fn path(&mut self) -> Result<Path, &'static str> {
        let mut segments = Vec::new();
        self.eat(".");
        loop {
            segments.push(if self.eat("[") {
                self.bracket()?
            } else if segments.is_empty() || self.eat(".") {
                let name = self.bare(".[]=,\"'").ok_or("a field name")?;
                if name == "*" {
                    Segment::Any
                } else {
                    Segment::Field(name)
                }
            } else {
                return Err(". or [");
            });
            if self.rest.is_empty() {
                return Ok(Path(segments));
            }
        }
    }
}

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parser = Parser { rest: text };
        parser.path().map_err(|expected| {
            let column = text[..text.len() - parser.rest.len()].chars().count() + 1;
            format!("{text:?} is not a field path: expected {expected} at character {column}")
        })
    }
}

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

/// `KIND:` before a path. A colon inside the path's brackets does not count.
pub(crate) fn split_kind(text: &str) -> (Option<&str>, &str) {
    match text.split_once(':') {
        Some((kind, path)) if !kind.is_empty() && kind.chars().all(|c| is_bare_field(c) || c == '.') => {
            (Some(kind), path)
        }
        _ => (None, text),
    }
}

/// Each item with the segment that names it. An item with a unique name goes by that name, since another resource may
/// order its list differently.
pub(crate) fn with_segments(items: &[Value]) -> impl Iterator<Item = (Segment, &Value)> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for name in items.iter().filter_map(|item| item["name"].as_str()) {
        *counts.entry(name).or_default() += 1;
    }
    items
        .iter()
        .enumerate()
        .map(move |(index, item)| match item["name"].as_str() {
            Some(name) if counts[name] == 1 => (Segment::Keyed(vec![("name".into(), name.into())]), item),
            _ => (Segment::Index(index), item),
        })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn path(text: &str) -> Path {
        text.parse().unwrap()
    }

    #[test]
    fn every_form_prints_as_it_was_written() {
        for text in [
            "spec.ports[port=53,protocol=UDP].name",
            r#"metadata.annotations["a.b/c"]"#,
            "args[0]",
            "containers[*].volumeMounts[mountPath=/a/b.c]",
            r#"env[name="a b,c]"]"#,
            r#"data["\u001b[2J"]"#,
        ] {
            assert_eq!(path(text).to_string(), text);
        }
        assert_eq!(path(".metadata.labels['a.b']"), path(r#"metadata.labels["a.b"]"#));
    }

    #[test]
    fn a_mistake_names_its_place() {
        let error = |text: &str| text.parse::<Path>().unwrap_err();
        assert!(error("spec..a").ends_with("a field name at character 6"));
        assert!(error("a[name=x").ends_with("] at character 9"));
        assert!(error("a[b]").contains("[key=value]"));
        assert!(error("").ends_with("at character 1"));
    }

    #[test]
    fn a_rule_may_name_an_item_in_any_way() {
        let object = json!({"ports": [{"name": "a", "port": 80}, {"name": "b", "port": 81}]});
        let covers = |rule: &str| path(rule).covers(&path("ports[port=81].name"), &[&object]);
        assert!(
            ["ports", "ports[*]", "ports[1]", "ports[name=b].name", "ports[port=81]"]
                .into_iter()
                .all(covers)
        );
        assert!(
            !["ports[0]", "ports[name=a]", "ports[*].port", "ports[*].name.x", "port"]
                .into_iter()
                .any(covers)
        );
    }
}
