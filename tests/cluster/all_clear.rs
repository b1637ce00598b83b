//! What must not pass for all being well, and what must not be said or shown on the way.

use harness::proxy::failure;
use harness::{items, yaml};
use serde_json::json;

use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_list_that_fails_is_no_clean_run,
        a_namespace_that_does_not_exist_is_named,
        severity_and_suspicions_set_the_exit_status,
        a_scale_to_zero_is_seen_with_no_profile,
        a_cluster_scoped_child_of_a_namespaced_resource_is_no_failure,
        a_condition_does_not_quote_a_secret,
        a_forged_record_gets_no_rights_and_no_other_namespace,
    ]
}

const CONFIG_MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {mode: fast}}";
const DEPLOYMENT: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {replicas: 1, selector: {matchLabels: {app: shop}}, \
template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: app, image: 'shop:1.0'}]}}}}";

fn a_list_that_fails_is_no_clean_run(world: &World) {
    world.child(&world.site("shop", "{}"), &yaml(CONFIG_MAP));
    for (code, reason, status) in [
        (401, "Unauthorized", 3),
        (500, "InternalError", 3),
        (403, "Forbidden", 0),
    ] {
        let _proxy = world.intercept(move |request, forward| {
            if request.path.contains("/configmaps") {
                Some(failure(code, reason))
            } else {
                forward()
            }
        });
        world.plugin.run("show").exits(status).says("configmaps");
    }
}

fn a_namespace_that_does_not_exist_is_named(world: &World) {
    world
        .plugin
        .run("show -n no-such-place")
        .exits(2)
        .says("namespace no-such-place does not exist");
    world.plugin.run("show").exits(0);
}

fn severity_and_suspicions_set_the_exit_status(world: &World) {
    let (_, [deployment]) = world.family([&yaml(DEPLOYMENT)]);
    let statuses =
        || ["major", "minor", "suspected"].map(|level| world.show(&format!("--fail-on {level}")).status.unwrap());
    let privileged =
        yaml("{spec: {template: {spec: {containers: [{name: app, securityContext: {privileged: true}}]}}}}");
    world.api.patch("rancher", &deployment, "strategic", &privileged);
    assert_eq!(statuses(), [0, 0, 1]);
    world
        .show("")
        .exits(0)
        .never_says("in sync")
        .says("privileged")
        .says("--person rancher");
    let id = || {
        world.show("-o json").json()["resources"][0]["suspicions"][0]["id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_eq!(id(), id());

    world.edit(&deployment, "{metadata: {labels: {cost-centre: a}}}");
    assert_eq!(statuses(), [0, 1, 1]);
    assert_eq!(world.show("-o json").findings()[0]["severity"], "minor");
    world.edit(&deployment, "{spec: {minReadySeconds: 5}}");
    assert_eq!(statuses(), [1, 1, 1]);
}

fn a_scale_to_zero_is_seen_with_no_profile(world: &World) {
    world.child(
        &world.site("shop", "{}"),
        &yaml(&DEPLOYMENT.replace("replicas: 1", "replicas: 2")),
    );
    world
        .plugin
        .write("learned.yaml", world.plugin.run("learn sites").exits(0).stdout);
    world.kubectl(&["scale", "deployment/shop", "--replicas=0"]);
    world
        .plugin
        .run("show sites --fail-on suspected")
        .exits(1)
        .says("spec.replicas");
    world
        .plugin
        .run("show sites --profile learned.yaml")
        .exits(1)
        .says("spec.replicas");
}

fn a_cluster_scoped_child_of_a_namespaced_resource_is_no_failure(world: &World) {
    let site = world.site("shop", "{}");
    world.api.patch(
        "test",
        &site,
        "merge",
        &json!({"metadata": {"labels": {"test": world.namespace}}}),
    );
    let mut role = world.owned(&site, &json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": world.namespace}}));
    role["metadata"].as_object_mut().unwrap().remove("namespace");
    let role = world.api.create("operator", &role);
    world.api.patch(
        "kubectl-edit",
        &role,
        "merge",
        &yaml("{rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}"),
    );
    let shown = world
        .plugin
        .run(&format!("show sites -A -l test={} -o json", world.namespace));
    world.api.delete(&role, "Background");
    // Other tests' Sites are its siblings, and may have children that it lacks.
    let found: Vec<String> = shown
        .brief()
        .into_iter()
        .filter(|finding| !finding.starts_with("missing"))
        .collect();
    assert_eq!(found, [format!("edited ClusterRole/{} rules", world.namespace)]);
    assert!(
        items(&shown.json()["unchecked"])
            .iter()
            .all(|entry| !entry["what"].to_string().contains("Site"))
    );
}

fn a_condition_does_not_quote_a_secret(world: &World) {
    let secret = yaml("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {key: open-sesame-now}}");
    world.api.create("kubectl-create", &world.place(secret));
    let site = world.site("shop", "{login: login}");
    world.set_status(
        "operator",
        &site,
        "{conditions: [{type: Ready, status: 'False', message: cannot use open-sesame-now}]}",
    );
    world.plugin.run("show sites").says("failing").says("cannot use ***");
    world.set_spec(&site, "{paused: true}");
    world.plugin.run("show sites").says("cannot use ***");
}

fn a_forged_record_gets_no_rights_and_no_other_namespace(world: &World) {
    let other = world.another();
    let mut theirs = other.place(yaml(CONFIG_MAP));
    let mut manifest = format!(
        "{theirs}\n---\n{}\n",
        DEPLOYMENT.replace("containers:", "hostPID: true, containers:")
    );
    manifest.insert_str(0, "---\n");
    theirs["data"]["mode"] = json!("confidential");
    other.api.create("helm", &theirs);
    world.set_status(
        "forger",
        &world.site("shop", "{}"),
        &json!({"deployedRelease": {"manifest": manifest}}).to_string(),
    );

    let shown = world.plugin.run("show sites -o json").exits(1).json();
    assert!(!shown["commands"].to_string().contains("deployment"), "{shown}");
    world.plugin.run("fix sites --yes --wait 0s").exits(1);
    assert!(world.writes().is_empty());
    world
        .plugin
        .run("fix sites --only deployment/shop --dry-run")
        .says("hostPID: true");
    world.plugin.run("snapshot sites").exits(0).never_says("confidential");
}
