//! `kubectl drift preview`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args};
use serde_json::Value;

use super::connection::ConnectionArgs;
use super::sandbox::{self, BuildArgs, Outcomes};
use super::selection::SelectionArgs;
use super::status::ExitStatus;
use super::ui::Ui;
use crate::cluster::Cluster;
use crate::config::Config;
use crate::engine::sandbox::host::Host;
use crate::engine::sandbox::plan::{Purpose, SandboxPlan};
use crate::engine::twin::plan::Wanted;
use crate::files::objects::{self, OtherFiles};
use crate::object::Id;
use crate::object::text::first_few;
use crate::report::outcomes::{self, PreviewFormat, PreviewReport};
use crate::twin::inputs::NAMED_KINDS;

const MAX_NAMED: usize = 5;

/// Show what a changed spec, or another release of the operator, would do to the children that exist
#[derive(Args)]
#[command(group(ArgGroup::new("change").required(true).args(["filename", "operator"])))]
#[command(after_help = "\
Examples:
  kubectl drift preview -f changed.yaml
  kubectl drift preview kafkas -A --operator next-release.yaml

The operator runs in a sandbox, which needs docker or podman.

Exit status: 0 no change, 1 a change or a refusal, 2 error, 3 incomplete.")]
pub(crate) struct PreviewArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// The changed resources, as for kubectl apply; repeatable
    #[arg(short, long, value_name = "FILE|DIR|-", conflicts_with_all = ["resources", "selector", "all_namespaces"])]
    filename: Vec<PathBuf>,
    /// The manifests of the operator's next release; repeatable
    #[arg(long, value_name = "FILE|DIR|-")]
    operator: Vec<PathBuf>,
    /// The format of the report
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text")]
    format: PreviewFormat,
    #[command(flatten)]
    build: BuildArgs,
}

impl PreviewArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.selection.configure(config);
        self.build.configure(config);
    }

    pub(crate) async fn run(&self, connection: &ConnectionArgs, ui: &Ui) -> Result<ExitStatus> {
        let manifests = read(&self.operator).context("--operator")?;
        let in_file = read(&self.filename).context("-f")?;
        let (cluster, selection) = self.selection.connect(connection, ui).await?;
        let wanted = if self.filename.is_empty() {
            Wanted::Selected(selection)
        } else {
            let changed = for_operators(&in_file, ui)?;
            connection.check_namespaces_of(&changed)?;
            require_namespaces(&changed, &in_file, &selection.namespace, &cluster).await?;
            Wanted::FromFile {
                objects: changed,
                namespace: selection.namespace,
            }
        };
        let sandboxes = self.build.sandboxes(&cluster, ui);
        let preview = async |host: &Host, plan: &SandboxPlan| {
            let previews = host.preview(plan).await?;
            previews.warnings.iter().for_each(|warning| ui.warn(warning));
            Ok(previews.outcomes)
        };
        let Outcomes { results, errors } = sandboxes.run(wanted, Purpose::Preview(&manifests), preview).await?;
        let report = PreviewReport {
            context: cluster.context.clone(),
            outcomes: results.into_iter().flatten().collect(),
            errors: errors.iter().map(|error| format!("{error:#}")).collect(),
        };
        ui.print(&outcomes::render(&report, self.format, ui.layout)?)?;
        errors.iter().for_each(|error| sandbox::print_error(error, ui));
        let totals = report.totals();
        Ok(if !errors.is_empty() {
            ExitStatus::Error
        } else if totals.incomplete > 0 {
            ExitStatus::CouldNotCheck
        } else if totals.changing + totals.refused > 0 {
            ExitStatus::Drift
        } else {
            ExitStatus::Success
        })
    }
}

fn read(paths: &[PathBuf]) -> Result<Vec<Value>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let found = objects::load(paths, OtherFiles::Refuse)?.into_objects()?;
    ensure!(!found.is_empty(), "there is no object in it");
    Ok(found)
}

/// The custom resources, and what a spec can name. A file may have more, such as a Namespace.
fn for_operators(objects: &[Value], ui: &Ui) -> Result<Vec<Value>> {
    ensure!(
        objects.iter().any(|object| Id::of(object).is_custom()),
        "-f: there is no custom resource in it; add those that read its ConfigMaps and Secrets, or use --operator for an operator's manifests"
    );
    let is_read = |object: &Value| Id::of(object).is_custom() || Id::of(object).is(&NAMED_KINDS);
    let (kept, others): (Vec<Value>, Vec<Value>) = objects.iter().cloned().partition(is_read);
    if !others.is_empty() {
        let names = first_few(others.iter().map(|other| Id::of(other).to_string()), MAX_NAMED);
        ui.warn(&format!(
            "these are not for an operator, and are left out: {}",
            names.join(", ")
        ));
    }
    Ok(kept)
}

/// The sandbox makes any namespace, and `kubectl apply` makes only those that are `in_file`.
async fn require_namespaces(objects: &[Value], in_file: &[Value], usual: &str, cluster: &Cluster) -> Result<()> {
    let mut names = BTreeSet::new();
    for id in objects.iter().map(Id::of) {
        if cluster
            .catalog
            .in_group(id.group(), &id.kind)
            .is_some_and(|kind| kind.namespaced)
        {
            names.insert(if id.namespace.is_empty() {
                usual.into()
            } else {
                id.namespace
            });
        }
    }
    for name in names {
        let id = Id::new("v1", "Namespace", "", &name);
        let is_absent = matches!(cluster.get(&id).await, Ok(None));
        ensure!(
            !is_absent || in_file.iter().any(|object| Id::of(object) == id),
            "-f: namespace {name} does not exist"
        );
    }
    Ok(())
}
