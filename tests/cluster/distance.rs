//! A cluster that is far away, or busy.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use harness::distance::{Lockstep, delay};
use harness::proxy::failure;
use harness::{side_by_side, with, yaml};

use crate::shop::{service, workload};
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        among_300_crds_few_round_trips_are_needed,
        a_child_that_an_add_on_made_is_found_however_its_resource_is_selected,
        a_scan_of_every_namespace_lists_the_roles_once,
        fewer_requests_are_sent_at_once_to_a_server_that_throttles
    ]
}

fn among_300_crds_few_round_trips_are_needed(_: &World) {
    let world = World::alone(&[]);
    world.api.install_idle_crds(300);
    let services = std::sync::Mutex::new(Vec::new());
    side_by_side(0..50, |number| {
        let site = world.site(&format!("site-{number}"), "{image: 'shop:1'}");
        let name = format!("metadata: {{name: site-{number}}}");
        let pods = format!(
            "spec: {{selector: {{matchLabels: {{n: n{number}}}}}, template: {{metadata: {{labels: {{n: n{number}}}}}}}}}"
        );
        world.child(&site, &with(&with(&workload("Deployment", 1), &name), &pods));
        let service = world.child(&site, &with(&service(), &name));
        services
            .lock()
            .unwrap()
            .push(world.edit(&service, "spec: {sessionAffinity: ClientIP}"));
    });
    let affinities = |wanted: &str| {
        services
            .lock()
            .unwrap()
            .iter()
            .filter(|service| world.at(service, "/spec/sessionAffinity") == wanted)
            .count()
    };

    let (url, connections) = delay(&world.api.url, Duration::ZERO);
    world.connect(&url);
    world.plugin.run("show site/site-3").exits(1);
    assert_eq!(connections.load(Ordering::SeqCst), 1, "HTTP/2 carries every request");

    let lockstep = Lockstep::start(&world.plane);
    world.connect(&lockstep.server.url);
    let round_trips = |run: harness::plugin::Run, status: i32, most: usize| {
        run.exits(status);
        let count = lockstep.take_round_trips();
        eprintln!("round trips: {count}, of at most {most}");
        assert!(count <= most, "{count} round trips");
    };
    round_trips(world.plugin.run("show site/site-3"), 1, 12);

    // The operator may make Gadgets, and no other custom kind.
    let site = world.api.get(&world.place(yaml(
        "{apiVersion: example.com/v1, kind: Site, metadata: {name: site-3}}",
    )));
    world.child(
        &site,
        &yaml("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: inner}}"),
    );
    world.api.install_operator("shop", "[{apiGroups: ['', apps, example.com], resources: [services, deployments, sites/status, gadgets], verbs: [create, update]}]");
    for selection in ["site/site-3", "deploy/site-3"] {
        let before = world.plane.audit(&world.namespace).len();
        round_trips(world.plugin.run(&format!("{selection} -v")).says("Gadget inner"), 1, 12);
        let requests = world.plane.audit(&world.namespace).len() - before;
        assert!(requests <= 100, "{requests} requests");
    }
    world.want(&[&with(&service(), "metadata: {name: '${metadata.name}'}")]);
    round_trips(world.fix("").says("(50 of 50)"), 0, 100);
    assert_eq!(affinities("None"), 50);
    round_trips(world.plugin.run("undo --yes"), 0, 100);
    assert_eq!(affinities("ClientIP"), 50);
}

fn a_child_that_an_add_on_made_is_found_however_its_resource_is_selected(_: &World) {
    let world = World::alone(&[]);
    let (site, _) = world.family([&service()]);
    let gadget = yaml("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: extra}, spec: {size: 1}}");
    let gadget = world.api.create("add-on", &world.owned(&site, &gadget));
    world
        .api
        .patch("kubectl-edit", &gadget, "merge", &yaml("spec: {size: 2}"));
    for (name, resources) in [("shop", "services, sites/status"), ("add-on", "sites, gadgets")] {
        let rules = format!("[{{apiGroups: ['', example.com], resources: [{resources}], verbs: [create, update]}}]");
        world.api.install_operator(name, &rules);
    }
    for selection in ["site/shop", "sites", "-A"] {
        let run = world.plugin.run(&format!("{selection} --profile site.yaml -o json"));
        assert_eq!(run.exits(1).brief(), ["edited Gadget/extra spec.size"], "{selection}");
    }
}

fn a_scan_of_every_namespace_lists_the_roles_once(_: &World) {
    let world = World::alone(&[]);
    let site = world.site("shop", "{}");
    world.edit(&world.child(&site, &service()), "spec: {sessionAffinity: ClientIP}");
    let rules = "[{apiGroups: [example.com], resources: [sites/status], verbs: [update]}]";
    world.api.install_operator("shop", rules);
    let report = world.plugin.run("-A -o json").exits(1).json();
    assert!(report["resources"][0]["operator"].is_object(), "{report}");
    let requests = world.plane.audit(&world.namespace);
    let lists = requests.iter().filter(|(_, path)| path.contains("/clusterroles?"));
    assert_eq!(lists.count(), 1, "{requests:?}");
}

fn fewer_requests_are_sent_at_once_to_a_server_that_throttles(world: &World) {
    let site = world.site("shop", "{}");
    world.edit(&world.child(&site, &service()), "spec: {sessionAffinity: ClientIP}");
    let counts = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0), AtomicUsize::new(0)]);
    let shared = counts.clone();
    let _proxy = world.intercept(move |request, forward| {
        let [in_flight, throttled, most] = &*shared;
        // More requests are refused than there are places for.
        if request.path.contains("limit=") && throttled.fetch_add(1, Ordering::SeqCst) < 150 {
            let mut reply = failure(429, "TooManyRequests");
            reply.headers.push(("retry-after".into(), "1".into()));
            return Some(reply);
        }
        let now = in_flight.fetch_add(1, Ordering::SeqCst) + 1;
        if request.path.contains("limit=") {
            most.fetch_max(now, Ordering::SeqCst);
        }
        let reply = forward();
        in_flight.fetch_sub(1, Ordering::SeqCst);
        reply
    });
    assert_eq!(
        world.plugin.run("show site/shop -o json").exits(1).brief(),
        ["edited Service/shop spec.sessionAffinity"]
    );
    assert!((1..=2).contains(&counts[2].load(Ordering::SeqCst)));
}
