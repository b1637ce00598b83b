//! Reads the nodes of a profile file, and words what is wrong with them.

use std::collections::HashMap;

use anyhow::{Error, Result, anyhow};
use serde_json::Value;

use super::definition::WhenReason;
use super::expression::Expression;
use super::expression::scan::{self, Piece};
use super::template::{Form, SPLICE, Template, TextPart};
use crate::files::located::{Content, Located, Pair};
use crate::object::Path;
use crate::object::text::{self, excerpt};

/// Keeps a map only under a condition.
const WHEN: &str = "$when";

pub(crate) struct Reader<'a> {
    pub file: &'a str,
    /// The variables in scope, each with the resource's fields that it depends on. `None` is a part of the resource.
    pub variables: HashMap<String, Option<Vec<Path>>>,
}

impl Reader<'_> {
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
        match self.pairs(node, what)?.iter().find(|pair| !known.split_whitespace().any(|key| key == pair.key)) {
            Some(pair) => {
                Err(self.error(pair.line, format!("unknown key {:?} in {what}{}", pair.key, choices(&pair.key, known))))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn required<'n>(&self, node: &'n Located, what: &str, key: &str) -> Result<&'n Located> {
        node.get(key).ok_or_else(|| self.error(node.line, format!("{what} needs {key}")))
    }

    pub(crate) fn list<'n>(&self, node: &'n Located, key: &str) -> Result<&'n [Located]> {
        match node.get(key) {
            Some(Located { content: Content::List(items), .. }) => Ok(items),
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
        let literal = node.as_str().filter(|text| !text.contains("${"));
        let literal = literal.ok_or_else(|| self.error(node.line, format!("{key} must be a literal string")))?;
        parse(literal).map(Some).map_err(|problem| self.error(node.line, format!("{key}: {problem}")))
    }

    pub(crate) fn string(&self, node: &Located, key: &str) -> Result<Option<String>> {
        self.parsed(node, key, |text| Ok(text.to_owned()))
    }

    pub(crate) fn required_string(&self, node: &Located, what: &str, key: &str) -> Result<String> {
        self.string(node, key)?.ok_or_else(|| self.error(node.line, format!("{what} needs {key}")))
    }

    pub(crate) fn choice<T: Copy>(&self, node: &Located, key: &str, options: &[(&str, T)]) -> Result<Option<T>> {
        self.parsed(node, key, |word| {
            let names = options.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
            let chosen = options.iter().find(|(name, _)| *name == word);
            chosen.map(|(_, value)| *value).ok_or_else(|| format!("unknown value {word:?}{}", choices(word, &names)))
        })
    }

    pub(crate) fn flag(&self, node: &Located, key: &str) -> Result<Option<bool>> {
        match node.get(key) {
            Some(Located { content: Content::Scalar(Value::Bool(flag)), .. }) => Ok(Some(*flag)),
            Some(other) => Err(self.error(other.line, format!("{key} must be true or false"))),
            None => Ok(None),
        }
    }

    pub(crate) fn optional_template(&self, node: &Located, key: &str) -> Result<Option<Template>> {
        node.get(key).map(|node| self.template(node)).transpose()
    }

    /// A lone expression, or true or false.
    pub(crate) fn condition(&self, node: &Located, key: &str) -> Result<Template> {
        let template = self.template(node)?;
        if template.lone().is_none() && !matches!(template.form, Form::Literal(Value::Bool(_))) {
            return Err(self.error(node.line, format!("{key} must be one expression, as in \"${{spec.enabled}}\"")));
        }
        Ok(template)
    }

    pub(crate) fn optional_condition(&self, node: &Located, key: &str) -> Result<Option<Template>> {
        node.get(key).map(|node| self.condition(node, key)).transpose()
    }

    /// The `when` and `reason` of a map with these keys.
    pub(crate) fn when_reason(&self, node: &Located, what: &str, keys: &str) -> Result<WhenReason> {
        self.keys(node, what, keys)?;
        let when = self.condition(self.required(node, what, "when")?, "when")?;
        Ok(WhenReason { when, reason: self.template(self.required(node, what, "reason")?)? })
    }

    pub(crate) fn template(&self, node: &Located) -> Result<Template> {
        let form = match &node.content {
            Content::Scalar(Value::String(text)) => return self.text(node.line, text),
            Content::Scalar(value) => Form::Literal(value.clone()),
            Content::List(items) => Form::List(items.iter().map(|item| self.template(item)).collect::<Result<_>>()?),
            Content::Map(pairs) => {
                for Pair { key, line, .. } in pairs.iter().filter(|pair| pair.key.starts_with('$')) {
                    if let Some(near) = text::nearest(key, [WHEN, SPLICE]).filter(|near| near != key) {
                        return Err(self.error(*line, format!("unknown key {key:?}; did you mean {near:?}?")));
                    }
                }
                let when = self.optional_condition(node, WHEN)?.map(Box::new);
                let pairs = pairs.iter().filter(|pair| pair.key != WHEN);
                let pairs = pairs.map(|pair| Ok((self.text(pair.line, &pair.key)?, self.template(&pair.value)?)));
                Form::Map { when, pairs: pairs.collect::<Result<_>>()? }
            }
        };
        Ok(Template { line: node.line, form })
    }

    fn text(&self, line: u64, source: &str) -> Result<Template> {
        let fail = |problem: String| self.error(line, format!("{}: {problem}", excerpt(source)));
        // A block scalar ends in a newline, which must not turn a lone expression into text.
        let pieces = match scan::split(source.trim_end_matches('\n')) {
            Ok(pieces) if matches!(pieces.as_slice(), [Piece::Expression(_)]) => pieces,
            _ => scan::split(source).map_err(fail)?,
        };
        let (mut parts, mut inputs) = (Vec::new(), Vec::new());
        for piece in pieces {
            parts.push(match piece {
                Piece::Text(text) => TextPart::Text(text),
                Piece::Expression(source) => {
                    let expression = Expression::compile(source).map_err(fail)?;
                    for (reference, name) in expression.references.iter().zip(expression.variables()) {
                        match self.variables.get(name) {
                            Some(Some(indirect)) => inputs.extend(indirect.iter().cloned()),
                            Some(None) => inputs.push(reference.clone()),
                            None => return Err(fail(self.unknown_variable(name))),
                        }
                    }
                    TextPart::Expression(expression)
                }
            });
        }
        inputs.sort();
        inputs.dedup();
        let form = match parts.as_slice() {
            [] => Form::Literal("".into()),
            [TextPart::Text(text)] => Form::Literal(text.as_str().into()),
            _ => Form::Text { source: source.into(), parts, inputs },
        };
        Ok(Template { line, form })
    }

    fn unknown_variable(&self, name: &str) -> String {
        match text::nearest(name, self.variables.keys().map(String::as_str)) {
            Some(near) => format!("unknown variable {name}; did you mean {near:?}?"),
            None => format!("unknown variable {name}; define it above under let, or write $${{ for a literal ${{"),
        }
    }
}

fn choices(word: &str, known: &str) -> String {
    match text::nearest(word, known.split_whitespace()) {
        Some(near) => format!("; did you mean {near:?}?"),
        None => format!("; expected {}", known.split_whitespace().collect::<Vec<_>>().join(", ")),
    }
}
