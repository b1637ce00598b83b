//! What became of each change to the spec since a snapshot.

use super::Subject;
use super::child::Compared;
use super::finding::{Changed, Effect, Finding, Ignored};
use super::inexact::BY_OPERATOR;
use crate::desired::{Since, SpecChange};
use crate::object::Path;

/// Also adds to `ignored` the changes that reach no child and the children that came or went, and says the sum in `notes`.
pub(super) fn changes(
    subject: &Subject,
    since: &Since,
    inputs: &[Path],
    children: &[Compared],
    findings: &[Finding],
    ignored: &mut Vec<Ignored>,
    notes: &mut Vec<String>,
) -> Vec<Changed> {
    let has_reacted = !since.turnover.is_empty()
        || children.iter().flat_map(|child| &child.ignored).any(|entry| entry.reason == BY_OPERATOR);
    let mut changes = Vec::new();
    for SpecChange { path, before, after } in &since.changes {
        let rule = subject.rules.covering(&subject.id, path, &[subject.resource]);
        let effect = match () {
            () if findings.iter().any(|finding| finding.from.iter().any(|input| input.overlaps(path))) => {
                Effect::NotFollowed
            }
            () if rule.is_some() => Effect::Ignored,
            () if inputs.iter().any(|input| input.overlaps(path)) => Effect::Followed,
            () => Effect::Unknown,
        };
        ignored.retain(|entry| entry.object != subject.id || !entry.path.overlaps(path));
        let unknown = if has_reacted {
            "no child is known to take it, though the operator has changed some"
        } else {
            "reaches no child"
        };
        if matches!(effect, Effect::Ignored | Effect::Unknown) {
            let reason = format!("changed since the snapshot; {}", rule.as_deref().unwrap_or(unknown));
            ignored.push(Ignored { object: subject.id.clone(), path: path.clone(), reason, quiet: false });
        }
        let [before, after] =
            [before, after].map(|side| Some(subject.masker.borrow().show(&subject.id, path, side.as_ref()?, false)));
        changes.push(Changed { path: path.clone(), before, after, effect });
    }
    ignored.extend(since.turnover.iter().map(|(id, reason)| Ignored {
        object: id.clone(),
        path: Path::default(),
        reason: (*reason).into(),
        quiet: false,
    }));
    match changes.iter().filter(|change| change.effect == Effect::Ignored).count() {
        0 => {}
        count if count == changes.len() => {
            notes.push("the snapshot shows that only ignored fields have changed".into())
        }
        _ => notes.push("the snapshot shows a real change, beside the ignored fields".into()),
    }
    changes
}
