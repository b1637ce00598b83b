//! From a resource's name to the operator's own verdict, and on to the repair.

use std::process::Command;

use harness::broker::operator::named;
use harness::broker::stage::{NAMESPACE, Stage};
use harness::plugin::Run;
use harness::{items, text};
use serde_json::{Value, json};

use crate::engine::{self, Service};
use crate::{Test, tests};

pub fn tests() -> Vec<Test> {
    tests![
        an_ignored_value_and_a_deleted_service_are_found_and_repaired,
        the_same_holds_with_the_docker_client,
        one_sandbox_serves_several_resources_and_copies_what_the_operator_reads,
        a_remote_engine_gets_placeholders_and_is_trusted_less,
    ]
}

const HEAP: &str = "spec.template.spec.containers[name=broker].env[name=JAVA_OPTS].value";

fn resource<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut all = items(&report["resources"]).iter();
    all.find(|resource| resource["name"] == name).unwrap()
}

/// `with_engine` sets the engine for a command.
fn find_and_repair(stage: &Stage, name: &str, with_engine: impl Fn(&mut Command) -> &mut Command) {
    let api = &stage.plane.api;
    let run = |arguments: &str| -> Run { stage.finish(with_engine(&mut stage.command(arguments))) };
    stage.edit(&stage.add_broker(name, "{}"), "{memory: 4Gi}");
    let service = named("v1", "Service", NAMESPACE, name);
    api.delete(&service, "Background");

    let (shown, writes) = stage.writes_during(|| run(&format!("show broker/{name} --sandbox --yes -o json")).exits(1));
    assert_eq!(writes, []);
    assert_eq!(
        shown.brief(),
        [
            format!("changed Deployment/{name} {HEAP}"),
            format!("missing Service/{name}")
        ]
    );
    let heap = &shown.findings()[0];
    assert_eq!(
        (&heap["desired"], &heap["from"]),
        (&json!("-server -Xmx3072m"), &json!(["spec.memory"]))
    );
    assert_eq!(shown.json()["resources"][0]["suspicions"], json!([]));
    assert_eq!(
        shown.json()["commands"],
        json!([format!(
            "kubectl drift fix broker/{name} -n shop --config config.yaml --sandbox"
        )])
    );
    shown
        .says(&stage.images.operator_by_digest)
        .says("real values, and stay in memory: shop/login");

    run(&format!("fix broker/{name} --sandbox --yes --wait 1s"))
        .exits(0)
        .says("The repair held")
        .says("1 in sync");
    let deployment = api.get(&named("apps/v1", "Deployment", NAMESPACE, name));
    assert_eq!(
        deployment["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"],
        "-server -Xmx3072m"
    );
    assert_eq!(api.get(&service)["spec"]["selector"], json!({"broker": name}));
}

fn an_ignored_value_and_a_deleted_service_are_found_and_repaired(stage: &Stage) {
    // Podman would pass this on to every container, and the operator exits if it has it.
    find_and_repair(stage, "orders", |command| {
        command
            .env("HTTPS_PROXY", "http://127.0.0.1:1")
            .env("NO_PROXY", "127.0.0.1")
    });
}

fn the_same_holds_with_the_docker_client(stage: &Stage) {
    let service = Service::start(stage);
    find_and_repair(stage, "returns", |command| {
        command
            .env("KUBECTL_DRIFT_ENGINE", "docker")
            .env("DOCKER_HOST", &service.address)
    });
}

fn one_sandbox_serves_several_resources_and_copies_what_the_operator_reads(stage: &Stage) {
    let mut defaults = named("v1", "ConfigMap", NAMESPACE, "broker-defaults");
    defaults["data"] = json!({"tier": "gold"});
    stage.plane.api.create("kubectl-create", &defaults);
    stage.edit(&stage.add_broker("healthy", "{}"), "{image: 'broker:4.2'}");
    stage.add_broker("waiting", "{waitsForPeer: true}");
    for name in ["left", "right"] {
        stage.edit(&stage.add_broker(name, "{}"), "{memory: 3Gi}");
    }
    let built = stage.run("twin brokers --yes").exits(0);
    assert_eq!(built.stderr.matches("starting the sandbox").count(), 1);
    stage.plugin.write("twin.yaml", &built.stdout);
    let shown = stage.run("show brokers --twin twin.yaml -o json").exits(1);
    stage.plane.api.delete(&defaults, "Background");

    assert_eq!(
        shown.brief(),
        ["left", "right"].map(|name| format!("changed Deployment/{name} {HEAP}"))
    );
    assert!(
        shown
            .findings()
            .iter()
            .all(|finding| finding["from"] == json!(["spec.memory"]))
    );
    let report = shown.json();
    assert_eq!(resource(&report, "healthy")["state"], "in-sync");
    let waiting = resource(&report, "waiting");
    assert_eq!(waiting["state"], "unverified");
    let note = text(&waiting["notes"][0]);
    assert!(
        note.contains("still waiting") && note.contains("phase is Starting") && note.contains("failed"),
        "{note}"
    );
}

fn a_remote_engine_gets_placeholders_and_is_trusted_less(stage: &Stage) {
    // With a placeholder for the Secret's `mode`, the operator picks another storage.
    stage.edit(&stage.add_broker("remote", "{}"), "{memory: 4Gi}");
    let mut command = stage.command("show broker/remote --sandbox --yes -o json");
    command.env(
        "KUBECTL_DRIFT_ENGINE",
        engine::script(stage, "unset CONTAINER_HOST; exec podman \"$@\""),
    );
    command.env("CONTAINER_HOST", "ssh://build.invalid/podman.sock");
    let shown = stage.finish(&mut command).exits(1).says("Secrets get placeholders");
    assert_eq!(shown.brief(), [format!("changed Deployment/remote {HEAP}")]);
    let report = shown.json();
    let [suspicion] = items(&report["resources"][0]["suspicions"]) else {
        panic!("{report}")
    };
    assert!(text(&suspicion["path"]).contains("STORAGE") && suspicion.to_string().contains("placeholders"));
}
