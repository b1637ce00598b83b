//! `kubectl drift snapshot`.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::connection::ConnectionArgs;
use super::selection::{Input, SelectionArgs};
use super::sources::{PeopleArgs, ProfileArgs};
use super::status::ExitStatus;
use super::ui::Ui;
use crate::config::Config;
use crate::engine::capture::Flaw;
use crate::files::objects::MAX_SIZE;
use crate::files::syntax::to_yaml;
use crate::object::text::{count, lines};
use crate::object::unread::Unchecked;
use crate::report::model::UncheckedEntry;
use crate::source::SavedStates;

const MAX_WARNINGS: usize = 10;

#[derive(Clone, Copy, ValueEnum)]
enum SnapshotFormat {
    Yaml,
    Json,
}

/// Write resources and their children to standard output, with Secret values withheld
#[derive(Args)]
#[command(after_help = "\
Examples:
  kubectl drift snapshot -A > good.yaml
  kubectl drift show -A --since good.yaml
  kubectl drift show --from good.yaml")]
pub(crate) struct SnapshotArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Read objects from a file, a folder or standard input, and not from a cluster; repeatable
    #[arg(long, value_name = "FILE|DIR|-")]
    from: Vec<std::path::PathBuf>,
    #[command(flatten)]
    profiles: ProfileArgs,
    #[command(flatten)]
    people: PeopleArgs,
    /// The format of the snapshot
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: SnapshotFormat,
}

impl SnapshotArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.selection.configure(config);
        self.profiles.configure(config);
        self.people.configure(config);
    }
    pub(crate) async fn run(&self, connection: &ConnectionArgs, ui: &Ui) -> Result<ExitStatus> {
        let mut profiles = self.profiles.load()?;
        let Input {
            cluster,
            store,
            selection,
        } = self.selection.open(&self.from, connection, ui).await?;
        self.profiles.add_builtin(&mut profiles, Some(&store.catalog))?;
        let context = cluster.as_ref().map_or("", |cluster| &cluster.context);
        let scanner = self.people.scanner(cluster.as_ref(), &profiles, SavedStates::default());
        let capture = ui
            .while_busy("reading the cluster", scanner.snapshot(store, &selection, context))
            .await?;
        let snapshot = &capture.content;
        ensure!(
            !snapshot.items.is_empty(),
            "no custom resources were found, so there is nothing to save"
        );
        let text = match self.output {
            SnapshotFormat::Yaml => to_yaml(snapshot)?,
            SnapshotFormat::Json => lines(&serde_json::to_string_pretty(snapshot)?) + "\n",
        };
        ui.print(&text)?;
        warn_unread(&capture.unread, ui);
        let flawed = capture
            .flaws
            .iter()
            .filter(|(_, flaw)| matches!(flaw, Flaw::Drifted | Flaw::LostChild(_)));
        for (id, _) in flawed.take(MAX_WARNINGS) {
            ui.warn(&format!(
                "{id} has drifted; --since will treat this state as the healthy one"
            ));
        }
        ui.remark(&format!(
            "Saved {}. Secret values are withheld; before you share it, read its specs, ConfigMaps, env and annotations.",
            count(snapshot.items.len(), "object")
        ));
        ensure_readable(text.len())?;
        Ok(ExitStatus::Success)
    }
}

/// Whoever saves a snapshot must learn now, and not on the day that it is needed, that it cannot be opened.
fn ensure_readable(bytes: usize) -> Result<()> {
    ensure!(
        bytes as u64 <= MAX_SIZE,
        "the snapshot is larger than the {} MiB that --since and --from read; save one for each namespace or type",
        MAX_SIZE >> 20
    );
    Ok(())
}

pub(crate) fn warn_unread(unread: &[Unchecked], ui: &Ui) {
    for (why, what) in UncheckedEntry::by_reason(&UncheckedEntry::all(unread)) {
        ui.warn(&format!("left out {}: {why}", what.join(", ")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_that_could_not_be_opened_is_an_error() {
        assert!(ensure_readable(256 << 20).is_ok());
        let error = ensure_readable((256 << 20) + 1).unwrap_err();
        assert!(error.to_string().contains("larger than the 256 MiB"), "{error}");
    }
}
