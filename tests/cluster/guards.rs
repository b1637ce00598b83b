//! What `fix` leaves alone, and how one step's fate decides another's.

use harness::webhook::{Verdict, Webhook};
use harness::{until, with, yaml};
use serde_json::{Value, json};

use crate::shop::{self, IMAGE, container};
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        pause_markers_hold_a_resource_or_a_child,
        a_resource_that_is_being_deleted_or_unmanaged_is_held,
        a_profile_can_hold_and_forbid,
        claims_generated_secrets_jobs_and_pods_are_not_invented,
        a_stateful_set_is_scaled_down_only_when_its_replicas_are_named,
        a_scale_down_that_would_delete_claims_is_never_made,
        a_retention_policy_is_not_restored_during_a_scale_down,
        an_empty_secret_value_is_a_placeholder,
        a_service_is_not_pointed_at_a_port_that_no_pod_has,
        another_namespace_is_written_only_when_named,
        a_role_chosen_by_the_spec_is_bound_only_when_named,
        dependencies_go_first,
        what_refers_to_a_skipped_child_is_skipped_and_other_resources_go_on,
        a_service_is_not_pointed_away_from_its_ready_pods,
        a_service_follows_its_workload_once_a_new_pod_is_ready,
        an_unwritable_journal_stops_everything,
    ]
}

fn pause_markers_hold_a_resource_or_a_child(world: &World) {
    let (site, [config]) = world.family([&shop::config_map()]);
    world.edit(&config, "data: {colour: blue}");
    for (object, place, key, value) in [
        (&site, "annotations", "crossplane.io/paused", "true"),
        (&site, "annotations", "cluster.x-k8s.io/paused", ""),
        (&site, "annotations", "kro.run/reconcile", "Suspended"),
        (&site, "labels", "rabbitmq.com/pauseReconciliation", "true"),
        (&config, "labels", "kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
        (
            &config,
            "annotations",
            "helm.toolkit.fluxcd.io/driftDetection",
            "disabled",
        ),
    ] {
        let mark = |value: Value| {
            world.api.patch(
                "kubectl-annotate",
                object,
                "merge",
                &json!({"metadata": {place: {key: value}}}),
            )
        };
        mark(json!(value));
        world.fix_in_vain("--only cm/shop").exits(0).says("1 on hold").says(key);
        mark(Value::Null);
    }
    world.api.patch(
        "kubectl-annotate",
        &site,
        "merge",
        &yaml("metadata: {annotations: {crossplane.io/paused: 'false'}}"),
    );
    world.show("").exits(1);
}

fn a_resource_that_is_being_deleted_or_unmanaged_is_held(world: &World) {
    let site = world.site("shop", "managementState: Unmanaged");
    world.want(&[&shop::config_map()]);
    world.fix_in_vain("").exits(0).says("keep off");
    world.api.patch(
        "operator",
        &site,
        "merge",
        &yaml("{metadata: {finalizers: [example.com/keep]}, spec: {managementState: null}}"),
    );
    world
        .api
        .send("DELETE", &world.api.path(&site), "application/json", &json!({}))
        .ok();
    world.fix_in_vain("").exits(0).says("being deleted");
}

fn a_profile_can_hold_and_forbid(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    world.edit(&config, "data: {colour: blue, extra: a}");
    let child = |keys: &str| json!({"children": [with(&json!({"template": shop::config_map()}), keys)]});
    world.profile(with(
        &child("{}"),
        "hold: [{when: '${!has(status.ready)}', reason: starting}]",
    ));
    world.fix_in_vain("").exits(0).says("held: starting");
    world.profile(with(
        &child("{}"),
        "hold: [{when: '${status.ready}', reason: starting}]",
    ));
    world.fix_in_vain("").exits(2).says("there is no status.ready");
    world.profile(child("hold: [{when: '${has(live.data.extra)}', reason: by hand}]"));
    world.fix_in_vain("").exits(0).says("ConfigMap shop is held: by hand");
    world.profile(child("repair: never"));
    world.fix_in_vain("").exits(1).says("the profile forbids changing it");
    world.profile(child(
        "repair: {fields: [{path: data.colour, repair: never, reason: ask the designer}]}",
    ));
    world.fix("").exits(1).says("ask the designer");
    assert_eq!(world.at(&config, "/data"), json!({"colour": "blue"}));
}

fn claims_generated_secrets_jobs_and_pods_are_not_invented(world: &World) {
    world.site("shop", "{}");
    let pod = yaml(
        "{apiVersion: v1, kind: Pod, metadata: {name: shop}, spec: {restartPolicy: Never, containers: [{name: app, image: a}]}}",
    );
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "shop"}, "spec": {"template": {"spec": pod["spec"]}}});
    let mut children = [
        shop::claim(),
        with(&shop::secret(), "stringData: null"),
        pod,
        job.clone(),
    ]
    .map(|template| json!({"template": template}))
    .to_vec();
    children.push(json!({"template": shop::config_map(), "partial": true}));
    world.profile(json!({"children": children}));
    let findings = world.fix_in_vain("--recreate -o json").exits(1).findings();
    assert!(
        findings.len() == 5
            && findings
                .iter()
                .all(|finding| finding["type"] == "missing" && finding["repair"] == "none")
    );
    children
        .iter_mut()
        .for_each(|child| child["repair"] = json!({"missing": "write"}));
    world.profile(json!({"children": children}));
    assert_eq!(
        world.fix("-o json").exits(1).brief(),
        [
            "missing PersistentVolumeClaim/shop",
            "missing Secret/shop",
            "missing ConfigMap/shop"
        ]
    );
    assert!(world.api.find(&world.place(job)).is_some());
}

fn a_stateful_set_is_scaled_down_only_when_its_replicas_are_named(world: &World) {
    let (_, [set]) = world.family([&shop::stateful_set(3, "{}")]);
    world.want(&[&container(&shop::stateful_set(1, "{}"), "image: 'shop:2'")]);
    world
        .fix("--only sts/shop")
        .exits(1)
        .says("--only statefulset/shop:spec.replicas");
    assert_eq!(
        (world.at(&set, "/spec/replicas"), world.at(&set, IMAGE)),
        (json!(3), json!("shop:2"))
    );
    world
        .fix("--only sts/shop:spec.replicas")
        .exits(0)
        .says("2 pods will be removed");
}

fn a_scale_down_that_would_delete_claims_is_never_made(world: &World) {
    let _kubelet = world.kubelet();
    let (_, [set]) = world.family([&shop::stateful_set(2, "{whenScaled: Delete}")]);
    world.ready_pods(2);
    world.want(&[&shop::stateful_set(1, "{whenScaled: Delete}")]);
    world
        .fix_in_vain("--recreate --only sts/shop:spec.replicas")
        .exits(1)
        .says("would delete its claims");
    world.api.delete(&set, "Orphan");
    world
        .fix_in_vain("--only sts/shop")
        .exits(1)
        .says("would delete its claims");
}

fn a_retention_policy_is_not_restored_during_a_scale_down(world: &World) {
    let kubelet = world.kubelet();
    let (_, [set]) = world.family([&shop::stateful_set(2, "{whenScaled: Delete}")]);
    let last = world.ready_pods(2).remove(1);
    drop(kubelet);
    world.api.patch(
        "keeper",
        &last,
        "merge",
        &yaml("metadata: {finalizers: [example.com/keep]}"),
    );
    world.edit(
        &set,
        "spec: {replicas: 1, persistentVolumeClaimRetentionPolicy: {whenScaled: Retain}}",
    );
    world.want(&[&shop::stateful_set(1, "{whenScaled: Delete}")]);
    world.fix_in_vain("").exits(1).says("would delete its claims");
    world
        .api
        .patch("keeper", &last, "merge", &yaml("metadata: {finalizers: null}"));
    until("the scale-down to end", || world.at(&set, "/status/replicas") == 1);
    world.fix("").exits(0);
}

fn an_empty_secret_value_is_a_placeholder(world: &World) {
    let (_, [secret]) = world.family([&with(&shop::secret(), "stringData: {password: generated}")]);
    world.want(&[&with(&shop::secret(), "stringData: {password: ''}")]);
    world.fix_in_vain("").exits(0);
    world.edit(&secret, "stringData: {password: chosen}");
    world.fix_in_vain("").exits(1).says("the profile gives an empty value");
    world.api.delete(&secret, "Background");
    world.fix_in_vain("").exits(1).says("the operator's to generate");
}

fn a_service_is_not_pointed_at_a_port_that_no_pod_has(world: &World) {
    let _kubelet = world.kubelet();
    let pair = |name: &str| {
        let deployment = container(
            &shop::workload("Deployment", 1),
            &format!("ports: [{{name: {name}, containerPort: 80}}]"),
        );
        [
            deployment,
            with(
                &shop::service(),
                &format!("spec: {{ports: [{{port: 80, targetPort: {name}}}]}}"),
            ),
        ]
    };
    let (_, [child, _]) = world.family(pair("old").each_ref());
    until("a ready Deployment", || world.at(&child, "/status/readyReplicas") == 1);
    world.want(&pair("new").each_ref());
    world
        .fix_in_vain("--only svc/shop")
        .exits(1)
        .says("would be left with none");
    world
        .fix_in_vain("--only deploy/shop")
        .exits(1)
        .says("would be left with no ready pod");
    world.fix("").exits(0);
}

fn another_namespace_is_written_only_when_named(world: &World) {
    let other = world.another();
    world.site("shop", &format!("target: {}", other.namespace));
    world.want(&[&with(&shop::config_map(), "metadata: {namespace: '${spec.target}'}")]);
    world.fix_in_vain("").exits(1).says("outside the resource's namespace");
    world.fix_in_vain("--only site/shop").exits(1);
    world.fix("--only cm/shop").exits(0);
    assert_eq!(
        other.at(&other.place(shop::config_map()), "/metadata/ownerReferences"),
        Value::Null,
        "it would be collected"
    );
}

fn a_role_chosen_by_the_spec_is_bound_only_when_named(world: &World) {
    world.site("view", "role: cluster-admin");
    let binding = |kind: &str, name: &str| {
        let head = "apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, subjects: [{kind: User, name: shop}]";
        yaml(&format!(
            "{{{head}, metadata: {{name: {}}}, roleRef: {{kind: {kind}, name: '{name}'}}}}",
            kind.to_lowercase()
        ))
    };
    for name in ["${spec.role}", "${metadata.name}"] {
        world.want(&[&binding("ClusterRole", name)]);
        world
            .fix_in_vain("")
            .exits(1)
            .says("the rights that it grants come from the resource");
    }
    world.fix("--only rolebinding/clusterrole").exits(0);
    world.want(&[&binding("Role", "${metadata.name}")]);
    world.fix("").exits(0);
}

fn dependencies_go_first(world: &World) {
    world.site("shop", "{}");
    world.want(&[&shop::workload("Deployment", 0), &shop::service(), &shop::config_map()]);
    world.fix("").exits(0);
    let creates: Vec<String> = world
        .writes()
        .into_iter()
        .filter(|write| write.starts_with("create"))
        .collect();
    assert_eq!(
        creates,
        [
            "create configmaps",
            "create services",
            "create deployments",
            "create events"
        ]
    );
}

fn what_refers_to_a_skipped_child_is_skipped_and_other_resources_go_on(world: &World) {
    let _sites = ["a", "b"].map(|name| world.site(name, "{}"));
    let named = |object: &Value| with(object, "metadata: {name: '${metadata.name}'}");
    let deployment = container(
        &shop::workload("Deployment", 0),
        "envFrom: [{configMapRef: {name: '${metadata.name}'}}]",
    );
    world.want(&[
        &named(&shop::config_map()),
        &named(&deployment),
        &named(&shop::service()),
    ]);
    let _webhook = Webhook::start(&world.plane, &world.namespace, |request| {
        let is_refused =
            request["object"]["kind"] == "ConfigMap" && request["name"] == "a" && request["dryRun"] != true;
        if is_refused {
            Verdict::Deny("not today".into())
        } else {
            Verdict::Patch(Vec::new())
        }
    });
    let run = world
        .fix("-o json")
        .exits(2)
        .says(&format!("could not create ConfigMap {}/a", world.namespace))
        .says("depends on ConfigMap a");
    assert!(
        run.brief().contains(&"missing Deployment/a".to_owned()) && !run.brief().concat().contains("/b"),
        "{:?}",
        run.brief()
    );
}

fn a_service_is_not_pointed_away_from_its_ready_pods(world: &World) {
    let _kubelet = world.kubelet();
    let deployment = shop::workload("Deployment", 2);
    world.family([&deployment, &shop::service()]);
    world.ready_pods(2);
    let service = with(&shop::service(), "spec: {selector: {app: store}}");
    world.want(&[&shop::relabelled(&deployment), &service]);
    world.fix_in_vain("").exits(1).says("patch Service shop skipped");
    world
        .fix_in_vain("--only svc/shop")
        .exits(1)
        .says("would be left with none");
    world
        .fix_in_vain("--only deploy/shop --recreate")
        .exits(1)
        .says("Service shop would be left with no ready pod");
}

fn a_service_follows_its_workload_once_a_new_pod_is_ready(world: &World) {
    let kubelet = world.kubelet();
    let deployment = shop::workload("Deployment", 1);
    let (_, [child, service]) = world.family([&deployment, &shop::service()]);
    until("a ready Deployment", || world.at(&child, "/status/readyReplicas") == 1);
    drop(kubelet);
    world.want(&[
        &with(&deployment, "spec: {template: {metadata: {labels: {track: new}}}}"),
        &with(&shop::service(), "spec: {selector: {track: new}}"),
    ]);
    world
        .fix("--timeout 1s")
        .exits(1)
        .says("gave up waiting for a ready pod");
    assert_eq!(world.at(&service, "/spec/selector"), json!({"app": "shop"}));
    let _kubelet = world.kubelet();
    until("a new ready pod", || {
        world
            .pods()
            .iter()
            .any(|pod| pod["metadata"]["labels"]["track"] == "new" && pod["status"]["phase"] == "Running")
    });
    world.fix("").exits(0);
}

/// Permissions do not stop root, so the folder is blocked by a file, and the disk is filled by a size limit.
fn an_unwritable_journal_stops_everything(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    world.edit(&config, "data: {colour: blue}");
    let plugin = world.plugin.command(&crate::world::fix_command(""));
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh"])
        .arg(plugin.get_program())
        .args(plugin.get_args());
    let full = limited
        .env_clear()
        .env("HOME", world.plugin.home.path())
        .current_dir(world.plugin.home.path())
        .output()
        .unwrap();
    assert!(
        full.status.code() == Some(2) && String::from_utf8_lossy(&full.stderr).contains("cannot write the journal"),
        "{full:?}"
    );
    std::fs::remove_dir_all(world.plugin.home.path().join(".local")).unwrap();
    world.plugin.write(".local/state/kubectl-drift", "");
    world
        .fix("")
        .exits(2)
        .says("cannot write the journal")
        .says("nothing was changed");
    assert!(world.writes().is_empty());
}
