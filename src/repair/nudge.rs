//! The annotation that is set on a resource for a moment, so that its operator reconciles it.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::object::json::take;
use crate::object::{Json, Object, Path, edit};

pub(crate) const NUDGE: &str = "kubectl-drift/nudge";

/// Whether the resource has the annotation. Outside a nudge, that means that a run was killed during its nudge.
pub(crate) fn is_nudged(resource: &Object) -> bool {
    resource.annotations().get(NUDGE).is_some()
}

pub(crate) fn with_nudge(resource: &Value, now: Timestamp) -> Value {
    let mut target = resource.clone();
    edit::set(
        &mut target,
        &Path::dotted("metadata.annotations").field(NUDGE).0,
        json!(now),
    );
    target
}

pub(crate) fn without_nudge(resource: &Value) -> Value {
    let mut target = resource.clone();
    if let Some(annotations) = target["metadata"].get_mut("annotations") {
        take(annotations, NUDGE);
        if annotations.is_blank() {
            take(&mut target["metadata"], "annotations");
        }
    }
    target
}
