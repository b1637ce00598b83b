//! Scores `show` with nothing prepared, on every operator and every rebuilt bug report.

use std::collections::BTreeMap;
use std::path::PathBuf;

use harness::plugin::Plugin;
use harness::{items, text};
use serde_json::Value;

use crate::release::{self, Release, folder, of_kind};
use crate::scores::{self, Family, Scenario, object_of};

/// The share of each sort of scenario that must come out right, in percent.
const LEAST: [(&str, usize); 4] = [("ignored", 75), ("report", 55), ("deleted", 60), ("no drift", 90)];

/// One acts outside the cluster, and the other is simulated.
const LEFT_OUT: [&str; 2] = ["sap-", "openshift-"];

#[derive(Default)]
struct Score {
    /// By sort: how many scenarios came out right, and the names of those that did not.
    sorts: BTreeMap<String, (usize, Vec<String>)>,
    false_findings: Vec<String>,
}

pub fn score() {
    let folders = ["DRIFT_TEST_CAPTURES", "DRIFT_TEST_MORE_CAPTURES"].map(folder);
    let mut paths: Vec<PathBuf> =
        folders.iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut score = Score::default();
    for path in paths.iter().filter(|path| path.is_dir()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if !LEFT_OUT.iter().any(|start| name.starts_with(start)) {
            score.add_all(name, scores::scenarios_in(path));
        }
    }
    score.add_all("reports", scores::reports().into_iter().flat_map(|Family { scenarios, .. }| scenarios).collect());
    println!("\nfirst look: {} false findings", score.false_findings.len());
    for (sort, (right, wrong)) in &score.sorts {
        println!("first look: {sort}: {right} of {} are right; not {}", right + wrong.len(), wrong.join(" "));
    }
    assert!(score.false_findings.is_empty(), "{}", score.false_findings.join("\n"));
    for (sort, percent) in LEAST {
        let (right, wrong) = &score.sorts[sort];
        assert!(right * 100 >= (right + wrong.len()) * percent, "too few are right of: {sort}");
    }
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
        let (listed, findings, report) = (items(&labels["drift"]), shown.findings(), shown.json());
        assert_eq!(shown.status, Some(i32::from(!findings.is_empty())), "{name}: {}", shown.all());
        let suspicions: Vec<&Value> =
            items(&report["resources"]).iter().flat_map(|resource| items(&resource["suspicions"])).collect();
        for finding in findings.iter().filter(|_| labels["unlabelled"].is_null()) {
            if listed.iter().all(|drift| drift["object"] != object_of(finding)) {
                self.false_findings.push(format!("{name}: {finding}"));
            }
        }
        let seen = || findings.iter().chain(suspicions.iter().copied());
        let names_child =
            |drift: &Value| drift["type"] != "unobserved" && seen().any(|seen| drift["object"] == object_of(seen));
        let sees_missing = seen().any(|seen| seen["type"] == "missing" && seen["object"]["name"].is_null());
        let (sort, is_right) = match labels["role"].as_str().unwrap_or("report") {
            _ if listed.is_empty() => ("no drift", suspicions.is_empty()),
            "deleted" => ("deleted", sees_missing || listed.iter().any(names_child)),
            sort @ ("ignored" | "report") => (sort, listed.iter().any(names_child)),
            _ => return,
        };
        let (right, wrong) = self.sorts.entry(sort.into()).or_default();
        if is_right { *right += 1 } else { wrong.push(name.into()) }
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
