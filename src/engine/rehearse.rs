//! Tries each drafted step as a dry run, and settles how it will be made, or why it cannot.

use serde_json::Value;

use super::Engine;
use crate::cluster::{Accepted, Cluster, Failure, Mode};
use crate::compare::child::{Compared, edits_of};
use crate::compare::finding::Repair;
use crate::compare::{Assessment, guards};
use crate::object::edit::{Edit, json_patch};
use crate::object::mask::Masker;
use crate::object::{Id, Json, Path};
use crate::plan::step::{Action, Outcome};
use crate::plan::{Options, Task, bodies, dependencies, effects};
use crate::schema::immutable::is_silently_kept;
use crate::schema::workload;

pub struct Trial {
    pub accepted: Accepted,
    pub applies: bool,
    /// Where the server's result is not the target.
    pub misses: Vec<Path>,
}

const TRIES: u32 = 5;

/// An apply if that gives the target, else a JSON patch. A status write is enough to outdate `live`, so it is read
/// again as often as that happens.
pub async fn try_in_place(
    cluster: &Cluster,
    compared: &Compared,
    live: &Value,
    edits: &[Edit],
    may_apply: bool,
) -> Result<Trial, Failure> {
    let mut live = live.clone();
    for _ in 0..TRIES {
        let target = compared.edited(&live, edits);
        let trial = |accepted: Accepted, applies| Trial {
            misses: bodies::misses(&compared.shape, &live, &target, &accepted.object),
            accepted,
            applies,
        };
        if let Some(body) = bodies::apply(&compared.shape, &live, &target, edits).filter(|_| may_apply)
            && let Ok(trial) = cluster.apply(&body, Mode::DryRun).await.map(|accepted| trial(accepted, true))
            && trial.misses.is_empty()
        {
            return Ok(trial);
        }
        match cluster.patch(&live, &json_patch(&live, &target), Mode::DryRun).await {
            Err(failure) if failure.is_stale() => match cluster.get(compared.id()).await? {
                Some(fresh) if fresh.uid() == live.uid() => live = fresh,
                _ => return Err(failure),
            },
            result => return result.map(|accepted| trial(accepted, false)),
        }
    }
    Err(Failure::local("it kept changing during the dry run"))
}

/// A refusal leaves drift standing; anything else is an error.
pub fn blocked(failure: &Failure, masker: &Masker) -> Outcome {
    let message = masker.message(&failure.message);
    match () {
        () if failure.is_refusal() => Outcome::Skipped(format!("the server refuses: {message}")),
        () if failure.is_stale() => Outcome::Skipped(format!("it changed during the dry run: {message}")),
        () => Outcome::Failed(format!("in a dry run, {message}")),
    }
}

impl Engine<'_> {
    pub(super) async fn rehearse(&self, tasks: &mut [Task], assessment: &Assessment, options: &Options) {
        for index in 0..tasks.len() {
            dependencies::propagate(tasks, assessment);
            let will_supply = |service: &Task| {
                tasks.iter().any(|task| task.step.is_planned() && dependencies::selects(&service.target, &task.target))
            };
            let is_supplied = will_supply(&tasks[index]);
            let task = &mut tasks[index];
            if task.step.is_planned() && !task.is_for_child() {
                let result = match task.step.action {
                    Action::HandBack => Ok(()),
                    action if action.is_clean_up() => self.rehearse_clean_up(task, assessment).await,
                    _ => self.rehearse_own(task, assessment).await,
                };
                task.is_refused = matches!(result, Err(Outcome::Skipped(_)));
                task.step.outcome = result.err().unwrap_or(Outcome::Planned);
                continue;
            }
            let Some(compared) = assessment.child(&task.step.object).filter(|_| task.step.is_planned()) else {
                continue;
            };
            let mut result = match task.step.action {
                Action::Create => self.rehearse_create(task, assessment).await,
                Action::RestartPods => {
                    self.rehearse_restart(&mut task.step, &compared.pods.all, &assessment.masker).await
                }
                Action::HandBack => self.rehearse_hand_back(compared, assessment).await,
                _ => self.rehearse_patch(task, compared, &assessment.masker, options).await,
            };
            task.is_refused = matches!(result, Err(Outcome::Skipped(_))) && task.step.action != Action::Recreate;
            if let (Ok(()), Some(live), false) = (&result, &task.live, is_supplied) {
                result = match self.empties_service(live, &task.target).await {
                    Ok(true) => Err(Outcome::Skipped(
                        "no ready pod has its new labels and ports, so it would be left with none".into(),
                    )),
                    other => other.map(drop).map_err(|failure| blocked(&failure, &assessment.masker)),
                };
            }
            task.step.outcome = result.err().unwrap_or(Outcome::Planned);
        }
        dependencies::propagate(tasks, assessment);
        effects::describe(tasks, assessment);
    }

    async fn rehearse_create(&self, task: &mut Task, assessment: &Assessment) -> Result<(), Outcome> {
        let masker = &assessment.masker;
        let accepted = self
            .cluster
            .create(&task.creation(assessment), Mode::DryRun)
            .await
            .map_err(|failure| blocked(&failure, masker))?;
        task.step.warnings.extend(accepted.warnings.iter().map(|warning| masker.message(warning)));
        Ok(())
    }

    async fn rehearse_hand_back(&self, compared: &Compared, assessment: &Assessment) -> Result<(), Outcome> {
        let live = compared.live.as_ref().unwrap_or_default();
        try_in_place(self.cluster, compared, live, &[], false)
            .await
            .map(drop)
            .map_err(|failure| blocked(&failure, &assessment.masker))
    }

    async fn rehearse_patch(
        &self,
        task: &mut Task,
        compared: &Compared,
        masker: &Masker,
        options: &Options,
    ) -> Result<(), Outcome> {
        let live = compared.live.as_ref().unwrap_or_default();
        let why = match try_in_place(self.cluster, compared, live, &edits_of(&task.changes), true).await {
            Ok(trial) => match trial.misses.iter().find(|path| is_silently_kept(compared.id(), path)) {
                Some(path) => format!("the server accepts the write, but keeps {path}"),
                None => {
                    task.applies = trial.applies;
                    task.step.notes.extend(
                        trial.misses.iter().map(|path| format!("admission will store another value at {path}")),
                    );
                    task.step.warnings.extend(trial.accepted.warnings.iter().map(|warning| masker.message(warning)));
                    return Ok(());
                }
            },
            Err(failure) if failure.is_invalid() => refusal(&failure, masker),
            Err(failure) => return Err(blocked(&failure, masker)),
        };
        if let Some(forbidden) = guards::against_deleting(&compared.child) {
            return Err(Outcome::Skipped(format!("{forbidden} ({why})")));
        }
        let replacement = bodies::replacement(&compared.shape, &task.target, &compared.given);
        task.step.warnings.extend(self.rehearse_recreate(live, &replacement, masker, options.recreate).await?);
        task.step.action = Action::Recreate;
        task.step.repairs.iter_mut().for_each(|finding| finding.repair = Repair::Recreate);
        if !options.recreate {
            return Err(Outcome::Skipped(format!(
                "it cannot be changed in place ({why}); --recreate deletes it and creates it anew"
            )));
        }
        task.step.notes.push(format!("it cannot be changed in place ({why})"));
        Ok(())
    }

    /// Whether a Service has a ready pod now, and would have none as `target`.
    pub(super) async fn empties_service(&self, live: &Value, target: &Value) -> Result<bool, Failure> {
        let id = Id::of(live);
        let has_ready_pod = async |service: &Value| match workload::pod_selector(service) {
            Some(selector) => Ok::<_, Failure>(
                self.cluster
                    .list("v1", "Pod", &id.namespace, &selector)
                    .await?
                    .iter()
                    .any(|pod| pod.is_ready() && workload::has_ports_for(service, &pod["spec"])),
            ),
            None => Ok(false),
        };
        let is_repointed = id.is(&["Service"])
            && ["selector", "ports"].iter().any(|field| live["spec"][field] != target["spec"][field])
            && target["spec"]["type"] != "ExternalName";
        Ok(is_repointed && has_ready_pod(live).await? && !has_ready_pod(target).await?)
    }
}

/// The fields that validation refused, without the values that it echoes.
fn refusal(failure: &Failure, masker: &Masker) -> String {
    let fields: std::collections::BTreeSet<&str> = failure.causes().iter().map(|cause| cause["field"].text()).collect();
    masker.message(&format!("the server refuses a change to {}", fields.into_iter().collect::<Vec<_>>().join(", ")))
}
