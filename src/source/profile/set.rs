//! The profiles in force: the user's, then the built-in ones.

use anyhow::{Result, bail};

use super::definition::Profile;
use super::parse;
use crate::files::read::{MIB, Text};

pub(crate) const MAX_SIZE: u64 = 4 * MIB;

struct Builtin {
    name: &'static str,
    /// The profile's API group. It is repeated here so that a profile for an operator that is not installed need not be
    /// parsed.
    group: &'static str,
    usage: Usage,
    text: &'static str,
}

#[derive(PartialEq)]
enum Usage {
    Always,
    /// The profile is used only when `--profile` names it.
    OptIn,
}

macro_rules! builtin {
    ($name:literal, $group:literal, $usage:ident) => {
        Builtin {
            name: $name,
            group: $group,
            usage: Usage::$usage,
            text: include_str!(concat!("builtin/", $name, ".yaml")),
        }
    };
}

const BUILTIN: &[Builtin] = &[
    builtin!("infinispan", "infinispan.org", Always),
    builtin!("infinispan-status", "infinispan.org", OptIn),
    builtin!("openshift-authentication", "operator.openshift.io", Always),
    builtin!("oracle-cdb", "database.oracle.com", Always),
    builtin!("oracle-lrest-1.2", "database.oracle.com", Always),
    builtin!("oracle-lrest-2.0", "database.oracle.com", Always),
    builtin!("oracle-lrest-2.1", "database.oracle.com", Always),
    builtin!("sap-btp-binding", "services.cloud.sap.com", Always),
    builtin!("sap-btp-instance", "services.cloud.sap.com", Always),
];

#[derive(Debug, Default)]
pub(crate) struct Profiles {
    pub all: Vec<Profile>,
    /// Built-in profiles that a report only mentions.
    pub opt_in: Vec<Profile>,
    /// The names of the profiles that the user asked for.
    pub named: Vec<String>,
    /// The files that the user's own profiles came from.
    files: Vec<Text>,
}

impl Profiles {
    pub(crate) fn builtin_names() -> impl Iterator<Item = &'static str> {
        BUILTIN.iter().map(|builtin| builtin.name)
    }

    pub(crate) fn own_files(&self) -> Vec<Text> {
        self.files.clone()
    }

    /// Adds the profiles in `others` whose names are not taken. These profiles need not fit any selected resource.
    pub(crate) fn add_defaults(&mut self, mut others: Self) {
        others
            .all
            .retain(|profile| self.all.iter().all(|known| known.name != profile.name));
        self.all.append(&mut others.all);
        self.files.append(&mut others.files);
    }

    pub(crate) fn add_file(&mut self, file: &Text) -> Result<()> {
        self.files.push(file.clone());
        for profile in parse::profiles(file)? {
            match self.all.iter().find(|known| known.name == profile.name) {
                Some(known)
                    if known.text == profile.text && known.source == profile.source && known.line != profile.line =>
                {
                    bail!(
                        "{}:{}: a second profile is named {:?}",
                        profile.source,
                        profile.line,
                        profile.name
                    )
                }
                Some(known) if known.text == profile.text => {}
                Some(known) => {
                    bail!(
                        "{} and {} both hold a profile named {:?}",
                        known.source,
                        profile.source,
                        profile.name
                    )
                }
                None => {
                    self.named.push(profile.name.clone());
                    self.all.push(profile);
                }
            }
        }
        Ok(())
    }

    /// Adds the built-in profiles that the user named, and those for whose group `is_wanted` holds. A user's profile
    /// replaces a built-in profile of the same name.
    pub(crate) fn add_builtin(&mut self, asked_for: &[&str], is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        for Builtin {
            name,
            group,
            usage,
            text,
        } in BUILTIN
        {
            let is_named = asked_for.contains(name);
            if !(is_named || is_wanted(group)) || self.all.iter().any(|known| known.name == *name) {
                continue;
            }
            let parsed = parse::profiles(&Text {
                name: format!("built-in {name}"),
                text: (*text).into(),
            })?;
            let list = if *usage == Usage::OptIn && !is_named {
                &mut self.opt_in
            } else {
                &mut self.all
            };
            list.extend(parsed.into_iter().map(|profile| Profile {
                is_builtin: true,
                ..profile
            }));
            if is_named {
                self.named.push((*name).to_owned());
            }
        }
        Ok(())
    }

    pub(crate) fn for_kind(&self, group: &str, kind: &str) -> impl Iterator<Item = &Profile> {
        self.all
            .iter()
            .filter(move |profile| profile.group == group && profile.kind == kind)
    }
}
