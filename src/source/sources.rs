//! Asks every source in turn, and merges the answers.

use super::interface::{IndexNeeded, Source, SourceContext};
use super::merge::merge;
use crate::expected::expectations::Expectations;
use crate::object::kinds::Kind;
use crate::object::unread::Unchecked;
use crate::object::{Id, Object, Reason};

pub(crate) struct Sources<'a>(Vec<Box<dyn Source + 'a>>);

impl<'a> Sources<'a> {
    pub(super) fn new(sources: Vec<Box<dyn Source + 'a>>) -> Self {
        Self(sources)
    }

    /// For a scanner that only finds children.
    pub(crate) fn none() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn expect(&self, resource: &Object, context: &SourceContext) -> Result<Expectations, IndexNeeded> {
        let mut known = Expectations::default();
        for source in &self.0 {
            if source.is_needed(&known) {
                let answer = source.expect(resource, &known, context)?;
                merge(&mut known, answer);
            }
        }
        Ok(known)
    }

    /// Whether any source describes this kind with no search.
    pub(crate) fn describe(&self, kind: &Kind) -> bool {
        self.0.iter().any(|source| source.usual_children(kind).is_some())
    }

    /// The apiVersion and kind of each child that every resource of this kind has.
    pub(crate) fn usual_children(&self, kind: &Kind) -> Vec<(&str, &str)> {
        self.0
            .iter()
            .filter_map(|source| source.usual_children(kind))
            .flatten()
            .collect()
    }

    pub(crate) fn unused(&self, selected: &[&Id]) -> Vec<Unchecked> {
        self.0.iter().flat_map(|source| source.unused(selected)).collect()
    }

    pub(crate) fn known_resources(&self) -> Vec<(Id, Reason)> {
        self.0.iter().flat_map(|source| source.known_resources()).collect()
    }
}
