//! The commands, and the flags that they all take.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};

use super::connection::ConnectionArgs;
use super::headings;
use super::ui::Color;
use super::{accept, fix, learn, preview, profile, show, snapshot, twin, undo};
use crate::config::Config;
use crate::object::text;

/// Find out why a custom resource says one thing and its pods do another, and repair it
#[derive(Parser)]
#[command(
    name = "kubectl-drift",
    bin_name = "kubectl drift",
    override_usage = "kubectl drift [TYPE[/NAME]] [OPTIONS]   the same as show\n       kubectl drift <COMMAND> [OPTIONS]",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  kubectl drift -A                       check every namespace
  kubectl drift kafka/orders             check one resource, or name its child
  kubectl drift kafka/orders --sandbox   ask its operator what it would build
  kubectl drift fix kafka/orders         show a plan, ask, and repair
  kubectl drift undo                     reverse the last repair

Exit status: 0 no drift, 1 drift, 2 error, 3 a check could not run."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Subcommand,
    /// Whether to use colour; NO_COLOR turns it off
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", num_args = 0..=1, default_missing_value = "always", display_order = 900, help_heading = headings::SETTINGS, hide_short_help = true)]
    pub color: Color,
    /// Show everything: each resource, its children, and what was and was not compared
    #[arg(short, long, global = true, display_order = 901)]
    pub verbose: bool,
    /// The config file [default: $KUBECTL_DRIFT_CONFIG, or kubectl-drift/config.yaml in your config folder]
    #[arg(long, global = true, value_name = "FILE", display_order = 902, help_heading = headings::SETTINGS, hide_short_help = true)]
    pub config: Option<std::path::PathBuf>,
    #[command(flatten)]
    pub connection: ConnectionArgs,
    #[arg(skip)]
    is_show_implied: bool,
}

#[derive(clap::Subcommand)]
pub(crate) enum Subcommand {
    Show(show::ShowArgs),
    Fix(fix::FixArgs),
    Undo(undo::UndoArgs),
    Preview(preview::PreviewArgs),
    Accept(accept::AcceptArgs),
    Snapshot(snapshot::SnapshotArgs),
    Twin(twin::TwinArgs),
    Learn(learn::LearnArgs),
    #[command(subcommand)]
    Profile(profile::ProfileCommand),
}

impl Cli {
    /// Parses the command line, in which no command means `show`. Prints the help or a mistake, and exits, if need be.
    pub(crate) fn parse_or_show() -> Self {
        let mut words: Vec<OsString> = std::env::args_os().collect();
        let lacks_command = |error: &clap::Error| {
            let matches = Self::command().ignore_errors(true).try_get_matches_from(&words);
            !matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion)
                && matches.is_ok_and(|matches| matches.subcommand().is_none())
        };
        match Self::try_parse_from(&words) {
            Ok(cli) => return cli,
            Err(error) if !lacks_command(&error) => error.exit(),
            Err(_) => words.insert(1.min(words.len()), "show".into()),
        }
        match Self::try_parse_from(words) {
            Ok(cli) => Self {
                is_show_implied: true,
                ..cli
            },
            Err(mut error) => {
                if error.kind() == ErrorKind::UnknownArgument {
                    let tip =
                        "with no command, this is show; any other command comes first, as in: kubectl drift fix -A";
                    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
                }
                error.exit()
            }
        }
    }

    /// The command that the user may have meant by a word that was taken for a TYPE.
    pub(crate) fn intended_command(&self) -> Option<String> {
        let Subcommand::Show(show) = &self.command else {
            return None;
        };
        let all = Self::command();
        let names = || all.get_subcommands().map(clap::Command::get_name);
        let mut words = show.selection.resources.iter().filter(|_| self.is_show_implied);
        words.find_map(|word| text::nearest(word, names())).map(Into::into)
    }
}

impl Subcommand {
    /// Fills in from the config file what the flags leave unsaid.
    pub(crate) fn configure(&mut self, config: &Config) {
        match self {
            Self::Show(show) => show.configure(config),
            Self::Fix(fix) => fix.configure(config),
            Self::Undo(undo) => undo.configure(config),
            Self::Preview(preview) => preview.configure(config),
            Self::Accept(accept) => accept.configure(config),
            Self::Snapshot(snapshot) => snapshot.configure(config),
            Self::Twin(twin) => twin.configure(config),
            Self::Learn(learn) => learn.configure(config),
            Self::Profile(command) => command.configure(config),
        }
    }
}
