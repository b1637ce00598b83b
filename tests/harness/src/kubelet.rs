//! Stands in for the nodes that the cluster lacks.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};

use crate::api::{Api, Reply};
use crate::control_plane::ControlPlane;
use crate::server::Server;
use crate::text;

/// Repeats a job on a thread until it is dropped.
pub struct Background {
    stopped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Background {
    pub fn every(interval: Duration, mut job: impl FnMut() + Send + 'static) -> Self {
        let stopped = Arc::new(AtomicBool::new(false));
        let stop = stopped.clone();
        let thread = std::thread::spawn(move || {
            while !stop.load(Ordering::SeqCst) {
                job();
                std::thread::sleep(interval);
            }
        });
        Self {
            stopped,
            thread: Some(thread),
        }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// A Node whose kubelet serves containers' logs, and does nothing else.
pub struct LogServer {
    /// The name to put in a pod's `nodeName`.
    pub node: String,
    /// The path and the query of each request.
    pub requests: Arc<Mutex<Vec<String>>>,
    logs: Arc<Mutex<HashMap<String, String>>>,
    _server: Server,
}

impl LogServer {
    pub fn start(plane: &ControlPlane, node: &str) -> Self {
        let logs: Arc<Mutex<HashMap<String, String>>> = Arc::default();
        let requests: Arc<Mutex<Vec<String>>> = Arc::default();
        let served = logs.clone();
        let seen = requests.clone();
        let server = Server::start(Some(plane.pki.tls.clone()), move |request| {
            seen.lock().unwrap().push(request.path.clone());
            // The path is `/containerLogs/NAMESPACE/POD/CONTAINER`.
            let place = request
                .path
                .split(['/', '?'])
                .skip(2)
                .take(2)
                .collect::<Vec<_>>()
                .join("/");
            let key = format!("{place} {}", request.path.contains("previous=true"));
            let log = served.lock().unwrap().get(&key).cloned();
            Some(Reply {
                status: if log.is_some() { 200 } else { 404 },
                headers: Vec::new(),
                body: log.unwrap_or_default().into(),
            })
        });
        let port: u16 = server
            .url
            .rsplit(':')
            .next()
            .and_then(|port| port.parse().ok())
            .expect("a port");
        let object = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}});
        let status = json!({"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": port}}});
        plane.api.create("test", &object);
        plane
            .api
            .patch("kubelet", &object, "merge/status", &json!({"status": status}));
        Self {
            node: node.into(),
            requests,
            logs,
            _server: server,
        }
    }

    pub fn write(&self, pod: &Value, is_previous: bool, log: &str) {
        let key = format!(
            "{}/{} {is_previous}",
            text(&pod["metadata"]["namespace"]),
            text(&pod["metadata"]["name"])
        );
        self.logs.lock().unwrap().insert(key, log.into());
    }
}

/// Marks the pods of a namespace Running and Ready, if `starts` says that they would start.
pub fn start(api: &Api, namespace: &str, starts: impl Fn(&Value) -> bool + Send + 'static) -> Background {
    let api = api.clone();
    let namespace = namespace.to_owned();
    Background::every(Duration::from_millis(100), move || {
        for pod in api.list("v1", "Pod", &namespace) {
            if pod["status"]["phase"] == "Pending" && starts(&pod) {
                let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": pod["metadata"]["creationTimestamp"]});
                api.try_patch(
                    "kubelet",
                    &pod,
                    "merge/status",
                    &json!({"status": {"phase": "Running", "conditions": [ready]}}),
                );
            }
        }
    })
}
