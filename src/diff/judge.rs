//! Decides whether a difference is drift: first by who wrote it, and then by asking the source for an excuse.

use std::fmt;
use std::time::Duration;

use derive_more::Display;
use jiff::Timestamp;
use serde_json::Value;

use super::subject::Context;
use crate::children::writers::{Role, Writer};
use crate::expected::child::{ExpectedChild, Extent};
use crate::expected::difference::Mismatch;
use crate::expected::excuse::{Case, Excuse, Significance};
use crate::object::managed_fields::Entry;
use crate::object::people::STAMPS;
use crate::object::selector::Selector;
use crate::object::withheld::Withheld;
use crate::object::{Explanation, Json, Object, Path, Reason, time};
use crate::schema::{ListKind, Shape, equality, normal};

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
    #[display("the operator wrote something other than the profile says")]
    OperatorDiffers,
    #[display("changed by {_0}")]
    ChangedByHand(HandWrite),
    #[display("added by {_0}")]
    AddedByHand(HandWrite),
    #[display("written by {_0}")]
    WrittenByHand(HandWrite),
    #[display("changed by {_0}")]
    ChangedByController(String),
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
    #[display("a placeholder for a value that the operator generates")]
    GeneratedSecret,
    #[display("a placeholder that {_0} fills")]
    PlaceholderFilled(String),
    #[display("{_0} only appended to it")]
    Appended(String),
    #[display("a stamp that kubectl leaves")]
    KubectlStamp,
    #[display("the {_0} describes only part of this object")]
    NotDescribed(&'static str),
    #[display("it may be a default; the kind's schema is not known")]
    PossibleDefault,
    #[display("empty, and written by the operator")]
    EmptyStruct,
    #[display("added by {_0}")]
    AddedByController(String),
    #[display("no writer is recorded, as for what admission adds")]
    AddedByAdmission,
    #[display("not desired, but without managedFields its writer is unknown")]
    WriterUnknown,
    #[display("the snapshot withholds its value")]
    Withheld,
    #[display("admission rewrites the desired value to this one")]
    RewrittenByAdmission,
}

impl Explanation for NotDrift {}

pub(crate) enum Judgement {
    Drift(DriftKind, Cause),
    Ignored(Significance, Reason),
}

fn routine(reason: NotDrift) -> Judgement {
    Judgement::Ignored(Significance::Routine, reason.into())
}

/// `child` is the description that the desired value comes from.
pub(crate) fn judge(case: &Case, child: &ExpectedChild, context: &Context) -> Judgement {
    let judgement = by_writer(case, child, context);
    if matches!(judgement, Judgement::Ignored(..)) {
        return judgement;
    }
    if context.store.is_from_files() && is_withheld_in_files(case, child) && case.role() != Some(Role::Person) {
        return Judgement::Ignored(Significance::ValueWithheld, NotDrift::Withheld.into());
    }
    match (child.provenance.excuses.difference(case), case.writer) {
        (Some(Excuse::NotDrift(significance, reason)), _) => Judgement::Ignored(significance, reason),
        (Some(Excuse::ValueUnknown), Some(writer)) => edited(writer, context),
        (Some(Excuse::ValueUnknown), None) | (None, _) => judgement,
    }
}

/// Whether either side is a placeholder. A desired value that was made from a resource with withheld values may hold
/// one.
fn is_withheld_in_files(case: &Case, child: &ExpectedChild) -> bool {
    let live = case.difference.live.as_ref().unwrap_or_default();
    let desired = case.difference.desired.as_ref().unwrap_or_default();
    case.live.withheld().affects(live)
        || child.trust.withheld.affects(desired)
        || (!case.resource.withheld().is_empty() && !Withheld::wherever_masked(desired).is_empty())
}

fn by_writer(case: &Case, child: &ExpectedChild, context: &Context) -> Judgement {
    if let Some(reason) = scaled_automatically(case, context) {
        return routine(reason);
    }
    if is_generated_secret(case) {
        return routine(NotDrift::GeneratedSecret);
    }
    match case.difference.mismatch {
        Mismatch::Order => Judgement::Drift(DriftKind::Changed, Cause::Reordered),
        Mismatch::Extra => extra_field(case, child, context),
        Mismatch::Value => other_value(case, context),
    }
}

fn edited(writer: Writer, context: &Context) -> Judgement {
    Judgement::Drift(DriftKind::Edited, Cause::WrittenByHand(HandWrite::new(writer.entry, context.now)))
}

fn operator_cause(case: &Case) -> Cause {
    if case.depends_on_spec() { Cause::NotFollowed } else { Cause::OperatorDiffers }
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

fn scaled_automatically(case: &Case, context: &Context) -> Option<NotDrift> {
    // A custom kind may keep its replicas anywhere, but only they can be written through the scale subresource.
    match case.writer {
        Some(Writer { role: Role::Person | Role::Operator, .. }) => return None,
        Some(Writer { entry, .. }) if entry.subresource == "scale" => {
            return Some(NotDrift::ScaledByController(entry.manager.clone()));
        }
        _ if !is_replicas(case) => return None,
        _ => {}
    }
    let id = case.live.id();
    let scalers =
        context.store.select("autoscaling/v2", "HorizontalPodAutoscaler", &id.namespace, &Selector::default()).ok()?;
    let targets_it = |scaler: &&Object| {
        let target = &scaler["spec"]["scaleTargetRef"];
        target["kind"] == id.kind && target["name"] == id.name
    };
    scalers.iter().find(targets_it).map(|scaler| NotDrift::Autoscaled(scaler.name().into()))
}

/// The desired object gives a value, and the live one has another or none.
fn other_value(case: &Case, context: &Context) -> Judgement {
    let difference = case.difference;
    let cause = match case.writer {
        _ if case.is_operators_doing() => operator_cause(case),
        Some(Writer { entry, role: Role::Controller }) => {
            let manager = entry.manager.clone();
            let desired = difference.desired.as_ref().unwrap_or_default();
            // As where a CA injector fills `caBundle: ""`.
            if desired.is_blank() {
                return routine(NotDrift::PlaceholderFilled(manager));
            }
            if is_appended_to(case.shape.at(&difference.path), desired, difference.live.as_ref().unwrap_or_default()) {
                return routine(NotDrift::Appended(manager));
            }
            Cause::ChangedByController(manager)
        }
        Some(writer) => Cause::ChangedByHand(HandWrite::new(writer.entry, context.now)),
        None if difference.live.is_none() => Cause::Absent,
        None => Cause::Unattributed,
    };
    Judgement::Drift(DriftKind::Changed, cause)
}

/// The live object has what the desired one lacks.
fn extra_field(case: &Case, child: &ExpectedChild, context: &Context) -> Judgement {
    let difference = case.difference;
    // Scaling to zero leaves the field with no owner.
    if is_replicas(case) && case.writer.is_none() && child.extent == Extent::Whole && case.writers.are_recorded() {
        return Judgement::Drift(DriftKind::Changed, Cause::Unattributed);
    }
    if STAMPS.contains(&difference.path.last_field()) {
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
    if child.extent == Extent::SomeFields && !case.depends_on_spec() {
        return routine(NotDrift::NotDescribed(child.provenance.noun));
    }
    match case.writer {
        Some(Writer { role: Role::Operator, .. }) => extra_by_operator(case),
        Some(writer) => routine(NotDrift::AddedByController(writer.entry.manager.clone())),
        None if case.writers.are_recorded() => routine(NotDrift::AddedByAdmission),
        None => Judgement::Ignored(Significance::WriterUnknown, NotDrift::WriterUnknown.into()),
    }
}

fn extra_by_operator(case: &Case) -> Judgement {
    if matches!(case.shape, Shape::Unknown) && !case.depends_on_spec() {
        return Judgement::Ignored(Significance::Notable, NotDrift::PossibleDefault.into());
    }
    // A Go client writes `resources: {}` into a custom resource without meaning anything by it.
    let is_empty_struct = case.difference.live.as_ref().is_some_and(|live| live.is_object() && live.is_blank());
    if is_empty_struct && case.shape.type_name().is_empty() {
        return routine(NotDrift::EmptyStruct);
    }
    Judgement::Drift(DriftKind::Leftover, operator_cause(case))
}

/// Whether the live list is the desired one and more. Among words only what comes last leaves the rest as it was:
/// `[app, --debug]` extends `[app]`, and `[wrapper, app]` does not.
fn is_appended_to(shape: &Shape, desired: &Value, live: &Value) -> bool {
    let with_defaults = normal::with_defaults(shape, desired);
    let (wanted, live) = (with_defaults.items(), live.items());
    if !desired.is_array() || live.len() <= wanted.len() {
        return false;
    }
    match shape.list_kind() {
        ListKind::Atomic { ordered: true } if !wanted.iter().all(Value::is_object) => live.starts_with(wanted),
        ListKind::Atomic { ordered: true } => {
            let mut rest = live.iter();
            wanted.iter().all(|item| rest.any(|other| equality::same(shape.item(), item, other)))
        }
        _ => equality::surplus(shape, wanted, live).is_empty(),
    }
}
