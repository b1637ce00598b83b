//! Finds a resource's children, and tells who wrote them.

pub(crate) mod builder;
pub(crate) mod dependents;
pub(crate) mod index;
pub(crate) mod inventory;
pub(crate) mod links;
pub(crate) mod operator;
pub(crate) mod reach;
pub(crate) mod writers;
