//! `kubectl drift show`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;

use super::connection::Connection;
use super::reporting::Reporting;
use super::sources::read_store;
use super::ui::Ui;
use crate::cluster::Cluster;
use crate::engine::Progress;
use crate::engine::scan::{Scan, Scanner};
use crate::engine::select::Selection;
use crate::object::time::parse_duration;

/// Report how the children of custom resources differ from what their specs ask for
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl drift show -A
  kubectl drift show cdb/ledger -n finance -o diff
  kubectl drift show sites --profile site.yaml --ignore Deployment:spec.replicas
  kubectl get cdb,rs,svc,pods -o yaml --show-managed-fields | kubectl drift show --from -")]
pub struct Show {
    #[command(flatten)]
    reporting: Reporting,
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

impl Show {
    pub async fn run(&self, connection: &Connection, ui: &Ui) -> Result<u8> {
        let reporting = &self.reporting;
        let (mut selection, mut profiles) =
            (reporting.choice.selection(connection)?, reporting.sources.profiles.load()?);
        let report = if self.from.is_empty() {
            let cluster = connection.connect(ui).await?;
            reporting.sources.profiles.add_builtin(&mut profiles, Some(&cluster.catalog))?;
            selection = reporting.choice.on_cluster(selection, &cluster);
            let scan = self
                .scan_cluster(&reporting.sources.scanner(Some(&cluster), &profiles)?, &cluster, &selection, ui)
                .await;
            ui.waiting(None);
            reporting.report(scan?, &cluster.context, &cluster.catalog, connection, ui)
        } else {
            let store = read_store(&self.from)?;
            let catalog = store.catalog.clone();
            reporting.sources.profiles.add_builtin(&mut profiles, Some(&catalog))?;
            let scan = reporting.sources.scanner(None, &profiles)?.scan(store, &selection).await?;
            reporting.report(scan, "", &catalog, connection, ui)
        };
        ui.print(&report.render(reporting.output, ui.layout)?)?;
        Ok(reporting.conclude(&report, &selection, &profiles, ui))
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
                ui.while_busy("reading and comparing", scanner.scan(scanner.empty_store(), selection)).await?;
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
