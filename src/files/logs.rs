//! Finds containers' logs in a folder or an archive. The tools that make support bundles put the pod's and the
//! container's names in a log's path: `pods/POD/CONTAINER/CONTAINER/logs/previous.log`, `POD/CONTAINER-previous.log`.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{archive, read};
use crate::object::store::MAX_LOG_BYTES;

/// What a log's path says of it.
pub(crate) struct LogFile {
    /// The names of its folders, and its own name without the ending.
    pub words: Vec<String>,
    pub is_previous: bool,
}

impl LogFile {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let stem = name.strip_suffix(".log").or(name.strip_suffix("logs.txt"))?;
        let current = stem
            .strip_suffix("previous")
            .map(|rest| rest.trim_end_matches(['-', '.', '_']));
        let folders = path
            .parent()?
            .iter()
            .map(|folder| folder.to_string_lossy().into_owned());
        Some(Self {
            words: folders.chain([current.unwrap_or(stem).into()]).collect(),
            is_previous: current.is_some(),
        })
    }
}

/// The end of each wanted log. A log that cannot be read is passed over, as one that was never collected is.
pub(crate) fn read(path: &Path, is_wanted: impl Fn(&LogFile) -> bool) -> Vec<(LogFile, Vec<u8>)> {
    let wanted = |path: &Path| LogFile::of(path).filter(&is_wanted);
    let mut found = Vec::new();
    if path.is_dir() {
        for file in read::find_below(path).map(|below| below.others).unwrap_or_default() {
            found.extend(wanted(&file).and_then(|log| Some((log, end_of(File::open(&file).ok()?)?))));
        }
    } else if archive::is_archive(path)
        && let Ok(mut archive) = archive::open(path)
    {
        for entry in archive.entries().into_iter().flatten().map_while(Result::ok) {
            let log = entry.path().ok().and_then(|path| wanted(&path));
            found.extend(log.and_then(|log| Some((log, end_of(entry)?))));
        }
    }
    found
}

/// One byte more than a store keeps, so that the store sees that the log was cut.
fn end_of(mut reader: impl Read) -> Option<Vec<u8>> {
    let mut end = VecDeque::new();
    while std::io::copy(&mut reader.by_ref().take(MAX_LOG_BYTES as u64), &mut end).ok()? > 0 {
        end.drain(..end.len().saturating_sub(MAX_LOG_BYTES + 1));
    }
    Some(end.into())
}
