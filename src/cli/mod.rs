//! The command line: one file a command, and one place that turns errors into messages and exit statuses.

mod choice;
mod connection;
mod consent;
mod fix;
mod learn;
mod profile;
mod reporting;
mod show;
mod snapshot;
mod sources;
mod ui;
mod undo;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::connection::Connection;
use self::ui::{Color, Ui};

const ERROR: u8 = 2;

/// Show and repair drift between custom resources and their children
#[derive(Parser)]
#[command(
    name = "kubectl-drift",
    bin_name = "kubectl drift",
    version,
    max_term_width = 100,
    after_help = "\
Exit status: 0 no drift, 1 drift, 2 error, 3 no drift found but a check could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Whether to use colour; NO_COLOR turns it off
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", num_args = 0..=1, default_missing_value = "always", display_order = 900)]
    color: Color,
    /// List every ignored difference and every resource, and cut nothing short
    #[arg(short, long, global = true, display_order = 901)]
    verbose: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Command {
    Show(show::Show),
    Fix(fix::Fix),
    Undo(undo::Undo),
    Snapshot(snapshot::Snapshot),
    Learn(learn::Learn),
    #[command(subcommand)]
    Profile(profile::Command),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let ui = Ui::new(cli.color, cli.verbose);
    ExitCode::from(run(&cli, &ui).unwrap_or_else(|error| {
        ui.error(&format!("{error:#}"));
        ERROR
    }))
}

fn run(cli: &Cli, ui: &Ui) -> Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(async {
        match &cli.command {
            Command::Show(show) => show.run(&cli.connection, ui).await,
            Command::Fix(fix) => fix.run(&cli.connection, ui).await,
            Command::Undo(undo) => undo.run(&cli.connection, ui).await,
            Command::Snapshot(snapshot) => snapshot.run(&cli.connection, ui).await,
            Command::Learn(learn) => learn.run(&cli.connection, ui).await,
            Command::Profile(command) => command.run(ui),
        }
    });
    // A name look-up that hangs must not hold the exit.
    runtime.shutdown_background();
    status
}
