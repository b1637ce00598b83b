//! From an operator's installation to what the sandbox loads and runs.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::installation::{Installation, Workplace};
use super::keys::Keys;
use super::setup::Setup;
use crate::object::{Id, Json, Object};
use crate::testing::{World, yaml};

const INSTALLED: &str = r#"
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: op, namespace: ops, uid: u, ownerReferences: [{uid: olm}]}, spec: {template: {
    metadata: {labels: {app: op}},
    spec: {serviceAccountName: op, volumes: [{name: certs, secret: {secretName: certs}}], containers: [
      {name: rbac-proxy, image: 'proxy:1'},
      {name: manager, image: 'op:1', volumeMounts: [{name: certs, mountPath: /certs}], env: [
        {name: API_TOKEN, value: PLANTED-inline}, {name: CLOUD, valueFrom: {secretKeyRef: {name: cloud, key: key}}}]}]}}}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: guard, namespace: ops}, spec: {template: {
    metadata: {labels: {app: guard}}, spec: {containers: [{name: guard, image: 'guard:1', args: [--port=9443]}]}}}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: other, namespace: ops}, spec: {template: {
    metadata: {labels: {app: other}}, spec: {containers: [{name: other, image: 'other:1'}]}}}}
- {apiVersion: v1, kind: Service, metadata: {name: guard, namespace: ops}, spec: {selector: {app: guard}, ports: [{port: 443, targetPort: 9443}]}}
- {apiVersion: v1, kind: Service, metadata: {name: other, namespace: ops}, spec: {selector: {app: other}, ports: [{port: 443}]}}
- {apiVersion: v1, kind: Secret, metadata: {name: cloud, namespace: ops}, data: {key: UExBTlRFRC1jbG91ZA==}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: ops}, data: {zone: north, copy: PLANTED-cloud}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: all}, webhooks: [
    {name: own, rules: [{apiGroups: [example.com]}], clientConfig: {service: {namespace: ops, name: guard}}},
    {name: neighbours, rules: [{apiGroups: [other.io]}], clientConfig: {service: {namespace: ops, name: other}}},
    {name: policy, rules: [{apiGroups: [example.com]}], clientConfig: {url: 'https://policy.example'}}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: own, namespace: shop}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: own, namespace: shop},
   roleRef: {kind: Role, name: own}, subjects: [{kind: ServiceAccount, name: op, namespace: ops}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: strangers},
   roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: op, namespace: elsewhere}]}
"#;

fn setup(keys: &Keys) -> Setup {
    let objects = yaml(INSTALLED);
    let by_id = objects
        .items()
        .iter()
        .map(|object| (Id::of(object), Object::new(object.clone())));
    let installation = Installation {
        operator: Id::of(&objects[0]),
        objects: by_id.collect(),
    };
    let world = World::new();
    let resource = world.objects().remove(0);
    let workplace = Workplace {
        objects: vec![&resource],
        namespaces: vec![resource.namespace()],
    };
    Setup::new(&installation, &workplace, &world.catalog(), keys).unwrap()
}

fn of_kind<'a>(setup: &'a Setup, kind: &str) -> Vec<&'a Value> {
    setup.objects.values().filter(|object| object["kind"] == kind).collect()
}

#[test]
fn none_of_the_operators_credentials_gets_in() {
    let keys = Keys::generate().unwrap();
    let setup = setup(&keys);
    let container = setup.container(&setup.programs[0], &keys, &|_| None);
    let all = format!("{} {:?}", json!(Vec::from_iter(setup.objects.values())), container.env);
    assert!(!all.contains("PLANTED") && !all.contains("UExBTlRF"), "{all}");
    assert!(all.contains("north") && container.env.contains_key("CLOUD"));
    assert!(container.files["/certs/tls.crt"].starts_with(b"-----BEGIN CERTIFICATE"));
}

#[test]
fn the_operator_has_its_own_rights_and_no_owner_outside() {
    let setup = setup(&Keys::generate().unwrap());
    assert_eq!(
        ["Role", "RoleBinding", "ClusterRoleBinding"].map(|kind| of_kind(&setup, kind).len()),
        [1, 1, 0]
    );
    assert!(
        of_kind(&setup, "Deployment")
            .iter()
            .all(|workload| workload["metadata"]["ownerReferences"].is_null())
    );
}

#[test]
fn only_the_operators_own_webhooks_run_each_at_a_port_of_its_own() {
    let keys = Keys::generate().unwrap();
    let setup = setup(&keys);
    assert_eq!(
        Vec::from_iter(setup.programs.iter().map(|program| &program.image)),
        ["op:1", "guard:1"]
    );
    assert_eq!(
        setup.container(&setup.programs[1], &keys, &|_| None).args,
        ["--port=21443"]
    );
    let configuration = of_kind(&setup, "MutatingWebhookConfiguration")[0];
    assert_eq!(configuration["webhooks"][0]["clientConfig"]["service"]["port"], 21443);
    assert_eq!(setup.mutating_webhooks(&BTreeSet::new()), ["all/own"]);

    // The operator registers its webhooks again, with the Service's own port.
    let registered = Object::new(yaml(INSTALLED)[7].clone());
    assert_eq!(
        setup.reroute(&registered).unwrap()["webhooks"][0]["clientConfig"]["service"]["port"],
        21443
    );
    assert_eq!(setup.reroute(&Object::new(configuration.clone())), None);

    let deaf = BTreeSet::from([1]);
    assert_eq!(setup.without_webhooks_of(&deaf)[0]["webhooks"], json!([]));
    assert!(setup.mutating_webhooks(&deaf).is_empty());
}
