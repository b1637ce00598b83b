//! Loads a kubeconfig as kubectl does, which in many small ways is not how `kube` does.
//!
//! kubectl's rules: <https://kubernetes.io/docs/concepts/configuration/organize-cluster-access-kubeconfig/>
//! `kube`'s loader: <https://github.com/kube-rs/kube/blob/main/kube-client/src/config/file_config.rs>

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use base64::prelude::*;
use kube::Config;
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::plugin::Plugin;
use super::proxy::{self, Proxy};
use crate::files::read::{Allowed, MIB, read_file};
use crate::files::syntax;
use crate::object::{Json, text};

/// kubectl's connection flags.
#[derive(Clone, Default)]
pub(crate) struct ConnectionFlags {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub as_user: Option<String>,
    pub as_uid: Option<String>,
    pub as_groups: Vec<String>,
    pub server: Option<String>,
    pub token: Option<String>,
    pub certificate_authority: Option<String>,
    pub client_certificate: Option<String>,
    pub client_key: Option<String>,
    pub insecure_skip_tls_verify: bool,
    pub tls_server_name: Option<String>,
    pub disable_compression: bool,
    pub kuberc: Option<PathBuf>,
    /// The time limit for one request. Zero waits for ever.
    pub request_timeout: Duration,
}

pub(super) struct Loaded {
    pub config: Config,
    pub plugin: Option<Plugin>,
    pub context: String,
}

pub(super) fn load(flags: &ConnectionFlags) -> Result<Loaded> {
    let merged = merged(flags)?;
    let name = flags
        .context
        .clone()
        .or_else(|| merged.current_context.clone())
        .unwrap_or_default();
    let (mut config, plugin) = if merged.clusters.is_empty() && flags.server.is_none() && name.is_empty() {
        let mut config = Config::incluster().map_err(|_| {
            anyhow!("no kubeconfig was found; give one with --kubeconfig or KUBECONFIG, or read files with --from")
        })?;
        override_user(&mut config.auth_info, flags)?;
        (config, None)
    } else {
        from_kubeconfig(&merged, &name, flags)?
    };
    config.default_retry = false;
    config.disable_compression |= flags.disable_compression;
    config.headers.push((
        http::header::USER_AGENT,
        http::HeaderValue::from_static(concat!("kubectl-drift/", env!("CARGO_PKG_VERSION"))),
    ));
    Ok(Loaded {
        config,
        plugin,
        context: name,
    })
}

pub(crate) fn contexts(flags: &ConnectionFlags) -> Result<Vec<String>> {
    Ok(merged(flags)?.contexts.into_iter().map(|entry| entry.name).collect())
}

/// The context that these flags choose. It is empty if there is none, or if the kubeconfig cannot be read.
pub(crate) fn context_name(flags: &ConnectionFlags) -> String {
    let current = || merged(flags).ok()?.current_context;
    flags.context.clone().or_else(current).unwrap_or_default()
}

/// The names of the kubeconfig's contexts, clusters or users.
pub(crate) fn names(flags: &ConnectionFlags, what: &str) -> Vec<String> {
    let all = merged(flags).unwrap_or_default();
    match what {
        "context" => all.contexts.into_iter().map(|entry| entry.name).collect(),
        "cluster" => all.clusters.into_iter().map(|entry| entry.name).collect(),
        _ => all.auth_infos.into_iter().map(|entry| entry.name).collect(),
    }
}

fn merged(flags: &ConnectionFlags) -> Result<Kubeconfig> {
    let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    let mut paths: Vec<PathBuf> = match (&flags.kubeconfig, listed) {
        (Some(path), _) => return read(path),
        (None, Some(list)) => std::env::split_paths(&list).collect(),
        (None, None) => std::env::home_dir()
            .map(|home| home.join(".kube").join("config"))
            .into_iter()
            .collect(),
    };
    paths.retain(|path| path.exists());
    paths
        .iter()
        .try_fold(Kubeconfig::default(), |merged, path| Ok(merged.merge(read(path)?)?))
}

fn read(path: &Path) -> Result<Kubeconfig> {
    let mut document = syntax::documents(&read_file(path, Allowed::up_to(64 * MIB))?)?
        .into_iter()
        .next()
        .unwrap_or_else(|| serde_json::json!({}));
    tidy(
        &mut document,
        std::path::absolute(path)?.parent().unwrap_or(Path::new("")),
    );
    fill_in(&mut document);
    // serde's message would quote the value, which may be a token.
    serde_json::from_value(document).map_err(|_| {
        anyhow!(
            "{} is not a kubeconfig: a field is missing or has the wrong type",
            path.display()
        )
    })
}

/// Makes empty strings absent, unwraps base64 and resolves paths against the file's folder.
fn tidy(value: &mut Value, folder: &Path) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| tidy(item, folder)),
        Value::Object(map) => {
            map.retain(|key, inner| {
                !inner.is_null() && (inner != "" || ["name", "value", "cluster"].contains(&key.as_str()))
            });
            for (key, inner) in map {
                let is_file =
                    ["certificate-authority", "client-certificate", "client-key", "tokenFile"].contains(&key.as_str());
                match inner.as_str() {
                    Some(data) if key.ends_with("-data") => *inner = data.split_whitespace().collect::<String>().into(),
                    Some(file) if is_file || (key == "command" && file.contains(std::path::is_separator)) => {
                        *inner = folder.join(file).to_string_lossy().into();
                    }
                    _ if inner.is_number()
                        && ["name", "namespace", "cluster", "user", "current-context"].contains(&key.as_str()) =>
                    {
                        *inner = inner.plain().into()
                    }
                    _ => tidy(inner, folder),
                }
            }
        }
        _ => {}
    }
}

/// Adds the fields that `kube` requires and kubectl does not, so that one unfinished entry does not spoil the file.
fn fill_in(document: &mut Value) {
    for list in ["clusters", "users", "contexts"] {
        let entries = document.get_mut(list).and_then(Value::as_array_mut);
        for entry in entries.into_iter().flatten().filter_map(Value::as_object_mut) {
            entry.entry("name").or_insert("".into());
            if let Some(Value::Object(context)) = entry.get_mut("context") {
                context.entry("cluster").or_insert("".into());
            }
        }
    }
}

fn pick<'a, T: Clone + Default + 'a>(
    what: &str,
    name: &str,
    entries: impl Iterator<Item = (&'a String, &'a Option<T>)> + Clone,
) -> Result<T> {
    match entries.clone().find(|(known, _)| *known == name) {
        Some((_, entry)) => Ok(entry.clone().unwrap_or_default()),
        None if name.is_empty() => Ok(T::default()),
        None => bail!(
            "the kubeconfig has no {what} {name:?}{}",
            text::suggestion(name, entries.map(|(known, _)| known.as_str()))
        ),
    }
}

/// The context may name a cluster that the kubeconfig lacks, if `--server` stands in for that cluster.
fn cluster_of(all: &Kubeconfig, context: &Context, flags: &ConnectionFlags) -> Result<Cluster> {
    let name = flags.cluster.as_ref().unwrap_or(&context.cluster);
    let entries = all.clusters.iter().map(|entry| (&entry.name, &entry.cluster));
    let picked = pick("cluster", name, entries);
    if flags.cluster.is_none() && flags.server.is_some() {
        return Ok(picked.unwrap_or_default());
    }
    picked
}

/// The context may name a user that the kubeconfig lacks, if a flag gives the credential or none will be sent.
fn user_of(all: &Kubeconfig, context: &Context, flags: &ConnectionFlags, is_in_the_clear: bool) -> Result<AuthInfo> {
    let name = flags.user.as_ref().or(context.user.as_ref()).map_or("", String::as_str);
    let entries = all.auth_infos.iter().map(|entry| (&entry.name, &entry.auth_info));
    let picked = pick("user", name, entries);
    let has_credential = flags.token.is_some() || flags.client_certificate.is_some();
    if flags.user.is_none() && (has_credential || is_in_the_clear) {
        return Ok(picked.unwrap_or_default());
    }
    picked
}

fn from_kubeconfig(all: &Kubeconfig, name: &str, flags: &ConnectionFlags) -> Result<(Config, Option<Plugin>)> {
    let context: Context = pick(
        "context",
        name,
        all.contexts.iter().map(|entry| (&entry.name, &entry.context)),
    )?;
    let mut cluster = cluster_of(all, &context, flags)?;
    override_cluster(&mut cluster, name, flags)?;
    let is_in_the_clear = cluster
        .server
        .as_ref()
        .is_some_and(|server| server.starts_with("http://"));
    let mut user = user_of(all, &context, flags, is_in_the_clear)?;
    if is_in_the_clear {
        // Credentials never travel in the clear. Whom to act as is no credential, and dropping it would widen the rights.
        let AuthInfo {
            impersonate,
            impersonate_uid,
            impersonate_groups,
            impersonate_user_extra,
            ..
        } = user;
        user = AuthInfo {
            impersonate,
            impersonate_uid,
            impersonate_groups,
            impersonate_user_extra,
            ..AuthInfo::default()
        };
        override_user(
            &mut user,
            &ConnectionFlags {
                token: None,
                ..flags.clone()
            },
        )?;
    } else {
        override_user(&mut user, flags)?;
    }
    let url: http::Uri = cluster.server.as_deref().unwrap_or_default().parse()?;
    let authority = authority_of(&cluster)?;
    let proxy = cluster.proxy_url.clone().or_else(|| proxy::from_environment(&url));
    let has_own_credential = user.token.is_some()
        || user.token_file.is_some()
        || user.username.is_some()
        || user.client_certificate.is_some()
        || user.client_certificate_data.is_some();
    let exec = if has_own_credential { None } else { user.exec.clone() };
    let plugin = exec.map(|exec| Plugin {
        exec,
        cluster: told_to_plugin(&cluster, authority.as_deref()),
        kuberc: flags.kuberc.clone(),
        time_limit: flags.request_timeout,
    });

    let mut config = Config::new(url);
    config.default_namespace = context.namespace.unwrap_or_else(|| "default".into());
    config.root_cert = authority.as_deref().map(certificates_in).transpose()?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or(false);
    // Compressing costs both ends more than it saves on this machine's own network.
    config.disable_compression =
        cluster.disable_compression.unwrap_or(false) || proxy::is_loopback(&config.cluster_url);
    config.proxy_url = proxy
        .map(|url| with_scheme(&url, "http").parse())
        .transpose()
        .context("the proxy's URL is not valid")?;
    if let Some(url) = &config.proxy_url {
        Proxy::at(url)?;
    }
    config.tls_server_name = cluster.tls_server_name;
    config.auth_info = AuthInfo { exec: None, ..user };
    Ok((config, plugin))
}

/// The certificate authority, in PEM.
fn authority_of(cluster: &Cluster) -> Result<Option<Vec<u8>>> {
    match (&cluster.certificate_authority_data, &cluster.certificate_authority) {
        (Some(data), _) => BASE64_STANDARD
            .decode(data)
            .map(Some)
            .context("certificate-authority-data in the kubeconfig is not base64"),
        (None, Some(file)) => std::fs::read(file)
            .map(Some)
            .with_context(|| format!("cannot read the certificate authority {file}")),
        (None, None) => Ok(None),
    }
}

fn certificates_in(pem: &[u8]) -> Result<Vec<Vec<u8>>> {
    let all: Vec<Vec<u8>> = CertificateDer::pem_slice_iter(pem)
        .flatten()
        .map(|certificate| certificate.to_vec())
        .collect();
    ensure!(!all.is_empty(), "the certificate authority holds no certificate in PEM");
    Ok(all)
}

fn told_to_plugin(cluster: &Cluster, authority: Option<&[u8]>) -> Value {
    let extension = cluster
        .extensions
        .iter()
        .flatten()
        .find(|extension| extension.name == "client.authentication.k8s.io/exec");
    let told = json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": authority.map(|pem| BASE64_STANDARD.encode(pem)),
        "proxy-url": cluster.proxy_url,
        "config": extension.map(|extension| &extension.extension),
    });
    told.entries()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

fn with_scheme(url: &str, scheme: &str) -> String {
    if url.contains("://") {
        url.into()
    } else {
        format!("{scheme}://{url}")
    }
}

fn override_cluster(cluster: &mut Cluster, context: &str, flags: &ConnectionFlags) -> Result<()> {
    let server = match flags.server.as_ref().or(cluster.server.as_ref()) {
        Some(server) => with_scheme(server, "https"),
        None if context.is_empty() => bail!("the kubeconfig names no current cluster; choose one with --context"),
        None => bail!("the context {context:?} names no cluster with a server; choose another with --context"),
    };
    let is_valid = server.parse::<http::Uri>().is_ok_and(|url| {
        matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some_and(|host| !host.is_empty())
    });
    ensure!(is_valid, "the server's address is not an http or https URL");
    cluster.server = Some(server);
    if flags.certificate_authority.is_some() || flags.insecure_skip_tls_verify {
        cluster.certificate_authority = flags.certificate_authority.clone();
        cluster.certificate_authority_data = None;
        cluster.insecure_skip_tls_verify = Some(flags.insecure_skip_tls_verify);
    }
    // The kubeconfig's name is for the kubeconfig's server, so client-go drops it for another server.
    if flags.tls_server_name.is_some() || flags.server.is_some() {
        cluster.tls_server_name = flags.tls_server_name.clone();
    }
    Ok(())
}

fn override_user(user: &mut AuthInfo, flags: &ConnectionFlags) -> Result<()> {
    if let Some(token) = &flags.token {
        user.token = Some(token.as_str().into());
        user.token_file = None;
        user.exec = None;
        user.auth_provider = None;
    } else if let Some(file) = &user.token_file {
        let token = std::fs::read_to_string(file).with_context(|| format!("cannot read the token file {file}"))?;
        // `kube` follows a file that rotates, but only if it has no newline.
        user.token = (token.trim() != token).then(|| token.trim().into());
    }
    // `kube` would refresh the token and not save it, which can spoil the refresh token that kubectl has stored.
    if let Some(provider) = user.auth_provider.as_ref().filter(|provider| provider.name == "oidc") {
        let token = provider
            .config
            .get("id-token")
            .context("the kubeconfig holds no OIDC id-token; run any kubectl command to get one")?;
        user.token = Some(token.as_str().into());
        user.auth_provider = None;
    }
    if flags.client_certificate.is_some() {
        user.client_certificate = flags.client_certificate.clone();
        user.client_certificate_data = None;
    }
    if flags.client_key.is_some() {
        user.client_key = flags.client_key.clone();
        user.client_key_data = None;
    }
    user.impersonate = flags.as_user.clone().or(user.impersonate.take());
    user.impersonate_uid = flags.as_uid.clone().or(user.impersonate_uid.take());
    if !flags.as_groups.is_empty() {
        ensure!(user.impersonate.is_some(), "--as-group needs --as");
        user.impersonate_groups = Some(flags.as_groups.clone());
    }

    Ok(())
}
