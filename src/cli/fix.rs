//! `kubectl drift fix`.

use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::connection::Connection;
use super::consent::Consent;
use super::reporting::Reporting;
use super::ui::Ui;
use crate::engine::fix::Plan;
use crate::engine::journal;
use crate::object::text::shell_word;
use crate::object::time::{brief, parse_duration};
use crate::plan::Options;
use crate::plan::only::Only;
use crate::plan::step::{Outcome, Step};
use crate::report::{self, Format, Report};

/// Show a plan that repairs the drift, ask, carry it out, and check that it holds
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl drift fix cdb/ledger --dry-run
  kubectl drift fix cdb/ledger --restart-pods
  kubectl drift fix site/shop --only deployment/shop:spec.replicas --yes")]
pub struct Fix {
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    consent: Consent,
    /// Repair only this child, or only this part of it; repeatable
    #[arg(long, value_name = "KIND/NAME[:PATH]")]
    only: Vec<Only>,
    /// Delete and create anew a child that cannot be changed in place
    #[arg(long)]
    recreate: bool,
    /// Delete the children that are no longer wanted; needs a TYPE
    #[arg(long, requires = "resources")]
    prune: bool,
    /// Annotate the resource for a moment, so that its operator reconciles it
    #[arg(long)]
    nudge: bool,
    /// Remove this finalizer from what is terminating; needs a TYPE, and cannot be undone
    #[arg(long, value_name = "NAME", requires = "resources")]
    remove_finalizer: Vec<String>,
    /// Remove from the status what this field manager alone applied
    #[arg(long, value_name = "MANAGER")]
    release_status: Vec<String>,
    /// Let a spec change get this old before acting, and watch this long afterwards [default: the profile's, or 5s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    wait: Option<Duration>,
}

impl Fix {
    pub async fn run(&self, connection: &Connection, ui: &Ui) -> Result<u8> {
        let reporting = &self.reporting;
        let (selection, mut profiles) = (reporting.choice.selection(connection)?, reporting.sources.profiles.load()?);
        let cluster = connection.connect(ui).await?;
        reporting.sources.profiles.add_builtin(&mut profiles, Some(&cluster.catalog))?;
        let selection = reporting.choice.on_cluster(selection, &cluster);
        let mut scanner = reporting.sources.scanner(Some(&cluster), &profiles)?;
        scanner.keeps_all = self.nudge || !self.release_status.is_empty();
        scanner.cleans_up = self.prune || !self.remove_finalizer.is_empty();
        if !self.remove_finalizer.is_empty() {
            scanner.patience = Duration::ZERO;
        }
        let (engine, journals) = (self.consent.engine(&cluster, &scanner, ui), journal::folder()?);
        let options = Options {
            only: self.only.clone(),
            restart_pods: self.consent.restart_pods,
            recreate: self.recreate,
            prune: self.prune,
            nudge: self.nudge,
            remove_finalizers: self.remove_finalizer.clone(),
            release_status: self.release_status.clone(),
        };
        let mut plan = ui.while_busy("planning", engine.plan(&selection, &options, self.wait, &journals)).await?;

        let is_text = reporting.output == Format::Text;
        let planned: Vec<Step> = plan.steps().cloned().collect();
        let goes_ahead = self.consent.ask(&planned, &engine, is_text, ui)?;
        if goes_ahead {
            engine.carry_out(&mut plan, &journals).await?;
        }

        let steps: Vec<Step> = plan.steps().cloned().collect();
        let Plan { mut scan, journal, watched, .. } = plan;
        scan.errors.extend(
            steps
                .iter()
                .filter_map(Step::error)
                .chain(engine.is_interrupted().then(|| "interrupted; run fix again to finish".into())),
        );
        let mut report = reporting.report(scan, &cluster.context, &cluster.catalog, connection, ui);
        report.has_unmet_request = steps.iter().any(Step::is_unmet_request);
        (report.steps, report.journal) = (Some(steps), journal);
        let text = if is_text {
            self.text(&report, goes_ahead, watched, connection, ui)
        } else {
            report.render(reporting.output, ui.layout)?
        };
        ui.print(&text)?;
        Ok(reporting.conclude(&report, &selection, &profiles, ui))
    }

    fn text(
        &self,
        report: &Report,
        has_run: bool,
        watched: Option<Duration>,
        connection: &Connection,
        ui: &Ui,
    ) -> String {
        let steps = report.steps.as_deref().unwrap_or_default();
        let is_in_plan = |finding: &_| steps.iter().any(|step| step.is_about(finding));
        let has_said_all = report.unchecked.is_empty()
            && report
                .resources
                .iter()
                .all(|resource| resource.notes.is_empty() && resource.findings.iter().all(is_in_plan));
        if !has_run {
            let body = if has_said_all && !steps.is_empty() {
                report::plan::summary(report, ui.layout)
            } else {
                report::text::render(report, ui.layout)
            };
            return body + if report.resources.is_empty() { "" } else { "Nothing was changed.\n" };
        }
        let mut text = "\n".to_owned();
        if steps.iter().any(|step| step.outcome != Outcome::Done) {
            text += &report::plan::outcomes(steps, ui.layout);
        }
        text += &report::text::render(report, ui.layout);
        let is_undone = steps.iter().any(|step| matches!(step.outcome, Outcome::Undone(_)));
        if let Some(watched) = watched.filter(|_| !is_undone) {
            text += &format!("The repair held for {}.\n", brief(watched));
        }
        if let Some(id) = &report.journal {
            let flags: String = connection.carried().iter().map(|word| format!(" {}", shell_word(word))).collect();
            text += &format!("To undo: kubectl drift undo {id}{flags}\n");
        }
        text
    }
}
