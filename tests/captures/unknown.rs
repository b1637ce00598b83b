//! Each operator as if it had never been heard of: with no profile, with one learned from `healthy`, and with a
//! snapshot of that.

use harness::plugin::{Plugin, Run};
use harness::{items, text};
use serde_json::Value;

use crate::release::{self, Release};

/// Those with a `second` and an `ignored` scenario.
pub fn releases() -> Vec<String> {
    let has_both = |name: &String| {
        let labels = release::read(name, "scenarios.yaml");
        ["second", "ignored"].iter().all(|role| {
            labels["scenarios"]
                .as_object()
                .unwrap()
                .values()
                .any(|scenario| scenario["role"] == *role)
        })
    };
    release::names().into_iter().filter(has_both).collect()
}

fn run(plugin: &Plugin, arguments: &str) -> Run {
    plugin
        .run(&format!("{arguments} --no-builtin-profiles"))
        .leaks_nothing()
}

pub fn every_scenario(name: &str) {
    let release = Release::start(name);
    let labels = release::read(name, "scenarios.yaml");
    let plugin = release.replace(name, "healthy.yaml");
    let profile = plugin
        .run(&format!("learn {}", text(&labels["for"]["plural"])))
        .leaks_nothing()
        .exits(0)
        .stdout;
    let snapshot = run(&plugin, "snapshot").exits(0).stdout;
    for (scenario, labels) in labels["scenarios"].as_object().unwrap() {
        // No finding may be false, even where nothing is expected to be found.
        let role = if labels["inferable"] == false {
            "other"
        } else {
            text(&labels["role"])
        };
        let plugin = release.replace(name, &format!("{scenario}.yaml"));
        plugin.write("profile.yaml", &profile);
        plugin.write("snapshot.yaml", &snapshot);
        for source in ["", "--profile profile.yaml", "--since snapshot.yaml"] {
            let shown = run(&plugin, &format!("show -o json {source}"));
            let findings = shown.findings();
            let listed = items(&labels["drift"]);
            let context = format!("{name}/{scenario} {source}: {:#?}", shown.brief());
            assert_eq!(
                shown.status,
                Some(i32::from(!findings.is_empty())),
                "{context}\n{}",
                shown.all()
            );
            let is_about = |drift: &Value, finding: &Value| {
                drift["object"]
                    == format!(
                        "{}/{}",
                        text(&finding["object"]["kind"]),
                        text(&finding["object"]["name"])
                    )
            };
            let is_found = |drift: &Value| {
                findings
                    .iter()
                    .any(|finding| is_about(drift, finding) && text(&finding["path"]).contains(text(&drift["field"])))
            };
            // A capture lacks its operator, whose readiness is what makes a harmless lag only a suspicion.
            let mut judged = findings
                .iter()
                .filter(|finding| role != "other" || finding["type"] != "unobserved");
            assert!(
                judged.all(|finding| listed.iter().any(|drift| is_about(drift, finding))),
                "{context}"
            );
            match role {
                "edited" => assert!(listed.iter().all(is_found), "{context}"),
                "deleted" if !source.is_empty() => assert!(listed.iter().all(is_found), "{context}"),
                "ignored" if !source.is_empty() => {
                    assert!(
                        listed.iter().filter(|drift| drift["field"].is_string()).all(is_found),
                        "{context}"
                    )
                }
                _ => {}
            }
        }
    }
}
