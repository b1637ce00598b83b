//! The causes in the rebuilt bug reports, read as support bundles, and their absence from every healthy file.

use std::path::Path;

use harness::{items, text, yaml};
use libtest_mimic::Trial;
use serde_json::Value;

use crate::release::folder;
use crate::scores;

/// The reports give their causes in prose. These types are model-labelled from that.
const EXPECTED: [(&str, &str); 6] = [
    ("bad-pod-blocks-its-own-repair", "blocked-by-pod"),
    ("operator-fails-on-immutable-field", "write-refused"),
    ("operator-forbidden", "operator-forbidden"),
    ("operator-out-of-memory", "operator-down"),
    ("ordered-rollout-stuck-on-bad-pod", "blocked-by-pod"),
    ("two-operators-fight", "two-operators"),
];

pub fn trial() -> Trial {
    Trial::test("causes", || {
        let reports = folder("DRIFT_TEST_MORE_REPORTS");
        for (name, cause) in EXPECTED {
            let capture = yaml(&std::fs::read_to_string(reports.join(format!("{name}.yaml"))).unwrap());
            assert_eq!(
                causes_in(&capture, Some(&reports.join(format!("{name}.log")))),
                [cause],
                "{name}"
            );
        }
        let healthy = healthy_captures();
        for (name, capture) in &healthy {
            assert_eq!(causes_in(capture, None), [""; 0], "{name}");
        }
        println!(
            "\ncauses: right for {} reports, and none for {} captures and reports with no drift",
            EXPECTED.len(),
            healthy.len()
        );
        Ok(())
    })
}

fn healthy_captures() -> Vec<(String, Value)> {
    let mut scenarios = Vec::new();
    let mut found = Vec::new();
    for setting in [
        "DRIFT_TEST_CAPTURES",
        "DRIFT_TEST_MORE_CAPTURES",
        "DRIFT_TEST_HARD_CAPTURES",
    ] {
        let paths = folder(setting).read_dir().unwrap().map(|entry| entry.unwrap().path());
        scenarios.extend(
            paths
                .filter(|path| path.is_dir())
                .flat_map(|path| scores::scenarios_in(&path)),
        );
    }
    for family in ["DRIFT_TEST_REPORTS", "DRIFT_TEST_MORE_REPORTS"]
        .into_iter()
        .flat_map(scores::reports)
    {
        found.push((format!("before {}", family.scenarios[0].name), family.healthy));
        scenarios.extend(family.scenarios);
    }
    scenarios.retain(|scenario| items(&scenario.labels["drift"]).is_empty());
    found.extend(scenarios.into_iter().map(|scenario| (scenario.name, scenario.capture)));
    found
}

/// Each custom resource is named, so that each is diagnosed. Every pod is given the one log that a report has.
fn causes_in(capture: &Value, log: Option<&Path>) -> Vec<String> {
    let plugin = crate::release::plugin();
    plugin.write("bundle/objects.json", capture.to_string());
    let log = log.and_then(|path| std::fs::read(path).ok());
    let mut names = Vec::new();
    for object in items(&capture["items"]) {
        let name = text(&object["metadata"]["name"]);
        let group = text(&object["apiVersion"]).split('/').next().unwrap();
        if group.contains('.') && !group.ends_with(".k8s.io") {
            names.push(format!("{}.{group}/{name}", text(&object["kind"]).to_lowercase()));
        } else if let Some(log) = log.as_ref().filter(|_| object["kind"] == "Pod") {
            plugin.write(&format!("bundle/{name}/current.log"), log);
        }
    }
    let run = plugin
        .run(&format!("show {} --from bundle -o json", names.join(" ")))
        .leaks_nothing();
    let report = run.json();
    assert!(!items(&report["resources"]).is_empty(), "{}", run.all());
    let causes = items(&report["resources"])
        .iter()
        .flat_map(|resource| items(&resource["causes"]));
    let mut types: Vec<String> = causes.map(|cause| text(&cause["type"]).into()).collect();
    types.dedup();
    types
}
