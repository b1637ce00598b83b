//! Parses YAML and JSON the way kubectl does, within limits, and without ever quoting the input in an error.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::{Error, Options};

use super::read::Text;
use crate::object::Json;

/// Objects are stored as JSON and parsed again, so this stays below serde_json's own limit of 128.
const MAX_DEPTH: usize = 100;
const MAX_ALIAS_NODES: usize = 1_000_000;

fn options() -> Options {
    let unbounded = usize::MAX / 2;
    let mut options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        // The size of the file already bounds these.
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_events: unbounded,
            max_nodes: unbounded,
            max_documents: unbounded,
            max_total_scalar_bytes: 1 << 29,
            enforce_alias_anchor_ratio: false,
        },
    };
    options.alias_limits.max_total_replayed_events = MAX_ALIAS_NODES;
    options
}

/// Each document that is not empty.
pub fn documents(file: &Text) -> Result<Vec<Value>> {
    let mut documents = match json(file) {
        Some(Ok(documents)) => documents,
        // Flow-style YAML starts like JSON.
        Some(Err(error)) => yaml(file).map_err(|_| error)?,
        None => yaml(file)?,
    };
    documents.retain(|document| !document.is_null());
    documents.iter_mut().for_each(whole_numbers);
    Ok(documents)
}

fn json(file: &Text) -> Option<Result<Vec<Value>>> {
    file.text.trim_start().starts_with(['{', '[']).then(|| {
        let parsed: serde_json::Result<_> = serde_json::Deserializer::from_str(&file.text).into_iter().collect();
        parsed.map_err(|error| {
            let text =
                error.to_string().replace("recursion limit exceeded", "nested more than the limit of 128 levels");
            anyhow!(
                "{}:{}:{}: not valid JSON: {}",
                file.name,
                error.line(),
                error.column(),
                text.split(" at line ").next().unwrap_or_default()
            )
        })
    })
}

/// Each YAML document that is not empty, where the last of a repeated key counts.
pub fn lenient_documents(file: &Text) -> Result<Vec<Value>> {
    let mut options = options();
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
    let mut documents: Vec<Value> = yaml_with(file, options)?;
    documents.retain(|document| !document.is_blank());
    documents.iter_mut().for_each(whole_numbers);
    Ok(documents)
}

pub fn yaml<T: DeserializeOwned>(file: &Text) -> Result<Vec<T>> {
    yaml_with(file, options())
}

fn yaml_with<T: DeserializeOwned>(file: &Text, options: Options) -> Result<Vec<T>> {
    serde_saphyr::from_multiple_with_options(&file.text, options).map_err(|error| {
        let place = error.location().map(|at| format!(":{}:{}", at.line(), at.column())).unwrap_or_default();
        anyhow!("{}{place}: {}", file.name, describe(&error))
    })
}

fn describe(error: &Error) -> String {
    let text = error.to_string();
    let text = text.lines().next().unwrap_or_default();
    let text = text.split(" at line ").next().unwrap_or_default().trim_start_matches("error: ");
    let lower = text.to_lowercase();
    if lower.contains("depth") || lower.contains("recursion") || lower.contains("nesting") {
        format!("nested more than the limit of {MAX_DEPTH} levels")
    } else if (lower.contains("alias") || lower.contains("anchor"))
        && (lower.contains("limit") || lower.contains("budget"))
    {
        format!("aliases expand past the limit of {MAX_ALIAS_NODES} nodes")
    } else if lower.contains("duplicate") {
        format!("not valid YAML: {}", text.split(", set ").next().unwrap_or_default())
    } else {
        // What follows a backtick or a double quote is the user's own text, which may be a secret.
        format!("not valid YAML: {}", text.split(['`', '"']).next().unwrap_or_default().trim_end_matches([' ', ':']))
    }
}

/// kubectl sends `1.0` and `1e3` as integers.
pub fn whole_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e15) {
                *value = (whole as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(whole_numbers),
        Value::Object(map) => map.values_mut().for_each(whole_numbers),
        _ => {}
    }
}

/// YAML that kubectl reads back unchanged: `on`, `no` and `1_000` stay strings.
pub fn to_yaml(value: &impl Serialize) -> Result<String> {
    Ok(serde_saphyr::to_string_with_options(value, serde_saphyr::ser_options! { prefer_block_scalars: false })?)
}
