//! Choosing resources as kubectl does.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use derive_more::Display;

use super::connection::ConnectionArgs;
use super::headings;
use super::ui::Ui;
use crate::cluster::Cluster;
use crate::config::Config;
use crate::engine::select::{Namespaces, Selection};
use crate::files::objects::{self, OtherFiles};
use crate::object::selector::Selector;
use crate::object::store::Store;
use crate::schema::builtin;

#[derive(Args)]
pub(crate) struct SelectionArgs {
    /// Custom resources, or their children, named as for kubectl get [default: every custom resource]
    #[arg(value_name = "TYPE[/NAME]")]
    pub resources: Vec<String>,

    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,

    /// Only resources with these labels
    #[arg(short = 'l', long, help_heading = headings::SELECTING, hide_short_help = true)]
    selector: Option<Selector>,

    #[arg(skip)]
    excluded: Vec<String>,
}

/// Where objects come from, and which of them are wanted.
pub(crate) struct Input {
    /// The cluster, or `None` when the objects come from files.
    pub cluster: Option<Cluster>,
    pub store: Store,
    pub selection: Selection,
}

/// The run could not connect to its cluster, which a scheduled check must still report.
#[derive(Debug, Display)]
#[display("{_0:#}")]
pub(super) struct Unreachable(anyhow::Error);

impl std::error::Error for Unreachable {}

impl SelectionArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.excluded.clone_from(&config.exclude_namespaces);
    }

    /// The files in `from`, or else the cluster with nothing read yet.
    pub(crate) async fn open(&self, from: &[PathBuf], connection: &ConnectionArgs, ui: &Ui) -> Result<Input> {
        if !from.is_empty() {
            // In files, no `-n` means every namespace.
            let selection = self.parse(connection)?;
            let store = objects::into_store(objects::load(from, OtherFiles::Skip)?, builtin::kinds())?;
            return Ok(Input {
                cluster: None,
                selection,
                store,
            });
        }
        let (cluster, selection) = self.connect(connection, ui).await?;
        Ok(Input {
            store: Store::for_cluster(cluster.catalog.clone()),
            cluster: Some(cluster),
            selection,
        })
    }

    pub(crate) async fn connect(&self, connection: &ConnectionArgs, ui: &Ui) -> Result<(Cluster, Selection)> {
        let mut selection = self.parse(connection)?;
        let cluster = connection.connect(ui).await.map_err(Unreachable)?;
        if !self.all_namespaces {
            selection = selection.defaulting_to(&cluster.namespace);
        }
        Ok((cluster, selection))
    }

    fn parse(&self, connection: &ConnectionArgs) -> Result<Selection> {
        let namespaces = match connection.namespace.as_deref() {
            _ if self.all_namespaces => Namespaces::All,
            None | Some("") => Namespaces::NotGiven,
            Some(namespace) => Namespaces::One(namespace),
        };
        let mut selection = Selection::new(&self.resources, namespaces, self.selector.clone())?;
        selection.excluded.clone_from(&self.excluded);
        Ok(selection)
    }
}
