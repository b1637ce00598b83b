//! Finds children that should have gone: those that the spec no longer asks for, and those whose owner is gone.
//!
//! Example: `spec.expose` was switched off, and the Ingress still lets traffic in.

use derive_more::Display;

use super::finding::{Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::expected::child::ExpectedChild;
use crate::expected::expectations::{Orphan, OrphanEvidence};
use crate::expected::hold;
use crate::expected::origin::is_identity;
use crate::object::Explanation;
use crate::object::store::Lookup;
use crate::object::unread::Unchecked;

#[derive(Debug, Display)]
enum Unwanted {
    #[display("it is no longer wanted")]
    NoLongerWanted,
    #[display("the owner in its ownerReference is gone")]
    ReferencedOwnerGone,
    #[display("the owner that its labels or annotations name is gone")]
    LabelledOwnerGone,
}

impl Explanation for Unwanted {}

pub(crate) fn check(scene: &Scene, output: &mut Output) {
    for child in unwanted_children(scene) {
        check_unwanted(scene, child, output);
    }
    for orphan in &scene.expectations.orphans {
        check_orphan(scene, orphan, output);
    }
}

/// The unwanted children whose kind is served, that are not held, and that no source expects after all.
pub(crate) fn unwanted_children<'a>(scene: &Scene<'a>) -> Vec<&'a ExpectedChild> {
    if !scene.is_judged() {
        return Vec::new();
    }
    scene
        .expectations
        .unwanted
        .iter()
        .filter(|child| should_be_absent(scene, child))
        .collect()
}

fn should_be_absent(scene: &Scene, child: &ExpectedChild) -> bool {
    let is_served = scene
        .store
        .catalog
        .find(&child.id.api_version, &child.id.kind)
        .is_some();
    is_served && child.hold.is_none() && !scene.expected_ids.contains(&child.id)
}

fn check_unwanted(scene: &Scene, child: &ExpectedChild, output: &mut Output) {
    match scene.store.get(&child.id) {
        Lookup::Found(live) if live.is_owned_by(scene.resource) && hold::on_object(&live).is_none() => {
            let from = child
                .origin
                .condition
                .iter()
                .filter(|input| !is_identity(input))
                .cloned()
                .collect();
            let finding = Finding {
                from,
                ..Finding::new(Type::Unexpected, &child.id, Unwanted::NoLongerWanted)
            };
            output.report(
                scene,
                &live,
                finding,
                Remedy::DeleteUnwanted(live.clone(), Box::new(child.clone())),
            );
        }
        Lookup::Unknown(why) if !scene.store.is_from_files() => {
            output.unchecked.push(Unchecked::object(&child.id, why))
        }
        Lookup::Found(_) | Lookup::Absent | Lookup::Unknown(_) => {}
    }
}

/// The index was built from a list of metadata, so this looks at the object again.
fn check_orphan(scene: &Scene, orphan: &Orphan, output: &mut Output) {
    let Some(live) = scene.store.get(&orphan.id).found() else {
        return;
    };
    let cause = match (orphan.evidence, live.owners()) {
        (OrphanEvidence::OwnerReference, [owner]) if owner.uid != scene.resource.uid() => Unwanted::ReferencedOwnerGone,
        (OrphanEvidence::Label, []) => Unwanted::LabelledOwnerGone,
        _ => return,
    };
    if hold::on_object(&live).is_none() {
        let finding = Finding::new(Type::Unexpected, live.id(), cause);
        match &orphan.doubt {
            Some(doubt) => output.suspect(scene, &live, finding, doubt.clone()),
            None => output.report(
                scene,
                &live,
                finding,
                Remedy::DeleteOrphan(live.clone(), orphan.evidence),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::expected::expectations::{Orphan, OrphanEvidence};
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn only_what_the_resource_owns_or_owned_is_unexpected() {
        let orphan = || {
            World::new()
                .child(SERVICE)
                .set("metadata.ownerReferences[0].uid", "earlier")
        };
        let switched_off = World::with(SERVICE).key("when", "'${false}'");
        table(
            findings,
            [
                (switched_off.clone(), "Unexpected: NoLongerWanted"),
                (switched_off.clone().set("metadata.ownerReferences", "~"), ""),
                (
                    switched_off.set("metadata.annotations['crossplane.io/paused']", "'true'"),
                    "",
                ),
                (
                    orphan().set("metadata.creationTimestamp", "2020-01-01T00:00:00Z"),
                    "Unexpected: ReferencedOwnerGone",
                ),
            ],
        );
        assert_eq!(judged(&orphan()), "Unexpected? NewerThanNamesake");
    }

    #[test]
    fn an_orphan_that_only_a_label_names_is_reported_and_never_pruned() {
        let world = World::new().object(OPERATOR, SERVICE);
        let orphan = Orphan {
            id: world.last().id().clone(),
            evidence: OrphanEvidence::Label,
            doubt: None,
        };
        let decision = world
            .assess_after(&Default::default(), |expected| expected.orphans.push(orphan))
            .decisions
            .remove(0);
        assert_eq!(
            [name(&decision.finding.cause), fix_name(&decision.fix)],
            ["LabelledOwnerGone", "OnlyLabelled"]
        );
    }
}
