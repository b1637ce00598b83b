//! Carries out a plan, one resource after another.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use super::own::status_writer;
use super::{DEFAULT_WAIT, Plan};
use crate::compare::Assessment;
use crate::compare::child::{Change, Compared, edits_of};
use crate::engine::commit::{Check, Commit, Write};
use crate::engine::journal::{self, Journal, Record, Stage};
use crate::engine::{Engine, INTERRUPTED};
use crate::object::{Id, Json};
use crate::plan::hand_back::Heirs;
use crate::plan::step::{Action, Outcome, Step};
use crate::plan::{Standing, Task, bodies, dependencies, effects, same_resource};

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
        for (id, tasks) in &mut plan.resources {
            let Some(assessment) = Plan::assessment(&plan.scan, id) else { continue };
            self.scanner.replaced.write().absorb(&assessment.masker);
            let is_journalled = |task: &&mut Task| {
                task.step.is_planned()
                    && !matches!(task.step.action, Action::RestartPods | Action::HandBack | Action::Nudge)
            };
            for task in tasks.iter_mut().filter(is_journalled) {
                task.record = Some(records.len());
                records.push(self.record(records.len(), task, assessment));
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
            errors.extend(
                self.carry_out_resource(
                    tasks,
                    assessment,
                    &journal,
                    plan.wait.or(assessment.wait).unwrap_or(DEFAULT_WAIT),
                )
                .await,
            );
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
    async fn carry_out_resource(
        &self,
        tasks: &mut [Task],
        assessment: &Assessment,
        journal: &Journal,
        wait: Duration,
    ) -> Vec<String> {
        let mut errors = Vec::new();
        for index in 0..tasks.len() {
            dependencies::propagate(tasks, assessment);
            let task = &tasks[index];
            let (outcome, mut remark) = match task.step.action {
                _ if !task.step.is_planned() => continue,
                _ if self.is_interrupted() => (Outcome::Skipped(INTERRUPTED.into()), None),
                Action::Nudge => self.nudge(task, assessment, wait).await,
                Action::RestartPods => (self.restart_for(task, tasks, assessment).await, None),
                Action::HandBack => {
                    let result = self
                        .hand_back(
                            task.live.as_ref().unwrap_or_default(),
                            &self.heirs(task, assessment),
                            &assessment.masker,
                        )
                        .await;
                    (result.map_or_else(Outcome::Failed, |()| Outcome::Done), None)
                }
                _ => {
                    let (outcome, error) = self.write(task, assessment, journal).await;
                    errors.extend(error);
                    (outcome, None)
                }
            };
            let is_last = !tasks[index + 1..]
                .iter()
                .any(|later| later.step.is_planned() && later.step.object == task.step.object);
            if outcome == Outcome::Done && task.step.action.is_clean_up() && is_last {
                remark = self.lingers(task, wait).await;
            }
            let step = &mut tasks[index].step;
            step.outcome = outcome;
            self.announce(step);
            remark.iter().for_each(|remark| self.progress.say(&format!("{}: {remark}", step.object)));
            step.notes.extend(remark);
        }
        errors
    }

    pub(in crate::engine) fn announce(&self, step: &Step) {
        if step.outcome == Outcome::Done {
            self.progress.say(&format!("done: {} {}", step.action.verb(), step.object));
        }
    }

    fn heirs(&self, task: &Task, assessment: &Assessment) -> Heirs {
        let Some(compared) = assessment.child(&task.step.object).filter(|_| task.is_for_child()) else {
            let operator = status_writer(&assessment.resource, self).filter(|_| !task.step.action.is_clean_up());
            return Heirs { earlier: Vec::new(), operator };
        };
        let heirs = Heirs::of(compared, assessment, &self.scanner.people);
        match (&task.resumes, &task.live) {
            (Some((old, new)), _) => heirs.replacing(&compared.shape, old, new),
            (None, Some(live)) if task.step.action == Action::Recreate => {
                heirs.replacing(&compared.shape, live, &task.target)
            }
            _ => heirs,
        }
    }

    fn record(&self, number: usize, task: &Task, assessment: &Assessment) -> Record {
        let (compared, resource) = (assessment.child(&task.step.object), &assessment.resource);
        let orphans = compared.iter().filter(|_| task.live.is_none()).flat_map(|compared| &compared.pods.all);
        Record {
            number,
            stage: Stage::Planned,
            action: task.step.action,
            resource: Id::of(resource),
            revision: (resource.uid().into(), resource["metadata"]["generation"].int()),
            object: task.step.object.clone(),
            before: task.live.clone().unwrap_or_default(),
            after: task.target.clone(),
            operator: self.heirs(task, assessment).operator,
            adopted: orphans.map(|pod| pod.name().into()).collect(),
            warning: compared.and_then(|compared| compared.child.warning.clone()),
            keep_running: compared.is_some_and(|compared| compared.child.policy.keep_running),
            restart_pods: compared
                .is_some_and(|compared| crate::compare::guards::against_restarting(&compared.child).is_none()),
        }
    }

    /// The resource and its children as they are now, if it is still the one that was planned for.
    pub(super) async fn recheck(&self, task: &Task, planned: &Assessment) -> Result<Assessment, Check> {
        let fresh = self.scanner.reread(&task.step.resource).await.map_err(Check::Unreadable)?;
        same_resource(planned, fresh).map_err(Check::Changed)
    }

    async fn check_child(&self, task: &Task, planned: &Assessment) -> Check {
        match self.recheck(task, planned).await {
            Ok(fresh) => match task.standing(planned, &fresh) {
                Standing::Unchanged(compared, changes) => prepare(task, compared, &changes, planned),
                Standing::Settled(compared) => Check::Settled(compared.live.clone().unwrap_or_default()),
                Standing::Changed(why) => Check::Changed(why),
                Standing::Unreadable(why) => Check::Unreadable(why),
            },
            Err(check) => check,
        }
    }

    async fn write(&self, task: &Task, planned: &Assessment, journal: &Journal) -> (Outcome, Option<String>) {
        let Some(record) = task.record.and_then(|number| journal.records.get(number)).cloned() else {
            return (Outcome::Failed("it is not in the journal".into()), None);
        };
        if let Some(live) = task.live.as_ref().filter(|_| task.is_for_child()) {
            let what = "a ready pod that it would send traffic to";
            let has_pods = async || self.empties_service(live, &task.target).await.ok().filter(|empties| !empties);
            if self.poll(&format!("waiting for {what}"), self.timeout, has_pods).await.is_none() {
                return (Outcome::Skipped(self.gave_up(what)), None);
            }
        }
        let check = async || match task.step.action {
            action if action.is_on_status() => self.check_own(task, planned).await,
            action if action.is_clean_up() => self.check_clean_up(task, planned).await,
            _ => self.check_child(task, planned).await,
        };
        let shape = self.shape_of(&task.step.object).await;
        self.commit(
            Commit { journal, record, shape: &shape, heirs: self.heirs(task, planned), masker: &planned.masker },
            check,
        )
        .await
    }

    async fn restart_for(&self, task: &Task, tasks: &[Task], planned: &Assessment) -> Outcome {
        let repaired: Vec<&Task> = tasks
            .iter()
            .filter(|other| other.step.object == task.step.object && other.step.action != Action::RestartPods)
            .collect();
        let recheck = async || {
            let fresh = match self.recheck(task, planned).await {
                Ok(fresh) => fresh,
                Err(check) => return Some(check.into()),
            };
            match task.standing(planned, &fresh) {
                Standing::Changed(why) => Some(Outcome::Skipped(why)),
                Standing::Unreadable(why) => Some(Outcome::Failed(why)),
                Standing::Unchanged(..) | Standing::Settled(_) => repaired
                    .iter()
                    .any(|other| other.returned_in(&fresh).is_some())
                    .then(|| Outcome::Skipped("the repair of its template was undone".into())),
            }
        };
        let all = planned.child(&task.step.object).into_iter().flat_map(|compared| &compared.pods.all);
        let pods = all.filter(|pod| task.step.pods.iter().any(|name| name == pod.name())).cloned().collect();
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
