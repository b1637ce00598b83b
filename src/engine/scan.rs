//! Finds the selected resources, and assesses each.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::Ordering;

use anyhow::Result;
use derive_more::Display;

use super::assess::Assessed;
use super::scanner::{Keep, Scanner};
use super::select::{Selected, SelectedChild, Selection};
use crate::cause::memory::Memory;
use crate::children::index::ChildIndex;
use crate::children::links;
use crate::children::reach::Reach;
use crate::object::kinds::Catalog;
use crate::object::store::{Lookup, Store};
use crate::object::unread::{Item, Unchecked, Unread};
use crate::object::{Explanation, Id, Reason};
use crate::operator::made_kinds;
use crate::repair::assessment::Assessment;
use crate::repair::repeats::drop_repeats;

#[derive(Debug, Display)]
enum NotFound {
    #[display("{_0} was not found")]
    Resource(Id),
    #[display("{_0} was not found among the children of any custom resource or Helm release")]
    Child(Id),
    #[display("{_0} belongs to {_1}, which cannot be read: {_2}")]
    Owner(Id, Id, Unread),
    #[display("namespace {_0} does not exist")]
    Namespace(String),
}

impl Explanation for NotFound {}

#[derive(Debug, Default)]
pub(crate) struct Scan {
    /// Sorted by namespace, kind and name.
    pub assessments: Vec<Assessment>,
    pub errors: Vec<Reason>,
    pub unchecked: Vec<Unchecked>,
    /// What could not be read, but which no source asked for.
    pub passed_over: Vec<Unchecked>,
    /// How many plain Helm releases were there, and not selected.
    pub releases_left_out: usize,
    /// Whether a child was named, and belongs to none of the resources.
    has_unowned_child: bool,
}

impl From<Assessed> for Scan {
    fn from(Assessed { assessments, unread }: Assessed) -> Self {
        Self {
            assessments,
            unchecked: unread,
            ..Self::default()
        }
    }
}

impl Scan {
    pub(crate) fn has_drift(&self) -> bool {
        self.assessments.iter().any(Assessment::has_drift)
    }

    pub(crate) fn find(&self, id: &Id) -> Option<&Assessment> {
        let position = self
            .assessments
            .binary_search_by(|assessment| assessment.id().cmp(id))
            .ok()?;
        Some(&self.assessments[position])
    }

    /// Takes in a later scan of the resources `ids`. A resource that the later scan lacks is gone.
    pub(crate) fn update(&mut self, ids: &BTreeSet<Id>, later: Self) {
        self.assessments.retain(|assessment| !ids.contains(assessment.id()));
        self.assessments.extend(later.assessments);
        self.assessments.sort_by(|a, b| a.id().cmp(b.id()));
        drop_repeats(&mut self.assessments);
        self.errors.extend(later.errors);
        self.unchecked.extend(later.unchecked);
    }
}

impl Scanner<'_> {
    /// Scans the selection. If a selected resource has no children where they were expected, or a selected child has no
    /// owner there, the rest of the cluster is searched too.
    pub(crate) async fn scan(&self, store: &mut Store, selection: &Selection) -> Result<Scan> {
        *self.operators.write() = Memory::default();
        self.is_of_named.store(selection.names_each(), Ordering::Relaxed);
        self.prefetch(store, selection).await;
        let selected = self
            .answer(store, |store| selection.resolve(store, &self.sources))
            .await?;
        let wanted = &selected.resources | &selected.candidates;
        let mut reach = self.reach_of(store, &selection.namespace, &wanted).await;
        if selection.searches_everywhere {
            reach.add_everywhere();
        } else if self.goes_by_rights(selection) && !selected.children.iter().any(SelectedChild::has_no_custom_owner) {
            reach.custom_kinds = self.answer(store, |store| made_kinds::of(&wanted, store)).await;
        }
        let scan = self.scan_within(store, selection, selected, reach.clone()).await;
        let may_be_elsewhere =
            scan.has_unowned_child || (selection.has_types() && scan.assessments.iter().any(seems_childless));
        if !may_be_elsewhere || reach.is_everywhere() {
            return Ok(scan);
        }
        reach.add_everywhere();
        let selected = self
            .answer(store, |store| selection.resolve(store, &self.sources))
            .await?;
        Ok(self.scan_within(store, selection, selected, reach).await)
    }

    async fn scan_within(&self, store: &mut Store, selection: &Selection, selected: Selected, reach: Reach) -> Scan {
        let Selected {
            resources,
            children,
            mut candidates,
            absent,
            errors,
            unchecked,
            passed_over,
        } = selected;
        self.reset_index(reach);
        if self.may_have_orphans(selection, &store.catalog) || children.iter().any(SelectedChild::has_no_custom_owner) {
            let index = self.index(store).await;
            let objects = children.iter().flat_map(|child| &child.lineage).collect();
            candidates.extend(
                index
                    .owners_of(&objects)
                    .filter_map(|owner| store.catalog.served(owner)),
            );
            // Nothing links a missing child to its resource, so each resource that could want the child is assessed.
            for child in children
                .iter()
                .filter(|child| child.is_named)
                .map(|child| &child.lineage[0])
            {
                let could_want_it = |id: &&Id| id.namespace == child.namespace || links::is_deliverer(id);
                if store.get(child).is_absent() {
                    candidates.extend(index.resources().filter(could_want_it).cloned());
                }
            }
        }
        let mut scan = Scan {
            errors,
            passed_over,
            ..self
                .assess(store, &resources | &candidates, self.settings.keep)
                .await
                .into()
        };
        scan.unchecked.extend(unchecked);
        for child in keep_selected(&mut scan.assessments, &resources, &children) {
            let error = why_unowned(child, store);
            if let NotFound::Owner(_, owner, _) = &error {
                scan.unchecked
                    .retain(|unread| unread.what != Item::Object(owner.clone()));
            } else {
                scan.has_unowned_child = true;
            }
            scan.errors.push(error.into());
        }
        scan.releases_left_out = self.answer(store, |store| selection.releases_left_out(store)).await;
        let index = self.index_if_built().unwrap_or_default();
        scan.errors.extend(
            absent
                .difference(&index.gone)
                .map(|id| NotFound::Resource(id.clone()).into()),
        );
        let gone = index
            .gone
            .iter()
            .filter(|id| absent.contains(id) || selection.would_hold(id, &store.catalog));
        self.add_remains(gone.cloned().collect(), store, &mut scan).await;
        self.add_passed_over(&index, selection, store, &mut scan);
        if scan.assessments.is_empty() && self.cluster.is_some() && !selection.namespace.is_empty() {
            let namespace = Id::new("v1", "Namespace", "", &selection.namespace);
            if self.answer(store, |store| store.get(&namespace).is_absent()).await {
                scan.errors.push(NotFound::Namespace(namespace.name).into());
            }
        }
        scan
    }

    /// Whether the search for children leaves out the custom kinds that the operator has no right to make. A report on
    /// named resources reads those rights in any case.
    pub(super) fn goes_by_rights(&self, selection: &Selection) -> bool {
        self.cluster.is_some()
            && selection.names_each()
            && self.settings.finds_causes
            && !self.settings.always_find_orphans
            && !selection.searches_everywhere
    }

    fn may_have_orphans(&self, selection: &Selection, catalog: &Catalog) -> bool {
        !selection.has_types()
            || self.settings.always_find_orphans
            || selection
                .whole_kinds(catalog)
                .iter()
                .any(|kind| kind.is_custom() && !self.sources.describe(kind))
    }

    /// Adds what the resources that are `gone` have left behind.
    async fn add_remains(&self, gone: BTreeSet<Id>, store: &mut Store, scan: &mut Scan) {
        // Read afresh, since an owner and its child may both have been made between two lists.
        let remains = match self.cluster {
            Some(_) => self.rescan(&gone).await,
            None => self.assess(store, gone, Keep::Everything).await.into(),
        };
        scan.update(
            &remains
                .assessments
                .iter()
                .map(|assessment| assessment.id().clone())
                .collect(),
            remains,
        );
    }

    fn add_passed_over(&self, index: &ChildIndex, selection: &Selection, store: &Store, scan: &mut Scan) {
        // Someone who runs a written profile with just the rights that it needs has missed nothing that they asked for.
        let needs_search = scan
            .assessments
            .iter()
            .any(|assessment| !assessment.checked.has_written_profile)
            || self.may_have_orphans(selection, &store.catalog);
        for unread in index
            .unread
            .iter()
            .filter(|unread| needs_search || !is_forbidden(unread))
        {
            if scan
                .passed_over
                .iter()
                .chain(&scan.unchecked)
                .all(|known| known.what != unread.what)
            {
                scan.passed_over.push(unread.clone());
            }
        }
        // The user can expect a lack of rights. Any other failure may be hiding drift.
        let (forbidden, failed): (Vec<Unchecked>, Vec<Unchecked>) = scan.passed_over.drain(..).partition(is_forbidden);
        scan.passed_over = forbidden;
        scan.unchecked.extend(failed);
        for skipped in store.skipped.iter() {
            // A file that could not be read may have held resources.
            let list = if skipped.names.is_none() {
                &mut scan.unchecked
            } else {
                &mut scan.passed_over
            };
            list.push(Unchecked::described(
                skipped.file.clone(),
                Unread::failed(format!("skipped: {}", skipped.why)),
            ));
        }
        let selected: Vec<&Id> = scan.assessments.iter().map(Assessment::id).collect();
        scan.passed_over.extend(self.sources.unused(&selected));
        for (id, reason) in self.sources.known_resources() {
            if selection.would_hold(&id, &store.catalog) && store.get(&id).is_absent() {
                scan.passed_over.push(Unchecked::object(&id, Unread::failed(reason)));
            }
        }
    }

    /// Reads these resources and their children afresh.
    pub(crate) async fn rescan(&self, ids: &BTreeSet<Id>) -> Scan {
        self.assess(&mut self.empty_store(), ids.clone(), Keep::Everything)
            .await
            .into()
    }

    /// `Ok(None)` if the resource is gone.
    pub(crate) async fn reread(&self, id: &Id) -> Result<Option<Assessment>, Unread> {
        let mut scan = self.rescan(&[id.clone()].into()).await;
        scan.unchecked
            .pop()
            .map_or(Ok(scan.assessments.pop()), |unchecked| Err(unchecked.why))
    }
}

fn seems_childless(assessment: &Assessment) -> bool {
    let checked = &assessment.checked;
    checked.child_ids.is_empty() && checked.hold().is_none() && checked.verdict.profiles.is_empty()
}

fn why_unowned(child: &SelectedChild, store: &Store) -> NotFound {
    let id = child.lineage[0].clone();
    for owner in child.with_owners().skip(1) {
        if let Lookup::Unknown(why) = store.get(owner) {
            return NotFound::Owner(id, owner.clone(), why);
        }
    }
    NotFound::Child(id)
}

fn is_forbidden(unchecked: &Unchecked) -> bool {
    matches!(unchecked.why, Unread::ListForbidden)
}

/// Keeps the resources that were selected themselves or through a child. Returns the children that were asked for by
/// name, and that belong to no resource.
fn keep_selected<'a>(
    assessments: &mut Vec<Assessment>,
    resources: &BTreeSet<Id>,
    children: &'a [SelectedChild],
) -> Vec<&'a SelectedChild> {
    if children.is_empty() && assessments.iter().map(Assessment::id).eq(resources) {
        return Vec::new();
    }
    // Maps the kind and name of each object in a lineage to its namespace and to the position of that lineage's child.
    let mut by_name: HashMap<(&str, &str), Vec<(&str, usize)>> = HashMap::new();
    for (position, child) in children.iter().enumerate() {
        for id in child.lineage.iter().chain(&child.release) {
            by_name
                .entry((&id.kind, &id.name))
                .or_default()
                .push((&id.namespace, position));
        }
    }
    let mut has_owner = vec![false; children.len()];
    assessments.retain(|assessment| {
        let mut is_selected = resources.contains(assessment.id());
        for member in assessment.checked.family() {
            for (namespace, position) in by_name.get(&(&member.kind, &member.name)).into_iter().flatten() {
                if namespace.is_empty() || *namespace == member.namespace {
                    (is_selected, has_owner[*position]) = (true, true);
                }
            }
        }
        is_selected
    });
    let unowned = children
        .iter()
        .zip(has_owner)
        .filter(|(child, has_owner)| child.is_named && !has_owner);
    unowned.map(|(child, _)| child).collect()
}
