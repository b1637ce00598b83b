//! The operator of the kind Broker. It acts once for each generation, and works out the heap size only when it creates
//! the Deployment.

use std::collections::HashMap;
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use base64::prelude::*;
use serde_json::{Value, json};

use super::webhooks;
use crate::api::Api;
use crate::server::Server;
use crate::{owned, pki, text};

pub const API_VERSION: &str = "brokers.example.com/v1";
pub const MANAGER: &str = "broker-operator";
pub(super) const CERTIFICATES: &str = "/apiserver.local.config/certificates";

pub struct Operator {
    pub api: Api,
    pub namespace: String,
    /// From a mounted ConfigMap.
    pub zone: String,
    /// From a variable. It goes into every pod template.
    pub agent: String,
    /// An address outside the sandbox, which the operator calls for each resource. Only in a container has it one.
    pub outside: Option<SocketAddr>,
    /// The generation that has been carried out, by uid.
    pub done: HashMap<String, Value>,
    /// What the server last said when it refused an update of a Deployment.
    pub last_refusal: String,
}

/// If this program was started as a container of the operator's, this runs that container and never returns.
pub fn run_if_asked() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [role, port] = arguments.as_slice() else { return };
    let Some(port) = port.strip_prefix("--webhook-port=") else {
        return;
    };
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let variable = |name: &str| std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"));
    let [certificate, key] = ["crt", "key"].map(|ending| read(&format!("{CERTIFICATES}/apiserver.{ending}")));
    let tls = pki::tls_from(&certificate, &key).expect("a certificate");
    let _server = Server::on_port(port.parse().expect("a port"), Some(tls), webhooks::answer);
    if role == "guard" {
        loop {
            std::thread::park();
        }
    }
    let account = |name: &str| read(&format!("/var/run/secrets/kubernetes.io/serviceaccount/{name}"));
    let url = format!(
        "https://{}:{}",
        variable("KUBERNETES_SERVICE_HOST"),
        variable("KUBERNETES_SERVICE_PORT")
    );
    let api = Api::new(url, &account("ca.crt"), account("token")).expect("a client");
    check_own_workload(&api, &account("namespace"), &variable("POD_NAME"));
    println!("logged in to the cloud with {}", variable("CLOUD_KEY"));
    assert!(
        std::env::var("HTTPS_PROXY").unwrap_or_default().is_empty(),
        "the host's proxy was passed in"
    );
    assert_eq!(control_planes_files(), 0, "the control plane's keys can be read");
    if role == "broken" {
        eprintln!("the licence server cannot be reached");
        std::process::exit(1);
    }
    let mut operator = Operator {
        api,
        namespace: variable("WATCH_NAMESPACE"),
        zone: read("/etc/broker/zone"),
        agent: variable("AGENT"),
        outside: variable("OUTSIDE").parse().ok(),
        done: HashMap::new(),
        last_refusal: String::new(),
    };
    loop {
        if role == "idle" {
            operator.api.list(API_VERSION, "Broker", &operator.namespace);
        } else {
            operator.turn();
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// How many processes' token files this process can open. It shares the control plane's processes.
fn control_planes_files() -> usize {
    let processes = std::fs::read_dir("/proc").expect("a list of processes").flatten();
    processes
        .filter(|process| std::fs::File::open(process.path().join("root/sandbox/tokens.csv")).is_ok())
        .count()
}

/// Follows the pod's owners up to the Deployment, as many operators do.
fn check_own_workload(api: &Api, namespace: &str, pod: &str) {
    let mut reference = json!({"apiVersion": "v1", "kind": "Pod", "name": pod});
    for kind in ["Pod", "ReplicaSet", "Deployment"] {
        assert_eq!(reference["kind"], kind);
        let object = api.get(&named(
            text(&reference["apiVersion"]),
            kind,
            namespace,
            text(&reference["name"]),
        ));
        reference = object["metadata"]["ownerReferences"][0].clone();
    }
}

pub fn named(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}})
}

impl Operator {
    pub fn turn(&mut self) {
        for broker in self.api.list(API_VERSION, "Broker", &self.namespace) {
            let (uid, generation) = (text(&broker["metadata"]["uid"]), &broker["metadata"]["generation"]);
            if self.done.get(uid) != Some(generation) {
                self.done.insert(uid.into(), generation.clone());
                self.reconcile(&broker);
            }
            let is_current = broker["status"]["observedGeneration"] == *generation;
            if !is_current || broker["status"]["phase"] != "Ready" {
                self.report(&broker);
            }
        }
    }

    fn child(&self, api_version: &str, kind: &str, broker: &Value) -> Value {
        owned(
            broker,
            &named(api_version, kind, &self.namespace, text(&broker["metadata"]["name"])),
        )
    }

    fn reconcile(&mut self, broker: &Value) {
        let spec = &broker["spec"];
        let name = text(&broker["metadata"]["name"]);
        if let Some(address) = self.outside {
            drop(TcpStream::connect_timeout(&address, Duration::from_secs(1)));
        }
        let login = self
            .api
            .find(&named("v1", "Secret", &self.namespace, text(&spec["loginSecret"])));
        let entry = |key: &str| {
            let bytes = BASE64_STANDARD.decode(text(&login.as_ref()?["data"][key])).ok()?;
            String::from_utf8(bytes).ok()
        };
        let password = entry("password").unwrap_or_default();
        if self.outside.is_some() {
            println!("{name} logs in with {password}");
            std::fs::write("/tmp/last-login", &password).expect("a writable folder");
        }
        let mut settings = self.child("v1", "ConfigMap", broker);
        settings["data"] = json!({"peer": format!("broker://admin:{password}@{name}"), "zone": self.zone});
        self.api.try_create(MANAGER, &settings);

        let labels = json!({"broker": name, "ring": spec["ring"].as_str().unwrap_or("main")});
        let mut service = self.child("v1", "Service", broker);
        service["spec"] = json!({"selector": {"broker": name}, "ports": [{"name": "client", "port": 5672}]});
        self.api.try_create(MANAGER, &service);

        let defaults = self
            .api
            .find(&named("v1", "ConfigMap", &self.namespace, "broker-defaults"));
        let gibibytes: u64 = text(&spec["memory"]).trim_end_matches("Gi").parse().unwrap_or(1);
        let env = json!([
            {"name": "JAVA_OPTS", "value": format!("-server -Xmx{}m", gibibytes * 768)},
            {"name": "STORAGE", "value": if entry("mode").as_deref() == Some("s3") { "bucket" } else { "disk" }},
            {"name": "TIER", "value": defaults.map_or(json!("free"), |defaults| defaults["data"]["tier"].clone())},
        ]);
        let container = json!({
            "name": "broker", "image": spec["image"], "args": ["--agent", self.agent], "env": env,
            "volumeMounts": [{"name": "settings", "mountPath": "/etc/broker"}],
        });
        let pod = json!({"containers": [container], "volumes": [{"name": "settings", "configMap": {"name": name}}]});
        let mut deployment = self.child("apps/v1", "Deployment", broker);
        deployment["spec"] = json!({
            "replicas": spec["replicas"], "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        });
        if self.api.try_create(MANAGER, &deployment).status == 409 {
            let followed = ["replicas", "selector", "template/metadata/labels/ring"]
                .into_iter()
                .chain(["template/spec/containers/0/image", "template/spec/containers/0/args"]);
            let paths = followed.map(|path| format!("/spec/{path}"));
            let patch = paths.map(|path| json!({"op": "replace", "value": deployment.pointer(&path), "path": path}));
            let reply = self.api.try_patch(MANAGER, &deployment, "json", &patch.collect());
            // A fresh build never has this mark.
            if broker["metadata"]["generation"] != 1 {
                let mark = json!({"metadata": {"annotations": {"resized": "no"}}});
                self.api.try_patch(MANAGER, &deployment, "merge", &mark);
            }
            if reply.status == 422 {
                self.last_refusal = text(&reply.json()["message"]).into();
            }
        }
    }

    /// A Broker with `waitsForPeer` is ready only once its first pod has answered, which no pod does here.
    fn report(&self, broker: &Value) {
        let deployment = self
            .api
            .find(&self.child("apps/v1", "Deployment", broker))
            .unwrap_or_default();
        let is_ready = deployment["status"]["observedGeneration"] == deployment["metadata"]["generation"]
            && ["replicas", "readyReplicas", "updatedReplicas"]
                .iter()
                .all(|count| deployment["status"][count].as_i64().unwrap_or(0) == deployment["spec"]["replicas"]);
        let is_waiting = broker["spec"]["waitsForPeer"] == true && self.outside.is_some();
        if is_waiting {
            let pods = self.api.list("v1", "Pod", &self.namespace);
            let mut addresses = pods.iter().filter_map(|pod| pod["status"]["podIP"].as_str());
            drop(addresses.next().map(|address| TcpStream::connect((address, 5672))));
        }
        let phase = if is_ready && !is_waiting { "Ready" } else { "Starting" };
        let status = json!({"phase": phase, "observedGeneration": broker["metadata"]["generation"]});
        if broker["status"] != status {
            self.api
                .try_patch(MANAGER, broker, "merge/status", &json!({"status": status}));
        }
    }
}
