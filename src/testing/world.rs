//! One custom resource, `Site shop/shop`, with its children and its profile.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::ownership::record_write;
use crate::cause::diagnose::Search;
use crate::cause::memory::Memory;
use crate::children::builder::build_index;
use crate::convention::people::People;
use crate::diff::admission::Rewrites;
use crate::diff::subject::Context;
use crate::expected::expectations::Expectations;
use crate::expected::ignore::Rule;
use crate::expected::pin::Pin;
use crate::files::read::Text;
use crate::files::syntax::documents;
use crate::mask::withholder::Withholder;
use crate::object::edit::{self, Edit};
use crate::object::kinds::{Catalog, Kind, guess_plural};
use crate::object::managed_fields::Entry;
use crate::object::store::{Need, Query, Store};
use crate::object::unread::Unread;
use crate::object::{Id, Json, Object, Path};
use crate::repair::assessment::Assessment;
use crate::repair::record::{Action, Record, Stage};
use crate::schema::{Shape, Shapes, builtin};
use crate::source::profile::Profiles;
use crate::source::{self, SavedStates, SourceContext};
use crate::twin::Twin;

pub(crate) const OPERATOR: &str = "site-operator";
pub(crate) const PERSON: &str = "kubectl-edit";
pub(crate) const CONTROLLER: &str = "other-controller";

const START: i64 = 1_800_000_000;

/// Values are written as YAML, in which `~` removes a field. What changes a child is about the one that was added last.
#[derive(Clone)]
pub(crate) struct World {
    /// The resource comes first.
    objects: Vec<Value>,
    profile: Value,
    snapshot: Option<Vec<Object>>,
    twins: Vec<Vec<Object>>,
    build: crate::files::snapshot::BuildRecord,
    schemas: Vec<(&'static str, Value)>,
    forbidden_kinds: Vec<&'static str>,
    ignore: Vec<Rule>,
    confirmed: Vec<Rule>,
    is_in_files: bool,
    /// Each write is a minute after the last.
    minutes: i64,
}

pub(crate) fn yaml(text: &str) -> Value {
    documents(&Text {
        name: "test".into(),
        text: text.into(),
    })
    .unwrap()
    .pop()
    .unwrap_or_default()
}

fn changed(object: &Value, path: &str, value: &str) -> Value {
    let value = Some(yaml(value)).filter(|value| !value.is_null());
    edit::apply(object, [&Edit::to(path.parse().unwrap(), value.as_ref())])
}

impl World {
    /// A resource whose spec has been changed once, with no child and no profile.
    pub(crate) fn new() -> Self {
        let mut world = Self {
            objects: Vec::new(),
            profile: json!({}),
            snapshot: None,
            twins: Vec::new(),
            build: Default::default(),
            schemas: Vec::new(),
            forbidden_kinds: Vec::new(),
            ignore: Vec::new(),
            confirmed: Vec::new(),
            is_in_files: false,
            minutes: 0,
        };
        world.create(
            "installer",
            yaml("{apiVersion: example.com/v1, kind: Site, metadata: {name: shop, generation: 2}, spec: {}}"),
        );
        world
    }

    /// With one child, and a profile that wants it as it is.
    pub(crate) fn with(child: &str) -> Self {
        Self::new().and(child)
    }

    /// Adds such a child.
    pub(crate) fn and(mut self, child: &str) -> Self {
        let children = self.profile["children"]
            .items()
            .iter()
            .cloned()
            .chain([json!({"template": yaml(child)})]);
        self.profile["children"] = children.collect();
        self.child(child)
    }

    /// Adds a child that no profile knows.
    pub(crate) fn child(self, child: &str) -> Self {
        self.owned(0, OPERATOR, child)
    }

    /// Adds a pod of the first child.
    pub(crate) fn pod(self, pod: &str) -> Self {
        self.owned(1, "kube-controller-manager", pod)
    }

    /// Adds an object that nothing owns.
    pub(crate) fn object(mut self, manager: &str, object: &str) -> Self {
        self.create(manager, yaml(object));
        self
    }

    fn owned(mut self, owner: usize, manager: &str, object: &str) -> Self {
        let mut object = yaml(object);
        let owner = Object::new(self.objects[owner].clone());
        let Id {
            api_version,
            kind,
            name,
            ..
        } = owner.id();
        object["metadata"]["ownerReferences"] =
            json!([{"apiVersion": api_version, "kind": kind, "name": name, "uid": owner.uid(), "controller": true}]);
        self.create(manager, object);
        self
    }

    fn create(&mut self, manager: &str, mut object: Value) {
        let mut metadata =
            json!({"namespace": "shop", "uid": format!("uid-{}", self.minutes), "creationTimestamp": self.time(1)});
        if object.get("spec").is_some() {
            metadata["generation"] = 1.into();
        }
        for (key, value) in object["metadata"].entries() {
            metadata[key] = value.clone();
        }
        object["metadata"] = metadata;
        self.objects.push(Value::Null);
        self.store_write(self.objects.len() - 1, object, &Path::default(), manager);
    }

    fn time(&self, minutes_ahead: i64) -> Timestamp {
        Timestamp::from_second(START + 60 * (self.minutes + minutes_ahead)).unwrap()
    }

    /// `manager` is `NAME`, `NAME/SUBRESOURCE` or `NAME/SUBRESOURCE/apply`, or empty for a write that leaves no trace.
    fn store_write(&mut self, index: usize, mut after: Value, path: &Path, manager: &str) {
        self.minutes += 1;
        let mut parts = manager.split('/').map(String::from);
        let manager = parts.next().unwrap();
        let subresource = parts.next().unwrap_or_default();
        let applies = parts.next().is_some();
        let writer = Some(Entry {
            manager,
            subresource,
            applies,
            time: Some(self.time(0)),
            ..Entry::default()
        });
        let shape = Shapes::default().of(&Id::of(&after), &self.empty_store());
        let shape = if matches!(*shape, Shape::Unknown) {
            Arc::new(Shape::Any)
        } else {
            shape
        };
        record_write(
            &shape,
            &self.objects[index],
            &mut after,
            path,
            writer.filter(|writer| !writer.manager.is_empty()),
        );
        self.objects[index] = after;
    }

    fn write_to(mut self, index: usize, manager: &str, path: &str, value: &str) -> Self {
        let mut after = changed(&self.objects[index], path, value);
        if path.starts_with("spec") {
            after["metadata"]["generation"] = (after["metadata"]["generation"].int() + 1).into();
        }
        self.store_write(index, after, &path.parse().unwrap(), manager);
        self
    }

    pub(crate) fn write(self, manager: &str, path: &str, value: &str) -> Self {
        let last = self.objects.len() - 1;
        self.write_to(last, manager, path, value)
    }

    pub(crate) fn write_resource(self, manager: &str, path: &str, value: &str) -> Self {
        self.write_to(0, manager, path, value)
    }

    /// Changes the child, and nothing else: not its generation, and not its managedFields.
    pub(crate) fn set(mut self, path: &str, value: &str) -> Self {
        let last = self.objects.last_mut().unwrap();
        *last = changed(last, path, value);
        self
    }

    /// The same for the resource.
    pub(crate) fn resource(mut self, path: &str, value: &str) -> Self {
        self.objects[0] = changed(&self.objects[0], path, value);
        self
    }

    pub(crate) fn deleted(mut self) -> Self {
        self.objects.pop();
        self
    }

    /// Sets a key of the profile.
    pub(crate) fn profile(mut self, path: &str, value: &str) -> Self {
        self.profile = changed(&self.profile, path, value);
        self
    }

    /// Sets a key of the child's entry in the profile.
    pub(crate) fn key(self, path: &str, value: &str) -> Self {
        let last = self.profile["children"].items().len() - 1;
        self.profile(&format!("children[{last}].{path}"), value)
    }

    /// Changes what the profile wants of the child.
    pub(crate) fn want(self, path: &str, value: &str) -> Self {
        self.key(&format!("template.{path}"), value)
    }

    /// Sets `spec.FIELD`, and makes the profile copy it to `path`.
    pub(crate) fn tie(self, path: &str, field: &str, value: &str) -> Self {
        self.resource(&format!("spec.{field}"), value)
            .want(path, &format!("'${{spec.?{field}}}'"))
    }

    /// Takes a snapshot for `--since`.
    pub(crate) fn saved(mut self) -> Self {
        self.snapshot = Some(self.withheld());
        self
    }

    /// Takes another world's objects for `--twin`, as a plain dump.
    pub(crate) fn twin(mut self, built: &Self) -> Self {
        self.twins.push(built.objects());
        self
    }

    /// The same, as `twin` would write it.
    pub(crate) fn withheld_twin(mut self, built: &Self) -> Self {
        self.twins.push(built.withheld());
        self
    }

    pub(crate) fn objects(&self) -> Vec<Object> {
        self.objects.iter().cloned().map(Object::new).collect()
    }

    fn withheld(&self) -> Vec<Object> {
        let objects: Vec<Object> = self.objects.iter().cloned().map(Object::new).collect();
        let withholder = Withholder::new(&objects[0], &objects);
        objects.iter().map(|object| withholder.object(object)).collect()
    }

    /// As if everything were read from a snapshot with `--from`.
    pub(crate) fn in_files(self) -> Self {
        Self {
            is_in_files: true,
            ..self
        }
    }

    pub(crate) fn schema(mut self, kind: &'static str, schema: &str) -> Self {
        self.schemas.push((kind, yaml(schema)));
        self
    }

    pub(crate) fn forbid_reading(mut self, kind: &'static str) -> Self {
        self.forbidden_kinds.push(kind);
        self
    }

    pub(crate) fn ignore(mut self, rule: &str) -> Self {
        self.ignore.push(Rule::from_flag(rule).unwrap());
        self
    }

    pub(crate) fn accept(mut self, path: &str, pin: Pin) -> Self {
        self.ignore.push(Rule {
            pin: Some(pin),
            ..Rule::from_flag(path).unwrap()
        });
        self
    }

    /// As `fix --only` does.
    pub(crate) fn confirm(mut self, field: &str) -> Self {
        self.confirmed.push(Rule::from_flag(field).unwrap());
        self
    }

    /// Adds a child of the object that was added last.
    pub(crate) fn below(self, child: &str) -> Self {
        let last = self.objects.len() - 1;
        self.owned(last, OPERATOR, child)
    }

    /// Adds another Site, with this spec and these children. `shop` in them stands for its name.
    pub(crate) fn sibling(mut self, name: &str, spec: &str, children: &[&str]) -> Self {
        let site = format!("{{apiVersion: example.com/v1, kind: Site, metadata: {{name: {name}}}, spec: {spec}}}");
        self.create("installer", yaml(&site));
        let owner = self.objects.len() - 1;
        let renamed = |child: &&str| child.replace("name: shop", &format!("name: {name}"));
        children
            .iter()
            .map(renamed)
            .fold(self, |world, child| world.owned(owner, OPERATOR, &child))
    }

    /// Adds a workload whose service account has this RBAC rule.
    pub(crate) fn operator(self, rule: &str, workload: &str) -> Self {
        let head = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: operator}";
        let subjects = "subjects: [{kind: ServiceAccount, name: default}]";
        self.object("installer", &format!("{{{head}, kind: Role, rules: [{{{rule}}}]}}"))
            .object(
                "installer",
                &format!("{{{head}, kind: RoleBinding, roleRef: {{kind: Role, name: operator}}, {subjects}}}"),
            )
            .object("installer", &workload.replacen("name: shop", "name: operator", 1))
    }

    /// Says of the twins that this image built them.
    pub(crate) fn built_by(mut self, image: &str) -> Self {
        self.build.operator_images = vec![image.into()];
        self
    }

    /// Says of the twins what a sandbox would, in YAML. `RESOURCE` and `CHILD` stand for their ids.
    pub(crate) fn in_sandbox(mut self, record: &str) -> Self {
        let [resource, child] = [&self.objects()[0], &self.last()].map(|object| json!(object.id()).to_string());
        let record = record.replace("RESOURCE", &resource).replace("CHILD", &child);
        self.build = serde_json::from_value(yaml(&record)).unwrap();
        self
    }

    /// The child as it is.
    pub(crate) fn last(&self) -> Object {
        Object::new(self.objects.last().unwrap().clone())
    }

    /// The record of a finished write that turned this world's child into that of `after`.
    pub(crate) fn record(&self, action: Action, after: &Self) -> Record {
        let resource = Object::new(self.objects[0].clone());
        Record {
            number: 0,
            stage: Stage::Done,
            action,
            resource: resource.id().clone(),
            revision: (resource.uid().into(), resource.generation()),
            object: self.last().id().clone(),
            before: (action != Action::Create).then(|| self.last()),
            after: (action != Action::Delete).then(|| after.last()),
            operator: None,
            adopted: Vec::new(),
            warning: None,
            keep_running: false,
            restart_pods: false,
        }
    }

    pub(crate) fn catalog(&self) -> Arc<Catalog> {
        let custom = |api_version: &str, kind: &str| Kind {
            api_version: api_version.into(),
            kind: kind.into(),
            plural: guess_plural(kind),
            aliases: Vec::new(),
            categories: Vec::new(),
            namespaced: true,
            has_status: true,
        };
        let mut kinds: Vec<Kind> = builtin::kinds().cloned().collect();
        kinds.extend([
            custom("example.com/v1", "Site"),
            custom("example.com/v1", "Widget"),
            custom("example.com/v1", "WidgetRequest"),
            custom("example.com/v1", "Restore"),
            custom("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
            custom("kustomize.toolkit.fluxcd.io/v1", "Kustomization"),
            custom("argoproj.io/v1alpha1", "Application"),
            custom("argoproj.io/v1alpha1", "ApplicationSet"),
            custom("operators.coreos.com/v1alpha1", "ClusterServiceVersion"),
            custom("operators.coreos.com/v1alpha1", "Subscription"),
            custom("kafka.strimzi.io/v1", "Kafka"),
        ]);
        kinds.extend([
            custom("apiregistration.k8s.io/v1", "APIService"),
            custom("v1", "Event"),
            custom("coordination.k8s.io/v1", "Lease"),
        ]);
        Arc::new(Catalog {
            kinds,
            ..Catalog::default()
        })
    }

    fn empty_store(&self) -> Store {
        let mut store = if self.is_in_files {
            Store::for_files(self.catalog())
        } else {
            Store::for_cluster(self.catalog())
        };
        for (kind, schema) in &self.schemas {
            store.insert_schema("example.com/v1", kind, Arc::new(schema.clone()));
        }
        store
    }

    fn store(&self, objects: &[Object]) -> Store {
        let mut store = self.empty_store();
        let is_readable = |kind: &str| !self.forbidden_kinds.contains(&kind);
        for Kind { api_version, kind, .. } in &self.catalog().kinds {
            if is_readable(kind) {
                store.insert_all(api_version, kind, []);
                store.mark_tried(
                    Need::new(api_version, kind, "", Query::Matching(Default::default())),
                    Ok(()),
                );
            } else {
                store.mark_tried(
                    Need::new(api_version, kind, "", Query::Metadata),
                    Err(Unread::ListForbidden),
                );
            }
        }
        for object in objects.iter().filter(|object| is_readable(&object.id().kind)) {
            store
                .insert(
                    &object.id().api_version,
                    &object.id().kind,
                    &to_raw_value(object).unwrap(),
                )
                .unwrap();
            store.insert_withheld(object.id().clone(), object.withheld().clone());
        }
        store
    }

    pub(crate) fn present_store(&self) -> Store {
        self.store(&self.objects.iter().cloned().map(Object::new).collect::<Vec<_>>())
    }

    fn profiles(&self) -> Profiles {
        let mut profiles = Profiles::default();
        let mut profile = self.profile.clone();
        if !profile.is_blank() {
            for (key, value) in
                yaml("{apiVersion: kubectl-drift/v1, kind: Profile, name: site, for: {group: example.com, kind: Site}}")
                    .entries()
            {
                profile[key] = value.clone();
            }
            profiles
                .add_file(&Text {
                    name: "site.yaml".into(),
                    text: profile.to_string(),
                })
                .unwrap();
        }
        profiles
    }

    pub(crate) fn assess(&self) -> Assessment {
        self.assess_after(&Rewrites::default(), |_| {})
    }

    /// With what dry runs have shown, and with a change to what the sources say.
    pub(crate) fn assess_after(&self, rewrites: &Rewrites, change: impl FnOnce(&mut Expectations)) -> Assessment {
        let objects = if self.is_in_files {
            self.withheld()
        } else {
            self.objects.iter().cloned().map(Object::new).collect()
        };
        let store = self.store(&objects);
        let shapes = Shapes::default();
        let people = People::default();
        let profiles = self.profiles();
        let saved = SavedStates {
            since: self.snapshot.as_ref().map(|objects| self.store(objects)),
            twins: self
                .twins
                .iter()
                .map(|objects| Twin::new("twin.yaml".into(), self.store(objects), self.build.clone(), &people))
                .collect(),
        };
        let sources = source::all(&profiles, saved, &people);
        let index = build_index(&store, &Default::default(), &people);
        let context = SourceContext {
            store: &store,
            shapes: &shapes,
            people: &people,
            index: Some(&index),
        };
        let mut expectations = sources.expect(&objects[0], &context).unwrap();
        change(&mut expectations);
        let now = self.time(60);
        let stuck_after = Duration::from_secs(300);
        let memory = Memory::default();
        let search = Search {
            memory: &memory,
            are_named: true,
            now: Some(now).filter(|_| !store.is_from_files()),
        };
        let context = Context {
            causes: Some(search),
            is_verbose: false,
            store: &store,
            shapes: &shapes,
            people: &people,
            ignore: &self.ignore,
            confirmed: &self.confirmed,
            rewrites,
            now,
            stuck_after,
        };
        Assessment::new(objects[0].clone(), expectations, &context)
    }
}
