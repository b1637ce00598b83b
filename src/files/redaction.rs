//! The values that tools which collect support bundles have taken out. They cannot be compared.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde_json::Value;

use crate::object::json::Json;
use crate::object::withheld::{HIDDEN, MASK, Withheld};

/// must-gather puts the length of a Secret's value in its place.
static LENGTH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[0-9]+ bytes long$").expect("a valid pattern"));

pub(super) fn in_object(object: &Value) -> Withheld {
    let is_secret = object["kind"] == "Secret";
    // Looking first spares nearly every object the building of paths.
    if !is_secret && !object.scalars().into_iter().any(|scalar| is_redacted(scalar.text())) {
        return Withheld::default();
    }
    Withheld::matching(object, |path, text| {
        is_redacted(text) || (is_secret && path.is_under("data") && is_redacted_data(text))
    })
}

fn is_redacted(text: &str) -> bool {
    text == MASK || text.contains(HIDDEN)
}

fn is_redacted_data(encoded: &str) -> bool {
    let decoded = BASE64_STANDARD.decode(encoded).unwrap_or_else(|_| encoded.into());
    let text = String::from_utf8_lossy(&decoded);
    is_redacted(&text) || LENGTH.is_match(&text)
}
