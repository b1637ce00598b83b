//! How a spec switches one of its sections off.

use serde_json::Value;

const ON_WHEN_TRUE: [&str; 5] = ["enabled", "enable", "create", "deploy", "install"];
const OFF_WHEN_TRUE: [&str; 2] = ["disabled", "disable"];

/// Whether a section says `enabled: false`, or the like.
pub(crate) fn is_switched_off(section: &Value) -> bool {
    ON_WHEN_TRUE.iter().any(|key| section[key] == false) || OFF_WHEN_TRUE.iter().any(|key| section[key] == true)
}

pub(crate) fn is_switch(field: &str) -> bool {
    ON_WHEN_TRUE.contains(&field) || OFF_WHEN_TRUE.contains(&field)
}
