//! Says what came of each change to the spec since an earlier state, and which children have come or gone.
//!
//! Example: `spec.image` and `spec.team` have both changed. The Deployment took the first, and no child takes the
//! second.

use derive_more::Display;

use super::scene::{Output, Scene};
use super::unused_fields::Unused;
use super::verdict::{Effect, TracedChange};
use crate::expected::excuse::{Ignored, Significance};
use crate::expected::expectations::{History, SpecChange};
use crate::object::{Explanation, Path, Reason};

#[derive(Debug, Display)]
enum SinceEarlier {
    #[display("changed since the snapshot; {_0}")]
    ChangeIgnored(Reason),
    #[display("no child is known to take it, though the operator has changed some")]
    MayHaveReachedChild,
    #[display("the snapshot shows that only ignored fields have changed")]
    OnlyIgnoredChanges,
    #[display("the snapshot shows a real change, beside the ignored fields")]
    OtherChangesToo,
}

impl Explanation for SinceEarlier {}

pub(crate) fn check(scene: &Scene, output: &mut Output) {
    let Some(history) = &scene.expectations.coverage.history else {
        return;
    };
    if !scene.is_judged() {
        return;
    }
    let id = scene.resource.id();
    for SpecChange { path, before, after } in &history.spec_changes {
        let (effect, ignored_because) = trace(scene, history, path, output);
        output
            .ignored
            .retain(|entry| entry.object != *id || !entry.path.overlaps(path));
        if let Some(why) = &ignored_because {
            output.ignored.push(Ignored::new(
                id,
                path,
                Significance::Notable,
                SinceEarlier::ChangeIgnored(why.clone()),
            ));
        }
        let before = scene.show(path, before.as_ref());
        let after = scene.show(path, after.as_ref());
        output.changes.push(TracedChange {
            path: path.clone(),
            before,
            after,
            effect,
            ignored_because,
        });
    }
    for (child, reason) in &history.turnover {
        output.ignored.push(Ignored::new(
            child,
            &Path::default(),
            Significance::Notable,
            reason.clone(),
        ));
    }
    match output
        .changes
        .iter()
        .filter(|change| change.effect == Effect::Ignored)
        .count()
    {
        0 => {}
        count if count == output.changes.len() => output.note(SinceEarlier::OnlyIgnoredChanges),
        _ => output.note(SinceEarlier::OtherChangesToo),
    }
}

/// The effect of the change at `path`, and the reason if the change is ignored.
fn trace(scene: &Scene, history: &History, path: &Path, output: &Output) -> (Effect, Option<Reason>) {
    let is_among = |inputs: &[Path]| inputs.iter().any(|input| input.overlaps(path));
    if output.findings.iter().any(|detected| is_among(&detected.finding.from)) {
        return (Effect::NotFollowed, None);
    }
    if let Some(rule) = scene
        .subject
        .rules
        .covering(scene.resource.id(), path, &[scene.resource])
    {
        return (Effect::Ignored, Some(rule.clone().into()));
    }
    if is_among(&scene.expectations.coverage.inputs) {
        return (Effect::Followed, None);
    }
    let has_reacted = !history.turnover.is_empty()
        || output
            .ignored
            .iter()
            .any(|entry| entry.significance == Significance::OperatorReacted);
    let why = if has_reacted {
        SinceEarlier::MayHaveReachedChild.into()
    } else {
        Unused::ReachesNoChild.into()
    };
    (Effect::Unknown, Some(why))
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn each_change_is_traced_to_its_effect() {
        let effects = |world: &World| {
            let changes = world.assess().checked.verdict.changes;
            let effects = changes
                .iter()
                .map(|change| format!("{:?} {:?}", change.effect, change.ignored_because.as_ref().map(name)));
            format!(
                "{} | {} | {}",
                effects.collect::<Vec<_>>().join(", "),
                ignored(world),
                notes(world)
            )
        };
        let saved = || {
            World::new()
                .resource("spec", "{image: 'shop:1.0', team: a}")
                .child(DEPLOYMENT)
                .saved()
        };
        let new_image = saved().resource("spec.image", "shop:2.0");
        let new_team = saved().resource("spec.team", "b");
        table(
            effects,
            [
                (new_image.clone(), "NotFollowed None |  | "),
                (new_image.write(OPERATOR, IMAGE, "shop:2.0"), "Followed None |  | "),
                (new_team.clone(), r#"Unknown Some("ReachesNoChild") | ChangeIgnored | "#),
                (
                    new_team.clone().child(SERVICE),
                    r#"Unknown Some("MayHaveReachedChild") | ChangeIgnored; ChildMade | "#,
                ),
                (
                    new_team.clone().ignore("Site:spec.team"),
                    r#"Ignored Some("Rule") | ChangeIgnored | OnlyIgnoredChanges"#,
                ),
                (
                    new_team.ignore("Site:spec.team").resource("spec.image", "shop:2.0"),
                    r#"NotFollowed None, Ignored Some("Rule") | ChangeIgnored | OtherChangesToo"#,
                ),
            ],
        );
    }
}
