//! Removes a twin. Each round looks at what is there and does what is due, so a failed request costs only a round.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::json;

use super::session::Session;
use crate::cluster::Failure;
use crate::object::Object;
use crate::object::mask::Masker;
use crate::object::text::first_few;
use crate::twin::ledger::{self, Ledger};

const PAUSE: Duration = Duration::from_millis(400);

/// How long an operator gets to take its finalizer off. One that waits for pods to stop would wait for ever.
const GRACE: Duration = Duration::from_secs(15);

/// However short `--timeout` is.
const LEAST_PATIENCE: Duration = Duration::from_secs(60);

const MAX_NAMED: usize = 10;

#[derive(Default)]
struct Progress {
    /// By uid.
    terminating_since: HashMap<String, Instant>,
    last_failure: HashMap<String, Failure>,
}

impl Session<'_> {
    /// Ctrl-C does not stop this. The error names what is left.
    pub(super) async fn clean(&self) -> Result<()> {
        let (start, mut progress) = (Instant::now(), Progress::default());
        self.engine.progress.waiting(Some(&format!("cleaning up {}", self.engine.cluster.context)));
        let (survey, left) = loop {
            let survey = self.survey().await;
            let left = self.own(&survey.objects);
            let is_done = left.is_empty() && survey.failure.is_none();
            if is_done || start.elapsed() >= self.engine.timeout.max(LEAST_PATIENCE) {
                break (survey, left);
            }
            self.remove_some(&left, start.elapsed(), &mut progress).await;
            tokio::time::sleep(PAUSE).await;
        };
        self.engine.progress.waiting(None);
        self.name_strays(&survey.objects);
        if left.is_empty() && survey.failure.is_none() {
            return self.note(|ledger| *ledger = Ledger { since: ledger.since, ..Ledger::default() }).await;
        }
        let mut problems = first_few(left.iter().map(|object| describe(object, &progress)), MAX_NAMED);
        problems.extend(survey.failure);
        bail!(
            "could not remove all of the twin from {}, where no pod can start until another run of twin has finished this: {}",
            self.engine.cluster.context,
            problems.join("; ")
        )
    }

    async fn remove_some(&self, left: &[Object], elapsed: Duration, progress: &mut Progress) {
        let created = self.ledger.borrow().created.clone();
        let namespaces: Vec<&str> = self.ledger.borrow().namespaces(left).collect();
        // The resources go first, while the operator still has their namespace to tidy up in.
        let is_resource = |object: &Object| object.id().is_custom() && created.contains(object.id());
        let waits_for_resources = left.iter().any(is_resource) && elapsed < GRACE * 2;
        for object in left {
            let is_due = is_resource(object) || !(waits_for_resources || namespaces.contains(&object.namespace()));
            let result = if object.is_terminating() {
                let since = progress.terminating_since.entry(object.uid().into()).or_insert_with(Instant::now);
                self.take_finalizers_off(object, since.elapsed()).await
            } else if is_due {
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

    async fn take_finalizers_off(&self, object: &Object, waited: Duration) -> Result<(), Failure> {
        let is_stand_in = object.id().is(&["PersistentVolume"]) && ledger::is_ours(object);
        let (kept, removed): (Vec<&str>, Vec<&str>) =
            object.finalizers().into_iter().partition(|name| ledger::guards_cloud_resource(name));
        if removed.is_empty() || (waited < GRACE && !is_stand_in) {
            return Ok(());
        }
        self.engine.cluster.merge(object, "", json!({"metadata": {"finalizers": kept}})).await?;
        if !is_stand_in {
            self.engine.progress.say(&format!(
                "took the finalizer {} off the twin's {}",
                removed.join(", "),
                object.id()
            ));
        }
        Ok(())
    }

    /// What the operator made meanwhile, with nothing to show that it was for the twin.
    fn name_strays(&self, objects: &[Object]) {
        let ledger = self.ledger.borrow();
        for object in objects
            .iter()
            .filter(|object| ledger.is_by_operator(object) && !ledger.has(object) && !object.id().is(&["Lease"]))
        {
            self.engine
                .progress
                .say(&format!("left {}: the operator made it meanwhile, but perhaps not for the twin", object.id()));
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
