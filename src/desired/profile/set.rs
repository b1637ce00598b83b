//! The profiles in force: the user's, then the built-in ones.

use anyhow::{Result, bail};
use serde_json::Value;

use super::{Profile, parse};
use crate::desired::{Desired, markers};
use crate::files::read::{MIB, Text};
use crate::object::Id;
use crate::object::store::Store;

pub const MAX_SIZE: u64 = 4 * MIB;

const BUILTIN: &[(&str, &str)] = &[
    ("oracle-cdb", include_str!("builtin/oracle-cdb.yaml")),
    ("oracle-lrest-1.2", include_str!("builtin/oracle-lrest-1.2.yaml")),
    ("oracle-lrest-2.0", include_str!("builtin/oracle-lrest-2.0.yaml")),
    ("oracle-lrest-2.1", include_str!("builtin/oracle-lrest-2.1.yaml")),
];

#[derive(Debug, Default)]
pub struct Profiles {
    pub all: Vec<Profile>,
    /// The names of those that the user asked for.
    pub named: Vec<String>,
}

impl Profiles {
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        BUILTIN.iter().map(|(name, _)| *name)
    }

    pub fn add_file(&mut self, file: &Text) -> Result<()> {
        for profile in parse::profiles(file)? {
            match self.all.iter().find(|known| known.name == profile.name) {
                Some(known)
                    if known.text == profile.text && known.source == profile.source && known.line != profile.line =>
                {
                    bail!("{}:{}: a second profile is named {:?}", profile.source, profile.line, profile.name)
                }
                Some(known) if known.text == profile.text => {}
                Some(known) => {
                    bail!("{} and {} both hold a profile named {:?}", known.source, profile.source, profile.name)
                }
                None => {
                    self.named.push(profile.name.clone());
                    self.all.push(profile);
                }
            }
        }
        Ok(())
    }

    /// Adds the built-in profiles in `asked_for`, and with `others` the rest, unless one of the user's has the name.
    pub fn add_builtin(&mut self, asked_for: &[&str], others: bool) -> Result<()> {
        for (name, text) in BUILTIN {
            if (others || asked_for.contains(name)) && self.all.iter().all(|known| known.name != *name) {
                let parsed = parse::profiles(&Text { name: format!("built-in {name}"), text: (*text).into() })?;
                self.all.extend(parsed.into_iter().map(|profile| Profile { is_builtin: true, ..profile }));
                self.named.extend(asked_for.contains(name).then(|| (*name).to_owned()));
            }
        }
        Ok(())
    }

    pub fn for_kind(&self, group: &str, kind: &str) -> impl Iterator<Item = &Profile> {
        self.all.iter().filter(move |profile| profile.group == group && profile.kind == kind)
    }

    pub fn desired(&self, resource: &Value, store: &Store) -> Desired {
        let id = Id::of(resource);
        let mut desired = Desired::default();
        self.for_kind(id.group(), &id.kind).for_each(|profile| profile.render(resource, store, &mut desired));
        if let Some(reason) = markers::on_resource(resource) {
            desired = Desired { profiles: desired.profiles, holds: vec![reason], ..Desired::default() };
        }
        desired
    }
}
