//! An operator's installation as it would be with the manifests of another release. An object in the manifests takes
//! the place of its namesake, and whatever they lack stays as it is.

use serde_json::Value;

use super::failure::Problem;
use super::installation::Installation;
use crate::convention::installs;
use crate::object::image::Image;
use crate::object::json::take;
use crate::object::kinds::Catalog;
use crate::object::{Id, Json, Object};
use crate::twin::inputs::domain;

const OPERATOR_KINDS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];

/// `group` is the API group of the operator's resources.
pub(crate) fn next(
    present: &Installation,
    manifests: &[Value],
    group: &str,
    catalog: &Catalog,
) -> Result<Installation, Problem> {
    let mut next = present.clone();
    let mut workloads = Vec::new();
    let mut has_namesake = false;
    for manifest in manifests {
        check_shape(manifest)?;
        let object = placed(manifest.clone(), present, catalog);
        let id = object.id().clone();
        has_namesake |= present.objects.contains_key(&id) && !id.is(&["Namespace"]);
        if id.is(&OPERATOR_KINDS) {
            workloads.push(object.clone());
        }
        // A chart also has objects for other operators, such as a Certificate.
        if !id.is_custom() || domain(id.group()) == domain(group) {
            next.objects.insert(id, object);
        }
    }
    if !workloads.is_empty() {
        next.operator = successor(&present.objects[&present.operator], &workloads)?;
    } else if !has_namesake {
        return Err(Problem::NothingOfOperator(present.operator.clone()));
    }
    // The new pod has a new address, and some operators act only when they see that.
    for pod in next.objects.values_mut().filter(|object| object.id().is(&["Pod"])) {
        let mut json = pod.json().clone();
        take(&mut json["status"], "podIP");
        *pod = pod.with_json(json);
    }
    Ok(next)
}

/// The manifests go into the sandbox unchecked by a server, so the parts that are rewritten on the way are checked here.
fn check_shape(manifest: &Value) -> Result<(), Problem> {
    let id = Id::of(manifest);
    let template = &manifest["spec"]["template"];
    let is_map = |value: &Value| value.is_object() || value.is_null();
    let is_container = |container: &Value| container["name"].is_string() && container["image"].is_string();
    let containers = template["spec"]["containers"].items();
    let wrong = if id.is(&["CustomResourceDefinition"]) && !manifest["spec"]["names"]["kind"].is_string() {
        "spec.names.kind"
    } else if !id.is(&OPERATOR_KINDS) {
        return Ok(());
    } else if containers.is_empty() || !containers.iter().all(is_container) {
        "spec.template.spec.containers, each with a name and an image,"
    } else if !is_map(&template["metadata"]) || !is_map(&template["metadata"]["labels"]) {
        "spec.template.metadata.labels"
    } else {
        return Ok(());
    };
    Err(Problem::BadManifest(id, wrong))
}

/// `helm template` leaves the namespace out. An object that exists keeps its identity, and a CRD stays established.
fn placed(mut manifest: Value, present: &Installation, catalog: &Catalog) -> Object {
    let id = Id::of(&manifest);
    let is_namespaced = catalog
        .in_group(id.group(), &id.kind)
        .is_none_or(|kind| kind.namespaced);
    if !is_namespaced {
        take(&mut manifest["metadata"], "namespace");
    } else if id.namespace.is_empty() {
        manifest["metadata"]["namespace"] = present.operator.namespace.as_str().into();
    }
    take(&mut manifest, "status");
    take(&mut manifest["metadata"], "uid");
    if let Some(namesake) = present.objects.get(&Id::of(&manifest)) {
        for field in ["uid", "creationTimestamp"] {
            manifest["metadata"][field] = namesake["metadata"][field].clone();
        }
        if id.is(&["CustomResourceDefinition"]) {
            manifest["status"] = namesake["status"].clone();
        }
    }
    Object::new(manifest)
}

/// The workload of the operator's name or, if the release has renamed it, the only one beside it with the same program.
fn successor(operator: &Object, workloads: &[Object]) -> Result<Id, Problem> {
    if workloads.iter().any(|workload| workload.id() == operator.id()) {
        return Ok(operator.id().clone());
    }
    let is_alike = |workload: &&Object| {
        workload.namespace() == operator.namespace()
            && program_of(workload) == program_of(operator)
            && !installs::is_helper(workload.name())
    };
    match Vec::from_iter(workloads.iter().filter(is_alike))[..] {
        [only] => Ok(only.id().clone()),
        _ => Err(Problem::NotInManifests {
            operator: operator.id().clone(),
            found: workloads[0].id().to_string(),
        }),
    }
}

fn program_of(workload: &Object) -> &str {
    Image::parse(installs::main_container(&workload["spec"]["template"])["image"].text()).name()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::{name, table};
    use crate::testing::{World, yaml};

    fn deployment(metadata: &str, image: &str) -> Value {
        let spec = format!("{{template: {{spec: {{containers: [{{name: m, image: '{image}'}}]}}}}}}");
        yaml(&format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{{metadata}}}, spec: {spec}}}"
        ))
    }

    #[test]
    fn the_manifests_must_be_this_operators() {
        let operator = Object::new(deployment("name: op, namespace: ops", "op:1"));
        let settings = Object::named(&Id::new("v1", "ConfigMap", "ops", "settings"));
        let present = Installation {
            operator: operator.id().clone(),
            objects: [operator, settings].map(|object| (object.id().clone(), object)).into(),
        };
        let runs = |manifest: &Value| match next(
            &present,
            std::slice::from_ref(manifest),
            "example.com",
            &World::new().catalog(),
        ) {
            Ok(next) => next.objects[&next.operator]["spec"]["template"]["spec"]["containers"][0]["image"].plain(),
            Err(problem) => name(&problem),
        };
        table(
            runs,
            [
                (deployment("name: op", "op:2"), "op:2"),
                (
                    yaml("{apiVersion: apps/v1, kind: Deployment, metadata: {name: op}, spec: 5}"),
                    "BadManifest",
                ),
                (
                    yaml(
                        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: []}",
                    ),
                    "BadManifest",
                ),
                (deployment("name: renamed", "mirror/op:2"), "mirror/op:2"),
                (deployment("name: op, namespace: default", "op:2"), "NotInManifests"),
                (deployment("name: other", "other:2"), "NotInManifests"),
                (
                    yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"),
                    "op:1",
                ),
                (
                    yaml("{apiVersion: example.com/v1, kind: Site, metadata: {name: shop}}"),
                    "NothingOfOperator",
                ),
            ],
        );
    }
}
