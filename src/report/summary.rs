//! The end of a text report: what was checked, and the totals.

use super::canvas::{self, BOLD, DIM, Layout, Line, PLAIN, RED, YELLOW};
use super::model::{ContextEntry, Report, Summary};
use super::{alike, causes};
use crate::check::verdict::{State, Verdict};
use crate::expected::expectations::Basis;
use crate::object::text::count;

pub(super) fn lines(report: &Report, layout: Layout) -> Vec<Line> {
    let mut lines = causes::unread(report, layout);
    if let Some(remark) = report.remark_on_releases() {
        lines.extend(canvas::wrap(Line::default(), &remark, YELLOW, layout.width, 2));
    }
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
    let totals = totals(&report.summary);
    lines.extend(canvas::wrap(Line::default(), &totals, BOLD, layout.width, 2));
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
    let resources = count(summary.resources, "resource");
    let clear = summary.unverified - summary.suspected - summary.with_cause - summary.partly_checked;
    let counts = [
        (summary.drifted, "drifted"),
        (summary.suspected, "may have drifted"),
        (summary.with_cause, "in trouble"),
        (summary.partly_checked, "not fully checked"),
        (summary.held, "on hold"),
        (summary.in_sync, "in sync"),
        (clear, "with no drift found"),
    ];
    if summary.resources == 0 {
        resources
    } else if clear == summary.resources {
        format!("{resources}: no drift found")
    } else {
        format!("{resources}: {}", listed(&counts))
    }
}

fn listed(counts: &[(usize, &str)]) -> String {
    let parts = counts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, words)| format!("{number} {words}"));
    parts.collect::<Vec<_>>().join(", ")
}

/// How each resource was checked, unless a profile or a snapshot covered them all.
pub(super) fn coverage(report: &Report, layout: Layout) -> Vec<Line> {
    let mut prepared = 0;
    let mut by_spec = 0;
    let mut fields = 0;
    let mut by_record = 0;
    let mut for_edits = 0;
    let mut unjudged = 0;
    for Verdict {
        basis, compared, state, ..
    } in report.resources.iter().map(|resource| &resource.verdict)
    {
        match basis {
            Basis::Profile | Basis::Twin | Basis::Snapshot => prepared += 1,
            _ if !compared.is_empty() => (by_spec, fields) = (by_spec + 1, fields + compared.len()),
            Basis::Record => by_record += 1,
            Basis::Ownership => for_edits += 1,
            Basis::Nothing if *state == State::Unverified => unjudged += 1,
            Basis::Nothing => {}
        }
    }
    let mut sentences = Vec::new();
    if by_spec + by_record + for_edits > 0 {
        let counts = [
            (prepared, "in full"),
            (by_spec, &format!("against {}", count(fields, "spec field"))),
            (by_record, "against what was last applied"),
            (for_edits, "only for hand edits and broken references"),
        ];
        sentences.push(format!("Checked {}.", listed(&counts)));
    }
    if unjudged > 0 {
        sentences.push(format!("Found no children to check for {unjudged}."));
    }
    if sentences.is_empty() {
        Vec::new()
    } else {
        canvas::wrap(Line::default(), &sentences.join(" "), PLAIN, layout.width, 0)
    }
}
