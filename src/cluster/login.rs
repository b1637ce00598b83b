//! Keeps a client whose credentials are current.

use anyhow::Result;
use base64::prelude::*;
use jiff::Timestamp;
use kube::{Client, Config};
use parking_lot::Mutex;

use super::client;
use super::failure::Failure;
use super::plugin::Plugin;
use super::terminal::Terminal;

pub(super) struct Login {
    config: Config,
    plugin: Option<Plugin>,
    terminal: &'static dyn Terminal,
    current: Mutex<Current>,
}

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
}

/// A new client has new connections, which a new certificate needs.
fn log_in(config: &Config, plugin: Option<&Plugin>, terminal: &dyn Terminal, number: usize) -> Result<Current> {
    let mut config = config.clone();
    let mut expires = None;
    if let Some(plugin) = plugin {
        let credential = plugin.run(terminal)?;
        let user = &mut config.auth_info;
        user.token = credential.token.map(Into::into);
        user.client_certificate_data = credential
            .client_certificate_data
            .map(|pem| BASE64_STANDARD.encode(pem));
        user.client_key_data = credential.client_key_data.map(|pem| BASE64_STANDARD.encode(pem).into());
        expires = credential.expiration_timestamp;
    }
    let client = client::build(config).map_err(|error| Failure::transport(&error))?;
    Ok(Current {
        client,
        number,
        expires,
        may_renew: number == 0,
        has_failed: false,
    })
}

impl Login {
    pub(crate) fn new(config: Config, plugin: Option<Plugin>, terminal: &'static dyn Terminal) -> Result<Self> {
        Ok(Self {
            current: Mutex::new(log_in(&config, plugin.as_ref(), terminal, 0)?),
            config,
            plugin,
            terminal,
        })
    }

    pub(crate) fn current(&self) -> Result<Current, Failure> {
        let mut current = self.current.lock();
        if current.expires.is_some_and(|expires| expires <= Timestamp::now()) {
            let renewed = log_in(&self.config, self.plugin.as_ref(), self.terminal, current.number + 1);
            // A plugin that has failed once is not run again for each request.
            current.expires = None;
            current.may_renew = false;
            current.has_failed = true;
            current.number += 1;
            *current = renewed.map_err(|error| Failure::local(format!("{error:#}")))?;
        }
        Ok(current.clone())
    }

    /// Notes how the server took a credential. Returns whether the request should be sent again with a new one.
    pub(crate) fn should_retry(&self, used: &Current, status: http::StatusCode) -> bool {
        let mut current = self.current.lock();
        let is_refused = status == http::StatusCode::UNAUTHORIZED && self.plugin.is_some();
        if used.number != current.number {
            return is_refused;
        }
        if is_refused && current.may_renew {
            current.expires = Some(Timestamp::MIN);
        }
        current.may_renew |= !is_refused && !current.has_failed;
        is_refused && current.may_renew
    }
}
