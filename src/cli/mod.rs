//! The command line: one file a command, and one place that turns errors into messages and exit statuses.

mod accept;
mod arguments;
mod complete;
mod config_file;
mod confirm;
mod connection;
mod fix;
mod headings;
mod interactive;
mod learn;
mod output;
mod preview;
mod profile;
mod run;
mod sandbox;
mod selection;
mod show;
mod signals;
mod snapshot;
mod sources;
mod status;
mod twin;
mod ui;
mod undo;

pub use self::run::main;
