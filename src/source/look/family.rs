//! A resource's children and theirs, down to whatever holds the pods' specs.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use crate::children::index::ChildIndex;
use crate::children::links::is_deliverer;
use crate::convention::names::{is_revision, is_same_series};
use crate::convention::tasks::{is_one_off, may_be_one_off};
use crate::expected::hold;
use crate::object::path::with_segments;
use crate::object::store::Store;
use crate::object::{Id, Json, Object, Path};
use crate::schema::pod_spec::template_paths;
use crate::schema::{pod_spec, workload};

/// Resources are rarely nested more than two deep.
const MAX_DEPTH: usize = 4;

fn runs_pods(id: &Id) -> bool {
    workload::is_workload_or_pod(id) || id.is(&["CronJob"])
}

pub(crate) struct Family<'a> {
    pub resource: &'a Object,
    pub store: &'a Store,
    /// Every descendant, with its parent.
    pub members: Vec<(Id, Id)>,
    parents: HashMap<Id, Id>,
    /// The descendants that are custom resources.
    nested: HashMap<Id, Object>,
    pub templates: Vec<PodTemplate>,
    /// Whether some descendant could not be read or is held, so that nothing follows from what is not there.
    pub has_gaps: bool,
    /// Whether any descendant runs pods all the time, and not only on a schedule.
    pub runs_steady_pods: bool,
}

/// A pod's metadata and spec: in a workload, in a custom resource, or in the pod itself.
pub(crate) struct PodTemplate {
    pub object: Object,
    pub path: Path,
}

impl PodTemplate {
    pub(crate) fn json(&self) -> &Value {
        self.path.get(&self.object).unwrap_or_default()
    }

    pub(crate) fn spec(&self) -> &Value {
        &self.json()["spec"]
    }

    /// Each container with its path, the main one first and the init containers last.
    pub(crate) fn containers(&self) -> Vec<(Path, &Value)> {
        let mut found = Vec::new();
        for list in ["containers", "initContainers"] {
            for (segment, container) in with_segments(self.spec()[list].items()) {
                found.push((self.path.field("spec").field(list).join(segment), container));
            }
        }
        found
    }
}

impl<'a> Family<'a> {
    pub(crate) fn read(resource: &'a Object, index: &ChildIndex, store: &'a Store) -> Self {
        let mut family = Self {
            resource,
            store,
            members: Vec::new(),
            parents: HashMap::new(),
            nested: HashMap::new(),
            runs_steady_pods: false,
            templates: Vec::new(),
            has_gaps: false,
        };
        family.add_children(resource, index, 1, true);
        family.drop_history();
        family
    }

    /// The pods of a custom resource that holds their specs follow that resource, so they are not `with_templates`.
    fn add_children(&mut self, parent: &Object, index: &ChildIndex, depth: usize, with_templates: bool) {
        let mut children: Vec<&Id> = index.children(parent).into_iter().map(|child| &child.id).collect();
        // A pod may carry the labels of the whole family, and is still best reached through the resource that owns it.
        children.sort_by_key(|id| !id.is_custom());
        for id in children {
            if id.is_same(self.resource.id()) || self.has(id) {
                continue;
            }
            self.parents.insert(id.clone(), parent.id().clone());
            self.runs_steady_pods |= workload::is_workload_or_pod(id);
            self.members.push((parent.id().clone(), id.clone()));
            let is_task = is_one_off(id) || may_be_one_off(id);
            let is_nested = id.is_custom() && !is_task && !is_deliverer(parent.id()) && depth < MAX_DEPTH;
            if !(is_nested || (with_templates && runs_pods(id))) {
                continue;
            }
            let lookup = self.store.get(id);
            if lookup.is_absent() {
                continue;
            }
            let Some(child) = lookup.found().filter(|child| !is_held(child)) else {
                self.has_gaps = true;
                continue;
            };
            let paths = template_paths(&child);
            let holds_whole_pods = paths
                .iter()
                .any(|path| path.get(&child).is_some_and(|pod| pod["kind"] == "Pod"));
            let is_last = index
                .children(&child)
                .iter()
                .all(|inner| !runs_pods(&inner.id) && !inner.id.is_custom());
            if holds_whole_pods || is_last {
                self.templates.extend(paths.into_iter().map(|path| PodTemplate {
                    object: child.clone(),
                    path,
                }));
            }
            if is_nested {
                self.add_children(&child, index, depth + 1, with_templates && !holds_whole_pods);
                self.nested.insert(id.clone(), child);
            }
        }
    }

    /// Of several revisions of one workload only the newest is meant to follow the spec.
    fn drop_history(&mut self) {
        let mut running = self.workloads();
        running.retain(|object| !object.id().is(&["Pod"]) && is_revision(object) && workload::replicas(object) > 0);
        let running: Vec<Id> = running.into_iter().map(|object| object.id().clone()).collect();
        self.templates.retain(|PodTemplate { object, .. }| {
            if object.id().is(&["Pod"]) {
                return !object.is_finished_pod();
            }
            !is_revision(object)
                || (workload::replicas(object) > 0 && !running.iter().any(|other| is_same_series(object.id(), other)))
        });
    }

    pub(crate) fn has(&self, id: &Id) -> bool {
        self.parents.contains_key(id)
    }

    /// The custom resource between the resource and this descendant, if there is one.
    pub(crate) fn nested_parent(&self, id: &Id) -> Option<&Object> {
        self.nested.get(self.parents.get(id)?)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &Id> {
        self.members.iter().map(|(_, id)| id)
    }

    /// The objects that hold templates, each once.
    pub(crate) fn workloads(&self) -> Vec<&Object> {
        let mut objects: Vec<&Object> = self.templates.iter().map(|template| &template.object).collect();
        objects.dedup_by_key(|object| object.id().clone());
        objects
    }

    /// The descendants of a built-in kind. They are read only when a rule asks for them.
    pub(crate) fn of_kind(&self, kind: &str) -> Vec<Object> {
        let ids = self.ids().filter(|id| id.is(&[kind]));
        ids.filter_map(|id| self.store.get(id).found())
            .filter(|object| !is_held(object))
            .collect()
    }

    /// The family's own claims, and those that its pods mount.
    pub(crate) fn claims(&self) -> Vec<Object> {
        let mut ids: BTreeSet<Id> = self
            .ids()
            .filter(|id| id.is(&["PersistentVolumeClaim"]))
            .cloned()
            .collect();
        let supplied: HashSet<&str> = self.resource["spec"].scalars().into_iter().map(Json::text).collect();
        let mounted = self.workloads().into_iter().flat_map(|object| pod_spec::needs(object));
        ids.extend(mounted.filter(|id| id.is(&["PersistentVolumeClaim"]) && !supplied.contains(id.name.as_str())));
        ids.iter()
            .filter_map(|id| self.store.get(id).found())
            .filter(|claim| !is_held(claim))
            .collect()
    }
}

fn is_held(child: &Object) -> bool {
    if child.id().is_custom() {
        hold::on_resource(child).is_some()
    } else {
        hold::on_object(child).is_some()
    }
}
