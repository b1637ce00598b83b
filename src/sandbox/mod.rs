//! The sandbox: a throwaway control plane and an operator's own image, in containers that have only loopback.
//!
//! This decides what to run, what to load, and when the operator has finished. `engine/sandbox/` carries that out.

pub(crate) mod audit;
pub(crate) mod choose;
pub(crate) mod container;
pub(crate) mod engine_facts;
pub(crate) mod failure;
pub(crate) mod images;
pub(crate) mod installation;
pub(crate) mod keys;
mod kinds;
pub(crate) mod network;
pub(crate) mod plane;
pub(crate) mod pod;
pub(crate) mod probe;
pub(crate) mod reads;
mod roles;
pub(crate) mod scheduling;
pub(crate) mod secrets;
pub(crate) mod setup;
pub(crate) mod storage;
#[cfg(test)]
mod tests;
pub(crate) mod updates;
pub(crate) mod upgrade;
pub(crate) mod waiting;
mod webhooks;
mod workload;
