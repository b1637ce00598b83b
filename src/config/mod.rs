//! The config file: what a team would otherwise type on every run, and the drift that it has accepted.

pub(crate) mod accept;
pub(crate) mod append;
mod parse;

pub(crate) use self::parse::{Config, FileRule, MAX_SIZE};
