//! The Secrets in which Helm keeps a release.

use std::io::Write;

use base64::prelude::*;
use serde_json::{Value, json};

/// One revision. `chart` stands for the templates, which Helm keeps beside the manifest.
pub fn release_secret(namespace: &str, name: &str, version: usize, status: &str, manifest: &str, chart: &str) -> Value {
    let chart = json!({"templates": [{"name": "templates/all.yaml", "data": chart}]});
    let release = json!({"name": name, "namespace": namespace, "chart": chart, "manifest": manifest});
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer
        .write_all(release.to_string().as_bytes())
        .expect("room in memory");
    let record = BASE64_STANDARD.encode(BASE64_STANDARD.encode(packer.finish().expect("room in memory")));
    let labels = json!({"owner": "helm", "name": name, "version": version.to_string(), "status": status});
    json!({
        "apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "data": {"release": record},
        "metadata": {"name": format!("sh.helm.release.v1.{name}.v{version}"), "namespace": namespace, "labels": labels},
    })
}

pub fn manifest(objects: &[Value]) -> String {
    objects
        .iter()
        .map(|object| format!("---\n{}", serde_saphyr::to_string(object).expect("plain JSON")))
        .collect()
}
