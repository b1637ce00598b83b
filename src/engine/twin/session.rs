//! One run's hold on a scratch cluster. The ledger's ConfigMap is also the lock.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cluster::{Mode, RetryBudget};
use crate::engine::state::{Engine, Stopped};
use crate::mask::Masker;
use crate::object::store::Store;
use crate::object::{Id, Object};
use crate::twin::guard;
use crate::twin::ledger::{self, Ledger};

const HEARTBEAT: Duration = Duration::from_secs(1);

/// A run whose ledger has not been written for this long is dead.
const SILENCE: Duration = Duration::from_secs(8);

pub(super) struct Session<'a> {
    /// The engine, whose cluster is the scratch cluster.
    pub engine: &'a Engine<'a>,
    pub ledger: RefCell<Ledger>,
    pub record: Object,
    holder: String,
}

/// The metadata of all that is on the cluster.
pub(super) struct Survey {
    pub objects: Vec<Object>,
    /// A kind that could not be listed, with why.
    pub failure: Option<String>,
}

pub(super) enum Lock<'a> {
    Fresh(Session<'a>),
    /// A session that has taken over the ledger of a run that did not finish.
    Abandoned(Session<'a>),
}

impl<'a> Session<'a> {
    pub(crate) async fn open(engine: &'a Engine<'a>) -> Result<Lock<'a>> {
        let cluster = engine.cluster;
        let id = ledger::id();
        let holder = format!("{}-{}", std::process::id(), Timestamp::now().as_nanosecond());
        let Some(found) = cluster.get(&id).await? else {
            let mut record = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": guard::metadata(&id.name), "data": {"holder": holder}});
            record["metadata"]["namespace"] = id.namespace.as_str().into();
            let record = cluster
                .create(&record, Mode::Real)
                .await
                .with_context(|| format!("cannot create {id}"))?
                .object;
            let ledger = Ledger {
                since: record.created(),
                ..Ledger::default()
            };
            // Times are in whole seconds, and all that this run makes must be younger than its ledger.
            tokio::time::sleep(Duration::from_secs(1)).await;
            return Ok(Lock::Fresh(Self {
                engine,
                ledger: ledger.into(),
                record,
                holder,
            }));
        };
        let busy = || {
            anyhow!(
                "another run is building a twin on {}; wait for it to end",
                cluster.context
            )
        };
        ensure!(
            found.labels().get(guard::LABEL).is_some(),
            "{} has a {id} that twin did not create",
            cluster.context
        );
        let has_moved = async || {
            cluster
                .get(&id)
                .await
                .is_ok_and(|now| now.is_none_or(|now| now.resource_version() != found.resource_version()))
        };
        if engine
            .poll("seeing whether an earlier run is still at work", SILENCE, has_moved)
            .await
        {
            return Err(busy());
        }
        ensure!(!engine.is_interrupted(), Stopped::Interrupted);
        let take_over = [json!({"op": "add", "path": "/data/holder", "value": holder})];
        let record = match cluster.patch(&found, &take_over, Mode::Real).await {
            Ok(accepted) => accepted.object,
            Err(failure) if failure.is_stale() => return Err(busy()),
            Err(failure) => return Err(failure).with_context(|| format!("cannot write {id}")),
        };
        let ledger: Ledger = match record["data"]["ledger"].as_str() {
            Some(text) => {
                serde_json::from_str(text).with_context(|| format!("{id} is damaged; delete it, and run twin again"))?
            }
            None => Ledger::default(),
        };
        Ok(Lock::Abandoned(Self {
            engine,
            ledger: Ledger {
                since: record.created(),
                ..ledger
            }
            .into(),
            record,
            holder,
        }))
    }

    /// Shows other runs that this run is alive for as long as `work` takes. If another run takes over all the same,
    /// `work` stops.
    pub(crate) async fn while_holding<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let heartbeat = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                let beat = json!({"data": {"heartbeat": Timestamp::now().to_string()}});
                let answer = self.engine.cluster.merge(&self.record, "", beat).await;
                if answer.is_ok_and(|accepted| accepted.object["data"]["holder"] != self.holder) {
                    return anyhow!(
                        "another run has taken over {}, and will clean up",
                        self.engine.cluster.context
                    );
                }
            }
        };
        tokio::select! {
            result = work => Ok(result),
            error = heartbeat => Err(error),
        }
    }

    /// Changes the ledger, and stores it if that made a difference.
    pub(crate) async fn note(&self, change: impl FnOnce(&mut Ledger)) -> Result<()> {
        let before = self.ledger.borrow().clone();
        change(&mut self.ledger.borrow_mut());
        if *self.ledger.borrow() == before {
            return Ok(());
        }
        let patch = json!({"data": {"ledger": serde_json::to_string(&self.ledger)?}});
        let mut budget = RetryBudget::for_writes();
        while let Err(failure) = self.engine.cluster.merge(&self.record, "", patch.clone()).await {
            if !failure.is_transient() || !budget.wait_after(&failure).await {
                return Err(failure).with_context(|| format!("cannot write {}", self.record.id()));
            }
        }
        Ok(())
    }

    /// Lists the metadata of every object on the cluster, and brings the ledger up to date.
    pub(crate) async fn survey(&self) -> Survey {
        let scanner = self.engine.scanner;
        let mut survey = scanner.answer(&mut scanner.empty_store(), list_all).await;
        self.read_writers(&mut survey).await;
        // The next run can work most of the ledger out again, so a failure to store the ledger stops nothing.
        drop(self.note(|ledger| ledger.learn(&survey.objects)).await);
        survey
    }

    /// A list of metadata leaves out who wrote a part of a built-in object, such as a Job that the operator's own
    /// Deployment owns. So the objects that are new, and not known to be the twin's, are read whole.
    async fn read_writers(&self, survey: &mut Survey) {
        for object in &mut survey.objects {
            let is_unknown = object.managed_fields().is_empty()
                && self.ledger.borrow().is_new_pod_maker(object)
                && !self.ledger.borrow().has(object);
            if is_unknown {
                match self.engine.cluster.get(object.id()).await {
                    Ok(Some(whole)) => *object = whole,
                    Ok(None) => {}
                    Err(failure) => survey.failure = Some(format!("cannot read {}: {failure}", object.id())),
                }
            }
        }
    }

    /// The `objects` that belong to the twin.
    pub(crate) fn own(&self, objects: &[Object]) -> Vec<Object> {
        let ledger = self.ledger.borrow();
        objects.iter().filter(|object| ledger.has(object)).cloned().collect()
    }

    /// Creates an object, which is in the ledger before it exists.
    pub(crate) async fn create(&self, object: &Value) -> Result<()> {
        let cluster = self.engine.cluster;
        let id = Id::of(object);
        let mut budget = RetryBudget::for_writes();
        ensure!(!self.engine.is_interrupted(), Stopped::Interrupted);
        self.note(|ledger| ledger.created.extend([id.clone()])).await?;
        let created = loop {
            let failure = match cluster.create(object, Mode::Real).await {
                Ok(accepted) => break accepted.object,
                Err(failure) => failure,
            };
            if failure.already_exists() {
                // In a namespace of our own, an operator may have been quicker with a default of its own.
                match cluster.get(&id).await? {
                    Some(existing) if existing.has_our_fields() || !id.namespace.is_empty() => break existing,
                    _ => bail!("{} has a {id} that twin did not create", cluster.context),
                }
            }
            if !failure.is_transient() || !budget.wait_after(&failure).await {
                bail!(
                    "cannot create {id} on {}: {}",
                    cluster.context,
                    failure.masked(&Masker::default())
                );
            }
        };
        self.note(|ledger| ledger.uids.extend([created.uid().to_owned()])).await
    }
}

fn list_all(store: &Store) -> Survey {
    let mut survey = Survey {
        objects: Vec::new(),
        failure: None,
    };
    for kind in store.ownable_kinds("") {
        match store.metadata_of(kind, "", "") {
            Ok(objects) => survey.objects.extend(objects),
            Err(why) => survey.failure = Some(format!("cannot list {}: {why}", kind.qualified())),
        }
    }
    survey
}
