//! Small objects that tests start from.

use harness::{with, yaml};
use serde_json::{Value, json};

pub const IMAGE: &str = "/spec/template/spec/containers/0/image";

pub fn config_map() -> Value {
    yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {colour: red}}")
}

pub fn secret() -> Value {
    yaml("{apiVersion: v1, kind: Secret, metadata: {name: shop}, stringData: {phrase: first}}")
}

pub fn service() -> Value {
    yaml("{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop}, ports: [{port: 80}]}}")
}

pub fn claim() -> Value {
    yaml(
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: shop}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
    )
}

pub fn workload(kind: &str, replicas: u32) -> Value {
    let template = yaml("{metadata: {labels: {app: shop}}, spec: {containers: [{name: app, image: 'shop:1'}]}}");
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": "shop"}}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "shop"}, "spec": spec})
}

pub fn stateful_set(replicas: u32, retention: &str) -> Value {
    let mut set = with(
        &workload("StatefulSet", replicas),
        &format!("spec: {{serviceName: shop, persistentVolumeClaimRetentionPolicy: {retention}}}"),
    );
    set["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim()["spec"]}]);
    set
}

/// The workload with these fields set in its container.
pub fn container(workload: &Value, fields: &str) -> Value {
    let mut changed = workload.clone();
    changed["spec"]["template"]["spec"]["containers"][0] =
        with(&workload["spec"]["template"]["spec"]["containers"][0], fields);
    changed
}

/// A strategic merge patch that sets these fields in the container.
pub fn container_patch(fields: &str) -> String {
    format!("spec: {{template: {{spec: {{containers: [{{name: app, {fields}}}]}}}}}}")
}

/// The workload with another `app` label in its selector and pods.
pub fn relabelled(workload: &Value) -> Value {
    with(
        workload,
        "spec: {selector: {matchLabels: {app: store}}, template: {metadata: {labels: {app: store}}}}",
    )
}
