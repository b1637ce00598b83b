//! Writes. A real one is sent once: only its caller can tell, by reading again, whether to repeat it.

use http::Method;
use serde_json::{Value, json};

use super::request::{JSON, Request};
use super::{Cluster, Failure};
use crate::object::ownership::OUR_MANAGER;
use crate::object::{Id, Json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    DryRun,
    Real,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cascade {
    Background,
    Orphan,
}

pub struct Accepted {
    pub object: Value,
    pub warnings: Vec<String>,
}

impl Cluster {
    pub async fn create(&self, object: &Value, mode: Mode) -> Result<Accepted, Failure> {
        let id = Id::of(object);
        self.write(
            OUR_MANAGER,
            Method::POST,
            self.collection(&id.api_version, &id.kind, &id.namespace)?,
            JSON,
            object,
            mode,
        )
        .await
    }

    /// A forced server-side apply.
    pub async fn apply(&self, object: &Value, mode: Mode) -> Result<Accepted, Failure> {
        self.write(OUR_MANAGER, Method::PATCH, self.path(&Id::of(object))?, APPLY, object, mode).await
    }

    /// A JSON patch that holds only if the object is still the one that `read` is a copy of.
    pub async fn patch(&self, read: &Value, operations: &[Value], mode: Mode) -> Result<Accepted, Failure> {
        self.write(OUR_MANAGER, Method::PATCH, self.path(&Id::of(read))?, JSON_PATCH, &guarded(read, operations), mode)
            .await
    }

    /// The same on the status, under `manager`. A kind with no status subresource keeps its status in the object.
    pub async fn patch_status(
        &self,
        read: &Value,
        operations: &[Value],
        manager: &str,
        mode: Mode,
    ) -> Result<Accepted, Failure> {
        let id = Id::of(read);
        let has_subresource = self.catalog.find(&id.api_version, &id.kind).is_some_and(|kind| kind.has_status);
        let path = self.path(&id)? + if has_subresource { "/status" } else { "" };
        self.write(manager, Method::PATCH, path, JSON_PATCH, &guarded(read, operations), mode).await
    }

    /// An empty apply to the status under `manager`, which removes what that manager alone applied. The server checks
    /// no uid here, so the resourceVersion is the only guard.
    pub async fn release_status(&self, read: &Value, manager: &str, mode: Mode) -> Result<Accepted, Failure> {
        let metadata = json!({"name": read.name(), "resourceVersion": read["metadata"]["resourceVersion"]});
        let body = json!({"apiVersion": read["apiVersion"], "kind": read["kind"], "metadata": metadata});
        self.write(manager, Method::PATCH, self.path(&Id::of(read))? + "/status", APPLY, &body, mode).await
    }

    /// Deletes the object, if it is still the one that `read` is a copy of.
    pub async fn delete(&self, read: &Value, cascade: Cascade, mode: Mode) -> Result<Accepted, Failure> {
        let mut options = delete_options(read, mode);
        options["preconditions"]["resourceVersion"] = read["metadata"]["resourceVersion"].clone();
        options["propagationPolicy"] = json!(if cascade == Cascade::Orphan { "Orphan" } else { "Background" });
        self.write(OUR_MANAGER, Method::DELETE, self.path(&Id::of(read))?, JSON, &options, mode).await
    }

    pub async fn evict(&self, pod: &Value, mode: Mode) -> Result<Accepted, Failure> {
        let metadata = json!({"name": pod.name(), "namespace": pod["metadata"]["namespace"]});
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": delete_options(pod, mode)});
        self.write(OUR_MANAGER, Method::POST, self.path(&Id::of(pod))? + "/eviction", JSON, &eviction, mode).await
    }

    async fn write(
        &self,
        manager: &str,
        method: Method,
        path: String,
        media_type: &'static str,
        body: &Value,
        mode: Mode,
    ) -> Result<Accepted, Failure> {
        let mut query = Vec::new();
        if method != Method::DELETE {
            // Without Strict, a field that the server does not know would be dropped in silence.
            query.extend([("fieldManager", manager.into()), ("fieldValidation", "Strict".into())]);
        }
        query.extend((media_type == APPLY).then(|| ("force", "true".into())));
        query.extend((mode == Mode::DryRun).then(|| ("dryRun", "All".into())));
        let request = Request { method, path, query, media_type, body: body.to_string().into() };
        // The server's parser for applies answers 500 to repeated list keys, however often it is asked.
        let may_repeat = mode == Mode::DryRun && media_type != APPLY;
        let (object, warnings) =
            if may_repeat { self.send_again(&request).await? } else { self.send(&request).await? };
        Ok(Accepted { object, warnings })
    }
}

const APPLY: &str = "application/apply-patch+yaml";

const JSON_PATCH: &str = "application/json-patch+json";

fn guarded(read: &Value, operations: &[Value]) -> Value {
    let guards = [
        json!({"op": "test", "path": "/metadata/uid", "value": read.uid()}),
        json!({"op": "replace", "path": "/metadata/resourceVersion", "value": read["metadata"]["resourceVersion"]}),
    ];
    guards.iter().chain(operations).cloned().collect()
}

fn delete_options(read: &Value, mode: Mode) -> Value {
    let mut options = json!({"preconditions": {"uid": read.uid()}});
    if mode == Mode::DryRun {
        options["dryRun"] = json!(["All"]);
    }
    options
}
