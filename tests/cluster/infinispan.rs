//! Infinispan: a missing status, an outdated CRD, and children that only the operator can make.

use harness::control_plane::ControlPlane;
use harness::webhook::{Verdict, Webhook};
use harness::{schemaless_crd, with, yaml};
use serde_json::{Value, json};

use crate::world::World;

pub fn crds() -> Vec<Value> {
    vec![schemaless_crd("infinispan.org/v1", "Infinispan")]
}

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_missing_status_field_is_opt_in_and_is_written_past_a_dead_webhook,
        an_outdated_crd_is_reported_and_never_papered_over,
        a_missing_child_is_nudged_for_and_an_edited_one_is_written,
        it_is_held_while_scaling_and_unobserved_before_an_upgrade,
    ]
}

const FIX: &str = "fix infinispan --yes --wait 0s";

fn resource(world: &World) -> Value {
    let spec =
        "{replicas: 1, version: 15.2.1, container: {memory: 1Gi}, service: {container: {ephemeralStorage: true}}}";
    world.api.create("kubectl-create", &world.place(json!({"apiVersion": "infinispan.org/v1", "kind": "Infinispan", "metadata": {"name": "grid"}, "spec": yaml(spec)})))
}

/// The resource, its Service and its StatefulSet, with the other children, as far as the profile looks at them.
fn create(world: &World) -> [Value; 3] {
    let grid = resource(world);
    let status = "{replicas: 1, conditions: [{type: WellFormed, status: 'True'}], operand: {image: 'server:15', version: 15.2.1, phase: Running}}";
    world.set_status("infinispan-operator", &grid, status);
    let child = |kind: &str, name: &str, rest: &str| {
        let head = json!({"apiVersion": if kind == "StatefulSet" { "apps/v1" } else { "v1" }, "kind": kind, "metadata": {"name": name}});
        let object = world.owned(&grid, &with(&head, rest));
        world.api.create("infinispan-operator", &object);
        object
    };
    let labels = |app: &str| format!("{{app: infinispan-{app}, clusterName: grid, infinispan_cr: grid}}");
    let service = |suffix: &str, spec: &str| {
        let rest = format!(
            "{{metadata: {{labels: {}}}, spec: {{selector: {{app: infinispan-pod, clusterName: grid}}, {spec}}}}}",
            labels(&format!("service{suffix}"))
        );
        child("Service", &format!("grid{suffix}"), &rest)
    };
    service(
        "-ping",
        "clusterIP: None, publishNotReadyAddresses: true, ports: [{name: ping, port: 8888}]",
    );
    service(
        "-admin",
        "clusterIP: None, ports: [{name: infinispan-adm, port: 11223}]",
    );
    child("ConfigMap", "grid-configuration", "data: {log4j.xml: '<a/>'}");
    for name in ["infinispan-security", "generated-operator-secret", "generated-secret"] {
        child("Secret", &format!("grid-{name}"), "stringData: {password: generated}");
    }
    let container = "{name: infinispan, image: 'server:15', resources: {limits: {memory: 1Gi}, requests: {memory: 1Gi}}, \
        env: [{name: MANAGED_ENV, value: 'TRUE'}, {name: CONFIG_HASH, value: abc}], ports: [{name: infinispan-adm, containerPort: 11223}, \
        {name: ping, containerPort: 8888}, {name: infinispan, containerPort: 11222}]}";
    let pod = labels("pod");
    let set = child(
        "StatefulSet",
        "grid",
        &format!(
            "spec: {{selector: {{matchLabels: {pod}}}, template: {{metadata: {{labels: {pod}}}, spec: {{containers: [{container}]}}}}}}"
        ),
    );
    [
        grid.clone(),
        service("", "ports: [{name: infinispan, port: 11222}]"),
        set,
    ]
}

fn a_missing_status_field_is_opt_in_and_is_written_past_a_dead_webhook(world: &World) {
    let [grid, ..] = create(world);
    world
        .plugin
        .run("show infinispan")
        .exits(0)
        .says("in sync")
        .says("--profile infinispan-status also checks");
    let _webhook = Webhook::start(&world.plane, &world.namespace, |request| {
        if request["object"]["kind"] == "Infinispan" {
            Verdict::Deny("down".into())
        } else {
            Verdict::Patch(Vec::new())
        }
    });
    let show = || world.plugin.run("show infinispan --profile infinispan-status -o json");
    assert_eq!(
        show().exits(1).brief(),
        ["status Infinispan/grid status.security.endpointSecretName"]
    );
    let before = world.api.get(&grid);
    world.plugin.run(&format!("{FIX} --profile infinispan-status")).exits(0);
    let after = world.api.get(&grid);
    assert_eq!(
        after["status"],
        with(
            &before["status"],
            "security: {endpointSecretName: grid-generated-secret}"
        )
    );
    assert!(after["metadata"]["generation"] == 1 && !after.to_string().contains("kubectl-drift"));
    world.plugin.run("undo --yes").exits(0);
    assert_eq!(world.at(&grid, "/status"), before["status"]);
}

fn an_outdated_crd_is_reported_and_never_papered_over(_: &World) {
    let with_status = |status: &str| {
        let mut crd = crds().remove(0);
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = json!({"status": yaml(status)});
        crd
    };
    let old = with_status(
        "{type: object, required: [security], properties: {security: {type: object, properties: {endpointSecretName: {type: string}}}}}",
    );
    let world = World::new(&std::sync::Arc::new(ControlPlane::without_controllers(&[old]).unwrap()));
    let grid = resource(&world);
    for profiles in [
        "",
        "--profile infinispan-status",
        "--no-builtin-profiles --profile infinispan-status",
    ] {
        let run = world
            .plugin
            .run(&format!("{FIX} {profiles} -o json"))
            .exits(1)
            .says("update the CRD");
        assert_eq!(run.brief(), ["schema Infinispan/grid status.security"]);
    }
    let status_with = |schema: &str| {
        world.api.install_crd(&with_status(schema));
        world.plugin.run(&format!("{FIX} --profile infinispan-status -o json"))
    };
    assert_eq!(
        status_with("{type: object}").exits(1).brief(),
        ["schema Infinispan/grid status.security"]
    );
    let requires = "{type: object, required: [phase], x-kubernetes-preserve-unknown-fields: true}";
    assert_eq!(
        status_with(requires)
            .exits(1)
            .says("refuses every status that lacks it")
            .brief(),
        ["schema Infinispan/grid status.phase"]
    );
    assert!(world.writes().is_empty());
    harness::until("the updated CRD to be served", || {
        status_with("{type: object, x-kubernetes-preserve-unknown-fields: true}").status == Some(0)
    });
    assert_eq!(
        world.at(&grid, "/status/security/endpointSecretName"),
        "grid-generated-secret"
    );
}

fn a_missing_child_is_nudged_for_and_an_edited_one_is_written(world: &World) {
    let [grid, service, set] = create(world);
    let made = world.at(&set, "/spec");
    world.api.delete(&service, "Background");
    world.edit(&set, "spec: {template: {spec: {containers: [{name: infinispan, image: 'server:16', env: [{name: TRACE, value: a}]}]}}}");
    world
        .plugin
        .run("fix infinispan --yes --wait 1s")
        .exits(1)
        .says("the operator did not react within 1s");
    assert_eq!((world.at(&set, "/spec"), world.api.find(&service)), (made, None));
    let again = service.clone();
    let _operator = world.on_nudge(&grid, move |api| drop(api.try_create("infinispan-operator", &again)));
    world
        .plugin
        .run("fix infinispan --yes --wait 3s")
        .exits(0)
        .says("the operator reacted");
    assert!(
        !world.api.get(&grid).to_string().contains("kubectl-drift")
            && !world.writes().contains(&"create services".to_owned())
    );
}

fn it_is_held_while_scaling_and_unobserved_before_an_upgrade(world: &World) {
    let [grid, ..] = create(world);
    for (spec, status, said) in [
        ("replicas: 3", 0, "being scaled"),
        ("replicas: 0", 0, "shut down"),
        (
            "{replicas: 1, version: 16.0.5}",
            1,
            "an upgrade that the operator has not begun",
        ),
    ] {
        world.set_spec(&grid, spec);
        world.plugin.run(FIX).exits(status).says(said);
    }
    world.set_status(
        "infinispan-operator",
        &grid,
        "conditions: [{type: Upgrade, status: 'True'}]",
    );
    world
        .plugin
        .run(&format!("{FIX} --nudge"))
        .exits(1)
        .says("condition Upgrade is True");
    assert!(world.writes().is_empty());
}
