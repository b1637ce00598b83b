//! Rules that accept a difference, from profiles and from `--ignore`.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::object::kinds::Catalog;
use crate::object::path::split_kind;
use crate::object::{Explanation, Id, Path};

#[derive(Clone, Debug, Default)]
pub(crate) struct Rule {
    /// Any of kubectl's names for a kind.
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    /// The empty path covers the whole object, and its absence.
    pub path: Path,
    pub reason: String,
    /// The last day, in UTC, on which the rule holds.
    pub until: Option<Date>,
    /// True if the rule has a `when`. Its field is then listed under `ignored` even without `-v`.
    pub is_conditional: bool,
}

impl Rule {
    /// Parses `[KIND:]PATH`.
    pub(crate) fn from_flag(text: &str) -> Result<Self, String> {
        let (kind, path) = split_kind(text);
        let path = if kind.is_some() && path.is_empty() { Path::default() } else { path.parse()? };
        Ok(Self { kind: kind.map(Into::into), path, reason: format!("--ignore {text}"), ..Self::default() })
    }

    pub(crate) fn for_object(id: &Id, path: Path, reason: String) -> Self {
        Self {
            kind: Some(id.kind.clone()),
            namespace: Some(id.namespace.clone()),
            name: Some(id.name.clone()),
            path,
            reason,
            ..Self::default()
        }
    }

    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| now.to_zoned(TimeZone::UTC).date() > until)
    }

    pub(crate) fn is_for(&self, id: &Id, catalog: &Catalog) -> bool {
        self.kind.as_ref().is_none_or(|word| catalog.is_name_of(word, id))
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == id.namespace)
            && self.name.as_ref().is_none_or(|name| *name == id.name)
    }
}

impl Explanation for Rule {}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.until {
            Some(until) => write!(f, "{} (until {until})", self.reason),
            None => f.write_str(&self.reason),
        }
    }
}
