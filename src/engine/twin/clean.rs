//! Removes a twin. Each round looks at what is there and does what is due, so a failed request costs only a round.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::json;

use super::session::Session;
use crate::cluster::{Failure, Mode};
use crate::convention::vendors;
use crate::mask::Masker;
use crate::object::Object;
use crate::object::metadata::Cascade;
use crate::object::text::first_few;
use crate::twin::ledger::{self, Ledger};

const PAUSE: Duration = Duration::from_millis(400);

/// How long a controller gets to take its finalizer off a built-in object.
const GRACE: Duration = Duration::from_secs(15);

/// The least time that a clean-up gets, however short `--timeout` is.
const LEAST_PATIENCE: Duration = Duration::from_secs(60);

const MAX_NAMED: usize = 10;
/// How often in one round a copy is released and deleted, against an operator that puts its finalizer back.
const RACES: usize = 5;

#[derive(Default)]
struct Progress {
    /// When each object was first seen terminating, by uid.
    terminating_since: HashMap<String, Instant>,
    last_failure: HashMap<String, Failure>,
}

impl Session<'_> {
    /// Removes the twin's objects. Ctrl-C does not stop the clean-up. The error names what is left.
    pub(super) async fn clean(&self) -> Result<()> {
        let start = Instant::now();
        let mut progress = Progress::default();
        self.engine
            .progress
            .waiting(Some(&format!("cleaning up {}", self.engine.cluster.context)));
        let mut was_empty = false;
        let (survey, left) = loop {
            let survey = self.survey().await;
            let left = self.own(&survey.objects);
            // The operator may have a write in flight, so one empty round proves nothing.
            let is_empty = left.is_empty() && survey.failure.is_none();
            let is_done = is_empty && was_empty;
            was_empty = is_empty;
            if is_done || start.elapsed() >= self.engine.timeout.max(LEAST_PATIENCE) {
                break (survey, left);
            }
            self.remove_some(&left, &mut progress).await;
            tokio::time::sleep(PAUSE).await;
        };
        self.engine.progress.waiting(None);
        self.name_strays(&survey.objects);
        let people = &self.engine.scanner.settings.people;
        let is_doubtful = |object: &&Object| {
            self.ledger.borrow().would_start_pods(object, people) && !self.ledger.borrow().has(object)
        };
        let doubtful: Vec<&Object> = survey.objects.iter().filter(is_doubtful).collect();
        if left.is_empty() && doubtful.is_empty() && survey.failure.is_none() {
            return self
                .note(|ledger| {
                    *ledger = Ledger {
                        since: ledger.since,
                        ..Ledger::default()
                    }
                })
                .await;
        }
        let mut problems = first_few(left.iter().map(|object| describe(object, &progress)), MAX_NAMED);
        let undecided = doubtful.iter().map(|object| {
            format!(
                "{} (it was made meanwhile and would start pods, perhaps for the twin; delete it)",
                object.id()
            )
        });
        problems.extend(first_few(undecided, MAX_NAMED));
        problems.extend(survey.failure);
        bail!(
            "could not remove all of the twin from {}, where no pod can start until another run of twin has finished this: {}",
            self.engine.cluster.context,
            problems.join("; ")
        )
    }

    /// Custom resources go first and alone, since deleting an owner or a namespace would run their finalizers.
    async fn remove_some(&self, left: &[Object], progress: &mut Progress) {
        let custom: Vec<&Object> = left.iter().filter(|object| object.id().is_custom()).collect();
        if !custom.is_empty() {
            return self.remove_custom(&custom, progress).await;
        }
        let namespaces: Vec<&str> = self.ledger.borrow().namespaces(left).collect();
        for object in left {
            let result = if object.is_terminating() {
                let since = progress
                    .terminating_since
                    .entry(object.uid().into())
                    .or_insert_with(Instant::now);
                self.take_finalizers_off(object, since.elapsed()).await
            } else if !namespaces.contains(&object.namespace()) {
                self.engine.cluster.delete_by_uid(object).await.map(drop)
            } else {
                Ok(())
            };
            // An object that has gone, or whose name another has taken, is not in the next survey.
            if let Err(failure) = result {
                progress.last_failure.insert(object.uid().into(), failure);
            }
        }
    }

    /// A copy has the original's external names, so its operator's finalizer would clean up the original's data. No
    /// custom resource is therefore deleted with a finalizer on, and none is left to the garbage collector.
    async fn remove_custom(&self, custom: &[&Object], progress: &mut Progress) {
        let (nested, mut due): (Vec<&Object>, Vec<&Object>) =
            custom.iter().partition(|object| !object.owners().is_empty());
        let mut are_all_released = true;
        for object in &nested {
            if let Err(failure) = self.release_object(object).await {
                progress.last_failure.insert(object.uid().into(), failure);
                are_all_released = false;
            }
        }
        due.extend(nested);
        for object in due.into_iter().filter(|_| are_all_released) {
            if let Err(failure) = self.delete_unfinalized(object).await {
                progress.last_failure.insert(object.uid().into(), failure);
                return;
            }
        }
    }

    async fn release_object(&self, object: &Object) -> Result<Object, Failure> {
        let patch = json!({"metadata": {"finalizers": null, "ownerReferences": null}});
        Ok(self.engine.cluster.merge(object, "", patch).await?.object)
    }

    /// Removes the object's finalizers and deletes it. The delete is guarded by the resourceVersion that has no
    /// finalizer.
    async fn delete_unfinalized(&self, object: &Object) -> Result<(), Failure> {
        let mut result = Ok(());
        for _ in 0..RACES {
            let released = self.release_object(object).await?;
            if !released.finalizers().is_empty() {
                return Err(Failure::local(format!(
                    "admission keeps the finalizer {} on it",
                    released.finalizers().join(", ")
                )));
            }
            result = self
                .engine
                .cluster
                .delete(&released, Cascade::Background, Mode::Real)
                .await
                .map(drop);
            if !result.as_ref().is_err_and(Failure::is_stale) {
                break;
            }
        }
        result
    }

    async fn take_finalizers_off(&self, object: &Object, waited: Duration) -> Result<(), Failure> {
        let is_stand_in = object.id().is(&["PersistentVolume"]) && ledger::is_ours(object);
        let (kept, removed): (Vec<&str>, Vec<&str>) = object
            .finalizers()
            .into_iter()
            .partition(|name| vendors::guards_cloud_resource(name));
        if removed.is_empty() || (waited < GRACE && !is_stand_in) {
            return Ok(());
        }
        self.engine
            .cluster
            .merge(object, "", json!({"metadata": {"finalizers": kept}}))
            .await?;
        if !is_stand_in {
            self.engine.progress.say(&format!(
                "took the finalizer {} off the twin's {}",
                removed.join(", "),
                object.id()
            ));
        }
        Ok(())
    }

    /// Names the objects that the operator made during the run, and that nothing shows to belong to the twin.
    fn name_strays(&self, objects: &[Object]) {
        let ledger = self.ledger.borrow();
        for object in objects
            .iter()
            .filter(|object| ledger.is_by_operator(object) && !ledger.has(object) && !object.id().is(&["Lease"]))
        {
            self.engine.progress.say(&format!(
                "left {}: the operator made it meanwhile, but perhaps not for the twin",
                object.id()
            ));
        }
    }
}

fn describe(object: &Object, progress: &Progress) -> String {
    match (progress.last_failure.get(object.uid()), object.finalizers()) {
        (Some(failure), _) if !failure.is_stale() => {
            format!("{} ({})", object.id(), failure.masked(&Masker::default()))
        }
        (_, finalizers) if !finalizers.is_empty() => format!("{} (held by {})", object.id(), finalizers.join(", ")),
        _ => object.id().to_string(),
    }
}
