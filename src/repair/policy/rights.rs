//! Whoever may write a custom resource or a record must not be able to borrow an administrator's rights through `fix`.

use serde_json::{Value, json};

use super::fix::Risk;
use crate::expected::child::{Author, ExpectedChild};
use crate::expected::difference::Difference;
use crate::expected::grounds::Grounds;
use crate::expected::origin::{Origin, is_identity};
use crate::object::{Id, Json, Path, Segment};

const RBAC: &str = "rbac.authorization.k8s.io";
const ADMISSION: &str = "admissionregistration.k8s.io";

pub(crate) fn risk(child: &ExpectedChild, grounds: &Grounds, resource: &Id) -> Option<Risk> {
    if let Some(risk) = risk_of_author(grounds).filter(|_| is_about_rights(child)) {
        Some(risk)
    } else if let Some(risk) = risk_of_place(&child.id, resource) {
        Some(risk)
    } else if child.id.group() == RBAC && rights_come_from_resource(child, &grounds.origin) {
        Some(Risk::RightsFromResource)
    } else {
        None
    }
}

fn risk_of_author(grounds: &Grounds) -> Option<Risk> {
    let provenance = &grounds.provenance;
    (provenance.author == Author::ClusterWriter).then_some(Risk::RightsFromCluster(provenance.noun))
}

fn is_about_rights(child: &ExpectedChild) -> bool {
    let id = &child.id;
    [RBAC, ADMISSION].contains(&id.group())
        || id.is(&["ServiceAccount", "ResourceQuota", "LimitRange"])
        || id.kind.ends_with("NetworkPolicy")
        || (id.is(&["Secret"]) && child.object["type"] == "kubernetes.io/service-account-token")
}

/// The risk of creating an object whose pods would run with more than the default rights.
pub(crate) fn risk_of_pods(grounds: &Grounds, object: &Value) -> Option<Risk> {
    let has_rights = has_field(&object["spec"], &reaches_host) || has_field(&object["spec"], &picks_account);
    if has_rights { risk_of_author(grounds) } else { None }
}

/// A record may not give a pod rights, nor add a container or volume to a pod that has rights. A record may remove what
/// a person added, and may revert a person's change in a pod that cannot reach the host.
pub(crate) fn risk_of_edit(child: &Id, grounds: &Grounds, difference: &Difference, target: &Value) -> Option<Risk> {
    let path = &difference.path;
    let desired = difference.desired.as_ref()?;
    let field = json!({path.last_field(): desired});
    let is_in_pod =
        path.0.contains(&Segment::Field("template".into())) || (child.is(&["Pod"]) && path.is_under("spec"));
    let adds_part =
        difference.live.is_none() && ["containers", "initContainers", "volumes"].contains(&path.parent().last_field());
    if [reaches_host, picks_account, lifts_confinement]
        .iter()
        .any(|test| has_field(&field, test))
    {
        risk_of_author(grounds)
    } else if is_in_pod && (adds_part || has_field(&target["spec"], &reaches_host)) {
        risk_of_pods(grounds, target)
    } else {
        None
    }
}

fn lifts_confinement(key: &str, value: &Value) -> bool {
    (key == "runAsUser" && *value == 0)
        || (key == "runAsNonRoot" && *value == false)
        || (key == "type" && value == "Unconfined")
}

fn has_field(value: &Value, test: &dyn Fn(&str, &Value) -> bool) -> bool {
    value
        .entries()
        .any(|(key, inner)| test(key, inner) || has_field(inner, test))
        || value.items().iter().any(|item| has_field(item, test))
}

fn reaches_host(key: &str, value: &Value) -> bool {
    match key {
        "privileged" | "hostNetwork" | "hostPID" | "hostIPC" | "hostProcess" | "allowPrivilegeEscalation" => {
            *value == true
        }
        "hostPath" | "hostPort" => !value.is_null(),
        "capabilities" => !value["add"].is_blank(),
        _ => false,
    }
}

fn picks_account(key: &str, value: &Value) -> bool {
    ["serviceAccountName", "serviceAccount"].contains(&key) && !value.is_blank() && value != "default"
}

pub(crate) fn risk_of_place(object: &Id, resource: &Id) -> Option<Risk> {
    (!resource.namespace.is_empty() && object.namespace != resource.namespace).then_some(Risk::OtherNamespace)
}

/// Whether the resource's fields choose which rights the child grants. Example: a RoleBinding whose `roleRef.name` is
/// `${spec.role}`.
fn rights_come_from_resource(child: &ExpectedChild, origin: &Origin) -> bool {
    let inputs = |field: &str| origin.inputs_at(&Path::dotted(field));
    // The resource's own name is chosen freely too, and `cluster-admin` is a name.
    if child.object["roleRef"]["kind"] == "ClusterRole" && !inputs("roleRef").is_empty() {
        return true;
    }
    ["roleRef", "rules", "aggregationRule"]
        .into_iter()
        .flat_map(inputs)
        .any(|input| !is_identity(&input))
}
