//! The workings of `kubectl drift`. This library is internal: only the command line is a stable interface.

#![warn(unreachable_pub)]
// The fuzzer's build leaves `main` out, so that only the parsers are compiled to machine code.
#![cfg_attr(fuzzing, allow(dead_code, unreachable_pub, unused_imports))]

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
#[cfg(any(test, fuzzing))]
pub mod fuzz;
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

#[cfg(not(fuzzing))]
pub use self::cli::main;
