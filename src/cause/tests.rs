//! The causes that rest on objects alone. `tests/cluster/causes.rs` has each cause on a real server, logs included.

use crate::testing::samples::*;
use crate::testing::views::*;
use crate::testing::*;

const RULE: &str = "apiGroups: [example.com], resources: [sites, sites/status], verbs: ['*']";
const READY: &str = "{observedGeneration: 1, readyReplicas: 1}";
const CRASHING: &str = "[{name: app, state: {waiting: {reason: CrashLoopBackOff}}}]";

/// The operator's name, each cause, and the remark.
fn diagnosed(world: &World) -> String {
    let diagnosis = world.assess().checked.verdict.diagnosis;
    let causes = diagnosis.causes.iter().map(|cause| cause.kind.to_string());
    let all = diagnosis
        .operator
        .map(|id| id.name)
        .into_iter()
        .chain(causes)
        .chain(diagnosis.remark.iter().map(name));
    all.collect::<Vec<_>>().join(" ")
}

fn with_operator(world: World) -> World {
    world.operator(RULE, DEPLOYMENT).set("status", READY)
}

fn beside(world: World, name: &str, image: &str) -> World {
    world
        .object(
            "installer",
            &DEPLOYMENT.replacen("shop", name, 1).replace("shop:1.0", image),
        )
        .set("status", READY)
}

fn drifted() -> World {
    World::new()
        .child(DEPLOYMENT)
        .write_resource(PERSON, "spec.image", "shop:2.0")
}

fn warned(world: World, fields: &str) -> World {
    let event = format!(
        "{{apiVersion: v1, kind: Event, metadata: {{name: e}}, type: Warning, involvedObject: {{kind: Site, name: shop}}, {fields}}}"
    );
    world.object(OPERATOR, &event)
}

#[test]
fn the_operator_is_told_from_what_shares_its_rights() {
    table(
        diagnosed,
        [
            (with_operator(World::new()), "operator"),
            (
                beside(with_operator(World::new()), "operator-webhook", "hook:1"),
                "operator",
            ),
            (
                beside(with_operator(World::new()), "site-controller", "sites:1"),
                "site-controller",
            ),
            (beside(with_operator(drifted()), "runner", "runner:1"), "Undecided"),
            (drifted().resource("status.observedGeneration", "1"), "NotFound"),
            (drifted().resource("status.observedGeneration", "1").in_files(), ""),
            (with_operator(drifted()), "operator IsRunning"),
            (with_operator(drifted()).deleted(), "NoWorkload"),
            (
                beside(
                    with_operator(drifted()).set("status", "{observedGeneration: 1}"),
                    "operator-b",
                    "shop:1.0",
                ),
                "operator-b PartlyDown",
            ),
            (
                with_operator(drifted().resource("status.observedGeneration", "3")),
                "operator HasSeenSpec",
            ),
        ],
    );
}

#[test]
fn an_operator_is_down_only_if_no_install_that_serves_the_resource_is_up() {
    let stopped = || with_operator(World::new()).set("status", "{observedGeneration: 1}");
    table(
        diagnosed,
        [
            (stopped(), "operator operator-down"),
            (stopped().resource("spec.paused", "true"), ""),
            (beside(stopped(), "operator-next", "shop:2.0"), "operator-next"),
            (World::new().operator(RULE, DEPLOYMENT), "operator"),
        ],
    );
}

#[test]
fn a_resource_is_not_served_only_if_its_kind_shows_that_it_should_be() {
    let watching = |world: World| with_operator(world).set(ENV, "[{name: WATCH_NAMESPACE, value: ops}]");
    let with_status = || World::new().sibling("other", "{}", &[]).set("status.phase", "Running");
    table(
        diagnosed,
        [
            (with_operator(with_status()), "operator not-served"),
            (
                with_operator(with_status().child(SERVICE).child(DEPLOYMENT)),
                "operator",
            ),
            (
                with_operator(
                    World::new().schema("Site", "{properties: {status: {properties: {phase: {type: string}}}}}"),
                ),
                "operator",
            ),
            (with_operator(with_status().sibling("third", "{}", &[])), "operator"),
            (watching(World::new()), "operator not-served"),
            (watching(World::new().resource("status.phase", "Running")), "operator"),
        ],
    );
}

#[test]
fn a_warning_counts_only_while_it_lasts() {
    let lately = "count: 3, reason: ReconcileFailed, message: 'no licence'";
    table(
        diagnosed,
        [
            (warned(drifted(), lately), "reconcile-error"),
            (warned(drifted(), lately).set("count", "1"), ""),
            (warned(drifted(), lately).set("reason", "Deprecated"), ""),
            (warned(drifted().resource("status.observedGeneration", "3"), lately), ""),
            (
                warned(
                    drifted(),
                    "count: 1, message: 'admission webhook \"a\" denied the request'",
                ),
                "write-refused",
            ),
            (
                warned(drifted(), lately).write_resource(PERSON, "spec.image", "shop:3.0"),
                "",
            ),
            (warned(World::new().child(DEPLOYMENT), lately), ""),
            (warned(drifted(), lately).set("type", "Normal"), ""),
            (warned(drifted(), lately).set("involvedObject.uid", "earlier"), ""),
        ],
    );
}

#[test]
fn a_broken_pod_blocks_whoever_waits_for_it() {
    let bare = || World::new().child(POD).set("status.containerStatuses", CRASHING);
    let rolling = |world: World| {
        world
            .set("status", "{observedGeneration: 9, replicas: 2, updatedReplicas: 2}")
            .pod(POD)
            .set("status.containerStatuses", CRASHING)
    };
    table(
        diagnosed,
        [
            (bare().resource("status.phase", "Restarting"), "blocked-by-pod"),
            (bare().resource("status.phase", "Running"), ""),
            (rolling(World::new().child(DEPLOYMENT)), "rollout-stuck"),
            (rolling(drifted()), ""),
            (
                rolling(drifted()).resource("status.phase", "Upgrading"),
                "blocked-by-pod",
            ),
        ],
    );
}

#[test]
fn a_cause_gates_what_the_operator_left_and_not_what_a_person_did() {
    let down = |world: World| with_operator(world).set("spec.replicas", "0");
    table(
        fixes,
        [
            (down(drifted()), "InPlace if named: HasCause"),
            (
                down(World::new().resource("status.observedGeneration", "1")).set("status", "{}"),
                "OperatorCannotAct",
            ),
            (down(World::with(SERVICE).deleted()), "Create"),
            (
                down(World::with(SERVICE).profile("learnedFrom", "[shop]").deleted()),
                "Create if named: HasCause",
            ),
            (
                down(
                    World::with(DEPLOYMENT)
                        .profile("learnedFrom", "[shop]")
                        .write(PERSON, IMAGE, "shop:9"),
                ),
                "InPlace",
            ),
        ],
    );
}
