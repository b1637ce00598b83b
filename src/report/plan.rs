//! A plan before it is carried out, and what became of it.

use super::canvas::{self, BOLD, DIM, Layout, Line, PLAIN, RED, TREE_INDENT, YELLOW};
use super::{Report, text, values};
use crate::plan::step::{Outcome, Step};

/// Every step, with what it writes and what follows from that.
pub fn render(steps: &[Step], layout: Layout) -> String {
    trees(
        steps,
        |step, width| {
            let mut lines = headline(step, width);
            lines.extend(
                step.repairs
                    .iter()
                    .filter(|finding| !step.reverts.iter().any(|field| field.path == finding.path))
                    .flat_map(|finding| {
                        // A nudge is for findings on other objects.
                        let name = format!("for {}", finding.object.within(&step.resource.namespace));
                        let heading = (finding.object != step.object).then(|| Line::new(&name, PLAIN));
                        heading.into_iter().chain(text::details(finding, width, layout))
                    }),
            );
            lines.extend(step.reverts.iter().flat_map(|field| {
                values::field(&field.path, [field.live.as_ref(), field.desired.as_ref()], "", width, layout)
            }));
            let remarks = step
                .notes
                .iter()
                .map(|note| ("note: ", DIM, note))
                .chain(step.warnings.iter().map(|warning| ("warning: ", YELLOW.bold(), warning)));
            lines.extend(
                remarks
                    .flat_map(|(label, style, remark)| canvas::wrap(Line::new(label, style), remark, PLAIN, width, 2)),
            );
            lines
        },
        layout,
    )
}

/// Every step, with only its outcome.
pub fn outcomes(steps: &[Step], layout: Layout) -> String {
    trees(steps, headline, layout)
}

/// The end of a report, for when the plan has already shown the rest.
pub fn summary(report: &Report, layout: Layout) -> String {
    canvas::join(text::summary(report, layout))
}

fn trees(steps: &[Step], branch: impl Fn(&Step, usize) -> Vec<Line>, layout: Layout) -> String {
    let width = layout.width.saturating_sub(TREE_INDENT);
    let tree = |steps: &[Step]| {
        let heading = vec![Line::new(&steps[0].resource.to_string(), BOLD)];
        canvas::tree(heading, steps.iter().map(|step| branch(step, width)).collect())
            .into_iter()
            .chain([Line::default()])
    };
    canvas::join(steps.chunk_by(|a, b| a.resource == b.resource).flat_map(tree))
}

fn headline(step: &Step, width: usize) -> Vec<Line> {
    let (word, style, why) = match &step.outcome {
        Outcome::Planned => ("", PLAIN, ""),
        Outcome::Done => ("done", canvas::GREEN, ""),
        Outcome::NotNeeded => ("not needed", DIM, "it is already as it should be"),
        Outcome::Skipped(why) => ("skipped", YELLOW, why.as_str()),
        Outcome::Failed(why) => ("failed", RED, why.as_str()),
        Outcome::Unknown(why) => ("may or may not be done", RED, why.as_str()),
        Outcome::Undone(why) => ("undone", RED, why.as_str()),
    };
    let mut lines =
        vec![Line::new(&step.title(), BOLD).and(if word.is_empty() { "" } else { "  " }, PLAIN).and(word, style)];
    if !why.is_empty() {
        lines.extend(canvas::wrap(Line::default(), why, style, width, 0));
    }
    lines
}
