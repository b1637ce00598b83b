//! Whether spec fields explain all of a difference, and not only a part of it.
//!
//! Example: `spec.workers` is 8, and a file goes from `workers = 4` to `workers = 8`. That is explained. If the file
//! also loses another line, it is not.

use std::collections::HashSet;

use serde_json::Value;

use super::difference::Difference;
use crate::object::json::Json;
use crate::object::path::Path;
use crate::object::withheld::{MASK, may_stand_for};

/// Whether these fields of the resource, taken together, explain the whole difference.
pub(crate) fn is_explained_by(difference: &Difference, inputs: &[Path], resource: &Value) -> bool {
    let Some(desired) = &difference.desired else {
        return false;
    };
    let values: Vec<&Value> = inputs.iter().filter_map(|input| input.get(resource)).collect();
    if values.iter().any(|value| holds(value, desired)) {
        return true;
    }
    let parts: Vec<String> = values
        .iter()
        .flat_map(|value| value.scalars())
        .filter(|part| !part.is_blank())
        .map(Json::plain)
        .collect();
    let live = difference.live.as_ref().unwrap_or_default();
    let mut added = new_lines(desired, live);
    let removed = new_lines(live, desired);
    // The name of a new list item, such as a variable, is in its path and needs no explanation.
    if difference.path.is_item() {
        added.retain(|line| desired["name"] != *line);
    }
    !added.is_empty()
        && added.iter().all(|line| parts.iter().any(|part| line.contains(part)))
        && removed.len() <= added.len()
        && removed.iter().all(|old| is_replaced(old, &added, &parts))
}

/// Whether one of the `added` lines is the line `old` with one of the spec's values, `parts`, put in.
fn is_replaced(old: &str, added: &[String], parts: &[String]) -> bool {
    let mut patterns = added
        .iter()
        .flat_map(|new| parts.iter().map(|part| new.replace(part, MASK)));
    patterns.any(|pattern| may_stand_for(&pattern, &old.into()))
}

/// Whether exactly one of these fields explains the whole difference by itself.
pub(crate) fn has_one_explanation(difference: &Difference, inputs: &[Path], resource: &Value) -> bool {
    inputs
        .chunks(1)
        .filter(|input| is_explained_by(difference, input, resource))
        .count()
        == 1
}

/// Whether `part` is this value, or stands whole inside it.
pub(crate) fn holds(value: &Value, part: &Value) -> bool {
    let mut inner = value.items().iter().chain(value.entries().map(|(_, inner)| inner));
    value.plain() == part.plain() || (!part.is_scalar() && inner.any(|inner| holds(inner, part)))
}

fn lines_of(value: &Value) -> Vec<String> {
    let texts = value
        .scalars()
        .into_iter()
        .filter(|scalar| !scalar.is_null())
        .map(Json::plain);
    texts
        .flat_map(|text| text.lines().map(String::from).collect::<Vec<_>>())
        .collect()
}

/// The lines of text, or the words of a list, that `value` has and `other` lacks.
pub(crate) fn new_lines(value: &Value, other: &Value) -> Vec<String> {
    let others: HashSet<String> = lines_of(other).into_iter().collect();
    lines_of(value)
        .into_iter()
        .filter(|line| !others.contains(line))
        .collect()
}
