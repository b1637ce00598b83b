//! Notes ignore rules whose `until` has passed, so that drift which they used to hide does not come as a surprise.

use derive_more::Display;

use super::scene::{Output, Scene};
use crate::diff::compared::Compared;
use crate::expected::ignore::Rule;
use crate::object::Explanation;

#[derive(Debug, Display)]
#[display("an ignore rule has expired: {_0}")]
struct RuleExpired(Rule);

impl Explanation for RuleExpired {}

pub(crate) fn check(scene: &Scene, output: &mut Output) {
    for rule in &scene.subject.rules.expired {
        let mut ids = scene.children.iter().map(Compared::id).chain([scene.resource.id()]);
        if ids.any(|id| rule.is_for(id, &scene.store.catalog)) {
            output.note(RuleExpired((*rule).clone()));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn an_expired_rule_is_noted_where_it_could_have_applied() {
        let rule = |kind: &str, until: &str| {
            World::with(SERVICE).profile("ignore", &format!("[{{kind: {kind}, reason: a, until: '{until}'}}]"))
        };
        table(
            notes,
            [
                (rule("Service", "2020-01-01"), "RuleExpired"),
                (rule("Service", "2099-01-01"), ""),
                (rule("Secret", "2020-01-01"), ""),
            ],
        );
    }
}
