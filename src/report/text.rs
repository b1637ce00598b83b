//! The report as text for people to read: each resource or each finding, and then the summary.

use super::canvas::{self, Layout, Line, PLAIN, TREE_INDENT, YELLOW};
use super::model::{Report, UncheckedEntry};
use super::resource::{self, Parts};
use super::{causes, fleet, next_step, summary};

/// Past this many resources, only what is wrong is shown.
const MAX_LISTED: usize = 20;

pub(crate) fn render(report: &Report, layout: Layout) -> String {
    without_next_step(report, layout) + &next_step::render(report, layout)
}

pub(crate) fn without_next_step(report: &Report, layout: Layout) -> String {
    let is_fleet = !layout.verbose && (report.resources.len() > MAX_LISTED || fleet::has_much_alike(report));
    let shared = causes::shared(report, layout);
    let blocks = if is_fleet {
        fleet::blocks(report, &shared, layout)
    } else {
        let trees = report
            .resources
            .iter()
            .map(|own| resource::tree(own, &Parts::all(own), &shared, layout));
        trees.collect()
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
    let has_summary = !report.resources.is_empty()
        || !report.contexts.is_empty()
        || report.config.is_some()
        || report.unchecked_helm_releases > 0;
    if has_summary {
        if !lines.is_empty() {
            lines.push(Line::default());
        }
        // A resource's heading says how it was checked.
        if is_fleet {
            lines.extend(summary::coverage(report, layout));
        }
        lines.extend(summary::lines(report, layout));
    }
    canvas::join(lines)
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
