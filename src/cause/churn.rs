//! Tells from one reading of a workload that it is being written again and again.

use jiff::Timestamp;

use super::inquiry::{Inquiry, last_write};
use crate::object::Object;
use crate::schema::workload;

/// A child that was last written longer ago than this many seconds is not being rewritten any more.
const RECENTLY: i64 = 300;
/// How many more writes than its resource a child needs, to be looked at and to be called a loop.
const CHURN: i64 = 5;
pub(super) const LOOP: i64 = 50;
/// Upgrades, restarts and scaling add up over a long life, but not to one write in this many seconds.
pub(super) const INTERVAL: i64 = 3600;
/// A template must have come back this often, beyond what changes of the spec explain.
const FLIPS: i64 = 4;

/// Whether a workload has been written far more often than its resource, and is still being written. An autoscaler's
/// writes count as generations too. With no `now`, any last write is recent.
pub(super) fn is_churning(object: &Object, resource: &Object, now: Option<Timestamp>) -> bool {
    if workload::rollout(object).is_none() || object.generation() < resource.generation().saturating_add(CHURN) {
        return false;
    }
    let Some((last, created)) = last_write(object).zip(object.created()) else {
        return false;
    };
    let is_scaled = object.managed_fields().iter().any(|entry| entry.subresource == "scale");
    let is_frequent = object.generation().saturating_mul(INTERVAL) > last.as_second() - created.as_second();
    let is_recent = now.is_none_or(|now| now.as_second() - last.as_second() < RECENTLY);
    !is_scaled && is_recent && (is_frequent || object.generation() > LOOP)
}

/// A template that comes back takes its old revision, and gives it a new number. So the numbers that are missing
/// between the two newest revisions and the third count the flips.
pub(super) fn flips_of(inquiry: &Inquiry, object: &Object) -> Option<i64> {
    if !is_churning(object, inquiry.resource, Some(inquiry.now))
        || object["spec"]["revisionHistoryLimit"]
            .as_i64()
            .is_some_and(|limit| limit < 2)
    {
        return None;
    }
    let revisions = workload::revisions(object, inquiry.store);
    let (second, _) = revisions.get(1)?;
    let flips = second - revisions.get(2).map_or(0, |(third, _)| *third) - 1;
    (flips >= FLIPS + inquiry.resource.generation() - 1).then_some(flips)
}
