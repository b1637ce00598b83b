//! Scores *idle* on the statuses that Argo CD's contributors have labelled. Each resource is given a Deployment that
//! missed a change of image, and a plain `fix` should be offered only where the resource is healthy.

use harness::scores::published;
use harness::{items, owned, text, yaml};
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::release::{folder, unzipped};

const DEPLOYMENT: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: cases
  generation: 1
  managedFields:
  - manager: operator
    operation: Update
    fieldsV1: {"f:spec": {"f:template": {"f:spec": {"f:containers": {'k:{"name":"app"}': {"f:image": {}}}}}}}
spec: {template: {spec: {containers: [{name: app, image: "app:1"}]}}}
"#;

pub fn trial() -> Trial {
    Trial::test("scores of idle", || {
        let lines = unzipped(&folder("DRIFT_TEST_CRDS").join("argo-cd-health/cases.jsonl.gz"));
        let cases: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let plugin = crate::release::plugin();
        plugin.write("then.json", saved(&cases, "app:1"));
        plugin.write("now.json", saved(&cases, "app:2"));
        let report = plugin
            .run("show --from now.json --since then.json -o json --no-builtin-profiles")
            .json();
        let offered: Vec<usize> = items(&report["resources"])
            .iter()
            .filter(|resource| items(&resource["findings"]).iter().any(is_plain_fix))
            .map(|resource| text(&resource["name"]).trim_start_matches("case-").parse().unwrap())
            .collect();
        let is_healthy = |case: &&Value| case["label"] == "Healthy";
        let healthy = cases.iter().filter(is_healthy).count();
        let right = offered.iter().map(|number| &cases[*number]).filter(is_healthy).count();
        let unwell = cases.len() - healthy;
        let wrong = offered.len() - right;
        println!(
            "\nidle: a plain fix is offered for {right} of {healthy} healthy resources, and {wrong} of {unwell} others"
        );
        assert_eq!(published("tested.md", "Healthy"), [right, healthy]);
        assert_eq!(
            published("tested.md", "Progressing, degraded or suspended"),
            [wrong, unwell]
        );
        Ok(())
    })
}

fn is_plain_fix(finding: &Value) -> bool {
    finding["object"]["kind"] == "Deployment" && finding["repair"] == "in-place" && finding["only"].is_null()
}

/// Every case as a saved list, with this image in its spec.
fn saved(cases: &[Value], image: &str) -> String {
    let mut objects = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        let mut resource = case["object"].clone();
        let mut deployment = yaml(DEPLOYMENT);
        let name = format!("case-{number}");
        let identity =
            json!({"name": name, "namespace": "cases", "uid": name, "managedFields": null, "ownerReferences": null});
        for (key, value) in identity.as_object().unwrap() {
            resource["metadata"][key] = value.clone();
        }
        resource["spec"]["madeUpImage"] = json!(image);
        deployment["metadata"]["name"] = json!(name);
        deployment["metadata"]["uid"] = json!(format!("{name}-deployment"));
        objects.extend([resource.clone(), owned(&resource, &deployment)]);
    }
    json!({"kind": "List", "items": objects}).to_string()
}
