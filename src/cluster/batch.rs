//! Chooses the requests that meet a set of needs: few of them, and with little in the answers that nobody needs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::object::id::{group_of, is_builtin_group};
use crate::object::release;
use crate::object::selector::Selector;
use crate::object::store::{Need, Query, Store};

/// Up to this many objects of a kind are always read one by one.
const FEW: usize = 8;
/// A list is worth it if one in this many of its objects is needed.
const LEAST_SHARE: usize = 4;
/// This limit and the next keep a URL within what proxies allow.
const MAX_EXCLUSIONS: usize = 48;
const MAX_RELEASES: usize = 64;

#[derive(Clone, Copy)]
pub(crate) enum Batching {
    /// A request for each need.
    None,
    /// The needs come from all the resources.
    Whole,
    /// The needs come from one resource in this many, and the other resources will have similar needs.
    Sample(usize),
}

/// How many objects the lists of this run have shown, by kind and namespace.
#[derive(Default)]
pub(super) struct Sizes(HashMap<Need, usize>);

impl Sizes {
    /// `namespaces` has the namespace of each object that a list of a whole kind brought.
    pub(super) fn note<'a>(&mut self, list: &Need, namespaces: impl Iterator<Item = &'a str>) {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for namespace in namespaces {
            *counts.entry(namespace).or_default() += 1;
        }
        let total = counts.values().sum();
        self.0.extend(
            counts
                .into_iter()
                .map(|(namespace, count)| (list.widened(namespace), count)),
        );
        self.0.insert(list.widened(&list.namespace), total);
    }

    pub(super) fn note_count(&mut self, list: Need, count: usize) {
        self.0.insert(list, count);
    }

    pub(super) fn of(&self, need: &Need, namespace: &str) -> Option<usize> {
        self.0.get(&need.widened(namespace)).copied()
    }
}

/// One GET, or one paged LIST.
pub(super) struct Read {
    pub(super) need: Need,
    /// The terms of a field selector. If there are any terms, the answer does not meet `need` itself.
    pub(super) exclusions: BTreeSet<String>,
    /// The narrower needs that this read stands for. If the read is refused, each need is read alone.
    pub(super) meets: Vec<Need>,
}

impl Read {
    pub(super) fn alone(need: Need) -> Self {
        Self::meeting(need, &[])
    }

    fn meeting(need: Need, meets: &[Need]) -> Self {
        Self {
            need,
            exclusions: BTreeSet::new(),
            meets: meets.to_vec(),
        }
    }
}

pub(super) fn reads_for(needs: BTreeSet<Need>, batching: Batching, store: &Store, sizes: &Sizes) -> Vec<Read> {
    let scale = match batching {
        Batching::None => return needs.into_iter().map(Read::alone).collect(),
        Batching::Whole => 1,
        Batching::Sample(scale) => scale,
    };
    let mut reads = Vec::new();
    let mut groups = BTreeMap::<_, Vec<Need>>::new();
    for need in needs {
        match Class::of(&need) {
            Some(class) => groups.entry((need.widened(""), class)).or_default().push(need),
            None => reads.push(Read::alone(need)),
        }
    }
    for ((_, class), needs) in groups {
        if let Some(read) = shared_list(class, &needs, scale, store, sizes) {
            reads.push(read);
            continue;
        }
        let most = if class == Class::Release {
            MAX_RELEASES
        } else {
            usize::MAX
        };
        for group in needs
            .chunk_by(|a, b| a.namespace == b.namespace)
            .flat_map(|group| group.chunks(most))
        {
            match shared_list(class, group, 1, store, sizes) {
                Some(read) => reads.push(read),
                None => reads.extend(group.iter().cloned().map(Read::alone)),
            }
        }
    }
    // What takes longest starts first. Whole objects take longer than their metadata, above all those of custom kinds,
    // which the server keeps as JSON. But most of the custom kinds that are merely searched have no object.
    reads.sort_by_key(|Read { need, .. }| {
        let is_custom = !is_builtin_group(group_of(&need.api_version));
        let is_search = need.query == Query::Metadata;
        (need.place().is_some(), is_search, is_search == is_custom)
    });
    reads
}

fn shared_list(class: Class, needs: &[Need], scale: usize, store: &Store, sizes: &Sizes) -> Option<Read> {
    match class {
        Class::Small => whole_list(needs, scale, sizes),
        Class::Large => exact_list(needs, store),
        Class::Release => release_list(needs),
        Class::Filtered => filtered_list(needs),
    }
}

/// Needs that can share a list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Small,
    /// A ConfigMap or a Helm release can hold a megabyte, so a shared list must bring only the objects that are needed.
    Large,
    /// A search for a release's newest Secret.
    Release,
    /// A list that the server filters by a field.
    Filtered,
}

impl Class {
    fn of(need: &Need) -> Option<Self> {
        match (need.api_version.as_str(), need.kind.as_str(), &need.query) {
            (_, _, Query::Schema | Query::Metadata | Query::Log(_)) => None,
            (_, _, Query::Where(..)) => Some(Self::Filtered),
            ("v1", "ConfigMap", Query::Named(_)) => Some(Self::Large),
            ("v1", "Secret", Query::Named(name)) if name.starts_with(release::SECRET_PREFIX) => Some(Self::Large),
            ("v1", "Secret", Query::Matching(selector)) if release::name_in(selector).is_some() => Some(Self::Release),
            // Any other Secret is read by a request for that Secret.
            ("v1", "Secret", _) => None,
            _ => Some(Self::Small),
        }
    }
}

/// The namespace that all these needs share, or else the empty namespace, which means all.
fn scope_of(needs: &[Need]) -> &str {
    let first = &needs[0].namespace;
    if needs.iter().all(|need| need.namespace == *first) {
        first
    } else {
        ""
    }
}

fn whole_list(needs: &[Need], scale: usize, sizes: &Sizes) -> Option<Read> {
    let scope = scope_of(needs);
    let first = &needs[0];
    let objects_for = |need: &Need| {
        if need.is_for_all() {
            sizes.of(need, &need.namespace).unwrap_or(0)
        } else {
            1
        }
    };
    let wanted = needs.iter().map(objects_for).sum::<usize>() * scale;
    let is_much_needed =
        needs.len() * scale > FEW && sizes.of(first, scope).is_some_and(|size| wanted * LEAST_SHARE >= size);
    // For each selector the server would go through the whole namespace.
    let selectors = needs
        .iter()
        .filter(|need| need.namespace == scope && matches!(need.query, Query::Matching(_)));
    (is_much_needed || selectors.count() > FEW).then(|| Read::meeting(first.widened(scope), needs))
}

/// A list that leaves out, by name or by namespace, each object that the lists of metadata show and nobody needs.
fn exact_list(needs: &[Need], store: &Store) -> Option<Read> {
    if needs.len() <= FEW {
        return None;
    }
    let scope = scope_of(needs);
    let first = &needs[0];
    let wanted: HashSet<(&str, &str)> = needs.iter().filter_map(Need::place).collect();
    let (namespaces, names): (HashSet<&str>, HashSet<&str>) = wanted.iter().copied().unzip();
    let (selector, unread) = if first.kind == "Secret" {
        (release::current_ones(), store.unread_releases(scope)?)
    } else {
        (
            Selector::default(),
            store.unread_names(&first.api_version, &first.kind, scope)?,
        )
    };
    let mut read = Read::meeting(
        Need::new(&first.api_version, &first.kind, scope, Query::Matching(selector)),
        needs,
    );
    for (namespace, name) in unread.into_iter().filter(|place| !wanted.contains(place)) {
        if !namespaces.contains(namespace) {
            read.exclusions.insert(format!("metadata.namespace!={namespace}"));
        } else if !names.contains(name) {
            read.exclusions.insert(format!("metadata.name!={name}"));
        } else {
            return None;
        }
    }
    (read.exclusions.len() <= MAX_EXCLUSIONS).then_some(read)
}

/// One list for all namespaces, where many of them need the same one.
fn filtered_list(needs: &[Need]) -> Option<Read> {
    let is_shared = needs.len() > FEW && needs.iter().all(|need| need.query == needs[0].query);
    is_shared.then(|| {
        Read::meeting(
            Need {
                namespace: String::new(),
                ..needs[0].clone()
            },
            needs,
        )
    })
}

fn release_list(needs: &[Need]) -> Option<Read> {
    let namespace = scope_of(needs);
    if needs.len() == 1 || needs.len() > MAX_RELEASES || namespace.is_empty() {
        return None;
    }
    let names = needs.iter().filter_map(|need| match &need.query {
        Query::Matching(selector) => release::name_in(selector),
        _ => None,
    });
    let selector = release::selector(&names.collect::<Vec<_>>()).ok()?;
    Some(Read::meeting(
        Need::new("v1", "Secret", namespace, Query::Matching(selector)),
        needs,
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::cursor::Cursor;
    use crate::object::kind_cache::CachedObject;
    use crate::object::raw::Parts;
    use crate::testing::table;

    /// Namespaces `n0` and `n1` each have `o0` to `o99`.
    fn reads(kind: &str, needs: impl IntoIterator<Item = (usize, Query)>, batching: Batching) -> String {
        let mut store = Store::default();
        let mut sizes = Sizes::default();
        let all = Need::new("v1", kind, "", Query::Metadata);
        let entry = |number: usize| {
            let metadata = json!({"namespace": format!("n{}", number / 100), "name": format!("o{}", number % 100)});
            let text = json!({"metadata": metadata}).to_string();
            CachedObject::of_metadata("v1", kind, Cursor::read(&text, Parts::cut).unwrap()).unwrap()
        };
        let entries: Vec<CachedObject> = (0..200).map(entry).collect();
        sizes.note(&all, entries.iter().map(|entry| entry.namespace.as_str()));
        store.insert_metadata("v1", kind, entries);
        store.mark_tried(all, Ok(()));
        let needs = needs
            .into_iter()
            .map(|(namespace, query)| Need::new("v1", kind, &format!("n{namespace}"), query));
        let reads = reads_for(needs.collect(), batching, &store, &sizes);
        let (lists, alone): (Vec<&Read>, Vec<&Read>) = reads.iter().partition(|read| !read.meets.is_empty());
        let describe = |read: &&Read| format!("list {:?} but {}, ", read.need.namespace, read.exclusions.len());
        format!(
            "{}{} alone",
            lists.iter().map(describe).collect::<String>(),
            alone.len()
        )
    }

    fn first(count: usize, namespace: usize) -> impl Iterator<Item = (usize, Query)> {
        (0..count).map(move |number| (namespace, Query::Named(format!("o{number}"))))
    }

    #[test]
    fn a_list_is_made_only_where_much_of_it_is_needed() {
        table(
            |(kind, here, there, batching)| reads(kind, first(*here, 0).chain(first(*there, 1)), *batching),
            [
                (("Service", 20, 0, Batching::Whole), "20 alone"),
                (("Service", 30, 0, Batching::Whole), r#"list "n0" but 0, 0 alone"#),
                (("Service", 30, 2, Batching::Whole), r#"list "n0" but 0, 2 alone"#),
                (("Service", 30, 30, Batching::Whole), r#"list "" but 0, 0 alone"#),
                (("Service", 30, 30, Batching::None), "60 alone"),
                (("Service", 3, 3, Batching::Sample(10)), r#"list "" but 0, 0 alone"#),
                (("Secret", 100, 100, Batching::Whole), "200 alone"),
                (("ConfigMap", 30, 30, Batching::Sample(10)), "60 alone"),
                (("ConfigMap", 97, 97, Batching::Whole), r#"list "" but 3, 0 alone"#),
                (
                    ("ConfigMap", 97, 90, Batching::Whole),
                    r#"list "n0" but 3, list "n1" but 10, 0 alone"#,
                ),
            ],
        );
    }

    #[test]
    fn many_searches_of_one_namespace_become_one() {
        let by_label = (0..9).map(|number| (0, Query::Matching(format!("app={number}").parse().unwrap())));
        assert_eq!(reads("Pod", by_label, Batching::Whole), r#"list "n0" but 0, 0 alone"#);
        let releases = (0..40).map(|number| (0, Query::Matching(release::selector(&[&format!("r{number}")]).unwrap())));
        assert_eq!(
            reads("Secret", releases, Batching::Whole),
            r#"list "n0" but 0, 0 alone"#
        );
    }
}
