//! Decides, by reading alone, whether a cluster may be used for a twin.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::plan::TwinPlan;
use crate::cluster::Cluster;
use crate::convention::vendors;
use crate::object::kinds::Kind;
use crate::object::selector::Selector;
use crate::object::text::shell_word;
use crate::object::{Id, Object};
use crate::twin::{guard, ledger};

const SCRATCH_LABEL: &str = "kubectl-drift/scratch";

/// Refuses the cluster being checked, one that nobody has marked as a scratch cluster, and one where a pod could start.
pub(crate) async fn cluster(live: &Cluster, scratch: &Cluster) -> Result<()> {
    let name = &scratch.context;
    let system = scratch.get(&Id::new("v1", "Namespace", "", "kube-system")).await;
    let system = system.with_context(|| format!("cannot read the namespace kube-system on {name}"))?;
    let system = system.with_context(|| format!("{name} has no namespace kube-system"))?;
    let is_same = scratch.server == live.server || live.identity().await.is_some_and(|uid| uid == system.uid());
    ensure!(
        !is_same,
        "{name} is the cluster being checked; a twin needs another, such as one from kind create cluster"
    );
    ensure!(
        system.labels()[SCRATCH_LABEL] == "true",
        "{name} is not marked as a scratch cluster. If nothing on it matters, mark it: \
         kubectl label namespace kube-system {SCRATCH_LABEL}=true --context {}",
        shell_word(name)
    );
    ensure!(
        scratch
            .catalog
            .find(guard::POLICY_VERSION, "ValidatingAdmissionPolicy")
            .is_some(),
        "{name} has no admission policies, so it cannot keep every pod of a twin from starting; use Kubernetes 1.30 or later"
    );
    let mut witnesses = vec![system];
    for (kind, namespace) in [("Node", ""), ("Service", "default"), ("Service", "kube-system")] {
        let listed = scratch.list("v1", kind, namespace, &Selector::default()).await;
        witnesses.extend(listed.with_context(|| format!("cannot list each {kind} on {name}"))?);
    }
    if let Some(witness) = witnesses.iter().find(|object| vendors::shows_virtual_cluster(object)) {
        bail!(
            "{name} is a virtual cluster, going by its {}, and its host would run a twin's pods; use a cluster of its own, such as one from kind create cluster",
            witness.id()
        );
    }
    Ok(())
}

/// Refuses a plan that cannot be carried out on the scratch cluster. Drops the inputs that the scratch cluster already
/// has, and adds warnings.
pub(crate) async fn plan(plan: &mut TwinPlan, live: &Cluster, scratch: &Cluster) -> Result<()> {
    kinds(plan, live, scratch).await?;
    let name = &scratch.context;
    for namespace in plan.namespaces.clone().into_keys() {
        let existing = scratch.get(&Id::new("v1", "Namespace", "", &namespace)).await?;
        if existing.is_some_and(|existing| !ledger::is_ours(&existing)) {
            ensure!(
                plan.resources.iter().all(|resource| resource.namespace() != namespace),
                "{name} has a namespace {namespace} that twin did not create, and a twin needs one of that name to itself{}",
                if namespace == "default" || namespace.starts_with("kube-") {
                    ""
                } else {
                    "; delete it there if it is of no use"
                }
            );
            plan.warnings.push(format!(
                "nothing is copied into the namespace {namespace}, which {name} has already"
            ));
            plan.inputs.retain(|input| input.namespace() != namespace);
            plan.namespaces.remove(&namespace);
        }
    }
    for original in plan
        .originals()
        .iter()
        .filter(|original| original.namespace().is_empty())
    {
        let id = original.id();
        if scratch
            .get(id)
            .await?
            .is_some_and(|existing| !existing.has_our_fields())
        {
            ensure!(
                plan.inputs.iter().any(|input| input.id() == id),
                "{name} has a {id} that twin did not create"
            );
            plan.warnings
                .push(format!("{id} is not copied, since {name} has its own"));
            plan.inputs.retain(|input| input.id() != id);
        }
    }
    Ok(())
}

async fn kinds(plan: &mut TwinPlan, live: &Cluster, scratch: &Cluster) -> Result<()> {
    let name = &scratch.context;
    let originals = plan.originals();
    let custom = originals
        .iter()
        .chain(&plan.children)
        .map(Object::id)
        .filter(|id| id.is_custom());
    let types: BTreeSet<(&String, &String)> = custom.map(|id| (&id.api_version, &id.kind)).collect();
    for (api_version, kind) in types {
        let crd = live
            .catalog
            .find(api_version, kind)
            .map_or_else(|| kind.clone(), Kind::qualified);
        if scratch.catalog.find(api_version, kind).is_none() {
            let problem = format!("{name} lacks the CRD {crd} at {api_version}");
            let is_needed = originals
                .iter()
                .any(|original| original.id().kind == *kind && original.id().api_version == *api_version);
            ensure!(!is_needed, "{problem}; install the same release of the operator there");
            plan.warnings
                .push(format!("{problem}, so the twin will have no {kind}"));
        } else if live.catalog.find(api_version, kind).is_some()
            && let (Ok(ours), Ok(theirs)) =
                futures::join!(live.schema(api_version, kind), scratch.schema(api_version, kind))
            && ours.as_deref().map(rules_of) != theirs.as_deref().map(rules_of)
        {
            plan.warnings.push(format!("the CRD {crd} differs between the two clusters, so {name} may run another release of the operator, which builds other children"));
        }
    }
    Ok(())
}

/// The part of a schema that is the same in a CRD and in the server's OpenAPI document.
fn rules_of(schema: &Value) -> [&Value; 2] {
    [&schema["properties"]["spec"], &schema["properties"]["status"]]
}
