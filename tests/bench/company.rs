//! A cluster shaped like a company's. Of every ten resources, four are Databases, two Queues, three Sites and one a
//! HelmRelease.

use harness::api::Api;
use harness::{helm, owned, schemaless_crd, side_by_side, with, yaml};
use serde_json::{Value, json};

const PER_NAMESPACE: usize = 50;
const REVISIONS: usize = 10;
const FLUX: &str = "helm.toolkit.fluxcd.io/v2";
const CONTROLLER: &str = "kube-controller-manager";
/// The rights of the operator of Databases and Queues.
pub const OPERATOR_RULES: &str = "[{apiGroups: [data.example.com], resources: ['*'], verbs: ['*']}, \
    {apiGroups: ['', apps], resources: [statefulsets, services, configmaps, secrets], verbs: ['*']}]";

pub fn crds() -> Vec<Value> {
    let kinds = [
        ("data.example.com/v1", "Database"),
        ("data.example.com/v1", "Queue"),
        ("example.com/v1", "Site"),
        (FLUX, "HelmRelease"),
    ];
    kinds
        .map(|(api_version, kind)| schemaless_crd(api_version, kind))
        .into()
}

/// Text that packs about as well as a chart or a dashboard does.
fn filler(bytes: usize) -> String {
    std::iter::repeat_with(|| format!("setting_{}: \"a value\"\n", fastrand::u16(..)))
        .take(bytes / 25)
        .collect()
}

pub fn seed(api: &Api, numbers: std::ops::Range<usize>) {
    for first in numbers.clone().step_by(PER_NAMESPACE) {
        let namespace = format!("team-{}", first / PER_NAMESPACE);
        api.create_namespace(&namespace);
        let metadata = json!({"name": "dashboards", "namespace": namespace});
        let data = json!({"all.yaml": filler(256 << 10)});
        api.create(
            "kubectl-create",
            &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}),
        );
    }
    side_by_side(numbers, |number| {
        let namespace = format!("team-{}", number / PER_NAMESPACE);
        // One in a hundred has a workload with an old image.
        let team = Team {
            api,
            namespace,
            name: format!("app-{number}"),
            tag: if number % 100 == 7 { 1 } else { 2 },
        };
        match number % 10 {
            0..4 => team.stateful("Database", 3),
            4..6 => team.stateful("Queue", 1),
            6..9 => team.site(),
            _ => team.release(),
        }
    });
}

struct Team<'a> {
    api: &'a Api,
    namespace: String,
    name: String,
    tag: u32,
}

impl Team<'_> {
    fn object(&self, api_version: &str, kind: &str, name: &str, rest: &str) -> Value {
        let labels = json!({"app": self.name, "app.kubernetes.io/part-of": self.namespace});
        let metadata = json!({"name": name, "namespace": self.namespace, "labels": labels});
        with(
            &json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}),
            rest,
        )
    }

    fn resource(&self, api_version: &str, kind: &str, spec: &str) -> Value {
        let wanted = self.object(api_version, kind, &self.name, &format!("spec: {spec}"));
        let mut resource;
        if self.tag == 1 {
            // An image that differs is a finding only if the spec has been changed.
            resource = self.api.create(
                "kubectl-create",
                &with(&wanted, "spec: {image: 'registry.example/app:1.0'}"),
            );
            resource = self
                .api
                .patch("kubectl-edit", &resource, "merge", &json!({"spec": wanted["spec"]}));
        } else {
            resource = self.api.create("kubectl-create", &wanted);
        }
        let conditions = yaml("[{type: Ready, status: 'True', reason: Reconciled}]");
        let status = json!({"observedGeneration": resource["metadata"]["generation"], "conditions": conditions});
        self.api
            .patch("operator", &resource, "merge/status", &json!({"status": status}))
    }

    fn workload(&self, kind: &str, replicas: usize) -> Value {
        let Self { name, tag, .. } = self;
        let container = format!(
            "{{name: main, image: 'registry.example/app:{tag}.0', ports: [{{containerPort: 8080}}], env: [{{name: APP, value: {name}}}], \
             resources: {{limits: {{memory: 1Gi}}, requests: {{cpu: 100m}}}}, readinessProbe: {{httpGet: {{path: /ready, port: 8080}}}}}}"
        );
        let template = format!("{{metadata: {{labels: {{app: {name}}}}}, spec: {{containers: [{container}]}}}}");
        let spec =
            format!("spec: {{replicas: {replicas}, selector: {{matchLabels: {{app: {name}}}}}, template: {template}}}");
        self.object("apps/v1", kind, name, &spec)
    }

    fn service(&self) -> Value {
        let spec = format!(
            "spec: {{clusterIP: None, selector: {{app: {}}}, ports: [{{port: 8080}}]}}",
            self.name
        );
        self.object("v1", "Service", &self.name, &spec)
    }

    fn config(&self) -> Value {
        self.object(
            "v1",
            "ConfigMap",
            &self.name,
            &json!({"data": {"app.conf": filler(2 << 10)}}).to_string(),
        )
    }

    fn pod(&self, workload: &Value, ordinal: usize) {
        let mut pod = self.object("v1", "Pod", &format!("{}-{ordinal}", self.name), "{}");
        pod["spec"] = workload["spec"]["template"]["spec"].clone();
        self.api.create(CONTROLLER, &owned(workload, &pod));
    }

    fn spec(replicas: usize, more: &str) -> String {
        format!(
            "{{image: 'registry.example/app:2.0', replicas: {replicas}, resources: {{limits: {{memory: 1Gi}}, requests: {{cpu: 100m}}}}, {more}}}"
        )
    }

    fn stateful(&self, kind: &str, replicas: usize) {
        let resource = self.resource(
            "data.example.com/v1",
            kind,
            &Self::spec(replicas, "storage: {size: 10Gi}"),
        );
        let claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}";
        let mut set = self.workload("StatefulSet", replicas);
        set["spec"]["serviceName"] = self.name.as_str().into();
        set["spec"]["volumeClaimTemplates"] = json!([with(&yaml(claim), "metadata: {name: data}")]);
        set["spec"]["template"]["spec"]["volumes"] = json!([{"name": "config", "configMap": {"name": self.name}}, {"name": "login", "secret": {"secretName": self.name}}]);
        let login = self.object(
            "v1",
            "Secret",
            &self.name,
            &format!("stringData: {{password: pass-{}}}", fastrand::u64(..)),
        );
        for child in [self.service(), self.config(), login] {
            self.api.create("operator", &owned(&resource, &child));
        }
        let set = self.api.create("operator", &owned(&resource, &set));
        for ordinal in 0..replicas {
            self.pod(&set, ordinal);
            self.api.create(
                CONTROLLER,
                &self.object(
                    "v1",
                    "PersistentVolumeClaim",
                    &format!("data-{}-{ordinal}", self.name),
                    claim,
                ),
            );
        }
    }

    fn site(&self) {
        let resource = self.resource("example.com/v1", "Site", &Self::spec(2, "port: 8080"));
        self.api.create("operator", &owned(&resource, &self.service()));
        self.run(
            &self
                .api
                .create("operator", &owned(&resource, &self.workload("Deployment", 2))),
        );
    }

    fn run(&self, deployment: &Value) {
        let set = self
            .api
            .create(CONTROLLER, &owned(deployment, &self.workload("ReplicaSet", 2)));
        (0..2).for_each(|ordinal| self.pod(&set, ordinal));
    }

    fn release(&self) {
        let Self { namespace, name, .. } = self;
        self.resource(
            FLUX,
            "HelmRelease",
            "{chart: {spec: {chart: app}}, values: {replicas: 2}}",
        );
        let marks = format!(
            "metadata: {{labels: {{helm.toolkit.fluxcd.io/name: {name}, helm.toolkit.fluxcd.io/namespace: {namespace}}}}}"
        );
        let objects =
            [self.workload("Deployment", 2), self.service(), self.config()].map(|object| with(&object, &marks));
        let made = objects
            .each_ref()
            .map(|object| self.api.create("helm-controller", object));
        self.run(&made[0]);
        let manifest = helm::manifest(&objects);
        let chart = filler(32 << 10);
        for version in 1..=REVISIONS {
            let status = if version == REVISIONS { "deployed" } else { "superseded" };
            self.api.create(
                "helm-controller",
                &helm::release_secret(namespace, name, version, status, &manifest, &chart),
            );
        }
    }
}
