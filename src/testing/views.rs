//! Parts of an assessment as short text, in which each reason goes by its name and not by its wording.

use std::fmt::Debug;

use super::world::World;
use crate::expected::excuse::Significance;
use crate::object::Reason;
use crate::repair::flags::RepairFlags;
use crate::repair::policy::Fix;
use crate::repair::step::{Outcome, Step};
use crate::repair::{consequences, dependencies, plan};

/// Runs every row before it fails, so that one run shows all that a change has moved.
#[track_caller]
pub(crate) fn table<T, const ROWS: usize>(view: impl Fn(&T) -> String, rows: [(T, &str); ROWS]) {
    let mut wrong = Vec::new();
    for (number, (input, expected)) in (1..).zip(rows) {
        let actual = view(&input);
        if actual != expected {
            wrong.push(format!("row {number}: expected {expected:?}, and got {actual:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The name of a variant or a struct. Words from outside, such as a profile's, stay as they are.
pub(crate) fn name(reason: &impl Debug) -> String {
    let debug = format!("{reason:?}");
    if debug.starts_with('"') {
        debug.trim_matches('"').into()
    } else {
        debug.split(['(', ' ']).next().unwrap().into()
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join("; ")
}

pub(crate) fn names(reasons: &[Reason]) -> String {
    list(reasons.iter().map(name))
}

/// Each finding's type and cause.
pub(crate) fn findings(world: &World) -> String {
    list(
        world
            .assess()
            .findings()
            .map(|finding| format!("{:?}: {}", finding.kind, name(&finding.cause))),
    )
}

/// Why each difference is not drift, without the differences that do not matter at all.
pub(crate) fn ignored(world: &World) -> String {
    reasons_for_ignoring(world, |significance| significance > Significance::Immaterial)
}

/// Why each of the other differences does not matter.
pub(crate) fn dismissed(world: &World) -> String {
    reasons_for_ignoring(world, |significance| significance == Significance::Immaterial)
}

fn reasons_for_ignoring(world: &World, is_wanted: fn(Significance) -> bool) -> String {
    let ignored = world.assess().checked.verdict.ignored;
    list(
        ignored
            .iter()
            .filter(|entry| is_wanted(entry.significance))
            .map(|entry| name(&entry.reason)),
    )
}

/// Each suspicion's type, and why it is no more than that.
pub(crate) fn suspicions(world: &World) -> String {
    let suspicions = world.assess().checked.verdict.suspicions;
    list(
        suspicions
            .iter()
            .map(|suspicion| format!("{:?}? {}", suspicion.finding.kind, name(&suspicion.doubt))),
    )
}

/// The findings, the suspicions, and then what is ignored.
pub(crate) fn judged(world: &World) -> String {
    list(
        [findings(world), suspicions(world), ignored(world)]
            .into_iter()
            .filter(|part| !part.is_empty()),
    )
}

pub(crate) fn notes(world: &World) -> String {
    names(&world.assess().checked.verdict.notes)
}

pub(crate) fn state(world: &World) -> String {
    name(&world.assess().checked.verdict.state)
}

pub(crate) fn fix_name(fix: &Fix) -> String {
    match fix {
        Fix::Automatic(repair) => name(repair),
        Fix::OptIn(repair, gate) => format!("{} if named: {}", name(repair), name(&gate.risk)),
        Fix::Refused(refusal) => name(refusal),
    }
}

/// What may be done about each finding.
pub(crate) fn fixes(world: &World) -> String {
    list(world.assess().decisions.iter().map(|decision| fix_name(&decision.fix)))
}

/// The steps of `fix` with these flags, as if every dry run had passed.
pub(crate) fn steps(world: &World, flags: &RepairFlags) -> Vec<Step> {
    let assessment = world.assess();
    let mut tasks = plan::draft(&assessment, flags, &world.catalog());
    dependencies::skip_dependents(&mut tasks, &assessment.checked);
    consequences::describe(&mut tasks, &assessment.checked);
    tasks.into_iter().map(|task| task.step).collect()
}

/// Each step's action and kind, and why it is skipped if it is.
pub(crate) fn outline(steps: &[Step]) -> String {
    list(steps.iter().map(|step| match &step.outcome {
        Outcome::Skipped(why) => format!("no {:?} {}: {}", step.action, step.object.kind, name(why)),
        _ => format!("{:?} {}", step.action, step.object.kind),
    }))
}

/// The notes and warnings of all the steps.
pub(crate) fn remarks(steps: &[Step]) -> String {
    list(
        steps
            .iter()
            .flat_map(|step| step.notes.iter().chain(&step.warnings))
            .map(name),
    )
}

/// What suggests each finding and suspicion that no source describes.
pub(crate) fn evidence(world: &World) -> String {
    let assessment = world.assess();
    let suspected = assessment
        .checked
        .verdict
        .suspicions
        .iter()
        .map(|suspicion| &suspicion.finding);
    list(
        assessment
            .findings()
            .chain(suspected)
            .filter_map(|finding| finding.evidence.as_ref().map(name)),
    )
}

/// Why no command is suggested for each finding, or `advised`.
pub(crate) fn advice(world: &World) -> String {
    let assessment = world.assess();
    list(
        assessment
            .decisions
            .iter()
            .map(|decision| decision.unadvised.as_ref().map_or("advised".into(), name)),
    )
}
