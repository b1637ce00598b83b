//! The steps for one resource, in order, before any has been tried on the server.

use derive_more::Display;

use super::assessment::Assessment;
use super::flags::{Asked, RepairFlags};
use super::record::{Action, Record, Stage};
use super::step::Outcome;
use super::task::{Task, UnfinishedRecreate};
use super::{child_steps, dependencies, removal_steps, resource_steps};
use crate::object::kinds::Catalog;
use crate::object::{Explanation, Object};

#[derive(Debug, Display)]
#[display("this finishes a re-create that was cut short")]
struct FinishesRecreate;

impl Explanation for FinishesRecreate {}

pub(crate) fn draft(assessment: &Assessment, flags: &RepairFlags, catalog: &Catalog) -> Vec<Task> {
    let asked = Asked {
        flags,
        resource: assessment.id(),
        catalog,
    };
    let mut tasks = Vec::new();
    for child in &assessment.checked.children {
        tasks.extend(child_steps::draft(assessment, child, &asked));
    }
    tasks.extend(resource_steps::draft(assessment, &asked));
    tasks.extend(removal_steps::draft(assessment, &asked));
    tasks.sort_by_key(dependencies::phase);
    tasks
}

/// If the last write to this child was a re-create that was cut short, makes the task finish it, with the addresses and
/// other controllers' fields that only the journal still has. `records` go from the newest journal to the oldest.
pub(crate) fn resume<'a>(task: &mut Task, resource: &Object, mut records: impl Iterator<Item = &'a Record>) {
    let Some(last) = records.find(|record| record.object == task.step.object && record.revision.0 == resource.uid())
    else {
        return;
    };
    let was_cut_short =
        last.action == Action::Recreate && last.stage == Stage::Writing && last.revision.1 == resource.generation();
    // A recorded uid shows that the new object was created. If the object is missing, someone has deleted it since.
    let was_deleted_since = task.live.is_none() && last.written_uid().is_some();
    if was_cut_short
        && !was_deleted_since
        && let (Some(old), Some(new)) = (last.before.clone(), last.after.clone())
    {
        task.resumes = Some(UnfinishedRecreate { old, new });
        task.step.outcome = Outcome::Planned;
        task.step.note(FinishesRecreate);
    }
}
