//! Whoever may write a custom resource or a record must not be able to borrow an administrator's rights through `fix`.

use super::fix::Risk;
use crate::expected::child::{Author, ExpectedChild};
use crate::expected::origin::is_identity;
use crate::object::{Id, Path};

const RBAC: &str = "rbac.authorization.k8s.io";
const ADMISSION: &str = "admissionregistration.k8s.io";

pub(crate) fn risk(child: &ExpectedChild, resource: &Id) -> Option<Risk> {
    let group = child.id.group();
    if let Some(risk) = risk_of_place(&child.id, resource) {
        Some(risk)
    } else if child.provenance.author == Author::ClusterWriter && [RBAC, ADMISSION].contains(&group) {
        Some(Risk::RightsFromCluster(child.provenance.noun))
    } else if group == RBAC && rights_come_from_resource(child) {
        Some(Risk::RightsFromResource)
    } else {
        None
    }
}

pub(crate) fn risk_of_place(object: &Id, resource: &Id) -> Option<Risk> {
    (!resource.namespace.is_empty() && object.namespace != resource.namespace).then_some(Risk::OtherNamespace)
}

/// Example: a RoleBinding whose `roleRef.name` is `${spec.role}`.
fn rights_come_from_resource(child: &ExpectedChild) -> bool {
    let inputs = |field: &str| child.origin.inputs_at(&Path::dotted(field));
    // The resource's own name is chosen freely too, and `cluster-admin` is a name.
    if child.object["roleRef"]["kind"] == "ClusterRole" && !inputs("roleRef").is_empty() {
        return true;
    }
    ["roleRef", "rules", "aggregationRule"].into_iter().flat_map(inputs).any(|input| !is_identity(&input))
}
