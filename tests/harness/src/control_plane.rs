//! Starts and stops the server processes.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use base64::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::api::Api;
use crate::audit::AuditLog;
use crate::install::{Sources, sha256};
use crate::pki::Pki;
use crate::text;

/// The volume binder is left out, so that a test can play its part.
const CONTROLLERS: &str = "replicaset,replicationcontroller,deployment,statefulset,daemonset,job,garbagecollector,\
                           serviceaccount,namespace,disruption,resourcequota,pvc-protection,clusterrole-aggregation";

/// Runs a server until its standard input closes, which happens however the test process ends, SIGKILL included.
const GUARD: &str = r#"folder=$1; shift; "$@" & read -r _; kill -9 $!; wait $!; rm -rf "$folder""#;

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        let _ = self.0.wait();
    }
}

pub struct ControlPlane {
    processes: Vec<Process>,
    folder: TempDir,
    etcd_url: String,
    audit_log: Mutex<AuditLog>,
    pub(crate) pki: Pki,
    pub binaries: PathBuf,
    /// An administrator's client.
    pub api: Api,
}

impl ControlPlane {
    /// Starts a cluster. `crds` go in before the controller manager starts, whose garbage collector is slow to
    /// notice later ones.
    pub fn start(crds: &[Value]) -> Result<Self> {
        let mut plane = Self::without_controllers(crds)?;
        plane.start_controllers()?;
        Ok(plane)
    }

    pub fn without_controllers(crds: &[Value]) -> Result<Self> {
        let binaries = Sources::from_env().binaries()?;
        let folder = tempfile::Builder::new().prefix("kubectl-drift-cluster-").tempdir()?;
        let pki = Pki::generate()?;
        let token = sha256(pki.key.as_bytes());
        for (name, content) in [
            ("server.crt", pki.certificate.as_str()),
            ("server.key", &pki.key),
            ("server.pub", &pki.public_key),
            (
                "tokens.csv",
                &format!(
                    "{token},admin,admin,system:masters\n{token}-audited,audited,audited,system:masters\n\
                 {token}-recorded,recorded,recorded,system:masters\n"
                ),
            ),
            ("audit.yaml", AUDIT_POLICY),
        ] {
            fs::write(folder.path().join(name), content)?;
        }
        let [client, peer, secure] = free_ports()?;
        let api = Api::new(format!("https://127.0.0.1:{secure}"), &pki.ca, token)?;
        let etcd_url = format!("http://127.0.0.1:{client}");
        let mut plane = Self {
            processes: Vec::new(),
            folder,
            etcd_url: etcd_url.clone(),
            audit_log: Mutex::default(),
            pki,
            binaries,
            api,
        };
        let peer = format!("http://127.0.0.1:{peer}");
        plane.spawn(
            "etcd",
            &format!(
                "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={etcd_url} --advertise-client-urls={etcd_url} \
                 --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
            ),
        )?;
        plane.spawn(
            "kube-apiserver",
            &format!(
                "--etcd-servers={etcd_url} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
                 --secure-port={secure} --endpoint-reconciler-type=none --tls-cert-file=server.crt \
                 --tls-private-key-file=server.key --token-auth-file=tokens.csv --authorization-mode=RBAC \
                 --service-account-key-file=server.pub --service-account-signing-key-file=server.key \
                 --service-account-issuer=https://127.0.0.1 --service-cluster-ip-range=10.96.0.0/16 \
                 --allow-privileged --audit-policy-file=audit.yaml --audit-log-path=audit.log \
                 --audit-log-maxsize=10000"
            ),
        )?;
        plane.await_path("kube-apiserver", "/readyz")?;
        crds.iter().for_each(|crd| plane.api.install_crd(crd));
        fs::write(
            plane.kubeconfig_path(),
            plane.kubeconfig(&plane.api.url, "default", None).to_string(),
        )?;
        Ok(plane)
    }

    pub fn start_controllers(&mut self) -> Result<()> {
        self.spawn(
            "kube-controller-manager",
            &format!(
                "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --kube-api-qps=500 \
                 --kube-api-burst=500 --controllers={CONTROLLERS}"
            ),
        )?;
        self.await_path(
            "kube-controller-manager",
            "/api/v1/namespaces/kube-public/serviceaccounts/default",
        )
    }

    /// Adds a scheduler and one Node, so that a pod would be bound to it. There is still no kubelet.
    pub fn start_scheduler(&mut self) -> Result<()> {
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-1"}});
        self.api.create("test", &node);
        let room = json!({"cpu": "64", "memory": "256Gi", "pods": "500"});
        self.api.patch(
            "kubelet",
            &node,
            "merge/status",
            &json!({"status": {"capacity": room, "allocatable": room}}),
        );
        self.api
            .patch("test", &node, "merge", &json!({"spec": {"taints": null}}));
        self.spawn(
            "kube-scheduler",
            "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0",
        )
    }

    /// Adds this cluster to a kubeconfig, as a context whose writes the audit log keeps whole.
    pub fn add_context(&self, kubeconfig: &mut Value, name: &str, server: &str) {
        let entries = [
            (
                "clusters",
                json!({"name": name, "cluster": {"server": server, "certificate-authority-data": self.ca_bundle()}}),
            ),
            (
                "users",
                json!({"name": name, "user": {"token": format!("{}-recorded", self.api.token)}}),
            ),
            (
                "contexts",
                json!({"name": name, "context": {"cluster": name, "user": name}}),
            ),
        ];
        for (list, entry) in entries {
            kubeconfig[list].as_array_mut().expect("a list").push(entry);
        }
    }

    /// The writes through such a context, and every try at binding a pod.
    pub fn recorded_writes(&self) -> Vec<Value> {
        self.audit_log().recorded.clone()
    }

    /// An administrator's kubeconfig file.
    pub fn kubeconfig_path(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    /// A kubeconfig for `server`, acting as the administrator or as a user in one group.
    pub fn kubeconfig(&self, server: &str, namespace: &str, user: Option<(&str, &str)>) -> Value {
        let mut credentials = json!({"token": self.api.token});
        if let Some((name, group)) = user {
            credentials["token"] = json!(format!("{}-audited", self.api.token));
            credentials["as"] = json!(name);
            credentials["as-groups"] = json!([group]);
        }
        json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": server, "certificate-authority-data": self.ca_bundle()}}],
            "users": [{"name": "test", "user": credentials}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
        })
    }

    pub fn ca_bundle(&self) -> String {
        BASE64_STANDARD.encode(&self.pki.ca)
    }

    /// The verb and URI of every request that `user` has sent, from the server's audit log.
    pub fn audit(&self, user: &str) -> Vec<(String, String)> {
        self.audit_log().requests_of(user)
    }

    fn audit_log(&self) -> MutexGuard<'_, AuditLog> {
        // A request is logged just after it is answered.
        std::thread::sleep(Duration::from_millis(200));
        let mut log = self.audit_log.lock().expect("no reader has panicked");
        log.read_on(&self.folder.path().join("audit.log"));
        log
    }

    /// Stores an object straight into etcd, which keeps the uid, times, status and managedFields that a create resets.
    pub fn replay(&self, object: &Value) {
        let mut object = object.clone();
        object["metadata"]
            .as_object_mut()
            .expect("metadata")
            .remove("resourceVersion");
        self.in_etcd(
            "put",
            &object,
            json!({"value": BASE64_STANDARD.encode(object.to_string())}),
        );
    }

    /// Takes an object straight out of etcd, whatever its finalizers.
    pub fn erase(&self, object: &Value) {
        self.in_etcd("deleterange", object, json!({}));
    }

    fn in_etcd(&self, verb: &str, object: &Value, mut body: Value) {
        let api_version = text(&object["apiVersion"]);
        let kind = text(&object["kind"]);
        let plural = self.api.resource(api_version, kind).0;
        let prefix = match api_version.split_once('/') {
            Some((group, _)) if group.contains('.') && !group.ends_with(".k8s.io") => format!("{group}/{plural}"),
            _ if kind == "Service" => "services/specs".to_owned(),
            _ if kind == "Endpoints" => "services/endpoints".to_owned(),
            _ if kind == "Ingress" => "ingress".to_owned(),
            _ => plural,
        };
        let parts = [
            &prefix,
            text(&object["metadata"]["namespace"]),
            text(&object["metadata"]["name"]),
        ];
        let key = parts
            .iter()
            .filter(|part| !part.is_empty())
            .fold("/registry".to_owned(), |key, part| key + "/" + part);
        body["key"] = BASE64_STANDARD.encode(key).into();
        let response = self
            .api
            .agent
            .post(format!("{}/v3/kv/{verb}", self.etcd_url))
            .send(body.to_string());
        assert!(
            response.expect("etcd answers").status().is_success(),
            "etcd refused {kind}"
        );
    }

    fn spawn(&mut self, program: &str, arguments: &str) -> Result<()> {
        let log = File::create(self.log(program))?;
        let child = Command::new("sh")
            .args(["-c", GUARD, "guard"])
            .arg(self.folder.path())
            .arg(self.binaries.join(program))
            .args(arguments.split_whitespace())
            .current_dir(self.folder.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .envs(std::env::var_os("GOGC").map(|percent| ("GOGC", percent)))
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log)
            // Ctrl-C must not kill the guard before it has stopped its server.
            .process_group(0)
            .spawn()
            .with_context(|| format!("starting {program}"))?;
        self.processes.insert(0, Process(child));
        Ok(())
    }

    fn log(&self, program: &str) -> PathBuf {
        self.folder.path().join(format!("{program}.log"))
    }

    fn await_path(&self, program: &str, path: &str) -> Result<()> {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !self
            .api
            .try_send("GET", path, &[], &[])
            .is_ok_and(|reply| reply.status == 200)
        {
            if Instant::now() > deadline {
                bail!(
                    "{program} did not become ready; its log ends:\n{}",
                    tail(&self.log(program))
                );
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}

/// Only a completed request names the user that it impersonated.
const AUDIT_POLICY: &str = "apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- {level: Metadata, users: [audited], omitStages: [RequestReceived]}
- {level: Request, users: [recorded], verbs: [create, update, patch, delete], omitStages: [RequestReceived]}
- {level: Request, resources: [{group: '', resources: [pods/binding, bindings]}], omitStages: [RequestReceived]}
";

fn tail(log: &Path) -> String {
    let log = fs::read_to_string(log).unwrap_or_default();
    let lines: Vec<&str> = log.lines().collect();
    lines[lines.len().saturating_sub(15)..].join("\n")
}

fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind("127.0.0.1:0");
    let a = bind()?;
    let b = bind()?;
    let c = bind()?;
    Ok([a.local_addr()?.port(), b.local_addr()?.port(), c.local_addr()?.port()])
}
