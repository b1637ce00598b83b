//! Where an object holds a pod's spec, and which other objects that pod needs.

use std::collections::HashSet;

use serde_json::Value;

use super::workload;
use crate::object::id::{Id, group_of, is_builtin_group};
use crate::object::json::Json;
use crate::object::metadata::name_of;
use crate::object::path::{Path, with_segments};

/// Where an object holds a pod's metadata and spec.
pub(crate) fn template_paths(object: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    collect_templates(Path::default(), object, &mut found);
    found
}

fn collect_templates(path: Path, value: &Value, found: &mut Vec<Path>) {
    if is_template(value) {
        return found.push(path);
    }
    for (key, inner) in fields_to_search(value) {
        collect_templates(path.field(key), inner, found);
    }
    for (segment, item) in with_segments(value.items()) {
        collect_templates(path.join(segment), item, found);
    }
}

fn is_template(value: &Value) -> bool {
    let mut containers = value["spec"]["containers"].items().iter();
    containers.any(|container| container["image"].is_string())
}

fn fields_to_search(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value
        .entries()
        .filter(|(key, inner)| !inner.is_scalar() && *key != "status" && *key != "metadata")
}

/// The values at [`template_paths`].
pub(crate) fn templates(value: &Value) -> Vec<&Value> {
    fn gather<'a>(value: &'a Value, found: &mut Vec<&'a Value>) {
        if is_template(value) {
            return found.push(value);
        }
        let fields = fields_to_search(value).map(|(_, inner)| inner);
        fields.chain(value.items()).for_each(|inner| gather(inner, found));
    }
    let mut found = Vec::new();
    gather(value, &mut found);
    found
}

/// Whether this field of the object is part of a pod, or of a template for pods.
pub(crate) fn is_in_template(path: &Path, object: &Value) -> bool {
    !path.is_under("metadata") && template_paths(object).iter().any(|template| path.overlaps(template))
}

/// Whether the object is a custom resource that holds pods' specs, as an Argo Rollout does.
pub(crate) fn is_custom_workload(object: &Value) -> bool {
    !is_builtin_group(group_of(object["apiVersion"].text())) && !templates(object).is_empty()
}

/// Whether the object keeps pods running.
pub(crate) fn is_workload(object: &Value) -> bool {
    workload::rollout(object).is_some() || is_custom_workload(object)
}

/// An object that a pod's spec names.
pub(crate) struct Reference {
    pub id: Id,
    /// Whether the pod cannot start without the object.
    pub is_required: bool,
}

/// The ConfigMaps, Secrets and claims that the object's pods use.
pub(crate) fn references(object: &Value) -> Vec<Reference> {
    let namespace = object["metadata"]["namespace"].text();
    let claim_templates = object["spec"]["volumeClaimTemplates"].items();
    let mut found = Vec::new();
    for template in templates(object) {
        for (kind, source) in sources_in(&template["spec"], claim_templates) {
            let Some(name) = ["name", "secretName", "claimName"]
                .iter()
                .find_map(|key| source[*key].as_str())
            else {
                continue;
            };
            // The cluster itself puts these ConfigMaps into every namespace.
            let is_always_there = ["kube-root-ca.crt", "openshift-service-ca.crt"].contains(&name);
            let is_required = source["optional"] != true && !is_always_there;
            found.push(Reference {
                id: Id::new("v1", kind, namespace, name),
                is_required,
            });
        }
        // A pull secret is not required: a node may have the image already, or a login of its own.
        for login in template["spec"]["imagePullSecrets"]
            .items()
            .iter()
            .filter_map(|login| login["name"].as_str())
        {
            found.push(Reference {
                id: Id::new("v1", "Secret", namespace, login),
                is_required: false,
            });
        }
    }
    found
}

/// The pod's spec without the volumes that no container mounts, which the kubelet passes over. The scheduler still
/// waits for a claim.
pub(crate) fn without_unused_volumes(spec: &Value) -> Value {
    let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
    let mounts = containers.flat_map(|container| container["volumeMounts"].items());
    let mounted: HashSet<&str> = mounts.map(|mount| mount["name"].text()).collect();
    let mut used = spec.clone();
    if let Some(Value::Array(volumes)) = used.get_mut("volumes") {
        volumes.retain(|volume| mounted.contains(volume["name"].text()) || volume["persistentVolumeClaim"].is_object());
    }
    used
}

/// The objects without which the object's pods cannot start.
pub(crate) fn needs(object: &Value) -> Vec<Id> {
    references(object)
        .into_iter()
        .filter(|reference| reference.is_required)
        .map(|reference| reference.id)
        .collect()
}

fn sources_in<'a>(spec: &'a Value, claim_templates: &[Value]) -> Vec<(&'static str, &'a Value)> {
    let mut sources = Vec::new();
    for volume in spec["volumes"].items() {
        if claim_templates.iter().any(|claim| volume["name"] == name_of(claim)) {
            continue;
        }
        sources.push(("PersistentVolumeClaim", &volume["persistentVolumeClaim"]));
        for source in [volume].into_iter().chain(volume["projected"]["sources"].items()) {
            sources.extend([("ConfigMap", &source["configMap"]), ("Secret", &source["secret"])]);
        }
    }
    for container in spec["containers"].items().iter().chain(spec["initContainers"].items()) {
        for source in container["envFrom"].items() {
            sources.extend([("ConfigMap", &source["configMapRef"]), ("Secret", &source["secretRef"])]);
        }
        for source in container["env"].items().iter().map(|variable| &variable["valueFrom"]) {
            sources.extend([
                ("ConfigMap", &source["configMapKeyRef"]),
                ("Secret", &source["secretKeyRef"]),
            ]);
        }
    }
    sources
}
