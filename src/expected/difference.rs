//! One place where a live object is not as expected.

use serde_json::Value;

use crate::object::Path;
use crate::object::edit::Edit;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mismatch {
    /// The desired object gives a value, and the live one has another or none.
    Value,
    /// The live object has what the desired one lacks or leaves to a default.
    Extra,
    Order,
}

/// One difference between a live object and its description. The values are not masked.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub path: Path,
    pub mismatch: Mismatch,
    pub live: Option<Value>,
    pub desired: Option<Value>,
    /// The edit that removes the difference, and then those for the fields that must change along with it.
    pub edits: Vec<Edit>,
    /// For a list item whose key seems to have changed, such as a renumbered port: the item under its other key.
    pub counterpart: Option<Path>,
    /// Whether the difference is a new item or key in a list or an atomic map that the desired object gives.
    pub extends_desired: bool,
}

impl Difference {
    pub(crate) fn new(
        path: Path,
        mismatch: Mismatch,
        live: Option<Value>,
        desired: Option<Value>,
        edits: Vec<Edit>,
    ) -> Self {
        Self {
            path,
            mismatch,
            live,
            desired,
            edits,
            counterpart: None,
            extends_desired: false,
        }
    }

    /// Asks for another value in place of the desired one.
    pub(crate) fn set_desired(&mut self, value: Value) {
        self.edits[0] = Edit::Set(self.path.clone(), value.clone());
        self.desired = Some(value);
    }
}
