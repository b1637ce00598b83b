//! A connection to one cluster.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::RwLock;
use serde_json::Value;

use super::batch::Sizes;
use super::config::{self, ConnectionFlags};
use super::login::Login;
use super::slots::Slots;
use super::terminal::Terminal;
use crate::object::kinds::Catalog;
use crate::object::release;

/// By apiVersion and kind.
type Schemas = HashMap<(String, String), Option<Arc<Value>>>;

pub(crate) struct Cluster {
    pub(super) login: Login,
    pub(super) timeout: Option<Duration>,
    pub(super) slots: Slots,
    pub(super) sizes: RwLock<Sizes>,
    /// How far the server's clock is ahead of this machine's.
    pub(super) clock_offset: RwLock<jiff::SignedDuration>,

    pub(super) schemas: RwLock<Schemas>,
    /// The terminal gets each warning that the server sends with a read, once. The warnings of a write go into its
    /// plan.
    pub(super) terminal: &'static dyn Terminal,
    pub(super) warned: RwLock<HashSet<String>>,
    pub context: String,
    pub server: String,
    /// The context's namespace.
    pub namespace: String,
    pub catalog: Arc<Catalog>,
}

impl Cluster {
    pub(crate) async fn connect(flags: &ConnectionFlags, terminal: &'static dyn Terminal) -> Result<Self> {
        // Left to choose, rustls panics if any dependency has switched on a second provider.
        // https://docs.rs/rustls/0.23/rustls/crypto/struct.CryptoProvider.html#using-the-per-process-default-cryptoprovider
        #[expect(
            deprecated,
            reason = "ring builds for every release target with no more than a C compiler"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let config::Loaded {
            config,
            plugin,
            context,
        } = config::load(flags)?;
        let url = &config.cluster_url;
        // The authority may hold a password.
        let host = url
            .authority()
            .and_then(|authority| authority.as_str().rsplit('@').next())
            .unwrap_or_default();
        let server = format!(
            "{}://{host}{}",
            url.scheme_str().unwrap_or_default(),
            url.path().trim_end_matches('/')
        );
        let namespace = config.default_namespace.clone();
        let proxy = config
            .proxy_url
            .as_ref()
            .and_then(|proxy| Some(format!(" through the proxy {}", proxy.host()?)));
        let login =
            Login::new(config, plugin, terminal).with_context(|| format!("cannot use the credentials for {server}"))?;
        let timeout = Some(flags.request_timeout).filter(|timeout| !timeout.is_zero());
        let mut cluster = Self {
            login,
            timeout,
            slots: Slots::new(),
            sizes: RwLock::default(),
            clock_offset: RwLock::default(),
            schemas: RwLock::default(),
            terminal,
            warned: RwLock::default(),
            context,
            server,
            namespace,
            catalog: Arc::default(),
        };
        let mut catalog = cluster.discover().await.with_context(|| {
            format!(
                "cannot use the cluster at {}{}",
                cluster.server,
                proxy.unwrap_or_default()
            )
        })?;
        release::add_kind(&mut catalog);
        cluster.catalog = Arc::new(catalog);
        Ok(cluster)
    }
}
