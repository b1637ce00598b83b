//! `--prune` and `--remove-finalizer`, and the races of cleaning up.

use std::sync::atomic::{AtomicBool, Ordering};

use harness::proxy::failure;
use harness::webhook::{Verdict, Webhook};
use harness::{until, with, yaml};
use serde_json::{Value, json};

use crate::shop;
use crate::world::{PROFILE, World};

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        only_what_is_known_owned_and_unwanted_is_unexpected,
        a_prune_goes_on_past_what_is_gone_replaced_or_refused,
        secrets_need_naming_and_claims_are_never_pruned,
        an_object_is_stuck_after_five_minutes_and_points_at_its_dependent,
        only_the_named_finalizer_goes_and_only_from_what_is_terminating,
        a_storage_finalizer_stays_and_no_claim_goes_by_cascade,
        a_webhook_that_is_down_is_named,
    ]
}

fn named(object: &Value, name: &str) -> Value {
    with(object, &format!("metadata: {{name: {name}}}"))
}

fn unwant(world: &World, templates: &[&Value]) {
    world.profile(json!({"children": templates.iter().map(|template| json!({"when": "${spec.?extras}", "template": template})).collect::<Vec<_>>()}));
}

fn hold_and_delete(world: &World, object: &Value, finalizers: &str) {
    world.api.patch(
        "operator",
        object,
        "merge",
        &yaml(&format!("metadata: {{finalizers: [{finalizers}]}}")),
    );
    world
        .api
        .send("DELETE", &world.api.path(object), "application/json", &json!({}))
        .ok();
}

fn only_what_is_known_owned_and_unwanted_is_unexpected(world: &World) {
    let (_, [config, _]) = world.family([&shop::config_map(), &named(&shop::config_map(), "unlisted")]);
    world.child(&config, &named(&shop::config_map(), "grandchild"));
    world.api.create("operator", &world.place(shop::service()));
    unwant(world, &[&shop::config_map(), &shop::service(), &shop::secret()]);
    assert_eq!(
        world.show("-o json").exits(1).says("--prune").brief(),
        ["unexpected ConfigMap/shop"]
    );
    world.fix_in_vain("").exits(1);
    world
        .plugin
        .run(&format!("fix {PROFILE} --prune --yes"))
        .exits(2)
        .says("TYPE");
    world
        .fix("--prune")
        .exits(0)
        .says("these are deleted with it: ConfigMap grandchild");
    assert_eq!(world.api.find(&config), None);
    world.plugin.run("undo --yes").exits(0);
    assert_eq!(world.at(&config, "/data"), config["data"]);
}

fn a_prune_goes_on_past_what_is_gone_replaced_or_refused(world: &World) {
    let templates = ["gone", "replaced", "refused", "last"].map(|name| named(&shop::config_map(), name));
    let (site, [gone, replaced, refused, last]) = world.family(templates.each_ref());
    unwant(world, &templates.each_ref());
    let api = world.api.clone();
    let namesake = world.owned(&site, &templates[1]);
    let once = AtomicBool::new(true);
    let _proxy = world.intercept(move |request, forward| {
        let is_delete_of = |name: &str| request.writes() && request.path.ends_with(name);
        if is_delete_of("gone") {
            api.delete(&gone, "Background");
        } else if is_delete_of("replaced") && once.swap(false, Ordering::SeqCst) {
            api.delete(&namesake, "Background");
            api.create("operator", &namesake);
        }
        if is_delete_of("refused") {
            Some(failure(403, "Forbidden"))
        } else {
            forward()
        }
    });
    let report = world
        .fix("--prune -o json")
        .exits(2)
        .says("could not delete ConfigMap")
        .says("is left alone")
        .json();
    assert_eq!(
        [0, 1, 2, 3].map(|index| report["steps"][index]["result"].clone()),
        ["not-needed", "skipped", "failed", "done"]
    );
    assert_eq!(
        [replaced, refused, last].map(|object| world.api.find(&object).is_some()),
        [true, true, false]
    );
}

fn secrets_need_naming_and_claims_are_never_pruned(world: &World) {
    let (_, [secret, _, config]) = world.family([&shop::secret(), &shop::claim(), &shop::config_map()]);
    world.child(&config, &named(&shop::claim(), "below"));
    unwant(world, &[&shop::secret(), &shop::claim(), &shop::config_map()]);
    world
        .fix_in_vain("--prune")
        .exits(1)
        .says("only with --only secret/shop")
        .says("/below would be deleted with it");
    world
        .fix_in_vain("--prune --only pvc/shop")
        .exits(1)
        .says("is never deleted");
    world.fix("--prune --only secret/shop").exits(1);
    assert_eq!(world.api.find(&secret), None);
}

fn an_object_is_stuck_after_five_minutes_and_points_at_its_dependent(world: &World) {
    let site = world.site("shop", "{}");
    let config = world.child(
        &site,
        &with(&shop::config_map(), "metadata: {finalizers: [example.com/keep]}"),
    );
    world.set_status("operator", &site, "observedGeneration: 1");
    world
        .api
        .send(
            "DELETE",
            &world.api.path(&site),
            "application/json",
            &json!({"propagationPolicy": "Foreground"}),
        )
        .ok();
    until("the child to be deleted", || {
        !world.at(&config, "/metadata/deletionTimestamp").is_null()
    });
    world
        .plugin
        .run("show sites")
        .exits(0)
        .says("held: it is being deleted");
    for object in [&site, &config] {
        world.plane.replay(&with(
            &world.api.get(object),
            "metadata: {deletionTimestamp: '2020-01-01T00:00:00Z'}",
        ));
    }
    let run = world
        .plugin
        .run("show sites -o json")
        .exits(1)
        .says("d, held by example.com/keep")
        .says("waiting for its dependents");
    assert_eq!(
        run.says("--remove-finalizer example.com/keep").brief(),
        ["stuck Site/shop", "stuck ConfigMap/shop"]
    );
    world
        .plugin
        .run("fix sites --yes --wait 0s --remove-finalizer foregroundDeletion")
        .exits(1);
    world
        .plugin
        .run("fix sites --yes --wait 0s --remove-finalizer example.com/keep")
        .says("done: remove a finalizer from ConfigMap");
    until("the owner to follow", || world.api.find(&site).is_none());
}

fn only_the_named_finalizer_goes_and_only_from_what_is_terminating(world: &World) {
    let [living, first, second] = ["living", "first", "second"].map(|name| world.site(name, "{}"));
    world.child(&first, &shop::config_map());
    world.api.patch(
        "operator",
        &living,
        "merge",
        &yaml("metadata: {finalizers: [example.com/a]}"),
    );
    let fix = |name: &str| {
        world.plugin.run(&format!(
            "fix sites --yes --wait 0s --remove-finalizer example.com/{name}"
        ))
    };
    fix("a").exits(2).says("no selected object is terminating");
    hold_and_delete(world, &first, "example.com/b, example.com/a");
    hold_and_delete(world, &second, "example.com/a");
    let run = fix("a")
        .exits(1)
        .says("cannot be undone")
        .says("deleted with it: ConfigMap shop");
    run.says("it has still not gone: it is held by example.com/b")
        .never_says("To undo");
    assert_eq!(
        (world.at(&first, "/metadata/finalizers"), world.api.find(&second)),
        (json!(["example.com/b"]), None)
    );
    fix("b").exits(0);
    assert_eq!(
        (world.api.find(&first), world.at(&living, "/metadata/finalizers")),
        (None, json!(["example.com/a"]))
    );
}

fn a_storage_finalizer_stays_and_no_claim_goes_by_cascade(world: &World) {
    let (site, [claim, _]) = world.family([&shop::claim(), &shop::config_map()]);
    let user = "{apiVersion: v1, kind: Pod, metadata: {name: user}, spec: {nodeName: a, containers: [{name: a, image: a}], volumes: [{name: a, persistentVolumeClaim: {claimName: shop}}]}}";
    world.api.create("test", &world.place(yaml(user)));
    world
        .api
        .send("DELETE", &world.api.path(&claim), "application/json", &json!({}))
        .ok();
    world
        .fix_in_vain("--remove-finalizer kubernetes.io/pvc-protection")
        .exits(1)
        .says("protects storage");
    hold_and_delete(world, &site, "example.com/a");
    world
        .fix_in_vain("--remove-finalizer example.com/a")
        .exits(1)
        .says("/shop would be deleted with it");
}

fn a_webhook_that_is_down_is_named(world: &World) {
    let site = world.site("shop", "{}");
    hold_and_delete(world, &site, "example.com/a");
    let webhook = Webhook::start(&world.plane, &world.namespace, |_| Verdict::Unreachable);
    let fix = || {
        world
            .plugin
            .run("fix sites --yes --wait 0s --remove-finalizer example.com/a")
    };
    fix().exits(2).says(&format!(
        "failed calling webhook \"namespaced.{}.example.com\"",
        world.namespace
    ));
    drop(webhook);
    until("the removal to pass", || fix().status == Some(0));
}
