//! What a twin's status says, in words.

use crate::convention::health;
use crate::object::text::excerpt;
use crate::object::{Json, Object};

/// Describes the twin's status by its phases, and by the conditions that speak of its health.
pub(crate) fn describe(twin: &Object) -> String {
    let mut parts: Vec<String> = health::phases(twin)
        .into_iter()
        .map(|(field, phase)| format!("{} is {phase}", field.last_field()))
        .collect();
    for condition in twin
        .conditions()
        .iter()
        .filter(|condition| health::of_condition(condition).is_some())
    {
        let why = [&condition["message"], &condition["reason"]]
            .into_iter()
            .map(Json::text)
            .find(|text| !text.is_empty());
        let why = why.map(|why| format!(" ({})", excerpt(why))).unwrap_or_default();
        parts.push(format!(
            "{} is {}{why}",
            condition["type"].text(),
            condition["status"].text()
        ));
    }
    if twin["status"].is_blank() {
        "has no status".into()
    } else if parts.is_empty() {
        "has a status with no phase or condition".into()
    } else {
        format!("says: {}", parts.join(", "))
    }
}
