//! What may be done about each finding. The rules for undoing are tested in `repair/undo.rs`.

use super::{Proposal, decide};
use crate::expected::trust::{FieldTrust, Trust};
use crate::testing::samples::*;
use crate::testing::views::*;
use crate::testing::*;

const FORBID_ALL: &str = "[{when: '${true}', reason: unsafe}]";

fn stateful_set() -> World {
    World::with(&workload("StatefulSet"))
}

#[test]
fn a_child_is_created_only_if_it_is_wholly_known_and_nothing_is_invented() {
    let missing = |child: &str| World::with(child).deleted();
    let widget = "{type: object, properties: {spec: {type: object}}}";
    table(
        fixes,
        [
            (missing(SERVICE), "Create"),
            (missing(SERVICE).key("repair", "never"), "CreateForbidden"),
            (missing(SERVICE).key("repair", "nudge"), "Nudge"),
            (
                missing(SERVICE).key("repair", "nudge").profile("forbid", FORBID_ALL),
                "Stated",
            ),
            (missing(SERVICE).key("partial", "true"), "PartlyDescribed"),
            (World::new().child(SECRET).saved().deleted(), "HasGaps"),
            (missing(CLAIM), "WouldBeEmptyStorage"),
            (missing(SECRET), "Create"),
            (missing(SECRET).want("data.key", "''"), "GeneratedSecret"),
            (missing(POD), "WouldRunAgain"),
            (missing(POD).key("repair", "{missing: write}"), "Create"),
            (missing(WIDGET).schema("Widget", widget), "WouldBePruned; CrdOutdated"),
        ],
    );
}

#[test]
fn a_change_loses_no_data() {
    let volume =
        "{apiVersion: v1, kind: PersistentVolume, metadata: {name: shop, namespace: ''}, spec: {claimRef: {name: a}}}";
    let edited = || World::with(DEPLOYMENT).write(PERSON, IMAGE, "shop:2.0");
    table(
        fixes,
        [
            (edited(), "InPlace"),
            (edited().key("repair", "never"), "ChangeForbidden"),
            (
                edited().key(
                    "repair",
                    "{fields: [{path: spec.template, repair: never, reason: fragile}]}",
                ),
                "Stated",
            ),
            (
                edited().key("repair", "{fields: [{path: spec.template, repair: nudge}]}"),
                "Nudge",
            ),
            (
                World::new().child(DEPLOYMENT).write(PERSON, IMAGE, "shop:2.0"),
                "NoDesiredValue",
            ),
            (
                World::with(SERVICE).set("metadata.ownerReferences[0].uid", "other"),
                "OtherController",
            ),
            (
                World::with(DEPLOYMENT)
                    .want("spec.replicas", "0")
                    .key("repair", "{keepRunning: true}"),
                "MustKeepRunning",
            ),
            (
                World::with(SECRET)
                    .want("data.key", "''")
                    .write(PERSON, "data.key", "eA=="),
                "WouldBlankSecret",
            ),
            (
                World::with(CLAIM).want("spec.resources.requests.storage", "1Gi"),
                "WouldShrinkClaim",
            ),
            (
                World::with(volume).want("spec.claimRef.name", "b"),
                "WouldReleaseVolume",
            ),
        ],
    );
}

#[test]
fn an_immutable_field_takes_a_recreate() {
    let reselected = || World::with(DEPLOYMENT).want("spec.selector.matchLabels.app", "store");
    table(
        fixes,
        [
            (reselected(), "Recreate"),
            (reselected().key("repair", "{keepRunning: true}"), "RecreateForbidden"),
            (
                World::with(CLAIM).want("spec.storageClassName", "fast"),
                "ProtectedFromRecreate",
            ),
        ],
    );
}

#[test]
fn a_stateful_sets_members_go_only_by_name_and_never_with_their_claims() {
    let policy = "spec.persistentVolumeClaimRetentionPolicy.whenScaled";
    let orphaned = || {
        stateful_set()
            .deleted()
            .object("kube-controller-manager", &POD.replace("shop-0", "shop-2"))
    };
    table(
        fixes,
        [
            (stateful_set().want("spec.replicas", "3"), "InPlace"),
            (
                stateful_set().want("spec.replicas", "1"),
                "InPlace if named: RemovesMembers",
            ),
            (
                stateful_set()
                    .want("spec.replicas", "1")
                    .want(policy, "Delete")
                    .write(OPERATOR, policy, "Delete"),
                "WouldDeleteClaims",
            ),
            (orphaned(), "Create if named: RemovesMembers"),
            (orphaned().want(policy, "Delete"), "WouldDeleteClaims"),
        ],
    );
    let restart = |world: &World| fix_name(&decide(Proposal::RestartPods(&world.assess().checked.children[0])));
    table(
        restart,
        [
            (stateful_set(), "StatefulPods"),
            (stateful_set().key("repair", "{restartPods: true}"), "RestartPods"),
        ],
    );
}

#[test]
fn rights_are_not_lent() {
    let recorded =
        |child: &str| World::new().resource("status.deployedRelease.manifest", &serde_json::json!(child).to_string());
    let with_pod_field = |field: &str| DEPLOYMENT.replace("containers:", &format!("{field}, containers:"));
    table(
        fixes,
        [
            (World::with(BINDING).deleted(), "Create"),
            (
                World::with(BINDING).deleted().tie("roleRef.name", "role", "admin"),
                "Create if named: RightsFromResource",
            ),
            (
                World::with(SERVICE).deleted().want("metadata.namespace", "other"),
                "Create if named: OtherNamespace",
            ),
            (recorded(BINDING), "Create if named: RightsFromCluster"),
            (
                recorded("{apiVersion: v1, kind: ResourceQuota, metadata: {name: a}}"),
                "Create if named: RightsFromCluster",
            ),
            (
                recorded(&with_pod_field("hostPID: true")),
                "Create if named: RightsFromCluster",
            ),
            (
                recorded(&with_pod_field("serviceAccountName: admin")),
                "Create if named: RightsFromCluster",
            ),
            (
                recorded(&with_pod_field("hostPID: true"))
                    .child(DEPLOYMENT)
                    .set("metadata.generation", "2"),
                "InPlace if named: RightsFromCluster",
            ),
            (
                recorded(&with_pod_field("securityContext: {runAsUser: 0}"))
                    .child(DEPLOYMENT)
                    .set("metadata.generation", "2"),
                "InPlace if named: RightsFromCluster",
            ),
            (
                recorded(&with_pod_field("serviceAccountName: a, hostname: b"))
                    .child(&with_pod_field("serviceAccountName: a"))
                    .set("metadata.generation", "2"),
                "InPlace",
            ),
            (recorded(DEPLOYMENT), "Create"),
        ],
    );
}

#[test]
fn what_is_not_known_is_not_written() {
    let priority = "spec.template.spec.priorityClassName";
    let unset = World::with(DEPLOYMENT)
        .write(OPERATOR, priority, "high")
        .tie(priority, "class", "~");
    let with_password = World::new()
        .child(DEPLOYMENT)
        .write(OPERATOR, ARGS, "[--password=sesame, -v]")
        .saved();
    table(
        fixes,
        [
            (unset.clone(), "InPlace"),
            (unset.profile("learnedFrom", "[shop]"), "UnsetFieldUnknown"),
            (with_password.write(PERSON, ARGS, "[-q]"), "ValueWithheld"),
        ],
    );
}

#[test]
fn a_guess_from_any_source_is_written_only_when_named() {
    let as_guess = |world: &World| {
        let assessment = world.assess_after(&Default::default(), |expected| {
            for child in expected.children.iter_mut().chain(&mut expected.unwanted) {
                child.trust = FieldTrust::all(Trust::Guessed);
            }
        });
        fix_name(&assessment.decisions[0].fix)
    };
    table(
        as_guess,
        [
            (
                World::with(DEPLOYMENT).write(PERSON, IMAGE, "shop:2.0"),
                "InPlace if named: Guess",
            ),
            (World::with(SERVICE).deleted(), "Create if named: Guess"),
            (World::with(SERVICE).key("when", "'${false}'"), "Prune if named: Guess"),
        ],
    );
}

#[test]
fn a_prune_takes_nothing_that_cannot_be_made_again() {
    let unwanted = |child: &str| World::with(child).key("when", "'${false}'");
    table(
        fixes,
        [
            (unwanted(SERVICE), "Prune"),
            (unwanted(SECRET), "Prune if named: Irreplaceable"),
            (unwanted(CLAIM), "ProtectedKind"),
            (unwanted(SERVICE).key("repair", "never"), "DeleteForbidden"),
            (
                unwanted(SERVICE).set("metadata.ownerReferences[1]", "{kind: Widget, uid: b}"),
                "SharedOwner",
            ),
        ],
    );
    let cascade = |child: &&str| fix_name(&decide(Proposal::DeleteWith(World::with(child).last().id())));
    table(cascade, [(CLAIM, "ProtectedDependent"), (POD, "Prune")]);
}

#[test]
fn some_finalizers_are_never_removed() {
    let stuck = |child: &str, finalizers: &str| {
        World::with(child)
            .set("metadata.deletionTimestamp", "2020-01-01T00:00:00Z")
            .set("metadata.finalizers", finalizers)
    };
    table(
        fixes,
        [
            (stuck(SERVICE, "[example.com/a]"), "RemoveFinalizers"),
            (stuck(SERVICE, "[orphan, example.com/a]"), "RemoveFinalizers"),
            (stuck(SERVICE, "[foregroundDeletion]"), "AwaitsDependents"),
            (stuck(SERVICE, "[orphan]"), "StillOrphaning"),
            (stuck(CLAIM, "[kubernetes.io/pvc-protection]"), "StorageFinalizer"),
            (stuck(CLAIM, "[example.com/a]"), "FinalizerOnProtectedKind"),
        ],
    );
}

#[test]
fn a_status_is_released_only_where_an_empty_apply_takes_just_the_stale_part() {
    let keyed = "{type: object, properties: {status: {type: object, properties: {conditions: {type: array, \
        x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [type], items: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}";
    let ready = "{type: Ready, observedGeneration: 2}";
    let stale = "{type: Degraded, observedGeneration: 1}";
    let written = |current: &str, old: &str| {
        let world = World::new()
            .schema("Site", keyed)
            .write_resource(current, "status.conditions[type=Ready]", ready);
        world.write_resource(old, "status.conditions[type=Degraded]", stale)
    };
    let shared = written("a/status/apply", "b/status/apply");
    let twice = shared
        .assess()
        .checked
        .resource
        .managed_fields()
        .last()
        .unwrap()
        .to_json()
        .to_string();
    table(
        fixes,
        [
            (shared.clone(), "ReleaseStatus"),
            (shared.clone().profile("forbid", FORBID_ALL), "Stated"),
            (shared.resource("metadata.managedFields[9]", &twice), "SeveralManagers"),
            (written("a/status/apply", ""), "NoManager"),
            (written("a/status/apply", "b/status"), "NotApplied"),
            (written("a/status/apply", "b//apply"), "NoStatusSubresource"),
            (written("a/status/apply", "a/status/apply"), "OwnsCurrentConditions"),
            (
                World::new().write_resource("a/status/apply", "status.conditions", &format!("[{ready}, {stale}]")),
                "AtomicConditions",
            ),
        ],
    );
}

#[test]
fn only_the_operator_can_observe_a_spec() {
    let unobserved = World::new().resource("status.observedGeneration", "1");
    table(
        fixes,
        [
            (unobserved.clone(), "OperatorMustActOrBeNudged"),
            (unobserved.profile("forbid", FORBID_ALL), "OperatorMustAct"),
        ],
    );
}

#[test]
fn no_write_leaves_a_reference_dangling() {
    let mounting = DEPLOYMENT.replace(
        "containers:",
        "volumes: [{name: a, secret: {secretName: shop}}], containers:",
    );
    let unmounted = |input: &str| {
        World::new()
            .child(input)
            .child(&mounting)
            .saved()
            .write(PERSON, "spec.template.spec.volumes", "~")
    };
    table(
        fixes,
        [(unmounted(SECRET), "InPlace"), (unmounted(CONFIG_MAP), "WouldDangle")],
    );
}

#[test]
fn a_learned_child_is_not_brought_back_beside_a_change_that_is_not_understood() {
    let learned = |metrics: &str| {
        let world = World::with(SERVICE)
            .deleted()
            .profile("learnedFrom", "[shop/shop]")
            .resource("spec.metrics", metrics);
        world.want("spec.ports[0].port", "'${spec.metrics.port}'")
    };
    table(
        fixes,
        [
            (learned("{port: 80}"), "Create"),
            (learned("{port: 80, disabled: true}"), ""),
            (learned("{port: 80, mode: dormant}"), "Create if named: SpecUnaccounted"),
        ],
    );
}
