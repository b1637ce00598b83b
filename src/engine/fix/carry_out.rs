//! Carries out a plan, one resource after another.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use super::Plan;
use crate::compare::Assessment;
use crate::compare::child::{Change, Compared, edits_of};
use crate::engine::commit::{Check, Commit, Write};
use crate::engine::journal::{self, Journal, Record, Stage};
use crate::engine::{Engine, INTERRUPTED};
use crate::object::{Id, Json};
use crate::plan::hand_back::Heirs;
use crate::plan::step::{Action, Outcome, Step};
use crate::plan::{Standing, Task, bodies, dependencies, effects};

/// When several resources would roll, one goes first.
enum Canary {
    NotYet,
    /// These workloads, as they were, have been rolled.
    Rolled(Vec<Value>),
    Recovered,
    Failed(String),
}

fn rolls(task: &Task) -> bool {
    effects::rolls(task.step.action, task.live.as_ref(), &task.target)
}

impl Engine<'_> {
    pub async fn carry_out(&self, plan: &mut Plan, journals: &Path) -> Result<()> {
        let mut records = Vec::new();
        for (id, tasks) in &plan.resources {
            let Some(assessment) = Plan::assessment(&plan.scan, id) else { continue };
            for task in tasks.iter().filter(|task| {
                task.step.is_planned() && !matches!(task.step.action, Action::RestartPods | Action::HandBack)
            }) {
                records.extend(self.record(records.len(), task, assessment));
            }
        }
        journal::expire(journals, Timestamp::now());
        let journal = Journal::create(journals, self.journal_header(None).await, records)?;
        let (mut canary, mut errors) = (Canary::NotYet, Vec::new());
        for (id, tasks) in &mut plan.resources {
            let Some(assessment) = Plan::assessment(&plan.scan, id) else { continue };
            if tasks.iter().any(|task| task.step.is_planned() && rolls(task)) {
                canary = self.consult(canary).await;
                if let Canary::Failed(why) = &canary {
                    tasks
                        .iter_mut()
                        .filter(|task| task.step.is_planned())
                        .for_each(|task| task.step.outcome = Outcome::Skipped(why.clone()));
                }
            }
            errors.extend(self.carry_out_resource(tasks, assessment, &journal).await);
            let began = |task: &&Task| rolls(task) && matches!(task.step.outcome, Outcome::Done | Outcome::Unknown(_));
            let rolled: Vec<Value> = tasks.iter().filter(began).filter_map(|task| task.live.clone()).collect();
            if tasks
                .iter()
                .any(|task| task.step.action == Action::RestartPods && matches!(task.step.outcome, Outcome::Failed(_)))
            {
                canary = Canary::Failed(format!("the pods of {id} went first, and their restart did not finish"));
            } else if matches!(canary, Canary::NotYet) && !rolled.is_empty() {
                canary = Canary::Rolled(rolled);
            }
            self.record_event(&assessment.resource, "DriftRepaired", tasks.iter().map(|task| &task.step)).await;
        }
        plan.journal = journal.close();
        self.watch(plan).await;
        plan.scan.errors.extend(errors);
        Ok(())
    }

    async fn consult(&self, canary: Canary) -> Canary {
        let Canary::Rolled(workloads) = &canary else { return canary };
        for workload in workloads {
            if let Err(why) = self.await_recovery(workload).await {
                return Canary::Failed(format!("another resource went first; {why}"));
            }
        }
        Canary::Recovered
    }

    /// Returns the errors that came after a write had taken effect.
    async fn carry_out_resource(&self, tasks: &mut [Task], assessment: &Assessment, journal: &Journal) -> Vec<String> {
        let mut errors = Vec::new();
        for index in 0..tasks.len() {
            dependencies::propagate(tasks, assessment);
            let task = &tasks[index];
            let Some(compared) = assessment.child(&task.step.object).filter(|_| task.step.is_planned()) else {
                continue;
            };
            let outcome = match task.step.action {
                _ if self.is_interrupted() => Outcome::Skipped(INTERRUPTED.into()),
                Action::RestartPods => self.restart_for(task, tasks, compared, assessment).await,
                Action::HandBack => {
                    let (live, heirs) =
                        (task.live.as_ref().unwrap_or_default(), self.heirs(task, compared, assessment));
                    self.hand_back(live, &heirs, &assessment.masker)
                        .await
                        .map_or_else(Outcome::Failed, |()| Outcome::Done)
                }
                Action::Create | Action::Patch | Action::Recreate | Action::Delete => {
                    let (outcome, error) = self.write(task, compared, assessment, journal).await;
                    errors.extend(error);
                    outcome
                }
            };
            tasks[index].step.outcome = outcome;
            self.announce(&tasks[index].step);
        }
        errors
    }

    pub(in crate::engine) fn announce(&self, step: &Step) {
        if step.outcome == Outcome::Done {
            self.progress.say(&format!("done: {} {}", step.action.verb(), step.object));
        }
    }

    fn heirs(&self, task: &Task, compared: &Compared, assessment: &Assessment) -> Heirs {
        let heirs = Heirs::of(compared, assessment, &self.scanner.people);
        match (&task.resumes, &task.live) {
            (Some((old, new)), _) => heirs.replacing(&compared.shape, old, new),
            (None, Some(live)) if task.step.action == Action::Recreate => {
                heirs.replacing(&compared.shape, live, &task.target)
            }
            _ => heirs,
        }
    }

    fn record(&self, number: usize, task: &Task, assessment: &Assessment) -> Option<Record> {
        let (compared, resource) = (assessment.child(&task.step.object)?, &assessment.resource);
        Some(Record {
            number,
            stage: Stage::Planned,
            action: task.step.action,
            resource: Id::of(resource),
            revision: (resource.uid().into(), resource["metadata"]["generation"].int()),
            object: task.step.object.clone(),
            before: task.live.clone().unwrap_or_default(),
            after: task.target.clone(),
            operator: self.heirs(task, compared, assessment).operator,
            adopted: compared.pods.all.iter().filter(|_| task.live.is_none()).map(|pod| pod.name().into()).collect(),
            warning: compared.child.warning.clone(),
            keep_running: compared.child.policy.keep_running,
            restart_pods: crate::compare::guards::against_restarting(&compared.child).is_none(),
        })
    }

    async fn write(
        &self,
        task: &Task,
        compared: &Compared,
        planned: &Assessment,
        journal: &Journal,
    ) -> (Outcome, Option<String>) {
        let is_this = |record: &&Record| record.object == task.step.object && record.resource == task.step.resource;
        let Some(record) = journal.records.iter().find(is_this).cloned() else {
            return (Outcome::Failed("it is not in the journal".into()), None);
        };
        if let Some(live) = &task.live {
            let what = "a ready pod with the labels of its new selector";
            let has_pods = async || self.empties_service(live, &task.target).await.ok().filter(|empties| !empties);
            if self.poll(&format!("waiting for {what}"), self.timeout, has_pods).await.is_none() {
                return (Outcome::Skipped(self.gave_up(what)), None);
            }
        }
        let check = async || {
            let fresh = match self.scanner.reread(&task.step.resource).await {
                Ok(fresh) => fresh,
                Err(why) => return Check::Unreadable(why),
            };
            match task.standing(planned, fresh.as_ref()) {
                Standing::Unchanged(compared, changes) => prepare(task, compared, &changes, planned),
                Standing::Settled(compared) => Check::Settled(compared.live.clone().unwrap_or_default()),
                Standing::Changed(why) => Check::Changed(why),
                Standing::Unreadable(why) => Check::Unreadable(why),
            }
        };
        let commit = Commit {
            journal,
            record,
            shape: &compared.shape,
            heirs: self.heirs(task, compared, planned),
            masker: &planned.masker,
        };
        self.commit(commit, check).await
    }

    async fn restart_for(&self, task: &Task, tasks: &[Task], compared: &Compared, planned: &Assessment) -> Outcome {
        let repaired: Vec<&Task> = tasks
            .iter()
            .filter(|other| other.step.object == task.step.object && other.step.action != Action::RestartPods)
            .collect();
        let recheck = async || {
            let fresh = match self.scanner.reread(&task.step.resource).await {
                Ok(fresh) => fresh,
                Err(why) => return Some(Outcome::Failed(why)),
            };
            match task.standing(planned, fresh.as_ref()) {
                Standing::Changed(why) => Some(Outcome::Skipped(why)),
                Standing::Unreadable(why) => Some(Outcome::Failed(why)),
                Standing::Unchanged(now, _) | Standing::Settled(now) => repaired
                    .iter()
                    .any(|other| other.returned(now).is_some())
                    .then(|| Outcome::Skipped("the repair of its template was undone".into())),
            }
        };
        let pods = compared
            .pods
            .all
            .iter()
            .filter(|pod| task.step.pods.iter().any(|name| name == pod.name()))
            .cloned()
            .collect();
        self.restart(&task.step.object, pods, &planned.masker, recheck).await
    }
}

/// The write that the plan showed, against the object as it has just been read.
fn prepare(task: &Task, compared: &Compared, changes: &[&Change], planned: &Assessment) -> Check {
    let Some(live) = &compared.live else {
        return Check::Ready { write: Write::Create, before: Value::Null, after: task.creation(planned) };
    };
    let edits = edits_of(changes.iter().copied());
    let target = compared.edited(live, &edits);
    let (write, after) = match task.step.action {
        Action::Recreate => (Write::Recreate, bodies::replacement(&compared.shape, &target, &compared.given)),
        _ => (
            bodies::apply(&compared.shape, live, &target, &edits)
                .filter(|_| task.applies)
                .map_or(Write::Patch, Write::Apply),
            target,
        ),
    };
    Check::Ready { write, before: live.clone(), after }
}
