//! A write needs more evidence than a report. A profile that a person wrote may ask for any repair. For every other
//! source, what `fix` may do depends on who wrote the live value.

use crate::expected::difference::Difference;
use serde_json::Value;

use super::fix::{Refusal, Risk};
use super::moving;
use crate::check::checked::Checked;
use crate::check::finding::{Finding, Severity};
use crate::check::health::{self, Health};
use crate::children::history;
use crate::children::writers::Role;
use crate::diff::compared::{Compared, Drift};
use crate::diff::judge::Cause;
use crate::expected::child::Extent;
use crate::expected::rival::rivals;
use crate::object::people::is_kubernetes;
use crate::object::{Json, Path};
use crate::schema::workload;

/// Who is behind a drifted value.
#[derive(PartialEq)]
enum Culprit {
    Person,
    Operator,
    Other,
}

fn culprit(drift: &Drift, child: &Compared) -> Culprit {
    let has_other_writer = child.fields.by_controllers.iter().any(|entry| !is_kubernetes(&entry.manager));
    match drift.cause {
        Cause::ChangedByHand(_) | Cause::AddedByHand(_) | Cause::WrittenByHand(_) => Culprit::Person,
        Cause::NotFollowed | Cause::OperatorDiffers(_) => Culprit::Operator,
        // A removal records no writer, so it may be that of any controller that writes to the child.
        Cause::Absent if has_other_writer && drift.inputs.is_empty() => Culprit::Other,
        // What the spec asks for, the operator may simply not have written yet.
        Cause::Absent if drift.inputs.is_empty() => Culprit::Person,
        Cause::Absent => Culprit::Operator,
        Cause::ChangedByController(_) | Cause::AddedByUnknown(_) | Cause::Reordered | Cause::Unattributed => {
            Culprit::Other
        }
    }
}

/// Why this field is never written.
pub(crate) fn refusal(drift: &Drift, child: &Compared) -> Option<Refusal> {
    let describer = child.expected.describer(&drift.difference.path);
    if describer.is_declared() {
        return None;
    }
    if culprit(drift, child) == Culprit::Operator && child.live.as_ref().is_some_and(history::is_revision) {
        return Some(Refusal::IsRevision);
    }
    (describer.extent != Extent::Whole && loses_part(drift))
        .then_some(Refusal::ValueWithheld(describer.provenance.noun))
}

/// A source that leaves out some fields may lack an item's very point, such as its password.
fn loses_part(drift: &Drift) -> bool {
    let difference = &drift.difference;
    let (live, desired) =
        (difference.live.as_ref().unwrap_or_default(), difference.desired.as_ref().unwrap_or_default());
    let is_bare_variable = difference.path.parent().last_field() == "env"
        && desired.is_object()
        && desired.entries().all(|(key, _)| key == "name");
    let is_fuller = |item: &Value, wanted: &Value| {
        item.entries().count() > wanted.entries().count() && wanted.entries().all(|(key, value)| item[key] == *value)
    };
    is_bare_variable
        || desired
            .items()
            .iter()
            .any(|wanted| !live.items().contains(wanted) && live.items().iter().any(|item| is_fuller(item, wanted)))
}

/// Why this field is written only when `--only` names it.
pub(crate) fn risk_of_edit(finding: &Finding, drift: &Drift, child: &Compared, checked: &Checked) -> Option<Risk> {
    let path = &drift.difference.path;
    let describer = child.expected.describer(path);
    let culprit = culprit(drift, child);
    if culprit == Culprit::Other
        && describer.provenance.excuses.may_be_outdated()
        && (drift.role == Some(Role::Controller) || !describer.is_declared())
    {
        return Some(drift.manager.clone().map_or(Risk::WriterUnknown, Risk::OtherWriter));
    }
    if describer.is_declared() {
        return None;
    }
    if let Some(manager) = controller_in_the_way(drift, child) {
        return Some(Risk::OtherWriter(manager));
    }
    if child.id().is(&["Secret"]) && path.is_under("data") {
        return Some(Risk::SecretData);
    }
    if finding.severity == Severity::Minor {
        return Some(Risk::Minor);
    }
    if path.is_under("spec.selector")
        && child.id().is(&["Service"])
        && let Some(member) = moving::member_in(drift.difference.desired.as_ref().unwrap_or_default(), checked)
    {
        return Some(Risk::PicksMember(member));
    }
    if !describer.is_rebuilt && keeps_old_digest(drift, checked) {
        return Some(Risk::OldDigest);
    }
    if culprit != Culprit::Operator {
        return None;
    }
    if child.id().is(&["PersistentVolumeClaim"]) && path.is_under("spec.resources") {
        return Some(Risk::ClaimGrows);
    }
    if describer.is_rebuilt {
        return why_not_idle(drift, child, checked).or_else(|| other_workload(drift, child, checked));
    }
    why_not_idle(drift, child, checked).or_else(|| {
        let rival = rivals(&checked.resource, &drift.inputs, drift.difference.live.as_ref()?).into_iter().next()?;
        Some(Risk::UncertainTie(rival))
    })
}

/// A controller that owns part of what the repair would replace or remove, as inside an item that a person added.
fn controller_in_the_way(drift: &Drift, child: &Compared) -> Option<String> {
    let is_controllers =
        |path: &Path| child.fields.by_controllers.iter().find(|entry| entry.owns(path, child.live_json()));
    let mut edits = drift.difference.edits.iter().filter(|edit| !edit.is_reordering());
    // An item cannot lose its name and stay.
    let reach =
        |path: &Path| if path.last_field() == "name" && path.parent().is_item() { path.parent() } else { path.clone() };
    edits.find_map(|edit| is_controllers(&reach(edit.path()))).map(|entry| entry.manager.clone())
}

/// As `shop:2@sha256:ab` for `shop:1@sha256:ab`: the digest wins over the tag, so the old image would go on running.
fn keeps_old_digest(drift: &Drift, checked: &Checked) -> bool {
    let is_pinned = |value: &Value| value.text().contains("sha256:");
    let mut inputs = drift.inputs.iter().filter_map(|input| input.get(&checked.resource));
    !drift.inputs.is_empty() && drift.difference.desired.as_ref().is_some_and(is_pinned) && !inputs.any(is_pinned)
}

/// An operator that is holding a change back does so for a reason.
fn why_not_idle(drift: &Drift, child: &Compared, checked: &Checked) -> Option<Risk> {
    if let Some(health) = checked.verdict.health.filter(|health| *health != Health::Healthy) {
        return Some(Risk::OperatorNotIdle(health));
    }
    if health::has_unknown_phase(&checked.resource) {
        return Some(Risk::UnknownPhase);
    }
    let is_only_likely = child.expected.describer(&drift.difference.path).is_rebuilt
        && child.expected.inputs_at(&drift.difference.path).is_empty();
    if is_only_likely {
        return None;
    }
    let shares_input = |inputs: &[Path]| inputs.iter().any(|input| drift.inputs.iter().any(|own| own.overlaps(input)));
    for other in checked.children.iter().filter(|other| other.id() != child.id() && other.live.is_some()) {
        if !shares_input(&other.expected.inputs_at(&Path::default())) {
            continue;
        }
        let name = other.id().within(checked.resource.namespace());
        if !other.fields.drift.iter().any(|theirs| shares_input(&theirs.inputs)) {
            return Some(Risk::StagedRollout(name));
        }
        if runs_pods(child) && runs_pods(other) {
            return Some(Risk::SeveralWorkloads(name));
        }
    }
    None
}

/// A computed value has no known tie to the spec, so only the other workloads themselves show whether they take it.
fn other_workload(drift: &Drift, child: &Compared, checked: &Checked) -> Option<Risk> {
    let Difference { path, desired, .. } = &drift.difference;
    if !runs_pods(child) || !child.expected.inputs_at(path).is_empty() {
        return None;
    }
    for other in checked.children.iter().filter(|other| other.id() != child.id() && runs_pods(other)) {
        let name = other.id().within(checked.resource.namespace());
        if other.fields.drift.iter().any(|theirs| culprit(theirs, other) == Culprit::Operator) {
            return Some(Risk::SeveralWorkloads(name));
        }
        if desired.is_some() && path.get(other.live_json()) == desired.as_ref() {
            return Some(Risk::StagedRollout(name));
        }
    }
    None
}

/// A custom resource may, for all that can be told.
fn runs_pods(child: &Compared) -> bool {
    workload::rollout(child.live_json()).is_some() || child.id().is_custom()
}

#[cfg(test)]
mod tests {
    use crate::testing::{samples::*, views::*, *};

    fn saved(child: &str) -> World {
        World::new().resource("spec.image", "shop:1.0").child(child).saved()
    }

    #[test]
    fn a_persons_edit_is_repaired_and_a_controllers_is_left() {
        let inexact = || World::with(DEPLOYMENT).profile("exact", "false");
        table(
            fixes,
            [
                (saved(DEPLOYMENT).write(PERSON, IMAGE, "mine"), "InPlace"),
                (saved(DEPLOYMENT).write(CONTROLLER, IMAGE, "mine"), "InPlace if named: OtherWriter"),
                (saved(DEPLOYMENT).write("", "spec.replicas", "0"), "InPlace if named: WriterUnknown"),
                (
                    saved(DEPLOYMENT).write(PERSON, ENV, "[{name: A}]").write(
                        CONTROLLER,
                        &format!("{ENV}[name=A].value"),
                        "b",
                    ),
                    "InPlace if named: OtherWriter",
                ),
                (saved(SERVICE).write(PERSON, "metadata.labels.cost-centre", "a"), "InPlace if named: Minor"),
                (
                    World::with(SECRET).profile("learnedFrom", "[shop]").write(PERSON, "data.key", "eA=="),
                    "InPlace if named: SecretData",
                ),
                (saved(CONFIG_MAP).write(PERSON, "data.mode", "~"), "InPlace"),
                (
                    saved(CONFIG_MAP).write(CONTROLLER, "data.mode", "~").write(CONTROLLER, "data.done", "a"),
                    "InPlace if named: WriterUnknown",
                ),
                (World::with(DEPLOYMENT).write(CONTROLLER, IMAGE, "mine"), "InPlace"),
                (inexact().write(CONTROLLER, IMAGE, "mine"), "InPlace if named: OtherWriter"),
            ],
        );
    }

    #[test]
    fn the_operator_is_overruled_only_when_it_is_idle_and_the_tie_is_certain() {
        let upgraded = |world: World| world.saved().resource("spec.image", "shop:2.0");
        let one = || World::new().resource("spec.image", "shop:1.0").child(DEPLOYMENT);
        let two = || one().child(&workload("StatefulSet"));
        let pinned = World::new()
            .resource("spec.version", "'1.0.1'")
            .child(&DEPLOYMENT.replace("shop:1.0", "shop:1.0.1@sha256:ab"));
        let claim = World::new().resource("spec.storage", "2Gi").child(CLAIM);
        table(
            fixes,
            [
                (upgraded(one()), "InPlace"),
                (upgraded(one()).resource("status.phase", "ApplyingChanges"), "InPlace if named: OperatorNotIdle"),
                (upgraded(one()).resource("status.phase", "Quiesce"), "InPlace if named: UnknownPhase"),
                (upgraded(two()).write(OPERATOR, IMAGE, "shop:2.0"), "InPlace if named: StagedRollout"),
                (upgraded(two()), "InPlace if named: SeveralWorkloads; InPlace if named: SeveralWorkloads"),
                (upgraded(one()).resource("spec.web.image", "shop:1.0"), "InPlace if named: UncertainTie"),
                (pinned.saved().resource("spec.version", "'1.0.2'"), "InPlace if named: OldDigest"),
                (claim.saved().resource("spec.storage", "8Gi"), "InPlace if named: ClaimGrows"),
            ],
        );
    }

    #[test]
    fn no_write_loses_a_value_that_the_source_lacks() {
        let users = |more: &str| format!("[{{user: a, password: sesame}}{more}]");
        let with_users = World::with(WIDGET).write(OPERATOR, "spec.users", &users(""));
        let with_password = World::new().child(DEPLOYMENT).write(OPERATOR, ENV, "[{name: DB_PASSWORD, value: sesame}]");
        let learned =
            with_users.profile("learnedFrom", "[shop]").key("partial", "true").want("spec.users", "[{user: a}]");
        table(
            fixes,
            [
                (
                    World::new().child(WIDGET).write(OPERATOR, "spec.users", &users("")).saved().write(
                        PERSON,
                        "spec.users",
                        &users(", {user: b}"),
                    ),
                    "ValueWithheld",
                ),
                (learned.write(PERSON, "spec.users", &users(", {user: b}")), "ValueWithheld"),
                (with_password.saved().write(PERSON, ENV, "~"), "ValueWithheld"),
            ],
        );
    }
}
