//! The only user of `kube` and the network.

mod batch;
mod client;
pub(crate) mod config;
mod connect;
mod connector;
mod discovery;
mod failure;
mod fill;
mod kuberc;
mod login;
mod plugin;
mod proxy;
mod read;
mod request;
mod retry;
mod slots;
pub(crate) mod terminal;
mod write;

pub(crate) use self::batch::Batching;
pub(crate) use self::connect::Cluster;
pub(crate) use self::failure::Failure;
pub(crate) use self::retry::RetryBudget;
pub(crate) use self::write::{Accepted, Mode};
