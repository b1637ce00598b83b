//! `kubectl drift learn`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::connection::ConnectionArgs;
use super::selection::{Input, SelectionArgs};
use super::snapshot::warn_unread;
use super::sources::PeopleArgs;
use super::status::ExitStatus;
use super::ui::Ui;
use crate::config::Config;
use crate::expected::hold;
use crate::infer::sample::Sample;
use crate::learn;
use crate::object::Id;
use crate::source::SavedStates;
use crate::source::profile::Profiles;

/// Write a profile to standard output, inferred from healthy resources
#[derive(Args)]
#[command(mut_arg("resources", |arg| arg.required(true).help("Healthy resources of one kind; the more they differ, the better")))]
#[command(after_help = "\
Examples:
  kubectl drift learn rabbitmqclusters -A > rabbitmq.yaml
  kubectl drift learn site/shop --from good.yaml > site.yaml
  kubectl drift show -A --profile site.yaml")]
pub(crate) struct LearnArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Read objects from a file, a folder or standard input, and not from a cluster; repeatable
    #[arg(long, value_name = "FILE|DIR|-")]
    from: Vec<PathBuf>,
    /// A twin, whose resources of the kind are further samples; repeatable
    #[arg(long, value_name = "FILE")]
    twin: Vec<PathBuf>,
    #[command(flatten)]
    people: PeopleArgs,
    /// Accepted as by the other commands; learning uses no profile
    #[arg(long, hide = true)]
    no_builtin_profiles: bool,
}

/// More than this add time and no knowledge.
const MAX_SAMPLES: usize = 50;

impl LearnArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.selection.configure(config);
        self.people.configure(config);
    }
    pub(crate) async fn run(&self, connection: &ConnectionArgs, ui: &Ui) -> Result<ExitStatus> {
        let Input { cluster, store, selection } = self.selection.open(&self.from, connection, ui).await?;
        let profiles = Profiles::default();
        let saved = SavedStates { since: None, twins: self.people.read_twins(&self.twin)? };
        let twins = saved.twins.clone();
        let scanner = self.people.scanner(cluster.as_ref(), &profiles, saved);
        let capture = ui.while_busy("reading the cluster", scanner.samples(store, &selection, &twins)).await?;
        let (mut samples, mut from_twins): (Vec<Sample>, Vec<Sample>) =
            capture.content.into_iter().partition(|sample| !sample.may_be_partial);
        ensure!(
            twins.is_empty() || !from_twins.is_empty(),
            "--twin: it holds no resource of the selected kind that has children"
        );
        let kinds: BTreeSet<String> = samples
            .iter()
            .chain(&from_twins)
            .map(|sample| sample.resource.id())
            .map(|id| format!("{}.{}", id.kind, id.group()))
            .collect();
        ensure!(
            !kinds.is_empty(),
            "no such resource was found, so there is nothing to learn from; -A looks in all namespaces"
        );
        ensure!(
            kinds.len() == 1,
            "a profile is for one kind, and these were selected: {}",
            Vec::from_iter(kinds).join(", ")
        );
        warn_unread(&capture.unread, ui);
        samples.retain(|sample| !sample.children.is_empty());
        ensure!(
            !samples.is_empty() || !from_twins.is_empty(),
            "no children were found, by ownerReference, label or name, so there is nothing to learn from"
        );
        keep_healthy(&mut samples, &capture.drifted, &from_twins, ui);
        samples.truncate(MAX_SAMPLES);
        samples.append(&mut from_twins);
        ui.print(&learn::profile(samples))?;
        Ok(ExitStatus::Success)
    }
}

/// If none is healthy and there is no twin, all are kept.
fn keep_healthy(samples: &mut Vec<Sample>, drifted: &[Id], twins: &[Sample], ui: &Ui) {
    let flaw = |sample: &Sample| match hold::on_resource(&sample.resource) {
        Some(hold) => Some(hold.to_string()),
        None => drifted.contains(sample.resource.id()).then(|| "it has drifted".into()),
    };
    let has_healthy = !twins.is_empty() || samples.iter().any(|sample| flaw(sample).is_none());
    let fate = if has_healthy { "was left out" } else { "may teach the wrong thing" };
    for sample in samples.iter() {
        if let Some(why) = flaw(sample) {
            ui.warn(&format!("{} {fate}: {why}", sample.resource.id()));
        }
    }
    if has_healthy {
        samples.retain(|sample| flaw(sample).is_none());
    }
}
