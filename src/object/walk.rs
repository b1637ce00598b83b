//! Visits every field of a value, with its path.

use serde_json::Value;

use super::json::Json;
use super::path::{Path, with_segments};

/// The value at `root` and every field and list item in it, each after its own parts.
pub(crate) fn fields(root: Path, value: &Value) -> Vec<(Path, &Value)> {
    fields_where(root, value, &|_, _| true)
}

/// Like [`fields`], but leaves out each field that fails `is_wanted`, and all that is below that field.
pub(crate) fn fields_where<'a>(
    root: Path,
    value: &'a Value,
    is_wanted: &dyn Fn(&Path, &Value) -> bool,
) -> Vec<(Path, &'a Value)> {
    let mut found = Vec::new();
    collect(root, value, is_wanted, &mut found);
    found
}

fn collect<'a>(
    path: Path,
    value: &'a Value,
    is_wanted: &dyn Fn(&Path, &Value) -> bool,
    found: &mut Vec<(Path, &'a Value)>,
) {
    if !is_wanted(&path, value) {
        return;
    }
    for (key, inner) in value.entries() {
        collect(path.field(key), inner, is_wanted, found);
    }
    for (segment, item) in with_segments(value.items()) {
        collect(path.join(segment), item, is_wanted, found);
    }
    found.push((path, value));
}
