//! Starts the operator and the servers of its webhooks, and keeps their mounted files current.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::session::{Sandbox, Started, TICK, end_of_log, with_log};
use crate::object::{Id, Object};
use crate::sandbox::container::Container;
use crate::sandbox::failure::Problem;
use crate::sandbox::{secrets, storage};

/// An operator is started again if it has asked for something that the cluster has, at most this often.
const MAX_RESTARTS: usize = 3;

/// An operator that has not started after this long may be waiting for something that it has asked for.
const STALL: Duration = Duration::from_secs(5);

/// How long a webhook's server gets to listen, once the operator has started.
const WEBHOOK_PATIENCE: Duration = Duration::from_secs(20);

impl Sandbox<'_> {
    /// Starts every program anew. The operator comes first, so that it gets any port that another wants too.
    pub(super) async fn start_programs(&mut self) -> Result<()> {
        self.host.live.progress.waiting(Some("starting the operator"));
        let began = Instant::now();
        let mut restarts = 0;
        self.launch_operator().await?;
        loop {
            let has_started = self.wait_for_operator().await?;
            if restarts < MAX_RESTARTS && !self.copy_what_was_read().await?.is_empty() {
                restarts += 1;
                self.launch_operator().await?;
                continue;
            }
            self.check_exits()?;
            if has_started {
                break;
            }
            if began.elapsed() > self.host.live.timeout {
                let problem = Problem::NotStarted {
                    operator: self.setup.programs[0].workload.clone(),
                    after: self.host.live.timeout,
                };
                return Err(with_log(problem, &self.programs[0].running, &self.masker));
            }
        }
        for index in 1..self.setup.programs.len() {
            self.launch(index).await?;
        }
        self.wait_for_webhooks().await
    }

    /// Stops the programs, and frees their Leases, which a new operator would wait for.
    pub(super) async fn stop_programs(&mut self) -> Result<()> {
        let stopped = std::mem::take(&mut self.programs);
        for Started { running, .. } in &stopped {
            self.containers.kill(running).await;
        }
        if !stopped.is_empty() {
            self.etcd.delete(&["/registry/leases/".into()]).await?;
            self.audit.lock().reads.clear();
        }
        Ok(())
    }

    async fn launch_operator(&mut self) -> Result<()> {
        self.stop_programs().await?;
        self.launch(0).await
    }

    async fn launch(&mut self, index: usize) -> Result<()> {
        self.launches += 1;
        let container = self.container(index, format!("operator-{}", self.launches));
        self.containers.create(&container).await?;
        self.containers.check_network_of(&container).await?;
        self.programs.push(Started {
            index,
            running: self.containers.start(&container, None)?,
            container,
        });
        Ok(())
    }

    fn container(&self, index: usize, role: String) -> Container {
        let program = &self.setup.programs[index];
        let written = |id: &Id| {
            let key = storage::key_of(id, &self.cluster.catalog);
            let object = self.audit.lock().objects.get(&key).cloned()?;
            // The files go to disk, and the operator may have copied a Secret of the cluster's into its own.
            (!self.holds_real_value(&object)).then(|| object.json().clone())
        };
        Container {
            role,
            image: self.image_ids[&program.image].clone(),
            ..self.setup.container(program, &self.plan.keys, &written)
        }
    }

    fn holds_real_value(&self, object: &Object) -> bool {
        let work = &self.plan.work;
        let real = [&work.inputs, &work.children, &self.copied].into_iter().flatten();
        secrets::repeats_any(
            object,
            real.filter(|other| !self.setup.objects.contains_key(other.id())),
        )
    }

    /// Returns whether the operator has begun to watch the resources' kind. It returns early if the operator exits or
    /// stalls.
    async fn wait_for_operator(&mut self) -> Result<bool> {
        let began = Instant::now();
        let resource = self.plan.work.resources[0].id();
        let kind = self.cluster.catalog.in_group(resource.group(), &resource.kind);
        let plural = kind.map(|kind| kind.plural.clone()).unwrap_or_default();
        self.containers.network().await?;
        while began.elapsed() < STALL && self.check_exits().is_ok() {
            if self.audit.lock().has_listed(resource.group(), &plural) {
                return Ok(true);
            }
            self.follow_writes().await?;
            tokio::time::sleep(TICK).await;
        }
        Ok(false)
    }

    /// A webhook whose server does not listen would refuse every write, so it is taken out, with a warning.
    async fn wait_for_webhooks(&mut self) -> Result<()> {
        let began = Instant::now();
        self.deaf.clear();
        loop {
            let listening = self.containers.network().await?.listening;
            let is_awaited = |started: &Started| {
                !self.deaf.contains(&started.index) && !self.setup.programs[started.index].ports.is_subset(&listening)
            };
            let has_failed = |started: &Started| {
                let has_exited = started.index > 0 && started.running.exit().is_some();
                has_exited || (is_awaited(started) && began.elapsed() > WEBHOOK_PATIENCE)
            };
            if let Some(position) = self.programs.iter().position(has_failed) {
                self.give_up_webhooks(position).await?;
                continue;
            }
            self.check_exits()?;
            if !self.programs.iter().any(is_awaited) {
                return Ok(());
            }
            self.follow_writes().await?;
            tokio::time::sleep(TICK).await;
        }
    }

    async fn give_up_webhooks(&mut self, position: usize) -> Result<()> {
        let Started { index, running, .. } = &self.programs[position];
        let last_line = end_of_log(running, &self.masker).pop().unwrap_or_default();
        self.warnings.push(format!(
            "{} did not serve its webhooks in the sandbox, so they were left out; its log ends: {last_line}",
            self.setup.programs[*index].workload
        ));
        self.deaf.insert(*index);
        let changed = self.setup.without_webhooks_of(&self.deaf);
        self.etcd.put(&changed, &self.host.live.cluster.catalog).await?;
        if position > 0 {
            self.programs.remove(position);
        }
        Ok(())
    }

    /// Does what follows from the operator's own writes: a mounted Secret that it has written is copied in again, and
    /// a webhook that it has registered gets the sandbox's port.
    pub(super) async fn follow_writes(&mut self) -> Result<()> {
        for position in 0..self.programs.len() {
            let started = &self.programs[position];
            let current = self.container(started.index, started.container.role.clone());
            if current.files != started.container.files && started.running.exit().is_none() {
                self.containers.copy_files(&current).await?;
                self.programs[position].container = current;
            }
        }
        let written: Vec<Object> = self.audit.lock().objects.values().cloned().collect();
        for object in written {
            if let Some(patch) = self.setup.reroute(&object) {
                // A write that fails is tried again at the next tick.
                drop(self.cluster.merge(&object, "", patch).await);
            }
        }
        Ok(())
    }
}
