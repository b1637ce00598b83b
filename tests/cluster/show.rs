//! `show` on a cluster: selection, formats, exit statuses and verdicts.

use harness::plugin::Run;
use harness::{items, text, with, yaml};
use serde_json::{Value, json};

use crate::shop::{self, container, container_patch};
use crate::world::{PROFILE, World};

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        resources_are_selected_as_kubectl_selects_them,
        all_namespaces_are_read_with_one_list_a_kind,
        config_maps_that_nothing_needs_are_not_downloaded,
        naming_a_child_or_its_pod_selects_the_resource,
        only_get_and_list_are_sent,
        saved_files_give_the_same_report,
        exit_statuses_rank_error_over_drift_over_unchecked,
        strict_counts_held_unverified_and_unused,
        wait_polls_until_the_operator_has_caught_up,
        ignore_rules_cover_paths_objects_and_parts_of_atomic_lists,
        another_controllers_object_is_foreign,
        an_inexact_profile_accepts_what_the_operator_wrote,
        an_inexact_profile_follows_a_key_that_the_spec_feeds,
        an_autoscaler_explains_replicas_that_nobody_owns,
        the_list_of_people_can_be_extended,
        a_kind_that_is_not_served_is_unknown_and_not_missing,
    ]
}

fn names(run: Run) -> Vec<String> {
    items(&run.json()["resources"])
        .iter()
        .map(|resource| text(&resource["name"]).to_owned())
        .collect()
}

fn resources_are_selected_as_kubectl_selects_them(world: &World) {
    let [a, ..] = ["a", "b", "c"].map(|name| world.site(name, "{}"));
    world
        .api
        .patch("test", &a, "merge", &yaml("metadata: {labels: {tier: web}}"));
    world.api.create(
        "test",
        &world.place(yaml("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}}")),
    );
    let other = world.another();
    other.site("elsewhere", "{}");
    let run = |arguments: &str| {
        world
            .plugin
            .run(&format!("show --no-builtin-profiles -o json {arguments}"))
    };
    for (arguments, expected) in [
        ("", "a a b c"),
        ("sites", "a b c"),
        ("SITE/b", "b"),
        ("st c a", "a c"),
        ("sites.example.com/a gadget/a", "a a"),
        ("Site.v1.example.com b", "b"),
        ("site,gadgets a", "a a"),
        ("sites -l tier=web", "a"),
        ("-l !tier", "a b c"),
        (&format!("sites -n {}", other.namespace), "elsewhere"),
    ] {
        assert_eq!(names(run(arguments).exits(0)).join(" "), expected, "{arguments}");
    }
    assert_eq!(names(run("site a nope").exits(2).says("nope was not found")), ["a"]);
    run("stes").exits(2).says("did you mean \"sites\"");
    run("site site/a").exits(2).says("not both");
    run("site/a -A").exits(2).says("--all-namespaces");
    run("site/a -l x").exits(2).says("--selector");
}

fn all_namespaces_are_read_with_one_list_a_kind(world: &World) {
    let other = world.another();
    let label = format!("fleet={}", world.namespace);
    let template = with(&shop::config_map(), "metadata: {name: '${metadata.name}'}");
    world.want(&[&template]);
    for (index, place) in [world, &other].into_iter().cycle().take(20).enumerate() {
        let site = place.site(&format!("site-{index}"), "{}");
        place.api.patch(
            "test",
            &site,
            "merge",
            &json!({"metadata": {"labels": {"fleet": world.namespace}}}),
        );
        place.child(
            &site,
            &with(
                &template,
                &format!(
                    "{{metadata: {{name: site-{index}}}, data: {{colour: {}}}}}",
                    if index == 7 { "blue" } else { "red" }
                ),
            ),
        );
    }
    let report = world.show(&format!("-A -l {label} -o json")).exits(1).json();
    assert_eq!(
        (&report["summary"]["inSync"], &report["summary"]["drifted"]),
        (&json!(19), &json!(1))
    );
    let requests = world.plane.audit(&world.namespace);
    // Other tests' ConfigMaps may be so many that each of the two namespaces is listed by itself.
    for (kind, most) in [("v1/sites", 2), ("/configmaps", 3)] {
        let count = requests
            .iter()
            .filter(|(_, uri)| uri.contains(kind) && !uri.contains("continue="))
            .count();
        assert!(
            (1..=most).contains(&count),
            "too many requests for {kind}: {requests:?}"
        );
    }
    assert_eq!(
        world.show(&format!("-A -l {label} -o name")).stdout,
        "site.example.com/site-7\n"
    );
}

fn config_maps_that_nothing_needs_are_not_downloaded(world: &World) {
    for number in 0..50 {
        let map = with(&shop::config_map(), &format!("metadata: {{name: map{number}}}"));
        if number < 10 {
            world.edit(
                &world.child(&world.site(&format!("site{number}"), "{}"), &map),
                "data: {extra: x}",
            );
        } else {
            world.api.create("test", &world.place(map));
        }
    }
    assert_eq!(world.plugin.run("show -o json").exits(1).findings().len(), 10);
    let requests = world.plane.audit(&world.namespace);
    let lists = requests
        .iter()
        .filter(|(verb, uri)| verb == "list" && uri.contains("/configmaps"));
    let lists: Vec<&String> = lists.map(|(_, uri)| uri).collect();
    assert_eq!(
        lists.len(),
        2,
        "one of metadata, and one of the ten that are needed: {lists:?}"
    );
    assert!(
        (10..50).all(|number| lists[1].contains(&format!("metadata.name%21%3Dmap{number}"))),
        "{lists:?}"
    );
    assert_eq!(lists[1].matches("metadata.name").count(), 40);
}

fn naming_a_child_or_its_pod_selects_the_resource(world: &World) {
    let _kubelet = world.kubelet();
    world.family([&shop::workload("Deployment", 1)]);
    world.api.create("test", &world.place(shop::config_map()));
    let run = |name: &str| world.plugin.run(&format!("show {name} {PROFILE} -o json"));
    assert_eq!(names(run("deploy/shop").exits(0)), ["shop"]);
    assert_eq!(
        names(run(&format!("pod/{}", text(&world.ready_pods(1)[0]["metadata"]["name"]))).exits(0)),
        ["shop"]
    );
    run("cm/shop").exits(2).says("not found among the children");
}

fn only_get_and_list_are_sent(world: &World) {
    let (_, [config, _]) = world.family([&shop::config_map(), &shop::workload("ReplicaSet", 1)]);
    world.edit(&config, "data: {colour: blue}");
    for format in ["text", "diff", "json", "yaml", "name"] {
        world.show(&format!("-o {format}")).exits(1).says("shop");
    }
    let requests = world.plane.audit(&world.namespace);
    assert!(
        requests.len() >= 20 && requests.iter().all(|(verb, _)| verb == "get" || verb == "list"),
        "{requests:?}"
    );
}

fn saved_files_give_the_same_report(world: &World) {
    let deployment = shop::workload("Deployment", 0);
    let (_, [child]) = world.family([&deployment]);
    world.edit(&child, &container_patch("env: [{name: DEBUG, value: 'on'}]"));
    world.want(&[&container(&deployment, "image: 'shop:2'")]);
    let expected = world.show("-o json").exits(1).brief();
    assert_eq!(expected.len(), 2);
    let from = |saved: &[&str]| {
        let saved = world.kubectl(&[&["get", "sites,deployments"], saved].concat());
        world
            .plugin
            .run_with_input(&format!("show --from - {PROFILE} -o json"), saved.as_bytes())
            .exits(1)
    };
    assert_eq!(from(&["-o", "yaml", "--show-managed-fields"]).brief(), expected);
    assert_eq!(from(&["-o", "json", "--show-managed-fields"]).brief(), expected);
    assert_eq!(
        from(&["-o", "yaml"])
            .says("without managedFields its writer is unknown")
            .brief(),
        expected[1..]
    );
}

fn exit_statuses_rank_error_over_drift_over_unchecked(world: &World) {
    let (_, [config, _]) = world.family([&shop::config_map(), &shop::secret()]);
    world.show("--strict").exits(0).says("1 in sync");
    world.restrict("[{apiGroups: ['', example.com], resources: [configmaps, sites], verbs: [get, list]}]");
    let report = world.show("-o json").exits(3).json();
    assert_eq!(report["resources"][0]["state"], "unverified");
    assert!(text(&report["unchecked"][0]["why"]).contains("forbidden"));
    world.show("--exit-zero").exits(0).says("Could not check");
    world.edit(&config, "data: {colour: blue}");
    world.show("").exits(1);
    world.show("--exit-zero").exits(0);
    world.want(&[
        &shop::config_map(),
        &with(&shop::service(), "metadata: {name: '${spec.absent}'}"),
    ]);
    world
        .show("--exit-zero")
        .exits(2)
        .says("data.colour")
        .says("site.yaml:1: ${spec.absent} fails on Site");
}

fn strict_counts_held_unverified_and_unused(world: &World) {
    world.want(&[&shop::config_map()]);
    world
        .show("")
        .exits(0)
        .says("No custom resources were found")
        .says("fits none");
    world.show("--strict").exits(3);
    let (site, _) = world.family([&shop::config_map()]);
    world
        .show("--profile oracle-cdb")
        .exits(0)
        .says("profile oracle-cdb (for CDB.database.oracle.com) fits none");
    world.show("--profile oracle-cdb --strict").exits(3);
    world
        .plugin
        .run("show sites")
        .exits(0)
        .says("no drift found (checked only for hand edits)");
    world.plugin.run("show sites --strict").exits(3);
    world.set_spec(&site, "paused: true");
    world.show("").exits(0).says("held: paused by spec.paused");
    world.show("--strict").exits(3);
}

fn wait_polls_until_the_operator_has_caught_up(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    world.edit(&config, "data: {colour: blue}");
    world.show("--wait 1s").exits(1);
    let api = world.api.clone();
    let _proxy = world.intercept(move |request, forward| {
        forward().inspect(|_| {
            drop(
                request
                    .path
                    .contains("configmaps/")
                    .then(|| api.patch("operator", &config, "merge", &yaml("data: {colour: red}"))),
            )
        })
    });
    world.show("--wait 10m").exits(0).says("waiting for the operator");
}

fn ignore_rules_cover_paths_objects_and_parts_of_atomic_lists(world: &World) {
    let deployment = with(
        &shop::workload("Deployment", 0),
        "spec: {template: {spec: {tolerations: [{key: a, value: b}]}}}",
    );
    let (site, [child]) = world.family([&deployment]);
    world.set_spec(&site, "image: 'shop:2'");
    world.edit(&child, "spec: {template: {spec: {tolerations: [{key: a, value: c}]}}}");
    let children =
        json!([{"template": container(&deployment, "image: '${spec.image}'")}, {"template": shop::config_map()}]);
    world.profile(json!({"children": children}));
    let count = |rules: &str| world.show(&format!("-o json {rules}")).findings().len();
    assert_eq!(count(""), 3);
    for rule in [
        "spec.template.spec.containers[*].image",
        "deploy:spec.template.spec.containers[0]",
        "Site:spec.image",
        "ConfigMap:",
        "spec.template.spec.tolerations[*].value",
    ] {
        assert_eq!(count(&format!("--ignore {rule}")), 2, "{rule}");
    }
    assert_eq!(
        count("--ignore Service:spec.template --ignore spec.template.spec.tolerations[*].key"),
        3
    );
    let rules = |until: &str| json!([{"kind": "ConfigMap", "name": "${metadata.name}", "reason": "retired"}, {"path": "spec.template", "reason": "migrating", "until": until}]);
    world.profile(json!({"children": children, "ignore": rules("2999-01-01")}));
    world
        .fix_in_vain("")
        .exits(0)
        .says("migrating (until 2999-01-01)")
        .says("retired");
    world.profile(json!({"children": children, "ignore": rules("2001-01-01")}));
    world.show("").exits(1).says("an ignore rule has expired");
}

fn another_controllers_object_is_foreign(world: &World) {
    world.site("shop", "{}");
    let rival = world.api.create(
        "test",
        &world.place(yaml(
            "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: rival}}",
        )),
    );
    world.child(&rival, &with(&shop::config_map(), "data: {colour: blue}"));
    world.want(&[&shop::config_map()]);
    assert_eq!(world.show("-o json").exits(1).brief(), ["foreign ConfigMap/shop"]);
    world
        .fix_in_vain("--recreate --only cm/shop")
        .exits(1)
        .says("belongs to Gadget rival");
}

fn an_inexact_profile_accepts_what_the_operator_wrote(world: &World) {
    let upgraded = container(
        &shop::workload("Deployment", 0),
        "{args: [--new], env: [{name: NEW, value: a}]}",
    );
    let (site, [child]) = world.family([&upgraded]);
    world.set_spec(&site, "image: 'shop:1'");
    let older = container(
        &shop::workload("Deployment", 0),
        "{image: '${spec.image}', args: [--old], workingDir: /dropped}",
    );
    world.want(&[&older]);
    assert_eq!(world.show("-o json").exits(1).findings().len(), 3);
    world.profile(json!({"exact": false, "children": [{"template": older}]}));
    world.fix_in_vain("").exits(0).says("depends on no spec field");
    world.set_spec(&site, "image: 'shop:2'");
    world.fix("--wait 1s").exits(0).says("the operator may have dropped it");
    let after: Value = world.at(&child, "/spec/template/spec/containers/0");
    assert_eq!(
        (&after["image"], &after["args"], &after["workingDir"]),
        (&json!("shop:2"), &json!(["--new"]), &Value::Null)
    );
    world.fix_in_vain("").exits(0);
}

fn an_inexact_profile_follows_a_key_that_the_spec_feeds(world: &World) {
    let ports = |ports: &str| with(&shop::service(), &format!("spec: {{ports: [{ports}]}}"));
    let (site, [service]) = world.family([&ports("{name: metrics, port: 9090}, {name: web, port: 80}")]);
    world.set_spec(&site, "port: 81");
    world.profile(json!({"exact": false, "children": [{"template": ports("{name: web, port: '${spec.port}'}")}]}));
    world
        .show("")
        .exits(1)
        .says("no longer wanted, given spec.port")
        .says("from spec.port; the operator did not follow");
    world.fix("").exits(0);
    let numbers: Value = items(&world.at(&service, "/spec/ports"))
        .iter()
        .map(|port| port["port"].clone())
        .collect();
    assert_eq!(numbers, json!([9090, 81]));
}

fn an_autoscaler_explains_replicas_that_nobody_owns(world: &World) {
    let (_, [child]) = world.family([&shop::workload("Deployment", 1)]);
    world
        .api
        .patch("keda", &child, "merge/scale", &yaml("spec: {replicas: 0}"));
    world.show("").exits(1);
    let scaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: auto}, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}}}";
    world.api.create("keda", &world.place(yaml(scaler)));
    world.show("").exits(0).never_says("ignored");
    world.show("-v").exits(0).says("scaled by HorizontalPodAutoscaler auto");
}

fn the_list_of_people_can_be_extended(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    world
        .api
        .patch("our-console-v2", &config, "merge", &yaml("data: {extra: a}"));
    world.show("").exits(0);
    world
        .show("--person our-console*")
        .exits(1)
        .says("added by our-console-v2")
        .says("--person 'our-console*'");
}

fn a_kind_that_is_not_served_is_unknown_and_not_missing(world: &World) {
    world.site("shop", "{}");
    world.want(&[&yaml(
        "{apiVersion: absent.example.com/v1, kind: Route, metadata: {name: shop}}",
    )]);
    assert!(
        world
            .show("-o json")
            .exits(3)
            .says("does not serve Route")
            .findings()
            .is_empty()
    );
}
