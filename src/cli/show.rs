//! `kubectl drift show`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;

use super::connection::ConnectionArgs;
use super::output::{self, OutputArgs};
use super::selection::{Input, SelectionArgs};
use super::sources::SourceArgs;
use super::status::ExitStatus;
use super::ui::Ui;
use crate::cluster::Cluster;
use crate::engine::scan::Scan;
use crate::engine::scanner::{Keep, Scanner};
use crate::engine::select::Selection;
use crate::engine::state::Progress;
use crate::object::time::parse_duration;
use crate::report::render::render;

/// Report how the children of custom resources differ from what their specs ask for
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl drift show -A
  kubectl drift show cdb/ledger -n finance -o diff
  kubectl drift show sites --profile site.yaml --ignore Deployment:spec.replicas
  kubectl get cdb,rs,svc,pods -o yaml --show-managed-fields | kubectl drift show --from -")]
pub(crate) struct ShowArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// Read objects from a file, a folder or standard input, and not from a cluster; repeatable
    #[arg(long, value_name = "FILE|DIR|-")]
    from: Vec<PathBuf>,
    /// Look again until there is no drift or this time has passed
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    wait: Duration,
    /// Ask the server, by dry run, whether admission would rewrite each difference
    #[arg(long, conflicts_with = "from")]
    verify: bool,
}

impl ShowArgs {
    pub(crate) async fn run(&self, connection: &ConnectionArgs, ui: &Ui) -> Result<ExitStatus> {
        let mut profiles = self.sources.profiles.load()?;
        let Input { cluster, mut store, mut selection } = self.selection.open(&self.from, connection, ui).await?;
        selection.has_helm = self.sources.helm;
        self.sources.profiles.add_builtin(&mut profiles, Some(&store.catalog))?;
        let mut scanner = self.sources.scanner(cluster.as_ref(), &profiles)?;
        if !self.verify {
            scanner.settings.keep = Keep::Nothing;
        }
        let scan = match &cluster {
            Some(cluster) => self.scan_cluster(&scanner, cluster, &selection, ui).await,
            None => scanner.scan(&mut store, &selection).await,
        };
        ui.waiting(None);
        let context = cluster.as_ref().map_or("", |cluster| &cluster.context);
        let report = output::report(scan?, context, &store.catalog, &self.from, connection, &self.sources, ui);
        ui.print(&render(&report, self.output.format, ui.layout)?)?;
        Ok(self.output.conclude(&report, &selection, &profiles, ui))
    }

    async fn scan_cluster(
        &self,
        scanner: &Scanner<'_>,
        cluster: &Cluster,
        selection: &Selection,
        ui: &Ui,
    ) -> Result<Scan> {
        let start = Instant::now();
        loop {
            let mut scan =
                ui.while_busy("reading and comparing", scanner.scan(&mut scanner.empty_store(), selection)).await?;
            if self.verify {
                let unverified = scanner.verify(cluster, &mut scan).await;
                scan.unchecked.extend(unverified);
            }
            let left = self.wait.saturating_sub(start.elapsed());
            if left.is_zero() || !scan.has_drift() {
                return Ok(scan);
            }
            ui.waiting(Some("waiting for the operator to catch up"));
            tokio::time::sleep(left.min(Duration::from_secs(1))).await;
        }
    }
}
