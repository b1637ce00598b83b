//! The names that an operator made up for one resource's twin, and the masking of all that it made up.

use std::collections::{BTreeSet, HashSet};

use aho_corasick::AhoCorasick;
use serde_json::{Value, json};

use crate::object::{Id, Json, Object};
use crate::twin::stability;

pub(super) struct MadeUp<'a> {
    ids: HashSet<&'a Id>,
    names: Vec<&'a str>,
    /// Finds all the names in one pass. Without a finder, each name is looked for in turn.
    finder: Option<AhoCorasick>,
    /// What a person asked for, as JSON text.
    spec: String,
}

impl<'a> MadeUp<'a> {
    /// `ids` are the twin's children whose names are made up, or hold a hash that says nothing of the spec.
    pub(super) fn new(ids: Vec<&'a Id>, built_for: &Object) -> Self {
        let names: Vec<&str> = ids.iter().map(|id| id.name.as_str()).collect();
        let spec = json!([
            built_for["spec"],
            built_for.labels(),
            built_for.name(),
            built_for.namespace()
        ]);
        Self {
            ids: ids.into_iter().collect(),
            finder: if names.len() > 1 {
                AhoCorasick::new(&names).ok()
            } else {
                None
            },
            names,
            spec: spec.to_string(),
        }
    }

    pub(super) fn has_name_of(&self, child: &Id) -> bool {
        self.ids.contains(child)
    }

    pub(super) fn mask(&self, content: &mut Value) {
        let names = self.names_to_mask(content);
        stability::mask_made_up(content, "", &names, &self.spec);
    }

    fn names_to_mask(&self, content: &Value) -> Vec<&'a str> {
        let Some(finder) = &self.finder else {
            return self.names.clone();
        };
        let mut positions = BTreeSet::new();
        for scalar in content.scalars() {
            let found = finder.find_overlapping_iter(scalar.text());
            positions.extend(found.map(|name| name.pattern().as_usize()));
        }
        positions.into_iter().map(|position| self.names[position]).collect()
    }
}
