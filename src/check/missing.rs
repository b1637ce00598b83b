//! Finds a child that should exist and does not. Many operators create a child once, and never notice that it has gone.
//!
//! Example: someone deleted the Service, and the resource still says that it is ready.

use derive_more::Display;

use super::finding::{Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::convention::health::{self, Health};
use crate::convention::tasks;
use crate::diff::compared::{Compared, Standing};
use crate::expected::trust::Trust;
use crate::object::{Explanation, Id, Reason};

#[derive(Debug, Display)]
#[display("it does not exist")]
struct DoesNotExist;

impl Explanation for DoesNotExist {}

#[derive(Debug, Display)]
enum AbsenceDoubt {
    #[display("nothing has the labels {_0}, which were only inferred; a snapshot would know its name")]
    NothingHasLabels(String),
    #[display("the operator is at work, and may be replacing it; look again when it has finished")]
    OperatorAtWork,
    #[display("it may have been a task that has finished; if it should still exist, a written profile can say so")]
    MayHaveFinished,
}

impl Explanation for AbsenceDoubt {}

pub(crate) fn check(scene: &Scene, child: &Compared, output: &mut Output) {
    if !matches!(child.standing, Standing::Missing) {
        return;
    }
    let mut finding = Finding::new(Type::Missing, child.id(), DoesNotExist);
    // A guessed child is wanted only on the evidence that it is missing.
    if child.expected.trust.constants == Trust::Guessed {
        let mut claims = scene.expectations.claims.iter();
        let claim = claims.find(|claim| claim.is_missing() && claim.object == *child.id());
        finding.evidence = claim.and_then(|claim| claim.grounds.evidence.clone());
    }
    let Some(doubt) = doubt(scene, child) else {
        return output.report(scene, child.live_json(), finding, Remedy::Create);
    };
    if child.expected.is_unmatched {
        finding.about = std::mem::take(&mut finding.object.name);
    }
    output.suspect(scene, child.live_json(), finding, doubt);
}

fn doubt(scene: &Scene, child: &Compared) -> Option<Reason> {
    let id = child.id();
    let expected = &child.expected;
    if expected.is_declared() {
        return None;
    }
    if expected.is_unmatched {
        return Some(AbsenceDoubt::NothingHasLabels(id.name.clone()).into());
    }
    if tasks::may_be_one_off(id) {
        return Some(AbsenceDoubt::MayHaveFinished.into());
    }
    if id.is(&["Pod"]) && health::of(scene.resource) == Some(Health::Progressing) {
        return Some(AbsenceDoubt::OperatorAtWork.into());
    }
    let others: Vec<&Id> = scene
        .expectations
        .linked
        .iter()
        .filter(|other| other.kind == id.kind && !is_described_with(expected.trust.constants, other, scene))
        .collect();
    expected.provenance.excuses.doubt_about_absence(id, &others)
}

fn is_described_with(trust: Trust, id: &Id, scene: &Scene) -> bool {
    scene
        .children
        .iter()
        .any(|known| known.id() == id && known.expected.trust.constants == trust)
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_wanted_child_that_is_absent_is_missing() {
        table(
            judged,
            [
                (World::with(SERVICE).deleted(), "Missing: DoesNotExist"),
                (World::with(SERVICE).deleted().key("when", "'${false}'"), ""),
                (World::with(SERVICE).deleted().ignore("Service:"), "Rule"),
                (World::with(SERVICE).forbid_reading("Service"), ""),
                (
                    World::new()
                        .child(&WIDGET.replace("Widget", "Restore"))
                        .saved()
                        .deleted(),
                    "Missing? MayHaveFinished",
                ),
                (
                    World::with(POD)
                        .deleted()
                        .profile("learnedFrom", "[shop]")
                        .key("selector", "{app: shop}"),
                    "Missing? NothingHasLabels",
                ),
                (
                    World::new()
                        .child(POD)
                        .saved()
                        .deleted()
                        .resource("status.phase", "Upgrading"),
                    "Missing? OperatorAtWork",
                ),
            ],
        );
    }
}
