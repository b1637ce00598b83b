//! Each change is previewed, and then really made. The preview must be equal to what happened.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use harness::broker::operator::{API_VERSION, named};
use harness::broker::stage::{NAMESPACE, Stage, broker};
use harness::{items, text, until, yaml};
use serde_json::{Value, json};

use crate::{Test, tests};

pub fn tests() -> Vec<Test> {
    tests![
        a_followed_an_ignored_and_a_refused_change_are_previewed_as_they_happen,
        no_change_is_no_change_whatever_the_operator_does_as_it_starts,
        an_upgrade_is_previewed_as_it_happens,
        a_preview_on_which_the_operator_waits_is_incomplete,
    ]
}

fn write(stage: &Stage, objects: &[Value]) {
    let documents = objects.iter().map(|object| format!("---\n{object}\n"));
    stage.plugin.write("changed.yaml", documents.collect::<String>());
}

/// Applies the file with the real kubectl, and waits for the operator. Returns kubectl's complaints.
fn apply(stage: &Stage) -> String {
    let mut kubectl = Command::new(stage.plane.binaries.join("kubectl"));
    kubectl
        .args(["apply", "--validate=false", "-f", "changed.yaml"])
        .current_dir(stage.plugin.home.path());
    kubectl
        .env_clear()
        .env("HOME", stage.plugin.home.path())
        .env("KUBECONFIG", stage.plane.kubeconfig_path());
    let complaints = String::from_utf8(kubectl.output().unwrap().stderr).unwrap();
    for broker in stage.plane.api.list(API_VERSION, "Broker", NAMESPACE) {
        stage.until_ready(&broker);
    }
    complaints
}

/// The children of one Broker, and the uids of its pods.
struct Live {
    children: BTreeMap<String, Value>,
    pods: BTreeSet<String>,
}

impl Live {
    fn of(stage: &Stage, name: &str) -> Self {
        let api = &stage.plane.api;
        let kinds = [("apps/v1", "Deployment"), ("v1", "Service"), ("v1", "ConfigMap")];
        let found = kinds.map(|(api_version, kind)| api.find(&named(api_version, kind, NAMESPACE, name)));
        let content = |child: Value| {
            (
                text(&child["kind"]).to_owned(),
                json!([
                    child["spec"],
                    child["data"],
                    child["metadata"]["annotations"]["resized"]
                ]),
            )
        };
        let pods = api.list("v1", "Pod", NAMESPACE).into_iter();
        let own = pods.filter(|pod| pod["metadata"]["labels"]["broker"] == name);
        Self {
            children: found.into_iter().flatten().map(content).collect(),
            pods: own.map(|pod| text(&pod["metadata"]["uid"]).to_owned()).collect(),
        }
    }

    /// What has happened since, in the form of [`predicted`].
    fn happened(&self, later: &Self) -> (BTreeSet<String>, usize) {
        let mut found = BTreeSet::new();
        for kind in self.children.keys().chain(later.children.keys()) {
            match (self.children.get(kind), later.children.get(kind)) {
                (Some(old), Some(new)) => add_differences(kind, old, new, &mut found),
                (None, _) => drop(found.insert(format!("{kind} create"))),
                (_, None) => drop(found.insert(format!("{kind} delete"))),
            }
        }
        let (gone, new) = (self.pods.difference(&later.pods), later.pods.difference(&self.pods));
        (found, gone.count().min(new.count()))
    }
}

fn add_differences(kind: &str, old: &Value, new: &Value, found: &mut BTreeSet<String>) {
    match (old, new) {
        (Value::Object(a), Value::Object(b)) => {
            for key in a.keys().chain(b.keys()) {
                add_differences(kind, &old[key], &new[key], found);
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter()
                .zip(b)
                .for_each(|(old, new)| add_differences(kind, old, new, found));
        }
        _ if old != new => drop(found.insert(format!("{kind} {old} to {new}"))),
        _ => {}
    }
}

/// Each changed value or whole child, and the number of pods that restart.
fn predicted(preview: &Value) -> (BTreeSet<String>, usize) {
    let mut found = BTreeSet::new();
    for child in items(&preview["children"]) {
        let kind = text(&child["object"]["kind"]);
        if child["path"].is_null() {
            found.insert(format!("{kind} {}", text(&child["action"])));
        }
        add_differences(kind, &child["live"], &child["proposed"], &mut found);
    }
    (found, preview["podsRestarted"].as_u64().unwrap() as usize)
}

fn preview_of<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut all = items(&report["resources"]).iter();
    &all.find(|resource| resource["name"] == name).unwrap()["preview"]
}

fn a_followed_an_ignored_and_a_refused_change_are_previewed_as_they_happen(stage: &Stage) {
    let changes = [
        ("followed", "{image: 'broker:4.2', replicas: 3}"),
        ("ignored", "{memory: 4Gi, note: null}"),
        ("refused", "{ring: outer}"),
        ("denied", "{replicas: 12}"),
        ("same", "{}"),
        ("new", "{}"),
    ];
    let existing = changes.iter().filter(|(name, _)| *name != "new");
    write(
        stage,
        &Vec::from_iter(existing.map(|(name, _)| broker(name, if *name == "ignored" { "{note: old}" } else { "{}" }))),
    );
    apply(stage);
    let before = changes.map(|(name, _)| Live::of(stage, name));
    write(stage, &changes.map(|(name, spec)| broker(name, spec)));

    let (report, writes) = stage.writes_during(|| stage.run("preview -f changed.yaml --yes -o json").exits(1).json());
    assert_eq!(writes, []);

    let complaints = apply(stage);
    for ((name, _), before) in changes.iter().zip(&before) {
        let preview = preview_of(&report, name);
        assert_eq!(
            predicted(preview),
            before.happened(&Live::of(stage, name)),
            "{name}: {preview}"
        );
        assert_eq!(preview["complete"], true, "{name}: {preview}");
    }
    assert_eq!(preview_of(&report, "followed")["podsRestarted"], 2);
    assert_eq!(
        changes.map(|(name, _)| preview_of(&report, name)["notFollowed"].to_string()),
        ["[]", r#"["spec.memory"]"#, r#"["spec.ring"]"#, "[]", "[]", "[]"]
    );
    let removed = &preview_of(&report, "ignored")["changes"][1];
    assert_eq!((text(&removed["path"]), removed.get("proposed")), ("spec.note", None));
    let refusals = changes.map(|(name, _)| items(&preview_of(&report, name)["refused"]).to_vec());
    assert_eq!(refusals.each_ref().map(Vec::len), [0, 0, 1, 1, 0, 0]);
    assert_eq!(refusals[2][0]["object"]["kind"], "Deployment");
    assert_eq!(refusals[2][0]["message"], *stage.operator.lock().unwrap().last_refusal);
    assert!(complaints.contains(text(&refusals[3][0]["message"])), "{complaints}");
}

fn no_change_is_no_change_whatever_the_operator_does_as_it_starts(stage: &Stage) {
    write(stage, &[broker("steady", "{}")]);
    apply(stage);
    stage
        .plane
        .api
        .delete(&named("v1", "Service", NAMESPACE, "steady"), "Background");
    let before = Live::of(stage, "steady");
    let run = stage.run("preview -f changed.yaml --yes").exits(0);
    run.says("no child would change")
        .says("wrote Service steady when it started")
        .says("0 of 1 resource restarts, 0 pods");
    let elsewhere = stage.run("preview --operator changed.yaml --yes").exits(2);
    elsewhere.says("the manifests have nothing of Deployment operators/broker-operator");
    apply(stage);
    assert_eq!(before.happened(&Live::of(stage, "steady")), (BTreeSet::new(), 0));
}

fn an_upgrade_is_previewed_as_it_happens(stage: &Stage) {
    let brokers = [("first", "{}"), ("second", "{}"), ("stopped", "{replicas: 0}")];
    let created = brokers.map(|(name, spec)| stage.add_broker(name, spec));
    let before = brokers.map(|(name, _)| Live::of(stage, name));
    // The next release has another image and another agent, and its chart leaves out namespaces and all else.
    let image = harness::broker::images::operator_image("next", &[]);
    let is_workload = |object: &&Value| object["kind"] == "Deployment";
    let workloads = json!(Vec::from_iter(stage.manifests.iter().filter(is_workload))).to_string();
    let next = workloads
        .replace("agent-1", "agent-2")
        .replace(&stage.images.operator, &image);
    write(stage, items(&yaml(&next.replace(r#","namespace":"operators""#, ""))));

    let report = stage
        .run("preview brokers --operator changed.yaml --yes -o json")
        .exits(1)
        .says(&image)
        .json();
    let totals = &report["summary"];
    assert_eq!(
        [&totals["resources"], &totals["restarting"], &totals["podsRestarted"]],
        [3, 2, 4]
    );

    let upgrade = |agent: &str| {
        let mut operator = stage.operator.lock().unwrap();
        operator.agent = agent.into();
        operator.done.clear();
        operator.turn();
    };
    upgrade("agent-2");
    for (broker, before) in created.iter().zip(&before) {
        let name = text(&broker["metadata"]["name"]);
        until("the old pods to go", || {
            Live::of(stage, name).pods.is_disjoint(&before.pods)
        });
        assert_eq!(
            predicted(preview_of(&report, name)),
            before.happened(&Live::of(stage, name)),
            "{name}"
        );
    }
    upgrade("agent-1");
}

fn a_preview_on_which_the_operator_waits_is_incomplete(stage: &Stage) {
    stage.add_broker("asking", "{}");
    write(stage, &[named(API_VERSION, "Broker", "nowhere", "lost")]);
    stage
        .run("preview -f changed.yaml --yes")
        .exits(2)
        .says("namespace nowhere does not exist");
    write(stage, &[named(API_VERSION, "Brokr", NAMESPACE, "lost")]);
    stage
        .run("preview -f changed.yaml --yes")
        .exits(2)
        .says("does not serve the kind");
    write(stage, &[broker("asking", "{waitsForPeer: true, memory: 4Gi}")]);
    let run = stage.run("preview -f changed.yaml --yes -o markdown").exits(3);
    let run = run.says("this preview is incomplete").says("phase is Starting");
    run.never_says("nothing would change")
        .never_says("no child would change")
        .never_says("not followed");
}
