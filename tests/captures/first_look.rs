//! Scores `show` with nothing prepared, on every operator and every rebuilt bug report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use harness::scores::Score;
use harness::text;

use crate::release::{self, Release, folder, of_kind};
use crate::scores::{self, Family, Scenario};

/// One acts outside the cluster, and the other is simulated.
const LEFT_OUT: [&str; 2] = ["sap-", "openshift-"];

pub fn score() {
    let mut score = Score::default();
    for setting in [
        "DRIFT_TEST_CAPTURES",
        "DRIFT_TEST_MORE_CAPTURES",
        "DRIFT_TEST_HARD_CAPTURES",
    ] {
        let paths: BTreeSet<PathBuf> = folder(setting)
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        for path in paths.iter().filter(|path| path.is_dir()) {
            let name = path.file_name().unwrap().to_str().unwrap();
            if !LEFT_OUT.iter().any(|start| name.starts_with(start)) {
                add_all(&mut score, name, scores::scenarios_in(path));
            }
        }
    }
    for setting in ["DRIFT_TEST_REPORTS", "DRIFT_TEST_MORE_REPORTS"] {
        add_all(
            &mut score,
            "reports",
            scores::reports(setting)
                .into_iter()
                .flat_map(|Family { scenarios, .. }| scenarios)
                .collect(),
        );
    }
    score.assert_as_published(&[
        ("ignored", "Real: an ignored change"),
        ("deleted", "Real: a deleted child"),
        ("report", "Rebuilt bug reports"),
        ("healthy", "Real or rebuilt: no drift"),
    ]);
}

fn add_all(score: &mut Score, name: &str, scenarios: Vec<Scenario>) {
    let release = Release::for_captures(
        name,
        &scenarios.iter().map(|scenario| &scenario.capture).collect::<Vec<_>>(),
    );
    for scenario in &scenarios {
        let shown = release
            .replace_with(&scenario.capture)
            .run("show -A -o json --no-builtin-profiles")
            .leaks_nothing();
        score.add(&format!("{name}/{}", scenario.name), &scenario.labels, &shown);
    }
}

/// The command that the report gives must bring the ReplicaSet and its pods to the spec's image.
pub fn repair_image(name: &str) {
    let mut release = Release::start(name);
    let stage = release.replay(name, "image-changed.yaml");
    release.plane.start_controllers().unwrap();
    let shown = stage.run("show -o json --no-builtin-profiles").exits(1);
    let command = text(&shown.json()["commands"][0]).replace("kubectl drift ", "");
    stage
        .run("fix --yes --wait 0s --restart-pods --no-builtin-profiles")
        .exits(1)
        .says("Nothing was changed");
    stage.run(&format!("{command} --yes --wait 0s")).exits(0);
    let wanted = &release::read(name, "scenarios.yaml")["scenarios"]["image-changed"]["drift"][0]["desired"];
    let set = release.plane.api.get(of_kind(
        &stage.moved(release::read(name, "image-changed.yaml")),
        "ReplicaSet",
    ));
    let pods = release.plane.api.list("v1", "Pod", &stage.namespace);
    assert!(!pods.is_empty());
    for pod in pods.iter().chain([&set["spec"]["template"]]) {
        assert_eq!(pod["spec"]["containers"][0]["image"], *wanted);
    }
}
