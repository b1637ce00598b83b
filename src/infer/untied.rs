//! The spec fields that no child is known to take.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::convention::spec_edits;
use crate::object::path::with_segments;
use crate::object::text::hex;
use crate::object::{Json, Object, Path};

/// The outermost fields that hold something and have no part in any of the `inputs`.
pub(crate) fn fields<'a>(resource: &'a Object, inputs: &[&Path]) -> Vec<(Path, &'a Value)> {
    let mut found = Vec::new();
    collect(resource, Path::dotted("spec"), &resource["spec"], inputs, &mut found);
    found
}

fn collect<'a>(resource: &Object, path: Path, value: &'a Value, inputs: &[&Path], found: &mut Vec<(Path, &'a Value)>) {
    let is_unset = path.0.len() > 1 && !spec_edits::says_something(resource, &path, value);
    if is_unset || inputs.iter().any(|input| path.starts_with(input)) {
        return;
    }
    if path.0.len() > 1 && !inputs.iter().any(|input| input.starts_with(&path)) {
        return found.push((path, value));
    }
    for (key, inner) in value.entries() {
        collect(resource, path.field(key), inner, inputs, found);
    }
    for (segment, item) in with_segments(value.items()) {
        collect(resource, path.join(segment), item, inputs, found);
    }
}

/// A short hash, which is enough to tell whether a value has changed. Secrets have been masked by the time that a
/// profile is written.
pub(crate) fn fingerprint(value: &Value) -> String {
    hex(&Sha256::digest(value.to_string())[..4])
}
