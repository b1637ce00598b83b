//! The journal and `undo`.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, SystemTime};

use harness::control_plane::ControlPlane;
use harness::plugin::Run;
use harness::server::Request;
use harness::{until, with, yaml};
use serde_json::json;

use crate::shop::{self, IMAGE, container, container_patch};
use crate::world::{World, fix_command, uids};

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        the_journal_is_private_and_on_disk_before_the_first_write,
        it_refuses_a_repair_that_is_still_running,
        it_reverses_only_what_the_repair_did,
        it_refuses_a_field_that_has_changed_since,
        it_refuses_another_cluster_a_namesake_and_a_paused_resource,
        it_heeds_the_holds_of_the_profile_that_the_repair_used,
        it_steps_back_through_repairs_and_lists_them,
        it_deletes_what_was_created_and_orphans_what_was_there,
        it_keeps_the_claims_of_a_created_stateful_set,
        it_re_creates_what_was_re_created,
        it_gives_a_service_its_node_port_back,
        it_restarts_pods_when_asked,
    ]
}

fn journals(world: &World) -> Vec<PathBuf> {
    let folder = world.plugin.home.path().join(".local/state/kubectl-drift/journal");
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn the_journal_is_private_and_on_disk_before_the_first_write(world: &World) {
    let (_, [config, secret]) = world.family([&shop::config_map(), &shop::secret()]);
    world.edit(&config, "data: {colour: blue}");
    world.edit(&secret, "data: {phrase: b3RoZXI=}");
    let folder = world.plugin.home.path().join(".local/state/kubectl-drift/journal");
    let _proxy = world.intercept(move |request, forward| {
        let saved = || {
            folder
                .read_dir()
                .unwrap()
                .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap())
                .collect::<String>()
        };
        (!request.writes() || (saved().contains("blue") && saved().contains("b3RoZXI=")))
            .then(forward)
            .expect("a write came before the journal")
    });
    world
        .fix("")
        .exits(0)
        .says("its present values will be saved in the journal");
    let journal = journals(world).remove(0);
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&journal), mode(journal.parent().unwrap())), (0o600, 0o700));
    std::fs::File::open(&journal)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(31 * 86_400))
        .unwrap();
    world.plugin.run("undo --list").exits(0).says("No repairs");
    assert!(!journal.exists());
}

fn it_refuses_a_repair_that_is_still_running(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    let is_writing: fn(&Request, bool) -> bool = |request, _| request.writes();
    let is_watching: fn(&Request, bool) -> bool = |request, has_sent_event| has_sent_event && !request.writes();
    for is_moment in [is_writing, is_watching] {
        world.edit(&config, "data: {colour: blue}");
        let (has_come, come) = mpsc::channel();
        let (go_on, may_go_on) = mpsc::channel::<()>();
        let may_go_on = Mutex::new(may_go_on);
        let has_sent_event = AtomicBool::new(false);
        let _proxy = world.intercept(move |request, forward| {
            let is_event = request.writes() && request.path.contains("/events");
            let is_now = is_moment(request, has_sent_event.fetch_or(is_event, Ordering::SeqCst));
            let answer = forward();
            if is_now && has_come.send(()).is_ok() {
                let _ = may_go_on.lock().unwrap().recv();
            }
            answer
        });
        let repair = world.plugin.spawn(&fix_command(""));
        come.recv_timeout(Duration::from_secs(60)).unwrap();
        drop(come);
        world.plugin.run("undo --yes").exits(2).says("is still running");
        world.plugin.run("undo --list").exits(0).says("running");
        drop(go_on);
        Run::of(repair).exits(0);
        assert_eq!(world.at(&config, "/data/colour"), "red");
        world.plugin.run("undo --yes").exits(0);
        assert_eq!(world.at(&config, "/data/colour"), "blue");
    }
}

fn it_reverses_only_what_the_repair_did(world: &World) {
    let template = shop::workload("Deployment", 0);
    let (_, [child]) = world.family([&template]);
    world.profile(json!({"children": [{"template": template, "warning": "mind the gap"}]}));
    world.edit(&child, "spec: {template: {spec: {serviceAccountName: strong, containers: [{name: app, image: 'shop:hotfix', env: [{name: DEBUG, value: a}]}]}}}");
    let drifted = world.at(&child, "/spec");
    let findings = world.show("-o json").brief();
    world.fix("").exits(0).says("To undo: kubectl drift undo 2");
    world
        .api
        .patch("tuner", &child, "merge", &yaml("spec: {minReadySeconds: 7}"));
    world.plugin.run("undo").exits(2).says("--yes");
    world
        .plugin
        .run("undo --yes")
        .exits(0)
        .says("warning: mind the gap")
        .says("- shop:1 + shop:hotfix");
    assert_eq!(world.at(&child, "/spec"), with(&drifted, "minReadySeconds: 7"));
    assert_eq!(
        world.show("-o json").brief(),
        findings,
        "the fields are their writers' again"
    );
    world.plugin.run("undo --yes").exits(2).says("no repair to undo");
}

fn it_refuses_a_field_that_has_changed_since(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    world.edit(&config, "data: {colour: blue, extra: a}");
    world.fix("").exits(0);
    world.edit(&config, "data: {colour: green}");
    world
        .plugin
        .run("undo --yes")
        .exits(1)
        .says("data.colour is not put back: it has changed since the repair");
    assert_eq!(world.at(&config, "/data"), json!({"colour": "green", "extra": "a"}));
}

fn it_refuses_another_cluster_a_namesake_and_a_paused_resource(world: &World) {
    let (site, [config]) = world.family([&shop::config_map()]);
    world.edit(&config, "data: {colour: blue}");
    world.fix("").exits(0);
    let writes = world.writes();
    let other = ControlPlane::without_controllers(&[]).unwrap();
    world
        .plugin
        .set_kubeconfig(&other.kubeconfig(&other.api.url, &world.namespace, None));
    world
        .plugin
        .run("undo --yes")
        .exits(2)
        .says("was made on another cluster");
    world.connect(&world.api.url);
    world.set_spec(&site, "suspend: true");
    world.plugin.run("undo --yes").exits(1).says("paused by spec.suspend");
    world.set_spec(&site, "suspend: false");
    world.api.delete(&config, "Background");
    world.child(&site, &shop::config_map());
    world
        .plugin
        .run("undo --yes")
        .exits(1)
        .says("replaced since the repair");
    assert_eq!(world.writes(), writes);
}

fn it_heeds_the_holds_of_the_profile_that_the_repair_used(world: &World) {
    let (site, [config]) = world.family([&shop::config_map()]);
    let hold = serde_json::json!({"when": "${has(spec.window)}", "reason": "its window is open"});
    world.profile(serde_json::json!({"children": [{"template": shop::config_map()}], "hold": [hold]}));
    world.edit(&config, "data: {colour: blue}");
    world.fix("").exits(0);
    let writes = world.writes();
    world.set_spec(&site, "window: now");
    world.plugin.run("undo --yes").exits(1).says("its window is open");
    assert_eq!(world.writes(), writes);
}

fn it_steps_back_through_repairs_and_lists_them(world: &World) {
    let (_, [config]) = world.family([&shop::config_map()]);
    let ids = ["green", "white"].map(|colour| {
        world.want(&[&with(&shop::config_map(), &format!("data: {{colour: {colour}}}"))]);
        world.fix("-o json").exits(0).json()["journal"]
            .as_str()
            .unwrap()
            .to_owned()
    });
    world
        .plugin
        .run(&format!("undo {} --yes", ids[0]))
        .exits(1)
        .says("changed since");
    for colour in ["green", "red"] {
        world.plugin.run("undo --yes").exits(0);
        assert_eq!(world.at(&config, "/data/colour"), colour);
    }
    world
        .plugin
        .run("undo --list")
        .exits(0)
        .says(&format!("{} test undone patch ConfigMap", ids[1]));
    world
        .plugin
        .run("undo ../../x --yes")
        .exits(2)
        .says("there is no repair");
}

fn it_deletes_what_was_created_and_orphans_what_was_there(world: &World) {
    let _kubelet = world.kubelet();
    let (_, [set]) = world.family([&shop::workload("ReplicaSet", 1)]);
    let orphan = world.ready_pods(1);
    world.api.delete(&set, "Orphan");
    world.want(&[&shop::workload("ReplicaSet", 2), &shop::config_map()]);
    world.fix("").exits(0);
    world.ready_pods(2);
    world.plugin.run("undo --yes").exits(0);
    assert_eq!(
        (world.api.find(&set), world.api.find(&world.place(shop::config_map()))),
        (None, None)
    );
    assert_eq!(uids(&world.pods()), uids(&orphan));
}

fn it_keeps_the_claims_of_a_created_stateful_set(world: &World) {
    world.site("shop", "{}");
    let claim = world.api.create(
        "test",
        &world.place(with(&shop::claim(), "metadata: {name: data-shop-0}")),
    );
    let _kubelet = world.kubelet();
    world.want(&[&shop::stateful_set(1, "{whenDeleted: Delete}")]);
    world.fix("").exits(0);
    until("the claim to be adopted", || {
        world.at(&claim, "/metadata/ownerReferences").is_array()
    });
    world.plugin.run("undo --yes").exits(0);
    until("the pod to go", || world.pods().is_empty());
    assert!(
        ["ownerReferences", "deletionTimestamp"]
            .iter()
            .all(|field| world.at(&claim, &format!("/metadata/{field}")).is_null())
    );
}

fn it_re_creates_what_was_re_created(world: &World) {
    let (_, [service]) = world.family([&shop::service()]);
    world.want(&[&with(&shop::service(), "spec: {clusterIP: None}")]);
    world.fix("--recreate").exits(0);
    world
        .plugin
        .run("undo --yes")
        .exits(0)
        .says("re-create Service shop")
        .says("has been undone");
    assert_eq!(
        (world.at(&service, "/spec"), world.managers(&service)),
        (service["spec"].clone(), vec!["operator Update".to_owned()])
    );
}

fn it_gives_a_service_its_node_port_back(world: &World) {
    let (_, [service]) = world.family([&shop::service()]);
    let opened = world.edit(&service, "spec: {type: NodePort}");
    world.fix("").exits(0);
    world.plugin.run("undo --yes").exits(0);
    assert_eq!(world.at(&service, "/spec"), opened["spec"]);
}

fn it_restarts_pods_when_asked(world: &World) {
    let _kubelet = world.kubelet();
    let template = shop::workload("ReplicaSet", 1);
    let (_, [set]) = world.family([&template]);
    world.ready_pods(1);
    world.edit(&set, &container_patch("workingDir: /x"));
    world.want(&[&container(&template, "image: 'shop:2'")]);
    world.fix("--restart-pods").exits(0);
    world
        .plugin
        .run("undo --yes --restart-pods")
        .exits(0)
        .says("evicted pod");
    assert_eq!(
        (
            &world.at(&set, IMAGE),
            &world.ready_pods(1)[0]["spec"]["containers"][0]["image"]
        ),
        (&json!("shop:1"), &json!("shop:1"))
    );
}
