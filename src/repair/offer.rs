//! The writes that `fix --interactive` offers, because they would otherwise need `--only`.

use super::assessment::Assessment;
use super::flags::{Asked, Only, RepairFlags};
use super::step::Step;
use super::{consequences, plan};
use crate::check::finding::Finding;
use crate::object::Id;
use crate::object::kinds::Catalog;

/// Writes to one child, which are agreed to or declined together.
pub(crate) struct Offer {
    pub resource: Id,
    /// Each finding, with the reason why a plain `fix` leaves it.
    pub writes: Vec<(Finding, String)>,
    /// Whether a report would suggest the command for these writes. Any other write must be read, one by one.
    pub is_advised: bool,
    /// The steps that the writes would be, with their consequences. A suspicion has none until it is confirmed.
    pub steps: Vec<Step>,
}

/// What `--only KIND/NAME` would allow is one offer. A write that needs its own field named is an offer by itself.
pub(crate) fn all(assessment: &Assessment, flags: &RepairFlags, catalog: &Catalog) -> Vec<Offer> {
    let asked = Asked {
        flags,
        resource: assessment.id(),
        catalog,
    };
    let offer = |finding: &Finding, why: String, is_advised: bool| Offer {
        resource: assessment.id().clone(),
        writes: vec![(finding.clone(), why)],
        is_advised,
        steps: Vec::new(),
    };
    let mut offers: Vec<Offer> = Vec::new();
    let mut by_field = Vec::new();
    for decision in &assessment.decisions {
        let finding = &decision.finding;
        let is_allowed = asked.selects(finding, &[]) && (decision.remedy.leaving_object().is_none() || flags.prune);
        let gate = decision.fix.gate();
        let Some(gate) = gate.filter(|gate| is_allowed && !asked.opens(gate, finding, &[])) else {
            continue;
        };
        let mut new = offer(finding, gate.risk.to_string(), decision.unadvised.is_none());
        if gate.field.is_some() {
            by_field.push(new);
            continue;
        }
        let is_same =
            |other: &&mut Offer| other.writes[0].0.object == finding.object && other.is_advised == new.is_advised;
        match offers.iter_mut().find(is_same) {
            Some(earlier) => earlier.writes.append(&mut new.writes),
            None => offers.push(new),
        }
    }
    offers.append(&mut by_field);
    for offer in &mut offers {
        let only = offer.writes.iter().map(|(finding, _)| Only::of(finding)).collect();
        let mut tasks = plan::draft(assessment, &RepairFlags { only, ..flags.clone() }, catalog);
        consequences::describe(&mut tasks, &assessment.checked);
        offer.steps = tasks.into_iter().map(|task| task.step).collect();
    }
    for suspicion in &assessment.checked.verdict.suspicions {
        if suspicion.can_be_confirmed && asked.selects(&suspicion.finding, &[]) {
            let why = format!("it is only suspected: {}", suspicion.doubt);
            offers.push(offer(&suspicion.finding, why, false));
        }
    }
    offers
}
