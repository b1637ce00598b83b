//! The commands, and the flags that they all take.

use clap::Parser;

use super::connection::ConnectionArgs;
use super::ui::Color;
use super::{accept, fix, learn, preview, profile, show, snapshot, twin, undo};
use crate::config::Config;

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
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Subcommand,
    /// Whether to use colour; NO_COLOR turns it off
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", num_args = 0..=1, default_missing_value = "always", display_order = 900)]
    pub color: Color,
    /// List every ignored difference and every resource, and cut nothing short
    #[arg(short, long, global = true, display_order = 901)]
    pub verbose: bool,
    /// The config file [default: $KUBECTL_DRIFT_CONFIG, or kubectl-drift/config.yaml in your config folder]
    #[arg(long, global = true, value_name = "FILE", display_order = 902)]
    pub config: Option<std::path::PathBuf>,
    #[command(flatten)]
    pub connection: ConnectionArgs,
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
