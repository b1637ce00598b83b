//! What every format for people says of one finding.

use super::canvas::{self, DIM, Layout, Line, PLAIN};
use super::values;
use crate::check::finding::{Detail, Finding, Type};
use crate::object::text::shell_word;
use crate::object::{Id, Json};
use crate::repair::assessment::ReportedFinding;
use crate::repair::policy::{Fix, Repair, Risk};

/// `changed Deployment web spec.replicas`.
pub(super) fn brief(finding: &Finding, resource: &Id) -> String {
    let child = if finding.object.kind.is_empty() {
        "workload".into()
    } else {
        finding.object.within(&resource.namespace)
    };
    format!("{} {} {}", finding.kind, child.trim_end(), finding.path)
        .trim_end()
        .into()
}

/// `Deployment web`. A suspicion may not know the child's name, or even its kind.
pub(super) fn child_name(finding: &Finding, resource: &Id) -> String {
    if finding.object.kind.is_empty() {
        "A workload".into()
    } else {
        finding.object.within(&resource.namespace).trim_end().into()
    }
}

pub(super) fn details(finding: &Finding, width: usize, layout: Layout) -> Vec<Line> {
    let evidence = finding
        .evidence
        .as_ref()
        .map(|evidence| canvas::wrap(Line::new("  evidence: ", DIM), &evidence.to_string(), PLAIN, width, 4));
    // The finding's label already says that the child is missing.
    if finding.kind == Type::Missing {
        return evidence.unwrap_or_default();
    }
    let mut lines = values::field(
        &finding.path,
        [finding.live.as_ref(), finding.desired.as_ref()],
        &explain(finding),
        width,
        layout,
    );
    lines.extend(evidence.into_iter().flatten());
    if let Detail::Earlier(earlier) = &finding.detail {
        let had = earlier.value.as_ref().map_or("did not have it".into(), |shown| {
            format!("had {}", shown.value().plain())
        });
        lines.extend(canvas::wrap(
            Line::new("  ", PLAIN),
            &format!("revision {} {had}", earlier.revision),
            PLAIN,
            width,
            4,
        ));
    }
    lines
}

/// The cause, with the spec fields that bear on it.
fn explain(finding: &Finding) -> String {
    let cause = &finding.cause;
    let inputs = finding
        .from
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(", ");
    let inputs = if inputs == "spec" { "the spec".into() } else { inputs };
    match (finding.kind, &finding.manager) {
        (Type::Leftover, _) if inputs.is_empty() => "no longer wanted; written by the operator".into(),
        (Type::Leftover, _) => format!("no longer wanted, given {inputs}; {cause}"),
        (Type::StaleCondition, Some(manager)) => format!("owned by {manager}; {cause}"),
        _ if inputs.is_empty() => cause.to_string(),
        (Type::Unexpected, _) => format!("given {inputs}, {cause}"),
        _ => format!("from {inputs}; {cause}"),
    }
}

/// What to say of a fix that applies to this many findings.
pub(super) fn caveat(ReportedFinding { fix, unadvised, .. }: &ReportedFinding, findings: usize) -> Option<String> {
    let is_news = |risk: &&Risk| fix.gate().is_none_or(|gate| gate.risk != **risk);
    let advice = unadvised
        .as_ref()
        .filter(is_news)
        .map(|risk| format!("no command is suggested: {risk}"));
    let parts: Vec<String> = what_fix_does(fix, findings).into_iter().chain(advice).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

fn what_fix_does(fix: &Fix, findings: usize) -> Option<String> {
    match fix {
        Fix::Refused(refusal) => Some(format!(
            "fix leaves {}: {refusal}",
            if findings == 1 { "this" } else { "these" }
        )),
        Fix::OptIn(_, gate) => Some(format!(
            "fix needs --only {}: {}",
            shell_word(&gate.to_string()),
            gate.risk
        )),
        Fix::Automatic(Repair::Recreate) => Some("only re-creating the object can change this".into()),
        Fix::Automatic(Repair::Nudge) => Some("only the operator can put this right; fix asks it to look again".into()),
        Fix::Automatic(
            Repair::InPlace
            | Repair::Create
            | Repair::RestartPods
            | Repair::Prune
            | Repair::ReleaseStatus(_)
            | Repair::RemoveFinalizers(_),
        ) => None,
    }
}
