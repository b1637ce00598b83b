//! What a hand edit could be put back to, where no source describes the field: the spec's value or a revision's.

use derive_more::Display;

use super::finding::{Detail, Earlier, Finding};
use super::remedy::{PutBackTo, Remedy};
use super::scene::Scene;
use crate::diff::compared::Compared;
use crate::expected::difference::{Difference, Mismatch};
use crate::expected::excuse::Certainty;
use crate::object::edit::Edit;
use crate::object::{Explanation, Json, Path, Reason};
use crate::schema::{equality, workload};

#[derive(Debug, Display)]
#[display("{from} suggests that its {field} was {value} before the edit")]
struct SpecAsksFor {
    from: Path,
    field: String,
    value: String,
}

impl Explanation for SpecAsksFor {}

/// Adds to the finding what is known of the right value. A proven tie to the spec beats an earlier revision, and a
/// revision beats an unproven tie.
pub(crate) fn offer(scene: &Scene, child: &Compared, finding: &mut Finding) -> Remedy {
    let path = finding.path.clone();
    let revision = earlier_revision(scene, child, &path);
    if let Some((number, difference)) = &revision {
        finding.detail = Detail::Earlier(Earlier {
            revision: *number,
            value: scene.show_in(child, &path, difference.desired.as_ref()),
        });
    }
    let guess = child
        .fields
        .guesses
        .iter()
        .find(|(guess, _)| guess.difference.path == path);
    match (guess, revision) {
        (Some((guess, certainty)), revision)
            if matches!(certainty, Certainty::Proven)
                || revision
                    .as_ref()
                    .is_none_or(|(_, earlier)| earlier.desired == guess.difference.desired) =>
        {
            finding.desired = scene.show_in(child, &path, guess.difference.desired.as_ref());
            finding.from.clone_from(&guess.inputs);
            Remedy::PutBack(guess.difference.clone(), PutBackTo::Spec)
        }
        (_, Some((number, difference))) => Remedy::PutBack(difference, PutBackTo::Revision(number)),
        (_, None) => {
            finding.evidence = finding.evidence.take().or_else(|| guess_within(scene, child, &path));
            Remedy::SupplyValue
        }
    }
}

/// An edit of a list item's key, such as a port's number, makes the whole item the editor's. The spec may still give
/// one field of it.
fn guess_within(scene: &Scene, child: &Compared, path: &Path) -> Option<Reason> {
    let mut guesses = child.fields.guesses.iter().map(|(guess, _)| guess);
    let guess = guesses.find(|guess| path.covers(&guess.difference.path, &[child.live_json()]))?;
    let Difference { path, desired, .. } = &guess.difference;
    let hint = SpecAsksFor {
        from: guess.inputs.first()?.clone(),
        field: path.last_field().into(),
        value: scene.show_in(child, path, desired.as_ref())?.value().plain(),
    };
    Some(hint.into())
}

/// For an edit of a pod template: the newest revision that has another value at `path`.
fn earlier_revision(scene: &Scene, child: &Compared, path: &Path) -> Option<(i64, Difference)> {
    let live = child.live.as_ref().filter(|_| path.is_under("spec.template"))?;
    let mut revisions = workload::revisions(live, scene.store).into_iter();
    let (number, then) = revisions.find(|(_, then)| !equality::same_at(&child.shape, path, then, live))?;
    let mut edits = vec![Edit::to(path.clone(), path.get(&then))];
    // A variable has either `value` or `valueFrom`, so a variable that a person swapped goes back as a whole.
    let item = path.parent();
    if item.is_item() && item.parent().last_field() == "env" {
        edits = vec![Edit::to(item.clone(), item.get(&then))];
    }
    Some((
        number,
        Difference::new(
            path.clone(),
            Mismatch::Value,
            path.get(live).cloned(),
            path.get(&then).cloned(),
            edits,
        ),
    ))
}
