//! A file in a folder that could not be used. An object that it may have held is unknown, and not absent.

use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub(crate) struct Skipped {
    pub file: String,
    pub why: String,
    /// The names of the objects that the file may have held. `None` if the file could not be read, and so may have held
    /// any object.
    pub names: Option<BTreeSet<String>>,
}

impl Skipped {
    pub(crate) fn may_hold(&self, name: &str) -> bool {
        self.names.as_ref().is_none_or(|names| names.contains(name))
    }
}
