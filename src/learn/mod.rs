//! Binds the values in a healthy resource's children to the fields that they come from, for `learn` and `--since`.
//!
//! A wrong binding gives a false finding, and a missed one only a miss. So whatever is in doubt is left unbound.

mod bind;
mod changes;
mod draft;
mod facts;
mod sample;
pub mod since;
mod text;
mod write;
mod yaml;

use serde_json::Value;

pub use self::sample::Sample;
pub use self::write::profile;
use crate::object::{Json, Path};

/// A child's value, and where it comes from.
#[derive(Clone, Debug, PartialEq)]
enum Node {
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
    /// The entries or items of a field of the resource, among others.
    Splice(Path),
    /// It may depend on the spec in a way that cannot be told.
    Unsure {
        seen: Value,
        why: Doubt,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cast {
    Same,
    ToText,
    ToNumber,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Text(String),
    Field(Path),
}

#[derive(Clone, Debug, PartialEq)]
enum Doubt {
    Withheld,
    /// A hash, an id or a time.
    Generated,
    /// Long text, or a number too odd to have been chosen.
    Computed,
    /// It holds or equals this field's value, perhaps by chance.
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
        [self].into_iter().chain(below.into_iter().flat_map(Self::all)).collect()
    }

    /// The resource's fields that are used at or below this node.
    fn inputs(&self) -> Vec<&Path> {
        let own = self.all().into_iter().flat_map(|node| match node {
            Self::Field { from, .. } | Self::Splice(from) => vec![from],
            Self::Text(parts) => fields_of(parts).collect(),
            Self::Map(entries) => entries.iter().flat_map(|(key, _)| fields_of(key)).collect(),
            _ => Vec::new(),
        });
        own.collect()
    }

    fn get(&self, name: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(key, _)| matches!(key.as_slice(), [Part::Text(key)] if key == name)).map(|(_, node)| node)
    }

    fn is_unsure(&self) -> bool {
        matches!(self, Self::Unsure { .. })
    }
}

fn fields_of(parts: &[Part]) -> impl Iterator<Item = &Path> {
    parts.iter().filter_map(|part| match part {
        Part::Field(path) => Some(path),
        Part::Text(_) => None,
    })
}

/// The text for this resource. `None` if a field is not set.
fn fill(parts: &[Part], resource: &Value) -> Option<String> {
    let piece = |part: &Part| match part {
        Part::Text(text) => Some(text.clone()),
        Part::Field(path) => path.get(resource).filter(|value| value.is_scalar()).map(Json::plain),
    };
    parts.iter().map(piece).collect()
}

impl Cast {
    fn apply(self, value: &Value) -> Value {
        match self {
            Self::Same => value.clone(),
            Self::ToText => value.plain().into(),
            Self::ToNumber => {
                value.as_str().and_then(|text| text.parse::<i64>().ok()).map_or_else(|| value.clone(), Into::into)
            }
        }
    }
}
