//! Whether an operator that has gone quiet has finished, or is waiting for something that the sandbox lacks.
//!
//! Example: a database's operator makes the first pod, and then calls it. No pod runs in the sandbox, so the call fails
//! and the second pod is never made.

use std::fmt::Debug;
use std::time::Duration;

use derive_more::Display;

use super::audit::Refusal;
use crate::convention::activity::{self, Activity};
use crate::object::Object;
use crate::object::text::{count, excerpt};
use crate::twin::status;

/// How far the operator has come, going by the resources' statuses and by which of the expected children exist.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    /// An earlier build has shown what to expect, and all of that is there again.
    Repeated,
    /// Every status says that all is well, and every expected child is there.
    Finished,
    /// One of those two holds, and nothing says otherwise.
    ProbablyFinished,
    UnderWay,
    NothingBuilt,
}

impl Stage {
    pub(crate) fn of<'a>(resources: impl Iterator<Item = &'a Object>, has_all_children: bool, has_built: bool) -> Self {
        let activities: Vec<Activity> = resources.map(|copy| activity::of(copy, || true)).collect();
        let is_well = activities.iter().all(|activity| *activity == Activity::Idle);
        let is_unwell = activities
            .iter()
            .any(|activity| matches!(activity, Activity::Unwell(_)));
        match (is_well, has_all_children) {
            (true, true) => Self::Finished,
            (true, false) => Self::ProbablyFinished,
            (false, _) if !has_built => Self::NothingBuilt,
            (false, true) if !is_unwell => Self::ProbablyFinished,
            (false, _) => Self::UnderWay,
        }
    }

    /// How long the whole sandbox must be quiet. Operators have been seen to rest for 2 s between two writes while
    /// their status said that all was well, for 5 s while it did not, and for 12 s between two phases.
    pub(crate) fn patience(self) -> Duration {
        Duration::from_millis(match self {
            Self::Repeated => 700,
            Self::Finished => 3_000,
            Self::ProbablyFinished => 5_000,
            Self::UnderWay => 15_000,
            Self::NothingBuilt => 20_000,
        })
    }
}

/// What was seen in the whole sandbox while the operator worked.
#[derive(Clone, Default)]
pub(crate) struct Observed {
    /// False if the operator was still writing when the time was up.
    pub is_quiet: bool,
    /// How long it took until the last change.
    pub busy_for: Duration,
    pub failed_connections: u64,
    pub refusals: Vec<Refusal>,
}

/// The texts come from the operator, and are not masked.
#[derive(Debug, Display)]
pub(crate) enum Wait {
    #[display("it was still writing when --timeout had passed")]
    StillWriting,
    #[display("the resource {_0}")]
    Status(String),
    #[display("{} to pods or to the outside failed", count(*_0 as usize, "call"))]
    Connections(u64),
    #[display("the server refused to {} {}/{}: {}", _0.verb, _0.target.plural, _0.target.name, excerpt(&_0.message))]
    Refused(Refusal),
}

/// What the operator is waiting for. The list is empty if it has finished with this resource.
pub(crate) fn waits(resource: &Object, observed: &Observed) -> Vec<Wait> {
    let mut waits = Vec::new();
    if !observed.is_quiet {
        waits.push(Wait::StillWriting);
    }
    match activity::of(resource, || true) {
        Activity::Idle => return waits,
        Activity::Silent => {}
        Activity::Unwell(_) | Activity::Unclear(_) => waits.push(Wait::Status(status::describe(resource))),
    }
    if observed.failed_connections > 0 {
        waits.push(Wait::Connections(observed.failed_connections));
    }
    let mut refusals = observed.refusals.iter();
    let own = refusals.find(|refusal| [resource.namespace(), ""].contains(&refusal.target.namespace.as_str()));
    waits.extend(own.cloned().map(Wait::Refused));
    waits
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::{name, table};
    use crate::testing::yaml;

    fn resource(status: &str) -> Object {
        Object::new(yaml(&format!("{{metadata: {{generation: 2}}, status: {status}}}")))
    }

    #[test]
    fn an_operator_has_finished_by_its_status_or_else_by_its_connections() {
        let waiting = |(status, failed_connections, is_quiet): &(&str, u64, bool)| {
            let observed = Observed {
                is_quiet: *is_quiet,
                failed_connections: *failed_connections,
                ..Observed::default()
            };
            Vec::from_iter(waits(&resource(status), &observed).iter().map(name)).join(" ")
        };
        table(
            waiting,
            [
                (("{phase: Ready}", 3, true), ""),
                (("{phase: Ready}", 0, false), "StillWriting"),
                (("{phase: Ready, observedGeneration: 1}", 0, true), "Status"),
                (("{phase: Creating}", 3, true), "Status Connections"),
                (("{}", 0, true), ""),
                (("{}", 3, true), "Connections"),
            ],
        );
    }

    #[test]
    fn the_less_is_known_the_longer_the_wait() {
        table(
            |(status, has_all): &(&str, bool)| name(&Stage::of([resource(status)].iter(), *has_all, true)),
            [
                (("{phase: Ready}", true), "Finished"),
                (("{phase: Ready}", false), "ProbablyFinished"),
                (("{}", true), "ProbablyFinished"),
                (("{}", false), "UnderWay"),
                (("{phase: Creating}", true), "UnderWay"),
            ],
        );
    }
}
