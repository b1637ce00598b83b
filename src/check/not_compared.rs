//! Lists the spec fields that no child was compared with, so that a reader knows what "no drift found" leaves open.
//!
//! Example: the first look compares `spec.image`, and can say nothing of `spec.heap`.

use std::collections::HashSet;

use serde_json::Value;

use super::scene::Scene;
use crate::expected::excuse::Ignored;
use crate::expected::expectations::SpecCoverage;
use crate::object::path::with_segments;
use crate::object::{Json, Path, release};

/// The outermost such fields. A field that the report lists as `ignored` is not repeated.
pub(super) fn fields(scene: &Scene, ignored: &[Ignored]) -> Vec<Path> {
    let coverage = &scene.expectations.coverage;
    let resource = scene.resource;
    let is_listed = scene.subject.context.is_verbose && scene.is_judged() && !release::is_release(resource.id());
    if !is_listed || coverage.spec == SpecCoverage::Rebuilt {
        return Vec::new();
    }
    let own = ignored.iter().filter(|entry| entry.object == *resource.id());
    let known: HashSet<&Path> = own
        .map(|entry| &entry.path)
        .chain(&coverage.compared)
        .chain(&coverage.inputs)
        .collect();
    let spec = Path::dotted("spec");
    let mut parents = HashSet::from([spec.clone()]);
    for path in &known {
        parents.extend((1..path.0.len()).map(|length| path.prefix(length)));
    }
    let mut found = Vec::new();
    collect(spec, &resource["spec"], &known, &parents, &mut found);
    found
}

/// `parents` are the fields that hold a `known` one.
fn collect(path: Path, value: &Value, known: &HashSet<&Path>, parents: &HashSet<Path>, found: &mut Vec<Path>) {
    if known.contains(&path) {
        return;
    }
    if !parents.contains(&path) {
        return found.push(path);
    }
    for (key, inner) in value.entries() {
        collect(path.field(key), inner, known, parents, found);
    }
    for (segment, item) in with_segments(value.items()) {
        collect(path.join(segment), item, known, parents, found);
    }
}
