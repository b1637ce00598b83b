//! The operator has no ready pod, keeps being restarted, or has let its Lease lapse.
//!
//! Example: its only pod was OOMKilled 14 times, and is in CrashLoopBackOff.

use derive_more::Display;
use jiff::Timestamp;
use serde_json::Value;

use super::complaints::Complaint;
use super::diagnosis::{Cause, CauseType, clock};
use super::inquiry::Inquiry;
use crate::object::text::{count, shell_word};
use crate::object::{Explanation, Id, Json, Object};
use crate::operator::install::{Install, is_held_by};
use crate::operator::log::Log;
use crate::schema::{progress, workload};

/// A container that has been restarted this often, most recently within this many seconds, is only ready in between.
const RESTARTS: i64 = 3;
const RECENTLY: i64 = 300;
/// A new pod has this many seconds to become ready.
const START_UP: i64 = 30;
/// A Lease has lapsed once this many of its durations have passed, which leaves time for another pod to take over.
const LEASE_DURATIONS: i64 = 3;

#[derive(Debug, Display)]
enum Why {
    #[display("is scaled to 0")]
    ScaledToZero,
    #[display("was OOMKilled at {limit}, and has been restarted {}", count(*restarts, "time"))]
    OutOfMemory { limit: String, restarts: usize },
    #[display("exits with status {status}, and has been restarted {}{last_error}", count(*restarts, "time"))]
    Crashes {
        status: i64,
        restarts: usize,
        last_error: String,
    },
    #[display("has a pod that cannot start ({_0})")]
    CannotStart(String),
    #[display("cannot make its pod ({_0})")]
    NoPod(String),
    #[display("has no ready pod")]
    NotReady,
    #[display("has a ready pod, which no longer renews its Lease {_0}")]
    LeaseLapsed(String),
}

#[derive(Debug, Display)]
#[display("The operator is down: {operator} {why}{since}")]
struct OperatorIsDown {
    operator: Id,
    why: Why,
    since: String,
}

impl Explanation for OperatorIsDown {}

#[derive(Debug, Display)]
enum BringBack {
    #[display("Unless it was stopped on purpose, start it: kubectl scale {_0} --replicas=1")]
    ScaleUp(String),
    #[display("Raise the memory limit of its container {_0}")]
    RaiseLimit(String),
    #[display("Read why it exits: kubectl logs {_0} --previous")]
    ReadLog(String),
    #[display("See what holds it up: kubectl describe {_0}")]
    Describe(String),
    #[display("It may be hung, so restart it: kubectl rollout restart {_0}")]
    Restart(String),
}

impl Explanation for BringBack {}

pub(super) fn is_running(install: &Install) -> bool {
    workload::ready(&install.workload) > 0
}

/// Installs may split the resources between them. So while one is up, another that is down matters only if the resource
/// waits, and the one that is up has not named it.
pub(super) fn find(inquiry: &Inquiry, _: &[Complaint]) -> Vec<Cause> {
    let mut causes = Vec::new();
    for (install, logs) in &inquiry.serving {
        match why_down(inquiry, install, logs) {
            Some(why) => causes.push(cause(install, why)),
            None if inquiry.lags()
                && !logs.is_empty()
                && logs.iter().all(|log| log.about(inquiry.resource.id()).is_empty()) => {}
            None => return Vec::new(),
        }
    }
    causes
}

fn cause(install: &Install, why: Why) -> Cause {
    let container = install.container()["name"].plain();
    let next = match (&why, install.pods.first()) {
        (Why::ScaledToZero, _) => BringBack::ScaleUp(install.id().for_kubectl()),
        (Why::OutOfMemory { .. }, _) => BringBack::RaiseLimit(container),
        (Why::LeaseLapsed(_), _) => BringBack::Restart(install.id().for_kubectl()),
        (Why::Crashes { .. }, Some(pod)) => {
            BringBack::ReadLog(format!("{} -c {}", pod.id().for_kubectl(), shell_word(&container)))
        }
        (_, pod) => BringBack::Describe(pod.unwrap_or(&install.workload).id().for_kubectl()),
    };
    // A pod that keeps being restarted takes the Lease each time, and reconciles nothing.
    let renewed = install
        .leases
        .iter()
        .filter_map(renewal)
        .max()
        .filter(|_| !is_running(install) || matches!(why, Why::LeaseLapsed(_)));
    let since = renewed
        .map(|time| format!("; nothing has been reconciled since {}", clock(time)))
        .unwrap_or_default();
    Cause::new(
        CauseType::OperatorDown,
        Some(install.id()),
        OperatorIsDown {
            operator: install.id().clone(),
            why,
            since,
        },
        next,
    )
}

fn why_down(inquiry: &Inquiry, install: &Install, logs: &[Log]) -> Option<Why> {
    let object = &install.workload;
    if object["spec"]["replicas"] == 0 {
        return Some(Why::ScaledToZero);
    }
    let crashes: Vec<Why> = install
        .pods
        .iter()
        .filter_map(|pod| crash_of(inquiry, install, pod, logs))
        .collect();
    if is_running(install) && crashes.len() < install.pods.len().max(1) {
        return lapsed_lease(inquiry, install).map(|lease| Why::LeaseLapsed(lease.name().into()));
    }
    if let Some(crash) = crashes.into_iter().next() {
        Some(crash)
    } else if let Some(obstacle) = install.pods.iter().find_map(|pod| progress::explain_obstacle(pod)) {
        Some(Why::CannotStart(inquiry.quote(&obstacle)))
    } else if let Some(condition) = progress::obstacle(object).filter(|_| install.pods.is_empty()) {
        Some(Why::NoPod(inquiry.quote(condition["message"].text())))
    } else if install
        .pods
        .iter()
        .filter_map(Object::created)
        .any(|created| inquiry.seconds_since(created) < START_UP)
    {
        None
    } else {
        // A workload with no status at all, as in a manifest, shows nothing.
        object["status"].get("observedGeneration").map(|_| Why::NotReady)
    }
}

fn crash_of(inquiry: &Inquiry, install: &Install, pod: &Object, logs: &[Log]) -> Option<Why> {
    let name = &install.container()["name"];
    let status = pod["status"]["containerStatuses"]
        .items()
        .iter()
        .find(|status| status["name"] == *name)?;
    let end: &Value = status["state"]
        .get("terminated")
        .or(status["lastState"].get("terminated"))?;
    let is_recent = end["finishedAt"]
        .time()
        .is_some_and(|time| inquiry.seconds_since(time) < RECENTLY);
    let is_short_run = end["startedAt"]
        .time()
        .is_some_and(|time| inquiry.seconds_since(time) < 2 * RECENTLY);
    let is_stopped =
        status["state"]["waiting"]["reason"] == "CrashLoopBackOff" || status["state"]["terminated"].is_object();
    if !(is_stopped || (is_recent && is_short_run && status["restartCount"].int() >= RESTARTS)) {
        return None;
    }
    let restarts = usize::try_from(status["restartCount"].int()).unwrap_or_default();
    if end["reason"] == "OOMKilled" {
        let limit = install.container()["resources"]["limits"]["memory"]
            .as_str()
            .unwrap_or("the node's limit");
        return Some(Why::OutOfMemory {
            limit: limit.into(),
            restarts,
        });
    }
    let mut lines = logs
        .iter()
        .filter(|log| log.name.pod == pod.name() && (log.name.is_previous || logs.len() == 1))
        .flat_map(|log| &log.lines);
    let error = lines.rfind(|line| line.is_error);
    let last_error = error
        .map(|line| format!("; its last error was: {}", inquiry.quote(&line.message)))
        .unwrap_or_default();
    Some(Why::Crashes {
        status: end["exitCode"].int(),
        restarts,
        last_error,
    })
}

fn renewal(lease: &Object) -> Option<Timestamp> {
    lease["spec"]["renewTime"].time()
}

/// Only a Lease of a present pod counts, since an earlier release may have left one behind. A dump is taken over
/// minutes, so its Leases always look old.
fn lapsed_lease<'a>(inquiry: &Inquiry, install: &'a Install) -> Option<&'a Object> {
    let held = install
        .leases
        .iter()
        .filter(|lease| install.pods.iter().any(|pod| is_held_by(lease, pod)));
    let newest = held.max_by_key(|lease| renewal(lease))?;
    let allowed = newest["spec"]["leaseDurationSeconds"]
        .as_i64()?
        .saturating_mul(LEASE_DURATIONS);
    (!inquiry.store.is_from_files() && inquiry.seconds_since(renewal(newest)?) > allowed).then_some(newest)
}
