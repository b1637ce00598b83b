//! The last lines of a text report: at most one command. A repair that is suggested is always of one resource, so that
//! no pasted command can take a fleet down.

use super::canvas::{self, BOLD, Layout, Line, PLAIN};
use super::model::{Report, ResourceReport};
use crate::check::finding::FailOn;
use crate::convention::health::Health;

pub(crate) fn render(report: &Report, layout: Layout) -> String {
    let repairable: Vec<&ResourceReport> = report
        .resources
        .iter()
        .filter(|resource| !resource.commands.is_empty())
        .collect();
    let first = repairable.iter().min_by_key(|resource| rank(resource));
    let lines = match (first, repairable.len()) {
        (Some(resource), 1) => step("To repair:", &resource.commands[0], layout),
        (Some(resource), _) => step("To repair one of them:", &resource.commands[0], layout),
        (None, _) => without_repair(report, layout),
    };
    canvas::join(lines)
}

/// The best repair to start with matters, evicts and deletes nothing, is of a resource that is well, and is no guess.
fn rank(resource: &ResourceReport) -> [bool; 4] {
    [
        !resource.fails(FailOn::Major),
        resource.is_repair_disruptive(),
        resource.verdict.health > Some(Health::Healthy),
        resource.findings.iter().any(|reported| reported.fix.gate().is_some()),
    ]
}

fn without_repair(report: &Report, layout: Layout) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut findings = report.resources.iter().flat_map(|resource| &resource.findings);
    if report.summary.drifted > 0 && findings.all(|reported| reported.fix.repair().is_none()) {
        lines.push(Line::new("fix can repair none of this; the reasons are above.", PLAIN));
    } else if report.summary.drifted > 0 && report.steps.is_none() {
        lines.push(Line::new("No repair is suggested; the reasons are above.", PLAIN));
    }
    // A cause comes with a next step of its own.
    let mut verdicts = report.resources.iter().map(|resource| &resource.verdict);
    if report.steps.is_some() || verdicts.any(|verdict| !verdict.diagnosis.causes.is_empty()) {
        return lines;
    }
    let is_in_doubt = report.summary.suspicions + report.summary.drifted > 0;
    match (&report.to_ask, &report.to_learn) {
        (Some(command), to_learn) if is_in_doubt || to_learn.is_none() => {
            lines.extend(step("To ask the operator itself:", command, layout))
        }
        (_, Some(command)) => {
            let purpose = "To check more, learn a profile from healthy resources:";
            lines.extend(step(purpose, command, layout));
        }
        (_, None) => {}
    }
    lines
}

/// The command is never broken, so that it can be pasted.
fn step(purpose: &str, command: &str, layout: Layout) -> Vec<Line> {
    if purpose.len() + command.len() < layout.width {
        vec![Line::new(purpose, PLAIN).and(" ", PLAIN).and(command, BOLD)]
    } else {
        vec![Line::new(purpose, PLAIN), Line::new("  ", PLAIN).and(command, BOLD)]
    }
}
