//! A cluster with one operator release's CRDs, and captures replayed into it.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use harness::control_plane::ControlPlane;
use harness::kubelet::{self, Background};
use harness::plugin::{Plugin, Run};
use harness::{items, text, yaml};
use serde_json::Value;

/// The build that `DRIFT_TEST_PROGRAM` names, or else the test's own. A release build takes much less time.
pub fn plugin() -> Plugin {
    Plugin::chosen_or(env!("CARGO_BIN_EXE_kubectl-drift"))
}

pub fn folder(setting: &str) -> PathBuf {
    std::path::absolute(std::env::var_os(setting).unwrap_or_else(|| panic!("{setting} must name a folder"))).unwrap()
}

/// The operator releases that have captures.
pub fn names() -> Vec<String> {
    let entries = folder("DRIFT_TEST_CAPTURES")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap());
    let folders = entries.filter(|entry| entry.path().is_dir());
    let mut names: Vec<String> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

pub fn path(release: &str, file: &str) -> PathBuf {
    folder("DRIFT_TEST_CAPTURES").join(release).join(file)
}

pub fn read(release: &str, file: &str) -> Value {
    yaml(&std::fs::read_to_string(path(release, file)).unwrap())
}

pub fn unzipped(path: &std::path::Path) -> String {
    let file = std::fs::File::open(path).unwrap();
    if path.extension().is_some_and(|ending| ending == "gz") {
        std::io::read_to_string(flate2::read::GzDecoder::new(file))
    } else {
        std::io::read_to_string(file)
    }
    .unwrap()
}

/// The release's own CRDs, and one that allows any field for each other custom kind in its captures.
fn crds(release: &str, captures: &[&Value]) -> Vec<Value> {
    let files = folder("DRIFT_TEST_CRDS").join(release).read_dir().into_iter().flatten();
    let mut crds: Vec<Value> = files.map(|file| yaml(&unzipped(&file.unwrap().path()))).collect();
    for capture in captures {
        for object in items(&capture["items"]) {
            let api_version = text(&object["apiVersion"]);
            let kind = text(&object["kind"]);
            let group = api_version.split('/').next().unwrap();
            let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
            if is_custom
                && !crds
                    .iter()
                    .any(|crd| crd["spec"]["group"] == group && crd["spec"]["names"]["kind"] == kind)
            {
                crds.push(harness::schemaless_crd(api_version, kind));
            }
        }
    }
    crds
}

pub fn of_kind<'a>(capture: &'a Value, kind: &str) -> &'a Value {
    items(&capture["items"])
        .iter()
        .find(|object| object["kind"] == kind)
        .unwrap()
}

pub struct Release {
    pub plane: ControlPlane,
    replays: Cell<usize>,
    last: RefCell<Vec<Value>>,
}

/// One capture, in a namespace of its own.
pub struct Stage {
    _kubelet: Background,
    plugin: Plugin,
    pub namespace: String,
    number: usize,
}

impl Release {
    pub fn start(name: &str) -> Self {
        let labels = read(name, "scenarios.yaml");
        let captures: Vec<Value> = labels["scenarios"]
            .as_object()
            .unwrap()
            .keys()
            .map(|scenario| read(name, &format!("{scenario}.yaml")))
            .collect();
        Self::for_captures(name, &captures.iter().collect::<Vec<_>>())
    }

    pub fn for_captures(name: &str, captures: &[&Value]) -> Self {
        Self {
            plane: ControlPlane::without_controllers(&crds(name, captures)).unwrap(),
            replays: Cell::new(0),
            last: RefCell::default(),
        }
    }

    /// Replays a capture just as it is, in its own namespace, in place of the last.
    pub fn replace(&self, release: &str, file: &str) -> Plugin {
        self.replace_with(&read(release, file))
    }

    pub fn replace_with(&self, capture: &Value) -> Plugin {
        self.last
            .replace(items(&capture["items"]).to_vec())
            .iter()
            .for_each(|object| self.plane.erase(object));
        items(&capture["items"])
            .iter()
            .for_each(|object| self.plane.replay(object));
        let plugin = plugin();
        plugin.set_kubeconfig(&self.plane.kubeconfig(
            &self.plane.api.url,
            text(&capture["items"][0]["metadata"]["namespace"]),
            None,
        ));
        plugin
    }

    /// Controllers would act on half a capture, so they are started only after the last replay.
    pub fn replay(&self, release: &str, file: &str) -> Stage {
        let number = self.replays.replace(self.replays.get() + 1);
        let namespace = format!("stage-{number}");
        let api = &self.plane.api;
        api.create_namespace(&namespace);
        let plugin = plugin();
        plugin.set_kubeconfig(
            &self
                .plane
                .kubeconfig(&api.url, &namespace, Some((&namespace, "system:masters"))),
        );
        let stage = Stage {
            _kubelet: kubelet::start(api, &namespace, |_| true),
            plugin,
            namespace,
            number,
        };
        items(&stage.moved(read(release, file))["items"])
            .iter()
            .for_each(|object| self.plane.replay(object));
        stage
    }
}

impl Stage {
    /// Also checks that no planted Secret value is printed.
    pub fn run(&self, arguments: &str) -> Run {
        self.plugin.run(arguments).leaks_nothing()
    }

    /// The capture with this stage's namespace, and uids that no other stage has.
    pub fn moved(&self, mut capture: Value) -> Value {
        fn walk(value: &mut Value, from: &str, to: &str) {
            match value {
                Value::Object(map) => map.iter_mut().for_each(|(key, inner)| {
                    if key == "namespace" && inner == from {
                        *inner = to.into()
                    } else {
                        walk(inner, from, to)
                    }
                }),
                Value::Array(items) => items.iter_mut().for_each(|item| walk(item, from, to)),
                _ => {}
            }
        }
        let from = text(&capture["items"][0]["metadata"]["namespace"]).to_owned();
        // OpenShift's objects are found by their fixed names, so each capture replaces the last.
        if from.starts_with("openshift") {
            return capture;
        }
        walk(&mut capture, &from, &self.namespace);
        let uids = items(&capture["items"])
            .iter()
            .map(|object| text(&object["metadata"]["uid"]));
        serde_json::from_str(&uids.fold(capture.to_string(), |all, uid| {
            all.replace(uid, &format!("{:04}{}", self.number, &uid[4..]))
        }))
        .unwrap()
    }
}
