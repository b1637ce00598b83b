//! The profiles in force: the user's, then the built-in ones.

use anyhow::{Result, bail};
use serde_json::Value;

use super::{Profile, parse};
use crate::desired::{Desired, Own, markers};
use crate::files::read::{MIB, Text};
use crate::object::Id;
use crate::object::kinds::Catalog;
use crate::object::store::Store;

pub const MAX_SIZE: u64 = 4 * MIB;

struct Builtin {
    name: &'static str,
    /// Repeated here so that a profile for an operator that is not installed need not be parsed.
    group: &'static str,
    /// Whether it applies only when it is named.
    is_opt_in: bool,
    text: &'static str,
}

macro_rules! builtin {
    ($name:literal, $group:literal, $is_opt_in:literal) => {
        Builtin {
            name: $name,
            group: $group,
            is_opt_in: $is_opt_in,
            text: include_str!(concat!("builtin/", $name, ".yaml")),
        }
    };
}

const BUILTIN: &[Builtin] = &[
    builtin!("infinispan", "infinispan.org", false),
    builtin!("infinispan-status", "infinispan.org", true),
    builtin!("openshift-authentication", "operator.openshift.io", false),
    builtin!("oracle-cdb", "database.oracle.com", false),
    builtin!("oracle-lrest-1.2", "database.oracle.com", false),
    builtin!("oracle-lrest-2.0", "database.oracle.com", false),
    builtin!("oracle-lrest-2.1", "database.oracle.com", false),
    builtin!("sap-btp-binding", "services.cloud.sap.com", false),
    builtin!("sap-btp-instance", "services.cloud.sap.com", false),
];

#[derive(Debug, Default)]
pub struct Profiles {
    pub all: Vec<Profile>,
    /// Built-in profiles that a report only mentions.
    pub opt_in: Vec<Profile>,
    /// The names of those that the user asked for.
    pub named: Vec<String>,
}

impl Profiles {
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        BUILTIN.iter().map(|builtin| builtin.name)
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
    /// Given a catalog, the rest are only those for its groups.
    pub fn add_builtin(&mut self, asked_for: &[&str], others: bool, catalog: Option<&Catalog>) -> Result<()> {
        for Builtin { name, group, is_opt_in, text } in BUILTIN {
            let is_installed = || catalog.is_none_or(|catalog| catalog.kinds.iter().any(|kind| kind.group() == *group));
            let is_named = asked_for.contains(name);
            if (is_named || (others && is_installed())) && self.all.iter().all(|known| known.name != *name) {
                let parsed = parse::profiles(&Text { name: format!("built-in {name}"), text: (*text).into() })?;
                let list = if *is_opt_in && !is_named { &mut self.opt_in } else { &mut self.all };
                list.extend(parsed.into_iter().map(|profile| Profile { is_builtin: true, ..profile }));
                self.named.extend(is_named.then(|| (*name).to_owned()));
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
        let offers = self
            .opt_in
            .iter()
            .filter(|profile| profile.group == id.group() && profile.kind == id.kind && profile.fits(resource, store));
        desired.offers =
            offers.map(|profile| format!("--profile {} also checks {}", profile.name, profile.description)).collect();
        if let Some(reason) = markers::on_resource(resource) {
            let own = Own { forbidden: desired.own.forbidden, ..Own::default() };
            desired = Desired { profiles: desired.profiles, holds: vec![reason], own, ..Desired::default() };
        }
        desired
    }
}
