//! Runs a credential plugin as client-go does. `kube` would run it for every request, and hide its prompts.
//!
//! <https://kubernetes.io/docs/reference/access-authn-authz/authentication/#client-go-credential-plugins>

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::terminal::Terminal;
use crate::files::read::{Allowed, MIB, Text, read_file};
use crate::files::syntax;
use crate::object::Json;

pub(crate) struct Plugin {
    pub exec: ExecConfig,
    /// What the plugin is told of the cluster, if it asks for that.
    pub cluster: Value,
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
    pub(crate) fn run(&self, terminal: &dyn Terminal) -> Result<Credential> {
        let exec = &self.exec;
        let command = self.exec.command.as_deref().unwrap_or_default();
        let hint = exec.install_hint.as_deref().unwrap_or("Is it installed?");
        let cannot_run =
            |cause: &dyn std::fmt::Display| anyhow!("cannot run the credential plugin {command}: {cause}. {hint}");
        let program = which::which(command).map_err(|error| cannot_run(&error))?;
        check_policy(&preferences()?, command)?;
        let is_interactive =
            std::io::stdin().is_terminal() && exec.interactive_mode != Some(ExecInteractiveMode::Never);
        ensure!(
            is_interactive || exec.interactive_mode != Some(ExecInteractiveMode::Always),
            "the credential plugin {command} needs a terminal, and there is none"
        );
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
            .stderr(Stdio::inherit());
        let output = terminal.lend(&mut process).map_err(|error| cannot_run(&error))?;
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
}

/// kubectl's kuberc, or null if there is none.
fn preferences() -> Result<Value> {
    let path = match std::env::var_os("KUBERC").filter(|path| !path.is_empty()) {
        Some(path) if path == "off" => None,
        Some(path) => Some(PathBuf::from(path)),
        None => std::env::home_dir().map(|home| home.join(".kube").join("kuberc")),
    };
    let Some(path) = path.filter(|path| path.exists()) else {
        return Ok(Value::Null);
    };
    let mut documents = syntax::documents(&read_file(&path, Allowed::up_to(MIB))?)?.into_iter();
    Ok(documents
        .find(|document| document["kind"] == "Preference")
        .unwrap_or_default())
}

fn check_policy(preferences: &Value, command: &str) -> Result<()> {
    let allowlist = preferences["credentialPluginAllowlist"].items();
    match preferences["credentialPluginPolicy"].text() {
        "" | "AllowAll" => Ok(()),
        "Allowlist" if allowlist.iter().any(|entry| names_command(entry, command)) => Ok(()),
        policy => {
            bail!("the credential plugin {command} is not allowed by credentialPluginPolicy: {policy} in your kuberc")
        }
    }
}

fn names_command(entry: &Value, command: &str) -> bool {
    let listed = entry["command"].as_str().unwrap_or(entry["name"].text());
    listed == command || which::which(listed).is_ok_and(|listed| which::which(command) == Ok(listed))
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
