//! `undo`: reverses what one run wrote, and nothing else.

mod execute;
pub(crate) mod plan;
