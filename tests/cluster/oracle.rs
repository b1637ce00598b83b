//! The built-in profile for Oracle's CDB keeps that operator's rules. `tests/captures` has its real objects.

use harness::{schemaless_crd, with, yaml};
use serde_json::{Value, json};

use crate::shop::IMAGE;
use crate::world::{World, uids};

pub fn crds() -> Vec<Value> {
    vec![schemaless_crd("database.oracle.com/v4", "CDB")]
}

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        an_ignored_image_change_reaches_the_pods,
        a_deleted_replica_set_comes_back_with_no_owner_and_stays,
        a_ready_resource_is_never_left_with_no_pod,
        it_is_held_while_the_operator_works_except_at_validating_pods,
    ]
}

const FIX: &str = "fix cdb --yes --wait 0s";

/// The example's CDB and ReplicaSet, as the operator made them.
fn create(world: &World) -> (Value, Value) {
    let documents = &yaml(include_str!("../../docs/examples/oracle.yaml"))["items"];
    let fresh = |object: &Value| world.place(with(object, "metadata: {uid: null, managedFields: null}"));
    let cdb = world.api.create(
        "kubectl-create",
        &with(&fresh(&documents[0]), "spec: {ordsImage: 'ords:23.4'}"),
    );
    set_status(world, &cdb, "Ready", true);
    let mut replica_set = fresh(&documents[1]);
    replica_set["spec"]["template"]["metadata"]["namespace"] = json!(world.namespace);
    replica_set["spec"]["template"]["spec"]["containers"][0]["env"]
        .as_array_mut()
        .unwrap()
        .pop();
    let service = yaml(
        "{apiVersion: v1, kind: Service, metadata: {name: cdb-dev-ords}, spec: {clusterIP: None, selector: {name: cdb-dev-ords}}}",
    );
    world.api.create("manager", &world.owned(&cdb, &service));
    (cdb, world.api.create("manager", &replica_set))
}

fn set_status(world: &World, cdb: &Value, phase: &str, status: bool) {
    world.api.patch(
        "manager",
        cdb,
        "merge/status",
        &json!({"status": {"phase": phase, "status": status}}),
    );
}

fn an_ignored_image_change_reaches_the_pods(world: &World) {
    let (_kubelet, (cdb, replica_set)) = (world.kubelet(), create(world));
    let old = world.ready_pods(1);
    world.plugin.run("show cdb").exits(0).says("in sync");
    world.set_spec(&cdb, "ordsImage: 'ords:24.1'");
    let version = world.at(&cdb, "/metadata/resourceVersion");
    world
        .plugin
        .run("show")
        .exits(1)
        .says("from spec.ordsImage; the operator did not follow")
        .says("--restart-pods");
    world.plugin.run(&format!("{FIX} --restart-pods")).exits(0);
    assert_eq!(world.at(&replica_set, IMAGE), "ords:24.1");
    let new = world.ready_pods(1);
    assert_ne!(uids(&new), uids(&old));
    assert_eq!(new[0]["spec"]["containers"][0]["image"], "ords:24.1");
    assert_eq!(
        world.at(&cdb, "/metadata/resourceVersion"),
        version,
        "the custom resource is never written"
    );
}

fn a_deleted_replica_set_comes_back_with_no_owner_and_stays(world: &World) {
    let (_, replica_set) = create(world);
    world.api.delete(&replica_set, "Background");
    world
        .plugin
        .run("show rs/cdb-dev-ords-rs")
        .exits(1)
        .says("ReplicaSet cdb-dev-ords-rs missing");
    world.plugin.run(FIX).exits(0);
    assert_eq!(world.at(&replica_set, "/spec"), replica_set["spec"]);
    assert_eq!(world.at(&replica_set, "/metadata/ownerReferences"), Value::Null);
    assert_eq!(world.managers(&replica_set), ["manager Update"]);
    world
        .plugin
        .run("undo --yes")
        .exits(1)
        .says("forbids leaving it with no pod")
        .says("The operator panics");
    assert!(world.api.find(&replica_set).is_some());
}

fn a_ready_resource_is_never_left_with_no_pod(world: &World) {
    let (cdb, replica_set) = create(world);
    world.set_spec(&cdb, "replicas: 0");
    world
        .plugin
        .run(&format!("{FIX} --recreate --only rs/cdb-dev-ords-rs:spec.replicas"))
        .exits(1)
        .says("forbids leaving it with no pod");
    world.set_spec(&cdb, "replicas: 1");
    world.api.patch(
        "kubectl",
        &replica_set,
        "merge/scale",
        &json!({"spec": {"replicas": 0}}),
    );
    world.plugin.run(FIX).exits(0);
    world
        .plugin
        .run("undo --yes")
        .exits(1)
        .says("forbids leaving it with no pod");
    assert_eq!(world.at(&replica_set, "/spec/replicas"), 1);
}

fn it_is_held_while_the_operator_works_except_at_validating_pods(world: &World) {
    let (cdb, replica_set) = create(world);
    world.api.delete(&replica_set, "Background");
    for (phase, status) in [
        ("Initializing", false),
        ("CreatingPod", false),
        ("Ready", false),
        ("Failed", true),
    ] {
        set_status(world, &cdb, phase, status);
        world.plugin.run(FIX).exits(0).says("held");
    }
    assert!(world.writes().is_empty());
    set_status(world, &cdb, "ValidatingPods", false);
    assert_eq!(
        world.plugin.run("show cdb -o json").exits(1).brief(),
        ["missing ReplicaSet/cdb-dev-ords-rs"]
    );
}
