//! A child can belong to two resources, as a broker belongs to its cluster and to its node pool. The child's drift is
//! reported, and repaired, under only one of the resources.

use std::cmp::Reverse;
use std::collections::HashMap;

use derive_more::Display;

use super::assessment::Assessment;
use crate::check::finding::{Suspicion, Type};
use crate::check::verdict::State;
use crate::object::{Explanation, Id, Path};

#[derive(Debug, Display)]
#[display("a child that it shares with {_0} has drifted, and is reported there")]
struct ReportedElsewhere(Id);

impl Explanation for ReportedElsewhere {}

#[derive(Debug, Display)]
#[display("a child that it shares with {_0} may have drifted; see there")]
struct SuspectedElsewhere(Id);

impl Explanation for SuspectedElsewhere {}

/// Keeps each finding only under the resource that knows most about it. A resource with a profile that a person wrote
/// always keeps its findings.
pub(crate) fn drop_repeats(assessments: &mut [Assessment]) {
    drop_repeated_findings(assessments);
    drop_repeated_suspicions(assessments);
}

/// A resource and a resource that is nested in it may both suspect the same field.
fn drop_repeated_suspicions(assessments: &mut [Assessment]) {
    let mut keepers: HashMap<(Id, Path), Id> = HashMap::new();
    for assessment in assessments.iter() {
        for finding in assessment.findings() {
            keepers.insert((finding.object.clone(), finding.path.clone()), assessment.id().clone());
        }
    }
    for verdict in assessments.iter_mut().map(|assessment| &mut assessment.checked.verdict) {
        let mut elsewhere = None;
        verdict.suspicions.retain(|Suspicion { finding, .. }| {
            let keeper = keepers
                .entry((finding.object.clone(), finding.path.clone()))
                .or_insert_with(|| verdict.id.clone());
            let stays = *keeper == verdict.id || finding.object.name.is_empty();
            if !stays {
                elsewhere = Some(keeper.clone());
            }
            stays
        });
        verdict.notes.extend(elsewhere.map(|id| SuspectedElsewhere(id).into()));
    }
}

fn drop_repeated_findings(assessments: &mut [Assessment]) {
    let mut claims = Vec::new();
    for (position, assessment) in assessments.iter().enumerate() {
        for decision in &assessment.decisions {
            let finding = &decision.finding;
            let knowledge = (
                assessment.checked.has_written_profile,
                finding.kind != Type::Edited,
                decision.fix.repair().is_some(),
            );
            claims.push((
                Reverse(knowledge),
                position,
                (finding.object.clone(), finding.path.clone()),
            ));
        }
    }
    claims.sort();
    let mut keepers: HashMap<(Id, Path), (usize, Id)> = HashMap::new();
    for (_, position, place) in claims {
        keepers
            .entry(place)
            .or_insert_with(|| (position, assessments[position].id().clone()));
    }

    for (position, Assessment { checked, decisions }) in assessments
        .iter_mut()
        .enumerate()
        .filter(|(_, assessment)| !assessment.checked.has_written_profile)
    {
        let mut elsewhere = None;
        decisions.retain(|decision| {
            let (keeper, id) = &keepers[&(decision.finding.object.clone(), decision.finding.path.clone())];
            if *keeper != position {
                elsewhere = Some(id.clone());
            }
            *keeper == position
        });
        let Some(id) = elsewhere else { continue };
        checked.verdict.notes.push(ReportedElsewhere(id).into());
        checked
            .verdict
            .diffs
            .retain(|diff| decisions.iter().any(|decision| decision.finding.object == diff.id));
        if decisions.is_empty() {
            checked.verdict.state = State::Unverified;
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn the_resource_that_can_repair_it_keeps_it() {
        let assess = |world: World| world.write(PERSON, IMAGE, "mine").assess();
        let mut both = [
            assess(World::new().child(DEPLOYMENT)),
            assess(World::new().child(DEPLOYMENT).saved()),
        ];
        super::drop_repeats(&mut both);
        assert_eq!([both[0].decisions.len(), both[1].decisions.len()], [0, 1]);
        assert_eq!(
            [
                name(&both[0].checked.verdict.state),
                names(&both[0].checked.verdict.notes)
            ],
            ["Unverified", "ReportedElsewhere"]
        );
    }

    #[test]
    fn a_shared_suspicion_is_listed_once() {
        let suspecting = |name| {
            World::new()
                .resource("metadata.name", name)
                .child(DEPLOYMENT)
                .write_resource(PERSON, "spec.replicas", "3")
                .assess()
        };
        let mut both = [suspecting("one"), suspecting("two")];
        super::drop_repeats(&mut both);
        let [first, second] = both.map(|assessment| assessment.checked.verdict);
        assert_eq!((first.suspicions.len(), second.suspicions.len()), (1, 0));
        assert_eq!(names(&second.notes), "SuspectedElsewhere");
    }
}
