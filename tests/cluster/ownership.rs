//! A repair writes only the drifted fields, and leaves no footprint.

use std::time::Duration;

use harness::kubelet::Background;
use harness::{text, with, yaml};
use serde_json::{Value, json};

use crate::shop::{self, IMAGE, container, container_patch};
use crate::world::{PROFILE, World};

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_dry_run_shows_the_plan_and_writes_nothing,
        without_a_terminal_it_needs_yes,
        one_content_write_is_handed_back_and_recorded_in_an_event,
        only_narrows_the_repair_to_a_child_or_a_path,
        an_applying_operator_can_change_and_remove_repaired_fields,
        an_operator_with_both_kinds_of_entry_gets_them_as_an_apply,
        a_created_child_belongs_to_an_applying_operator,
        an_operator_that_lost_its_last_field_gets_an_entry_again,
        an_object_with_no_managed_fields_gets_none,
        a_child_of_an_unknown_operator_blocks_no_later_apply,
        a_key_that_a_controller_added_to_an_atomic_map_stays_its_own,
        an_entry_left_by_a_killed_run_is_handed_back_without_loss,
        an_operator_that_undoes_the_repair_is_reported_and_not_fought,
        a_fresh_spec_change_is_left_to_the_operator_first,
    ]
}

fn a_dry_run_shows_the_plan_and_writes_nothing(world: &World) {
    let (site, [config]) = world.family([&shop::config_map()]);
    world.api.patch(
        "operator",
        &site,
        "merge/status",
        &yaml("status: {conditions: [{type: Ready, status: 'False', reason: Stuck}]}"),
    );
    world.edit(&config, "data: {colour: blue}");
    world.profile(json!({"children": [{"template": shop::config_map(), "warning": "mind ${metadata.name}"}, {"template": shop::service()}]}));
    let run = world
        .fix_in_vain("--dry-run")
        .exits(1)
        .says("patch ConfigMap shop")
        .says("- blue + red")
        .says("create Service shop");
    run.says("warning: mind shop")
        .says("condition Ready is False: Stuck")
        .says("Nothing was changed");
    assert!(
        world
            .plane
            .audit(&world.namespace)
            .iter()
            .any(|(verb, uri)| verb == "create" && uri.contains("dryRun=All"))
    );
    assert_eq!(
        world.fix_in_vain("--dry-run=server -o json").exits(1).json()["steps"][0]["result"],
        "planned"
    );
    assert!(
        !world.plugin.home.path().join(".local").exists(),
        "a dry run keeps no journal"
    );
}

fn without_a_terminal_it_needs_yes(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    let command = format!("fix sites {PROFILE} --wait 0s");
    world.plugin.run(&command).exits(0);
    world.edit(&config, "data: {colour: blue}");
    world
        .plugin
        .run_with_input(&command, b"y\n")
        .exits(2)
        .says("patch ConfigMap shop")
        .says("--yes");
    assert!(world.writes().is_empty());
}

fn one_content_write_is_handed_back_and_recorded_in_an_event(world: &World) {
    let (site, [child]) = world.family([&shop::workload("Deployment", 0)]);
    let edited = world.edit(
        &child,
        &container_patch("image: 'shop:hotfix', env: [{name: DEBUG, value: a}]"),
    );
    let report = world.fix("-o json").exits(0).json();
    assert_eq!(
        (&report["steps"][0]["result"], &report["resources"][0]["state"]),
        (&json!("done"), &json!("in-sync"))
    );
    assert_eq!(
        world.at(&child, "/metadata/generation"),
        edited["metadata"]["generation"].as_i64().unwrap() + 1
    );
    assert_eq!(world.at(&child, "/spec"), child["spec"]);
    assert_eq!(
        world
            .managers(&child)
            .into_iter()
            .filter(|manager| !manager.starts_with("kube-controller"))
            .collect::<Vec<_>>(),
        ["operator Update"]
    );
    let events = world.api.list("v1", "Event", &world.namespace);
    let event = events
        .iter()
        .find(|event| event["involvedObject"]["uid"] == site["metadata"]["uid"])
        .unwrap();
    assert!(event["reason"] == "DriftRepaired" && text(&event["message"]).starts_with("patch Deployment shop"));
    world.fix_in_vain("").exits(0);
}

fn only_narrows_the_repair_to_a_child_or_a_path(world: &World) {
    let (_, [config, child]) = world.family([&shop::config_map(), &shop::workload("Deployment", 0)]);
    world.edit(&config, "data: {colour: blue}");
    world.edit(&child, &container_patch("image: 'shop:hotfix', workingDir: /x"));
    world.fix_in_vain("--only deploy/nope").exits(2).says("names no child");
    world
        .fix("--only deploy/shop:spec.template.spec.containers[name=app].image")
        .exits(1);
    assert_eq!(
        world.show("-o json").brief(),
        [
            "changed ConfigMap/shop data.colour",
            "added Deployment/shop spec.template.spec.containers[name=app].workingDir"
        ]
    );
    world.fix("--only ConfigMap/shop").exits(1);
    assert_eq!(world.show("-o json").findings().len(), 1);
}

/// Applies, without force, a change of the image and the loss of `workingDir`.
fn assert_operator_is_unhindered(world: &World, applied: &Value) {
    let next = world
        .api
        .apply("operator", &container(applied, "{image: 'shop:9', workingDir: null}"))
        .ok();
    assert_eq!(
        (
            next.pointer(IMAGE),
            next.pointer("/spec/template/spec/containers/0/workingDir")
        ),
        (Some(&json!("shop:9")), None)
    );
}

fn applied_child(world: &World) -> Value {
    let template = container(&shop::workload("Deployment", 0), "workingDir: /srv");
    world.want(&[&template]);
    let applied = world.owned(&world.site("shop", "{}"), &template);
    world.api.apply("operator", &applied).ok();
    applied
}

fn an_applying_operator_can_change_and_remove_repaired_fields(world: &World) {
    let applied = applied_child(world);
    for (edit, method) in [
        ("image: 'shop:hotfix', workingDir: /x", "force=true"),
        (
            "image: 'shop:hotfix', workingDir: /x, stdin: true",
            "fieldValidation=Strict",
        ),
    ] {
        world.api.apply("operator", &applied).ok();
        world.edit(&applied, &container_patch(edit));
        let earlier = world.plane.audit(&world.namespace).len();
        world.fix("").exits(0);
        let requests = world.plane.audit(&world.namespace).split_off(earlier);
        assert!(
            requests
                .iter()
                .find(|(verb, uri)| verb == "patch" && !uri.contains("dryRun"))
                .unwrap()
                .1
                .ends_with(method)
        );
        assert_operator_is_unhindered(world, &applied);
    }
}

fn an_operator_with_both_kinds_of_entry_gets_them_as_an_apply(world: &World) {
    let applied = applied_child(world);
    world.api.patch(
        "operator",
        &applied,
        "merge",
        &yaml("metadata: {finalizers: [example.com/keep]}"),
    );
    world.edit(&applied, &container_patch("image: 'shop:hotfix', workingDir: /x"));
    world.fix("").exits(0);
    assert_operator_is_unhindered(world, &applied);
}

fn a_created_child_belongs_to_an_applying_operator(world: &World) {
    let applied = applied_child(world);
    let site = world.api.list("example.com/v1", "Site", &world.namespace).remove(0);
    world
        .api
        .apply("operator", &world.owned(&site, &shop::config_map()))
        .ok();
    world.want(&[
        &container(&shop::workload("Deployment", 0), "workingDir: /srv"),
        &shop::config_map(),
    ]);
    world.api.delete(&applied, "Background");
    world.fix("").exits(0);
    assert_eq!(
        world.at(&applied, "/metadata/ownerReferences"),
        applied["metadata"]["ownerReferences"]
    );
    assert_operator_is_unhindered(world, &applied);
}

fn an_operator_that_lost_its_last_field_gets_an_entry_again(world: &World) {
    world.site("shop", "{}");
    let config = world.place(shop::config_map());
    world.api.apply("operator", &config).ok();
    world.edit(&config, "data: {colour: blue}");
    assert_eq!(world.managers(&config), ["kubectl-edit Update"]);
    world.profile(json!({"manager": "operator", "children": [{"template": shop::config_map(), "owner": "none"}]}));
    world.fix("").exits(0);
    assert_eq!(world.managers(&config), ["operator Apply"]);
    world.edit(&config, "data: {extra: a}");
    assert_eq!(world.show("-o json").brief(), ["added ConfigMap/shop data.extra"]);
}

fn an_object_with_no_managed_fields_gets_none(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    world
        .api
        .patch("restore", &config, "merge", &yaml("metadata: {managedFields: [{}]}"));
    world.edit(&config, "data: {colour: blue}");
    world.fix("").exits(0).says("no writer is recorded");
    assert_eq!(
        (world.at(&config, "/data/colour"), world.managers(&config)),
        (json!("red"), Vec::new())
    );
}

fn a_child_of_an_unknown_operator_blocks_no_later_apply(world: &World) {
    let applied = applied_child(world);
    world.api.delete(&applied, "Background");
    world.fix("").exits(0);
    assert!(!world.managers(&applied).concat().contains("kubectl-drift"));
    assert_eq!(
        world
            .api
            .apply("operator", &container(&applied, "image: 'shop:9'"))
            .ok()
            .pointer(IMAGE)
            .unwrap(),
        "shop:9"
    );
}

fn a_key_that_a_controller_added_to_an_atomic_map_stays_its_own(world: &World) {
    let (_, [service]) = world.family([&shop::service()]);
    world
        .api
        .patch("rollouts", &service, "merge", &yaml("spec: {selector: {revision: r2}}"));
    world.want(&[&with(&shop::service(), "spec: {selector: {app: store}}")]);
    world.fix("").exits(0);
    assert_eq!(
        world.at(&service, "/spec/selector"),
        json!({"app": "store", "revision": "r2"})
    );
    world.fix_in_vain("").exits(0);
}

fn an_entry_left_by_a_killed_run_is_handed_back_without_loss(world: &World) {
    let template = with(&shop::config_map(), "data: {size: large}");
    let (_, [config]) = world.family([&template]);
    for second_edit in ["{}", "data: {size: small}"] {
        world.edit(&config, "data: {colour: null}");
        world.api.apply("kubectl-drift", &world.place(shop::config_map())).ok();
        world.edit(&config, second_edit);
        world.fix("").exits(0);
        assert_eq!(
            (world.at(&config, "/data"), world.managers(&config)),
            (template["data"].clone(), vec!["operator Update".to_owned()])
        );
    }
}

fn an_operator_that_undoes_the_repair_is_reported_and_not_fought(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    world.want(&[&with(&shop::config_map(), "data: {colour: green}")]);
    let api = world.api.clone();
    let object = config.clone();
    let operator = Background::every(Duration::from_millis(300), move || {
        drop(api.patch("operator", &object, "merge", &yaml("data: {colour: red}")))
    });
    world
        .fix("--wait 4s")
        .exits(1)
        .says("the operator (operator) undid it")
        .never_says("The repair held")
        .never_says("To repair");
    assert_eq!(
        world
            .plane
            .audit(&world.namespace)
            .iter()
            .filter(|(_, uri)| uri.ends_with("force=true"))
            .count(),
        1
    );
    drop(operator);
    world.fix("--wait 2s").exits(0).says("The repair held for 2s");
}

fn a_fresh_spec_change_is_left_to_the_operator_first(world: &World) {
    let (site, [config]) = world.family([&shop::config_map()]);
    world.want(&[&with(&shop::config_map(), "data: {colour: '${spec.colour}'}")]);
    world.set_spec(&site, "colour: green");
    let api = world.api.clone();
    let _proxy = world.intercept(move |request, forward| {
        assert!(request.method == "GET", "it wrote, though the operator followed");
        forward().inspect(|_| {
            drop(
                request
                    .path
                    .contains("configmaps/")
                    .then(|| api.patch("operator", &config, "merge", &yaml("data: {colour: green}"))),
            )
        })
    });
    world
        .fix("--wait 6s")
        .exits(0)
        .says("giving the operator")
        .says("Nothing was changed");
}
