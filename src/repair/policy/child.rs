//! Creating a child, changing it, and restarting its pods.

use serde_json::Value;

use super::fix::{Fix, Gate, Refusal, Repair, Risk};
use super::{evidence, members, moving, resource, rights};
use crate::check::checked::Checked;
use crate::check::finding::{Finding, Type};
use crate::check::remedy::PutBackTo;
use crate::diff::compared::{Compared, Standing};
use crate::expected::child::{Author, ExpectedChild, Extent};
use crate::expected::difference::Difference;
use crate::expected::grounds::Grounds;
use crate::expected::limits::{FieldLimit, Permission, ResourceWrite};
use crate::expected::trust::Trust;
use crate::object::edit::Edit;
use crate::object::{Id, Json, Path};
use crate::schema::protected::is_protected;
use crate::schema::quantity::{Quantity, Rounding};
use crate::schema::{normal, workload};

pub(crate) fn create(child: &Compared, checked: &Checked) -> Fix {
    let expected = &child.expected;
    if !child.pruned.is_empty() {
        return Fix::Refused(Refusal::WouldBePruned);
    }
    if expected.limits.on_missing == Some(Permission::Nudge) {
        return nudge(checked);
    }
    let trust = expected.trust_at(&Path::default(), Some(&expected.object), &[&expected.object]);
    let mut refusal = why_not_create(expected, trust).or_else(|| why_dangling(&[], child, checked));
    let grounds = Grounds::of(expected);
    let mut risk = rights::risk(expected, &grounds, checked.resource.id()).or(guess(trust));
    risk = rights::risk_of_pods(&grounds, &expected.object)
        .or(risk)
        .or_else(|| moving::risk_of_create(child, checked));
    if trust == Trust::Inferred {
        risk = risk.or_else(|| checked.unaccounted.first().cloned().map(Risk::SpecUnaccounted));
    }
    if members::would_remove_adopted(&expected.object, &child.pods.all) {
        risk = Some(Risk::RemovesMembers);
        if members::deletes_claims_when_scaled(&expected.object) {
            refusal = refusal.or(Some(Refusal::WouldDeleteClaims));
        }
    }
    Fix::new(
        Repair::Create,
        refusal,
        risk.map(|risk| Gate::on_object(child.id(), risk)),
    )
}

pub(crate) fn edit(finding: &Finding, difference: &Difference, child: &Compared, checked: &Checked) -> Fix {
    let risk = || evidence::risk_of_edit(finding, child.drift_at(&difference.path)?, child, checked);
    edit_at_risk(finding, difference, child, &checked.target(child), checked, risk)
}

/// The `target` has all of the child's drift repaired, since one field's harm can depend on another field's value.
/// `lack_of_evidence` looks at every other child, so it is asked only if nothing else has decided the matter.
fn edit_at_risk(
    finding: &Finding,
    difference: &Difference,
    child: &Compared,
    target: &Value,
    checked: &Checked,
    lack_of_evidence: impl FnOnce() -> Option<Risk>,
) -> Fix {
    let expected = &child.expected;
    let path = &difference.path;
    let live = child.live_json();
    let grounds = child.grounds_at(path);
    let trust = grounds.trust.at(
        path,
        &child.inputs_at(path),
        difference.desired.as_ref(),
        &[live, target],
    );
    if trust == Trust::Withheld {
        return Fix::Refused(Refusal::ValueWithheld(grounds.provenance.noun));
    }
    // With `spec.memory` unset, the operator may leave the limit out, or may give it a default of its own.
    let removes_field = finding.kind == Type::Leftover && difference.counterpart.is_none() && !path.is_item();
    if removes_field && trust <= Trust::Inferred {
        return Fix::Refused(Refusal::UnsetFieldUnknown);
    }
    let limit = child.limit_at(path, &[live, target]);
    if limit.permission == Permission::Nudge {
        return nudge(checked);
    }

    let mut refusal = forbidden_by(limit, &grounds).or_else(|| why_not_change(child, path, target));
    let drift = child.drift_at(path);
    refusal = refusal.or_else(|| evidence::refusal(drift?, child));
    if grounds.extent == Extent::Nothing {
        if child.id().is(&["Pod"]) {
            refusal = refusal.or(Some(Refusal::OperatorsPod));
        }
        refusal = refusal.or_else(|| evidence::why_not_guess(difference, &finding.from, checked));
    }
    refusal = refusal.or_else(|| why_dangling(&difference.edits, child, checked));
    let mut repair = Repair::InPlace;
    if child.is_immutable(path) {
        repair = Repair::Recreate;
        refusal = refusal.or_else(|| why_not_recreate(expected));
    }

    if let Some(refusal) = refusal {
        return Fix::Refused(refusal);
    }
    let risk = members::is_removed_by(path, live, target)
        .then_some(Risk::RemovesMembers)
        .or_else(|| rights::risk_of_edit(child.id(), &grounds, difference, target))
        .or_else(|| rights::risk(expected, &grounds, checked.resource.id()))
        .or_else(lack_of_evidence)
        .or(guess(trust));
    Fix::new(repair, None, risk.map(|risk| Gate::new(child.id(), path, risk)))
}

/// No write may leave pods waiting for an object that is absent and that `fix` will not create. What a written profile
/// refers to is the user's to supply.
fn why_dangling(edits: &[Edit], child: &Compared, checked: &Checked) -> Option<Refusal> {
    if child.expected.is_declared() || checked.absent_needs.is_empty() {
        return None;
    }
    let absent = child
        .new_needs(edits)
        .into_iter()
        .find(|id| checked.absent_needs.contains(id) && !can_be_created(id, checked))?;
    Some(Refusal::WouldDangle(absent.within(checked.resource.namespace())))
}

fn can_be_created(id: &Id, checked: &Checked) -> bool {
    let is_suspected = checked
        .verdict
        .suspicions
        .iter()
        .any(|suspicion| suspicion.finding.object == *id);
    let needed = checked
        .child(id)
        .filter(|needed| matches!(needed.standing, Standing::Missing));
    !is_suspected && needed.is_some_and(|needed| create(needed, checked).is(&Repair::Create))
}

/// What [`edit`] would say if this suspicion were a finding. `None` if it cannot become one.
pub(crate) fn confirm(finding: &Finding, checked: &Checked) -> Option<Fix> {
    let child = checked.child(&finding.object)?;
    let (drift, _) = child
        .fields
        .suspected
        .iter()
        .find(|(drift, _)| drift.difference.path == finding.path)?;
    if !drift.grounds.level().can_be_confirmed() {
        return None;
    }
    let mut child = child.clone();
    child.fields.drift.push(drift.clone());
    Some(edit_at_risk(
        finding,
        &drift.difference,
        &child,
        &child.target(),
        checked,
        || Some(Risk::Guess),
    ))
}

/// Decides on reverting a hand edit of a field that no source describes. Such a repair always needs `--only`.
pub(crate) fn put_back(
    finding: &Finding,
    difference: &Difference,
    to: PutBackTo,
    child: &Compared,
    checked: &Checked,
) -> Fix {
    let expected = &child.expected;
    let path = &difference.path;
    let live = child.live_json();
    let target = child.target_of(&difference.edits);
    let mut refusal = forbidden_by(child.limit_at(path, &[live, &target]), &child.grounds_at(path))
        .or_else(|| why_not_change(child, path, &target));
    if child.is_immutable(path) {
        refusal = refusal.or(Some(Refusal::TooLittleToRecreate));
    }
    if to == PutBackTo::Spec {
        refusal = refusal.or_else(|| evidence::why_not_guess(difference, &finding.from, checked));
    }
    refusal = refusal.or_else(|| why_dangling(&difference.edits, child, checked));
    if members::is_removed_by(path, live, &target) {
        return Fix::new(
            Repair::InPlace,
            refusal,
            Some(Gate::new(child.id(), path, Risk::RemovesMembers)),
        );
    }
    // Whoever may write the resource or a revision chose the value.
    let mut grounds = Grounds::of(expected);
    grounds.provenance.author = Author::ClusterWriter;
    let (noun, risk) = match to {
        PutBackTo::Revision(number) => ("revision", Risk::FromRevision(number)),
        PutBackTo::Spec => ("spec", Risk::Guess),
    };
    grounds.provenance.noun = noun;
    let rights = rights::risk_of_edit(child.id(), &grounds, difference, &target)
        .or_else(|| rights::risk(expected, &grounds, checked.resource.id()));
    Fix::new(
        Repair::InPlace,
        refusal,
        Some(Gate::new(child.id(), path, rights.unwrap_or(risk))),
    )
}

/// Decides on restarting pods that differ from a correct template. `path` is the field in that template.
pub(crate) fn restart(path: &Path, child: &Compared, checked: &Checked) -> Fix {
    let expected = &child.expected;
    if child.limit_at(path, &[child.live_json()]).permission == Permission::Nudge {
        return nudge(checked);
    }
    if child.pods.is_blocking {
        return Fix::new(Repair::RestartPods, why_not_restart(child), None);
    }
    let trust = expected.trust_at(path, None, &[child.live_json()]);
    let undescribed = child.undescribed().map(|_| Risk::PodsUndescribed);
    let gate = rights::risk(expected, &Grounds::of(expected), checked.resource.id())
        .or(guess(trust))
        .or(undescribed)
        .map(|risk| Gate::on_object(child.id(), risk));
    Fix::new(Repair::RestartPods, why_not_restart(child), gate)
}

fn nudge(checked: &Checked) -> Fix {
    Fix::new(Repair::Nudge, resource::forbidden(ResourceWrite::Nudge, checked), None)
}

pub(super) fn guess(trust: Trust) -> Option<Risk> {
    (trust == Trust::Guessed).then_some(Risk::Guess)
}

fn why_not_create(expected: &ExpectedChild, trust: Trust) -> Option<Refusal> {
    let id = &expected.id;
    let noun = expected.provenance.noun;
    let on_missing = expected.limits.on_missing;
    if on_missing == Some(Permission::Never) {
        return Some(Refusal::CreateForbidden(noun));
    }
    match expected.extent {
        Extent::Nothing | Extent::SomeFields => return Some(Refusal::PartlyDescribed(noun)),
        Extent::WholeWithGaps => return Some(Refusal::HasGaps(noun)),
        Extent::Whole if trust == Trust::Withheld => return Some(Refusal::HasGaps(noun)),
        Extent::Whole => {}
    }
    if id.is(&["PersistentVolumeClaim", "PersistentVolume"]) {
        Some(Refusal::WouldBeEmptyStorage)
    } else if id.is(&["Secret"]) && has_placeholder(expected) {
        Some(Refusal::GeneratedSecret)
    } else if id.is(&["Job", "Pod"]) && on_missing.is_none() {
        Some(Refusal::WouldRunAgain)
    } else {
        None
    }
}

/// Whether the Secret has a value such as `password: ""`, which stands for a value that the operator generates. An
/// empty value counts as real only if the Secret has other values, and the source asks for it to be created.
fn has_placeholder(secret: &ExpectedChild) -> bool {
    let content = normal::content(&secret.object);
    let values: Vec<&Value> = content["data"].entries().map(|(_, value)| value).collect();
    values.iter().all(|value| value.is_blank())
        || (values.iter().any(|value| value.is_blank()) && secret.limits.on_missing.is_none())
}

fn forbidden_by(limit: FieldLimit, grounds: &Grounds) -> Option<Refusal> {
    match (limit.permission, limit.reason) {
        (Permission::Never, Some(reason)) => Some(Refusal::Stated(reason)),
        (Permission::Never, None) => Some(Refusal::ChangeForbidden(grounds.provenance.noun)),
        (Permission::Write | Permission::Nudge, _) => None,
    }
}

fn why_not_change(child: &Compared, path: &Path, target: &Value) -> Option<Refusal> {
    let id = child.id();
    let live = child.live_json();
    if child.expected.limits.keep_running && path.is_under("spec.replicas") && workload::replicas(target) == 0 {
        return Some(Refusal::MustKeepRunning);
    }
    if members::claims_are_deleted_by(path, live, target) {
        return Some(Refusal::WouldDeleteClaims);
    }
    if id.is(&["Secret"])
        && path.is_under("data")
        && path.get(target).is_some_and(Json::is_blank)
        && path.get(live).is_some()
    {
        return Some(Refusal::WouldBlankSecret(child.grounds_at(path).provenance.noun));
    }
    if id.is(&["PersistentVolumeClaim"]) && path.is_under("spec.resources") && claim_size(target) < claim_size(live) {
        return Some(Refusal::WouldShrinkClaim);
    }
    let reclaims_now = path.is_under("spec.persistentVolumeReclaimPolicy") && live["status"]["phase"] == "Released";
    if id.is(&["PersistentVolume"]) && (path.is_under("spec.claimRef") || reclaims_now) {
        return Some(Refusal::WouldReleaseVolume);
    }
    None
}

fn claim_size(claim: &Value) -> Option<f64> {
    Quantity::parse(
        &claim["spec"]["resources"]["requests"]["storage"].plain(),
        Rounding::Thousandths,
    )
    .map(Quantity::approximate)
}

pub(crate) fn why_not_restart(child: &Compared) -> Option<Refusal> {
    let expected = &child.expected;
    if expected.limits.on_changed == Permission::Never {
        Some(Refusal::ChangeForbidden(expected.provenance.noun))
    } else if expected.id.is(&["StatefulSet"]) && !expected.limits.restart_pods && !child.pods.is_blocking {
        Some(Refusal::StatefulPods)
    } else {
        None
    }
}

pub(crate) fn why_not_recreate(expected: &ExpectedChild) -> Option<Refusal> {
    let limits = &expected.limits;
    if is_protected(&expected.id) {
        Some(Refusal::ProtectedFromRecreate(expected.id.kind.clone()))
    } else if expected.extent == Extent::Nothing {
        Some(Refusal::TooLittleToRecreate)
    } else if limits.keep_running || matches!(limits.on_missing, Some(Permission::Nudge | Permission::Never)) {
        Some(Refusal::RecreateForbidden(expected.provenance.noun))
    } else {
        None
    }
}
