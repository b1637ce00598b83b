//! A small blocking client, independent of the product's, with which tests play operator, person and oracle.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::{eventually, items, text, until};

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn new(status: u16, body: &Value) -> Self {
        Self {
            status,
            headers: vec![("content-type".into(), "application/json".into())],
            body: body.to_string().into(),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(
            self.status < 300,
            "the server answered {}: {}",
            self.status,
            self.json()["message"]
        );
        self.json()
    }
}

/// The plural of each kind, and whether it is namespaced.
type Resources = HashMap<(String, String), (String, bool)>;

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub(crate) token: String,
    pub(crate) agent: ureq::Agent,
    resources: Arc<Mutex<Resources>>,
}

impl Api {
    pub(crate) fn new(url: String, ca: &str, token: String) -> Result<Self> {
        let roots = RootCerts::new_with_certs(&[Certificate::from_pem(ca.as_bytes())?]);
        let agent = ureq::Agent::config_builder()
            .tls_config(
                TlsConfig::builder()
                    .root_certs(roots)
                    .unversioned_rustls_crypto_provider(crate::pki::provider())
                    .build(),
            )
            .http_status_as_error(false)
            .proxy(None)
            // The proxies forward as many requests at once as the product sends.
            .max_idle_connections(128)
            .max_idle_connections_per_host(128)
            .timeout_global(Some(Duration::from_secs(60)))
            .build()
            .new_agent();
        Ok(Self {
            url,
            token,
            agent,
            resources: Arc::default(),
        })
    }

    pub fn try_send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Result<Reply> {
        let mut request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("authorization", format!("Bearer {}", self.token));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let response = if body.is_empty() {
            self.agent.run(request.body(())?)?
        } else {
            self.agent.run(request.body(body)?)?
        };
        let (parts, content) = response.into_parts();
        let mut body = Vec::new();
        content.into_reader().read_to_end(&mut body)?;
        let headers = parts
            .headers
            .iter()
            .map(|(k, v)| (k.to_string(), v.to_str().unwrap_or_default().to_owned()));
        Ok(Reply {
            status: parts.status.as_u16(),
            headers: headers.collect(),
            body,
        })
    }

    pub fn read(&self, path: &str) -> Reply {
        self.try_send("GET", path, &[], &[]).expect("the server answers")
    }

    /// The server's, such as 34 for Kubernetes 1.34.
    pub fn minor_version(&self) -> u64 {
        text(&self.read("/version").ok()["minor"]).parse().expect("a number")
    }

    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Reply {
        let headers = [("content-type", content_type)];
        self.try_send(method, path, &headers, body.to_string().as_bytes())
            .expect("the server answers")
    }

    pub(crate) fn resource(&self, api_version: &str, kind: &str) -> (String, bool) {
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(known) = self.resources.lock().unwrap().get(&key) {
            return known.clone();
        }
        let found = eventually(&format!("{kind} to be served"), || {
            let list = self.read(&root(api_version)).json();
            let found = items(&list["resources"])
                .iter()
                .find(|r| r["kind"] == kind && !text(&r["name"]).contains('/'))?;
            Some((text(&found["name"]).to_owned(), found["namespaced"] == true))
        });
        self.resources.lock().unwrap().insert(key, found.clone());
        found
    }

    pub fn collection(&self, api_version: &str, kind: &str, namespace: &str) -> String {
        match self.resource(api_version, kind) {
            (plural, true) => format!("{}/namespaces/{namespace}/{plural}", root(api_version)),
            (plural, false) => format!("{}/{plural}", root(api_version)),
        }
    }

    pub fn collection_of(&self, object: &Value) -> String {
        self.collection(
            text(&object["apiVersion"]),
            text(&object["kind"]),
            text(&object["metadata"]["namespace"]),
        )
    }

    pub fn path(&self, object: &Value) -> String {
        format!("{}/{}", self.collection_of(object), text(&object["metadata"]["name"]))
    }

    pub fn try_create(&self, manager: &str, object: &Value) -> Reply {
        self.send(
            "POST",
            &format!("{}?fieldManager={manager}", self.collection_of(object)),
            "application/json",
            object,
        )
    }

    #[track_caller]
    pub fn create(&self, manager: &str, object: &Value) -> Value {
        self.try_create(manager, object).ok()
    }

    /// A server-side apply without force.
    pub fn apply(&self, manager: &str, object: &Value) -> Reply {
        self.send(
            "PATCH",
            &format!("{}?fieldManager={manager}", self.path(object)),
            "application/apply-patch+yaml",
            object,
        )
    }

    /// `how` is `json`, `merge` or `strategic`, then optionally `/SUBRESOURCE`.
    pub fn try_patch(&self, manager: &str, object: &Value, how: &str, patch: &Value) -> Reply {
        let (kind, subresource) = how.split_at(how.find('/').unwrap_or(how.len()));
        let kind = if kind == "strategic" { "strategic-merge" } else { kind };
        let path = format!("{}{subresource}?fieldManager={manager}", self.path(object));
        self.send("PATCH", &path, &format!("application/{kind}-patch+json"), patch)
    }

    #[track_caller]
    pub fn patch(&self, manager: &str, object: &Value, how: &str, patch: &Value) -> Value {
        self.try_patch(manager, object, how, patch).ok()
    }

    /// The object as it is now.
    #[track_caller]
    pub fn find(&self, object: &Value) -> Option<Value> {
        let reply = self.read(&self.path(object));
        (reply.status != 404).then(|| reply.ok())
    }

    #[track_caller]
    pub fn get(&self, object: &Value) -> Value {
        self.read(&self.path(object)).ok()
    }

    pub fn list(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<Value> {
        let mut found = items(&self.read(&self.collection(api_version, kind, namespace)).ok()["items"]).to_vec();
        for item in &mut found {
            item["apiVersion"] = json!(api_version);
            item["kind"] = json!(kind);
        }
        found
    }

    /// Deletes with the `Background` or `Orphan` policy, and waits until the object is gone.
    #[track_caller]
    pub fn delete(&self, object: &Value, policy: &str) {
        self.send(
            "DELETE",
            &self.path(object),
            "application/json",
            &json!({"propagationPolicy": policy}),
        )
        .ok();
        until("a deletion", || self.find(object).is_none());
    }

    /// Creates or updates a CRD, and waits until discovery and OpenAPI have it.
    pub fn install_crd(&self, crd: &Value) {
        self.apply("installer", crd).ok();
        let group = text(&crd["spec"]["group"]);
        let names = &crd["spec"]["names"];
        for version in items(&crd["spec"]["versions"])
            .iter()
            .filter(|version| version["served"] == true)
        {
            let api_version = format!("{group}/{}", text(&version["name"]));
            self.resource(&api_version, text(&names["kind"]));
            let plural = format!("/{}\"", text(&names["plural"]));
            until("a CRD's OpenAPI", || {
                String::from_utf8_lossy(&self.read(&format!("/openapi/v3/apis/{api_version}")).body).contains(&plural)
            });
        }
    }

    /// Installs this many CRDs, in groups of ten, of which there are no resources.
    pub fn install_idle_crds(&self, count: usize) {
        let name = |number: usize| (format!("group{}.example.com/v1", number / 10), format!("Kind{number}"));
        for (api_version, kind) in (0..count).map(name) {
            self.create("installer", &crate::schemaless_crd(&api_version, &kind));
        }
        // A kind's first list starts its storage, which on a real cluster the garbage collector has done.
        crate::side_by_side(0..count, |number| {
            let (api_version, kind) = name(number);
            until("a CRD to be listed", || {
                self.read(&self.collection(&api_version, &kind, "default")).status == 200
            });
        });
    }

    /// An operator's Deployment in a namespace of its own, whose account has these rules everywhere. No pod runs.
    pub fn install_operator(&self, name: &str, rules: &str) {
        self.create_namespace(name);
        let rbac = format!("apiVersion: rbac.authorization.k8s.io/v1, metadata: {{name: {name}}}");
        let labels = format!("{{app: {name}}}");
        let pod =
            format!("{{metadata: {{labels: {labels}}}, spec: {{containers: [{{name: manager, image: '{name}:1'}}]}}}}");
        for object in [
            format!("{{{rbac}, kind: ClusterRole, rules: {rules}}}"),
            format!(
                "{{{rbac}, kind: ClusterRoleBinding, roleRef: {{kind: ClusterRole, name: {name}}}, \
                 subjects: [{{kind: ServiceAccount, namespace: {name}, name: default}}]}}"
            ),
            format!(
                "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: {name}}}, \
                 spec: {{selector: {{matchLabels: {labels}}}, template: {pod}}}}}"
            ),
        ] {
            self.create("installer", &crate::yaml(&object));
        }
    }

    /// Creates a namespace with the service account that its pods need.
    pub fn create_namespace(&self, name: &str) {
        self.create(
            "test",
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
        );
        let metadata = json!({"name": "default", "namespace": name});
        self.try_create(
            "test",
            &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
        );
    }
}

fn root(api_version: &str) -> String {
    format!(
        "/{}/{api_version}",
        if api_version.contains('/') { "apis" } else { "api" }
    )
}
