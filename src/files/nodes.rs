//! Reads the nodes of a file that a person wrote, and words what is wrong with them.

use anyhow::{Error, Result, anyhow};
use serde_json::Value;

use super::located::{Content, Located, Pair};
use crate::object::text;

pub(crate) struct NodeReader<'a> {
    pub file: &'a str,
    /// Whether `${` starts an expression, so that a plain string must not hold one.
    pub has_expressions: bool,
}

impl NodeReader<'_> {
    pub(crate) fn error(&self, line: u64, problem: impl std::fmt::Display) -> Error {
        anyhow!("{}:{line}: {problem}", self.file)
    }

    pub(crate) fn pairs<'n>(&self, node: &'n Located, what: &str) -> Result<&'n [Pair]> {
        match &node.content {
            Content::Map(pairs) => Ok(pairs),
            _ => Err(self.error(node.line, format!("{what} must be a map"))),
        }
    }

    /// Checks that `node` is a map with no keys but these, which are separated by spaces.
    pub(crate) fn keys(&self, node: &Located, what: &str, known: &str) -> Result<()> {
        match self
            .pairs(node, what)?
            .iter()
            .find(|pair| !known.split_whitespace().any(|key| key == pair.key))
        {
            Some(pair) => Err(self.error(
                pair.line,
                format!("unknown key {:?} in {what}{}", pair.key, choices(&pair.key, known)),
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn required<'n>(&self, node: &'n Located, what: &str, key: &str) -> Result<&'n Located> {
        node.get(key)
            .ok_or_else(|| self.error(node.line, format!("{what} needs {key}")))
    }

    pub(crate) fn list<'n>(&self, node: &'n Located, key: &str) -> Result<&'n [Located]> {
        match node.get(key) {
            Some(Located {
                content: Content::List(items),
                ..
            }) => Ok(items),
            Some(other) => Err(self.error(other.line, format!("{key} must be a list"))),
            None => Ok(&[]),
        }
    }

    /// A string with no expression in it, converted by `parse`.
    pub(crate) fn parsed<T>(
        &self,
        node: &Located,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let Some(node) = node.get(key) else { return Ok(None) };
        let literal = node
            .as_str()
            .filter(|text| !self.has_expressions || !text.contains("${"));
        let literal = literal.ok_or_else(|| {
            self.error(
                node.line,
                format!(
                    "{key} must be a {}string",
                    if self.has_expressions { "literal " } else { "" }
                ),
            )
        })?;
        parse(literal)
            .map(Some)
            .map_err(|problem| self.error(node.line, format!("{key}: {problem}")))
    }

    pub(crate) fn string(&self, node: &Located, key: &str) -> Result<Option<String>> {
        self.parsed(node, key, |text| Ok(text.to_owned()))
    }

    pub(crate) fn required_string(&self, node: &Located, what: &str, key: &str) -> Result<String> {
        self.string(node, key)?
            .ok_or_else(|| self.error(node.line, format!("{what} needs {key}")))
    }

    pub(crate) fn choice<T: Copy>(&self, node: &Located, key: &str, options: &[(&str, T)]) -> Result<Option<T>> {
        self.parsed(node, key, |word| {
            let names = options.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
            let chosen = options.iter().find(|(name, _)| *name == word);
            chosen
                .map(|(_, value)| *value)
                .ok_or_else(|| format!("unknown value {word:?}{}", choices(word, &names)))
        })
    }

    pub(crate) fn flag(&self, node: &Located, key: &str) -> Result<Option<bool>> {
        match node.get(key) {
            Some(Located {
                content: Content::Scalar(Value::Bool(flag)),
                ..
            }) => Ok(Some(*flag)),
            Some(other) => Err(self.error(other.line, format!("{key} must be true or false"))),
            None => Ok(None),
        }
    }

    pub(crate) fn strings(&self, parent: &Located, key: &str) -> Result<Vec<String>> {
        let string = |item: &Located| {
            item.as_str()
                .map(String::from)
                .ok_or_else(|| self.error(item.line, format!("{key} must list strings")))
        };
        self.list(parent, key)?.iter().map(string).collect()
    }
}

fn choices(word: &str, known: &str) -> String {
    match text::nearest(word, known.split_whitespace()) {
        Some(near) => format!("; did you mean {near:?}?"),
        None => format!("; expected {}", known.split_whitespace().collect::<Vec<_>>().join(", ")),
    }
}
