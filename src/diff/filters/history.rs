//! A child that is kept as an older version is not compared with the present spec.
//!
//! Example: during a canary, the stable ReplicaSet rightly keeps the image that the spec no longer names.

use super::reasons::NotDrift;
use super::trial::Trial;
use crate::children::writers::Role;
use crate::convention::names::{is_same_series, is_versioned};
use crate::expected::excuse::{Case, Excuse};
use crate::expected::trust::Trust;

pub(super) fn superseded(trial: &Trial) -> Option<Excuse> {
    let Case { live, .. } = trial.case;
    // The child may still be serving, so what a person did to it is still reported.
    let is_by_hand = trial.case.role() == Some(Role::Person) && !trial.case.depends_on_spec();
    if is_by_hand || trial.grounds.level() == Trust::Declared || !is_versioned(live) {
        return None;
    }
    let series = trial
        .subject
        .linked
        .iter()
        .filter(|other| is_same_series(live.id(), other));
    let mut others = series.filter_map(|other| trial.subject.context.store.get(other).found());
    let has_successor = others.any(|other| is_versioned(&other) && other.created() >= live.created());
    has_successor.then(|| Excuse::routine(NotDrift::Superseded(live.id().kind.clone())))
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    fn revision(hash: &str, image: &str) -> String {
        workload("ReplicaSet")
            .replace(
                "{name: shop}",
                &format!("{{name: shop-{hash}, labels: {{template-hash: {hash}}}}}"),
            )
            .replace("shop:1.0", image)
    }

    #[test]
    fn a_revision_follows_the_spec_only_while_it_is_the_newest_and_is_never_rewritten() {
        let behind = World::new()
            .resource("spec.image", "shop:1.0")
            .child(&revision("7f2bd5c8", "shop:1.0"))
            .saved()
            .resource("spec.image", "shop:2.0");
        let canary = behind.clone().child(&revision("9x4kq2m7", "shop:2.0"));
        table(fixes, [(behind, "IsRevision"), (canary.clone(), "")]);
        assert!(ignored(&canary).contains("Superseded"));
    }

    #[test]
    fn a_request_that_has_gone_is_spent() {
        let request = World::with(&WIDGET.replace("Widget", "WidgetRequest"));
        table(
            judged,
            [
                (request.clone().deleted(), "Missing: DoesNotExist"),
                (request.profile("learnedFrom", "[shop]").deleted(), "Spent"),
            ],
        );
    }
}
