//! A seeded property test of advice. Each sample is a Site with two workloads, to which random things have happened.
//! Every command that a report then suggests is run twice, as someone would who pastes it.
//!
//! `DRIFT_TEST_SEED` and `DRIFT_TEST_SAMPLES` explore further than the default run does.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use harness::kubelet::{self, Background};
use harness::plugin::Run;
use harness::{items, text, until, with, yaml};
use serde_json::{Value, json};

use crate::properties::setting;
use crate::world::World;

const SOURCES: [&str; 4] = ["", "--since good.yaml", "--profile learned.yaml", "--profile site.yaml"];
const WORKLOADS: [&str; 2] = ["web", "db"];
/// No pod with this image ever starts.
const BROKEN: &str = "broken:1";

pub fn tests() -> Vec<crate::Test> {
    let test = |(number, source): (u64, &'static str)| {
        crate::test(&format!("advice::suggested_commands_are_safe_{number}"), move |world| {
            let first = setting("DRIFT_TEST_SEED", 1);
            let seeds = first..first + setting("DRIFT_TEST_SAMPLES", 6);
            let followed: usize = seeds
                .map(|seed| check(&world.another(), seed * 4 + number, source))
                .sum();
            assert!(followed > 0, "no report suggested a command, so nothing was tried");
        })
    };
    (0..).zip(SOURCES).map(test).collect()
}

struct Sample<'a> {
    world: &'a World,
    rng: Rng,
    site: Value,
    workloads: Vec<Value>,
    service: Value,
    /// What happened, for the message of a failure.
    story: Vec<String>,
}

/// Returns how many commands were suggested.
fn check(world: &World, seed: u64, source: &str) -> usize {
    let starts = |pod: &Value| pod["spec"]["containers"][0]["image"] != BROKEN;
    let _kubelet = kubelet::start(&world.api, &world.namespace, starts);
    let mut sample = Sample::deploy(world, seed);
    world
        .plugin
        .write("good.yaml", world.plugin.run("snapshot").exits(0).stdout);
    world
        .plugin
        .write("learned.yaml", world.plugin.run("learn site/shop").exits(0).stdout);
    for _ in 0..sample.rng.usize(1..=3) {
        sample.mishap();
    }
    let report = world.plugin.run(&format!("show {source}")).stdout;
    let commands: Vec<&str> = report
        .lines()
        .filter_map(|line| line.trim().strip_prefix("kubectl drift "))
        .filter(|command| !crate::world::is_question(command))
        .collect();
    for command in &commands {
        sample.follow(command, &report);
    }
    commands.len()
}

fn workload(kind: &str, name: &str, spec: &Value) -> Value {
    let container = json!({"name": name, "image": spec["image"], "args": ["--serve"], "resources": {"limits": {"memory": spec["memory"]}}});
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}});
    json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": {"name": format!("shop-{name}")},
        "spec": {"replicas": spec["replicas"], "selector": {"matchLabels": {"app": name}}, "template": template},
    })
}

/// Every scalar at or below a value, as text.
fn scalars(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::Object(map) => map.values().for_each(|inner| scalars(inner, found)),
        Value::Array(list) => list.iter().for_each(|inner| scalars(inner, found)),
        other => drop(found.insert(other.as_str().map_or_else(|| other.to_string(), String::from))),
    }
}

impl<'a> Sample<'a> {
    fn deploy(world: &'a World, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let spec = format!(
            "{{web: {{image: 'web:1.0', replicas: {}, memory: 1Gi}}, db: {{image: 'db:7.1', replicas: 3, memory: 2Gi}}}}",
            rng.usize(1..=2)
        );
        let site = world.site("shop", &spec);
        let service = yaml(
            "{apiVersion: v1, kind: Service, metadata: {name: shop-web}, spec: {selector: {app: web}, ports: [{port: 80}]}}",
        );
        let mut templates = vec![service.clone()];
        let mut workloads = Vec::new();
        let mut story = vec![format!("seed {seed}")];
        for name in WORKLOADS {
            let kind = rng.choice(["Deployment", "StatefulSet", "ReplicaSet"]).unwrap();
            let field = |field: &str| format!("${{spec.{name}.{field}}}");
            let fields = json!({"image": field("image"), "replicas": field("replicas"), "memory": field("memory")});
            templates.push(workload(kind, name, &fields));
            workloads.push(world.child(&site, &workload(kind, name, &site["spec"][name])));
            story.push(format!("{name} is a {kind}"));
        }
        world.want(&templates.iter().collect::<Vec<_>>());
        let service = world.child(&site, &service);
        world.set_status("operator", &site, "phase: Ready");
        let sample = Self {
            world,
            rng,
            site,
            workloads,
            service,
            story,
        };
        for workload in &sample.workloads {
            until("ready pods", || {
                world.at(workload, "/status/readyReplicas") == workload["spec"]["replicas"]
            });
        }
        sample
    }

    fn mishap(&mut self) {
        let world = self.world;
        let index = self.rng.usize(..2);
        let name = WORKLOADS[index];
        let workload = &self.workloads[index];
        let container =
            |keys: &str| format!("spec: {{template: {{spec: {{containers: [{{name: {name}, {keys}}}]}}}}}}");
        let number = self.rng.usize(..9);
        match number {
            0 | 1 => world.set_spec(&self.site, &format!("{name}: {{image: '{name}:9.{number}'}}")),
            2 => world.set_spec(&self.site, "{web: {image: 'web:2.0'}, db: {image: 'db:8.0'}}"),
            3 => world.set_spec(&self.site, &format!("{name}: {{memory: 5Gi}}")),
            4 => drop(world.edit(workload, &container("env: [{name: DEBUG, value: 'on'}]"))),
            5 => drop(world.edit(workload, &container(&format!("image: '{BROKEN}'")))),
            6 => world
                .api
                .find(&self.service)
                .iter()
                .for_each(|service| world.api.delete(service, "Background")),
            7 => world.set_status("operator", &self.site, "phase: Upgrading"),
            // The operator is in mid-rollout, and the new pods do not start.
            _ => {
                world.set_spec(&self.site, &format!("{name}: {{image: '{BROKEN}'}}"));
                world.api.patch(
                    "operator",
                    workload,
                    "strategic",
                    &yaml(&container(&format!("image: '{BROKEN}'"))),
                );
            }
        }
        self.story.push(format!("mishap {number} to {name}"));
        self.settle();
    }

    /// Waits until the controllers and the kubelet have nothing more to do.
    fn settle(&self) {
        let state = || {
            json!([
                self.world.pods(),
                self.workloads
                    .iter()
                    .map(|one| self.world.api.get(one))
                    .collect::<Value>()
            ])
        };
        until("the workloads to settle", || {
            let before = state();
            std::thread::sleep(Duration::from_millis(700));
            let is_observed = |one: &Value| one["status"]["observedGeneration"] == one["metadata"]["generation"];
            before == state() && items(&before[1]).iter().all(is_observed)
        });
    }

    /// The values that the children's specs hold, but for the addresses that the server gives out.
    fn values(&self) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for child in self
            .workloads
            .iter()
            .chain([&self.service])
            .filter_map(|child| self.world.api.find(child))
        {
            scalars(&with(&child["spec"], "{clusterIP: null, clusterIPs: null}"), &mut found);
        }
        found
    }

    fn run(&self, command: &str) -> Run {
        let words = shlex::split(&format!("{command} --yes --wait 0s --timeout 20s")).unwrap();
        Run::of(self.world.plugin.command("").args(words).spawn().unwrap())
    }

    fn follow(&self, command: &str, report: &str) {
        let world = self.world;
        let mut known = self.values();
        let was_serving = serving(&world.pods());
        // The report names a missing child, and so stands for what the child had.
        if report.contains("missing") {
            scalars(&self.service["spec"], &mut known);
        }
        let lost = Arc::new(Mutex::new(BTreeSet::new()));
        let api = world.api.clone();
        let namespace = world.namespace.clone();
        let seen = lost.clone();
        let watch = Background::every(Duration::from_millis(20), move || {
            let now = serving(&api.list("v1", "Pod", &namespace));
            seen.lock().unwrap().extend(was_serving.difference(&now).cloned());
        });
        let first = self.run(command);
        self.settle();
        drop(watch);
        let story = format!("{}\n{report}\n{command}\n{}", self.story.join("; "), first.all());
        // A restart fails where the new pods do not start.
        assert!(
            matches!(first.status, Some(0 | 1)) || first.stderr.contains("stopped after 1 of"),
            "{story}"
        );
        for name in lost.lock().unwrap().iter() {
            let is_warned = first
                .all()
                .split("─ ")
                .any(|step| step.contains(&format!("shop-{name}")) && step.contains("downtime"));
            assert!(
                is_warned,
                "{name} lost its last ready pod, and the plan did not say so\n{story}"
            );
        }
        for value in self.values().difference(&known) {
            assert!(
                report.contains(value),
                "{value} was written, and the report did not show it\n{story}"
            );
        }
        let writes = world.writes();
        let second = self.run(command);
        assert_eq!(
            world.writes(),
            writes,
            "the second run wrote\n{story}\n{}",
            second.all()
        );
    }
}

/// The workloads that have a ready pod.
fn serving(pods: &[Value]) -> BTreeSet<String> {
    let is_ready = |pod: &&Value| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null();
    pods.iter()
        .filter(is_ready)
        .map(|pod| text(&pod["metadata"]["labels"]["app"]).to_owned())
        .collect()
}
