//! The HTTP client. `kube`'s own speaks only HTTP/1.1, and leaves Nagle's algorithm on, which stalls each new connection
//! for 40 ms.
//!
//! kube-client 5.3 has no setting for either, so its stack is rebuilt here.
//! <https://docs.rs/kube-client/5.3.0/kube_client/config/struct.Config.html>

use std::time::Duration;

use anyhow::Result;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use tower::{BoxError, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

use super::connector;
use super::failure::Failure;

/// How much the server may send ahead. A page must fit, or it would take several round trips.
const STREAM_WINDOW: u32 = 16 << 20;
const CONNECTION_WINDOW: u32 = 256 << 20;
/// All requests share one connection, so a connection that has died in silence must be noticed before the requests are
/// repeated.
const PING_AFTER: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) fn build(config: Config) -> Result<Client> {
    // Left to choose, rustls panics if any dependency has switched on a second provider.
    // https://docs.rs/rustls/0.23/rustls/crypto/struct.CryptoProvider.html#using-the-per-process-default-cryptoprovider
    // Unlike ring, this provider has the P-521 curve and RSA keys of 8,192 bits, which kubectl accepts.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let pool = hyper_util::client::legacy::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .http2_initial_stream_window_size(STREAM_WINDOW)
        .http2_initial_connection_window_size(CONNECTION_WINDOW)
        .http2_keep_alive_interval(PING_AFTER)
        .http2_keep_alive_timeout(PING_TIMEOUT)
        .build::<_, Body>(connector::build(&config)?);
    let credentials = config.auth_layer().map_err(|error| Failure::transport(&error))?;
    let headers = config
        .extra_headers_layer()
        .map_err(|error| Failure::transport(&error))?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(credentials)
        .layer(headers)
        .map_err(BoxError::from)
        .service(pool);
    Ok(Client::new(service, config.default_namespace))
}
