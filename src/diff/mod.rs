//! Compares expected children with live children, and finds who wrote each field. This module knows how far a value is
//! trusted, but never which source gave it.

pub(crate) mod admission;
pub(crate) mod cause;
pub(crate) mod compare;
pub(crate) mod compared;
mod fields;
pub(crate) mod filters;
mod newer;
pub(crate) mod pods;
mod resolve;
pub(crate) mod rules;
pub(crate) mod subject;
#[cfg(test)]
mod tests;
mod walk;
