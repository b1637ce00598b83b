//! Suspects a hand edit of a child that no source describes, where the writer may or may not be a person.
//!
//! Example: `argocd-server` added `privileged: true`. That is the name of Argo CD's web console.

use super::finding::{Finding, Type};
use super::scene::{Output, Scene};
use crate::convention::people::{People, is_shared_name, is_stamp};
use crate::diff::cause::Cause;
use crate::diff::compared::Compared;
use crate::diff::filters::reasons::Doubt;
use crate::diff::filters::scaling::autoscaler_of;
use crate::object::managed_fields::Entry;
use crate::object::{Object, Path};

pub(crate) fn check(scene: &Scene, child: &Compared, output: &mut Output) {
    let Some(live) = child.undescribed() else { return };
    let context = scene.subject.context;
    let entries = live.managed_fields();

    let (unknown, known): (Vec<&Entry>, Vec<&Entry>) = entries
        .iter()
        .partition(|entry| is_unknown_writer(entry, child, context.people));
    let known = Entry::union(known);
    for entry in unknown {
        for path in entry
            .fields
            .sole_paths(&known, live)
            .into_iter()
            .filter(|path| path.is_under("spec") && !is_stamp(path.last_field()))
        {
            let finding = suspected_edit(scene, child, live, path, Some(&entry.manager));
            output.suspect(scene, live, finding, Doubt::PersonOrController(entry.manager.clone()));
        }
    }

    let replicas = Path::dotted("spec.replicas");
    let is_unowned = !entries.is_empty() && !entries.iter().any(|entry| entry.owns(&replicas, live));
    if live["spec"]["replicas"] == 0 && is_unowned && !matches!(autoscaler_of(child.id(), context), Ok(Some(_))) {
        let finding = suspected_edit(scene, child, live, replicas, None);
        output.suspect(scene, live, finding, Doubt::ScaledToZero);
    }
}

fn suspected_edit(scene: &Scene, child: &Compared, live: &Object, path: Path, manager: Option<&String>) -> Finding {
    let cause = manager.map_or(Cause::Unattributed, |manager| {
        Cause::ChangedByController(manager.clone())
    });
    Finding {
        live: scene.show_in(child, &path, path.get(live)),
        manager: manager.cloned(),
        path,
        ..Finding::new(Type::Edited, child.id(), cause)
    }
}

fn is_unknown_writer(entry: &Entry, child: &Compared, people: &People) -> bool {
    is_shared_name(&entry.manager)
        && !people.contains(&entry.manager)
        && child
            .operator()
            .is_none_or(|operator| operator.manager != entry.manager)
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_console_and_a_scale_to_zero_are_suspected() {
        let deployment = || World::new().child(DEPLOYMENT);
        table(
            judged,
            [
                (
                    deployment().write("argocd-server", "spec.template.spec.hostPID", "true"),
                    "Edited? PersonOrController",
                ),
                (deployment().write("", "spec.replicas", "0"), "Edited? ScaledToZero"),
                (deployment().write(OPERATOR, "spec.replicas", "0"), ""),
            ],
        );
    }
}
