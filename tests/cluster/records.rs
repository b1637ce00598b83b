//! Desired state from records: releases that the real `helm` installed, and last-applied annotations.

use std::process::Command;

use harness::install::Sources;
use harness::plugin::Run;
use harness::{schemaless_crd, with, yaml};
use serde_json::{Value, json};

use crate::shop::{self, IMAGE, container_patch};
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_helm_release_gives_diffs_and_repairs,
        a_plain_release_is_a_resource_when_asked_for,
        a_viewer_is_told_which_owner_may_not_be_read,
        helm_can_upgrade_a_release_that_was_re_created,
        an_object_that_another_release_took_over_is_left_alone,
        a_replacement_by_a_person_is_drift,
        a_release_in_config_maps_is_seen_unless_its_namespace_is_excluded,
        a_release_that_flux_keeps_stands_for_its_resource,
        a_failed_upgrade_and_another_cluster_are_held,
        drift_detections_ignore_rules_are_honoured,
        a_manifest_in_the_status_is_a_record_and_is_withheld,
        a_record_lends_no_rights,
        an_annotation_describes_only_its_own_object,
    ]
}

pub fn crds() -> Vec<Value> {
    vec![schemaless_crd("helm.toolkit.fluxcd.io/v2", "HelmRelease")]
}

const CHART: &str = r#"
{apiVersion: v1, kind: Secret, metadata: {name: shop}, stringData: {phrase: PLANTED-in-the-chart}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop}, ports: [{port: {{ .Values.port }} }]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      tolerations:
      containers: [{name: app, image: "shop:1", workingDir: "{{ .Values.auth.password }}", tty: false, resources: {limits: {cpu: 0.25, memory: 1024Mi}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: shop-test, annotations: {helm.sh/hook: test}}
spec: {containers: [{name: test, image: test}]}
"#;

/// Returns whether it succeeded.
fn helm(world: &World, arguments: &str) -> bool {
    helm_with_driver(world, "secret", arguments)
}

fn helm_with_driver(world: &World, driver: &str, arguments: &str) -> bool {
    world
        .plugin
        .write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    world
        .plugin
        .write("chart/values.yaml", "auth: {password: PLANTED-in-the-values}");
    world.plugin.write("chart/templates/all.yaml", CHART);
    let mut command = Command::new(Sources::from_env().helm().unwrap());
    command
        .env_clear()
        .env("HOME", world.plugin.home.path())
        .env("KUBECONFIG", world.plane.kubeconfig_path());
    let output = command
        .env("HELM_DRIVER", driver)
        .current_dir(world.plugin.home.path())
        .args(["-n", &world.namespace])
        .args(arguments.split(' '))
        .output();
    output.unwrap().status.success()
}

/// The HelmRelease, and its Deployment.
fn release(world: &World, spec: &str) -> (Value, Value) {
    assert!(helm(world, "install shop chart --set port=80"));
    let resource = json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "shop"}, "spec": yaml(spec)});
    (
        world.api.create("kubectl-create", &world.place(resource)),
        world.api.get(&world.place(shop::workload("Deployment", 0))),
    )
}

fn run(world: &World, arguments: &str) -> Run {
    world.plugin.run(arguments).leaks_nothing()
}

fn a_helm_release_gives_diffs_and_repairs(world: &World) {
    let (_, deployment) = release(world, "{}");
    assert_eq!(
        run(world, "show -o json").exits(0).json()["resources"][0]["state"],
        "unverified"
    );
    world.edit(
        &deployment,
        &container_patch("image: 'shop:9', env: [{name: DEBUG, value: '1'}]"),
    );
    world.edit(&world.place(shop::secret()), "stringData: {phrase: PLANTED-by-hand}");
    world.api.delete(&world.place(shop::service()), "Background");
    let container = "Deployment/shop spec.template.spec.containers[name=app]";
    let mut found = run(world, "show -o json").exits(1).brief();
    found.sort();
    assert_eq!(
        found,
        [
            format!("added {container}.env[name=DEBUG]"),
            format!("changed {container}.image"),
            "changed Secret/shop data.phrase".into(),
            "missing Service/shop".into()
        ]
    );
    run(world, "fix --yes --wait 0s").exits(1).says("may have been rotated");
    run(world, "fix --yes --wait 0s --only secret/shop").exits(0);
    assert_eq!(world.at(&deployment, "/spec/template"), deployment["spec"]["template"]);
    assert!(helm(world, "upgrade shop chart --set port=81"));
    run(world, "show").exits(0);
    run(world, "snapshot").exits(0).never_says("H4sI").never_says("SDRzS");
}

fn a_plain_release_is_a_resource_when_asked_for(world: &World) {
    assert!(helm(world, "install shop chart --set port=80"));
    assert!(helm(world, "upgrade shop chart --set port=81"));
    run(world, "show")
        .exits(0)
        .says("Not checked without --helm: 1 Helm release.");
    assert_eq!(run(world, "show -o json").json()["uncheckedHelmReleases"], 1);
    run(world, "show --helm").exits(0).says("1 in sync");
    let deployment = world.edit(
        &world.place(shop::workload("Deployment", 0)),
        &container_patch("image: 'shop:9'"),
    );
    world.api.delete(&world.place(shop::service()), "Background");
    for selection in [
        "--helm",
        "helm/shop",
        "helm",
        "deploy/shop",
        "svc/shop",
        "svc/shop --helm",
    ] {
        assert_eq!(
            run(world, &format!("show {selection} -o json"))
                .exits(1)
                .findings()
                .len(),
            2,
            "{selection}"
        );
    }
    let config = "{apiVersion: kubectl-drift/v1, kind: Config, helm: true, ignore: [{kind: Service, name: shop}]}";
    world.plugin.write("helm.yaml", config);
    assert_eq!(run(world, "--config helm.yaml -o json").exits(1).findings().len(), 1);
    run(world, "sites --config helm.yaml").exits(0);
    run(world, "--config helm.yaml --helm=false")
        .exits(0)
        .never_says("nothing");
    run(world, "show helm/other").exits(2).says("was not found");
    run(world, "snapshot helm/shop")
        .exits(0)
        .never_says("H4sI")
        .never_says("SDRzS");
    assert_eq!(world.follow_advice("show --helm"), 1);
    assert_eq!(world.at(&deployment, IMAGE), "shop:1");
    run(world, "fix helm/shop --nudge --yes --wait 0s").says("written only by Helm");
    run(world, "undo --yes").exits(0);
    assert_eq!(world.at(&deployment, IMAGE), "shop:9");
    assert!(helm(world, "uninstall shop --keep-history"));
    run(world, "show --helm").exits(0).never_says("Release");
}

fn a_viewer_is_told_which_owner_may_not_be_read(world: &World) {
    assert!(helm(world, "install shop chart --set port=80"));
    let gadget = json!({"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": {"name": "inner"}});
    let gadget = world.api.create("kubectl-create", &world.place(gadget));
    world.child(&gadget, &harness::with(&shop::service(), "metadata: {name: inner}"));
    world.restrict(
        "[{apiGroups: ['', apps, example.com], resources: [services, deployments, sites], verbs: [get, list]}]",
    );
    for (child, owner) in [("deploy/shop", "Release"), ("svc/inner", "Gadget")] {
        run(world, child)
            .exits(2)
            .says(&format!("belongs to {owner}"))
            .says("forbidden")
            .never_says("not found");
    }
}

fn helm_can_upgrade_a_release_that_was_re_created(world: &World) {
    assert!(helm(world, "install shop chart --set port=80"));
    let children = [shop::workload("Deployment", 0), shop::service(), shop::secret()].map(|child| world.place(child));
    let managers = world.managers(&children[1]);
    children.iter().for_each(|child| world.api.delete(child, "Background"));
    run(
        world,
        "fix helm/shop --yes --wait 0s --only secret/shop --only service/shop --only deployment/shop",
    )
    .exits(0);
    assert_eq!(world.managers(&children[1]), managers);
    assert!(helm(world, "upgrade shop chart --set port=81"));
}

fn an_object_that_another_release_took_over_is_left_alone(world: &World) {
    assert!(helm(world, "install old chart --set port=80"));
    assert!(helm(world, "install new chart --set port=81 --take-ownership"));
    run(world, "show helm/old -o json").says("foreign");
    run(world, "fix helm/old --yes --wait 0s --only service/shop");
    assert!(world.writes().is_empty());
}

fn a_replacement_by_a_person_is_drift(world: &World) {
    assert!(helm(world, "install shop chart --set port=80"));
    let mut deployment = world.api.get(&world.place(shop::workload("Deployment", 0)));
    world.api.delete(&deployment, "Background");
    *deployment.pointer_mut(IMAGE).unwrap() = json!("shop:9");
    deployment["spec"]["template"]["spec"]["containers"][0]["workingDir"] = json!("/");
    deployment["metadata"] = with(
        &deployment["metadata"],
        "{uid: null, resourceVersion: null, managedFields: null}",
    );
    world.api.create("kubectl-replace", &deployment);
    run(world, "show --helm").exits(1).says("shop:9");
}

fn a_release_in_config_maps_is_seen_unless_its_namespace_is_excluded(_: &World) {
    let world = &World::alone(&[]);
    assert!(helm_with_driver(world, "configmap", "install shop chart --set port=80"));
    world.api.delete(&world.place(shop::service()), "Background");
    run(world, "show -A --helm").exits(1).says("Service shop missing");
    let config = "{apiVersion: kubectl-drift/v1, kind: Config, excludeNamespaces: [test-*]}";
    world.plugin.write(".config/kubectl-drift/config.yaml", config);
    run(world, "fix -A --helm --yes --wait 0s").exits(0);
    assert!(world.writes().is_empty());
}

fn a_release_that_flux_keeps_stands_for_its_resource(world: &World) {
    let (_, deployment) = release(world, "suspend: true");
    world.edit(&deployment, &container_patch("image: 'shop:9'"));
    for selection in ["--helm", "helm/shop"] {
        run(world, &format!("fix {selection} --yes --wait 0s"))
            .exits(0)
            .says("1 resource: 1 on hold");
    }
    assert!(world.writes().is_empty());
}

fn a_failed_upgrade_and_another_cluster_are_held(world: &World) {
    let (resource, deployment) = release(world, "kubeConfig: {secretRef: {name: far}}");
    world.edit(&deployment, &container_patch("image: 'shop:9'"));
    run(world, "fix --yes --wait 0s").exits(0).says("another cluster");
    world.set_spec(&resource, "kubeConfig: null");
    assert!(!helm(world, "upgrade shop chart --set port=80800"));
    run(world, "fix --yes --wait 0s")
        .exits(0)
        .says("its newest Helm release, number 2, is failed");
    assert!(world.writes().is_empty());
}

fn drift_detections_ignore_rules_are_honoured(world: &World) {
    let rules = "[{paths: [/spec/template/spec/containers/0/image], target: {kind: Deploy.*}}, {paths: [''], target: {kind: Service}},
        {paths: [/spec/minReadySeconds], target: {name: other}}]";
    let (_, deployment) = release(world, &format!("{{driftDetection: {{ignore: {rules}}}}}"));
    world.edit(&deployment, &container_patch("image: 'shop:9'"));
    world.edit(&deployment, "spec: {minReadySeconds: 5}");
    world.api.delete(&world.place(shop::service()), "Background");
    assert_eq!(
        run(world, "show -o json").brief(),
        ["added Deployment/shop spec.minReadySeconds"]
    );
    run(world, "fix --yes --wait 0s")
        .exits(0)
        .says("spec.driftDetection.ignore covers it");
    assert_eq!(world.at(&deployment, IMAGE), "shop:9");
}

fn with_manifest(world: &World, objects: &[Value]) -> Value {
    let site = world.site("shop", "{}");
    let manifest = objects
        .iter()
        .map(|object| format!("---\n{object}\n"))
        .collect::<String>();
    world.set_status(
        "helm-operator",
        &site,
        &json!({"deployedRelease": {"name": "shop", "manifest": manifest}}).to_string(),
    );
    site
}

fn a_manifest_in_the_status_is_a_record_and_is_withheld(world: &World) {
    let secret = with(&shop::secret(), "stringData: {phrase: PLANTED-in-the-status}");
    let site = with_manifest(world, &[shop::config_map(), secret]);
    let map = world.child(&site, &shop::config_map());
    run(world, "snapshot").exits(0).says("colour");
    assert_eq!(run(world, "show -o json").brief(), ["missing Secret/shop"]);
    run(world, "fix --yes --wait 0s").exits(0);
    assert_eq!(
        world.at(&world.place(shop::secret()), "/metadata/ownerReferences"),
        map["metadata"]["ownerReferences"]
    );
    world
        .api
        .patch("operator", &map, "merge", &yaml("data: {colour: green}"));
    run(world, "show")
        .exits(0)
        .says("what was last applied may be out of date");
}

fn a_record_lends_no_rights(world: &World) {
    let binding = yaml("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: mine}, subjects: [{kind: User, name: me}],
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}");
    with_manifest(world, &[binding, world.another().place(shop::config_map())]);
    run(world, "fix --yes --wait 0s")
        .exits(1)
        .says("--only rolebinding/mine")
        .says("outside the resource's namespace");
    assert!(world.writes().is_empty());
}

fn an_annotation_describes_only_its_own_object(world: &World) {
    let site = world.site("shop", "{}");
    let recorded = |object: &Value, record: &Value| {
        with(
            object,
            &json!({"metadata": {"annotations": {"banzaicloud.com/last-applied": record.to_string()}}}).to_string(),
        )
    };
    let service = world.child(&site, &recorded(&shop::service(), &shop::service()));
    world.child(&site, &recorded(&shop::config_map(), &shop::service()));
    run(world, "show").exits(0).says("compared with what was last applied");
    world.api.patch(
        "kubectl-patch",
        &service,
        "json",
        &json!([{"op": "remove", "path": "/spec/selector"}]),
    );
    assert_eq!(
        run(world, "show -o json").brief(),
        ["changed Service/shop spec.selector.app"]
    );
    run(world, "fix --yes --wait 0s").exits(0);
    assert_eq!(world.at(&service, "/spec"), service["spec"]);
}
