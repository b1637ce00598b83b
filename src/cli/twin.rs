//! `kubectl drift twin`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::connection::ConnectionArgs;
use super::sandbox::{self, BuildArgs};
use super::selection::SelectionArgs;
use super::signals::stop_on_signal;
use super::snapshot::warn_unread;
use super::status::ExitStatus;
use super::ui::Ui;
use crate::cluster::Cluster;
use crate::config::Config;
use crate::engine::sandbox::plan::Purpose;
use crate::engine::state::Engine;
use crate::engine::twin::plan::{TwinPlan, Wanted};
use crate::engine::twin::run::Ending;
use crate::engine::twin::vet;
use crate::expected::hold;
use crate::files::objects;
use crate::files::syntax::to_yaml;
use crate::source::SavedStates;
use crate::source::profile::Profiles;
use crate::twin::guard;

/// Have the operator build a copy of a resource, and write what it built to standard output
#[derive(Args)]
#[command(mut_arg("resources", |arg| arg.required_unless_present("filename").help("Custom resources, named as for kubectl get")))]
#[command(after_help = "\
Examples:
  kubectl drift twin kafka/orders -n shop > twin.yaml
  kubectl drift show kafka/orders -n shop --twin twin.yaml
  kubectl drift twin kafka/orders -n shop --on scratch > twin.yaml

The operator runs in a sandbox, which needs docker or podman. With --on it runs on a scratch
cluster, which needs the same operator, and the label kubectl-drift/scratch=true on its
namespace kube-system. No pod can start there while a twin is built.")]
pub(crate) struct TwinArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Build on the scratch cluster of this kubeconfig context, and not in a sandbox
    #[arg(long, value_name = "CONTEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    on: Option<String>,
    /// Build from the resources in this file
    #[arg(short, long, value_name = "FILE|DIR|-", conflicts_with_all = ["resources", "selector", "all_namespaces"])]
    filename: Vec<PathBuf>,
    #[command(flatten)]
    build: BuildArgs,
}

impl TwinArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.selection.configure(config);
        self.build.configure(config);
    }

    pub(crate) async fn run(&self, connection: &ConnectionArgs, ui: &Ui) -> Result<ExitStatus> {
        let from_file = if self.filename.is_empty() {
            None
        } else {
            Some(objects::load(&self.filename, objects::OtherFiles::Refuse)?.into_objects()?)
        };
        let (live, selection) = self.selection.connect(connection, ui).await?;
        let wanted = match from_file {
            Some(objects) => Wanted::FromFile {
                objects,
                namespace: selection.namespace,
            },
            None => Wanted::Selected(selection),
        };
        match &self.on {
            Some(context) => {
                let scratch = connection.connect_to(context).await;
                let scratch = scratch.with_context(|| format!("--on {context}"))?;
                self.on_scratch_cluster(wanted, &live, &scratch, ui).await
            }
            None => self.in_sandbox(wanted, &live, ui).await,
        }
    }

    async fn in_sandbox(&self, wanted: Wanted, cluster: &Cluster, ui: &Ui) -> Result<ExitStatus> {
        let sandboxes = self.build.sandboxes(cluster, ui);
        let (file, errors) = sandboxes.twins(wanted, Purpose::Twins).await?;
        if let Some(file) = file {
            ui.print(&to_yaml(&file)?)?;
        }
        Ok(status_after(&errors, ui))
    }

    async fn on_scratch_cluster(
        &self,
        wanted: Wanted,
        live: &Cluster,
        scratch: &Cluster,
        ui: &Ui,
    ) -> Result<ExitStatus> {
        vet::cluster(live, scratch).await?;
        let profiles = Profiles::default();
        let scanner = self.build.people.scanner(Some(live), &profiles, SavedStates::default());
        let mut plan = ui.while_busy("reading the cluster", scanner.plan_twin(wanted)).await?;
        vet::plan(&mut plan, live, scratch).await?;
        if !self.ask(&plan, &scratch.context, ui)? {
            ui.remark("Nothing was created.");
            return Ok(ExitStatus::Error);
        }
        let scanner = self
            .build
            .people
            .scanner(Some(scratch), &profiles, SavedStates::default());
        let engine = Engine {
            cluster: scratch,
            scanner: &scanner,
            progress: ui,
            timeout: self.build.timeout,
            interrupted: Default::default(),
        };
        stop_on_signal(
            &engine,
            "Stopping, and cleaning up. Ctrl-C again stops at once, and leaves that to the next run.\n",
        )?;
        conclude(engine.build_twin(&plan).await?, ui)
    }

    fn ask(&self, plan: &TwinPlan, context: &str, ui: &Ui) -> Result<bool> {
        ui.remark(&format!(
            "On {context}, twin will create these, twice, and remove them again:"
        ));
        for namespace in plan.namespaces.keys() {
            ui.remark(&format!("  Namespace {namespace}"));
        }
        for original in plan.originals() {
            let remark = if original.id().is(&["Secret"]) {
                ", with placeholders for its values"
            } else if !hold::pauses(&original).is_empty() {
                ", without its pause"
            } else {
                ""
            };
            ui.remark(&format!("  a copy of {}{remark}", original.id()));
        }
        ui.remark(&format!(
            "  a policy and a record named {}; no pod can start there meanwhile",
            guard::NAME
        ));
        warn_unread(&plan.unread, ui);
        plan.warnings.iter().for_each(|warning| ui.warn(warning));
        ensure!(
            self.build.yes || ui.can_ask(),
            "there is no terminal to ask at, so nothing was created; add --yes to go ahead"
        );
        Ok(self.build.yes || ui.confirm("Build the twin?")?)
    }
}

fn conclude(Ending { twin, clean_up }: Ending, ui: &Ui) -> Result<ExitStatus> {
    let mut errors = Vec::new();
    match twin {
        Ok(built) => {
            ui.print(&to_yaml(&built.file)?)?;
            built.remarks.iter().for_each(|remark| ui.remark(remark));
            built.warnings.iter().for_each(|warning| ui.warn(warning));
        }
        Err(error) => errors.push(error),
    }
    errors.extend(clean_up.err());
    Ok(status_after(&errors, ui))
}

fn status_after(errors: &[anyhow::Error], ui: &Ui) -> ExitStatus {
    errors.iter().for_each(|error| sandbox::print_error(error, ui));
    if errors.is_empty() {
        ExitStatus::Success
    } else {
        ExitStatus::Error
    }
}
