//! Names the kind and the cause of a difference, going by who wrote the live value.

use std::fmt;
use std::time::Duration;

use derive_more::Display;
use jiff::Timestamp;

use crate::children::writers::{Role, Writer};
use crate::expected::child::Extent;
use crate::expected::difference::Mismatch;
use crate::expected::excuse::Case;
use crate::expected::grounds::Grounds;
use crate::object::managed_fields::Entry;
use crate::object::{Explanation, time};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DriftKind {
    Changed,
    /// A person added the field.
    Added,
    /// The operator wrote the field, which is no longer desired.
    Leftover,
    /// A person wrote the field, and no desired value is known.
    Edited,
}

/// Why a field has drifted, as far as the evidence goes and no further.
#[derive(Clone, Debug, Display)]
pub(crate) enum Cause {
    /// The operator wrote the live value, and the resource now asks for another.
    #[display("the operator did not follow")]
    NotFollowed,
    /// The operator wrote the live value, and the desired one depends on no spec field.
    #[display("the operator wrote something other than the {_0} says")]
    OperatorDiffers(&'static str),
    #[display("changed by {_0}")]
    ChangedByHand(HandWrite),
    #[display("added by {_0}")]
    AddedByHand(HandWrite),
    #[display("written by {_0}")]
    WrittenByHand(HandWrite),
    #[display("changed by {_0}")]
    ChangedByController(String),
    #[display("added by {_0}")]
    AddedByUnknown(String),
    #[display("removed, or never written")]
    Absent,
    #[display("the order matters here, and a reorder records no writer")]
    Reordered,
    #[display("no writer is recorded")]
    Unattributed,
}

impl Explanation for Cause {}

/// A person's write. The time is that of the manager's last write, since managedFields has no time for each field.
#[derive(Clone, Debug)]
pub(crate) struct HandWrite {
    manager: String,
    last_wrote: Option<Duration>,
}

impl HandWrite {
    pub(crate) fn new(entry: &Entry, now: Timestamp) -> Self {
        Self {
            manager: entry.manager.clone(),
            last_wrote: entry.time.map(|then| time::since(then, now)),
        }
    }
}

impl fmt::Display for HandWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.last_wrote {
            Some(age) => write!(f, "{}, which last wrote {} ago", self.manager, time::brief(age)),
            None => f.write_str(&self.manager),
        }
    }
}

pub(super) fn of(case: &Case, grounds: &Grounds, now: Timestamp) -> (DriftKind, Cause) {
    match case.difference.mismatch {
        Mismatch::Order => (DriftKind::Changed, Cause::Reordered),
        Mismatch::Extra => of_extra_field(case, grounds, now),
        Mismatch::Value => (DriftKind::Changed, of_other_value(case, grounds, now)),
    }
}

/// The kind and cause of a person's write to a field with no known desired value.
pub(super) fn of_edit(writer: Writer, now: Timestamp) -> (DriftKind, Cause) {
    (
        DriftKind::Edited,
        Cause::WrittenByHand(HandWrite::new(writer.entry, now)),
    )
}

/// The cause of a difference where a value is desired, and the live object has another value or none.
fn of_other_value(case: &Case, grounds: &Grounds, now: Timestamp) -> Cause {
    match case.writer {
        _ if case.is_operators_doing() => of_operator(case, grounds),
        Some(Writer {
            entry,
            role: Role::Controller,
        }) => Cause::ChangedByController(entry.manager.clone()),
        Some(writer) => Cause::ChangedByHand(HandWrite::new(writer.entry, now)),
        None if case.difference.live.is_none() => Cause::Absent,
        None => Cause::Unattributed,
    }
}

/// The kind and cause of a difference where the live object has a field that the desired object lacks.
fn of_extra_field(case: &Case, grounds: &Grounds, now: Timestamp) -> (DriftKind, Cause) {
    let is_whole = grounds.extent == Extent::Whole;
    let Some(writer) = case.writer else {
        // Scaling to zero leaves the field with no owner.
        let is_scaled_to_zero = case.is_replicas() && case.live["spec"]["replicas"] == 0;
        let kind = if is_scaled_to_zero && !is_whole {
            DriftKind::Edited
        } else {
            DriftKind::Changed
        };
        return (kind, Cause::Unattributed);
    };
    let manager = writer.entry.manager.clone();
    let may_have_replaced_something = !is_whole && !case.depends_on_spec() && !case.difference.extends_desired;
    match writer.role {
        Role::Person if may_have_replaced_something => of_edit(writer, now),
        Role::Person => (DriftKind::Added, Cause::AddedByHand(HandWrite::new(writer.entry, now))),
        Role::Controller if writer.entry.subresource == "scale" => {
            (DriftKind::Changed, Cause::ChangedByController(manager))
        }
        Role::Controller => (DriftKind::Added, Cause::AddedByUnknown(manager)),
        Role::Operator => (DriftKind::Leftover, of_operator(case, grounds)),
    }
}

fn of_operator(case: &Case, grounds: &Grounds) -> Cause {
    if case.depends_on_spec() {
        Cause::NotFollowed
    } else {
        Cause::OperatorDiffers(grounds.provenance.noun)
    }
}
