//! How a spec switches one of its sections off.

use serde_json::Value;

use super::vocabulary::component_words;
use super::words::WordSet;
use crate::object::Path;

pub(crate) const ON_WHEN_TRUE: WordSet = WordSet("enabled enable create deploy install");
const OFF_WHEN_TRUE: WordSet = WordSet("disabled disable");

/// Whether a section says `enabled: false`, or the like.
pub(crate) fn is_switched_off(section: &Value) -> bool {
    ON_WHEN_TRUE.entries().any(|key| section[key] == false) || OFF_WHEN_TRUE.entries().any(|key| section[key] == true)
}

/// Whether a section on the way to this field is switched off, as `spec.metrics` may be for `spec.metrics.port`.
pub(crate) fn is_below_switched_off(field: &Path, resource: &Value) -> bool {
    let mut sections = (2..=field.0.len()).filter_map(|length| field.prefix(length).get(resource));
    !is_switch(field.last_field()) && sections.any(is_switched_off)
}

/// The words for what a field switches off, if it does: `ingress: {enabled: false}`, `enableIngress: false`,
/// `disableIngress: true` or `ingress: false`.
pub(crate) fn subject_switched_off(key: &str, value: &Value) -> Option<Vec<String>> {
    if !value.is_boolean() && !is_switched_off(value) {
        return None;
    }
    let mut subject = component_words(key);
    if value.as_bool() == Some(!OFF_WHEN_TRUE.has_any(&subject)) {
        return None;
    }
    subject.retain(|word| !is_switch(word));
    Some(subject)
}

pub(crate) fn is_switch(field: &str) -> bool {
    ON_WHEN_TRUE.has(field) || OFF_WHEN_TRUE.has(field)
}
