//! The containers of the sandbox's control plane. Their ports are ones that no operator is likely to want.
//!
//! The operator shares their network and can see their processes, and still has only its own rights. So a twin holds
//! nothing that the operator could not have made on the cluster, and `fix` lends it no administrator's rights.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::container::{Container, Files};
use super::images::Images;
use super::keys::Keys;
use crate::operator::rights::Account;

pub(crate) const API_PORT: u16 = 16443;
pub(crate) const ETCD_PORT: u16 = 12379;
const ETCD_PEER_PORT: u16 = 12380;

/// The user of this program, and of the controller manager.
const ADMIN: &str = "kubectl-drift";

const FOLDER: &str = "/sandbox";

/// There is no scheduler, no node controller and no volume binder.
const CONTROLLERS: &str = "deployment,replicaset,statefulset,daemonset,job,garbagecollector,namespace,serviceaccount,\
                           root-ca-cert-publisher,pvc-protection,endpoint,endpointslice,disruption";

pub(crate) struct Plane {
    pub etcd: Container,
    pub api_server: Container,
    pub controller_manager: Container,
}

impl Plane {
    /// `accounts` are the service accounts that may log in.
    pub(crate) fn new(images: &Images, keys: &Keys, accounts: &BTreeSet<Account>) -> Result<Self> {
        Ok(Self {
            etcd: etcd(&images.etcd, keys),
            api_server: api_server(&images.api_server, keys, accounts)?,
            controller_manager: controller_manager(&images.controller_manager, keys),
        })
    }
}

fn container(program: &str, image: &str, keys: &Keys, args: &str, files: &[(&str, String)]) -> Container {
    let placed = files
        .iter()
        .map(|(name, content)| (format!("{FOLDER}/{name}"), content.clone().into_bytes()));
    Container {
        role: program.into(),
        image: image.into(),
        command: vec![program.into()],
        args: args.split_whitespace().map(String::from).collect(),
        user: Some(keys.user.to_string()),
        files: Files::from_iter(placed),
        ..Container::default()
    }
}

fn etcd_files(keys: &Keys) -> [(&'static str, String); 3] {
    [
        ("etcd-ca.crt", keys.etcd_authority.clone()),
        ("etcd.crt", keys.etcd.certificate.clone()),
        ("etcd.key", keys.etcd.key.clone()),
    ]
}

/// etcd keeps its data in memory, since that includes Secrets.
fn etcd(image: &str, keys: &Keys) -> Container {
    let client = format!("https://127.0.0.1:{ETCD_PORT}");
    let peer = format!("https://127.0.0.1:{ETCD_PEER_PORT}");
    let mut args = format!(
        "--data-dir=/data/etcd --unsafe-no-fsync --heartbeat-interval=10 --election-timeout=100 \
         --max-txn-ops=100000 --max-request-bytes=268435456 --listen-client-urls={client} \
         --advertise-client-urls={client} --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} \
         --initial-cluster=default={peer}"
    );
    for side in ["--", "--peer-"] {
        args += &format!(
            " {side}client-cert-auth {side}trusted-ca-file={FOLDER}/etcd-ca.crt {side}cert-file={FOLDER}/etcd.crt \
             {side}key-file={FOLDER}/etcd.key"
        );
    }
    Container {
        scratch: vec!["/data".into()],
        ..container("etcd", image, keys, &args, &etcd_files(keys))
    }
}

fn api_server(image: &str, keys: &Keys, accounts: &BTreeSet<Account>) -> Result<Container> {
    let pair = keys.issue(vec!["127.0.0.1".into(), "localhost".into()])?;
    let mut tokens = format!("{},{ADMIN},{ADMIN},system:masters\n", keys.admin_token);
    for account in accounts {
        let Account { namespace, name } = account;
        tokens += &format!(
            "{},system:serviceaccount:{namespace}:{name},{name},\"system:serviceaccounts,system:serviceaccounts:{namespace}\"\n",
            keys.token_of(account)
        );
    }
    let args = format!(
        "--etcd-servers=https://127.0.0.1:{ETCD_PORT} --etcd-cafile={FOLDER}/etcd-ca.crt \
         --etcd-certfile={FOLDER}/etcd.crt --etcd-keyfile={FOLDER}/etcd.key \
         --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
         --secure-port={API_PORT} --endpoint-reconciler-type=none --tls-cert-file={FOLDER}/server.crt \
         --tls-private-key-file={FOLDER}/server.key --token-auth-file={FOLDER}/tokens.csv --authorization-mode=RBAC \
         --service-account-key-file={FOLDER}/server.pub --service-account-signing-key-file={FOLDER}/server.key \
         --service-account-issuer=https://kubernetes.default.svc --service-cluster-ip-range=10.96.0.0/16 \
         --allow-privileged --enable-priority-and-fairness=false --profiling=false \
         --audit-policy-file={FOLDER}/audit.json --audit-log-path=-"
    );
    let files = [
        ("server.crt", pair.certificate),
        ("server.key", pair.key),
        ("server.pub", pair.public_key),
        ("tokens.csv", tokens),
        ("audit.json", audit_policy().to_string()),
    ];
    let files = [files.as_slice(), &etcd_files(keys)].concat();
    // The official program has this capability on its file, and the kernel refuses to start it without.
    // https://github.com/kubernetes/kubernetes/blob/master/build/server-image/kube-apiserver/Dockerfile
    Ok(Container {
        capability: Some("NET_BIND_SERVICE"),
        ..container("kube-apiserver", image, keys, &args, &files)
    })
}

/// Each write is logged with the object that it made, and each read by a service account with what it asked for.
fn audit_policy() -> Value {
    let chatter = json!([
        {"group": "", "resources": ["events"]},
        {"group": "events.k8s.io"},
        {"group": "coordination.k8s.io"},
        {"group": "authentication.k8s.io"},
        {"group": "authorization.k8s.io"},
        {"group": "apiextensions.k8s.io"},
    ]);
    let writes = ["create", "update", "patch", "delete", "deletecollection"];
    json!({
        "apiVersion": "audit.k8s.io/v1", "kind": "Policy",
        "omitStages": ["RequestReceived"], "omitManagedFields": true,
        "rules": [
            {"level": "None", "users": ["system:apiserver"]},
            {"level": "None", "resources": chatter},
            {"level": "RequestResponse", "verbs": writes},
            {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
        ],
    })
}

fn controller_manager(image: &str, keys: &Keys) -> Container {
    let cluster = json!({"server": format!("https://127.0.0.1:{API_PORT}"), "certificate-authority": "ca.crt"});
    let kubeconfig = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "sandbox",
        "clusters": [{"name": "sandbox", "cluster": cluster}],
        "users": [{"name": "sandbox", "user": {"token": keys.admin_token}}],
        "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
    });
    let args = format!(
        "--kubeconfig={FOLDER}/kubeconfig --root-ca-file={FOLDER}/ca.crt --leader-elect=false --secure-port=0 \
         --kube-api-qps=500 --kube-api-burst=500 --controllers={CONTROLLERS}"
    );
    let files = [
        ("kubeconfig", kubeconfig.to_string()),
        ("ca.crt", keys.authority_certificate()),
    ];
    container("kube-controller-manager", image, keys, &args, &files)
}
