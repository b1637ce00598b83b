//! Runs a credential plugin as client-go does. `kube` would block its thread on the plugin, and hide the prompts.
//!
//! <https://kubernetes.io/docs/reference/access-authn-authz/authentication/#client-go-credential-plugins>

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};

use super::kuberc;
use super::terminal::{Loan, Terminal};
use crate::files::read::Text;
use crate::files::syntax;
use crate::object::time::brief;

pub(crate) struct Plugin {
    pub exec: ExecConfig,
    /// What the plugin is told of the cluster, if it asks for that.
    pub cluster: Value,
    /// The value of `--kuberc`.
    pub kuberc: Option<PathBuf>,
    /// How long the plugin may run when nobody is at a terminal. Zero waits for ever.
    pub time_limit: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Credential {
    pub token: Option<String>,
    /// The certificate and its key are both in PEM.
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
    pub expiration_timestamp: Option<Timestamp>,
}

/// The credential in what a plugin printed, if it is whole. As in Go, a zero value is the same as none.
fn credential_in(output: &[u8], api_version: Option<&str>) -> Option<Credential> {
    let text = Text {
        name: String::new(),
        text: String::from_utf8_lossy(output).into_owned(),
    };
    let printed = syntax::documents(&text).ok()?.into_iter().next()?;
    let is_set = |(_, value): &(&String, &Value)| !matches!(value.as_str(), Some("" | "0001-01-01T00:00:00Z"));
    let status = printed["status"]
        .as_object()?
        .iter()
        .filter(is_set)
        .map(|(key, value)| (key.clone(), value.clone()));
    let credential: Credential = serde_json::from_value(status.collect()).ok()?;
    let has_certificate = credential.client_certificate_data.is_some() && credential.client_key_data.is_some();
    let is_whole = credential.token.is_some() || has_certificate;
    let is_other_version = printed["apiVersion"]
        .as_str()
        .zip(api_version)
        .is_some_and(|(its, asked)| its != asked);
    (is_whole && !is_other_version).then_some(credential)
}

impl Plugin {
    /// Runs the plugin. No error quotes the plugin's standard output, which may hold a credential.
    pub(crate) async fn run(&self, terminal: &'static dyn Terminal) -> Result<Credential> {
        let exec = &self.exec;
        let command = self.exec.command.as_deref().unwrap_or_default();
        let hint = exec.install_hint.as_deref().unwrap_or("Is it installed?");
        let cannot_run =
            |cause: &dyn std::fmt::Display| anyhow!("cannot run the credential plugin {command}: {cause}. {hint}");
        let program = which::which(command).map_err(|error| cannot_run(&error))?;
        kuberc::check_plugin(command, self.kuberc.as_deref(), terminal)?;
        let is_interactive = io::stdin().is_terminal() && exec.interactive_mode != Some(ExecInteractiveMode::Never);
        ensure!(
            is_interactive || exec.interactive_mode != Some(ExecInteractiveMode::Always),
            "the credential plugin {command} needs a terminal, and there is none"
        );
        let process = self.process(&program, is_interactive);
        // Someone who pipes a file in can still follow a link that the plugin prints, and may take long over it.
        let is_attended = io::stdin().is_terminal() || io::stderr().is_terminal();
        let output = if is_attended {
            run_on_terminal(process, is_interactive, terminal).await
        } else if self.time_limit.is_zero() {
            run_unattended(process).await
        } else {
            let in_time = tokio::time::timeout(self.time_limit, run_unattended(process)).await;
            in_time.map_err(|_| {
                anyhow!(
                    "the credential plugin {command} did not end within {}, and there is no terminal; \
                     log in beforehand, or raise --request-timeout",
                    brief(self.time_limit)
                )
            })?
        };
        let output = output.map_err(|error| cannot_run(&error))?;
        ensure!(
            output.status.success(),
            "the credential plugin {command} failed ({})",
            output.status
        );
        let version = exec.api_version.as_deref();
        credential_in(&output.stdout, version).with_context(|| {
            format!(
                "the credential plugin {command} printed no valid ExecCredential of {}",
                version.unwrap_or("any version")
            )
        })
    }

    fn process(&self, program: &Path, is_interactive: bool) -> Command {
        let exec = &self.exec;
        let mut request =
            json!({"apiVersion": exec.api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive}});
        if exec.provide_cluster_info {
            request["spec"]["cluster"] = self.cluster.clone();
        }
        let variables = exec
            .env
            .iter()
            .flatten()
            .filter_map(|entry| entry.get("name").zip(entry.get("value")));
        let mut process = Command::new(program);
        process
            .args(exec.args.iter().flatten())
            .envs(variables)
            .env("KUBERNETES_EXEC_INFO", request.to_string())
            .stdin(if is_interactive {
                Stdio::inherit()
            } else {
                Stdio::null()
            })
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        process
    }
}

async fn run_on_terminal(
    mut process: Command,
    is_interactive: bool,
    terminal: &'static dyn Terminal,
) -> io::Result<Output> {
    let _loan = if is_interactive {
        Loan::of_screen_and_keyboard(terminal).await
    } else {
        Loan::of_screen(terminal)
    };
    process.spawn()?.wait_with_output().await
}

/// The plugin's standard error is passed on, and not inherited. A program that the plugin started may outlive it, and
/// would otherwise hold open the pipe from which a scheduler reads this run's output.
async fn run_unattended(mut process: Command) -> io::Result<Output> {
    let mut child = process.stderr(Stdio::piped()).spawn()?;
    let remarks = child.stderr.take();
    let mut ending = std::pin::pin!(child.wait_with_output());
    tokio::select! {
        biased;
        () = pass_on(remarks) => ending.await,
        output = &mut ending => output,
    }
}

async fn pass_on(remarks: Option<ChildStderr>) {
    let Some(mut remarks) = remarks else { return };
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = remarks.read(&mut buffer).await {
        // Nothing can be done if standard error is closed.
        let _ = io::stderr().write_all(&buffer[..length]);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::table;

    #[test]
    fn what_a_plugin_prints_is_read_as_client_go_reads_it() {
        let read = |printed: &&str| match super::credential_in(printed.as_bytes(), Some("v1")) {
            Some(it) => format!("{:?} {:?} {:?}", it.token, it.client_key_data, it.expiration_timestamp),
            None => "refused".to_owned(),
        };
        table(
            read,
            [
                (
                    r#"{"apiVersion": "v1", "status": {"token": "t", "clientKeyData": ""}}"#,
                    r#"Some("t") None None"#,
                ),
                (
                    "apiVersion: v1\nstatus: {token: t, expirationTimestamp: '0001-01-01T00:00:00Z'}",
                    r#"Some("t") None None"#,
                ),
                (
                    "apiVersion: v1\nstatus: {token: t, expirationTimestamp: '2030-01-01T00:00:00Z'}",
                    r#"Some("t") None Some(2030-01-01T00:00:00Z)"#,
                ),
                ("apiVersion: v1\nstatus: {token: ''}", "refused"),
                ("apiVersion: v1\nstatus: {clientKeyData: k}", "refused"),
                ("apiVersion: v1beta1\nstatus: {token: t}", "refused"),
            ],
        );
    }
}
