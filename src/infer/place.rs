//! One place in a child, beside the same place in other samples of that child.

use serde_json::Value;

use super::name::NameWords;
use super::node::{Part, fill};
use super::text::{self, TextKind};
use crate::object::{Json, Path, Segment};
use crate::schema::{Shape, normal};

/// The same place in another sample.
#[derive(Clone, Copy)]
pub(crate) struct Peer<'a> {
    pub resource: &'a Value,
    pub value: Option<&'a Value>,
}

#[derive(Clone)]
pub(crate) struct Place<'a> {
    pub resource: &'a Value,
    pub path: Path,
    pub name: NameWords,
    pub shape: &'a Shape,
    pub value: &'a Value,
    pub peers: Vec<Peer<'a>>,
    /// Whether the server would put this value here by itself.
    pub is_default: bool,
    /// Whether this place is the key of its list item, which the item cannot do without.
    pub is_key: bool,
    /// The container that this place is in, unless that is the pod's first container.
    pub sidecar: Option<Path>,
}

impl<'a> Place<'a> {
    pub(crate) fn root(
        resource: &'a Value,
        kind: &str,
        shape: &'a Shape,
        value: &'a Value,
        peers: Vec<Peer<'a>>,
    ) -> Self {
        let name = NameWords::default().then(kind);
        Self {
            resource,
            path: Path::default(),
            name,
            shape,
            value,
            peers,
            is_default: false,
            is_key: false,
            sidecar: None,
        }
    }

    /// The places of this value's fields, or of its items.
    pub(crate) fn below(&self) -> Vec<Self> {
        let fields = self.value.entries().map(|(key, value)| self.field(key, value));
        fields
            .chain((0..self.value.items().len()).map(|index| self.item(index)))
            .collect()
    }

    /// A map's key or an item's name, with the resource's own name as a variable: `shop-data` is `${name}-data`.
    pub(crate) fn key_parts(&self, key: &str) -> Vec<Part> {
        let is_qualified = key.contains('/');
        let matches = if is_qualified {
            Vec::new()
        } else {
            text::identities(key, self.resource, TextKind::Name, &NameWords::default())
        };
        text::parts(key, matches)
    }

    fn peers_below(&self, find: impl Fn(&'a Value, &'a Value) -> Option<&'a Value>) -> Vec<Peer<'a>> {
        let below = |peer: &Peer<'a>| Peer {
            value: peer.value.and_then(|value| find(value, peer.resource)),
            ..*peer
        };
        self.peers.iter().map(below).collect()
    }

    fn field(&self, key: &str, value: &'a Value) -> Self {
        // An item's name is not part of the name of its own `name` field.
        let holder = if key == "name" && self.path.is_item() {
            NameWords::of(&self.path.parent())
        } else {
            self.name.clone()
        };
        let peers = self.peers_below(|map, resource| match self.shape {
            Shape::Struct(_) => map.get(key),
            _ => map.get(fill(&self.key_parts(key), resource)?),
        });
        Self {
            resource: self.resource,
            path: self.path.field(key),
            name: holder.then(key.rsplit('/').next().unwrap_or_default()),
            shape: self.shape.field(key),
            value,
            peers,
            is_default: normal::is_default(self.shape, self.value, key),
            is_key: matches!(self.path.0.last(), Some(Segment::Keyed(keys)) if keys.iter().any(|(name, _)| name == key)),
            sidecar: self.sidecar.clone(),
        }
    }

    fn item(&self, index: usize) -> Self {
        let list = self.value.items();
        let value = &list[index];
        let path = self.path.join(self.shape.segment_for(index, value));
        // In `[--level, warn]` the flag names the word after it.
        let previous = index.checked_sub(1).map(|before| list[before].text());
        let flag = previous.filter(|word| word.starts_with('-') && !word.contains('='));

        let mut sidecar = self.sidecar.clone();
        let holder = self.path.last_field();
        if sidecar.is_none() && (holder == "initContainers" || (holder == "containers" && index > 0)) {
            sidecar = Some(path.clone());
        }
        Self {
            resource: self.resource,
            path,
            name: self
                .name
                .clone()
                .then(flag.or(value["name"].as_str()).unwrap_or_default()),
            shape: self.shape.item(),
            value,
            peers: self.peers_below(|other, resource| self.same_item(index, other, resource)),
            is_default: false,
            is_key: false,
            sidecar,
        }
    }

    /// The counterpart of the item at `index` in another sample's list: found by name, else by key, else by position.
    fn same_item(&self, index: usize, other: &'a Value, resource: &Value) -> Option<&'a Value> {
        let item = &self.value[index];
        if let Some(name) = item["name"]
            .as_str()
            .and_then(|name| fill(&self.key_parts(name), resource))
            && let Some(found) = other.items().iter().find(|other| other["name"] == name)
        {
            return Some(found);
        }
        if let segment @ Segment::Keyed(_) = self.shape.segment_for(index, item)
            && let Some(found) = segment.get(other)
        {
            return Some(found);
        }
        let is_aligned = other.items().len() == self.value.items().len() && !item["name"].is_string();
        if is_aligned { other.get(index) } else { None }
    }
}
