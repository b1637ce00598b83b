//! Tries every twin that the `twin` command wrote, finished or not, on every scenario of its operator. No finding may be
//! false, no scenario without drift may get a command, and none with drift may be in sync.

use std::path::{Path, PathBuf};

use harness::items;
use harness::scores::object_of;
use libtest_mimic::Trial;

use crate::release::{Release, folder};
use crate::scores;

pub fn trial() -> Trial {
    Trial::test("scores of twins that the command built", || {
        let paths = sorted(&folder("DRIFT_TEST_HARD_CAPTURES"));
        let faults: Vec<Vec<String>> = paths
            .iter()
            .filter(|path| path.is_dir())
            .map(|path| score(path))
            .collect();
        assert!(
            !faults.is_empty() && faults.concat().is_empty(),
            "{}",
            faults.concat().join("\n")
        );
        Ok(())
    })
}

fn sorted(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn score(path: &Path) -> Vec<String> {
    let name = path.file_name().unwrap().to_str().unwrap();
    let scenarios = scores::scenarios_in(path);
    let twins: Vec<PathBuf> = sorted(path)
        .into_iter()
        .filter(|file| file.to_str().unwrap().ends_with(".twin-cmd.yaml"))
        .collect();
    let release = Release::for_captures(
        name,
        &scenarios.iter().map(|scenario| &scenario.capture).collect::<Vec<_>>(),
    );
    let mut false_findings = Vec::new();
    let mut commands = Vec::new();
    let mut all_clears = Vec::new();
    for scenario in &scenarios {
        let plugin = release.replace_with(&scenario.capture);
        let listed = items(&scenario.labels["drift"]);
        for twin in &twins {
            let title = format!("{name}/{} with {}", scenario.name, twin.file_name().unwrap().display());
            let shown = plugin
                .run(&format!("show -A -o json --twin {}", twin.display()))
                .leaks_nothing();
            let report = shown.json();
            let resources = items(&report["resources"]);
            assert!(!resources.is_empty(), "{title}: {}", shown.all());
            for finding in shown.findings() {
                if listed.iter().all(|drift| drift["object"] != object_of(&finding)) {
                    false_findings.push(format!("{title}: false finding {finding}"));
                }
            }
            if listed.is_empty() && !items(&report["commands"]).is_empty() {
                commands.push(format!("{title}: suggests {}", report["commands"]));
            }
            if !listed.is_empty() && resources.iter().all(|resource| resource["state"] == "in-sync") {
                all_clears.push(format!("{title}: in sync"));
            }
        }
    }
    println!(
        "\n{name}: {} scenarios with each of {} twins give {} false findings, {} commands without drift and {} false all-clears",
        scenarios.len(),
        twins.len(),
        false_findings.len(),
        commands.len(),
        all_clears.len()
    );
    assert!(!twins.is_empty());
    [false_findings, commands, all_clears].concat()
}
