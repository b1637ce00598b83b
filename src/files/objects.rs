//! Builds a store from saved objects, as `kubectl get -o yaml` or `-o json` prints them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::read::{MIB, Text};
use super::snapshot::{ReadKind, Snapshot};
use super::syntax;
use crate::object::json::take;
use crate::object::kinds::{Catalog, Kind, guess_plural};
use crate::object::mask::MASK;
use crate::object::metadata::name_of;
use crate::object::release;
use crate::object::store::Store;
use crate::object::withheld::Withheld;
use crate::object::{Id, Json};

pub(crate) const MAX_SIZE: u64 = 256 * MIB;

/// What tools that collect support bundles put in place of a value.
const REDACTIONS: [&str; 2] = [MASK, "***HIDDEN***"];

#[derive(Default)]
pub(crate) struct Saved {
    objects: BTreeMap<Id, (Value, Withheld)>,
    documents: usize,
    /// The snapshots among the documents, without their objects.
    snapshots: Vec<Snapshot>,
}

pub(crate) fn parse(files: &[Text]) -> Result<Saved> {
    let mut saved = Saved::default();
    for file in files {
        for (number, document) in syntax::documents(file)?.into_iter().enumerate() {
            saved.documents += 1;
            let objects =
                saved.objects_in(document).with_context(|| format!("{}, document {}", file.name, number + 1))?;
            for (object, withheld) in objects {
                saved.add(object, withheld).with_context(|| file.name.clone())?;
            }
        }
    }
    Ok(saved)
}

impl Saved {
    pub(crate) fn into_objects(self) -> Vec<Value> {
        self.objects.into_values().map(|(object, _)| object).collect()
    }

    fn objects_in(&mut self, document: Value) -> Result<Vec<(Value, Withheld)>> {
        let mut objects = Vec::new();
        let withheld = if Snapshot::is_one(&document) {
            let mut snapshot = Snapshot::open(document)?;
            flatten(std::mem::take(&mut snapshot.items).into(), &mut objects)?;
            let withheld = snapshot.withheld_from(&objects);
            self.snapshots.push(snapshot);
            withheld
        } else {
            flatten(document, &mut objects)?;
            objects.iter().map(redacted_in).collect()
        };
        Ok(objects.into_iter().zip(withheld).collect())
    }

    /// Of two copies of one object, the one that the server stored later is kept.
    fn add(&mut self, object: Value, withheld: Withheld) -> Result<()> {
        let id = Id::of(&object);
        let version = |object: &Value| object["metadata"]["resourceVersion"].text().parse::<u64>().ok();
        if let Some((first, _)) = self.objects.get(&id) {
            let has_no_order = version(first).is_none() && version(&object).is_none();
            ensure!(!has_no_order || *first == object, "{id} is given twice, with different content");
            if version(first) > version(&object) {
                return Ok(());
            }
        }
        self.objects.insert(id, (object, withheld));
        Ok(())
    }
}

fn redacted_in(object: &Value) -> Withheld {
    // Looking first spares nearly every object the building of paths.
    if !object.scalars().into_iter().any(|scalar| REDACTIONS.contains(&scalar.text())) {
        return Withheld::default();
    }
    Withheld::matching(object, |_, text| REDACTIONS.contains(&text))
}

fn flatten(mut document: Value, found: &mut Vec<Value>) -> Result<()> {
    let (api_version, kind) = (document["apiVersion"].clone(), document["kind"].text().to_owned());
    let is_list = document.is_array() || (kind.ends_with("List") && document.get("items").is_some());
    if !is_list {
        ensure!(document.is_object(), "this is not a Kubernetes object; save objects with kubectl get -o yaml");
        ensure!(
            !api_version.text().starts_with("kubectl-drift/"),
            "this is a {}, and holds no Kubernetes objects",
            kind.to_lowercase()
        );
        for (field, value) in
            [("apiVersion", api_version.text()), ("kind", &kind), ("metadata.name", name_of(&document))]
        {
            ensure!(!value.is_empty(), "an object has no {field}, or it is not a string");
        }
        ensure!(
            matches!(document["metadata"]["namespace"], Value::Null | Value::String(_)),
            "metadata.namespace is not a string"
        );
        found.push(document);
        return Ok(());
    }
    let items = match take(&mut document, "items").unwrap_or(document) {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        _ => bail!("items is not a list"),
    };
    for (index, mut item) in items.into_iter().enumerate() {
        // The server leaves the type out of the items of a PodList.
        if item.is_object() && item["kind"].is_null() && kind.len() > "List".len() {
            item["kind"] = kind.trim_end_matches("List").into();
            item["apiVersion"] = api_version.clone();
        }
        flatten(item, found).with_context(|| format!("item {}", index + 1))?;
    }
    Ok(())
}

/// `builtin` gives the names of the built-in kinds. Those of custom kinds come from CRDs in the files, or are guessed.
pub(crate) fn into_store<'a>(saved: Saved, builtin: impl Iterator<Item = &'a Kind>) -> Result<Store> {
    let Saved { objects, snapshots, .. } = saved;
    let mut catalog = Catalog { kinds: builtin.cloned().collect(), ..Catalog::default() };
    let read = || snapshots.iter().flat_map(|snapshot| &snapshot.kinds);
    for kind in read().map(ReadKind::to_kind) {
        if catalog.find(&kind.api_version, &kind.kind).is_none() {
            catalog.kinds.push(kind);
        }
    }
    let crds: Vec<&Value> = objects
        .iter()
        .filter(|(id, _)| id.is(&["CustomResourceDefinition"]))
        .map(|(_, (crd, _))| &crd["spec"])
        .collect();
    let mut schemas = Vec::new();
    for id in objects.keys() {
        if catalog.find(&id.api_version, &id.kind).is_some() {
            continue;
        }
        let crd = crds
            .iter()
            .copied()
            .find(|crd| crd["group"] == id.group() && crd["names"]["kind"] == id.kind)
            .unwrap_or(&Value::Null);
        let strings = |field: &str| crd["names"][field].items().iter().map(Json::plain).collect::<Vec<_>>();
        catalog.kinds.push(Kind {
            api_version: id.api_version.clone(),
            kind: id.kind.clone(),
            plural: crd["names"]["plural"].as_str().map_or_else(|| guess_plural(&id.kind), Into::into),
            aliases: strings("shortNames"),
            categories: strings("categories"),
            has_status: false,
            namespaced: crd["scope"] == "Namespaced" || !id.namespace.is_empty(),
        });
        schemas
            .extend(crate::object::kinds::schema_in(crd, &id.api_version).map(|schema| (id.clone(), schema.clone())));
    }
    release::add_kind(&mut catalog);
    let mut store = Store::for_files(Arc::new(catalog));
    for ReadKind { api_version, kind, schema, .. } in read() {
        store.insert_kind(api_version, kind);
        schema.iter().for_each(|schema| store.insert_schema(api_version, kind, Arc::new(schema.clone())));
    }
    for (id, schema) in schemas {
        store.insert_schema(&id.api_version, &id.kind, Arc::new(schema));
    }
    for (id, (object, withheld)) in objects {
        let raw = serde_json::value::to_raw_value(&object)?;
        store.insert(&id.api_version, &id.kind, raw).with_context(|| id.to_string())?;
        store.insert_withheld(id, withheld);
    }
    Ok(store)
}

/// Everything in these files, folders or standard input.
pub(crate) fn load(paths: &[std::path::PathBuf]) -> Result<Saved> {
    let files: Vec<Text> = paths
        .iter()
        .map(|path| super::read::read(path, MAX_SIZE))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();
    let saved = parse(&files)?;
    // An empty pipe usually means that the command before it failed, which must not pass for a clean cluster.
    let names: Vec<&str> = files.iter().map(|file| file.name.as_str()).collect();
    ensure!(saved.documents > 0, "{} holds no Kubernetes objects", names.join(", "));
    Ok(saved)
}

/// The objects of a chart's manifest, in order. Helm lets a map repeat a key, and takes the last.
pub(crate) fn in_manifest(manifest: &Text) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    for (number, document) in syntax::lenient_documents(manifest)?.into_iter().enumerate() {
        flatten(document, &mut found).with_context(|| format!("{}, document {}", manifest.name, number + 1))?;
    }
    Ok(found)
}
