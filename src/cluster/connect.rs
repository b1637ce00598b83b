//! A connection to one cluster.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::RwLock;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::batch::Sizes;
use super::config::{self, ConnectionFlags};
use super::failure::Failure;
use super::login::Login;
use super::slots::Slots;
use super::terminal::Terminal;
use crate::object::kinds::Catalog;
use crate::object::release;

const SANDBOX_TIMEOUT: Duration = Duration::from_secs(60);

/// By apiVersion and kind.
type Schemas = HashMap<(String, String), Option<Arc<Value>>>;

pub(crate) struct Cluster {
    pub(super) login: Login,
    /// Set once the first request has a connection, or has failed to get one.
    pub(super) first_connection: OnceCell<()>,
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
        let config::Loaded {
            config,
            plugin,
            context,
        } = config::load(flags)?;
        let proxy = config
            .proxy_url
            .as_ref()
            .and_then(|proxy| Some(format!(" through the proxy {}", proxy.host()?)));
        let server = server_of(&config);
        let namespace = config.default_namespace.clone();
        let login = match plugin {
            Some(plugin) => Login::with_plugin(config, plugin, terminal).await,
            None => Login::new(config),
        };
        let login = login.with_context(|| format!("cannot use the credentials for {server}"))?;
        let mut cluster = Self::new(login, context, server, namespace, terminal);
        cluster.timeout = Some(flags.request_timeout).filter(|timeout| !timeout.is_zero());
        let discovered = cluster.discover_again().await;
        discovered.with_context(|| {
            format!(
                "cannot use the cluster at {}{}",
                cluster.server,
                proxy.unwrap_or_default()
            )
        })?;
        Ok(cluster)
    }

    /// A sandbox's API server, which need not be up yet. No kind is known until [`Self::discover_again`] succeeds.
    pub(crate) fn on_loopback(
        port: u16,
        authority: &str,
        token: &str,
        terminal: &'static dyn Terminal,
    ) -> Result<Self> {
        let mut config = kube::Config::new(format!("https://127.0.0.1:{port}").parse()?);
        config.root_cert = Some(vec![CertificateDer::from_pem_slice(authority.as_bytes())?.to_vec()]);
        config.auth_info.token = Some(token.to_owned().into());
        config.disable_compression = true;
        let server = server_of(&config);
        let namespace = config.default_namespace.clone();
        let mut cluster = Self::new(Login::new(config)?, "the sandbox".into(), server, namespace, terminal);
        cluster.timeout = Some(SANDBOX_TIMEOUT);
        Ok(cluster)
    }

    pub(crate) async fn discover_again(&mut self) -> Result<(), Failure> {
        let mut catalog = self.discover().await?;
        release::add_kind(&mut catalog);
        self.catalog = Arc::new(catalog);
        Ok(())
    }

    fn new(login: Login, context: String, server: String, namespace: String, terminal: &'static dyn Terminal) -> Self {
        Self {
            login,
            first_connection: OnceCell::new(),
            timeout: None,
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
        }
    }
}

/// The server's URL, without the password that its authority may hold.
fn server_of(config: &kube::Config) -> String {
    let url = &config.cluster_url;
    let host = url
        .authority()
        .and_then(|authority| authority.as_str().rsplit('@').next())
        .unwrap_or_default();
    format!(
        "{}://{host}{}",
        url.scheme_str().unwrap_or_default(),
        url.path().trim_end_matches('/')
    )
}
