//! Builds copies with one spec field changed, for the resources whose twins differ from the live children.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::session::Sandbox;
use super::twin::Round;
use crate::cluster::Mode;
use crate::convention::spec_edits;
use crate::engine::twin::read::Build;
use crate::files::snapshot::Move;
use crate::object::{Id, Object, Path};
use crate::sandbox::audit::Audit;
use crate::sandbox::probe::{self, Place, Trial, Variation};
use crate::sandbox::waiting::Stage;

/// The most copies that are built side by side.
const MAX_COPIES: usize = 100;

/// A resource, and where its twin differs.
struct Subject<'a> {
    resource: &'a Object,
    places: Vec<Place>,
    variations: Vec<Variation>,
}

/// A subject's copies, by their names.
struct Copies<'a> {
    subject: &'a Subject<'a>,
    unchanged: String,
    changed: Vec<(&'a Path, String)>,
}

impl Subject<'_> {
    fn is_like(&self, other: &Self) -> bool {
        let paths = |subject: &Self| -> Vec<String> {
            let places = subject.places.iter();
            places
                .map(|(_, path)| path.to_string().replace(subject.resource.name(), ""))
                .collect()
        };
        self.resource.id().kind == other.resource.id().kind && paths(self) == paths(other)
    }
}

impl Sandbox<'_> {
    /// Of the resources that differ in the same places, only the first gets every field tried. The others get the
    /// fields that moved something.
    pub(super) async fn probe(&mut self, resources: &[Object], twins: &Build, last: &Round) -> Result<Vec<Move>> {
        let mut firsts: Vec<Subject> = Vec::new();
        let mut others = Vec::new();
        for subject in self.subjects(resources, twins).await {
            if firsts.iter().any(|first| first.is_like(&subject)) {
                others.push(subject);
            } else {
                firsts.push(subject);
            }
        }
        let mut moves = self.try_fields(&firsts, twins, last).await?;
        for subject in &mut others {
            subject
                .variations
                .retain(|variation| moves.iter().any(|moved| moved.field == variation.field));
        }
        others.retain(|subject| !subject.variations.is_empty());
        moves.extend(self.try_fields(&others, twins, last).await?);
        Ok(moves)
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
            if !places.is_empty() && !work.from_file.contains(resource.id()) {
                let id = resource.id();
                let schema = self.cluster.schema(&id.api_version, &id.kind).await.ok().flatten();
                subjects.push(Subject {
                    resource,
                    places,
                    variations: probe::variations(resource, &schema.unwrap_or_default()),
                });
            }
        }
        subjects
    }

    async fn try_fields(&mut self, subjects: &[Subject<'_>], twins: &Build, last: &Round) -> Result<Vec<Move>> {
        if subjects.is_empty() {
            return Ok(Vec::new());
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
        let awaited: BTreeSet<Id> = all.iter().flat_map(Copies::awaited).collect();
        let stage = |audit: &Audit, elapsed: Duration| {
            let present = audit.objects.values().filter(|object| awaited.contains(object.id()));
            // A change may rightly take a child away.
            if present.count() == awaited.len() && elapsed >= last.observed.busy_for {
                Stage::Repeated
            } else {
                Stage::Finished
            }
        };
        self.settle(mark, stage).await?;
        let built = self.read(&sent).await?;
        Ok(all.iter().flat_map(|copies| copies.moves(twins, &built)).collect())
    }

    /// `None` if the server refuses even the copy that has only another name.
    async fn create_copies<'a>(&mut self, subject: &'a Subject<'a>, sent: &mut Vec<Value>) -> Option<Copies<'a>> {
        let base = self.copies("second", std::slice::from_ref(subject.resource)).pop()?;
        let mut copies = Copies {
            subject,
            unchanged: self.create_renamed(base.clone(), sent).await?,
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
                    copies.changed.push((field, name));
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
        for name in self.changed.iter().map(|(_, name)| name).chain([&self.unchanged]) {
            ids.extend(self.subject.places.iter().map(|(child, _)| Id {
                name: child.name.replacen(self.subject.resource.name(), name, 1),
                ..child.clone()
            }));
        }
        ids
    }

    fn moves(&self, twins: &Build, built: &Build) -> Vec<Move> {
        let resource = self.subject.resource;
        let children_of = |name: &str| -> Vec<Object> {
            let own = built.children.iter().filter(|child| child.name().contains(name));
            own.map(|child| probe::renamed(child, name, resource.name())).collect()
        };
        let unchanged = children_of(&self.unchanged);
        let mut moves = Vec::new();
        for (field, name) in &self.changed {
            let trial = Trial {
                resource: resource.id(),
                field,
                twin: &twins.children,
                unchanged: &unchanged,
                changed: &children_of(name),
            };
            moves.extend(trial.moves(&self.subject.places));
        }
        moves
    }
}
