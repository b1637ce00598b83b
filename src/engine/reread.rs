//! Reads a resource again before each of its writes.
//!
//! For a resource with many writes, reading every child before each write would take quadratic time. So only the
//! resource, the next child and the verdict's other inputs are read. If none of them has changed, the last assessment
//! still holds.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::assess::Assessed;
use super::scanner::{Keep, Scanner};
use crate::cluster::Batching;
use crate::object::store::{Lookup, Need, Query, Store};
use crate::object::unread::Unread;
use crate::object::{Id, Object, release};
use crate::repair::assessment::Assessment;

/// If a resource has at most this many writes, every child is read before each write.
const FEW_WRITES: usize = 4;

pub(super) struct Rereader<'a> {
    scanner: &'a Scanner<'a>,
    resource: &'a Id,
    writes: usize,
    last: RefCell<Option<Rc<Reading>>>,
}

struct Reading {
    store: Store,
    assessment: Rc<Assessment>,
    /// What was read, other than the children and their pods.
    inputs: BTreeMap<Need, Versions>,
}

/// The resourceVersion of each object that meets a need, or `None` if that could not be read.
type Versions = Option<Vec<String>>;

impl<'a> Rereader<'a> {
    pub(super) fn new(scanner: &'a Scanner<'a>, resource: &'a Id, writes: usize) -> Self {
        Self {
            scanner,
            resource,
            writes,
            last: RefCell::default(),
        }
    }

    /// An assessment that is current for the resource and for `child`. `Ok(None)` if the resource is gone.
    pub(super) async fn read_for(&self, child: &Id) -> Result<Option<Rc<Assessment>>, Unread> {
        if let Some(last) = self.last.take()
            && self.is_current(&last, child).await
        {
            self.last.replace(Some(last.clone()));
            return Ok(Some(last.assessment.clone()));
        }
        let has_many_writes = self.writes > FEW_WRITES;
        let batch = (
            vec![self.resource.clone()],
            if has_many_writes {
                Batching::None
            } else {
                Batching::Whole
            },
        );
        let mut store = self.scanner.empty_store();
        let Assessed {
            mut assessments,
            mut unread,
        } = self
            .scanner
            .assess_batches(&mut store, vec![batch], Keep::Everything)
            .await;
        if let Some(unchecked) = unread.pop() {
            return Err(unchecked.why);
        }
        let Some(assessment) = assessments.pop().map(Rc::new) else {
            return Ok(None);
        };
        // Where a profile reads objects, one child may decide what is desired of another.
        if has_many_writes && !assessment.checked.restraints.rests_on_other_objects {
            let inputs = inputs_of(&assessment, &store);
            self.last.replace(Some(Rc::new(Reading {
                store,
                assessment: assessment.clone(),
                inputs,
            })));
        }
        Ok(Some(assessment))
    }

    async fn is_current(&self, last: &Reading, child: &Id) -> bool {
        let Some(cluster) = self.scanner.cluster else {
            return false;
        };
        let mut before = last.inputs.clone();
        let mut now = self.scanner.empty_store();
        before.insert(Need::named(child), versions(&last.store, &Need::named(child)));
        cluster
            .fill(&mut now, before.keys().cloned().collect(), Batching::None)
            .await;
        before.iter().all(|(need, before)| *before == versions(&now, need))
    }
}

fn inputs_of(assessment: &Assessment, store: &Store) -> BTreeMap<Need, Versions> {
    let children: HashSet<Need> = assessment.checked.child_ids.iter().map(Need::named).collect();
    let mut inputs = BTreeMap::new();
    for need in store.tried().filter(|need| is_input(need, &children)) {
        match release_inputs(need, store) {
            Some(by_name) => inputs.extend(by_name),
            None => inputs.extend([(need.clone(), versions(store, need))]),
        }
    }
    inputs
}

fn is_input(need: &Need, children: &HashSet<Need>) -> bool {
    match need.query {
        Query::Named(_) => !children.contains(need),
        Query::Matching(_) => need.kind != "Pod",
        Query::Metadata | Query::Schema | Query::Where(..) | Query::Log(_) => false,
    }
}

/// To search for a Helm release, the server goes through every Secret of the namespace. The release is also known to be
/// unchanged if its newest Secret is, and there is none for the next revision.
fn release_inputs(need: &Need, store: &Store) -> Option<[(Need, Versions); 2]> {
    let ("Secret", Query::Matching(selector)) = (need.kind.as_str(), &need.query) else {
        return None;
    };
    let name = release::name_in(selector)?;
    let newest = store.newest_release(&need.namespace, name).ok()??;
    let next = format!(
        "{}{}",
        release::secret_stem(name),
        release::version(newest.labels())?.checked_add(1)?
    );
    Some([
        (Need::named(newest.id()), Some(vec![newest.resource_version().into()])),
        (
            Need::new("v1", "Secret", &need.namespace, Query::Named(next)),
            Some(Vec::new()),
        ),
    ])
}
fn versions(
    store: &Store,
    Need {
        api_version,
        kind,
        namespace,
        query,
    }: &Need,
) -> Versions {
    let objects: Vec<Object> = match query {
        Query::Named(name) => match store.get(&Id::new(api_version, kind, namespace, name)) {
            Lookup::Unknown(_) => return None,
            lookup => lookup.found().into_iter().collect(),
        },
        Query::Matching(selector) => store.select(api_version, kind, namespace, selector).ok()?,
        Query::Metadata | Query::Schema | Query::Where(..) | Query::Log(_) => return None,
    };
    Some(objects.iter().map(|object| object.resource_version().into()).collect())
}
