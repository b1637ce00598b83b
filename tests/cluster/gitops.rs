//! Argo CD and Flux as they are usually laid out: the resource in one namespace, and its children in another.

use harness::{schemaless_crd, text, with, yaml};
use serde_json::{Value, json};

use crate::shop;
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        an_application_is_found_from_either_end,
        a_kustomization_is_searched_with_or_without_its_inventory,
        a_child_that_nothing_points_at_is_still_repaired,
        rights_in_two_namespaces_are_enough,
    ]
}

pub fn crds() -> Vec<Value> {
    vec![
        with(
            &schemaless_crd("argoproj.io/v1alpha1", "Application"),
            "spec: {names: {shortNames: [app]}}",
        ),
        schemaless_crd("kustomize.toolkit.fluxcd.io/v1", "Kustomization"),
    ]
}

fn resource(world: &World, api_version: &str, kind: &str, spec: Value) -> Value {
    let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": world.namespace}, "spec": spec});
    world.api.create("kubectl-create", &world.place(object))
}

/// It lists a ConfigMap, which has been edited, and a Service, which is gone. It tracks by label.
fn application(world: &World, far: &World) -> Value {
    let destination = json!({"destination": {"server": "https://kubernetes.default.svc", "namespace": far.namespace}});
    let application = resource(world, "argoproj.io/v1alpha1", "Application", destination);
    let entry = |kind| json!({"version": "v1", "kind": kind, "namespace": far.namespace, "name": "shop"});
    world.set_status(
        "argocd",
        &application,
        &json!({"resources": [entry("ConfigMap"), entry("Service")]}).to_string(),
    );
    let mut map = far.place(with(
        &shop::config_map(),
        &format!(
            "metadata: {{labels: {{app.kubernetes.io/instance: {}}}}}",
            world.namespace
        ),
    ));
    map["metadata"]["annotations"] = json!({"kubectl.kubernetes.io/last-applied-configuration": map.to_string()});
    far.edit(&far.api.create("argocd-controller", &map), "data: {colour: blue}")
}

fn an_application_is_found_from_either_end(world: &World) {
    let far = world.another();
    let name = &world.namespace;
    let map = application(world, &far);
    let both = ["changed ConfigMap/shop data.colour", "missing Service/shop"];
    assert_eq!(
        world.plugin.run(&format!("show app/{name} -o json")).exits(1).brief(),
        both
    );
    assert_eq!(world.plugin.run("show -o json").exits(1).brief(), both);
    assert!(
        world
            .plane
            .audit(name)
            .iter()
            .all(|(_, uri)| !uri.starts_with("/api/v1/configmaps"))
    );
    for child in ["cm/shop", "svc/shop", "configmaps"] {
        assert_eq!(
            far.plugin.run(&format!("show {child} -o json")).exits(1).brief(),
            both,
            "{child}"
        );
    }
    world
        .plugin
        .run("fix --yes --wait 0s")
        .exits(1)
        .says("only its name is known");
    assert!(world.writes().is_empty());
    assert_eq!(far.follow_advice("show cm/shop"), 1);
    assert_eq!(far.at(&map, "/data/colour"), "red");
    far.plugin.run("undo --yes").exits(0);
    assert_eq!(far.at(&map, "/data/colour"), "blue");
}

fn a_kustomization_is_searched_with_or_without_its_inventory(world: &World) {
    let far = world.another();
    let name = &world.namespace;
    let kustomization = resource(world, "kustomize.toolkit.fluxcd.io/v1", "Kustomization", json!({}));
    let labels = format!("kustomize.toolkit.fluxcd.io/name: {name}, kustomize.toolkit.fluxcd.io/namespace: {name}");
    let map = far.place(with(
        &shop::config_map(),
        &format!("metadata: {{labels: {{{labels}}}}}"),
    ));
    far.edit(&far.api.create("kustomize-controller", &map), "data: {colour: blue}");
    assert_eq!(
        world.plugin.run("show -o json").brief(),
        ["edited ConfigMap/shop data.colour"]
    );
    let entries =
        ["ConfigMap", "Service"].map(|kind| json!({"id": format!("{}_shop__{kind}", far.namespace), "v": "v1"}));
    world.set_status(
        "kustomize-controller",
        &kustomization,
        &json!({"inventory": {"entries": entries}}).to_string(),
    );
    assert_eq!(
        world.plugin.run("show -o json").brief(),
        ["edited ConfigMap/shop data.colour", "missing Service/shop"]
    );
    world
        .plugin
        .run("show")
        .says("status.inventory.entries lists it")
        .never_says("learn");
}

fn a_child_that_nothing_points_at_is_still_repaired(world: &World) {
    let far = world.another();
    let site = world.site("shop", "image: 'shop:1'");
    let marks = json!({
        "operator-sdk/primary-resource": format!("{}/shop", world.namespace),
        "operator-sdk/primary-resource-type": "Site.example.com",
    });
    let deployment = with(
        &shop::workload("Deployment", 0),
        &json!({"metadata": {"annotations": marks}}).to_string(),
    );
    let deployment = far.api.create("operator", &far.place(deployment));
    world.set_spec(&site, "image: 'shop:2'");
    world.plugin.run("show site/shop").exits(1);
    // With a child at home, the resource gives no reason to look further.
    world.child(&site, &shop::config_map());
    assert_eq!(far.follow_advice("show deploy/shop"), 1);
    assert_eq!(text(&far.at(&deployment, shop::IMAGE)), "shop:2");
}

fn rights_in_two_namespaces_are_enough(world: &World) {
    let far = world.another();
    application(world, &far);
    let rules = "[{apiGroups: ['*'], resources: ['*'], verbs: [get, list]}]";
    let user = format!("{}-restricted", world.namespace);
    let rbac = "rbac.authorization.k8s.io";
    let role =
        json!({"apiVersion": format!("{rbac}/v1"), "kind": "Role", "metadata": {"name": user}, "rules": yaml(rules)});
    far.api.create("test", &far.place(role));
    far.bind(&user, "Role", &user);
    world.restrict(rules);
    assert_eq!(world.plugin.run("show app -o json").exits(1).findings().len(), 2);
}
