//! Reads the templates and conditions of a profile file.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::Value;

use super::definition::WhenReason;
use super::expression::Expression;
use super::expression::scan::{self, Piece};
use super::template::{Form, SPLICE, Template, TextPart};
use crate::files::located::{Content, Located, Pair};
use crate::files::nodes::NodeReader;
use crate::object::Path;
use crate::object::text::{self, excerpt};

/// The key that keeps its map only while a condition is true.
const WHEN: &str = "$when";

pub(crate) struct Reader<'a> {
    pub nodes: NodeReader<'a>,
    /// The variables in scope, each with the resource's fields that it depends on. `None` marks a variable that is
    /// itself a part of the resource.
    pub variables: HashMap<String, Option<Vec<Path>>>,
}

impl<'a> std::ops::Deref for Reader<'a> {
    type Target = NodeReader<'a>;

    fn deref(&self) -> &Self::Target {
        &self.nodes
    }
}

impl Reader<'_> {
    pub(crate) fn optional_template(&self, node: &Located, key: &str) -> Result<Option<Template>> {
        node.get(key).map(|node| self.template(node)).transpose()
    }

    /// A lone expression, or true or false.
    pub(crate) fn condition(&self, node: &Located, key: &str) -> Result<Template> {
        let template = self.template(node)?;
        if template.lone().is_none() && !matches!(template.form, Form::Literal(Value::Bool(_))) {
            return Err(self.error(
                node.line,
                format!("{key} must be one expression, as in \"${{spec.enabled}}\""),
            ));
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
        Ok(WhenReason {
            when,
            reason: self.template(self.required(node, what, "reason")?)?,
        })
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
                Form::Map {
                    when,
                    pairs: pairs.collect::<Result<_>>()?,
                }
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
        let mut parts = Vec::new();
        let mut inputs = Vec::new();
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
            _ => Form::Text {
                source: source.into(),
                parts,
                inputs,
            },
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
