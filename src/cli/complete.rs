//! Shell completion. kubectl runs `kubectl_complete-drift` with the words so far, and reads what Cobra would print.

use std::collections::BTreeSet;

use clap::{Arg, Command, CommandFactory, Parser};

use super::arguments::Cli;
use super::connection::ConnectionArgs;
use crate::cluster::{Batching, Cluster, config};
use crate::object::store::{Need, Query, Store};
use crate::object::text;
use crate::source::profile::Profiles;

/// Cobra's directives to the shell.
const FILES: u8 = 0;
const NO_FILES: u8 = 4;
const NO_SPACE: u8 = 2;

/// The words to complete, if this program was run for that: under kubectl's name for it, or with Cobra's verb.
pub(crate) fn request(arguments: &[String]) -> Option<&[String]> {
    let program = std::path::Path::new(arguments.first()?).file_name()?.to_str()?;
    match arguments.get(1).map(String::as_str) {
        _ if program.starts_with("kubectl_complete-") => arguments.get(1..),
        Some("__complete") => arguments.get(2..),
        _ => None,
    }
}

/// What the words before the cursor have said.
struct TypedWords {
    command: Command,
    positionals: Vec<String>,
    /// The flags that say which cluster and namespace, as `--flag=value`.
    connection: Vec<String>,
    /// The flag whose value comes next.
    pending: Option<Arg>,
}

impl TypedWords {
    fn read(words: &[String]) -> Self {
        let mut command = Cli::command();
        command.build();
        let mut line = Self {
            command,
            positionals: Vec::new(),
            connection: Vec::new(),
            pending: None,
        };
        for word in words {
            if line.pending.is_none() && line.flag(word).is_none() && line.command.find_subcommand(word).is_none() {
                line.imply_show();
            }
            if let Some(flag) = line.pending.take() {
                line.note(&flag, word);
            } else if let Some((flag, value)) = line.flag(word) {
                match value {
                    Some(value) => line.note(&flag, value),
                    None if flag.get_num_args().is_some_and(|range| range.min_values() > 0) => {
                        line.pending = Some(flag)
                    }
                    None if flag.get_action().takes_values() => line.note(&flag, "true"),
                    None => {}
                }
            } else if let Some(inner) = line.command.find_subcommand(word) {
                line.command = inner.clone();
            } else {
                line.positionals.push(word.clone());
            }
        }
        line
    }

    /// With no command, the words are those of `show`.
    fn imply_show(&mut self) {
        if let Some(show) = self.command.find_subcommand("show") {
            self.command = show.clone();
        }
    }

    /// The flag that a word is, and the value that is joined to it.
    fn flag<'a>(&self, word: &'a str) -> Option<(Arg, Option<&'a str>)> {
        self.command.get_arguments().find_map(|flag| {
            let long = flag
                .get_long()
                .and_then(|long| word.strip_prefix("--")?.strip_prefix(long))
                .filter(|rest| rest.is_empty() || rest.starts_with('='));
            let rest = long.or_else(|| word.strip_prefix('-')?.strip_prefix(flag.get_short()?))?;
            Some((
                flag.clone(),
                (!rest.is_empty()).then(|| rest.strip_prefix('=').unwrap_or(rest)),
            ))
        })
    }

    fn note(&mut self, flag: &Arg, value: &str) {
        if flag.get_help_heading() == Some("Connection")
            && let Some(long) = flag.get_long()
        {
            self.connection.push(format!("--{long}={value}"));
        }
    }

    /// A shell must not hang on a cluster that is down.
    fn connection(&self) -> Option<ConnectionArgs> {
        let typed = self
            .connection
            .iter()
            .map(String::as_str)
            .filter(|flag| !flag.starts_with("--request-timeout"));
        Some(
            Cli::try_parse_from(["drift", "show", "--request-timeout=2s"].into_iter().chain(typed))
                .ok()?
                .connection,
        )
    }

    async fn cluster(&self) -> Option<Cluster> {
        let connection = self.connection()?;
        let mut cluster = Cluster::connect(&connection.flags(), &super::ui::Silent).await.ok()?;
        cluster.namespace = connection.namespace.unwrap_or(cluster.namespace);
        Some(cluster)
    }

    async fn names(&self, kind: &str) -> Option<Vec<String>> {
        let cluster = self.cluster().await?;
        let kind = *cluster.catalog.resolve(kind).ok()?.first()?;
        let namespace = if kind.namespaced {
            cluster.namespace.as_str()
        } else {
            ""
        };
        let mut store = Store::for_cluster(cluster.catalog.clone());
        cluster
            .fill(
                &mut store,
                [Need::new(&kind.api_version, &kind.kind, namespace, Query::Metadata)].into(),
                Batching::None,
            )
            .await;
        Some(
            store
                .metadata_of(kind, namespace, "")
                .ok()?
                .map(|object| object.name().into())
                .collect(),
        )
    }

    async fn values(&self, flag: &Arg) -> (Vec<String>, u8) {
        let listed = flag
            .get_possible_values()
            .into_iter()
            .map(|value| value.get_name().to_owned())
            .collect();
        let is_path = flag
            .get_value_names()
            .into_iter()
            .flatten()
            .any(|name| name.contains("FILE") || name == "SNAPSHOT");
        let values = match flag.get_id().as_str() {
            "namespace" => self.names("namespaces").await.unwrap_or_default(),
            what @ ("context" | "cluster" | "user") => self
                .connection()
                .map(|connection| config::names(&connection.flags(), what))
                .unwrap_or_default(),
            "on" | "contexts" => self
                .connection()
                .map(|connection| config::names(&connection.flags(), "context"))
                .unwrap_or_default(),
            "profile" | "name" => Profiles::builtin_names().map(Into::into).collect(),
            _ => listed,
        };
        (values, if is_path { FILES } else { NO_FILES })
    }

    fn flags(&self) -> Vec<String> {
        let flags = self.command.get_arguments().filter(|flag| !flag.is_hide_set());
        flags
            .filter_map(|flag| Some(described(&format!("--{}", flag.get_long()?), flag.get_help())))
            .collect()
    }

    async fn positional(&self, partial: &str) -> (Vec<String>, u8) {
        match self.command.get_positionals().next() {
            Some(argument) if argument.get_id() == "resources" => {
                self.resources(partial).await.unwrap_or((Vec::new(), NO_FILES))
            }
            Some(argument) => self.values(argument).await,
            None => (
                self.command
                    .get_subcommands()
                    .map(|inner| described(inner.get_name(), inner.get_about()))
                    .collect(),
                NO_FILES,
            ),
        }
    }

    async fn resources(&self, partial: &str) -> Option<(Vec<String>, u8)> {
        let first = self.positionals.first();
        if let Some((kind, _)) = partial.split_once('/') {
            return Some((
                self.names(kind)
                    .await?
                    .iter()
                    .map(|name| format!("{kind}/{name}"))
                    .collect(),
                NO_FILES,
            ));
        } else if let Some(kind) = first.filter(|first| !first.contains('/')) {
            return Some((
                self.names(kind)
                    .await?
                    .into_iter()
                    .filter(|name| !self.positionals[1..].contains(name))
                    .collect(),
                NO_FILES,
            ));
        }
        // Built-in kinds are for naming a child, and would crowd out the custom ones before a letter is typed.
        let (cluster, (before, typed)) = (
            self.cluster().await?,
            partial.split_at(partial.rfind(',').map_or(0, |at| at + 1)),
        );
        let kinds = cluster
            .catalog
            .preferred()
            .filter(|kind| kind.is_custom() || !typed.is_empty());
        let (end, directive) = if first.is_some() {
            ("/", NO_FILES | NO_SPACE)
        } else {
            ("", NO_FILES)
        };
        Some((
            kinds.map(|kind| format!("{before}{}{end}", kind.qualified())).collect(),
            directive,
        ))
    }
}

fn described(word: &str, help: Option<&clap::builder::StyledStr>) -> String {
    format!("{word}\t{}", help.map(ToString::to_string).unwrap_or_default())
}

/// One candidate a line, and then the directive.
pub(crate) async fn complete(words: &[String]) -> String {
    let (partial, before) = words
        .split_last()
        .map_or(("", &[][..]), |(last, before)| (last.as_str(), before));
    let mut line = TypedWords::read(before);
    let may_be_command = line
        .command
        .get_subcommands()
        .any(|inner| inner.get_name().starts_with(partial));
    if !may_be_command {
        line.imply_show();
    }
    let (partial, (candidates, directive)) = match (&line.pending, line.flag(partial)) {
        (Some(flag), _) => (partial, line.values(flag).await),
        (None, Some((flag, value))) if partial.contains('=') => (value.unwrap_or_default(), line.values(&flag).await),
        (None, _) if partial.starts_with('-') => (partial, (line.flags(), NO_FILES)),
        (None, _) => (partial, line.positional(partial).await),
    };
    let matching: BTreeSet<&String> = candidates
        .iter()
        .filter(|candidate| candidate.starts_with(partial))
        .collect();
    let safe = |candidate: &String| candidate.splitn(2, '\t').map(text::line).collect::<Vec<_>>().join("\t") + "\n";
    matching
        .into_iter()
        .map(safe)
        .chain([format!(":{directive}\n")])
        .collect()
}
