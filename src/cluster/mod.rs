//! The only user of `kube` and the network.

mod client;
pub mod config;
mod discovery;
mod failure;
mod read;
mod request;
mod write;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use parking_lot::RwLock;
use serde_json::Value;

pub use self::failure::Failure;
pub use self::write::{Accepted, Cascade, Mode};
use crate::object::kinds::Catalog;

/// By apiVersion and kind.
type Schemas = HashMap<(String, String), Option<Arc<Value>>>;

pub struct Cluster {
    client: kube::Client,
    timeout: Option<Duration>,
    /// The credential plugin's name and its install hint, for errors.
    plugin: Option<(String, Option<String>)>,
    schemas: RwLock<Schemas>,
    /// Gets each warning that the server sends with a read, once. Those of a write go into its plan.
    warn: fn(&str),
    warned: RwLock<HashSet<String>>,
    pub context: String,
    pub server: String,
    /// The context's namespace.
    pub namespace: String,
    pub catalog: Arc<Catalog>,
}

impl Cluster {
    pub async fn connect(options: &config::Options, warn: fn(&str)) -> Result<Self> {
        // Left to choose, rustls panics if any dependency has switched on a second provider.
        #[expect(deprecated, reason = "ring builds for every release target with no more than a C compiler")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (config, context) = config::load(options).await?;
        let plugin = config
            .auth_info
            .exec
            .as_ref()
            .map(|exec| (exec.command.clone().unwrap_or_default(), exec.install_hint.clone()));
        let url = &config.cluster_url;
        // The authority may hold a password.
        let host = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        let server = format!("{}://{host}{}", url.scheme_str().unwrap_or_default(), url.path().trim_end_matches('/'));
        let namespace = config.default_namespace.clone();
        let client = client::build(config).map_err(|error| anyhow!(Failure::transport(&error, plugin.as_ref())));
        let client = client.with_context(|| format!("cannot use the credentials for {server}"))?;
        let timeout = Some(options.request_timeout).filter(|timeout| !timeout.is_zero());
        let mut cluster = Self {
            client,
            timeout,
            plugin,
            schemas: RwLock::default(),
            warn,
            warned: RwLock::default(),
            context,
            server,
            namespace,
            catalog: Arc::default(),
        };
        cluster.catalog = Arc::new(
            cluster.discover().await.with_context(|| format!("cannot use the cluster at {}", cluster.server))?,
        );
        Ok(cluster)
    }
}
