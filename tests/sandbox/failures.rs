//! Each failure says what to do.

use harness::broker::images::operator_image;
use harness::broker::operator::named;
use harness::broker::stage::{NAMESPACE, Stage};
use harness::plugin::Run;
use harness::{until, with};
use serde_json::{Value, json};

use crate::{Test, engine, tests};

pub fn tests() -> Vec<Test> {
    tests![
        a_missing_or_stopped_engine_is_named,
        an_image_that_cannot_run_is_named,
        there_must_be_one_operator_that_the_user_may_read,
        an_operator_that_exits_or_builds_nothing_shows_its_log,
    ]
}

const SHOW: &str = "show brokers --sandbox --yes";

fn operator() -> Value {
    named("apps/v1", "Deployment", "operators", "broker-operator")
}

/// Runs a command while one field of the operator's container has another value.
fn with_container(stage: &Stage, field: &str, value: &str, run: impl FnOnce() -> Run) -> Run {
    let api = &stage.plane.api;
    let path = format!("/spec/template/spec/containers/0/{field}");
    let set = |value: &Value| {
        api.patch(
            "olm",
            &operator(),
            "json",
            &json!([{"op": "replace", "path": path, "value": value}]),
        )
    };
    let usual = api.get(&operator()).pointer(&path).unwrap().clone();
    set(&value.into());
    let result = run();
    set(&usual);
    result
}

fn a_missing_or_stopped_engine_is_named(stage: &Stage) {
    let run = |name: &str, value: &str| {
        let mut command = stage.command(SHOW);
        stage
            .finish(command.env_remove("KUBECTL_DRIFT_ENGINE").env(name, value))
            .exits(2)
    };
    run("PATH", "/nowhere")
        .says("neither docker nor podman")
        .says("twin --on");
    run("KUBECTL_DRIFT_ENGINE", "nerdctl-absent").says("nerdctl-absent, which was not found");
    let mut command = stage.command(SHOW);
    command
        .env("KUBECTL_DRIFT_ENGINE", "docker")
        .env("DOCKER_HOST", "unix:///nowhere/docker.sock");
    stage
        .finish(&mut command)
        .exits(2)
        .says("docker is not running")
        .says("/nowhere/docker.sock");
}

fn an_image_that_cannot_run_is_named(stage: &Stage) {
    stage.add_broker("images", "{}");
    let no_registry = engine::script(
        stage,
        "[ \"$1\" != pull ] || { echo unauthorized >&2; exit 1; }; exec podman \"$@\"",
    );
    let pull = || stage.finish(stage.command(SHOW).env("KUBECTL_DRIFT_ENGINE", &no_registry));
    let absent = with_container(stage, "image", "localhost/absent:2", pull).exits(2);
    absent
        .says("cannot pull localhost/absent:2: unauthorized")
        .says("login");
    let mut images = stage.images.plane.clone();
    images["etcd"] = images["helper"].clone();
    let config = json!({"apiVersion": "kubectl-drift/v1", "kind": "Config", "sandbox": {"images": images}});
    let usual = std::fs::read(stage.plugin.home.path().join("config.yaml")).unwrap();
    stage.plugin.write("config.yaml", config.to_string());
    let wrong = stage.run(SHOW);
    stage.plugin.write("config.yaml", usual);
    wrong.exits(2).says("the sandbox's etcd exited").says("sandbox.images");
    let foreign = operator_image("foreign", &["--arch", "s390x"]);
    with_container(stage, "image", &foreign, || stage.run(SHOW))
        .exits(2)
        .says("another processor (s390x)");
}

fn there_must_be_one_operator_that_the_user_may_read(stage: &Stage) {
    let api = &stage.plane.api;
    stage.add_broker("shared", "{}");
    let labels = "{app: second}";
    let mut second = named("apps/v1", "Deployment", "operators", "broker-operator-next");
    second["spec"] = with(
        &api.get(&operator())["spec"],
        &format!("{{selector: {{matchLabels: {labels}}}, template: {{metadata: {{labels: {labels}}}}}}}"),
    );
    api.create("helm", &second);
    let has_pod = || {
        api.list("v1", "Pod", "operators")
            .iter()
            .any(|pod| pod["metadata"]["labels"]["app"] == "second")
    };
    until("the second operator's pod", has_pod);
    let two = stage.run(SHOW);
    api.delete(&second, "Background");
    two.exits(2).says("more than one operator").says("broker-operator-next");

    api.create_namespace("unwatched");
    let mut stray = named("brokers.example.com/v1", "Broker", "unwatched", "stray");
    stray["spec"] = json!({"replicas": 1});
    api.create("kubectl-create", &stray);
    stage
        .run(&format!("{SHOW} -n unwatched"))
        .exits(2)
        .says("no operator was found for Broker unwatched/stray");

    let rule = json!({"apiGroups": ["", "apps", "brokers.example.com"], "resources": ["*"], "verbs": ["get", "list"]});
    let mut role = named("rbac.authorization.k8s.io/v1", "Role", NAMESPACE, "viewer");
    let mut binding = with(
        &role,
        "{kind: RoleBinding, roleRef: {kind: Role, name: viewer}, subjects: [{kind: User, name: viewer}]}",
    );
    role["rules"] = json!([rule]);
    binding["roleRef"]["apiGroup"] = "rbac.authorization.k8s.io".into();
    for object in [role, binding] {
        api.create("test", &object);
    }
    let kubeconfig = stage.plane.kubeconfig(&api.url, NAMESPACE, Some(("viewer", "viewers")));
    stage.plugin.write("viewer.json", kubeconfig.to_string());
    let refused = stage.run(&format!("{SHOW} --kubeconfig viewer.json")).exits(2);
    refused
        .says("needs to read RBAC roles and bindings")
        .says("ask for the right");
}

fn an_operator_that_exits_or_builds_nothing_shows_its_log(stage: &Stage) {
    stage.add_broker("unserved", "{}");
    let broken = with_container(stage, "args/0", "broken", || stage.run(SHOW)).exits(2);
    broken
        .says("broker-operator exited in the sandbox with status 1")
        .says("the licence server cannot be reached");
    let idle = with_container(stage, "args/0", "idle", || stage.run(&format!("{SHOW} --timeout 20s"))).exits(2);
    idle.says("built nothing").says("Its log ends: logged in to the cloud");
}
