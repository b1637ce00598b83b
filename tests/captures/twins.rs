//! Scores `show --twin` on every scenario for whose spec there is a twin.

use std::collections::BTreeSet;
use std::path::Path;

use harness::scores::{object_of, published};
use harness::{items, text, yaml};
use libtest_mimic::Trial;
use serde_json::Value;

use crate::release::{Release, folder};
use crate::scores::{self, LEAVE_ALONE, Scenario};

const DRIFTED: [&str; 3] = ["ignored", "edited", "deleted"];

#[derive(Default)]
struct Score {
    runs: usize,
    found: usize,
    missed: Vec<String>,
    quiet: usize,
    suspected: Vec<String>,
    faults: Vec<String>,
}

pub fn trial() -> Trial {
    Trial::test("twin scores", || {
        let score_folder = |setting: &str| {
            let paths: BTreeSet<_> = folder(setting)
                .read_dir()
                .unwrap()
                .map(|entry| entry.unwrap().path())
                .collect();
            let mut score = Score::default();
            paths
                .iter()
                .filter(|path| path.is_dir())
                .for_each(|path| score.add_all(path));
            score
        };
        let (first, second) = std::thread::scope(|scope| {
            let other = scope.spawn(|| score_folder("DRIFT_TEST_MORE_CAPTURES"));
            (score_folder("DRIFT_TEST_CAPTURES"), other.join().unwrap())
        });
        let runs = first.runs + second.runs;
        let found = first.found + second.found;
        let quiet = first.quiet + second.quiet;
        let missed = [first.missed, second.missed].concat();
        let suspected = [first.suspected, second.suspected].concat();
        let faults = [first.faults, second.faults].concat();
        println!("\ntwins: {runs} scenarios, {} faults", faults.len());
        println!(
            "twins: {found} of {} drifted ones give a finding on the child; not {}",
            found + missed.len(),
            missed.join(" ")
        );
        println!(
            "twins: {quiet} of {} with no drift give no suspicion; not {}",
            quiet + suspected.len(),
            suspected.join(" ")
        );
        assert!(faults.is_empty(), "{}", faults.join("\n"));
        let drifted = "An ignored change, a hand edit or a deletion, of a child that the twin has";
        assert_eq!(published("tested.md", drifted), [found, found + missed.len()]);
        assert_eq!(published("tested.md", "No drift"), [quiet, quiet + suspected.len()]);
        Ok(())
    })
}

impl Score {
    fn add_all(&mut self, path: &Path) {
        let name = path.file_name().unwrap().to_str().unwrap();
        let scenarios = scores::scenarios_in(path);
        if scenarios.iter().all(|scenario| scenario.labels["twin"].is_null()) {
            return;
        }
        let release = Release::for_captures(
            name,
            &scenarios.iter().map(|scenario| &scenario.capture).collect::<Vec<_>>(),
        );
        // The healthy capture is itself what the operator built afresh.
        let usual = if path.join("healthy.twin.yaml").exists() {
            "healthy.twin.yaml"
        } else {
            "healthy.yaml"
        };
        for scenario in scenarios.iter().filter(|scenario| scenario.labels["role"] != "second") {
            let twin = std::fs::read_to_string(path.join(scenario.labels["twin"].as_str().unwrap_or(usual))).unwrap();
            self.add(&format!("{name}/{}", scenario.name), scenario, &twin, &release);
        }
    }

    fn add(&mut self, title: &str, Scenario { name, labels, capture }: &Scenario, twin: &str, release: &Release) {
        let plugin = release.replace_with(capture);
        plugin.write("twin.yaml", twin);
        let shown = plugin
            .run("show -o json --no-builtin-profiles --twin twin.yaml")
            .leaks_nothing();
        let listed = items(&labels["drift"]);
        let findings = shown.findings();
        let report = shown.json();
        shown.exits_as_its_findings_say(title);
        self.runs += 1;
        for finding in findings.iter().filter(|_| labels["unlabelled"].is_null()) {
            if listed.iter().all(|drift| drift["object"] != object_of(finding)) {
                self.faults.push(format!("{title}: false finding {finding}"));
            }
        }
        let resources = items(&report["resources"]);
        if !listed.is_empty() && resources.iter().all(|resource| resource["state"] == "in-sync") {
            self.faults.push(format!("{title}: in sync"));
        }
        if LEAVE_ALONE.split(' ').any(|scenario| scenario == name) {
            let fixed = plugin
                .run("fix --yes --wait 0s -o json --no-builtin-profiles --twin twin.yaml")
                .json();
            for step in items(&fixed["steps"]).iter().filter(|step| step["result"] != "skipped") {
                self.faults.push(format!("{title}: wrote {}", step["object"]));
            }
        }
        if resources.iter().all(|resource| resource["basis"] != "twin") && labels["twin"].is_null() {
            return;
        }
        let built = yaml(twin);
        let is_in_twin = |drift: &&Value| {
            let mut names = items(&built["items"])
                .iter()
                .map(|object| format!("{}/{}", text(&object["kind"]), text(&object["metadata"]["name"])));
            drift["type"] != "unobserved" && names.any(|name| drift["object"] == name)
        };
        let children: Vec<&Value> = listed.iter().filter(is_in_twin).collect();
        if DRIFTED.contains(&text(&labels["role"])) && !children.is_empty() {
            let is_found = children
                .iter()
                .any(|drift| findings.iter().any(|finding| drift["object"] == object_of(finding)));
            if is_found {
                self.found += 1
            } else {
                self.missed.push(title.into())
            }
        } else if listed.is_empty() {
            let is_quiet = resources
                .iter()
                .all(|resource| items(&resource["suspicions"]).is_empty());
            if is_quiet {
                self.quiet += 1
            } else {
                self.suspected.push(title.into())
            }
        }
    }
}
