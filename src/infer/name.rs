//! The words in a field's path, and how alike two fields' names are.

use crate::convention::words::{WordSet, words};
use crate::convention::{switches, vocabulary};
use crate::object::{Path, Segment};

/// The words in a field's path.
#[derive(Clone, Debug, Default)]
pub(crate) struct NameWords {
    /// The words of the last part of the path that is not generic.
    leaf: Vec<String>,
    all: Vec<String>,
}

/// How alike two fields' names are, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    Unrelated,
    SharedWord,
    /// As `replicas` and `instances`.
    SameMeaning,
    /// As `LOG_LEVEL` and `logLevel`.
    SameName,
}

fn is_generic(word: &str) -> bool {
    vocabulary::FILLERS.has(word)
}

/// Names of environment variables often run words together, so `DBPASSWORD` is like `password`.
fn is_alike(a: &str, b: &str) -> bool {
    a == b || (a.len().min(b.len()) > 4 && (a.contains(b) || b.contains(a)))
}

impl NameWords {
    pub(crate) fn of(path: &Path) -> Self {
        let parts = path.0.iter().map(|segment| match segment {
            // The domain before a label's name says only who defined the label.
            Segment::Field(name) => name.rsplit('/').next().unwrap_or_default(),
            Segment::Keyed(keys) => keys.iter().find(|(key, _)| key == "name").map_or("", |(_, name)| name),
            Segment::Index(_) | Segment::Any => "",
        });
        parts.fold(Self::default(), Self::then)
    }

    /// The name of what `part` leads to from here.
    pub(crate) fn then(mut self, part: &str) -> Self {
        let words = words(part);
        if words.iter().any(|word| !is_generic(word)) {
            self.leaf.clear();
        }
        self.leaf
            .extend(words.iter().filter(|word| *word != "spec" && *word != "value").cloned());
        self.all.extend(words);
        self
    }

    pub(crate) fn has(&self, word: &str) -> bool {
        self.all.iter().any(|own| own == word)
    }

    pub(crate) fn has_any(&self, words: WordSet) -> bool {
        words.has_any(&self.all)
    }

    pub(crate) fn ends_in(&self, word: &str) -> bool {
        self.leaf.iter().any(|own| own == word)
    }

    pub(crate) fn ends_in_any(&self, words: WordSet) -> bool {
        words.has_any(&self.leaf)
    }

    /// Whether the child's field can come from the spec field `source` at all. A probe's `periodSeconds: 3` does not
    /// come from `spec.replicas: 3`.
    pub(crate) fn admits(&self, source: &Self) -> bool {
        let is_timing = self.has("probe") && self.ends_in_any(vocabulary::TIMINGS);
        vocabulary::SELF_CONTAINED
            .entries()
            .all(|word| !source.has(word) || self.has(word))
            && (!is_timing || source.has("probe") || source.has("health"))
    }

    pub(crate) fn is_like(&self, source: &Self) -> bool {
        self.likeness(source) >= Likeness::SameMeaning
    }

    pub(crate) fn likeness(&self, source: &Self) -> Likeness {
        let ours = self.telling_words();
        let theirs = source.telling_words();
        let is_one_qualified = vocabulary::QUALIFIERS
            .entries()
            .any(|word| self.ends_in(word) != source.ends_in(word));
        let is_one_a_switch = self.ends_in_any(switches::ON_WHEN_TRUE) != source.ends_in_any(switches::ON_WHEN_TRUE);
        // `maxReplicas` is not `replicas`, and `metrics.enabled` is not `metricsPort`.
        if is_one_qualified || (is_one_a_switch && ours != theirs) {
            return Likeness::Unrelated;
        }
        if !ours.is_empty() && ours == theirs {
            return Likeness::SameName;
        }
        let is_within =
            |a: &[&str], b: &[&str]| !a.is_empty() && a.iter().all(|word| b.iter().any(|other| is_alike(word, other)));
        let has_same_end = ours.last().zip(theirs.last()).is_some_and(|(a, b)| is_alike(a, b));
        if is_within(&ours, &theirs) || is_within(&theirs, &ours) || has_same_end || self.has_synonym_in(source) {
            Likeness::SameMeaning
        } else if ours
            .iter()
            .any(|word| source.all.iter().any(|other| is_alike(word, other)))
        {
            Likeness::SharedWord
        } else {
            Likeness::Unrelated
        }
    }

    fn telling_words(&self) -> Vec<&str> {
        self.leaf
            .iter()
            .map(String::as_str)
            .filter(|word| !is_generic(word))
            .collect()
    }

    fn has_synonym_in(&self, source: &Self) -> bool {
        let ([word], Some(last)) = (self.leaf.as_slice(), source.leaf.last()) else {
            return false;
        };
        vocabulary::SYNONYMS
            .iter()
            .any(|(usual, others)| usual == word && others.has(last))
    }

    /// How many words the whole paths share.
    pub(crate) fn overlap(&self, source: &Self) -> usize {
        let mut shared: Vec<&String> = source
            .all
            .iter()
            .filter(|word| !is_generic(word) && self.all.iter().any(|own| is_alike(own, word)))
            .collect();
        shared.sort();
        shared.dedup();
        shared.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn likeness(child: &str, spec: &str) -> Likeness {
        NameWords::of(&child.parse().unwrap()).likeness(&NameWords::of(&spec.parse().unwrap()))
    }

    #[test]
    fn names_that_mean_the_same_are_alike() {
        assert_eq!(
            likeness("spec.replicas", "spec.values.replicaCount"),
            Likeness::SameName
        );
        assert_eq!(
            likeness("env[name=LOG_LEVEL].value", "spec.logLevel"),
            Likeness::SameName
        );
        assert_eq!(likeness("Service.spec.type", "spec.serviceType"), Likeness::SameName);
        assert_eq!(
            likeness("env[name=ORACLE_PORT].value", "spec.dbPort"),
            Likeness::SameMeaning
        );
        assert_eq!(likeness("spec.replicas", "spec.instances"), Likeness::SameMeaning);
    }

    #[test]
    fn names_that_only_look_alike_are_not() {
        assert_eq!(likeness("spec.replicas", "spec.maxReplicas"), Likeness::Unrelated);
        assert_eq!(likeness("probe.failureThreshold", "spec.replicas"), Likeness::Unrelated);
        assert!(likeness("probe.initialDelaySeconds", "spec.delayStartSeconds") < Likeness::SameMeaning);
    }
}
