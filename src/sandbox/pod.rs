//! Does for one container of a pod what a kubelet would: works out its variables, its arguments and its files.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::prelude::*;
use regex::{Captures, Regex};
use serde_json::Value;

use super::container::{Container, Files};
use super::plane::API_PORT;
use crate::object::{Id, Json};
use crate::schema::quantity::{Quantity, Rounding};

const ACCOUNT_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A rootless engine has no higher user, and OpenShift assigns far higher ones.
const MAX_USER: i64 = 65_532;

/// What a container with no limit is told that it has.
const NODE_RESOURCES: [(&str, &str); 2] = [("cpu", "2"), ("memory", "3Gi")];

/// A pod in the sandbox, and what it may refer to.
pub(crate) struct Pod<'a> {
    pub object: &'a Value,
    /// Finds a ConfigMap or a Secret as it is in the sandbox.
    pub find: &'a dyn Fn(&Id) -> Option<Value>,
    pub token: &'a str,
    pub authority: &'a str,
}

impl Pod<'_> {
    /// The container has no role and no image yet.
    pub(crate) fn render(&self, container: &Value) -> Container {
        let env = self.variables(container);
        let expand_all = |list: &str| -> Vec<String> {
            let words = container[list].items().iter();
            words.map(|word| expand(word.text(), &env)).collect()
        };
        let mut rendered = Container {
            command: expand_all("command"),
            args: expand_all("args"),
            user: self.user(container),
            working_dir: container["workingDir"].as_str().and_then(plain_path),
            scratch: vec!["/tmp".into()],
            env,
            ..Container::default()
        };
        let account = [
            ("token", self.token),
            ("ca.crt", self.authority),
            ("namespace", self.namespace()),
        ];
        for (name, content) in account {
            rendered
                .files
                .insert(format!("{ACCOUNT_FOLDER}/{name}"), content.into());
        }
        for mount in container["volumeMounts"].items() {
            self.mount(mount, container, &mut rendered);
        }
        rendered
    }

    fn namespace(&self) -> &str {
        self.object["metadata"]["namespace"].text()
    }

    fn user(&self, container: &Value) -> Option<String> {
        let setting = |name: &str| {
            let of_pod = self.object["spec"]["securityContext"][name].as_i64();
            let id = container["securityContext"][name].as_i64().or(of_pod)?;
            Some(id.clamp(0, MAX_USER))
        };
        Some(format!(
            "{}:{}",
            setting("runAsUser")?,
            setting("runAsGroup").unwrap_or(0)
        ))
    }

    /// The entries of the ConfigMap or the Secret that `reference` names. There are none if it does not exist.
    fn entries(&self, kind: &str, reference: &Value) -> Files {
        let name = reference["secretName"].as_str().unwrap_or(reference["name"].text());
        let object = (self.find)(&Id::new("v1", kind, self.namespace(), name)).unwrap_or_default();
        let mut entries = Files::new();
        for field in ["data", "binaryData"] {
            for (key, value) in object[field].entries() {
                let content = if kind == "Secret" || field == "binaryData" {
                    BASE64_STANDARD.decode(value.text()).unwrap_or_default()
                } else {
                    value.text().into()
                };
                entries.insert(key.clone(), content);
            }
        }
        entries
    }

    fn variables(&self, container: &Value) -> BTreeMap<String, String> {
        let mut env = BTreeMap::from([("HOSTNAME".to_owned(), self.object["metadata"]["name"].plain())]);
        for source in container["envFrom"].items() {
            for (kind, field) in [("ConfigMap", "configMapRef"), ("Secret", "secretRef")] {
                for (key, content) in self.entries(kind, &source[field]) {
                    let name = format!("{}{key}", source["prefix"].text());
                    env.insert(name, String::from_utf8_lossy(&content).into_owned());
                }
            }
        }
        for variable in container["env"].items() {
            let value = match variable.get("valueFrom") {
                Some(source) => self.value_from(source, container),
                None => Some(expand(variable["value"].text(), &env)),
            };
            env.extend(value.map(|value| (variable["name"].plain(), value)));
        }
        env.insert("KUBERNETES_SERVICE_HOST".into(), "127.0.0.1".into());
        env.insert("KUBERNETES_SERVICE_PORT".into(), API_PORT.to_string());
        env
    }

    /// `source` is a variable's `valueFrom`, or an item of a downward API volume.
    fn value_from(&self, source: &Value, container: &Value) -> Option<String> {
        if let Some(path) = source["fieldRef"]["fieldPath"].as_str() {
            return Some(self.field(path));
        }
        if let Some(reference) = source.get("resourceFieldRef") {
            return resource_amount(reference, container);
        }
        let (kind, reference) = match source.get("secretKeyRef") {
            Some(reference) => ("Secret", reference),
            None => ("ConfigMap", &source["configMapKeyRef"]),
        };
        let content = self.entries(kind, reference).remove(reference["key"].text())?;
        Some(String::from_utf8_lossy(&content).into_owned())
    }

    /// A field of the pod, such as `status.podIP` or `metadata.annotations['olm.targetNamespaces']`.
    fn field(&self, path: &str) -> String {
        let (fields, key) = path.split_once("['").unwrap_or((path, ""));
        let value = fields.split('.').fold(self.object, |value, field| &value[field]);
        if let Some(key) = key.strip_suffix("']") {
            return value[key].text().into();
        }
        let pairs = value.entries().map(|(key, value)| format!("{key}={value}"));
        let addresses = value.items().iter().map(|address| address["ip"].plain());
        [
            value.text().to_owned(),
            Vec::from_iter(pairs).join("\n"),
            Vec::from_iter(addresses).join(","),
        ]
        .concat()
    }

    /// Any volume that has no files of its own becomes an empty folder, a claim and a folder of the node included.
    fn mount(&self, mount: &Value, container: &Value, rendered: &mut Container) {
        let mut volumes = self.object["spec"]["volumes"].items().iter();
        let volume = volumes.find(|volume| volume["name"] == mount["name"]);
        let Some((volume, place)) = volume.zip(plain_path(mount["mountPath"].text())) else {
            return;
        };
        let kinds_with_files = ["configMap", "secret", "downwardAPI", "projected"];
        if kinds_with_files.iter().all(|kind| volume[kind].is_null()) {
            if !rendered.scratch.contains(&place) {
                rendered.scratch.push(place);
            }
            return;
        }
        let sources = [volume].into_iter().chain(volume["projected"]["sources"].items());
        let part = mount["subPath"].text();
        for (name, content) in sources.flat_map(|source| self.files_of(source, container)) {
            let rest = if part.is_empty() {
                Some(name.as_str())
            } else {
                name.strip_prefix(part)
                    .filter(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            if let Some(path) = rest.and_then(|rest| plain_path(&format!("{place}/{rest}"))) {
                rendered.files.insert(path, content);
            }
        }
    }

    /// The files of a volume, or of one source of a projected volume, by their relative paths.
    fn files_of(&self, source: &Value, container: &Value) -> Files {
        let mut files = Files::new();
        for (kind, field) in [("ConfigMap", "configMap"), ("Secret", "secret")] {
            let entries = self.entries(kind, &source[field]);
            for item in source[field]["items"].items() {
                let content = entries.get(item["key"].text());
                files.extend(content.map(|content| (item["path"].plain(), content.clone())));
            }
            if source[field]["items"].is_blank() {
                files.extend(entries);
            }
        }
        for item in source["downwardAPI"]["items"].items() {
            let content = self.value_from(item, container).unwrap_or_default();
            files.insert(item["path"].plain(), content.into());
        }
        if let Some(path) = source["serviceAccountToken"]["path"].as_str() {
            files.insert(path.into(), self.token.into());
        }
        files
    }
}

/// An absolute path in its shortest form. `None` if it climbs, or has a character that means something to an engine.
fn plain_path(path: &str) -> Option<String> {
    let parts: Vec<&str> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    let is_plain = !parts.is_empty() && !parts.contains(&"..") && !path.contains([':', ',', '\0']);
    is_plain.then(|| format!("/{}", parts.join("/")))
}

/// A container's request or limit, in units of the divisor and rounded up.
fn resource_amount(reference: &Value, container: &Value) -> Option<String> {
    let (list, name) = reference["resource"].text().split_once('.')?;
    let of_node = NODE_RESOURCES
        .iter()
        .find(|(known, _)| *known == name && list == "limits");
    let amount = match container["resources"][list].get(name) {
        Some(amount) => amount.plain(),
        None => of_node.map_or("0", |(_, amount)| amount).to_owned(),
    };
    let divisor = reference["divisor"].as_str().filter(|divisor| *divisor != "0");
    let number = |text: &str| Some(Quantity::parse(text, Rounding::Thousandths)?.approximate());
    let units = number(&amount)? / number(divisor.unwrap_or("1"))?;
    // A quotient of floats may lie a hair above a whole number.
    Some(format!("{}", (units - 1e-6).ceil().abs()))
}

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\$|\$\(([^)]+)\)").expect("a valid pattern"));

/// Replaces each `$(NAME)` that is known. `$$` is a dollar sign.
fn expand(text: &str, env: &BTreeMap<String, String>) -> String {
    let replace = |found: &Captures| match found.get(1) {
        Some(name) => env.get(name.as_str()).map_or(&found[0], String::as_str).to_owned(),
        None => "$".to_owned(),
    };
    REFERENCE.replace_all(text, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    fn render(container: &str) -> Container {
        let object = yaml(
            "{metadata: {name: op-1, namespace: ops, annotations: {olm.targetNamespaces: shop}}, status: {podIP: 10.1.2.3}, \
              spec: {securityContext: {runAsUser: 1000680000}, volumes: [{name: settings, configMap: {name: own}}, \
                {name: certs, secret: {secretName: own, items: [{key: tls.crt, path: apiserver.crt}]}}, \
                {name: node, hostPath: {path: /}}, \
                {name: all, projected: {sources: [{serviceAccountToken: {path: t}}, {configMap: {name: absent}}]}}]}}",
        );
        let find = |id: &Id| match (id.kind.as_str(), id.name.as_str()) {
            ("ConfigMap", "own") => Some(yaml("{data: {MODE: fast, LEVEL: info}}")),
            ("Secret", "own") => Some(yaml("{data: {tls.crt: Y3J0, tls.key: a2V5}}")),
            _ => None,
        };
        let pod = Pod {
            object: &object,
            find: &find,
            token: "token",
            authority: "ca",
        };
        pod.render(&yaml(container))
    }

    #[test]
    fn variables_and_arguments_are_as_a_kubelet_gives_them() {
        let container = render(
            "{args: ['--watch=$(WATCH)', '$$(WATCH) $(UNKNOWN)'], resources: {limits: {memory: 512Mi, cpu: 100m}}, \
              envFrom: [{prefix: OP_, configMapRef: {name: own}}], env: [ \
                {name: WATCH, valueFrom: {fieldRef: {fieldPath: \"metadata.annotations['olm.targetNamespaces']\"}}}, \
                {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, \
                {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}, \
                {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: '0'}}}, \
                {name: URL, value: 'http://$(IP)/$(OP_MODE)'}, \
                {name: OPTIONAL, valueFrom: {secretKeyRef: {name: absent, key: a}}}]}",
        );
        assert_eq!(container.args, ["--watch=shop", "$(WATCH) $(UNKNOWN)"]);
        assert_eq!(
            ["URL", "MEMORY", "CPU", "HOSTNAME"].map(|name| container.env[name].as_str()),
            ["http://10.1.2.3/fast", "512", "1", "op-1"]
        );
        assert!(!container.env.contains_key("OPTIONAL"));
        assert_eq!(container.user.unwrap(), "65532:0");
    }

    #[test]
    fn volumes_become_files_and_never_reach_the_host() {
        let container = render(
            "{volumeMounts: [{name: settings, mountPath: /etc/mode, subPath: MODE}, {name: certs, mountPath: /certs/}, \
              {name: node, mountPath: /host}, {name: node, mountPath: '/a:/b'}, {name: all, mountPath: /all}, \
              {name: settings, mountPath: /../up}]}",
        );
        let files = container
            .files
            .iter()
            .filter(|(path, _)| !path.starts_with(ACCOUNT_FOLDER));
        let files = files.map(|(path, content)| format!("{path} {}", str::from_utf8(content).unwrap()));
        assert_eq!(
            Vec::from_iter(files),
            ["/all/t token", "/certs/apiserver.crt crt", "/etc/mode fast"]
        );
        assert_eq!(container.scratch, ["/tmp", "/host"]);
    }
}
