//! Choosing resources as kubectl does.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::connection::Connection;
use super::sources::read_store;
use super::ui::Ui;
use crate::cluster::Cluster;
use crate::engine::select::Selection;
use crate::object::selector::Selector;
use crate::object::store::Store;

#[derive(Args)]
pub struct Choice {
    /// Custom resources, or their children, named as for kubectl get [default: every custom resource]
    #[arg(value_name = "TYPE[/NAME]")]
    resources: Vec<String>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only resources with these labels
    #[arg(short = 'l', long)]
    selector: Option<Selector>,
}

impl Choice {
    /// The files in `from`, or else the cluster with nothing read yet.
    pub async fn open(
        &self,
        from: &[PathBuf],
        connection: &Connection,
        ui: &Ui,
    ) -> Result<(Option<Cluster>, Store, Selection)> {
        let selection = self.selection(connection)?;
        if !from.is_empty() {
            return Ok((None, read_store(from)?, selection));
        }
        let cluster = connection.connect(ui).await?;
        let (store, selection) = (Store::new(cluster.catalog.clone()), self.on_cluster(selection, &cluster));
        Ok((Some(cluster), store, selection))
    }

    pub fn selection(&self, connection: &Connection) -> Result<Selection> {
        Selection::new(&self.resources, connection.namespace.as_deref(), self.all_namespaces, self.selector.clone())
    }

    /// On a cluster, no `-n` means the context's namespace. In files it means all of them.
    pub fn on_cluster(&self, selection: Selection, cluster: &Cluster) -> Selection {
        if self.all_namespaces { selection } else { selection.defaulting_to(&cluster.namespace) }
    }
}
