//! An inventory shows that a child is missing. It holds only names, so it is never enough to create the child.

use derive_more::Display;

use crate::children::inventory;
use crate::convention::health::Health;
use crate::convention::{health, tasks};
use crate::expected::claim::Claim;
use crate::expected::excuse::Certainty;
use crate::expected::expectations::{Basis, Expectations};
use crate::object::id::group_of;
use crate::object::store::{Lookup, Store};
use crate::object::unread::Unchecked;
use crate::object::{Explanation, Id, Object, Path};
use crate::source::interface::{IndexNeeded, Source, SourceContext};

#[derive(Debug, Display)]
enum InventoryReason {
    #[display("{_0} lists it")]
    ListedIn(Path),
    #[display("its destination seems to be another cluster, so {_0} was not checked")]
    AimedElsewhere(Path),
    #[display("it may only be left out of the files; look for it on the cluster")]
    MayNotBeSaved,
    #[display("a sync is under way, and may not have reached it; look again when that has finished")]
    SyncUnderWay,
    #[display(
        "Flux is well and has not made it, so its manifest may be marked to be ignored; if not, the next reconcile makes it"
    )]
    MayBeIgnoredByFlux,
}

impl Explanation for InventoryReason {}

pub(crate) struct InventorySource;

impl Source for InventorySource {
    fn expect(
        &self,
        resource: &Object,
        known: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let mut answer = Expectations::default();
        let store = context.store;
        let Some(inventory) = inventory::of(resource, &store.catalog) else {
            return Ok(answer);
        };
        // A destination may also be this cluster's outside address, and then its objects are found here.
        if !inventory::is_aimed_here(resource) && context.index()?.children(resource).is_empty() {
            answer.note(InventoryReason::AimedElsewhere(inventory.field));
            return Ok(answer);
        }
        context.index()?;
        for entry in inventory.entries.into_iter().filter(|entry| !known.knows(&entry.id)) {
            let id = entry.id;
            let is_task = tasks::may_finish(&id);
            match exists(&id, store) {
                Some(true) => answer.linked.push(id),
                Some(false) if entry.should_exist && !is_task => {
                    let mut certainty =
                        doubt(resource).map_or(Certainty::Proven, |doubt| Certainty::Suspected(doubt.into()));
                    if store.is_from_files() && context.index()?.children(resource).is_empty() {
                        certainty = Certainty::Suspected(InventoryReason::MayNotBeSaved.into());
                    }
                    answer.claims.push(Claim::missing(
                        id,
                        InventoryReason::ListedIn(inventory.field.clone()),
                        certainty,
                    ));
                }
                Some(false) => {}
                None => {
                    if let Lookup::Unknown(why) = store.get(&id)
                        && !store.is_from_files()
                        && entry.should_exist
                    {
                        answer.remarks.unchecked.push(Unchecked::object(&id, why));
                    }
                    continue;
                }
            }
            answer.coverage.basis = Basis::Record;
        }
        Ok(answer)
    }
}

/// Why a listed object may rightly not exist. A Kustomization lists even the objects that are marked `ssa: Ignore`.
fn doubt(resource: &Object) -> Option<InventoryReason> {
    if resource["status"]["operationState"]["phase"] == "Running" {
        return Some(InventoryReason::SyncUnderWay);
    }
    let is_well = resource.id().kind == "Kustomization" && health::of(resource) == Some(Health::Healthy);
    is_well.then_some(InventoryReason::MayBeIgnoredByFlux)
}

/// Whether the object exists, if that is known. Deleting a CRD deletes its objects, so no object exists of a kind that
/// the server lacks.
fn exists(id: &Id, store: &Store) -> Option<bool> {
    let is_api_down = store
        .catalog
        .unavailable
        .iter()
        .any(|version| group_of(version) == id.group());
    if store.catalog.served(id).is_none() && !is_api_down && !store.is_from_files() {
        return Some(false);
    }
    store.exists(id)
}

#[cfg(test)]
mod tests {
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    fn of_kind(api_version: &str, kind: &str) -> World {
        World::new().resource("apiVersion", api_version).resource("kind", kind)
    }

    fn application(entry: &str) -> World {
        of_kind("argoproj.io/v1alpha1", "Application").resource(
            "status.resources",
            &format!("[{{version: v1, namespace: shop, name: shop, {entry}}}]"),
        )
    }

    fn kustomization(id: &str) -> World {
        of_kind("kustomize.toolkit.fluxcd.io/v1", "Kustomization")
            .resource("status.inventory.entries", &format!("[{{id: {id}, v: v1}}]"))
    }

    #[test]
    fn what_an_inventory_lists_must_exist() {
        let reference = "{apiVersion: v1, kind: Service, name: shop}";
        let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: 'system:web'}}";
        table(
            judged,
            [
                (application("kind: Service"), "Missing: Gone"),
                (application("kind: Service").object(OPERATOR, SERVICE), ""),
                (application("kind: Service, hook: true"), ""),
                (application("kind: Service, requiresPruning: true"), ""),
                (
                    application("kind: Service")
                        .resource("status.resources[1]", "{kind: Job, name: a, status: Synced}"),
                    "",
                ),
                (
                    application("kind: Service").resource("status.operationState.phase", "Running"),
                    "Missing? SyncUnderWay",
                ),
                (
                    application("kind: Service").resource("status.health.status", "Missing"),
                    "Missing: Gone",
                ),
                (
                    kustomization("shop_shop__Service")
                        .resource("status.conditions", "[{type: Ready, status: 'True'}]"),
                    "Missing? MayBeIgnoredByFlux",
                ),
                (
                    kustomization("_a.example.com_apiextensions.k8s.io_CustomResourceDefinition"),
                    "Missing: Gone",
                ),
                (
                    kustomization("_a.example.com_apiextensions.k8s.io_CustomResourceDefinition")
                        .resource("spec.install.crds", "Skip"),
                    "",
                ),
                (application("group: batch, kind: Job"), ""),
                (application("group: gone.example.com, kind: Thing"), "Missing: Gone"),
                (application("kind: Service").in_files(), "Missing? MayNotBeSaved"),
                (kustomization("shop_shop__Service"), "Missing: Gone"),
                (kustomization("shop_shop__Service").resource("spec.suspend", "true"), ""),
                (
                    kustomization("shop_system__web_rbac.authorization.k8s.io_Role").object(OPERATOR, role),
                    "",
                ),
                (kustomization("nonsense"), ""),
                (
                    World::new().resource("spec.resourceRefs", &format!("[{reference}]")),
                    "Missing: Gone",
                ),
                (
                    World::new().resource("spec.crossplane.resourceRefs", &format!("[{reference}]")),
                    "Missing: Gone",
                ),
                (World::new().resource("spec.resourceRef", reference), ""),
                (
                    World::new().resource("spec", &format!("{{resourceRef: {reference}, compositionRef: {{}}}}")),
                    "Missing: Gone",
                ),
            ],
        );
        assert_eq!(evidence(&application("kind: Service")), "ListedIn");
        assert_eq!(fixes(&application("kind: Service")), "OnlyNameKnown");
    }

    #[test]
    fn another_clusters_inventory_says_nothing_of_this_one() {
        let far = application("kind: Service").resource("spec.destination.server", "https://far.example");
        assert_eq!((findings(&far), notes(&far)), (String::new(), "AimedElsewhere".into()));
    }

    #[test]
    fn a_tracking_id_counts_only_for_the_object_and_the_application_that_it_is_about() {
        let tracked = |world: World, marks: &str| {
            let child = CONFIG_MAP.replace(
                "name: shop",
                &format!("name: shop, annotations: {{argocd.argoproj.io/tracking-id: {marks}}}"),
            );
            world.object(CONTROLLER, &child).write(PERSON, "data.extra", "x")
        };
        let namesake =
            "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop, namespace: other}}";
        let own = "'shop:/ConfigMap:shop/shop'";
        let hook = "kind: Service, hook: true";
        table(
            findings,
            [
                (tracked(application(hook), own), "Edited: WrittenByHand"),
                (tracked(application(hook), "'shop:/ConfigMap:other/shop'"), ""),
                (
                    tracked(
                        application(hook),
                        &format!("{own}, argocd.argoproj.io/installation-id: b"),
                    ),
                    "",
                ),
                (
                    tracked(application("kind: ConfigMap").object(PERSON, namesake), own),
                    "Edited: WrittenByHand",
                ),
            ],
        );
    }

    #[test]
    fn an_object_with_a_controller_belongs_to_that_and_not_to_flux() {
        let labels = "labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: shop}";
        let labelled = CONFIG_MAP.replace("name: shop", &format!("name: shop, {labels}"));
        let edited = kustomization("nonsense")
            .object(OPERATOR, &labelled)
            .write(PERSON, "data.extra", "x");
        let owner = "[{apiVersion: example.com/v1, kind: Widget, name: a, controller: true}]";
        table(
            findings,
            [
                (edited.clone(), "Edited: WrittenByHand"),
                (edited.set("metadata.ownerReferences", owner), ""),
            ],
        );
    }

    #[test]
    fn a_tracking_label_counts_only_if_the_application_agrees() {
        let edited = |world: World| {
            let labelled = CONFIG_MAP.replace("name: shop", "name: shop, labels: {app.kubernetes.io/instance: shop}");
            world.object(CONTROLLER, &labelled).write(PERSON, "data.extra", "x")
        };
        table(
            findings,
            [
                (edited(application("kind: ConfigMap")), "Edited: WrittenByHand"),
                (edited(application("kind: Service, hook: true")), ""),
            ],
        );
    }
}
