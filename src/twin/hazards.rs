//! What a twin could do outside its cluster, going by what the original has. A copy keeps the original's external names,
//! so an operator that acts outside the cluster would take the original's bucket or database for the copy's.

use std::fmt::Debug;

use derive_more::Display;

use crate::object::{Id, Json, Object};
use crate::schema::{pod_spec, workload};

#[derive(Debug, Display)]
pub(crate) enum Hazard {
    #[display("{_0} asks for a load balancer or an Ingress, which a cloud would provision")]
    LoadBalancer(Id),
    #[display("{_0} has claims, for which a cloud would provision disks")]
    Claims(Id),
}

/// The hazards of copying `resource`. `family` is what the operator has made for the original, and is empty for a
/// resource that is only in a file.
pub(crate) fn of(resource: &Object, family: &[Object]) -> Vec<Hazard> {
    let id = resource.id();
    let mut found = Vec::new();

    let is_asked_for = resource["spec"]
        .scalars()
        .iter()
        .any(|word| word.text().eq_ignore_ascii_case("LoadBalancer"));
    if is_asked_for
        || family
            .iter()
            .any(|child| child["spec"]["type"] == "LoadBalancer" || child.id().is(&["Ingress"]))
    {
        found.push(Hazard::LoadBalancer(id.clone()));
    }
    if family
        .iter()
        .any(|child| child.id().is(&["PersistentVolumeClaim"]) || !child["spec"]["volumeClaimTemplates"].is_blank())
    {
        found.push(Hazard::Claims(id.clone()));
    }
    found
}

/// Whether an operator is seen to run this resource on the cluster. What selects pods counts too, since the workload
/// may be the very child that has been deleted.
pub(crate) fn runs_on_cluster(family: &[Object]) -> bool {
    family.iter().any(|child| {
        pod_spec::is_workload(child)
            || child.id().is(&["Pod", "CronJob", "PersistentVolumeClaim"])
            || (workload::pod_selector(child).is_some() && !child.id().is(&["Job"]))
    })
}

/// Whether operators have only read the resource: it has no finalizer, and its status has no text, such as an id.
pub(crate) fn is_only_read(resource: &Object) -> bool {
    resource.finalizers().is_empty() && resource["status"].scalars().iter().all(|value| value.text().is_empty())
}

/// A custom resource among the children that stands for something outside the cluster, going by its finalizer.
pub(crate) fn external_child(family: &[Object], descendants_of: impl Fn(&Object) -> Vec<Object>) -> Option<&Object> {
    family.iter().find(|child| {
        child.id().is_custom()
            && !child.finalizers().is_empty()
            && !pod_spec::is_workload(child)
            && !runs_on_cluster(&descendants_of(child))
    })
}
