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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::Id;

    #[test]
    fn an_answer_is_worked_out_again_once_a_list_has_met_its_need() {
        let id = Id::new("v1", "Service", "shop", "web");
        for namespace in ["shop", ""] {
            let answers = Answers::default();
            let is_absent = |store: &Store| *answers.get("web".into(), store, |store| store.get(&id).is_absent());
            let mut store = Store::for_cluster(Arc::default());
            for _ in 0..2 {
                assert!(!is_absent(&store));
                assert_eq!(store.take_needs(), [Need::named(&id)].into());
            }
            store.mark_tried(Need::named(&id).widened(namespace), Ok(()));
            assert!(is_absent(&store));
            assert!(store.take_needs().is_empty());
        }
    }
}
