//! Reads kubectl's kuberc, for what it says of credential plugins.
//!
//! <https://kubernetes.io/docs/reference/kubectl/kuberc/>
//! kubectl's reader: <https://github.com/kubernetes/kubectl/tree/master/pkg/kuberc>

use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::terminal::Terminal;
use crate::files::read::{Allowed, MIB, Text, read_file};
use crate::files::syntax;
use crate::object::Json;

/// Every context reads the same kuberc, and one warning about it is enough.
static WARNING: Once = Once::new();

/// Refuses a credential plugin that the kuberc does not allow. `flag` is the value of `--kuberc`.
pub(super) fn check_plugin(command: &str, flag: Option<&Path>, terminal: &dyn Terminal) -> Result<()> {
    check_policy(&preferences(flag, terminal)?, command)
}

/// The preferences in the kuberc, or null if there are none. As in kubectl, a kuberc that cannot be used is an error
/// only if the user named it.
fn preferences(flag: Option<&Path>, terminal: &dyn Terminal) -> Result<Value> {
    let variable = std::env::var_os("KUBERC").filter(|path| !path.is_empty());
    if variable.as_ref().is_some_and(|path| path == "off") {
        ensure!(flag.is_none(), "--kuberc cannot be given together with KUBERC=off");
        return Ok(Value::Null);
    }
    if let Some(named) = flag.map(PathBuf::from).or(variable.map(PathBuf::from)) {
        // kubectl 1.34 accepts a KUBERC that names no file.
        if flag.is_none() && !named.exists() {
            return Ok(Value::Null);
        }
        return read(&named).context("cannot use the kuberc");
    }
    let usual = std::env::home_dir().map(|home| home.join(".kube").join("kuberc"));
    let Some(usual) = usual.filter(|path| path.exists()) else {
        return Ok(Value::Null);
    };
    Ok(read(&usual).unwrap_or_else(|error| {
        WARNING.call_once(|| terminal.warn(&format!("the kuberc is ignored: {error:#}")));
        Value::Null
    }))
}

fn read(path: &Path) -> Result<Value> {
    preferences_in(&read_file(path, Allowed::up_to(MIB))?)
}

/// The first Preference in the file. kubectl passes over a document that does not parse and allows a repeated key, so
/// neither mistake may switch off a policy here.
fn preferences_in(file: &Text) -> Result<Value> {
    let is_preference = |document: &Value| document["kind"] == "Preference";
    for part in file.text.split("\n---") {
        let part = Text {
            name: file.name.clone(),
            text: part.into(),
        };
        let documents = syntax::manifest_documents(&part).unwrap_or_default();
        if let Some(preferences) = documents.into_iter().find(is_preference) {
            return Ok(preferences);
        }
    }
    // The whole file is parsed for the error, so that the error names the right line.
    ensure!(
        syntax::manifest_documents(file)?.is_empty(),
        "{} holds no document of kind Preference",
        file.name
    );
    Ok(Value::Null)
}

fn check_policy(preferences: &Value, command: &str) -> Result<()> {
    let allowlist = &preferences["credentialPluginAllowlist"];
    match preferences["credentialPluginPolicy"].text() {
        "" | "AllowAll" if allowlist.is_null() => Ok(()),
        "" | "AllowAll" => bail!(
            "the credential plugin {command} was not run, since your kuberc has a credentialPluginAllowlist \
             without credentialPluginPolicy: Allowlist; add that line, or remove the list"
        ),
        "Allowlist" if allowlist.items().iter().any(|entry| names_command(entry, command)) => Ok(()),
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
    use super::*;
    use crate::testing::table;

    #[test]
    fn a_policy_is_applied_as_kubectl_applies_it() {
        let verdict = |rest: &&str| {
            let file = Text {
                name: "kuberc".into(),
                text: format!("kind: Preference\n{rest}"),
            };
            match preferences_in(&file).map(|preferences| check_policy(&preferences, "login")) {
                Ok(Ok(())) => "allowed".to_owned(),
                Ok(Err(_)) => "refused".to_owned(),
                Err(_) => "unusable".to_owned(),
            }
        };
        table(
            verdict,
            [
                ("", "allowed"),
                ("credentialPluginPolicy: AllowAll", "allowed"),
                ("credentialPluginPolicy: DenyAll", "refused"),
                ("credentialPluginPolicy: Allowlist", "refused"),
                (
                    "credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [{command: login}]",
                    "allowed",
                ),
                ("credentialPluginAllowlist: [{command: login}]", "refused"),
                (
                    "credentialPluginPolicy: AllowAll\ncredentialPluginAllowlist: []",
                    "refused",
                ),
                ("aliases: [", "unusable"),
                ("aliases: []\naliases: []\ncredentialPluginPolicy: DenyAll", "refused"),
                (
                    "aliases: [\n---\nkind: Preference\ncredentialPluginPolicy: DenyAll",
                    "refused",
                ),
            ],
        );
    }
}
