//! Values that a real mutating webhook rewrites.

use harness::webhook::{Verdict, Webhook};
use harness::{text, with};
use serde_json::{Value, json};

use crate::shop::{self, IMAGE, container, container_patch};
use crate::world::{World, uids};

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        verify_and_fix_recognise_a_rewritten_value,
        real_drift_under_a_rewrite_is_still_repaired,
        verify_without_the_right_to_patch_says_so,
        a_pod_that_admission_changed_is_not_stale,
        a_denial_is_reported_and_never_leads_to_a_deletion,
    ]
}

/// Sends the images of one kind through a mirror, and injects a variable.
fn mirror(world: &World, kind: &'static str, spec: &'static str) -> Webhook {
    Webhook::start(&world.plane, &world.namespace, move |request| {
        let container = format!("{spec}/containers/0");
        let image = request["object"]
            .pointer(&format!("{container}/image"))
            .map_or("", text);
        Verdict::Patch(if request["object"]["kind"] != kind || image.starts_with("mirror/") {
            Vec::new()
        } else {
            vec![
                json!({"op": "replace", "path": format!("{container}/image"), "value": format!("mirror/{image}")}),
                json!({"op": "add", "path": format!("{container}/env"), "value": [{"name": "INJECTED", "value": "a"}]}),
            ]
        })
    })
}

fn verify_and_fix_recognise_a_rewritten_value(world: &World) {
    let _webhook = mirror(world, "Deployment", "/spec/template/spec");
    let (_, [child]) = world.family([&shop::workload("Deployment", 0)]);
    world
        .show("")
        .exits(0)
        .says("may have drifted")
        .says("may have rewritten it")
        .never_says("kubectl drift fix");
    world
        .show("--verify")
        .exits(0)
        .says("admission rewrites the desired value");
    world
        .fix_in_vain("--recreate")
        .exits(0)
        .says("admission rewrites the desired value");
    world.edit(&child, &container_patch("workingDir: /x"));
    assert_eq!(
        world.show("--verify -o json").exits(1).brief(),
        ["added Deployment/shop spec.template.spec.containers[name=app].workingDir"]
    );
    world.fix("").exits(0);
    assert_eq!(world.at(&child, "/spec"), child["spec"]);
}

fn real_drift_under_a_rewrite_is_still_repaired(world: &World) {
    let _webhook = mirror(world, "Deployment", "/spec/template/spec");
    let (_, [child]) = world.family([&shop::workload("Deployment", 0)]);
    world.want(&[&container(&shop::workload("Deployment", 0), "image: 'shop:2'")]);
    world.show("--verify").exits(1);
    world.fix("").exits(0).says("admission will store another value");
    assert_eq!(world.at(&child, IMAGE), "mirror/shop:2");
    world.fix_in_vain("").exits(0);
}

fn verify_without_the_right_to_patch_says_so(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    world.edit(&config, "data: {colour: blue}");
    world.restrict("[{apiGroups: ['*'], resources: ['*'], verbs: [get, list]}]");
    world
        .show("--verify")
        .exits(1)
        .says("whether admission rewrites ConfigMap")
        .says("cannot patch");
}

fn a_pod_that_admission_changed_is_not_stale(world: &World) {
    let _webhook = mirror(world, "Pod", "/spec");
    let _kubelet = world.kubelet();
    let template = shop::workload("ReplicaSet", 1);
    let (_, [set]) = world.family([&template]);
    let old = world.ready_pods(1);
    assert_eq!(old[0]["spec"]["containers"][0]["image"], "mirror/shop:1");
    world.show("").exits(0);

    // A later write by the operator hides when the template was written, so only the server can tell.
    let template: Value = with(&template, "spec: {minReadySeconds: 1}");
    world
        .api
        .patch("operator", &set, "merge", &json!({"spec": {"minReadySeconds": 1}}));
    world.want(&[&template]);
    world.show("--verify").exits(0);
    world.fix_in_vain("--restart-pods").exits(0);

    world.want(&[&container(&template, "image: 'shop:2'")]);
    world.fix("--restart-pods").exits(0);
    assert_ne!(uids(&world.ready_pods(1)), uids(&old));
    world.show("").exits(0);
}

fn a_denial_is_reported_and_never_leads_to_a_deletion(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    world.edit(&config, "data: {colour: blue}");
    let _webhook = Webhook::start(&world.plane, &world.namespace, |request| {
        if request["operation"] == "UPDATE" {
            Verdict::Deny("this field is immutable".into())
        } else {
            Verdict::Patch(Vec::new())
        }
    });
    world
        .fix_in_vain("--recreate")
        .exits(1)
        .says("denied the request: this field is immutable");
}
