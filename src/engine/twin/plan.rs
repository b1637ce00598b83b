//! Reads what a twin is made from.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use crate::children::index::ChildIndex;
use crate::engine::scanner::Scanner;
use crate::engine::select::Selection;
use crate::object::json::take;
use crate::object::kinds::Catalog;
use crate::object::store::Store;
use crate::object::unread::Unchecked;
use crate::object::{Id, Object, release};
use crate::twin::gather::{Gathered, Unsafe};
use crate::twin::{family, inputs};

pub(crate) enum Wanted {
    Selected(Selection),
    /// Resources from a file, perhaps with their inputs. `namespace` is for the objects that name no namespace.
    FromFile {
        objects: Vec<Value>,
        namespace: String,
    },
}

/// What the user has selected, or has given in a file.
pub(crate) struct Given {
    pub resources: Vec<Object>,
    inputs: Vec<Object>,
    from_file: BTreeSet<Id>,
}

/// These objects hold real Secret values. Only a `Copier` makes them fit to be sent.
pub(crate) struct TwinPlan {
    pub resources: Vec<Object>,
    pub inputs: Vec<Object>,
    /// What the operator has made for the originals.
    pub children: Vec<Object>,
    /// The Secrets that the children's pods use. They are not copied, and their values must stay behind too.
    pub used_secrets: Vec<Object>,
    /// The namespaces to create, each with the labels of the original namespace.
    pub namespaces: BTreeMap<String, Value>,
    /// The objects that came from a file, and so lack the server's defaults.
    pub from_file: BTreeSet<Id>,
    /// The warnings and the refusal are about a scratch cluster.
    pub warnings: Vec<String>,
    refusal: Option<Unsafe>,
    pub unread: Vec<Unchecked>,
}

impl TwinPlan {
    /// The objects to copy, in the order in which the copies are created.
    pub(crate) fn originals(&self) -> Vec<Object> {
        let mut all: Vec<Object> = self.inputs.iter().chain(&self.resources).cloned().collect();
        all.sort_by_key(|object| object.id().is_custom());
        all
    }
}

impl Scanner<'_> {
    /// The plan for a scratch cluster.
    pub(crate) async fn plan_twin(&self, wanted: Wanted) -> Result<TwinPlan> {
        let mut store = self.empty_store();
        let given = self.given(&mut store, wanted).await?;
        let index = self.index(&mut store).await;
        let mut plan = self
            .answer(&mut store, |store| self.gather(&given.resources, &given, &index, store))
            .await;
        match plan.refusal.take() {
            Some(refusal) => Err(refusal.into()),
            None => Ok(plan),
        }
    }

    /// Finds the wanted resources, and sets the index to cover their children.
    pub(crate) async fn given(&self, store: &mut Store, wanted: Wanted) -> Result<Given> {
        let (given, from_file) = match wanted {
            Wanted::Selected(selection) => (self.selected(store, &selection).await?, BTreeSet::new()),
            Wanted::FromFile { objects, namespace } => {
                let objects = objects
                    .into_iter()
                    .map(|object| placed(object, &namespace, &store.catalog))
                    .collect::<Result<Vec<_>>>()?;
                let ids = objects.iter().map(|object| object.id().clone()).collect();
                (objects, ids)
            }
        };
        let (resources, inputs): (Vec<Object>, Vec<Object>) =
            given.into_iter().partition(|object| object.id().is_custom());
        let Some(first) = resources.first() else {
            bail!("no custom resource was found, so there is nothing for an operator to work on")
        };
        let ids = resources.iter().map(|resource| resource.id().clone()).collect();
        let reach = self.reach_of(store, first.namespace(), &ids).await;
        self.reset_index(reach);
        Ok(Given {
            resources,
            inputs,
            from_file,
        })
    }

    async fn selected(&self, store: &mut Store, selection: &Selection) -> Result<Vec<Object>> {
        let scan = self.scan(store, selection).await?;
        if let Some(error) = scan.errors.first() {
            bail!("{error}");
        }
        let ids: Vec<&Id> = scan.assessments.iter().map(|assessment| assessment.id()).collect();
        ensure!(
            !ids.iter().any(|id| release::is_release(id)),
            "a Helm release has no operator to build a twin; show --helm checks it"
        );
        let all: Vec<Object> = self
            .answer(store, |store| {
                ids.iter().filter_map(|id| store.get(id).found()).collect()
            })
            .await;
        // The operator makes a nested resource anew.
        Ok(all
            .iter()
            .filter(|resource| !all.iter().any(|other| resource.is_owned_by(other)))
            .cloned()
            .collect())
    }

    /// `resources` are some or all of those that were given.
    pub(crate) fn gather(&self, resources: &[Object], given: &Given, index: &ChildIndex, store: &Store) -> TwinPlan {
        let mut all = [resources, &given.inputs].concat();
        let mut warnings = Vec::new();
        let mut places = BTreeSet::new();
        let mut refusal = None;
        for resource in resources {
            let gathered = Gathered::of(resource, resources, index, store, &self.settings.people);
            refusal = refusal.or(gathered.refusal);
            warnings.extend(gathered.warnings);
            places.extend(gathered.namespaces);
            for input in gathered.inputs {
                if all.iter().all(|known| !known.id().is_same(input.id())) {
                    all.push(input);
                }
            }
        }
        places.extend(all.iter().map(|object| object.namespace().to_owned()));
        let children = family::descendants(&all, index, store);
        let used = index.secrets_of(&resources[0], &children);
        let mut namespaces = BTreeMap::new();
        for name in places.iter().filter(|name| !name.is_empty()) {
            let original = store.get(&Id::new("v1", "Namespace", "", name)).found();
            namespaces.insert(
                name.to_owned(),
                original.map(|namespace| namespace.labels().clone()).unwrap_or_default(),
            );
        }
        TwinPlan {
            children,
            used_secrets: used.iter().filter_map(|id| store.get(id).found()).collect(),
            inputs: all.split_off(resources.len()),
            resources: all,
            namespaces,
            from_file: given.from_file.clone(),
            warnings,
            refusal,
            unread: index.unread.clone(),
        }
    }
}

/// An object from a file, in the namespace that `kubectl apply` would put it in.
fn placed(mut object: Value, namespace: &str, catalog: &Catalog) -> Result<Object> {
    let id = Id::of(&object);
    ensure!(
        id.is_custom() || id.is(&inputs::NAMED_KINDS),
        "-f: {id} is neither a custom resource nor a ConfigMap, Secret or ServiceAccount for one"
    );
    let is_namespaced = catalog
        .in_group(id.group(), &id.kind)
        .is_none_or(|kind| kind.namespaced);
    if !is_namespaced {
        take(&mut object["metadata"], "namespace");
    } else if id.namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    // The live resource of this name may have been created anew since the file was saved.
    take(&mut object["metadata"], "uid");
    Ok(Object::new(object))
}
