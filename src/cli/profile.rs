//! `kubectl drift profile`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;

use super::sources::ProfileFlags;
use super::ui::{Ui, table};
use crate::desired::profile::{MAX_SIZE, Profile, Profiles};
use crate::files::read::read;
use crate::object::text;

/// List, print and check profiles, which say what children a kind of resource should have
#[derive(Subcommand)]
#[command(after_help = "\
Examples:
  kubectl drift profile list
  kubectl drift profile get oracle-cdb > mine.yaml
  kubectl drift profile check mine.yaml")]
pub enum Command {
    /// List the profiles in force
    List(ProfileFlags),
    /// Print a profile, to read it or to start your own from it
    Get {
        name: String,
        #[command(flatten)]
        flags: ProfileFlags,
    },
    /// Check profile files for mistakes, with no cluster
    Check {
        #[arg(required = true, value_name = "FILE|DIR|-")]
        paths: Vec<PathBuf>,
    },
}

impl Command {
    pub fn run(&self, ui: &Ui) -> Result<u8> {
        match self {
            Self::List(flags) => {
                let row = |(profile, is_opt_in): &(Profile, bool)| {
                    let source = if *is_opt_in {
                        "built-in, opt-in"
                    } else if profile.is_builtin {
                        "built-in"
                    } else {
                        &profile.source
                    };
                    vec![
                        profile.name.clone(),
                        format!("{}.{}", profile.kind, profile.group),
                        source.into(),
                        profile.description.clone(),
                    ]
                };
                ui.print(&table(&["NAME", "FOR", "SOURCE", "DESCRIPTION"], every(flags)?.iter().map(row).collect()))?;
            }
            Self::Get { name, flags } => {
                let profiles: Vec<Profile> = every(flags)?.into_iter().map(|(profile, _)| profile).collect();
                let unknown = || {
                    format!(
                        "there is no profile {name:?}{}",
                        text::suggestion(name, profiles.iter().map(|profile| profile.name.as_str()))
                    )
                };
                let profile = profiles.iter().find(|profile| profile.name == *name).with_context(unknown)?;
                let lines = profile
                    .text
                    .lines()
                    .map(|line| line.split('\t').map(text::line).collect::<Vec<_>>().join("\t") + "\n");
                ui.print(&lines.collect::<String>())?;
            }
            Self::Check { paths } => return check(paths, ui),
        }
        Ok(0)
    }
}

/// Each profile, and whether it is opt-in.
fn every(flags: &ProfileFlags) -> Result<Vec<(Profile, bool)>> {
    let mut profiles = flags.load()?;
    flags.add_builtin(&mut profiles, None)?;
    Ok(profiles
        .all
        .into_iter()
        .map(|profile| (profile, false))
        .chain(profiles.opt_in.into_iter().map(|profile| (profile, true)))
        .collect())
}

/// Goes on after a bad file, so that one run names them all.
fn check(paths: &[PathBuf], ui: &Ui) -> Result<u8> {
    let (mut profiles, mut errors) = (Profiles::default(), Vec::new());
    for path in paths {
        match read(path, MAX_SIZE) {
            Ok(files) => errors.extend(files.iter().filter_map(|file| profiles.add_file(file).err())),
            Err(error) => errors.push(error),
        }
    }
    for profile in &profiles.all {
        ui.print(&(text::line(&format!("{}: profile {} is valid", profile.source, profile.name)) + "\n"))?;
    }
    errors.iter().for_each(|error| ui.error(&format!("{error:#}")));
    Ok(if errors.is_empty() { 0 } else { super::ERROR })
}
