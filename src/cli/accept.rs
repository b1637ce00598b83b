//! `kubectl drift accept`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::config_file::ConfigFile;
use super::connection::ConnectionArgs;
use super::output;
use super::selection::{Input, SelectionArgs};
use super::sources::SourceArgs;
use super::status::ExitStatus;
use super::ui::Ui;
use crate::config::Config;
use crate::config::accept::NewRule;
use crate::engine::scanner::Keep;
use crate::object::kinds::Catalog;
use crate::object::text::{count, line};
use crate::object::time::parse_date;
use crate::repair::flags::Only;
use crate::report::model::Report;

/// How many rules are shown without `-v`.
const MAX_SHOWN: usize = 10;

/// Add rules to the config file that accept the present findings and suspicions, and no others
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl drift accept site/shop --reason 'scaled up for the sale' --until 2030-01-31
  kubectl drift accept -A --only deployment/shop:spec.replicas --yes

Each rule is for one field of one object on one cluster, and holds only while the live and the desired value stay the same.")]
pub(crate) struct AcceptArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    sources: SourceArgs,
    /// Read objects from a file, a folder or standard input, and not from a cluster; repeatable
    #[arg(long, value_name = "FILE|DIR|-")]
    from: Vec<PathBuf>,
    /// Accept only what is in this child, or in this part of it; repeatable
    #[arg(long, value_name = "KIND/NAME[:PATH]")]
    only: Vec<Only>,
    /// Why it is accepted; reports show this [default: the day]
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// The last day, in UTC, on which it is accepted
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    until: Option<Date>,
    /// Do not ask; needed without a terminal
    #[arg(short, long)]
    yes: bool,
}

impl AcceptArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.selection.configure(config);
        self.sources.configure(config);
    }

    pub(crate) async fn run(&self, file: &ConfigFile, connection: &ConnectionArgs, ui: &Ui) -> Result<ExitStatus> {
        let path = file.path()?.display().to_string();
        let today = Timestamp::now().to_zoned(TimeZone::UTC).date();
        ensure!(
            self.until.is_none_or(|until| until >= today),
            "--until has passed already; today is {today}"
        );
        let mut profiles = self.sources.profiles.load()?;
        let Input {
            cluster,
            mut store,
            mut selection,
        } = self.selection.open(&self.from, connection, ui).await?;
        self.sources.choose_releases(&mut selection);
        self.sources.profiles.add_builtin(&mut profiles, Some(&store.catalog))?;
        let saved = self.sources.read_saved()?;
        let mut scanner = self
            .sources
            .scanner(cluster.as_ref(), &profiles, saved, async || Ok(None))
            .await?;
        scanner.settings.keep = Keep::Nothing;
        let scan = ui
            .while_busy("reading and comparing", scanner.scan(&mut store, &selection))
            .await?;
        let mut report = output::bare_report(scan, "", ui);
        if let Some(error) = report.errors.first() {
            bail!("{error}");
        }
        for entry in report.unchecked.iter().filter(|_| !report.is_complete()) {
            ui.warn(&format!("could not check {}: {}", entry.what, entry.why));
        }
        output::add_config(&mut report, &self.sources.config, &[(&selection, &store.catalog)]);
        output::warn_of_unused_rules(&report, ui);

        let identity = match &cluster {
            Some(cluster) => Some(cluster.identity().await.unwrap_or_else(|| cluster.server.clone())),
            None => None,
        };
        let rules = self.rules(&report, &store.catalog, identity.as_deref(), today)?;
        if rules.is_empty() {
            ui.print("There is nothing to accept.\n")?;
            return Ok(ExitStatus::Success);
        }
        let shown = if ui.layout.verbose { rules.len() } else { MAX_SHOWN };
        let these = count(rules.len(), "rule");
        let mut text: String = rules
            .iter()
            .take(shown)
            .map(|rule| format!("  - {}\n", rule.to_line()))
            .collect();
        if rules.len() > shown {
            text += &format!("  ... {} more; -v shows them\n", rules.len() - shown);
        }
        ui.print(&format!("For {}:\n{text}", line(&path)))?;
        ensure!(
            self.yes || ui.can_ask(),
            "there is no terminal to ask at, so nothing was changed; add --yes to add {these}"
        );
        if !self.yes && !ui.confirm(&format!("Add {these}?"))? {
            ui.print("Nothing was changed.\n")?;
            return Ok(ExitStatus::Drift);
        }
        file.add(&rules)
            .with_context(|| format!("cannot add to {path}, which is unchanged"))?;
        ui.print(&format!("Added {these}.\n"))?;
        Ok(ExitStatus::Success)
    }

    fn rules(&self, report: &Report, catalog: &Catalog, cluster: Option<&str>, today: Date) -> Result<Vec<NewRule>> {
        let reason = self.reason.clone().unwrap_or_else(|| format!("accepted on {today}"));
        let mut rules = Vec::new();
        let mut lines = HashSet::new();
        let mut idle = self.only.iter().collect::<Vec<_>>();
        for resource in &report.resources {
            let id = &resource.verdict.id;
            let findings = resource.findings.iter().map(|reported| &reported.finding);
            for finding in findings.chain(resource.verdict.suspicions.iter().map(|suspicion| &suspicion.finding)) {
                let names_it = |only: &Only| only.covers(finding, catalog) || only.is_all_of(id, catalog);
                idle.retain(|only| !names_it(only));
                let rule = NewRule::covering(finding, id, cluster, &reason, self.until);
                if (self.only.is_empty() || self.only.iter().any(names_it)) && lines.insert(rule.to_line()) {
                    rules.push(rule);
                }
            }
        }
        match idle.first() {
            Some(only) => bail!(
                "--only {} names no finding or suspicion of the selected resources",
                only.text
            ),
            None => Ok(rules),
        }
    }
}
