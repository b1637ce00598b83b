//! With no profile: finding children, and what field ownership alone shows.

use harness::{schemaless_crd, until, with, yaml};
use serde_json::{Value, json};

use crate::shop::{self, container_patch};
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_hand_edit_is_found_with_its_earlier_value,
        inputs_stamps_and_other_controllers_are_no_edits,
        an_operator_that_runs_kubectl_is_no_person,
        a_child_is_found_by_its_name_and_its_maker,
        a_child_is_found_by_an_owner_annotation_and_outlives_it,
        a_cluster_scoped_owner_has_children_in_any_namespace,
        an_orphan_that_is_stuck_can_be_released,
        the_view_role_is_enough,
        no_secret_is_read_while_nothing_is_amiss,
    ]
}

pub fn crds() -> Vec<Value> {
    vec![with(
        &schemaless_crd("example.com/v1", "Region"),
        "spec: {scope: Cluster}",
    )]
}

fn found(world: &World) -> Vec<String> {
    world.plugin.run("show -o json").brief()
}

fn a_hand_edit_is_found_with_its_earlier_value(world: &World) {
    let site = world.site("shop", "{}");
    let deployment = world.child(&site, &shop::workload("Deployment", 0));
    let revisions = |count: usize| {
        until("revisions", || {
            world.api.list("apps/v1", "ReplicaSet", &world.namespace).len() == count
        })
    };
    revisions(1);
    world
        .plugin
        .run("show")
        .exits(0)
        .says("(checked only for hand edits)")
        .never_says("kubectl drift learn");
    world.kubectl(&["set", "image", "deploy/shop", "app=shop:2"]);
    revisions(2);
    world.edit(&deployment, &container_patch("env: [{name: DEBUG, value: '1'}]"));
    revisions(3);
    world.kubectl(&["scale", "deploy/shop", "--replicas=1"]);
    let run = world.plugin.run("show deploy/shop -o json").exits(1);
    let container = "edited Deployment/shop spec.template.spec.containers[name=app]";
    assert_eq!(
        run.brief(),
        [
            "edited Deployment/shop spec.replicas".into(),
            format!("{container}.env[name=DEBUG]"),
            format!("{container}.image")
        ]
    );
    assert_eq!(run.findings()[2]["earlier"], json!({"revision": 1, "value": "shop:1"}));
    assert_eq!(run.findings()[2]["manager"], "kubectl-set");
    world
        .plugin
        .run("fix --yes --wait 0s")
        .exits(1)
        .says("no desired value is known");
    assert!(world.writes().is_empty());
}

fn inputs_stamps_and_other_controllers_are_no_edits(world: &World) {
    let site = world.site("shop", "login: shop-login");
    let deployment = world.child(&site, &shop::workload("Deployment", 0));
    world.kubectl(&["rollout", "restart", "deploy/shop"]);
    world.api.patch(
        "mesh",
        &deployment,
        "strategic",
        &yaml(&container_patch("env: [{name: MESH, value: '1'}]")),
    );
    for name in ["shop-login", "shop-spare"] {
        let secret = world.api.create(
            "kubectl-create",
            &world.place(with(&shop::secret(), &format!("metadata: {{name: {name}}}"))),
        );
        world.api.patch(
            "operator",
            &secret,
            "merge",
            &json!({"metadata": {"ownerReferences": world.owned(&site, &secret)["metadata"]["ownerReferences"]}}),
        );
    }
    world.api.create("kubectl-create", &world.place(shop::config_map()));
    assert_eq!(found(world), [""; 0]);
}

fn an_operator_that_runs_kubectl_is_no_person(world: &World) {
    let site = world.site("shop", "{}");
    world
        .plugin
        .write("child.json", world.owned(&site, &shop::config_map()).to_string());
    world.kubectl(&[
        "apply",
        "-f",
        world.plugin.home.path().join("child.json").to_str().unwrap(),
    ]);
    assert_eq!(found(world), [""; 0]);
    world.edit(&world.place(shop::config_map()), "data: {colour: blue}");
    assert_eq!(found(world), ["changed ConfigMap/shop data.colour"]);
    world.plugin.run("fix --yes --wait 0s").exits(0);
    assert_eq!(world.at(&world.place(shop::config_map()), "/data/colour"), "red");
}

fn a_child_is_found_by_its_name_and_its_maker(world: &World) {
    for name in ["shop", "shop-eu"] {
        world.set_status("operator", &world.site(name, "{}"), "phase: Ready");
    }
    for (manager, name) in [
        ("operator", "shop-eu-web"),
        ("stranger", "shop-other"),
        ("operator", "shopping"),
    ] {
        let map = with(
            &shop::config_map(),
            &format!("{{metadata: {{name: {name}}}, data: {{a: b}}}}"),
        );
        world.edit(&world.api.create(manager, &world.place(map)), "data: {colour: blue}");
    }
    assert_eq!(found(world), ["edited ConfigMap/shop-eu-web data.colour"]);
    assert_eq!(
        world.plugin.run("show cm/shop-eu-web -o name").exits(1).stdout,
        "site.example.com/shop-eu\n"
    );
}

fn a_child_is_found_by_an_owner_annotation_and_outlives_it(world: &World) {
    let site = world.site("shop", "{}");
    let marks = format!(
        "operator-sdk/primary-resource: {}/shop, operator-sdk/primary-resource-type: Site.example.com",
        world.namespace
    );
    let map = world.api.create(
        "operator",
        &world.place(with(
            &shop::config_map(),
            &format!("metadata: {{name: far, annotations: {{{marks}}}}}"),
        )),
    );
    world.edit(&map, "data: {colour: blue}");
    assert_eq!(found(world), ["edited ConfigMap/far data.colour"]);
    world.api.delete(&site, "Background");
    assert_eq!(found(world), ["unexpected ConfigMap/far"]);
    world
        .plugin
        .run("fix sites --prune --yes --wait 0s")
        .exits(1)
        .says("a label is no proof");
    assert!(world.api.find(&map).is_some());
}

fn a_cluster_scoped_owner_has_children_in_any_namespace(world: &World) {
    let name = &world.namespace;
    let far = world.another();
    let region = world.api.create(
        "kubectl-create",
        &json!({"apiVersion": "example.com/v1", "kind": "Region", "metadata": {"name": name}, "spec": {}}),
    );
    far.edit(&far.child(&region, &shop::config_map()), "data: {colour: blue}");
    let run = world.plugin.run(&format!("show region/{name} -o json")).exits(1);
    assert_eq!(run.findings()[0]["object"]["namespace"], far.namespace);
}

fn an_orphan_that_is_stuck_can_be_released(world: &World) {
    let site = world.site("shop", "{}");
    let map = world.child(
        &site,
        &with(&shop::config_map(), "metadata: {finalizers: [example.com/hold]}"),
    );
    world.api.delete(&site, "Background");
    until("the collector", || {
        !world.at(&map, "/metadata/deletionTimestamp").is_null()
    });
    world
        .plugin
        .run("fix site/shop --remove-finalizer example.com/hold --yes --wait 0s")
        .exits(0);
    assert!(world.api.find(&map).is_none());
}

fn the_view_role_is_enough(world: &World) {
    let site = world.site("shop", "{}");
    let map = world.child(&site, &shop::config_map());
    world.child(&site, &shop::secret());
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: [{apiGroups: [example.com], resources: [sites], verbs: [get, list]}],
        metadata: {name: view-sites, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}}";
    world.api.create("test", &yaml(role));
    world.bind("viewer", "ClusterRole", "view");
    world
        .plugin
        .run("show -v --no-builtin-profiles")
        .exits(0)
        .says("secrets")
        .says("you may not list them");
    world.edit(&map, "data: {colour: blue}");
    assert_eq!(found(world), ["edited ConfigMap/shop data.colour"]);
    world
        .plugin
        .run("learn site/shop")
        .exits(0)
        .says("kind: ConfigMap")
        .says("warning: left out");
}

fn no_secret_is_read_while_nothing_is_amiss(world: &World) {
    let site = world.site("shop", "{}");
    let secret = world.child(
        &site,
        &with(&shop::secret(), "stringData: {phrase: PLANTED-by-the-operator}"),
    );
    let map = world.child(&site, &shop::config_map());
    world.plugin.run("show").exits(0);
    assert!(
        world
            .plane
            .audit(&world.namespace)
            .iter()
            .all(|(_, uri)| !uri.contains("/secrets/"))
    );
    world.edit(&map, "data: {colour: PLANTED-by-the-operator}");
    world.plugin.run("show").exits(1).never_says("PLANTED");
    world.edit(&secret, "stringData: {other: PLANTED-by-hand}");
    world.plugin.run("show -v").exits(1).says("data.other").leaks_nothing();
}
