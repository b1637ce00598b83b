//! The command line: one file a command, and one place that turns errors into messages and exit statuses.

mod arguments;
mod complete;
mod confirm;
mod connection;
mod fix;
mod learn;
mod output;
mod profile;
mod run;
mod selection;
mod show;
mod snapshot;
mod sources;
mod status;
mod twin;
mod ui;
mod undo;

pub use self::run::main;
