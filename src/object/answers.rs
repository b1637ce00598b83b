//! Remembers what many resources ask of the store alike, so that it is worked out once.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use super::store::{Need, Store};

/// An answer that still has needs is provisional, and holds only until one of them is met.
struct Answer<T> {
    value: Arc<T>,
    needs: BTreeSet<Need>,
}

/// Each key has a lock of its own, so that only threads with the same question wait for each other.
type Slot<T> = Arc<Mutex<Option<Answer<T>>>>;

pub(crate) struct Answers<T>(Mutex<HashMap<String, Slot<T>>>);

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Answers<T> {
    pub(crate) fn get(&self, key: String, store: &Store, work: impl FnOnce(&Store) -> T) -> Arc<T> {
        let slot = self.0.lock().entry(key).or_default().clone();
        let mut known = slot.lock();
        if let Some(answer) = &*known
            && store.renew_needs(&answer.needs)
        {
            return answer.value.clone();
        }
        let fork = store.fork();
        let value = Arc::new(work(&fork));
        let needs = fork.take_needs();
        store.renew_needs(&needs);
        *known = Some(Answer {
            value: value.clone(),
            needs,
        });
        value
    }
}
