//! Narrows a resource's facts to those that may bear on one child.
//!
//! A spec that lists 500 tenants often has a child for each. Trying every tenant against every child would grow with the
//! square of their number, so a child is tried only against the tenants that share a rare word with it. The
//! same holds for 500 sections that all have the same fields, each of which is known by its key too.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::facts::{self, Fact};
use crate::convention::words::words;
use crate::object::{Json, Object, Path};

/// A list or a map with more members than this is narrowed.
const LONG: usize = 32;
/// A word that is in more members than this does not tell the members apart.
const RARE: usize = 8;
/// These many members always stay, so that a value which all of them share is still seen to have several sources.
const ALWAYS_KEPT: usize = 2;

pub(super) struct Facts<'a> {
    all: Vec<Fact<'a>>,
    /// The positions of the facts that bear on every child.
    general: Vec<usize>,
    /// The positions of the other facts, by each rare word of the member that they are in.
    by_word: HashMap<String, Vec<usize>>,
}

fn words_in(value: &Value) -> HashSet<String> {
    let mut words = HashSet::new();
    for text in value.scalars().into_iter().map(|scalar| scalar.plain().to_lowercase()) {
        words.extend(
            text.split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(String::from),
        );
    }
    words
}

fn is_long(value: &Value) -> bool {
    value.items().len() > LONG || value.entries().filter(|(_, inner)| inner.is_object()).count() > LONG
}

/// The sections that have the same fields as many of their siblings, as a spec's components do.
fn alike_sections<'f>(all: &'f [Fact]) -> HashSet<&'f Path> {
    let mut by_fields: HashMap<(Path, Vec<&String>), Vec<&Path>> = HashMap::new();
    for fact in all.iter().filter(|fact| fact.value.is_object() && !fact.path.is_item()) {
        let fields = fact.value.entries().map(|(key, _)| key).collect();
        by_fields
            .entry((fact.path.parent(), fields))
            .or_default()
            .push(&fact.path);
    }
    by_fields
        .into_values()
        .filter(|paths| paths.len() > LONG)
        .flatten()
        .collect()
}

/// The words by which a child may mention the section `queryFrontend`: `queryfrontend`, `query` and `frontend`.
fn words_of_key(section: &Path) -> HashSet<String> {
    let key = section.last_field();
    let mut found = words_in(&key.into());
    found.extend(words(key));
    found
}

impl<'a> Facts<'a> {
    pub(super) fn of(resource: &'a Object) -> Self {
        let all = facts::of(resource);
        let long: HashSet<&Path> = all
            .iter()
            .filter(|fact| is_long(fact.value))
            .map(|fact| &fact.path)
            .collect();
        let alike = alike_sections(&all);
        let member_of = |path: &Path| {
            (1..path.0.len())
                .find(|depth| long.contains(&path.prefix(*depth)) || alike.contains(&path.prefix(depth + 1)))
                .map(|depth| path.prefix(depth + 1))
        };
        let members: Vec<Option<Path>> = all.iter().map(|fact| member_of(&fact.path)).collect();
        let positions: Vec<usize> = (0..all.len()).collect();

        let mut general = Vec::new();
        let mut narrowed = Vec::new();
        let mut kept = HashMap::<Path, usize>::new();
        let mut counts = HashMap::<String, usize>::new();
        for group in positions.chunk_by(|a, b| members[*a] == members[*b]) {
            let Some(member) = &members[group[0]] else {
                general.extend(group);
                continue;
            };
            let mut words: HashSet<String> = group.iter().flat_map(|at| words_in(all[*at].value)).collect();
            if alike.contains(member) {
                words.extend(words_of_key(member));
            }
            words
                .iter()
                .for_each(|word| *counts.entry(word.clone()).or_default() += 1);
            let kept = kept.entry(member.parent()).or_default();
            if *kept < ALWAYS_KEPT {
                *kept += 1;
                general.extend(group);
            } else {
                narrowed.push((group, words));
            }
        }
        let mut by_word: HashMap<String, Vec<usize>> = HashMap::new();
        for (group, mut words) in narrowed {
            words.retain(|word| counts[word] <= RARE);
            if words.is_empty() {
                general.extend(group);
            }
            words
                .into_iter()
                .for_each(|word| by_word.entry(word).or_default().extend(group));
        }
        Self { all, general, by_word }
    }

    /// The facts that may bear on a child with this name and content, in the order of the spec.
    pub(super) fn about(&self, name: &str, content: &Value) -> Vec<&Fact<'a>> {
        let mut positions: BTreeSet<usize> = self.general.iter().copied().collect();
        if !self.by_word.is_empty() {
            for word in words_in(&name.into()).union(&words_in(content)) {
                positions.extend(self.by_word.get(word).into_iter().flatten());
            }
        }
        positions.into_iter().map(|position| &self.all[position]).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_child_is_tried_only_against_the_members_that_it_mentions() {
        let tried = |count: usize| {
            let tenants: Vec<Value> = (0..count)
                .map(|number| json!({"name": format!("t{number}"), "port": 80}))
                .collect();
            let resource = Object::new(json!({"spec": {"image": "shop:1", "tenants": tenants}}));
            let facts = Facts::of(&resource);
            let about = facts.about("shop-t7", &json!({"data": {"peer": "t9.example.com:80"}}));
            about
                .into_iter()
                .filter(|fact| fact.value.is_string())
                .map(|fact| fact.value.plain())
                .collect::<Vec<_>>()
        };
        assert_eq!(tried(500), ["shop:1", "t0", "t1", "t7", "t9"]);
        assert_eq!(tried(LONG).len(), LONG + 1);
    }

    #[test]
    fn a_child_is_tried_only_against_the_alike_sections_that_it_names() {
        let mut spec: Value = (0..500)
            .map(|number| (format!("c{number}"), json!({"port": 80})))
            .collect();
        spec["global"] = json!({"tag": "v7"});
        let resource = Object::new(json!({"spec": spec}));
        let facts = Facts::of(&resource);
        let about = facts.about("shop-c7", &Value::Null);
        let sections = about.iter().filter(|fact| fact.value.is_object());
        assert_eq!(
            Vec::from_iter(sections.map(|fact| fact.path.last_field())),
            ["c0", "c1", "c7", "global"]
        );
    }
}
