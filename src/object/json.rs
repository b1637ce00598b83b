//! Reading JSON without ceremony. An absent part reads as empty.

use jiff::Timestamp;
use serde_json::Value;

pub(crate) trait Json {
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

    /// The values of several keys of a small map. One pass over the map is faster than a search for each key.
    fn pick<const N: usize>(&self, keys: [&str; N]) -> [&Value; N] {
        let mut values = [&Value::Null; N];
        for (key, value) in self.entries() {
            if let Some(position) = keys.iter().position(|wanted| wanted == key) {
                values[position] = value;
            }
        }
        values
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
    fn is_all_blank(&self) -> bool {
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
        self.json()
            .as_str()
            .map_or_else(|| self.json().to_string(), str::to_owned)
    }
}

impl Json for Value {
    fn json(&self) -> &Value {
        self
    }
}

/// Removes a key, if `value` is a map.
pub(crate) fn take(value: &mut Value, key: &str) -> Option<Value> {
    value.as_object_mut()?.remove(key)
}
