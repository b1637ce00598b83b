//! Stands in for the nodes that the cluster lacks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};

use crate::api::Api;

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
        Self { stopped, thread: Some(thread) }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = self.thread.take().map(JoinHandle::join);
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
