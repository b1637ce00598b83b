//! The flags that say what is desired and what counts as drift.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;

use super::headings;
use crate::cluster::Cluster;
use crate::config::{Config, FileRule};
use crate::convention::people::People;
use crate::engine::scanner::Scanner;
use crate::engine::select::Selection;
use crate::expected::ignore::Rule;
use crate::files::objects;
use crate::files::read::{Allowed, Text, read};
use crate::files::snapshot::Snapshot;
use crate::object::kinds::Catalog;
use crate::object::text;
use crate::schema::builtin;
use crate::source::profile::{MAX_SIZE, Profiles};
use crate::source::{self, SavedStates};
use crate::twin::Twin;

#[derive(Args)]
pub(crate) struct ProfileArgs {
    /// A profile file, a folder of them, or a built-in profile's name; repeatable
    #[arg(long, value_name = "NAME|FILE|DIR", help_heading = headings::COMPARING, hide_short_help = true)]
    profile: Vec<String>,
    /// Use only the profiles that --profile names
    #[arg(long, help_heading = headings::COMPARING, hide_short_help = true)]
    no_builtin_profiles: bool,
    #[arg(skip)]
    from_config: Vec<String>,
}

impl ProfileArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.from_config.clone_from(&config.profiles);
    }

    fn is_builtin(word: &str) -> bool {
        Profiles::builtin_names().any(|name| name == word) && !Path::new(word).is_file()
    }

    /// The user's own profiles. They are read first, so that a mistake in one needs no cluster to show.
    pub(crate) fn load(&self) -> Result<Profiles> {
        let mut profiles = Profiles::default();
        for word in self.profile.iter().filter(|word| !Self::is_builtin(word)) {
            if !Path::new(word).exists() && word != "-" {
                bail!(
                    "--profile {word}: there is no such file, folder or built-in profile{}",
                    text::suggestion(word, Profiles::builtin_names())
                );
            }
            read(Path::new(word), Allowed::up_to(MAX_SIZE))?
                .iter()
                .try_for_each(|file| profiles.add_file(file))?;
        }
        let mut configured = Profiles::default();
        for word in self
            .from_config
            .iter()
            .filter(|word| Path::new(word).parent() != Some(Path::new("")))
        {
            read(Path::new(word), Allowed::up_to(MAX_SIZE))?
                .iter()
                .try_for_each(|file| configured.add_file(file))?;
        }
        profiles.add_defaults(configured);
        Ok(profiles)
    }

    /// Adds the built-in profiles. With a catalog, only the named profiles and those of installed operators are added.
    pub(crate) fn add_builtin(&self, profiles: &mut Profiles, catalog: Option<&Catalog>) -> Result<()> {
        let mut named: Vec<&str> = self
            .profile
            .iter()
            .map(String::as_str)
            .filter(|word| Self::is_builtin(word))
            .collect();
        named.extend(self.from_config.iter().map(String::as_str));
        let is_installed =
            |group: &str| catalog.is_none_or(|catalog| catalog.kinds.iter().any(|kind| kind.group() == group));
        profiles.add_builtin(&named, |group| !self.no_builtin_profiles && is_installed(group))?;
        profiles
            .named
            .retain(|name| !self.from_config.contains(name) || self.profile.contains(name));
        Ok(())
    }

    fn flags_to_repeat(&self) -> Vec<String> {
        let mut words: Vec<String> = repeat("--profile", &self.profile).collect();
        if self.no_builtin_profiles {
            words.push("--no-builtin-profiles".into());
        }
        words
    }
}

#[derive(Args)]
pub(crate) struct SourceArgs {
    #[command(flatten)]
    pub profiles: ProfileArgs,
    /// A snapshot of a good state: also report what has changed since
    #[arg(long, value_name = "SNAPSHOT", help_heading = headings::COMPARING, hide_short_help = true)]
    since: Option<PathBuf>,
    /// What the operator built for a copy, from the twin command or kubectl get; repeatable
    #[arg(long, value_name = "FILE", help_heading = headings::COMPARING, hide_short_help = true)]
    twin: Vec<PathBuf>,
    /// Ask the operator itself: run its image here, with no network, and compare with what it builds
    #[arg(long)]
    pub sandbox: bool,
    /// Check plain Helm releases too; naming one, or its child, needs no flag [default: the config file's]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true, help_heading = headings::SELECTING, hide_short_help = true)]
    helm: Option<bool>,
    /// Accept differences at or below this path, in one kind or in all; repeatable
    #[arg(long, value_name = "[KIND:]PATH", help_heading = headings::COMPARING, hide_short_help = true)]
    ignore: Vec<String>,
    #[command(flatten)]
    pub people: PeopleArgs,
    #[arg(skip)]
    pub config: Config,
}

#[derive(Args)]
pub(crate) struct PeopleArgs {
    /// Another field manager that is a person's tool; a last * matches any ending
    #[arg(
        long,
        value_name = "MANAGER",
        env = "KUBECTL_DRIFT_PEOPLE",
        value_delimiter = ',',
        hide_env_values = true, help_heading = headings::COMPARING, hide_short_help = true)]
    person: Vec<String>,
    #[arg(skip)]
    from_config: Vec<String>,
}

impl PeopleArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.from_config.clone_from(&config.people);
    }

    fn people(&self) -> People {
        People([self.person.as_slice(), &self.from_config].concat())
    }
    pub(crate) fn scanner<'a>(
        &self,
        cluster: Option<&'a Cluster>,
        profiles: &'a Profiles,
        saved: SavedStates,
    ) -> Scanner<'a> {
        let people = self.people();
        Scanner::new(cluster, source::all(profiles, saved, &people), people)
    }

    fn twin(&self, name: String, saved: objects::Saved) -> Result<Twin> {
        let build = saved.build_record();
        let store = objects::into_store(saved, builtin::kinds())?;
        Ok(Twin::new(name, store, build, &self.people()))
    }

    pub(crate) fn read_twins(&self, paths: &[PathBuf]) -> Result<Vec<Twin>> {
        let mut twins = Vec::new();
        for path in paths {
            let saved = load(path).context("--twin")?;
            let twin = self.twin(path.display().to_string(), saved).context("--twin")?;
            ensure!(
                twin.index.resources().next().is_some(),
                "--twin: {} holds no custom resource; save it together with its children",
                path.display()
            );
            twins.push(twin);
        }
        Ok(twins)
    }
}

fn load(path: &Path) -> Result<objects::Saved> {
    objects::load(&[path.to_owned()], objects::OtherFiles::Refuse)
}

impl SourceArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.profiles.configure(config);
        self.people.configure(config);
        self.config = config.clone();
    }
    /// The config file's rules, without those that are for another cluster.
    async fn rules_for(&self, cluster: Option<&Cluster>) -> Vec<Rule> {
        let mut entries: Vec<&FileRule> = self.config.ignore.iter().collect();
        if let Some(cluster) = cluster
            && entries.iter().any(|entry| entry.cluster.is_some())
        {
            let identity = cluster.identity().await;
            entries.retain(|entry| entry.is_for_cluster(identity.as_deref(), &cluster.server));
            entries
                .iter()
                .for_each(|entry| entry.was_in_force.store(true, Ordering::Relaxed));
        }
        entries.into_iter().map(|entry| entry.rule.clone()).collect()
    }

    /// The config file's `helm` does not widen a selection that names its types.
    pub(crate) fn choose_releases(&self, selection: &mut Selection) {
        selection.has_helm = self.helm.unwrap_or(self.config.helm && !selection.has_types());
    }

    /// Reads the user's files. Standard input can be read only once, however many clusters are checked.
    pub(crate) fn read_saved(&self) -> Result<SavedStates> {
        let since = self
            .since
            .as_ref()
            .map(|path| objects::into_store(load(path)?, builtin::kinds()))
            .transpose()
            .context("--since")?;
        let twins = self.people.read_twins(&self.twin)?;
        Ok(SavedStates { since, twins })
    }

    /// `from_sandbox` builds one more twin, once the user's own flags and files have been found to be in order.
    pub(crate) async fn scanner<'a>(
        &self,
        cluster: Option<&'a Cluster>,
        profiles: &'a Profiles,
        mut saved: SavedStates,
        from_sandbox: impl AsyncFnOnce() -> Result<Option<Snapshot>>,
    ) -> Result<Scanner<'a>> {
        let ignore: Vec<Rule> = self
            .ignore
            .iter()
            .map(|text| Rule::from_flag(text).map_err(|problem| anyhow!("--ignore: {problem}")))
            .collect::<Result<_>>()?;
        if let Some(file) = from_sandbox().await? {
            let name = "from the sandbox".to_owned();
            let mut built = objects::Saved::default();
            built.add_file(Text {
                name: name.clone(),
                text: serde_json::to_string(&file)?,
            })?;
            saved.twins.push(self.people.twin(name, built)?);
        }
        let mut scanner = self.people.scanner(cluster, profiles, saved);
        scanner.settings.ignore = self.rules_for(cluster).await;
        scanner.settings.ignore.extend(ignore);
        Ok(scanner)
    }

    pub(crate) fn flags_to_repeat(&self) -> Vec<String> {
        self.profiles
            .flags_to_repeat()
            .into_iter()
            .chain(repeat("--ignore", &self.ignore))
            .chain(
                self.since
                    .iter()
                    .flat_map(|path| ["--since".into(), path.display().to_string()]),
            )
            .chain(
                self.twin
                    .iter()
                    .flat_map(|path| ["--twin".into(), path.display().to_string()]),
            )
            .chain(self.sandbox.then(|| "--sandbox".into()))
            .chain(repeat("--person", &self.people.person))
            .collect()
    }
}

fn repeat<'a>(flag: &'a str, values: &'a [String]) -> impl Iterator<Item = String> + 'a {
    values.iter().flat_map(move |value| [flag.to_owned(), value.clone()])
}
