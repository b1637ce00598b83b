//! The text report of many resources. What many share is shown once, and each resource has one block for the rest.

use std::collections::{HashMap, HashSet};

use super::alike::{self, MANY, group_by, without_name};
use super::canvas::{self, BOLD, DIM, Layout, Line, PLAIN, RED, TREE_INDENT, YELLOW};
use super::causes::SharedCauses;
use super::model::{Report, ResourceReport};
use super::resource::{self, Parts};
use super::words::{caveat, child_name, details};
use crate::check::finding::{Finding, Severity};
use crate::convention::health::Health;
use crate::object::text::{count, excerpt};
use crate::object::{Json, Reason};

/// How many resources get a block of their own, and how many blocks or branches there are for what is shared.
const MAX_BLOCKS: usize = 25;
/// How many groups of notes about resources that are well are shown. Further groups are only counted.
const MAX_NOTES: usize = 3;
/// If more resources than this each have a rare finding of one sort, those are shown as one.
const MAX_ONE_OFFS: usize = 5;

/// One resource's finding or suspicion.
struct Occurrence<'a> {
    resource: &'a ResourceReport,
    /// The resource's position in the report.
    owner: usize,
    /// The position among the resource's findings, or among its suspicions.
    position: usize,
    finding: &'a Finding,
    is_suspected: bool,
    /// What `fix` does not do about the finding, or why the finding is only suspected.
    remark: Option<String>,
}

/// One resource's note, with the resource's position in the report.
type Note<'a> = (usize, &'a Reason);

fn cases(report: &Report) -> Vec<Occurrence<'_>> {
    let mut cases = Vec::new();
    for (owner, resource) in report.resources.iter().enumerate() {
        for (position, reported) in resource.findings.iter().enumerate() {
            cases.push(Occurrence {
                resource,
                owner,
                position,
                finding: &reported.finding,
                is_suspected: false,
                remark: caveat(reported, 1),
            });
        }
        for (position, suspicion) in resource.verdict.suspicions.iter().enumerate() {
            cases.push(Occurrence {
                resource,
                owner,
                position,
                finding: &suspicion.finding,
                is_suspected: true,
                remark: Some(suspicion.doubt.to_string()),
            });
        }
    }
    cases
}

fn by_matter(cases: Vec<Occurrence>) -> Vec<Vec<Occurrence>> {
    group_by(cases, |case| {
        let id = &case.resource.verdict.id;
        let remark = case.remark.as_ref().map(|remark| without_name(remark, id));
        (alike::matter(case.finding, id), case.is_suspected, remark)
    })
}

pub(super) fn has_much_alike(report: &Report) -> bool {
    by_matter(cases(report)).iter().any(|group| group.len() >= MANY)
}

pub(super) fn blocks(report: &Report, shared: &SharedCauses, layout: Layout) -> Vec<Vec<Line>> {
    let (mut minor, mut shown): (Vec<Occurrence>, Vec<Occurrence>) = cases(report)
        .into_iter()
        .partition(|case| case.finding.severity == Severity::Minor);
    if shown.is_empty() {
        std::mem::swap(&mut minor, &mut shown);
    }
    let groups = by_matter(shown).into_iter().flat_map(by_values);
    let (common, rare): (Vec<_>, Vec<_>) = groups.partition(|group| group.len() >= MANY);
    let (own, one_offs) = set_aside_one_offs(rare.into_iter().flatten().collect());
    let (own_notes, other_notes) = split_notes(report);

    let mut blocks = own_blocks(report, own, own_notes, shared, layout);
    blocks.extend(common_blocks(common, layout));
    let one_offs = one_offs.iter().map(|group| one_off_block(group, layout));
    blocks.extend(alike::keep_first(one_offs, MAX_BLOCKS, layout));
    blocks.push(
        [
            unhealthy(report, layout),
            notes(report, other_notes, layout),
            folded(report, &minor, layout),
        ]
        .concat(),
    );
    blocks
}

/// One block for each resource that has a cause, a finding or a telling note that few others have.
fn own_blocks(
    report: &Report,
    mut cases: Vec<Occurrence>,
    notes: Vec<Note>,
    shared: &SharedCauses,
    layout: Layout,
) -> Vec<Vec<Line>> {
    let mut all: Vec<(&ResourceReport, Parts)> = report.resources.iter().map(|own| (own, Parts::default())).collect();
    cases.sort_by_key(|case| case.position);
    for case in cases {
        let (resource, parts) = &mut all[case.owner];
        if case.is_suspected {
            parts.suspicions.push(&resource.verdict.suspicions[case.position]);
        } else {
            parts.findings.push(&resource.findings[case.position]);
        }
    }
    for (owner, note) in notes {
        all[owner].1.notes.push(note);
    }
    let lacks_cause = |resource: &ResourceReport| shared.others(&resource.verdict.diagnosis).is_empty();
    all.retain(|(resource, parts)| {
        !(lacks_cause(resource) && parts.findings.is_empty() && parts.suspicions.is_empty() && parts.notes.is_empty())
    });
    all.sort_by_key(|(resource, _)| (lacks_cause(resource), resource.headline()));
    let trees = all
        .iter()
        .map(|(own, parts)| resource::tree(own, parts, shared, layout));
    alike::keep_first(trees, MAX_BLOCKS, layout)
}

/// One block for each set of resources that share findings, the smallest set first.
fn common_blocks(mut groups: Vec<Vec<Occurrence>>, layout: Layout) -> Vec<Vec<Line>> {
    groups.sort_by_key(|group| (group[0].is_suspected, group.len()));
    let sets = group_by(groups, |group| {
        let mut owners: Vec<usize> = group.iter().map(|case| case.owner).collect();
        owners.sort();
        owners
    });
    let blocks = sets.iter().map(|groups| common_block(groups, layout));
    alike::keep_first(blocks, MAX_BLOCKS, layout)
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

/// Takes out the rare findings that many resources have, and that differ only in a key or a name, such as sixty
/// ConfigMaps with a key of their own each. Returns the other findings, and then those that were taken out, by sort.
fn set_aside_one_offs(rare: Vec<Occurrence>) -> (Vec<Occurrence>, Vec<Vec<Occurrence>>) {
    let key = |case: &Occurrence| (case.resource.verdict.id.kind.clone(), sort_of(case));
    let mut owners: HashMap<_, HashSet<usize>> = HashMap::new();
    for case in &rare {
        owners.entry(key(case)).or_default().insert(case.owner);
    }
    let (kept, aside): (Vec<_>, Vec<_>) = rare
        .into_iter()
        .partition(|case| owners[&key(case)].len() <= MAX_ONE_OFFS);
    (kept, group_by(aside, key))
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

/// Each of the `groups` has the same resources.
fn common_block(groups: &[Vec<Occurrence>], layout: Layout) -> Vec<Line> {
    let width = layout.width.saturating_sub(TREE_INDENT);
    let members = &groups[0];
    let kind = &members[0].resource.verdict.id.kind;
    let (state, style) = if members[0].is_suspected {
        ("may have drifted", YELLOW)
    } else {
        ("drifted", RED.bold())
    };
    let title = Line::new(&format!("{} {kind} resources", members.len()), BOLD);
    let branches = groups.iter().map(|group| common_branch(group, width, layout));
    let mut branches = alike::keep_first(branches, MAX_BLOCKS, layout);
    let places = members.iter().map(|case| case.resource.place()).collect();
    branches.push(alike::names("in ", places, width, layout));
    let has_star = groups.iter().any(|group| {
        let id = &group[0].resource.verdict.id;
        without_name(&group[0].finding.object.name, id).contains('*')
    });
    let legend = if has_star { "(* stands for each one's name)" } else { "" };
    let title = vec![title.and("  ", PLAIN).and(state, style)];
    canvas::tree(canvas::annotate(title, 0, legend, DIM, layout.width, 2), branches)
}

fn common_branch(group: &[Occurrence], width: usize, layout: Layout) -> Vec<Line> {
    let first = &group[0];
    let id = &first.resource.verdict.id;
    let (label, style) = if first.is_suspected {
        (format!("suspected: {}", first.finding.kind), YELLOW)
    } else {
        (first.finding.kind.to_string(), RED)
    };
    let child = without_name(&child_name(first.finding, id), id);
    let mut lines = vec![Line::new(&child, BOLD).and("  ", PLAIN).and(&label, style)];
    lines.extend(details(first.finding, width, layout));
    if let Some(remark) = &first.remark {
        let remark = without_name(remark, id).replace("/*", "/NAME");
        lines.extend(canvas::wrap(Line::new("  ", PLAIN), &remark, YELLOW, width, 2));
    }
    let variants = group_by(group, |case| values_of(case));
    if variants.len() > 1 {
        let lead = format!("{} variants, with the live values ", variants.len());
        let values = variants.iter().map(|variant| live_value_and_count(variant)).collect();
        lines.extend(alike::names(&lead, values, width, layout));
    }
    lines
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

/// Whether something is wrong with the resource, so that its notes may hold the reason.
fn is_troubled(resource: &ResourceReport) -> bool {
    resource.verdict.health > Some(Health::Healthy) || resource.has_something_against_it()
}

/// Returns the rare notes of troubled resources, which go into their own blocks, and then the others, in groups.
fn split_notes(report: &Report) -> (Vec<Note<'_>>, Vec<Vec<Note<'_>>>) {
    let mut all = Vec::new();
    for (owner, resource) in report.resources.iter().enumerate() {
        all.extend(resource.verdict.notes.iter().map(|note| (owner, note)));
    }
    let general = |(owner, note): &Note| without_name(&note.to_string(), &report.resources[*owner].verdict.id);
    let mut own = Vec::new();
    let mut others = Vec::new();
    for group in group_by(all, general) {
        let is_rare = group.len() < MANY;
        let (troubled, rest): (Vec<Note>, Vec<Note>) = group
            .into_iter()
            .partition(|(owner, _)| is_rare && is_troubled(&report.resources[*owner]));
        own.extend(troubled);
        if !rest.is_empty() {
            others.push(rest);
        }
    }
    (own, others)
}

fn notes(report: &Report, groups: Vec<Vec<Note>>, layout: Layout) -> Vec<Line> {
    let (mut shown, mut quiet): (Vec<Vec<Note>>, Vec<Vec<Note>>) = groups
        .into_iter()
        .partition(|group| group.iter().any(|(owner, _)| is_troubled(&report.resources[*owner])));
    let most = shown.len().min(MAX_BLOCKS) + MAX_NOTES;
    quiet.sort_by_key(Vec::len);
    shown.append(&mut quiet);
    let hidden = shown.split_off(most.min(shown.len()));
    let mut lines = Vec::new();
    for group in shown {
        let (owner, note) = group[0];
        let others = if group.len() > 1 {
            format!(" and {} more", group.len() - 1)
        } else {
            String::new()
        };
        let text = format!("{}{others}: {note}", report.resources[owner].title());
        lines.extend(canvas::wrap(Line::default(), &text, YELLOW, layout.width, 2));
    }
    if !hidden.is_empty() {
        let hidden = hidden.iter().map(Vec::len).sum();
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
