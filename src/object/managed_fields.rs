//! `metadata.managedFields`: who wrote each field.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::json::Json;
use super::path::{Path, Segment};

/// The field manager that repairs are written under, until they are handed back.
pub(crate) const OUR_MANAGER: &str = "kubectl-drift";

/// The server's own name for the manager of fields whose writer it never knew.
pub(crate) const UNKNOWN_MANAGER: &str = "before-first-apply";

/// A FieldsV1 tree. Keys keep their `f:`, `k:`, `v:` or `i:` prefix.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct FieldSet {
    /// Whether this very node is owned, and not only something below it.
    pub member: bool,
    children: BTreeMap<String, FieldSet>,
}

impl FieldSet {
    pub(crate) fn parse(fields: &Value) -> Self {
        let mut set = Self::parse_node(fields);
        set.member = false;
        set
    }

    fn parse_node(fields: &Value) -> Self {
        let children: BTreeMap<_, _> = fields
            .entries()
            .filter(|(key, _)| *key != ".")
            .map(|(key, inner)| (key.clone(), Self::parse_node(inner)))
            .collect();
        Self {
            member: children.is_empty() || fields.get(".").is_some(),
            children,
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        let mut map: Map<_, _> = self
            .children
            .iter()
            .map(|(key, inner)| (key.clone(), inner.to_json()))
            .collect();
        if self.member && !map.is_empty() {
            map.insert(".".into(), json!({}));
        }
        map.into()
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.member && self.children.is_empty()
    }

    pub(crate) fn is_leaf(&self) -> bool {
        self.children.is_empty()
    }

    pub(crate) fn leaves(&self) -> usize {
        self.children
            .values()
            .map(Self::leaves)
            .sum::<usize>()
            .max(usize::from(self.member))
    }

    /// The plain fields directly below this node.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.children
            .iter()
            .filter_map(|(key, inner)| Some((key.strip_prefix("f:")?, inner)))
    }

    fn key_for(&self, segment: &Segment, parent: &Value) -> Option<&String> {
        if let Segment::Field(name) = segment {
            return self.children.get_key_value(&format!("f:{name}")).map(|(key, _)| key);
        }
        let index = segment.position(parent)?;
        let item = &parent[index];
        self.children.keys().find(|key| {
            let parsed = |text: &str| serde_json::from_str::<Value>(text).ok();
            match key.split_once(':') {
                Some(("k", keys)) => parsed(keys).is_some_and(|keys| {
                    // The server spells out a key that the item leaves to its default.
                    let is_keyless = keys.entries().all(|(key, _)| item.get(key).is_none());
                    let fits = |(key, value): (&String, &Value)| {
                        item.get(key).map_or(!is_keyless || value == "", |has| has == value)
                    };
                    item.is_object() && !keys.is_blank() && keys.entries().all(fits)
                }),
                Some(("v", value)) => parsed(value).as_ref() == Some(item),
                Some(("i", position)) => position.parse() == Ok(index),
                _ => false,
            }
        })
    }

    /// The node at `path`, where list items are found in `object`.
    pub(crate) fn at(&self, path: &Path, object: &Value) -> Option<&Self> {
        let mut set = self;
        let mut value = object;
        for segment in &path.0 {
            set = &set.children[set.key_for(segment, value)?];
            value = segment.get(value).unwrap_or(&Value::Null);
        }
        Some(set)
    }

    /// What this set owns in `object` and `others` does not: whole list items, and otherwise single fields.
    pub(crate) fn sole_paths(&self, others: &Self, object: &Value) -> Vec<Path> {
        let mut found = Vec::new();
        self.collect_sole(Some(others), object, &Path::default(), &mut found);
        found.retain(|path| {
            let is_content = ["metadata.labels", "metadata.annotations"]
                .iter()
                .any(|map| path.is_under(map));
            !path.is_under("status") && (is_content || !path.is_under("metadata"))
        });
        found
    }

    fn collect_sole(&self, others: Option<&Self>, value: &Value, path: &Path, found: &mut Vec<Path>) {
        let fields = value
            .entries()
            .map(|(name, inner)| (Segment::Field(name.clone()), inner));
        let items = value
            .items()
            .iter()
            .enumerate()
            .map(|(index, item)| (Segment::Index(index), item));
        for (segment, inner) in fields.chain(items) {
            let Some(key) = self.key_for(&segment, value) else {
                continue;
            };
            let owned = &self.children[key];
            let shared = others.and_then(|others| others.children.get(key));
            let names = key
                .strip_prefix("k:")
                .and_then(|keys| serde_json::from_str::<Value>(keys).ok());
            let names: Option<Vec<String>> = names.map(|keys| keys.entries().map(|(name, _)| name.clone()).collect());
            let given = names
                .as_ref()
                .filter(|names| names.iter().any(|name| inner.get(name).is_some()));
            let path = path.join(given.map_or(segment, |names| Segment::key_of(inner, names)));
            if shared.is_none() && (owned.is_leaf() || (owned.member && names.is_some())) {
                found.push(path);
            } else {
                owned.collect_sole(shared, inner, &path, found);
            }
        }
    }

    /// Removes what lies at and below `path`.
    pub(crate) fn remove(&mut self, path: &[Segment], object: &Value) {
        let Some((segment, rest)) = path.split_first() else {
            return *self = Self::default();
        };
        let Some(key) = self.key_for(segment, object).cloned() else {
            return;
        };
        if let Some(child) = self.children.get_mut(&key) {
            child.remove(rest, segment.get(object).unwrap_or(&Value::Null));
        }
        self.children.retain(|_, child| !child.is_empty());
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.member |= other.member;
        for (key, inner) in &other.children {
            self.children.entry(key.clone()).or_default().merge(inner);
        }
    }

    /// The members of this set that are in `other` too.
    pub(crate) fn intersection(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }

    /// The members of this set that are not in `other`.
    pub(crate) fn without(&self, other: &Self) -> Self {
        let mut children = BTreeMap::new();
        for (key, inner) in &self.children {
            let rest = other
                .children
                .get(key)
                .map_or_else(|| inner.clone(), |theirs| inner.without(theirs));
            if !rest.is_empty() {
                children.insert(key.clone(), rest);
            }
        }
        Self {
            member: self.member && !other.member,
            children,
        }
    }
}

/// One item of `managedFields`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Entry {
    pub manager: String,
    /// Whether the manager writes by server-side apply, and not by update.
    pub applies: bool,
    pub subresource: String,
    pub api_version: String,
    /// The manager's last real change to any of its fields.
    pub time: Option<Timestamp>,
    pub fields: FieldSet,
}

impl Entry {
    pub(crate) fn parse(entry: &Value) -> Self {
        Self {
            manager: entry["manager"].text().into(),
            applies: entry["operation"] == "Apply",
            subresource: entry["subresource"].text().into(),
            api_version: entry["apiVersion"].text().into(),
            time: entry["time"].time(),
            fields: FieldSet::parse(&entry["fieldsV1"]),
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        let mut entry = json!({
            "manager": self.manager,
            "operation": if self.applies { "Apply" } else { "Update" },
            "apiVersion": self.api_version,
            "fieldsType": "FieldsV1",
            "fieldsV1": self.fields.to_json(),
        });
        if let Some(time) = self.time {
            entry["time"] = json!(time);
        }
        if !self.subresource.is_empty() {
            entry["subresource"] = json!(self.subresource);
        }
        entry
    }

    /// What these entries own between them.
    pub(crate) fn union<'a>(entries: impl IntoIterator<Item = &'a Self>) -> FieldSet {
        let mut all = FieldSet::default();
        entries.into_iter().for_each(|entry| all.merge(&entry.fields));
        all
    }

    pub(crate) fn is_ours(&self) -> bool {
        self.manager == OUR_MANAGER
    }

    pub(crate) fn is_on_status(&self) -> bool {
        self.subresource == "status"
    }

    pub(crate) fn owns(&self, path: &Path, object: &Value) -> bool {
        self.fields.at(path, object).is_some()
    }

    /// Whether the entry owns `status.conditions` as one atomic list, and not condition by condition.
    pub(crate) fn owns_conditions_as_one(&self, resource: &Value) -> bool {
        let list = self.fields.at(&Path::dotted("status.conditions"), resource);
        list.is_some_and(FieldSet::is_leaf) && !resource["status"]["conditions"].is_blank()
    }

    /// Whether the entry's manager looks after this custom resource as an operator does, by writing the status or a
    /// finalizer.
    pub(crate) fn manages(&self, resource: &Value) -> bool {
        self.is_on_status() || self.owns(&Path::dotted("metadata.finalizers"), resource)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_found_by_key_value_and_position() {
        let fields = json!({
            "f:ports": {r#"k:{"port":53,"protocol":"UDP"}"#: {".": {}, "f:name": {}}},
            "f:tags": {r#"v:"b""#: {}},
            "f:old": {"i:0": {}},
        });
        let object = json!({"ports": [{"port": 53, "protocol": "TCP"}, {"port": 53, "protocol": "UDP"}], "tags": ["a", "b"], "old": [1]});
        let set = FieldSet::parse(&fields);
        let owns = |path: &str| set.at(&path.parse().unwrap(), &object).is_some();
        assert!(
            ["ports[1].name", "ports[port=53,protocol=UDP]", "tags[1]", "old[0]"]
                .into_iter()
                .all(owns)
        );
        assert!(!["ports[0]", "ports[1].port", "tags[0]", "other"].into_iter().any(owns));
        assert_eq!(set.to_json(), fields);
    }

    #[test]
    fn an_item_with_no_key_is_found_under_the_empty_one() {
        let set = FieldSet::parse(&json!({"f:p": {r#"k:{"name":""}"#: {}}}));
        let paths = set.sole_paths(&FieldSet::default(), &json!({"p": [{"name": "pull"}, {}]}));
        assert_eq!(paths, ["p[1]".parse().unwrap()]);
    }

    #[test]
    fn an_item_with_none_of_the_keys_is_not_the_keyed_item() {
        let set = FieldSet::parse(&json!({"f:p": {r#"k:{"a":1}"#: {}, "k:{}": {}}}));
        let paths = set.sole_paths(&FieldSet::default(), &json!({"p": [2, {"b": 1}, {"a": 1}]}));
        assert_eq!(paths, ["p[a=1]".parse().unwrap()]);
    }

    #[test]
    fn a_set_splits_and_merges_back() {
        let all = FieldSet::parse(&json!({"f:a": {".": {}, "f:x": {}, "f:y": {}}, "f:b": {}}));
        let some = FieldSet::parse(&json!({"f:a": {"f:x": {}}, "f:c": {}}));
        let mut inside = all.intersection(&some);
        let outside = all.without(&some);
        assert_eq!(inside.to_json(), json!({"f:a": {"f:x": {}}}));
        assert_eq!(outside.to_json(), json!({"f:a": {".": {}, "f:y": {}}, "f:b": {}}));
        inside.merge(&outside);
        assert_eq!(inside, all);
    }
}
