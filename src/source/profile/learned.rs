//! What a profile with `learnedFrom` excuses. It may have tied a value to the wrong field, or taken a computed value
//! for a constant, so it reports nothing against the operator where that could be the explanation.

use derive_more::Display;
use serde_json::Value;

use super::inexact::operator_may_know_better;
use crate::children::writers::Role;
use crate::convention::{names, reworked, spec_edits, switches};
use crate::expected::difference::Mismatch;
use crate::expected::excuse::{Case, Excuse, Excuses, Significance};
use crate::object::{Explanation, Id, Json, Object, Path, Reason, Segment};
use crate::schema::validate;

#[derive(Debug, Display)]
enum LearnedDoubt {
    #[display("the spec fields that it depends on are not set or not enabled")]
    ChildNotAskedFor,
    #[display("the profile was learned from another resource, and this one may not need it")]
    OneSample,
    #[display("the server chose it")]
    ChosenByServer,
    #[display("the operator built it from this very spec, so the profile has inferred wrongly")]
    SpecNeverChanged,
    #[display("the part of the spec that it depends on is not enabled")]
    SectionDisabled,
    #[display("the spec field that it depends on is not set")]
    FieldUnset,
    #[display("the spec's value does not suit the field, so the operator must rework it")]
    UnsuitableValue,
    #[display("the operator may have a default of its own for an unset field")]
    OperatorDefault,
    #[display("the operator has taken the spec's value, and added to it")]
    ValueExtended,
    #[display("the list has other items than the one that was learned")]
    OtherItems,
    #[display(
        "the resource has other children of this kind, which may stand in its place; learn from this resource too"
    )]
    MayHaveOtherName,
    #[display(
        "the profile was learned from one other resource, and this one may not need it; learn from this resource too"
    )]
    MayBeOptional,
    #[display("it was there when the profile was learned, but the operator may leave it out for this spec")]
    KeyMayBeOptional,
}

impl Explanation for LearnedDoubt {}

/// How the resources that the profile was learned from relate to the resource being checked.
#[derive(Clone, Copy, Debug, PartialEq)]
enum LearnedFrom {
    /// One other resource, whose children may have parts that this resource's children rightly lack.
    OneOther,
    SeveralOthers,
    IncludeThis,
}

#[derive(Debug)]
pub(crate) struct LearnedExcuses {
    samples: LearnedFrom,
    /// Whether the child exists whatever the spec leaves out. That holds for a workload, and for most children that
    /// have the resource's own name.
    is_essential: bool,
    data_keys: Vec<Path>,
}

impl Excuses for LearnedExcuses {
    fn difference(&self, case: &Case) -> Option<Excuse> {
        if case.depends_on_spec() {
            self.for_inferred_value(case)
        } else {
            self.for_constant(case)
        }
    }

    /// For string lists such as `args`, compares only the items that come from the spec, and keeps the operator's
    /// others.
    fn expect_instead(&self, case: &Case) -> Option<Value> {
        let path = &case.difference.path;
        let live = case.difference.live.as_ref()?.as_array()?;
        let desired = case.difference.desired.as_ref()?.as_array()?;
        let is_written_out = case.origin.nearest(path).expression.is_none();
        if case.role() != Some(Role::Operator) || !is_written_out || !desired.iter().all(Value::is_string) {
            return None;
        }
        let mut target = live.clone();
        for (index, word) in desired.iter().enumerate() {
            if !live.contains(word)
                && case
                    .origin
                    .nearest(&path.join(Segment::Index(index)))
                    .is_given_by_input()
            {
                place_word(&mut target, desired, index, live.len());
            }
        }
        Some(target.into())
    }

    /// Excuses a missing child if the spec uses none of its inputs. Example: a metrics Service that was learned from
    /// `spec.metrics.port`, for a resource with no `spec.metrics`.
    fn absence(&self, resource: &Object, inputs: &[Path]) -> Option<Reason> {
        let inputs: Vec<&Path> = inputs.iter().filter(|input| input.is_under("spec")).collect();
        let are_all_unused = inputs
            .iter()
            .all(|input| is_input_unused(input, resource, self.is_essential));
        (!inputs.is_empty() && are_all_unused).then(|| LearnedDoubt::ChildNotAskedFor.into())
    }

    fn doubt_about_absence(&self, child: &Id, others: &[&Id]) -> Option<Reason> {
        // A member that was replaced has the next number, as `db-4` after `db-2`.
        let is_replaced = others.iter().any(|other| names::is_same_series(child, other))
            && child.is(&["Pod", "PersistentVolumeClaim"]);
        if is_replaced || (self.samples != LearnedFrom::IncludeThis && !others.is_empty()) {
            return Some(LearnedDoubt::MayHaveOtherName.into());
        }
        // Operators make these kinds only for some sizes and settings. A disruption budget, for example, needs several
        // replicas.
        let is_optional = child.is(&[
            "PodDisruptionBudget",
            "HorizontalPodAutoscaler",
            "Ingress",
            "NetworkPolicy",
        ]) || child.is_custom();
        (self.samples == LearnedFrom::OneOther && is_optional).then(|| LearnedDoubt::MayBeOptional.into())
    }
}

fn is_input_unused(input: &Path, resource: &Object, is_essential: bool) -> bool {
    let lacks_section = input.0.len() > 2 && input.prefix(2).get(resource).is_none();
    switches::is_below_switched_off(input, resource) || (lacks_section && !is_essential)
}

impl LearnedExcuses {
    pub(crate) fn new(
        learned_from: &super::samples::Samples,
        resource: &Object,
        child: &Id,
        object: &Value,
        data_keys: &[Path],
    ) -> Self {
        let samples = if learned_from.include(resource) {
            LearnedFrom::IncludeThis
        } else if learned_from.names.len() > 1 {
            LearnedFrom::SeveralOthers
        } else {
            LearnedFrom::OneOther
        };
        let is_essential = child.name == resource.name() || object["spec"]["template"].is_object();
        Self {
            samples,
            is_essential,
            data_keys: data_keys.to_vec(),
        }
    }

    fn for_constant(&self, case: &Case) -> Option<Excuse> {
        let is_removed = case.difference.live.is_none() && !case.is_operators_doing();
        if is_removed && self.samples == LearnedFrom::OneOther {
            return Some(Excuse::routine(LearnedDoubt::OneSample));
        }
        if case.difference.live.is_none() && self.data_keys.iter().any(|key| key.starts_with(&case.difference.path)) {
            return Some(Excuse::suspected(LearnedDoubt::KeyMayBeOptional));
        }
        // A field may have no owner, as with a claim's `volumeName`, or a default that admission fills in.
        let is_unowned =
            case.writers.are_recorded() && case.writer.is_none() && case.difference.path.last_field() != "replicas";
        if case.difference.mismatch == Mismatch::Value && is_unowned && !is_removed {
            return Some(Excuse::routine(LearnedDoubt::ChosenByServer));
        }
        operator_may_know_better(case).map(Excuse::routine)
    }

    fn for_inferred_value(&self, case: &Case) -> Option<Excuse> {
        let is_new_field = case.difference.mismatch == Mismatch::Extra && !case.difference.extends_desired;
        match (case.role(), self.doubt(case)) {
            (Some(Role::Person), doubt) if doubt.is_some() || is_new_field => Some(Excuse::ValueUnknown),
            // The value may come from a spec field that was removed, and the operator may have left it on the child.
            (_, Some(doubt))
                if spec_edits::has_been_edited(case.resource) && !matches!(doubt, LearnedDoubt::ValueExtended) =>
            {
                Some(Excuse::not_drift(Significance::ValueDoubtful, doubt))
            }
            (_, Some(doubt)) => Some(Excuse::routine(doubt)),
            (Some(Role::Person | Role::Controller), None) => None,
            (Some(Role::Operator) | None, None) => {
                is_spec_as_built(case).then(|| Excuse::routine(LearnedDoubt::SpecNeverChanged))
            }
        }
    }

    /// Why the inferred value may not be what the operator would make.
    fn doubt(&self, case: &Case) -> Option<LearnedDoubt> {
        let difference = case.difference;
        let node = case.origin.nearest(&difference.path);
        let is_written_out = node.expression.is_none();
        let is_other_resource = self.samples != LearnedFrom::IncludeThis;

        if case
            .inputs
            .iter()
            .any(|input| switches::is_below_switched_off(input, case.resource))
        {
            return Some(LearnedDoubt::SectionDisabled);
        }
        let is_unset = !node.is_given_by_input() || case.inputs.iter().all(|input| input.get(case.resource).is_none());
        if difference.mismatch == Mismatch::Value && is_unset {
            return Some(LearnedDoubt::FieldUnset);
        }
        // For example, `spec.memory` is `large`, and the child's field takes a quantity.
        let shape = case.shape.at(&difference.path);
        if difference
            .desired
            .as_ref()
            .is_some_and(|desired| !validate::faults(shape, desired).is_empty())
        {
            return Some(LearnedDoubt::UnsuitableValue);
        }
        let is_left_over = difference.mismatch == Mismatch::Extra && difference.counterpart.is_none();
        if is_left_over && case.role() != Some(Role::Person) && is_other_resource {
            return Some(LearnedDoubt::OperatorDefault);
        }
        if difference.live.is_none() && is_written_out && self.samples == LearnedFrom::OneOther {
            return Some(LearnedDoubt::OneSample);
        }
        if is_other_resource && is_extended_by_operator(case) {
            return Some(LearnedDoubt::ValueExtended);
        }
        let lengths = count_of_maps(difference.live.as_ref()).zip(count_of_maps(difference.desired.as_ref()));
        (is_written_out && lengths.is_some_and(|(live, desired)| live != desired)).then_some(LearnedDoubt::OtherItems)
    }
}

fn count_of_maps(list: Option<&Value>) -> Option<usize> {
    let items = list?.as_array()?;
    items.iter().all(Value::is_object).then_some(items.len())
}

/// Whether the operator's text contains the value of each input, with something added: `15.2.1-ubi9` for the version
/// `15.2.1`. A version that only starts or ends alike, such as `15.2.10` or `15.2.1.3`, does not count.
fn is_extended_by_operator(case: &Case) -> bool {
    let live = case.difference.live.as_ref().map_or("", Json::text);
    let is_held = |input: &Path| {
        input
            .get(case.resource)
            .is_some_and(|value| reworked::holds_whole(live, value.text()))
    };
    case.role() == Some(Role::Operator) && case.inputs.iter().all(is_held)
}

/// Whether nobody can have changed the spec, in which case the operator cannot have failed to follow it.
///
/// `spec.image` in an `image` and `spec.replicas` in `replicas` are ties too plain to be wrong, so they count even
/// then, as for a resource that was restored over the children of its earlier self.
fn is_spec_as_built(case: &Case) -> bool {
    let field = case.difference.path.last_field();
    let is_plain_copy = ["image", "replicas"].contains(&field)
        && case.difference.mismatch == Mismatch::Value
        && case
            .inputs
            .iter()
            .all(|input| input.last_field().to_lowercase().ends_with(field));
    !spec_edits::has_been_edited(case.resource)
        && !is_plain_copy
        && case.inputs.iter().all(|input| input.is_under("spec"))
}

/// `--level` of `--level=warn`.
fn flag_of(word: &Value) -> Option<&str> {
    word.text().split_once('=').map(|(flag, _)| flag)
}

/// Puts a desired word into `target`: over the same flag with another value, or else after the word that precedes it.
fn place_word(target: &mut Vec<Value>, desired: &[Value], index: usize, live_length: usize) {
    let word = &desired[index];
    let is_replaceable = |old: &Value| !desired.contains(old);
    if let Some(flag) = flag_of(word)
        && let Some(old) = target
            .iter_mut()
            .find(|old| is_replaceable(old) && flag_of(old) == Some(flag))
    {
        *old = word.clone();
        return;
    }
    let place = match index.checked_sub(1) {
        Some(previous) => target.iter().position(|old| *old == desired[previous]).map(|at| at + 1),
        None => Some(0),
    };
    let Some(at) = place else { return };
    if live_length < desired.len() {
        target.insert(at, word.clone());
    } else if flag_of(word).is_none() && target.get(at).is_some_and(is_replaceable) {
        target[at] = word.clone();
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    fn learned(from: &str) -> World {
        World::with(DEPLOYMENT).profile("learnedFrom", from)
    }

    #[test]
    fn a_tie_that_may_be_wrong_gives_no_finding_against_the_operator() {
        let own = || learned("[shop]");
        let priority = "spec.template.spec.priorityClassName";
        let tolerations = "spec.template.spec.tolerations";
        let in_section = |world: World| {
            world
                .resource("spec.web", "{enabled: false, image: 'shop:2.0'}")
                .want(IMAGE, "'${spec.web.image}'")
        };
        let listed = own()
            .resource("spec.key", "a")
            .want(tolerations, "[{key: '${spec.key}'}]");
        table(
            judged,
            [
                (own().tie(IMAGE, "image", "shop:2.0"), "Changed: NotFollowed"),
                (
                    own()
                        .tie(IMAGE, "image", "shop:2.0")
                        .resource("metadata.generation", "1"),
                    "Changed: NotFollowed",
                ),
                (
                    own()
                        .tie(priority, "class", "high")
                        .resource("metadata.generation", "1"),
                    "SpecNeverChanged",
                ),
                (in_section(own()), "SectionDisabled; ReachesNoChild"),
                (
                    own().want(IMAGE, "\"${spec.?image.orValue('shop:2.0')}\""),
                    "FieldUnset",
                ),
                (own().tie("spec.replicas", "size", "large"), "UnsuitableValue"),
                (
                    learned("[a, b]")
                        .write(OPERATOR, priority, "high")
                        .tie(priority, "class", "~"),
                    "OperatorDefault",
                ),
                (
                    learned("[a, b]")
                        .tie(IMAGE, "image", "shop:1.0")
                        .write(OPERATOR, IMAGE, "shop:1.0-ubi"),
                    "ValueExtended",
                ),
                (
                    learned("[a, b]")
                        .tie(IMAGE, "image", "shop:1.0")
                        .write(OPERATOR, IMAGE, "shop:1.0.3"),
                    "Changed: NotFollowed",
                ),
                (
                    listed.write(OPERATOR, tolerations, "[{key: b}, {key: c}]"),
                    "OtherItems",
                ),
                (
                    in_section(own()).write(PERSON, IMAGE, "mine"),
                    "Edited: WrittenByHand; ReachesNoChild",
                ),
            ],
        );
    }

    #[test]
    fn a_constant_may_be_particular_to_its_sample() {
        table(
            judged,
            [
                (learned("[other]").write(PERSON, IMAGE, "~"), "OneSample"),
                (learned("[shop]").write(PERSON, IMAGE, "~"), "Changed: Absent"),
                (learned("[shop]").write("", IMAGE, "shop:2.0"), "ChosenByServer"),
            ],
        );
    }

    #[test]
    fn a_key_whose_value_was_left_out_is_missed_when_it_goes() {
        let written = |child: &str| World::with(child).key("dataKeys", "[app.conf]");
        let learned = |from: &str| written(CONFIG_MAP).profile("learnedFrom", from);
        table(
            |world| format!("{} | {} | {}", judged(world), fixes(world), state(world)),
            [
                (learned("[shop]"), "Changed? KeyMayBeOptional |  | Unverified"),
                (
                    learned("[shop]").write(OPERATOR, "data['app.conf']", "any"),
                    "NotDescribed |  | InSync",
                ),
                (
                    learned("[shop]").write(PERSON, "data", "~"),
                    "Changed: Absent; Changed? KeyMayBeOptional | InPlace | Drifted",
                ),
                (learned("[other]"), "OneSample |  | InSync"),
                (written(CONFIG_MAP), "Changed: Absent | ValueWithheld | Drifted"),
                (written(SECRET), "Changed: Absent | ValueWithheld | Drifted"),
                (
                    written(CONFIG_MAP).write(PERSON, "data", "~"),
                    "Changed: Absent; Changed: Absent | ValueWithheld; InPlace | Drifted",
                ),
                (
                    written(CONFIG_MAP).deleted(),
                    "Missing: DoesNotExist | PartlyDescribed | Drifted",
                ),
            ],
        );
    }

    #[test]
    fn what_a_person_made_in_a_childs_place_is_suspect_unless_the_spec_names_it() {
        let replaced = |value: &str| {
            let learned = World::with(CONFIG_MAP)
                .profile("learnedFrom", "[shop]")
                .profile("manager", OPERATOR);
            learned.deleted().object(PERSON, &CONFIG_MAP.replace("fast", value))
        };
        table(
            suspicions,
            [
                (replaced("slow"), "Changed? MadeByPerson"),
                (replaced("fast, mine: more"), ""),
                (replaced("slow").resource("spec.configName", "shop"), ""),
            ],
        );
        assert_eq!(
            dismissed(&replaced("slow").resource("spec.configName", "shop")),
            "Supplied"
        );
    }

    #[test]
    fn another_resource_may_rightly_lack_a_child() {
        let missing = |child: &str, from: &str| World::with(child).profile("learnedFrom", from).deleted();
        table(
            judged,
            [
                (missing(SERVICE, "[other]"), "Missing: DoesNotExist"),
                (
                    missing(SERVICE, "[other]").child(&SERVICE.replace("name: shop", "name: shop-web")),
                    "Missing? MayHaveOtherName; Missing? MayNeverHaveExisted",
                ),
                (missing(WIDGET, "[other]"), "Missing? MayBeOptional"),
                (missing(WIDGET, "[elsewhere/shop]"), "Missing? MayBeOptional"),
                (missing(WIDGET, "[shop/shop]"), "Missing: DoesNotExist"),
            ],
        );
    }

    #[test]
    fn a_child_of_a_section_that_is_off_need_not_exist() {
        let metrics = World::with(SERVICE)
            .profile("learnedFrom", "[shop]")
            .want("spec.ports[0].port", "'${spec.metrics.port}'")
            .deleted();
        table(
            findings,
            [(
                metrics.clone().resource("spec.metrics", "{port: 80}"),
                "Missing: DoesNotExist",
            )],
        );
        table(
            ignored,
            [(
                metrics.resource("spec.metrics", "{enabled: false, port: 80}"),
                "ChildNotAskedFor; ReachesNoChild",
            )],
        );
    }

    #[test]
    fn of_a_list_of_words_only_those_from_the_spec_are_compared() {
        let args = |level: &str| {
            learned("[shop]")
                .resource("spec.level", level)
                .want(ARGS, "['--level=${spec.level}']")
                .write(OPERATOR, ARGS, "[--new, --level=warn]")
        };
        assert_eq!(
            [judged(&args("warn")), dismissed(&args("warn"))],
            ["", "OnlyUnsurePart"]
        );
        let repair = args("debug").assess().decisions.remove(0);
        assert_eq!(
            repair.remedy.difference().unwrap().desired,
            Some(yaml("[--new, --level=debug]"))
        );
    }
}
