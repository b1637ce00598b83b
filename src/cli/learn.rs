//! `kubectl drift learn`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::choice::Choice;
use super::connection::Connection;
use super::snapshot::warn_unread;
use super::sources::PeopleFlags;
use super::ui::Ui;
use crate::desired::markers;
use crate::desired::profile::Profiles;
use crate::learn::{self, Sample};
use crate::object::Id;

/// Write a profile to standard output, inferred from healthy resources
#[derive(Args)]
#[command(mut_arg("resources", |arg| arg.required(true).help("Healthy resources of one kind; the more they differ, the better")))]
#[command(after_help = "\
Examples:
  kubectl drift learn rabbitmqclusters -A > rabbitmq.yaml
  kubectl drift learn site/shop --from good.yaml > site.yaml
  kubectl drift show -A --profile site.yaml")]
pub struct Learn {
    #[command(flatten)]
    choice: Choice,
    /// Read objects from a file, a folder or standard input, and not from a cluster; repeatable
    #[arg(long, value_name = "FILE|DIR|-")]
    from: Vec<PathBuf>,
    #[command(flatten)]
    people: PeopleFlags,
    /// Accepted as by the other commands; learning uses no profile
    #[arg(long, hide = true)]
    no_builtin_profiles: bool,
}

/// More than this add time and no knowledge.
const MAX_SAMPLES: usize = 50;

impl Learn {
    pub async fn run(&self, connection: &Connection, ui: &Ui) -> Result<u8> {
        let ((cluster, store, selection), profiles) =
            (self.choice.open(&self.from, connection, ui).await?, Profiles::default());
        let scanner = self.people.scanner(cluster.as_ref(), &profiles);
        let capture = ui.while_busy("reading the cluster", scanner.samples(store, &selection)).await?;
        let mut samples = capture.content;
        let kinds: BTreeSet<String> = samples
            .iter()
            .map(|sample| Id::of(&sample.resource))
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
        samples.retain(Sample::has_children);
        ensure!(
            !samples.is_empty(),
            "no children were found, by ownerReference, label or name, so there is nothing to learn from"
        );
        let flaw = |sample: &Sample| {
            markers::on_resource(&sample.resource)
                .or(capture.drifted.contains(&Id::of(&sample.resource)).then(|| "it has drifted".into()))
        };
        let has_healthy = samples.iter().any(|sample| flaw(sample).is_none());
        let fate = if has_healthy { "was left out" } else { "may teach the wrong thing" };
        for sample in &samples {
            flaw(sample).iter().for_each(|why| ui.warn(&format!("{} {fate}: {why}", Id::of(&sample.resource))));
        }
        samples.retain(|sample| !has_healthy || flaw(sample).is_none());
        samples.truncate(MAX_SAMPLES);
        ui.print(&learn::profile(samples))?;
        Ok(0)
    }
}
