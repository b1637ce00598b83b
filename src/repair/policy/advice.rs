//! Whether a report may suggest the command for a repair. People paste a command without reading, so a write that is
//! allowed with `--only` is not always advised.

use super::evidence::{self, Culprit};
use super::fix::{Fix, Repair, Risk};
use super::idle;
use crate::check::checked::Checked;
use crate::check::finding::{Finding, Type};
use crate::convention::activity::Activity;
use crate::convention::health::Health;
use crate::diff::compared::Compared;
use crate::expected::trust::Trust;

pub(super) fn why_not_suggest(finding: &Finding, fix: &Fix, checked: &Checked) -> Option<Risk> {
    let child = checked.child(&finding.object);
    let is_declared = child.is_some_and(|child| child.grounds_at(&finding.path).level() == Trust::Declared);
    if let Some(gate) = fix.gate().filter(|gate| needs_reading(&gate.risk, is_declared)) {
        return Some(gate.risk.clone());
    }
    let writes_child = matches!(
        fix.repair()?,
        Repair::InPlace | Repair::Create | Repair::Recreate | Repair::RestartPods | Repair::Prune
    );
    if !writes_child || finding.object == *checked.resource.id() {
        return None;
    }
    // A rollout that waits for a broken pod never ends, and that pod serves nothing.
    if fix.is(&Repair::RestartPods) && child.is_some_and(|child| child.pods.is_blocking) {
        return None;
    }
    if checked.activity == Activity::Unwell(Health::Progressing) {
        return Some(Risk::OperatorNotIdle(Health::Progressing));
    }
    let child = child?;
    if !is_declared
        && let Some(drift) = child.drift_at(&finding.path)
        && evidence::culprit(drift, child) == Culprit::Operator
        && let Some(risk) =
            idle::sign_of_work(drift, child, checked).or_else(|| evidence::doubt_about_value(drift, checked))
    {
        return Some(risk);
    }
    idle::other_rollout(child, checked).filter(|risk| replaces_pods(finding) && !is_being_repaired(risk, checked))
}

/// Whether the write may be wrong, or grants rights, so that the user must read the reason and type the command.
fn needs_reading(risk: &Risk, is_declared: bool) -> bool {
    match risk {
        Risk::RemovesMembers => !is_declared,
        Risk::RightsFromCluster(_)
        | Risk::RightsFromResource
        | Risk::OtherWriter(_)
        | Risk::WriterUnknown
        | Risk::PicksMember(_)
        | Risk::OldDigest
        | Risk::HasCause(_)
        | Risk::SpecUnaccounted(_) => true,
        _ => false,
    }
}

fn replaces_pods(finding: &Finding) -> bool {
    finding.kind == Type::StalePods || finding.path.is_under("spec.template") || finding.path.is_under("spec.pods")
}

/// A workload that a person broke does not finish its rollout until it is repaired too.
fn is_being_repaired(risk: &Risk, checked: &Checked) -> bool {
    let is_edited = |other: &Compared| {
        other
            .fields
            .drift
            .iter()
            .any(|drift| evidence::culprit(drift, other) == Culprit::Person)
    };
    matches!(risk, Risk::RolloutUnfinished(id) if checked.child(id).is_some_and(is_edited))
}

#[cfg(test)]
mod tests {
    use crate::repair::policy::{Proposal, decide};
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    fn behind(child: &str) -> World {
        World::new().resource("spec.image", "shop:2.0").child(child)
    }

    #[test]
    fn no_command_is_suggested_while_the_operator_is_at_work_or_would_stay_stuck() {
        let edited = || World::with(DEPLOYMENT).write(PERSON, IMAGE, "mine");
        let beside_rollout = |world: World| {
            let status = "{observedGeneration: 9, replicas: 2, updatedReplicas: 1, readyReplicas: 1}";
            world
                .child(&workload("StatefulSet").replace("shop:1.0", "db:7"))
                .set("status", status)
        };
        let claims = "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: slow}}], replicas:";
        let stuck =
            behind(&workload("StatefulSet").replace("replicas:", claims)).resource("spec.storageClassName", "fast");
        table(
            advice,
            [
                (behind(DEPLOYMENT), "advised"),
                (behind(DEPLOYMENT).resource("status", "{url: a}"), "advised"),
                (behind(DEPLOYMENT).resource("status.phase", "Warning"), "StatusUnclear"),
                (behind(DEPLOYMENT).resource("status.phase", "Failed"), "OperatorNotIdle"),
                (beside_rollout(behind(DEPLOYMENT)), "RolloutUnfinished"),
                (stuck, "OperatorStuck"),
                (edited().resource("status.phase", "Failed"), "advised"),
                (edited().resource("status.phase", "Upgrading"), "OperatorNotIdle"),
                (beside_rollout(edited()), "RolloutUnfinished"),
                (
                    World::new().child(DEPLOYMENT).saved().write(CONTROLLER, IMAGE, "mine"),
                    "OtherWriter",
                ),
            ],
        );
        let assessment = behind(DEPLOYMENT).resource("status.phase", "Failed").assess();
        let decision = &assessment.decisions[0];
        assert_eq!(
            fix_name(&decide(Proposal::Suggest(
                &decision.finding,
                &decision.fix,
                &assessment.checked
            ))),
            "NotAdvised"
        );
    }
}
