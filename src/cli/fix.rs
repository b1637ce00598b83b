//! `kubectl drift fix`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use derive_more::Display;

use super::confirm::{ConfirmArgs, PlanGoesTo};
use super::connection::ConnectionArgs;
use super::headings;
use super::interactive;
use super::output::{self, OutputArgs};
use super::sandbox::{self, Sandboxes};
use super::selection::SelectionArgs;
use super::sources::SourceArgs;
use super::status::ExitStatus;
use super::ui::Ui;
use crate::cluster::Cluster;
use crate::config::Config;
use crate::engine::fix::plan::Plan;
use crate::engine::journal;
use crate::engine::sandbox::plan::Purpose;
use crate::engine::scanner::{Keep, ScanSettings};
use crate::engine::select::Selection;
use crate::engine::twin::plan::Wanted;
use crate::files::snapshot::Snapshot;
use crate::object::Explanation;
use crate::object::time::{brief, parse_duration};
use crate::repair::flags::{Only, RepairFlags};
use crate::repair::record::Action;
use crate::repair::step::{Outcome, Step};
use crate::report::commands::shell_words;
use crate::report::model::Report;
use crate::report::render::Format;
use crate::report::{self, Layout};

#[derive(Debug, Display)]
#[display("interrupted; run fix again to finish")]
struct FixInterrupted;

impl Explanation for FixInterrupted {}

/// Show a plan that repairs the drift, ask, carry it out, and check that it holds
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl drift fix kafka/orders --dry-run
  kubectl drift fix kafka/orders --only statefulset/orders
  kubectl drift fix -A --interactive")]
pub(crate) struct FixArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    confirm: ConfirmArgs,
    /// Repair only this child, or only this part of it; repeatable
    #[arg(long, value_name = "KIND/NAME[:PATH]")]
    only: Vec<Only>,
    /// Ask about each repair, those that otherwise need --only too
    #[arg(short, long, conflicts_with = "yes")]
    interactive: bool,
    /// Delete and create anew a child that cannot be changed in place
    #[arg(long, help_heading = headings::OTHER_REPAIRS, hide_short_help = true)]
    recreate: bool,
    /// Delete the children that are no longer wanted; needs a TYPE
    #[arg(long, requires = "resources", help_heading = headings::OTHER_REPAIRS, hide_short_help = true)]
    prune: bool,
    /// Annotate the resource for a moment, so that its operator reconciles it
    #[arg(long, help_heading = headings::OTHER_REPAIRS, hide_short_help = true)]
    nudge: bool,
    /// Remove this finalizer from what is terminating; needs a TYPE, and cannot be undone
    #[arg(long, value_name = "NAME", requires = "resources", help_heading = headings::OTHER_REPAIRS, hide_short_help = true)]
    remove_finalizer: Vec<String>,
    /// Remove from the status what this field manager alone applied
    #[arg(long, value_name = "MANAGER", help_heading = headings::OTHER_REPAIRS, hide_short_help = true)]
    release_status: Vec<String>,
    /// Let a spec change get this old before acting, and watch this long afterwards [default: the profile's, or 5s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = headings::WAITING, hide_short_help = true)]
    wait: Option<Duration>,
}

impl FixArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.selection.configure(config);
        self.sources.configure(config);
        self.output.configure(config);
    }

    pub(crate) async fn run(&self, connection: &ConnectionArgs, ui: &Ui) -> Result<ExitStatus> {
        ensure!(
            !self.interactive || ui.can_ask(),
            "--interactive needs a terminal; without one, use --only and --yes"
        );
        let mut profiles = self.sources.profiles.load()?;
        let saved = self.sources.read_saved()?;
        let (cluster, mut selection) = self.selection.connect(connection, ui).await?;
        self.sources.choose_releases(&mut selection);
        self.sources
            .profiles
            .add_builtin(&mut profiles, Some(&cluster.catalog))?;
        let from_sandbox = async || self.ask_operators(&cluster, &selection, ui).await;
        let mut scanner = self
            .sources
            .scanner(Some(&cluster), &profiles, saved, from_sandbox)
            .await?;
        self.adjust(&mut scanner.settings);
        scanner.settings.is_verbose = ui.layout.verbose;
        let engine = self.confirm.engine(&cluster, &scanner, ui);
        let journals = journal::folder()?;
        let mut plan = ui
            .while_busy("planning", engine.plan(&selection, &self.flags(), self.wait, &journals))
            .await?;

        let asked_about = if self.interactive {
            interactive::choose(&mut plan, &self.flags(), &engine, &journals, ui).await?
        } else {
            Vec::new()
        };
        let format = self.output.format;
        let goes_to = if format == Format::Text {
            PlanGoesTo::Stdout
        } else {
            PlanGoesTo::Stderr
        };
        let steps: Vec<Step> = plan.steps().cloned().collect();
        let is_all_declined = self.interactive && !steps.iter().any(Step::is_planned);
        let goes_ahead = !is_all_declined && self.confirm.ask(&steps, &engine, goes_to, ui)?;
        if goes_ahead {
            engine.execute(&mut plan, &journals, profiles.own_files()).await?;
        }

        let steps: Vec<Step> = plan.steps().cloned().collect();
        let Plan {
            mut scan,
            journal,
            watched,
            has_stalled,
            ..
        } = plan;
        scan.errors.extend(steps.iter().filter_map(Step::error));
        if engine.is_interrupted() {
            scan.errors.push(FixInterrupted.into());
        }
        let mut report = output::bare_report(scan, &cluster.context, ui);
        output::add_commands(&mut report, &cluster.catalog, &[], connection, &self.sources);
        output::add_config(&mut report, &self.sources.config, &[]);
        report.steps = Some(steps);
        report.journal = journal;
        // The next command would do to other resources what has just gone wrong for this one.
        if has_stalled {
            report.commands.clear();
            report
                .resources
                .iter_mut()
                .for_each(|resource| resource.commands.clear());
        }
        let watched = watched.filter(|_| !has_stalled && report.errors.is_empty());
        ui.print(&match format {
            Format::Text if goes_ahead => after_repair(&report, watched, connection, ui.layout),
            Format::Text => after_plan_alone(&report, &asked_about, ui.layout),
            _ => self.output.render(&report, ui)?,
        })?;
        Ok(self.output.conclude(&report, &selection.namespace, &profiles, ui))
    }

    /// Nothing is repaired if any operator could not be asked.
    async fn ask_operators(&self, cluster: &Cluster, selection: &Selection, ui: &Ui) -> Result<Option<Snapshot>> {
        let Some(sandboxes) = Sandboxes::asked_for(&self.sources, cluster, self.confirm.yes, self.confirm.timeout, ui)
        else {
            return Ok(None);
        };
        let (file, errors) = sandboxes
            .twins(Wanted::Selected(selection.clone()), Purpose::Verdicts)
            .await?;
        errors.iter().for_each(|error| sandbox::print_error(error, ui));
        ensure!(
            errors.is_empty(),
            "nothing was changed; name the resources whose operators do run in the sandbox"
        );
        Ok(file)
    }

    fn flags(&self) -> RepairFlags {
        RepairFlags {
            only: self.only.clone(),
            agreed: Vec::new(),
            restart_pods: self.confirm.restart_pods,
            recreate: self.recreate,
            prune: self.prune,
            nudge: self.nudge,
            remove_finalizers: self.remove_finalizer.clone(),
            release_status: self.release_status.clone(),
        }
    }

    /// Some flags ask for a write where a report would see no drift.
    fn adjust(&self, settings: &mut ScanSettings) {
        settings.finds_causes = true;
        *settings.confirmed.get_mut() = self.only.iter().map(Only::as_rule).collect();
        if self.nudge || !self.release_status.is_empty() {
            settings.keep = Keep::Everything;
        }
        if !self.remove_finalizer.is_empty() {
            settings.stuck_after = Duration::ZERO;
        }
        settings.always_find_orphans = self.prune || !self.remove_finalizer.is_empty();
    }
}

/// `asked_about` are the steps that questions have shown, which the plan lacks if they were declined.
fn after_plan_alone(report: &Report, asked_about: &[Step], layout: Layout) -> String {
    let steps: Vec<&Step> = report.steps.iter().flatten().chain(asked_about).collect();
    let has_plan_said_all = !steps.is_empty()
        && report.unchecked.is_empty()
        && report.resources.iter().all(|resource| {
            resource.verdict.notes.is_empty()
                && resource.verdict.diagnosis.causes.is_empty()
                && resource
                    .findings
                    .iter()
                    .all(|reported| steps.iter().any(|step| step.is_about(&reported.finding)))
        });
    let body = if has_plan_said_all {
        report::plan::summary(report, layout)
    } else {
        report::text::without_next_step(report, layout)
    };
    let outcome = if report.resources.is_empty() {
        ""
    } else {
        "Nothing was changed.\n"
    };
    body + outcome + &report::next_step::render(report, layout)
}

fn after_repair(report: &Report, watched: Option<Duration>, connection: &ConnectionArgs, layout: Layout) -> String {
    let steps = report.steps.as_deref().unwrap_or_default();
    let mut text = "\n".to_owned();
    if !steps.iter().all(|step| step.outcome.is_done()) {
        text += &report::plan::outcomes(steps, layout);
    }
    text += &report::text::without_next_step(report, layout);
    if let Some(watched) = watched
        && !steps.iter().any(|step| matches!(step.outcome, Outcome::Undone(_)))
    {
        let is_finished = report.summary.drifted == 0 && steps.iter().all(|step| step.left.is_none());
        text += &if is_finished {
            format!("The repair held for {}.\n", brief(watched))
        } else {
            format!(
                "What was written held for {}, but the repair is not finished.\n",
                brief(watched)
            )
        };
    }
    text += &report::plan::what_is_left(steps, layout);
    let undo = undo_command(report, connection);
    let next = report::next_step::render(report, layout);
    // A report ends with one command. If there is more to repair, the way back stands above it.
    if report.resources.iter().all(|resource| resource.commands.is_empty()) {
        text + &next + &undo
    } else {
        undo + &text + &next
    }
}

fn undo_command(report: &Report, connection: &ConnectionArgs) -> String {
    let Some(id) = &report.journal else {
        return String::new();
    };
    let mut words = [vec![id.clone()], connection.flags_to_repeat()].concat();
    let mut steps = report.steps.iter().flatten();
    if steps.any(|step| step.action == Action::RestartPods && !matches!(step.outcome, Outcome::Skipped(_))) {
        words.push("--restart-pods".into());
    }
    format!("To undo: kubectl drift undo {}\n", shell_words(&words))
}
