//! Keeps two runs from working on one journal at once.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

pub(super) const ENDING: &str = "lock";

/// A lock that the operating system frees when a run is killed. It is a file beside the journal, because on Windows
/// nobody else can read a locked file.
#[derive(Debug)]
pub(super) struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// `None` if another run holds the lock.
    pub(super) fn take(journal: &Path) -> io::Result<Option<Self>> {
        let path = journal.with_extension(ENDING);
        let file = File::create(&path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            // A file system that has no locks must not stop a repair. The server still refuses a write to an object
            // that has changed.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Some(Self { path, _file: file })),
        }
    }

    pub(super) fn is_held(journal: &Path) -> bool {
        let file = File::open(journal.with_extension(ENDING));
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
