//! Reads what the sources need, then assesses each selected resource.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::select::{Selected, Selection};
use crate::cluster::Cluster;
use crate::compare::admission::Rewrites;
use crate::compare::writers::People;
use crate::compare::{self, Assessment, Context, Unchecked};
use crate::desired::census::Census;
use crate::desired::family;
use crate::desired::ignore::Rule;
use crate::desired::profile::Profiles;
use crate::learn::since::Baseline;
use crate::object::Id;
use crate::object::kinds::{Kind, is_builtin_group};
use crate::object::mask::Masker;
use crate::object::store::{Lookup, Store};
use crate::plan;
use crate::schema::Shapes;

/// Load balancers and volumes often take a few minutes to go.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Scanner<'a> {
    /// `None` when objects come from files.
    pub cluster: Option<&'a Cluster>,
    pub profiles: &'a Profiles,
    pub since: Option<Baseline>,
    /// Taken when a resource first needs it. A repair goes on with the children that its scan found.
    pub(super) census: RefCell<Option<Rc<Census>>>,
    /// The namespace that the census covers; empty for all.
    pub(super) reach: RefCell<String>,
    pub people: People,
    pub ignore: Vec<Rule>,
    pub shapes: Shapes,
    pub rewrites: RefCell<Rewrites>,
    /// The Secret values that a repair has replaced, which a status may go on quoting.
    pub replaced: RefCell<Masker>,
    /// How long an object must have been terminating to be stuck.
    pub patience: Duration,
    /// Whether resources with no findings are needed whole too.
    pub keeps_all: bool,
    /// Whether the children of resources that are gone are searched for, even where a profile makes no search necessary.
    pub cleans_up: bool,
}

#[derive(Debug, Default)]
pub struct Scan {
    /// Sorted by namespace, kind and name.
    pub assessments: Vec<Assessment>,
    pub errors: Vec<String>,
    pub unchecked: Vec<Unchecked>,
    /// Kinds that could not be listed, but for which no profile asked.
    pub passed_over: Vec<Unchecked>,
}

impl Scan {
    pub fn has_drift(&self) -> bool {
        self.assessments.iter().any(|assessment| !assessment.verdict.findings.is_empty())
    }

    /// Takes in a later reading of the resources `ids`. Those that it lacks are gone.
    pub fn update(&mut self, ids: &BTreeSet<Id>, later: Self) {
        self.assessments.retain(|assessment| !ids.contains(&assessment.verdict.id));
        self.assessments.extend(later.assessments);
        self.assessments.sort_by(|a, b| a.verdict.id.cmp(&b.verdict.id));
        self.errors.extend(later.errors);
        self.unchecked.extend(later.unchecked);
    }
}

impl<'a> Scanner<'a> {
    pub fn new(cluster: Option<&'a Cluster>, profiles: &'a Profiles) -> Self {
        Self {
            cluster,
            profiles,
            since: None,
            census: RefCell::default(),
            reach: RefCell::default(),
            people: People::default(),
            ignore: Vec::new(),
            shapes: Shapes::default(),
            rewrites: RefCell::default(),
            replaced: RefCell::default(),
            patience: PATIENCE,
            keeps_all: false,
            cleans_up: false,
        }
    }

    pub fn empty_store(&self) -> Store {
        Store::new(self.cluster.map(|cluster| cluster.catalog.clone()).unwrap_or_default())
    }

    /// Asks again until `question` needs nothing more to be read.
    pub(super) async fn answer<T>(&self, store: &mut Store, question: impl Fn(&Store) -> T) -> T {
        loop {
            let (answer, needs) = (question(store), store.take_needs());
            match self.cluster.filter(|_| !needs.is_empty()) {
                Some(cluster) => cluster.fill(store, needs).await,
                None => return answer,
            }
        }
    }

    pub async fn scan(&self, mut store: Store, selection: &Selection) -> Result<Scan> {
        self.scan_into(&mut store, selection).await
    }

    pub(super) async fn scan_into(&self, store: &mut Store, selection: &Selection) -> Result<Scan> {
        let selected = self.answer(store, |store| selection.resolve(store, self.profiles)).await?;
        let Selected { resources, children, mut candidates, mut errors, unchecked, mut passed_over } = selected;
        self.survey(&resources, selection);
        let is_ownerless = |(chain, _): &(Vec<Id>, bool)| chain.iter().all(|id| is_builtin_group(id.group()));
        let is_unprofiled =
            |kind: &&Kind| kind.is_custom() && self.profiles.for_kind(kind.group(), &kind.kind).next().is_none();
        let may_have_orphans =
            !selection.has_types() || self.cleans_up || selection.whole_kinds(&store.catalog).iter().any(is_unprofiled);
        if may_have_orphans || children.iter().any(is_ownerless) {
            let (census, objects) =
                (self.take_census(store).await, children.iter().flat_map(|(chain, _)| chain).collect());
            candidates.extend(census.owners_of(&objects).filter_map(|owner| store.catalog.served(owner)));
        }
        let mut claimed = BTreeSet::new();
        let keep = |mut assessment: Assessment| {
            let family: Vec<&Id> = assessment.child_ids.iter().chain([&assessment.verdict.id]).collect();
            let is_kin = |id: &Id| {
                family.iter().any(|member| {
                    (&member.kind, &member.name) == (&id.kind, &id.name)
                        && (member.namespace == id.namespace || id.namespace.is_empty())
                })
            };
            let own: Vec<usize> = (0..children.len()).filter(|index| children[*index].0.iter().any(is_kin)).collect();
            let is_selected = resources.contains(&assessment.verdict.id) || !own.is_empty();
            claimed.extend(own);
            // A fleet's clean resources would otherwise stay in memory, parsed.
            if assessment.verdict.findings.is_empty() && !self.keeps_all && !plan::is_unfinished(&assessment) {
                (assessment.children, assessment.resource, assessment.masker) = Default::default();
            }
            is_selected.then_some(assessment)
        };
        let mut scan = self.assess(store, &resources | &candidates, keep).await;
        let strays = children.iter().enumerate().filter(|(index, (_, is_named))| *is_named && !claimed.contains(index));
        errors
            .extend(strays.map(|(_, (chain, _))| {
                format!("{} was not found among the children of any custom resource", chain[0])
            }));
        scan.errors.extend(errors);
        scan.unchecked.extend(unchecked);
        let census = self.census.borrow().clone().unwrap_or_default();
        let gone: BTreeSet<Id> =
            census.gone.iter().filter(|id| selection.would_hold(id, &store.catalog)).cloned().collect();
        // Read afresh, since an owner and its child may both have been made between two lists.
        let remains =
            if self.cluster.is_some() { self.rescan(&gone).await } else { self.assess(store, gone, Some).await };
        scan.update(&remains.assessments.iter().map(|assessment| assessment.verdict.id.clone()).collect(), remains);
        let is_new =
            |unread: &&Unchecked| passed_over.iter().chain(&scan.unchecked).all(|known| known.what != unread.what);
        passed_over.extend(census.unread.iter().filter(is_new).cloned().collect::<Vec<_>>());
        let missing = self
            .since
            .iter()
            .flat_map(Baseline::resources)
            .filter(|id| selection.would_hold(id, &store.catalog) && store.get(id) == Lookup::Absent);
        passed_over.extend(
            missing.map(|id| Unchecked {
                what: id.to_string(),
                why: "it is in the snapshot, and no longer exists".into(),
            }),
        );
        Ok(Scan { passed_over, ..scan })
    }

    /// Reads these resources and their children afresh.
    pub async fn rescan(&self, ids: &BTreeSet<Id>) -> Scan {
        self.assess(&mut self.empty_store(), ids.clone(), Some).await
    }

    /// `Ok(None)` if the resource is gone.
    pub async fn reread(&self, id: &Id) -> Result<Option<Assessment>, String> {
        let mut scan = self.rescan(&[id.clone()].into()).await;
        scan.unchecked.pop().map_or(Ok(scan.assessments.pop()), |unchecked| Err(unchecked.why))
    }

    async fn assess(
        &self,
        store: &mut Store,
        mut pending: BTreeSet<Id>,
        mut keep: impl FnMut(Assessment) -> Option<Assessment>,
    ) -> Scan {
        let mut scan = Scan::default();
        while !pending.is_empty() {
            let (mut needs, mut needs_census) = (BTreeSet::new(), false);
            let census = self.census.borrow().clone();
            pending.retain(|id| {
                let outcome = match if store.catalog.served(id).is_some() { store.get(id) } else { Lookup::Absent } {
                    Lookup::Found(resource) => {
                        let Some(desired) = self.desired(&resource, store, census.as_deref()) else {
                            needs_census = true;
                            return true;
                        };
                        Ok(Some(self.assess_with(desired, resource, store, census.as_deref())))
                    }
                    Lookup::Absent => {
                        let remains = census
                            .as_ref()
                            .filter(|census| census.gone.contains(id))
                            .map(|census| family::remains(id, census));
                        Ok(remains
                            .map(|(resource, desired)| self.assess_one(desired, resource, store))
                            .filter(|assessment| !assessment.strays.is_empty()))
                    }
                    Lookup::Unknown(why) => Err(Unchecked { what: id.to_string(), why }),
                };
                let unmet = store.take_needs();
                match outcome {
                    _ if !unmet.is_empty() && self.cluster.is_some() => {
                        needs.extend(unmet);
                        return true;
                    }
                    Ok(assessment) => scan.assessments.extend(assessment.and_then(&mut keep)),
                    Err(unchecked) => scan.unchecked.push(unchecked),
                }
                false
            });
            if let Some(cluster) = self.cluster {
                cluster.fill(store, needs).await;
            }
            if needs_census {
                self.take_census(store).await;
            }
        }
        scan.assessments.sort_by(|a, b| a.verdict.id.cmp(&b.verdict.id));
        scan
    }

    pub(super) fn assess_one(
        &self,
        mut desired: crate::desired::Desired,
        resource: serde_json::Value,
        store: &Store,
    ) -> Assessment {
        desired.masker.absorb(&self.replaced.borrow());
        let rewrites = self.rewrites.borrow();
        let context = Context {
            store,
            shapes: &self.shapes,
            people: &self.people,
            ignore: &self.ignore,
            rewrites: &rewrites,
            now: Timestamp::now(),
            patience: self.patience,
        };
        compare::assess(resource, desired, &context)
    }
}
