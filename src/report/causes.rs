//! Why the operator has not acted, as text: each cause with its next step, and the timeline.

use std::collections::HashSet;

use super::alike::{self, group_by};
use super::canvas::{self, BOLD, DIM, Layout, Line, PLAIN, RED, TREE_INDENT};
use super::model::{Report, ResourceReport, UncheckedEntry};
use crate::cause::diagnosis::{Cause, CauseType, Diagnosis, clock};

/// This many blocks of shared causes are shown without `-v`.
const MAX_BLOCKS: usize = 10;

/// The causes that stand above the resources, and are not repeated below them.
#[derive(Default)]
pub(super) struct SharedCauses {
    pub blocks: Vec<Vec<Line>>,
    messages: HashSet<String>,
}

impl SharedCauses {
    /// The causes of this diagnosis that no other resource has.
    pub(super) fn others<'a>(&self, diagnosis: &'a Diagnosis) -> Vec<&'a Cause> {
        let is_own = |cause: &&Cause| !self.messages.contains(&cause.message.to_string());
        diagnosis.causes.iter().filter(is_own).collect()
    }
}

/// A block for each cause that several resources have.
pub(super) fn shared(report: &Report, layout: Layout) -> SharedCauses {
    let all = report.resources.iter().flat_map(|resource| {
        resource
            .verdict
            .diagnosis
            .causes
            .iter()
            .map(move |cause| (resource, cause))
    });
    let mut groups = group_by(all, |(resource, cause)| {
        (resource.context.clone(), general_message(resource, cause))
    });
    groups.retain(|group| group.len() > 1);
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let mut shared = SharedCauses::default();
    for group in &groups {
        shared
            .messages
            .extend(group.iter().map(|(_, cause)| cause.message.to_string()));
        let width = layout.width.saturating_sub(TREE_INDENT);
        let names = alike::names(
            &format!("for {} resources: ", group.len()),
            group.iter().map(|(resource, _)| resource.title()).collect(),
            width,
            layout,
        );
        let (_, cause) = group[0];
        shared.blocks.push(canvas::tree(
            message(cause, layout.width),
            vec![next_step(cause, width), names],
        ));
    }
    shared.blocks = alike::keep_first(shared.blocks, MAX_BLOCKS, layout);
    shared
}

/// A cause that is about the operator is the same for each resource, even if the operator's name holds a resource's.
fn general_message(resource: &ResourceReport, cause: &Cause) -> String {
    let message = cause.message.to_string();
    if cause.kind == CauseType::OperatorDown {
        message
    } else {
        alike::without_name(&message, &resource.verdict.id)
    }
}

/// The first branches of a resource's tree.
pub(super) fn branches(diagnosis: &Diagnosis, shared: &SharedCauses, width: usize) -> Vec<Vec<Line>> {
    let own = shared.others(diagnosis).into_iter();
    let mut branches: Vec<Vec<Line>> = own
        .map(|cause| [message(cause, width), next_step(cause, width)].concat())
        .collect();
    branches.extend(
        diagnosis
            .remark
            .iter()
            .map(|remark| canvas::wrap(Line::default(), &remark.to_string(), PLAIN, width, 0)),
    );
    branches
}

pub(super) fn timeline(diagnosis: &Diagnosis, width: usize) -> Vec<Line> {
    if diagnosis.timeline.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![Line::new("timeline", BOLD)];
    for moment in &diagnosis.timeline {
        lines.extend(canvas::wrap(
            Line::new(&clock(moment.time), DIM).and("  ", PLAIN),
            &moment.what.to_string(),
            PLAIN,
            width,
            2,
        ));
    }
    lines
}

fn message(cause: &Cause, width: usize) -> Vec<Line> {
    canvas::wrap(Line::default(), &cause.message.to_string(), RED.bold(), width, 0)
}

/// A command at the end of a step is not broken, so that it can be pasted.
fn next_step(cause: &Cause, width: usize) -> Vec<Line> {
    let step = cause.next_step.to_string();
    let (prose, command) = step.split_at(step.find("kubectl ").unwrap_or(step.len()));
    let mut lines = canvas::wrap(Line::new("Next: ", BOLD), prose, PLAIN, width, 2);
    if !command.is_empty() {
        lines.push(Line::new("  ", PLAIN).and(command, BOLD));
    }
    lines
}

/// Names once what might have shown a cause, and could not be read.
pub(super) fn unread(report: &Report, layout: Layout) -> Vec<Line> {
    let mut lines = Vec::new();
    for (why, all) in UncheckedEntry::by_reason(&report.undiagnosed) {
        let text = format!("Not searched for causes: {} ({why}).", all.join(", "));
        lines.extend(canvas::wrap(Line::default(), &text, DIM, layout.width, 2));
    }
    lines
}
