//! Secret values and escape sequences reach no output.

use harness::plugin::Run;
use harness::webhook::{Verdict, Webhook};
use harness::{text, with, yaml};
use serde_json::json;

use crate::shop::{self, container, container_patch};
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_copy_of_a_registrys_or_a_config_files_password_is_masked,
        a_planted_value_is_in_no_report_plan_or_event,
        a_planted_value_is_in_no_expression_error,
        a_planted_value_is_in_no_message_from_the_server,
        escape_sequences_stay_text_and_commands_are_safe_to_paste,
        credentials_are_in_no_connection_error,
    ]
}

const FORMATS: [&str; 5] = ["text", "diff", "json", "yaml", "name"];

/// `PLANTED`, plain and as the start of its base64.
fn assert_clean(run: Run) -> Run {
    run.leaks_nothing()
}

fn a_planted_value_is_in_no_report_plan_or_event(world: &World) {
    let deployment = shop::workload("Deployment", 0);
    let config = shop::config_map();
    let (site, [secret, child, _]) = world.family([
        &with(&shop::secret(), "stringData: {phrase: PLANTED-live-value}"),
        &deployment,
        &config,
    ]);
    world.set_spec(&site, "{phrase: PLANTED-from-the-spec, adminPassword: PLANTED-2}");
    world.api.patch(
        "operator",
        &site,
        "merge/status",
        &yaml("status: {conditions: [{type: Ready, status: 'False', message: 'tried PLANTED-live-value'}]}"),
    );
    let record = json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"old": "PLANTED-recorded"}}).to_string();
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": record, "copy": "PLANTED-live-value"});
    world.api.patch(
        "kubectl-edit",
        &secret,
        "merge",
        &json!({"metadata": {"annotations": annotations}, "stringData": {"spare": "PLANTED-3"}}),
    );
    world.edit(
        &child,
        &container_patch(
            "env: [{name: API_TOKEN, value: PLANTED-4}], args: [--password=PLANTED-5, 'pg://me:PLANTED-6@db']",
        ),
    );
    let wanted = with(&shop::secret(), "stringData: {phrase: '${spec.phrase}'}");
    let missing = with(&wanted, "{metadata: {name: second}, data: {raw: UExBTlRFRC03}}");
    let config = with(
        &config,
        "data: {copy: 'x ${spec.phrase}', login: '${spec.adminPassword}', app.ini: \"a=1\\npassword = PLANTED-8\\n\"}",
    );
    let new_config = with(&config, "metadata: {name: second}");
    world.want(&[
        &wanted,
        &missing,
        &container(&deployment, "workingDir: '${spec.adminPassword}'"),
        &config,
        &new_config,
    ]);
    for format in FORMATS {
        assert_clean(world.show(&format!("-v --verify -o {format}")).exits(1));
        assert_clean(world.fix(&format!("-v --dry-run -o {format}")).exits(1));
    }
    let findings = world.show("-o json").findings();
    assert!(
        findings
            .iter()
            .any(|finding| finding["path"] == "data.phrase" && finding["redacted"] == true)
    );
    world.show("-o diff").says("- phrase: '*** (before)'");
    assert_clean(world.fix("-v").exits(0));
    assert_clean(world.plugin.run("undo --list -v").exits(0));
    assert_clean(world.plugin.run("undo --yes -v").exits(0));
    assert!(
        !json!(world.api.list("v1", "Event", &world.namespace))
            .to_string()
            .contains("PLANTED")
    );
}

fn a_copy_of_a_registrys_or_a_config_files_password_is_masked(world: &World) {
    let login = [
        "create",
        "secret",
        "docker-registry",
        "pull",
        "--docker-username=me",
        "--docker-password=PLANTED1",
    ];
    world.kubectl(&login);
    let site = world.site("shop", "{}");
    world.child(
        &site,
        &harness::with(&shop::config_map(), "data: {redis.conf: requirepass PLANTED2}"),
    );
    let pulls = "spec: {template: {spec: {imagePullSecrets: [{name: pull}]}}}";
    let child = world.child(&site, &harness::with(&shop::workload("Deployment", 0), pulls));
    world.edit(
        &child,
        &shop::container_patch("env: [{name: A, value: PLANTED1}, {name: B, value: PLANTED2}]"),
    );
    world.plugin.run("show").exits(1).leaks_nothing();
    world.plugin.run("snapshot").exits(0).leaks_nothing();
}

fn a_planted_value_is_in_no_expression_error(world: &World) {
    world.family([&with(&shop::secret(), "stringData: {phrase: PLANTED-live-value}")]);
    let plain = "string(base64.decode(source.data.phrase))";
    for expression in [
        format!("int({plain})"),
        format!("{plain} + 1"),
        format!("source.data[{plain}]"),
        "source.data + 1".into(),
        "source.data".into(),
    ] {
        let template = with(&shop::config_map(), &format!("data: {{colour: 'a ${{{expression}}}'}}"));
        world.profile(json!({"read": {"source": {"apiVersion": "v1", "kind": "Secret", "name": "shop"}}, "children": [{"template": template}]}));
        assert_clean(world.show("-v -o json").exits(2).says("fails on Site"));
    }
}

fn a_planted_value_is_in_no_message_from_the_server(world: &World) {
    world.family([&with(&shop::secret(), "stringData: {phrase: PLANTED-live-value}")]);
    let wanted = with(&shop::secret(), "stringData: {phrase: PLANTED-wanted}");
    for patch in [
        "metadata: {labels: {a: PLANTED-wanted, b: 'PLANTED-wanted!'}}",
        "noSuchField: a",
    ] {
        world.want(&[&with(&wanted, patch)]);
        assert_clean(world.fix("-v --recreate").says("skipped"));
    }
    world.want(&[&wanted]);
    let _webhook = Webhook::start(&world.plane, &world.namespace, |request| {
        Verdict::Deny(format!(
            "PLANTED-wanted is weak: {} was {}",
            request["object"]["data"], request["oldObject"]["data"]
        ))
    });
    for format in FORMATS {
        assert_clean(world.fix(&format!("-v -o {format}")).exits(1).says("is weak"));
    }
}

fn escape_sequences_stay_text_and_commands_are_safe_to_paste(world: &World) {
    let noise = "\u{1b}[2J\u{9b}31m\u{7}\r\u{202e}";
    let mut site = world.place(yaml(
        "{apiVersion: example.com/v1, kind: Site, metadata: {name: shop, uid: odd-site}, spec: {}}",
    ));
    site["status"] = json!({"conditions": [{"type": "Ready", "status": "False", "message": noise}]});
    let mut config = world.owned(&site, &shop::config_map());
    config["data"] = json!({"colour": format!("a{noise}\nb"), format!("k{noise}"): "v"});
    config["metadata"]["labels"] = json!({"l": noise});
    let fields =
        json!({"f:data": {"f:colour": {}, format!("f:k{noise}"): {}}, "f:metadata": {"f:labels": {"f:l": {}}}});
    config["metadata"]["managedFields"] =
        json!([{"manager": format!("kubectl{noise}"), "operation": "Update", "fieldsV1": fields}]);
    site["metadata"]["name"] = json!("a b;$(touch x)'");
    world.plugin.write("saved.json", json!([site, config]).to_string());
    world.profile(json!({"manager": "operator", "children": [{"template": shop::config_map()}]}));
    for format in FORMATS {
        let output = world.show(&format!("--from saved.json -v -o {format}")).exits(1).all();
        assert!(
            !output.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
            "{output:?}"
        );
    }
    let report = world.show("--from saved.json -o json").json();
    assert_eq!(report["resources"][0]["findings"][0]["live"], config["data"]["colour"]);
    assert_eq!(
        yaml(&world.show("--from saved.json -o yaml").stdout)["resources"],
        report["resources"]
    );
    let script = format!("kubectl() {{ printf '%s' \"$3\"; }}; {}", text(&report["commands"][0]));
    let pasted = std::process::Command::new("sh")
        .args(["-c", &script])
        .current_dir(world.plugin.home.path())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&pasted.stdout), "site/a b;$(touch x)'");
}

fn credentials_are_in_no_connection_error(world: &World) {
    let config = world.plane.kubeconfig(&world.api.url, &world.namespace, None);
    let exec = |script: &str| json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": ["-c", script]}});
    for (user, message) in [
        (json!({"token": "PLANTED"}), "did not accept the credentials"),
        (json!({"token": ["PLANTED"]}), "is not a kubeconfig"),
        (exec("echo PLANTED; exit 3"), "the credential plugin /bin/sh failed"),
        (exec("echo PLANTED"), "printed no valid ExecCredential"),
    ] {
        let mut config = config.clone();
        config["users"][0]["user"] = user;
        world.plugin.set_kubeconfig(&config);
        assert_clean(world.plugin.run("show -v").exits(2).says(message));
    }
    world
        .plugin
        .write(".kube/config", "users:\n- user:\n    token: PLANTED\n  : [PLANTED\n");
    assert_clean(world.plugin.run("show -v").exits(2).says("config:"));
}
