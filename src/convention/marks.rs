//! What the key of a label or an annotation says of its purpose.

use super::roles;
use super::words::{WordSet, words};
use crate::object::json::Json;
use crate::object::metadata::is_record;

/// Parts of the keys that Kubernetes, and the controllers that are usual beside it, act on.
const ACTED_ON: &str = "kubernetes.io/ k8s.io/ ingress istio linkerd cert-manager prometheus external-dns metallb cloud.google \
amazonaws azure openshift.io/ helm.sh/ argoproj fluxcd reloader velero inject";

/// Prefixes under `kubernetes.io` that only describe.
const DESCRIPTIVE: [&str; 2] = ["app.kubernetes.io/", "kubernetes.io/description"];

/// The last word of a key that only describes an object, whoever's prefix it has.
const NOTES: WordSet = WordSet(
    "team owner contact centre center department project ticket note comment description reason purpose by environment env tier",
);

/// Words in the keys under which operators keep what they have seen or done.
const STATE: WordSet = WordSet(
    "status state phase ready health initialized bootstrapped revision generation hash checksum observed last restarted \
     restart rotated rotation",
);

/// Words in the keys that say which part of a system an object belongs to.
const COMPONENT: WordSet = WordSet("component group pool role tier type");

fn name_of(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or_default()
}

/// Whether some program may act on this key. Kubernetes asks programs to give their keys a prefix.
pub(crate) fn may_be_acted_on(key: &str) -> bool {
    let is_for_program = key.contains('/') && !NOTES.has_last(&words(name_of(key)));
    let is_known = ACTED_ON.split(' ').any(|part| key.contains(part));
    (is_for_program || is_known) && !DESCRIPTIVE.iter().any(|start| key.starts_with(start))
}

/// Whether an operator keeps track of something under this key, as under `example.com/config-hash`.
pub(crate) fn is_about_state(key: &str) -> bool {
    STATE.is_in(name_of(key)) || roles::names_role(name_of(key)) || is_record(key)
}

pub(crate) fn names_component(key: &str) -> bool {
    COMPONENT.is_in(name_of(key))
}

/// As `example.com/paused: "true"`, for an operator that the table does not know.
pub(crate) fn says_pause(key: &str, value: &serde_json::Value) -> bool {
    let name = key
        .split_once('/')
        .map(|(_, name)| name.to_lowercase())
        .unwrap_or_default();
    let name = name
        .replace("reconciliation", "")
        .replace("reconcile", "")
        .replace(['-', '_', '.'], "");
    ["pause", "paused", "suspend", "suspended"].contains(&name.as_str()) && value.text().eq_ignore_ascii_case("true")
}
