//! Children as an operator would make them for the resource `shop`.

pub(crate) const DEPLOYMENT: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {replicas: 2, \
    selector: {matchLabels: {app: shop}}, template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: app, \
    image: 'shop:1.0'}]}}}}";
pub(crate) const SERVICE: &str =
    "{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop}, ports: [{port: 80}]}}";
pub(crate) const CONFIG_MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {mode: fast}}";
pub(crate) const SECRET: &str = "{apiVersion: v1, kind: Secret, metadata: {name: shop}, data: {key: c2VzYW1lLW9wZW4=}}";
pub(crate) const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: shop}, spec: {resources: {requests: {storage: 2Gi}}}}";
pub(crate) const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: shop-0, labels: {app: shop}}, spec: {containers: [{name: app, image: 'shop:1.0'}]}}";
pub(crate) const BINDING: &str = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: shop}, \
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}}";
/// Of a custom kind.
pub(crate) const WIDGET: &str = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: shop}, spec: {size: 1}}";

pub(crate) const IMAGE: &str = "spec.template.spec.containers[name=app].image";
pub(crate) const ARGS: &str = "spec.template.spec.containers[name=app].args";
pub(crate) const ENV: &str = "spec.template.spec.containers[name=app].env";

/// The Deployment's like, of another kind.
pub(crate) fn workload(kind: &str) -> String {
    DEPLOYMENT.replace("Deployment", kind)
}
