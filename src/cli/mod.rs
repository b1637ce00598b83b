//! The command line: one file a command, and one place that turns errors into messages and exit statuses.

mod choice;
mod complete;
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
Examples:
  kubectl drift show -A
  kubectl drift fix cdb/ledger --dry-run
  kubectl drift learn rabbitmqclusters -A > rabbitmq.yaml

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
    let arguments: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    if let Some(words) = complete::request(&arguments) {
        let ui = Ui::new(Color::Never, false);
        return conclude(&ui, async { ui.print(&complete::complete(words).await).map(|_| 0) });
    }
    let cli = Cli::parse();
    let ui = Ui::new(cli.color, cli.verbose);
    conclude(&ui, run(&cli, &ui))
}

fn conclude(ui: &Ui, work: impl Future<Output = Result<u8>>) -> ExitCode {
    let status =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
            let status = runtime.block_on(work);
            // A name look-up that hangs must not hold the exit.
            runtime.shutdown_background();
            status
        });
    ExitCode::from(status.unwrap_or_else(|error| {
        ui.error(&format!("{error:#}"));
        ERROR
    }))
}

async fn run(cli: &Cli, ui: &Ui) -> Result<u8> {
    match &cli.command {
        Command::Show(show) => show.run(&cli.connection, ui).await,
        Command::Fix(fix) => fix.run(&cli.connection, ui).await,
        Command::Undo(undo) => undo.run(&cli.connection, ui).await,
        Command::Snapshot(snapshot) => snapshot.run(&cli.connection, ui).await,
        Command::Learn(learn) => learn.run(&cli.connection, ui).await,
        Command::Profile(command) => command.run(ui),
    }
}
