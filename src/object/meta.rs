//! Reading well-known parts of an object without ceremony. An absent part reads as empty.

use jiff::Timestamp;
use serde_json::Value;

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub trait Json {
    fn json(&self) -> &Value;

    fn text(&self) -> &str {
        self.json().as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.json().as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.json().as_object().into_iter().flatten()
    }

    fn int(&self) -> i64 {
        self.json().as_i64().unwrap_or_default()
    }

    fn time(&self) -> Option<Timestamp> {
        self.text().parse().ok()
    }

    /// Null, `""`, `[]` or `{}`.
    fn is_blank(&self) -> bool {
        match self.json() {
            Value::Null => true,
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(map) => map.is_empty(),
            _ => false,
        }
    }

    fn is_scalar(&self) -> bool {
        !self.json().is_object() && !self.json().is_array()
    }

    /// Blank, or made only of what is blank.
    fn is_hollow(&self) -> bool {
        self.scalars().iter().all(|scalar| scalar.is_blank())
    }

    /// Every scalar at or below this value.
    fn scalars(&self) -> Vec<&Value> {
        match self.json() {
            Value::Object(map) => map.values().flat_map(Json::scalars).collect(),
            Value::Array(items) => items.iter().flat_map(Json::scalars).collect(),
            scalar => vec![scalar],
        }
    }

    /// A scalar as it is written in a path or a message.
    fn plain(&self) -> String {
        self.json().as_str().map_or_else(|| self.json().to_string(), str::to_owned)
    }

    fn name(&self) -> &str {
        self.json()["metadata"]["name"].text()
    }

    fn uid(&self) -> &str {
        self.json()["metadata"]["uid"].text()
    }

    fn labels(&self) -> &Value {
        &self.json()["metadata"]["labels"]
    }

    fn created(&self) -> Option<Timestamp> {
        self.json()["metadata"]["creationTimestamp"].time()
    }

    /// Whether the generation shows that the spec is still the one that the object was created with.
    fn is_first_generation(&self) -> bool {
        self.json()["metadata"]["generation"] == 1
    }

    fn is_terminating(&self) -> bool {
        !self.json()["metadata"]["deletionTimestamp"].is_null()
    }

    /// Whether a pod has run to its end.
    fn is_finished(&self) -> bool {
        matches!(self.json()["status"]["phase"].text(), "Succeeded" | "Failed")
    }

    fn owners(&self) -> &[Value] {
        self.json()["metadata"]["ownerReferences"].items()
    }

    fn controller(&self) -> Option<&Value> {
        self.owners().iter().find(|owner| owner["controller"] == true)
    }

    fn is_owned_by(&self, owner: &Value) -> bool {
        self.owners().iter().any(|reference| refers_to(reference, owner))
    }

    /// Whether a pod is serving.
    fn is_ready(&self) -> bool {
        let conditions = self.json()["status"]["conditions"].items();
        !self.is_terminating() && conditions.iter().any(|c| c["type"] == "Ready" && c["status"] == "True")
    }
}

impl Json for Value {
    fn json(&self) -> &Value {
        self
    }
}

/// Owners match by uid. Only a file that was written by hand lacks one.
pub fn refers_to(reference: &Value, owner: &Value) -> bool {
    match (reference["uid"].text(), owner.uid()) {
        ("", _) | (_, "") => reference["kind"] == owner["kind"] && reference["name"] == owner.name(),
        (wanted, uid) => wanted == uid,
    }
}

/// Removes a key, if `value` is a map.
pub fn take(value: &mut Value, key: &str) -> Option<Value> {
    value.as_object_mut()?.remove(key)
}
