//! Reports the children that a source believes to be missing, left over or out of date, though it cannot describe them.
//!
//! Example: an inventory lists a Service, and there is none.

use std::collections::HashSet;

use derive_more::Display;

use super::finding::{Detail, Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::convention::health::{self, Health};
use crate::expected::claim::{Claim, Statement};
use crate::expected::excuse::{Certainty, Ignored, Significance};
use crate::object::{Explanation, Id, Object, Path};
use crate::schema::{progress, workload};

#[derive(Debug, Display)]
enum Noticed {
    #[display("it does not exist")]
    Gone,
    #[display("it seems to be no longer wanted")]
    SeemsUnwanted,
    #[display("its pods have not been restarted since their config changed")]
    NotRestarted,
}

impl Explanation for Noticed {}

#[derive(Debug, Display)]
#[display("the operator is at work; look again when it has finished")]
struct StillAtWork;

impl Explanation for StillAtWork {}

/// While the operator is at work, it may yet do anything. So a finding becomes a suspicion, and a suspicion is dropped.
/// A suspicion stays if a pod will never be ready, since the operator may then wait for ever.
pub(crate) fn soften(resource: &Object, workloads: &[Object], claims: &mut [Claim]) {
    if claims.is_empty() || health::of(resource) != Some(Health::Progressing) {
        return;
    }
    let is_blocked = workloads
        .iter()
        .any(|workload| progress::obstacle_of_pod(workload).is_some() || progress::obstacle(workload).is_some());
    for claim in claims {
        if claim.is_proven() {
            claim.certainty = Certainty::suspected(StillAtWork);
        } else if !claim.is_dismissed() && !is_blocked {
            claim.certainty = Certainty::dismissed(StillAtWork);
        }
    }
}

pub(crate) fn check(scene: &Scene, output: &mut Output) {
    if !scene.is_status_judged() || scene.expectations.claims.is_empty() {
        return;
    }
    let compared: HashSet<&Id> = scene.children.iter().map(|child| child.id()).collect();
    let mut dismissed = Vec::new();
    for claim in &scene.expectations.claims {
        let field = claim.difference().map(|difference| &difference.path);
        if let Certainty::NotDrift(significance, reason) = &claim.certainty {
            if field.is_none() || !compared.contains(&claim.object) {
                dismissed.push(Ignored::new(
                    &claim.object,
                    field.unwrap_or(&Path::default()),
                    *significance,
                    reason.clone(),
                ));
            }
        } else if let Some(finding) =
            finding(claim).filter(|finding| !is_spoken_for(scene, claim, finding.kind, output))
        {
            report(scene, claim, finding, output);
        }
    }
    output.ignored.append(&mut dismissed);
}

/// `None` for a claim about a field, which `diff/` has judged.
fn finding(claim: &Claim) -> Option<Finding> {
    let id = &claim.object;
    let finding = match &claim.statement {
        Statement::Field(_) => return None,
        Statement::Missing => Finding::new(Type::Missing, id, Noticed::Gone),
        Statement::MissingLike(stem) => {
            let unnamed = Id {
                name: String::new(),
                ..id.clone()
            };
            Finding {
                about: stem.clone(),
                ..Finding::new(Type::Missing, &unnamed, Noticed::Gone)
            }
        }
        Statement::WorkloadMissing => {
            let unnamed = Id::new("", "", &id.namespace, "");
            Finding {
                about: id.name.clone(),
                ..Finding::new(Type::Missing, &unnamed, Noticed::Gone)
            }
        }
        Statement::Unwanted => Finding::new(Type::Unexpected, id, Noticed::SeemsUnwanted),
        Statement::StalePods(pods) => Finding {
            detail: Detail::Pods(pods.clone()),
            ..Finding::new(Type::StalePods, id, Noticed::NotRestarted)
        },
    };
    Some(Finding {
        from: claim.inputs.clone(),
        evidence: claim.grounds.evidence.clone(),
        ..finding
    })
}

fn report(scene: &Scene, claim: &Claim, finding: Finding, output: &mut Output) {
    let same = output
        .suspicions
        .iter()
        .position(|suspicion| suspicion.finding.is_same(&finding));
    match (&claim.certainty, same) {
        (Certainty::Suspected(_), Some(_)) => {}
        (Certainty::Suspected(doubt), None) => output.suspect(scene, Default::default(), finding, doubt.clone()),
        _ => {
            if let Some(position) = same {
                output.suspicions.remove(position);
            }
            output.report(scene, Default::default(), finding, Remedy::Restore);
        }
    }
}

/// Whether the claim has been reported already, or a source that knows more has had its say.
fn is_spoken_for(scene: &Scene, claim: &Claim, kind: Type, output: &Output) -> bool {
    let mut found = output
        .findings
        .iter()
        .map(|detected| &detected.finding)
        .filter(|finding| finding.kind == kind);
    if matches!(claim.statement, Statement::MissingLike(_) | Statement::WorkloadMissing) {
        let suspected = output
            .suspicions
            .iter()
            .map(|suspicion| &suspicion.finding)
            .filter(|finding| finding.kind == kind);
        return found
            .chain(suspected)
            .any(|finding| workload::is_workload_or_pod(&finding.object))
            || (matches!(claim.statement, Statement::WorkloadMissing) && has_selector_drifted(output));
    }
    if found.any(|finding| finding.object.is_same(&claim.object)) {
        return true;
    }
    let Some(described) = scene.children.iter().find(|child| child.id().is_same(&claim.object)) else {
        return false;
    };
    let is_excused = output
        .ignored
        .iter()
        .any(|entry| entry.object == claim.object && entry.path.is_empty());
    described.expected.is_declared() || described.hold().is_some() || (is_excused && !claim.is_proven())
}

/// A Service whose selector has drifted selects nothing for that reason.
fn has_selector_drifted(output: &Output) -> bool {
    let found = output
        .findings
        .iter()
        .map(|detected| (&detected.finding.object, &detected.finding.path));
    let accepted = output
        .ignored
        .iter()
        .filter(|entry| entry.significance == Significance::Notable);
    let mut places = found.chain(accepted.map(|entry| (&entry.object, &entry.path)));
    places.any(|(id, path)| id.is(&["Service"]) && path.is_under("spec.selector"))
}
