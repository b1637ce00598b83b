//! A child is rewritten again and again, and nothing changes.
//!
//! Example: the operator puts the time into an annotation, and that write makes it reconcile again.

use derive_more::Display;
use jiff::Timestamp;

use super::churn::{flips_of, is_looping};
use super::complaints::Complaint;
use super::diagnosis::{Cause, CauseType, clock};
use super::inquiry::{Inquiry, last_write};
use crate::object::{Explanation, Object};

#[derive(Debug, Display)]
#[display("{child} is rewritten again and again: it is at generation {writes} and the resource at {edits}, and {manager} last wrote it at {}", clock(*last))]
struct IsRewritten {
    child: String,
    writes: i64,
    edits: i64,
    manager: String,
    last: Timestamp,
}

impl Explanation for IsRewritten {}

#[derive(Debug, Display)]
#[display("See which field the operator and the server or a webhook disagree on: kubectl get {_0} --watch -o yaml")]
struct WatchIt(String);

impl Explanation for WatchIt {}

pub(super) fn find(inquiry: &Inquiry, _: &[Complaint]) -> Vec<Cause> {
    inquiry
        .subject
        .workloads
        .iter()
        .filter_map(|object| cause(inquiry, object))
        .collect()
}

fn cause(inquiry: &Inquiry, object: &Object) -> Option<Cause> {
    let edits = inquiry.resource.generation();
    let writes = object.generation();
    let last = last_write(object)?;
    let now = Some(inquiry.now);
    if !is_looping(object, inquiry.resource, now) || flips_of(object, inquiry.resource, now, inquiry.store).is_some() {
        return None;
    }
    let writer = object
        .managed_fields()
        .iter()
        .find(|entry| entry.time == Some(last) && !entry.is_on_status())?;
    let child = object.id().within(inquiry.resource.namespace());
    let message = IsRewritten {
        child,
        writes,
        edits,
        manager: writer.manager.clone(),
        last,
    };
    Some(Cause::new(
        CauseType::UpdateLoop,
        Some(object.id()),
        message,
        WatchIt(object.id().for_kubectl()),
    ))
}
