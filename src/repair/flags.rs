//! What the user has asked `fix` to do, and to what.

use std::str::FromStr;

use serde_json::Value;

use super::policy::Gate;
use crate::check::finding::Finding;
use crate::expected::ignore::Rule;
use crate::object::kinds::Catalog;
use crate::object::{Id, Path};

#[derive(Clone, Debug, Default)]
pub(crate) struct RepairFlags {
    pub only: Vec<Only>,
    /// The repairs that the user agreed to at a prompt. They open gates as `--only` does, but do not narrow the
    /// selection.
    pub agreed: Vec<Only>,
    pub restart_pods: bool,
    pub recreate: bool,
    pub prune: bool,
    pub nudge: bool,
    pub remove_finalizers: Vec<String>,
    pub release_status: Vec<String>,
}

/// `--only KIND/NAME[:PATH]`.
#[derive(Clone, Debug)]
pub(crate) struct Only {
    /// The flag's value, as the user typed it.
    pub text: String,
    kind: String,
    name: String,
    path: Path,
}

/// The flags, as they apply to one resource.
pub(crate) struct Asked<'a> {
    pub flags: &'a RepairFlags,
    pub resource: &'a Id,
    pub catalog: &'a Catalog,
}

impl Asked<'_> {
    fn naming(&self, id: &Id) -> impl Iterator<Item = &Only> {
        self.flags.only.iter().filter(move |only| only.names(id, self.catalog))
    }

    fn selects_everything(&self) -> bool {
        self.flags.only.is_empty() || self.naming(self.resource).any(|only| only.path.is_empty())
    }

    /// Whether `--only` lets anything about this object through.
    pub(crate) fn selects_object(&self, id: &Id) -> bool {
        self.selects_everything() || self.naming(id).next().is_some()
    }

    /// Whether `--only` lets this finding through. `objects` are consulted for list items.
    pub(crate) fn selects(&self, finding: &Finding, objects: &[&Value]) -> bool {
        self.selects_everything()
            || self
                .naming(&finding.object)
                .any(|only| only.path.covers(&finding.path, objects))
    }

    /// Whether `--only` names what the gate asks for. If the gate asks for a field, naming a parent of the field is not
    /// enough.
    pub(crate) fn opens(&self, gate: &Gate, finding: &Finding, objects: &[&Value]) -> bool {
        let agreed = self
            .flags
            .agreed
            .iter()
            .filter(|only| only.names(&gate.object, self.catalog));
        self.naming(&gate.object).chain(agreed).any(|only| match &gate.field {
            Some(field) => only.path.names(field, objects),
            None => only.path.covers(&finding.path, objects),
        })
    }
}

impl Only {
    /// An `--only` that names just this finding.
    pub(crate) fn of(Finding { object, path, .. }: &Finding) -> Self {
        Self {
            text: String::new(),
            kind: object.kind.clone(),
            name: object.name.clone(),
            path: path.clone(),
        }
    }

    pub(crate) fn covers(&self, finding: &Finding, catalog: &Catalog) -> bool {
        self.names(&finding.object, catalog) && self.path.covers(&finding.path, &[])
    }

    pub(crate) fn has_path(&self) -> bool {
        !self.path.is_empty()
    }

    /// Whether this `--only` names the whole object `id`.
    pub(crate) fn is_all_of(&self, id: &Id, catalog: &Catalog) -> bool {
        self.path.is_empty() && self.names(id, catalog)
    }

    pub(crate) fn as_rule(&self) -> Rule {
        Rule {
            kind: Some(self.kind.clone()),
            name: Some(self.name.clone()),
            path: self.path.clone(),
            ..Rule::default()
        }
    }

    pub(crate) fn names(&self, id: &Id, catalog: &Catalog) -> bool {
        catalog.is_name_of(&self.kind, id) && self.name == id.name
    }
}

impl FromStr for Only {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, rest) = text
            .split_once('/')
            .filter(|(kind, rest)| !kind.is_empty() && !rest.is_empty())
            .ok_or("expected KIND/NAME or KIND/NAME:PATH")?;
        let (name, path) = split_name(rest);
        let path = if path.is_empty() {
            Path::default()
        } else {
            path.parse()?
        };
        Ok(Self {
            text: text.into(),
            kind: kind.into(),
            name: name.into(),
            path,
        })
    }
}

/// Splits `NAME[:PATH]`. An RBAC name may contain colons and brackets, and a path may have colons inside its brackets.
/// A name with a colon is followed by one more colon, even if no path follows.
fn split_name(text: &str) -> (&str, &str) {
    if let Some(name) = text.strip_suffix(':') {
        return (name, "");
    }
    let Some(first_colon) = text.find(':') else {
        return (text, "");
    };
    let bracket = text[first_colon..].find('[').map_or(text.len(), |at| first_colon + at);
    let colon = text[..bracket].rfind(':').unwrap_or(first_colon);
    (&text[..colon], &text[colon + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_have_colons_and_brackets() {
        for (text, name, path) in [
            ("role/reader", "reader", ""),
            ("role/system:reader:", "system:reader", ""),
            ("role/system:reader:rules[name=a:b]", "system:reader", "rules[name=a:b]"),
            ("role/[po:rules[0]", "[po", "rules[0]"),
            ("role/team[a]:reader:rules", "team[a]:reader", "rules"),
            ("role/system:team[a]:", "system:team[a]", ""),
        ] {
            let only: Only = text.parse().unwrap();
            assert_eq!((&*only.name, &*only.path.to_string()), (name, path), "{text}");
        }
    }
}
