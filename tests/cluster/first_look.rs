//! With nothing prepared: the spec against the children, siblings, and the repairs that a report offers.

use harness::{items, schemaless_crd, until, with, yaml};
use serde_json::{Value, json};

use crate::shop::{self, IMAGE};
use crate::team::on_terminal;
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        an_ignored_image_is_found_and_repaired_down_to_the_pods,
        a_suspicion_is_written_only_when_its_field_is_named,
        a_hand_edit_goes_back_to_its_revision,
        a_child_that_is_switched_off_is_suspected,
        one_missing_service_is_found_among_200,
        only_siblings_in_the_namespace_bear_out_a_repair,
        a_child_that_its_siblings_have_is_restored_by_the_suggested_command,
        the_summary_tells_childless_from_unjudged,
    ]
}

pub fn crds() -> Vec<Value> {
    vec![schemaless_crd("example.com/v1", "Stall")]
}

fn an_ignored_image_is_found_and_repaired_down_to_the_pods(world: &World) {
    let _kubelet = world.kubelet();
    let site = world.site("shop", "image: 'shop:1'");
    let set = world.child(&site, &shop::workload("ReplicaSet", 1));
    world.ready_pods(1);
    world.set_spec(&site, "image: 'shop:2'");
    world
        .plugin
        .run("show")
        .exits(1)
        .says("from spec.image")
        .says("the same image repository under another tag");
    world.plugin.run("fix --yes --wait 0s --restart-pods").exits(1);
    assert!(world.writes().is_empty());
    assert_eq!(world.follow_advice("show"), 1);
    assert_eq!(world.at(&set, IMAGE), "shop:2");
    assert_eq!(world.ready_pods(1)[0]["spec"]["containers"][0]["image"], "shop:2");
    world.plugin.run("show").exits(0);
    assert_eq!(world.follow_advice("show"), 0);
}

fn a_suspicion_is_written_only_when_its_field_is_named(world: &World) {
    let site = world.site("shop", "{}");
    let deployment = world.child(&site, &shop::workload("Deployment", 0));
    world.set_spec(&site, "resources: {limits: {memory: 2Gi}}");
    let shown = world.plugin.run("show").exits(0).says("suspected").says("2Gi");
    shown.says(&format!(
        "To ask the operator itself: kubectl drift show site/shop -n {} --sandbox",
        world.namespace
    ));
    // The tests' plugin has no PATH.
    world
        .plugin
        .run("show --sandbox --yes")
        .exits(2)
        .says("neither docker nor podman");
    world.plugin.run("fix --yes --wait 0s --only deployment/shop").exits(0);
    assert!(world.writes().is_empty());
    assert_eq!(world.follow_advice("show"), 0);
    let field = "deployment/shop:spec.template.spec.containers[name=app].resources.limits.memory";
    world
        .plugin
        .run(&format!("fix --yes --wait 0s --only {field}"))
        .exits(0);
    let limit = "/spec/template/spec/containers/0/resources/limits/memory";
    assert_eq!(world.at(&deployment, limit), "2Gi");
    world.plugin.run("undo --yes").exits(0);
    assert_eq!(world.at(&deployment, limit), Value::Null);
}

fn a_hand_edit_goes_back_to_its_revision(world: &World) {
    let deployment = world.child(&world.site("shop", "{}"), &shop::workload("Deployment", 0));
    let revisions = |count| {
        until("revisions", || {
            world.api.list("apps/v1", "ReplicaSet", &world.namespace).len() == count
        })
    };
    revisions(1);
    world.kubectl(&["set", "image", "deploy/shop", "app=shop:2"]);
    revisions(2);
    world.kubectl(&["set", "env", "deploy/shop", "DEBUG=1"]);
    revisions(3);
    assert_eq!(world.follow_advice("show"), 1);
    assert_eq!(world.at(&deployment, "/spec/template"), deployment["spec"]["template"]);
    world.plugin.run("show").exits(0);
}

fn a_child_that_is_switched_off_is_suspected(world: &World) {
    let site = world.site("shop", "ingress: {enabled: true}");
    let ingress = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop}, spec: {rules: [{host: shop.example}]}}";
    world.child(&site, &yaml(ingress));
    world.set_spec(&site, "ingress: {enabled: false}");
    world
        .plugin
        .run("show")
        .exits(0)
        .says("Ingress shop suspected")
        .says("the spec switches it off");
}

fn one_missing_service_is_found_among_200(world: &World) {
    for number in 0..200 {
        let name = format!("metadata: {{name: shop{number}}}");
        let site = world.site(&format!("shop{number}"), &format!("visitors: {}", number + 10));
        world.child(&site, &with(&shop::config_map(), &name));
        if number != 137 {
            world.child(
                &site,
                &with(
                    &shop::service(),
                    &format!("{{{name}, spec: {{selector: null, clusterIP: None}}}}"),
                ),
            );
        }
    }
    for arguments in ["", "site/shop137", "service/shop137"] {
        assert_eq!(
            world.plugin.run(&format!("show {arguments} -o json")).exits(1).brief(),
            ["missing Service/shop137"]
        );
    }
    world
        .plugin
        .run("fix --yes --wait 0s")
        .exits(1)
        .says("199 of the 199 other resources");
    assert!(world.writes().is_empty());
}

fn only_siblings_in_the_namespace_bear_out_a_repair(world: &World) {
    let open = |world: &World, name: &str, colour: &str| {
        let stall = json!({"apiVersion": "example.com/v1", "kind": "Stall", "metadata": {"name": name}, "spec": {"paint": colour}});
        let stall = world.api.create("kubectl-create", &world.place(stall));
        let map = with(
            &shop::config_map(),
            &format!("{{metadata: {{name: {name}}}, data: {{colour: {colour}}}}}"),
        );
        (world.child(&stall, &map), stall)
    };
    let others = [("one", "green"), ("two", "blue"), ("three", "black")];
    for (name, colour) in others {
        open(&world.another(), name, colour);
    }
    let (map, stall) = open(world, "shop", "red");
    world.set_spec(&stall, "paint: white");
    let selections = ["stall/shop", "stalls -A"];
    for selection in selections {
        world.plugin.run(&format!("show {selection}")).exits(0);
    }
    for (name, colour) in others {
        open(world, name, colour);
    }
    for selection in selections {
        assert_eq!(
            world
                .plugin
                .run(&format!("show {selection} -o json"))
                .exits(1)
                .findings()
                .len(),
            1
        );
    }
    assert_eq!(world.follow_advice("show stalls -A"), 1);
    assert_eq!(world.at(&map, "/data/colour"), "white");
}

fn a_child_that_its_siblings_have_is_restored_by_the_suggested_command(world: &World) {
    let services = [("shop", 81), ("blog", 82), ("wiki", 83), ("chat", 84)].map(|(name, port)| {
        let site = world.site(name, &format!("port: {port}"));
        let named = format!("metadata: {{name: {name}}}");
        world.child(&site, &with(&shop::config_map(), &named));
        let spec = format!("spec: {{type: NodePort, selector: {{app: {name}}}, ports: [{{port: {port}}}]}}");
        world.child(&site, &with(&with(&shop::service(), &named), &spec))
    });
    let lost = &services[0];
    world.api.delete(lost, "Background");
    world.plugin.run("fix site/shop --yes --wait 0s").exits(1);
    on_terminal(world, "", "fix site/shop --interactive -o json", "n\n")
        .exits(1)
        .says("you declined it")
        .never_says("it needs --only");
    assert_eq!(world.writes(), [""; 0]);
    world
        .plugin
        .run("fix site/shop --only service/shop --dry-run")
        .says("+ selector: + app: shop")
        .says("port: 81")
        .says("its content is only a guess: it is a copy of another resource's child");

    assert_eq!(world.follow_advice("site/shop"), 1);
    let made = world.api.get(lost);
    for pointer in [
        "/spec/selector",
        "/spec/ports/0/targetPort",
        "/metadata/ownerReferences",
    ] {
        assert_eq!(made.pointer(pointer), lost.pointer(pointer));
    }
    assert_eq!(world.managers(lost), world.managers(&services[1]));
    world.plugin.run("sites").exits(0);
    let writes = world.writes();
    world.plugin.run("fix site/shop --only service/shop --yes").exits(0);
    assert_eq!(world.writes(), writes);
    world.plugin.run("undo --yes").exits(0);
    assert_eq!(world.plugin.run("sites -o json").brief(), ["missing Service/shop"]);
}

fn the_summary_tells_childless_from_unjudged(world: &World) {
    let site = world.site("shop", "image: 'shop:1'");
    world.site("bare", "{}");
    let gadget =
        |name: &str| json!({"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": {"name": name}, "spec": {}});
    let nested = world.child(&site, &gadget("inner"));
    world.child(&nested, &shop::workload("Deployment", 0));
    let monitor = with(&gadget("watch"), "kind: Monitor");
    world.api.install_crd(&schemaless_crd("example.com/v1", "Monitor"));
    world.api.create("kubectl-create", &world.place(monitor));
    let run = world
        .plugin
        .run("show -v")
        .exits(0)
        .says("children └─ Gadget inner")
        .says("s old └─ Deployment shop 0/0 ready");
    run.says("no drift found (compared 1 spec field)")
        .says("no drift found (found no children to check)")
        .says("no drift found (its kind seems to make no children)")
        .says("4 resources: no drift found")
        .never_says("unverified");
    let report = world.plugin.run("show -o json").json();
    assert_eq!(report["summary"]["childless"], 1);
    assert!(
        items(&report["resources"])
            .iter()
            .all(|resource| resource["state"] == "unverified")
    );
}
