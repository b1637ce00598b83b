//! Tells from one reading of a workload that it is being written again and again.

use jiff::Timestamp;

use super::inquiry::last_write;
use crate::object::Object;
use crate::object::store::Store;
use crate::schema::workload;

/// A child that was last written longer ago than this many seconds is not being rewritten any more.
const RECENTLY: i64 = 300;
/// How many more writes than its resource a child needs, to be looked at and to be called a loop.
const CHURN: i64 = 5;
const LOOP: i64 = 50;
/// Upgrades, restarts and scaling add up over a long life, but not to one write in this many seconds.
const INTERVAL: i64 = 3600;
/// A template must have come back this often, beyond what changes of the spec explain.
const FLIPS: i64 = 4;

/// Whether a workload has been written far more often than its resource, and is still being written. An autoscaler's
/// writes count as generations too. With no `now`, any last write is recent.
fn is_churning(object: &Object, resource: &Object, now: Option<Timestamp>) -> bool {
    if object.generation() < resource.generation().saturating_add(CHURN) || workload::rollout(object).is_none() {
        return false;
    }
    let is_scaled = object.managed_fields().iter().any(|entry| entry.subresource == "scale");
    let is_recent =
        last_write(object).is_some_and(|last| now.is_none_or(|now| now.as_second() - last.as_second() < RECENTLY));
    !is_scaled && is_recent
}

/// Whether a workload that is churning has been written too often for any ordinary reason.
pub(super) fn is_looping(object: &Object, resource: &Object, now: Option<Timestamp>) -> bool {
    let writes = object.generation();
    if writes < LOOP.max(resource.generation().saturating_mul(10)) {
        return false;
    }
    let life = last_write(object)
        .zip(object.created())
        .map(|(last, created)| last.as_second() - created.as_second());
    life.is_some_and(|life| writes.saturating_mul(INTERVAL) > life) && is_churning(object, resource, now)
}

/// A template that comes back takes its old revision, and gives it a new number. So the numbers that are missing
/// between the two newest revisions and the third count the flips.
pub(super) fn flips_of(object: &Object, resource: &Object, now: Option<Timestamp>, store: &Store) -> Option<i64> {
    if !is_churning(object, resource, now)
        || object["spec"]["revisionHistoryLimit"]
            .as_i64()
            .is_some_and(|limit| limit < 2)
    {
        return None;
    }
    let revisions = workload::revisions(object, store);
    let (second, _) = revisions.get(1)?;
    let flips = second - revisions.get(2).map_or(0, |(third, _)| *third) - 1;
    let edits = resource.generation().saturating_sub(1);
    (flips >= edits.saturating_add(FLIPS)).then_some(flips)
}
