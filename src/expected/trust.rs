//! How sure a source is of each field of a child.

use serde_json::Value;

use crate::object::Path;
use crate::object::withheld::Withheld;

/// How sure a source is of a value, from the least sure to the most. There is no default, so a new source has to
/// choose.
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
    /// The operator itself built the value from the present spec, on another cluster.
    Rebuilt,
    /// A person wrote the value down, in a profile.
    Declared,
}

/// What the comparison and the repair policy ask of a source.
impl Trust {
    /// Whether the source's values are what the operator would send for the present spec, before admission changes
    /// them.
    pub(crate) fn knows_present_spec(self) -> bool {
        self >= Self::Rebuilt
    }

    /// Whether the spec fields that the source names are known to give the value, and are not merely found inside the
    /// value.
    pub(crate) fn is_tie_certain(self) -> bool {
        self != Self::Rebuilt
    }

    /// Whether a field that the source has, and the live child lacks, must once have been in the live child.
    pub(crate) fn shows_removals(self) -> bool {
        self != Self::Rebuilt
    }

    /// Whether `fix --only` can turn the source's suspicion into a finding. That needs a value that comes from the
    /// present spec.
    pub(crate) fn can_be_confirmed(self) -> bool {
        matches!(self, Self::Guessed | Self::Rebuilt)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FieldTrust {
    /// The trust in values that depend on no spec field, and in the child's existence.
    pub constants: Trust,
    /// The trust in values that depend on a spec field.
    pub from_spec: Trust,
    /// Fields that are less sure than the rest.
    pub exceptions: Vec<(Path, Trust)>,
    /// The values for which the source has only a placeholder.
    pub withheld: Withheld,
}

impl FieldTrust {
    /// The lowest trust in anything at or below `path`. `desired` is the value that would be written there, and `objects`
    /// are consulted for list items.
    pub(crate) fn at(&self, path: &Path, inputs: &[Path], desired: Option<&Value>, objects: &[&Value]) -> Trust {
        if desired.is_some_and(|value| self.withheld.affects(value)) {
            return Trust::Withheld;
        }
        let usual = if inputs.is_empty() {
            self.constants
        } else {
            self.from_spec
        };
        let exceptions = self.exceptions.iter().filter(|(field, _)| field.touches(path, objects));
        exceptions.map(|(_, lower)| *lower).fold(usual, Trust::min)
    }

    /// The same trust in every field.
    pub(crate) fn all(trust: Trust) -> Self {
        Self {
            constants: trust,
            from_spec: trust,
            exceptions: Vec::new(),
            withheld: Withheld::default(),
        }
    }
}
