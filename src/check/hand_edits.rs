//! Finds what people have written in a child that no source describes. managedFields is the only evidence.
//!
//! Example: `kubectl set image` on an operator's Deployment leaves the image owned by `kubectl-set`.

use std::cmp::Reverse;

use serde_json::Value;

use super::finding::{Finding, Type};
use super::scene::{Output, Scene};
use super::{put_back, severity};
use crate::children::operator::is_input;
use crate::convention::people::is_stamp;
use crate::diff::cause::{Cause, HandWrite};
use crate::diff::compared::Compared;
use crate::object::managed_fields::{Entry, FieldSet};
use crate::object::{Json, Object, Path};
use crate::schema::normal;

pub(crate) fn check(scene: &Scene, child: &Compared, output: &mut Output) {
    let Some(live) = child.undescribed() else { return };
    let context = scene.subject.context;
    if is_input(live, scene.resource, child.operator(), context.people) {
        return;
    }
    let (mut by_people, by_others) = split_entries(scene, child, live);
    by_people.sort_by_key(|entry| Reverse(entry.time));
    let mut taken = Entry::union(by_others);
    let content = child.comparable(live);
    let mut findings = Vec::new();
    // `kubectl debug` adds an ephemeral container, which changes nothing that lasts.
    for entry in by_people
        .into_iter()
        .filter(|entry| entry.subresource != "ephemeralcontainers")
    {
        for path in edited_paths(child, entry, &taken, &content) {
            findings.push(Finding {
                live: scene.show_in(child, &path, path.get(&content)),
                manager: Some(entry.manager.clone()),

                severity: severity::of_addition(scene, child, &path),
                path,
                ..Finding::new(
                    Type::Edited,
                    child.id(),
                    Cause::WrittenByHand(HandWrite::new(entry, context.now)),
                )
            });
        }
        taken.merge(&entry.fields);
    }
    findings.sort_by(|a, b| a.path.cmp(&b.path));
    for mut finding in findings {
        let remedy = put_back::offer(scene, child, &mut finding);
        output.report(scene, live, finding, remedy);
    }
}

/// Splits the managedFields of `live` into people's entries and all the other entries.
fn split_entries<'a>(scene: &Scene, child: &Compared, live: &'a Object) -> (Vec<&'a Entry>, Vec<&'a Entry>) {
    let people = scene.subject.context.people;
    let mut operators: Vec<&String> = child.operator().map(|operator| &operator.manager).into_iter().collect();
    // An operator that runs kubectl has a manager for each verb that it uses. The same managers appear on the
    // resource's status.
    if operators.iter().any(|manager| people.contains(manager)) {
        let on_status = scene
            .resource
            .managed_fields()
            .iter()
            .filter(|entry| entry.is_on_status());
        operators.extend(on_status.map(|entry| &entry.manager));
    }
    live.managed_fields().iter().partition(|entry| {
        people.contains(&entry.manager) && (!entry.subresource.is_empty() || !operators.contains(&&entry.manager))
    })
}

/// The fields that only this entry owns, and that are worth reporting.
fn edited_paths(child: &Compared, entry: &Entry, taken: &FieldSet, content: &Value) -> Vec<Path> {
    let mut paths = entry.fields.sole_paths(taken, child.live_json());
    paths.retain(|path| {
        !is_stamp(path.last_field())
            && path
                .get(content)
                .is_some_and(|value| !value.is_object() || !value.is_blank())
    });
    // The server gives an editor the defaults that its edit brought along, such as a new port's `protocol: TCP`.
    if !paths.iter().all(|path| is_server_default(child, path, content)) {
        paths.retain(|path| !is_server_default(child, path, content));
    }
    paths
}

fn is_server_default(child: &Compared, path: &Path, content: &Value) -> bool {
    let parent = path.parent();
    let field = path.last_field();
    field != "replicas"
        && parent
            .get(content)
            .is_some_and(|value| normal::is_default(child.shape.at(&parent), value, field))
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn only_what_a_person_alone_owns_is_an_edit() {
        let deployment = || World::new().child(DEPLOYMENT);
        table(
            findings,
            [
                (deployment(), ""),
                (deployment().write(PERSON, IMAGE, "shop:2.0"), "Edited: WrittenByHand"),
                (deployment().write(CONTROLLER, IMAGE, "shop:2.0"), ""),
                (
                    deployment()
                        .write(PERSON, IMAGE, "shop:2.0")
                        .write(OPERATOR, IMAGE, "shop:1.0"),
                    "",
                ),
                (
                    deployment().write(PERSON, "metadata.annotations['kubernetes.io/change-cause']", "x"),
                    "",
                ),
            ],
        );
    }
}
