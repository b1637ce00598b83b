//! The errors that the operator still has with a resource, from its log, its Events and its conditions.
//!
//! Every operator logs errors that pass by themselves. An error counts only if it came after the last change of the
//! spec, and nothing shows that the operator has got past it.

use derive_more::Display;
use jiff::Timestamp;

use super::inquiry::{Inquiry, last_status_write, time_of_event};
use crate::convention::health::{self, Health};
use crate::convention::{conditions, refusals, spec_edits};
use crate::object::Json;
use crate::operator::log::Line;

/// One attempt to reconcile writes all that it has to say within this many seconds.
const ONE_ATTEMPT: i64 = 10;
/// controller-runtime never waits more seconds than this before it tries again.
const LONGEST_WAIT: i64 = 1000;

#[derive(Clone, Copy, Debug, Display, PartialEq)]
pub(super) enum Witness {
    #[display("its log")]
    Log,
    #[display("an Event")]
    Event,
    #[display("a condition")]
    Condition,
}

pub(super) struct Complaint<'a> {
    /// Not yet masked.
    pub text: &'a str,
    pub witness: Witness,
    /// Whether the operator has failed more than once.
    pub is_repeated: bool,
}

/// The newest of each witness comes first.
pub(super) fn current<'a>(inquiry: &'a Inquiry) -> Vec<Complaint<'a>> {
    let mut found = Vec::new();
    for (_, logs) in &inquiry.serving {
        let lines: Vec<&Line> = logs.iter().flat_map(|log| log.about(inquiry.resource.id())).collect();
        found.extend(in_log(inquiry, &lines));
    }
    for event in inquiry.warnings_about(inquiry.resource).into_iter().rev() {
        let text = event["message"].text();
        let count = event["count"].int().max(event["series"]["count"].int());
        let last = time_of_event(event);
        let interval = seconds_between(event["firstTimestamp"].time(), last) / (count - 1).max(1);
        // Operators also warn of deprecated fields and failed backups, while they reconcile as they should.
        let is_failure = health::of_phase(event["reason"].text()) == Some(Health::Failing) && !inquiry.is_settled();
        let is_refusal = refusals::refusal(text).is_some() || refusals::forbidden(text).is_some();
        if (is_failure || is_refusal) && !refusals::is_conflict(text) && is_current(inquiry, last, interval) {
            found.push(Complaint {
                text,
                witness: Witness::Event,
                is_repeated: count > 1,
            });
        }
    }
    let failing = conditions::current(inquiry.resource)
        .iter()
        .filter(|condition| health::of_condition(condition) == Some(Health::Failing));
    found.extend(failing.map(|condition| Complaint {
        text: condition["message"].text(),
        witness: Witness::Condition,
        is_repeated: true,
    }));
    found
}

/// The errors of the last attempt that failed.
fn in_log<'a>(inquiry: &Inquiry, lines: &[&'a Line]) -> Vec<Complaint<'a>> {
    let edit = spec_edits::last_edit(inquiry.resource);
    let errors = lines
        .iter()
        .copied()
        .filter(|line| line.is_error && !refusals::is_conflict(&line.message));
    let errors: Vec<&Line> = errors.filter(|line| line.time.is_none() || line.time >= edit).collect();
    let [.., last] = errors[..] else { return Vec::new() };
    let mut intervals = errors
        .iter()
        .rev()
        .map(|before| seconds_between(before.time, last.time));
    let interval = intervals
        .find(|interval| *interval > 1)
        .filter(|_| errors.len() > 2)
        .unwrap_or(0);
    let has_moved_on = lines
        .last()
        .is_some_and(|newest| seconds_between(last.time, newest.time) > ONE_ATTEMPT);
    if has_moved_on || !is_current(inquiry, last.time, interval) {
        return Vec::new();
    }
    let attempt = errors
        .iter()
        .rev()
        .take(3)
        .filter(|line| seconds_between(line.time, last.time) <= ONE_ATTEMPT);
    attempt
        .map(|line| Complaint {
            text: &line.message,
            witness: Witness::Log,
            is_repeated: errors.len() > 1,
        })
        .collect()
}

/// `interval` is the time between the last two failures, which operators double at each try. Once the next try is
/// overdue, an error counts only if something is wrong, and the operator has not written a healthy status since.
fn is_current(inquiry: &Inquiry, last: Option<Timestamp>, interval: i64) -> bool {
    let resource = inquiry.resource;
    let Some(time) = last else { return inquiry.has_symptom };
    let has_recovered = seconds_between(last, last_status_write(resource)) > ONE_ATTEMPT
        && health::of(resource) <= Some(Health::Healthy);
    let is_overdue = inquiry.seconds_since(time) > interval.saturating_mul(2).min(LONGEST_WAIT) + 3 * ONE_ATTEMPT;
    last >= spec_edits::last_edit(resource) && (!is_overdue || (inquiry.has_symptom && !has_recovered))
}

/// Zero if either time is unknown.
fn seconds_between(from: Option<Timestamp>, to: Option<Timestamp>) -> i64 {
    from.zip(to).map_or(0, |(from, to)| to.as_second() - from.as_second())
}
