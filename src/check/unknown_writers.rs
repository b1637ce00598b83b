//! Suspects a hand edit of a child that no source describes, where the writer may or may not be a person.
//!
//! Example: `argocd-server` added `privileged: true`. That is the name of Argo CD's web console.

use super::finding::{Finding, Type};
use super::scene::{Output, Scene};
use crate::convention::people::{is_shared_name, is_stamp};
use crate::diff::cause::Cause;
use crate::diff::compared::Compared;
use crate::diff::filters::reasons::Doubt;
use crate::diff::filters::scaling::autoscaler_of;
use crate::object::Path;
use crate::object::managed_fields::Entry;

pub(crate) fn check(scene: &Scene, child: &Compared, output: &mut Output) {
    let Some(live) = child.undescribed() else { return };
    let context = scene.subject.context;
    let entries = live.managed_fields();
    let mut suspect = |path: Path, manager: Option<&String>, doubt: Doubt| {
        let cause = manager.map_or(Cause::Unattributed, |manager| Cause::ChangedByController(manager.clone()));
        let finding = Finding {
            live: scene.show_in(child, &path, path.get(live)),
            manager: manager.cloned(),
            path,
            ..Finding::new(Type::Edited, child.id(), cause)
        };
        output.suspect(scene, live, finding, doubt);
    };

    let is_unknown = |entry: &&Entry| {
        is_shared_name(&entry.manager)
            && !context.people.contains(&entry.manager)
            && child.operator().is_none_or(|operator| operator.manager != entry.manager)
    };
    let (unknown, known): (Vec<&Entry>, Vec<&Entry>) = entries.iter().partition(is_unknown);
    let known = Entry::union(known);
    for entry in unknown {
        for path in entry
            .fields
            .sole_paths(&known, live)
            .into_iter()
            .filter(|path| path.is_under("spec") && !is_stamp(path.last_field()))
        {
            suspect(path, Some(&entry.manager), Doubt::PersonOrController(entry.manager.clone()));
        }
    }

    let replicas = Path::dotted("spec.replicas");
    let is_unowned = !entries.is_empty() && !entries.iter().any(|entry| entry.owns(&replicas, live));
    if live["spec"]["replicas"] == 0 && is_unowned && !matches!(autoscaler_of(child.id(), context), Ok(Some(_))) {
        suspect(replicas, None, Doubt::ScaledToZero);
    }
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
