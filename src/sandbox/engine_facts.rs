//! What a container engine says of itself and of its containers.

use std::collections::BTreeMap;

use serde_json::Value;

use super::container::run_of;
use crate::object::Json;

/// A run that began this many seconds ago may still be starting its first container.
const STARTING_SECONDS: i64 = 120;

/// Whether the output of `version` comes from Docker's client. That client may talk to podman all the same.
pub(crate) fn is_docker(version: &Value) -> bool {
    version["Client"].get("Context").is_some()
}

/// The processor that the engine runs on, such as `amd64`, from the output of `version`.
pub(crate) fn processor(version: &Value) -> &str {
    let side = version.get("Server").filter(|server| server.is_object());
    let side = side.unwrap_or(&version["Client"]);
    let from_pair = || side["OsArch"].text().rsplit('/').next().unwrap_or_default();
    side["Arch"].as_str().unwrap_or_else(from_pair)
}

/// Engines on Apple's processors emulate amd64. No other emulation is common.
pub(crate) fn may_run(engine: &str, image: &str) -> bool {
    engine == image || engine.is_empty() || image.is_empty() || (engine, image) == ("arm64", "amd64")
}

/// Whether an engine at this address runs on the user's own machine. A TCP port may be a tunnel to anywhere.
/// `podman machine` reaches its virtual machine as the user `core` or `root`, by SSH on loopback.
pub(crate) fn is_local(address: &str) -> bool {
    let starts = ["unix://", "npipe://", "ssh://core@127.0.0.1:", "ssh://root@127.0.0.1:"];
    starts.iter().any(|start| address.starts_with(start))
}

/// The containers of the runs that have died. A run lives for as long as its first container, which has its name.
pub(crate) fn abandoned<'a>(all: &[&'a str], running: &[&str], now_seconds: i64) -> Vec<&'a str> {
    let mut runs: BTreeMap<(&str, i64), Vec<&str>> = BTreeMap::new();
    for name in all {
        if let Some(run) = run_of(name) {
            runs.entry(run).or_default().push(name);
        }
    }
    runs.retain(|(run, began), names| {
        let may_be_starting = names == &[*run] && now_seconds - began < STARTING_SECONDS;
        !running.contains(run) && !may_be_starting
    });
    runs.into_values().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::table;
    use crate::testing::yaml;

    #[test]
    fn only_a_socket_or_podmans_own_machine_is_local() {
        let addresses = [
            "unix:///var/run/docker.sock",
            "ssh://core@127.0.0.1:51234/run/podman/podman.sock",
            "tcp://127.0.0.1:2375",
            "ssh://me@build.example",
            "",
        ];
        assert_eq!(addresses.map(is_local), [true, true, false, false, false]);
    }

    #[test]
    fn the_processor_is_the_servers() {
        table(
            |version: &&str| processor(&yaml(version)).to_owned(),
            [
                ("{Client: {Arch: arm64}, Server: {Arch: amd64}}", "amd64"),
                ("{Client: {OsArch: linux/arm64}}", "arm64"),
                (
                    "{Client: {OsArch: darwin/arm64}, Server: {OsArch: linux/amd64}}",
                    "amd64",
                ),
            ],
        );
    }

    #[test]
    fn only_the_containers_of_a_dead_run_are_removed() {
        let removed = |(all, running): &(&str, &str)| {
            let [all, running] = [all, running].map(|names| names.replace('@', "kubectl-drift-"));
            let [all, running] = [&all, &running].map(|names| Vec::from_iter(names.split(' ')));
            abandoned(&all, &running, 1000).join(" ").replace("kubectl-drift-", "@")
        };
        table(
            removed,
            [
                (("@999-ab @999-ab-etcd", "@999-ab"), ""),
                (("@999-ab @999-ab-etcd @999-cd", "@999-cd"), "@999-ab @999-ab-etcd"),
                (("@999-ab", ""), ""),
                (("@5-ab", ""), "@5-ab"),
                (("database", ""), ""),
            ],
        );
    }
}
