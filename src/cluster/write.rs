//! Writes. A real write is sent once: only its caller can tell, by reading again, whether to repeat it.

use http::Method;
use k8s_openapi::api::policy::v1::Eviction;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, ObjectMeta, Preconditions};
use serde_json::{Value, json};

use super::connect::Cluster;
use super::failure::Failure;
use super::request::{JSON, Request, from_json};
use crate::object::edit::json_patch;
use crate::object::managed_fields::OUR_MANAGER;
use crate::object::metadata::Cascade;
use crate::object::{Id, Object};

const APPLY: &str = "application/apply-patch+yaml";
const MERGE_PATCH: &str = "application/merge-patch+json";
const JSON_PATCH: &str = "application/json-patch+json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mode {
    DryRun,
    Real,
}

pub(crate) struct Accepted {
    pub object: Object,
    pub warnings: Vec<String>,
}

impl Cluster {
    pub(crate) async fn create(&self, object: &Value, mode: Mode) -> Result<Accepted, Failure> {
        let id = Id::of(object);
        let path = self.collection(&id.api_version, &id.kind, &id.namespace)?;
        self.write(Request::write(Method::POST, path, JSON, object), OUR_MANAGER, mode)
            .await
    }

    /// A forced server-side apply.
    pub(crate) async fn apply(&self, object: &Value, mode: Mode) -> Result<Accepted, Failure> {
        self.write(
            Request::write(Method::PATCH, self.path(&Id::of(object))?, APPLY, object),
            OUR_MANAGER,
            mode,
        )
        .await
    }

    /// A JSON patch that holds only if the object is still the one that `read` is a copy of.
    pub(crate) async fn patch(&self, read: &Object, operations: &[Value], mode: Mode) -> Result<Accepted, Failure> {
        let request = |path: String| Request::write(Method::PATCH, path, JSON_PATCH, &guarded(read, operations));
        if is_resize(read.id(), operations) {
            match self
                .write(request(self.path(read.id())? + "/resize"), OUR_MANAGER, mode)
                .await
            {
                // Before 1.33 there is no such subresource, and the pod itself then refuses the change.
                Err(failure) if failure.is_not_served() => {}
                result => return result,
            }
        }
        self.write(request(self.path(read.id())?), OUR_MANAGER, mode).await
    }

    /// Like [`Self::patch`], with the operations that turn `read` into `target`.
    pub(crate) async fn patch_to(&self, read: &Object, target: &Value, mode: Mode) -> Result<Accepted, Failure> {
        self.patch(read, &json_patch(read, target), mode).await
    }

    /// A patch of the status, under `manager`. A kind with no status subresource keeps its status in the object.
    pub(crate) async fn patch_status(
        &self,
        read: &Object,
        operations: &[Value],
        manager: &str,
        mode: Mode,
    ) -> Result<Accepted, Failure> {
        let id = read.id();
        let has_subresource = self
            .catalog
            .find(&id.api_version, &id.kind)
            .is_some_and(|kind| kind.has_status);
        let path = self.path(id)? + if has_subresource { "/status" } else { "" };
        self.write(
            Request::write(Method::PATCH, path, JSON_PATCH, &guarded(read, operations)),
            manager,
            mode,
        )
        .await
    }

    /// An empty apply to the status under `manager`, which removes what that manager alone applied. The server checks
    /// no uid here, so the resourceVersion is the only guard.
    pub(crate) async fn release_status(&self, read: &Object, manager: &str, mode: Mode) -> Result<Accepted, Failure> {
        let metadata = json!({"name": read.name(), "resourceVersion": read.resource_version()});
        let body = json!({"apiVersion": read["apiVersion"], "kind": read["kind"], "metadata": metadata});
        self.write(
            Request::write(Method::PATCH, self.path(read.id())? + "/status", APPLY, &body),
            manager,
            mode,
        )
        .await
    }

    /// Deletes the object, if it is still the one that `read` is a copy of.
    pub(crate) async fn delete(&self, read: &Object, cascade: Cascade, mode: Mode) -> Result<Accepted, Failure> {
        let policy = match cascade {
            Cascade::Background => "Background",
            Cascade::Orphan => "Orphan",
        };
        let options = DeleteOptions {
            preconditions: Some(Preconditions {
                uid: Some(read.uid().into()),
                resource_version: Some(read.resource_version().into()),
            }),
            propagation_policy: Some(policy.into()),
            ..delete_options(mode)
        };
        self.write(
            Request::write(Method::DELETE, self.path(read.id())?, JSON, &json!(options)),
            OUR_MANAGER,
            mode,
        )
        .await
    }

    /// Deletes the object whatever has become of it since it was read, unless another has taken its name.
    pub(crate) async fn delete_by_uid(&self, read: &Object) -> Result<Accepted, Failure> {
        let options = DeleteOptions {
            preconditions: Some(Preconditions {
                uid: Some(read.uid().into()),
                resource_version: None,
            }),
            propagation_policy: Some("Background".into()),
            ..DeleteOptions::default()
        };
        let request = Request::write(Method::DELETE, self.path(read.id())?, JSON, &json!(options));
        self.write(request, OUR_MANAGER, Mode::Real).await
    }

    /// A merge patch that is guarded by the uid of `read`. `subresource` is empty, or has a form such as `/status`.
    pub(crate) async fn merge(&self, read: &Object, subresource: &str, mut patch: Value) -> Result<Accepted, Failure> {
        patch["metadata"]["uid"] = read.uid().into();
        let request = Request::write(Method::PATCH, self.path(read.id())? + subresource, MERGE_PATCH, &patch);
        self.write(request, OUR_MANAGER, Mode::Real).await
    }

    /// Binds a pod to a node, as a scheduler does. Admission answers before the pod is looked up, so the pod need not
    /// exist for a dry run.
    pub(crate) async fn bind(&self, pod: &Id, node: &str, mode: Mode) -> Result<Accepted, Failure> {
        let binding =
            json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod.name}, "target": {"name": node}});
        let request = Request::write(Method::POST, self.path(pod)? + "/binding", JSON, &binding);
        self.write(request, OUR_MANAGER, mode).await
    }

    /// Ends the deletion of a pod, as its kubelet does once the containers have stopped.
    pub(crate) async fn finish_deletion(&self, pod: &Object) -> Result<Accepted, Failure> {
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}});
        let request = Request::write(Method::DELETE, self.path(pod.id())?, JSON, &options);
        self.write(request, OUR_MANAGER, Mode::Real).await
    }

    pub(crate) async fn evict(&self, pod: &Object, mode: Mode) -> Result<Accepted, Failure> {
        let preconditions = Some(Preconditions {
            uid: Some(pod.uid().into()),
            resource_version: None,
        });
        let eviction = Eviction {
            metadata: ObjectMeta {
                name: Some(pod.name().into()),
                namespace: Some(pod.namespace().into()),
                ..ObjectMeta::default()
            },
            delete_options: Some(DeleteOptions {
                preconditions,
                ..delete_options(mode)
            }),
        };
        let request = Request::write(Method::POST, self.path(pod.id())? + "/eviction", JSON, &json!(eviction));
        self.write(request, OUR_MANAGER, mode).await
    }

    async fn write(&self, mut request: Request, manager: &str, mode: Mode) -> Result<Accepted, Failure> {
        if request.method != Method::DELETE {
            // Without Strict, a field that the server does not know would be dropped in silence.
            request
                .query
                .extend([("fieldManager", manager.into()), ("fieldValidation", "Strict".into())]);
        }
        if request.media_type == APPLY {
            request.query.push(("force", "true".into()));
        }
        if mode == Mode::DryRun {
            request.query.push(("dryRun", "All".into()));
        }
        // The server's parser for applies answers 500 to repeated list keys, however often it is asked.
        // https://github.com/kubernetes/kubernetes/issues/113482
        let may_repeat = mode == Mode::DryRun && request.media_type != APPLY;
        let (object, warnings) = if may_repeat {
            self.send_again(&request, &from_json).await?
        } else {
            self.send(&request).await?
        };
        Ok(Accepted { object, warnings })
    }
}

/// Only a subresource can change a running pod's resources.
/// <https://kubernetes.io/docs/tasks/configure-pod-container/resize-container-resources/>
fn is_resize(id: &Id, operations: &[Value]) -> bool {
    id.is(&["Pod"]) && !operations.is_empty() && operations.iter().all(is_on_container_resources)
}

fn is_on_container_resources(operation: &Value) -> bool {
    operation["path"]
        .as_str()
        .is_some_and(|path| path.starts_with("/spec/") && path.split('/').nth(4) == Some("resources"))
}

fn guarded(read: &Object, operations: &[Value]) -> Value {
    let guards = [
        json!({"op": "test", "path": "/metadata/uid", "value": read.uid()}),
        json!({"op": "replace", "path": "/metadata/resourceVersion", "value": read.resource_version()}),
    ];
    guards.iter().chain(operations).cloned().collect()
}

/// If a request has DeleteOptions in its body, the server takes `dryRun` from the body.
fn delete_options(mode: Mode) -> DeleteOptions {
    DeleteOptions {
        dry_run: (mode == Mode::DryRun).then(|| vec!["All".into()]),
        ..DeleteOptions::default()
    }
}
