//! `kubectl drift snapshot`.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::choice::Choice;
use super::connection::Connection;
use super::sources::{PeopleFlags, ProfileFlags};
use super::ui::Ui;
use crate::compare::Unchecked;
use crate::files::syntax::to_yaml;
use crate::object::text::{count, lines};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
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
pub struct Snapshot {
    #[command(flatten)]
    choice: Choice,
    /// Read objects from a file, a folder or standard input, and not from a cluster; repeatable
    #[arg(long, value_name = "FILE|DIR|-")]
    from: Vec<std::path::PathBuf>,
    #[command(flatten)]
    profiles: ProfileFlags,
    #[command(flatten)]
    people: PeopleFlags,
    /// The format of the snapshot
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
}

impl Snapshot {
    pub async fn run(&self, connection: &Connection, ui: &Ui) -> Result<u8> {
        let mut profiles = self.profiles.load()?;
        let (cluster, store, selection) = self.choice.open(&self.from, connection, ui).await?;
        self.profiles.add_builtin(&mut profiles, Some(&store.catalog))?;
        let context = cluster.as_ref().map_or("", |cluster| &cluster.context);
        let scanner = self.people.scanner(cluster.as_ref(), &profiles);
        let capture = ui.while_busy("reading the cluster", scanner.snapshot(store, &selection, context)).await?;
        let snapshot = &capture.content;
        ensure!(!snapshot.items.is_empty(), "no custom resources were found, so there is nothing to save");
        ui.print(&lines(&match self.output {
            Format::Yaml => to_yaml(snapshot)?,
            Format::Json => serde_json::to_string_pretty(snapshot)? + "\n",
        }))?;
        warn_unread(&capture.unread, ui);
        capture
            .drifted
            .iter()
            .take(10)
            .for_each(|id| ui.warn(&format!("{id} has drifted; --since will take this state for good")));
        ui.remark(&format!(
            "Saved {}. Secret values are withheld; before you share it, read its specs, ConfigMaps, env and annotations.",
            count(snapshot.items.len(), "object")
        ));
        Ok(0)
    }
}

pub fn warn_unread(unread: &[Unchecked], ui: &Ui) {
    let mut unread: Vec<&Unchecked> = unread.iter().collect();
    unread.sort_by_key(|entry| &entry.why);
    for same in unread.chunk_by(|a, b| a.why == b.why) {
        let what: Vec<&str> = same.iter().map(|entry| entry.what.as_str()).collect();
        ui.warn(&format!("left out {}: {}", what.join(", "), same[0].why));
    }
}
