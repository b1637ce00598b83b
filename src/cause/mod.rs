//! Why the operator has not acted. Each cause has a file, and `diagnose.rs` lists them in the order of a report.
//!
//! A cause is stated only on evidence, which it quotes. It is no finding, and does not set the exit status.

mod blocked_by_pod;
mod churn;
mod complaints;
pub(crate) mod diagnose;
pub(crate) mod diagnosis;
mod inquiry;
pub(crate) mod memory;
mod not_served;
mod operator_down;
mod operator_forbidden;
mod reconcile_error;
mod rollout_stuck;
#[cfg(test)]
mod tests;
mod timeline;
mod two_operators;
mod update_loop;
mod write_refused;
