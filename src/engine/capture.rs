//! Reads resources together with all that belongs to them, without their secrets, for `snapshot` and `learn`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use serde_json::Value;

use super::scan::Scanner;
use super::select::Selection;
use crate::compare::Unchecked;
use crate::desired::census::Census;
use crate::desired::{family, records};
use crate::files::snapshot::{ReadKind, Snapshot};
use crate::learn::Sample;
use crate::object::store::{Lookup, Store};
use crate::object::withhold::Withholder;
use crate::object::{Id, Json};
use crate::schema::workload;

/// One resource, its children, and whatever else a verdict on it looks at.
struct Family {
    resource: Value,
    children: Vec<Value>,
    others: Vec<Value>,
    schemas: BTreeMap<(String, String), std::sync::Arc<Value>>,
    unread: Vec<Unchecked>,
}

pub struct Capture<T> {
    pub content: T,
    /// What could not be read, and so is not in it.
    pub unread: Vec<Unchecked>,
    /// The resources that have drifted already.
    pub drifted: Vec<Id>,
}

impl Scanner<'_> {
    pub async fn snapshot(&self, mut store: Store, selection: &Selection, context: &str) -> Result<Capture<Snapshot>> {
        let Capture { content: families, unread, drifted } = self.families(&mut store, selection).await?;
        let census = self.census.read().clone().unwrap_or_default();
        let (mut items, mut schemas) = (BTreeMap::new(), BTreeMap::new());
        for family in families {
            schemas.extend(family.schemas);
            items.extend(
                family
                    .others
                    .into_iter()
                    .chain(family.children)
                    .chain([family.resource])
                    .map(|object| (Id::of(&object), object)),
            );
        }
        // A custom kind of which nothing was saved would seem to have no resources at all.
        let is_saved = |kind: &&crate::object::kinds::Kind| {
            items.keys().any(|id: &Id| id.kind == kind.kind && id.api_version == kind.api_version)
        };
        let is_whole = |kind: &&crate::object::kinds::Kind| {
            unread.iter().all(|entry| !entry.what.starts_with(&format!("{} ", kind.kind)))
        };
        let kinds = store
            .catalog
            .kinds
            .iter()
            .filter(|kind| is_saved(kind) || (census.read.contains(kind) && is_whole(kind) && !kind.is_custom()));
        let kinds = kinds.map(|kind| {
            ReadKind::new(
                kind,
                schemas.get(&(kind.api_version.clone(), kind.kind.clone())).map(|schema| (**schema).clone()),
            )
        });
        Ok(Capture { content: Snapshot::new(context, kinds.collect(), items.into_values().collect()), unread, drifted })
    }

    pub async fn samples(&self, mut store: Store, selection: &Selection) -> Result<Capture<Vec<Sample>>> {
        let Capture { content: families, unread, drifted } = self.families(&mut store, selection).await?;
        let sample = |family: &Family, store: &Store| {
            Sample::new(family.resource.clone(), family.children.clone(), &self.shapes, store, &self.people)
        };
        let content =
            self.answer(&mut store, |store| families.iter().map(|family| sample(family, store)).collect()).await;
        Ok(Capture { content, unread, drifted })
    }

    async fn families(&self, store: &mut Store, selection: &Selection) -> Result<Capture<Vec<Family>>> {
        let scan = self.scan_into(store, selection).await?;
        if let Some(error) = scan.errors.first() {
            bail!("{error}");
        }
        let census = self.take_census(store).await;
        let verdicts = || scan.assessments.iter().map(|assessment| &assessment.verdict);
        let content: Vec<Family> = self
            .answer(store, |store| verdicts().filter_map(|verdict| self.family(&verdict.id, &census, store)).collect())
            .await;
        let unread = content
            .iter()
            .flat_map(|family| &family.unread)
            .chain(&census.unread)
            .chain(&scan.unchecked)
            .cloned()
            .collect::<BTreeSet<_>>();
        let drifted =
            verdicts().filter(|verdict| !verdict.findings.is_empty()).map(|verdict| verdict.id.clone()).collect();
        Ok(Capture { content, unread: unread.into_iter().collect(), drifted })
    }

    fn family(&self, id: &Id, census: &Census, store: &Store) -> Option<Family> {
        let mut unread = Vec::new();
        let mut read = |id: &Id| match store.get(id) {
            Lookup::Found(object) => Some(object),
            Lookup::Absent => None,
            Lookup::Unknown(why) => {
                unread.push(Unchecked { what: id.to_string(), why });
                None
            }
        };
        let resource = read(id)?;
        let children: Vec<Value> = census.children(&resource).iter().filter_map(|member| read(&member.id)).collect();
        let (assessment, mut seen) = store.record(|| {
            for child in &children {
                let namespace = child["metadata"]["namespace"].text();
                drop(workload::revisions(child, store));
                drop(
                    workload::pod_selector(child)
                        .filter(|_| workload::rollout(child).is_some())
                        .map(|selector| store.select("v1", "Pod", namespace, &selector)),
                );
            }
            self.desired(&resource, store, Some(census))
                .map(|desired| self.assess_one(desired, resource.clone(), store, false))
        });
        seen.objects.retain(|other| other != id && children.iter().all(|child| Id::of(child) != *other));
        let others: Vec<Value> = seen.objects.iter().filter_map(&mut read).collect();
        let secrets: Vec<Value> = family::secrets(&resource, census).iter().filter_map(&mut read).collect();
        let mut withholder = Withholder::new(&resource, children.iter().chain(&others).chain(&secrets));
        assessment.iter().for_each(|assessment| withholder.masker.absorb(&assessment.masker));
        let mut withhold = |object: &Value| {
            let mut masked = withholder.object(object);
            records::withhold_manifest(object, &mut masked, &mut withholder);
            masked
        };
        Some(Family {
            resource: withhold(&resource),
            children: children.iter().map(&mut withhold).collect(),
            others: others.iter().map(&mut withhold).collect(),
            schemas: seen.schemas,
            unread,
        })
    }
}
