//! The steps that write a resource itself: a nudge, a patch of its status, and the release of a manager's status.

use derive_more::Display;

use super::assessment::{Assessment, Decision, edits_of};
use super::flags::Asked;
use super::nudge::{NUDGE, is_nudged};
use super::policy::{Proposal, Repair, decide};
use super::record::Action;
use super::task::Task;
use crate::check::finding::Type;
use crate::expected::limits::ResourceWrite;
use crate::object::managed_fields::Entry;
use crate::object::{Explanation, Object, edit};

#[derive(Debug, Display)]
enum ResourceNote {
    #[display("the annotation {NUDGE} is set so that its operator reconciles, and then taken off")]
    HowNudgeWorks,
    #[display("nothing shows that this manager has stopped writing")]
    ManagerMayBeAlive,
    #[display("a writer that is still running may take minutes to write again; --wait sets how long to watch")]
    LateWrite,
}

impl Explanation for ResourceNote {}

/// The entry with which `manager` wrote the status. If the manager has an Apply and an Update entry, this is the Apply
/// entry.
pub(crate) fn status_entry<'a>(resource: &'a Object, manager: &str) -> Option<&'a Entry> {
    let owns_status =
        |entry: &&Entry| entry.manager == manager && entry.fields.fields().any(|(name, _)| name == "status");
    resource
        .managed_fields()
        .iter()
        .filter(owns_status)
        .max_by_key(|entry| entry.applies)
}

pub(super) fn draft(assessment: &Assessment, asked: &Asked) -> Vec<Task> {
    let checked = &assessment.checked;
    let resource = &assessment.checked.resource;
    let selected: Vec<&Decision> = assessment
        .decisions
        .iter()
        .filter(|decision| asked.selects(&decision.finding, &[resource]))
        .collect();
    let mut tasks = Vec::from_iter(nudge(assessment, &selected, asked));
    if resource.has_our_fields() && !is_nudged(resource) && checked.hold().is_none() {
        tasks.push(task(assessment, Action::HandBack, &[], ResourceWrite::Status));
    }

    let mut fields = selected;
    fields.retain(|decision| decision.finding.kind == Type::Status && decision.fix.is(&Repair::InPlace));
    if !fields.is_empty() {
        let target = Some(edit::apply(resource, &edits_of(fields.iter().copied())));
        tasks.push(Task {
            target,
            ..task(assessment, Action::PatchStatus, &fields, ResourceWrite::Status)
        });
    }
    for entry in asked
        .flags
        .release_status
        .iter()
        .filter_map(|manager| status_entry(resource, manager))
    {
        tasks.push(release(assessment, entry));
    }
    tasks
}

fn task(assessment: &Assessment, action: Action, decisions: &[&Decision], write: ResourceWrite) -> Task {
    let resource = &assessment.checked.resource;
    let mut task = Task {
        live: Some(resource.clone()),
        target: Some(resource.json().clone()),
        ..Task::new(resource.id(), resource.id(), action, decisions)
    };
    task.skip_if(decide(Proposal::WriteResource(write, &assessment.checked)).refusal());
    task
}

fn nudge(assessment: &Assessment, selected: &[&Decision], asked: &Asked) -> Option<Task> {
    let checked = &assessment.checked;
    let mut awaited: Vec<&Decision> = selected
        .iter()
        .copied()
        .filter(|decision| decision.fix.is(&Repair::Nudge))
        .collect();
    if asked.flags.nudge {
        awaited.extend(
            selected
                .iter()
                .filter(|decision| decision.finding.kind == Type::Unobserved),
        );
    } else if awaited.is_empty() && !is_nudged(&checked.resource) {
        return None;
    }
    let mut nudge = task(assessment, Action::Nudge, &awaited, ResourceWrite::Nudge);
    // An annotation that a killed run left behind is not worth a skipped step.
    if !asked.flags.nudge && awaited.is_empty() && !nudge.step.is_planned() {
        return None;
    }
    nudge.step.note(ResourceNote::HowNudgeWorks);
    let children = awaited
        .iter()
        .filter_map(|decision| checked.child(&decision.finding.object));
    let mut warnings: Vec<String> = children.filter_map(|child| child.expected.warning.clone()).collect();
    warnings.dedup();
    nudge.step.warnings.extend(warnings.into_iter().map(Into::into));
    Some(nudge)
}

fn release(assessment: &Assessment, entry: &Entry) -> Task {
    let mut stale = assessment.decisions_on(assessment.id());
    stale.retain(|decision| {
        decision.finding.kind == Type::StaleCondition && decision.finding.manager.as_ref() == Some(&entry.manager)
    });
    let mut release = task(assessment, Action::ReleaseStatus, &stale, ResourceWrite::Status);
    release.skip_if(decide(Proposal::ReleaseStatus(entry, &assessment.checked)).refusal());
    release.step.manager = Some(entry.manager.clone());
    if stale.is_empty() {
        release.step.warn(ResourceNote::ManagerMayBeAlive);
    }
    release.step.note(ResourceNote::LateWrite);
    release
}
