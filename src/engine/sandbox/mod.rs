//! Runs operators in sandboxes on this machine. The cluster being checked is only read.

mod containers;
pub(crate) mod driver;
mod etcd;
mod fresh;
pub(crate) mod host;
mod inputs;
pub(crate) mod plan;
mod probe;
mod programs;
mod replay;
mod replay_plan;
mod run;
mod session;
mod settle;
pub(crate) mod twin;
