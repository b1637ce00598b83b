//! The report as a tree for people to read.

use super::canvas::{self, BOLD, DIM, GREEN, Layout, Line, PLAIN, RED, TREE_INDENT, YELLOW};
use super::{Report, values};
use crate::compare::finding::{Basis, Cause, Changed, Effect, Finding, Ignored, Repair, State, Type, Verdict};
use crate::object::text::count;
use crate::object::{Id, Json};

/// Past this many resources, those with nothing to say are only counted.
const MAX_LISTED: usize = 20;
const MAX_COMMANDS: usize = 5;

pub fn render(report: &Report, layout: Layout) -> String {
    let is_listed = |resource: &&Verdict| {
        layout.verbose
            || report.resources.len() <= MAX_LISTED
            || !resource.findings.is_empty()
            || !resource.ignored.is_empty()
            || !resource.notes.is_empty()
            || !resource.changes.is_empty()
    };
    let mut lines = Vec::new();
    let mut was_tall = false;
    for block in report
        .resources
        .iter()
        .filter(is_listed)
        .map(|resource| verdict(resource, layout))
        .chain(unchecked(report, layout))
    {
        lines.extend((!lines.is_empty() && (was_tall || block.len() > 1)).then(Line::default));
        was_tall = block.len() > 1;
        lines.extend(block);
    }
    if !report.resources.is_empty() {
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.extend(summary(report, layout));
    }
    canvas::join(lines)
}

fn verdict(resource: &Verdict, layout: Layout) -> Vec<Line> {
    let (word, style) = match resource.state {
        State::Drifted => ("drifted", RED.bold()),
        State::InSync => ("in sync", GREEN),
        State::Held => ("held", YELLOW),
        State::Unverified => ("unverified", YELLOW),
    };
    let source = match resource.profiles.as_slice() {
        [] => match resource.basis {
            Basis::Snapshot => "(snapshot)",
            Basis::Record => "(no profile; checked against records)",
            Basis::Ownership => "(no profile; checked for hand edits)",
            Basis::Profile | Basis::Nothing => "(no profile)",
        }
        .to_owned(),
        [one] => format!("(profile {one})"),
        many => format!("(profiles {})", many.join(", ")),
    };
    let heading = Line::new(&resource.id.to_string(), BOLD).and("  ", PLAIN).and(word, style);
    let width = layout.width.saturating_sub(TREE_INDENT);
    let mut branches: Vec<Vec<Line>> = resource
        .findings
        .chunk_by(|a, b| a.object == b.object)
        .map(|findings| child(findings, &resource.id, width, layout))
        .collect();
    let is_change = |entry: &Ignored, change: &Changed| entry.object == resource.id && entry.path == change.path;
    if !resource.changes.is_empty() {
        let entries = resource.changes.iter().flat_map(|change| {
            changed(change, resource.ignored.iter().find(|entry| is_change(entry, change)), width, layout)
        });
        branches.insert(0, [Line::new("changed since the snapshot", BOLD)].into_iter().chain(entries).collect());
    }
    let rest: Vec<&Ignored> = resource
        .ignored
        .iter()
        .filter(|entry| !resource.changes.iter().any(|change| is_change(entry, change)))
        .collect();
    if !rest.is_empty() {
        let follows =
            |index: usize| index > 0 && rest[index - 1].object == rest[index].object && !rest[index].path.is_empty();
        let entries = rest
            .iter()
            .enumerate()
            .flat_map(|(index, entry)| ignored(entry, &resource.id, follows(index), width, layout));
        branches.push([Line::new("ignored", DIM)].into_iter().chain(entries).collect());
    }
    branches.extend(resource.notes.iter().map(|note| canvas::wrap(Line::default(), note, YELLOW, width, 0)));
    canvas::tree(canvas::annotate(vec![heading], 0, &source, DIM, layout.width, 2), branches)
}

/// Here `-` is the snapshot's value, and `+` the present one.
fn changed(change: &Changed, ignored: Option<&Ignored>, width: usize, layout: Layout) -> Vec<Line> {
    let effect = match change.effect {
        Effect::Followed => "the operator followed".into(),
        Effect::NotFollowed => "the operator did not follow".into(),
        Effect::Ignored | Effect::Unknown => {
            format!("ignored: {}", ignored.and_then(|entry| entry.reason.split_once("; ")).map_or("", |(_, why)| why))
        }
    };
    values::field(&change.path, [change.before.as_ref(), change.after.as_ref()], &effect, width, layout)
}

fn child(findings: &[Finding], resource: &Id, width: usize, layout: Layout) -> Vec<Line> {
    let mut title = Line::new(&findings[0].object.within(&resource.namespace), BOLD);
    let mut labels: Vec<&str> = findings.iter().filter_map(|finding| label(finding.kind)).collect();
    labels.dedup();
    for label in labels {
        title = title.and("  ", PLAIN).and(label, RED);
    }
    let mut lines = vec![title];
    for (index, finding) in findings.iter().enumerate() {
        lines.extend(details(finding, width, layout));
        let is_repeated = finding.repair == Repair::None
            && findings.get(index + 1).is_some_and(|next| caveat(next) == caveat(finding));
        let is_run = index > 0 && finding.repair == Repair::None && caveat(&findings[index - 1]) == caveat(finding);
        lines.extend(
            caveat(finding)
                .filter(|_| !is_repeated)
                .map(|text| if is_run { text.replacen("this", "these", 1) } else { text })
                .into_iter()
                .flat_map(|caveat| canvas::wrap(Line::new("  ", PLAIN), &caveat, YELLOW, width, 2)),
        );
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

pub(super) fn details(finding: &Finding, width: usize, layout: Layout) -> Vec<Line> {
    if finding.cause == Cause::DoesNotExist {
        return Vec::new();
    }
    let inputs: Vec<String> = finding.from.iter().map(ToString::to_string).collect();
    let from = match (finding.kind, inputs.join(", ")) {
        (Type::Leftover, from) if !from.is_empty() => format!("no longer wanted, given {from}; "),
        (Type::Leftover, _) => "no longer wanted; ".into(),
        (_, from) if from.is_empty() => from,
        (Type::Unexpected, from) => format!("given {from}, "),
        (_, from) => format!("from {from}; "),
    };
    let cause = if finding.kind == Type::Leftover && inputs.is_empty() {
        "written by the operator".into()
    } else {
        finding.cause.to_string()
    };
    let cause = match (finding.kind, &finding.manager) {
        (Type::StaleCondition, Some(manager)) => format!("owned by {manager}; {cause}"),
        _ => cause,
    };
    let mut lines = values::field(
        &finding.path,
        [finding.live.as_ref(), finding.desired.as_ref()],
        &(from + &cause),
        width,
        layout,
    );
    if let Some(earlier) = &finding.earlier {
        let had =
            earlier.value.as_ref().map_or("did not have it".into(), |shown| format!("had {}", shown.value().plain()));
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

fn caveat(finding: &Finding) -> Option<String> {
    let note = finding.repair_note.as_deref().unwrap_or_default();
    match (finding.repair, &finding.only) {
        (Repair::None, _) => Some(format!("fix leaves this: {note}")),
        (_, Some(only)) => Some(format!("fix needs --only {}: {note}", crate::object::text::shell_word(only))),
        (Repair::Recreate, None) => Some("only re-creating the object can change this".into()),
        (Repair::Nudge, None) => Some("only the operator can put this right; fix nudges it".into()),
        (
            Repair::InPlace
            | Repair::Create
            | Repair::RestartPods
            | Repair::Prune
            | Repair::ReleaseStatus
            | Repair::RemoveFinalizer,
            None,
        ) => None,
    }
}

/// `follows` says that the entry before it has already named its object.
fn ignored(entry: &Ignored, resource: &Id, follows: bool, width: usize, layout: Layout) -> Vec<Line> {
    let object = (entry.object != *resource).then(|| Line::new(&entry.object.within(&resource.namespace), PLAIN));
    let path = canvas::indent(
        values::path_lines(&entry.path, width.saturating_sub(2), layout),
        if object.is_some() { 2 } else { 0 },
    );
    let hang = if object.is_some() && !path.is_empty() { 4 } else { 2 };
    canvas::annotate(object.into_iter().filter(|_| !follows).chain(path).collect(), 20, &entry.reason, DIM, width, hang)
}

fn unchecked(report: &Report, layout: Layout) -> Option<Vec<Line>> {
    let mut by_reason: Vec<_> = report.unchecked.iter().map(|entry| (&entry.why, entry.what.as_str())).collect();
    by_reason.sort();
    let describe = |same: &[(&String, &str)]| {
        let shown = if layout.verbose { same.len() } else { 3 };
        let mut what = same.iter().take(shown).map(|(_, what)| *what).collect::<Vec<_>>().join(", ");
        if same.len() > shown {
            what += &format!(" and {} more", same.len() - shown);
        }
        canvas::wrap(
            Line::default(),
            &format!("{what}: {}", same[0].0),
            PLAIN,
            layout.width.saturating_sub(TREE_INDENT),
            0,
        )
    };
    let branches: Vec<_> = by_reason.chunk_by(|a, b| a.0 == b.0).map(describe).collect();
    (!branches.is_empty()).then(|| canvas::tree(vec![Line::new("Could not check", YELLOW.bold())], branches))
}

pub(super) fn summary(report: &Report, layout: Layout) -> Vec<Line> {
    let summary = &report.summary;
    let counts = [
        (summary.drifted, "drifted"),
        (summary.in_sync, "in sync"),
        (summary.held, "held"),
        (summary.unverified, "unverified"),
    ];
    let counts: Vec<String> =
        counts.iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}")).collect();
    let mut lines = coverage(report, layout);
    lines.push(Line::new(&format!("{}: {}", count(summary.resources, "resource"), counts.join(", ")), BOLD));
    let shown = if layout.verbose { usize::MAX } else { MAX_COMMANDS };
    match report.commands.as_slice() {
        [] if summary.drifted > 0 => {
            lines.push(Line::new("fix can repair none of this; the reasons are above.", PLAIN))
        }
        [] => {}
        [command] if command.len() + "To repair: ".len() <= layout.width => {
            lines.push(Line::new("To repair: ", PLAIN).and(command, BOLD))
        }
        commands => {
            lines.push(Line::new("To repair:", PLAIN));
            lines.extend(commands.iter().take(shown).map(|command| Line::new("  ", PLAIN).and(command, BOLD)));
            lines.extend(
                (commands.len() > shown)
                    .then(|| Line::new(&format!("  ... {} more; -v shows them", commands.len() - shown), DIM)),
            );
        }
    }
    if let Some(command) = &report.to_learn {
        lines.push(Line::new("To compare children with the spec too, learn a profile from healthy resources:", PLAIN));
        lines.push(Line::new("  ", PLAIN).and(command, BOLD));
    }
    lines
}

/// How much could be checked, unless that was everything.
fn coverage(report: &Report, layout: Layout) -> Vec<Line> {
    let (checked, all) = (&report.summary.checked, report.summary.resources);
    let by_spec = checked.profile + checked.snapshot;
    let rest = [
        (checked.record, "against records"),
        (checked.ownership, "only for hand edits"),
        (checked.nothing, "with no children found"),
    ];
    let rest: String =
        rest.iter().filter(|(number, _)| *number > 0).map(|(number, how)| format!(", {number} {how}")).collect();
    let prose = format!("Checked {by_spec} of {all} against the spec{rest}.");
    if by_spec == all { Vec::new() } else { canvas::wrap(Line::default(), &prose, PLAIN, layout.width, 0) }
}
