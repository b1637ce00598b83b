//! A preview for a terminal. Resources whose outcomes are alike are shown once.

use anstream::adapter::strip_str;

use super::model::PreviewReport;
use crate::object::Id;
use crate::object::text::count;
use crate::preview::outcome::{Action, ChildEffect, FieldChange, Outcome};
use crate::report::canvas::{self, BOLD, DIM, GREEN, Layout, Line, PLAIN, RED, TREE_INDENT, YELLOW};
use crate::report::{alike, values};

pub(super) fn render(report: &PreviewReport, layout: Layout) -> String {
    let mut lines = Vec::new();
    for group in groups(report, layout) {
        let mut branches = branches(group[0], layout);
        if let [_, others @ ..] = group.as_slice()
            && !others.is_empty()
        {
            let names = others.iter().map(|other| place_of(&other.resource)).collect();
            let lead = format!("the same for {} more: ", others.len());
            branches.push(alike::names(
                &lead,
                names,
                layout.width.saturating_sub(TREE_INDENT),
                layout,
            ));
        }
        lines.extend(canvas::tree(vec![heading(group[0])], branches));
        lines.push(Line::default());
    }
    for sentence in report.totals().sentences() {
        lines.extend(canvas::wrap(Line::default(), &sentence, BOLD, layout.width, 2));
    }
    canvas::join(lines)
}

/// The groups with the most restarts come first.
fn groups(report: &PreviewReport, layout: Layout) -> Vec<Vec<&Outcome>> {
    if layout.verbose {
        return report.outcomes.iter().map(|outcome| vec![outcome]).collect();
    }
    // Lines that are never cut do not depend on the length of a name.
    let whole = Layout {
        width: 100_000,
        folds: false,
        verbose: true,
    };
    let mut groups = alike::group_by(&report.outcomes, |outcome| {
        let id = &outcome.resource;
        let text = strip_str(&canvas::join(branches(outcome, whole).concat())).to_string();
        let text = Vec::from_iter(text.split(' ').filter(|word| !word.is_empty())).join(" ");
        let namespace = Id::new("v1", "Namespace", "", &id.namespace);
        (
            &id.kind,
            alike::without_name(&alike::without_name(&text, id), &namespace),
        )
    });
    groups.sort_by_key(|group| (group[0].pods_restarted == 0, !group[0].has_effect()));
    groups
}

fn place_of(id: &Id) -> String {
    format!("{}/{}", id.namespace, id.name).trim_start_matches('/').into()
}

fn restart_count(pods: usize) -> String {
    format!("{} would restart", count(pods, "pod"))
}

fn heading(outcome: &Outcome) -> Line {
    let (verdict, style) = if outcome.pods_restarted > 0 {
        (restart_count(outcome.pods_restarted), RED)
    } else if !outcome.refused.is_empty() {
        ("a write would be refused".into(), RED)
    } else if !outcome.children.is_empty() {
        ("children would change".into(), YELLOW)
    } else if outcome.incomplete.is_some() {
        ("no change was seen".into(), YELLOW)
    } else if !outcome.not_followed.is_empty() {
        ("the operator would ignore this".into(), YELLOW)
    } else {
        ("no child would change".into(), GREEN)
    };
    let title = Line::new(&outcome.resource.to_string(), BOLD)
        .and("  ", PLAIN)
        .and(&verdict, style);
    title.and(
        if outcome.incomplete.is_some() {
            ", incomplete"
        } else {
            ""
        },
        YELLOW,
    )
}

fn branches(outcome: &Outcome, layout: Layout) -> Vec<Vec<Line>> {
    let width = layout.width.saturating_sub(TREE_INDENT);
    let namespace = &outcome.resource.namespace;
    let mut branches = Vec::new();
    for changes in outcome.changes.chunk_by(|a, b| a.object == b.object) {
        let object = &changes[0].object;
        let mut lines = vec![Line::new(
            &format!("the file changes {}", object.within(namespace)),
            PLAIN,
        )];
        for change in changes {
            let is_ignored = *object == outcome.resource && outcome.not_followed.contains(&change.path);
            let remark = if is_ignored {
                "not followed: a fresh build uses it, and this update does not"
            } else {
                ""
            };
            lines.extend(field(change, remark, width, layout));
        }
        branches.push(lines);
    }
    branches.extend(
        outcome
            .children
            .iter()
            .map(|effect| child(effect, namespace, width, layout)),
    );
    for refused in &outcome.refused {
        let mut lines =
            vec![Line::new(&refused.object.within(namespace), BOLD).and("  the write would be refused", RED)];
        lines.extend(canvas::wrap(Line::default(), &refused.message, PLAIN, width, 0));
        branches.push(lines);
    }
    if let Some(reason) = &outcome.incomplete {
        branches.push(canvas::wrap(
            Line::new("this preview is incomplete; ", YELLOW),
            reason,
            YELLOW,
            width,
            0,
        ));
    }
    let notes = outcome.notes.iter();
    branches.extend(notes.map(|note| canvas::wrap(Line::default(), &note.to_string(), DIM, width, 0)));
    branches
}

fn child(effect: &ChildEffect, namespace: &str, width: usize, layout: Layout) -> Vec<Line> {
    let (what, style) = match effect.action {
        Action::Change if effect.fields.is_empty() => ("would stay as it is", YELLOW),
        Action::Change => ("would change", YELLOW),
        Action::Create => ("would be created", GREEN),
        Action::Delete => ("would be deleted", RED),
        Action::Recreate => ("would be deleted and created anew", RED),
    };
    let mut title = Line::new(&effect.object.within(namespace), BOLD)
        .and("  ", PLAIN)
        .and(what, style);
    if effect.pods_restarted > 0 {
        title = title.and(&format!(", and {}", restart_count(effect.pods_restarted)), RED);
    }
    let fields = effect.fields.iter().flat_map(|change| field(change, "", width, layout));
    [title].into_iter().chain(fields).collect()
}

fn field(change: &FieldChange, remark: &str, width: usize, layout: Layout) -> Vec<Line> {
    values::field(
        &change.path,
        [change.live.as_ref(), change.proposed.as_ref()],
        remark,
        width,
        layout,
    )
}
