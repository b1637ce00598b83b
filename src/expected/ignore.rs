//! Rules that accept a difference, from profiles, the config file and `--ignore`.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::pin::Pin;
use crate::expected::pin::DesiredPin;
use crate::object::kinds::Catalog;
use crate::object::path::split_kind;
use crate::object::{Explanation, Id, Path, text};

#[derive(Clone, Debug, Default)]
pub(crate) struct Rule {
    /// Any of kubectl's names for a kind, or several with commas between them.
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
    /// True if the rule covers only some of what lies below its path, and it is not known which. A difference there
    /// is a suspicion.
    pub is_uncertain: bool,
    /// Limits the rule to the findings of this resource, given as `KIND/NAME`.
    pub resource: Option<String>,
    /// Limits the rule to findings of this type.
    pub finding_type: Option<String>,
    /// Limits the rule to exactly its path, and to the time that the live field holds the pinned value.
    pub pin: Option<Pin>,
    /// Limits the rule to the time that the desired value is the pinned one.
    pub desired: Option<DesiredPin>,
    /// Limits the rule to the object with this uid. If the object is missing, its resource must have this uid.
    pub uid: Option<String>,
    /// Set once the rule has covered something. Clones of the rule share the flag.
    pub was_used: Arc<AtomicBool>,
}

/// What an entry in another tool's ignore list covers.
pub(crate) enum Covered {
    All(Path),
    /// Some of what lies below the path. The entry cannot be evaluated any further.
    Part(Path),
}

impl Rule {
    /// Parses `[KIND:]PATH`.
    pub(crate) fn from_flag(text: &str) -> Result<Self, String> {
        let (kind, path) = split_kind(text);
        let path = if kind.is_some() && path.is_empty() {
            Path::default()
        } else {
            path.parse()?
        };
        Ok(Self {
            kind: kind.map(Into::into),
            path,
            reason: format!("--ignore {text}"),
            ..Self::default()
        })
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
        self.until
            .is_some_and(|until| now.to_zoned(TimeZone::UTC).date() > until)
    }

    pub(crate) fn is_for(&self, id: &Id, catalog: &Catalog) -> bool {
        self.name.as_ref().is_none_or(|name| text::fits(name, &id.name))
            && self
                .namespace
                .as_ref()
                .is_none_or(|namespace| text::fits(namespace, &id.namespace))
            && self
                .kind
                .as_ref()
                .is_none_or(|words| words.split(',').any(|word| catalog.is_name_of(word, id)))
    }

    pub(crate) fn is_under(&self, resource: &Id, catalog: &Catalog) -> bool {
        let Some((kind, name)) = self.resource.as_ref().and_then(|text| text.split_once('/')) else {
            return true;
        };
        text::fits(name, &resource.name) && catalog.is_name_of(kind, resource)
    }

    /// Whether the rule covers all that lies at or below its path, whatever is wrong there.
    pub(crate) fn is_blanket(&self) -> bool {
        self.pin.is_none() && self.finding_type.is_none() && self.desired.is_none() && self.uid.is_none()
    }

    pub(crate) fn mark_used(&self) -> &Self {
        self.was_used.store(true, Ordering::Relaxed);
        self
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
