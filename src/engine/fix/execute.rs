//! Executes a plan. Resources whose repairs disturb no pods are written concurrently, and the others one after another.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use derive_more::Display;
use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::plan::{Plan, wait_for};
use crate::check::checked::Checked;
use crate::convention::conditions::observed_generation;
use crate::convention::health;
use crate::convention::health::Health;
use crate::engine::commit::{Commit, Committed};
use crate::engine::journal::{self, Journal};
use crate::engine::reread::Rereader;
use crate::engine::scan::Scan;
use crate::engine::state::{Engine, Stopped, Tally};
use crate::files::read::Text;
use crate::object::{Explanation, Id, Object, Reason};
use crate::repair::assessment::Assessment;
use crate::repair::consequences::replaces_pods;
use crate::repair::hand_back::NewOwners;
use crate::repair::policy::{Proposal, decide};
use crate::repair::record::{Action, Record, Stage};
use crate::repair::side_by_side::{AT_ONCE, quiet_resources};
use crate::repair::step::{Left, Outcome};
use crate::repair::task::Task;
use crate::repair::write::NoWrite;
use crate::repair::{dependencies, recheck};
use crate::schema::pod_spec;

#[derive(Debug, Display)]
enum NotExecuted {
    #[display("the pods of {_0} went first, and their restart did not finish")]
    FirstRestartFailed(Id),
    #[display("another resource went first; {_0}")]
    FirstDidNotRecover(Stopped),
    #[display("another workload of the resource went first; {_0}")]
    WorkloadDidNotRecover(Stopped),
    #[display("the repair of its template was undone")]
    TemplateUndone,
    #[display("it is not in the journal")]
    NotJournalled,
    #[display("its pods did not become ready after the repair")]
    PodsNotReady,
}

impl Explanation for NotExecuted {}

/// What the resources of one run share.
struct Run<'a> {
    scan: &'a Scan,
    journal: &'a Journal,
    tally: &'a Tally,
    /// From `--wait`.
    wait: Option<Duration>,
}

/// When several resources would replace their pods, one resource goes first. This is the state of its rollout.
enum FirstRollout {
    NotYet,
    /// These tasks of this resource have given workloads new pods.
    Started(Id, Vec<Task>),
    Recovered,
    Failed(Id, Reason),
}

impl FirstRollout {
    /// The state after the tasks of the resource `id` have been executed.
    fn after(self, id: &Id, tasks: &[Task]) -> Self {
        if tasks
            .iter()
            .any(|task| task.step.action == Action::RestartPods && matches!(task.step.outcome, Outcome::Failed(_)))
        {
            return Self::Failed(id.clone(), NotExecuted::FirstRestartFailed(id.clone()).into());
        }
        let workloads: Vec<Task> = tasks.iter().filter(|task| has_started_rollout(task)).cloned().collect();
        if matches!(self, Self::NotYet) && !workloads.is_empty() {
            Self::Started(id.clone(), workloads)
        } else {
            self
        }
    }
}

impl Engine<'_> {
    /// The journal keeps the user's `profiles`, so that `undo` heeds their holds.
    pub(crate) async fn execute(&self, plan: &mut Plan, journals: &Path, profiles: Vec<Text>) -> Result<()> {
        let records = self.records(plan);
        journal::expire(journals, Timestamp::now());
        let mut header = self.journal_header(None).await;
        header.profiles = profiles;
        let journal = Journal::create(journals, header, records)?;

        let quiet = quiet_resources(plan.steps());
        let tally = Tally::of(plan.steps());
        let run = Run {
            scan: &plan.scan,
            journal: &journal,
            tally: &tally,
            wait: plan.wait,
        };
        let mut first = FirstRollout::NotYet;
        let mut errors = Vec::new();
        for group in plan
            .resources
            .chunk_by_mut(|(a, _), (b, _)| quiet.contains(a) && quiet.contains(b))
        {
            let [(id, tasks)] = group else {
                let runs = stream::iter(group).map(|(id, tasks)| self.execute_resource(id, tasks, &run));
                errors.extend(runs.buffer_unordered(AT_ONCE).concat().await);
                continue;
            };
            if tasks.iter().any(|task| task.step.is_planned() && replaces_pods(task)) {
                first = self.await_first(first).await;
                if let FirstRollout::Failed(_, why) = &first {
                    for task in tasks.iter_mut().filter(|task| task.step.is_planned()) {
                        task.step.outcome = Outcome::Skipped(why.clone());
                    }
                }
            }
            errors.extend(self.execute_resource(id, tasks, &run).await);
            first = first.after(id, tasks);
        }
        // The journal stays locked meanwhile, or an undo would be blamed on the operator.
        self.watch(plan).await;
        plan.journal = journal.close();
        plan.scan.errors.extend(errors);
        let has_stalled = plan
            .steps()
            .any(|step| step.left.as_ref().is_some_and(Left::is_stalled));
        plan.has_stalled = has_stalled;
        if let FirstRollout::Failed(id, _) = first {
            plan.has_stalled = true;
            for assessment in plan
                .scan
                .assessments
                .iter_mut()
                .filter(|assessment| *assessment.id() == id)
            {
                assessment.checked.verdict.doubt(NotExecuted::PodsNotReady);
            }
        }
        Ok(())
    }

    /// A journal record for each planned task whose write can be undone. Each such task is given its record's number.
    fn records(&self, plan: &mut Plan) -> Vec<Record> {
        let mut records = Vec::new();
        for (id, tasks) in &mut plan.resources {
            let Some(Assessment { checked, .. }) = plan.scan.find(id) else {
                continue;
            };
            self.scanner.replaced.write().absorb(&checked.masker);
            for task in tasks.iter_mut().filter(|task| task.step.is_planned()) {
                if !matches!(task.step.action, Action::RestartPods | Action::HandBack | Action::Nudge) {
                    task.record = Some(records.len());
                    records.push(self.record(records.len(), task, checked));
                }
            }
        }
        records
    }

    fn record(&self, number: usize, task: &Task, checked: &Checked) -> Record {
        let child = checked.child(&task.step.object);
        let resource = &checked.resource;
        let orphans = child
            .filter(|child| child.live.is_none())
            .map_or(&[][..], |child| &child.pods.all);
        Record {
            number,
            stage: Stage::Planned,
            action: task.step.action,
            resource: resource.id().clone(),
            revision: (resource.uid().into(), resource.generation()),
            object: task.step.object.clone(),
            before: task.live.clone(),
            after: task.target.clone().map(Object::new),
            operator: self.new_owners(task, checked).operator,
            adopted: orphans.iter().map(|pod| pod.name().into()).collect(),
            warning: child.and_then(|child| child.expected.warning.clone()),
            keep_running: child.is_some_and(|child| child.expected.limits.keep_running),
            restart_pods: child.is_some_and(|child| decide(Proposal::RestartPods(child)).refusal().is_none()),
        }
    }

    fn new_owners(&self, task: &Task, checked: &Checked) -> NewOwners {
        NewOwners::after_repair(task, checked, &self.scanner.settings.people)
    }

    async fn await_first(&self, first: FirstRollout) -> FirstRollout {
        let FirstRollout::Started(id, workloads) = &first else {
            return first;
        };
        for workload in workloads {
            if let Err(why) = self.await_rollout(workload).await {
                return FirstRollout::Failed(id.clone(), NotExecuted::FirstDidNotRecover(why).into());
            }
        }
        FirstRollout::Recovered
    }

    /// Waits until the workload that this task wrote is as ready as it was, with its new template.
    async fn await_rollout(&self, task: &Task) -> Result<(), Stopped> {
        let Some(before) = &task.live else { return Ok(()) };
        if !pod_spec::is_custom_workload(before) {
            return self.await_recovery(before).await;
        }
        let has_rolled_out = async || self.has_rolled_out(task, before.id()).await;
        self.wait_for(
            &format!("{} to have new pods that are ready", before.id()),
            has_rolled_out,
        )
        .await
    }

    async fn has_rolled_out(&self, task: &Task, id: &Id) -> bool {
        let Ok(Some(now)) = self.cluster.get(id).await else {
            return false;
        };
        let is_at_work = health::of(&now) == Some(Health::Progressing);
        let has_seen_it = observed_generation(&now["status"]).is_none_or(|seen| seen >= now.generation());
        has_seen_it && !is_at_work && self.left_in_custom(task, &now).await.is_none()
    }

    /// The workloads of one resource roll one at a time. `earlier` are the tasks that came before this one.
    async fn await_turn(&self, task: &Task, earlier: &[Task]) -> Result<(), NotExecuted> {
        if !replaces_pods(task) {
            return Ok(());
        }
        let last = earlier.iter().rfind(|other| has_started_rollout(other));
        match last.filter(|last| last.step.object != task.step.object) {
            Some(last) => self
                .await_rollout(last)
                .await
                .map_err(NotExecuted::WorkloadDidNotRecover),
            None => Ok(()),
        }
    }

    /// Returns the errors that came after a write had taken effect.
    async fn execute_resource(&self, id: &Id, tasks: &mut [Task], run: &Run<'_>) -> Vec<Reason> {
        let Some(assessment) = run.scan.find(id) else {
            return Vec::new();
        };
        let planned = &assessment.checked;
        let wait = wait_for(assessment, run.wait);
        let rereader = Rereader::new(self.scanner, id, tasks.len());
        let mut errors = Vec::new();
        for index in 0..tasks.len() {
            if !tasks[index].step.is_planned() {
                continue;
            }
            if let Err(why) = self.await_turn(&tasks[index], &tasks[..index]).await {
                let why = Reason::from(why);
                for task in tasks[index..]
                    .iter_mut()
                    .filter(|task| task.step.is_planned() && replaces_pods(task))
                {
                    task.step.outcome = Outcome::Skipped(why.clone());
                }
                dependencies::skip_dependents(tasks, planned);
                continue;
            }
            let task = &tasks[index];
            let (outcome, mut remark) = match task.step.action {
                _ if self.is_interrupted() => (Outcome::skipped(Stopped::Interrupted), None),
                Action::Nudge => self.nudge(task, planned, wait).await,
                Action::RestartPods => (self.restart_for(task, tasks, planned).await, None),
                Action::HandBack => (self.finish_earlier_repair(task, planned).await, None),
                _ => {
                    let done = tasks[..index].iter().filter(|earlier| earlier.step.outcome.is_done());
                    let written: Vec<Id> = done.map(|earlier| earlier.step.object.clone()).collect();
                    let Committed { outcome, later_error } =
                        self.write(task, planned, &written, &rereader, run.journal).await;
                    errors.extend(later_error);
                    (outcome, None)
                }
            };
            let is_later_step = |later: &Task| later.step.is_planned() && later.step.object == task.step.object;
            if outcome.is_done() && task.step.action.is_removal() && !tasks[index + 1..].iter().any(is_later_step) {
                remark = self.await_removal(task, wait).await;
            }
            let step = &mut tasks[index].step;
            step.outcome = outcome;
            self.announce(step, run.tally);
            if let Some(remark) = remark {
                self.progress.say(&format!("{}: {remark}", step.object));
                step.note(remark);
            }
            if step.outcome.is_blocked() {
                dependencies::skip_dependents(tasks, planned);
            }
        }
        self.record_event(&planned.resource, "DriftRepaired", tasks.iter().map(|task| &task.step))
            .await;
        errors
    }

    /// The resource and its children as they are now, if the resource is still the one that was planned for.
    pub(super) async fn reread(&self, planned: &Checked) -> Result<Rc<Assessment>, NoWrite> {
        let fresh = self
            .scanner
            .reread(planned.resource.id())
            .await
            .map_err(NoWrite::Unreadable)?;
        recheck::same_resource(planned, fresh.map(Rc::new))
    }

    async fn finish_earlier_repair(&self, task: &Task, planned: &Checked) -> Outcome {
        let Some(live) = &task.live else {
            return Outcome::NotNeeded;
        };
        match self
            .hand_back(live, &self.new_owners(task, planned), &planned.masker)
            .await
        {
            Ok(()) => Outcome::Done,
            Err(why) => Outcome::Failed(why),
        }
    }

    async fn write(
        &self,
        task: &Task,
        planned: &Checked,
        written: &[Id],
        rereader: &Rereader<'_>,
        journal: &Journal,
    ) -> Committed {
        let Some(record) = task.record.and_then(|number| journal.records.get(number)).cloned() else {
            return Outcome::failed(NotExecuted::NotJournalled).into();
        };
        if task.is_for_child()
            && let Some(live) = &task.live
        {
            let has_pods = async || matches!(self.empties_service(live, task.target_json()).await, Ok(false));
            if let Err(why) = self
                .wait_for("a ready pod that it would send traffic to", has_pods)
                .await
            {
                return Outcome::skipped(why).into();
            }
        }
        let recheck = async || {
            if task.step.action.is_on_status() {
                self.recheck_status(task, planned).await
            } else if task.step.action.is_removal() {
                self.recheck_removal(task, planned).await
            } else {
                let fresh = rereader
                    .read_for(&task.step.object)
                    .await
                    .map_err(NoWrite::Unreadable)?;
                recheck::child_write(task, planned, &*recheck::same_resource(planned, fresh)?, written)
            }
        };
        let shape = self.shape_of(&task.step.object).await;
        let new_owners = self.new_owners(task, planned);
        self.commit(
            Commit {
                journal,
                record,
                shape: &shape,
                new_owners,
                masker: &planned.masker,
            },
            recheck,
        )
        .await
    }

    async fn restart_for(&self, task: &Task, tasks: &[Task], planned: &Checked) -> Outcome {
        let id = &task.step.object;
        let recheck = async || {
            let fresh = self.reread(planned).await?;
            recheck::same_child(task, planned, &fresh.checked)?;
            let mut repairs = tasks
                .iter()
                .filter(|other| other.step.object == *id && other.step.action != Action::RestartPods);
            if repairs.any(|repair| repair.undone_in(&fresh).is_some()) {
                return Err(Outcome::skipped(NotExecuted::TemplateUndone));
            }
            Ok(())
        };
        let pods = planned
            .child(id)
            .map(|child| child.pods.named(&task.step.pods))
            .unwrap_or_default();
        self.restart(id, pods, &planned.masker, recheck).await
    }
}

fn has_started_rollout(task: &Task) -> bool {
    replaces_pods(task) && matches!(task.step.outcome, Outcome::Done | Outcome::Unknown(_))
}
