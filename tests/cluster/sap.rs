//! SAP BTP: an update that nothing meaningful caused, and a Secret that only the operator can restore.

use harness::{items, schemaless_crd, with, yaml};
use serde_json::{Value, json};

use crate::world::World;

const API_VERSION: &str = "services.cloud.sap.com/v1";

pub fn crds() -> Vec<Value> {
    ["ServiceInstance", "ServiceBinding"]
        .map(|kind| schemaless_crd(API_VERSION, kind))
        .into()
}

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_refused_update_is_explained_as_far_as_the_evidence_goes,
        a_lagging_instance_is_unobserved_only_if_its_hash_differs,
        a_missing_secret_is_nudged_for_unless_that_would_cost_the_binding,
    ]
}

fn create(world: &World, kind: &str, spec: Value) -> Value {
    world.api.create(
        "kubectl-create",
        &world.place(json!({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": "trail"}, "spec": spec})),
    )
}

fn refuse_update(world: &World, instance: &Value, reason: &str) {
    let generation = world.at(instance, "/metadata/generation");
    let condition =
        format!("{{type: Succeeded, status: 'False', reason: {reason}, message: 'BrokerError: not supported'}}");
    world.set_status(
        "manager",
        instance,
        &format!("{{ready: 'True', observedGeneration: {generation}, conditions: [{condition}]}}"),
    );
}

fn a_refused_update_is_explained_as_far_as_the_evidence_goes(world: &World) {
    use harness::webhook::{Verdict, Webhook};
    let instance = create(
        world,
        "ServiceInstance",
        yaml("{servicePlanName: small, parameters: {days: 90}}"),
    );
    let _webhook = Webhook::start(&world.plane, &world.namespace, |_| {
        Verdict::Patch(vec![
            json!({"op": "add", "path": "/spec/userInfo", "value": {"username": "someone"}}),
        ])
    });
    let replace = |patch: &str| {
        let body = with(&with(&world.api.get(&instance), "spec: {userInfo: null}"), patch);
        world
            .api
            .send(
                "PUT",
                &format!("{}?fieldManager=kubectl-replace", world.api.path(&instance)),
                "application/json",
                &body,
            )
            .ok();
        refuse_update(world, &instance, "UpdateFailed");
        world
            .plugin
            .run("show serviceinstance -o json")
            .exits(0)
            .says("BrokerError")
            .says("still usable")
    };
    let restamped = replace("{}")
        .says("a restamp of spec.userInfo or the removal of a field")
        .json();
    assert_eq!(restamped["resources"][0]["ignored"][0]["path"], "spec.userInfo");
    let changed = replace("spec: {parameters: {days: 30}}")
        .says("a real change: kubectl-replace set spec.parameters")
        .never_says("restamp")
        .json();
    assert!(items(&changed["resources"][0]["ignored"]).is_empty());
    world
        .plugin
        .run("fix serviceinstance --yes --nudge --release-status manager")
        .exits(1)
        .says("can call the broker");
    assert!(world.writes().is_empty());
}

fn a_lagging_instance_is_unobserved_only_if_its_hash_differs(world: &World) {
    let spec = "{userInfo: {groups: [a], username: dana}, parametersFrom: [{secretKeyRef: {key: k, name: s}}], parameters: {b: '<', a: 0.25}, serviceOfferingName: store}";
    let encoded = r#"{"serviceOfferingName":"store","shared":false,"parameters":{"a":0.25,"b":"\u003c"},"parametersFrom":[{"secretKeyRef":{"name":"s","key":"k"}}],"userInfo":{"username":"dana","groups":["a"]}}"#;
    let instance = create(world, "ServiceInstance", yaml(spec));
    world.set_status(
        "manager",
        &instance,
        &format!(
            "{{observedGeneration: 1, hashedSpec: '{}'}}",
            harness::install::sha256(encoded.as_bytes())
        ),
    );
    world.set_spec(&instance, "shared: false");
    world.plugin.run("show serviceinstance").exits(0);
    for change in ["shared: true", "{shared: false, parameters: {a: 1}}"] {
        world.set_spec(&instance, change);
        assert_eq!(
            world
                .plugin
                .run("fix serviceinstance --yes --wait 0s -o json")
                .exits(1)
                .brief(),
            ["unobserved ServiceInstance/trail"]
        );
    }
    assert!(world.writes().is_empty());
}

fn a_missing_secret_is_nudged_for_unless_that_would_cost_the_binding(world: &World) {
    let instance = create(world, "ServiceInstance", json!({}));
    let binding = create(
        world,
        "ServiceBinding",
        yaml("{serviceInstanceName: trail, secretName: shop}"),
    );
    world.plugin.run("show servicebinding").exits(0).says("it is not Ready");
    world.set_status("manager", &binding, "ready: 'True'");
    let secret = world.owned(&binding, &crate::shop::secret());
    let _operator = world.on_nudge(&binding, move |api| drop(api.try_create("manager", &secret)));
    refuse_update(world, &instance, "UpdateInProgress");
    world
        .plugin
        .run("fix servicebinding --yes --wait 0s --nudge")
        .exits(1)
        .says("create Secret shop skipped")
        .says("cost the binding its bindingID");
    assert!(world.writes().is_empty());
    refuse_update(world, &instance, "UpdateFailed");
    world
        .plugin
        .run("fix servicebinding --yes --wait 3s")
        .exits(0)
        .says("the operator reacted");
    assert_eq!(
        world.writes(),
        [
            "patch servicebindings/trail",
            "patch servicebindings/trail",
            "create events"
        ]
    );
}
