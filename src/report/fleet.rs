//! The text report of many resources: each finding once, with the resources that share it, and the rarest first.

use std::collections::HashMap;

use super::alike::{self, MANY, group_by, without_name};
use super::canvas::{self, BOLD, DIM, Layout, Line, PLAIN, RED, TREE_INDENT, YELLOW};
use super::model::{Report, ResourceReport};
use super::words::{caveat, details};
use crate::check::finding::{Finding, Severity};
use crate::convention::health::Health;
use crate::object::Json;
use crate::object::text::{count, excerpt};

/// How many groups of notes are shown. Further groups are only counted.
const MAX_NOTES: usize = 3;
/// More small groups of one sort than this are shown as one.
const MAX_ONE_OFFS: usize = 5;

/// One resource's finding or suspicion.
struct Occurrence<'a> {
    resource: &'a ResourceReport,
    finding: &'a Finding,
    is_suspected: bool,
    /// What `fix` does not do about the finding, or why the finding is only suspected.
    remark: Option<String>,
}

fn cases(report: &Report) -> Vec<Occurrence<'_>> {
    let mut cases = Vec::new();
    for resource in &report.resources {
        for reported in &resource.findings {
            cases.push(Occurrence {
                resource,
                finding: &reported.finding,
                is_suspected: false,
                remark: caveat(reported, 1),
            });
        }
        for suspicion in &resource.verdict.suspicions {
            cases.push(Occurrence {
                resource,
                finding: &suspicion.finding,
                is_suspected: true,
                remark: Some(suspicion.doubt.to_string()),
            });
        }
    }
    cases
}

fn by_matter(cases: Vec<Occurrence>) -> Vec<Vec<Occurrence>> {
    group_by(
        cases,
        |Occurrence {
             resource,
             finding,
             is_suspected,
             remark,
         }| {
            let id = &resource.verdict.id;
            (
                alike::matter(finding, id),
                *is_suspected,
                remark.as_ref().map(|remark| without_name(remark, id)),
            )
        },
    )
}

pub(super) fn has_much_alike(report: &Report) -> bool {
    by_matter(cases(report)).iter().any(|group| group.len() >= MANY)
}

pub(super) fn blocks(report: &Report, layout: Layout) -> Vec<Vec<Line>> {
    let (mut minor, mut shown): (Vec<Occurrence>, Vec<Occurrence>) = cases(report)
        .into_iter()
        .partition(|case| case.finding.severity == Severity::Minor);
    if shown.is_empty() {
        std::mem::swap(&mut minor, &mut shown);
    }
    let mut groups: Vec<Vec<Occurrence>> = by_matter(shown).into_iter().flat_map(by_values).collect();
    groups.sort_by_key(|group| (group[0].is_suspected, group.len()));
    let (groups, one_offs) = set_aside_one_offs(groups);
    let mut blocks: Vec<Vec<Line>> = groups.iter().map(|group| block(group, layout)).collect();
    blocks.extend(one_offs.iter().map(|group| one_off_block(group, layout)));
    let rest = [
        unhealthy(report, layout),
        notes(report, layout),
        folded(report, &minor, layout),
    ]
    .concat();
    if !rest.is_empty() {
        blocks.push(rest);
    }
    blocks
}

fn values_of(case: &Occurrence) -> String {
    alike::values(case.finding, &case.resource.verdict.id)
}

/// Splits a group by its values, if there are only a few different values. With more values the group stays together,
/// and the rarest value comes first.
fn by_values(group: Vec<Occurrence>) -> Vec<Vec<Occurrence>> {
    let mut variants = group_by(group, values_of);
    if variants.len() < MANY {
        return variants;
    }
    variants.sort_by_key(Vec::len);
    vec![variants.into_iter().flatten().collect()]
}

/// Takes out the small groups that are many and differ only in a key or a name, such as sixty ConfigMaps with a key of
/// their own each. Returns the other groups, and then the groups that were taken out, merged into one for each sort.
fn set_aside_one_offs(groups: Vec<Vec<Occurrence>>) -> (Vec<Vec<Occurrence>>, Vec<Vec<Occurrence>>) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for group in groups.iter().filter(|group| group.len() < MANY) {
        *counts.entry(sort_of(&group[0])).or_default() += 1;
    }
    let (kept, aside): (Vec<_>, Vec<_>) = groups
        .into_iter()
        .partition(|group| group.len() >= MANY || counts[&sort_of(&group[0])] <= MAX_ONE_OFFS);
    (kept, group_by(aside.into_iter().flatten(), sort_of))
}

/// `added ConfigMap in data`.
fn sort_of(
    Occurrence {
        finding, is_suspected, ..
    }: &Occurrence,
) -> String {
    let place = if finding.path.0.len() > 1 {
        format!(" in {}", finding.path.parent())
    } else {
        String::new()
    };
    format!(
        "{}{} {}{place}",
        if *is_suspected { "suspected: " } else { "" },
        finding.kind,
        finding.object.kind
    )
}

fn one_off_block(group: &[Occurrence], layout: Layout) -> Vec<Line> {
    let style = if group[0].is_suspected { YELLOW } else { RED };
    let title = Line::new(&format!("{} that differ in detail  ", group.len()), BOLD);
    let width = layout.width.saturating_sub(TREE_INDENT);
    let mut names = group.iter().map(|case| case.resource.place()).collect::<Vec<_>>();
    names.dedup();
    canvas::tree(
        canvas::wrap(title, &sort_of(&group[0]), style, layout.width, 2),
        vec![alike::names("in ", names, width, layout)],
    )
}

fn block(group: &[Occurrence], layout: Layout) -> Vec<Line> {
    let (
        Occurrence {
            resource,
            finding,
            is_suspected,
            remark,
        },
        width,
    ) = (&group[0], layout.width.saturating_sub(TREE_INDENT));
    let id = &resource.verdict.id;
    let general = |text: &str| {
        if group.len() == 1 {
            text.to_owned()
        } else {
            without_name(text, id)
        }
    };
    let title = if group.len() == 1 {
        resource.title()
    } else {
        format!("{} {} resources", group.len(), id.kind)
    };
    let (state, style) = if *is_suspected {
        ("suspected", YELLOW)
    } else {
        ("drifted", RED.bold())
    };
    let child = if finding.object.kind.is_empty() {
        "A workload".into()
    } else {
        finding.object.within(&id.namespace)
    };

    let mut lines = vec![
        Line::new(general(&child).trim_end(), BOLD)
            .and("  ", PLAIN)
            .and(&finding.kind.to_string(), style),
    ];
    lines.extend(details(finding, width, layout));
    lines.extend(remark.iter().flat_map(|remark| {
        canvas::wrap(
            Line::new("  ", PLAIN),
            &general(remark).replace("/*", "/NAME"),
            YELLOW,
            width,
            2,
        )
    }));
    let mut branches = vec![lines];
    let variants = group_by(group, |case| values_of(case));
    if variants.len() > 1 {
        let lead = format!("{} variants, with the live values ", variants.len());
        branches.push(alike::names(
            &lead,
            variants.iter().map(|variant| live_value_and_count(variant)).collect(),
            width,
            layout,
        ));
    }
    if group.len() > 1 {
        branches.push(alike::names(
            "in ",
            group.iter().map(|case| case.resource.place()).collect(),
            width,
            layout,
        ));
    }
    canvas::tree(
        vec![Line::new(&title, BOLD).and("  ", PLAIN).and(state, style)],
        branches,
    )
}

fn live_value_and_count(variant: &[&Occurrence]) -> String {
    let value = variant[0]
        .finding
        .live
        .as_ref()
        .map_or("absent".into(), |shown| excerpt(&shown.value().plain()));
    format!("{value} ({})", variant.len())
}

fn unhealthy(report: &Report, layout: Layout) -> Vec<Line> {
    let mut lines = Vec::new();
    for health in [Health::Failing, Health::Waiting, Health::Progressing] {
        let resources = report
            .resources
            .iter()
            .filter(|resource| resource.verdict.health == Some(health));
        let names: Vec<String> = resources.map(ResourceReport::title).collect();
        if !names.is_empty() {
            lines.extend(alike::names(
                &format!("{} {health}: ", names.len()),
                names,
                layout.width,
                layout,
            ));
        }
    }
    lines
}

fn notes(report: &Report, layout: Layout) -> Vec<Line> {
    let all = report.resources.iter().flat_map(|resource| {
        resource
            .verdict
            .notes
            .iter()
            .map(move |note| (resource, note.to_string()))
    });
    let mut groups = group_by(all, |(resource, note)| without_name(note, &resource.verdict.id));
    groups.sort_by_key(Vec::len);
    let mut lines = Vec::new();
    for group in groups.iter().take(MAX_NOTES) {
        let (resource, note) = &group[0];
        let others = if group.len() > 1 {
            format!(" and {} more", group.len() - 1)
        } else {
            String::new()
        };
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
fn folded(report: &Report, minor: &[Occurrence], layout: Layout) -> Vec<Line> {
    let total = |of: fn(&ResourceReport) -> usize| report.resources.iter().map(of).sum::<usize>();
    let counts = [
        (minor.len(), "minor finding"),
        (total(|resource| resource.verdict.ignored.len()), "ignored difference"),
        (total(|resource| resource.verdict.changes.len()), "changed spec field"),
        (
            total(|resource| usize::from(resource.verdict.preview.is_some())),
            "preview",
        ),
    ];
    let parts: Vec<String> = counts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(*number, noun))
        .collect();
    let text = if parts.is_empty() {
        "-v shows each resource.".into()
    } else {
        format!("Not shown: {}. -v shows all.", parts.join(", "))
    };
    canvas::wrap(Line::default(), &text, DIM, layout.width, 0)
}
