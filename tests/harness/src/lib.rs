//! A real etcd, kube-apiserver and kube-controller-manager on loopback, and the tools that tests use around them.

pub mod api;
pub mod control_plane;
pub mod install;
pub mod kubelet;
mod pki;
pub mod plugin;
pub mod proxy;
pub mod server;
pub mod webhook;

use std::time::{Duration, Instant};

use serde_json::Value;

/// Parses one YAML document, for writing objects inline.
pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("bad YAML in a test: {error}"))
}

/// The items of a JSON list; none where it is absent.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON string; empty where it is absent.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Polls until `probe` gives a value, and panics after a minute and a half.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Polls until `probe` is true.
#[track_caller]
pub fn until(what: &str, mut probe: impl FnMut() -> bool) {
    eventually(what, || probe().then_some(()));
}
