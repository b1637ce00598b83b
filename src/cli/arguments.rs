//! The commands, and the flags that they all take.

use clap::Parser;

use super::connection::ConnectionArgs;
use super::ui::Color;
use super::{fix, learn, profile, show, snapshot, twin, undo};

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
    #[command(flatten)]
    pub connection: ConnectionArgs,
}

#[derive(clap::Subcommand)]
pub(crate) enum Subcommand {
    Show(show::ShowArgs),
    Fix(fix::FixArgs),
    Undo(undo::UndoArgs),
    Snapshot(snapshot::SnapshotArgs),
    Twin(twin::TwinArgs),
    Learn(learn::LearnArgs),
    #[command(subcommand)]
    Profile(profile::ProfileCommand),
}
