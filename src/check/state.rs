//! Sums a resource up as drifted, held, unverified or in sync.

use derive_more::Display;

use super::remedy::Detected;
use super::scene::{Output, Scene};
use super::verdict::{Effect, State};
use crate::diff::compared::Compared;
use crate::expected::excuse::{Ignored, Significance};
use crate::expected::expectations::{Remarks, SpecCoverage};
use crate::expected::hold::Hold;
use crate::expected::trust::Trust;
use crate::object::{Explanation, Id, Path, Reason};
use crate::schema::workload;

#[derive(Debug, Display)]
enum StateNote {
    #[display("held: {_0}")]
    ResourceHeld(Hold),
    #[display("{_0} is held: {_1}")]
    ChildHeld(String, Hold),
    #[display("save objects with --show-managed-fields, so that additions can be judged")]
    NeedsManagedFields,
    #[display("no child is known to take {_0}, which may have changed")]
    Unaccounted(String),
    #[display("the profile does not describe {_0}, which may be left over")]
    Undescribed(String),
}

impl Explanation for StateNote {}

pub(crate) fn state(scene: &Scene, output: &Output, remarks: &Remarks) -> State {
    let Output {
        findings,
        suspicions,
        ignored,
        changes,
        ..
    } = output;
    if !findings.is_empty() {
        return State::Drifted;
    }
    if !scene.expectations.restraints.holds.is_empty() || scene.children.iter().any(|child| child.hold().is_some()) {
        return State::Held;
    }
    let is_spec_covered = match scene.expectations.coverage.spec {
        SpecCoverage::None => false,
        SpecCoverage::Changes | SpecCoverage::Inferred => {
            changes.iter().all(|change| change.effect != Effect::Unknown)
                && unaccounted(scene).is_empty()
                && undescribed(scene).is_empty()
        }
        SpecCoverage::Rebuilt | SpecCoverage::Whole => true,
    };
    let was_all_checked = suspicions.is_empty()
        && !output.has_unfinished_rollout
        && output.unchecked.is_empty()
        && remarks.unchecked.is_empty()
        && remarks.mistakes.is_empty()
        && !ignored.iter().any(may_hide_drift);
    if is_spec_covered && was_all_checked && !scene.children.is_empty() {
        State::InSync
    } else {
        State::Unverified
    }
}

fn may_hide_drift(entry: &Ignored) -> bool {
    matches!(
        entry.significance,
        Significance::WriterUnknown | Significance::ValueDoubtful | Significance::ValueWithheld
    )
}

fn unaccounted(scene: &Scene) -> Vec<String> {
    let coverage = &scene.expectations.coverage;
    if coverage.spec >= SpecCoverage::Rebuilt || !scene.is_judged() {
        return Vec::new();
    }
    let is_ignored = |path: &Path| {
        scene
            .subject
            .rules
            .covering(scene.resource.id(), path, &[scene.resource])
            .is_some()
    };
    coverage
        .unaccounted
        .iter()
        .filter(|path| !is_ignored(path))
        .map(Path::to_string)
        .collect()
}

/// The workloads that run beside those that a learned profile describes, such as the pods of a group that was renamed.
fn undescribed(scene: &Scene) -> Vec<String> {
    if scene.expectations.coverage.spec != SpecCoverage::Inferred {
        return Vec::new();
    }
    let described: Vec<&Id> = scene
        .children
        .iter()
        .filter(|child| child.expected.trust.constants == Trust::Inferred)
        .map(Compared::id)
        .collect();
    let workloads = scene
        .expectations
        .linked
        .iter()
        .filter(|id| is_undescribed_workload(id, &described));
    workloads.map(|id| id.within(scene.resource.namespace())).collect()
}

fn is_undescribed_workload(id: &Id, described: &[&Id]) -> bool {
    workload::is_workload_or_pod(id) && described.iter().any(|known| known.kind == id.kind) && !described.contains(&id)
}

/// The notes that say why a resource is held or unverified.
pub(crate) fn notes(scene: &Scene, findings: &[Detected]) -> Vec<Reason> {
    // A finding about an object that is on its way out says more than a note that it is being deleted.
    let has_leaving_objects = findings
        .iter()
        .any(|detected| detected.remedy.leaving_object().is_some());
    let is_worth_saying = |hold: &&Hold| !(has_leaving_objects && matches!(hold, Hold::Terminating));

    let mut notes = Vec::new();
    for hold in scene.expectations.restraints.holds.iter().filter(is_worth_saying) {
        notes.push(StateNote::ResourceHeld(hold.clone()).into());
    }
    for child in scene.children {
        if let Some(hold) = child.hold().filter(is_worth_saying) {
            notes.push(StateNote::ChildHeld(child.id().within(scene.resource.namespace()), hold.clone()).into());
        }
    }
    let mut ignored = scene.children.iter().flat_map(|child| &child.fields.ignored);
    if scene.store.is_from_files() && ignored.any(|entry| entry.significance == Significance::WriterUnknown) {
        notes.push(StateNote::NeedsManagedFields.into());
    }
    let unaccounted = unaccounted(scene);
    if !unaccounted.is_empty() {
        notes.push(StateNote::Unaccounted(unaccounted.join(", ")).into());
    }
    let undescribed = undescribed(scene);
    if !undescribed.is_empty() {
        notes.push(StateNote::Undescribed(undescribed.join(", ")).into());
    }
    notes
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn in_sync_takes_a_source_that_follows_the_spec_and_no_doubt() {
        let no_writers = World::with(SERVICE)
            .set("metadata.labels.a", "b")
            .set("metadata.managedFields", "~");
        table(
            |world| format!("{} {}", state(world), notes(world)),
            [
                (World::with(SERVICE), "InSync "),
                (World::with(SERVICE).deleted(), "Drifted "),
                (
                    World::with(POD)
                        .profile("learnedFrom", "[shop]")
                        .child(&POD.replace("shop-0", "old-0")),
                    "Unverified Undescribed",
                ),
                (World::new().child(SERVICE), "Unverified "),
                (World::new().child(SERVICE).saved(), "InSync "),
                (
                    World::new().child(SERVICE).saved().resource("spec.team", "a"),
                    "Unverified ",
                ),
                (World::with(SERVICE).forbid_reading("Service"), "Unverified "),
                (no_writers.in_files(), "Unverified NeedsManagedFields"),
                (
                    World::with(SERVICE).deleted().resource("spec.paused", "true"),
                    "Held ResourceHeld",
                ),
                (
                    World::with(SERVICE).set("metadata.labels['crossplane.io/paused']", "'true'"),
                    "Held ChildHeld",
                ),
            ],
        );
    }
}
