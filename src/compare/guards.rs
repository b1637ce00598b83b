//! Which findings `fix` must not repair, or not unless `--only` names them.

use serde_json::Value;

use super::fields::Difference;
use super::finding::{Finding, Repair, Type};
use crate::desired::origin::is_identity;
use crate::desired::{Action, Child, FieldPolicy, Source};
pub use crate::object::kinds::NEVER_DELETED;
use crate::object::withhold::is_withheld;
use crate::object::{Id, Json, Path};
use crate::schema::quantity::Quantity;
use crate::schema::{normal, workload};

pub const REMOVES_MEMBERS: &str = "this would remove members of a StatefulSet, which hold data";
pub const DELETES_CLAIMS: &str = "scaling this StatefulSet down would delete its claims";

/// Sets `repair`, its note and `only`. `target` is the object with all of its drift repaired.
pub fn restrict(finding: &mut Finding, child: &Child, resource: &Id, live: Option<&Value>, target: &Value) {
    if finding.repair == Repair::None {
        return;
    }
    if finding.kind == Type::Edited {
        return finding.refuse("no desired value is known");
    }
    let action = match live {
        None => child.policy.on_missing,
        Some(live) => {
            Some(field_policy(finding, child, [live, target]).map_or(child.policy.on_changed, |rule| rule.action))
        }
    };
    if action == Some(Action::Nudge) {
        finding.repair = Repair::Nudge;
        return;
    }
    let refusal = match live {
        None => against_creating(child),
        Some(_) if finding.kind == Type::StalePods => against_restarting(child),
        Some(live) => against_changing(finding, child, live, target),
    };
    let name = format!("{}/{}", child.id.kind.to_lowercase(), child.id.name);
    if let Some(why) = refusal {
        finding.refuse(why);
    } else if live.is_some_and(|live| removes_members(finding, live, target)) {
        finding.only = Some(format!("{name}:{}", finding.path));
        finding.repair_note = Some(REMOVES_MEMBERS.into());
    } else if let Some(why) = borrows_rights(child, resource) {
        finding.only = Some(if child.id.name.contains(':') { name + ":" } else { name });
        finding.repair_note = Some(why.into());
    }
}

/// An operator may have a default of its own for a field that the spec leaves unset.
pub fn restrict_inferred(finding: &mut Finding, child: &Child, difference: Option<&Difference>) {
    let is_unset = finding.kind == Type::Leftover
        && difference
            .is_some_and(|difference| difference.counterpart.is_none() && !difference.path.last_field().is_empty());
    if is_unset && matches!(child.policy.source, Source::Learned | Source::Snapshot) {
        finding.refuse("what the operator makes of an unset field cannot be inferred");
    }
    if difference.and_then(|difference| difference.desired.as_ref()).is_some_and(is_withheld)
        && child.policy.source == Source::Snapshot
    {
        finding.refuse("the snapshot withholds part of its value");
    }
}

/// A new StatefulSet adopts the pods that an old one left, and removes those beyond its replicas.
pub fn restrict_adoption(finding: &mut Finding, target: &Value, orphans: &[Value]) {
    let end = target["spec"]["ordinals"]["start"].int().saturating_add(workload::replicas(target));
    let is_surplus = |pod: &Value| {
        pod.name()
            .rsplit('-')
            .next()
            .and_then(|ordinal| ordinal.parse::<i64>().ok())
            .is_some_and(|ordinal| ordinal >= end)
    };
    if finding.repair != Repair::Create || !finding.object.is(&["StatefulSet"]) || !orphans.iter().any(is_surplus) {
        return;
    }
    if deletes_claims_when_scaled(target) {
        return finding.refuse(DELETES_CLAIMS);
    }
    finding.only = Some(format!("statefulset/{}", finding.object.name));
    finding.repair_note = Some(REMOVES_MEMBERS.into());
}

fn against_creating(child: &Child) -> Option<String> {
    let (id, policy) = (&child.id, &child.policy);
    let why = match () {
        () if policy.on_missing == Some(Action::Never) => "the profile forbids creating it",
        () if policy.partial && policy.source == Source::Snapshot => "the snapshot cannot tell all of it",
        () if policy.partial => "the profile describes only part of it",
        () if id.is(&["PersistentVolumeClaim", "PersistentVolume"]) => {
            "a new one would be empty; restore it from a backup"
        }
        () if id.is(&["Secret"]) && has_placeholder(child) => "its values are the operator's to generate",
        () if id.is(&["Job", "Pod"]) && policy.on_missing.is_none() => {
            "it would run again, and the profile does not opt in"
        }
        () => return None,
    };
    Some(why.into())
}

/// An empty value is taken for a real one only beside others, and where the profile asks for the Secret to be created.
fn has_placeholder(child: &Child) -> bool {
    let blank: Vec<bool> =
        normal::content(&child.object)["data"].entries().map(|(_, value)| value.is_blank()).collect();
    !blank.contains(&false) || (blank.contains(&true) && child.policy.on_missing.is_none())
}

pub fn against_restarting(child: &Child) -> Option<String> {
    if child.policy.on_changed == Action::Never {
        return Some("the profile forbids changing it".into());
    }
    (child.id.is(&["StatefulSet"]) && !child.policy.restart_pods)
        .then(|| "a StatefulSet's pods are its operator's to restart".into())
}

pub fn against_deleting(child: &Child) -> Option<String> {
    if child.id.is(NEVER_DELETED) {
        return Some(format!("it cannot be changed in place, and a {} is never deleted", child.id.kind));
    }
    let is_forbidden =
        child.policy.keep_running || child.policy.on_missing.is_some_and(|action| action != Action::Write);
    is_forbidden.then(|| "it cannot be changed in place, and the profile forbids re-creating it".into())
}

fn field_policy<'a>(finding: &Finding, child: &'a Child, objects: [&Value; 2]) -> Option<&'a FieldPolicy> {
    let path = &finding.path;
    child
        .policy
        .fields
        .iter()
        .find(|rule| rule.path.covers(path, &objects) || rule.path.remainder_below(path, &objects).is_some())
}

fn against_changing(finding: &Finding, child: &Child, live: &Value, target: &Value) -> Option<String> {
    let (path, objects) = (&finding.path, [live, target]);
    let rule = field_policy(finding, child, objects);
    if rule.map_or(child.policy.on_changed, |rule| rule.action) == Action::Never {
        return Some(
            rule.and_then(|rule| rule.reason.clone()).unwrap_or_else(|| "the profile forbids changing it".into()),
        );
    }
    if child.policy.keep_running && path.is_under("spec.replicas") && workload::replicas(target) == 0 {
        return Some("the profile forbids leaving it with no pod".into());
    }
    if removes_members(finding, live, target) && objects.into_iter().any(deletes_claims_when_scaled) {
        return Some(DELETES_CLAIMS.into());
    }
    if path.is_under("spec.persistentVolumeClaimRetentionPolicy") && condemns_claims(live, target) {
        return Some(DELETES_CLAIMS.into());
    }
    if child.id.is(&["Secret"])
        && path.is_under("data")
        && path.get(target).is_some_and(Json::is_blank)
        && path.get(live).is_some()
    {
        return Some("the profile gives an empty value, which may stand for one that the operator generates".into());
    }
    let size = |object: &Value| {
        Quantity::parse(&object["spec"]["resources"]["requests"]["storage"].plain(), true).map(Quantity::approximate)
    };
    if child.id.is(&["PersistentVolumeClaim"]) && path.is_under("spec.resources") && size(target) < size(live) {
        return Some("a claim cannot shrink, and re-creating it would lose its data".into());
    }
    if child.id.is(&["PersistentVolume"])
        && (path.is_under("spec.claimRef")
            || (path.is_under("spec.persistentVolumeReclaimPolicy") && live["status"]["phase"] == "Released"))
    {
        return Some("this could get the volume deleted".into());
    }
    against_deleting(child).filter(|_| finding.repair == Repair::Recreate)
}

fn deletes_claims_when_scaled(object: &Value) -> bool {
    Id::of(object).is(&["StatefulSet"])
        && object["spec"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"] == "Delete"
}

/// Whether a scale-down is still under way, whose pods would take their claims with them under the target's policy.
pub fn condemns_claims(live: &Value, target: &Value) -> bool {
    deletes_claims_when_scaled(target)
        && !deletes_claims_when_scaled(live)
        && (live["status"]["replicas"].int() > workload::replicas(target) || !workload::is_observed(live))
}

/// Whether going from one state to the other ends a StatefulSet's member.
pub fn loses_members(live: &Value, target: &Value) -> bool {
    let first = |object: &Value| object["spec"]["ordinals"]["start"].int();
    let end = |object: &Value| first(object).saturating_add(workload::replicas(object));
    Id::of(live).is(&["StatefulSet"])
        && (workload::replicas(target) < workload::replicas(live)
            || first(target) > first(live)
            || end(target) < end(live))
}

fn removes_members(finding: &Finding, live: &Value, target: &Value) -> bool {
    (finding.path.is_under("spec.replicas") || finding.path.is_under("spec.ordinals")) && loses_members(live, target)
}

/// Whoever may write a custom resource must not be able to borrow an administrator's rights through `fix`.
pub fn borrows_rights(child: &Child, resource: &Id) -> Option<&'static str> {
    if !resource.namespace.is_empty() && child.id.namespace != resource.namespace {
        return Some("it is outside the resource's namespace");
    }
    if child.policy.source == Source::Record
        && ["rbac.authorization.k8s.io", "admissionregistration.k8s.io"].contains(&child.id.group())
    {
        return Some("it grants rights or controls admission, and a record is not to be trusted with that");
    }
    // The resource's own name is chosen freely too, and `cluster-admin` is a name.
    let names_cluster_role = child.object["roleRef"]["kind"] == "ClusterRole";
    let is_chosen = |field: &str| {
        child
            .origin
            .inputs_at(&Path::dotted(field))
            .iter()
            .any(|input| (field == "roleRef" && names_cluster_role) || !is_identity(input))
    };
    let grants = child.id.group() == "rbac.authorization.k8s.io"
        && ["roleRef", "rules", "aggregationRule"].into_iter().any(is_chosen);
    grants.then_some("the rights that it grants come from the resource")
}
