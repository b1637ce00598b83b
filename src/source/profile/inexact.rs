//! What a profile with `exact: false` excuses. It may be older than the operator, and an upgrade must not look like
//! drift.
//!
//! Example: the profile gives a probe's `periodSeconds: 10`, and a newer operator writes 5. That is ignored. Had the
//! operator kept an old image though `spec.image` changed, that would still be drift.

use derive_more::Display;

use crate::expected::excuse::{Case, Excuse, Excuses};
use crate::object::Explanation;

#[derive(Debug, Display)]
pub(crate) enum ProfileMayBeOlder {
    #[display("it depends on no spec field, and the operator may have dropped it when it last wrote")]
    MaybeDropped,
    #[display("the operator wrote this and it depends on no spec field; the profile may be older than the operator")]
    WrittenByOperator,
}

impl Explanation for ProfileMayBeOlder {}

#[derive(Debug)]
pub(crate) struct InexactExcuses;

impl Excuses for InexactExcuses {
    fn difference(&self, case: &Case) -> Option<Excuse> {
        if case.depends_on_spec() {
            None
        } else {
            operator_may_know_better(case).map(Excuse::notable)
        }
    }
}

/// Why the operator may be right and the profile out of date, about a value that depends on no spec field.
pub(crate) fn operator_may_know_better(case: &Case) -> Option<ProfileMayBeOlder> {
    if case.is_operators_doing() {
        Some(ProfileMayBeOlder::WrittenByOperator)
    } else if case.difference.live.is_none() && case.writers.has_operator_written_after(case.live.created()) {
        Some(ProfileMayBeOlder::MaybeDropped)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn only_the_operators_own_constants_are_excused() {
        let inexact = || World::with(DEPLOYMENT).profile("exact", "false");
        table(
            judged,
            [
                (inexact().write(OPERATOR, IMAGE, "shop:2.0"), "WrittenByOperator"),
                (inexact().write(PERSON, IMAGE, "shop:2.0"), "Changed: ChangedByHand"),
                (inexact().tie(IMAGE, "image", "shop:2.0"), "Changed: NotFollowed"),
                (inexact().write(PERSON, IMAGE, "~"), "Changed: Absent"),
                (
                    inexact()
                        .write(PERSON, IMAGE, "~")
                        .write(OPERATOR, "spec.replicas", "2"),
                    "MaybeDropped",
                ),
            ],
        );
    }
}
