//! A real mutating admission webhook on loopback.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::api::{Api, Reply};
use crate::control_plane::ControlPlane;
use crate::server::Server;
use crate::{text, until};

pub enum Verdict {
    /// Admit, with this JSON patch.
    Patch(Vec<Value>),
    Deny(String),
    /// Drop the connection, as a webhook that is down would.
    Unreachable,
}

pub struct Webhook {
    _server: Server,
    api: Api,
    configuration: Value,
}

const PROBE: &str = "webhook-probe";

impl Webhook {
    /// Sends every create and update in `namespace` to `review`, which gets the AdmissionRequest. Cluster-scoped
    /// objects are sent too if they carry the label `webhook: NAMESPACE`.
    pub fn start(
        plane: &ControlPlane,
        namespace: &str,
        review: impl Fn(&Value) -> Verdict + Send + Sync + 'static,
    ) -> Self {
        let server = Server::start(Some(plane.pki.tls.clone()), move |request| {
            let request = &serde_json::from_slice::<Value>(&request.body).ok()?["request"];
            let verdict = if request["name"] == PROBE {
                Verdict::Deny(PROBE.into())
            } else {
                review(request)
            };
            let mut response = match verdict {
                Verdict::Patch(patch) if patch.is_empty() => json!({"allowed": true}),
                Verdict::Patch(patch) => {
                    json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(json!(patch).to_string())})
                }
                Verdict::Unreachable => return None,
                Verdict::Deny(message) => json!({"allowed": false, "status": {"message": message}}),
            };
            response["uid"] = request["uid"].clone();
            Some(Reply::new(
                200,
                &json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
            ))
        });
        let hook = |scope: &str, selector: &str, label: &str| {
            json!({
                "name": format!("{}.{namespace}.example.com", scope.to_lowercase()),
                "clientConfig": {"url": server.url, "caBundle": plane.ca_bundle()},
                "rules": [{"operations": ["CREATE", "UPDATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "scope": scope}],
                selector: {"matchLabels": {label: namespace}},
                "sideEffects": "None", "admissionReviewVersions": ["v1"],
            })
        };
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": namespace},
            "webhooks": [
                hook("Namespaced", "namespaceSelector", "kubernetes.io/metadata.name"),
                hook("Cluster", "objectSelector", "webhook"),
            ],
        });
        plane.api.create("test", &configuration);
        let probe =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": PROBE, "namespace": namespace}});
        let path = format!("{}?dryRun=All", plane.api.collection_of(&probe));
        until("the webhook to be called", || {
            text(&plane.api.send("POST", &path, "application/json", &probe).json()["message"]).ends_with(PROBE)
        });
        Self {
            _server: server,
            api: plane.api.clone(),
            configuration,
        }
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        let _ = self
            .api
            .try_send("DELETE", &self.api.path(&self.configuration), &[], &[]);
    }
}
