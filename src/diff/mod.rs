//! Expected against live, and who wrote what. It knows how far a value is trusted, and never which source gave it.

pub(crate) mod admission;
mod clues;
pub(crate) mod compare;
pub(crate) mod compared;
mod fallback;
mod fields;
mod harmless;
mod history;
pub(crate) mod judge;
mod mutators;
mod newer;
pub(crate) mod pods;
pub(crate) mod rules;
mod spelling;
pub(crate) mod subject;
#[cfg(test)]
mod tests;
mod walk;
