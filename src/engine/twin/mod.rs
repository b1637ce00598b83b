//! Builds twins on a scratch cluster. The cluster being checked is only read, and only in `plan.rs` and `vet.rs`.

mod build;
mod clean;
mod confine;
pub(super) mod kubelet;
pub(crate) mod plan;
pub(crate) mod read;
pub(crate) mod run;
mod session;
pub(crate) mod vet;
