//! Where files are known to hold every object of a kind. Anywhere else, an object that they lack is unknown.
//!
//! Example: a support bundle has the Deployments of `shop`, and says nothing of those of `billing`.

use std::collections::{HashMap, HashSet};

#[derive(Debug, Default)]
pub(crate) struct Collected {
    /// The namespaces that were read, by kind. A kind that is not here was read everywhere.
    namespaces: HashMap<String, HashSet<String>>,
    everywhere: HashSet<String>,
    /// The kinds of which a list goes on in a page that was not saved.
    cut_short: HashSet<String>,
}

impl Collected {
    /// Takes in one file. The tool that wrote the file is assumed to have read each of the `kinds` in each of the
    /// `namespaces`.
    pub(crate) fn add(&mut self, kinds: &HashSet<String>, namespaces: &HashSet<String>) {
        for kind in kinds {
            self.namespaces
                .entry(kind.clone())
                .or_default()
                .extend(namespaces.iter().cloned());
        }
    }

    pub(crate) fn add_everywhere(&mut self, kind: &str) {
        self.everywhere.insert(kind.into());
    }

    pub(crate) fn cut_short(&mut self, kind: &str) {
        self.cut_short.insert(kind.into());
    }

    pub(crate) fn covers(&self, kind: &str, namespace: &str) -> bool {
        let is_there = self
            .namespaces
            .get(kind)
            .is_none_or(|namespaces| namespaces.contains(namespace));
        !self.cut_short.contains(kind) && (is_there || namespace.is_empty() || self.everywhere.contains(kind))
    }
}
