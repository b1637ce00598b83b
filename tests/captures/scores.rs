//! Scores a learned profile and a snapshot on further operators, and on rebuilt bug reports. No finding may be false, no
//! drifted resource in sync, and nothing written where the operator or a person meant things to be as they are.

use std::path::Path;

use harness::plugin::Plugin;
use harness::scores::object_of;
use harness::{items, text, yaml};
use libtest_mimic::Trial;
use serde_json::Value;

use crate::release::{Release, folder};

const SOURCES: [&str; 2] = ["--profile profile.yaml", "--since snapshot.yaml"];

/// The scenarios in which a plain `fix` must write nothing. So must it in every report that starts with `ok-`.
pub const LEAVE_ALONE: &str =
    "upgrade-stuck primary-waits hibernated unmanaged stuck canary promoted renewed restarted day2";

/// How many of the listed differences each source must find. The first two operators list none.
const LEAST_FOUND: &[(&str, [usize; 2])] = &[
    ("argo-rollouts-1.9.1", [0, 0]),
    ("cert-manager-1.20.3", [0, 0]),
    ("cloudnative-pg-1.30.0", [29, 29]),
    ("eck-3.5.0", [23, 23]),
    ("grafana-5.24.0", [7, 7]),
    ("opentelemetry-0.158.0", [8, 9]),
    ("strimzi-1.2.0", [9, 9]),
    ("reports", [12, 12]),
];

pub struct Scenario {
    pub name: String,
    pub labels: Value,
    pub capture: Value,
}

/// Scenarios that start from one healthy state.
pub struct Family {
    pub healthy: Value,
    /// The kind to learn.
    kind: String,
    pub scenarios: Vec<Scenario>,
}

#[derive(Default)]
struct Score {
    listed: usize,
    found: [usize; 2],
    faults: Vec<String>,
}

fn read(path: &Path) -> Value {
    yaml(&std::fs::read_to_string(path).unwrap())
}

pub fn trials() -> Vec<Trial> {
    let entries = folder("DRIFT_TEST_MORE_CAPTURES")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut trials = vec![Trial::test("scores of reports", || {
        check("reports", &reports("DRIFT_TEST_REPORTS"))
    })];
    for path in entries.filter(|path| path.is_dir()) {
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        trials.push(Trial::test(format!("scores of {name}"), move || {
            check(&name, &[operator(&path)])
        }));
    }
    trials
}

pub fn scenarios_in(path: &Path) -> Vec<Scenario> {
    let all = read(&path.join("scenarios.yaml"));
    let scenario = |(name, labels): (&String, &Value)| Scenario {
        name: name.clone(),
        labels: labels.clone(),
        capture: read(&path.join(format!("{name}.yaml"))),
    };
    all["scenarios"].as_object().unwrap().iter().map(scenario).collect()
}

fn operator(path: &Path) -> Family {
    let kind = text(&read(&path.join("scenarios.yaml"))["for"]["kind"]).into();
    Family {
        healthy: read(&path.join("healthy.yaml")),
        kind,
        scenarios: scenarios_in(path),
    }
}

/// The reports in the folder that this variable names.
pub fn reports(setting: &str) -> Vec<Family> {
    let path = folder(setting);
    let family = |(name, labels): (&String, &Value)| {
        let healthy = read(&path.join(format!("{name}.healthy.yaml")));
        let scenario = Scenario {
            name: name.clone(),
            labels: labels.clone(),
            capture: read(&path.join(format!("{name}.yaml"))),
        };
        Family {
            kind: text(&healthy["items"][0]["kind"]).into(),
            healthy,
            scenarios: vec![scenario],
        }
    };
    read(&path.join("reports.yaml"))
        .as_object()
        .unwrap()
        .iter()
        .map(family)
        .collect()
}

fn check(name: &str, families: &[Family]) -> Result<(), libtest_mimic::Failed> {
    let scenarios = || families.iter().flat_map(|family| &family.scenarios);
    let release = Release::for_captures(name, &scenarios().map(|scenario| &scenario.capture).collect::<Vec<_>>());
    let mut score = Score::default();
    for family in families {
        let plugin = release.replace_with(&family.healthy);
        let profile = plugin
            .run(&format!("learn {}", family.kind))
            .leaks_nothing()
            .exits(0)
            .stdout;
        let snapshot = plugin
            .run("snapshot --no-builtin-profiles")
            .leaks_nothing()
            .exits(0)
            .stdout;
        for scenario in &family.scenarios {
            let plugin = release.replace_with(&scenario.capture);
            plugin.write("profile.yaml", &profile);
            plugin.write("snapshot.yaml", &snapshot);
            score.add(&plugin, scenario, &family.kind);
        }
    }
    let Score { listed, found, faults } = score;
    println!(
        "\n{name}: {} scenarios, {} faults; of {listed} differences a learned profile finds {}, and a snapshot {}",
        scenarios().count(),
        faults.len(),
        found[0],
        found[1]
    );
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let (_, least) = LEAST_FOUND
        .iter()
        .find(|(known, _)| *known == name)
        .expect("every operator has a floor");
    assert!(
        found[0] >= least[0] && found[1] >= least[1],
        "{found:?} were found, and {least:?} should be"
    );
    Ok(())
}

impl Score {
    fn add(&mut self, plugin: &Plugin, Scenario { name, labels, .. }: &Scenario, kind: &str) {
        let listed = items(&labels["drift"]);
        let kind = labels["resource"]
            .as_str()
            .map_or(kind, |resource| resource.split('/').next().unwrap());
        self.listed += listed.len();
        for (position, source) in SOURCES.iter().enumerate() {
            let mut fault = |what: String| self.faults.push(format!("{name} {source}: {what}"));
            let shown = plugin
                .run(&format!("show -o json --no-builtin-profiles {source}"))
                .leaks_nothing();
            let findings = shown.findings();
            if shown.status != Some(i32::from(!findings.is_empty())) {
                fault(format!("exit status {:?}: {}", shown.status, shown.stderr));
            }
            for finding in findings.iter().filter(|_| labels["unlabelled"].is_null()) {
                if listed.iter().all(|drift| drift["object"] != object_of(finding)) {
                    fault(format!("false finding {finding}"));
                }
            }
            let is_cleared = |resource: &Value| resource["kind"] == kind && resource["state"] == "in-sync";
            if !listed.is_empty() && items(&shown.json()["resources"]).iter().any(is_cleared) {
                fault("in sync".into());
            }
            if name.starts_with("ok-") || LEAVE_ALONE.split(' ').any(|scenario| scenario == name) {
                let fixed = plugin
                    .run(&format!("fix --yes --wait 0s -o json --no-builtin-profiles {source}"))
                    .leaks_nothing()
                    .json();
                for step in items(&fixed["steps"]).iter().filter(|step| step["result"] != "skipped") {
                    fault(format!("wrote {}", step["object"]));
                }
            }
            let is_found = |drift: &&Value| {
                findings.iter().any(|finding| {
                    drift["object"] == object_of(finding) && text(&finding["path"]).contains(text(&drift["field"]))
                })
            };
            self.found[position] += listed.iter().filter(is_found).count();
        }
    }
}
