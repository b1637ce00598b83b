//! Two workloads reconcile the resource, or a child flips between two templates.
//!
//! Example: a cluster-wide operator was installed beside a namespaced one, and each writes its own default image.

use derive_more::Display;

use super::churn::flips_of;
use super::complaints::Complaint;
use super::diagnosis::{Cause, CauseType};
use super::inquiry::Inquiry;
use super::operator_down::is_running;
use crate::convention::{installs, spec_edits};
use crate::object::{Explanation, Json};
use crate::operator::install::{Install, is_held_by};
use crate::operator::log::Log;

/// Both must have worked on the resource within this many seconds.
const RECENTLY: i64 = 3600;

#[derive(Debug, Display)]
enum Fight {
    #[display("Two operators reconcile this resource: {_0}; the log of each names it")]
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
    let flipping = inquiry
        .subject
        .workloads
        .iter()
        .find_map(|object| Some((object, flips_of(inquiry, object)?)));
    let witnesses = active
        .iter()
        .filter(|(_, logs)| logs.iter().any(|log| shows_work(inquiry, log)));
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
        None if witnesses.count() > 1 => (Fight::InLogs(names), EndFight::RemoveOne),
        None => return Vec::new(),
    };
    vec![Cause::new(CauseType::TwoOperators, child, message, next)]
}

/// Whether the log's last line about the resource is recent, and does not leave the resource to another operator.
fn shows_work(inquiry: &Inquiry, log: &Log) -> bool {
    let Some(line) = log.about(inquiry.resource.id()).pop() else {
        return false;
    };
    let is_recent = line.time.is_some_and(|time| inquiry.seconds_since(time) < RECENTLY);
    is_recent && line.time >= spec_edits::last_edit(inquiry.resource) && !installs::passes_over(&line.message)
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
