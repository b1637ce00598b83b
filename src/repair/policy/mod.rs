//! All of the repair policy. The only way in is [`decide`].

mod advice;
mod causes;
mod child;
mod decide;
mod evidence;
mod fix;
mod idle;
mod members;
mod moving;
mod removal;
mod resource;
mod rights;
#[cfg(test)]
mod tests;
mod undo;

pub(crate) use self::decide::{Proposal, decide};
pub(crate) use self::fix::{Fix, Gate, Refusal, Repair, Risk, only_value};
pub(crate) use self::undo::SinceRepair;
