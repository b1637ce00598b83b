//! The fleet that the benchmark measures: Sites, each with a Deployment and a Service.

use harness::api::Api;
use harness::{owned, schemaless_crd, side_by_side, yaml};
use serde_json::{Value, json};

pub const PROFILE: &str = include_str!("profile.yaml");
const PER_NAMESPACE: usize = 100;

pub fn crd() -> Value {
    schemaless_crd("example.com/v1", "Site")
}

pub fn namespace(number: usize) -> String {
    format!("team-{}", number / PER_NAMESPACE)
}

fn site(number: usize) -> Value {
    let spec = json!({"image": "registry.example/shop:2", "replicas": 2, "port": 8080, "memory": "256Mi"});
    json!({"apiVersion": "example.com/v1", "kind": "Site", "metadata": {"name": format!("site-{number}"), "namespace": namespace(number)}, "spec": spec})
}

/// What the profile gives for this Site, but with this image tag.
pub fn children(number: usize, tag: u32) -> [Value; 2] {
    let name = format!("site-{number}");
    let namespace = namespace(number);
    let metadata = format!("metadata: {{name: {name}, namespace: {namespace}, labels: {{app: {name}}}}}");
    let container = format!(
        "{{name: web, image: 'registry.example/shop:{tag}', ports: [{{containerPort: 8080}}], env: [{{name: SITE, value: {name}}}], resources: {{limits: {{memory: 256Mi}}}}}}"
    );
    let template = format!("{{metadata: {{labels: {{app: {name}}}}}, spec: {{containers: [{container}]}}}}");
    [
        yaml(&format!(
            "{{apiVersion: apps/v1, kind: Deployment, {metadata}, spec: {{replicas: 2, selector: {{matchLabels: {{app: {name}}}}}, template: {template}}}}}"
        )),
        yaml(&format!(
            "{{apiVersion: v1, kind: Service, {metadata}, spec: {{selector: {{app: {name}}}, ports: [{{port: 80, targetPort: 8080}}]}}}}"
        )),
    ]
}

/// One in a hundred has a Deployment with an old image.
pub fn is_drifted(number: usize) -> bool {
    number % 100 == 7
}

pub fn seed(api: &Api, numbers: std::ops::Range<usize>) {
    numbers
        .clone()
        .step_by(PER_NAMESPACE)
        .for_each(|number| api.create_namespace(&namespace(number)));
    let create = |number: usize| {
        let site = api.create("kubectl-create", &site(number));
        for child in children(number, if is_drifted(number) { 1 } else { 2 }) {
            api.create("operator", &owned(&site, &child));
        }
    };
    side_by_side(numbers, create);
}
