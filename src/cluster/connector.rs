//! Opens connections to the server: TCP, then the proxy if there is one, then TLS.

use anyhow::{Context, Result};
use base64::prelude::*;
use http::{HeaderValue, Uri};
use hyper_rustls::builderstates::WantsProtocols1;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use kube::Config;
use kube::client::ConfigExt;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use super::failure::Failure;
use super::proxy::{Protocol, Proxy};

/// Opens a stream that leads to the server. The stream has TLS of its own if it passes through an `https://` proxy.
pub(super) type Route = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

pub(super) fn build(config: &Config) -> Result<HttpsConnector<Route>> {
    let route = route(config)?;
    let tls = tls(config)?.enable_http1();
    // client-go's switch, for a middlebox that offers HTTP/2 and gets it wrong.
    if std::env::var_os("DISABLE_HTTP2").is_some_and(|value| !value.is_empty()) {
        return Ok(tls.wrap_connector(route));
    }
    Ok(tls.enable_http2().wrap_connector(route))
}

fn route(config: &Config) -> Result<Route> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let direct = Route::new(tcp.clone().map_response(MaybeHttpsStream::Http).map_err(BoxError::from));
    let Some(url) = &config.proxy_url else {
        return Ok(direct);
    };
    let proxy = Proxy::at(url)?;
    match proxy.protocol {
        Protocol::Http => tunnel(proxy, direct),
        // As in client-go, the proxy's certificate is checked with the cluster's settings.
        Protocol::Https => tunnel(proxy, Route::new(tls(config)?.enable_http1().wrap_connector(tcp))),
        Protocol::Socks5 => Ok(socks(proxy, direct)),
    }
}

fn tunnel(proxy: Proxy, to_proxy: Route) -> Result<Route> {
    let mut tunnel = Tunnel::new(proxy.address, to_proxy);
    if let Some((user, password)) = proxy.login {
        let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
        tunnel = tunnel.with_auth(HeaderValue::try_from(format!("Basic {encoded}"))?);
    }
    Ok(Route::new(tunnel.map_err(BoxError::from)))
}

fn socks(proxy: Proxy, to_proxy: Route) -> Route {
    let mut socks = SocksV5::new(proxy.address, to_proxy);
    if let Some((user, password)) = proxy.login {
        socks = socks.with_auth(user, password);
    }
    Route::new(socks.map_err(BoxError::from))
}

fn tls(config: &Config) -> Result<HttpsConnectorBuilder<WantsProtocols1>> {
    let settings = config
        .rustls_client_config()
        .map_err(|error| Failure::transport(&error))?;
    let tls = HttpsConnectorBuilder::new().with_tls_config(settings).https_or_http();
    let Some(name) = &config.tls_server_name else {
        return Ok(tls);
    };
    let parsed = name.clone().try_into();
    let parsed = parsed.with_context(|| format!("the TLS server name {name:?} is not valid"))?;
    Ok(tls.with_server_name_resolver(FixedServerNameResolver::new(parsed)))
}
