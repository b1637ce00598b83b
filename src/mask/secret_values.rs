//! A set of secret values, which finds those that a text holds in one pass, however many there are.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

/// A value can be a megabyte long, so only this many of its first bytes are searched for.
const HEAD: usize = 48;

/// Cheap to clone.
#[derive(Clone, Default)]
pub(super) struct SecretValues(Arc<Inner>);

#[derive(Clone, Default)]
struct Inner {
    values: BTreeSet<Arc<str>>,
    finder: OnceLock<Finder>,
}

#[derive(Clone)]
struct Finder {
    values: Vec<Arc<str>>,
    /// The search for the first bytes of the values. `None` past the crate's limit of two thousand million states.
    heads: Option<AhoCorasick>,
}

impl SecretValues {
    pub(super) fn insert(&mut self, value: &str) {
        if !value.is_empty() && !self.contains(value) {
            self.add(value.into());
        }
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        if self.0.values.is_empty() {
            self.clone_from(other);
        } else if !Arc::ptr_eq(&self.0, &other.0) {
            let new: Vec<Arc<str>> = other.0.values.difference(&self.0.values).cloned().collect();
            new.into_iter().for_each(|value| self.add(value));
        }
    }

    fn add(&mut self, value: Arc<str>) {
        let inner = Arc::make_mut(&mut self.0);
        inner.finder.take();
        inner.values.insert(value);
    }

    pub(super) fn contains(&self, value: &str) -> bool {
        self.0.values.contains(value)
    }

    pub(super) fn found_in(&self, text: &str) -> BTreeSet<&str> {
        if self.0.values.is_empty() {
            return BTreeSet::new();
        }
        let Finder { values, heads } = self.0.finder.get_or_init(|| {
            let values: Vec<Arc<str>> = self.0.values.iter().cloned().collect();
            let heads = values.iter().map(|value| &value.as_bytes()[..value.len().min(HEAD)]);
            let heads = AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .build(heads)
                .ok();
            Finder { values, heads }
        });
        let Some(heads) = heads else {
            return values
                .iter()
                .map(|value| &**value)
                .filter(|value| text.contains(value))
                .collect();
        };
        let candidates = heads
            .find_overlapping_iter(text)
            .map(|found| (found.start(), &*values[found.pattern().as_usize()]));
        candidates
            .filter(|(start, value)| text.as_bytes()[*start..].starts_with(value.as_bytes()))
            .map(|(_, value)| value)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_found_whole_though_they_overlap_or_start_alike() {
        let mut values = SecretValues::default();
        let start = "é".repeat(HEAD);
        for value in ["sesame", "same-old", &format!("{start}1"), &format!("{start}2")] {
            values.insert(value);
        }
        assert_eq!(
            values.found_in(&format!("sesame-old {start}2")),
            ["same-old", "sesame", &format!("{start}2")].into()
        );
        values.insert("later");
        assert_eq!(values.found_in("a later one"), ["later"].into());
    }
}
