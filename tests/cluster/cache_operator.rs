//! A small create-and-forget operator for the kind Cache. It builds in steps, as real ones do, and never looks back.

use std::time::Duration;

use harness::api::Api;
use harness::install::sha256;
use harness::kubelet::Background;
use harness::{items, schemaless_crd, text, with, yaml};
use serde_json::{Value, json};

const MANAGER: &str = "cache-operator";
const FINALIZER: &str = "example.com/tidy-up";

#[derive(Clone, Copy, PartialEq)]
pub enum Finalizer {
    TakenOff,
    Forgotten,
}

pub fn crds() -> Vec<Value> {
    vec![schemaless_crd("example.com/v1", "Cache")]
}

pub fn start(api: &Api, namespace: &str, finalizer: Finalizer) -> Background {
    let api = api.clone();
    let namespace = namespace.to_owned();
    Background::every(Duration::from_millis(200), move || {
        for cache in api.list("example.com/v1", "Cache", &namespace) {
            if cache["metadata"]["deletionTimestamp"].is_null() {
                reconcile(&api, &cache);
            } else if finalizer == Finalizer::TakenOff {
                api.try_patch(MANAGER, &cache, "merge", &json!({"metadata": {"finalizers": null}}));
            }
        }
    })
}

fn reconcile(api: &Api, cache: &Value) -> Option<()> {
    let metadata = &cache["metadata"];
    let spec = &cache["spec"];
    let name = text(&metadata["name"]);
    let namespace = text(&metadata["namespace"]);
    if cache["status"]["phase"] == "Ready" || spec["paused"] == true {
        return None;
    }
    let input = |kind: &str, name: &Value| {
        api.find(&json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}}))
    };
    let login = input("Secret", &spec["login"])?;
    let tuning = input("ConfigMap", &spec["tuning"])?;
    api.try_patch(
        MANAGER,
        cache,
        "merge",
        &json!({"metadata": {"finalizers": [FINALIZER]}}),
    );
    let ensure = |head: &str, rest: Value| {
        let mut child = yaml(&format!(
            "{{{head}, metadata: {{name: {name}, namespace: {namespace}}}}}"
        ));
        child["metadata"]["ownerReferences"] = json!([{"apiVersion": cache["apiVersion"], "kind": "Cache", "name": name, "uid": metadata["uid"], "controller": true}]);
        child.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
        api.try_create(MANAGER, &child);
        api.find(&child)
    };
    let claim_spec = yaml("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}");
    let claim = ensure("apiVersion: v1, kind: PersistentVolumeClaim", claim_spec)?;
    let job_spec =
        yaml("spec: {template: {spec: {restartPolicy: Never, containers: [{name: format, image: 'cache:1'}]}}}");
    let job = ensure("apiVersion: batch/v1, kind: Job", job_spec)?;
    let waits = spec["waits"] != false;
    if waits
        && (claim["status"]["phase"] != "Bound"
            || !items(&job["status"]["conditions"])
                .iter()
                .any(|condition| condition["type"] == "Complete"))
    {
        return None;
    }
    let env = json!([
        {"name": "HEAP", "value": format!("-Xmx{}m", spec["memory"].as_i64()? * 3 / 4)},
        {"name": "THREADS", "value": tuning["data"]["threads"]},
        {"name": "NODE", "value": format!("node={}", fastrand::u32(..))},
    ]);
    let template = json!({
        "metadata": {"labels": {"app": name}, "annotations": {"example.com/login": sha256(login["data"].to_string().as_bytes())[..8]}},
        "spec": {"containers": [{"name": "cache", "image": "cache:1", "env": env}]},
    });
    let deployment = ensure(
        "apiVersion: apps/v1, kind: Deployment",
        json!({"spec": {"selector": {"matchLabels": {"app": name}}, "template": template}}),
    )?;
    if waits && deployment["status"]["readyReplicas"] != 1 {
        return None;
    }
    ensure(
        "apiVersion: v1, kind: Secret",
        json!({"stringData": {"password": format!("PLANTED-{}", fastrand::u64(..))}}),
    );
    ensure(
        "apiVersion: v1, kind: Service",
        json!({"spec": {"selector": {"app": name}, "ports": [{"port": 6379}]}}),
    );
    let role = format!(
        "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: {namespace}-{name}}}}}"
    );
    api.try_create(
        MANAGER,
        &with(
            &yaml(&role),
            "rules: [{apiGroups: [''], resources: [nodes], verbs: [get]}]",
        ),
    );
    api.try_patch(MANAGER, cache, "merge/status", &json!({"status": {"phase": "Ready"}}));
    Some(())
}
