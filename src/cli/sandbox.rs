//! What the commands that use a sandbox share: saying what will run, asking, and reporting a failure.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use super::signals::{exit_on_signal, stop_on_signal};
use super::sources::{PeopleArgs, SourceArgs};
use super::ui::{Silent, Ui};
use crate::cluster::Cluster;
use crate::config::Config;
use crate::engine::sandbox::driver::Driver;
use crate::engine::sandbox::host::Host;
use crate::engine::sandbox::plan::{Purpose, SandboxPlan, SandboxPlans};
use crate::engine::sandbox::twin::Twins;
use crate::engine::state::{Engine, Stopped};
use crate::engine::twin::plan::Wanted;
use crate::files::snapshot::Snapshot;
use crate::object::Reason;
use crate::object::text::{count, first_few};
use crate::object::time::parse_duration;
use crate::sandbox::failure::Logged;
use crate::sandbox::images::Images;
use crate::source::SavedStates;
use crate::source::profile::Profiles;

const MAX_NAMED: usize = 10;

/// The flags of `twin` and `preview`.
#[derive(Args)]
pub(super) struct BuildArgs {
    /// Do not ask; needed without a terminal
    #[arg(short, long)]
    pub yes: bool,
    /// How long to wait for the operator at each step
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration)]
    pub timeout: Duration,
    #[command(flatten)]
    pub people: PeopleArgs,
    #[arg(skip)]
    images: Images,
}

impl BuildArgs {
    pub(super) fn configure(&mut self, config: &Config) {
        self.people.configure(config);
        self.images = config.sandbox_images.clone();
    }

    pub(super) fn sandboxes<'a>(&'a self, cluster: &'a Cluster, ui: &'a Ui) -> Sandboxes<'a> {
        Sandboxes {
            cluster,
            people: &self.people,
            images: &self.images,
            yes: self.yes,
            timeout: self.timeout,
            ui,
        }
    }
}

pub(super) struct Sandboxes<'a> {
    cluster: &'a Cluster,
    people: &'a PeopleArgs,
    images: &'a Images,
    /// Whether to go ahead without asking.
    yes: bool,
    timeout: Duration,
    ui: &'a Ui,
}

/// What the sandboxes gave. One operator's failure does not stop the others.
pub(super) struct Outcomes<T> {
    pub results: Vec<T>,
    pub errors: Vec<anyhow::Error>,
}

impl<'a> Sandboxes<'a> {
    /// For `show` and `fix`. `None` without `--sandbox`.
    pub(super) fn asked_for(
        sources: &'a SourceArgs,
        cluster: &'a Cluster,
        yes: bool,
        timeout: Duration,
        ui: &'a Ui,
    ) -> Option<Self> {
        sources.sandbox.then_some(Self {
            cluster,
            people: &sources.people,
            images: &sources.config.sandbox_images,
            yes,
            timeout,
            ui,
        })
    }

    /// The twins of all the resources, as one file.
    pub(super) async fn twins(
        &self,
        wanted: Wanted,
        purpose: Purpose<'_>,
    ) -> Result<(Option<Snapshot>, Vec<anyhow::Error>)> {
        let build = async |host: &Host, plan: &SandboxPlan| {
            let twins = host.build_twins(plan).await?;
            // A report says all this by itself.
            if matches!(purpose, Purpose::Twins) {
                twins
                    .built
                    .remarks(&plan.work)
                    .iter()
                    .for_each(|remark| self.ui.remark(remark));
                for waiting in &twins.record.waiting {
                    let (resource, reason) = (&waiting.resource, &waiting.reason);
                    self.ui
                        .warn(&format!("the operator had not finished {resource}: {reason}"));
                }
            }
            twins.warnings.iter().for_each(|warning| self.ui.warn(warning));
            Ok(twins)
        };
        let Outcomes { results, errors } = self.run(wanted, purpose, build).await?;
        let all = results.into_iter().reduce(Twins::joined);
        let file = all.map(|all| all.built.into_file("sandbox", all.record, &self.cluster.catalog));
        Ok((file, errors))
    }

    /// Does `work` for each operator, and fails if none of it succeeds.
    pub(super) async fn run<T>(
        &self,
        wanted: Wanted,
        purpose: Purpose<'_>,
        work: impl AsyncFn(&Host, &SandboxPlan) -> Result<T>,
    ) -> Result<Outcomes<T>> {
        let driver = Driver::find().await?;
        let profiles = Profiles::default();
        let scanner = self
            .people
            .scanner(Some(self.cluster), &profiles, SavedStates::default());
        let planning = scanner.plan_sandboxes(wanted, purpose, driver.is_local);
        let SandboxPlans { plans, problems } = self.ui.while_busy("reading the cluster", planning).await?;
        let mut outcomes = Outcomes {
            results: Vec::new(),
            errors: problems,
        };
        if !plans.is_empty() {
            self.ask(&plans, &driver)?;
        }
        let live = Engine {
            cluster: self.cluster,
            scanner: &scanner,
            progress: self.ui,
            timeout: self.timeout,
            interrupted: Default::default(),
        };
        let host = Host {
            live: &live,
            driver: &driver,
            images: self.images.clone().for_version(&self.cluster.git_version().await?),
            terminal: &Silent,
        };
        stop_on_signal(
            &live,
            "Stopping, and removing the sandbox. Ctrl-C again leaves that to the next run.\n",
        )?;
        for plan in &plans {
            match work(&host, plan).await {
                Ok(result) => outcomes.results.push(result),
                Err(error) => outcomes.errors.push(error),
            }
            ensure!(!live.is_interrupted(), Stopped::Interrupted);
        }
        exit_on_signal();
        self.ui.discard_typed_keys();
        if outcomes.results.is_empty()
            && let Some(last) = outcomes.errors.pop()
        {
            outcomes.errors.iter().for_each(|error| print_error(error, self.ui));
            return Err(last);
        }
        if plans.is_empty() {
            ensure!(
                matches!(purpose, Purpose::Verdicts),
                "none of the selected resources has children, so there is nothing to build in a sandbox"
            );
            self.ui
                .remark("No sandbox was started: the selected resources are paused, or have no children.");
        }
        Ok(outcomes)
    }

    fn ask(&self, plans: &[SandboxPlan], driver: &Driver) -> Result<()> {
        let ui = self.ui;
        ui.remark(&format!(
            "The sandbox will run this with {}, with no network. The cluster is only read.",
            driver.name
        ));
        let mut users: BTreeMap<&String, Vec<String>> = BTreeMap::new();
        for (image, workload) in plans.iter().flat_map(SandboxPlan::images) {
            users.entry(image).or_default().push(workload.to_string());
        }
        for (image, mut workloads) in users {
            workloads.dedup();
            ui.remark(&format!("  {image}"));
            ui.remark(&format!("    from {}", workloads.join(" and ")));
        }
        let resources: usize = plans.iter().map(|plan| plan.work.resources.len()).sum();
        ui.remark(&format!(
            "It gets copies of {} and of what the operator reads.",
            count(resources, "resource")
        ));
        self.tell_of_secrets(plans, driver);
        ensure!(
            self.yes || ui.can_ask(),
            "there is no terminal to ask at, so no sandbox was started; add --yes to go ahead"
        );
        ensure!(self.yes || ui.confirm("Start the sandbox?")?, "no sandbox was started");
        Ok(())
    }

    fn tell_of_secrets(&self, plans: &[SandboxPlan], driver: &Driver) {
        if !driver.is_local {
            return self
                .ui
                .remark("The engine may be on another machine, so Secrets get placeholders for their values.");
        }
        let (mut real, mut replaced) = (Vec::new(), Vec::new());
        for plan in plans {
            for id in plan.secrets() {
                let list = if plan.keeps_values_of(id) {
                    &mut real
                } else {
                    &mut replaced
                };
                list.push(format!("{}/{}", id.namespace, id.name));
            }
        }
        let listed = |names: Vec<String>| first_few(names.into_iter(), MAX_NAMED).join(", ");
        if !real.is_empty() {
            let names = listed(real);
            self.ui.remark(&format!(
                "These Secrets go in with their real values, and stay in memory: {names}."
            ));
        }
        if replaced.is_empty() {
            self.ui
                .remark("A Secret that the operator asks for beside a resource goes in with its real values.");
        } else {
            let names = listed(replaced);
            self.ui.remark(&format!(
                "These Secrets are the operator's own or cannot be read, and get placeholders: {names}."
            ));
        }
    }
}

/// Prints an error, with the end of the log that goes with it.
pub(super) fn print_error(error: &anyhow::Error, ui: &Ui) {
    ui.error(&format!("{error:#}"));
    print_log(error, ui);
}

/// The error for a report's list. A log has no place there, so it is printed now.
pub(super) fn for_report(error: &anyhow::Error, ui: &Ui) -> Reason {
    if error.is::<Logged>() {
        print_error(error, ui);
    }
    format!("{error:#}").into()
}

fn print_log(error: &anyhow::Error, ui: &Ui) {
    match error.downcast_ref::<Logged>().map(|logged| logged.log.as_slice()) {
        None => {}
        Some([]) => ui.remark("Its log is empty."),
        Some(lines) => {
            ui.remark("Its log ends:");
            lines.iter().for_each(|line| ui.remark(&format!("  {line}")));
        }
    }
}
