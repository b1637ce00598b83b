//! Just before each write, everything is read again. This module says whether the plan still holds, and gives the
//! write.

use std::rc::Rc;

use derive_more::Display;

use super::assessment::{Assessment, Decision, edits_of};
use super::bodies;
use super::policy::{Proposal, decide};
use super::record::Action;
use super::task::{DryRunResult, Task};
use super::write::{Method, NoWrite, Write};
use crate::check::checked::Checked;
use crate::children::operator::Operator;
use crate::convention::people::People;
use crate::diff::compared::Compared;
use crate::expected::hold::Hold;
use crate::expected::limits::ResourceWrite;
use crate::object::managed_fields::OUR_MANAGER;
use crate::object::metadata::Cascade;
use crate::object::unread::Unread;
use crate::object::{Explanation, Id, Object, edit};

#[derive(Debug, Display)]
pub(crate) enum SincePlan {
    #[display("the resource was deleted since the plan was made")]
    ResourceDeleted,
    #[display("the resource's spec has changed since the plan was made")]
    SpecChanged,
    #[display("its status has changed since the plan was made")]
    StatusChanged,

    #[display("it is now held: {_0}")]
    NowHeld(Hold),
    #[display("it has stopped being desired since the plan was made")]
    NoLongerDesired,
    #[display("its desired state has changed since the plan was made")]
    DesiredChanged,
    #[display("it was deleted since the plan was made")]
    Deleted,
    #[display("another object has taken its name since the plan was made")]
    NameTaken,
    #[display("it was replaced since the plan was made")]
    Replaced,
    #[display("it has gone, and the object that now has its name is left alone")]
    GoneAndNameTaken,
    #[display("it has changed since the plan was made")]
    Changed,
    #[display("it is only suspected by now, as when the operator has set to work")]
    OnlySuspected,
}

impl Explanation for SincePlan {}

impl From<SincePlan> for NoWrite {
    fn from(change: SincePlan) -> Self {
        Self::skipped(change)
    }
}

/// The fresh assessment, if it is still of the resource that was planned for.
pub(crate) fn same_resource(planned: &Checked, fresh: Option<Rc<Assessment>>) -> Result<Rc<Assessment>, NoWrite> {
    let fresh = fresh
        .filter(|fresh| fresh.checked.resource.uid() == planned.resource.uid())
        .ok_or(SincePlan::ResourceDeleted)?;
    if fresh.checked.resource["spec"] != planned.resource["spec"] {
        return Err(SincePlan::SpecChanged.into());
    }
    match fresh.checked.hold() {
        Some(hold) => Err(SincePlan::NowHeld(hold.clone()).into()),
        None => Ok(fresh),
    }
}

/// The task's child as it is now, if its desired state is still the one that was planned for.
pub(crate) fn same_child<'a>(task: &Task, planned: &Checked, fresh: &'a Checked) -> Result<&'a Compared, NoWrite> {
    let Some(child) = fresh.child(&task.step.object) else {
        return Err(why_unread(fresh).map_or(SincePlan::NoLongerDesired.into(), NoWrite::Unreadable));
    };
    if let Some(hold) = child.hold() {
        return Err(SincePlan::NowHeld(hold.clone()).into());
    }
    if planned
        .child(child.id())
        .is_none_or(|then| then.expected.object != child.expected.object)
    {
        return Err(SincePlan::DesiredChanged.into());
    }
    Ok(child)
}

fn why_unread(fresh: &Checked) -> Option<Unread> {
    match (fresh.mistakes.first(), fresh.unchecked.first()) {
        (Some(mistake), _) => Some(Unread::failed(mistake.clone())),
        (None, unchecked) => unchecked.map(|unchecked| unchecked.why.clone()),
    }
}

/// The create, patch or re-create that the plan showed, against the child as it is now. `written` are the children that
/// this run has written already.
pub(crate) fn child_write(
    task: &Task,
    planned: &Checked,
    fresh: &Assessment,
    written: &[Id],
) -> Result<Write, NoWrite> {
    let child = same_child(task, planned, &fresh.checked)?;
    let then = task.live.as_ref().map(Object::uid);
    let now = child.live.as_ref().map(Object::uid);
    if then.is_some() && now.is_none() {
        return Err(SincePlan::Deleted.into());
    }
    if task.returned_in(fresh).is_none() {
        // A finding that has become a mere suspicion has not been repaired.
        if fresh
            .checked
            .verdict
            .suspicions
            .iter()
            .any(|suspicion| task.step.is_about(&suspicion.finding))
        {
            return Err(SincePlan::OnlySuspected.into());
        }
        return Err(NoWrite::Settled(child.live.clone()));
    }
    if then != now {
        return Err(if then.is_none() {
            SincePlan::NameTaken
        } else {
            SincePlan::Replaced
        }
        .into());
    }
    let unchanged = task.unchanged_in(fresh, written);
    if unchanged.len() < task.decisions.len() {
        return Err(SincePlan::Changed.into());
    }
    Ok(match &child.live {
        Some(live) => update(task, child, live, &unchanged),
        None => Write::Create(task.creation(planned)),
    })
}

fn update(task: &Task, child: &Compared, live: &Object, decisions: &[&Decision]) -> Write {
    let edits = edits_of(decisions.iter().copied());
    let mut target = child.edited(live, &edits);
    let mut method = Method::Patch;
    if task.step.action == Action::Recreate {
        target = bodies::replacement(&child.shape, &target, child.as_written());
        method = Method::Recreate;
    } else if task.dry_run == DryRunResult::ApplyWorks
        && let Some(body) = bodies::apply(&child.shape, live, &target, &edits)
    {
        method = Method::Apply(body);
    }
    Write::Update {
        live: live.clone(),
        target,
        method,
    }
}

pub(crate) fn allow_resource_write(write: ResourceWrite, fresh: &Assessment) -> Result<(), NoWrite> {
    decide(Proposal::WriteResource(write, &fresh.checked))
        .refusal()
        .map_or(Ok(()), |refusal| Err(NoWrite::skipped(refusal)))
}

/// The patch of the status that the plan showed, against the resource as it is now.
pub(crate) fn status_write(task: &Task, fresh: &Assessment, people: &People) -> Result<Write, NoWrite> {
    let live = fresh.checked.resource.clone();
    let unchanged = task.unchanged_in(fresh, &[]);
    if task.returned_in(fresh).is_none() {
        return Err(NoWrite::Settled(Some(live)));
    }
    if unchanged.len() < task.decisions.len() {
        return Err(SincePlan::StatusChanged.into());
    }
    // An update under the operator's own name needs no hand-back, which would have to pass the resource's webhooks.
    let manager = match Operator::of_status(&live, people) {
        Some(Operator {
            manager,
            applies: false,
        }) => manager,
        _ => OUR_MANAGER.into(),
    };
    Ok(Write::Update {
        target: edit::apply(&live, &edits_of(unchanged)),
        live,
        method: Method::PatchStatus(manager),
    })
}

/// The object that a removal is about, as it is `now`. If the object is gone, nothing is left to do, and a new object
/// of the same name is left alone. No status code tells these cases apart, so the object is read.
pub(crate) fn same_object(task: &Task, now: Option<Object>) -> Result<Object, NoWrite> {
    let now = now.ok_or(NoWrite::Settled(None))?;
    if task.live.as_ref().map(Object::uid) == Some(now.uid()) {
        Ok(now)
    } else {
        Err(SincePlan::GoneAndNameTaken.into())
    }
}

/// The delete that the plan showed, if `live` is still unwanted for the same reason.
pub(crate) fn prune_write(task: &Task, live: Object, fresh: &Assessment) -> Result<Write, NoWrite> {
    if fresh
        .decisions
        .iter()
        .any(|decision| is_prune_as_shown(decision, task, &live))
    {
        return Ok(Write::Delete(live, Cascade::Background));
    }
    match fresh.checked.unchecked.first() {
        Some(unchecked) => Err(NoWrite::Unreadable(unchecked.why.clone())),
        None => Err(SincePlan::Changed.into()),
    }
}

fn is_prune_as_shown(decision: &Decision, task: &Task, live: &Object) -> bool {
    decision
        .remedy
        .leaving_object()
        .is_some_and(|object| object.uid() == live.uid())
        && task
            .decisions
            .iter()
            .all(|shown| shown.fix.repair() == decision.fix.repair())
}
