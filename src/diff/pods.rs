//! Compares a workload's pods with its desired template, where no controller would replace the pods that differ.
//!
//! Admission may change a pod without leaving a trace in its managedFields, so a difference counts only if the pod can
//! have been made from an earlier template.

use derive_more::Display;
use jiff::Timestamp;
use serde_json::Value;

use super::admission::Admitted;
use super::compared::{Compared, Pods, in_template};
use super::newer;
use super::subject::Subject;
use super::walk::{AtomicLists, Sides, Walk};
use crate::children::operator::Operator;
use crate::children::writers::{Role, Writers};
use crate::expected::difference::{Difference, Mismatch};
use crate::expected::excuse::Significance;
use crate::object::unread::{Unchecked, Unread};
use crate::object::{Explanation, Id, Json, Object, Path};
use crate::schema::workload::{self, Rollout};
use crate::schema::{Shape, additions, builtin, normal, progress};

#[derive(Debug, Display)]
#[display("its controller has not yet seen its spec")]
struct ControllerIsBehind;

impl Explanation for ControllerIsBehind {}

/// What a workload's template asks of a pod.
pub(crate) struct PodTemplate {
    as_written: Value,
    pub with_defaults: Value,
}

impl PodTemplate {
    pub(crate) fn of(workload: &Value) -> Self {
        let shape = builtin::named("Pod");
        let as_written = normal::as_written(&shape, normal::content(&workload["spec"]["template"]));
        Self {
            with_defaults: normal::with_defaults(&shape, &as_written),
            as_written,
        }
    }

    /// A pod as it is compared with this template.
    pub(crate) fn comparable(&self, pod: &Value) -> Value {
        let id = Id::new("v1", "Pod", "", "");
        let shape = builtin::named("Pod");
        additions::strip(
            &id,
            &shape,
            normal::live_with_defaults(&shape, pod),
            &self.with_defaults,
        )
    }
}

pub(super) fn compare(subject: &Subject, child: &Compared) -> Pods {
    if let Some(blocked) = blocked_rollout(subject, child) {
        return blocked;
    }
    let mut pods = Pods::default();
    let keeps_old_pods = |workload: &Value| workload::rollout(workload) == Some(Rollout::Never);
    if child.fields.drift.is_empty() && child.live.as_ref().is_some_and(|live| !keeps_old_pods(live)) {
        return pods;
    }
    let target = child.target();
    if workload::rollout(&target).is_none() || (child.live.is_some() && !keeps_old_pods(&target)) {
        return pods;
    }
    let Some(selector) = workload::pod_selector(child.live.as_deref().unwrap_or(&target)) else {
        return pods;
    };
    match subject
        .context
        .store
        .select("v1", "Pod", &child.id().namespace, &selector)
    {
        Ok(all) => pods.all = all,
        Err(why) if child.live.as_ref().is_some_and(may_have_stale_pods) => {
            pods.unchecked = Some(unchecked(child, why))
        }
        Err(_) => {}
    }
    pods.all.retain(|pod| {
        let is_member = child
            .live
            .as_ref()
            .map_or(pod.controller().is_none(), |live| pod.is_owned_by(live));
        is_member && !pod.is_terminating() && !pod.is_finished_pod()
    });

    if !keeps_old_pods(&target) {
        return pods;
    }
    if workload::labels_pods_by_revision(child.id()) {
        compare_by_revision(child, &mut pods);
        return pods;
    }
    let comparer = PodComparer {
        subject,
        child,
        template: PodTemplate::of(&target),
        pods: &pods.all,
    };
    let differences = pods
        .all
        .iter()
        .map(|pod| (pod.name().to_owned(), comparer.differences(pod)));
    pods.outdated = differences.filter(|(_, differences)| !differences.is_empty()).collect();
    pods
}

/// The pods of a StatefulSet whose template is right, and whose rollout waits for a broken pod of an earlier template.
fn blocked_rollout(subject: &Subject, child: &Compared) -> Option<Pods> {
    let live = child
        .live
        .as_ref()
        .filter(|live| progress::may_be_blocked(live) && !child.has_template_drifted(&Path::default()))?;
    let mut all = subject
        .context
        .store
        .select("v1", "Pod", live.namespace(), &workload::pod_selector(live)?)
        .ok()?;
    all.retain(|pod| pod.is_owned_by(live));
    let (pod, _) = progress::blocking_pod(live, &all)?;
    let outdated = [(pod.name().to_owned(), Vec::new())].into();
    Some(Pods {
        all,
        outdated,
        is_blocking: true,
        ..Pods::default()
    })
}

fn unchecked(child: &Compared, why: Unread) -> Unchecked {
    Unchecked::described(format!("the pods of {}", child.id()), why)
}

fn may_have_stale_pods(live: &Object) -> bool {
    !live.is_first_generation() && live["status"]["replicas"].int() + live["status"]["currentNumberScheduled"].int() > 0
}

fn compare_by_revision(child: &Compared, pods: &mut Pods) {
    let Some(live) = &child.live else { return };
    let will_change = child.has_template_drifted(&Path::default());
    if !will_change && !pods.all.is_empty() && !workload::is_observed(live) {
        pods.unchecked = Some(unchecked(child, Unread::failed(ControllerIsBehind)));
        pods.awaits_controller = true;
        return;
    }
    let old = pods
        .all
        .iter()
        .filter(|pod| will_change || workload::is_current(live, pod) == Some(false));
    pods.outdated = old.map(|pod| (pod.name().to_owned(), Vec::new())).collect();
}

struct PodComparer<'a> {
    subject: &'a Subject<'a>,
    child: &'a Compared,
    template: PodTemplate,
    pods: &'a [Object],
}

impl PodComparer<'_> {
    fn differences(&self, pod: &Object) -> Vec<Difference> {
        let shape = builtin::named("Pod");
        let content = self.template.comparable(pod);
        let PodTemplate {
            as_written,
            with_defaults,
        } = &self.template;
        if *with_defaults == content {
            return Vec::new();
        }
        let owner = self
            .child
            .live
            .clone()
            .unwrap_or_else(|| Object::named(self.child.id()));
        let creator = Operator::find(pod, &owner, as_written);
        let writers = Writers::new(pod, &content, &shape, creator.as_ref(), self.subject.context.people);
        let sides = Sides {
            as_written: Some(as_written),
            with_defaults: Some(with_defaults),
            live: Some(&content),
        };
        let mut found = Walk {
            writers: &writers,
            atomic_lists: AtomicLists::Whole,
        }
        .differences(&shape, sides);
        found.retain(|difference| {
            !self.may_be_default(&shape, difference)
                && !self.is_accepted(difference)
                && self.counts(pod, difference, &writers)
        });
        found
    }

    fn may_be_default(&self, shape: &Shape, difference: &Difference) -> bool {
        newer::is_only_in_unknown_fields(shape, difference)
            || (newer::may_be_new_default(shape, difference, self.subject.rules.catalog)
                && !self.child.has_template_drifted(&difference.path))
    }

    /// What is ignored in the template is ignored in its pods too.
    fn is_accepted(&self, difference: &Difference) -> bool {
        let id = self.child.id();
        let rules = &self.subject.rules;
        let path = in_template(&difference.path);
        self.child
            .fields
            .ignored
            .iter()
            .any(|ignored| ignored.significance > Significance::Immaterial && ignored.path.overlaps(&path))
            || rules.covering(id, &path, &[self.child.live_json()]).is_some()
            || rules.covering_inputs(&self.child.inputs_at(&path)).is_some()
            || self
                .subject
                .context
                .rewrites
                .explains(&Admitted::PodOf(id.clone()), difference)
    }

    /// Whether this difference is a reason to replace the pod.
    fn counts(&self, pod: &Object, difference: &Difference, writers: &Writers) -> bool {
        let path = &difference.path;
        let is_extra = difference.mismatch == Mismatch::Extra;
        let writer = if is_extra {
            writers.responsible(path)
        } else {
            writers.latest(path)
        };
        match writer.map(|writer| writer.role) {
            Some(Role::Controller) => false,
            // A label or an annotation that someone put on a pod is no reason to replace it.
            Some(Role::Person) => path.is_under("spec"),
            // What admission adds has no owner.
            None if is_extra => false,
            Some(Role::Operator) | None => match &self.child.live {
                Some(workload) if !self.child.has_template_drifted(path) => {
                    self.is_from_old_template(workload, pod, difference)
                }
                _ => true,
            },
        }
    }

    fn is_from_old_template(&self, workload: &Object, pod: &Object, difference: &Difference) -> bool {
        let path = &difference.path;
        let is_whole_extra = difference.mismatch == Mismatch::Extra
            && builtin::named("Pod").owned_part(path) == *path
            && path.get(&self.template.with_defaults).is_none();
        if is_whole_extra {
            return may_predate(workload, pod, None);
        }
        // If a pod made from the present template has the same value, then admission sets that value.
        let written = last_written(workload, &in_template(path));
        !self.pods.iter().any(|other| {
            !may_predate(workload, other, written)
                && path.get(&self.template.comparable(other)) == difference.live.as_ref()
        })
    }
}

/// The latest time at which the template's field can have been written, if managedFields records a time.
fn last_written(workload: &Object, path: &Path) -> Option<Timestamp> {
    workload
        .managed_fields()
        .iter()
        .filter(|entry| entry.owns(path, workload))
        .filter_map(|entry| entry.time)
        .max()
}

/// Whether the pod can be older than the template's present value.
fn may_predate(workload: &Object, pod: &Object, written: Option<Timestamp>) -> bool {
    if workload.is_first_generation() {
        pod.created() < workload.created()
    } else {
        written.is_none() || pod.created() <= written
    }
}
