//! Reads what an operator has built, on a scratch cluster or in a sandbox, and describes it.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::Value;

use super::plan::TwinPlan;
use crate::children::index::ChildIndex;
use crate::children::reach::Reach;
use crate::cluster::Cluster;
use crate::engine::scanner::Scanner;
use crate::files::snapshot::{BuildRecord, ReadKind, Snapshot};
use crate::mask::withholder::Withholder;
use crate::object::kinds::{Catalog, Kind};
use crate::object::store::Store;
use crate::object::text::{count, first_few};
use crate::object::unread::Unread;
use crate::object::{Id, Object};
use crate::twin::{family, stability, status};

const MAX_NAMED: usize = 20;

pub(crate) struct Build {
    /// The resources and their inputs.
    pub copies: Vec<Object>,
    pub children: Vec<Object>,
}

/// The cluster on which the operator has built, with a scanner for it.
pub(crate) struct Reader<'a> {
    pub cluster: &'a Cluster,
    pub scanner: &'a Scanner<'a>,
}

impl Reader<'_> {
    /// The copies that were `sent` as they are now, and their descendants.
    pub(crate) async fn read(&self, sent: &[Value], from_file: &BTreeSet<Id>) -> Result<Build> {
        let Self { cluster, scanner } = self;
        let mut copies = Vec::new();
        for copy in sent {
            let id = Id::of(copy);
            let Some(stored) = cluster.get(&id).await? else {
                bail!("something on {} has deleted the twin's {id}", cluster.context)
            };
            // An operator or a webhook may have added to the spec, but the twin must record the spec that was sent.
            let mut json = stored.json().clone();
            if id.is_custom() && !from_file.contains(&id) && !copy["spec"].is_null() {
                json["spec"] = copy["spec"].clone();
            }
            copies.push(stored.with_json(json));
        }
        let (mut store, index) = self.index().await?;
        let children = scanner
            .answer(&mut store, |store| family::descendants(&copies, &index, store))
            .await;
        Ok(Build { copies, children })
    }

    /// Searches the whole cluster for children.
    pub(crate) async fn index(&self) -> Result<(Store, Arc<ChildIndex>)> {
        let Self { cluster, scanner } = self;
        let mut store = scanner.empty_store();
        scanner.reset_index(Reach::default());
        let index = scanner.index(&mut store).await;
        if let Some(unread) = index
            .unread
            .iter()
            .find(|unread| !matches!(unread.why, Unread::ListForbidden))
        {
            bail!("cannot list {} on {}: {}", unread.what, cluster.context, unread.why);
        }
        Ok((store, index))
    }
}

impl Build {
    /// The build without the values of its Secrets, of the `others`, and of whatever else a report would mask.
    pub(crate) fn withheld(self, others: &[Object]) -> Self {
        let Some(last) = self.copies.last() else { return self };
        let mut withholder = Withholder::new(last, self.copies.iter().chain(&self.children).chain(others));
        let users: Vec<&Value> = self.children.iter().map(Object::json).collect();
        for copy in &self.copies {
            withholder.masker.learn_named(&copy["spec"], &users);
        }
        let withhold = |objects: &[Object]| objects.iter().map(|object| withholder.object(object)).collect();
        Self {
            copies: withhold(&self.copies),
            children: withhold(&self.children),
        }
    }

    /// This build, with every value withheld that differs in the `second`.
    pub(crate) fn agreed_with(&self, second: &Self) -> Self {
        Self {
            copies: stability::merge(&self.copies, &second.copies),
            children: stability::merge(&self.children, &second.children),
        }
    }

    /// The copies of the plan's resources.
    pub(crate) fn twins<'a>(&'a self, plan: &'a TwinPlan) -> impl Iterator<Item = &'a Object> {
        self.copies
            .iter()
            .filter(|copy| plan.resources.iter().any(|resource| resource.id() == copy.id()))
    }

    /// What the twins' statuses say, and which of the originals' children did not appear.
    pub(crate) fn remarks(&self, plan: &TwinPlan) -> Vec<String> {
        let mut remarks: Vec<String> = self
            .twins(plan)
            .map(|twin| format!("The twin of {} {}.", twin.id(), status::describe(twin)))
            .collect();
        let absent = family::not_built(&plan.children, &self.children, &plan.resources[0]);
        let built = format!("The operator built {}", count(self.children.len(), "object"));
        let names = first_few(
            absent.iter().map(|id| id.within(plan.resources[0].namespace())),
            MAX_NAMED,
        );
        remarks.push(if !names.is_empty() {
            format!(
                "{built}. These children of the original did not appear, and will not be compared: {}.",
                names.join(", ")
            )
        } else if plan.children.is_empty() {
            format!("{built}.")
        } else {
            format!("{built}, with every child that the original has.")
        });
        remarks
    }

    /// `place` is where it was built.
    pub(crate) fn into_file(self, place: &str, record: BuildRecord, catalog: &Catalog) -> Snapshot {
        let objects = [self.copies, self.children].concat();
        let is_saved = |kind: &&Kind| {
            objects
                .iter()
                .any(|object| object.id().kind == kind.kind && object.id().api_version == kind.api_version)
        };
        let saved = catalog.kinds.iter().filter(is_saved);
        let kinds = saved.map(|kind| ReadKind::new(kind, None)).collect();
        Snapshot::twin(place, record, kinds, objects)
    }
}
