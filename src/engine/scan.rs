//! Reads what the sources need, then assesses each selected resource.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::RwLock;

use super::select::{Selected, Selection};
use crate::cluster::Cluster;
use crate::compare::admission::Rewrites;
use crate::compare::writers::People;
use crate::compare::{Assessment, Unchecked};
use crate::desired::census::Census;
use crate::desired::ignore::Rule;
use crate::desired::profile::Profiles;
use crate::learn::since::Baseline;
use crate::object::Id;
use crate::object::kinds::{Kind, is_builtin_group};
use crate::object::mask::Masker;
use crate::object::store::{Lookup, Store};
use crate::schema::Shapes;

/// Load balancers and volumes often take a few minutes to go.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Scanner<'a> {
    /// `None` when objects come from files.
    pub cluster: Option<&'a Cluster>,
    pub profiles: &'a Profiles,
    pub since: Option<Baseline>,
    /// Taken when a resource first needs it. A repair goes on with the children that its scan found.
    pub(super) census: RwLock<Option<Arc<Census>>>,
    /// The namespace that the census covers; empty for all.
    pub(super) reach: RwLock<String>,
    pub people: People,
    pub ignore: Vec<Rule>,
    pub shapes: Shapes,
    pub rewrites: RwLock<Rewrites>,
    /// The Secret values that a repair has replaced, which a status may go on quoting.
    pub replaced: RwLock<Masker>,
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
            census: RwLock::default(),
            reach: RwLock::default(),
            people: People::default(),
            ignore: Vec::new(),
            shapes: Shapes::default(),
            rewrites: RwLock::default(),
            replaced: RwLock::default(),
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
        self.prefetch(store, selection).await;
        let selected = self.answer(store, |store| selection.resolve(store, self.profiles)).await?;
        let Selected { resources, children, mut candidates, absent, mut errors, unchecked, mut passed_over } = selected;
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
        let mut scan = self.assess(store, &resources | &candidates, self.keeps_all).await;
        let claimed = claim(&mut scan.assessments, &resources, &children);
        let strays = children.iter().enumerate().filter(|(index, (_, is_named))| *is_named && !claimed.contains(index));
        errors
            .extend(strays.map(|(_, (chain, _))| {
                format!("{} was not found among the children of any custom resource", chain[0])
            }));
        let census = self.census.read().clone().unwrap_or_default();
        errors.extend(absent.difference(&census.gone).map(|id| format!("{id} was not found")));
        scan.errors.extend(errors);
        scan.unchecked.extend(unchecked);
        let gone: BTreeSet<Id> = census
            .gone
            .iter()
            .filter(|id| absent.contains(id) || selection.would_hold(id, &store.catalog))
            .cloned()
            .collect();
        // Read afresh, since an owner and its child may both have been made between two lists.
        let remains =
            if self.cluster.is_some() { self.rescan(&gone).await } else { self.assess(store, gone, true).await };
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
        self.assess(&mut self.empty_store(), ids.clone(), true).await
    }

    /// `Ok(None)` if the resource is gone.
    pub async fn reread(&self, id: &Id) -> Result<Option<Assessment>, String> {
        let mut scan = self.rescan(&[id.clone()].into()).await;
        scan.unchecked.pop().map_or(Ok(scan.assessments.pop()), |unchecked| Err(unchecked.why))
    }
}

/// Keeps the resources that were selected themselves or by a child, and returns the positions of those children.
fn claim(assessments: &mut Vec<Assessment>, resources: &BTreeSet<Id>, children: &[(Vec<Id>, bool)]) -> BTreeSet<usize> {
    let mut by_name: HashMap<(&str, &str), Vec<(&str, usize)>> = HashMap::new();
    for (index, id) in
        children.iter().enumerate().flat_map(|(index, (chain, _))| chain.iter().map(move |id| (index, id)))
    {
        by_name.entry((&id.kind, &id.name)).or_default().push((&id.namespace, index));
    }
    let mut claimed = BTreeSet::new();
    assessments.retain(|assessment| {
        let own = assessment.child_ids.iter().chain([&assessment.verdict.id]).flat_map(|member| {
            let namesakes = by_name.get(&(member.kind.as_str(), member.name.as_str())).into_iter().flatten();
            namesakes
                .filter(|(namespace, _)| namespace.is_empty() || *namespace == member.namespace)
                .map(|(_, index)| *index)
        });
        let own: Vec<usize> = own.collect();
        claimed.extend(&own);
        resources.contains(&assessment.verdict.id) || !own.is_empty()
    });
    claimed
}
