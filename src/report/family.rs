//! A resource's children and grandchildren, as a tree.

use owo_colors::Style;

use super::canvas::{BOLD, DIM, Line, PLAIN, RED, YELLOW};
use super::model::ResourceReport;
use crate::check::finding::Type;
use crate::check::verdict::ChildState;
use crate::object::Id;
use crate::object::time::brief;

/// The lines of the tree. There are none if the resource has no children.
pub(super) fn lines(resource: &ResourceReport, width: usize) -> Vec<Line> {
    if resource.family.is_empty() {
        return Vec::new();
    }
    [
        vec![Line::new("children", BOLD)],
        below(&resource.verdict.id, resource, width),
    ]
    .concat()
}

/// What is said after a child's name.
fn remarks(child: &Id, resource: &ResourceReport) -> Vec<(String, Style)> {
    let mut remarks = Vec::new();
    if let Some(reported) = resource
        .findings
        .iter()
        .find(|reported| reported.finding.object == *child)
    {
        remarks.push((
            if reported.finding.kind == Type::Missing {
                "missing"
            } else {
                "drifted"
            }
            .into(),
            RED,
        ));
    }
    if let Some(ChildState { ready, age }) = resource.verdict.child_states.get(child) {
        remarks.extend(ready.map(|(ready, wanted)| {
            (
                format!("{ready}/{wanted} ready"),
                if ready < wanted { YELLOW } else { DIM },
            )
        }));
        remarks.extend(age.map(|age| (format!("{} old", brief(age)), DIM)));
    }
    remarks
}

fn below(parent: &Id, resource: &ResourceReport, width: usize) -> Vec<Line> {
    // A grandchild may carry the resource's labels too, and still goes under its own parent.
    let is_nested = |id: &Id| {
        resource
            .family
            .iter()
            .any(|(other, child)| child == id && *other != resource.verdict.id)
    };
    let is_here =
        |(above, id): &&(Id, Id)| above == parent && id != parent && (*parent != resource.verdict.id || !is_nested(id));
    let children: Vec<&Id> = resource.family.iter().filter(is_here).map(|(_, child)| child).collect();
    let mut lines = Vec::new();
    for (position, child) in children.iter().enumerate() {
        let (fork, trunk) = if position + 1 == children.len() {
            ("└─ ", "   ")
        } else {
            ("├─ ", "│  ")
        };
        let mut line = Line::new(fork, DIM).and(&child.within(&resource.verdict.id.namespace), PLAIN);
        for (remark, style) in remarks(child, resource) {
            if line.width + 2 + remark.len() > width {
                lines.push(std::mem::replace(&mut line, Line::new(trunk, DIM)));
            }
            line = line.and("  ", PLAIN).and(&remark, style);
        }
        lines.push(line);
        if child.is_custom() && **child != resource.verdict.id {
            lines.extend(
                below(child, resource, width.saturating_sub(3))
                    .into_iter()
                    .map(|line| line.after(trunk, DIM)),
            );
        }
    }
    lines
}
