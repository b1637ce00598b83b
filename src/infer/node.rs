//! What was inferred about a child: a tree that says where each value comes from.

use serde_json::Value;

use crate::object::{Json, Path};

/// A child's value, and where it comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Constant(Value),
    /// A field of the resource, whole. `fallback` is what stands there when the field is not set.
    Field {
        from: Path,
        cast: Cast,
        seen: Value,
        fallback: Option<Value>,
    },
    Text(Vec<Part>),
    Map(Vec<(Vec<Part>, Node)>),
    List(Vec<Node>),
    /// The entries or items of a field of the resource, inserted among the child's other entries or items.
    Splice(Path),
    /// The value may depend on the spec in a way that is not known.
    Unsure {
        seen: Value,
        why: Uncertainty,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cast {
    Same,
    ToText,
    ToNumber,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Text(String),
    Field(Path),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Uncertainty {
    Withheld,
    /// A hash, an id or a time.
    Generated,
    /// Long text, or a number too odd to have been chosen.
    Computed,
    /// The value holds or equals this field's value, perhaps by chance.
    Echoes(Path),
    /// The samples disagree, and no field explains how.
    Varies,
}

impl Node {
    /// This node and all below it.
    fn all(&self) -> Vec<&Self> {
        let below: Vec<&Self> = match self {
            Self::Map(entries) => entries.iter().map(|(_, node)| node).collect(),
            Self::List(items) => items.iter().collect(),
            _ => Vec::new(),
        };
        [self]
            .into_iter()
            .chain(below.into_iter().flat_map(Self::all))
            .collect()
    }

    /// The resource's fields that are used at or below this node.
    pub(crate) fn inputs(&self) -> Vec<&Path> {
        let inputs = self.all().into_iter().flat_map(|node| match node {
            Self::Field { from, .. } | Self::Splice(from) => vec![from],
            Self::Text(parts) => fields_of(parts).collect(),
            Self::Map(entries) => entries.iter().flat_map(|(key, _)| fields_of(key)).collect(),
            _ => Vec::new(),
        });
        inputs.collect()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries
            .iter()
            .find(|(key, _)| matches!(key.as_slice(), [Part::Text(key)] if key == name))
            .map(|(_, node)| node)
    }

    pub(crate) fn is_unsure(&self) -> bool {
        matches!(self, Self::Unsure { .. })
    }
}

pub(crate) fn fields_of(parts: &[Part]) -> impl Iterator<Item = &Path> {
    parts.iter().filter_map(|part| match part {
        Part::Field(path) => Some(path),
        Part::Text(_) => None,
    })
}

/// The text for this resource. `None` if a field is not set.
pub(crate) fn fill(parts: &[Part], resource: &Value) -> Option<String> {
    let mut filled = String::new();
    for part in parts {
        match part {
            Part::Text(text) => filled += text,
            Part::Field(path) => filled += &path.get(resource).filter(|value| value.is_scalar())?.plain(),
        }
    }
    Some(filled)
}

impl Cast {
    pub(crate) fn apply(self, value: &Value) -> Value {
        match self {
            Self::Same => value.clone(),
            Self::ToText => value.plain().into(),
            Self::ToNumber => value
                .as_str()
                .and_then(|text| text.parse::<i64>().ok())
                .map_or_else(|| value.clone(), Into::into),
        }
    }
}
