//! A running sandbox, and the start of its control plane.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;

use super::containers::{Containers, Running};
use super::etcd::Etcd;
use super::host::Host;
use super::plan::SandboxPlan;
use crate::cluster::Cluster;
use crate::mask::Masker;
use crate::object::text::excerpt_of;
use crate::object::{Id, Object};
use crate::sandbox::audit::{Audit, Read};
use crate::sandbox::container::Container;
use crate::sandbox::failure::Problem;
use crate::sandbox::images::Images;
use crate::sandbox::plane::{API_PORT, ETCD_PORT, Plane};
use crate::sandbox::setup::Setup;
use crate::sandbox::storage;

pub(super) const TICK: Duration = Duration::from_millis(100);

/// How much of a log a failure quotes.
const QUOTED_LINES: usize = 12;
const QUOTED_WIDTH: usize = 400;

pub(super) struct Sandbox<'a> {
    pub host: &'a Host<'a>,
    pub plan: &'a SandboxPlan,
    /// The operator as it is installed in the sandbox now.
    pub setup: &'a Setup,
    pub containers: &'a Containers,
    pub etcd: Etcd,
    pub cluster: Cluster,
    pub audit: Arc<Mutex<Audit>>,
    /// The id of each of the operator's images, by its name.
    pub image_ids: HashMap<String, String>,
    pub plane: Vec<Running>,
    /// The programs that are meant to be running, with the operator first.
    pub programs: Vec<Started>,
    /// The programs that do not serve their webhooks, by their positions in the setup.
    pub deaf: BTreeSet<usize>,
    /// How many containers have been made for programs. Each has its number in its name.
    pub launches: usize,
    /// How many copies have been made under another name.
    pub probes: usize,
    /// The reads that have been looked up on the cluster.
    pub answered: BTreeSet<Read>,
    /// What was copied because the operator asked for it, as it is in the sandbox.
    pub copied: Vec<Object>,
    /// The resources' Secrets that the sandbox has placeholders for, or lacks.
    pub replaced: BTreeSet<Id>,
    pub masker: Masker,
    pub warnings: Vec<String>,
}

pub(super) struct Started {
    /// Its position among the setup's programs.
    pub index: usize,
    pub container: Container,
    pub running: Running,
}

impl<'a> Sandbox<'a> {
    /// Starts the control plane, with the operator's installation in it.
    pub(super) async fn start(
        host: &'a Host<'a>,
        plan: &'a SandboxPlan,
        containers: &'a Containers,
        images: &Images,
        image_ids: HashMap<String, String>,
    ) -> Result<Self> {
        let plane = Plane::new(images, &plan.keys, &plan.setups().flat_map(Setup::accounts).collect())?;
        containers.open(&images.helper).await?;
        let audit = Arc::new(Mutex::new(Audit::default()));
        let recorded = audit.clone();
        let (etcd, api_server) = futures::try_join!(
            async {
                containers.create(&plane.etcd).await?;
                containers.start(&plane.etcd, None)
            },
            async {
                containers.create(&plane.api_server).await?;
                containers.start(
                    &plane.api_server,
                    Some(Box::new(move |line| recorded.lock().record(line))),
                )
            },
        )?;
        let port = containers.forward(API_PORT).await?;
        let authority = plan.keys.authority_certificate();
        let mut sandbox = Self {
            etcd: Etcd::over(containers.tunnel(ETCD_PORT)?).await?,
            cluster: Cluster::on_loopback(port, &authority, &plan.keys.admin_token, host.terminal)?,
            host,
            plan,
            setup: &plan.setup,
            containers,
            audit,
            image_ids,
            plane: vec![etcd, api_server],
            programs: Vec::new(),
            deaf: BTreeSet::new(),
            launches: 0,
            probes: 0,
            answered: BTreeSet::new(),
            copied: Vec::new(),
            replaced: plan.replaced.clone(),
            masker: plan.masker(),
            warnings: Vec::new(),
        };
        let servers = sandbox.plane.clone();
        let replayed = plan.replayed();
        let ready =
            async { futures::try_join!(sandbox.install(&replayed), containers.create(&plane.controller_manager)) };
        let outcome = tokio::select! {
            result = ready => result.map(drop),
            () = any_exit(&servers) => Ok(()),
            () = tokio::time::sleep(host.live.timeout) => Err(sandbox.not_started("the control plane", &servers[1])),
        };
        sandbox.check_exits()?;
        outcome?;
        sandbox.plane.push(containers.start(&plane.controller_manager, None)?);
        Ok(sandbox)
    }

    /// Loads the operator's installation and the `replayed` objects, and waits until the API server serves its kinds. The garbage collector is
    /// slow to notice a kind that comes after the controller manager's start.
    pub(super) async fn install(&mut self, replayed: &[Value]) -> Result<()> {
        let catalog = &self.host.live.cluster.catalog;
        self.etcd
            .put(self.setup.objects.values().chain(replayed), catalog)
            .await?;
        let known = replayed
            .iter()
            .map(|object| (storage::key_of(&Id::of(object), catalog), Object::new(object.clone())));
        self.audit.lock().objects.extend(known);
        loop {
            if self.cluster.is_ready().await && self.cluster.discover_again().await.is_ok() {
                let mut kinds = self.setup.custom_kinds();
                if kinds.all(|(group, kind)| self.cluster.catalog.in_group(group, kind).is_some()) {
                    return Ok(());
                }
            }
            tokio::time::sleep(TICK).await;
        }
    }

    /// Fails if any container that should be running has exited.
    pub(super) fn check_exits(&self) -> Result<()> {
        for running in &self.plane {
            if let Some(status) = running.exit() {
                let problem = Problem::PlaneExited {
                    program: running.role.clone(),
                    status: status.clone(),
                };
                return Err(self.with_log(problem, running));
            }
        }
        for Started { index, running, .. } in &self.programs {
            if let Some(status) = running.exit() {
                let problem = Problem::OperatorExited {
                    program: self.setup.programs[*index].workload.clone(),
                    status: status.clone(),
                };
                return Err(self.with_log(problem, running));
            }
        }
        Ok(())
    }

    pub(super) fn not_started(&self, what: &str, running: &Running) -> anyhow::Error {
        let problem = Problem::NotStarted {
            what: what.into(),
            after: self.host.live.timeout,
        };
        self.with_log(problem, running)
    }

    pub(super) fn with_log(&self, problem: Problem, running: &Running) -> anyhow::Error {
        problem.with_log(self.end_of_log(running)).into()
    }

    /// The last lines of a log, masked. The frames of a stack trace, which are indented, would push out the error.
    pub(super) fn end_of_log(&self, running: &Running) -> Vec<String> {
        let mut lines = running.log();
        lines.retain(|line| line.starts_with(|c: char| !c.is_whitespace()));
        let last = &lines[lines.len().saturating_sub(QUOTED_LINES)..];
        last.iter()
            .map(|line| excerpt_of(&self.masker.message(line), QUOTED_WIDTH))
            .collect()
    }
}

async fn any_exit(servers: &[Running]) {
    while servers.iter().all(|server| server.exit().is_none()) {
        tokio::time::sleep(TICK).await;
    }
}
