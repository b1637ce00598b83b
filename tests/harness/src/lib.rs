//! A real etcd, kube-apiserver and kube-controller-manager on loopback, and the tools that tests use around them.
//! The control plane needs Unix. What the offline tests use also works on Windows.

#[cfg(unix)]
pub mod api;
mod audit;
#[cfg(unix)]
pub mod broker;
#[cfg(unix)]
pub mod control_plane;
#[cfg(unix)]
pub mod distance;
#[cfg(unix)]
pub mod helm;
#[cfg(unix)]
pub mod install;
#[cfg(unix)]
pub mod kubelet;
#[cfg(unix)]
mod pki;
pub mod plugin;
#[cfg(unix)]
pub mod proxy;
pub mod scores;
#[cfg(unix)]
pub mod server;
#[cfg(unix)]
pub mod webhook;

use std::time::{Duration, Instant};

use serde_json::Value;

/// Parses one YAML document, for writing objects inline.
pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("bad YAML in a test: {error}"))
}

/// The items of a JSON list; none where it is absent.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON string; empty where it is absent.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Polls until `probe` gives a value, and panics after a minute and a half.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Polls until `probe` is true.
#[track_caller]
pub fn until(what: &str, mut probe: impl FnMut() -> bool) {
    eventually(what, || probe().then_some(()));
}

/// A namespaced CRD with a status subresource that allows any field.
pub fn schemaless_crd(api_version: &str, kind: &str) -> Value {
    let (group, version) = api_version.split_once('/').expect("a group and a version");
    let plural = format!("{}s", kind.to_lowercase());
    serde_json::json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{
                "name": version, "served": true, "storage": true, "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}

/// Calls `job` with each number, on four threads.
pub fn side_by_side(numbers: std::ops::Range<usize>, job: impl Fn(usize) + Sync) {
    std::thread::scope(|scope| {
        for worker in 0..4 {
            let numbers = numbers.clone();
            let job = &job;
            scope.spawn(move || numbers.skip(worker).step_by(4).for_each(job));
        }
    });
}

/// `object` with `owner` as its controller, in the owner's namespace.
pub fn owned(owner: &Value, object: &Value) -> Value {
    let mut object = object.clone();
    object["metadata"]["namespace"] = owner["metadata"]["namespace"].clone();
    object["metadata"]["ownerReferences"] = serde_json::json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"], "controller": true, "blockOwnerDeletion": true,
    }]);
    object
}

/// `base` with a JSON merge patch, written in YAML, applied to it.
pub fn with(base: &Value, patch: &str) -> Value {
    fn merge(target: &mut Value, patch: Value) {
        match (target.as_object_mut(), patch) {
            (Some(map), Value::Object(patch)) => {
                for (key, value) in patch {
                    if value.is_null() {
                        drop(map.remove(&key))
                    } else {
                        merge(map.entry(key).or_insert(Value::Null), value)
                    }
                }
            }
            (_, patch) => *target = patch,
        }
    }
    let mut merged = base.clone();
    merge(&mut merged, yaml(patch));
    merged
}
