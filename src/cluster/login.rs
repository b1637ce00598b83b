//! Keeps a client whose credentials are current.

use std::sync::Arc;

use anyhow::Result;
use base64::prelude::*;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use jiff::Timestamp;
use kube::{Client, Config};
use parking_lot::Mutex;

use super::client;
use super::failure::Failure;
use super::plugin::Plugin;
use super::terminal::Terminal;

pub(super) struct Login {
    issuer: Option<Arc<Issuer>>,
    current: Mutex<Current>,
}

/// Makes clients with the credentials that a plugin gives.
struct Issuer {
    config: Config,
    plugin: Plugin,
    terminal: &'static dyn Terminal,
}

/// One run of the plugin, which all requests wait for. A lock in its place would stall every request whenever the
/// request that held the lock was not being polled.
type Renewal = Shared<BoxFuture<'static, Result<Current, Failure>>>;

#[derive(Clone)]
pub(super) struct Current {
    pub client: Client,
    /// How many credentials came before this one.
    number: usize,
    expires: Option<Timestamp>,
    /// Whether a refusal is a reason to run the plugin again. False for a renewed credential that the server has never
    /// accepted.
    may_renew: bool,
    /// Whether the plugin has failed to renew this credential. It is then not run again.
    has_failed: bool,
    /// The run of the plugin that will replace this credential, once that run has begun.
    renewal: Option<Renewal>,
}

impl Current {
    fn new(config: Config, number: usize, expires: Option<Timestamp>) -> Result<Self> {
        Ok(Self {
            client: client::build(config)?,
            number,
            expires,
            may_renew: number == 0,
            has_failed: false,
            renewal: None,
        })
    }

    /// Keeps the credential after the plugin has failed, so that the plugin is not run again for each request.
    fn stop_renewing(&mut self) {
        self.number += 1;
        self.expires = None;
        self.may_renew = false;
        self.has_failed = true;
        self.renewal = None;
    }
}

impl Issuer {
    /// A new client has new connections, which a new certificate needs.
    async fn log_in(&self, number: usize) -> Result<Current> {
        let credential = self.plugin.run(self.terminal).await?;
        let mut config = self.config.clone();
        let user = &mut config.auth_info;
        user.token = credential.token.map(Into::into);
        user.client_certificate_data = credential
            .client_certificate_data
            .map(|pem| BASE64_STANDARD.encode(pem));
        user.client_key_data = credential.client_key_data.map(|pem| BASE64_STANDARD.encode(pem).into());
        Current::new(config, number, credential.expiration_timestamp)
    }

    async fn renew(self: Arc<Self>, number: usize) -> Result<Current, Failure> {
        let renewed = self.log_in(number).await;
        renewed.map_err(|error| Failure::local(format!("{error:#}")))
    }
}

impl Login {
    /// Logs in with the credentials that `config` holds.
    pub(super) fn new(config: Config) -> Result<Self> {
        Ok(Self {
            issuer: None,
            current: Mutex::new(Current::new(config, 0, None)?),
        })
    }

    pub(super) async fn with_plugin(config: Config, plugin: Plugin, terminal: &'static dyn Terminal) -> Result<Self> {
        let issuer = Issuer {
            config,
            plugin,
            terminal,
        };
        Ok(Self {
            current: Mutex::new(issuer.log_in(0).await?),
            issuer: Some(Arc::new(issuer)),
        })
    }

    pub(super) async fn current(&self) -> Result<Current, Failure> {
        let old = self.renew_if_expired();
        let Some(renewal) = old.renewal else {
            return Ok(old);
        };
        let renewed = renewal.await;
        let mut current = self.current.lock();
        // The first request to get here stores the outcome.
        if current.number == old.number {
            match &renewed {
                Ok(new) => *current = new.clone(),
                Err(_) => current.stop_renewing(),
            }
        }
        renewed
    }

    /// Returns the stored credential, with its renewal if it has expired.
    fn renew_if_expired(&self) -> Current {
        let mut current = self.current.lock();
        let has_expired = current.expires.is_some_and(|expires| expires <= Timestamp::now());
        if has_expired
            && current.renewal.is_none()
            && let Some(issuer) = &self.issuer
        {
            current.renewal = Some(issuer.clone().renew(current.number + 1).boxed().shared());
        }
        current.clone()
    }

    /// Notes how the server took a credential. Returns whether the request should be sent again with a new one.
    pub(super) fn should_retry(&self, used: &Current, status: http::StatusCode) -> bool {
        let mut current = self.current.lock();
        let is_refused = status == http::StatusCode::UNAUTHORIZED && self.issuer.is_some();
        if used.number != current.number || current.renewal.is_some() {
            return is_refused;
        }
        if is_refused && current.may_renew {
            current.expires = Some(Timestamp::MIN);
        }
        current.may_renew |= !is_refused && !current.has_failed;
        is_refused && current.may_renew
    }
}
