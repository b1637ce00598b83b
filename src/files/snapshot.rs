//! The snapshot format: objects as they were, and which kinds were read to find them.

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object::Json;
use crate::object::kinds::Kind;

const API_VERSION: &str = "kubectl-drift/v1";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Snapshot {
    api_version: String,
    kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub context: String,
    pub time: String,
    pub items: Vec<Value>,
    /// An object of one of these kinds that belongs to the resources, and is not in `items`, did not exist.
    /// It is written last, so that a file that lost some of its items is refused.
    pub kinds: Vec<ReadKind>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadKind {
    pub api_version: String,
    pub kind: String,
    plural: String,
    namespaced: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    aliases: Vec<String>,
    /// A custom kind's schema, where a verdict depends on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
}

impl ReadKind {
    pub fn new(kind: &Kind, schema: Option<Value>) -> Self {
        let Kind { api_version, kind, plural, namespaced, aliases, .. } = kind.clone();
        let aliases = aliases.into_iter().filter(|alias| !alias.eq_ignore_ascii_case(&kind)).collect();
        Self { api_version, kind, plural, namespaced, aliases, schema }
    }

    pub fn to_kind(&self) -> Kind {
        Kind {
            api_version: self.api_version.clone(),
            kind: self.kind.clone(),
            plural: self.plural.clone(),
            aliases: self.aliases.clone(),
            categories: Vec::new(),
            namespaced: self.namespaced,
            has_status: false,
        }
    }
}

impl Snapshot {
    pub fn new(context: &str, kinds: Vec<ReadKind>, items: Vec<Value>) -> Self {
        let time = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        Self { api_version: API_VERSION.into(), kind: "Snapshot".into(), context: context.into(), time, items, kinds }
    }

    pub fn is_one(document: &Value) -> bool {
        document["kind"] == "Snapshot" && document["apiVersion"].text().starts_with("kubectl-drift/")
    }

    pub fn open(document: Value) -> Result<Self> {
        let version = document["apiVersion"].text();
        ensure!(version == API_VERSION, "this snapshot is of version {version}, which needs a later kubectl-drift");
        for list in ["items", "kinds"] {
            ensure!(!document[list].is_null(), "this snapshot has no {list}, so it was cut short");
        }
        // serde's message would quote the value.
        serde_json::from_value(document).map_err(|_| {
            anyhow!("this snapshot is damaged: a field of its header or of kinds is missing or has the wrong type")
        })
    }
}
