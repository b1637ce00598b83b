//! Starts all the reads that a scan is sure to need at once, so that no list waits for another.

use std::collections::BTreeSet;

use futures::future::join_all;

use super::assess::MANY;
use super::scanner::Scanner;
use super::select::Selection;
use crate::cluster::{Batching, Cluster};
use crate::object::kinds::Kind;
use crate::object::selector::Selector;
use crate::object::store::{Need, Query, Store};
use crate::operator::rights::Rights;

/// A kind of child is listed whole if it has at most this many objects for each resource that wants such a child.
const MAX_SURPLUS: usize = 4;

impl Scanner<'_> {
    /// Reads the resources, the usual kinds of a fleet's children, and the other kinds' metadata.
    pub(super) async fn prefetch(&self, store: &mut Store, selection: &Selection) {
        let Some(cluster) = self.cluster else { return };
        let is_valid = selection.resolve(store, &self.sources).is_ok();
        // A search of the whole cluster would list the metadata of every role, and the first symptom then the roles.
        let searches_roles = selection.namespace.is_empty() && self.settings.finds_causes;
        if self.goes_by_rights(selection) || searches_roles {
            drop(Rights::read(store));
        }
        let first = store.take_needs();
        if is_valid {
            let rest = async |store: &mut Store| self.prefetch_children(cluster, store, selection, &first).await;
            cluster.fill_beside(store, first.clone(), rest).await;
        }
    }

    /// `under_way` are the needs that are being read already.
    async fn prefetch_children(
        &self,
        cluster: &Cluster,
        store: &mut Store,
        selection: &Selection,
        under_way: &BTreeSet<Need>,
    ) {
        let namespace = &selection.namespace;
        let kinds = selection.whole_kinds(&cluster.catalog);
        let kinds = kinds.into_iter().filter(|_| !selection.has_labels());
        let lists = join_all(kinds.map(|kind| self.usual_children(cluster, kind, namespace))).await;
        let mut needs: BTreeSet<Need> = lists.into_iter().flatten().collect();
        if !needs.is_empty() || self.is_sure_to_search(selection, cluster) {
            let goes_by_rights = self.goes_by_rights(selection);
            let kinds = store.ownable_kinds(namespace).into_iter();
            for kind in kinds.filter(|kind| !(goes_by_rights && kind.is_custom())) {
                let need = Need::new(&kind.api_version, &kind.kind, namespace, Query::Metadata);
                let is_listed = |whole: Need| needs.contains(&whole) || under_way.contains(&whole);
                if !is_listed(need.widened(namespace)) && !is_listed(need.widened("")) {
                    needs.insert(need);
                }
            }
        }
        cluster.fill(store, needs, Batching::Whole).await;
    }

    /// Whether the scan is sure to search the selected namespace for children. A profile may make the search needless,
    /// and a cluster-scoped resource's children are searched for everywhere.
    fn is_sure_to_search(&self, selection: &Selection, cluster: &Cluster) -> bool {
        let kinds = selection.kinds(&cluster.catalog);
        let is_in_scope = |kind: &&Kind| kind.namespaced || selection.namespace.is_empty();
        !selection.has_types()
            || (kinds.iter().all(is_in_scope)
                && kinds
                    .iter()
                    .any(|kind| kind.is_custom() && !self.sources.describe(kind)))
    }

    /// The lists that would return mostly children of these resources. If there are only a few resources, no list is
    /// worth it.
    async fn usual_children(&self, cluster: &Cluster, kind: &Kind, namespace: &str) -> Vec<Need> {
        let usual = self.sources.usual_children(kind);
        let mut kinds: Vec<&Kind> = usual
            .iter()
            .filter_map(|(api_version, kind)| cluster.catalog.find(api_version, kind))
            .collect();
        kinds.retain(|kind| kind.namespaced && !["Secret", "ConfigMap"].contains(&kind.kind.as_str()));
        if kinds.is_empty() {
            return Vec::new();
        }
        let counts = join_all(kinds.iter().map(|child| cluster.count(child, namespace)));
        let (resources, counts) = futures::join!(cluster.count(kind, namespace), counts);
        let Some(resources) = resources.filter(|resources| *resources >= MANY) else {
            return Vec::new();
        };
        let mut needs = Vec::new();
        for (child, count) in kinds.into_iter().zip(counts) {
            if count.is_some_and(|count| count <= MAX_SURPLUS * resources) {
                needs.push(Need::new(
                    &child.api_version,
                    &child.kind,
                    namespace,
                    Query::Matching(Selector::default()),
                ));
            }
        }
        needs
    }
}
