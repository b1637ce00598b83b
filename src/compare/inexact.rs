//! When a source that may be older than the operator, or may have guessed wrong, yields.

use serde_json::Value;

use super::fields::{Difference, Mismatch};
use super::finding::Type;
use super::judge::{Judge, Judgement};
use super::writers::Role;
use crate::desired::{Evidence, Source};
use crate::object::edit::Edit;
use crate::object::ownership::Entry;
use crate::object::withhold::is_withheld;
use crate::object::{Json, Path, Segment};
use crate::schema::{check, diff, normal};

pub const WITHHELD: &str = "the snapshot withholds its value";
const ONE_SAMPLE: &str = "the profile was learned from another resource, and this one may not need it";
pub const BY_OPERATOR: &str = "the operator has changed it since the snapshot";

impl Judge<'_> {
    /// What becomes of a difference that would be drift by who wrote it. `from` are the fields that feed it.
    pub(super) fn temper(
        &self,
        drift: Judgement,
        difference: &Difference,
        from: &[Path],
        is_operators: bool,
    ) -> Judgement {
        let is_masked = || [&difference.live, &difference.desired].into_iter().flatten().any(is_withheld);
        let is_gone = !is_operators && difference.live.is_none();
        let source = self.child.policy.source;
        match source {
            _ if self.context.store.is_closed()
                && is_masked()
                && !matches!(self.writer(difference), Some((_, Role::Person))) =>
            {
                Judgement::Ignored(WITHHELD.into())
            }
            _ if self.child.policy.exact => drift,
            Source::Snapshot => self.since_snapshot(drift, difference, !from.is_empty(), is_operators),
            Source::Learned if !from.is_empty() => self.if_inferred(drift, difference, from),
            _ if !from.is_empty() => drift,
            Source::Learned if is_gone && self.child.policy.evidence == Evidence::Another => {
                Judgement::Expected(ONE_SAMPLE.into())
            }
            Source::Learned
                if difference.mismatch == Mismatch::Value
                    && !is_gone
                    && self.writers.are_recorded()
                    && self.writer(difference).is_none() =>
            {
                Judgement::Expected("the server chose it".into())
            }
            // A record is written anew with each of the operator's writes, so what it has, the operator wants.
            Source::Profile | Source::Learned
                if is_gone && self.writers.has_operator_written_since(self.live.created()) =>
            {
                let reason = "no spec field feeds it, and the operator may have dropped it when it last wrote".into();
                if source == Source::Learned { Judgement::Expected(reason) } else { Judgement::Ignored(reason) }
            }
            _ if is_operators => {
                let older = if source == Source::Record { "the record" } else { "the profile" };
                let reason = format!(
                    "the operator made it so and no spec field feeds it; {older} may be older than the operator"
                );
                let is_usual =
                    source == Source::Learned || (source == Source::Record && difference.mismatch == Mismatch::Extra);
                if is_usual { Judgement::Expected(reason) } else { Judgement::Ignored(reason) }
            }
            _ => drift,
        }
    }

    fn since_snapshot(&self, drift: Judgement, difference: &Difference, is_fed: bool, is_operators: bool) -> Judgement {
        let (earlier, path) = (self.child.earlier.as_deref().unwrap_or_default(), &difference.path);
        let form = |object: &Value| normal::stored(self.shape, object);
        let (then, entries) = (form(earlier), Entry::all(earlier));
        let is_unchanged = diff::same_at(self.shape, path, &then, &form(self.live));
        // A withheld value cannot be compared, but a write to it would show in its writer's entry.
        let is_unwritten = path.get(&then).is_some_and(is_withheld)
            && self.writer(difference).is_some_and(|(entry, role)| role != Role::Person || entries.contains(entry));
        match () {
            () if is_unwritten => Judgement::Expected(WITHHELD.into()),
            () if is_unchanged && !is_fed => Judgement::Expected("it was so in the snapshot".into()),
            () if is_unchanged => drift,
            () if is_operators => Judgement::Ignored(BY_OPERATOR.into()),
            () if difference.live.is_none() && self.writers.has_operator_written_beyond(&entries) => {
                Judgement::Ignored("the operator has written since the snapshot, and may have dropped it".into())
            }
            () => drift,
        }
    }

    fn if_inferred(&self, drift: Judgement, difference: &Difference, from: &[Path]) -> Judgement {
        match (self.writer(difference), self.doubt(difference, from)) {
            (Some((entry, Role::Person)), doubt)
                if doubt.is_some() || (difference.mismatch == Mismatch::Extra && !difference.extends_given) =>
            {
                Judgement::Drift(Type::Edited, self.by_hand("written", entry))
            }
            (Some((_, Role::Person | Role::Controller)), None) => drift,
            (_, Some(doubt)) => Judgement::Expected(doubt.into()),
            _ if self.is_spec_as_built(difference, from) => Judgement::Expected(
                "the operator made it so from this very spec, so the profile has inferred wrongly".into(),
            ),
            _ => drift,
        }
    }

    /// Why the inferred value cannot be what the operator would make.
    fn doubt(&self, difference: &Difference, from: &[Path]) -> Option<&'static str> {
        let (node, shape) = (self.child.origin.nearest(&difference.path).0, self.shape.at(&difference.path));
        let is_unset = !node.is_given_by_input() || from.iter().all(|input| input.get(self.resource).is_none());
        let evidence = self.child.policy.evidence;
        let is_unwanted = difference.mismatch == Mismatch::Extra
            && difference.counterpart.is_none()
            && !matches!(self.writer(difference), Some((_, Role::Person)));
        let lengths = [&difference.live, &difference.desired].map(|side| {
            side.as_ref().and_then(Value::as_array).filter(|items| items.iter().all(Value::is_object)).map(Vec::len)
        });
        match () {
            () if from.iter().any(|input| is_switched_off(input, self.resource)) => {
                Some("the part of the spec that feeds it is not enabled")
            }
            () if difference.mismatch == Mismatch::Value && is_unset => Some("the spec field that feeds it is not set"),
            () if difference.desired.as_ref().is_some_and(|desired| !check::faults(shape, desired).is_empty()) => {
                Some("the spec's value does not suit the field, so the operator must rework it")
            }
            () if is_unwanted && evidence != Evidence::Itself => {
                Some("the operator may have a default of its own for an unset field")
            }
            () if difference.live.is_none() && node.expression.is_none() && evidence == Evidence::Another => {
                Some(ONE_SAMPLE)
            }
            () if evidence != Evidence::Itself && self.is_reworked(difference, from) => {
                Some("the operator has taken the spec's value, and added to it")
            }
            () if matches!(lengths, [Some(live), Some(desired)] if live != desired) && node.expression.is_none() => {
                Some("the list has other items than the one that was learned")
            }
            () => None,
        }
    }

    /// Whether the live text holds each field that feeds it, as `15.2.1.Final` holds the version `15.2.1`.
    fn is_reworked(&self, difference: &Difference, from: &[Path]) -> bool {
        let live = difference.live.as_ref().map_or("", Json::text);
        let goes_on = |rest: &str| {
            rest.starts_with(char::is_alphanumeric)
                || rest.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
        };
        let holds = |value: &str| {
            value.len() > 4
                && live
                    .match_indices(value)
                    .any(|(at, _)| !live[..at].ends_with(char::is_numeric) && !goes_on(&live[at + value.len()..]))
        };
        matches!(self.writer(difference), Some((_, Role::Operator)))
            && from.iter().all(|input| input.get(self.resource).is_some_and(|value| holds(value.text())))
    }

    /// Whether nobody can have changed the spec, in which case the operator cannot have failed to follow it.
    fn is_spec_as_built(&self, difference: &Difference, from: &[Path]) -> bool {
        let spec = Path::dotted("spec");
        let leaf = difference.path.last_field();
        let is_plain = ["image", "replicas"].contains(&leaf)
            && difference.mismatch == Mismatch::Value
            && from.iter().all(|input| input.last_field().to_lowercase().ends_with(leaf));
        self.resource.is_first_generation() && !is_plain && from.iter().all(|input| input.starts_with(&spec))
    }

    /// Of a list of words that the operator wrote, such as arguments, a learned profile answers only for those that
    /// the spec feeds. Returns whether any of those differs.
    pub(super) fn narrow(&self, difference: &mut Difference) -> bool {
        let node = self.child.origin.nearest(&difference.path).0;
        let is_operators = matches!(self.writer(difference), Some((_, Role::Operator)));
        let (Some(Value::Array(live)), Some(Value::Array(desired))) = (&difference.live, &difference.desired) else {
            return true;
        };
        if self.child.policy.source != Source::Learned
            || !is_operators
            || node.expression.is_some()
            || !desired.iter().all(Value::is_string)
        {
            return true;
        }
        let flag = |word: &Value| word.text().split_once('=').map(|(flag, _)| flag.to_owned());
        let mut target = live.clone();
        for (index, word) in desired.iter().enumerate() {
            if live.contains(word)
                || !self.child.origin.nearest(&difference.path.join(Segment::Index(index))).0.is_given_by_input()
            {
                continue;
            }
            let is_free = |at: &usize| target.get(*at).is_some_and(|old| !desired.contains(old));
            let by_flag =
                (0..target.len()).filter(is_free).find(|at| flag(word).is_some() && flag(&target[*at]) == flag(word));
            let after_previous = || {
                index
                    .checked_sub(1)
                    .map_or(Some(0), |previous| Some(target.iter().position(|old| *old == desired[previous])? + 1))
            };
            match (by_flag, after_previous()) {
                (Some(at), _) => target[at] = word.clone(),
                (None, Some(at)) if is_free(&at) && flag(word).is_none() && live.len() >= desired.len() => {
                    target[at] = word.clone()
                }
                (None, Some(at)) if live.len() < desired.len() => target.insert(at, word.clone()),
                _ => {}
            }
        }
        let differs = target != *live;
        difference.edits[0] = Edit::Set(difference.path.clone(), target.clone().into());
        difference.desired = Some(target.into());
        differs
    }
}

/// Whether a map on the way to this field has `enabled: false`.
pub fn is_switched_off(input: &Path, resource: &Value) -> bool {
    !input.last_field().starts_with("enable")
        && (2..=input.0.len())
            .filter_map(|length| input.prefix(length).get(resource))
            .any(|section| section["enabled"] == false || section["enable"] == false)
}
