//! A seeded property test of harm. People and controllers write to a resource's children at random, and a plain `fix`
//! must then spare what a controller wrote last, lose no password, and be undone in full.
//!
//! `DRIFT_TEST_SEED` and `DRIFT_TEST_SAMPLES` (for each source) explore further than the default run does.

use fastrand::Rng;
use harness::{items, yaml};
use serde_json::{Value, json};

use crate::properties::setting;
use crate::world::World;

const CHILDREN: [&str; 5] = [
    "{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {replicas: 0, minReadySeconds: 5, selector: {matchLabels: {app: shop}}, \
template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: app, image: 'shop:1.0', args: [--password=first-sesame, -v], \
env: [{name: MODE, value: fast}, {name: DB_PASSWORD, value: second-sesame}]}]}}}}",
    "{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop, member: one}, ports: [{port: 80}]}}",
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {mode: fast, peers: one, conf: \"size=1\\npassword=third-sesame\\n\"}}",
    "{apiVersion: v1, kind: Secret, metadata: {name: shop}, data: {token: Zm91cnRoLXNlc2FtZQ==}}",
    "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: shop}, spec: {size: 1, users: [{user: a, password: fifth-sesame}]}}",
];

/// The position of a child, a field in it, and another value for that field. No field is inside another.
const WRITES: [(usize, &str, &str); 13] = [
    (0, "/spec/minReadySeconds", "9"),
    (0, "/spec/template/spec/containers/0/image", "shop:9.9"),
    (
        0,
        "/spec/template/spec/containers/0/args",
        "[--password=first-sesame, -q]",
    ),
    (0, "/spec/template/spec/containers/0/env/0/value", "slow"),
    (0, "/spec/template/spec/containers/0/env/1/value", "rotated-sesame"),
    (0, "/spec/template/spec/hostname", "mine"),
    (1, "/spec/selector/member", "two"),
    (2, "/data/mode", "slow"),
    (2, "/data/peers", "one two"),
    (2, "/data/conf", r#""size=2\npassword=third-sesame\n""#),
    (3, "/data/token", "cm90YXRlZC10b2tlbg=="),
    (4, "/spec/size", "2"),
    (
        4,
        "/spec/users",
        "[{user: a, password: fifth-sesame}, {user: b, password: sixth-sesame}]",
    ),
];

const PEOPLE: [&str; 2] = ["kubectl-edit", "k9s"];
const CONTROLLERS: [&str; 3] = ["failover-agent", "rotator", "operator-v2"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Snapshot,
    Learned,
    Both,
    Record,
}

pub fn tests() -> Vec<crate::Test> {
    let test = |source: Source| {
        crate::test(&format!("harm::{source:?}"), move |world| {
            let first = setting("DRIFT_TEST_SEED", 1);
            let seeds = first..first + setting("DRIFT_TEST_SAMPLES", 4);
            let repairs: usize = seeds.map(|seed| check(&world.another(), source, seed)).sum();
            assert!(repairs > 0, "nothing was ever repaired, so nothing was shown");
        })
    };
    [Source::Snapshot, Source::Learned, Source::Both, Source::Record]
        .map(test)
        .into()
}

/// Makes the children, and returns them with the flags that give `fix` this source.
fn set_up(world: &World, source: Source) -> ([Value; 5], &'static str) {
    let site = world.site("shop", "{image: 'shop:1.0'}");
    let children = CHILDREN.map(yaml).map(|mut child| {
        if source == Source::Record {
            child["metadata"]["annotations"] = json!({"kapp.k14s.io/original": child.to_string()});
        }
        world.child(&site, &child)
    });
    world.plugin.write(
        "snapshot.yaml",
        world.plugin.run("snapshot sites").exits(0).never_says("sesame").stdout,
    );
    world.plugin.write(
        "learned.yaml",
        world.plugin.run("learn sites").exits(0).never_says("sesame").stdout,
    );
    let flags = match source {
        Source::Snapshot => "--since snapshot.yaml",
        Source::Learned => "--profile learned.yaml",
        Source::Both => "--since snapshot.yaml --profile learned.yaml",
        Source::Record => "",
    };
    (children, flags)
}

/// Returns how many objects `fix` wrote.
fn check(world: &World, source: Source, seed: u64) -> usize {
    let (children, flags) = set_up(world, source);
    let mut rng = Rng::with_seed(seed);
    let mut by_controllers = Vec::new();
    for (child, pointer, value) in WRITES {
        // Up to two writers, one after the other.
        let mut last = None;
        for _ in 0..rng.usize(..3) {
            let manager = *rng
                .choice(PEOPLE.iter().chain(&CONTROLLERS).collect::<Vec<_>>())
                .unwrap();
            let patch = |value: Value| json!([{"op": "add", "path": pointer, "value": value}]);
            // Writing the same value again would leave it with its earlier writer.
            if last.is_some() {
                world.api.patch(
                    manager,
                    &children[child],
                    "json",
                    &patch(children[child].pointer(pointer).cloned().unwrap_or(json!("other"))),
                );
            }
            world.api.patch(manager, &children[child], "json", &patch(yaml(value)));
            last = Some(manager);
        }
        if last.is_some_and(|manager| CONTROLLERS.contains(&manager)) {
            by_controllers.push((child, pointer));
        }
    }
    let state = || WRITES.map(|(child, pointer, _)| world.at(&children[child], pointer));
    let before = state();

    let fixed = world
        .plugin
        .run(&format!("fix sites --yes --wait 0s -o json {flags}"))
        .never_says("sesame");
    let context = format!("{source:?} with seed {seed}\n{}", fixed.all());
    assert!(matches!(fixed.status, Some(0 | 1)), "{context}");
    for ((child, pointer, _), (then, now)) in WRITES.into_iter().zip(before.iter().zip(state())) {
        assert!(
            !by_controllers.contains(&(child, pointer)) || *then == now,
            "a controller's {pointer} was changed: {context}"
        );
        // A record has the passwords, and so may put back the earlier one.
        let has_password = |value: &Value| value.to_string().contains("sesame");
        let is_kept = if source == Source::Record {
            has_password(&now)
        } else {
            *then == now
        };
        assert!(!has_password(then) || is_kept, "{pointer} lost a password: {context}");
        assert!(child != 3 || *then == now, "the Secret was changed: {context}");
    }

    let written = items(&fixed.json()["steps"])
        .iter()
        .filter(|step| step["result"] == "done")
        .count();
    if written > 0 {
        world.plugin.run("undo --yes").exits(0).never_says("sesame");
    }
    assert_eq!(state(), before, "after undo: {context}");
    written
}
