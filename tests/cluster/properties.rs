//! Seeded property tests, with the server as the oracle. Templates are random parts of the objects in `samples.yaml`.
//!
//! `DRIFT_TEST_SEED` and `DRIFT_TEST_SAMPLES` (for each kind) explore further than the default run does.

use fastrand::Rng;
use harness::{items, text, yaml};
use serde_json::{Value, json};

use crate::world::World;

/// Fields that stay as they are, so that no pod is ever made. An object that is created with no field at all gets no
/// managedFields, ever, so one label stays too.
const FIXED: [&str; 4] = [
    "/metadata/name",
    "/metadata/labels/tier",
    "/spec/replicas",
    "/spec/suspend",
];

pub fn tests() -> Vec<crate::Test> {
    let samples = yaml(include_str!("samples.yaml"));
    let test = |(name, rich): (&String, &Value)| {
        let name = name.clone();
        let rich = rich.clone();
        crate::test(&format!("properties::{name}"), move |world| check(world, &name, &rich))
    };
    samples["objects"].as_object().unwrap().iter().map(test).collect()
}

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn check(world: &World, name: &str, rich: &Value) {
    let site = world.site("shop", "{}");
    let first = setting("DRIFT_TEST_SEED", 1);
    let mut edited = 0;
    for seed in first..first + setting("DRIFT_TEST_SAMPLES", 4) {
        let mut sample = Sample {
            world,
            rng: Rng::with_seed(seed),
            rich: rich.clone(),
            label: format!("{name} with seed {seed}"),
        };
        sample.rich["metadata"]["name"] = json!(format!("{}-{seed}", world.namespace));
        let template = sample.template();
        let is_namespaced = world
            .api
            .collection_of(&world.place(template.clone()))
            .contains("/namespaces/");
        let child = if is_namespaced {
            world.child(&site, &template)
        } else {
            world.api.create("operator", &template)
        };
        world.want(&[&template]);
        sample.expect(
            &world.show(""),
            0,
            "an object created from its template never drifts",
            &template,
        );

        for _ in 0..2 {
            if let Some(patch) = sample.edit(&child, &template) {
                edited += 1;
                sample.expect(&world.show(""), 1, "a person's edit is found", &patch);
                sample.repair(&child, &template, &patch);
            }
        }

        let next = sample.template();
        world.want(&[&next]);
        sample.repair(&child, &next, &json!({"from": template, "to": next}));
        // A claim's finalizer may hold it for a moment, and no sample needs to wait for that.
        world
            .api
            .send(
                "DELETE",
                &world.api.path(&child),
                "application/json",
                &json!({"propagationPolicy": "Background"}),
            )
            .ok();
    }
    assert!(edited > 0, "the server accepted no edit of {name}");
}

struct Sample<'a> {
    world: &'a World,
    rng: Rng,
    rich: Value,
    label: String,
}

fn pointers(value: &Value, at: &str, found: &mut Vec<String>) {
    let keys = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, inner)| (key.replace('~', "~0").replace('/', "~1"), inner));
    for (key, inner) in keys.chain(
        items(value)
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item)),
    ) {
        let pointer = format!("{at}/{key}");
        if !["/apiVersion", "/kind"].contains(&pointer.as_str()) && !FIXED.contains(&pointer.as_str()) {
            pointers(inner, &pointer, found);
            found.extend((!["/metadata", "/metadata/labels", "/spec"].contains(&pointer.as_str())).then_some(pointer));
        }
    }
}

fn remove(value: &mut Value, pointer: &str) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match value.pointer_mut(parent) {
        Some(Value::Object(map)) => drop(map.remove(&key.replace("~1", "/").replace("~0", "~"))),
        Some(Value::Array(items)) => drop(items.remove(key.parse().unwrap())),
        _ => unreachable!(),
    }
}

/// The server records no writers for an object with a list item that lacks its key and has no default for it.
fn has_writers(object: &Value) -> bool {
    object["metadata"]["managedFields"].is_array()
}

impl Sample<'_> {
    #[track_caller]
    fn expect(&self, run: &harness::plugin::Run, status: i32, property: &str, input: &Value) {
        assert_eq!(
            run.status,
            Some(status),
            "{}: {property}\n{input}\n{}",
            self.label,
            run.all()
        );
    }

    fn pick(&mut self, value: &Value) -> Option<String> {
        let mut all = Vec::new();
        pointers(value, "", &mut all);
        self.rng.choice(all)
    }

    /// What the server makes of a template when it is created afresh, if it is valid.
    fn twin(&self, template: &Value) -> Option<Value> {
        let mut twin = self.world.place(template.clone());
        twin["metadata"]["name"] = json!("twin");
        let reply = self.world.api.send(
            "POST",
            &format!("{}?dryRun=All", self.world.api.collection_of(&twin)),
            "application/json",
            &twin,
        );
        // Older servers accept a StatefulSet whose pods they would refuse, which `fix` will not write.
        let as_deployment = || {
            let spec = json!({"selector": twin["spec"]["selector"], "template": twin["spec"]["template"]});
            let object =
                json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": twin["metadata"], "spec": spec});
            self.twin(&object)
        };
        let is_named = |claim: &Value| !text(&claim["metadata"]["name"]).is_empty();
        let has_valid_pods = twin["kind"] != "StatefulSet"
            || (items(&twin["spec"]["volumeClaimTemplates"]).iter().all(is_named) && as_deployment().is_some());
        (reply.status == 201 && has_writers(&reply.json()) && has_valid_pods).then(|| content(&reply.json()))
    }

    /// The rich object with random parts dropped or set to zero, as far as the server still accepts it.
    fn template(&mut self) -> Value {
        let mut template = self.rich.clone();
        assert!(self.twin(&template).is_some(), "{} is not valid", self.label);
        let mut all = Vec::new();
        pointers(&template, "", &mut all);
        for _ in 0..self.rng.usize(..=all.len().min(60)) {
            let Some(pointer) = self.pick(&template) else { break };
            let mut smaller = template.clone();
            match smaller.pointer_mut(&pointer).filter(|_| self.rng.u8(..4) == 0) {
                Some(value @ Value::Bool(_)) => *value = json!(false),
                Some(value @ Value::Number(_)) => *value = json!(0),
                // An empty value in a Secret stands for one that the operator generates.
                Some(Value::String(_)) if template["kind"] == "Secret" && pointer.to_lowercase().contains("data/") => {}
                Some(value @ Value::String(_)) => *value = json!(""),
                Some(value @ Value::Array(_)) => *value = json!([]),
                Some(value) => *value = json!({}),
                None => remove(&mut smaller, &pointer),
            }
            template = if self.twin(&smaller).is_some() {
                smaller
            } else {
                template
            };
        }
        template
    }

    /// Makes one random edit that the server accepts and that changes the object.
    fn edit(&mut self, child: &Value, template: &Value) -> Option<Value> {
        let api = &self.world.api;
        let rich = self.rich.clone();
        let before = content(&api.get(child));
        for _ in 0..40 {
            let patch = match self.rng.u8(..3) {
                0 => json!([{"op": "remove", "path": self.pick(template).unwrap_or("/none".into())}]),
                1 => self.pick(&rich).filter(|path| template.pointer(path).is_none()).map_or(
                    json!([]),
                    |path| json!([{"op": "add", "path": path, "value": rich.pointer(&path)}]),
                ),
                _ => {
                    let path = self.pick(&before).unwrap_or_default();
                    let value = match before.pointer(&path) {
                        Some(Value::Bool(flag)) => json!(!flag),
                        Some(Value::Number(number)) => json!(number.as_i64().unwrap_or(0) + 1),
                        Some(Value::String(text)) => json!(if text.starts_with(char::is_numeric) {
                            format!("1{text}")
                        } else {
                            format!("{text}x")
                        }),
                        _ => continue,
                    };
                    json!([{"op": "replace", "path": path, "value": value}])
                }
            };
            let tried = api.send(
                "PATCH",
                &format!("{}?dryRun=All", api.path(child)),
                "application/json-patch+json",
                &patch,
            );
            if tried.status == 200 && has_writers(&tried.json()) && content(&tried.json()) != before {
                api.patch("kubectl-edit", child, "json", &patch);
                return Some(patch);
            }
        }
        None
    }

    fn repair(&self, child: &Value, template: &Value, input: &Value) {
        let name = format!("{}/{}", text(&child["kind"]), text(&child["metadata"]["name"]));
        let run = self.world.fix(&format!("--recreate --only {name}"));
        if child["kind"] == "PersistentVolumeClaim" && run.status == Some(1) {
            return assert_eq!(self.world.at(child, "/metadata/uid"), child["metadata"]["uid"]);
        }
        self.expect(&run, 0, "fix repairs it", input);
        let after = content(&self.world.api.get(child));
        let twin = self.twin(template).unwrap();
        assert!(
            after == twin,
            "{}: after fix it equals a twin\n{input}\nafter {after}\ntwin  {twin}\n{}",
            self.label,
            run.all()
        );
    }
}

/// Structs that are stored when empty but then mean nothing.
const HOLLOW: &str = "affinity annotations capabilities dnsConfig labels lifecycle metadata nodeAffinity podAntiAffinity \
    rollingUpdate seLinuxOptions securityContext";

/// Keyed lists, whose order the server does not keep through a merge.
const UNORDERED: &str =
    "containers env hostAliases imagePullSecrets ports secrets volumeMounts volumes topologySpreadConstraints webhooks";

/// An object without its identity, and without what the server allocates or another controller adds.
fn content(object: &Value) -> Value {
    fn clean(value: &mut Value) {
        let is_admitted = |item: &Value| {
            text(&item["name"]).starts_with("kube-api-access") || text(&item["key"]).starts_with("node.kubernetes.io/")
        };
        if let Value::Array(items) = value {
            items.retain(|item| !is_admitted(item));
            items.iter_mut().for_each(clean);
        }
        let Value::Object(map) = value else { return };
        map.values_mut().for_each(clean);
        for (_, list) in map
            .iter_mut()
            .filter(|(key, _)| UNORDERED.split(' ').any(|name| name == *key))
        {
            list.as_array_mut()
                .into_iter()
                .for_each(|items| items.sort_by_key(Value::to_string));
        }
        map.retain(|key, inner| {
            let is_allocated = [
                "clusterIPs",
                "ipFamilies",
                "ipFamilyPolicy",
                "nodePort",
                "healthCheckNodePort",
            ]
            .contains(&key.as_str())
                || (key == "clusterIP" && inner != "None");
            let is_generated = ["controller-uid", "job-name", "/revision", "template.generation"]
                .iter()
                .any(|ending| key.ends_with(ending));
            let is_hollow = (HOLLOW.split(' ').any(|name| name == key)
                && (*inner == json!({}) || *inner == json!({"partition": 0})))
                || *inner == json!([])
                || inner.is_null();
            !is_allocated && !is_generated && !is_hollow
        });
    }
    let mut content = object.clone();
    content["metadata"] =
        json!({"labels": object["metadata"]["labels"], "annotations": object["metadata"]["annotations"]});
    content["status"] = Value::Null;
    clean(&mut content);
    content
}
