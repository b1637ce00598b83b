//! `kubectl drift undo`.

use anyhow::Result;
use clap::Args;

use super::connection::Connection;
use super::consent::Consent;
use super::sources::ProfileFlags;
use super::ui::{Ui, table};
use crate::engine::journal::{self, Journal, Record, Stage};
use crate::engine::scan::Scanner;
use crate::engine::undo::choose;
use crate::plan::step::Step;
use crate::report;

/// Reverse a repair
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl drift undo --list
  kubectl drift undo --restart-pods

Exit status: 0 all was reversed, 1 part was not, 2 error.")]
pub struct Undo {
    /// The repair, as --list names it [default: the last]
    id: Option<String>,
    /// List the repairs of the last 30 days
    #[arg(long, conflicts_with = "id")]
    list: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    profiles: ProfileFlags,
}

impl Undo {
    pub async fn run(&self, connection: &Connection, ui: &Ui) -> Result<u8> {
        let folder = journal::folder()?;
        journal::expire(&folder, jiff::Timestamp::now());
        let (journals, problems) = Journal::all(&folder);
        problems.iter().for_each(|problem| ui.warn(problem));
        if self.list {
            return list(&journals, ui);
        }
        // The damaged one may be the last, and then an older repair would be undone in its place.
        anyhow::ensure!(
            problems.is_empty() || self.id.is_some(),
            "a journal cannot be read, so name the repair to undo; see kubectl drift undo --list"
        );
        let (journal, mut profiles) = (choose(journals, self.id.as_deref())?, self.profiles.load()?);
        let cluster = connection.connect(ui).await?;
        self.profiles.add_builtin(&mut profiles, Some(&cluster.catalog))?;
        let scanner = Scanner::new(Some(&cluster), &profiles);
        let engine = self.consent.engine(&cluster, &scanner, ui);
        let mut undo = engine.plan_undo(journal, self.consent.restart_pods).await?;
        let planned: Vec<Step> = undo.steps().cloned().collect();
        if self.consent.ask(&planned, &engine, true, ui)? {
            engine.carry_out_undo(&mut undo, &folder).await?;
            let verdict = if undo.is_complete() { "has been undone" } else { "has not been undone in full" };
            let steps: Vec<Step> = undo.steps().filter(|_| !undo.is_complete()).cloned().collect();
            ui.print(&format!(
                "\n{}Repair {} {verdict}.\n",
                report::plan::outcomes(&steps, ui.layout),
                crate::object::text::line(undo.id())
            ))?;
        } else {
            ui.print("Nothing was changed.\n")?;
        }
        let errors: Vec<String> = undo.steps().filter_map(Step::error).chain(undo.errors.iter().cloned()).collect();
        errors.iter().for_each(|error| ui.error(error));
        Ok(if errors.is_empty() && !engine.is_interrupted() { u8::from(!undo.is_complete()) } else { super::ERROR })
    }
}

fn list(journals: &[Journal], ui: &Ui) -> Result<u8> {
    let row = |journal: &Journal| {
        let records: Vec<&Record> = journal.records.iter().filter(|record| record.stage != Stage::Planned).collect();
        let has = |stage: Stage| records.iter().any(|record| record.stage == stage);
        let state = match &journal.header.undoes {
            _ if has(Stage::Writing) => "cut short".into(),
            Some(other) => format!("undid {other}"),
            None if has(Stage::Undone) => if has(Stage::Done) { "partly undone" } else { "undone" }.into(),
            None => "done".into(),
        };
        let more = if records.len() > 1 { format!(" and {} more", records.len() - 1) } else { String::new() };
        let first = records.first()?;
        Some(vec![
            journal.id.clone(),
            journal.header.context.clone(),
            state,
            format!("{} {}{more}", first.action.verb(), first.object),
        ])
    };
    let rows: Vec<_> = journals.iter().filter_map(row).collect();
    if rows.is_empty() {
        ui.remark("No repairs are on record.");
    } else {
        ui.print(&table(&["ID", "CONTEXT", "STATE", "WRITES"], rows))?;
    }
    Ok(0)
}
