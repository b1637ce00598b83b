//! What the tests ask of the container engine itself.

use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use harness::broker::images::podman;
use harness::broker::stage::Stage;
use harness::until;

const OURS: &str = "label=kubectl-drift.sandbox";

pub fn containers() -> String {
    podman(&["ps", "--all", "--filter", OURS, "--format", "{{.Names}}"])
}

pub fn running() -> String {
    podman(&["ps", "--filter", OURS, "--format", "{{.Names}}"])
}

/// The files of the engine's that hold this text: layers, logs, and the containers' settings.
pub fn files_holding(text: &str) -> String {
    let folders = podman(&["info", "--format", "{{.Store.GraphRoot}} {{.Store.RunRoot}}"]);
    let script =
        format!("grep --recursive --files-with-matches --devices=skip --fixed-strings {text} {folders} || true");
    podman(&["unshare", "sh", "-c", &script])
}

/// Writes a shell script that stands in for the engine, and returns its path.
pub fn script(stage: &Stage, body: &str) -> String {
    stage.plugin.write("engine", format!("#!/bin/sh\n{body}\n"));
    let path = stage.plugin.home.path().join("engine");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path.display().to_string()
}

/// Podman's imitation of Docker's API, on a socket.
pub struct Service {
    process: Child,
    pub address: String,
}

impl Service {
    pub fn start(stage: &Stage) -> Self {
        let socket = stage.plugin.home.path().join("podman.sock");
        let address = format!("unix://{}", socket.display());
        let mut command = Command::new("podman");
        command.args(["system", "service", "--time=0", &address]);
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        until("podman's socket", || socket.exists());
        Self { process, address }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        signal(&self.process, "TERM");
        self.process.wait().unwrap();
    }
}

pub fn signal(process: &Child, name: &str) {
    let command = format!("kill -{name} {}", process.id());
    assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
}
