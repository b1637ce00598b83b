//! A YAML tree that remembers its lines, for messages about a file that a person wrote.

use std::fmt;

use anyhow::Result;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::read::Text;
use super::syntax;

#[derive(Clone, Debug)]
pub(crate) struct Located {
    pub line: u64,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Scalar(Value),
    List(Vec<Located>),
    Map(Vec<Pair>),
}

#[derive(Clone, Debug)]
pub(crate) struct Pair {
    pub key: String,
    pub line: u64,
    pub value: Located,
}

/// Each document that is not empty.
pub(crate) fn documents(file: &Text) -> Result<Vec<Located>> {
    let mut documents: Vec<Located> = syntax::yaml(file)?;
    documents.retain(|node| !node.is_null());
    Ok(documents)
}

impl Located {
    pub(crate) fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Value::Null))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        match &self.content {
            Content::Map(pairs) => pairs
                .iter()
                .find(|pair| pair.key == key)
                .map(|pair| &pair.value)
                .filter(|node| !node.is_null()),
            _ => None,
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(pairs) => pairs
                .iter()
                .map(|pair| (pair.key.clone(), pair.value.to_json()))
                .collect(),
        }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(value) => value.as_str(),
            _ => None,
        }
    }
}

impl<'de> Deserialize<'de> for Located {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<Content>::deserialize(deserializer)?;
        Ok(Self {
            line: spanned.defined.line(),
            content: spanned.value,
        })
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

fn scalar<E>(value: impl Into<Value>) -> Result<Content, E> {
    let mut value = value.into();
    super::packed::whole_numbers(&mut value);
    Ok(Content::Scalar(value))
}

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Content, E> {
        scalar(())
    }

    fn visit_none<E>(self) -> Result<Content, E> {
        scalar(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Content, E> {
        scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Content, E> {
        scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Content, E> {
        scalar(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Content, E> {
        scalar(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<Content, E> {
        scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Content::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Content, A::Error> {
        let mut pairs = Vec::new();
        while let Some((key, value)) = access.next_entry::<Spanned<String>, Located>()? {
            pairs.push(Pair {
                line: key.defined.line(),
                key: key.value,
                value,
            });
        }
        Ok(Content::Map(pairs))
    }
}
