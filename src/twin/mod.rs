//! Twins: what an operator builds for a copy of a resource on an empty cluster.
//!
//! This decides what to copy, how to keep pods from running, which values are unstable and what to clean up.
//! `engine/twin/` carries that out, and `source/twin/` compares the result with the live children.

mod built;
pub(crate) mod copy;
pub(crate) mod family;
pub(crate) mod fields;
pub(crate) mod gather;
pub(crate) mod guard;
pub(crate) mod hazards;
pub(crate) mod inputs;
pub(crate) mod ledger;
pub(crate) mod moves;
pub(crate) mod stability;
pub(crate) mod stand_in;
pub(crate) mod status;

pub(crate) use self::built::Twin;
