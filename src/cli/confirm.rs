//! What `fix` and `undo` share: showing a plan, asking, and stopping cleanly at Ctrl-C.

use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use super::headings;
use super::signals::stop_on_signal;
use super::ui::Ui;
use crate::cluster::Cluster;
use crate::engine::scanner::Scanner;
use crate::engine::state::Engine;
use crate::object::text::{count, line};
use crate::object::time::parse_duration;
use crate::repair::step::Step;
use crate::report;

/// Where the plan is printed. Standard output may be taken by a report in another format.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PlanGoesTo {
    Stdout,
    Stderr,
}

/// kubectl's spellings. A dry run is always made on the server.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum DryRun {
    Server,
    Client,
    None,
}

#[derive(Args)]
pub(crate) struct ConfirmArgs {
    /// Show the plan, tried on the server, and change nothing
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "server", value_name = "server", hide_possible_values = true)]
    dry_run: Option<DryRun>,
    /// Do not ask; needed without a terminal
    #[arg(short, long)]
    pub yes: bool,
    /// Evict, one at a time, the pods that nothing else would replace
    #[arg(long)]
    pub restart_pods: bool,
    /// How long to wait for each replacement pod, rollout, deletion or build in a sandbox
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration, help_heading = headings::WAITING, hide_short_help = true)]
    pub timeout: Duration,
}

impl ConfirmArgs {
    pub(crate) fn engine<'a>(&self, cluster: &'a Cluster, scanner: &'a Scanner<'a>, ui: &'a Ui) -> Engine<'a> {
        Engine {
            cluster,
            scanner,
            progress: ui,
            timeout: self.timeout,
            interrupted: Default::default(),
        }
    }

    /// Shows the plan, and says whether to execute it.
    pub(crate) fn ask(&self, steps: &[Step], engine: &Engine, goes_to: PlanGoesTo, ui: &Ui) -> Result<bool> {
        let writes = steps.iter().filter(|step| step.is_planned()).count();
        let is_dry_run = self.dry_run.is_some_and(|mode| mode != DryRun::None);
        let asks = writes > 0 && !is_dry_run && !self.yes;
        let plan = plan_text(steps, engine.cluster, ui) + &report::plan::totals(steps, ui.layout);
        match goes_to {
            PlanGoesTo::Stdout => {
                let is_seen = ui.print(&plan)?;
                // Whoever is asked must have the plan in front of them, wherever stdout goes.
                if asks && ui.can_ask() && !ui.is_stdout_a_terminal() {
                    ui.print_aside(&plan);
                }
                if !is_seen {
                    return Ok(false);
                }
            }
            PlanGoesTo::Stderr if !is_dry_run => ui.print_aside(&plan),
            PlanGoesTo::Stderr => {}
        }
        if writes == 0 || is_dry_run {
            return Ok(false);
        }
        if asks && !ui.can_ask() {
            bail!(
                "there is no terminal to ask at, so nothing was changed; add --yes to carry out this plan, or --dry-run"
            );
        }
        if asks && !ui.confirm(&format!("Carry out {}?", count(writes, "step")))? {
            return Ok(false);
        }
        stop_on_signal(
            engine,
            "Stopping after the write under way; Ctrl-C again stops at once.\n",
        )?;
        Ok(true)
    }
}

fn plan_text(steps: &[Step], cluster: &Cluster, ui: &Ui) -> String {
    if steps.is_empty() {
        return String::new();
    }
    let place = if cluster.context.is_empty() {
        cluster.server.clone()
    } else {
        format!("context {}", cluster.context)
    };
    format!(
        "Plan for {}:\n\n{}",
        line(&place),
        report::plan::render(steps, ui.layout)
    )
}
