//! Reports the children that a source believes to be missing or left over, though it cannot describe them.
//!
//! Example: an inventory lists a Service, and there is none.

use derive_more::Display;

use super::finding::{Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::convention::health::{self, Health};
use crate::expected::clue::{Claim, Clue, Weight};
use crate::expected::excuse::Significance;
use crate::object::{Explanation, Object};

#[derive(Debug, Display)]
enum Noticed {
    #[display("it does not exist")]
    Gone,
    #[display("it seems to be no longer wanted")]
    SeemsUnwanted,
}

impl Explanation for Noticed {}

#[derive(Debug, Display)]
#[display("the operator is at work; look again when it has finished")]
struct StillAtWork;

impl Explanation for StillAtWork {}

/// While the operator is at work, nothing that it has yet to do is proven to be drift, and children come and go.
pub(crate) fn soften(resource: &Object, clues: &mut [Clue]) {
    if clues.is_empty() || health::of(resource) != Some(Health::Progressing) {
        return;
    }
    for clue in clues {
        if clue.is_proven() {
            clue.weight = Weight::Suspected(StillAtWork.into());
        } else if clue.object.name.is_empty() {
            clue.weight = Weight::Faint;
        }
    }
}

pub(crate) fn check(scene: &Scene, output: &mut Output) {
    for clue in scene.expectations.clues.iter().filter(|_| scene.is_status_judged()) {
        let (kind, cause) = match clue.claim {
            Claim::Value(..) => continue,
            Claim::Missing => (Type::Missing, Noticed::Gone),
            Claim::Unwanted => (Type::Unexpected, Noticed::SeemsUnwanted),
        };
        if is_spoken_for(scene, clue, kind, output) {
            continue;
        }
        let finding = Finding {
            from: clue.from.clone(),
            about: clue.about.clone(),
            evidence: Some(clue.evidence.clone()),
            ..Finding::new(kind, &clue.object, cause)
        };
        match &clue.weight {
            Weight::Proven => {
                output.suspicions.retain(|suspicion| !suspicion.finding.is_same(&finding));
                output.report(scene, Default::default(), finding, Remedy::Restore);
            }
            Weight::Suspected(doubt)
                if output.suspicions.iter().all(|suspicion| !suspicion.finding.is_same(&finding)) =>
            {
                output.suspect(scene, Default::default(), finding, doubt.clone());
            }
            Weight::Suspected(_) | Weight::Faint => {}
        }
    }
}

/// Whether it has been reported already, or a source that knows more has had its say.
fn is_spoken_for(scene: &Scene, clue: &Clue, kind: Type, output: &Output) -> bool {
    let is_nameless = clue.object.name.is_empty();
    let mut reported = output.findings.iter().map(|detected| &detected.finding).filter(|finding| finding.kind == kind);
    let mut suspected =
        output.suspicions.iter().map(|suspicion| &suspicion.finding).filter(|finding| finding.kind == kind);
    let runs_pods =
        |finding: &Finding| finding.object.is(&["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Pod"]);
    if is_nameless {
        // A Service whose selector has drifted selects nothing for that reason.
        let found = output.findings.iter().map(|detected| (&detected.finding.object, &detected.finding.path));
        let accepted = output.ignored.iter().filter(|entry| entry.significance == Significance::Notable);
        let mut places = found.chain(accepted.map(|entry| (&entry.object, &entry.path)));
        let is_explained = clue.object.kind.is_empty()
            && places.any(|(id, path)| id.is(&["Service"]) && path.is_under("spec.selector"));
        return is_explained || reported.any(runs_pods) || suspected.any(runs_pods);
    }
    let described = scene.children.iter().find(|child| child.id().is_same(&clue.object));
    reported.any(|finding| finding.object.is_same(&clue.object))
        || described.is_some_and(|child| child.expected.is_declared() || child.hold().is_some())
        || (described.is_some()
            && output
                .ignored
                .iter()
                .any(|entry| entry.object == clue.object && entry.path.is_empty() && !clue.is_proven()))
}
