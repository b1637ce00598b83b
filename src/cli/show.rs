//! `kubectl drift show`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use futures::{StreamExt, stream};

use super::connection::ConnectionArgs;
use super::headings;
use super::output::{self, OutputArgs};
use super::sandbox::{self, Sandboxes};
use super::selection::{Input, SelectionArgs, Unreachable};
use super::sources::SourceArgs;
use super::status::ExitStatus;
use super::ui::Ui;
use crate::cluster::{Cluster, config};
use crate::config::Config;
use crate::engine::logs;
use crate::engine::sandbox::plan::Purpose;
use crate::engine::scan::Scan;
use crate::engine::scanner::{Keep, Scanner};
use crate::engine::select::Selection;
use crate::engine::state::Progress;
use crate::engine::twin::plan::Wanted;
use crate::object::cores;
use crate::object::kinds::Catalog;
use crate::object::time::parse_duration;
use crate::report::model::Report;
use crate::source::SavedStates;
use crate::source::profile::Profiles;

/// Report what differs between custom resources and the objects that their operators made (the default)
#[derive(Args)]
#[command(mut_arg("sandbox", |arg| arg.conflicts_with_all(["from", "contexts", "all_contexts"])))]
#[command(after_help = "\
Examples:
  kubectl drift show -A
  kubectl drift show kafka/orders -n shop --sandbox
  kubectl drift show deploy/web -o diff
  kubectl get kafka,sts,svc,pods -o yaml --show-managed-fields | kubectl drift show --from -")]
pub(crate) struct ShowArgs {
    #[command(flatten)]
    pub selection: SelectionArgs,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// Read objects from a file, a folder or standard input, and not from a cluster; repeatable
    #[arg(long, value_name = "FILE|DIR|-")]
    from: Vec<PathBuf>,
    /// Look again until there is no drift or this time has passed
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration, help_heading = headings::WAITING, hide_short_help = true)]
    wait: Duration,
    /// Ask the server, by dry run, whether admission would rewrite each difference
    #[arg(long, conflicts_with = "from", help_heading = headings::COMPARING, hide_short_help = true)]
    verify: bool,
    /// Check these kubeconfig contexts side by side, into one report
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', conflicts_with = "from", value_parser = clap::builder::NonEmptyStringValueParser::new(), help_heading = headings::SELECTING, hide_short_help = true)]
    contexts: Vec<String>,
    /// Check every context in the kubeconfig
    #[arg(long, conflicts_with_all = ["from", "contexts"], help_heading = headings::SELECTING, hide_short_help = true)]
    all_contexts: bool,
    /// Start the sandbox without asking; needed without a terminal
    #[arg(short, long, requires = "sandbox", hide_short_help = true)]
    yes: bool,
    /// How long to wait for the operator at each step in the sandbox
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration, requires = "sandbox", help_heading = headings::WAITING, hide_short_help = true)]
    timeout: Duration,
}

/// Each cluster's objects are in memory while it is checked.
const CONTEXTS_AT_ONCE: usize = 8;

/// One cluster's report, or that of files, and what it covers.
struct Outcome {
    report: Report,
    selection: Selection,
    catalog: Arc<Catalog>,
}

impl ShowArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.selection.configure(config);
        self.sources.configure(config);
        self.output.configure(config);
    }

    pub(crate) async fn run(&self, connection: &ConnectionArgs, ui: &Ui) -> Result<ExitStatus> {
        let mut profiles = self.sources.profiles.load()?;
        let saved = self.sources.read_saved()?;
        let mut runs = Vec::new();
        let mut report = if self.all_contexts || !self.contexts.is_empty() {
            self.sources.profiles.add_builtin(&mut profiles, None)?;
            let mut parts = Vec::new();
            for (name, outcome) in self.check_contexts(connection, &profiles, &saved, ui).await? {
                runs.extend(
                    outcome
                        .iter()
                        .map(|outcome| (outcome.selection.clone(), outcome.catalog.clone())),
                );
                parts.push((
                    name,
                    outcome
                        .map(|outcome| outcome.report)
                        .map_err(|error| format!("{error:#}")),
                ));
            }
            Report::of_contexts(parts)
        } else {
            let input = match self.selection.open(&self.from, connection, ui).await {
                Err(error) if error.is::<Unreachable>() && self.output.format.is_published() => {
                    let report = Report::of_unreachable(&config::context_name(&connection.flags()), error.to_string());
                    ui.print(&self.output.render(&report, ui)?)?;
                    return Err(error);
                }
                input => input?,
            };
            self.sources
                .profiles
                .add_builtin(&mut profiles, Some(&input.store.catalog))?;
            let checking = self.check(input, connection, &profiles, saved, ui);
            // A sandbox asks a question, and shows its own progress.
            let outcome = if self.sources.sandbox {
                checking.await?
            } else {
                ui.while_busy("reading and comparing", checking).await?
            };
            runs.push((outcome.selection, outcome.catalog));
            outcome.report
        };
        ui.waiting(None);
        let covered: Vec<(&Selection, &Catalog)> = runs
            .iter()
            .map(|(selection, catalog)| (selection, &**catalog))
            .collect();
        output::add_config(&mut report, &self.sources.config, &covered);
        ui.print(&self.output.render(&report, ui)?)?;
        let namespace = runs.first().map_or("", |(selection, _)| &selection.namespace);
        let status = self.output.conclude(&report, namespace, &profiles, ui);
        cores::drop_aside(report);
        Ok(status)
    }

    async fn check_contexts(
        &self,
        connection: &ConnectionArgs,
        profiles: &Profiles,
        saved: &SavedStates,
        ui: &Ui,
    ) -> Result<Vec<(String, Result<Outcome>)>> {
        let mut names = if self.all_contexts {
            config::contexts(&connection.flags())?
        } else {
            self.contexts.clone()
        };
        names.sort();
        names.dedup();
        ensure!(!names.is_empty(), "--all-contexts: the kubeconfig has no context");
        let connections: Vec<ConnectionArgs> = names
            .iter()
            .map(|name| connection.with_context(name))
            .collect::<Result<_>>()?;
        let check = async |connection: &ConnectionArgs| {
            self.check(
                self.selection.open(&[], connection, ui).await?,
                connection,
                profiles,
                saved.fork(),
                ui,
            )
            .await
        };
        // A context that waits must not keep the later ones from starting.
        let all = stream::iter(names.into_iter().zip(&connections))
            .map(async |(name, connection)| (name, check(connection).await))
            .buffer_unordered(CONTEXTS_AT_ONCE);
        let mut outcomes: Vec<_> = ui.while_busy("reading and comparing", all.collect()).await;
        outcomes.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(outcomes)
    }

    async fn check(
        &self,
        input: Input,
        connection: &ConnectionArgs,
        profiles: &Profiles,
        saved: SavedStates,
        ui: &Ui,
    ) -> Result<Outcome> {
        let Input {
            cluster,
            mut store,
            mut selection,
        } = input;
        self.sources.choose_releases(&mut selection);
        logs::add_operators_logs(&self.from, &mut store);
        let mut failures = Vec::new();
        let from_sandbox = async || {
            let asked_for = |cluster| Sandboxes::asked_for(&self.sources, cluster, self.yes, self.timeout, ui);
            let Some(sandboxes) = cluster.as_ref().and_then(asked_for) else {
                return Ok(None);
            };
            let file;
            (file, failures) = sandboxes
                .twins(Wanted::Selected(selection.clone()), Purpose::Verdicts)
                .await?;
            Ok(file)
        };
        let mut scanner = self
            .sources
            .scanner(cluster.as_ref(), profiles, saved, from_sandbox)
            .await?;
        scanner.settings.finds_causes = true;
        scanner.settings.is_verbose = ui.layout.verbose;
        if !self.verify {
            scanner.settings.keep = Keep::Nothing;
        }
        let mut scan = match &cluster {
            Some(cluster) => self.scan_cluster(&scanner, cluster, &selection, ui).await?,
            None => scanner.scan(&mut store, &selection).await?,
        };
        scan.errors
            .extend(failures.iter().map(|error| sandbox::for_report(error, ui)));
        cores::drop_aside(scanner.into_index());
        let mut report = output::bare_report(scan, cluster.as_ref().map_or("", |cluster| &cluster.context), ui);
        output::add_commands(&mut report, &store.catalog, &self.from, connection, &self.sources);
        Ok(Outcome {
            report,
            selection,
            catalog: store.catalog,
        })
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
            let mut store = scanner.empty_store();
            let mut scan = scanner.scan(&mut store, selection).await?;
            cores::drop_aside(store);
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
