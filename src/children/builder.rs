//! Builds the index of children from the metadata of every kind.

use rayon::prelude::*;

use super::index::{ChildIndex, kind_key};
use super::owners::{Owner, Owners};
use super::reach::Reach;
use super::search::{Found, Search};
use crate::convention::people::People;
use crate::object::kinds::Kind;
use crate::object::raw::RawObject;
use crate::object::store::Store;
use crate::object::unread::{Item, Unchecked, Unread};
use crate::object::{Object, cores};

/// What has been found in this many objects goes into the index before more are searched, which saves memory.
const AT_ONCE: usize = 4096;

pub(crate) fn build_index(store: &Store, reach: &Reach, people: &People) -> ChildIndex {
    let mut index = ChildIndex::default();
    let mut lists = Vec::new();
    for kind in store.ownable_kinds("") {
        let listed = reach.list(kind, store);
        if listed
            .read
            .iter()
            .any(|namespace| namespace.is_empty() || *namespace == reach.home)
        {
            index.read.push(kind.clone());
        }
        lists.extend(listed.read.into_iter().map(|namespace| (kind, namespace)));
        for (namespace, why) in listed.failed.into_iter().filter(|_| !store.is_from_files()) {
            let place = if namespace.is_empty() || namespace == reach.home {
                String::new()
            } else {
                format!(" in {namespace}")
            };
            index.unread.push(Unchecked {
                what: Item::Kind(kind.qualified() + &place),
                why,
            });
        }
    }
    if index.unread.iter().any(|unread| matches!(unread.why, Unread::Pending)) {
        return index;
    }
    let texts: Vec<(&Kind, &RawObject)> = lists
        .iter()
        .flat_map(|(kind, namespace)| texts_in(store, kind, namespace))
        .collect();
    let mut owners = Owners::default();
    let custom = texts.par_iter().filter(|(kind, _)| kind.is_custom());
    for owner in custom.map(|text| Owner::of(&parse(text))).collect::<Vec<_>>() {
        index
            .by_kind
            .entry(kind_key(&owner.id))
            .or_default()
            .push(owner.id.clone());
        owners.add(owner);
    }

    let search = Search::new(store, people, &lists, &owners);
    let mut unlinked = Vec::new();
    for share in texts.chunks(AT_ONCE) {
        let batches = share.par_chunks(cores::BATCH).map(|batch| go_through(batch, &search));
        for found in batches.collect::<Vec<_>>() {
            for (owner, child) in found.links {
                index.link(owner, child);
            }
            index.secrets.extend(found.secrets);
            index.gone.extend(found.gone);
            unlinked.extend(found.unlinked);
        }
    }
    for object in unlinked {
        if let Some(owner) = object.owner(&owners, &index) {
            index.link(owner.unversioned(), object.child);
        }
    }
    index.finish();
    cores::drop_aside(owners);
    index
}

fn go_through(batch: &[(&Kind, &RawObject)], search: &Search) -> Found {
    let mut found = Found::default();
    batch.iter().for_each(|text| search.add(&parse(text), &mut found));
    found
}

fn texts_in<'a>(store: &'a Store, kind: &'a Kind, namespace: &str) -> Vec<(&'a Kind, &'a RawObject)> {
    let texts = store.possible_children(kind, namespace).unwrap_or_default();
    texts.into_iter().map(|text| (kind, text)).collect()
}

fn parse((kind, text): &(&Kind, &RawObject)) -> Object {
    text.parse_metadata(&kind.api_version, &kind.kind)
}
