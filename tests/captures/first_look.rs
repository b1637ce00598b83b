//! Scores `show` with nothing prepared, on every operator and every rebuilt bug report.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use harness::plugin::Plugin;
use harness::{items, text};
use serde_json::Value;

use crate::published;
use crate::release::{self, Release, folder, of_kind};
use crate::scores::{self, Family, Scenario, object_of};

/// One acts outside the cluster, and the other is simulated.
const LEFT_OUT: [&str; 2] = ["sap-", "openshift-"];

/// Each sort of scenario, as the table of scores in the manual names it.
const SORTS: [(&str, &str); 4] = [
    ("ignored", "A spec change that the operator ignored"),
    ("deleted", "A deleted child"),
    ("report", "A rebuilt bug report"),
    ("no drift", "No drift"),
];

/// The scenarios of one sort, by the most that was said of their drift.
#[derive(Default)]
struct Tally {
    findings: Vec<String>,
    suspicions: Vec<String>,
    nothing: Vec<String>,
}

#[derive(Default)]
struct Score {
    sorts: BTreeMap<String, Tally>,
    false_findings: Vec<String>,
}

pub fn score() {
    let mut score = Score::default();
    for setting in ["DRIFT_TEST_CAPTURES", "DRIFT_TEST_MORE_CAPTURES", "DRIFT_TEST_HARD_CAPTURES"] {
        let paths: BTreeSet<PathBuf> = folder(setting).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        for path in paths.iter().filter(|path| path.is_dir()) {
            let name = path.file_name().unwrap().to_str().unwrap();
            if !LEFT_OUT.iter().any(|start| name.starts_with(start)) {
                score.add_all(name, scores::scenarios_in(path));
            }
        }
    }
    for setting in ["DRIFT_TEST_REPORTS", "DRIFT_TEST_MORE_REPORTS"] {
        score.add_all(
            "reports",
            scores::reports(setting).into_iter().flat_map(|Family { scenarios, .. }| scenarios).collect(),
        );
    }
    println!("\nfirst look: {} false findings", score.false_findings.len());
    for (sort, Tally { findings, suspicions, nothing }) in &score.sorts {
        let wrong = if sort == "no drift" { suspicions } else { nothing };
        println!(
            "first look: {sort}: {} findings, {} suspicions, {} with neither; wrong: {}",
            findings.len(),
            suspicions.len(),
            nothing.len(),
            wrong.join(" ")
        );
    }
    assert!(score.false_findings.is_empty(), "{}", score.false_findings.join("\n"));
    for (sort, row) in SORTS {
        let tally = &score.sorts[sort];
        let measured = [tally.findings.len(), tally.suspicions.len(), tally.nothing.len()];
        assert_eq!(published::row("first-look.md", row), [&[measured.iter().sum()], &measured[..]].concat(), "{row}");
    }
}

/// Whether a finding or a suspicion names the labelled drift: the right child, and the right field of it.
fn is_hit(drift: &Value, seen: &Value) -> bool {
    if seen["type"] == "missing" && seen["object"]["name"].is_null() {
        let kind = text(&drift["object"]).split('/').next().unwrap();
        return drift["type"] == "missing" && ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"].contains(&kind);
    }
    let is_same_thing = match text(&drift["type"]) {
        "unobserved" => false,
        "missing" | "unexpected" | "stale-pods" => seen["type"] == drift["type"],
        _ => {
            seen["path"].is_string() && text(&seen["path"]).contains(text(drift.get("field").unwrap_or(&drift["path"])))
        }
    };
    drift["object"] == object_of(seen) && is_same_thing
}

impl Score {
    fn add_all(&mut self, name: &str, scenarios: Vec<Scenario>) {
        let release =
            Release::for_captures(name, &scenarios.iter().map(|scenario| &scenario.capture).collect::<Vec<_>>());
        for scenario in &scenarios {
            self.add(&format!("{name}/{}", scenario.name), &scenario.labels, &release.replace_with(&scenario.capture));
        }
    }

    fn add(&mut self, name: &str, labels: &Value, plugin: &Plugin) {
        let shown = plugin.run("show -o json --no-builtin-profiles").leaks_nothing();
        let listed = items(&labels["drift"]);
        let findings = shown.findings();
        let report = shown.json();
        assert_eq!(shown.status, Some(i32::from(!findings.is_empty())), "{name}: {}", shown.all());
        let suspicions: Vec<&Value> =
            items(&report["resources"]).iter().flat_map(|resource| items(&resource["suspicions"])).collect();
        for finding in findings.iter().filter(|_| labels["unlabelled"].is_null()) {
            if listed.iter().all(|drift| drift["object"] != object_of(finding)) {
                self.false_findings.push(format!("{name}: {finding}"));
            }
        }
        let sort = if listed.is_empty() { "no drift" } else { labels["role"].as_str().unwrap_or("report") };
        if SORTS.iter().all(|(known, _)| *known != sort) {
            return;
        }
        let counts = |seen: &Value| listed.is_empty() || listed.iter().any(|drift| is_hit(drift, seen));
        let tally = self.sorts.entry(sort.into()).or_default();
        if findings.iter().any(counts) {
            tally.findings.push(name.into());
        } else if suspicions.into_iter().any(counts) {
            tally.suspicions.push(name.into());
        } else {
            tally.nothing.push(name.into());
        }
    }
}

/// The command that the report gives must bring the ReplicaSet and its pods to the spec's image.
pub fn repair_image(name: &str) {
    let mut release = Release::start(name);
    let stage = release.replay(name, "image-changed.yaml");
    release.plane.start_controllers().unwrap();
    let shown = stage.run("show -o json --no-builtin-profiles").exits(1);
    let command = text(&shown.json()["commands"][0]).replace("kubectl drift ", "");
    stage.run("fix --yes --wait 0s --restart-pods --no-builtin-profiles").exits(1).says("Nothing was changed");
    stage.run(&format!("{command} --yes --wait 0s")).exits(0);
    let wanted = &release::read(name, "scenarios.yaml")["scenarios"]["image-changed"]["drift"][0]["desired"];
    let set = release.plane.api.get(of_kind(&stage.moved(release::read(name, "image-changed.yaml")), "ReplicaSet"));
    let pods = release.plane.api.list("v1", "Pod", &stage.namespace);
    assert!(!pods.is_empty());
    for pod in pods.iter().chain([&set["spec"]["template"]]) {
        assert_eq!(pod["spec"]["containers"][0]["image"], *wanted);
    }
}
