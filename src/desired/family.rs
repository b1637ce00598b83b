//! The last source: children of which nothing is known but who wrote their fields.

use serde_json::Value;

use super::census::{Census, Tie};
use super::{Child, Desired, Ownership, Policy, Source};
use crate::object::store::{Lookup, Store};
use crate::object::{Id, Json};

pub fn add(resource: &Value, census: &Census, store: &Store, desired: &mut Desired) {
    let members = census.members(&Id::of(resource));
    for member in &members {
        if member.outlived(resource) {
            let is_orphan = matches!(member.tie, Tie::Reference(_, true)) && !desired.knows(&member.id);
            desired.orphans.extend(is_orphan.then(|| (member.id.clone(), true)));
            continue;
        }
        desired.family.push(member.id.clone());
        if member.is_notable && !desired.knows(&member.id) && store.get(&member.id) != Lookup::Absent {
            let policy =
                Policy { source: Source::Ownership, owner: Ownership::None, partial: true, ..Policy::default() };
            desired.children.push(Child::new(member.id.clone(), "field ownership", policy));
        }
    }
}

/// What is left of a resource that is gone.
pub fn remains(owner: &Id, census: &Census) -> (Value, Desired) {
    let members = census.members(owner);
    let orphans = members.iter().filter(|member| !matches!(member.tie, Tie::Reference(_, false)));
    let orphans = orphans.map(|member| (member.id.clone(), member.tie != Tie::Label)).collect();
    let metadata = serde_json::json!({"name": owner.name, "namespace": owner.namespace});
    let mut desired = Desired { orphans, ..Desired::default() };
    desired.own.notes.push("this resource no longer exists".into());
    (serde_json::json!({"apiVersion": owner.api_version, "kind": owner.kind, "metadata": metadata}), desired)
}

/// The resource's own Secrets and those that its spec names, whose values may have been copied into other children.
pub fn secrets(resource: &Value, census: &Census) -> Vec<Id> {
    let namespace = resource["metadata"]["namespace"].text();
    let named = resource["spec"].scalars().into_iter().map(|name| Id::new("v1", "Secret", namespace, name.text()));
    let own = census.children(resource).into_iter().map(|member| member.id.clone());
    named.chain(own).filter(|id| census.secrets.contains(id)).collect()
}
