//! The operator is well, and does not see this resource.
//!
//! Example: its `WATCH_NAMESPACE` is `ops`, and the resource is in `shop`.

use derive_more::Display;

use super::complaints::Complaint;
use super::diagnosis::{Cause, CauseType};
use super::inquiry::Inquiry;
use super::operator_down::is_running;
use crate::object::{Explanation, Id, Json};

/// An operator has this many seconds to get to a new resource.
const GRACE: i64 = 60;

#[derive(Debug, Display)]
enum NotServed {
    #[display("The operator does not watch namespace {namespace}: {operator} has {setting} set to {watched}")]
    NotWatched {
        namespace: String,
        operator: Id,
        setting: String,
        watched: String,
    },
    #[display("The operator does not serve namespace {_0}: the role of {_1} is not bound there")]
    NoRights(String, Id),
    #[display("The operator has never touched this resource: {_0} is running, and has written no status and no child")]
    NeverTouched(Id),
}

impl Explanation for NotServed {}

#[derive(Debug, Display)]
enum MakeItSeen {
    #[display("Make the operator watch this namespace, or move the resource to one that it watches")]
    WatchNamespace,
    #[display("See which namespaces, labels or class the operator selects resources by")]
    CheckSelection,
}

impl Explanation for MakeItSeen {}

pub(super) fn find(inquiry: &Inquiry, complaints: &[Complaint]) -> Vec<Cause> {
    let cause = if inquiry.serving.is_empty() {
        out_of_reach(inquiry)
    } else if complaints.is_empty() {
        never_touched(inquiry)
    } else {
        None
    };
    Vec::from_iter(cause)
}

/// A resource that is being kept up to date has an operator somewhere, whatever the settings seem to say.
fn out_of_reach(inquiry: &Inquiry) -> Option<Cause> {
    let install = inquiry
        .operators
        .installs
        .iter()
        .min_by_key(|install| !is_running(install))
        .filter(|_| inquiry.lags() || has_no_trace(inquiry))?;
    let namespace = inquiry.resource.namespace().to_owned();
    let operator = install.id().clone();
    let message = match install.watched.as_ref().filter(|_| !install.watches(&namespace)) {
        Some(watched) => NotServed::NotWatched {
            namespace,
            operator,
            setting: watched.setting.clone(),
            watched: watched.namespaces.join(","),
        },
        None => NotServed::NoRights(namespace, operator),
    };
    Some(Cause::new(
        CauseType::NotServed,
        Some(install.id()),
        message,
        MakeItSeen::WatchNamespace,
    ))
}

fn has_no_trace(inquiry: &Inquiry) -> bool {
    inquiry.resource["status"].is_all_blank()
        && inquiry
            .subject
            .children
            .iter()
            .all(|child| inquiry.store.peek(child).is_none())
}

fn never_touched(inquiry: &Inquiry) -> Option<Cause> {
    let (install, logs) = inquiry.serving.iter().find(|(install, _)| is_running(install))?;
    let is_old = inquiry.seconds_since(inquiry.resource.created()?) > GRACE;
    let is_in_log = logs.iter().any(|log| !log.about(inquiry.resource.id()).is_empty());
    let message = NotServed::NeverTouched(install.id().clone());
    (inquiry.is_untouched && is_old && !is_in_log).then(|| {
        Cause::new(
            CauseType::NotServed,
            Some(install.id()),
            message,
            MakeItSeen::CheckSelection,
        )
    })
}
