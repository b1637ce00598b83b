//! Builds a store from saved objects, as `kubectl get -o yaml` or `-o json` prints them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::packed::{self, Packed};
use super::read::{self, Found, MIB, NOT_OPENED, Text};
use super::snapshot::{ReadKind, Snapshot};
use super::{archive, redaction, syntax};
use crate::files::read::Allowed;
use crate::files::snapshot::BuildRecord;
use crate::object::collected::Collected;
use crate::object::json::take;
use crate::object::kinds::{Catalog, Kind, guess_plural};
use crate::object::metadata::name_of;
use crate::object::skipped::Skipped;
use crate::object::store::Store;
use crate::object::withheld::Withheld;
use crate::object::{Id, Json, release};

pub(crate) const MAX_SIZE: u64 = 256 * MIB;
const SAVED_OBJECTS: Allowed = Allowed {
    bytes: MAX_SIZE,
    logs: true,
};

#[derive(Default)]
pub(crate) struct Saved {
    objects: BTreeMap<Id, SavedObject>,
    documents: usize,
    /// The snapshots among the documents, without their objects.
    snapshots: Vec<Snapshot>,
    skipped: Vec<Skipped>,
    collected: Collected,
}

/// What one file holds.
#[derive(Default)]
struct Contents {
    /// Each kind, with the namespaces of its objects.
    kinds: HashMap<String, HashSet<String>>,
}

impl Contents {
    fn add(&mut self, objects: &[(Id, SavedObject)]) {
        for (id, _) in objects {
            self.kinds
                .entry(id.kind.clone())
                .or_default()
                .insert(id.namespace.clone());
        }
    }

    /// A bundle names a file or its folder after the namespace, which is all that an empty list has to go by.
    fn note_in(self, collected: &mut Collected, file: &str) {
        let mut namespaces: HashSet<String> = self.kinds.values().flatten().cloned().collect();
        namespaces.extend(file.split(['/', '\\', '.']).map(String::from));
        collected.add(&self.kinds.keys().cloned().collect(), &namespaces);
        // Only `-A` puts one kind's objects from several namespaces into one file.
        for (kind, _) in self.kinds.iter().filter(|(_, namespaces)| namespaces.len() > 1) {
            collected.add_everywhere(kind);
        }
    }
}

struct SavedObject {
    text: Box<RawValue>,
    resource_version: Option<u64>,
    withheld: Withheld,
}

impl SavedObject {
    fn new(object: &Value, withheld: Withheld) -> Result<(Id, Self)> {
        let resource_version = object["metadata"]["resourceVersion"].text().parse().ok();
        Ok((
            Id::of(object),
            Self {
                text: to_raw_value(object)?,
                resource_version,
                withheld,
            },
        ))
    }

    fn parse(&self) -> Result<Value> {
        Ok(serde_json::from_str(self.text.get())?)
    }
}

/// The name of whatever looks like an object, at any depth.
fn names_in(value: &Value, names: &mut BTreeSet<String>) {
    names.extend(value["metadata"]["name"].as_str().map(Into::into));
    for inner in value.items().iter().chain(value.entries().map(|(_, inner)| inner)) {
        names_in(inner, names);
    }
}

/// The names of the objects that a skipped document may hold, or `None` if it may stand for any object.
fn possible_names(document: &Packed) -> Option<BTreeSet<String>> {
    let document = document.parse().ok()?;
    if Snapshot::is_one(&document) || is_kubectls_error(&document) {
        return None;
    }
    let mut names = BTreeSet::new();
    names_in(&document, &mut names);
    Some(names)
}

impl Saved {
    pub(crate) fn add_file(&mut self, file: Text) -> Result<()> {
        let documents = syntax::packed_documents(&file)?;
        drop(file.text);
        let mut contents = Contents::default();
        for (number, document) in documents.into_iter().enumerate() {
            let objects = self
                .objects_in(&document, &mut contents)
                .with_context(|| format!("{}, document {}", file.name, number + 1))?;
            drop(document);
            contents.add(&objects);
            self.add_all(objects, &file.name)?;
        }
        contents.note_in(&mut self.collected, &file.name);
        Ok(())
    }

    /// A support bundle or a kustomize folder has other files among its objects.
    fn add_or_skip(&mut self, file: String, text: Result<Text>) -> Result<()> {
        let documents = match text.and_then(|text| syntax::packed_documents(&text)) {
            Ok(documents) => documents,
            Err(error) => {
                let why = format!("{error:#}")
                    .trim_start_matches(&file)
                    .trim_start_matches([':', ' '])
                    .to_owned();
                self.skipped.push(Skipped { file, why, names: None });
                return Ok(());
            }
        };
        // A failed `kubectl get deploy/web > web.yaml` leaves an empty file.
        if documents.is_empty() {
            let names = std::path::Path::new(&file)
                .file_stem()
                .map(|stem| [stem.to_string_lossy().into_owned()].into());
            self.skipped.push(Skipped {
                file,
                why: "it is empty".into(),
                names,
            });
            return Ok(());
        }
        let mut contents = Contents::default();
        for document in documents {
            match self.objects_in(&document, &mut contents) {
                Ok(objects) => {
                    contents.add(&objects);
                    self.add_all(objects, &file)?;
                }
                Err(error) => {
                    self.skipped.push(Skipped {
                        file: file.clone(),
                        why: error.root_cause().to_string(),
                        names: possible_names(&document),
                    });
                }
            }
        }
        contents.note_in(&mut self.collected, &file);
        Ok(())
    }

    fn add_all(&mut self, objects: Vec<(Id, SavedObject)>, file: &str) -> Result<()> {
        self.documents += 1;
        objects
            .into_iter()
            .try_for_each(|(id, object)| self.add(id, object))
            .with_context(|| file.to_owned())
    }

    /// What the files say of how they were built, if they are a twin.
    pub(crate) fn build_record(&self) -> BuildRecord {
        self.snapshots
            .iter()
            .find_map(|snapshot| snapshot.build.clone())
            .unwrap_or_default()
    }

    pub(crate) fn into_objects(self) -> Result<Vec<Value>> {
        self.objects.values().map(SavedObject::parse).collect()
    }

    fn objects_in(&mut self, document: &Packed, contents: &mut Contents) -> Result<Vec<(Id, SavedObject)>> {
        let (rest, items) = document.split()?;
        if Snapshot::is_one(&rest) {
            let snapshot = Snapshot::open(rest)?;
            let objects = save_items(&Value::Null, &items, snapshot.withheld_from())?;
            snapshot
                .kinds
                .iter()
                .for_each(|read| self.collected.add_everywhere(&read.kind));
            self.snapshots.push(snapshot);
            return Ok(objects);
        }
        if let Some(kind) = rest["kind"]
            .text()
            .strip_suffix("List")
            .filter(|kind| !kind.is_empty() && is_list(&rest))
        {
            contents.kinds.entry(kind.into()).or_default();
        }
        if is_list(&rest) && !rest["metadata"]["continue"].is_blank() {
            let objects = save_items(&rest, &items, redaction::in_object)?;
            objects.iter().for_each(|(id, _)| self.collected.cut_short(&id.kind));
            return Ok(objects);
        }
        if is_list(&rest) && !items.is_empty() {
            return save_items(&rest, &items, redaction::in_object);
        }
        let mut objects = Vec::new();
        flatten(if items.is_empty() { rest } else { document.parse()? }, &mut objects)?;
        objects
            .iter()
            .map(|object| SavedObject::new(object, redaction::in_object(object)))
            .collect()
    }

    /// Of two copies of one object, the one that the server stored later is kept.
    fn add(&mut self, id: Id, object: SavedObject) -> Result<()> {
        if let Some(first) = self.objects.get(&id) {
            let has_no_order = first.resource_version.is_none() && object.resource_version.is_none();
            ensure!(
                !has_no_order || first.parse()? == object.parse()?,
                "{id} is given twice, with different content"
            );
            if first.resource_version > object.resource_version {
                return Ok(());
            }
        }
        self.objects.insert(id, object);
        Ok(())
    }
}

fn save_items(
    list: &Value,
    items: &[&RawValue],
    withheld_from: impl Fn(&Value) -> Withheld,
) -> Result<Vec<(Id, SavedObject)>> {
    let mut saved = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let mut objects = Vec::new();
        let item = packed::parse(item.get()).with_context(|| format!("item {}", index + 1))?;
        flatten_item(list, index, item, &mut objects)?;
        for object in &objects {
            saved.push(SavedObject::new(object, withheld_from(object))?);
        }
    }
    Ok(saved)
}

/// Whether the document is what kubectl prints when it cannot read what it was asked for.
fn is_kubectls_error(document: &Value) -> bool {
    let first_key = document.entries().next().map(|(key, _)| key.as_str());
    let text = first_key.unwrap_or(document.text()).to_lowercase();
    document["kind"] == "Status"
        || ["error", "unable to connect", "the connection to"]
            .iter()
            .any(|start| text.starts_with(start))
}

fn is_list(document: &Value) -> bool {
    document.is_array() || (document["kind"].text().ends_with("List") && document.get("items").is_some())
}

fn flatten(mut document: Value, found: &mut Vec<Value>) -> Result<()> {
    if !is_list(&document) {
        let api_version = &document["apiVersion"];
        let kind = document["kind"].text();
        ensure!(
            document.is_object(),
            "this is not a Kubernetes object; save objects with kubectl get -o yaml"
        );
        ensure!(
            !api_version.text().starts_with("kubectl-drift/"),
            "this is a {}, and holds no Kubernetes objects",
            kind.to_lowercase()
        );
        for (field, value) in [
            ("apiVersion", api_version.text()),
            ("kind", kind),
            ("metadata.name", name_of(&document)),
        ] {
            ensure!(!value.is_empty(), "an object has no {field}, or it is not a string");
        }
        ensure!(
            matches!(document["metadata"]["namespace"], Value::Null | Value::String(_)),
            "metadata.namespace is not a string"
        );
        found.push(document);
        return Ok(());
    }
    let items = match take(&mut document, "items").unwrap_or_else(|| document.take()) {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        _ => bail!("items is not a list"),
    };
    items
        .into_iter()
        .enumerate()
        .try_for_each(|(index, item)| flatten_item(&document, index, item, found))
}

fn flatten_item(list: &Value, index: usize, mut item: Value, found: &mut Vec<Value>) -> Result<()> {
    // The server leaves the type out of the items of a PodList.
    let kind = list["kind"].text();
    if item.is_object() && item["kind"].is_null() && kind.len() > "List".len() {
        item["kind"] = kind.trim_end_matches("List").into();
        item["apiVersion"] = list["apiVersion"].clone();
    }
    flatten(item, found).with_context(|| format!("item {}", index + 1))
}

/// `builtin` gives the names of the built-in kinds. Those of custom kinds come from CRDs in the files, or are guessed.
pub(crate) fn into_store<'a>(saved: Saved, builtin: impl Iterator<Item = &'a Kind>) -> Result<Store> {
    let Saved {
        objects,
        snapshots,
        skipped,
        collected,
        ..
    } = saved;
    let mut catalog = Catalog {
        kinds: builtin.cloned().collect(),
        ..Catalog::default()
    };
    let read = || snapshots.iter().flat_map(|snapshot| &snapshot.kinds);
    for kind in read().map(ReadKind::to_kind) {
        if catalog.find(&kind.api_version, &kind.kind).is_none() {
            catalog.kinds.push(kind);
        }
    }
    let crds: Vec<&SavedObject> = objects
        .iter()
        .filter(|(id, _)| id.is(&["CustomResourceDefinition"]))
        .map(|(_, crd)| crd)
        .collect();
    let mut schemas = Vec::new();
    for id in objects.keys() {
        if catalog.find(&id.api_version, &id.kind).is_some() {
            continue;
        }
        let quoted = Value::from(id.kind.as_str()).to_string();
        let likely = crds
            .iter()
            .filter(|crd| crd.text.get().contains(&quoted))
            .filter_map(|crd| crd.parse().ok());
        let mut specs = likely.map(|mut crd| take(&mut crd, "spec").unwrap_or_default());
        let crd = &specs
            .find(|crd| crd["group"] == id.group() && crd["names"]["kind"] == id.kind)
            .unwrap_or_default();
        let strings = |field: &str| crd["names"][field].items().iter().map(Json::plain).collect::<Vec<_>>();
        catalog.kinds.push(Kind {
            api_version: id.api_version.clone(),
            kind: id.kind.clone(),
            plural: crd["names"]["plural"]
                .as_str()
                .map_or_else(|| guess_plural(&id.kind), Into::into),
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
    store.skipped = Arc::new(skipped);
    store.collected = Arc::new(collected);
    for ReadKind {
        api_version,
        kind,
        schema,
        ..
    } in read()
    {
        store.insert_all(api_version, kind, []);
        schema
            .iter()
            .for_each(|schema| store.insert_schema(api_version, kind, Arc::new(schema.clone())));
    }
    for (id, schema) in schemas {
        store.insert_schema(&id.api_version, &id.kind, Arc::new(schema));
    }
    for (id, SavedObject { text, withheld, .. }) in objects {
        store
            .insert(&id.api_version, &id.kind, &text)
            .with_context(|| id.to_string())?;
        store.insert_withheld(id, withheld);
    }
    Ok(store)
}

/// What becomes of a file in a folder that holds something other than objects. Such a file is always an error if the
/// user names it directly.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OtherFiles {
    Skip,
    Refuse,
}

/// Everything in these files, folders or standard input.
pub(crate) fn load(paths: &[std::path::PathBuf], other_files: OtherFiles) -> Result<Saved> {
    let mut saved = Saved::default();
    let mut names = Vec::new();
    for path in paths {
        if path.is_dir() && other_files == OtherFiles::Skip {
            names.push(path.display().to_string());
            let Found { files, closed, .. } = read::find_below(path)?;
            for file in files {
                saved.add_or_skip(file.display().to_string(), read::read_file(&file, SAVED_OBJECTS))?;
            }
            for entry in closed {
                saved.add_or_skip(entry.display().to_string(), Err(anyhow!(NOT_OPENED)))?;
            }
            continue;
        }
        if archive::is_archive(path) {
            names.push(path.display().to_string());
            archive::each_file(path, SAVED_OBJECTS, |file, text| match other_files {
                OtherFiles::Skip => saved.add_or_skip(file, text),
                OtherFiles::Refuse => saved.add_file(text.with_context(|| file)?),
            })?;
            continue;
        }
        for file in read::read(path, SAVED_OBJECTS)? {
            names.push(file.name.clone());
            saved.add_file(file)?;
        }
    }
    if let (0, Some(Skipped { file, why, .. })) = (saved.documents, saved.skipped.first()) {
        bail!("{} holds no Kubernetes objects; {file}: {why}", names.join(", "));
    }
    // An empty pipe usually means that the command before it failed, which must not pass for a clean cluster.

    ensure!(saved.documents > 0, "{} holds no Kubernetes objects", names.join(", "));
    Ok(saved)
}

/// The objects of a chart's manifest, in order. Helm lets a map repeat a key, and takes the last. An object with only a
/// `generateName` is left out, since nothing says which name it was given.
pub(crate) fn in_manifest(manifest: &Text) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    for (number, document) in syntax::manifest_documents(manifest)?.into_iter().enumerate() {
        if name_of(&document).is_empty() && document["metadata"]["generateName"].is_string() {
            continue;
        }
        flatten(document, &mut found).with_context(|| format!("{}, document {}", manifest.name, number + 1))?;
    }
    Ok(found)
}
