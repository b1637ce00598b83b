//! Previews: what an operator does to the children that exist, when a spec changes or another release takes over.
//!
//! The live objects are replayed in a sandbox. This decides what to load, how to make the change, and what the states
//! before and after it show. `engine/sandbox/replay.rs` carries that out.

pub(crate) mod apply;
pub(crate) mod context;
pub(crate) mod followed;
pub(crate) mod outcome;
mod restarts;
pub(crate) mod state;
