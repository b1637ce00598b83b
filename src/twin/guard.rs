//! What keeps a twin's pods from running. A pod that ran could write to the original's backups.

use serde_json::{Value, json};

use crate::object::Json;

/// The name of the policy, its binding and the ledger.
pub(crate) const NAME: &str = "kubectl-drift-twin";

/// The label on each object that exists only for the sake of twins.
pub(crate) const LABEL: &str = "kubectl-drift/twin";

pub(crate) const POLICY_VERSION: &str = "admissionregistration.k8s.io/v1";

pub(crate) fn metadata(name: &str) -> Value {
    json!({"name": name, "labels": {LABEL: "true"}})
}

/// A policy and its binding. They cover the whole cluster, since some operators put pods into their own namespace.
pub(crate) fn policy() -> [Value; 2] {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods", "pods/binding", "bindings"]});
    let spec = json!({
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [rule]},
        // A kubelet creates only the mirrors of its static pods.
        "matchConditions": [{"name": "not-a-node", "expression": "!request.userInfo.username.startsWith('system:node:')"}],
        "validations": [{
            "expression": "object.kind == 'Pod' && !has(object.spec.nodeName)",
            "message": "no pod may start while kubectl drift builds a twin",
        }],
    });
    let binding = json!({"policyName": NAME, "validationActions": ["Deny"]});
    [
        ("ValidatingAdmissionPolicy", spec),
        ("ValidatingAdmissionPolicyBinding", binding),
    ]
    .map(|(kind, spec)| json!({"apiVersion": POLICY_VERSION, "kind": kind, "metadata": metadata(NAME), "spec": spec}))
}

/// A namespace with the original's labels, by which an operator may choose where to work.
pub(crate) fn namespace(name: &str, labels: &Value) -> Value {
    let mut metadata = metadata(name);
    for (key, value) in labels.entries() {
        metadata["labels"][key] = value.clone();
    }
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
}

/// A pod that names its node, for a dry run. It meets the strictest pod security level, so that only the guard objects.
pub(crate) fn probe_pod(namespace: &str) -> Value {
    let security = json!({
        "runAsNonRoot": true,
        "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    let spec =
        json!({"nodeName": NAME, "containers": [{"name": "probe", "image": "probe", "securityContext": security}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": NAME, "namespace": namespace}, "spec": spec})
}
