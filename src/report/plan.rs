//! A plan before it is executed, and what became of it.

use std::collections::{BTreeSet, HashSet};

use super::canvas::{self, BOLD, DIM, GREEN, Layout, Line, PLAIN, RED, TREE_INDENT, YELLOW};
use super::model::{Report, place_of};
use super::{alike, values, words};
use crate::object::Id;
use crate::object::text::count;
use crate::repair::offer::Offer;
use crate::repair::record::Action;
use crate::repair::step::{Outcome, Step};

/// Every step, with what it writes and what follows from that.
pub(crate) fn render(steps: &[Step], layout: Layout) -> String {
    trees(
        steps,
        |step, width| [headline(step, width), body(step, width, layout)].concat(),
        layout,
    )
}

/// Every step, with only its outcome.
pub(crate) fn outcomes(steps: &[Step], layout: Layout) -> String {
    trees(steps, headline, layout)
}

/// What the planned steps add up to. It is empty if there are none.
pub(crate) fn totals(steps: &[Step], layout: Layout) -> String {
    let planned = || steps.iter().filter(|step| step.is_planned());
    let resources_with = |test: fn(&Step) -> bool| {
        planned()
            .filter(|step| test(step))
            .map(|step| &step.resource)
            .collect::<HashSet<_>>()
            .len()
    };
    let written: HashSet<&Id> = planned()
        .filter(|step| step.action != Action::RestartPods)
        .map(|step| &step.object)
        .collect();
    let pods: usize = planned().map(|step| step.impact.pods_restarted).sum();
    let for_good = planned().filter(|step| step.impact.is_irreversible || step.action == Action::RemoveFinalizer);
    let for_good = for_good
        .map(|step| format!("{} {}", step.action.verb(), step.object))
        .collect::<Vec<_>>();
    let down = resources_with(|step| step.impact.has_downtime);
    if planned().next().is_none() {
        return String::new();
    }
    let mut text = format!(
        "{} written in {}, {} restarted",
        count(written.len(), "object"),
        count(resources_with(|_| true), "resource"),
        count(pods, "pod")
    );
    if down > 0 {
        text += &format!(", {} with downtime", count(down, "resource"));
    }
    let mut lines = canvas::wrap(
        Line::new("In all: ", BOLD),
        &text,
        if down > 0 { RED } else { PLAIN },
        layout.width,
        2,
    );
    if !for_good.is_empty() {
        lines.extend(alike::names(
            &format!("{} cannot be undone: ", count(for_good.len(), "step")),
            for_good,
            layout.width,
            layout,
        ));
    }
    canvas::join(lines)
}

/// Writes to one child that `--only` would have to name, and why.
pub(crate) fn offer(offer: &Offer, layout: Layout) -> String {
    let mut lines = Vec::new();
    if offer.steps.is_empty() {
        let width = layout.width.saturating_sub(TREE_INDENT);
        let (finding, _) = &offer.writes[0];
        let title = Line::new(&words::child_name(finding, &offer.resource), BOLD);
        let branch = [vec![title], words::details(finding, width, layout)].concat();
        lines = canvas::tree(vec![Line::new(&offer.resource.to_string(), BOLD)], vec![branch]);
    }
    let reasons: BTreeSet<&String> = offer.writes.iter().map(|(_, why)| why).collect();
    for why in reasons {
        lines.extend(canvas::wrap(
            Line::new("Take care: ", YELLOW.bold()),
            why,
            YELLOW,
            layout.width,
            2,
        ));
    }
    render(&offer.steps, layout) + &canvas::join(lines)
}

/// A text that is equal for offers of the same writes, with the same consequences, each under its own resource's name.
pub(crate) fn likeness_of_offer(offer: &Offer) -> String {
    let resource = &offer.resource;
    let texts = offer.writes.iter().map(|(finding, why)| {
        alike::matter(finding, resource) + &alike::values(finding, resource) + &alike::without_name(why, resource)
    });
    texts.chain(offer.steps.iter().map(likeness)).collect()
}

/// Names the resources for which the same was planned or offered.
pub(crate) fn same_in(others: &[&Id], layout: Layout) -> String {
    if others.is_empty() {
        return String::new();
    }
    let places = others.iter().map(|id| place_of(id)).collect();
    canvas::join(alike::names("The same in ", places, layout.width, layout))
}

/// The end of a report, for when the plan has already shown the rest.
pub(crate) fn summary(report: &Report, layout: Layout) -> String {
    canvas::join(super::summary::lines(report, layout))
}

fn trees(steps: &[Step], branch: impl Fn(&Step, usize) -> Vec<Line>, layout: Layout) -> String {
    let width = layout.width.saturating_sub(TREE_INDENT);
    let mut lines = Vec::new();
    let mut groups = alike::group_by(steps, |step| likeness(step));
    if layout.verbose || groups.iter().all(|group| group.len() < alike::MANY) {
        for steps in steps.chunk_by(|a, b| a.resource == b.resource) {
            let heading = vec![Line::new(&steps[0].resource.to_string(), BOLD)];
            lines.extend(canvas::tree(
                heading,
                steps.iter().map(|step| branch(step, width)).collect(),
            ));
            lines.push(Line::default());
        }
        return canvas::join(lines);
    }
    groups.sort_by_key(Vec::len);
    for group in groups {
        let first = group[0];
        let mut branches = vec![branch(group[0], width)];
        let mut title = first.resource.to_string();
        if group.len() > 1 {
            title = format!("{} {} resources", group.len(), first.resource.kind);
            branches.push(alike::names(
                "the same in ",
                group.iter().map(|step| place_of(&step.resource)).collect(),
                width,
                layout,
            ));
        }
        lines.extend(canvas::tree(vec![Line::new(&title, BOLD)], branches));
        lines.push(Line::default());
    }
    canvas::join(lines)
}

/// A text that is equal for steps that make the same write, with the same consequences, each under its own resource's
/// name.
pub(crate) fn likeness(step: &Step) -> String {
    let id = &step.resource;
    let findings = step.repairs.iter().map(|repaired| &repaired.finding);
    let repairs: Vec<String> = findings
        .map(|finding| alike::matter(finding, id) + &alike::values(finding, id))
        .collect();
    let mut said = serde_json::json!([
        step.title(),
        step.outcome,
        step.reverts,
        step.content,
        step.notes,
        step.warnings
    ])
    .to_string();
    // Pods' names are generated, and so are left out of the comparison.
    for pod in &step.pods {
        said = said.replace(pod, "POD");
    }
    format!("{} {repairs:?} {}", id.kind, alike::without_name(&said, id))
}

fn headline(step: &Step, width: usize) -> Vec<Line> {
    let title = Line::new(&step.title(), BOLD);
    let (word, style, why) = match &step.outcome {
        Outcome::Planned => return vec![title],
        Outcome::Done => return vec![title.and("  ", PLAIN).and("done", GREEN)],
        Outcome::NotNeeded => ("not needed", DIM, "it is already as it should be".into()),
        Outcome::Skipped(why) => ("skipped", YELLOW, why.to_string()),
        Outcome::Failed(why) => ("failed", RED, why.to_string()),
        Outcome::Unknown(why) => ("may or may not be done", RED, why.to_string()),
        Outcome::Undone(why) => ("undone", RED, why.to_string()),
    };
    [
        vec![title.and("  ", PLAIN).and(word, style)],
        canvas::wrap(Line::default(), &why, style, width, 0),
    ]
    .concat()
}

fn body(step: &Step, width: usize, layout: Layout) -> Vec<Line> {
    let mut lines = Vec::new();
    for finding in step.repairs.iter().map(|repaired| &repaired.finding) {
        if step.reverts.iter().any(|field| field.path == finding.path) {
            continue;
        }
        // A nudge is for findings on other objects.
        if finding.object != step.object {
            lines.push(Line::new(
                &format!("for {}", finding.object.within(&step.resource.namespace)),
                PLAIN,
            ));
        }
        lines.extend(words::details(finding, width, layout));
    }
    if let Some(content) = &step.content {
        // What grants rights may be forged, so whoever confirms the step must see all of it.
        let mut gates = step.repairs.iter().filter_map(|repaired| repaired.fix.gate());
        let verbose = layout.verbose || gates.any(|gate| gate.risk.is_about_rights());
        lines.extend(values::content(content, width, Layout { verbose, ..layout }));
    }
    for field in &step.reverts {
        lines.extend(values::field(
            &field.path,
            [field.live.as_ref(), field.desired.as_ref()],
            "",
            width,
            layout,
        ));
    }
    for note in &step.notes {
        lines.extend(canvas::wrap(
            Line::new("note: ", DIM),
            &note.to_string(),
            PLAIN,
            width,
            2,
        ));
    }
    for warning in &step.warnings {
        lines.extend(canvas::wrap(
            Line::new("warning: ", YELLOW.bold()),
            &warning.to_string(),
            PLAIN,
            width,
            2,
        ));
    }
    lines
}

/// A line for each repaired workload whose pods do not yet run what was asked for.
pub(crate) fn what_is_left(steps: &[Step], layout: Layout) -> String {
    let mut lines = Vec::new();
    for step in steps {
        if let Some(left) = &step.left {
            lines.extend(canvas::wrap(
                Line::new("Left: ", BOLD),
                &format!("{}: {left}", step.object),
                YELLOW,
                layout.width,
                2,
            ));
        }
    }
    canvas::join(lines)
}
