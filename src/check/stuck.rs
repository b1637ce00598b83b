//! Finds objects that were deleted some time ago, and that a finalizer still holds.
//!
//! Example: the operator was uninstalled before its resources, so nothing is left to take its finalizer off.

use std::time::Duration;

use derive_more::Display;

use super::finding::{Detail, Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use super::unexpected::unwanted_children;
use crate::children::dependents::dependents;
use crate::object::metadata::FOREGROUND_DELETION;
use crate::object::{Explanation, Json, Object, time};

#[derive(Debug, Display)]
#[display("terminating for {}, held by {}", time::brief(*since), finalizers.join(", "))]
struct Terminating {
    since: Duration,
    finalizers: Vec<String>,
}

impl Explanation for Terminating {}

pub(crate) fn check(scene: &Scene, output: &mut Output) {
    let mut objects = terminating_objects(scene);
    // After a foreground delete the owner waits for its dependents, so the dependents must be looked at.
    let waits =
        |object: &&Object| stuck_for(scene, object).is_some() && object.finalizers().contains(&FOREGROUND_DELETION);
    let awaited: Vec<Object> = objects
        .iter()
        .filter(waits)
        .flat_map(|object| dependents(object, scene.store).objects)
        .collect();
    objects.extend(awaited);

    for (index, object) in objects.iter().enumerate() {
        let is_repeated =
            !object.uid().is_empty() && objects[..index].iter().any(|earlier| earlier.uid() == object.uid());
        if !is_repeated && let Some(since) = stuck_for(scene, object) {
            let finalizers: Vec<String> = object.finalizers().into_iter().map(Into::into).collect();
            let cause = Terminating {
                since,
                finalizers: finalizers.clone(),
            };
            let finding = Finding {
                detail: Detail::Finalizers(finalizers),
                ..Finding::new(Type::Stuck, object.id(), cause)
            };
            output.report(scene, object, finding, Remedy::RemoveFinalizers(object.clone()));
        }
    }
}

/// The terminating objects among the resource, its children and its orphans.
fn terminating_objects(scene: &Scene) -> Vec<Object> {
    let resource = scene.resource;
    let children = scene.children.iter().filter_map(|child| child.live.clone());
    let unwanted = unwanted_children(scene)
        .into_iter()
        .filter_map(|child| scene.store.get(&child.id).found());

    let mut objects = vec![resource.clone()];
    objects.extend(children.filter(|live| live.controller().is_none() || live.is_owned_by(resource)));
    objects.extend(unwanted.filter(|live| live.is_owned_by(resource)));
    objects.extend(
        scene
            .expectations
            .orphans
            .iter()
            .filter_map(|orphan| scene.store.get(&orphan.id).found()),
    );
    objects.retain(Object::is_terminating);
    objects
}

/// How long the object has been terminating, if that is long enough to be stuck.
fn stuck_for(scene: &Scene, object: &Object) -> Option<Duration> {
    let context = scene.subject.context;
    let since = time::since(object["metadata"]["deletionTimestamp"].time()?, context.now);
    (since >= context.stuck_after && !object.finalizers().is_empty()).then_some(since)
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn it_takes_a_finalizer_and_some_time() {
        let deleted = |time: &str| World::with(SERVICE).set("metadata.deletionTimestamp", time);
        table(
            findings,
            [
                (
                    deleted("2020-01-01T00:00:00Z").set("metadata.finalizers", "[example.com/a]"),
                    "Stuck: Terminating",
                ),
                (deleted("2020-01-01T00:00:00Z"), ""),
                (
                    deleted("2099-01-01T00:00:00Z").set("metadata.finalizers", "[example.com/a]"),
                    "",
                ),
            ],
        );
    }
}
