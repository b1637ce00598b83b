//! A write needs more evidence than a report. A profile that a person wrote may ask for any repair. For every other
//! source, what `fix` may do depends on who wrote the live value.

use serde_json::Value;

use super::fix::{Refusal, Risk};
use super::{idle, moving};
use crate::check::checked::Checked;
use crate::check::finding::{Finding, Severity};
use crate::children::writers::Role;
use crate::convention::names;
use crate::convention::people::is_kubernetes;
use crate::diff::cause::Cause;
use crate::diff::compared::{Compared, Drift};
use crate::expected::child::Extent;
use crate::expected::difference::Difference;
use crate::expected::explained;
use crate::expected::trust::Trust;
use crate::infer::rival::rivals;
use crate::object::{Json, Path};

/// Who is behind a drifted value.
#[derive(PartialEq)]
pub(super) enum Culprit {
    Person,
    Operator,
    Other,
}

pub(super) fn culprit(drift: &Drift, child: &Compared) -> Culprit {
    let has_other_writer = child
        .fields
        .by_controllers
        .iter()
        .any(|entry| !is_kubernetes(&entry.manager));
    match drift.cause {
        Cause::ChangedByHand(_) | Cause::AddedByHand(_) | Cause::WrittenByHand(_) => Culprit::Person,
        Cause::NotFollowed | Cause::OperatorDiffers(_) => Culprit::Operator,
        // A twin may have a field that the live operator, with its own settings, never wrote.
        Cause::Absent if !drift.grounds.level().shows_removals() => Culprit::Operator,
        // A removal records no writer, so any controller that writes to the child may have removed the field.
        Cause::Absent if has_other_writer && drift.inputs.is_empty() => Culprit::Other,
        // A field that comes from the spec may be absent just because the operator has not written it yet.
        Cause::Absent if drift.inputs.is_empty() => Culprit::Person,
        Cause::Absent => Culprit::Operator,
        Cause::ChangedByController(_) | Cause::AddedByUnknown(_) | Cause::Reordered | Cause::Unattributed => {
            Culprit::Other
        }
    }
}

/// Why this field is never written.
pub(crate) fn refusal(drift: &Drift, child: &Compared) -> Option<Refusal> {
    let grounds = &drift.grounds;
    if grounds.level() == Trust::Declared {
        return None;
    }
    if culprit(drift, child) == Culprit::Operator && child.live.as_ref().is_some_and(names::is_versioned) {
        return Some(Refusal::IsRevision);
    }
    (grounds.extent != Extent::Whole && loses_part(drift)).then_some(Refusal::ValueWithheld(grounds.provenance.noun))
}

/// Whether the repair would drop part of a list item. A source that leaves out some fields may lack the part that
/// matters, such as a password.
fn loses_part(drift: &Drift) -> bool {
    let difference = &drift.difference;
    let live = difference.live.as_ref().unwrap_or_default();
    let desired = difference.desired.as_ref().unwrap_or_default();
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
    let level = drift.grounds.level();
    let culprit = culprit(drift, child);
    if culprit == Culprit::Other
        && drift.grounds.provenance.excuses.may_be_outdated()
        && (drift.role == Some(Role::Controller) || level < Trust::Declared)
    {
        return Some(drift.manager.clone().map_or(Risk::WriterUnknown, Risk::OtherWriter));
    }
    if level == Trust::Declared {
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
    if !level.knows_present_spec() && keeps_old_digest(drift, checked) {
        return Some(Risk::OldDigest);
    }
    if culprit != Culprit::Operator {
        return None;
    }
    if child.id().is(&["PersistentVolumeClaim"]) && path.is_under("spec.resources") {
        return Some(Risk::ClaimGrows);
    }
    let is_uncertain = if drift.has_proven_inputs() {
        drift.inputs.len() > 1
    } else {
        (!level.is_tie_certain() || drift.inputs.len() > 1)
            && drift.difference.desired.is_some()
            && !explained::has_one_explanation(&drift.difference, &drift.inputs, &checked.resource)
    };
    let standing = doubt_about_value(drift, checked)
        .or(is_uncertain.then_some(Risk::SeveralFields))
        .or_else(|| idle::lack_of_evidence(drift, child, checked));
    match idle::sign_of_work(drift, child, checked) {
        Some(risk) if risk.other_child().is_none() || standing.is_none() => Some(risk),
        _ => standing,
    }
}

/// Why the desired value may not be what the spec asks for.
pub(super) fn doubt_about_value(drift: &Drift, checked: &Checked) -> Option<Risk> {
    let difference = &drift.difference;
    if drift.has_proven_inputs() {
        return None;
    }
    if !drift.grounds.level().is_tie_certain()
        && !explained::is_explained_by(difference, &drift.inputs, &checked.resource)
    {
        return Some(Risk::Unexplained);
    }
    let rival = rivals(&checked.resource, &drift.inputs, difference.live.as_ref()?)
        .into_iter()
        .next()?;
    Some(Risk::UncertainTie(rival))
}

/// A guess is written only as one value of the spec, whole, in the place of a value of the same type.
pub(super) fn why_not_guess(difference: &Difference, from: &[Path], checked: &Checked) -> Option<Refusal> {
    let desired = difference.desired.as_ref()?;
    let live = difference.live.as_ref().unwrap_or_default();
    let is_from_spec = from
        .iter()
        .filter_map(|input| input.get(&checked.resource))
        .any(|value| explained::holds(value, desired));
    // A quantity may be a number in one place and a string in the other.
    let fits =
        live.is_blank() || (live.is_scalar() && desired.is_scalar() && live.is_boolean() == desired.is_boolean());
    let is_text = [live, desired].iter().any(|value| value.text().contains('\n'));
    (!is_from_spec || !fits || is_text).then_some(Refusal::GuessNotWhole)
}

/// A controller that owns part of what the repair would replace or remove, such as a field inside an item that a person
/// added.
fn controller_in_the_way(drift: &Drift, child: &Compared) -> Option<String> {
    let is_controllers = |path: &Path| {
        child
            .fields
            .by_controllers
            .iter()
            .find(|entry| entry.owns(path, child.live_json()))
    };
    let mut edits = drift.difference.edits.iter().filter(|edit| !edit.is_reordering());
    // A list item cannot stay without its name, so an edit of the name affects the whole item.
    let reach = |path: &Path| {
        if path.last_field() == "name" && path.parent().is_item() {
            path.parent()
        } else {
            path.clone()
        }
    };
    edits
        .find_map(|edit| is_controllers(&reach(edit.path())))
        .map(|entry| entry.manager.clone())
}

/// Whether the desired image has a new tag and the old digest, as `shop:2@sha256:ab` after `shop:1@sha256:ab`. The
/// digest wins over the tag, so the old image would go on running.
fn keeps_old_digest(drift: &Drift, checked: &Checked) -> bool {
    let is_pinned = |value: &Value| value.text().contains("sha256:");
    let mut inputs = drift.inputs.iter().filter_map(|input| input.get(&checked.resource));
    !drift.inputs.is_empty() && drift.difference.desired.as_ref().is_some_and(is_pinned) && !inputs.any(is_pinned)
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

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
                (
                    saved(DEPLOYMENT).write(CONTROLLER, IMAGE, "mine"),
                    "InPlace if named: OtherWriter",
                ),
                (
                    saved(DEPLOYMENT).write("", "spec.replicas", "0"),
                    "InPlace if named: WriterUnknown",
                ),
                (
                    saved(DEPLOYMENT).write(PERSON, ENV, "[{name: A}]").write(
                        CONTROLLER,
                        &format!("{ENV}[name=A].value"),
                        "b",
                    ),
                    "InPlace if named: OtherWriter",
                ),
                (
                    saved(SERVICE).write(PERSON, "metadata.labels.cost-centre", "a"),
                    "InPlace if named: Minor",
                ),
                (
                    World::with(SECRET)
                        .profile("learnedFrom", "[shop]")
                        .write(PERSON, "data.key", "eA=="),
                    "InPlace if named: SecretData",
                ),
                (saved(CONFIG_MAP).write(PERSON, "data.mode", "~"), "InPlace"),
                (
                    saved(CONFIG_MAP)
                        .write(CONTROLLER, "data.mode", "~")
                        .write(CONTROLLER, "data.done", "a"),
                    "InPlace if named: WriterUnknown",
                ),
                (World::with(DEPLOYMENT).write(CONTROLLER, IMAGE, "mine"), "InPlace"),
                (
                    inexact().write(CONTROLLER, IMAGE, "mine"),
                    "InPlace if named: OtherWriter",
                ),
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
        let half_ready = "{observedGeneration: 9, replicas: 2, updatedReplicas: 2, readyReplicas: 1}";
        let from_two_fields = World::with(DEPLOYMENT)
            .profile("learnedFrom", "[shop]")
            .want(IMAGE, "'${spec.repository}:${spec.tag}'");
        let claim = World::new().resource("spec.storage", "2Gi").child(CLAIM);
        table(
            fixes,
            [
                (upgraded(one()), "InPlace"),
                (
                    upgraded(one()).resource("status.phase", "ApplyingChanges"),
                    "InPlace if named: OperatorNotIdle",
                ),
                (
                    upgraded(one()).resource("status.phase", "Quiesce"),
                    "InPlace if named: StatusUnclear",
                ),
                (
                    upgraded(one()).resource("status", "{phase: Ready, health: yellow}"),
                    "InPlace if named: StatusUnclear",
                ),
                (
                    upgraded(one()).resource("status", "{url: a}"),
                    "InPlace if named: StatusSilent",
                ),
                (
                    upgraded(one()).schema("Site", "{properties: {status: {properties: {phase: {}}}}}"),
                    "InPlace if named: StatusSilent",
                ),
                (upgraded(one()).resource("status", "{phase: Ready}"), "InPlace"),
                (
                    upgraded(one()).set("status", half_ready),
                    "InPlace if named: OwnRolloutUnfinished",
                ),
                (
                    upgraded(one()).set("spec.updateStrategy.rollingUpdate.partition", "1"),
                    "InPlace if named: Partitioned",
                ),
                (
                    upgraded(one())
                        .child(&workload("StatefulSet").replace("shop:1.0", "db:7"))
                        .set("status", half_ready),
                    "InPlace if named: RolloutUnfinished",
                ),
                (
                    from_two_fields.resource("spec", "{repository: store, tag: 2.0.0}"),
                    "InPlace if named: SeveralFields",
                ),
                (
                    upgraded(two()).write(OPERATOR, IMAGE, "shop:2.0"),
                    "InPlace if named: StagedRollout",
                ),
                (
                    upgraded(two()),
                    "InPlace if named: SeveralWorkloads; InPlace if named: SeveralWorkloads",
                ),
                (
                    upgraded(one()).resource("spec.web.image", "shop:1.0"),
                    "InPlace if named: UncertainTie",
                ),
                (
                    pinned.saved().resource("spec.version", "'1.0.2'"),
                    "InPlace if named: OldDigest",
                ),
                (
                    claim.saved().resource("spec.storage", "8Gi"),
                    "InPlace if named: ClaimGrows",
                ),
            ],
        );
    }

    #[test]
    fn a_guess_is_written_only_as_one_whole_value_of_the_spec() {
        let guessed = |spec: &str, child: &str, field: &str| {
            World::new()
                .child(child)
                .write_resource(PERSON, "spec", spec)
                .confirm(field)
        };
        let with_args = DEPLOYMENT.replace("image:", "args: [serve, -v], image:");
        let with_flag = DEPLOYMENT.replace("image:", "args: [--log-level=info], image:");
        table(
            fixes,
            [
                (
                    guessed("{image: 'shop:2.0'}", DEPLOYMENT, IMAGE),
                    "InPlace if named: Guess",
                ),
                (guessed("{version: '1.1'}", DEPLOYMENT, IMAGE), "GuessNotWhole"),
                (guessed("{args: [debug]}", &with_args, ARGS), "GuessNotWhole"),
                (
                    guessed("{config: {logLevel: debug}}", &with_flag, &format!("{ARGS}[0]")),
                    "GuessNotWhole",
                ),
            ],
        );
    }

    #[test]
    fn no_write_loses_a_value_that_the_source_lacks() {
        let users = |more: &str| format!("[{{user: a, password: sesame}}{more}]");
        let with_users = World::with(WIDGET).write(OPERATOR, "spec.users", &users(""));
        let with_password = World::new()
            .child(DEPLOYMENT)
            .write(OPERATOR, ENV, "[{name: DB_PASSWORD, value: sesame}]");
        let learned = with_users
            .profile("learnedFrom", "[shop]")
            .key("partial", "true")
            .want("spec.users", "[{user: a}]");
        table(
            fixes,
            [
                (
                    World::new()
                        .child(WIDGET)
                        .write(OPERATOR, "spec.users", &users(""))
                        .saved()
                        .write(PERSON, "spec.users", &users(", {user: b}")),
                    "ValueWithheld",
                ),
                (
                    learned.write(PERSON, "spec.users", &users(", {user: b}")),
                    "ValueWithheld",
                ),
                (with_password.saved().write(PERSON, ENV, "~"), "ValueWithheld"),
            ],
        );
    }
}
