//! Decides, by who wrote it, whether a difference is drift.

use serde_json::Value;

use super::Context;
use super::fields::{Difference, Mismatch};
use super::finding::{Cause, Type};
use super::writers::{Role, Writers};
use crate::desired::Child;
use crate::object::ownership::Entry;
use crate::object::people::STAMPS;
use crate::object::selector::Selector;
use crate::object::{Json, Path};
use crate::schema::{ListKind, Shape, diff};

/// Such a field may be drift, so its resource cannot be called in sync.
pub const WRITER_UNKNOWN: &str = "not desired, but without managedFields its writer is unknown";

pub enum Judgement {
    Drift(Type, Cause),
    /// Listed in every report.
    Ignored(String),
    /// Listed with `-v`.
    Expected(String),
}

pub struct Judge<'a> {
    pub context: &'a Context<'a>,
    pub resource: &'a Value,
    pub child: &'a Child,
    pub live: &'a Value,
    pub shape: &'a Shape,
    pub writers: &'a Writers<'a>,
}

type Writer<'a> = Option<(&'a Entry, Role)>;

impl Judge<'_> {
    pub fn writer(&self, difference: &Difference) -> Writer<'_> {
        match difference.mismatch {
            Mismatch::Value => {
                let made_counterpart = || {
                    self.writers.keeper(difference.counterpart.as_ref()?).filter(|(_, role)| *role == Role::Operator)
                };
                self.writers.latest(&difference.path).or_else(made_counterpart)
            }
            Mismatch::Extra => self.writers.keeper(&difference.path),
            Mismatch::Order => None,
        }
    }

    /// `from` are the fields of the resource that decide this value.
    pub fn judge(&self, difference: &Difference, from: &[Path]) -> Judgement {
        let is_fed = !from.is_empty();
        let writer = self.writer(difference);
        let is_replicas = difference.path == Path::dotted("spec.replicas");
        // A custom kind may keep its replicas anywhere, but only they can be written through the scale subresource.
        let is_scaled = writer.is_some_and(|(entry, _)| entry.subresource == "scale");
        if (is_replicas || is_scaled)
            && let Some(reason) = self.autoscaled(writer)
        {
            return Judgement::Expected(reason);
        }
        let is_placeholder = difference.path.is_under("data")
            && difference.desired.as_ref().is_some_and(Json::is_blank)
            && difference.live.is_some();
        if self.child.id.is(&["Secret"]) && is_placeholder && !is_fed && !matches!(writer, Some((_, Role::Person))) {
            return Judgement::Expected("a placeholder for a value that the operator generates".into());
        }
        // A removal records no writer, but an object in its first generation is as the operator made it.
        let is_operators = writer
            .map_or(difference.live.is_none() && self.is_as_created(&difference.path), |(_, role)| {
                role == Role::Operator
            });
        let judgement = match difference.mismatch {
            Mismatch::Order => Judgement::Drift(Type::Changed, Cause::Reordered),
            // Scaling to zero leaves the field with no owner.
            Mismatch::Extra
                if is_replicas && writer.is_none() && !self.child.policy.partial && self.writers.are_recorded() =>
            {
                Judgement::Drift(Type::Changed, Cause::Unattributed)
            }
            Mismatch::Extra => self.extra(difference, writer, is_fed),
            Mismatch::Value if is_operators => Judgement::Drift(Type::Changed, operator_cause(is_fed)),
            Mismatch::Value => self.value(difference, writer),
        };
        match judgement {
            Judgement::Drift(..) => self.temper(judgement, difference, from, is_operators),
            other => other,
        }
    }

    fn is_as_created(&self, path: &Path) -> bool {
        self.live.is_first_generation() && !path.is_under("metadata")
    }

    pub(super) fn by_hand(&self, verb: &'static str, entry: &Entry) -> Cause {
        Cause::by_hand(verb, entry, self.context.now)
    }

    fn value(&self, difference: &Difference, writer: Writer) -> Judgement {
        let cause = match writer {
            Some((entry, Role::Controller)) => {
                let (desired, live) =
                    (difference.desired.as_ref().unwrap_or_default(), difference.live.as_ref().unwrap_or_default());
                let shape = self.shape.at(&difference.path);
                let full = crate::schema::normal::full(shape, desired);
                if desired.is_blank() {
                    return Judgement::Expected(format!("a placeholder that {} fills", entry.manager));
                } else if desired.is_array() && is_extension(shape, full.items(), live.items()) {
                    return Judgement::Expected(format!("{} only appended to it", entry.manager));
                }
                Cause::ByController(entry.manager.clone())
            }
            Some((entry, _)) => self.by_hand("changed", entry),
            None if difference.live.is_none() => Cause::Absent,
            None => Cause::Unattributed,
        };
        Judgement::Drift(Type::Changed, cause)
    }

    fn extra(&self, difference: &Difference, writer: Writer, is_fed: bool) -> Judgement {
        match writer {
            _ if STAMPS.contains(&difference.path.last_field()) => {
                Judgement::Expected("a stamp that kubectl leaves".into())
            }
            Some((entry, Role::Person)) if self.child.policy.partial && !is_fed && !difference.extends_given => {
                Judgement::Drift(Type::Edited, self.by_hand("written", entry))
            }
            _ if self.child.policy.partial
                && !is_fed
                && self.child.earlier.is_none()
                && !matches!(writer, Some((_, Role::Person))) =>
            {
                Judgement::Expected("the profile describes only part of this object".into())
            }
            Some((entry, Role::Person)) => Judgement::Drift(Type::Added, self.by_hand("added", entry)),
            Some((_, Role::Operator)) if matches!(self.shape, Shape::Unknown) && !is_fed => {
                Judgement::Ignored("it may be a default; the kind's schema is not known".into())
            }
            // A typed client writes empty structs that it does not mean.
            Some((_, Role::Operator))
                if self.shape.type_name().is_empty()
                    && difference.live.as_ref().is_some_and(|live| live.is_object() && live.is_blank()) =>
            {
                Judgement::Expected("empty, and written by the operator".into())
            }
            Some((_, Role::Operator)) => Judgement::Drift(Type::Leftover, operator_cause(is_fed)),
            Some((entry, Role::Controller)) => Judgement::Expected(format!("added by {}", entry.manager)),
            None if self.writers.are_recorded() => {
                Judgement::Expected("no writer is recorded, as for what admission adds".into())
            }
            None => Judgement::Ignored(WRITER_UNKNOWN.into()),
        }
    }

    fn autoscaled(&self, writer: Writer) -> Option<String> {
        match writer {
            Some((entry, Role::Controller)) if entry.subresource == "scale" => {
                return Some(format!("scaled by {}", entry.manager));
            }
            Some((_, Role::Person | Role::Operator)) => return None,
            _ => {}
        }
        let id = &self.child.id;
        let scalers = self
            .context
            .store
            .select("autoscaling/v2", "HorizontalPodAutoscaler", &id.namespace, &Selector::default())
            .ok()?;
        let targets = |scaler: &&Value| {
            scaler["spec"]["scaleTargetRef"]["kind"] == id.kind && scaler["spec"]["scaleTargetRef"]["name"] == id.name
        };
        scalers.iter().find(targets).map(|scaler| format!("scaled by HorizontalPodAutoscaler {}", scaler.name()))
    }
}

/// Whether `live` is `wanted` and more. Among words such as a command's, only what comes last leaves the rest as it was.
fn is_extension(shape: &Shape, wanted: &[Value], live: &[Value]) -> bool {
    let mut rest = live.iter();
    live.len() > wanted.len()
        && match shape.list_kind() {
            ListKind::Atomic { ordered: true } if !wanted.iter().all(Value::is_object) => live.starts_with(wanted),
            ListKind::Atomic { ordered: true } => {
                wanted.iter().all(|item| rest.any(|other| diff::same(shape.item(), item, other)))
            }
            _ => diff::surplus(shape, wanted, live).is_empty(),
        }
}

fn operator_cause(is_fed: bool) -> Cause {
    if is_fed { Cause::NotFollowed } else { Cause::OperatorDiffers }
}
