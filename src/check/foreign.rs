//! Finds a child whose name is taken by another controller's object, so that the operator cannot make its own.
//!
//! Example: two resources of different kinds are both called `shop`, and each wants a Service of that name.

use derive_more::Display;

use super::finding::{Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::diff::compared::{Compared, ForeignOwner, Standing};
use crate::object::Explanation;

#[derive(Debug, Display)]
enum NameTaken {
    #[display("the name is taken by an object that belongs to an earlier {kind} {name}")]
    ByEarlierResource { kind: String, name: String },
    #[display("the name is taken by an object that belongs to {kind} {name}")]
    ByOtherOwner { kind: String, name: String },
}

impl Explanation for NameTaken {}

pub(crate) fn check(scene: &Scene, child: &Compared, output: &mut Output) {
    let Standing::Foreign(owner) = &child.standing else {
        return;
    };
    let cause = match owner.clone() {
        ForeignOwner::EarlierResource { kind, name } => NameTaken::ByEarlierResource { kind, name },
        ForeignOwner::OtherOwner { kind, name } => NameTaken::ByOtherOwner { kind, name },
    };
    output.report(
        scene,
        child.live_json(),
        Finding::new(Type::Foreign, child.id(), cause),
        Remedy::FreeName,
    );
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn owners_match_by_uid() {
        let other_uid = World::with(SERVICE).set("metadata.ownerReferences[0].uid", "other");
        table(
            findings,
            [
                (other_uid.clone(), "Foreign: ByEarlierResource"),
                (
                    other_uid.clone().set("metadata.ownerReferences[0].kind", "Widget"),
                    "Foreign: ByOtherOwner",
                ),
                (other_uid.set("metadata.ownerReferences[0].controller", "false"), ""),
            ],
        );
    }
}
