//! Children of which nothing is known but who wrote their fields, and children whose owner is gone.

use std::sync::Arc;

use derive_more::Display;
use serde_json::Value;

use super::interface::{IndexNeeded, Source, SourceContext};
use crate::children::index::{ChildIndex, LinkKind};
use crate::expected::child::{Author, ExpectedChild, Extent, Provenance};
use crate::expected::excuse::NoExcuses;
use crate::expected::expectations::{Basis, Expectations, Orphan, OrphanEvidence};
use crate::expected::trust::{FieldTrust, Trust};
use crate::object::store::Store;
use crate::object::{Explanation, Id, Object};

#[derive(Debug, Display)]
enum OwnershipNote {
    #[display("this resource no longer exists")]
    ResourceIsGone,
    #[display("this resource is not in the files; look for it on the cluster")]
    NotInFiles,
    #[display("its owner may be on another cluster; look there")]
    MayBeElsewhere,
    #[display("save objects with --show-managed-fields, so that hand edits can be seen")]
    NoWriters,
    #[display("it is newer than this resource, so no earlier one left it; it may be restored, or from another cluster")]
    NewerThanNamesake,
}

impl Explanation for OwnershipNote {}

pub(crate) struct OwnershipSource;

impl Source for OwnershipSource {
    fn expect(
        &self,
        resource: &Object,
        known: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let mut answer = Expectations::default();
        let mut lacks_writers = false;
        for child in context.index()?.linked_to(resource.id()) {
            if child.has_earlier_owner(resource) {
                if matches!(child.link, LinkKind::SoleOwner(_)) && !known.knows(&child.id) {
                    let created = context.store.get(&child.id).found().and_then(|live| live.created());
                    let is_newer = created
                        .zip(resource.created())
                        .is_some_and(|(child, resource)| child > resource);
                    let doubt = is_newer.then(|| OwnershipNote::NewerThanNamesake.into());
                    answer.orphans.push(Orphan {
                        id: child.id.clone(),
                        evidence: OrphanEvidence::OwnerReference,
                        doubt,
                    });
                }
                continue;
            }
            answer.linked.push(child.id.clone());
            if child.has_writers {
                answer.coverage.basis = Basis::Ownership;
            }
            lacks_writers |= !child.has_writers && !known.knows(&child.id);
            let is_new = || !known.knows(&child.id) && !answer.knows(&child.id);
            if child.needs_full_read && is_new() && !context.store.get(&child.id).is_absent() {
                answer.children.push(undescribed(&child.id));
            }
        }
        if lacks_writers && context.store.is_from_files() && answer.coverage.basis == Basis::Nothing {
            answer.note(OwnershipNote::NoWriters);
        }
        Ok(answer)
    }
}

pub(super) fn undescribed(id: &Id) -> ExpectedChild {
    let provenance = Provenance {
        noun: "index",
        file: String::new(),
        author: Author::ClusterWriter,
        excuses: Arc::new(NoExcuses),
    };
    ExpectedChild::new(
        id.clone(),
        Value::Null,
        Extent::Nothing,
        FieldTrust::all(Trust::Withheld),
        provenance,
    )
}

/// The children that a deleted resource has left behind.
pub(crate) fn remains_of(owner: &Id, index: &ChildIndex, store: &Store) -> Expectations {
    let mut remains = Expectations::default();
    for child in index.linked_to(owner) {
        let evidence = match child.link {
            LinkKind::SoleOwner(_) | LinkKind::Name => OrphanEvidence::OwnerReference,
            LinkKind::Label => OrphanEvidence::Label,
            LinkKind::SharedOwner(_) => continue,
        };
        // A dump often holds only some objects of a kind.
        let doubt = if store.is_from_files() {
            Some(OwnershipNote::NotInFiles.into())
        } else {
            child
                .may_be_from_elsewhere
                .then(|| OwnershipNote::MayBeElsewhere.into())
        };
        remains.orphans.push(Orphan {
            id: child.id.clone(),
            evidence,
            doubt,
        });
    }
    if remains.orphans.iter().any(|orphan| orphan.doubt.is_none()) {
        remains.note(OwnershipNote::ResourceIsGone);
    }
    remains
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_child_is_read_in_full_only_if_a_person_has_written_to_it() {
        let compared = |world: &World| {
            format!(
                "{} of {}",
                world.assess().checked.children.len(),
                world.assess().checked.child_ids.len()
            )
        };
        let child = World::new().child(SERVICE);
        table(
            compared,
            [
                (child.clone(), "0 of 1"),
                (child.write(PERSON, "spec.type", "NodePort"), "1 of 1"),
            ],
        );
    }

    #[test]
    fn an_owner_is_gone_only_where_it_would_have_been_seen() {
        let gone = Id::new("example.com/v1", "Site", "shop", "gone");
        let owned = World::new()
            .child(SERVICE)
            .set("metadata.ownerReferences[0].name", "gone");
        let labels = "{helm.toolkit.fluxcd.io/name: gone, helm.toolkit.fluxcd.io/namespace: shop}";
        let delivered = World::new().object(OPERATOR, SERVICE).set("metadata.labels", labels);
        let release = Id::new("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", "gone");
        let said = |(world, owner): &(World, Id)| {
            let store = world.present_store();
            let remains = remains_of(
                owner,
                &crate::children::builder::build_index(&store, &Default::default(), &Default::default()),
                &store,
            );
            names(&remains.remarks.notes) + &remains.orphans[0].doubt.as_ref().map(name).unwrap_or_default()
        };
        table(
            said,
            [
                ((owned.clone(), gone.clone()), "ResourceIsGone"),
                ((owned.in_files(), gone), "NotInFiles"),
                ((delivered, release), "MayBeElsewhere"),
            ],
        );
    }

    #[test]
    fn a_dump_without_writers_is_not_said_to_be_checked() {
        let world = World::new()
            .child(SERVICE)
            .set("metadata.managedFields", "~")
            .in_files();
        assert_eq!(
            (world.assess().checked.verdict.basis, notes(&world).as_str()),
            (Basis::Nothing, "NoWriters")
        );
    }

    #[test]
    fn a_profile_does_not_hide_an_edit_of_a_child_that_it_leaves_out() {
        let world = World::with(DEPLOYMENT)
            .child(SERVICE)
            .write(PERSON, "spec.type", "NodePort");
        assert_eq!(findings(&world), "Edited: WrittenByHand");
    }
}
