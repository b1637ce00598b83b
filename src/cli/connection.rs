//! kubectl's flags for choosing a cluster.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::Value;

use super::ui::Ui;
use crate::cluster::{Cluster, config};
use crate::object::Id;
use crate::object::time::parse_duration;

#[derive(Args, Clone)]
#[command(next_help_heading = "Connection")]
pub(crate) struct ConnectionArgs {
    /// The namespace to look in [default: the context's]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig cluster to use
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    user: Option<String>,
    /// How long to wait for one request; 0 waits for ever
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s", value_parser = parse_duration, hide_short_help = true)]
    request_timeout: Duration,
    /// The user to impersonate
    #[arg(long = "as", global = true, value_name = "USER", hide_short_help = true)]
    as_user: Option<String>,
    /// A group to impersonate; repeatable
    #[arg(long, global = true, value_name = "GROUP", hide_short_help = true)]
    as_group: Vec<String>,
    /// The uid to impersonate
    #[arg(long, global = true, value_name = "UID", hide_short_help = true)]
    as_uid: Option<String>,
    /// The API server's address
    #[arg(short, long, global = true, value_name = "URL", hide_short_help = true)]
    server: Option<String>,
    /// A bearer token
    #[arg(long, global = true, hide_short_help = true)]
    token: Option<String>,
    /// The certificate authority's file
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    certificate_authority: Option<String>,
    /// The client certificate's file
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    client_certificate: Option<String>,
    /// The client key's file
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    client_key: Option<String>,
    /// Do not check the server's certificate
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_short_help = true)]
    insecure_skip_tls_verify: Option<bool>,
    /// The name to check the server's certificate against
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    tls_server_name: Option<String>,
    /// Do not ask the server to compress its answers
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_short_help = true)]
    disable_compression: Option<bool>,
    /// The kuberc file that says which credential plugins may run
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    kuberc: Option<String>,
    /// Accepted as kubectl accepts it; nothing is cached there
    #[arg(long, global = true, value_name = "DIR", hide_short_help = true)]
    cache_dir: Option<String>,
    /// From `--config`, which a suggested command must repeat too.
    #[arg(skip)]
    pub config: Option<PathBuf>,
}

impl ConnectionArgs {
    pub(crate) fn flags(&self) -> config::ConnectionFlags {
        let given = |flag: &Option<String>| flag.clone().filter(|value| !value.is_empty());
        config::ConnectionFlags {
            kubeconfig: self.kubeconfig.clone(),
            context: given(&self.context),
            cluster: given(&self.cluster),
            user: given(&self.user),
            as_user: given(&self.as_user),
            as_uid: given(&self.as_uid),
            as_groups: self.as_group.clone(),
            server: given(&self.server),
            token: given(&self.token),
            certificate_authority: given(&self.certificate_authority),
            client_certificate: given(&self.client_certificate),
            client_key: given(&self.client_key),
            insecure_skip_tls_verify: self.insecure_skip_tls_verify.unwrap_or(false),
            tls_server_name: given(&self.tls_server_name),
            disable_compression: self.disable_compression.unwrap_or(false),
            kuberc: given(&self.kuberc).map(PathBuf::from),
            request_timeout: self.request_timeout,
        }
    }

    pub(crate) async fn connect(&self, ui: &Ui) -> Result<Cluster> {
        let cluster = Cluster::connect(&self.flags(), &super::ui::Aside).await?;
        if !cluster.catalog.unavailable.is_empty() {
            ui.warn(&format!(
                "these APIs are not answering, and were left out: {}",
                cluster.catalog.unavailable.join(", ")
            ));
        }
        Ok(cluster)
    }

    /// Refuses, as kubectl does, an object from a file that is not in the namespace that `-n` names.
    pub(crate) fn check_namespaces_of(&self, objects: &[Value]) -> Result<()> {
        let given = self.namespace.as_deref().unwrap_or_default();
        for id in objects.iter().map(Id::of) {
            ensure!(
                given.is_empty() || id.namespace.is_empty() || id.namespace == given,
                "-f: {id} is not in namespace {given}; leave out -n, or correct the file"
            );
        }
        Ok(())
    }

    /// The same flags, for one of several contexts.
    pub(crate) fn with_context(&self, context: &str) -> Result<Self> {
        let credentials = [&self.user, &self.token, &self.client_certificate, &self.client_key];
        ensure!(
            [&self.context, &self.cluster, &self.server]
                .into_iter()
                .chain(credentials)
                .all(Option::is_none),
            "several contexts cannot be given together with a flag that chooses one context, server or credential"
        );
        Ok(Self {
            context: Some(context.into()),
            ..self.clone()
        })
    }

    /// Another context of the same kubeconfig. The flags that choose a server or a user are not meant for it.
    pub(crate) async fn connect_to(&self, context: &str) -> Result<Cluster> {
        let given = self.flags();
        let flags = config::ConnectionFlags {
            kubeconfig: given.kubeconfig,
            context: Some(context.into()),
            disable_compression: given.disable_compression,
            kuberc: given.kuberc,
            request_timeout: given.request_timeout,
            ..Default::default()
        };
        Cluster::connect(&flags, &super::ui::Aside).await
    }

    /// The flags that a suggested command needs to reach the same cluster as the same user. A token is never repeated.
    pub(crate) fn flags_to_repeat(&self) -> Vec<String> {
        let kubeconfig = self.kubeconfig.as_ref().map(|path| path.display().to_string());
        let server = self.server.clone().filter(|url| !url.contains('@'));
        let config = self.config.as_ref().map(|path| path.display().to_string());
        let flags = [
            ("--config", &config),
            ("--kubeconfig", &kubeconfig),
            ("--kuberc", &self.kuberc),
            ("--context", &self.context),
            ("--cluster", &self.cluster),
            ("--user", &self.user),
            ("--server", &server),
            ("--certificate-authority", &self.certificate_authority),
            ("--client-certificate", &self.client_certificate),
            ("--client-key", &self.client_key),
            ("--tls-server-name", &self.tls_server_name),
            ("--as", &self.as_user),
            ("--as-uid", &self.as_uid),
        ];
        let single = flags
            .into_iter()
            .filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
        let groups = self.as_group.iter().map(|group| ("--as-group", group));
        let mut words: Vec<String> = single
            .chain(groups)
            .flat_map(|(flag, value)| [flag.to_owned(), value.clone()])
            .collect();
        if self.insecure_skip_tls_verify == Some(true) {
            words.push("--insecure-skip-tls-verify".into());
        }
        words
    }
}
