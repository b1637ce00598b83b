//! A small operator of our own, for the tests of the sandbox and for its benchmark. It runs on a thread beside the
//! cluster being checked, and from an image in the sandbox.

pub mod images;
pub mod operator;
pub mod stage;
mod webhooks;
