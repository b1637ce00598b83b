//! Children that are history are not held to the present spec.
//!
//! Example: during a canary, the stable ReplicaSet rightly keeps the image that the spec no longer names.

use derive_more::Display;

use super::compared::{Compared, Standing};
use super::subject::Subject;
use crate::children::writers::Role;
use crate::convention::names::is_same_series;
use crate::convention::names::is_versioned;
use crate::convention::tasks::is_one_off;
use crate::expected::excuse::{Ignored, Significance};
use crate::object::{Explanation, Path};

#[derive(Debug, Display)]
enum Past {
    #[display("a newer {_0} has taken its place")]
    Superseded(String),
    #[display("it was a one-off request")]
    Spent,
}

impl Explanation for Past {}

pub(super) fn excuse(subject: &Subject, child: &mut Compared) {
    if child.expected.is_declared() {
        return;
    }
    let id = child.id().clone();
    let ignored = |reason: Past| Ignored::new(&id, &Path::default(), Significance::Routine, reason);
    if matches!(child.standing, Standing::Missing) && is_one_off(&id) {
        child.standing = Standing::NotNeeded;
        child.fields.ignored.push(ignored(Past::Spent));
    }
    if !child.fields.drift.is_empty() && is_superseded(subject, child) {
        // It may still be serving, so what a person did to it is still reported.
        child.fields.drift.retain(|drift| drift.role == Some(Role::Person) && drift.inputs.is_empty());
        child.fields.ignored.push(ignored(Past::Superseded(id.kind.clone())));
    }
}

fn is_superseded(subject: &Subject, child: &Compared) -> bool {
    let Some(live) = child.live.as_ref().filter(|live| is_versioned(live)) else { return false };
    let series = subject.linked.iter().filter(|other| is_same_series(live.id(), other));
    series
        .filter_map(|other| subject.context.store.get(other).found())
        .any(|other| is_versioned(&other) && other.created() >= live.created())
}

#[cfg(test)]
mod tests {
    use crate::testing::{samples::*, views::*, *};

    fn revision(hash: &str, image: &str) -> String {
        workload("ReplicaSet")
            .replace("{name: shop}", &format!("{{name: shop-{hash}, labels: {{template-hash: {hash}}}}}"))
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
