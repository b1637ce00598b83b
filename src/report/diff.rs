//! A unified diff of each drifted child: live against what a repair would leave.

use similar::{ChangeTag, TextDiff};

use super::canvas::{self, BOLD, CYAN, DIM, GREEN, Line, PLAIN, RED};
use super::model::Report;
use super::values;
use crate::check::finding::{FailOn, Finding, Suspicion, Type};
use crate::check::verdict::ObjectDiff;
use crate::mask::Shown;
use crate::object::withheld::MASK;
use crate::object::{Id, Path};

pub(crate) fn render(report: &Report) -> String {
    let mut lines = Vec::new();
    for resource in &report.resources {
        if !resource.context.is_empty() && resource.fails(FailOn::Suspected) {
            lines.push(Line::new(&format!("# {}", resource.title()), DIM));
        }
        for cause in &resource.verdict.diagnosis.causes {
            lines.push(Line::new(
                &format!("# {}: {}: {}", resource.title(), cause.kind, cause.message),
                DIM,
            ));
        }
        let findings = || resource.findings.iter().map(|reported| &reported.finding);
        // A finding that has no lines in a diff gets a comment, so that its resource does not look clean.
        for finding in findings().filter(|finding| !has_diff_lines(finding, &resource.verdict.diffs)) {
            let place = format!("# {} {}", finding.object, finding.path);
            lines.push(Line::new(place.trim_end(), DIM).and(&format!(": {}", finding.cause), DIM));
        }
        for Suspicion { finding, .. } in &resource.verdict.suspicions {
            let place = format!("# suspected: {} {}", finding.object, finding.path);
            lines.push(Line::new(place.trim_end(), DIM).and(&format!(": {}", finding.cause), DIM));
        }
        for effect in resource.verdict.preview.iter().flat_map(|preview| &preview.effects) {
            lines.push(Line::new(
                format!("# preview: {} {}", effect.object, effect.path).trim_end(),
                DIM,
            ));
        }
        for diff in &resource.verdict.diffs {
            let masked = findings().filter(|finding| finding.object == diff.id && differs_only_under_mask(finding));
            lines.extend(object(
                &diff.id,
                [diff.live.as_ref(), Some(&diff.target)],
                "desired",
                masked.map(|finding| &finding.path).collect(),
            ));
        }
    }
    canvas::join(lines)
}

fn has_diff_lines(finding: &Finding, diffs: &[ObjectDiff]) -> bool {
    matches!(
        finding.kind,
        Type::Missing | Type::Changed | Type::Added | Type::Leftover
    ) && diffs.iter().any(|diff| diff.id == finding.object)
}

fn differs_only_under_mask(finding: &Finding) -> bool {
    finding.is_redacted() && finding.live.is_some() && finding.live == finding.desired
}

/// `other_side` is what the side that is not live is called. `masked` are the fields that differ only under a mask.
pub(super) fn object(id: &Id, [live, target]: [Option<&Shown>; 2], other_side: &str, masked: Vec<&Path>) -> Vec<Line> {
    let old = side_as_yaml(id, live, &masked, "before");
    let new = side_as_yaml(id, target, &masked, "after");
    let name = [&id.namespace, &id.kind, &id.name]
        .into_iter()
        .filter(|part| !part.is_empty())
        .cloned()
        .collect::<Vec<_>>()
        .join("/");
    let file = |side: Option<&Shown>, folder: &str| side.map_or("/dev/null".into(), |_| format!("{folder}/{name}"));
    let mut lines = vec![
        Line::new(&format!("--- {}", file(live, "live")), BOLD),
        Line::new(&format!("+++ {}", file(target, other_side)), BOLD),
    ];
    let text_diff = TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(&old, &new);
    for hunk in text_diff.unified_diff().iter_hunks() {
        lines.push(Line::new(&hunk.header().to_string(), CYAN));
        lines.extend(hunk.iter_changes().map(|change| {
            let style = match change.tag() {
                ChangeTag::Delete => RED,
                ChangeTag::Insert => GREEN,
                ChangeTag::Equal => PLAIN,
            };
            Line::new(
                &format!("{}{}", change.tag(), change.value().trim_end_matches('\n')),
                style,
            )
        }));
    }
    lines
}

fn side_as_yaml(id: &Id, side: Option<&Shown>, masked: &[&Path], when: &str) -> String {
    let Some(mut object) = side.map(|shown| shown.value().clone()) else {
        return String::new();
    };
    // Two masked values look alike, and must still show as a change.
    for path in masked {
        if let Some(value) = path.get_mut(&mut object) {
            *value = value
                .as_str()
                .map_or(MASK.into(), str::to_owned)
                .replace(MASK, &format!("{MASK} ({when})"))
                .into();
        }
    }
    (object["apiVersion"], object["kind"]) = (id.api_version.as_str().into(), id.kind.as_str().into());
    object["metadata"]["name"] = id.name.as_str().into();
    values::yaml_rows(&object).join("\n") + "\n"
}
