//! The last source: children of which nothing is known but who wrote their fields, and children whose owner is gone.

use std::sync::Arc;

use derive_more::Display;
use serde_json::Value;

use super::interface::{IndexNeeded, Source, SourceContext};
use crate::children::index::{ChildIndex, LinkKind};
use crate::expected::child::{Author, ExpectedChild, Extent, Provenance};
use crate::expected::excuse::NoExcuses;
use crate::expected::expectations::{Basis, Expectations, Orphan, OrphanEvidence};
use crate::expected::trust::{FieldTrust, Trust};
use crate::object::{Explanation, Id, Object};

#[derive(Debug, Display)]
#[display("this resource no longer exists")]
struct ResourceIsGone;

impl Explanation for ResourceIsGone {}

pub(crate) struct OwnershipSource;

impl Source for OwnershipSource {
    fn expect(
        &self,
        resource: &Object,
        known: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let mut answer = Expectations::default();
        for child in context.index()?.linked_to(resource.id()) {
            if child.has_earlier_owner(resource) {
                if matches!(child.link, LinkKind::SoleOwner(_)) && !known.knows(&child.id) {
                    answer.orphans.push(Orphan { id: child.id.clone(), evidence: OrphanEvidence::OwnerReference });
                }
                continue;
            }
            answer.linked.push(child.id.clone());
            answer.coverage.basis = Basis::Ownership;
            let is_new = || !known.knows(&child.id) && !answer.knows(&child.id);
            if child.needs_full_read && is_new() && !context.store.get(&child.id).is_absent() {
                answer.children.push(undescribed(&child.id));
            }
        }
        Ok(answer)
    }
}

fn undescribed(id: &Id) -> ExpectedChild {
    let provenance =
        Provenance { noun: "index", file: String::new(), author: Author::ClusterWriter, excuses: Arc::new(NoExcuses) };
    ExpectedChild::new(id.clone(), Value::Null, Extent::Nothing, FieldTrust::all(Trust::Withheld), provenance)
}

/// What is left of a resource that no longer exists.
pub(crate) fn remains_of(owner: &Id, index: &ChildIndex) -> Expectations {
    let mut remains = Expectations::default();
    for child in index.linked_to(owner) {
        let evidence = match child.link {
            LinkKind::SoleOwner(_) | LinkKind::Name => OrphanEvidence::OwnerReference,
            LinkKind::Label => OrphanEvidence::Label,
            LinkKind::SharedOwner(_) => continue,
        };
        remains.orphans.push(Orphan { id: child.id.clone(), evidence });
    }
    remains.note(ResourceIsGone);
    remains
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{samples::*, views::*, *};

    #[test]
    fn a_child_is_read_in_full_only_if_a_person_has_written_to_it() {
        let compared = |world: &World| {
            format!("{} of {}", world.assess().checked.children.len(), world.assess().checked.child_ids.len())
        };
        let child = World::new().child(SERVICE);
        table(compared, [(child.clone(), "0 of 1"), (child.write(PERSON, "spec.type", "NodePort"), "1 of 2")]);
    }

    #[test]
    fn what_a_deleted_resource_left_says_so() {
        let remains = remains_of(&Id::default(), &ChildIndex::default());
        assert_eq!(names(&remains.remarks.notes), "ResourceIsGone");
    }
}
