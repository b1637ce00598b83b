//! Functions for profiles that recompute the hash that an operator keeps of a resource's spec.

use std::sync::Arc;

use cel::{ExecutionError, Value as Cel};
use serde_json::Value;
use sha2::Digest;

use crate::object::text::hex;

pub(crate) fn md5(text: Arc<String>) -> String {
    hex(&md5::Md5::digest(text.as_bytes()))
}

pub(crate) fn sha256(text: Arc<String>) -> String {
    hex(&sha2::Sha256::digest(text.as_bytes()))
}

/// JSON as Go writes a map: sorted keys, no spaces, and HTML's special characters escaped.
pub(crate) fn to_json(value: Cel) -> Result<Cel, ExecutionError> {
    let value = super::value::to_json_with(&value, super::value::Nulls::Kept)
        .map_err(|problem| ExecutionError::function_error("toJson", problem))?;
    let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", c as u32));
    Ok(['<', '>', '&', '\u{2028}', '\u{2029}']
        .into_iter()
        .fold(write(&value.unwrap_or_default()), escape)
        .into())
}

fn write(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(write).collect::<Vec<_>>().join(",")),
        Value::Object(map) => {
            let pairs = map
                .iter()
                .map(|(key, inner)| format!("{}:{}", Value::from(key.as_str()), write(inner)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
        }
        // Go switches to an exponent at these bounds: https://pkg.go.dev/encoding/json#Marshal
        Value::Number(number) if number.is_f64() => match number.as_f64().unwrap_or_default() {
            large if large.abs() >= 1e21 => format!("{large:e}").replace('e', "e+"),
            small if small.abs() < 1e-6 => format!("{small:e}"),
            ordinary => ordinary.to_string(),
        },
        _ => value.to_string(),
    }
}
