//! What the garbage collector would delete along with an object.

use crate::object::Object;
use crate::object::kinds::Kind;
use crate::object::store::Store;

pub(crate) struct Dependents {
    /// The metadata of the dependents, nearest first.
    pub objects: Vec<Object>,
    /// How many kinds could not be listed.
    pub unread_kinds: usize,
}

/// Everything that `owner` owns, directly or not. This lists every kind, so it is only for the rare object that is
/// stuck or about to be deleted.
pub(crate) fn dependents(owner: &Object, store: &Store) -> Dependents {
    let namespace = owner.namespace();
    let (kinds, unread): (Vec<&Kind>, Vec<&Kind>) = store
        .ownable_kinds(namespace)
        .into_iter()
        .partition(|kind| store.metadata_of(kind, namespace, "").is_ok());
    let mut found = vec![owner.clone()];
    let mut next = 0;
    while let Some(parent) = found.get(next).cloned() {
        for object in kinds
            .iter()
            .filter_map(|kind| store.metadata_of(kind, namespace, parent.uid()).ok())
            .flatten()
        {
            let is_owned = !parent.uid().is_empty() && object.owners().iter().any(|owner| owner.uid == parent.uid());
            if is_owned && found.iter().all(|known| known.uid() != object.uid()) {
                found.push(object);
            }
        }
        next += 1;
    }
    Dependents {
        objects: found.split_off(1),
        unread_kinds: unread.len(),
    }
}
