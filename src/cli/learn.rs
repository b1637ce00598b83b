//! `kubectl drift learn`.

use std::collections::{BTreeMap, BTreeSet};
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
use crate::engine::capture::Flaw;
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
}

/// More samples than this add time and no knowledge.
const MAX_SAMPLES: usize = 50;

impl LearnArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.selection.configure(config);
        self.people.configure(config);
    }
    pub(crate) async fn run(&self, connection: &ConnectionArgs, ui: &Ui) -> Result<ExitStatus> {
        let Input {
            cluster,
            store,
            selection,
        } = self.selection.open(&self.from, connection, ui).await?;
        let profiles = Profiles::default();
        let saved = SavedStates {
            since: None,
            twins: self.people.read_twins(&self.twin)?,
        };
        let twins = saved.twins.clone();
        let scanner = self.people.scanner(cluster.as_ref(), &profiles, saved);
        let capture = ui
            .while_busy("reading the cluster", scanner.samples(store, &selection, &twins))
            .await?;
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
        keep_healthy(&mut samples, &capture.flaws, &from_twins, ui)?;
        samples.truncate(MAX_SAMPLES);
        samples.append(&mut from_twins);
        ui.print(&learn::profile(samples))?;
        Ok(ExitStatus::Success)
    }
}

/// Keeps the healthy samples. If no sample is healthy, the best are kept, but never a sample that has lost a child. A
/// profile would take such a loss for the rule, and call it in sync.
fn keep_healthy(samples: &mut Vec<Sample>, flaws: &BTreeMap<Id, Flaw>, twins: &[Sample], ui: &Ui) -> Result<()> {
    let flaw = |sample: &Sample| flaws.get(sample.resource.id());
    let has_healthy = samples.iter().any(|sample| flaw(sample).is_none());
    samples.retain(|sample| {
        let Some(flaw) = flaw(sample) else { return true };
        let is_kept = match flaw {
            Flaw::LostChild(_) => false,
            Flaw::Suspected => !has_healthy,
            _ => !has_healthy && twins.is_empty(),
        };
        let fate = if is_kept {
            "may teach the wrong thing"
        } else {
            "was left out"
        };
        ui.warn(&format!("{} {fate}: {flaw}", sample.resource.id()));
        is_kept
    });
    ensure!(
        !samples.is_empty() || !twins.is_empty(),
        "no healthy resource is left to learn from; select others of the kind, or add --twin"
    );
    Ok(())
}
