//! What a twin could do outside its cluster, going by what the original has.

use std::fmt::Debug;

use derive_more::Display;

use crate::object::{Id, Json, Object};
use crate::schema::workload;

#[derive(Debug, Display)]
pub(crate) enum Hazard {
    #[display("{_0} has no workload, so its operator probably acts outside the cluster, and may do so for the twin")]
    NoWorkload(Id),
    #[display("{_0} asks for a load balancer or an Ingress, which a cloud would provision")]
    LoadBalancer(Id),
    #[display("{_0} has claims, for which a cloud would provision disks")]
    Claims(Id),
}

/// `family` is what the operator has made for the original. A resource that is only in a file has none.
pub(crate) fn hazards(resource: &Object, family: &[Object]) -> Vec<Hazard> {
    let (id, mut found) = (resource.id(), Vec::new());
    if !family.iter().any(|child| workload::rollout(child).is_some() || child.id().is(&["Pod", "Job", "CronJob"])) {
        found.push(Hazard::NoWorkload(id.clone()));
    }
    let is_asked_for = resource["spec"].scalars().iter().any(|word| word.text().eq_ignore_ascii_case("LoadBalancer"));
    if is_asked_for || family.iter().any(|child| child["spec"]["type"] == "LoadBalancer" || child.id().is(&["Ingress"]))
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
