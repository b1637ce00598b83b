//! When a write would end a StatefulSet's members, or delete their claims.

use serde_json::Value;

use crate::object::{Id, Json, Object, Path};
use crate::schema::workload;

fn first_ordinal(set: &Value) -> i64 {
    set["spec"]["ordinals"]["start"].int()
}

/// The ordinal after that of the StatefulSet's last member.
fn end_ordinal(set: &Value) -> i64 {
    first_ordinal(set).saturating_add(workload::replicas(set))
}

pub(crate) fn deletes_claims_when_scaled(object: &Value) -> bool {
    Id::of(object).is(&["StatefulSet"])
        && object["spec"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"] == "Delete"
}

/// Whether changing a StatefulSet from `live` to `target` removes a member.
pub(crate) fn loses_members(live: &Value, target: &Value) -> bool {
    Id::of(live).is(&["StatefulSet"])
        && (workload::replicas(target) < workload::replicas(live)
            || first_ordinal(target) > first_ordinal(live)
            || end_ordinal(target) < end_ordinal(live))
}

/// Whether it is the change at `path` that ends a member.
pub(crate) fn is_removed_by(path: &Path, live: &Value, target: &Value) -> bool {
    (path.is_under("spec.replicas") || path.is_under("spec.ordinals")) && loses_members(live, target)
}

/// Whether a scale-down is still under way, whose pods would take their claims with them under the target's policy.
pub(crate) fn dooms_leaving_claims(live: &Value, target: &Value) -> bool {
    let may_be_scaling_down =
        live["status"]["replicas"].int() > workload::replicas(target) || !workload::is_observed(live);
    deletes_claims_when_scaled(target) && !deletes_claims_when_scaled(live) && may_be_scaling_down
}

pub(crate) fn claims_are_deleted_by(path: &Path, live: &Value, target: &Value) -> bool {
    if path.is_under("spec.persistentVolumeClaimRetentionPolicy") {
        return dooms_leaving_claims(live, target);
    }
    is_removed_by(path, live, target) && (deletes_claims_when_scaled(live) || deletes_claims_when_scaled(target))
}

/// Whether a new StatefulSet would remove a pod that it adopts from the old one. With two replicas, it would remove
/// `db-2`.
pub(crate) fn would_remove_adopted(set: &Value, pods: &[Object]) -> bool {
    let mut ordinals = pods
        .iter()
        .filter_map(|pod| pod.name().rsplit('-').next()?.parse::<i64>().ok());
    Id::of(set).is(&["StatefulSet"]) && ordinals.any(|ordinal| ordinal >= end_ordinal(set))
}
