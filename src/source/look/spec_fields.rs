//! Finds the parts of a spec that stand for one of Kubernetes' own fields.
//!
//! Example: `spec.query.nodeSelector` stands for the `nodeSelector` of the pods of `query`.

use std::collections::HashSet;

use serde_json::Value;

use super::family::Family;
use super::section::Section;
use crate::convention::fields::{Key, Meaning, Topic};
use crate::convention::names;
use crate::convention::switches::is_switched_off;
use crate::convention::vocabulary::{CONTAINERS, ELSEWHERE, component_words};
use crate::object::path::with_segments;
use crate::object::{Json, Object, Path};

pub(crate) struct SpecField {
    /// The field's path in the resource.
    pub from: Path,
    pub section: Section,
    pub meaning: Meaning,
}

impl SpecField {
    pub(crate) fn text(&self) -> &str {
        self.meaning.value.text()
    }
}

/// The fields at and below `root`, which is the spec or a part of it.
pub(crate) fn of(family: &Family, root: &Path) -> Vec<SpecField> {
    let resource = family.resource;
    let workloads = family.workloads().into_iter();
    let child_words = workloads
        .flat_map(|workload| names::words_in(workload.name(), resource.name()))
        .collect();
    let mut reader = SpecReader {
        resource,
        child_words,
        found: Vec::new(),
    };
    reader.read(root, root.get(resource).unwrap_or_default(), &Section::default());
    reader.found
}

struct SpecReader<'a> {
    resource: &'a Object,
    /// Every word in the name of any workload.
    child_words: HashSet<String>,
    found: Vec<SpecField>,
}

impl SpecReader<'_> {
    fn read(&mut self, path: &Path, parent: &Value, section: &Section) {
        if is_switched_off(parent) {
            return;
        }
        let is_in_container = section.container.is_some() || CONTAINERS.has_last(&section.all);
        for (name, value) in parent.entries() {
            if value.is_blank() || self.resource.withheld().is_placeholder(value.text()) {
                continue;
            }
            let key = Key {
                words: &component_words(name),
                value,
                parent,
                above: &section.all,
                is_in_container,
            };
            match key.meaning() {
                Some(meaning) => self.add(path.field(name), &key, section, meaning),
                None if value.is_scalar() || ELSEWHERE.has_any(key.words) => {}
                None => self.descend(&path.field(name), &key, section),
            }
        }
    }

    fn add(&mut self, path: Path, key: &Key, section: &Section, meaning: Meaning) {
        let section = section.below(&key.words[..key.words.len() - meaning.length], self.resource.id());
        // An image that is given as a map may have a `pullPolicy` and the like beside its parts.
        if meaning.topic == Topic::Image && key.value.is_object() {
            let known = self.found.len();
            self.read(&path, key.value, &section);
            let inner = self.found.split_off(known);
            self.found
                .extend(inner.into_iter().filter(|field| field.meaning.topic == Topic::Field));
        }
        let from = match meaning.tag_key {
            Some(tag) if key.value.is_object() => path.field(tag),
            Some(tag) => path.parent().field(tag),
            None => path,
        };
        self.found.push(SpecField { from, section, meaning });
    }

    fn descend(&mut self, path: &Path, key: &Key, section: &Section) {
        let below = section.below(key.words, self.resource.id());
        self.read(path, key.value, &below);
        let items = key.value.items();
        for (segment, item) in with_segments(items) {
            let inside = match (item["name"].as_str(), self.name_of_item(item)) {
                (Some(name), _) if CONTAINERS.has_last(key.words) => Section {
                    container: Some(name.into()),
                    ..section.clone()
                },
                (_, Some(name)) => below.with_part(name),
                _ if items.len() == 1 => below.clone(),
                // No child has this word, so nothing in the item is tied to a child by name.
                _ => below.with_part(vec![format!("{segment:?}")]),
            };
            self.read(&path.join(segment), item, &inside);
        }
    }

    /// The words that a list's item goes by: its name, or a value of its own that is in a workload's name, or its id.
    fn name_of_item(&self, item: &Value) -> Option<Vec<String>> {
        let words_of = |value: &Value| names::words_in(&value.plain(), self.resource.name());
        if let Some(name) = [&item["name"], &item["metadata"]["name"]]
            .into_iter()
            .find(|name| name.is_string())
        {
            return Some(words_of(name));
        }
        let texts = item.entries().map(|(_, value)| value).filter(|value| value.is_string());
        let mut candidates = texts.chain(item.get("id")).map(words_of);
        candidates.find(|words| !words.is_empty() && words.iter().all(|word| self.child_words.contains(word)))
    }
}
