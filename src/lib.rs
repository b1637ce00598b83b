//! The workings of `kubectl drift`. This library is internal: only the command line is a stable interface.

pub mod cli;
pub mod cluster;
pub mod compare;
pub mod desired;
pub mod engine;
pub mod files;
pub mod learn;
pub mod object;
pub mod plan;
pub mod report;
pub mod schema;
