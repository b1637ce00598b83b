//! What names an object.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::Json;
use super::text::shell_word;

/// Groups that are part of Kubernetes. Others that end in `k8s.io`, such as the Gateway API's, are custom.
const BUILTIN_GROUPS: &str = "admissionregistration apiextensions apiregistration authentication authorization \
    certificates coordination discovery events flowcontrol.apiserver internal.apiserver metrics custom.metrics \
    external.metrics lifecycle networking node rbac.authorization resource scheduling storage storagemigration";

/// Sorts by namespace, then kind, then name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Id {
    /// Empty for a cluster-scoped object.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// The kind is empty only for a missing child whose kind is not known. The same holds for the version and the name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub api_version: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
}

impl Id {
    pub(crate) fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.into(),
            kind: kind.into(),
            api_version: api_version.into(),
            name: name.into(),
        }
    }

    pub(crate) fn of(object: &Value) -> Self {
        let [api_version, kind, metadata] = object.pick(["apiVersion", "kind", "metadata"]);
        let [namespace, name] = metadata.pick(["namespace", "name"]);
        Self::new(api_version.text(), kind.text(), namespace.text(), name.text())
    }

    pub(crate) fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// Whether both ids name one object, at any version of its kind.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (&self.name, &self.kind, &self.namespace, self.group())
            == (&other.name, &other.kind, &other.namespace, other.group())
    }

    /// An id that is the same for every version of the kind, for use as a key.
    pub(crate) fn unversioned(&self) -> Self {
        Self {
            api_version: [self.group(), "/"].concat(),
            ..Self::new("", &self.kind, &self.namespace, &self.name)
        }
    }

    /// Whether this is one of the built-in kinds listed, as opposed to a custom kind of the same name.
    pub(crate) fn is(&self, kinds: &[&str]) -> bool {
        kinds.contains(&self.kind.as_str()) && !self.is_custom()
    }

    pub(crate) fn is_custom(&self) -> bool {
        !is_builtin_group(self.group())
    }

    /// The words that name the object in a command: `deployment/web -n shop`.
    pub(crate) fn for_kubectl(&self) -> String {
        let name = shell_word(&format!("{}/{}", self.kind.to_lowercase(), self.name));
        if self.namespace.is_empty() {
            name
        } else {
            format!("{name} -n {}", shell_word(&self.namespace))
        }
    }

    /// `Kind name`, with the namespace only if it is not `namespace`.
    pub(crate) fn within(&self, namespace: &str) -> String {
        if self.namespace == namespace {
            format!("{} {}", self.kind, self.name)
        } else {
            self.to_string()
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

pub(crate) fn group_of(api_version: &str) -> &str {
    let end = api_version.bytes().position(|byte| byte == b'/');
    &api_version[..end.unwrap_or(0)]
}

pub(crate) fn is_builtin_group(group: &str) -> bool {
    match group.strip_suffix(".k8s.io") {
        Some(name) => BUILTIN_GROUPS.split(' ').any(|builtin| builtin == name),
        None => matches!(group, "" | "apps" | "autoscaling" | "batch" | "extensions" | "policy"),
    }
}

/// Whether a name can stand as one segment of a URL, which is the server's own least rule for names.
pub(crate) fn is_valid_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && name.len() <= 253 && !name.contains(['/', '%'])
}
