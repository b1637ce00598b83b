//! `fix --interactive`: goes through a plan one resource at a time. Nothing is written until all have been answered.

use std::path::Path;

use anyhow::Result;
use derive_more::Display;

use super::ui::Ui;
use crate::check::finding::Finding;
use crate::engine::fix::plan::Plan;
use crate::engine::state::Engine;
use crate::expected::ignore::Rule;
use crate::object::kinds::Catalog;
use crate::object::{Explanation, Id};
use crate::repair::assessment::Assessment;
use crate::repair::flags::{Asked, Only, RepairFlags};
use crate::repair::step::Step;
use crate::report;

#[derive(Debug, Display)]
#[display("you declined it")]
struct Declined;

impl Explanation for Declined {}

/// The answer that holds for the resources still to come.
#[derive(Clone, Copy, PartialEq)]
enum Rest {
    Ask,
    Repair,
    Skip,
}

pub(super) async fn choose(
    plan: &mut Plan,
    flags: &RepairFlags,
    engine: &Engine<'_>,
    journals: &Path,
    ui: &Ui,
) -> Result<()> {
    let catalog = &engine.cluster.catalog;
    let ids: Vec<Id> = plan
        .scan
        .assessments
        .iter()
        .filter(|assessment| is_worth_asking(assessment, plan, flags, catalog))
        .map(|assessment| assessment.id().clone())
        .collect();
    let mut rest = Rest::Ask;
    for (index, id) in ids.iter().enumerate() {
        let mut is_wanted = rest == Rest::Repair;
        if rest == Rest::Ask {
            make_offers(plan, id, flags, engine, journals, ui).await?;
            let steps: Vec<Step> = plan.steps().filter(|step| step.resource == *id).cloned().collect();
            ui.print_aside(&report::plan::render(&steps, ui.layout));
            if steps.iter().any(Step::is_planned) {
                (is_wanted, rest) = ask(&format!("Repair {id} ({} of {})?", index + 1, ids.len()), ui)?;
            }
        }
        if !is_wanted {
            plan.skip(id, &Declined.into());
        }
    }
    Ok(())
}

fn is_worth_asking(assessment: &Assessment, plan: &Plan, flags: &RepairFlags, catalog: &Catalog) -> bool {
    plan.steps()
        .any(|step| step.is_planned() && step.resource == *assessment.id())
        || !offers(assessment, flags, catalog).is_empty()
}

fn ask(question: &str, ui: &Ui) -> Result<(bool, Rest)> {
    let answer = loop {
        match ui
            .ask(question, "[y]es, [N]o, [a]ll the rest, [q]uit asking")?
            .as_deref()
        {
            Some("y" | "yes") => break (true, Rest::Ask),
            Some("" | "n" | "no") => break (false, Rest::Ask),
            Some("a" | "all") => break (true, Rest::Repair),
            Some("q" | "quit") | None => break (false, Rest::Skip),
            Some(_) => {}
        }
    };
    ui.print_aside("\n");
    Ok(answer)
}

/// The writes that need `--only` and that it has not named, each with the reason.
fn offers(assessment: &Assessment, flags: &RepairFlags, catalog: &Catalog) -> Vec<(Finding, String)> {
    let asked = Asked {
        flags,
        resource: assessment.id(),
        catalog,
    };
    let mut offers = Vec::new();
    for decision in assessment
        .decisions
        .iter()
        .filter(|decision| decision.remedy.leaving_object().is_none() || flags.prune)
    {
        if let Some(gate) = decision
            .fix
            .gate()
            .filter(|gate| !asked.opens(gate, &decision.finding, &[]))
        {
            offers.push((decision.finding.clone(), gate.risk.to_string()));
        }
    }
    for suspicion in assessment
        .checked
        .verdict
        .suspicions
        .iter()
        .filter(|suspicion| suspicion.can_be_confirmed)
    {
        offers.push((
            suspicion.finding.clone(),
            format!("it is only suspected: {}", suspicion.doubt),
        ));
    }
    offers.retain(|(finding, _)| asked.selects(finding, &[]));
    offers
}

async fn make_offers(
    plan: &mut Plan,
    id: &Id,
    flags: &RepairFlags,
    engine: &Engine<'_>,
    journals: &Path,
    ui: &Ui,
) -> Result<()> {
    let mut flags = flags.clone();
    let offered = plan
        .scan
        .find(id)
        .map(|assessment| offers(assessment, &flags, &engine.cluster.catalog));
    for (finding, why) in offered.unwrap_or_default() {
        ui.print_aside(&report::plan::offer(&finding, id, &why, ui.layout));
        if ui.confirm("Add this to the plan?")? {
            let rule = Rule::for_object(&finding.object, finding.path.clone(), String::new());
            engine.scanner.settings.confirmed.write().push(rule);
            flags.agreed.push(Only::of(&finding));
        }
        ui.print_aside("\n");
    }
    if !flags.agreed.is_empty() {
        engine.plan_again(plan, id, &flags, journals).await;
    }
    Ok(())
}
