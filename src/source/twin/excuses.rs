//! A twin is not a finished system, so only some of its differences from a live child are drift.

use std::fmt::Debug;

use derive_more::Display;
use serde_json::Value;

use super::trace;
use crate::children::operator::Operator;
use crate::children::writers::Role;
use crate::convention::people::is_kubernetes;
use crate::convention::{marks, names, roles, spec_edits, vocabulary};
use crate::expected::difference::{Difference, Mismatch};
use crate::expected::excuse::{Case, Excuse, Excuses, Significance};
use crate::expected::explained;
use crate::expected::explained::new_lines;
use crate::expected::origin::Origin;
use crate::files::snapshot::Move;
use crate::object::withheld::{MASK, may_stand_for};
use crate::object::{Explanation, Id, Json, Object, Path, Reason, Segment};
use crate::schema::{equality, normal, pod_spec};
use crate::twin::{inputs, moves, stability};

#[derive(Debug, Display)]
pub(super) enum TwinReason {
    #[display("it is secret, or differs from build to build")]
    Unstable,
    #[display("it may have been made from an earlier spec, and a twin cannot show that")]
    MayBeOutdated,
    #[display("the same items in another order")]
    OtherOrder,
    #[display("the twin has it from its cluster, and not from the operator")]
    FromScratchCluster,
    #[display("the operator adds it whenever it updates such a child")]
    AddedByUpdates,
    #[display("it is state that a running system moves")]
    MovingState,
    #[display("it may be the operator's own note, or may have been taken out of the spec")]
    OwnNoteOrLeftover,
    #[display("it follows the resource's own labels or annotations, which differ in the twin")]
    FollowsOwnMarks,
    #[display(
        "no spec field has this value, so it may be computed, or come from the running system or another release"
    )]
    Untraced,
    #[display("the operator may want it only while it sets a new system up")]
    MayBeForSetUp,
    #[display("another member has taken its place, perhaps after a failure")]
    MayBeReplaced,
    #[display("an operator may keep a budget only while the system is healthy")]
    MayFollowHealth,
    #[display("no pod uses it, so it may be the operator's own state")]
    OwnState,
    #[display("the twin was not finished, and no spec field explains all of this")]
    TwinUnfinished,
    #[display("the sandbox had placeholders for this resource's Secrets, and this may depend on their values")]
    MayComeFromPlaceholder,
    #[display("{_0}")]
    Weak(Weakness),
}

impl Explanation for TwinReason {}

/// Why every difference from a twin is only a suspicion.
#[derive(Clone, Debug, Display)]
pub(super) enum Weakness {
    #[display("the twin was built by {_0}, and this cluster runs another release; build the twin again with that")]
    OtherRelease(String),
    #[display("the operator is at work; look again when it has finished")]
    LiveAtWork,
}

#[derive(Debug)]
pub(super) struct TwinExcuses {
    /// The twin's child, whole. `content` is the part of it that is expected of the live child.
    pub built: Object,
    pub content: Value,
    pub operator: Option<Operator>,
    pub built_for: Object,
    /// Whether the live resource is in good health, or says nothing of that.
    pub is_settled: bool,
    /// The other resources that the operator reads, each with the parts of this child that come from that resource.
    pub related: Vec<(Object, Origin)>,
    /// Whether the twin was built from another spec, which may be the cause of any stable difference.
    pub is_preview: bool,
    pub has_finished: bool,
    pub weakness: Option<Weakness>,
    /// Whether the child is a ConfigMap or a Secret that no pod uses.
    pub is_own_state: bool,
    pub had_placeholders: bool,
    /// Whether a sandbox has seen that the operator was still waiting. What it had not built then is no evidence.
    pub was_waiting: bool,
    pub added_by_updates: Vec<Path>,
    /// What a sandbox has seen to move in this child.
    pub moves: Vec<Move>,
    /// The mutating webhooks that ran in a sandbox.
    pub webhooks: Vec<String>,
}

impl Excuses for TwinExcuses {
    fn expect_instead(&self, case: &Case) -> Option<Value> {
        let Difference { desired, live, .. } = case.difference;
        let instead = stability::with_live_parts(desired.as_ref()?, live.as_ref()?);
        // If only unstable parts differ, `difference` gives the reason why they are not drift.
        (Some(&instead) != desired.as_ref() && !self.is_only_unstable(case)).then_some(instead)
    }

    fn likely_inputs(&self, case: &Case) -> Vec<Path> {
        if matches!(case.role(), Some(Role::Person | Role::Controller)) {
            return Vec::new();
        }
        trace::fields(self.spec_holder(case), case.origin, &self.with_default(case))
    }

    fn proven_inputs(&self, difference: &Difference) -> Vec<Path> {
        moves::explaining(&self.moves, &self.content, difference)
    }

    fn has_passed(&self, configuration: &str, webhook: &str) -> bool {
        self.webhooks.contains(&format!("{configuration}/{webhook}"))
    }

    fn difference(&self, case: &Case) -> Option<Excuse> {
        if case.role() == Some(Role::Person) {
            let is_unknown = matches!(self.weakness, Some(Weakness::OtherRelease(_)))
                || self.may_come_from_placeholder(case)
                || self.is_only_unstable(case)
                || self.was_left_out(case)
                || (case.difference.desired.is_none() && self.is_role(case));
            return is_unknown.then_some(Excuse::ValueUnknown);
        }
        if let Some(excuse) = self.why_not_drift(case) {
            return Some(excuse);
        }
        if self.is_own_state && !case.difference.path.is_under("metadata") {
            return Some(Excuse::routine(TwinReason::OwnState));
        }
        if self.is_preview {
            return None;
        }
        let doubt = if let Some(weakness) = &self.weakness {
            TwinReason::Weak(weakness.clone())
        } else if self.may_come_from_placeholder(case) {
            TwinReason::MayComeFromPlaceholder
        } else if !self.is_from_edit(case) && !is_removed_by_hand(case) {
            TwinReason::Untraced
        } else if self.may_be_unfinished(case) {
            TwinReason::TwinUnfinished
        } else {
            return None;
        };
        Some(Excuse::suspected(doubt))
    }

    fn doubt_about_absence(&self, child: &Id, others: &[&Id]) -> Option<Reason> {
        let own_name = child.name.replace(self.built_for.name(), "");
        let is_member = names::stem(&child.name, &self.built_for).is_some();
        if self.is_preview {
            None
        } else if let Some(weakness) = &self.weakness {
            Some(TwinReason::Weak(weakness.clone()).into())
        } else if self.had_placeholders {
            Some(TwinReason::MayComeFromPlaceholder.into())
        } else if self.is_own_state {
            Some(TwinReason::OwnState.into())
        } else if is_member && others.iter().any(|other| names::is_same_series(child, other)) {
            Some(TwinReason::MayBeReplaced.into())
        } else if !child.is(&["Service"]) && roles::names_set_up(&own_name) {
            Some(TwinReason::MayBeForSetUp.into())
        } else if child.is(&["PodDisruptionBudget"]) && !self.is_settled {
            Some(TwinReason::MayFollowHealth.into())
        } else {
            None
        }
    }
}

/// Whether a person removed the field. A removal records no writer. But if the child's spec has changed, and no
/// controller has written the child since it was created, only a person can have changed it.
fn is_removed_by_hand(case: &Case) -> bool {
    case.difference.live.is_none()
        && case.difference.path.is_under("spec")
        && case.live.generation() > 1
        && case.writers.are_recorded()
        && !case.writers.has_operator_written_after(case.live.created())
        && case
            .writers
            .by(Role::Controller)
            .all(|entry| is_kubernetes(&entry.manager))
}

impl TwinExcuses {
    /// The resource whose spec the twin follows.
    fn spec_holder<'a>(&'a self, case: &'a Case) -> &'a Object {
        if self.is_preview {
            &self.built_for
        } else {
            case.resource
        }
    }

    /// The difference, with a default in the twin taken as the desired value. So `replicas: 3` against the default of 1
    /// is a changed value, and not a leftover field.
    fn with_default(&self, case: &Case) -> Difference {
        let mut difference = case.difference.clone();
        if let (None, Some(default)) = (&difference.desired, difference.path.get(&self.content)) {
            difference.desired = Some(default.clone());
            difference.mismatch = Mismatch::Value;
        }
        difference
    }

    fn is_explained(&self, case: &Case) -> bool {
        self.is_proven(case) || explained::is_explained_by(case.difference, case.inputs, case.resource)
    }

    /// Whether the operator might have written the live value in the twin too, had it finished.
    fn may_be_unfinished(&self, case: &Case) -> bool {
        let path = &case.difference.path;
        let is_data = !path.is_under("spec") && !path.is_under("metadata");
        (self.was_waiting && self.with_default(case).desired.is_none())
            || (!self.has_finished && is_data && !self.is_explained(case))
    }

    fn is_proven(&self, case: &Case) -> bool {
        !self.proven_inputs(case.difference).is_empty()
    }

    /// Nothing shows what an operator has made of a Secret's value, so only what the spec explains is safe.
    fn may_come_from_placeholder(&self, case: &Case) -> bool {
        self.had_placeholders && !self.is_explained(case)
    }

    fn why_not_drift(&self, case: &Case) -> Option<Excuse> {
        let Difference {
            path, live, desired, ..
        } = case.difference;
        let is_secret_data = case.live.id().is(&["Secret"]) && path.is_under("data");
        if self.is_only_unstable(case) || is_secret_data {
            if vocabulary::is_document(path.last_field()) && self.is_spec_newer(case) {
                return Some(Excuse::not_drift(
                    Significance::ValueWithheld,
                    TwinReason::MayBeOutdated,
                ));
            }
            return Some(Excuse::routine(TwinReason::Unstable));
        }
        let reason = if self.was_left_out(case) || self.has_unstable_key(case) {
            TwinReason::Unstable
        } else if live
            .as_ref()
            .zip(desired.as_ref())
            .is_some_and(|(live, desired)| is_reordering(live, desired))
        {
            TwinReason::OtherOrder
        } else if case.writer.is_none() && desired.is_some() && !self.is_written_by_operator(case) {
            TwinReason::FromScratchCluster
        } else if desired.is_none()
            && self
                .added_by_updates
                .iter()
                .any(|added| added.touches(path, &[case.live]))
        {
            TwinReason::AddedByUpdates
        } else if self.follows_own_marks(case) {
            TwinReason::FollowsOwnMarks
        } else if self.is_state(case) {
            let may_be_left_over = is_mark(path) && desired.is_none() && !marks::is_about_state(path.last_field());
            if may_be_left_over && self.resources(case).any(spec_edits::has_been_edited) {
                return Some(Excuse::not_drift(
                    Significance::ValueDoubtful,
                    TwinReason::OwnNoteOrLeftover,
                ));
            }
            TwinReason::MovingState
        } else {
            return None;
        };
        Some(Excuse::routine(reason))
    }

    fn is_only_unstable(&self, case: &Case) -> bool {
        let (Some(desired), Some(live)) = (&case.difference.desired, &case.difference.live) else {
            return false;
        };
        let shape = case.shape.at(&case.difference.path);
        let instead = stability::with_live_parts(desired, live);
        let is_same = equality::same(shape, &normal::with_defaults(shape, &instead), live);
        desired.to_string().contains(MASK) && (is_same || (desired.is_string() && may_stand_for(desired.text(), live)))
    }

    /// Whether the twin's child has a field here that was left out of the expected content, such as a hash among its
    /// annotations.
    fn was_left_out(&self, case: &Case) -> bool {
        let path = &case.difference.path;
        path.is_under("metadata") && path.get(&self.built).is_some() && path.get(&self.content).is_none()
    }

    /// Whether the difference is about a list item with a made-up name, which cannot be paired with the twin's item.
    fn has_unstable_key(&self, case: &Case) -> bool {
        let path = &case.difference.path;
        let Some(Segment::Keyed(keys)) = path.0.last() else {
            return false;
        };
        let items = path.parent().get(&self.content).unwrap_or_default().items();
        items.iter().any(|item| has_masked_key_matching(item, keys))
    }

    /// Whether the operator wrote this field in the twin. A field that admission adds, such as a default storage class,
    /// has no owner.
    fn is_written_by_operator(&self, case: &Case) -> bool {
        let Some(operator) = &self.operator else { return true };
        let owned = case.shape.owned_part(&case.difference.path);
        let mut entries = self
            .built
            .managed_fields()
            .iter()
            .filter(|entry| entry.manager == operator.manager);
        owned.get(&self.built).is_none() || entries.any(|entry| entry.owns(&owned, &self.built))
    }

    fn follows_own_marks(&self, case: &Case) -> bool {
        let path = &case.difference.path;
        let key = case.difference.path.last_field();
        let differs = |place: &str| case.resource["metadata"][place][key] != self.built_for["metadata"][place][key];
        is_mark(path) && (differs("labels") || differs("annotations"))
    }

    fn is_role(&self, case: &Case) -> bool {
        let path = &case.difference.path;
        is_mark(path) && roles::names_role(path.last_field())
    }

    /// Whether the field holds running state: a label or annotation in which the operator keeps track of something, a
    /// list of addresses, or a budget that follows the system's health.
    fn is_state(&self, case: &Case) -> bool {
        let Difference {
            path, live, desired, ..
        } = case.difference;
        let live = live.as_ref().unwrap_or_default();
        let desired = desired.as_ref().unwrap_or_default();
        let key = path.last_field();
        if is_mark(path) {
            // A mark that holds a part of the spec among other text is the operator's record of what it has carried
            // out.
            let is_plain_copy = !desired.text().starts_with(['{', '[']) && self.is_traced(case);
            return (marks::is_about_state(key) || inputs::is_operators_key(key, case.resource.id())) && !is_plain_copy;
        }
        let added = new_lines(live, desired);
        let has_only_more_addresses = path.is_under("data")
            && !added.is_empty()
            && added.iter().all(|line| stability::has_made_up_part(line))
            && new_lines(desired, live).is_empty();
        let is_budget =
            case.live.id().is(&["PodDisruptionBudget"]) && ["minAvailable", "maxUnavailable"].contains(&key);
        has_only_more_addresses || (is_budget && !self.is_preview && !self.is_traced(case) && !self.is_spec_newer(case))
    }

    fn is_traced(&self, case: &Case) -> bool {
        let holder = self.spec_holder(case);
        let related = self.related.iter().map(|(resource, origin)| (resource, origin));
        [(holder, case.origin)]
            .into_iter()
            .chain(related)
            .any(|(resource, origin)| {
                let may_have_changed = self.is_preview || spec_edits::has_been_edited(resource);
                may_have_changed && !trace::fields(resource, origin, &self.with_default(case)).is_empty()
            })
    }

    fn resources<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = &'a Object> {
        self.related.iter().map(|(resource, _)| resource).chain([case.resource])
    }

    /// Whether the spec has changed since the operator last wrote the child.
    fn is_spec_newer(&self, case: &Case) -> bool {
        let edit = self.resources(case).filter_map(spec_edits::last_edit).max();
        edit.is_some() && case.writers.are_recorded() && !case.writers.has_operator_written_after(edit)
    }

    /// Whether a change to the spec is the likely cause of this difference.
    fn is_from_edit(&self, case: &Case) -> bool {
        let Difference {
            path,
            live,
            desired,
            mismatch,
            ..
        } = &self.with_default(case);
        if self.is_traced(case) || self.is_proven(case) {
            return true;
        }
        let live = live.as_ref().unwrap_or_default();
        let desired = desired.as_ref().unwrap_or_default();
        let lines = [
            new_lines(desired, live),
            new_lines(live, desired),
            vec![path.to_string()],
        ]
        .concat();
        if case.role() == Some(Role::Controller) || lines.iter().any(|line| roles::is_for_set_up(line)) {
            return false;
        }
        if *mismatch == Mismatch::Extra && case.role() == Some(Role::Operator) {
            // An operator keeps lists of members in data and in rules, picks one by a selector, and holds rollouts back.
            let holds_state = !(path.is_under("spec") || path.is_under("metadata"))
                || path.is_under("spec.selector")
                || roles::holds_rollout(path.last_field());
            return !holds_state && self.resources(case).any(spec_edits::has_been_edited);
        }
        let is_in_pod = pod_spec::is_in_template(path, case.live);
        is_in_pod && *mismatch == Mismatch::Value && self.is_spec_newer(case)
    }
}

fn has_masked_key_matching(item: &Value, keys: &[(String, String)]) -> bool {
    keys.iter().any(|(key, _)| item[key].text().contains(MASK))
        && keys
            .iter()
            .all(|(key, value)| may_stand_for(&item[key].plain(), &value.as_str().into()))
}

fn is_mark(path: &Path) -> bool {
    ["labels", "annotations"].contains(&path.parent().last_field())
}

/// Whether two lists or texts differ only in order. An operator that iterates over a hash map writes another order each
/// time.
fn is_reordering(live: &Value, desired: &Value) -> bool {
    let count = |value: &Value| value.scalars().len() + value.text().len();
    let is_list = live.is_array() || live.text().contains('\n');
    is_list
        && count(live) == count(desired)
        && new_lines(live, desired).is_empty()
        && new_lines(desired, live).is_empty()
}
