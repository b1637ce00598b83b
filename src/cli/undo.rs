//! `kubectl drift undo`.

use anyhow::Result;
use clap::Args;

use super::confirm::{ConfirmArgs, PlanGoesTo};
use super::connection::ConnectionArgs;
use super::sources::ProfileArgs;
use super::status::ExitStatus;
use super::ui::Ui;
use crate::config::Config;
use crate::convention::people::People;
use crate::engine::journal::{self, Journal};
use crate::engine::scanner::Scanner;
use crate::engine::undo::plan::{RepairedPods, UndoPlan, choose};
use crate::object::Reason;
use crate::object::text::line;
use crate::repair::record::{Record, Stage};
use crate::repair::step::Step;
use crate::report;
use crate::report::table::{self, Overflow};
use crate::source::profile::Profiles;
use crate::source::{self, SavedStates};

/// Reverse a repair
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl drift undo --list
  kubectl drift undo --restart-pods

Exit status: 0 all was reversed, 1 part was not, 2 error.")]
pub(crate) struct UndoArgs {
    /// The repair, as --list names it [default: the last]
    id: Option<String>,
    /// List the repairs of the last 30 days
    #[arg(long, conflicts_with = "id")]
    list: bool,
    #[command(flatten)]
    confirm: ConfirmArgs,
    #[command(flatten)]
    profiles: ProfileArgs,
    #[arg(skip)]
    people: People,
}

impl UndoArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.profiles.configure(config);
        self.people = People(config.people.clone());
    }
    pub(crate) async fn run(&self, connection: &ConnectionArgs, ui: &Ui) -> Result<ExitStatus> {
        let folder = journal::folder()?;
        journal::expire(&folder, jiff::Timestamp::now());
        let (journals, problems) = Journal::all(&folder);
        problems.iter().for_each(|problem| ui.warn(problem));
        if self.list {
            return list(&journals, ui);
        }
        // The damaged journal may be the newest, and then an older repair would be undone in its place.
        anyhow::ensure!(
            problems.is_empty() || self.id.is_some(),
            "a journal cannot be read, so name the repair to undo; see kubectl drift undo --list"
        );
        let journal = choose(journals, self.id.as_deref())?.lock()?;
        let mut profiles = self.profiles.load()?;
        for file in &journal.header.profiles {
            let mut kept = Profiles::default();
            kept.add_file(file)?;
            profiles.add_defaults(kept);
        }
        let cluster = connection.connect(ui).await?;
        self.profiles.add_builtin(&mut profiles, Some(&cluster.catalog))?;
        let scanner = Scanner::new(
            Some(&cluster),
            source::all(&profiles, SavedStates::default(), &self.people),
            self.people.clone(),
        );
        let engine = self.confirm.engine(&cluster, &scanner, ui);
        let pods = if self.confirm.restart_pods {
            RepairedPods::Evict
        } else {
            RepairedPods::Leave
        };
        let mut undo = engine.plan_undo(journal, pods).await?;

        if self.confirm.ask(
            &undo.steps().cloned().collect::<Vec<_>>(),
            &engine,
            PlanGoesTo::Stdout,
            ui,
        )? {
            engine.execute_undo(&mut undo, &folder).await?;
            ui.print(&outcome(&undo, ui))?;
        } else {
            ui.print("Nothing was changed.\n")?;
        }
        let errors: Vec<Reason> = undo
            .steps()
            .filter_map(Step::error)
            .chain(undo.errors.iter().cloned())
            .collect();
        for error in &errors {
            ui.error(&error.to_string());
        }
        if !errors.is_empty() || engine.is_interrupted() {
            return Ok(ExitStatus::Error);
        }
        Ok(if undo.is_complete() {
            ExitStatus::Success
        } else {
            ExitStatus::Drift
        })
    }
}

fn outcome(undo: &UndoPlan, ui: &Ui) -> String {
    if undo.is_complete() {
        return format!("\nRepair {} has been undone.\n", line(undo.id()));
    }
    let steps: Vec<Step> = undo.steps().cloned().collect();
    format!(
        "\n{}Repair {} has not been undone in full.\n",
        report::plan::outcomes(&steps, ui.layout),
        line(undo.id())
    )
}

fn list(journals: &[Journal], ui: &Ui) -> Result<ExitStatus> {
    let rows: Vec<_> = journals.iter().filter_map(row).collect();
    if rows.is_empty() {
        ui.remark("No repairs are on record.");
    } else {
        ui.print(&table::render(
            &["ID", "CONTEXT", "STATE", "WRITES"],
            rows,
            Overflow::Wrap,
            ui.layout,
        ))?;
    }
    Ok(ExitStatus::Success)
}

fn row(journal: &Journal) -> Option<Vec<String>> {
    let records: Vec<&Record> = journal
        .records
        .iter()
        .filter(|record| record.stage != Stage::Planned)
        .collect();
    let has = |stage: Stage| records.iter().any(|record| record.stage == stage);
    let state = match &journal.header.undoes {
        _ if journal.is_in_use() => "running".into(),
        _ if has(Stage::Writing) => "cut short".into(),
        Some(other) => format!("undid {other}"),
        None if has(Stage::Undone) => if has(Stage::Done) { "partly undone" } else { "undone" }.into(),
        None if records.len() < journal.records.len() => "partly done".into(),
        None => "done".into(),
    };
    let more = if records.len() > 1 {
        format!(" and {} more", records.len() - 1)
    } else {
        String::new()
    };
    let first = records.first()?;
    Some(vec![
        journal.id.clone(),
        journal.header.context.clone(),
        state,
        format!("{} {}{more}", first.action.verb(), first.object),
    ])
}
