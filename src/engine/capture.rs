//! Reads resources together with all that belongs to them, without their secrets, for `snapshot` and `learn`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use derive_more::Display;
use serde_json::Value;

use super::scanner::Scanner;
use super::select::Selection;
use crate::check::checked::Checked;
use crate::check::finding::Type;
use crate::children::index::ChildIndex;
use crate::children::links;
use crate::convention::health::Health;
use crate::expected::child::Author;
use crate::expected::hold::Hold;
use crate::files::snapshot::{ReadKind, Snapshot};
use crate::infer::sample::Sample;
use crate::mask::withholder::{self, Withholder};
use crate::object::kinds::Kind;
use crate::object::store::{Lookup, Store};
use crate::object::unread::{Item, Unchecked};
use crate::object::{Id, Object};
use crate::repair::assessment::Assessment;
use crate::schema::workload;
use crate::source::records::withhold_manifest;
use crate::twin::Twin;

/// One resource, its children, and whatever else a verdict on it looks at.
struct CapturedResource {
    resource: Object,
    children: Vec<Object>,
    others: Vec<Object>,
    schemas: BTreeMap<(String, String), Arc<Value>>,
    unread: Vec<Unchecked>,
}

pub(crate) struct Capture<T> {
    pub content: T,
    /// What could not be read, and so is missing from the capture.
    pub unread: Vec<Unchecked>,
    /// The resources that are not in a good state.
    pub flaws: BTreeMap<Id, Flaw>,
}

/// Why a resource is a poor example.
#[derive(Debug, Display)]
pub(crate) enum Flaw {
    #[display("it has lost {_0}")]
    LostChild(String),
    #[display("it has drifted")]
    Drifted,
    #[display("{_0}")]
    Held(Hold),
    #[display("it may have drifted")]
    Suspected,
    #[display("it is {_0}")]
    Unwell(Health),
}

impl Flaw {
    fn of(assessment: &Assessment) -> Option<Self> {
        let verdict = &assessment.checked.verdict;
        let unwell = verdict.health.filter(|health| *health != Health::Healthy);
        // If the resource is unwell, a child that is only suspected to be missing counts as lost.
        let suspected = verdict
            .suspicions
            .iter()
            .map(|suspicion| &suspicion.finding)
            .filter(|_| unwell.is_some());
        if let Some(lost) = assessment
            .findings()
            .chain(suspected)
            .find(|finding| finding.kind == Type::Missing)
        {
            let child = if lost.object.name.is_empty() {
                "a child".into()
            } else {
                lost.object.within(&verdict.id.namespace)
            };
            Some(Self::LostChild(child))
        } else if assessment.has_drift() {
            Some(Self::Drifted)
        } else if let Some(hold) = assessment.checked.hold() {
            Some(Self::Held(hold.clone()))
        } else if !verdict.suspicions.is_empty() {
            Some(Self::Suspected)
        } else {
            unwell.map(Self::Unwell)
        }
    }
}

impl Scanner<'_> {
    pub(crate) async fn snapshot(
        &self,
        mut store: Store,
        selection: &Selection,
        context: &str,
    ) -> Result<Capture<Snapshot>> {
        let Capture {
            content: families,
            unread,
            flaws,
        } = self.families(&mut store, selection).await?;
        let index = self.index(&mut store).await;
        let mut items = BTreeMap::new();
        let mut schemas = BTreeMap::new();
        for family in families {
            schemas.extend(family.schemas);
            for object in family
                .others
                .into_iter()
                .chain(family.children)
                .chain([family.resource])
            {
                items.insert(object.id().clone(), object);
            }
        }
        let mut kinds = Vec::new();
        for kind in &store.catalog.kinds {
            let is_saved = items
                .keys()
                .any(|id| id.kind == kind.kind && id.api_version == kind.api_version);
            // A custom kind of which nothing was saved would seem to have no resources at all.
            if is_saved || (!kind.is_custom() && index.read.contains(kind) && !has_unread_object(kind, &unread)) {
                let schema = schemas.get(&(kind.api_version.clone(), kind.kind.clone()));
                kinds.push(ReadKind::new(kind, schema.map(|schema| Value::clone(schema))));
            }
        }
        Ok(Capture {
            content: Snapshot::new(context, kinds, items.into_values().collect()),
            unread,
            flaws,
        })
    }

    /// The selected resources, and then the twins' resources that are of a selected kind and have children.
    pub(crate) async fn samples(
        &self,
        mut store: Store,
        selection: &Selection,
        twins: &[Twin],
    ) -> Result<Capture<Vec<Sample>>> {
        let Capture {
            content: families,
            unread,
            flaws,
        } = self.families(&mut store, selection).await?;
        let content = self
            .answer(&mut store, |store| self.samples_of(&families, twins, selection, store))
            .await;
        Ok(Capture { content, unread, flaws })
    }

    fn samples_of(
        &self,
        families: &[CapturedResource],
        twins: &[Twin],
        selection: &Selection,
        store: &Store,
    ) -> Vec<Sample> {
        let people = &self.settings.people;
        let mut samples = Vec::new();
        for family in families {
            samples.push(Sample::new(
                family.resource.clone(),
                family.children.clone(),
                &self.shapes,
                store,
                people,
            ));
        }
        for twin in twins {
            for resource in twin
                .resources()
                .iter()
                .filter(|resource| is_kind_wanted(resource.id(), families, selection, store))
            {
                let sample = twin.sample(resource, &self.shapes, store, people);
                if !sample.children.is_empty() {
                    samples.push(sample);
                }
            }
        }
        samples
    }

    async fn families(&self, store: &mut Store, selection: &Selection) -> Result<Capture<Vec<CapturedResource>>> {
        let scan = self.scan(store, selection).await?;
        if let Some(error) = scan.errors.first() {
            bail!("{error}");
        }
        let index = self.index(store).await;
        let read_all = |store: &Store| {
            scan.assessments
                .iter()
                .filter_map(|assessment| self.family(assessment.id(), &index, store))
                .collect()
        };
        let content: Vec<CapturedResource> = self.answer(store, read_all).await;
        let unread = content
            .iter()
            .flat_map(|family| &family.unread)
            .chain(&index.unread)
            .chain(&scan.unchecked)
            .cloned()
            .collect();
        let flaws = scan
            .assessments
            .iter()
            .filter_map(|assessment| Some((assessment.id().clone(), Flaw::of(assessment)?)));
        Ok(Capture {
            content,
            unread,
            flaws: flaws.collect(),
        })
    }

    fn family(&self, id: &Id, index: &ChildIndex, store: &Store) -> Option<CapturedResource> {
        let mut unread = Vec::new();
        let mut read = |id: &Id| get_or_note(id, store, &mut unread);
        let resource = read(id)?;
        let children: Vec<Object> = index
            .children(&resource)
            .iter()
            .filter_map(|child| read(&child.id))
            .collect();
        let (assessment, mut seen) = store.record(|| {
            for child in &children {
                look_up_pods_and_revisions(child, store);
            }
            let expectations = self.expect(&resource, store, Some(index)).ok()?;
            Some(self.assess_one(resource.clone(), expectations, store))
        });
        for own in children.iter().chain([&resource]) {
            seen.objects.remove(own.id());
        }
        let mut others: Vec<Object> = seen.objects.iter().filter_map(&mut read).collect();
        for other in others.iter_mut().filter(|other| {
            assessment
                .as_ref()
                .is_some_and(|assessment| is_only_claimed(other, &assessment.checked))
        }) {
            *other = withholder::wholly(other);
        }
        let secrets: Vec<Object> = index
            .secrets_of(&resource, &[children.as_slice(), &others].concat())
            .iter()
            .filter_map(&mut read)
            .collect();

        let mut withholder = Withholder::new(&resource, children.iter().chain(&others).chain(&secrets));
        if let Some(assessment) = assessment {
            withholder.masker.absorb(&assessment.checked.masker);
        }
        let mut withhold = |object: &Object| withhold_manifest(object, withholder.object(object), &mut withholder);
        Some(CapturedResource {
            resource: withhold(&resource),
            children: children.iter().map(&mut withhold).collect(),
            others: others.iter().map(&mut withhold).collect(),
            schemas: seen.schemas,
            unread,
        })
    }
}

fn is_kind_wanted(id: &Id, families: &[CapturedResource], selection: &Selection, store: &Store) -> bool {
    families
        .iter()
        .map(|family| family.resource.id())
        .any(|other| other.kind == id.kind && other.group() == id.group())
        || selection
            .whole_kinds(&store.catalog)
            .iter()
            .any(|kind| kind.kind == id.kind)
}

/// Looks an object up, and adds it to `unread` if it cannot be read.
fn get_or_note(id: &Id, store: &Store, unread: &mut Vec<Unchecked>) -> Option<Object> {
    match store.get(id) {
        Lookup::Unknown(why) => {
            unread.push(Unchecked::object(id, why));
            None
        }
        lookup => lookup.found(),
    }
}

/// Whether `object` is in another namespace, and only a record, which may be forged, says that it belongs to the
/// resource.
fn is_only_claimed(object: &Object, checked: &Checked) -> bool {
    let resource = checked.resource.id();
    let is_recorded = checked
        .child(object.id())
        .is_some_and(|child| child.expected.provenance.author == Author::ClusterWriter);
    let is_marked = links::of(object)
        .is_some_and(|link| link.name == resource.name && link.namespace.as_ref() == Some(&resource.namespace));
    is_recorded && !resource.namespace.is_empty() && object.namespace() != resource.namespace && !is_marked
}

/// Looks up a child's pods and revisions. A later verdict may need them, though the present verdict does not.
fn look_up_pods_and_revisions(child: &Object, store: &Store) {
    workload::revisions(child, store);
    if workload::rollout(child).is_some()
        && let Some(selector) = workload::pod_selector(child)
    {
        drop(store.select("v1", "Pod", child.namespace(), &selector));
    }
}

fn has_unread_object(kind: &Kind, unread: &[Unchecked]) -> bool {
    unread
        .iter()
        .any(|entry| matches!(&entry.what, Item::Object(id) if id.kind == kind.kind))
}
