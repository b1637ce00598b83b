//! Finds a resource's children, and tells who wrote them.

pub(crate) mod builder;
pub(crate) mod dependents;
pub(crate) mod index;
pub(crate) mod inventory;
pub(crate) mod links;
pub(crate) mod operator;
mod owners;
pub(crate) mod reach;
mod search;
mod unlinked;
pub(crate) mod writers;
