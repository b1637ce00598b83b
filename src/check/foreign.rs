//! Finds a child whose name is taken by another controller's object, so that the operator cannot make its own.
//!
//! Example: two resources of different kinds are both called `shop`, and each wants a Service of that name.

use derive_more::Display;

use super::finding::{Finding, Type};
use super::remedy::Remedy;
use super::scene::{Output, Scene};
use crate::diff::compared::{Compared, Rival, Standing};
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
    let Standing::Foreign(rival) = &child.standing else { return };
    let cause = match rival.clone() {
        Rival::EarlierResource { kind, name } => NameTaken::ByEarlierResource { kind, name },
        Rival::OtherOwner { kind, name } => NameTaken::ByOtherOwner { kind, name },
    };
    output.report(scene, child.live_json(), Finding::new(Type::Foreign, child.id(), cause), Remedy::FreeName);
}
