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

/// `--timeout` is for the operator.
const PLANE_TIMEOUT: Duration = Duration::from_secs(180);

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
        let servers = [etcd, api_server];
        let masker = plan.masker();
        let sandbox = async {
            let port = containers.forward(API_PORT).await?;
            let authority = plan.keys.authority_certificate();
            let mut sandbox = Self {
                cluster: Cluster::on_loopback(port, &authority, &plan.keys.admin_token, host.terminal)?,
                etcd: Etcd::over(containers.tunnel(ETCD_PORT)?, &plan.keys).await?,
                host,
                plan,
                setup: &plan.setup,
                containers,
                audit,
                image_ids,
                plane: servers.to_vec(),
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
            sandbox.install(&plan.replayed()).await?;
            Ok(sandbox)
        };
        let ready = async { futures::try_join!(sandbox, containers.create(&plane.controller_manager)) };
        let (mut sandbox, ()) = tokio::select! {
            ready = ready => ready?,
            exited = first_exit(&servers) => return Err(with_log(plane_exited(exited), exited, &masker)),
            () = tokio::time::sleep(PLANE_TIMEOUT) => return Err(with_log(Problem::PlaneNotReady(PLANE_TIMEOUT), &servers[1], &masker)),
        };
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
        if let Some(exited) = self.plane.iter().find(|running| running.exit().is_some()) {
            return Err(with_log(plane_exited(exited), exited, &self.masker));
        }
        for Started { index, running, .. } in &self.programs {
            if let Some(status) = running.exit() {
                let problem = Problem::OperatorExited {
                    program: self.setup.programs[*index].workload.clone(),
                    status: status.clone(),
                };
                return Err(with_log(problem, running, &self.masker));
            }
        }
        Ok(())
    }
}

fn plane_exited(running: &Running) -> Problem {
    Problem::PlaneExited {
        program: running.role.clone(),
        status: running.exit().cloned().unwrap_or_default(),
    }
}

pub(super) fn with_log(problem: Problem, running: &Running, masker: &Masker) -> anyhow::Error {
    problem.with_log(end_of_log(running, masker)).into()
}

/// The last lines of a log, masked. The frames of a stack trace, which are indented, would push out the error.
pub(super) fn end_of_log(running: &Running, masker: &Masker) -> Vec<String> {
    let mut lines = running.log();
    lines.retain(|line| line.starts_with(|c: char| !c.is_whitespace()));
    let last = &lines[lines.len().saturating_sub(QUOTED_LINES)..];
    last.iter()
        .map(|line| excerpt_of(&masker.message(line), QUOTED_WIDTH))
        .collect()
}

async fn first_exit(servers: &[Running]) -> &Running {
    loop {
        if let Some(exited) = servers.iter().find(|server| server.exit().is_some()) {
            return exited;
        }
        tokio::time::sleep(TICK).await;
    }
}
