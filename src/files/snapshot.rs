//! The format of snapshots and twins: objects as they were, and which kinds were read to find them.

use std::collections::HashMap;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::packed::MAX_DEPTH;
use crate::object::kinds::Kind;
use crate::object::withheld::Withheld;
use crate::object::{Id, Json, Object, Path};

const API_VERSION: &str = "kubectl-drift/v1";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Snapshot {
    api_version: String,
    kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub context: String,
    pub time: String,
    /// How the twin was built. A snapshot has no such record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<BuildRecord>,
    pub items: Vec<Value>,
    /// Absent from the snapshots of earlier releases, in which only the mask shows what is withheld.
    withheld: Option<Vec<WithheldFields>>,
    /// The kinds that were read. If an object of such a kind belongs to the resources and is not in `items`, it did not
    /// exist. This field is written last, so that a file that was cut short is refused.
    pub kinds: Vec<ReadKind>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReadKind {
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

/// How a twin was built.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct BuildRecord {
    /// Empty if the operator's workload was not found.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operator_images: Vec<String>,
    /// Whether the operator went quiet with nothing in the status to say that it was waiting.
    pub finished: Option<bool>,
    /// In a sandbox, the resources that the operator had not finished. If there are any, it had finished the others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waiting: Vec<Waiting>,
    /// In a sandbox, the resources whose Secrets had placeholders for their values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub with_placeholders: Vec<Id>,
    /// The operator's own mutating webhooks that ran in a sandbox, each as `CONFIGURATION/NAME`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    /// The fields that the operator was seen to add when it updates a child, and never when it creates one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added_by_updates: Vec<KindsField>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KindsField {
    pub kind: String,
    pub path: Path,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Waiting {
    pub resource: Id,
    /// What the operator was waiting for, masked.
    pub reason: String,
}

/// In a sandbox, the child `object` took this `value` at `path` when the resource's `field` was changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Move {
    pub resource: Id,
    pub field: Path,
    pub object: Id,
    pub path: Path,
    pub value: Value,
}

/// The values of one object that have been replaced, wholly or in part, by the mask.
#[derive(Debug, Serialize, Deserialize)]
struct WithheldFields {
    object: Id,
    paths: Vec<Path>,
}

impl ReadKind {
    pub(crate) fn new(kind: &Kind, schema: Option<Value>) -> Self {
        let Kind {
            api_version,
            kind,
            plural,
            namespaced,
            aliases,
            ..
        } = kind.clone();
        let aliases = aliases
            .into_iter()
            .filter(|alias| !alias.eq_ignore_ascii_case(&kind))
            .collect();
        Self {
            api_version,
            kind,
            plural,
            namespaced,
            aliases,
            schema,
        }
    }

    pub(crate) fn to_kind(&self) -> Kind {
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

/// The object as a snapshot holds it. managedFields are five levels deeper than the fields that they describe, and are
/// left out if the snapshot would not open with them.
fn item_for(object: &Object) -> Value {
    let item = object.to_json_with_managed_fields();
    if depth_of(&item) > MAX_DEPTH {
        return Value::clone(object);
    }
    item
}

fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}

impl Snapshot {
    pub(crate) fn new(context: &str, kinds: Vec<ReadKind>, objects: Vec<Object>) -> Self {
        let with_secrets = objects.iter().filter(|object| !object.withheld().is_empty());
        let withheld = with_secrets.map(|object| WithheldFields {
            object: object.id().clone(),
            paths: object.withheld().paths().to_vec(),
        });
        Self {
            api_version: API_VERSION.into(),
            kind: "Snapshot".into(),
            context: context.into(),
            time: jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            items: objects.iter().map(item_for).collect(),
            withheld: Some(withheld.collect()),
            build: None,
            kinds,
        }
    }

    /// A twin: what an operator built on a scratch cluster or in a sandbox. Its withheld values include each value that differs from
    /// build to build.
    pub(crate) fn twin(context: &str, build: BuildRecord, kinds: Vec<ReadKind>, objects: Vec<Object>) -> Self {
        Self {
            kind: "Twin".into(),
            build: Some(build),
            ..Self::new(context, kinds, objects)
        }
    }

    /// A function that says what is withheld from each of the snapshot's items.
    pub(crate) fn withheld_from(&self) -> impl Fn(&Value) -> Withheld {
        let list = self.withheld.iter().flatten();
        let by_id: HashMap<&Id, &[Path]> = list.map(|entry| (&entry.object, entry.paths.as_slice())).collect();
        move |item| match self.withheld {
            Some(_) => Withheld::at(by_id.get(&Id::of(item)).copied().unwrap_or_default().to_vec(), item),
            None => Withheld::wherever_masked(item),
        }
    }

    pub(crate) fn is_one(document: &Value) -> bool {
        matches!(document["kind"].text(), "Snapshot" | "Twin")
            && document["apiVersion"].text().starts_with("kubectl-drift/")
    }

    pub(crate) fn open(document: Value) -> Result<Self> {
        let version = document["apiVersion"].text();
        let noun = document["kind"].text().to_lowercase();
        ensure!(
            version == API_VERSION,
            "this {noun} is of version {version}, which needs a later kubectl-drift"
        );
        for list in ["items", "kinds"] {
            ensure!(
                !document[list].is_null(),
                "this {noun} has no {list}, so it was cut short"
            );
        }
        // serde's message would quote the value.
        serde_json::from_value(document).map_err(|_| {
            anyhow!("this {noun} is damaged: a field of its header, of withheld or of kinds is missing or has the wrong type")
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::files::objects::Saved;
    use crate::files::read::Text;
    use crate::files::syntax::to_yaml;

    /// Whether an object whose managedFields make it this deep still has them after its twin is opened.
    fn keeps_managed_fields(depth: usize) -> bool {
        let fields = (5..depth).fold(json!({}), |inner, _| json!({"f:a": inner}));
        let metadata = json!({"name": "shop", "managedFields": [{"fieldsV1": fields}]});
        let object = Object::new(json!({"apiVersion": "example.com/v1", "kind": "Site", "metadata": metadata}));
        let twin = Snapshot::twin("", BuildRecord::default(), Vec::new(), vec![object]);
        let file = Text {
            name: "twin".into(),
            text: to_yaml(&twin).unwrap(),
        };
        let mut saved = Saved::default();
        saved.add_file(file).unwrap();
        saved.into_objects().unwrap()[0]["metadata"]["managedFields"].is_array()
    }

    #[test]
    fn managed_fields_never_keep_a_file_from_opening() {
        // A test's own stack is too small for the YAML parser at this depth, unlike the program's.
        let thread = std::thread::Builder::new().stack_size(64 << 20);
        let kept = thread.spawn(|| [127, 128].map(keeps_managed_fields)).unwrap();
        assert_eq!(kept.join().unwrap(), [true, false]);
    }
}
