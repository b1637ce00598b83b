//! Deleting an object: pruning it, or removing a finalizer.

use super::fix::{Fix, Gate, Refusal, Repair, Risk};
use super::{child, resource, rights};
use crate::check::checked::Checked;
use crate::expected::child::ExpectedChild;
use crate::expected::expectations::OrphanEvidence;
use crate::expected::grounds::Grounds;
use crate::expected::limits::{Permission, ResourceWrite};
use crate::object::metadata::FOREGROUND_DELETION;
use crate::object::{Id, Object};
use crate::schema::protected::is_protected;

pub(crate) fn prune_unwanted(live: &Object, expected: &ExpectedChild, checked: &Checked) -> Fix {
    let is_forbidden = expected.limits.keep_running || expected.limits.on_changed == Permission::Never;
    let refusal = is_forbidden.then_some(Refusal::DeleteForbidden(expected.provenance.noun));
    prune(
        live,
        refusal,
        rights::risk(expected, &Grounds::of(expected), checked.resource.id())
            .or(child::guess(expected.trust.constants)),
    )
}

pub(crate) fn prune_orphan(live: &Object, evidence: OrphanEvidence, checked: &Checked) -> Fix {
    match evidence {
        OrphanEvidence::Label => Fix::Refused(Refusal::OnlyLabelled),
        OrphanEvidence::OwnerReference => prune(live, None, rights::risk_of_place(live.id(), checked.resource.id())),
    }
}

/// Decides on deleting `live`. `refusal` and `risk` are the objections that come from the object's source.
fn prune(live: &Object, refusal: Option<Refusal>, risk: Option<Risk>) -> Fix {
    let id = live.id();
    let refusal = if is_protected(id) {
        Some(Refusal::ProtectedKind(id.kind.clone()))
    } else if refusal.is_none() && live.owners().len() > 1 {
        Some(Refusal::SharedOwner)
    } else {
        refusal
    };
    let risk = if id.is(&["Secret"]) || id.is_custom() {
        Some(Risk::Irreplaceable)
    } else {
        risk
    };
    Fix::new(Repair::Prune, refusal, risk.map(|risk| Gate::on_object(id, risk)))
}

pub(crate) fn why_not_cascade(dependent: &Id) -> Option<Refusal> {
    is_protected(dependent).then(|| Refusal::ProtectedDependent(dependent.clone()))
}

/// Decides on removing finalizers. The repair is refused only if none of the object's finalizers may be removed.
pub(crate) fn remove_finalizers(live: &Object, checked: &Checked) -> Fix {
    let mut removable = Vec::new();
    let mut refusals = Vec::new();
    for name in live.finalizers() {
        match why_not_remove(name, live.id()) {
            Some(refusal) => refusals.push(refusal),
            None => removable.push(name.to_owned()),
        }
    }
    let mut refusal = finalizers_forbidden(live.id(), checked);
    if removable.is_empty() {
        refusal = refusal.or(refusals.into_iter().next());
    }
    Fix::new(Repair::RemoveFinalizers(removable), refusal, None)
}

pub(crate) fn finalizers_forbidden(object: &Id, checked: &Checked) -> Option<Refusal> {
    if object == checked.resource.id() {
        resource::forbidden(ResourceWrite::Finalizer, checked)
    } else {
        None
    }
}

pub(crate) fn why_not_remove(finalizer: &str, object: &Id) -> Option<Refusal> {
    if finalizer == FOREGROUND_DELETION {
        Some(Refusal::AwaitsDependents)
    } else if finalizer == "orphan" {
        Some(Refusal::StillOrphaning)
    } else if protects_storage(finalizer) {
        Some(Refusal::StorageFinalizer(finalizer.into()))
    } else if is_protected(object) {
        Some(Refusal::FinalizerOnProtectedKind(object.kind.clone()))
    } else {
        None
    }
}

/// Whether the finalizer guards storage, as `kubernetes.io/pvc-protection` and
/// `snapshot.storage.kubernetes.io/volumesnapshot-bound-protection` do.
fn protects_storage(finalizer: &str) -> bool {
    let domain = finalizer.split('/').next().unwrap_or_default();
    domain.ends_with("kubernetes.io")
        && (finalizer.ends_with("-protection") || domain.contains("volume") || domain.contains("storage"))
}
