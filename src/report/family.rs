//! A resource's children and grandchildren, as a tree.

use super::canvas::{BOLD, DIM, Line, PLAIN, RED};
use super::model::ResourceReport;
use crate::check::finding::Type;
use crate::object::Id;

/// The lines of the tree. There are none if the resource has no children.
pub(super) fn lines(resource: &ResourceReport) -> Vec<Line> {
    if resource.family.is_empty() {
        return Vec::new();
    }
    [vec![Line::new("children", BOLD)], below(&resource.verdict.id, resource)].concat()
}

fn below(parent: &Id, resource: &ResourceReport) -> Vec<Line> {
    // A grandchild may carry the resource's labels too, and still goes under its own parent.
    let is_nested = |id: &Id| resource.family.iter().any(|(other, child)| child == id && *other != resource.verdict.id);
    let is_here =
        |(above, id): &&(Id, Id)| above == parent && id != parent && (*parent != resource.verdict.id || !is_nested(id));
    let children: Vec<&Id> = resource.family.iter().filter(is_here).map(|(_, child)| child).collect();
    let mut lines = Vec::new();
    for (position, child) in children.iter().enumerate() {
        let (fork, trunk) = if position + 1 == children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let mut line = Line::new(fork, DIM).and(&child.within(&resource.verdict.id.namespace), PLAIN);
        if let Some(reported) = resource.findings.iter().find(|reported| reported.finding.object == **child) {
            line = line.and(if reported.finding.kind == Type::Missing { "  missing" } else { "  drifted" }, RED);
        }
        lines.push(line);
        if child.is_custom() && **child != resource.verdict.id {
            lines.extend(below(child, resource).into_iter().map(|line| line.after(trunk, DIM)));
        }
    }
    lines
}
