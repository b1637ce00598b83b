//! Builds copies with one spec field changed, for the resources whose twins differ from the live children.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::session::Sandbox;
use super::twin::Round;
use crate::cluster::Mode;
use crate::convention::spec_edits;
use crate::engine::twin::read::Build;
use crate::files::snapshot::{KindsField, Move};
use crate::object::{Id, Object, Path, edit};
use crate::sandbox::audit::Audit;
use crate::sandbox::probe::{self, Place, Trial, Variation};
use crate::sandbox::updates;
use crate::sandbox::waiting::Stage;

/// The most copies that are built side by side.
const MAX_COPIES: usize = 100;

/// A resource, and where its twin differs.
struct Subject<'a> {
    resource: &'a Object,
    places: Vec<Place>,
    /// The twin's children that lack a field which the operator has written live, each with such fields.
    lacking: Vec<(Object, Vec<Path>)>,
    variations: Vec<Variation>,
    /// Whether a like resource has already shown that a new name alone moves none of the places.
    is_name_harmless: bool,
}

/// A subject's copies, by their names.
struct Copies<'a> {
    subject: &'a Subject<'a>,
    unchanged: Option<String>,
    changed: Vec<(&'a Path, &'a Value, String)>,
}

#[derive(Default)]
pub(super) struct Probed {
    pub moves: Vec<Move>,
    pub added_by_updates: Vec<KindsField>,
}

impl Subject<'_> {
    fn is_like(&self, other: &Self) -> bool {
        let paths = |subject: &Self| -> Vec<String> {
            let extra = subject.lacking.iter().flat_map(|(_, paths)| paths);
            let places = subject.places.iter().map(|(_, path)| path).chain(extra);
            places
                .map(|path| path.to_string().replace(subject.resource.name(), ""))
                .collect()
        };
        self.resource.id().kind == other.resource.id().kind && paths(self) == paths(other)
    }
}

impl Sandbox<'_> {
    /// Of the resources that differ in the same places, only the first gets every field tried. The others get the
    /// fields that moved something.
    pub(super) async fn probe(&mut self, resources: &[Object], twins: &Build, last: &Round) -> Result<Probed> {
        let mut firsts: Vec<Subject> = Vec::new();
        let mut others = Vec::new();
        for subject in self.subjects(resources, twins).await {
            if firsts.iter().any(|first| first.is_like(&subject)) {
                others.push(subject);
            } else {
                firsts.push(subject);
            }
        }
        let mut probed = self.try_fields(&firsts, twins, last).await?;
        for subject in &mut others {
            subject.lacking.clear();
            subject
                .places
                .retain(|(_, path)| probed.moves.iter().any(|moved| moved.path == *path));
            subject.is_name_harmless = true;
            subject
                .variations
                .retain(|variation| probed.moves.iter().any(|moved| moved.field == variation.field));
        }
        others.retain(|subject| !subject.variations.is_empty() && !subject.places.is_empty());
        probed.moves.extend(self.try_fields(&others, twins, last).await?.moves);
        Ok(probed)
    }

    /// Only an edit of the spec can have left a computed value behind.
    async fn subjects<'a>(&self, resources: &'a [Object], twins: &Build) -> Vec<Subject<'a>> {
        let work = &self.plan.work;
        let live: HashMap<&Id, &Object> = work.children.iter().map(|child| (child.id(), child)).collect();
        let mut subjects = Vec::new();
        for resource in resources
            .iter()
            .filter(|resource| spec_edits::has_been_edited(resource))
        {
            let own: BTreeSet<&Id> = self
                .plan
                .index
                .children(resource)
                .iter()
                .map(|child| &child.id)
                .collect();
            let built: Vec<Object> = twins
                .children
                .iter()
                .filter(|child| own.contains(child.id()))
                .cloned()
                .collect();
            let places = probe::differences(&built, &live);
            let extra = |child: &Object| Some((child.clone(), updates::extra_fields(child, live.get(child.id())?)));
            let lacking = Vec::from_iter(built.iter().filter_map(extra).filter(|(_, paths)| !paths.is_empty()));
            let differs = !places.is_empty() || !lacking.is_empty();
            if differs && !work.from_file.contains(resource.id()) {
                let id = resource.id();
                let schema = self.cluster.schema(&id.api_version, &id.kind).await.ok().flatten();
                subjects.push(Subject {
                    resource,
                    places,
                    lacking,
                    is_name_harmless: false,
                    variations: probe::variations(resource, &schema.unwrap_or_default()),
                });
            }
        }
        subjects
    }

    async fn try_fields(&mut self, subjects: &[Subject<'_>], twins: &Build, last: &Round) -> Result<Probed> {
        if subjects.is_empty() {
            return Ok(Probed::default());
        }
        let doing = "changing spec fields, to see which values move";
        self.host.live.progress.waiting(Some(doing));
        let mark = self.mark().await?;
        let mut sent = Vec::new();
        let mut all = Vec::new();
        for subject in subjects {
            if sent.len() < MAX_COPIES {
                all.extend(self.create_copies(subject, &mut sent).await);
            }
        }
        let one_build = last.observed.busy_for.div_f64(self.plan.work.resources.len() as f64);
        let awaited: BTreeSet<Id> = all.iter().flat_map(Copies::awaited).collect();
        let stage = |audit: &Audit, elapsed: Duration| {
            let present = audit.objects.values().filter(|object| awaited.contains(object.id()));
            // A change may rightly take a child away.
            if present.count() == awaited.len() && elapsed >= one_build {
                Stage::Repeated
            } else {
                Stage::Finished
            }
        };
        self.settle(mark, stage).await?;
        let built = self.read(&sent).await?;
        Ok(Probed {
            moves: all.iter().flat_map(|copies| copies.moves(twins, &built)).collect(),
            added_by_updates: self.try_updates(&all, &built, last).await?,
        })
    }

    /// Changes each twin itself, in a field that makes the operator update a child that lacks something.
    async fn try_updates(&mut self, all: &[Copies<'_>], built: &Build, last: &Round) -> Result<Vec<KindsField>> {
        let mark = self.mark().await?;
        let mut sent = Vec::new();
        let mut awaited = Vec::new();
        for copies in all {
            let mut twins = last.build.copies.iter();
            let Some(twin) = twins.find(|twin| twin.id() == copies.subject.resource.id()) else {
                continue;
            };
            let mut spec = self
                .copies("second", std::slice::from_ref(copies.subject.resource))
                .remove(0);
            let earlier = awaited.len();
            for (child, _) in &copies.subject.lacking {
                if let Some((field, value, fresh)) = copies.way_to_update(child.id(), built) {
                    edit::set(&mut spec, &field.0, value.clone());
                    awaited.push((child, fresh));
                }
            }
            if awaited.len() > earlier
                && self
                    .cluster
                    .merge(twin, "", json!({"spec": spec["spec"]}))
                    .await
                    .is_ok()
            {
                sent.push(spec);
            }
        }
        if sent.is_empty() {
            return Ok(Vec::new());
        }
        let stage = |audit: &Audit, _: Duration| {
            let is_updated = |child: &Object| {
                let mut present = audit.objects.values().filter(|now| now.id() == child.id());
                present.any(|now| {
                    !last
                        .build
                        .children
                        .iter()
                        .any(|built| built.uid() == now.uid() && built.resource_version() == now.resource_version())
                })
            };
            if awaited.iter().all(|(child, _)| is_updated(child)) {
                Stage::Repeated
            } else {
                Stage::Finished
            }
        };
        self.settle(mark, stage).await?;
        let updated = self.read(&sent).await?.children;
        let mut found = Vec::new();
        for (child, fresh) in awaited {
            let same_child = updated.iter().filter(|other| other.id() == child.id());
            let paths = same_child.flat_map(|updated| updates::added_by_update(child, updated, &fresh));
            found.extend(paths.map(|path| KindsField {
                kind: child.id().kind.clone(),
                path,
            }));
        }
        Ok(found)
    }

    /// `None` if the server refuses even the copy that has only another name.
    async fn create_copies<'a>(&mut self, subject: &'a Subject<'a>, sent: &mut Vec<Value>) -> Option<Copies<'a>> {
        let base = self.copies("second", std::slice::from_ref(subject.resource)).pop()?;
        let unchanged = if subject.is_name_harmless {
            None
        } else {
            Some(self.create_renamed(base.clone(), sent).await?)
        };
        let mut copies = Copies {
            subject,
            unchanged,
            changed: Vec::new(),
        };
        for Variation { field, values } in &subject.variations {
            for value in values {
                let mut copy = base.clone();
                // A credential that has a placeholder is not tried.
                match field.get_mut(&mut copy) {
                    Some(slot) if Some(&*slot) == field.get(subject.resource) => slot.clone_from(value),
                    _ => break,
                }
                if let Some(name) = self.create_renamed(copy, sent).await {
                    copies.changed.push((field, value, name));
                    break;
                }
            }
        }
        Some(copies)
    }

    async fn create_renamed(&mut self, mut copy: Value, sent: &mut Vec<Value>) -> Option<String> {
        self.probes += 1;
        let name = probe::name_for(self.probes, &Id::of(&copy).name);
        copy["metadata"]["name"] = name.as_str().into();
        self.cluster.create(&copy, Mode::Real).await.ok()?;
        sent.push(copy);
        Some(name)
    }
}

impl Copies<'_> {
    /// The children that hold the places, under the names that they should have for each copy.
    fn awaited(&self) -> Vec<Id> {
        let mut ids = Vec::new();
        for name in self.changed.iter().map(|(_, _, name)| name).chain(&self.unchanged) {
            let lacking = self.subject.lacking.iter().map(|(child, _)| child.id());
            let children = self.subject.places.iter().map(|(child, _)| child).chain(lacking);
            ids.extend(children.map(|child| Id {
                name: child.name.replacen(self.subject.resource.name(), name, 1),
                ..child.clone()
            }));
        }
        ids
    }

    /// The children of the copy with this name, as they would be for the original.
    fn children_of(&self, name: &str, built: &Build) -> Vec<Object> {
        let own = built.children.iter().filter(|child| child.name().contains(name));
        own.map(|child| probe::renamed(child, name, self.subject.resource.name()))
            .collect()
    }

    /// A spec field and a value for it that change this child, and the child as a fresh build then has it.
    fn way_to_update(&self, child: &Id, built: &Build) -> Option<(&Path, &Value, Object)> {
        let of_copy = |name: &str| {
            self.children_of(name, built)
                .into_iter()
                .find(|other| other.id() == child)
        };
        let unchanged = of_copy(self.unchanged.as_ref()?)?;
        let mut all = self
            .changed
            .iter()
            .filter_map(|(field, value, name)| Some((*field, *value, of_copy(name)?)));
        all.find(|(_, _, changed)| updates::is_plain_update(&unchanged, changed))
    }

    fn moves(&self, twins: &Build, built: &Build) -> Vec<Move> {
        let resource = self.subject.resource;
        let unchanged = self.unchanged.as_ref().map(|name| self.children_of(name, built));
        let mut moves = Vec::new();
        for (field, _, name) in &self.changed {
            let trial = Trial {
                resource: resource.id(),
                field,
                twin: &twins.children,
                unchanged: unchanged.as_ref().unwrap_or(&twins.children),
                changed: &self.children_of(name, built),
            };
            moves.extend(trial.moves(&self.subject.places));
        }
        moves
    }
}
