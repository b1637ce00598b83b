//! One resource as a tree: its causes, its children's findings, and the background to them.

use super::alike::{self, MANY, group_by};
use super::canvas::{self, BOLD, DIM, GREEN, Layout, Line, PLAIN, RED, TREE_INDENT, YELLOW};
use super::causes::{self, SharedCauses};
use super::model::{Headline, ResourceReport};
use super::words::{caveat, child_name, details};
use super::{family, values};
use crate::check::finding::{Suspicion, Type};
use crate::check::verdict::{Effect, State, TracedChange, Verdict};
use crate::convention::health::Health;
use crate::expected::excuse::Ignored;
use crate::expected::expectations::Basis;
use crate::object::text::count;
use crate::object::{Id, Path, Reason};
use crate::repair::assessment::ReportedFinding;

/// How many children with findings, and how many with suspicions, are shown without `-v`.
const MAX_CHILDREN: usize = 20;
const MAX_NOTES: usize = 10;

/// The parts of a resource's report that its tree shows. In a fleet, what many resources share is shown elsewhere.
#[derive(Default)]
pub(super) struct Parts<'a> {
    pub findings: Vec<&'a ReportedFinding>,
    pub suspicions: Vec<&'a Suspicion>,
    pub notes: Vec<&'a Reason>,
    /// Whether to show the timeline, the changes since a snapshot, a preview, and what is ignored.
    pub has_background: bool,
}

/// The lines about one child.
struct Branch {
    child: Id,
    title: Line,
    body: Vec<Line>,
}

impl<'a> Parts<'a> {
    pub(super) fn all(resource: &'a ResourceReport) -> Self {
        Self {
            findings: resource.findings.iter().collect(),
            suspicions: resource.verdict.suspicions.iter().collect(),
            notes: resource.verdict.notes.iter().collect(),
            has_background: true,
        }
    }
}

pub(super) fn tree(report: &ResourceReport, parts: &Parts, shared: &SharedCauses, layout: Layout) -> Vec<Line> {
    let verdict = &report.verdict;
    let id = &verdict.id;
    let width = layout.width.saturating_sub(TREE_INDENT);
    let mut branches = causes::branches(&verdict.diagnosis, shared, width);
    if parts.has_background {
        if !branches.is_empty() {
            branches.push(causes::timeline(&verdict.diagnosis, width));
        }
        branches.push(spec_changes(verdict, width, layout));
    }
    let notes = parts.notes.iter();
    let notes = notes.map(|note| canvas::wrap(Line::default(), &note.to_string(), YELLOW, width, 0));
    let mut notes = alike::keep_first(notes, MAX_NOTES, layout);
    // What a failing resource says of itself is often the reason for the rest.
    if verdict.health == Some(Health::Failing) {
        branches.append(&mut notes);
    }
    let found = parts.findings.chunk_by(|a, b| a.finding.object == b.finding.object);
    let found = found.map(|findings| drifted(findings, id, width, layout));
    branches.extend(fold_alike(found.collect(), width, layout));
    let doubted = parts.suspicions.chunk_by(|a, b| a.finding.object == b.finding.object);
    let doubted = doubted.map(|suspicions| suspected(suspicions, id, width, layout));
    branches.extend(fold_alike(doubted.collect(), width, layout));
    if parts.has_background {
        if let Some(preview) = &verdict.preview {
            branches.push(super::preview::lines(preview, id, width, layout));
        }
        branches.push(values::first_lines(ignored(verdict, width, layout), layout));
    }
    branches.append(&mut notes);
    if layout.verbose {
        branches.push(fields("compared ", &verdict.compared, width));
        branches.push(fields("not compared ", &verdict.not_compared, width));
        branches.push(family::lines(report, width));
        for command in &report.commands {
            branches.push(vec![Line::new("repair ", BOLD).and(command, PLAIN)]);
        }
    }
    branches.retain(|lines| !lines.is_empty());
    canvas::tree(heading(report, layout), branches)
}

/// Shows once what many children have alike, as the pods of one group do.
fn fold_alike(branches: Vec<Branch>, width: usize, layout: Layout) -> Vec<Vec<Line>> {
    let lines_of = |branch: Branch| [vec![branch.title], branch.body].concat();
    if layout.verbose || branches.len() < MANY {
        return branches.into_iter().map(lines_of).collect();
    }
    let mut folded = Vec::new();
    for mut group in group_by(branches, likeness) {
        if group.len() < MANY {
            folded.extend(group.into_iter().map(lines_of));
            continue;
        }
        let others = group.drain(1..).map(|branch| branch.child.name).collect();
        let mut lines = lines_of(group.remove(0));
        lines.extend(alike::names("the same in ", others, width, layout));
        folded.push(lines);
    }
    alike::keep_first(folded, MAX_CHILDREN, layout)
}

fn likeness(branch: &Branch) -> String {
    let text = canvas::join([branch.title.clone()]) + &canvas::join(branch.body.clone());
    text.replace(&branch.child.name, "")
}

fn fields(label: &str, paths: &[Path], width: usize) -> Vec<Line> {
    if paths.is_empty() {
        return Vec::new();
    }
    let paths: Vec<String> = paths.iter().map(ToString::to_string).collect();
    canvas::wrap(Line::new(label, BOLD), &paths.join(", "), PLAIN, width, 0)
}

fn heading(resource: &ResourceReport, layout: Layout) -> Vec<Line> {
    let verdict = &resource.verdict;
    let headline = resource.headline();
    let style = match headline {
        Headline::Drifted => RED.bold(),
        Headline::Suspected | Headline::HasCause | Headline::PartlyChecked | Headline::Held => YELLOW,
        Headline::InSync | Headline::NoDriftFound => GREEN,
    };
    let mut title = Line::new(&resource.title(), BOLD)
        .and("  ", PLAIN)
        .and(&headline.to_string(), style);
    if let Some(health) = verdict.health.filter(|health| *health != Health::Healthy) {
        title = title.and(", ", PLAIN).and(
            &health.to_string(),
            if health == Health::Failing { RED } else { YELLOW },
        );
    }
    canvas::annotate(vec![title], 0, &how_checked(verdict), DIM, layout.width, 2)
}

/// What "no drift found" is worth depends on this.
fn how_checked(verdict: &Verdict) -> String {
    match (verdict.profiles.as_slice(), verdict.basis) {
        ([one], _) => format!("(profile {one})"),
        ([_, _, ..], _) => format!("(profiles {})", verdict.profiles.join(", ")),
        ([], Basis::Snapshot) => "(compared with the snapshot)".into(),
        ([], Basis::Twin) => "(compared with what the operator builds)".into(),
        ([], _) if verdict.is_childless => "(its kind seems to make no children)".into(),
        ([], _) if !verdict.compared.is_empty() => {
            format!("(compared {})", count(verdict.compared.len(), "spec field"))
        }
        ([], Basis::Record) => "(compared with what was last applied)".into(),
        ([], Basis::Ownership) => "(checked only for hand edits)".into(),
        ([], _) if verdict.state == State::Unverified && verdict.suspicions.is_empty() => {
            "(found no children to check)".into()
        }
        ([], Basis::Profile | Basis::Nothing) => String::new(),
    }
}

fn spec_changes(verdict: &Verdict, width: usize, layout: Layout) -> Vec<Line> {
    if verdict.changes.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![Line::new("changed since the snapshot", BOLD)];
    for change in &verdict.changes {
        lines.extend(spec_change(change, width, layout));
    }
    lines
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

fn drifted(findings: &[&ReportedFinding], resource: &Id, width: usize, layout: Layout) -> Branch {
    let first = &findings[0].finding;
    let mut title = Line::new(&child_name(first, resource), BOLD);
    let mut labels: Vec<&str> = findings
        .iter()
        .filter_map(|reported| label(reported.finding.kind))
        .collect();
    labels.dedup();
    for label in labels {
        title = title.and("  ", PLAIN).and(label, RED);
    }
    let mut body = Vec::new();
    // What would print the same for several findings in a row is printed once, after the last.
    for run in findings.chunk_by(|a, b| caveat(a, 1) == caveat(b, 1)) {
        for reported in run {
            body.extend(details(&reported.finding, width, layout));
        }
        if let Some(caveat) = caveat(run[0], run.len()) {
            body.extend(canvas::wrap(Line::new("  ", PLAIN), &caveat, YELLOW, width, 2));
        }
    }
    Branch {
        child: first.object.clone(),
        title,
        body,
    }
}

fn suspected(suspicions: &[&Suspicion], resource: &Id, width: usize, layout: Layout) -> Branch {
    let first = &suspicions[0].finding;
    let label = if first.kind == Type::Missing {
        "may be missing"
    } else {
        "suspected"
    };
    let mut body = Vec::new();
    for run in suspicions.chunk_by(|a, b| a.doubt.to_string() == b.doubt.to_string()) {
        for suspicion in run {
            body.extend(details(&suspicion.finding, width, layout));
        }
        let doubt = run[0].doubt.to_string();
        body.extend(canvas::wrap(Line::new("  ", PLAIN), &doubt, YELLOW, width, 2));
    }
    Branch {
        child: first.object.clone(),
        title: Line::new(&child_name(first, resource), BOLD)
            .and("  ", PLAIN)
            .and(label, YELLOW),
        body,
    }
}

/// The signs before a field's values already tell the other types apart.
fn label(kind: Type) -> Option<&'static str> {
    match kind {
        Type::Missing => Some("missing"),
        Type::Foreign => Some("owned by another"),
        Type::StalePods => Some("stale pods"),
        Type::Schema => Some("outdated CRD"),
        Type::Edited => Some("edited"),
        Type::Unexpected => Some("unexpected"),
        Type::Status => Some("wrong status"),
        Type::StaleCondition => Some("stale condition"),
        Type::Unobserved => Some("spec not yet seen"),
        Type::Stuck => Some("stuck"),
        Type::Changed | Type::Added | Type::Leftover => None,
    }
}

fn ignored(verdict: &Verdict, width: usize, layout: Layout) -> Vec<Line> {
    let resource = &verdict.id;
    let is_shown_above =
        |entry: &Ignored| entry.object == *resource && verdict.changes.iter().any(|change| change.path == entry.path);
    let entries: Vec<&Ignored> = verdict.ignored.iter().filter(|entry| !is_shown_above(entry)).collect();
    if entries.is_empty() {
        return Vec::new();
    }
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
