//! Finds a child that should exist and does not. Many operators create a child once, and never notice that it has gone.
//!
//! Example: someone deleted the Service, and the resource still says that it is ready.

use derive_more::Display;

use super::finding::{Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::diff::compared::{Compared, Standing};
use crate::object::Explanation;

#[derive(Debug, Display)]
#[display("it does not exist")]
struct DoesNotExist;

impl Explanation for DoesNotExist {}

pub(crate) fn check(scene: &Scene, child: &Compared, output: &mut Output) {
    if matches!(child.standing, Standing::Missing) {
        output.report(scene, child.live_json(), Finding::new(Type::Missing, child.id(), DoesNotExist), Remedy::Create);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{samples::*, views::*, *};

    #[test]
    fn a_wanted_child_that_is_absent_is_missing() {
        table(
            judged,
            [
                (World::with(SERVICE).deleted(), "Missing: DoesNotExist"),
                (World::with(SERVICE).deleted().key("when", "'${false}'"), ""),
                (World::with(SERVICE).deleted().ignore("Service:"), "Rule"),
                (World::with(SERVICE).forbid_reading("Service"), ""),
            ],
        );
    }
}
