//! Unobserved specs, stale conditions, `--release-status` and `--nudge`.

use std::sync::atomic::{AtomicUsize, Ordering};

use harness::proxy::failure;
use harness::{items, schemaless_crd, text, yaml};
use serde_json::{Value, json};

use crate::world::World;

/// A kind whose conditions are keyed by type.
fn keyed_crd(api_version: &str, kind: &str, scope: &str) -> Value {
    let mut crd = schemaless_crd(api_version, kind);
    crd["spec"]["scope"] = json!(scope);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = yaml(
        "status: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {conditions: {type: array, x-kubernetes-list-type: map,
          x-kubernetes-list-map-keys: [type], items: {type: object, x-kubernetes-preserve-unknown-fields: true, required: [type], properties: {type: {type: string}}}}}}",
    );
    crd
}

pub fn crds() -> Vec<Value> {
    let openshift = [
        ("operator", "Authentication"),
        ("config", "Authentication"),
        ("operator", "KubeAPIServer"),
    ];
    let openshift = openshift.map(|(group, kind)| keyed_crd(&format!("{group}.openshift.io/v1"), kind, "Cluster"));
    [keyed_crd("example.com/v1", "Portal", "Namespaced")]
        .into_iter()
        .chain(openshift)
        .collect()
}

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_lagging_status_is_unobserved_unless_paused_and_a_nudge_can_help,
        a_lagging_condition_is_stale_and_its_manager_can_be_released,
        a_failed_release_is_retried_and_a_late_write_is_reported,
        an_atomic_list_or_an_update_cannot_be_released,
        a_status_written_for_an_applying_operator_is_handed_back,
        openshifts_condition_is_stale_once_the_rollout_is_over,
    ]
}

const FIX: &str = "fix portals --yes --wait 0s";

fn apply_status(api: &harness::api::Api, manager: &str, object: &Value, status: &str) {
    let body = json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": {"name": object["metadata"]["name"]}, "status": yaml(status)});
    api.send(
        "PATCH",
        &format!("{}/status?fieldManager={manager}&force=true", api.path(object)),
        "application/apply-patch+yaml",
        &body,
    )
    .ok();
}

fn types(world: &World, object: &Value) -> Vec<String> {
    let mut types: Vec<String> = items(&world.at(object, "/status/conditions"))
        .iter()
        .map(|condition| text(&condition["type"]).into())
        .collect();
    types.sort();
    types
}

const RETIRED: &str = "{revision: 7, conditions: [{type: LoginDegraded, status: 'True', observedGeneration: 1}]}";

fn portal(world: &World) -> Value {
    let portal = world.api.create(
        "kubectl-create",
        &world.place(yaml(
            "{apiVersion: example.com/v1, kind: Portal, metadata: {name: shop}, spec: {size: 1}}",
        )),
    );
    world.set_spec(&portal, "size: 2");
    apply_status(&world.api, "retired", &portal, RETIRED);
    let current = "conditions: [{type: Ready, status: 'True', observedGeneration: 2}, {type: Initialized, status: 'True', observedGeneration: 1}, {type: Seeded, status: 'True', observedGeneration: 1}, {type: Other, status: 'True'}]";
    apply_status(&world.api, "main", &portal, current);
    portal
}

fn a_lagging_status_is_unobserved_unless_paused_and_a_nudge_can_help(world: &World) {
    let site = world.site("shop", "size: 1");
    world.set_status("operator", &site, "observedGeneration: 1");
    world.plugin.run("show sites").exits(0);
    world.set_spec(&site, "paused: true");
    world.plugin.run("show sites").exits(0).says("held");
    world.set_spec(&site, "paused: false");
    world
        .plugin
        .run("fix sites --yes --wait 0s")
        .exits(1)
        .says("spec not yet seen")
        .says("it is at generation 1, and the spec at 3");
    assert!(world.writes().is_empty());
    let object = site.clone();
    let operator = world.on_nudge(&site, move |api| {
        drop(api.patch(
            "operator",
            &object,
            "merge/status",
            &yaml("status: {observedGeneration: 3}"),
        ))
    });
    world
        .plugin
        .run("fix sites --yes --wait 3s --nudge")
        .exits(0)
        .says("the operator reacted");
    drop(operator);
    world.api.patch(
        "kubectl-drift",
        &site,
        "merge",
        &yaml("metadata: {annotations: {kubectl-drift/nudge: left by a killed run}}"),
    );
    world.plugin.run("fix sites --yes --wait 0s").exits(0);
    assert!(!world.api.get(&site).to_string().contains("kubectl-drift"));
}

fn a_lagging_condition_is_stale_and_its_manager_can_be_released(world: &World) {
    let portal = portal(world);
    let run = world
        .plugin
        .run("show portals -o json")
        .exits(1)
        .says("--release-status retired");
    assert_eq!(
        (run.brief(), &run.findings()[0]["manager"]),
        (
            vec!["stale-condition Portal/shop status.conditions[type=LoginDegraded]".to_owned()],
            &json!("retired")
        )
    );
    world.plugin.run(FIX).exits(1);
    world
        .plugin
        .run(&format!("{FIX} --release-status retried"))
        .exits(2)
        .says("did you mean \"retired\"");
    world
        .plugin
        .run(&format!("{FIX} --release-status retired --dry-run"))
        .exits(1)
        .says("status.revision - 7")
        .says("type=LoginDegraded")
        .never_says("type=Ready");
    assert!(world.writes().is_empty());
    world.plugin.run(&format!("{FIX} --release-status retired")).exits(0);
    assert_eq!(types(world, &portal), ["Initialized", "Other", "Ready", "Seeded"]);
    assert!(!world.api.get(&portal).to_string().contains("retired"));
    world.plugin.run("undo --yes").exits(0);
    assert_eq!(world.plugin.run("show portals -o json").findings(), run.findings());
}

fn a_failed_release_is_retried_and_a_late_write_is_reported(world: &World) {
    let portal = portal(world);
    let api = world.api.clone();
    let object = portal.clone();
    let tries = AtomicUsize::new(0);
    let _proxy = world.intercept(move |request, forward| match () {
        () if request.writes() && request.path.contains("/status") && tries.fetch_add(1, Ordering::SeqCst) < 2 => {
            Some(failure(500, "InternalError"))
        }
        () if request.writes() && request.path.contains("/events") && tries.fetch_add(10, Ordering::SeqCst) < 10 => {
            apply_status(&api, "retired", &object, RETIRED);
            forward()
        }
        () => forward(),
    });
    world
        .plugin
        .run("fix portals --yes --wait 2s --release-status retired")
        .exits(1)
        .says("a late write by retired undid it");
    world
        .plugin
        .run("fix portals --yes --wait 1s --release-status retired")
        .exits(0)
        .says("held for 1s");
    assert!(!types(world, &portal).contains(&"LoginDegraded".to_owned()));
}

fn an_atomic_list_or_an_update_cannot_be_released(world: &World) {
    let conditions = "conditions: [{type: Degraded, status: 'True', observedGeneration: 1}, {type: Ready, status: 'True', observedGeneration: 2}]";
    apply_status(&world.api, "operator", &world.site("shop", "{}"), conditions);
    world
        .plugin
        .run("fix sites --yes --wait 0s --release-status operator")
        .exits(1)
        .says("one atomic list");
    let portal = world.api.create(
        "test",
        &world.place(yaml(
            "{apiVersion: example.com/v1, kind: Portal, metadata: {name: shop, labels: {a: b}}}",
        )),
    );
    world.set_status("operator", &portal, conditions);
    world
        .plugin
        .run(&format!("{FIX} --release-status operator"))
        .exits(1)
        .says("operator wrote by update");
    assert!(world.writes().is_empty());
}

fn a_status_written_for_an_applying_operator_is_handed_back(world: &World) {
    let site = world.site("shop", "host: a.example");
    apply_status(&world.api, "operator", &site, "{phase: Ready, url: old}");
    world.profile(json!({"status": {"url": "https://${spec.host}"}}));
    world.fix("").exits(0).says("from spec.host");
    assert_eq!(
        world.at(&site, "/status"),
        json!({"phase": "Ready", "url": "https://a.example"})
    );
    assert!(!world.api.get(&site).to_string().contains("kubectl-drift"));
    apply_status(&world.api, "operator", &site, "phase: Ready");
    assert_eq!(world.at(&site, "/status/url"), Value::Null);
}

/// Its objects have fixed names and no namespace, so it has a cluster to itself.
fn openshifts_condition_is_stale_once_the_rollout_is_over(_: &World) {
    let world = World::new(&std::sync::Arc::new(
        harness::control_plane::ControlPlane::without_controllers(&crds()).unwrap(),
    ));
    let create = |group: &str, kind: &str| {
        world.api.create("test", &json!({"apiVersion": format!("{group}.openshift.io/v1"), "kind": kind, "metadata": {"name": "cluster"}, "spec": {}}))
    };
    let (operator, config, servers) = (
        create("operator", "Authentication"),
        create("config", "Authentication"),
        create("operator", "KubeAPIServer"),
    );
    let manager = "OAuthClientsController-reportDegraded";
    apply_status(
        &world.api,
        manager,
        &operator,
        "conditions: [{type: OAuthClientsControllerDegraded, status: 'True'}]",
    );
    apply_status(
        &world.api,
        "other",
        &operator,
        "conditions: [{type: RouterCertsDegraded, status: 'False'}]",
    );
    let namespace = "openshift-kube-apiserver";
    world.api.create_namespace(namespace);
    let switched = r#"{"oauthMetadataFile":"","authentication-config":["/etc/kubernetes/static-pod-resources/configmaps/auth-config/auth-config.json"]}"#;
    for (name, content) in [("config-7", "{}"), ("config-8", switched), ("auth-config-8", "")] {
        world.api.create("test", &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": {"config.yaml": content}}));
    }
    let show = || world.plugin.run("show");
    show().exits(0).says("condition OAuthClientsControllerDegraded is True");
    world.set_spec(&config, "type: OIDC");
    world.set_status(
        "installer",
        &servers,
        "nodeStatuses: [{currentRevision: 8}, {currentRevision: 7}]",
    );
    show().exits(0);
    world.set_status(
        "installer",
        &servers,
        "nodeStatuses: [{currentRevision: 8}, {currentRevision: 8}]",
    );
    let command = format!("fix authentication.operator.openshift.io/cluster --release-status {manager}");
    show().exits(1).says("stale condition").says(&command);
    world.plugin.run(&format!("{command} --yes --wait 0s")).exits(0);
    assert_eq!(types(&world, &operator), ["RouterCertsDegraded"]);
}
