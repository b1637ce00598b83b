//! The workings of `kubectl drift`. This library is internal: only the command line is a stable interface.

#![warn(unreachable_pub)]

mod cause;
mod check;
mod children;
mod cli;
mod cluster;
mod config;
mod convention;
mod diff;
mod engine;
mod expected;
mod files;
mod infer;
mod learn;
mod mask;
mod object;
mod operator;
mod preview;
mod repair;
mod report;
mod sandbox;
mod schema;
mod source;
#[cfg(test)]
mod testing;
mod twin;

pub use self::cli::main;
