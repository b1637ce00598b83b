//! A cluster with the Broker operator installed and running, and the plugin set up to check it.

use std::collections::HashMap;
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use base64::prelude::*;
use serde_json::{Value, json};

use super::images::Images;
use super::operator::{API_VERSION, CERTIFICATES, Operator, named};
use super::webhooks;
use crate::api::Api;
use crate::control_plane::ControlPlane;
use crate::install::sha256;
use crate::kubelet::{self, Background};
use crate::pki::Pki;
use crate::plugin::{Plugin, Run};
use crate::server::Server;
use crate::{eventually, items, owned, schemaless_crd, text, until, with, yaml};

pub const NAMESPACE: &str = "shop";

/// The user as whom the plugin acts, so that the audit log shows its requests.
const USER: &str = "checker";

const OLM: &str = "operators.coreos.com/v1alpha1";

/// What the engine needs of the environment. Without these, podman would look for its images elsewhere.
const ENGINE_VARIABLES: [&str; 4] = ["PATH", "HOME", "USER", "XDG_RUNTIME_DIR"];

pub struct Stage {
    _threads: Vec<Background>,
    _webhooks: Server,
    pub plane: ControlPlane,
    pub images: Images,
    pub plugin: Plugin,
    /// The operator on the cluster being checked.
    pub operator: Arc<Mutex<Operator>>,
    /// What the operator in a sandbox tries to call.
    pub outside: TcpListener,
    /// The Brokers' password, and the operator's own credential. They are random, so that no image can hold them.
    pub password: String,
    pub cloud_key: String,
    /// The objects that install the operator.
    pub manifests: Vec<Value>,
}

impl Stage {
    /// `program` is the plugin, unless `DRIFT_TEST_PROGRAM` names another build.
    pub fn start(program: &str) -> Result<Self> {
        let plane = ControlPlane::start(&[schemaless_crd(OLM, "ClusterServiceVersion")])?;
        let api = plane.api.clone();
        let images = Images::build(&plane.binaries);
        let pki = Pki::for_hosts(&["broker-operator.operators.svc", "broker-guard.operators.svc"])?;
        let webhooks = Server::start(Some(pki.tls.clone()), webhooks::answer);
        let outside = TcpListener::bind("127.0.0.1:0")?;
        outside.set_nonblocking(true)?;
        let [password, cloud_key] = [&pki.key, &pki.ca].map(|random| format!("pw{}", &sha256(random.as_bytes())[..10]));
        let blanks = [
            ("$AUTHORITY", BASE64_STANDARD.encode(&pki.ca)),
            ("$CERTIFICATES", CERTIFICATES.into()),
            ("$CERTIFICATE", BASE64_STANDARD.encode(&pki.certificate)),
            ("$KEY", BASE64_STANDARD.encode(&pki.key)),
            ("$CLOUD_KEY", cloud_key.clone()),
            ("$PORT", webhooks.port.to_string()),
            ("$OUTSIDE", format!("'{}'", outside.local_addr()?)),
            ("$IMAGE", format!("'{}'", images.operator)),
        ];
        let fill = |text: String, (blank, value): &(&str, String)| text.replace(blank, value);
        let manifests = items(&yaml(&blanks.iter().fold(include_str!("install.yaml").into(), fill))).to_vec();
        install(&api, &manifests, &images);
        add_login(&api, &password);

        let operator = Arc::new(Mutex::new(Operator {
            api: api.clone(),
            namespace: NAMESPACE.into(),
            zone: "north".into(),
            agent: "agent-1".into(),
            outside: None,
            done: HashMap::new(),
            last_refusal: String::new(),
        }));
        let running = operator.clone();
        let threads = vec![
            Background::every(Duration::from_millis(300), move || running.lock().unwrap().turn()),
            kubelet::start(&api, NAMESPACE, |_| true),
        ];
        let plugin = Plugin::chosen_or(program);
        plugin.set_kubeconfig(&plane.kubeconfig(&api.url, NAMESPACE, Some((USER, "system:masters"))));
        let config = json!({"apiVersion": "kubectl-drift/v1", "kind": "Config", "sandbox": {"images": images.plane}});
        plugin.write("config.yaml", config.to_string());
        Ok(Self {
            _threads: threads,
            _webhooks: webhooks,
            plane,
            images,
            plugin,
            operator,
            outside,
            password,
            cloud_key,
            manifests,
        })
    }

    /// The plugin with podman for its engine. It has the user's own home folder, and reads no file of its own there.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.plugin.command(&format!("{arguments} --config config.yaml"));
        let own = self.plugin.home.path();
        command.envs(std::env::vars().filter(|(name, _)| ENGINE_VARIABLES.contains(&name.as_str())));
        command.env("KUBECONFIG", own.join(".kube/config")).env("KUBERC", "off");
        command.env("XDG_STATE_HOME", own).env("KUBECTL_DRIFT_ENGINE", "podman");
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.finish(&mut self.command(arguments))
    }

    /// Runs a command, and checks that it printed no credential.
    pub fn finish(&self, command: &mut Command) -> Run {
        let run = Run::of(command.spawn().expect("the plugin starts"));
        run.never_says(&self.password).never_says(&self.cloud_key)
    }

    /// Creates a Broker, and waits until it is ready.
    pub fn add_broker(&self, name: &str, spec: &str) -> Value {
        let broker = broker(name, spec);
        self.plane.api.create("kubectl-create", &broker);
        self.until_ready(&broker)
    }

    /// Changes a Broker's spec, and waits until the operator has done what it is going to do.
    pub fn edit(&self, broker: &Value, spec: &str) -> Value {
        self.plane
            .api
            .patch("kubectl-edit", broker, "merge", &json!({"spec": yaml(spec)}));
        self.until_ready(broker)
    }

    /// The requests of the plugin's that were no reads, among those that it sends while `run` runs.
    pub fn writes_during<T>(&self, run: impl FnOnce() -> T) -> (T, Vec<(String, String)>) {
        let earlier = self.plane.audit(USER).len();
        let result = run();
        let mut requests = self.plane.audit(USER).split_off(earlier);
        assert!(!requests.is_empty(), "the audit log does not show the plugin");
        requests.retain(|(verb, _)| !["get", "list"].contains(&verb.as_str()));
        (result, requests)
    }

    pub fn until_ready(&self, broker: &Value) -> Value {
        eventually("the Broker to be ready", || {
            let now = self.plane.api.get(broker);
            let is_current = now["status"]["observedGeneration"] == now["metadata"]["generation"];
            (is_current && now["status"]["phase"] == "Ready").then_some(now)
        })
    }
}

/// `spec` is merged into the usual one.
pub fn broker(name: &str, spec: &str) -> Value {
    let mut broker = named(API_VERSION, "Broker", NAMESPACE, name);
    let usual = yaml("{image: 'broker:4.1', replicas: 2, memory: 2Gi, loginSecret: login}");
    broker["spec"] = with(&usual, spec);
    broker
}

/// OLM owns what it installs, and the owner is not in the sandbox.
fn install(api: &Api, manifests: &[Value], images: &Images) {
    api.create_namespace("operators");
    let owner = api.create("olm", &named(OLM, "ClusterServiceVersion", "operators", "broker.v1"));
    for object in manifests {
        if object["kind"] == "CustomResourceDefinition" {
            api.install_crd(object);
        } else if object["metadata"]["namespace"].is_string() {
            api.create("olm", &owned(&owner, object));
        } else {
            api.create("olm", object);
        }
    }
    until("the operator's pods", || api.list("v1", "Pod", "operators").len() == 2);
    for pod in api.list("v1", "Pod", "operators") {
        let container = json!({
            "name": text(&pod["spec"]["containers"][0]["name"]), "ready": true, "restartCount": 0,
            "image": images.operator, "imageID": images.operator_by_digest,
        });
        let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [container]});
        api.patch("kubelet", &pod, "merge/status", &json!({"status": status}));
    }
}

/// The Secret that each spec names.
fn add_login(api: &Api, password: &str) {
    api.create_namespace(NAMESPACE);
    let mut login = named("v1", "Secret", NAMESPACE, "login");
    login["stringData"] = json!({"password": password, "mode": "s3"});
    api.create("kubectl-create", &login);
}
