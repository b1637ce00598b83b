//! Decides whether a resource is worth a diagnosis, gathers the evidence, and asks each cause in turn.

use derive_more::Display;
use jiff::Timestamp;

use super::churn::{flips_of, is_looping};
use super::complaints::{self, Complaint};
use super::diagnosis::{Cause, CauseType, Diagnosis};
use super::inquiry::Inquiry;
pub(crate) use super::inquiry::Subject;
use super::memory::Memory;
use super::{
    blocked_by_pod, not_served, operator_down, operator_forbidden, reconcile_error, rollout_stuck, timeline,
    two_operators, update_loop, write_refused,
};
use crate::convention::health::{self, Health};
use crate::convention::spec_edits;
use crate::object::store::Store;
use crate::object::unread::{Unchecked, Unread};
use crate::object::{Explanation, Id, Json, Object, release};
use crate::operator::install::{Install, Operators};
use crate::operator::rights::Account;
use crate::schema::progress;

/// How a run looks for causes.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub memory: &'a Memory,
    /// Whether the user named resources, which are then diagnosed even if nothing seems wrong.
    pub are_named: bool,
    /// The time on the server's clock. Files have none.
    pub now: Option<Timestamp>,
}

type Finder = fn(&Inquiry, &[Complaint]) -> Vec<Cause>;

/// Every cause but the last resort, in the order of a report.
const CAUSES: [Finder; 8] = [
    operator_down::find,
    operator_forbidden::find,
    not_served::find,
    two_operators::find,
    write_refused::find,
    blocked_by_pod::find,
    rollout_stuck::find,
    update_loop::find,
];

#[derive(Debug, Display)]
enum OperatorRemark {
    #[display("its operator, {_0}, is running and has seen this spec, so what differs is probably ignored")]
    HasSeenSpec(Id),
    #[display("its operator, {_0}, is running, and nothing shows why it has not acted")]
    IsRunning(Id),
    #[display("its operator, {_0}, is running; its log could not be read, and may hold the cause")]
    LogUnread(Id),
    #[display("of the installs of its operator, {_0} is running and {_1} is not")]
    PartlyDown(Id, Id),
    #[display(
        "no workload has a role for this kind, so its operator is not installed, runs outside the cluster, or is an administrator"
    )]
    NotFound,
    #[display(
        "no workload runs as {_0}, which has the operator's rights, so the operator was removed or runs outside the cluster"
    )]
    NoWorkload(Account),
    #[display("its operator is one of {_0}, which share its rights")]
    Undecided(String),
}

impl Explanation for OperatorRemark {}

pub(crate) fn diagnose(subject: &Subject, search: Search, store: &Store) -> Diagnosis {
    let resource = subject.resource;
    if release::is_release(resource.id()) {
        return Diagnosis::default();
    }
    let is_untouched = is_untouched(subject, search, store);
    let has_symptom = subject.has_drift
        || is_untouched
        || health::of(resource) > Some(Health::Healthy)
        || subject.workloads.iter().any(|workload| {
            progress::obstacle(workload).is_some()
                || is_looping(workload, resource, search.now)
                || flips_of(workload, resource, search.now, store).is_some()
        });
    if !has_symptom && !search.are_named {
        return Diagnosis::default();
    }
    let operators = search.memory.operators(resource.id(), store);
    let warnings = search.memory.warnings(resource.namespace(), store);
    let installs = operators
        .installs
        .iter()
        .filter(|install| operators.may_serve(install, resource.id()));
    let logs: Vec<_> = installs
        .map(|install| (install, search.memory.logs(install, store)))
        .collect();
    let inquiry = Inquiry {
        subject,
        resource,
        store,
        operators: &operators,
        serving: logs
            .iter()
            .map(|(install, logs)| (*install, logs.as_deref().unwrap_or_default()))
            .collect(),
        lacks_log: logs.iter().any(|(_, logs)| logs.is_err()),
        warnings: warnings.as_ref().as_ref().ok(),
        has_symptom,
        is_untouched,
        now: search.now.unwrap_or_else(|| latest_time(subject, &operators)),
    };
    let mut diagnosis = conclude(&inquiry);
    if has_symptom && !store.is_from_files() {
        let failures = logs.iter().filter_map(|(install, logs)| {
            Some((format!("the log of {}", install.id()), logs.as_ref().as_ref().err()?))
        });
        let failures = failures.chain(warnings.as_ref().as_ref().err().map(|why| ("Events".into(), why)));
        diagnosis.unread = failures
            .map(|(what, why)| Unchecked::described(what, why.clone()))
            .chain(operators.unread.clone())
            .collect();
        diagnosis.unread.retain(|unread| !matches!(unread.why, Unread::Pending));
    }
    diagnosis
}

fn conclude(inquiry: &Inquiry) -> Diagnosis {
    let complaints = complaints::current(inquiry);
    let mut causes: Vec<Cause> = CAUSES.iter().flat_map(|find| find(inquiry, &complaints)).collect();
    // An operator that is down or forbidden has not touched the resource for that reason.
    if causes
        .iter()
        .any(|cause| matches!(cause.kind, CauseType::OperatorDown | CauseType::OperatorForbidden))
    {
        causes.retain(|cause| cause.kind != CauseType::NotServed);
    }
    if causes.is_empty() {
        causes.extend(reconcile_error::find(inquiry, &complaints));
    }
    let running = inquiry
        .serving
        .iter()
        .map(|(install, _)| *install)
        .min_by_key(|install| !operator_down::is_running(install));
    let only = inquiry
        .operators
        .installs
        .first()
        .filter(|_| inquiry.operators.installs.len() == 1);
    let operator = running.or(only).map(|install| install.id().clone());
    let is_worth_telling = !causes.is_empty() || (inquiry.has_symptom && operator.is_some());
    Diagnosis {
        operator,
        timeline: if is_worth_telling {
            timeline::of(inquiry)
        } else {
            Vec::new()
        },
        remark: if causes.is_empty() {
            remark(inquiry).map(Into::into)
        } else {
            None
        },
        causes,
        unread: Vec::new(),
    }
}

fn remark(inquiry: &Inquiry) -> Option<OperatorRemark> {
    let operators = inquiry.operators;
    if !inquiry.subject.has_drift && !inquiry.lags() {
        return None;
    }
    let installs = inquiry.serving.iter().map(|(install, _)| *install);
    let (running, stopped): (Vec<&Install>, Vec<&Install>) =
        installs.partition(|install| operator_down::is_running(install));
    if let Some(id) = running.first().map(|install| install.id().clone()) {
        return match stopped.first() {
            Some(other) => Some(OperatorRemark::PartlyDown(id, other.id().clone())),
            None if inquiry.lacks_log => Some(OperatorRemark::LogUnread(id)),
            // The report goes on to say what the status says.
            None if health::of(inquiry.resource) > Some(Health::Healthy) => None,
            None if inquiry.is_settled() && spec_edits::has_been_edited(inquiry.resource) => {
                Some(OperatorRemark::HasSeenSpec(id))
            }
            None => Some(OperatorRemark::IsRunning(id)),
        };
    }
    if !operators.undecided.is_empty() {
        return Some(OperatorRemark::Undecided(
            operators
                .undecided
                .iter()
                .map(Id::to_string)
                .collect::<Vec<_>>()
                .join(" and "),
        ));
    }
    let has_seen_roles = operators.rights.as_ref().is_some_and(|rights| rights.has_roles);
    let could_see_it = if inquiry.store.is_from_files() {
        has_seen_roles
    } else {
        operators.unread.is_empty()
    };
    let has_searched = could_see_it && operators.installs.is_empty();
    match operators.accounts.first() {
        Some(account) if has_searched => Some(OperatorRemark::NoWorkload(account.clone())),
        _ => (has_searched && inquiry.lags()).then_some(OperatorRemark::NotFound),
    }
}

/// Whether the resource has no trace of an operator, though resources of its kind have a status.
fn is_untouched(subject: &Subject, search: Search, store: &Store) -> bool {
    let resource = subject.resource;
    let id = resource.id();
    let may_have_status = store.is_from_files()
        || store
            .catalog
            .find(&id.api_version, &id.kind)
            .is_some_and(|kind| kind.has_status);
    let has_trace = !resource["status"].is_all_blank()
        || !resource.finalizers().is_empty()
        || subject.children.iter().any(|child| store.has_seen(child));
    if has_trace || !may_have_status {
        return false;
    }
    // An operator may ignore a whole namespace. Other namespaces cost a list, so there must be a reason to look there.
    let looks_everywhere = search.are_named || subject.has_drift || store.is_from_files();
    let statuses = search
        .memory
        .statuses(id, if looks_everywhere { "" } else { &id.namespace }, store);
    // A kind that only configures something, such as a ServiceMonitor, may have a status that nobody writes.
    if subject.is_childless {
        return statuses.written >= statuses.blank.max(1);
    }
    let schema = store.schema(&id.api_version, &id.kind).found();
    statuses.written > 0 || schema.is_some_and(|schema| !schema["properties"]["status"]["properties"].is_blank())
}

/// Files stop the clock, so their present is the last write that they record.
fn latest_time(subject: &Subject, operators: &Operators) -> Timestamp {
    let of_operators = operators
        .installs
        .iter()
        .flat_map(|install| install.leases.iter().chain(&install.pods));
    let objects = of_operators.chain(subject.workloads).chain([subject.resource]);
    objects.flat_map(times_in).max().unwrap_or_default()
}

fn times_in(object: &Object) -> impl Iterator<Item = Timestamp> {
    object
        .managed_fields()
        .iter()
        .filter_map(|entry| entry.time)
        .chain(object.created())
        .chain(object["spec"]["renewTime"].time())
}
