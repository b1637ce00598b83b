//! Chooses a proxy from the environment, and reads its URL, as Go does. `kube` reads `NO_PROXY` in another way, and refuses much of it.
//!
//! <https://pkg.go.dev/golang.org/x/net/http/httpproxy#Config>

use std::net::IpAddr;

use anyhow::{Result, bail};
use ipnet::IpNet;
use percent_encoding::percent_decode_str;

pub(super) struct Proxy {
    pub protocol: Protocol,
    /// The proxy's scheme, host and port.
    pub address: http::Uri,
    /// The user name and the password.
    pub login: Option<(String, String)>,
}

#[derive(Clone, Copy)]
pub(super) enum Protocol {
    Http,
    Https,
    Socks5,
}

impl Proxy {
    /// No error quotes the URL, which may hold a password.
    pub(super) fn at(url: &http::Uri) -> Result<Self> {
        let scheme = url.scheme_str().unwrap_or_default();
        let (protocol, usual_port) = match scheme {
            "http" => (Protocol::Http, 80),
            "https" => (Protocol::Https, 443),
            // With either scheme, Go leaves it to the proxy to look up the server's name.
            "socks5" | "socks5h" => (Protocol::Socks5, 1080),
            _ => bail!("the proxy's URL starts with {scheme}://, which is not supported; use http, https or socks5"),
        };
        let host = url.host().unwrap_or_default();
        let port = url.port_u16().unwrap_or(usual_port);
        Ok(Self {
            protocol,
            address: format!("{scheme}://{host}:{port}").parse()?,
            login: login_in(url),
        })
    }
}

fn login_in(url: &http::Uri) -> Option<(String, String)> {
    let (login, _) = url.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let [user, password] = [user, password].map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
    Some((user, password))
}

fn variable(name: &str) -> Option<String> {
    [name.to_owned(), name.to_lowercase()]
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|value| !value.is_empty())
}

fn host_of(url: &http::Uri) -> String {
    url.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase()
}

pub(super) fn is_loopback(url: &http::Uri) -> bool {
    let host = host_of(url);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

pub(super) fn from_environment(url: &http::Uri) -> Option<String> {
    let proxy = variable(if url.scheme_str() == Some("http") {
        "HTTP_PROXY"
    } else {
        "HTTPS_PROXY"
    })?;
    let is_direct = is_loopback(url) || is_exempt(url, &variable("NO_PROXY").unwrap_or_default());
    if is_direct { None } else { Some(proxy) }
}

fn is_exempt(url: &http::Uri, no_proxy: &str) -> bool {
    let port = url
        .port_u16()
        .unwrap_or(if url.scheme_str() == Some("http") { 80 } else { 443 });
    no_proxy
        .to_lowercase()
        .split(',')
        .any(|entry| covers(entry.trim(), &host_of(url), port))
}

fn covers(entry: &str, host: &str, port: u16) -> bool {
    if let Ok(network) = entry.parse::<IpNet>() {
        return host.parse::<IpAddr>().is_ok_and(|address| network.contains(&address));
    }
    let name = match entry.rsplit_once(':') {
        Some((name, wanted)) if entry.parse::<IpAddr>().is_err() && wanted.parse() == Ok(port) => {
            name.trim_matches(['[', ']'])
        }
        _ => entry,
    };
    if let Ok(address) = host.parse::<IpAddr>() {
        return entry == "*" || name.parse() == Ok(address);
    }
    match name.trim_start_matches('*') {
        "" => entry == "*",
        domain if domain.starts_with('.') => host.ends_with(domain),
        domain => host == domain || host.ends_with(&format!(".{domain}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxys_url_is_read_as_go_reads_it() {
        let read = |url: &&str| match Proxy::at(&url.parse().unwrap()) {
            Ok(proxy) => format!("{} {:?}", proxy.address, proxy.login),
            Err(error) => error.to_string(),
        };
        crate::testing::table(
            read,
            [
                ("socks5://proxy", "socks5://proxy:1080/ None"),
                ("socks5h://me@[::1]:9", r#"socks5h://[::1]:9/ Some(("me", ""))"#),
                (
                    "https://a%5Cb:p%40s:s+@x@proxy",
                    r#"https://proxy:443/ Some(("a\\b", "p@s:s+@x"))"#,
                ),
                (
                    "socks4://me:secret@proxy",
                    "the proxy's URL starts with socks4://, which is not supported; use http, https or socks5",
                ),
            ],
        );
    }

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (host, no_proxy, expected) in [
            ("api.corp.example", "corp.example", true),
            ("API.corp.example", "<local>,, Corp.Example ,", true),
            ("corp.example", ".corp.example", false),
            ("api.corp.example", "*.corp.example", true),
            ("mycorp.example", "corp.example,", false),
            ("corp.example:6443", "corp.example:6443", true),
            ("corp.example", "corp.example:6443", false),
            ("10.1.2.3", "10.0.0.0/8", true),
            ("10.1.2.3", "10.2.0.0/16,2.3", false),
            ("[fd00::1]", "fd00::/8", true),
            ("[fd00::1]", "[fd00::1]:443", true),
            ("10.1.2.3", "*", true),
        ] {
            assert_eq!(
                is_exempt(&format!("https://{host}").parse().unwrap(), no_proxy),
                expected,
                "{host} {no_proxy}"
            );
        }
    }
}
