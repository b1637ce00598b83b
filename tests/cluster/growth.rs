//! At four and ten times the size, requests, bytes and the server's own reads grow no faster than the work.

use std::sync::{Arc, Mutex};

use harness::api::Reply;
use harness::helm::{manifest, release_secret};
use harness::server::Server;
use harness::{side_by_side, with, yaml};
use serde_json::{Value, json};

use crate::shop::{config_map, secret, service, workload};
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        releases_with_history_are_read_in_proportion,
        a_release_with_many_secrets_is_repaired_in_proportion,
        among_many_writes_a_change_since_the_plan_is_still_seen,
        undo_of_many_resources_is_in_proportion,
        no_config_map_is_downloaded_for_the_sake_of_others,
        a_hostile_release_costs_only_itself,
        a_newer_server_may_have_a_default_for_any_field,
    ]
}

#[derive(Clone, Default)]
struct Traffic {
    paths: Vec<String>,
    bytes: usize,
    answers: String,
}

fn watch(world: &World) -> (Server, Arc<Mutex<Traffic>>) {
    let traffic = Arc::new(Mutex::new(Traffic::default()));
    let shared = traffic.clone();
    let server = world.intercept(move |request, forward| {
        let reply = forward()?;
        let mut traffic = shared.lock().unwrap();
        traffic.paths.push(request.path.clone());
        traffic.bytes += reply.body.len();
        traffic.answers += &String::from_utf8_lossy(&reply.body);
        Some(reply)
    });
    (server, traffic)
}

/// `cost` is measured in a new namespace at each size.
#[track_caller]
fn assert_linear<const N: usize>(world: &World, least: usize, cost: impl Fn(&World, usize) -> [usize; N]) {
    let [first, four, ten] = [1, 4, 10].map(|times| cost(&world.another(), times * least));
    for index in 0..N {
        assert!(
            four[index] <= 4 * first[index] && ten[index] <= 10 * first[index],
            "{first:?} {four:?} {ten:?}"
        );
    }
}

fn install(world: &World, name: &str, revisions: usize, objects: &[Value]) -> Vec<Value> {
    for version in 1..=revisions {
        let status = if version == revisions { "deployed" } else { "superseded" };
        world.api.create(
            "helm",
            &release_secret(&world.namespace, name, version, status, &manifest(objects), ""),
        );
    }
    objects
        .iter()
        .map(|object| world.api.create("helm", &world.place(object.clone())))
        .collect()
}

fn releases_with_history_are_read_in_proportion(world: &World) {
    assert_linear(world, 5, |world, count| {
        side_by_side(0..count, |number| {
            let metadata = format!("metadata: {{name: app-{number}}}");
            let resource = yaml("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, spec: {}}");
            world
                .api
                .create("kubectl-create", &world.place(with(&resource, &metadata)));
            install(world, &format!("app-{number}"), 10, &[with(&config_map(), &metadata)]);
        });
        let other = world.api.create(
            "helm",
            &release_secret(&world.namespace, "other", 1, "deployed", "", "unneeded"),
        );
        let (_proxy, traffic) = watch(world);
        assert_eq!(
            world.plugin.run("show helmreleases -o json").exits(0).json()["summary"]["checked"]["record"],
            count
        );
        let Traffic { paths, bytes, answers } = traffic.lock().unwrap().clone();
        assert!(!answers.contains(harness::text(&other["data"]["release"])));
        // For a list, whatever its selector, the server goes through every Secret in the namespace.
        let lists = paths
            .iter()
            .filter(|path| path.contains("/secrets?") && !path.contains("continue="))
            .count();
        assert!(lists <= 2, "{paths:?}");
        [paths.len(), bytes]
    });
}

fn edited_secrets(world: &World, count: usize) -> Vec<Value> {
    let numbered = |number| {
        with(
            &secret(),
            &format!("metadata: {{name: s{number:03}, labels: {{tier: web}}}}"),
        )
    };
    let made = install(world, "shop", 1, &(0..count).map(numbered).collect::<Vec<_>>());
    made.iter()
        .map(|secret| world.edit(secret, "metadata: {labels: {tier: mine}}"))
        .collect()
}

fn a_release_with_many_secrets_is_repaired_in_proportion(world: &World) {
    assert_linear(world, 5, |world, count| {
        let (secrets, (_proxy, traffic)) = (edited_secrets(world, count), watch(world));
        let cost = |command: &str, tier: &str| {
            world.plugin.run(command).exits(0);
            assert!(
                secrets
                    .iter()
                    .all(|secret| world.at(secret, "/metadata/labels/tier") == tier)
            );
            std::mem::take(&mut *traffic.lock().unwrap())
        };
        let fix = cost("fix helm/shop --yes --wait 0s", "web");
        let undo = cost("undo --yes", "mine");
        // For each of these the server goes through all the Secrets.
        let searches = fix
            .paths
            .iter()
            .chain(&undo.paths)
            .filter(|path| path.contains("/secrets?labelSelector"));
        assert!(searches.clone().count() <= 6, "{:?}", searches.collect::<Vec<_>>());
        [fix.paths.len(), fix.bytes, undo.paths.len(), undo.bytes]
    });
}

fn undo_of_many_resources_is_in_proportion(world: &World) {
    assert_linear(world, 10, |world, count| {
        let named = |child: &Value, name: &str| with(child, &format!("metadata: {{name: '{name}'}}"));
        let children = [service(), workload("Deployment", 0)];
        world.want(
            &children
                .each_ref()
                .map(|child| named(child, "${metadata.name}"))
                .each_ref(),
        );
        for name in (0..count).map(|number| format!("site-{number}")) {
            let site = world.site(&name, "{}");
            let [service, _] = children
                .each_ref()
                .map(|child| world.child(&site, &named(child, &name)));
            world.edit(&service, "spec: {sessionAffinity: ClientIP}");
        }
        let (_proxy, traffic) = watch(world);
        world.fix("").exits(0);
        std::mem::take(&mut *traffic.lock().unwrap());
        world.plugin.run("undo --yes").exits(0);
        let undo = traffic.lock().unwrap().clone();
        [undo.paths.len(), undo.bytes]
    });
}

fn among_many_writes_a_change_since_the_plan_is_still_seen(world: &World) {
    let secrets = edited_secrets(world, 8);
    let api = world.api.clone();
    let third = secrets[3].clone();
    let upgrade = release_secret(&world.namespace, "shop", 2, "pending-upgrade", "", "");
    let _proxy = world.intercept(move |request, forward| {
        if request.writes() && request.path.contains("/s001") {
            api.patch(
                "kubectl-edit",
                &third,
                "merge",
                &yaml("metadata: {labels: {tier: newer}}"),
            );
        } else if request.writes() && request.path.contains("/s005") {
            api.try_create("helm", &upgrade);
        }
        forward()
    });
    world
        .plugin
        .run("fix helm/shop --yes --wait 0s")
        .says("since the plan was made");
    let tiers: Vec<Value> = secrets
        .iter()
        .map(|secret| world.at(secret, "/metadata/labels/tier"))
        .collect();
    assert_eq!(tiers, ["web", "web", "web", "newer", "web", "web", "mine", "mine"]);
}

fn no_config_map_is_downloaded_for_the_sake_of_others(_: &World) {
    let world = World::alone(&[]);
    world.want(&[&with(&config_map(), "metadata: {name: '${metadata.name}'}")]);
    for team in [world.another(), world.another(), world.another()] {
        for number in 0..12 {
            let site = team.site(&format!("site-{number}"), "{}");
            team.child(
                &site,
                &with(&config_map(), &format!("metadata: {{name: site-{number}}}")),
            );
        }
        team.api
            .create("test", &team.place(with(&config_map(), "data: {board: UNNEEDED}")));
    }
    world.api.create(
        "test",
        &world.place(with(
            &config_map(),
            "{metadata: {name: site-1}, data: {board: UNNEEDED}}",
        )),
    );
    let (_proxy, traffic) = watch(&world);
    world.show("-A").exits(0).says("36 in sync");
    let Traffic { paths, answers, .. } = traffic.lock().unwrap().clone();
    assert!(!answers.contains("UNNEEDED"));
    assert_eq!(
        paths.iter().filter(|path| path.contains("/configmaps")).count(),
        2,
        "{paths:?}"
    );
}

fn a_hostile_release_costs_only_itself(world: &World) {
    let aliases = format!("a: &a {}\nb: [{}]\n", "x".repeat(1 << 20), "*a, ".repeat(4000));
    world.api.create(
        "helm",
        &release_secret(&world.namespace, "bomb", 1, "deployed", &aliases, ""),
    );
    world
        .api
        .delete(&install(world, "shop", 1, &[config_map()])[0], "Background");
    let run = world
        .plugin
        .run("show --helm -o json")
        .exits(1)
        .says("aliases expand past the limit");
    assert_eq!(run.brief(), ["missing ConfigMap/shop"]);
}

fn a_newer_server_may_have_a_default_for_any_field(world: &World) {
    world.want(&[&service()]);
    world.child(
        &world.site("shop", "{}"),
        &with(&service(), "spec: {publishNotReadyAddresses: true}"),
    );
    assert_eq!(
        world.show("-o json").exits(1).brief(),
        ["leftover Service/shop spec.publishNotReadyAddresses"]
    );
    let _proxy = world.intercept(|request, forward| {
        if request.path == "/version" {
            Some(Reply::new(200, &json!({"gitVersion": "v1.99.0-eks-1"})))
        } else {
            forward()
        }
    });
    world.show("").exits(0).says("it may be a default of this Kubernetes");
}
