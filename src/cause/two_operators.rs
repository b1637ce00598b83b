//! Two workloads reconcile the resource, or a child flips between two templates.
//!
//! Example: a cluster-wide operator was installed beside a namespaced one, and each writes its own default image.

use derive_more::Display;

use super::churn::flips_of;
use super::complaints::Complaint;
use super::diagnosis::{Cause, CauseType};
use super::inquiry::Inquiry;
use super::operator_down::is_running;
use crate::convention::{refusals, spec_edits};
use crate::object::{Explanation, Json};
use crate::operator::install::{Install, is_held_by};
use crate::operator::log::Log;

/// Both must have worked on the resource within this many seconds.
const RECENTLY: i64 = 3600;

#[derive(Debug, Display)]
enum Fight {
    #[display("Two operators reconcile this resource: {_0}; their logs end with the same work on it")]
    InLogs(String),
    #[display(
        "Two operators reconcile this resource: {_0}; {_1} has gone back and forth between two templates {_2} times"
    )]
    OverChild(String, String, i64),
    #[display("Two writers disagree: {_0} has gone back and forth between two templates {_1} times")]
    UnknownWriters(String, i64),
}

impl Explanation for Fight {}

#[derive(Debug, Display)]
enum EndFight {
    #[display("Remove one of them, or limit the namespaces that each watches")]
    RemoveOne,
    #[display(
        "Find the other writer, such as a second operator or a GitOps tool: kubectl get {_0} --show-managed-fields -o yaml"
    )]
    FindWriter(String),
}

impl Explanation for EndFight {}

/// Two installs may split the resources between them by a label, so it is not enough that both could see this one.
pub(super) fn find(inquiry: &Inquiry, _: &[Complaint]) -> Vec<Cause> {
    let active: Vec<&(&Install, &[Log])> = inquiry
        .serving
        .iter()
        .filter(|(install, _)| is_running(install) && !is_on_standby(inquiry, install))
        .collect();
    let names: Vec<String> = active
        .iter()
        .map(|(install, _)| format!("{} ({})", install.id(), install.container()["image"].text()))
        .collect();
    let names = inquiry.quote(&names.join(" and "));
    let flipping = inquiry.subject.workloads.iter().find_map(|object| {
        Some((
            object,
            flips_of(object, inquiry.resource, Some(inquiry.now), inquiry.store)?,
        ))
    });
    let last_words: Vec<&str> = active
        .iter()
        .filter_map(|(_, logs)| last_word(inquiry, logs.last()?))
        .collect();
    // An install that leaves the resource to the other says something else of it, and meets no conflict.
    let do_the_same = last_words
        .windows(2)
        .any(|pair| pair[0] == pair[1] || pair.iter().all(|said| refusals::is_conflict(said)));
    let child = flipping.map(|(object, _)| object.id());
    let place = child
        .map(|id| id.within(inquiry.resource.namespace()))
        .unwrap_or_default();
    let (message, next) = match flipping {
        Some((_, flips)) if active.len() > 1 => (Fight::OverChild(names, place, flips), EndFight::RemoveOne),
        Some((object, flips)) => (
            Fight::UnknownWriters(place, flips),
            EndFight::FindWriter(object.id().for_kubectl()),
        ),
        None if do_the_same => (Fight::InLogs(names), EndFight::RemoveOne),
        None => return Vec::new(),
    };
    vec![Cause::new(CauseType::TwoOperators, child, message, next)]
}

/// The log's last message about the resource, if that is recent and about the present spec.
fn last_word<'a>(inquiry: &Inquiry, log: &'a Log) -> Option<&'a str> {
    let line = log.about(inquiry.resource.id()).pop()?;
    let is_recent = inquiry.seconds_since(line.time?) < RECENTLY;
    (is_recent && line.time >= spec_edits::last_edit(inquiry.resource)).then_some(&line.message)
}

/// Two workloads in one namespace may share a Lease, and then only its holder works.
fn is_on_standby(inquiry: &Inquiry, install: &Install) -> bool {
    let leads = |one: &Install| {
        one.leases
            .iter()
            .any(|lease| one.pods.iter().any(|pod| is_held_by(lease, pod)))
    };
    !leads(install)
        && inquiry
            .serving
            .iter()
            .any(|(other, _)| other.id().namespace == install.id().namespace && leads(other))
}
