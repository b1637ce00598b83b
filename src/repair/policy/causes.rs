//! Where a cause explains the drift, the remedy is for that cause. A write to the child would leave the operator as
//! stuck as it was, and may start something that the operator cannot finish.

use super::evidence::{self, Culprit};
use super::fix::{Fix, Gate, Refusal, Repair, Risk};
use crate::check::checked::Checked;
use crate::check::finding::{Finding, Type};
use crate::expected::trust::Trust;

/// A written profile says what must be so whatever the operator does. A person's edit is not the operator's doing.
pub(super) fn heed(finding: &Finding, fix: Fix, checked: &Checked) -> Fix {
    let Some(cause) = checked.verdict.diagnosis.explaining(&finding.object) else {
        return fix;
    };
    if matches!(
        fix,
        Fix::Refused(Refusal::OperatorMustAct | Refusal::OperatorMustActOrBeNudged)
    ) {
        return Fix::Refused(Refusal::OperatorCannotAct(cause.kind));
    }
    let Some(repair) = fix
        .repair()
        .filter(|repair| writes_child(repair) && finding.object != *checked.resource.id())
    else {
        return fix;
    };
    if let Some(child) = checked.child(&finding.object) {
        let is_by_person = finding.kind == Type::Edited
            || child
                .drift_at(&finding.path)
                .is_some_and(|drift| evidence::culprit(drift, child) == Culprit::Person);
        let is_the_remedy = *repair == Repair::RestartPods && child.pods.is_blocking;
        if is_by_person || is_the_remedy || child.grounds_at(&finding.path).level() == Trust::Declared {
            return fix;
        }
    }
    let field = fix.gate().and_then(|gate| gate.field.clone());
    match fix.gate() {
        Some(gate) if gate.risk.is_about_rights() || gate.risk == Risk::RemovesMembers => fix,
        _ => Fix::OptIn(
            repair.clone(),
            Gate {
                object: finding.object.clone(),
                field,
                risk: Risk::HasCause(cause.kind),
            },
        ),
    }
}

fn writes_child(repair: &Repair) -> bool {
    matches!(
        repair,
        Repair::InPlace | Repair::Create | Repair::Recreate | Repair::RestartPods | Repair::Prune
    )
}
