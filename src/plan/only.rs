//! `--only KIND/NAME[:PATH]`.

use std::str::FromStr;

use crate::object::kinds::Catalog;
use crate::object::{Id, Path};

#[derive(Clone, Debug)]
pub struct Only {
    /// As it was typed.
    pub text: String,
    kind: String,
    name: String,
    pub path: Path,
}

impl Only {
    pub fn names(&self, id: &Id, catalog: &Catalog) -> bool {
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
        // An RBAC name may hold colons itself; it is then followed by one more, even with no path.
        let before_brackets = &rest[..rest.find('[').unwrap_or(rest.len())];
        let (name, path) = before_brackets.rfind(':').map_or((rest, ""), |colon| (&rest[..colon], &rest[colon + 1..]));
        let path = if path.is_empty() { Path::default() } else { path.parse()? };
        Ok(Self { text: text.into(), kind: kind.into(), name: name.into(), path })
    }
}
