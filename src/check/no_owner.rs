//! Notes a child that should have an ownerReference and has none. The garbage collector will leave it behind.
//!
//! Example: someone deleted a Service and applied it again from a copy without its metadata.

use derive_more::Display;

use super::scene::{Output, Scene};
use crate::diff::compared::{Compared, Standing};
use crate::expected::child::OwnerLink;
use crate::expected::trust::Trust;
use crate::object::Explanation;

#[derive(Debug, Display)]
#[display("{_0} has no ownerReference to this resource, so it will outlive it")]
struct NoOwnerReference(String);

impl Explanation for NoOwnerReference {}

pub(crate) fn check(scene: &Scene, child: &Compared, output: &mut Output) {
    let (Standing::Present, Some(live)) = (&child.standing, &child.live) else {
        return;
    };
    let namespace = scene.resource.namespace();
    let should_have_one = child.expected.trust.constants == Trust::Declared
        && child.expected.habits.owner != OwnerLink::None
        && live.namespace() == namespace;
    if should_have_one && !live.is_owned_by(scene.resource) && live.controller().is_none() {
        output.note(NoOwnerReference(child.id().within(namespace)));
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn it_is_noted_only_where_a_reference_is_expected() {
        let unowned = World::with(SERVICE).set("metadata.ownerReferences", "~");
        table(
            notes,
            [
                (World::with(SERVICE), ""),
                (unowned.clone(), "NoOwnerReference"),
                (unowned.key("owner", "none"), ""),
            ],
        );
    }
}
