//! Chooses a journal, reads what it names, and tries the reverse of each write on the server.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use derive_more::Display;
use futures::{StreamExt, stream};
use serde_json::Value;

use crate::cluster::{Failure, Mode};
use crate::engine::dry_run::outcome_of;
use crate::engine::journal::{Header, Journal};
use crate::engine::reread::Rereader;
use crate::engine::scanner::Keep;
use crate::engine::state::{Engine, PLANS_AT_ONCE};
use crate::expected::hold::Hold;
use crate::mask::Masker;
use crate::object::edit::json_patch;
use crate::object::unread::Unread;
use crate::object::{Explanation, Id, Object, Reason, text};
use crate::repair::assessment::Assessment;
use crate::repair::consequences::{self, OldPods};
use crate::repair::record::{Action, Record};
use crate::repair::step::{Outcome, Step};
use crate::repair::undo::{self, UndoWrite};
use crate::repair::write::{Method, NoWrite, Write};
use crate::schema::Shape;
use crate::schema::workload::{self, Rollout};

#[derive(Debug, Display)]
enum UndoProblem {
    #[display("the resource cannot be read: {_0}")]
    ResourceUnreadable(Unread),
    #[display("no ready pod would be behind it at first: downtime")]
    ServiceEmptyAtFirst,
    #[display("they run the repair's template; undo again with --restart-pods to replace them")]
    PodsNeedFlag,
}

impl Explanation for UndoProblem {}

/// What an undo does about pods that would keep the repair's template. `--restart-pods` evicts them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RepairedPods {
    Leave,
    Evict,
}

pub(crate) struct UndoPlan {
    pub(super) journal: Journal,
    pub(super) header: Header,
    pub(super) tasks: Vec<UndoTask>,
    /// Errors that came after a write had taken effect.
    pub errors: Vec<Reason>,
}

pub(crate) struct UndoTask {
    pub step: Step,
    pub record: Record,
    pub shape: Arc<Shape>,
    pub masker: Masker,
    /// The write that the user was shown. A restart has none.
    pub shown: Option<UndoWrite>,
    /// The pods that a restart evicts.
    pub pods: Vec<Object>,
    /// The number of the task's record in the undo's own journal.
    pub(super) own_record: Option<usize>,
}

impl UndoPlan {
    pub(crate) fn id(&self) -> &str {
        &self.journal.id
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.tasks.iter().map(|task| &task.step)
    }

    /// Whether all that the run wrote has been reversed.
    pub(crate) fn is_complete(&self) -> bool {
        self.tasks.iter().all(UndoTask::is_complete)
    }
}

impl UndoTask {
    pub(crate) fn is_complete(&self) -> bool {
        matches!(self.step.outcome, Outcome::Done | Outcome::NotNeeded)
            && self.shown.as_ref().is_none_or(|shown| shown.refused.is_empty())
    }
}

/// A resource as it has just been read, or `Ok(None)` if it is gone.
type Fresh = Result<Option<Rc<Assessment>>, Unread>;

/// The hold on the record's resource, or on its child.
pub(super) fn hold_on(record: &Record, fresh: &Fresh) -> Result<Option<Hold>, NoWrite> {
    let fresh = fresh
        .as_ref()
        .map_err(|why| NoWrite::skipped(UndoProblem::ResourceUnreadable(why.clone())))?;
    let Some(checked) = fresh.as_ref().map(|assessment| &assessment.checked) else {
        return Ok(None);
    };
    Ok(checked
        .hold()
        .or_else(|| checked.child(&record.object)?.hold())
        .cloned())
}

/// The journal with this name, or else the last repair that has not been undone.
pub(crate) fn choose(mut journals: Vec<Journal>, id: Option<&str>) -> Result<Journal> {
    let Some(id) = id else {
        let last = journals
            .into_iter()
            .find(|journal| journal.header.undoes.is_none() && journal.can_be_undone());
        return last.context("there is no repair to undo");
    };
    let index = journals.iter().position(|journal| journal.id == id).with_context(|| {
        match text::nearest(id, journals.iter().map(|journal| journal.id.as_str())) {
            Some(near) => format!("there is no repair {id:?}; did you mean {near}?"),
            None => format!("there is no repair {id:?}; see kubectl drift undo --list"),
        }
    })?;
    ensure!(
        journals[index].can_be_undone(),
        "repair {id} has already been undone, or only removed finalizers"
    );
    Ok(journals.swap_remove(index))
}

impl Engine<'_> {
    pub(crate) async fn plan_undo(&self, journal: Journal, pods: RepairedPods) -> Result<UndoPlan> {
        let header = self.journal_header(Some(journal.id.clone())).await;
        let then = &journal.header;
        ensure!(
            then.is_same_cluster(&header),
            "repair {} was made on another cluster (context {:?}, {}); choose that one with --context",
            journal.id,
            then.context,
            then.server
        );
        for object in journal
            .written()
            .flat_map(|record| record.before.iter().chain(&record.after))
        {
            self.scanner.replaced.write().learn(object);
        }
        let resources: BTreeSet<Id> = journal.written().map(|record| record.resource.clone()).collect();
        let home = resources.first().map_or("", |resource| &resource.namespace);
        let mut reach = self
            .scanner
            .reach_of(&mut self.scanner.empty_store(), home, &resources)
            .await;
        for record in journal.written() {
            reach.add_namespace(&record.object.namespace);
        }
        self.scanner.reset_index(reach);
        let mut store = self.scanner.empty_store();
        self.scanner.index(&mut store).await;
        // What the resources of a kind have in common is read once here. Otherwise each of the concurrent plans would
        // read it.
        let one_of_each: BTreeMap<(&str, &str), &Id> = resources
            .iter()
            .map(|id| ((id.group(), id.kind.as_str()), id))
            .collect();
        if one_of_each.len() < resources.len() {
            self.scanner
                .assess(&mut store, one_of_each.into_values().cloned().collect(), Keep::Nothing)
                .await;
        }
        let records: Vec<&Record> = journal.written().rev().collect();
        let by_resource = records.chunk_by(|a, b| a.resource == b.resource);
        let plans = stream::iter(by_resource).map(|records| self.tasks_for_resource(records, pods));
        let tasks = plans.buffered(PLANS_AT_ONCE).concat().await;
        Ok(UndoPlan {
            journal,
            header,
            tasks,
            errors: Vec::new(),
        })
    }

    async fn tasks_for_resource(&self, records: &[&Record], pods: RepairedPods) -> Vec<UndoTask> {
        let rereader = Rereader::new(self.scanner, &records[0].resource, records.len());
        let mut tasks = Vec::new();
        for record in records {
            tasks.extend(self.tasks_for(record, &rereader, pods).await);
        }
        tasks
    }

    /// The write that reverses a record, and then perhaps a restart.
    async fn tasks_for(&self, record: &Record, rereader: &Rereader<'_>, pods: RepairedPods) -> Vec<UndoTask> {
        let shape = self.shape_of(&record.object).await;
        let fresh = rereader.read_for(&record.object).await;
        let mut masker = fresh
            .iter()
            .flatten()
            .next()
            .map(|fresh| fresh.checked.masker.clone())
            .unwrap_or_default();
        masker.absorb(&self.scanner.replaced.read());
        let mut step = Step::new(&record.resource, &record.object, undo::opposite(record.action));
        step.warnings.extend(record.warning.clone().map(Into::into));

        let (shown, target) = match self.draft_undo(record, &shape, &fresh).await {
            Ok(shown) => {
                let target = shown.write.after().cloned();
                (Some(shown), target)
            }
            // An earlier undo may have put the template back, and left the pods.
            Err(NoWrite::Settled(now)) => {
                step.outcome = Outcome::NotNeeded;
                (None, now.map(|now| now.json().clone()))
            }
            Err(no_write) => {
                step.outcome = no_write.into();
                (None, None)
            }
        };
        let target = target.unwrap_or_default();
        let can_evict = record.restart_pods && workload::rollout(&target) == Some(Rollout::Never);
        if let Some(shown) = &shown {
            if let Some(live) = shown.write.before() {
                masker.learn(live);
            }
            let old_pods = if can_evict && pods == RepairedPods::Evict {
                OldPods::DealtWith
            } else {
                OldPods::Left
            };
            shown.describe(&mut step, &shape, &masker, old_pods);
            step.outcome = self
                .dry_run_undo(&mut step, &shown.write, &masker)
                .await
                .err()
                .unwrap_or(Outcome::Planned);
        }
        let mut stale = Vec::new();
        if can_evict && !step.outcome.is_blocked() {
            match self.pods_left_behind(record, &shape, &target).await {
                Ok(found) => stale = found,
                Err(failure) if pods == RepairedPods::Evict => step.outcome = outcome_of(&failure, &masker),
                Err(_) => {}
            }
        }

        let mut tasks = vec![UndoTask {
            shown,
            ..new_task(step, record, &shape, &masker)
        }];
        if !stale.is_empty() {
            let mut restart = Step::new(&record.resource, &record.object, Action::RestartPods);
            restart.pods = stale.iter().map(|pod| pod.name().to_owned()).collect();
            restart.outcome = if pods == RepairedPods::Evict {
                consequences::note_restart(&mut restart, &target);
                self.dry_run_restart(&mut restart, &stale, &masker)
                    .await
                    .err()
                    .unwrap_or(Outcome::Planned)
            } else {
                Outcome::skipped(UndoProblem::PodsNeedFlag)
            };
            tasks.push(UndoTask {
                pods: stale,
                ..new_task(restart, record, &shape, &masker)
            });
        }
        tasks
    }

    /// Reads all that the repair policy needs to know, and asks the policy for the write that reverses `record`.
    pub(super) async fn draft_undo(&self, record: &Record, shape: &Shape, fresh: &Fresh) -> Result<UndoWrite, NoWrite> {
        let unreadable = |failure: Failure| NoWrite::Unreadable(failure.into_unread());
        let hold = hold_on(record, fresh)?;
        let now = self.cluster.get(&record.object).await.map_err(unreadable)?;
        let mut draft = undo::draft(record, shape, now, hold.as_ref())?;
        if let Write::Delete(live, _) = &draft.write {
            let owned = if workload::pod_selector(live).is_some() {
                self.owned_by(live).await.map_err(unreadable)?
            } else {
                Vec::new()
            };
            let protected = self.protected_dependent(live).await.map_err(unreadable)?;
            draft.spare(record, owned, protected.as_slice());
        }
        Ok(draft)
    }

    async fn dry_run_undo(&self, step: &mut Step, write: &Write, masker: &Masker) -> Result<(), Outcome> {
        let failed = |failure: Failure| outcome_of(&failure, masker);
        let (live, target, method) = match write {
            Write::Create(object) => {
                return self
                    .cluster
                    .create(object, Mode::DryRun)
                    .await
                    .map(drop)
                    .map_err(failed);
            }
            Write::Delete(live, cascade) => return self.dry_run_delete(live, *cascade).await.map_err(failed),
            Write::Update {
                live,
                target,
                method: Method::Recreate,
            } => {
                return self.dry_run_recreate(step, live, target, masker).await;
            }
            Write::Update { live, target, method } => (live, target, method),
        };
        if self.empties_service(live, target).await.map_err(failed)? {
            step.warn(UndoProblem::ServiceEmptyAtFirst);
            step.impact.has_downtime = true;
        }
        let operations = json_patch(live, target);
        let send = async |now: &Object| match method {
            Method::PatchStatus(manager) => self.cluster.patch_status(now, &operations, manager, Mode::DryRun).await,
            _ => self.cluster.patch(now, &operations, Mode::DryRun).await,
        };
        self.on_fresh(live, send).await.map(drop).map_err(failed)
    }

    async fn pods_left_behind(&self, record: &Record, shape: &Shape, restored: &Value) -> Result<Vec<Object>, Failure> {
        let Some(live) = self.cluster.get(&record.object).await? else {
            return Ok(Vec::new());
        };
        let Some(selector) = workload::pod_selector(&live) else {
            return Ok(Vec::new());
        };
        let mut pods = self.cluster.list("v1", "Pod", live.namespace(), &selector).await?;
        pods.retain(|pod| {
            pod.is_owned_by(&live) && !pod.is_terminating() && undo::has_repaired_template(record, shape, restored, pod)
        });
        Ok(pods)
    }
}

fn new_task(step: Step, record: &Record, shape: &Arc<Shape>, masker: &Masker) -> UndoTask {
    UndoTask {
        step,
        record: record.clone(),
        shape: shape.clone(),
        masker: masker.clone(),
        shown: None,
        pods: Vec::new(),
        own_record: None,
    }
}
