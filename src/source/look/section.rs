//! Where in a spec a field stands, as far as that says which child the field is for.

use crate::convention::vocabulary;
use crate::object::Id;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Section {
    /// The words that name a component, for each level that has any: `[[worker], [hot]]` for
    /// `spec.workerGroups[name=hot].template`.
    pub parts: Vec<Vec<String>>,
    /// The words of every key on the way to the field.
    pub all: Vec<String>,
    /// The name of the container that the field is in.
    pub container: Option<String>,
}

impl Section {
    /// The section below a key that has these words.
    pub(crate) fn below(&self, key: &[String], resource: &Id) -> Self {
        let mut section = self.with_part(vocabulary::telling(key, resource));
        section.all.extend_from_slice(key);
        section
    }

    pub(crate) fn with_part(&self, part: Vec<String>) -> Self {
        let mut section = self.clone();
        if !part.is_empty() {
            section.parts.push(part);
        }
        section
    }

    /// Whether the section names no component, and so may be meant for all of them.
    pub(crate) fn is_general(&self) -> bool {
        self.parts.is_empty() && self.container.is_none()
    }
}
