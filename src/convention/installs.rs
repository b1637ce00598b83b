//! What an operator's own workload says of it: which container it is, and which namespaces it watches.

use serde_json::Value;

use super::words::{WordSet, words};
use crate::object::{Id, Json, Object};

/// The namespaces that an operator is told to watch.
#[derive(Debug)]
pub(crate) struct Watched {
    /// The variable, flag or annotation that says so.
    pub setting: String,
    pub namespaces: Vec<String>,
}

/// Whether a workload's name says that it runs beside an operator.
pub(crate) fn is_helper(name: &str) -> bool {
    WordSet("webhook admission apiserver dashboard ui exporter").is_in(name)
}

/// Whether a workload is named after the kind or its group, as `helm-controller` is after `helm.toolkit.fluxcd.io`.
pub(crate) fn is_named_after(name: &str, resource: &Id) -> bool {
    name.contains(&resource.kind.to_lowercase())
        || resource
            .group()
            .split('.')
            .next()
            .is_some_and(|label| name.contains(label))
}

/// Whether the word before `NAMESPACE/NAME` in a log leaves it open that this resource is meant. The word may be the
/// kind's name or its ending, a verb such as `syncing`, or a word for any object. Any other word may be another kind.
pub(crate) fn may_label(word: &str, resource: &Id) -> bool {
    let word = word.to_lowercase();
    resource.kind.to_lowercase().ends_with(&word)
        || word.ends_with("ing")
        || WordSet("for of in on sync reconcile key name object resource request item cr instance error").has(&word)
}

/// The container that kubectl would show the log of, or else the first that is no proxy.
pub(crate) fn main_container(template: &Value) -> &Value {
    let containers = template["spec"]["containers"].items();
    let default = &template["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"];
    let named = containers.iter().find(|container| container["name"] == *default);
    let main = named.or_else(|| {
        containers
            .iter()
            .find(|container| !WordSet("proxy sidecar").is_in(container["name"].text()))
    });
    main.unwrap_or(&template["spec"]["containers"][0])
}

/// `WATCH_NAMESPACE` and `--watch-namespaces` say what to watch. `WATCH_NAMESPACE_SELECTOR` and
/// `--leader-election-namespace` do not.
fn lists_watched_namespaces(setting: &str) -> bool {
    matches!(words(setting).as_slice(), [.., watch, namespace] if WordSet("watch watched").has(watch) && namespace == "namespace")
        || setting == "--namespaces"
}

/// `None` if no setting lists namespaces, or if its value cannot be seen or means all of them.
pub(crate) fn watched(workload: &Object) -> Option<Watched> {
    let template = &workload["spec"]["template"];
    let container = main_container(template);
    let mut settings = Vec::new();
    for variable in container["env"].items() {
        settings.push((variable["name"].text(), value_of(variable, workload)));
    }
    let arguments: Vec<&str> = ["command", "args"]
        .iter()
        .flat_map(|list| container[list].items())
        .map(Json::text)
        .collect();
    for (at, flag) in arguments.iter().enumerate().filter(|(_, flag)| flag.starts_with('-')) {
        settings.push(
            flag.split_once('=')
                .unwrap_or((flag, arguments.get(at + 1).copied().unwrap_or_default())),
        );
    }
    settings.retain(|(name, _)| lists_watched_namespaces(name));
    let (setting, _) = *settings.first()?;
    let namespaces: Vec<String> = settings
        .iter()
        .flat_map(|(_, list)| list.split(','))
        .map(|name| name.trim().into())
        .collect();
    let are_names = namespaces.iter().all(|name| {
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    });
    are_names.then(|| Watched {
        setting: setting.into(),
        namespaces,
    })
}

/// OLM gives an operator its namespaces in an annotation, which the operator reads through such a reference.
fn value_of<'a>(variable: &'a Value, workload: &'a Object) -> &'a str {
    let field = variable["valueFrom"]["fieldRef"]["fieldPath"].text();
    match field
        .strip_prefix("metadata.annotations['")
        .and_then(|rest| rest.strip_suffix("']"))
    {
        Some(key) => workload["spec"]["template"]["metadata"]["annotations"][key].text(),
        None if field == "metadata.namespace" => workload.namespace(),
        None => variable["value"].text(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::table;
    use crate::testing::yaml;

    #[test]
    fn only_a_plain_list_of_watched_namespaces_is_believed() {
        let listed = |container: &&str| {
            let template = format!(
                "{{metadata: {{annotations: {{olm.targetNamespaces: 'a,b'}}}}, spec: {{containers: [{{name: rbac-proxy}}, {{name: m, {container}}}]}}}}"
            );
            let workload = Object::new(yaml(&format!(
                "{{metadata: {{namespace: ops}}, spec: {{template: {template}}}}}"
            )));
            watched(&workload)
                .map(|watched| watched.namespaces.join(" "))
                .unwrap_or_default()
        };
        table(
            listed,
            [
                ("env: [{name: WATCH_NAMESPACE, value: 'a, b'}]", "a b"),
                (
                    "env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]",
                    "ops",
                ),
                (
                    "env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: \"metadata.annotations['olm.targetNamespaces']\"}}}]",
                    "a b",
                ),
                ("args: [--watch-namespace, a, --watch-namespace=b]", "a b"),
                ("env: [{name: WATCH_NAMESPACE}]", ""),
                ("env: [{name: WATCH_NAMESPACE, value: '*'}]", ""),
                ("args: ['--watch-namespace=$(OWN)']", ""),
                (
                    "env: [{name: WATCH_NAMESPACE_SELECTOR, value: a}, {name: POD_NAMESPACE, value: a}]",
                    "",
                ),
                ("args: [--leader-election-namespace=a]", ""),
            ],
        );
    }
}
