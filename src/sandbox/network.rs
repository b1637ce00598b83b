//! The sandbox's network, from the kernel's tables as the holder prints them.

use std::collections::BTreeSet;

/// The counters that rise when there is no route, when nothing answers a name look-up, and when a port is closed.
const FAILURES: [(&str, &str); 3] = [("Ip:", "OutNoRoutes"), ("Udp:", "NoPorts"), ("Tcp:", "AttemptFails")];

/// The state `LISTEN` in `/proc/net/tcp`.
const LISTENING: &str = "0A";

#[derive(Debug)]
pub(crate) struct Network {
    /// Whether the tables could be read, and have no route that leaves loopback.
    pub is_isolated: bool,
    /// How many connections and name look-ups have failed so far.
    pub failures: u64,
    pub listening: BTreeSet<u16>,
}

impl Network {
    /// Each table follows a line `# NAME`.
    pub(crate) fn parse(text: &str) -> Self {
        let routes = table(text, "route");
        let has_route = routes.iter().skip(1).any(|route| route.first() != Some(&"lo"));
        let has_ipv6_route = table(text, "ipv6_route")
            .iter()
            .any(|route| route.last() != Some(&"lo"));
        let counters = table(text, "snmp");
        let sockets = [table(text, "tcp"), table(text, "tcp6")].concat();
        Self {
            is_isolated: !counters.is_empty() && !has_route && !has_ipv6_route,
            failures: FAILURES
                .iter()
                .filter_map(|(protocol, name)| counter(&counters, protocol, name))
                .sum(),
            listening: sockets.iter().filter_map(|socket| listening_port(socket)).collect(),
        }
    }
}

fn table<'a>(text: &'a str, name: &str) -> Vec<Vec<&'a str>> {
    let title = format!("# {name}");
    let lines = text.lines().skip_while(|line| *line != title).skip(1);
    lines
        .take_while(|line| !line.starts_with("# "))
        .map(|line| line.split_whitespace().collect())
        .collect()
}

/// Each protocol has a row of names, and then a row of numbers.
fn counter(rows: &[Vec<&str>], protocol: &str, name: &str) -> Option<u64> {
    let mut own = rows.iter().filter(|row| row.first() == Some(&protocol));
    let column = own.next()?.iter().position(|other| *other == name)?;
    own.next()?.get(column)?.parse().ok()
}

fn listening_port(socket: &[&str]) -> Option<u16> {
    match socket {
        [_, address, _, LISTENING, ..] => u16::from_str_radix(address.rsplit(':').next()?, 16).ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUIET: &str = "# route\nIface Destination\n# ipv6_route\n00 00 lo\n# snmp\nIp: Forwarding OutNoRoutes\nIp: 2 3\n\
        Udp: NoPorts\nUdp: 4\n# tcp\nsl local rem st\n0: 0100007F:24E3 00000000:0000 0A 0\n1: 0100007F:8000 0100007F:24E3 01 0\n";

    #[test]
    fn failures_and_listeners_are_counted() {
        let network = Network::parse(QUIET);
        assert_eq!((network.failures, Vec::from_iter(network.listening)), (7, vec![9443]));
    }

    #[test]
    fn any_route_and_any_doubt_is_no_isolation() {
        let tables = [
            QUIET.to_owned(),
            QUIET.replace("Destination\n", "Destination\neth0 00000000\n"),
            QUIET.replace("00 lo", "00 eth0"),
            String::new(),
        ];
        assert_eq!(
            tables.map(|text| Network::parse(&text).is_isolated),
            [true, false, false, false]
        );
    }
}
