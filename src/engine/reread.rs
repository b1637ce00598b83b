//! Reads a resource again before each of its writes.
//!
//! For a resource with many writes, reading every child each time would grow with the square of their number. There,
//! only the resource, the child that is next and what else the verdict rests on are read. If none of them has changed,
//! the last assessment still holds.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use super::assess::Assessed;
use super::scanner::{Keep, Scanner};
use crate::cluster::Batching;
use crate::object::store::{Lookup, Need, Query, Store};
use crate::object::unread::Unread;
use crate::object::{Id, Object};
use crate::repair::assessment::Assessment;

/// For up to this many writes, every child is read before each.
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
    inputs: BTreeSet<Need>,
}

impl<'a> Rereader<'a> {
    pub(super) fn new(scanner: &'a Scanner<'a>, resource: &'a Id, writes: usize) -> Self {
        Self { scanner, resource, writes, last: RefCell::default() }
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
        let batch = (vec![self.resource.clone()], if has_many_writes { Batching::None } else { Batching::Whole });
        let mut store = self.scanner.empty_store();
        let Assessed { mut assessments, mut unread } =
            self.scanner.assess_batches(&mut store, vec![batch], Keep::Everything).await;
        if let Some(unchecked) = unread.pop() {
            return Err(unchecked.why);
        }
        let Some(assessment) = assessments.pop().map(Rc::new) else { return Ok(None) };
        // Where a profile reads objects, one child may decide what is desired of another.
        if has_many_writes && !assessment.checked.restraints.rests_on_other_objects {
            let inputs = inputs_of(&assessment, &store);
            self.last.replace(Some(Rc::new(Reading { store, assessment: assessment.clone(), inputs })));
        }
        Ok(Some(assessment))
    }

    async fn is_current(&self, last: &Reading, child: &Id) -> bool {
        let Some(cluster) = self.scanner.cluster else { return false };
        let (mut needs, mut now) = (last.inputs.clone(), self.scanner.empty_store());
        needs.insert(Need::named(child));
        cluster.fill(&mut now, needs.clone(), Batching::None).await;
        needs.iter().all(|need| versions(&last.store, need) == versions(&now, need))
    }
}

fn inputs_of(assessment: &Assessment, store: &Store) -> BTreeSet<Need> {
    let children: HashSet<Need> = assessment.checked.child_ids.iter().map(Need::named).collect();
    let is_input = |need: &&Need| match need.query {
        Query::Named(_) => !children.contains(need),
        Query::Matching(_) => need.kind != "Pod",
        Query::Metadata | Query::Schema => false,
    };
    store.tried().filter(is_input).cloned().collect()
}

/// The resourceVersion of each object that meets the need, or `None` if that could not be read.
fn versions(store: &Store, Need { api_version, kind, namespace, query }: &Need) -> Option<Vec<String>> {
    let objects: Vec<Object> = match query {
        Query::Named(name) => match store.get(&Id::new(api_version, kind, namespace, name)) {
            Lookup::Unknown(_) => return None,
            lookup => lookup.found().into_iter().collect(),
        },
        Query::Matching(selector) => store.select(api_version, kind, namespace, selector).ok()?,
        Query::Metadata | Query::Schema => return None,
    };
    Some(objects.iter().map(|object| object.resource_version().into()).collect())
}
