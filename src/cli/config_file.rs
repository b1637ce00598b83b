//! Finds, reads and replaces the config file.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;

use crate::config::accept::NewRule;
use crate::config::append::append;
use crate::config::{Config, MAX_SIZE};
use crate::files::read::{Allowed, Text, read_file};

pub(crate) struct ConfigFile {
    /// The file's path, or `None` if there is no home folder.
    path: Option<PathBuf>,
    /// Whether the user named the file, so that it must exist.
    is_named: bool,
}

impl ConfigFile {
    /// Finds the config file. It is never looked for in the working directory, where whoever wrote a checkout could
    /// switch checks off.
    pub(crate) fn find(flag: Option<&Path>) -> Self {
        let variable = std::env::var_os("KUBECTL_DRIFT_CONFIG").filter(|path| !path.is_empty());
        let named = flag.map(PathBuf::from).or(variable.map(PathBuf::from));
        let usual = || {
            Some(
                etcetera::choose_base_strategy()
                    .ok()?
                    .config_dir()
                    .join("kubectl-drift")
                    .join("config.yaml"),
            )
        };
        Self {
            is_named: named.is_some(),
            path: named.or_else(usual),
        }
    }

    pub(crate) fn load(&self) -> Result<Config> {
        match &self.path {
            Some(path) if self.is_named => Config::parse(
                path,
                &read_file(path, Allowed::up_to(MAX_SIZE)).context("the config file")?,
                Path::exists,
            ),
            _ => self.load_if_there(),
        }
    }

    pub(crate) fn load_if_there(&self) -> Result<Config> {
        // A link that leads nowhere, or a folder that may not be entered, is an error: the rules in it would be lost.
        let may_exist = |path: &&PathBuf| {
            path.ancestors().any(|part| part.is_symlink() && !part.exists()) || path.try_exists().unwrap_or(true)
        };
        match self.path.as_ref().filter(may_exist) {
            Some(path) => Config::parse(
                path,
                &read_file(path, Allowed::up_to(MAX_SIZE)).context("the config file")?,
                Path::exists,
            ),
            None => Ok(Config::default()),
        }
    }

    pub(crate) fn path(&self) -> Result<&Path> {
        self.path
            .as_deref()
            .context("there is no home folder for the config file; name one with --config")
    }

    /// The file is replaced in one step, and only by text that has been parsed again.
    pub(crate) fn add(&self, rules: &[NewRule]) -> Result<()> {
        let named = self.path()?;
        // Write to the target of a symbolic link, so that the link stays a link.
        let path = named.canonicalize().or_else(|_| std::path::absolute(named))?;
        let folder = path.parent().context("the config file has no folder")?;
        std::fs::create_dir_all(folder)?;
        // Two runs at once must not lose each other's rules. Windows cannot open a folder.
        let _lock = std::fs::File::open(folder).and_then(|folder| folder.lock().map(|()| folder));

        let name = named.display().to_string();
        let old = path.metadata().ok();
        let is_read_only = old.as_ref().is_some_and(|old| old.permissions().readonly());
        ensure!(!is_read_only, "{name} is read-only");
        let text = if old.is_some() {
            read_file(&path, Allowed::up_to(MAX_SIZE))?.text
        } else {
            String::new()
        };
        let new = Text {
            text: append(
                &Text {
                    name: name.clone(),
                    text,
                },
                rules,
            )?,
            name,
        };
        ensure!(
            new.text.len() as u64 <= MAX_SIZE,
            "it would pass the limit of {} MiB",
            MAX_SIZE >> 20
        );
        Config::parse(named, &new, Path::exists)?;

        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(new.text.as_bytes())?;
        if let Some(old) = old {
            #[cfg(unix)]
            keep_owner(file.as_file(), &old);
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    }
}

/// Gives the new file the group and the owner of the old one, as far as the user may. Only root may give a file away,
/// but a member of a team that shares the file may still keep its group.
#[cfg(unix)]
fn keep_owner(new: &std::fs::File, old: &std::fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};

    let _ = fchown(new, None, Some(old.gid()));
    let _ = fchown(new, Some(old.uid()), None);
}
