//! Expected against live, and who wrote what. It knows how far a value is trusted, and never which source gave it.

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
