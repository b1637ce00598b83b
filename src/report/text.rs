//! The report as a tree for people to read.

use super::canvas::{self, BOLD, DIM, GREEN, Layout, Line, PLAIN, RED, TREE_INDENT, YELLOW};
use super::causes::{self, SharedCauses};
use super::model::{Report, ResourceReport, UncheckedEntry};
use super::words::{caveat, details};
use super::{family, fleet, summary, values};
use crate::check::finding::{Suspicion, Type};
use crate::check::verdict::{Effect, State, TracedChange, Verdict};
use crate::convention::health::Health;
use crate::expected::excuse::Ignored;
use crate::expected::expectations::Basis;
use crate::object::Id;
use crate::object::text::count;
use crate::repair::assessment::ReportedFinding;

/// Past this many resources, those with nothing to say are only counted.
const MAX_LISTED: usize = 20;

pub(crate) fn render(report: &Report, layout: Layout) -> String {
    let lists_all = layout.verbose || report.resources.len() <= MAX_LISTED;
    let listed: Vec<&ResourceReport> = report
        .resources
        .iter()
        .filter(|resource| lists_all || has_something_to_say(resource))
        .collect();
    let is_fleet = !layout.verbose && (listed.len() > MAX_LISTED || fleet::has_much_alike(report));
    let shared = causes::shared(report, is_fleet, layout);
    let blocks = if is_fleet {
        fleet::blocks(report, layout)
    } else {
        listed.iter().map(|listed| resource(listed, &shared, layout)).collect()
    };
    let mut lines = Vec::new();
    let mut was_tall = false;
    for block in shared.blocks.into_iter().chain(blocks).chain(unchecked(report, layout)) {
        // Only blocks of one line stand together with no gap.
        if !lines.is_empty() && (was_tall || block.len() > 1) {
            lines.push(Line::default());
        }
        was_tall = block.len() > 1;
        lines.extend(block);
    }
    if !report.resources.is_empty() || !report.contexts.is_empty() || report.config.is_some() {
        if !lines.is_empty() {
            lines.push(Line::default());
        }
        lines.extend(summary::lines(report, layout));
    }
    canvas::join(lines)
}

fn has_something_to_say(ResourceReport { verdict, findings, .. }: &ResourceReport) -> bool {
    !(findings.is_empty()
        && verdict.diagnosis.causes.is_empty()
        && verdict.suspicions.is_empty()
        && verdict.ignored.is_empty()
        && verdict.notes.is_empty()
        && verdict.changes.is_empty()
        && verdict.preview.is_none()
        && verdict.health.is_none_or(|health| health == Health::Healthy))
}

pub(super) fn resource(report: &ResourceReport, shared: &SharedCauses, layout: Layout) -> Vec<Line> {
    let ResourceReport { verdict, findings, .. } = report;
    let width = layout.width.saturating_sub(TREE_INDENT);
    let mut branches = causes::branches(&verdict.diagnosis, shared, width);
    if !verdict.changes.is_empty() {
        let changes = verdict
            .changes
            .iter()
            .flat_map(|change| spec_change(change, width, layout));
        branches.push(
            [Line::new("changed since the snapshot", BOLD)]
                .into_iter()
                .chain(changes)
                .collect(),
        );
    }
    for findings in findings.chunk_by(|a, b| a.finding.object == b.finding.object) {
        branches.push(child(findings, &verdict.id, width, layout));
    }
    for suspicions in verdict.suspicions.chunk_by(|a, b| a.finding.object == b.finding.object) {
        branches.push(suspected(suspicions, &verdict.id, width, layout));
    }
    branches.extend(
        verdict
            .preview
            .iter()
            .map(|preview| super::preview::lines(preview, &verdict.id, width, layout)),
    );
    let is_shown_above =
        |entry: &Ignored| entry.object == verdict.id && verdict.changes.iter().any(|change| change.path == entry.path);
    let rest: Vec<&Ignored> = verdict.ignored.iter().filter(|entry| !is_shown_above(entry)).collect();
    if !rest.is_empty() {
        branches.push(ignored(&rest, &verdict.id, width, layout));
    }
    branches.extend(
        verdict
            .notes
            .iter()
            .map(|note| canvas::wrap(Line::default(), &note.to_string(), YELLOW, width, 0)),
    );
    if layout.verbose {
        branches.extend(
            [compared(verdict, width), family::lines(report, width)]
                .into_iter()
                .filter(|lines| !lines.is_empty()),
        );
    }
    canvas::tree(heading(report, layout), branches)
}

/// The spec fields that were compared with no profile.
fn compared(verdict: &Verdict, width: usize) -> Vec<Line> {
    if verdict.compared.is_empty() {
        return Vec::new();
    }
    let fields: Vec<String> = verdict.compared.iter().map(ToString::to_string).collect();
    canvas::wrap(Line::new("compared ", BOLD), &fields.join(", "), PLAIN, width, 0)
}

fn heading(resource: &ResourceReport, layout: Layout) -> Vec<Line> {
    let verdict = &resource.verdict;
    let (word, style) = match verdict.state {
        State::Drifted => ("drifted", RED.bold()),
        State::InSync => ("in sync", GREEN),
        State::Held => ("held", YELLOW),
        State::Unverified if verdict.is_childless => ("no children", DIM),
        State::Unverified => ("unverified", YELLOW),
    };
    let basis = match (verdict.profiles.as_slice(), verdict.basis) {
        ([], Basis::Snapshot) => "(snapshot)".into(),
        ([], Basis::Twin) => "(twin)".into(),
        ([], _) if verdict.is_childless => "(its kind seems to make none)".into(),
        ([], _) if !verdict.compared.is_empty() => {
            format!("(no profile; compared {})", count(verdict.compared.len(), "spec field"))
        }
        ([], Basis::Record) => "(no profile; checked against records)".into(),
        ([], Basis::Ownership) => "(no profile; checked for hand edits)".into(),
        ([], Basis::Profile | Basis::Nothing) => "(no profile)".into(),
        ([one], _) => format!("(profile {one})"),
        (many, _) => format!("(profiles {})", many.join(", ")),
    };
    let mut title = Line::new(&resource.title(), BOLD).and("  ", PLAIN).and(word, style);
    if let Some(health) = verdict.health.filter(|health| *health != Health::Healthy) {
        title = title.and(", ", PLAIN).and(
            &health.to_string(),
            if health == Health::Failing { RED } else { YELLOW },
        );
    }
    canvas::annotate(vec![title], 0, &basis, DIM, layout.width, 2)
}

/// Here `-` is the snapshot's value, and `+` the present one.
fn spec_change(change: &TracedChange, width: usize, layout: Layout) -> Vec<Line> {
    let effect = match (change.effect, &change.ignored_because) {
        (Effect::Followed, _) => "the children match".into(),
        (Effect::NotFollowed, _) => "the operator did not follow".into(),
        (Effect::Ignored | Effect::Unknown, Some(why)) => format!("ignored: {why}"),
        (Effect::Ignored | Effect::Unknown, None) => "ignored".into(),
    };
    values::field(
        &change.path,
        [change.before.as_ref(), change.after.as_ref()],
        &effect,
        width,
        layout,
    )
}

fn child(findings: &[ReportedFinding], resource: &Id, width: usize, layout: Layout) -> Vec<Line> {
    let mut title = Line::new(&findings[0].finding.object.within(&resource.namespace), BOLD);
    let mut labels: Vec<&str> = findings
        .iter()
        .filter_map(|reported| label(reported.finding.kind))
        .collect();
    labels.dedup();
    for label in labels {
        title = title.and("  ", PLAIN).and(label, RED);
    }
    let mut lines = vec![title];
    // A refusal that would print the same for several findings in a row is printed once, after the last.
    let refusal = |reported: &ReportedFinding| reported.fix.refusal().map(|refusal| refusal.to_string());
    for run in findings.chunk_by(|a, b| refusal(a).is_some() && refusal(a) == refusal(b)) {
        lines.extend(
            run.iter()
                .flat_map(|reported| details(&reported.finding, width, layout)),
        );
        if let Some(caveat) = caveat(&run[0], run.len()) {
            lines.extend(canvas::wrap(Line::new("  ", PLAIN), &caveat, YELLOW, width, 2));
        }
    }
    lines
}

fn suspected(suspicions: &[Suspicion], resource: &Id, width: usize, layout: Layout) -> Vec<Line> {
    let first = &suspicions[0].finding;
    let label = if first.kind == Type::Missing {
        "may be missing"
    } else {
        "suspected"
    };
    let title = if first.object.kind.is_empty() {
        "A workload".into()
    } else {
        first.object.within(&resource.namespace)
    };
    let mut lines = vec![Line::new(title.trim_end(), BOLD).and("  ", PLAIN).and(label, YELLOW)];
    for run in suspicions.chunk_by(|a, b| a.doubt.to_string() == b.doubt.to_string()) {
        lines.extend(
            run.iter()
                .flat_map(|suspicion| details(&suspicion.finding, width, layout)),
        );
        lines.extend(canvas::wrap(
            Line::new("  ", PLAIN),
            &run[0].doubt.to_string(),
            YELLOW,
            width,
            2,
        ));
    }
    lines
}

/// The signs before a field's values already tell the other types apart.
fn label(kind: Type) -> Option<&'static str> {
    match kind {
        Type::Missing => Some("missing"),
        Type::Foreign => Some("foreign"),
        Type::StalePods => Some("stale pods"),
        Type::Schema => Some("outdated CRD"),
        Type::Edited => Some("edited"),
        Type::Unexpected => Some("unexpected"),
        Type::Status => Some("wrong status"),
        Type::StaleCondition => Some("stale condition"),
        Type::Unobserved => Some("unobserved"),
        Type::Stuck => Some("stuck"),
        Type::Changed | Type::Added | Type::Leftover => None,
    }
}

fn ignored(entries: &[&Ignored], resource: &Id, width: usize, layout: Layout) -> Vec<Line> {
    let mut lines = vec![Line::new("ignored", DIM)];
    let mut previous = None;
    for entry in entries {
        let is_on_child = entry.object != *resource;
        let mut label = Vec::new();
        if is_on_child && (previous != Some(&entry.object) || entry.path.is_empty()) {
            label.push(Line::new(&entry.object.within(&resource.namespace), PLAIN));
        }
        let indent = if is_on_child && !entry.path.is_empty() { 2 } else { 0 };
        label.extend(canvas::indent(
            values::path_lines(&entry.path, width.saturating_sub(2), layout),
            indent,
        ));
        lines.extend(canvas::annotate(
            label,
            20,
            &entry.reason.to_string(),
            DIM,
            width,
            indent + 2,
        ));
        previous = Some(&entry.object);
    }
    lines
}

/// What could not be checked for one reason is listed together.
fn unchecked(report: &Report, layout: Layout) -> Option<Vec<Line>> {
    let mut branches = Vec::new();
    for (why, all) in UncheckedEntry::by_reason(&report.unchecked) {
        let shown = if layout.verbose { all.len() } else { all.len().min(3) };
        let mut what = all[..shown].join(", ");
        if all.len() > shown {
            what += &format!(" and {} more", all.len() - shown);
        }
        branches.push(canvas::wrap(
            Line::default(),
            &format!("{what}: {why}"),
            PLAIN,
            layout.width.saturating_sub(TREE_INDENT),
            0,
        ));
    }
    (!branches.is_empty()).then(|| canvas::tree(vec![Line::new("Could not check", YELLOW.bold())], branches))
}
