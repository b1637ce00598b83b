//! Runs one command.

use std::process::ExitCode;

use anyhow::{Context, Result};

use super::arguments::{Cli, Subcommand};
use super::complete;
use super::config_file::ConfigFile;
use super::sandbox::print_error;
use super::status::ExitStatus;
use super::ui::{Color, Ui};
use crate::mask;
use crate::object::cores;
use crate::schema::builtin;

pub fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    if let Some(words) = complete::request(&arguments) {
        let ui = Ui::new(Color::Never);
        return conclude(&ui, async {
            ui.print(&complete::complete(words).await).map(|_| ExitStatus::Success)
        });
    }
    let cli = Cli::parse_or_show();
    let mut ui = Ui::new(cli.color);
    ui.layout.verbose = cli.verbose;
    let intended = cli.intended_command();
    conclude(&ui, async {
        match (run(cli, &ui).await, intended) {
            (Err(error), Some(command)) => {
                print_error(&error, &ui);
                ui.remark(&format!("Did you mean \"kubectl drift {command}\"?"));
                Ok(ExitStatus::Error)
            }
            (result, _) => result,
        }
    })
}

fn conclude(ui: &Ui, work: impl Future<Output = Result<ExitStatus>>) -> ExitCode {
    let status = block_on(work).unwrap_or_else(|error| {
        print_error(&error, ui);
        ExitStatus::Error
    });
    ExitCode::from(status as u8)
}

fn block_on(work: impl Future<Output = Result<ExitStatus>>) -> Result<ExitStatus> {
    cores::start().context("cannot start a thread")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(work);
    // A name look-up that hangs must not hold the exit.
    runtime.shutdown_background();
    status
}

/// Builds what nearly every scan needs while the run still waits for its connection. Later, every thread would wait
/// for the one that builds it.
fn prepare_tables() {
    builtin::prepare();
    mask::prepare();
}

async fn run(mut cli: Cli, ui: &Ui) -> Result<ExitStatus> {
    if matches!(cli.command, Subcommand::Show(_) | Subcommand::Fix(_)) {
        rayon::spawn(prepare_tables);
    }
    let file = ConfigFile::find(cli.config.as_deref());
    let config = if matches!(cli.command, Subcommand::Accept(_)) {
        file.load_if_there()?
    } else {
        file.load()?
    };
    cli.command.configure(&config);
    cli.connection.config = cli.config;
    match &cli.command {
        Subcommand::Show(show) => show.run(&cli.connection, ui).await,
        Subcommand::Fix(fix) => fix.run(&cli.connection, ui).await,
        Subcommand::Undo(undo) => undo.run(&cli.connection, ui).await,
        Subcommand::Preview(preview) => preview.run(&cli.connection, ui).await,
        Subcommand::Accept(accept) => accept.run(&file, &cli.connection, ui).await,
        Subcommand::Snapshot(snapshot) => snapshot.run(&cli.connection, ui).await,
        Subcommand::Twin(twin) => twin.run(&cli.connection, ui).await,
        Subcommand::Learn(learn) => learn.run(&cli.connection, ui).await,
        Subcommand::Profile(command) => command.run(ui),
    }
}
