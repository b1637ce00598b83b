//! The previous state of everything that a run writes, on disk before the first write.
//!
//! Each run has one file, with one JSON object a line: a header, then records. Lines are only ever appended, and a
//! later record replaces an earlier record of the same number. So a run that is killed loses at most the line that it
//! was writing.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use etcetera::BaseStrategy;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lock::{self, Lock};
use crate::files::read::Text;
use crate::object::time;
use crate::repair::record::{Action, Record, Stage};

const API_VERSION: &str = "kubectl-drift/v1";
const ENDING: &str = "jsonl";
pub(crate) const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Header {
    api_version: String,
    kind: String,
    pub time: Timestamp,
    pub context: String,
    pub server: String,
    /// The uid of the namespace kube-system, if it could be read.
    pub cluster: Option<String>,
    /// The run that this one reverses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<String>,
    /// The files of the user's own profiles, as they were.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<Text>,
}

#[derive(Debug)]
pub(crate) struct Journal {
    pub id: String,
    pub header: Header,
    /// The records as they were when the journal was opened.
    pub records: Vec<Record>,
    path: PathBuf,
    /// A run holds this while it writes what the journal records, or undoes that.
    lock: Option<Lock>,
}

impl Header {
    pub(crate) fn new(context: &str, server: &str, cluster: Option<String>, undoes: Option<String>) -> Self {
        let api_version = API_VERSION.into();
        let kind = "Journal".into();
        let time = Timestamp::now();
        Self {
            api_version,
            kind,
            time,
            context: context.into(),
            server: server.into(),
            cluster,
            undoes,
            profiles: Vec::new(),
        }
    }

    /// Compares the clusters' uids. A server address can be reused, as by a local cluster that is made anew, so
    /// addresses are compared only if a uid is missing.
    pub(crate) fn is_same_cluster(&self, other: &Self) -> bool {
        self.cluster
            .as_ref()
            .zip(other.cluster.as_ref())
            .map_or(self.server == other.server, |(a, b)| a == b)
    }
}

pub(crate) fn folder() -> Result<PathBuf> {
    let base = etcetera::choose_base_strategy().context("cannot keep a journal: there is no home folder")?;
    Ok(base
        .state_dir()
        .unwrap_or_else(|| base.data_dir())
        .join("kubectl-drift")
        .join("journal"))
}

fn line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}

impl Journal {
    pub(crate) fn create(folder: &Path, header: Header, records: Vec<Record>) -> Result<Self> {
        let id = format!("{}-{:x}", header.time.strftime("%Y%m%d-%H%M%S"), std::process::id());
        let mut journal = Self {
            path: folder.join(&id).with_extension(ENDING),
            id,
            header,
            records,
            lock: None,
        };
        let text = [line(&journal.header)]
            .into_iter()
            .chain(journal.records.iter().map(line))
            .collect::<Result<String>>()?;
        let mut builder = DirBuilder::new();
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        {
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let written = builder.recursive(true).create(folder).and_then(|()| {
            journal.lock = Lock::take(&journal.path)?;
            let mut file = options.write(true).create_new(true).open(&journal.path)?;
            file.write_all(text.as_bytes())
                .and_then(|()| file.sync_all())
                .inspect_err(|_| journal.discard())
        });
        written.with_context(|| {
            format!(
                "cannot write the journal in {}, so nothing was changed; XDG_STATE_HOME moves it",
                folder.display()
            )
        })?;
        Ok(journal)
    }

    /// Whether the repair, or an undo of it, is under way.
    pub(crate) fn is_in_use(&self) -> bool {
        Lock::is_held(&self.path)
    }

    /// Locks the journal for an undo, and reads it again, since another run may have written to it until now.
    pub(crate) fn lock(self) -> Result<Self> {
        let lock = Lock::take(&self.path).with_context(|| format!("cannot lock {}", self.path.display()))?;
        ensure!(
            lock.is_some(),
            "repair {}, or an undo of it, is still running; wait, or stop it with Ctrl-C",
            self.id
        );
        Ok(Self {
            lock,
            ..Self::open(&self.path)?
        })
    }

    pub(crate) fn set(&self, record: &mut Record, stage: Stage) -> Result<()> {
        record.stage = stage;
        // The first newline ends a line that an earlier run left torn.
        let text = format!("\n{}", line(record)?);
        let appended = OpenOptions::new()
            .append(true)
            .open(&self.path)
            .and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.sync_data()));
        appended.with_context(|| format!("cannot write the journal {}", self.path.display()))
    }

    /// Returns the journal's name if it holds anything to undo, and removes it if the run wrote nothing.
    pub(crate) fn close(self) -> Option<String> {
        let Ok(journal) = Self::open(&self.path) else {
            return Some(self.id);
        };
        if journal.written().next().is_none() {
            self.discard();
        }
        journal.can_be_undone().then_some(self.id)
    }

    pub(crate) fn can_be_undone(&self) -> bool {
        self.written().any(|record| record.action != Action::RemoveFinalizer)
    }

    fn discard(&self) {
        let _ = fs::remove_file(&self.path);
    }

    pub(crate) fn open(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read the journal {}", path.display()))?;
        let mut lines = bytes
            .split(|byte| *byte == b'\n')
            .enumerate()
            .filter(|(_, line)| !line.is_empty());
        let header: Header = lines
            .next()
            .and_then(|(_, line)| serde_json::from_slice(line).ok())
            .with_context(|| format!("{} is not a journal", path.display()))?;
        ensure!(
            header.api_version == API_VERSION,
            "{} was written by a later release",
            path.display()
        );
        let mut records = BTreeMap::new();
        for (index, line) in lines {
            match serde_json::from_slice::<Record>(line) {
                Ok(record) => {
                    records.insert(record.number, record);
                }
                // The run was killed while it wrote this line.
                Err(error) if error.is_eof() => {}
                Err(_) => {
                    bail!(
                        "{}:{}: the record is damaged, or was written by a later release",
                        path.display(),
                        index + 1
                    )
                }
            }
        }
        let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            id,
            header,
            records: records.into_values().collect(),
            path: path.into(),
            lock: None,
        })
    }

    /// Every journal, newest first, and an error for each file that cannot be opened.
    pub(crate) fn all(folder: &Path) -> (Vec<Self>, Vec<String>) {
        let mut journals = Vec::new();
        let mut problems = Vec::new();
        for path in files(folder, ENDING) {
            match Self::open(&path) {
                Ok(journal) => journals.push(journal),
                Err(error) => problems.push(format!("{error:#}")),
            }
        }
        journals.sort_by_key(|journal| std::cmp::Reverse((journal.header.time, journal.id.clone())));
        (journals, problems)
    }

    /// The records of writes that took effect, or may have.
    pub(crate) fn written(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.records
            .iter()
            .filter(|record| matches!(record.stage, Stage::Writing | Stage::Done))
    }
}

fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths
        .filter(|path| path.extension().is_some_and(|own| own == ending))
        .collect()
}

/// Removes the journals, and the locks of killed runs, that were last written more than [`KEPT_FOR`] ago.
pub(crate) fn expire(folder: &Path, now: Timestamp) {
    for path in [ENDING, lock::ENDING]
        .into_iter()
        .flat_map(|ending| files(folder, ending))
    {
        let written = path
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| Timestamp::try_from(time).ok());
        if written.is_some_and(|written| time::since(written, now) > KEPT_FOR) {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_version_1_journal_opens_whole() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/offline/samples/journal-v1.jsonl");
        let journal = Journal::open(path.as_ref()).unwrap();
        let text = fs::read_to_string(path).unwrap();
        let lines: Vec<Value> = text
            .lines()
            .filter(|line| !line.is_empty())
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        assert_eq!(json!(journal.header), lines[0]);
        assert_eq!(journal.written().count(), 3);
        for record in &journal.records {
            assert_eq!(
                Some(&json!(record)),
                lines.iter().rfind(|line| line["number"] == record.number)
            );
        }
    }
}
