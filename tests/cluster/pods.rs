//! Stale pods, restarts and rollouts.

use harness::{kubelet, text, until, with, yaml};
use serde_json::{Value, json};

use crate::shop::{self, IMAGE, container, container_patch};
use crate::world::{World, uids};

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_repaired_replica_set_has_stale_pods_until_they_are_restarted,
        a_pod_keeps_a_variable_that_was_removed_from_its_template,
        a_restart_stops_at_a_replacement_that_is_not_ready,
        a_restart_respects_a_disruption_budget,
        a_stateful_sets_pods_are_left_to_its_operator_unless_allowed,
        pods_are_not_judged_by_a_status_that_lags,
        a_stateful_sets_pods_are_right_again_when_an_edit_is_reversed,
        a_daemon_sets_pods_are_right_again_when_an_edit_is_reversed,
        a_created_replica_set_says_what_it_adopts_and_removes,
        the_plan_says_what_restarts_and_what_keeps_old_config,
        one_resource_rolls_first_and_a_bad_rollout_stops_the_rest,
        the_workloads_of_one_resource_roll_one_at_a_time,
        a_workload_that_cannot_roll_out_is_not_in_sync,
    ]
}

fn images(pods: &[Value]) -> Vec<&str> {
    let mut images: Vec<&str> = pods
        .iter()
        .map(|pod| text(&pod["spec"]["containers"][0]["image"]))
        .collect();
    images.sort_unstable();
    images
}

/// A ReplicaSet whose ready pods run `shop:1`, and a profile that wants `shop:2`.
fn outdated(world: &World, replicas: u32) -> Vec<Value> {
    let template = shop::workload("ReplicaSet", replicas);
    world.family([&template]);
    world.want(&[&container(&template, "image: 'shop:2'")]);
    world.ready_pods(replicas as usize)
}

fn a_repaired_replica_set_has_stale_pods_until_they_are_restarted(world: &World) {
    let _kubelet = world.kubelet();
    let old = outdated(world, 2);
    world
        .fix("")
        .exits(1)
        .says("does not replace its pods")
        .says("--restart-pods");
    assert_eq!(uids(&world.pods()), uids(&old));
    assert_eq!(
        world.show("-o json").exits(1).brief(),
        ["stale-pods ReplicaSet/shop spec.template.spec.containers[name=app].image"]
    );
    let api = world.api.clone();
    let namespace = world.namespace.clone();
    let _proxy = world.intercept(move |request, forward| {
        let ready = || {
            api.list("v1", "Pod", &namespace)
                .iter()
                .filter(|pod| pod["status"]["phase"] == "Running")
                .count()
        };
        (!request.writes() || !request.path.contains("/eviction") || ready() == 2)
            .then(forward)
            .expect("a pod was evicted while another was down")
    });
    world.fix("--restart-pods").exits(0).says("(1 of 2)").says("(2 of 2)");
    assert_eq!(images(&world.pods()), ["shop:2", "shop:2"]);
}

fn a_pod_keeps_a_variable_that_was_removed_from_its_template(world: &World) {
    let _kubelet = world.kubelet();
    let (_, [set]) = world.family([&shop::workload("ReplicaSet", 1)]);
    let first = world.ready_pods(1).remove(0);
    world.edit(&set, &container_patch("env: [{name: DEBUG, value: a}]"));
    until("the controller to see the edit", || {
        world.at(&set, "/status/observedGeneration") == 2
    });
    world.show("").exits(1).never_says("--restart-pods");
    world.api.delete(&first, "Background");
    world.ready_pods(1);
    world.show("").exits(1).says("--restart-pods");
    world.fix("").exits(1).says("stale pods");
    world.fix("--restart-pods").exits(0);
    assert!(!world.ready_pods(1)[0]["spec"].to_string().contains("DEBUG"));
}

fn a_restart_stops_at_a_replacement_that_is_not_ready(world: &World) {
    let _kubelet = kubelet::start(&world.api, &world.namespace, |pod| {
        pod["spec"]["containers"][0]["image"] == "shop:1"
    });
    outdated(world, 3);
    let failed = world
        .fix("--restart-pods --timeout 2s --wait 1s")
        .exits(2)
        .says("stopped after 1 of 3 pods");
    let failed = failed
        .never_says("in sync")
        .never_says("The repair held")
        .never_says("To repair");
    assert!(
        failed.stdout.ends_with("--restart-pods\n"),
        "the undo that it suggests must replace the pod: {}",
        failed.stdout
    );
    world
        .fix_in_vain("--restart-pods --timeout 1s")
        .exits(1)
        .says("gave up waiting for the other pods");
    assert_eq!(images(&world.pods()), ["shop:1", "shop:1", "shop:2"]);

    world
        .plugin
        .run("undo --yes")
        .exits(1)
        .says("undo again with --restart-pods")
        .says("not been undone in full");
    world
        .plugin
        .run("undo --yes --restart-pods")
        .exits(0)
        .says("has been undone");
    assert_eq!(images(&world.ready_pods(3)), ["shop:1"; 3]);
}

fn a_restart_respects_a_disruption_budget(world: &World) {
    let _kubelet = world.kubelet();
    let old = outdated(world, 2);
    let budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: shop}, spec: {minAvailable: 2, selector: {matchLabels: {app: shop}}}}";
    let budget = world.api.create("test", &world.place(yaml(budget)));
    until("the budget's status", || {
        world.at(&budget, "/status/currentHealthy") == 2
    });
    world
        .fix("--restart-pods --timeout 2s")
        .exits(1)
        .says("a disruption budget does not allow")
        .says("violate the pod's disruption budget");
    assert_eq!(uids(&world.pods()), uids(&old));
    world
        .api
        .patch("test", &budget, "merge", &yaml("spec: {minAvailable: 1}"));
    world.fix("--restart-pods").exits(0);
}

fn a_stateful_sets_pods_are_left_to_its_operator_unless_allowed(world: &World) {
    let _kubelet = world.kubelet();
    let template = with(&shop::stateful_set(1, "{}"), "spec: {updateStrategy: {type: OnDelete}}");
    let (_, [set]) = world.family([&template]);
    let old = world.ready_pods(1);
    let wanted = container(&template, "image: 'shop:2'");
    world.want(&[&wanted]);
    world.fix("--restart-pods").exits(1).says("its operator's to restart");
    assert_eq!(
        (world.at(&set, IMAGE), uids(&world.pods())),
        (json!("shop:2"), uids(&old))
    );
    world.profile(json!({"children": [{"template": wanted, "repair": {"restartPods": true}}]}));
    world.fix("--restart-pods").exits(0);
    assert_eq!(images(&world.pods()), ["shop:2"]);
}

fn pods_are_not_judged_by_a_status_that_lags(world: &World) {
    let _kubelet = world.kubelet();
    let template = with(&shop::stateful_set(1, "{}"), "spec: {updateStrategy: {type: OnDelete}}");
    let (site, [set]) = world.family([&template]);
    let pod = world.ready_pods(1).remove(0);
    until("the status", || world.at(&set, "/status/observedGeneration") == 1);
    let mut lagging = container(&world.api.get(&set), "image: 'shop:2'");
    lagging["metadata"]["generation"] = json!(2);
    world.want(&[&container(&template, "image: 'shop:2'")]);
    world.plugin.write(
        "saved.json",
        json!({"apiVersion": "v1", "kind": "List", "items": [site, lagging, pod]}).to_string(),
    );
    world
        .show("--from saved.json")
        .says("its controller has not yet seen its spec")
        .never_says("in sync");
}

fn a_stateful_sets_pods_are_right_again_when_an_edit_is_reversed(world: &World) {
    reverse_an_edit(world, &shop::stateful_set(1, "{}"));
}

fn a_daemon_sets_pods_are_right_again_when_an_edit_is_reversed(world: &World) {
    let name = &world.namespace;
    // The taint keeps other tests' DaemonSets off this node.
    let node = format!(
        "{{apiVersion: v1, kind: Node, metadata: {{name: {name}}}, spec: {{taints: [{{key: {name}, effect: NoSchedule}}]}}}}"
    );
    let node = world.api.create("test", &yaml(&node));
    let mut set = with(
        &shop::workload("DaemonSet", 1),
        "spec: {template: {spec: {tolerations: [{operator: Exists}]}}}",
    );
    set["spec"].as_object_mut().unwrap().remove("replicas");
    reverse_an_edit(world, &set);
    world.api.delete(&node, "Background");
}

fn reverse_an_edit(world: &World, workload: &Value) {
    let _kubelet = world.kubelet();
    let template = with(workload, "spec: {updateStrategy: {type: OnDelete}}");
    let want = |template: &Value| {
        world.profile(json!({"children": [{"template": template, "repair": {"restartPods": true}}]}));
    };
    let (_, [child]) = world.family([&template]);
    let old = world.ready_pods(1);
    want(&template);
    for flags in ["", "--restart-pods"] {
        let edited = world.edit(&child, &container_patch("image: 'shop:hotfix'"));
        until("the status", || {
            world.at(&child, "/status/observedGeneration") == edited["metadata"]["generation"]
        });
        world.fix(flags).exits(0).says("in sync");
        assert_eq!(uids(&world.pods()), uids(&old));
    }
    want(&container(&template, "image: 'shop:2'"));
    world.fix("").exits(1);
    world.fix("--restart-pods").exits(0);
    assert_eq!(images(&world.pods()), ["shop:2"]);
}

fn a_created_replica_set_says_what_it_adopts_and_removes(world: &World) {
    let _kubelet = world.kubelet();
    let (_, [set]) = world.family([&shop::workload("ReplicaSet", 3)]);
    world.ready_pods(3);
    world.api.delete(&set, "Orphan");
    world.want(&[&shop::workload("ReplicaSet", 2)]);
    world
        .fix("")
        .exits(0)
        .says("it will adopt shop-")
        .says("1 pod of those will be removed");
    world.ready_pods(2);
}

fn the_plan_says_what_restarts_and_what_keeps_old_config(world: &World) {
    let deployment = container(
        &shop::workload("Deployment", 2),
        "envFrom: [{configMapRef: {name: shop}}]",
    );
    let (_, [config, child]) = world.family([&shop::config_map(), &deployment]);
    world.edit(&config, "data: {colour: blue}");
    world
        .fix("--dry-run")
        .says("the pods of Deployment shop are not restarted, and may go on with the old config");
    world.edit(&child, &container_patch("image: 'shop:hotfix'"));
    world
        .fix("--dry-run")
        .says("2 pods will restart, in a rolling update")
        .never_says("old config")
        .never_says("downtime");
    world.want(&[&with(&deployment, "spec: {replicas: 1, strategy: {type: Recreate}}")]);
    world
        .fix("--dry-run")
        .says("1 pod will be removed")
        .says("1 pod will stop before the new ones start: downtime");
}

fn starts_unless_broken(world: &World) -> kubelet::Background {
    kubelet::start(&world.api, &world.namespace, |pod| {
        !text(&pod["spec"]["containers"][0]["image"]).starts_with("broken")
    })
}

fn named(name: &str) -> Value {
    let labels = json!({"app": name});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
    with(
        &shop::workload("Deployment", 1),
        &json!({"metadata": {"name": name}, "spec": spec}).to_string(),
    )
}

fn the_workloads_of_one_resource_roll_one_at_a_time(world: &World) {
    let _kubelet = starts_unless_broken(world);
    let templates = [named("a"), named("b")];
    let (_, children) = world.family(templates.each_ref());
    until("ready Deployments", || {
        children
            .iter()
            .all(|child| world.at(child, "/status/readyReplicas") == 1)
    });
    let want = |image: &str| world.want(&templates.each_ref().map(|one| container(one, image)).each_ref());
    want("image: broken");
    world
        .fix("--timeout 2s")
        .exits(1)
        .says("another workload of the resource went first");
    assert_eq!(
        children.each_ref().map(|child| world.at(child, IMAGE)),
        ["broken", "shop:1"]
    );
    want("image: 'shop:2'");
    world.fix("").exits(0).never_says("changed since the plan");
    assert_eq!(children.each_ref().map(|child| world.at(child, IMAGE)), ["shop:2"; 2]);
}

fn a_workload_that_cannot_roll_out_is_not_in_sync(world: &World) {
    let _kubelet = starts_unless_broken(world);
    let template = with(&shop::workload("Deployment", 1), "spec: {progressDeadlineSeconds: 3}");
    let (_, [child]) = world.family([&template]);
    until("a ready Deployment", || world.at(&child, "/status/readyReplicas") == 1);
    world.want(&[&container(&template, "image: 'broken:1'")]);
    world.api.patch(
        "operator",
        &child,
        "strategic",
        &yaml(&container_patch("image: 'broken:1'")),
    );
    until("the deadline", || {
        world
            .at(&child, "/status")
            .to_string()
            .contains("ProgressDeadlineExceeded")
    });
    world
        .show("")
        .exits(1)
        .never_says("in sync")
        .never_says("kubectl drift fix");
}

fn one_resource_rolls_first_and_a_bad_rollout_stops_the_rest(world: &World) {
    let _kubelet = starts_unless_broken(world);
    let children = ["a", "b", "c"].map(|name| world.child(&world.site(name, "{}"), &named(name)));
    let settle = || {
        until("ready Deployments", || {
            children
                .iter()
                .all(|child| world.at(child, "/status/readyReplicas") == 1)
        })
    };
    let current = || children.each_ref().map(|child| world.at(child, IMAGE));
    settle();
    world.want(&[&container(&named("${metadata.name}"), "image: broken")]);
    world
        .fix("--timeout 2s")
        .exits(1)
        .says("another resource went first")
        .says("did not become ready")
        .never_says("in sync")
        .never_says("To repair");
    assert_eq!(current(), ["broken", "shop:1", "shop:1"]);
    world.want(&[&container(&named("${metadata.name}"), "image: 'shop:2'")]);
    world.fix("").exits(0);
    assert_eq!(current(), ["shop:2"; 3]);
}
