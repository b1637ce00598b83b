//! Decides what may be repaired, and works out the steps that do it. Nothing here does I/O.

pub(crate) mod assessment;
pub(crate) mod bodies;
mod child_steps;
pub(crate) mod consequences;
pub(crate) mod dependencies;
pub(crate) mod flags;
pub(crate) mod hand_back;
pub(crate) mod left;
pub(crate) mod nudge;
pub(crate) mod offer;
pub(crate) mod plan;
pub(crate) mod policy;
pub(crate) mod recheck;
pub(crate) mod record;
mod removal_steps;
pub(crate) mod repeats;
pub(crate) mod resource_steps;
pub(crate) mod reversal;
pub(crate) mod side_by_side;
pub(crate) mod step;
pub(crate) mod task;
#[cfg(test)]
mod tests;
pub(crate) mod undo;
pub(crate) mod write;
