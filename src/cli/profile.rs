//! `kubectl drift profile`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;

use super::sources::ProfileArgs;
use super::status::ExitStatus;
use super::ui::Ui;
use crate::config::Config;
use crate::files::read::{Allowed, read};
use crate::object::text;
use crate::report::table::{self, Overflow};
use crate::source::profile::{MAX_SIZE, Profile, Profiles};

/// List, print and check profiles, which say what children a kind of resource should have
#[derive(Subcommand)]
#[command(after_help = "\
Examples:
  kubectl drift profile list
  kubectl drift profile get oracle-cdb > mine.yaml
  kubectl drift profile check mine.yaml")]
pub(crate) enum ProfileCommand {
    /// List the profiles in force
    List(ProfileArgs),
    /// Print a profile, to read it or to start your own from it
    Get {
        name: String,
        #[command(flatten)]
        flags: ProfileArgs,
    },
    /// Check profile files for mistakes, with no cluster
    Check {
        #[arg(required = true, value_name = "FILE|DIR|-")]
        paths: Vec<PathBuf>,
    },
}

impl ProfileCommand {
    pub(crate) fn configure(&mut self, config: &Config) {
        if let Self::List(flags) | Self::Get { flags, .. } = self {
            flags.configure(config);
        }
    }
    pub(crate) fn run(&self, ui: &Ui) -> Result<ExitStatus> {
        let text = match self {
            Self::List(flags) => list(&every(flags)?, ui),
            Self::Get { name, flags } => get(name, &every(flags)?)?,
            Self::Check { paths } => return check(paths, ui),
        };
        ui.print(&text)?;
        Ok(ExitStatus::Success)
    }
}

fn every(flags: &ProfileArgs) -> Result<Profiles> {
    let mut profiles = flags.load()?;
    flags.add_builtin(&mut profiles, None)?;
    Ok(profiles)
}

fn list(profiles: &Profiles, ui: &Ui) -> String {
    let in_force = profiles.all.iter().map(|profile| {
        row(
            profile,
            if profile.is_builtin {
                "built-in"
            } else {
                &profile.source
            },
        )
    });
    let opt_in = profiles.opt_in.iter().map(|profile| row(profile, "built-in, opt-in"));
    table::render(
        &["NAME", "FOR", "SOURCE", "DESCRIPTION"],
        in_force.chain(opt_in).collect(),
        Overflow::Wrap,
        ui.layout,
    )
}

fn row(profile: &Profile, source: &str) -> Vec<String> {
    vec![
        profile.name.clone(),
        format!("{}.{}", profile.kind, profile.group),
        source.into(),
        profile.description.clone(),
    ]
}

fn get(name: &str, profiles: &Profiles) -> Result<String> {
    let all = || profiles.all.iter().chain(&profiles.opt_in);
    let profile = all().find(|profile| profile.name == name).with_context(|| {
        format!(
            "there is no profile {name:?}{}",
            text::suggestion(name, all().map(|profile| profile.name.as_str()))
        )
    })?;
    // Tabs are the one control character that the printed profile keeps.
    Ok(profile
        .text
        .lines()
        .map(|line| line.split('\t').map(text::line).collect::<Vec<_>>().join("\t") + "\n")
        .collect())
}

/// Checks profile files. It goes on after a bad file, so that one run names every bad file.
fn check(paths: &[PathBuf], ui: &Ui) -> Result<ExitStatus> {
    let mut profiles = Profiles::default();
    let mut errors = Vec::new();
    for path in paths {
        match read(path, Allowed::up_to(MAX_SIZE)) {
            Ok(files) => errors.extend(files.iter().filter_map(|file| profiles.add_file(file).err())),
            Err(error) => errors.push(error),
        }
    }
    for profile in &profiles.all {
        ui.print(&(text::line(&format!("{}: profile {} is valid", profile.source, profile.name)) + "\n"))?;
    }
    errors.iter().for_each(|error| ui.error(&format!("{error:#}")));
    Ok(if errors.is_empty() {
        ExitStatus::Success
    } else {
        ExitStatus::Error
    })
}
