//! Every reason why a difference is not drift, or is only suspected. `list.rs` has their order.

mod accepted;
mod harmless;
mod history;
pub(super) mod list;
mod mutators;
pub(crate) mod reasons;
pub(crate) mod scaling;
mod source;
mod spelling;
pub(super) mod trial;
mod withheld;
mod writers;
