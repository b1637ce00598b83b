//! An operator's workload as objects in the sandbox. Many operators read their own pod, and follow its owners.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::storage;
use crate::object::{Id, Json, Object};

/// The address of an operator's pod if the cluster has no such pod.
const ANY_ADDRESS: &str = "10.0.0.1";

const HASH_LABEL: &str = "pod-template-hash";

fn owned_by(owner: &Value) -> Value {
    let id = Id::of(owner);
    let uid = owner["metadata"]["uid"]
        .as_str()
        .map_or_else(|| storage::uid_for(&id), String::from);
    json!([{"apiVersion": id.api_version, "kind": id.kind, "name": id.name, "uid": uid, "controller": true}])
}

/// The workload with one replica, a Deployment's ReplicaSet, and last the pod. The pod has the name and the address of
/// `live_pod`, since some operators write those into a child.
pub(super) fn with_pod(mut workload: Value, live_pod: Option<&Object>) -> Vec<Value> {
    let id = Id::of(&workload);
    workload["spec"]["replicas"] = 1.into();
    let mut template = workload["spec"]["template"].clone();
    let mut objects = Vec::new();
    let mut owner = workload.clone();
    if id.is(&["Deployment"]) {
        let hash = live_pod.and_then(|pod| pod.labels()[HASH_LABEL].as_str());
        let hash = hash.unwrap_or("sandbox");
        template["metadata"]["labels"][HASH_LABEL] = hash.into();
        let name = format!("{}-{hash}", id.name);
        owner = storage::bare(&Id::new("apps/v1", "ReplicaSet", &id.namespace, &name));
        let labels = &template["metadata"]["labels"];
        owner["metadata"]["labels"] = labels.clone();
        owner["metadata"]["ownerReferences"] = owned_by(&workload);
        owner["spec"] = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": template});
        objects.push(owner.clone());
    } else {
        workload["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    }
    let name = match live_pod {
        Some(pod) if !id.is(&["StatefulSet"]) => pod.name().to_owned(),
        _ => format!("{}-0", Id::of(&owner).name),
    };
    let pod_id = Id::new("v1", "Pod", &id.namespace, &name);
    let mut pod = storage::bare(&pod_id);
    for marks in ["labels", "annotations"] {
        pod["metadata"][marks] = template["metadata"][marks].clone();
    }
    pod["metadata"]["ownerReferences"] = owned_by(&owner);
    pod["spec"] = template["spec"].clone();
    pod["spec"]["serviceAccountName"] = json!(template["spec"]["serviceAccountName"].as_str().unwrap_or("default"));
    pod["spec"]["nodeName"] = json!(live_pod.map(|pod| &pod["spec"]["nodeName"]));
    pod["status"] = match live_pod {
        Some(pod) if pod.is_ready_pod() && pod["status"]["podIP"].is_string() => pod["status"].clone(),
        _ => json!({"phase": "Running", "podIP": ANY_ADDRESS, "conditions": [{"type": "Ready", "status": "True"}]}),
    };
    objects.extend([workload, pod]);
    objects
}

/// A setting that ends in a port: `--metrics-addr=:8080`, `0.0.0.0:8080`, `--port=9443` or a bare `9443`.
static PORT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(^|[:=])([0-9]{4,5})$").expect("a valid pattern"));

/// Moves each port that a container's arguments or variables give, since all containers share one network. Returns
/// each old port with its new one. `called` are the ports at which the container serves webhooks.
pub(super) fn move_ports(container: &mut Value, called: &[i64], distance: i64) -> Vec<(i64, i64)> {
    let declared = container["ports"]
        .items()
        .iter()
        .map(|port| port["containerPort"].int());
    let known: Vec<i64> = declared.chain(called.iter().copied()).collect();
    let mut moved = Vec::new();
    for (list, field) in [("command", ""), ("args", ""), ("env", "value")] {
        for item in container
            .get_mut(list)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            let setting = if field.is_empty() {
                Some(item)
            } else {
                item.get_mut(field)
            };
            if let Some(Value::String(text)) = setting {
                let replace = |found: &Captures| {
                    let port: i64 = found[2].parse().unwrap_or_default();
                    let is_address = text.ends_with(&format!(":{port}")) && !text.contains('/');
                    if !is_address && !known.contains(&port) {
                        return found[0].to_owned();
                    }
                    let new = 20_000 + distance * 1000 + port % 1000;
                    moved.push((port, new));
                    format!("{}{new}", &found[1])
                };
                *text = PORT.replace(text, replace).into_owned();
            }
        }
    }
    moved
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::samples::DEPLOYMENT;
    use crate::testing::yaml;

    #[test]
    fn the_pod_has_its_real_name_and_leads_to_its_deployment() {
        let live = "{metadata: {name: shop-5d-x, labels: {pod-template-hash: 5d}}, \
            status: {podIP: 10.1.2.3, conditions: [{type: Ready, status: 'True'}]}}";
        let objects = with_pod(yaml(DEPLOYMENT), Some(&Object::new(yaml(live))));
        let [set, deployment, pod] = objects.as_slice() else {
            panic!()
        };
        assert_eq!(
            [&pod["metadata"]["name"], &pod["status"]["podIP"]],
            ["shop-5d-x", "10.1.2.3"]
        );
        for (child, owner) in [(pod, set), (set, deployment)] {
            assert_eq!(
                child["metadata"]["ownerReferences"][0]["uid"],
                storage::uid_for(&Id::of(owner))
            );
        }
    }

    #[test]
    fn only_ports_are_moved() {
        let mut container = yaml(
            "{args: ['--metrics=:8080', --port=9443, --limit=5000, 'a.io/op:2024'], ports: [{containerPort: 8081}], \
              env: [{name: HEALTH, value: '8081'}, {name: OTHER}]}",
        );
        move_ports(&mut container, &[9443], 1);
        assert_eq!(
            container["args"],
            yaml("['--metrics=:21080', --port=21443, --limit=5000, 'a.io/op:2024']")
        );
        assert_eq!(
            container["env"],
            yaml("[{name: HEALTH, value: '21081'}, {name: OTHER}]")
        );
    }
}
