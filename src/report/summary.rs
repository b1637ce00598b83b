//! The end of a text report: what was checked, the totals, and what to do next.

use super::canvas::{self, BOLD, DIM, Layout, Line, PLAIN, RED};
use super::model::{ContextEntry, Report, Summary};
use super::{alike, causes};
use crate::check::verdict::{State, Verdict};
use crate::expected::expectations::Basis;
use crate::object::text::count;

const MAX_COMMANDS: usize = 5;
/// The most names of resources and children that one command may have.
const MAX_NAMES: usize = 12;

pub(super) fn lines(report: &Report, layout: Layout) -> Vec<Line> {
    let mut lines = coverage(report, layout);
    lines.extend(causes::unread(report, layout));
    lines.extend(config(report, layout));
    for ContextEntry { name, error, summary } in &report.contexts {
        let (text, style) = match (summary, error) {
            (Some(summary), _) => (totals(summary), PLAIN),
            (None, error) => (format!("not checked: {}", error.as_deref().unwrap_or_default()), RED),
        };
        lines.extend(canvas::wrap(
            Line::new(name, BOLD).and("  ", PLAIN),
            &text,
            style,
            layout.width,
            2,
        ));
    }
    lines.push(Line::new(&totals(&report.summary), BOLD));
    let mut findings = report.resources.iter().flat_map(|resource| &resource.findings);
    if report.summary.drifted > 0 && findings.all(|reported| reported.fix.repair().is_none()) {
        lines.push(Line::new("fix can repair none of this; the reasons are above.", PLAIN));
    } else if report.summary.drifted > 0 && report.commands.is_empty() && report.steps.is_none() {
        lines.push(Line::new("No command is suggested; the reasons are above.", PLAIN));
    }
    let is_long = |commands: &[String]| {
        commands.len() > MAX_COMMANDS || commands.iter().any(|command| command.matches('/').count() > MAX_NAMES)
    };
    let fills_screen = !layout.verbose && is_long(&report.commands);
    if fills_screen && !report.short_commands.is_empty() {
        lines.extend(commands("To repair:", &report.short_commands, layout));
    } else {
        lines.extend(commands("To repair:", &report.commands, layout));
    }
    let has_suspicion = report
        .resources
        .iter()
        .any(|resource| !resource.verdict.suspicions.is_empty());
    if report.to_learn.is_some() && !(has_suspicion && report.to_ask.is_some()) {
        let title = "To check more, learn a profile from healthy resources:";
        lines.extend(commands(title, report.to_learn.as_slice(), layout));
    } else if report.commands.is_empty() && report.steps.is_none() {
        lines.extend(commands(
            "To ask the operator itself:",
            report.to_ask.as_slice(),
            layout,
        ));
    }
    lines
}

fn config(report: &Report, layout: Layout) -> Vec<Line> {
    let Some(path) = &report.config else { return Vec::new() };
    let mut lines = vec![Line::new(&format!("Config: {path}"), DIM)];
    if !report.excluded_namespaces.is_empty() {
        let text = format!(
            "which leaves out the namespaces {}",
            report.excluded_namespaces.join(", ")
        );
        lines = canvas::annotate(lines, 0, &text, DIM, layout.width, 2);
    }
    if !report.unused_rules.is_empty() {
        let count = report.unused_rules.len();
        let places = report.unused_rules.iter().map(|rule| rule.line.to_string());
        let lead = if count == 1 {
            "1 rule there matches nothing, on line ".into()
        } else {
            format!("{count} rules there match nothing, on lines ")
        };
        lines.extend(alike::names(&lead, places.collect(), layout.width, layout));
    }
    lines
}

pub(super) fn totals(summary: &Summary) -> String {
    let counts = [
        (summary.drifted, "drifted"),
        (summary.in_sync, "in sync"),
        (summary.held, "held"),
        (summary.unverified - summary.childless, "unverified"),
        (summary.childless, "with no children by nature"),
    ];
    format!("{}: {}", count(summary.resources, "resource"), listed(&counts))
        .trim_end_matches(": ")
        .into()
}

fn listed(counts: &[(usize, &str)]) -> String {
    let parts = counts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, words)| format!("{number} {words}"));
    parts.collect::<Vec<_>>().join(", ")
}

fn commands(title: &str, commands: &[String], layout: Layout) -> Vec<Line> {
    let shown = if layout.verbose { usize::MAX } else { MAX_COMMANDS };
    match commands {
        [] => Vec::new(),
        [command] if title.len() + command.len() < layout.width => {
            vec![Line::new(title, PLAIN).and(" ", PLAIN).and(command, BOLD)]
        }
        _ => {
            let mut lines = vec![Line::new(title, PLAIN)];
            lines.extend(
                commands
                    .iter()
                    .take(shown)
                    .map(|command| Line::new("  ", PLAIN).and(command, BOLD)),
            );
            if commands.len() > shown {
                lines.push(Line::new(
                    &format!("  ... {} more; -v shows them", commands.len() - shown),
                    DIM,
                ));
            }
            lines
        }
    }
}

/// How each resource was checked, unless a profile or a snapshot covered them all.
fn coverage(report: &Report, layout: Layout) -> Vec<Line> {
    let mut prepared = 0;
    let mut by_spec = 0;
    let mut fields = 0;
    let mut by_record = 0;
    let mut for_edits = 0;
    let mut unjudged = 0;
    for Verdict {
        basis,
        compared,
        state,
        is_childless,
        ..
    } in report.resources.iter().map(|resource| &resource.verdict)
    {
        match basis {
            Basis::Profile | Basis::Twin | Basis::Snapshot => prepared += 1,
            _ if !compared.is_empty() => (by_spec, fields) = (by_spec + 1, fields + compared.len()),
            Basis::Record => by_record += 1,
            Basis::Ownership => for_edits += 1,
            Basis::Nothing if *state == State::Unverified && !is_childless => unjudged += 1,
            Basis::Nothing => {}
        }
    }
    let mut sentences = Vec::new();
    if by_spec + by_record + for_edits > 0 {
        let counts = [
            (prepared, "against a profile, a twin or a snapshot"),
            (by_spec, &format!("against {}", count(fields, "spec field"))),
            (by_record, "against records"),
            (for_edits, "only for hand edits and broken references"),
        ];
        sentences.push(format!("Checked {}.", listed(&counts)));
    }
    if unjudged > 0 {
        sentences.push(format!(
            "Could not judge {unjudged}, for which no children were found to check."
        ));
    }
    if sentences.is_empty() {
        Vec::new()
    } else {
        canvas::wrap(Line::default(), &sentences.join(" "), PLAIN, layout.width, 0)
    }
}
