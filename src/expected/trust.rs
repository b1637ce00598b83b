//! How sure a source is of each field of a child.

use crate::object::Path;
use crate::object::withheld::Withheld;

/// From the least sure to the most. There is no default, so a new source has to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trust {
    /// The source does not have the value. It is never written.
    Withheld,
    /// The value is only likely. It is written only when `--only` names it.
    Guessed,
    /// Worked out from examples of what the operator does.
    Inferred,
    /// Copied from what was once written.
    Recorded,
    /// A person wrote down that it must be so.
    Declared,
}

#[derive(Clone, Debug)]
pub(crate) struct FieldTrust {
    /// For values that depend on no spec field, and for the child's existence.
    pub constants: Trust,
    /// For values that depend on a spec field.
    pub from_spec: Trust,
    /// Fields that are less sure than the rest.
    pub exceptions: Vec<(Path, Trust)>,
    /// The values for which the source has only a placeholder.
    pub withheld: Withheld,
}

impl FieldTrust {
    /// The same trust in every field.
    pub(crate) fn all(trust: Trust) -> Self {
        Self { constants: trust, from_spec: trust, exceptions: Vec::new(), withheld: Withheld::default() }
    }
}
