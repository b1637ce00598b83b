//! Causes from a support bundle, as a folder and as an archive.

use crate::plugin;

const OBJECTS: &str = include_str!("../../docs/examples/operator-down.yaml");

#[test]
fn a_bundle_gives_the_last_error_of_the_operators_own_container() {
    let objects = OBJECTS.replace("reason: OOMKilled", "reason: Error");
    let pod = "kafka-operator-7c9d5-x2x9k";
    let layouts = [
        format!("namespaces/ops/pods/{pod}/manager/manager/logs/previous.log"),
        format!("cluster-resources/pods/logs/ops/{pod}/manager-previous.log"),
    ];
    for log in layouts {
        let plugin = plugin();
        let line = |error: &str| {
            format!(
                "{}level=error msg=\"{error}\"\n",
                "level=info msg=\"waiting\"\n".repeat(60_000)
            )
        };
        plugin.write("bundle/objects.yaml", &objects);
        plugin.write(
            &format!("bundle/{log}"),
            [b"\xff\n", line("no licence").as_bytes()].concat(),
        );
        plugin.write(&format!("bundle/{}", log.replace(pod, "other-pod")), line("unrelated"));
        let mut archive = tar::Builder::new(Vec::new());
        archive
            .append_dir_all("bundle", plugin.home.path().join("bundle"))
            .unwrap();
        plugin.write("bundle.tar", archive.into_inner().unwrap());
        for from in ["bundle", "bundle.tar"] {
            plugin
                .run(&format!("show --from {from} -o json"))
                .says("its last error was: no licence");
        }
    }
}
