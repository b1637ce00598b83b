//! A plan before it is executed, and what became of it.

use super::canvas::{self, BOLD, DIM, GREEN, Layout, Line, PLAIN, RED, TREE_INDENT, YELLOW};
use super::model::Report;
use super::{text, values};
use crate::repair::step::{Outcome, Step};

/// Every step, with what it writes and what follows from that.
pub(crate) fn render(steps: &[Step], layout: Layout) -> String {
    trees(steps, |step, width| [headline(step, width), body(step, width, layout)].concat(), layout)
}

/// Every step, with only its outcome.
pub(crate) fn outcomes(steps: &[Step], layout: Layout) -> String {
    trees(steps, headline, layout)
}

/// The end of a report, for when the plan has already shown the rest.
pub(crate) fn summary(report: &Report, layout: Layout) -> String {
    canvas::join(super::summary::lines(report, layout))
}

fn trees(steps: &[Step], branch: impl Fn(&Step, usize) -> Vec<Line>, layout: Layout) -> String {
    let (width, mut lines) = (layout.width.saturating_sub(TREE_INDENT), Vec::new());
    for steps in steps.chunk_by(|a, b| a.resource == b.resource) {
        let heading = vec![Line::new(&steps[0].resource.to_string(), BOLD)];
        lines.extend(canvas::tree(heading, steps.iter().map(|step| branch(step, width)).collect()));
        lines.push(Line::default());
    }
    canvas::join(lines)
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
    [vec![title.and("  ", PLAIN).and(word, style)], canvas::wrap(Line::default(), &why, style, width, 0)].concat()
}

fn body(step: &Step, width: usize, layout: Layout) -> Vec<Line> {
    let mut lines = Vec::new();
    for finding in step.repairs.iter().map(|repaired| &repaired.finding) {
        if step.reverts.iter().any(|field| field.path == finding.path) {
            continue;
        }
        // A nudge is for findings on other objects.
        if finding.object != step.object {
            lines.push(Line::new(&format!("for {}", finding.object.within(&step.resource.namespace)), PLAIN));
        }
        lines.extend(text::details(finding, width, layout));
    }
    for row in step.content.iter().flat_map(|content| values::yaml_rows(content.value())) {
        lines.push(Line::new(&format!("+ {row}"), GREEN));
    }
    for field in &step.reverts {
        lines.extend(values::field(&field.path, [field.live.as_ref(), field.desired.as_ref()], "", width, layout));
    }
    for note in &step.notes {
        lines.extend(canvas::wrap(Line::new("note: ", DIM), &note.to_string(), PLAIN, width, 2));
    }
    for warning in &step.warnings {
        lines.extend(canvas::wrap(Line::new("warning: ", YELLOW.bold()), &warning.to_string(), PLAIN, width, 2));
    }
    lines
}
