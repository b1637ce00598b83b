//! An operator that is holding a change back does so for a reason. So the operator's values are overwritten only when
//! the operator is seen to be idle.

use super::fix::Risk;
use crate::check::checked::Checked;
use crate::convention::activity::Activity;
use crate::diff::compared::{Compared, Drift};
use crate::object::path::Path;
use crate::schema::progress::{self, Progress};
use crate::schema::workload;

/// What shows that the operator is at work or stuck. A status that says nothing shows neither.
pub(super) fn sign_of_work(drift: &Drift, child: &Compared, checked: &Checked) -> Option<Risk> {
    match &checked.activity {
        Activity::Unwell(health) => return Some(Risk::OperatorNotIdle(*health)),
        Activity::Unclear(path) => return Some(Risk::StatusUnclear(path.clone())),
        Activity::Idle | Activity::Silent => {}
    }
    // The two rollout checks come last, since the repair's own earlier writes may have started those rollouts.
    refused_update(child, checked)
        .or_else(|| own_rollout(child))
        .or_else(|| other_rollout(child, checked))
        .or_else(|| staged_rollout(drift, child, checked))
}

/// Why the repair needs `--only`, though nothing shows that the operator is at work.
pub(super) fn lack_of_evidence(drift: &Drift, child: &Compared, checked: &Checked) -> Option<Risk> {
    if checked.activity == Activity::Silent {
        return Some(Risk::StatusSilent);
    }
    let mut others = sharing_inputs(drift, child, checked).filter(|other| runs_pods(child) && runs_pods(other));
    let other = others.find(|other| has_same_drift(other, drift))?;
    Some(Risk::SeveralWorkloads(other.id().within(checked.resource.namespace())))
}

/// An operator stops at the first write that the server refuses, so all its other work waits behind that write.
fn refused_update(child: &Compared, checked: &Checked) -> Option<Risk> {
    for other in &checked.children {
        let suspected = other.fields.suspected.iter().map(|(drift, _)| drift);
        // What has drifted in the child itself is repaired in the same write.
        let proven = other.fields.drift.iter().filter(|_| other.id() != child.id());
        let mut from_spec = suspected.chain(proven).filter(|drift| !drift.inputs.is_empty());
        if let Some(drift) =
            from_spec.find(|drift| !other.id().is(&["Pod"]) && other.is_immutable(&drift.difference.path))
        {
            return Some(Risk::OperatorStuck(
                other.id().within(checked.resource.namespace()),
                drift.difference.path.clone(),
            ));
        }
    }
    None
}

/// The risk that the child's own rollout is unfinished or partitioned.
/// A workload with no ready pod has none to lose, so its unfinished rollout is no risk.
fn own_rollout(child: &Compared) -> Option<Risk> {
    let live = child.live.as_ref().filter(|live| workload::rollout(live).is_some())?;
    if workload::partition(live) > 0 {
        return Some(Risk::Partitioned);
    }
    matches!(progress::of(live), Progress::UnderWay | Progress::Stuck).then_some(Risk::OwnRolloutUnfinished)
}

pub(super) fn other_rollout(child: &Compared, checked: &Checked) -> Option<Risk> {
    let mut others = checked.workloads.iter().filter(|other| other.id() != child.id());
    let other = others.find(|other| progress::of(other) != Progress::Finished)?;
    Some(Risk::RolloutUnfinished(other.id().clone()))
}

fn staged_rollout(drift: &Drift, child: &Compared, checked: &Checked) -> Option<Risk> {
    let mut others = sharing_inputs(drift, child, checked);
    others
        .find(|other| !has_same_drift(other, drift))
        .map(|other| Risk::StagedRollout(other.id().clone()))
}

/// The other live children that take one of the spec fields behind this drift.
fn sharing_inputs<'a>(
    drift: &'a Drift,
    child: &'a Compared,
    checked: &'a Checked,
) -> impl Iterator<Item = &'a Compared> {
    checked.children.iter().filter(move |other| {
        other.undescribed().is_none()
            && other.id() != child.id()
            && other.live.is_some()
            && shares_input(&other.expected.inputs_at(&Path::default()), drift)
    })
}

fn has_same_drift(other: &Compared, drift: &Drift) -> bool {
    other
        .fields
        .reported()
        .any(|theirs| shares_input(&theirs.inputs, drift))
}

fn shares_input(inputs: &[Path], drift: &Drift) -> bool {
    inputs
        .iter()
        .any(|input| drift.inputs.iter().any(|own| own.overlaps(input)))
}

/// Any custom resource is assumed to run pods.
fn runs_pods(child: &Compared) -> bool {
    workload::rollout(child.live_json()).is_some() || child.id().is_custom()
}
