//! The text report of many resources: each finding once, with the resources that share it, and the rarest first.

use super::alike::{self, MANY, group_by, without_name};
use super::canvas::{self, BOLD, DIM, Layout, Line, PLAIN, RED, TREE_INDENT, YELLOW};
use super::model::{Report, ResourceReport};
use super::words::{caveat, details};
use crate::check::finding::{Finding, Severity};
use crate::check::health::Health;
use crate::object::text::count;

/// Further groups of notes are only counted.
const MAX_NOTES: usize = 3;

/// One resource's finding or suspicion.
struct Case<'a> {
    resource: &'a ResourceReport,
    finding: &'a Finding,
    is_suspected: bool,
    /// What `fix` does not do about it, or why it is only suspected.
    remark: Option<String>,
}

fn cases(report: &Report) -> Vec<Case<'_>> {
    let mut cases = Vec::new();
    for resource in &report.resources {
        for reported in &resource.findings {
            cases.push(Case {
                resource,
                finding: &reported.finding,
                is_suspected: false,
                remark: caveat(&reported.fix, 1),
            });
        }
        for suspicion in &resource.verdict.suspicions {
            cases.push(Case {
                resource,
                finding: &suspicion.finding,
                is_suspected: true,
                remark: Some(suspicion.doubt.to_string()),
            });
        }
    }
    cases
}

fn by_matter(cases: Vec<Case>) -> Vec<Vec<Case>> {
    group_by(cases, |Case { resource, finding, is_suspected, remark }| {
        let id = &resource.verdict.id;
        (alike::matter(finding, id), *is_suspected, remark.as_ref().map(|remark| without_name(remark, id)))
    })
}

pub(super) fn has_much_alike(report: &Report) -> bool {
    by_matter(cases(report)).iter().any(|group| group.len() >= MANY)
}

pub(super) fn blocks(report: &Report, layout: Layout) -> Vec<Vec<Line>> {
    let (minor, major): (Vec<Case>, Vec<Case>) =
        cases(report).into_iter().partition(|case| case.finding.severity == Severity::Minor);
    let mut groups = Vec::new();
    for group in by_matter(major) {
        let variants = group_by(group, |case| alike::values(case.finding, &case.resource.verdict.id));
        let (common, rare): (Vec<_>, Vec<_>) = variants.into_iter().partition(|variant| variant.len() >= MANY);
        groups.extend(common.into_iter().map(|variant| (variant, Values::Same)));
        if rare.len() < MANY {
            groups.extend(rare.into_iter().map(|variant| (variant, Values::Same)));
        } else {
            groups.push((rare.into_iter().flatten().collect(), Values::Differ));
        }
    }
    groups.sort_by_key(|(group, _)| (group[0].is_suspected, group.len()));
    let mut blocks: Vec<Vec<Line>> = groups.iter().map(|(group, values)| block(group, *values, layout)).collect();
    let rest = [unhealthy(report, layout), notes(report, layout), folded(report, &minor, layout)].concat();
    if !rest.is_empty() {
        blocks.push(rest);
    }
    blocks
}

#[derive(Clone, Copy, PartialEq)]
enum Values {
    Same,
    Differ,
}

fn block(group: &[Case], values: Values, layout: Layout) -> Vec<Line> {
    let (Case { resource, finding, is_suspected, remark }, width) =
        (&group[0], layout.width.saturating_sub(TREE_INDENT));
    let id = &resource.verdict.id;
    let general = |text: &str| if group.len() == 1 { text.to_owned() } else { without_name(text, id) };
    let title = if group.len() == 1 { resource.title() } else { format!("{} {} resources", group.len(), id.kind) };
    let (state, style) = if *is_suspected { ("suspected", YELLOW) } else { ("drifted", RED.bold()) };
    let child = if finding.object.kind.is_empty() { "A workload".into() } else { finding.object.within(&id.namespace) };

    let mut lines = vec![Line::new(general(&child).trim_end(), BOLD).and("  ", PLAIN).and(&finding.kind.word(), style)];
    lines.extend(details(finding, width, layout));
    lines.extend(
        remark.iter().flat_map(|remark| canvas::wrap(Line::new("  ", PLAIN), &general(remark), YELLOW, width, 2)),
    );
    let mut branches = vec![lines];
    if group.len() > 1 {
        let lead = if values == Values::Same { "in " } else { "shown for the first; the values differ in " };
        branches.push(alike::names(lead, group.iter().map(|case| case.resource.place()).collect(), width, layout));
    }
    canvas::tree(vec![Line::new(&title, BOLD).and("  ", PLAIN).and(state, style)], branches)
}

fn unhealthy(report: &Report, layout: Layout) -> Vec<Line> {
    let mut lines = Vec::new();
    for health in [Health::Failing, Health::Waiting, Health::Progressing] {
        let resources = report.resources.iter().filter(|resource| resource.verdict.health == Some(health));
        let names: Vec<String> = resources.map(ResourceReport::title).collect();
        if !names.is_empty() {
            lines.extend(alike::names(&format!("{} {health}: ", names.len()), names, layout.width, layout));
        }
    }
    lines
}

fn notes(report: &Report, layout: Layout) -> Vec<Line> {
    let all = report
        .resources
        .iter()
        .flat_map(|resource| resource.verdict.notes.iter().map(move |note| (resource, note.to_string())));
    let mut groups = group_by(all, |(resource, note)| without_name(note, &resource.verdict.id));
    groups.sort_by_key(Vec::len);
    let mut lines = Vec::new();
    for group in groups.iter().take(MAX_NOTES) {
        let (resource, note) = &group[0];
        let others = if group.len() > 1 { format!(" and {} more", group.len() - 1) } else { String::new() };
        lines.extend(canvas::wrap(
            Line::default(),
            &format!("{}{others}: {note}", resource.title()),
            YELLOW,
            layout.width,
            2,
        ));
    }
    if groups.len() > MAX_NOTES {
        let hidden = groups[MAX_NOTES..].iter().map(Vec::len).sum();
        lines.push(Line::new(&format!("... and {}", count(hidden, "other note")), DIM));
    }
    lines
}

/// One line for all that is left out.
fn folded(report: &Report, minor: &[Case], layout: Layout) -> Vec<Line> {
    let total = |of: fn(&ResourceReport) -> usize| report.resources.iter().map(of).sum::<usize>();
    let counts = [
        (minor.len(), "minor finding"),
        (total(|resource| resource.verdict.ignored.len()), "ignored difference"),
        (total(|resource| resource.verdict.changes.len()), "changed spec field"),
        (total(|resource| usize::from(resource.verdict.preview.is_some())), "preview"),
    ];
    let parts: Vec<String> =
        counts.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)).collect();
    let text = if parts.is_empty() {
        "-v shows each resource.".into()
    } else {
        format!("Also {}; -v shows all.", parts.join(", "))
    };
    canvas::wrap(Line::default(), &text, DIM, layout.width, 0)
}
