//! Executes a plan, one resource after another.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use derive_more::Display;
use jiff::Timestamp;

use super::plan::{Plan, wait_for};
use crate::check::checked::Checked;
use crate::engine::commit::{Commit, Committed};
use crate::engine::journal::{self, Journal};
use crate::engine::state::{Engine, Stopped};
use crate::object::{Explanation, Id, Object, Reason};
use crate::repair::assessment::Assessment;
use crate::repair::consequences::replaces_pods;
use crate::repair::hand_back::NewOwners;
use crate::repair::policy::{Proposal, decide};
use crate::repair::record::{Action, Record, Stage};
use crate::repair::step::Outcome;
use crate::repair::task::Task;
use crate::repair::write::NoWrite;
use crate::repair::{dependencies, recheck};

#[derive(Debug, Display)]
enum NotExecuted {
    #[display("the pods of {_0} went first, and their restart did not finish")]
    FirstRestartFailed(Id),
    #[display("another resource went first; {_0}")]
    FirstDidNotRecover(Stopped),
    #[display("the repair of its template was undone")]
    TemplateUndone,
    #[display("it is not in the journal")]
    NotJournalled,
    #[display("its pods did not become ready after the repair")]
    PodsNotReady,
}

impl Explanation for NotExecuted {}

/// When several resources would replace their pods, one goes first.
enum FirstRollout {
    NotYet,
    /// These workloads of this resource, as they were, have been given new pods.
    Started(Id, Vec<Object>),
    Recovered,
    Failed(Id, Reason),
}

impl FirstRollout {
    /// After one resource's tasks have been executed.
    fn after(self, id: &Id, tasks: &[Task]) -> Self {
        if tasks
            .iter()
            .any(|task| task.step.action == Action::RestartPods && matches!(task.step.outcome, Outcome::Failed(_)))
        {
            return Self::Failed(id.clone(), NotExecuted::FirstRestartFailed(id.clone()).into());
        }
        let has_started =
            |task: &&Task| replaces_pods(task) && matches!(task.step.outcome, Outcome::Done | Outcome::Unknown(_));
        let workloads: Vec<Object> = tasks.iter().filter(has_started).filter_map(|task| task.live.clone()).collect();
        if matches!(self, Self::NotYet) && !workloads.is_empty() { Self::Started(id.clone(), workloads) } else { self }
    }
}

impl Engine<'_> {
    pub(crate) async fn execute(&self, plan: &mut Plan, journals: &Path) -> Result<()> {
        let records = self.records(plan);
        journal::expire(journals, Timestamp::now());
        let journal = Journal::create(journals, self.journal_header(None).await, records)?;

        let (mut first, mut errors) = (FirstRollout::NotYet, Vec::new());
        for (id, tasks) in &mut plan.resources {
            let Some(assessment) = plan.scan.find(id) else { continue };
            if tasks.iter().any(|task| task.step.is_planned() && replaces_pods(task)) {
                first = self.await_first(first).await;
                if let FirstRollout::Failed(_, why) = &first {
                    for task in tasks.iter_mut().filter(|task| task.step.is_planned()) {
                        task.step.outcome = Outcome::Skipped(why.clone());
                    }
                }
            }
            errors.extend(
                self.execute_resource(tasks, &assessment.checked, &journal, wait_for(assessment, plan.wait)).await,
            );
            first = first.after(id, tasks);
            self.record_event(&assessment.checked.resource, "DriftRepaired", tasks.iter().map(|task| &task.step)).await;
        }
        plan.journal = journal.close();
        self.watch(plan).await;
        plan.scan.errors.extend(errors);
        if let FirstRollout::Failed(id, _) = first {
            plan.has_stalled = true;
            for assessment in plan.scan.assessments.iter_mut().filter(|assessment| *assessment.id() == id) {
                assessment.checked.verdict.doubt(NotExecuted::PodsNotReady);
            }
        }
        Ok(())
    }

    /// One for each planned task that writes something which can be undone. The task is given its number.
    fn records(&self, plan: &mut Plan) -> Vec<Record> {
        let mut records = Vec::new();
        for (id, tasks) in &mut plan.resources {
            let Some(Assessment { checked, .. }) = plan.scan.find(id) else { continue };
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
        let (child, resource) = (checked.child(&task.step.object), &checked.resource);
        let orphans = child.filter(|child| child.live.is_none()).map_or(&[][..], |child| &child.pods.all);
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
            restart_pods: child.is_some_and(|child| decide(Proposal::RestartPods(&child.expected)).refusal().is_none()),
        }
    }

    fn new_owners(&self, task: &Task, checked: &Checked) -> NewOwners {
        NewOwners::after_repair(task, checked, &self.scanner.settings.people)
    }

    async fn await_first(&self, first: FirstRollout) -> FirstRollout {
        let FirstRollout::Started(id, workloads) = &first else { return first };
        for workload in workloads {
            if let Err(why) = self.await_recovery(workload).await {
                return FirstRollout::Failed(id.clone(), NotExecuted::FirstDidNotRecover(why).into());
            }
        }
        FirstRollout::Recovered
    }

    /// Returns the errors that came after a write had taken effect.
    async fn execute_resource(
        &self,
        tasks: &mut [Task],
        planned: &Checked,
        journal: &Journal,
        wait: Duration,
    ) -> Vec<Reason> {
        let mut errors = Vec::new();
        for index in 0..tasks.len() {
            dependencies::skip_dependents(tasks, planned);
            let task = &tasks[index];
            if !task.step.is_planned() {
                continue;
            }
            let (outcome, mut remark) = match task.step.action {
                _ if self.is_interrupted() => (Outcome::skipped(Stopped::Interrupted), None),
                Action::Nudge => self.nudge(task, planned, wait).await,
                Action::RestartPods => (self.restart_for(task, tasks, planned).await, None),
                Action::HandBack => (self.finish_earlier_repair(task, planned).await, None),
                _ => {
                    let Committed { outcome, later_error } = self.write(task, planned, journal).await;
                    errors.extend(later_error);
                    (outcome, None)
                }
            };
            let has_later_step =
                tasks[index + 1..].iter().any(|later| later.step.is_planned() && later.step.object == task.step.object);
            if outcome.is_done() && task.step.action.is_removal() && !has_later_step {
                remark = self.await_removal(task, wait).await;
            }
            let step = &mut tasks[index].step;
            step.outcome = outcome;
            self.announce(step);
            if let Some(remark) = remark {
                self.progress.say(&format!("{}: {remark}", step.object));
                step.note(remark);
            }
        }
        errors
    }

    /// The resource and its children as they are now, if it is still the one that was planned for.
    pub(super) async fn reread(&self, planned: &Checked) -> Result<Assessment, NoWrite> {
        let fresh = self.scanner.reread(planned.resource.id()).await.map_err(NoWrite::Unreadable)?;
        recheck::same_resource(planned, fresh)
    }

    async fn finish_earlier_repair(&self, task: &Task, planned: &Checked) -> Outcome {
        let Some(live) = &task.live else { return Outcome::NotNeeded };
        match self.hand_back(live, &self.new_owners(task, planned), &planned.masker).await {
            Ok(()) => Outcome::Done,
            Err(why) => Outcome::Failed(why),
        }
    }

    async fn write(&self, task: &Task, planned: &Checked, journal: &Journal) -> Committed {
        let Some(record) = task.record.and_then(|number| journal.records.get(number)).cloned() else {
            return Outcome::failed(NotExecuted::NotJournalled).into();
        };
        if task.is_for_child()
            && let Some(live) = &task.live
        {
            let has_pods = async || matches!(self.empties_service(live, task.target_json()).await, Ok(false));
            if let Err(why) = self.wait_for("a ready pod that it would send traffic to", has_pods).await {
                return Outcome::skipped(why).into();
            }
        }
        let recheck = async || {
            if task.step.action.is_on_status() {
                self.recheck_status(task, planned).await
            } else if task.step.action.is_removal() {
                self.recheck_removal(task, planned).await
            } else {
                recheck::child_write(task, planned, &self.reread(planned).await?)
            }
        };
        let shape = self.shape_of(&task.step.object).await;
        let new_owners = self.new_owners(task, planned);
        self.commit(Commit { journal, record, shape: &shape, new_owners, masker: &planned.masker }, recheck).await
    }

    async fn restart_for(&self, task: &Task, tasks: &[Task], planned: &Checked) -> Outcome {
        let id = &task.step.object;
        let recheck = async || {
            let fresh = self.reread(planned).await?;
            recheck::same_child(task, planned, &fresh.checked)?;
            let mut repairs =
                tasks.iter().filter(|other| other.step.object == *id && other.step.action != Action::RestartPods);
            if repairs.any(|repair| repair.returned_in(&fresh).is_some()) {
                return Err(Outcome::skipped(NotExecuted::TemplateUndone));
            }
            Ok(())
        };
        let pods = planned.child(id).map(|child| child.pods.named(&task.step.pods)).unwrap_or_default();
        self.restart(id, pods, &planned.masker, recheck).await
    }
}
