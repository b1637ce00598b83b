//! Replays what real operators made, and checks each scenario's verdict and repair on a real server.
//!
//! `DRIFT_TEST_CAPTURES` names a folder with one folder for each operator release, holding `scenarios.yaml` and a
//! saved namespace for each scenario. `DRIFT_TEST_CRDS` has folders of the same names with that release's CRDs.
//! `DRIFT_TEST_MORE_CAPTURES`, `DRIFT_TEST_HARD_CAPTURES`, `DRIFT_TEST_REPORTS` and `DRIFT_TEST_MORE_REPORTS` are for
//! the scores.

mod causes;
mod first_look;
mod hard_twins;
mod idle;

mod recording;
mod release;
mod scores;
mod twins;
mod unknown;

use std::process::ExitCode;

use harness::plugin::Run;
use harness::{items, text};
use libtest_mimic::{Arguments, Trial};
use serde_json::{Value, json};

use self::release::{Release, of_kind};

const ORACLE: [&str; 5] = [
    "oracle-cdb-1.1.0",
    "oracle-cdb-1.2.0",
    "oracle-lrest-1.2.0",
    "oracle-lrest-2.0.0",
    "oracle-lrest-2.1.0",
];

/// For these only the verdicts are checked, since their repairs need the operator.
const OTHERS: [&str; 5] = [
    "infinispan-2.0.6",
    "infinispan-2.5.14",
    "openshift-authentication",
    "sap-btp-0.11.8",
    "sap-btp-0.6.0",
];

/// The objects of an earlier release, the CRD of a later one, and the state that must be reported.
const UPGRADES: [(&str, &str, &str); 3] = [
    ("oracle-cdb-1.1.0", "oracle-cdb-1.2.0", "in-sync"),
    ("oracle-lrest-1.2.0", "oracle-lrest-2.0.0", "held"),
    ("oracle-lrest-2.0.0", "oracle-lrest-2.1.0", "held"),
];

fn main() -> ExitCode {
    let trial = |name: String, body: Box<dyn FnOnce() + Send>| {
        Trial::test(name, move || {
            body();
            Ok(())
        })
    };
    if std::env::var_os("DRIFT_TEST_RECORD").is_some() {
        let record = |name: String| trial(name.clone(), Box::new(move || recording::every_scenario(&name)));
        return libtest_mimic::run(
            &Arguments::from_args(),
            release::names().into_iter().map(record).collect(),
        )
        .exit_code();
    }
    let releases = ORACLE.map(|name| trial(name.into(), Box::new(move || every_scenario(name))));
    let upgrades = UPGRADES
        .map(|(old, new, state)| trial(format!("{old} under {new}"), Box::new(move || upgrade(old, new, state))));
    let first_look = ORACLE.map(|name| {
        trial(
            format!("first look repairs {name}"),
            Box::new(move || first_look::repair_image(name)),
        )
    });
    let first_look = first_look
        .into_iter()
        .chain([trial("first look scores".into(), Box::new(first_look::score))]);
    let others = OTHERS.map(|name| trial(name.into(), Box::new(move || every_verdict(name))));
    let unknown = unknown::releases().into_iter().map(|name| {
        trial(
            format!("{name} with no built-in profile"),
            Box::new(move || unknown::every_scenario(&name)),
        )
    });
    libtest_mimic::run(
        &Arguments::from_args(),
        releases
            .into_iter()
            .chain(upgrades)
            .chain(others)
            .chain(unknown)
            .chain(first_look)
            .chain([twins::trial(), hard_twins::trial(), idle::trial(), causes::trial()])
            .chain(scores::trials())
            .collect(),
    )
    .exit_code()
}

fn every_scenario(name: &str) {
    let mut release = Release::start(name);
    let scenarios = release::read(name, "scenarios.yaml");
    let scenarios = scenarios["scenarios"].as_object().unwrap();
    let stages: Vec<_> = scenarios
        .keys()
        .map(|scenario| release.replay(name, &format!("{scenario}.yaml")))
        .collect();
    release.plane.start_controllers().unwrap();
    for ((scenario, labels), stage) in scenarios.iter().zip(stages) {
        let file = format!("{scenario}.yaml");
        let label = format!("{name}/{scenario}");
        check_verdict(&stage.run("show -o json"), labels, &label);
        let requests = release.plane.audit(&stage.namespace);
        assert!(
            !requests.is_empty() && requests.iter().all(|(verb, _)| verb == "get" || verb == "list"),
            "{label}: {requests:?}"
        );
        if labels["role"] != "deleted" {
            check_verdict(
                &stage.run(&format!("show -o json --from {}", release::path(name, &file).display())),
                labels,
                &label,
            );
        }
        if scenario == "cdbname-changed" {
            stage
                .run("show")
                .says("spec.cdbName changed by kubectl-edit; reaches no child");
        }

        stage
            .run(&format!(
                "fix --yes --wait 0s --restart-pods {}",
                if scenario == "clusterip-changed" {
                    "--recreate"
                } else {
                    ""
                }
            ))
            .exits(0);
        let model = labels["twin"].as_str().unwrap_or(if labels["drift"].is_null() {
            &file
        } else {
            "healthy.yaml"
        });
        let model = stage.moved(release::read(name, model));
        for kind in ["ReplicaSet", "Service"] {
            let model = of_kind(&model, kind);
            let live = release.plane.api.get(model);
            assert_eq!(
                essence(&live),
                essence(model),
                "{label}: the {kind} is not as the operator makes it"
            );
        }
        let image = &of_kind(&model, "ReplicaSet")["spec"]["template"]["spec"]["containers"][0]["image"];
        let pods = harness::eventually("pods", || {
            Some(release.plane.api.list("v1", "Pod", &stage.namespace)).filter(|pods| !pods.is_empty())
        });
        assert!(
            pods.iter().all(|pod| pod["spec"]["containers"][0]["image"] == *image),
            "{label}"
        );

        let earlier = release.plane.audit(&stage.namespace).len();
        stage
            .run("fix --yes --wait 0s --restart-pods --recreate")
            .exits(0)
            .says("Nothing was changed");
        assert!(
            release.plane.audit(&stage.namespace)[earlier..]
                .iter()
                .all(|(verb, _)| verb == "get" || verb == "list"),
            "{label}"
        );
    }
}

fn every_verdict(name: &str) {
    let release = Release::start(name);
    for (scenario, labels) in release::read(name, "scenarios.yaml")["scenarios"].as_object().unwrap() {
        let file = format!("{scenario}.yaml");
        let label = format!("{name}/{scenario}");
        let stage = release.replay(name, &file);
        let mut runs = vec![stage.run("show -o json")];
        runs.extend(
            (labels["role"] != "deleted")
                .then(|| stage.run(&format!("show -o json --from {}", release::path(name, &file).display()))),
        );
        for run in runs {
            let expected = items(&labels["drift"]);
            let findings = run.findings();
            assert_eq!(
                run.status,
                Some(i32::from(!expected.is_empty())),
                "{label}\n{}",
                run.all()
            );
            // One label may stand for two fields, such as a limit and its request.
            assert!(
                expected
                    .iter()
                    .all(|drift| findings.iter().any(|finding| fits(drift, finding))),
                "{label}: {findings:#?}"
            );
            assert!(
                findings
                    .iter()
                    .all(|finding| expected.iter().any(|drift| fits(drift, finding))),
                "{label}: {findings:#?}"
            );
            assert_eq!(
                run.json()["summary"]["held"] == 1,
                text(&labels["did"]).contains("is held"),
                "{label}"
            );
            let blames_the_stamp = run.stdout.contains("\"path\": \"spec.userInfo\"");
            assert_eq!(
                blames_the_stamp,
                ["replaced", "replaced-with-removal", "secret-deleted-update-refused"].contains(&scenario.as_str()),
                "{label}"
            );
        }
        if let Some(twin) = labels["twin"].as_str().filter(|_| name.starts_with("infinispan")) {
            stage.run("fix infinispan --yes --wait 0s --prune").exits(0);
            let twin = stage.moved(release::read(name, twin));
            let model = of_kind(&twin, "StatefulSet");
            let resources = "/spec/template/spec/containers/0/resources";
            assert_eq!(
                release.plane.api.get(model).pointer(resources),
                model.pointer(resources),
                "{label}"
            );
        }
    }
}

fn fits(drift: &Value, finding: &Value) -> bool {
    let object = format!(
        "{}/{}",
        text(&finding["object"]["kind"]),
        text(&finding["object"]["name"])
    );
    drift["object"] == object
        && ["type", "live", "desired", "condition", "manager"]
            .iter()
            .all(|key| drift[key].is_null() || drift[key] == finding[key])
        && text(&finding["path"]).ends_with(text(drift.get("path").unwrap_or(&drift["field"])))
        && (drift["from"].is_null() || items(&finding["from"]).contains(&drift["from"]))
}

/// The findings must be the labelled ones, no more and no fewer.
fn check_verdict(run: &Run, labels: &Value, label: &str) {
    let expected = items(&labels["drift"]);
    assert_eq!(
        run.status,
        Some(i32::from(!expected.is_empty())),
        "{label}\n{}",
        run.all()
    );
    assert_eq!(
        run.json()["resources"][0]["state"],
        if expected.is_empty() { "in-sync" } else { "drifted" },
        "{label}"
    );
    let findings = run.findings();
    assert!(
        findings.len() == expected.len()
            && expected
                .iter()
                .all(|drift| findings.iter().any(|finding| fits(drift, finding))),
        "{label}: {findings:#?}"
    );
}

/// What must equal the operator's own: all but identity, allocated addresses and status.
fn essence(object: &Value) -> Value {
    let metadata = &object["metadata"];
    let mut spec = object["spec"].clone();
    if spec["clusterIP"] != "None" {
        spec.as_object_mut()
            .unwrap()
            .retain(|key, _| !key.starts_with("clusterIP"));
    }
    let managers = items(&metadata["managedFields"])
        .iter()
        .filter(|entry| entry["subresource"].is_null());
    let owner = |owner: &Value| {
        json!([
            owner["kind"],
            owner["name"],
            owner["controller"],
            owner["blockOwnerDeletion"]
        ])
    };
    json!({
        "labels": metadata["labels"], "annotations": metadata["annotations"], "spec": spec,
        "owners": items(&metadata["ownerReferences"]).iter().map(owner).collect::<Value>(),
        "managers": managers.map(|entry| json!([entry["manager"], entry["operation"]])).collect::<Value>(),
    })
}

fn upgrade(old: &str, new: &str, state: &str) {
    let release = Release::start(new);
    let stage = release.replay(old, "healthy.yaml");
    assert_eq!(
        stage.run("show -o json").exits(0).json()["resources"][0]["state"],
        state
    );
    let run = stage.run("fix --yes --wait 0s --restart-pods --recreate").exits(0);
    if state == "held" {
        run.says("built by an earlier release");
    }
    assert!(
        release
            .plane
            .audit(&stage.namespace)
            .iter()
            .all(|(verb, _)| verb == "get" || verb == "list")
    );
}
