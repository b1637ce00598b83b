//! Decides whether a difference is drift: first by who wrote it, and then by asking the source for an excuse.

use std::fmt;
use std::time::Duration;

use derive_more::Display;
use jiff::Timestamp;

use super::subject::Context;
use super::{harmless, newer};
use crate::children::writers::{Role, Writer};
use crate::convention::people;
use crate::convention::people::{is_kubernetes, is_restore_tool, is_shared_name, is_stamp};
use crate::convention::reworked;
use crate::expected::child::{ExpectedChild, Extent};
use crate::expected::difference::Mismatch;
use crate::expected::excuse::{Case, Excuse, Significance};
use crate::expected::rival;
use crate::expected::trust::Trust;
use crate::object::managed_fields::Entry;
use crate::object::selector::Selector;
use crate::object::unread::Unread;
use crate::object::withheld::HIDDEN;
use crate::object::withheld::MASK;
use crate::object::withheld::{Withheld, may_stand_for};
use crate::object::{Explanation, Id, Json, Object, Path, Reason, time};
use crate::schema::Shape;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DriftKind {
    Changed,
    /// A person added it.
    Added,
    /// The operator wrote it, and it is no longer desired.
    Leftover,
    /// A person wrote it, and no desired value is known.
    Edited,
}

/// Why a field has drifted, as far as the evidence goes and no further.
#[derive(Clone, Debug, Display)]
pub(crate) enum Cause {
    /// The operator wrote the live value, and the resource now asks for another.
    #[display("the operator did not follow")]
    NotFollowed,
    /// The operator wrote the live value, and the desired one depends on no spec field.
    #[display("the operator wrote something other than the {_0} says")]
    OperatorDiffers(&'static str),
    #[display("changed by {_0}")]
    ChangedByHand(HandWrite),
    #[display("added by {_0}")]
    AddedByHand(HandWrite),
    #[display("written by {_0}")]
    WrittenByHand(HandWrite),
    #[display("changed by {_0}")]
    ChangedByController(String),
    #[display("added by {_0}")]
    AddedByUnknown(String),
    #[display("removed, or never written")]
    Absent,
    #[display("the order matters here, and a reorder records no writer")]
    Reordered,
    #[display("no writer is recorded")]
    Unattributed,
}

impl Explanation for Cause {}

/// managedFields has a time for each manager, not for each field.
#[derive(Clone, Debug)]
pub(crate) struct HandWrite {
    manager: String,
    last_wrote: Option<Duration>,
}

impl HandWrite {
    pub(crate) fn new(entry: &Entry, now: Timestamp) -> Self {
        Self { manager: entry.manager.clone(), last_wrote: entry.time.map(|then| time::since(then, now)) }
    }
}

impl fmt::Display for HandWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.last_wrote {
            Some(age) => write!(f, "{}, which last wrote {} ago", self.manager, time::brief(age)),
            None => f.write_str(&self.manager),
        }
    }
}

/// Why a difference is not drift, whichever source gave the desired value.
#[derive(Clone, Debug, Display)]
pub(crate) enum NotDrift {
    #[display("scaled by {_0}")]
    ScaledByController(String),
    #[display("scaled by HorizontalPodAutoscaler {_0}")]
    Autoscaled(String),
    #[display("resized by {_0}")]
    ResizedByController(String),
    #[display("left by the tool that restored it")]
    RestoreMark,
    #[display("the server leaves out such a value")]
    ZeroOmitted,
    #[display("only the digest differs, and the operator looks that up")]
    OtherDigest,
    #[display("a placeholder for a value that the operator generates")]
    GeneratedSecret,
    #[display("a placeholder that {_0} fills")]
    PlaceholderFilled(String),
    #[display("{_0} only appended to it")]
    Appended(String),
    #[display("a stamp or a record that its writer leaves")]
    KubectlStamp,
    #[display("the {_0} describes only part of this object")]
    NotDescribed(&'static str),
    #[display("it may be a default; the kind's schema is not known")]
    PossibleDefault,
    #[display("it may be a default; the field is newer than this release of kubectl-drift")]
    NewerField,
    #[display("empty, and written by the operator")]
    EmptyStruct,
    #[display("added by {_0}")]
    AddedByController(String),
    #[display("no writer is recorded, as for what admission adds")]
    AddedByAdmission,
    #[display("not desired, but without managedFields its writer is unknown")]
    WriterUnknown,
    #[display("the files withhold its value")]
    Withheld,
    #[display("admission rewrites the desired value to this one")]
    RewrittenByAdmission,
}

impl Explanation for NotDrift {}

/// Why a difference may not be drift, and what would settle that.
#[derive(Clone, Debug, Display)]
pub(crate) enum Doubt {
    #[display("it is not known whether {_0} is a person's tool; if it is, add --person {_0}")]
    PersonOrController(String),
    #[display("an autoscaler may have done this, and autoscalers cannot be listed")]
    AutoscalersUnread,
    #[display("it may have been kubectl scale, or a controller that puts idle workloads to sleep")]
    ScaledToZero,
    #[display("the child may take its value from {_0}, which it matches; a written profile would settle that")]
    OtherField(Path),
    #[display("it may be a default of this Kubernetes, which is newer than this release of kubectl-drift")]
    NewerKubernetes,
    #[display("a person made this object, and may have meant the operator to use it as it is")]
    MadeByPerson,
}

impl Explanation for Doubt {}

pub(crate) enum Judgement {
    Drift(DriftKind, Cause),
    Suspected(DriftKind, Cause, Reason),
    Ignored(Significance, Reason),
}

fn routine(reason: NotDrift) -> Judgement {
    Judgement::Ignored(Significance::Routine, reason.into())
}

/// `child` is the description that the desired value comes from.
pub(crate) fn judge(case: &Case, child: &ExpectedChild, context: &Context) -> Judgement {
    let judgement = allow_for_newer_kubernetes(by_writer(case, child, context), case, context);
    let (Judgement::Drift(kind, cause) | Judgement::Suspected(kind, cause, _)) = &judgement else { return judgement };
    if context.store.is_from_files()
        && is_withheld_in_files(case)
        && (case.role() != Some(Role::Person) || !is_masked_by_snapshot(case))
    {
        return Judgement::Ignored(Significance::ValueWithheld, NotDrift::Withheld.into());
    }
    match (child.provenance.excuses.difference(case).or_else(|| doubt_about_tie(case, child)), case.writer) {
        (Some(Excuse::Suspected(doubt)), _) => Judgement::Suspected(*kind, cause.clone(), doubt),
        (Some(Excuse::NotDrift(significance, reason)), _) => Judgement::Ignored(significance, reason),
        (Some(Excuse::ValueUnknown), Some(writer)) => edited(writer, context),
        (Some(Excuse::ValueUnknown), None) | (None, _) => judgement,
    }
}

fn allow_for_newer_kubernetes(judgement: Judgement, case: &Case, context: &Context) -> Judgement {
    let Judgement::Drift(kind, cause) = judgement else { return judgement };
    let is_by_person = case.role() == Some(Role::Person);
    let is_unknown = newer::is_only_in_unknown_fields(case.shape, case.difference);
    if is_unknown && !is_by_person && !(case.difference.mismatch == Mismatch::Extra && case.depends_on_spec()) {
        Judgement::Ignored(Significance::Notable, NotDrift::NewerField.into())
    } else if is_unknown
        || (kind == DriftKind::Leftover
            && newer::may_be_new_default(case.shape, case.difference, &context.store.catalog))
    {
        Judgement::Suspected(kind, cause, Doubt::NewerKubernetes.into())
    } else {
        Judgement::Drift(kind, cause)
    }
}

/// What holds for any value that was tied to a spec field by inference.
fn doubt_about_tie(case: &Case, child: &ExpectedChild) -> Option<Excuse> {
    if child.trust.from_spec > Trust::Inferred || !case.depends_on_spec() || !case.is_operators_doing() {
        return None;
    }
    let live = case.difference.live.as_ref()?;
    let names_digest =
        case.inputs.iter().filter_map(|input| input.get(case.resource)).any(|value| value.text().contains("sha256:"));
    if !names_digest
        && reworked::differ_only_in_digest(live.text(), case.difference.desired.as_ref().unwrap_or_default().text())
    {
        return Some(Excuse::routine(NotDrift::OtherDigest));
    }
    rival::better_rival(case.resource, case.inputs, case.live, live)
        .map(|field| Excuse::Suspected(Doubt::OtherField(field).into()))
}

/// A snapshot masks only what is secret, so a person's write there is worth reporting though its value is not known.
fn is_masked_by_snapshot(case: &Case) -> bool {
    let live = case.difference.live.as_ref().unwrap_or_default();
    let placeholders =
        live.scalars().into_iter().map(Json::text).filter(|text| case.live.withheld().is_placeholder(text));
    placeholders.into_iter().all(|text| text.contains(MASK) && !text.contains(HIDDEN))
}

/// Whether the live value is a placeholder, or the desired one was made from a resource with withheld values and holds
/// one.
fn is_withheld_in_files(case: &Case) -> bool {
    let live = case.difference.live.as_ref().unwrap_or_default();
    let desired = case.difference.desired.as_ref().unwrap_or_default();
    // What is left of a text from which only a password was taken can still show a difference.
    // Another tool's redaction may have taken anything.
    let is_told_apart = case.live.withheld().is_placeholder(live.text())
        && live.text().contains(MASK)
        && !live.text().contains(HIDDEN)
        && desired.is_string()
        && !desired.text().contains(MASK)
        && !may_stand_for(live.text(), desired);
    (case.live.withheld().affects(live) && !is_told_apart)
        || (!case.resource.withheld().is_empty() && !Withheld::wherever_masked(desired).is_empty())
}

fn by_writer(case: &Case, child: &ExpectedChild, context: &Context) -> Judgement {
    if let Some(judgement) = scaled_automatically(case, context) {
        return judgement;
    }
    if let Some(reason) = is_harmless(case) {
        return routine(reason);
    }
    if is_generated_secret(case) {
        return routine(NotDrift::GeneratedSecret);
    }
    match case.difference.mismatch {
        Mismatch::Order => Judgement::Drift(DriftKind::Changed, Cause::Reordered),
        Mismatch::Extra => extra_field(case, child, context),
        Mismatch::Value => other_value(case, child, context),
    }
}

fn edited(writer: Writer, context: &Context) -> Judgement {
    Judgement::Drift(DriftKind::Edited, Cause::WrittenByHand(HandWrite::new(writer.entry, context.now)))
}

fn operator_cause(case: &Case, child: &ExpectedChild) -> Cause {
    if case.depends_on_spec() { Cause::NotFollowed } else { Cause::OperatorDiffers(child.provenance.noun) }
}

fn is_harmless(case: &Case) -> Option<NotDrift> {
    let difference = case.difference;
    let has_no_table = matches!(case.shape, Shape::Unknown) && !case.live.id().is_custom();
    match case.writer {
        Some(Writer { entry, role: Role::Controller }) if entry.subresource == "resize" => {
            Some(NotDrift::ResizedByController(entry.manager.clone()))
        }
        Some(Writer { entry, .. })
            if is_restore_tool(&entry.manager)
                && difference.mismatch == Mismatch::Extra
                && difference.path.is_under("metadata") =>
        {
            Some(NotDrift::RestoreMark)
        }
        _ if has_no_table
            && difference.live.is_none()
            && difference.desired.as_ref().is_some_and(harmless::is_zero) =>
        {
            Some(NotDrift::ZeroOmitted)
        }
        _ => None,
    }
}

fn is_replicas(case: &Case) -> bool {
    case.difference.path == Path::dotted("spec.replicas")
}

/// As where a profile gives `data: {password: ""}` for a password that the operator makes up.
fn is_generated_secret(case: &Case) -> bool {
    let difference = case.difference;
    case.live.id().is(&["Secret"])
        && difference.path.is_under("data")
        && difference.desired.as_ref().is_some_and(Json::is_blank)
        && difference.live.is_some()
        && !case.depends_on_spec()
        && case.role() != Some(Role::Person)
}

fn scaled_automatically(case: &Case, context: &Context) -> Option<Judgement> {
    // A custom kind may keep its replicas anywhere, but only they can be written through the scale subresource.
    let scaler =
        case.writer.filter(|writer| writer.entry.subresource == "scale").map(|writer| writer.entry.manager.clone());
    if matches!(case.role(), Some(Role::Person | Role::Operator)) || (scaler.is_none() && !is_replicas(case)) {
        return None;
    }
    if let Some(manager) = &scaler
        && (is_kubernetes(manager) || people::is_autoscaler(manager))
    {
        return Some(routine(NotDrift::ScaledByController(manager.clone())));
    }
    let cause =
        case.writer.map_or(Cause::Unattributed, |writer| Cause::ChangedByController(writer.entry.manager.clone()));
    let doubt = match (autoscaler_of(case.live.id(), context), scaler) {
        (Ok(Some(name)), _) => return Some(routine(NotDrift::Autoscaled(name))),
        (_, Some(manager)) => Doubt::PersonOrController(manager),
        (Err(_), None) if !context.store.is_from_files() => Doubt::AutoscalersUnread,
        (_, None) => return None,
    };
    Some(Judgement::Suspected(DriftKind::Changed, cause, doubt.into()))
}

/// The name of the HorizontalPodAutoscaler that targets this object.
pub(crate) fn autoscaler_of(id: &Id, context: &Context) -> Result<Option<String>, Unread> {
    let scalers =
        context.store.select("autoscaling/v2", "HorizontalPodAutoscaler", &id.namespace, &Selector::default())?;
    let targets_it = |scaler: &&Object| {
        let target = &scaler["spec"]["scaleTargetRef"];
        target["kind"] == id.kind && target["name"] == id.name
    };
    Ok(scalers.iter().find(targets_it).map(|scaler| scaler.name().into()))
}

/// The desired object gives a value, and the live one has another or none.
fn other_value(case: &Case, child: &ExpectedChild, context: &Context) -> Judgement {
    let difference = case.difference;
    let cause = match case.writer {
        _ if case.is_operators_doing() => operator_cause(case, child),
        Some(Writer { entry, role: Role::Controller }) => {
            let manager = entry.manager.clone();
            let desired = difference.desired.as_ref().unwrap_or_default();
            // As where a CA injector fills `caBundle: ""`.
            if desired.is_blank() {
                return routine(NotDrift::PlaceholderFilled(manager));
            }
            if harmless::is_appended_to(
                case.shape.at(&difference.path),
                desired,
                difference.live.as_ref().unwrap_or_default(),
            ) {
                if !is_suspect(case, &manager) {
                    return routine(NotDrift::Appended(manager));
                }
                return Judgement::Suspected(
                    DriftKind::Changed,
                    Cause::ChangedByController(manager.clone()),
                    Doubt::PersonOrController(manager).into(),
                );
            }
            Cause::ChangedByController(manager)
        }
        Some(writer) => Cause::ChangedByHand(HandWrite::new(writer.entry, context.now)),
        None if difference.live.is_none() => Cause::Absent,
        None => Cause::Unattributed,
    };
    Judgement::Drift(DriftKind::Changed, cause)
}

/// Whether an addition by this manager, which is neither a known person's nor the operator's, deserves a look.
/// Controllers routinely add labels, data and pull secrets. What changes a spec or grants a right is another matter.
fn is_suspect(case: &Case, manager: &str) -> bool {
    let path = &case.difference.path;
    let matters =
        path.is_under("spec") || case.live.id().group() == "rbac.authorization.k8s.io" || is_shared_name(manager);
    matters && !path.is_under("metadata") && !is_kubernetes(manager) && !manager.starts_with("clusterrole-aggregation")
}

/// The live object has what the desired one lacks.
fn extra_field(case: &Case, child: &ExpectedChild, context: &Context) -> Judgement {
    let difference = case.difference;
    // Scaling to zero leaves the field with no owner.
    if is_replicas(case) && case.writer.is_none() && case.writers.are_recorded() {
        if child.extent == Extent::Whole {
            return Judgement::Drift(DriftKind::Changed, Cause::Unattributed);
        }
        if case.live["spec"]["replicas"] == 0 {
            return Judgement::Suspected(DriftKind::Edited, Cause::Unattributed, Doubt::ScaledToZero.into());
        }
    }
    if is_stamp(difference.path.last_field()) {
        return routine(NotDrift::KubectlStamp);
    }
    if let Some(writer @ Writer { role: Role::Person, .. }) = case.writer {
        let may_have_replaced_something =
            child.extent != Extent::Whole && !case.depends_on_spec() && !difference.extends_desired;
        if may_have_replaced_something {
            return edited(writer, context);
        }
        return Judgement::Drift(DriftKind::Added, Cause::AddedByHand(HandWrite::new(writer.entry, context.now)));
    }
    if let Some(Writer { entry, role: Role::Controller }) = case.writer
        && is_suspect(case, &entry.manager)
    {
        let doubt = Doubt::PersonOrController(entry.manager.clone()).into();
        return Judgement::Suspected(DriftKind::Added, Cause::AddedByUnknown(entry.manager.clone()), doubt);
    }
    if child.extent == Extent::SomeFields && !case.depends_on_spec() {
        return routine(NotDrift::NotDescribed(child.provenance.noun));
    }
    match case.writer {
        Some(Writer { role: Role::Operator, .. }) => extra_by_operator(case, child),
        Some(writer) => routine(NotDrift::AddedByController(writer.entry.manager.clone())),
        None if case.writers.are_recorded() => routine(NotDrift::AddedByAdmission),
        None => Judgement::Ignored(Significance::WriterUnknown, NotDrift::WriterUnknown.into()),
    }
}

fn extra_by_operator(case: &Case, child: &ExpectedChild) -> Judgement {
    if matches!(case.shape, Shape::Unknown) && !case.depends_on_spec() {
        return Judgement::Ignored(Significance::Notable, NotDrift::PossibleDefault.into());
    }
    // A Go client writes `resources: {}` into a custom resource without meaning anything by it.
    let is_empty_struct = case.difference.live.as_ref().is_some_and(|live| live.is_object() && live.is_blank());
    if is_empty_struct && case.shape.type_name().is_empty() {
        return routine(NotDrift::EmptyStruct);
    }
    Judgement::Drift(DriftKind::Leftover, operator_cause(case, child))
}
