//! Where in a spec a field stands, as far as that says which child it is for.

use serde_json::Value;

use super::words;
use crate::object::{Id, Json};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Section {
    /// The telling words of each level that has any: `[[worker], [hot]]` for `spec.workerGroups[name=hot].template`.
    pub(crate) parts: Vec<Vec<String>>,
    /// Every word on the way.
    pub(crate) all: Vec<String>,
    /// The container that it is inside of.
    pub(crate) container: Option<String>,
}

impl Section {
    /// The section below a key that has these words.
    pub(crate) fn below(&self, key: &[String], resource: &Id) -> Self {
        let mut section = self.with_part(words::telling(key, resource));
        section.all.extend_from_slice(key);
        section
    }

    /// The section inside a list's item.
    pub(crate) fn inside(&self, item: &Value, resource: &Id) -> Self {
        self.with_part(name_of_item(item).map(|name| words::of_name(&name, resource)).unwrap_or_default())
    }

    fn with_part(&self, part: Vec<String>) -> Self {
        let mut section = self.clone();
        if !part.is_empty() {
            section.parts.push(part);
        }
        section
    }

    pub(crate) fn has_any(&self, list: &str) -> bool {
        words::has_any(&self.all, list)
    }

    /// Whether it names no component, and so may be meant for all.
    pub(crate) fn is_general(&self) -> bool {
        self.parts.is_empty() && self.container.is_none()
    }
}

/// What an item goes by: its `name`, `metadata.name`, `groupName` or `id`.
pub(crate) fn name_of_item(item: &Value) -> Option<String> {
    let by_group = item.entries().filter(|(key, _)| ["groupName", "poolName", "rackName"].contains(&key.as_str()));
    let mut names = [&item["name"], &item["metadata"]["name"]]
        .into_iter()
        .chain(by_group.map(|(_, name)| name))
        .chain([&item["id"]]);
    names.find(|name| name.is_scalar() && !name.is_blank()).map(Json::plain)
}
