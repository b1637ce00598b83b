//! Derives the table of built-in types from the running server, and checks the committed one against it.
//!
//! OpenAPI gives the structure, but not which zero values are stored or what is defaulted. A mutating webhook sees each
//! object after decoding and defaulting and before validation, so it can echo any object, valid or not.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use harness::webhook::{Verdict, Webhook};
use harness::{items, text};
use serde_json::{Value, json};

use crate::world::World;

const TABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/schema/builtin.txt");

/// A type is probed inside the first kind that holds it. Pods and Jobs get defaults that their templates do not, so
/// they must come after Deployments and CronJobs.
const GROUP_VERSIONS: &str = "apps/v1 batch/v1 v1 autoscaling/v2 autoscaling/v1 policy/v1 networking.k8s.io/v1 \
    rbac.authorization.k8s.io/v1 storage.k8s.io/v1 scheduling.k8s.io/v1 node.k8s.io/v1 discovery.k8s.io/v1 \
    coordination.k8s.io/v1 admissionregistration.k8s.io/v1";

/// The table is of Kubernetes 1.34. An older server may lack this default and this atomic type.
const TABLE_MINOR: u64 = 34;
const NEWER_ROWS: [&str; 2] = [
    "PodFailurePolicyOnPodConditionsPattern.status",
    "type ServiceBackendPort",
];

const HEADER: &str = "\
# The built-in kinds and types, as kube-apiserver treats them. `UPDATE_TABLES=1 cargo test tables` rewrites this file.
#
#   kind APIVERSION KIND PLURAL SCOPE TYPE [SHORT-NAME...]
#   type NAME [atomic]
#     FIELD SHAPE [key=A,B | set | atomic] [zero] [always] [default=JSON]
#
# zero: false, 0 or \"\" is stored, and differs from absence.  always: absent and {} are the same.
";

pub fn tests() -> Vec<crate::Test> {
    crate::tests![the_table_of_built_in_types_agrees_with_the_server]
}

fn the_table_of_built_in_types_agrees_with_the_server(world: &World) {
    let derived = derive(world);
    if std::env::var_os("UPDATE_TABLES").is_some() {
        std::fs::write(TABLE, format!("{HEADER}{derived}")).unwrap();
    }
    let committed = std::fs::read_to_string(TABLE).unwrap();
    let derived = rows(&derived);
    let committed = rows(&committed);
    // An older or newer server has other fields; those that both know must agree.
    let shared: Vec<_> = derived
        .iter()
        .filter_map(|(key, row)| Some((key, row, committed.get(key)?)))
        .collect();
    assert!(
        shared.len() * 10 > derived.len() * 9,
        "the table has {} of {} rows",
        shared.len(),
        derived.len()
    );
    let minor = world.api.minor_version();
    let is_newer = |key: &str| minor < TABLE_MINOR && NEWER_ROWS.contains(&key);
    let wrong: Vec<_> = shared
        .iter()
        .filter(|(key, derived, committed)| derived != committed && !is_newer(key))
        .collect();
    assert!(wrong.is_empty(), "(row, server, table): {wrong:#?}");
}

fn rows(table: &str) -> BTreeMap<String, &str> {
    let mut within = "";
    let mut rows = BTreeMap::new();
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = line.split_whitespace().collect();
        if line.starts_with(' ') {
            rows.insert(format!("{within}.{}", words[0]), line);
        } else {
            within = words[1];
            rows.insert(words[..if words[0] == "kind" { 3 } else { 2 }].join(" "), line);
        }
    }
    rows
}

struct Deriver<'a> {
    world: &'a World,
    echoed: Arc<Mutex<Value>>,
    schemas: Value,
    root: Value,
    seen: BTreeSet<String>,
    types: BTreeMap<String, String>,
}

fn derive(world: &World) -> String {
    let echoed = Arc::new(Mutex::new(Value::Null));
    let slot = echoed.clone();
    let _webhook = Webhook::start(&world.plane, &world.namespace, move |request| {
        *slot.lock().unwrap() = request["object"].clone();
        Verdict::Deny("echoed".into())
    });
    let schemas = Value::Null;
    let root = Value::Null;
    let mut deriver = Deriver {
        world,
        echoed,
        schemas,
        root,
        seen: BTreeSet::new(),
        types: BTreeMap::new(),
    };
    let mut kinds = String::new();
    for api_version in GROUP_VERSIONS.split_whitespace() {
        let path = format!("{}/{api_version}", if api_version == "v1" { "api" } else { "apis" });
        deriver.schemas = world.api.read(&format!("/openapi/v3/{path}")).ok()["components"]["schemas"].take();
        for resource in items(&world.api.read(&format!("/{path}")).ok()["resources"]) {
            let kind = text(&resource["kind"]);
            let plural = text(&resource["name"]);
            if plural.contains('/')
                || !items(&resource["verbs"]).contains(&json!("patch"))
                || ["Event", "Node"].contains(&kind)
            {
                continue;
            }
            let suffix = format!(".{}.{kind}", api_version.rsplit('/').next().unwrap());
            let mut names = deriver.schemas.as_object().unwrap().keys();
            let name = names
                .find(|name| name.starts_with("io.k8s.api.") && name.ends_with(&suffix))
                .unwrap()
                .clone();
            let scope = if resource["namespaced"] == true {
                "namespaced"
            } else {
                "cluster"
            };
            let short: String = items(&resource["shortNames"])
                .iter()
                .map(|name| format!(" {}", text(name)))
                .collect();
            kinds += &format!(
                "kind {api_version} {kind} {plural} {scope} {}{short}\n",
                short_name(&name)
            );
            let metadata =
                json!({"name": "probe", "namespace": world.namespace, "labels": {"webhook": world.namespace}});
            deriver.root = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
            deriver.describe(&name, &[]);
        }
    }
    kinds + &deriver.types.into_values().collect::<String>()
}

/// `io.k8s.api.core.v1.PodSpec` is `PodSpec`. Only autoscaling and discovery reuse names.
fn short_name(name: &str) -> String {
    let parts: Vec<&str> = name.rsplit('.').collect();
    match parts[2] {
        "autoscaling" => format!("{}.{}", parts[1], parts[0]),
        "discovery" => format!("discovery.{}", parts[0]),
        _ => parts[0].to_owned(),
    }
}

fn reference(schema: &Value) -> Option<&str> {
    schema["$ref"]
        .as_str()
        .or(schema["allOf"][0]["$ref"].as_str())?
        .rsplit('/')
        .next()
}

impl Deriver<'_> {
    /// What the server makes of `value` at `path`, where `0` stands for a list's only item.
    fn echo(&self, path: &[&str], value: Value) -> Option<Value> {
        let nested = path.iter().rev().fold(value, |inner, step| {
            if *step == "0" {
                json!([inner])
            } else {
                json!({*step: inner})
            }
        });
        let mut object = nested;
        object
            .as_object_mut()
            .unwrap()
            .extend(self.root.as_object().unwrap().clone());
        *self.echoed.lock().unwrap() = Value::Null;
        let url = format!("{}?dryRun=All", self.world.api.collection_of(&object));
        self.world.api.send("POST", &url, "application/json", &object);
        let pointer: String = path.iter().map(|step| format!("/{step}")).collect();
        self.echoed
            .lock()
            .unwrap()
            .pointer(&pointer)
            .filter(|value| value.is_object())
            .cloned()
    }

    fn shape(&mut self, schema: &Value, path: &[&str]) -> String {
        match (reference(schema), text(&schema["type"])) {
            (Some(name), _) => match short_name(name).as_str() {
                "Quantity" => "quantity".into(),
                "IntOrString" => "intstr".into(),
                "Time" | "MicroTime" | "FieldsV1" | "RawExtension" => "any".into(),
                short => {
                    self.describe(name, path);
                    short.into()
                }
            },
            (_, "array") => format!("[]{}", self.shape(&schema["items"], &[path, &["0"]].concat())),
            (_, "object") => format!(
                "{{}}{}",
                self.shape(&schema["additionalProperties"], &[path, &["key"]].concat())
            ),
            (_, scalar) => scalar.into(),
        }
    }

    fn describe(&mut self, name: &str, path: &[&str]) {
        if !self.seen.insert(name.to_owned()) {
            return;
        }
        let schema = self.schemas[name].clone();
        let mut fields = Vec::new();
        for (field, property) in schema["properties"].as_object().into_iter().flatten() {
            let is_object = schema["properties"]["metadata"].is_object();
            // The root's metadata holds the probe's own name, so that type is probed inside a template.
            let inner = if path.is_empty() && field == "metadata" {
                vec!["spec", "template", field]
            } else {
                [path, &[field]].concat()
            };
            if !(is_object && ["apiVersion", "kind", "status"].contains(&field.as_str())) {
                fields.push((field, property, self.shape(property, &inner)));
            }
        }
        let zero_of = |shape: &str| match shape {
            "string" => Some(json!("")),
            "boolean" => Some(json!(false)),
            "integer" | "intstr" => Some(json!(0)),
            "quantity" => Some(json!("0")),
            _ => None,
        };
        let zeros = fields
            .iter()
            .filter_map(|(field, _, shape)| Some(((*field).clone(), zero_of(shape)?)))
            .collect();
        // Webhooks are not called for admission configuration, whose defaults are checked by the property tests.
        let absent = self.echo(path, json!({})).unwrap_or_default();
        let zeroed = self.echo(path, Value::Object(zeros)).unwrap_or_default();
        let atomic = |schema: &Value| {
            if schema["x-kubernetes-map-type"] == "atomic" {
                " atomic"
            } else {
                ""
            }
        };
        let mut rows = format!("type {}{}\n", short_name(name), atomic(&schema));
        for (field, property, shape) in fields {
            rows += &format!("  {field} {shape}{}", atomic(property));
            let keys: Vec<&str> = items(&property["x-kubernetes-list-map-keys"])
                .iter()
                .map(text)
                .collect();
            match text(&property["x-kubernetes-list-type"]) {
                "map" => rows += &format!(" key={}", keys.join(",")),
                "set" => rows += " set",
                // Older servers give only the patch strategy for some lists, and apply goes by that.
                "" if text(&property["x-kubernetes-patch-strategy"]).contains("merge") => {
                    let key = property["x-kubernetes-patch-merge-key"].as_str();
                    rows += &key.map_or(" set".into(), |key| format!(" key={key}"));
                }
                _ => {}
            }
            let unset = &absent[field];
            let zero = zero_of(&shape);
            if zero
                .as_ref()
                .is_some_and(|zero| zeroed[field] == *zero && unset != zero)
            {
                rows += " zero";
            }
            if (unset.is_object() || property["default"].is_object()) && !shape.starts_with('{') {
                rows += " always";
            } else if !unset.is_null() && zero.is_some_and(|zero| *unset != zero) {
                rows += &format!(" default={unset}");
            }
            rows += "\n";
        }
        let clash = self.types.insert(short_name(name), rows);
        assert!(clash.is_none(), "two types are named {}", short_name(name));
    }
}
