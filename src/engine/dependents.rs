//! Reads what the garbage collector would delete along with an object.

use std::collections::BTreeSet;

use derive_more::Display;

use super::state::Engine;
use crate::children::dependents::{Dependents, dependents};
use crate::cluster::Failure;
use crate::object::id::group_of;
use crate::object::selector::Selector;
use crate::object::text::{count, first_few};
use crate::object::{Explanation, Id, Object};
use crate::repair::policy::{Proposal, Refusal, decide};
use crate::schema::protected::PROTECTED_KINDS;

const MADE_BY_WORKLOADS: [(&str, &str); 4] = [
    ("v1", "Pod"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "ControllerRevision"),
    ("batch/v1", "Job"),
];
const MAX_LISTED: usize = 10;

#[derive(Debug, Display)]
pub(crate) enum DeletedWith {
    #[display("nothing else is deleted with it")]
    Nothing,
    #[display("these are deleted with it: {}", _0.join(", "))]
    These(Vec<String>),
}

impl Explanation for DeletedWith {}

impl Engine<'_> {
    /// A claim, volume, namespace or CRD that `object` owns, directly or through other owners.
    pub(super) async fn protected_dependent(&self, object: &Object) -> Result<Option<Id>, Failure> {
        // Of the protected kinds, a namespaced object can own only a claim.
        let kinds = if object.namespace().is_empty() {
            &PROTECTED_KINDS[..]
        } else {
            &PROTECTED_KINDS[..1]
        };
        let mut seen = BTreeSet::new();
        for (api_version, kind) in kinds {
            for protected in self
                .cluster
                .list(api_version, kind, object.namespace(), &Selector::default())
                .await?
            {
                if self.descends_from(&protected, object, &mut seen).await? {
                    return Ok(Some(protected.id().clone()));
                }
            }
        }
        Ok(None)
    }

    /// `seen` are the uids of the owners that have been followed already.
    async fn descends_from(
        &self,
        object: &Object,
        ancestor: &Object,
        seen: &mut BTreeSet<String>,
    ) -> Result<bool, Failure> {
        let mut owners = object.owners().to_vec();
        while let Some(owner) = owners.pop() {
            if owner.uid == ancestor.uid() {
                return Ok(true);
            }
            if let Some(kind) = self.cluster.catalog.in_group(group_of(&owner.api_version), &owner.kind)
                && seen.insert(owner.uid)
                && let Some(parent) = self
                    .cluster
                    .get(&Id::new(&kind.api_version, &kind.kind, object.namespace(), &owner.name))
                    .await?
            {
                owners.extend_from_slice(parent.owners());
            }
        }
        Ok(false)
    }

    /// Why `object` must not be deleted together with its dependents.
    pub(super) async fn why_not_cascade(&self, object: &Object) -> Result<Option<Refusal>, Failure> {
        let dependent = self.protected_dependent(object).await?;
        Ok(dependent.and_then(|id| decide(Proposal::DeleteWith(&id)).refusal()))
    }

    pub(super) async fn deleted_with(&self, object: &Object) -> DeletedWith {
        let Dependents { objects, unread_kinds } = self
            .scanner
            .answer(&mut self.scanner.empty_store(), |store| dependents(object, store))
            .await;
        let mut names = first_few(
            objects
                .iter()
                .map(|dependent| dependent.id().within(object.namespace())),
            MAX_LISTED,
        );
        if unread_kinds > 0 {
            names.push(format!(
                "whatever it owns of the {} that could not be listed",
                count(unread_kinds, "kind")
            ));
        }
        if names.is_empty() {
            DeletedWith::Nothing
        } else {
            DeletedWith::These(names)
        }
    }

    /// The pods, ReplicaSets, revisions and Jobs that `workload` owns.
    pub(super) async fn owned_by(&self, workload: &Object) -> Result<Vec<Object>, Failure> {
        let mut owned = Vec::new();
        for (api_version, kind) in MADE_BY_WORKLOADS {
            let all = self
                .cluster
                .list(api_version, kind, workload.namespace(), &Selector::default())
                .await?;
            owned.extend(all.into_iter().filter(|object| object.is_owned_by(workload)));
        }
        Ok(owned)
    }
}
