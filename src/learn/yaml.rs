//! YAML with comments, laid out as a person would write it.

use serde_json::Value;

use crate::files::syntax::reads_as_other_type;
use crate::object::text;

const WIDTH: usize = 100;

pub(crate) enum Yaml {
    /// A scalar that is already quoted as it needs to be.
    Scalar(String),
    Map(Vec<(String, Yaml)>),
    List(Vec<Yaml>),
    /// A comment among the entries of a map or a list. In a map, its key is not written.
    Comment(String),
}

/// A string as it can stand in a flow-style map or list.
pub(crate) fn string(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || "/$".contains(c))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./$".contains(c))
        && !reads_as_other_type(text);
    if is_plain { text.into() } else { text::quoted(text) }
}

/// Escapes `${`, so that a profile does not read it as an expression.
pub(crate) fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

/// Prose as lines of comments.
pub(crate) fn comment(prose: &str, indent: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text::line(prose).split(' ') {
        match lines.last_mut().filter(|line| indent + line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("# {word}")),
        }
    }
    lines
}

impl Yaml {
    pub(crate) fn text(text: &str) -> Self {
        Self::Scalar(string(text))
    }

    pub(crate) fn literal(value: &Value) -> Self {
        match value {
            Value::String(text) => Self::text(&escape(text)),
            Value::Array(items) => Self::List(items.iter().map(Self::literal).collect()),
            Value::Object(map) => Self::Map(
                map.iter()
                    .map(|(key, inner)| (escape(key), Self::literal(inner)))
                    .collect(),
            ),
            other => Self::Scalar(other.to_string()),
        }
    }

    /// The value in flow style on one line, or `None` if it holds a comment.
    fn flow(&self) -> Option<String> {
        Some(match self {
            Self::Scalar(text) => text.clone(),
            Self::Comment(_) => return None,
            Self::List(items) => format!(
                "[{}]",
                items.iter().map(Self::flow).collect::<Option<Vec<_>>>()?.join(", ")
            ),
            Self::Map(pairs) => {
                let pairs = pairs
                    .iter()
                    .map(|(key, value)| Some(format!("{}: {}", string(key), value.flow()?)));
                format!("{{{}}}", pairs.collect::<Option<Vec<_>>>()?.join(", "))
            }
        })
    }

    /// The lines of a map or a list that starts at column `indent`.
    pub(crate) fn lines(&self, indent: usize) -> Vec<String> {
        let entries: Vec<(String, &Self)> = match self {
            Self::Map(pairs) => pairs
                .iter()
                .map(|(key, value)| (format!("{}:", string(key)), value))
                .collect(),
            Self::List(items) => items.iter().map(|item| ("-".into(), item)).collect(),
            Self::Scalar(text) => return vec![text.clone()],
            Self::Comment(prose) => return comment(prose, indent),
        };
        let mut lines = Vec::new();
        for (lead, value) in entries {
            let flow = value
                .flow()
                .filter(|flow| matches!(value, Self::Scalar(_)) || indent + lead.len() + flow.len() < WIDTH);
            match (flow, value) {
                (Some(flow), _) => lines.push(format!("{lead} {flow}")),
                (None, Self::Comment(prose)) => lines.extend(comment(prose, indent)),
                (None, _) => {
                    let mut inner = value.lines(indent + 2);
                    let first = inner.iter().position(|line| !line.starts_with('#'));
                    match first {
                        None => lines.push(format!(
                            "{lead} {}",
                            if matches!(value, Self::Map(_)) { "{}" } else { "[]" }
                        )),
                        Some(0) if lead == "-" => lines.push(format!("- {}", inner.remove(0))),
                        Some(_) => lines.push(lead),
                    }
                    lines.extend(inner.into_iter().map(|line| format!("  {line}")));
                }
            }
        }
        lines
    }
}
