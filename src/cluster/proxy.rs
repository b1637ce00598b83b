//! Chooses a proxy from the environment as Go does. `kube` reads `NO_PROXY` in another way, and refuses much of it.
//!
//! <https://pkg.go.dev/golang.org/x/net/http/httpproxy#Config>

use std::net::IpAddr;

use ipnet::IpNet;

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
