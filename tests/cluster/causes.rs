//! Each cause on a real server. The operator is a Deployment whose pod's state and log a test sets.

use std::time::Duration;

use harness::distance::Lockstep;
use harness::kubelet::LogServer;
use harness::plugin::Run;
use harness::{eventually, items, schemaless_crd, text, until, with, yaml};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::shop::{IMAGE, container, container_patch, service, stateful_set, workload};
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        an_operator_that_is_down_is_named_once_and_no_child_is_written,
        a_crash_is_quoted_from_the_last_run_and_a_lapsed_lease_is_seen,
        a_refusal_counts_until_rbac_allows_the_request,
        a_namespace_that_is_not_watched_is_not_served,
        a_refused_write_and_any_other_error_are_quoted_masked,
        the_pod_that_blocks_a_rollout_is_replaced,
        a_quota_makes_a_rollout_stuck,
        two_installs_that_flip_a_child_fight,
        a_child_that_is_rewritten_for_nothing_is_in_a_loop,
        a_healthy_fleet_costs_no_log_and_a_name_costs_four_round_trips,
        a_viewer_is_told_once_what_could_not_be_searched,
    ]
}

/// Each test has a kind of its own, since an operator is looked for in the whole cluster.
const KINDS: [&str; 11] = [
    "Down",
    "Crash",
    "Refusal",
    "Unwatched",
    "Refused",
    "Blocked",
    "Stuck",
    "Fight",
    "Loop",
    "Cheap",
    "Viewed",
];

pub fn crds() -> Vec<Value> {
    KINDS.map(|kind| schemaless_crd("causes.example.com/v1", kind)).into()
}

const RUNNING: &str = "{name: manager, ready: true, restartCount: 0, state: {running: {}}}";

/// One install of an operator, in a namespace of its own.
struct Operator {
    home: World,
    deployment: Value,
    role: Value,
    pod: Value,
    logs: LogServer,
}

impl Operator {
    fn install(world: &World, kind: &str, fields: &str) -> Self {
        let home = world.another();
        let name = &home.namespace;
        let logs = LogServer::start(&world.plane, name);
        let plural = format!("{}s", kind.to_lowercase());
        let head = format!("apiVersion: rbac.authorization.k8s.io/v1, metadata: {{name: {name}}}");
        let rules =
            format!("[{{apiGroups: [causes.example.com], resources: [{plural}, {plural}/status], verbs: ['*']}}]");
        let role = home
            .api
            .create("test", &yaml(&format!("{{{head}, kind: ClusterRole, rules: {rules}}}")));
        let bound = format!(
            "roleRef: {{kind: ClusterRole, name: {name}}}, subjects: [{{kind: ServiceAccount, name: default, namespace: {name}}}]"
        );
        home.api
            .create("test", &yaml(&format!("{{{head}, kind: ClusterRoleBinding, {bound}}}")));
        let pods = format!("{{metadata: {{name: operator}}, spec: {{template: {{spec: {{nodeName: {name}}}}}}}}}");
        let deployment = container(
            &with(&workload("Deployment", 1), &pods),
            &format!("{{name: manager, image: 'operator:1', {fields}}}"),
        );
        let deployment = home.api.create("helm", &home.place(deployment));
        let pod = eventually("the operator's pod", || home.pods().pop());
        let operator = Self {
            home,
            deployment,
            role,
            pod,
            logs,
        };
        operator.set_state(RUNNING);
        operator.logs.write(&operator.pod, false, "");
        operator
    }

    fn set_state(&self, status: &str) {
        let is_ready = set_container_status(&self.home, &self.pod, status);
        until("the Deployment to follow", || {
            (self.home.at(&self.deployment, "/status/readyReplicas") == 1) == is_ready
        });
    }

    /// Logs this error twice about the resource `shop`.
    fn fails(&self, world: &World, error: &str) {
        let line = json!({"level": "error", "msg": "Reconciler error", "namespace": world.namespace, "name": "shop", "error": error});
        self.logs
            .write(&self.pod, false, &format!("{} {line}\n", Timestamp::now()).repeat(2));
    }
}

/// Returns whether the pod is ready.
fn set_container_status(world: &World, pod: &Value, status: &str) -> bool {
    let status = with(&yaml(status), "{image: i, imageID: i}");
    let is_ready = status["ready"] == true;
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": pod["metadata"]["creationTimestamp"]});
    world.api.patch(
        "kubelet",
        pod,
        "merge/status",
        &json!({"status": {"phase": "Running", "conditions": [ready], "containerStatuses": [status]}}),
    );
    is_ready
}

fn resource(world: &World, kind: &str, name: &str) -> Value {
    let object = json!({"apiVersion": "causes.example.com/v1", "kind": kind, "metadata": {"name": name}, "spec": {"image": "shop:1"}});
    world.api.create("kubectl-create", &world.place(object))
}

/// A resource whose new image has not reached its Deployment. Returns that Deployment.
fn drifted(world: &World, kind: &str, name: &str) -> Value {
    let resource = resource(world, kind, name);
    world.set_status("operator", &resource, "{phase: Running}");
    let child = world.child(
        &resource,
        &with(&workload("Deployment", 0), &format!("metadata: {{name: {name}}}")),
    );
    world.set_spec(&resource, "image: 'shop:2'");
    child
}

fn show(world: &World, kind: &str) -> Run {
    world.plugin.run(&format!("show {}/shop -o json", kind.to_lowercase()))
}

/// The first resource's causes must be just this one, and its message must have these words.
#[track_caller]
fn assert_cause(run: Run, kind: &str, words: &str) -> Value {
    let report = run.json();
    let causes = items(&report["resources"][0]["causes"]);
    assert!(
        causes.len() == 1 && causes[0]["type"] == kind && text(&causes[0]["message"]).contains(words),
        "{}",
        run.all()
    );
    causes[0].clone()
}

fn an_operator_that_is_down_is_named_once_and_no_child_is_written(world: &World) {
    let operator = Operator::install(world, "Down", "");
    let [child, ..] = ["shop", "store", "web"].map(|name| drifted(world, "Down", name));
    show(world, "Down")
        .exits(1)
        .says("is running, and nothing shows why")
        .says("kubectl drift fix")
        .never_says("\"causes\"");

    operator.home.edit(&operator.deployment, "spec: {replicas: 0}");
    let run = show(world, "Down").exits(1).never_says("kubectl drift fix");
    assert_eq!(
        run.json()["resources"][0]["operator"],
        json!({"kind": "Deployment", "namespace": operator.home.namespace, "name": "operator"})
    );
    assert_cause(run, "operator-down", "is scaled to 0");
    let all = world.plugin.run("show downs").exits(1).says("for 3 resources").stdout;
    assert!(
        all.starts_with("The operator is down") && all.matches("is scaled to 0").count() == 1,
        "{all}"
    );
    for format in ["yaml", "diff", "table", "markdown", "junit", "prometheus"] {
        world
            .plugin
            .run(&format!("show downs -o {format}"))
            .says("operator-down");
    }

    // A written profile repairs as it would with the operator running.
    let template = json!({"template": container(&workload("Deployment", 0), "image: '${spec.image}'")});
    let profile = json!({"apiVersion": "kubectl-drift/v1", "kind": "Profile", "name": "down", "for": {"group": "causes.example.com", "kind": "Down"}, "children": [template]});
    world.plugin.write(
        "learned.yaml",
        with(&profile, "{learnedFrom: [other], manager: operator}").to_string(),
    );
    world.plugin.write("written.yaml", profile.to_string());
    world
        .plugin
        .run("fix down/shop --yes --wait 0s --profile learned.yaml")
        .exits(1)
        .says("the cause is operator-down");
    assert!(world.writes().is_empty());
    world
        .plugin
        .run("fix down/shop --yes --wait 0s --profile written.yaml")
        .exits(0);
    assert_eq!(world.at(&child, IMAGE), "shop:2");
    world
        .plugin
        .run("fix down/store --yes --wait 0s --only deployment/store")
        .exits(0);
}

fn a_crash_is_quoted_from_the_last_run_and_a_lapsed_lease_is_seen(world: &World) {
    let operator = Operator::install(world, "Crash", "resources: {limits: {memory: 128Mi}}");
    resource(world, "Crash", "shop");
    let crashed = |end: &str| {
        format!(
            "{{name: manager, ready: false, restartCount: 14, state: {{waiting: {{reason: CrashLoopBackOff}}}}, lastState: {{terminated: {end}}}}}"
        )
    };
    operator.set_state(&crashed("{exitCode: 137, reason: OOMKilled}"));
    assert_cause(
        show(world, "Crash").exits(0),
        "operator-down",
        "was OOMKilled at 128Mi, and has been restarted 14 times",
    );
    operator.set_state(&crashed("{exitCode: 2, reason: Error}"));
    operator.logs.write(
        &operator.pod,
        true,
        "panic: assignment to entry in nil map\n\ngoroutine 1 [running]:\n",
    );
    assert_cause(
        show(world, "Crash").exits(0),
        "operator-down",
        "its last error was: assignment to entry in nil map",
    );

    operator.set_state(RUNNING);
    let lease = |age: u64| {
        let renewed = (Timestamp::now() - Duration::from_secs(age))
            .strftime("%Y-%m-%dT%H:%M:%S.000000Z")
            .to_string();
        let spec = json!({"holderIdentity": format!("{}_1", text(&operator.pod["metadata"]["name"])), "leaseDurationSeconds": 60, "renewTime": renewed});
        let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "leader"}, "spec": spec});
        world.api.apply("operator", &operator.home.place(lease)).ok();
    };
    lease(0);
    show(world, "Crash").exits(0).never_says("operator-down");
    lease(600);
    assert_cause(
        show(world, "Crash").exits(0),
        "operator-down",
        "no longer renews its Lease leader; nothing has been reconciled since",
    );
}

fn a_refusal_counts_until_rbac_allows_the_request(world: &World) {
    let operator = Operator::install(world, "Refusal", "");
    drifted(world, "Refusal", "shop");
    let user = format!("system:serviceaccount:{}:default", operator.home.namespace);
    let path = world.api.path(&world.place(service()));
    operator.fails(
        world,
        text(
            &world
                .api
                .try_send("GET", &path, &[("impersonate-user", &user)], &[])
                .unwrap()
                .json()["message"],
        ),
    );
    let cause = assert_cause(
        show(world, "Refusal"),
        "operator-forbidden",
        "may not get services in namespace",
    );
    assert!(
        text(&cause["nextStep"]).ends_with(&format!("ClusterRole {}", operator.home.namespace)),
        "{cause}"
    );
    let mut rules = items(&operator.role["rules"]).to_vec();
    rules.push(yaml("{apiGroups: [''], resources: [services], verbs: [get]}"));
    world
        .api
        .patch("test", &operator.role, "merge", &json!({"rules": rules}));
    show(world, "Refusal").never_says("\"causes\"");
}

fn a_namespace_that_is_not_watched_is_not_served(world: &World) {
    let operator = Operator::install(
        world,
        "Unwatched",
        "env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]",
    );
    let served = resource(&operator.home, "Unwatched", "shop");
    world.set_status("operator", &served, "{phase: Running}");
    show(&operator.home, "Unwatched").exits(0).never_says("\"causes\"");
    resource(world, "Unwatched", "shop");
    assert_cause(
        show(world, "Unwatched").exits(0),
        "not-served",
        "has WATCH_NAMESPACE set to",
    );
}

fn a_refused_write_and_any_other_error_are_quoted_masked(world: &World) {
    let operator = Operator::install(world, "Refused", "");
    let child = drifted(world, "Refused", "shop");
    let other = yaml("spec: {selector: {matchLabels: {app: other}}, template: {metadata: {labels: {app: other}}}}");
    operator.fails(
        world,
        text(&world.api.try_patch("operator", &child, "merge", &other).json()["message"]),
    );
    let cause = assert_cause(show(world, "Refused"), "write-refused", "field is immutable");
    assert_eq!(
        [&cause["object"]["kind"], &cause["object"]["name"]],
        ["Deployment", "shop"]
    );

    operator.fails(
        world,
        "cannot reach postgres://admin:PLANTED-in-a-log@db:5432 \u{7} <b>",
    );
    assert_cause(
        show(world, "Refused").leaks_nothing(),
        "reconcile-error",
        "cannot reach postgres://admin:***@db",
    );
    world
        .plugin
        .run("show refused/shop")
        .leaks_nothing()
        .never_says("\u{7}")
        .says("kubectl-edit wrote the spec");
    operator.fails(world, "Operation cannot be fulfilled: the object has been modified");
    show(world, "Refused").never_says("\"causes\"");
}

fn the_pod_that_blocks_a_rollout_is_replaced(world: &World) {
    let resource = resource(world, "Blocked", "shop");
    let set = world.child(&resource, &container(&stateful_set(1, "{}"), "args: [typo]"));
    let broken = eventually("the pod", || world.pods().pop());
    set_container_status(
        world,
        &broken,
        "{name: app, ready: false, restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}}",
    );
    world
        .api
        .patch("operator", &set, "strategic", &yaml(&container_patch("args: [serve]")));
    until("the controller to see the template", || {
        world.at(&set, "/status/observedGeneration") == 2
    });
    let run = show(world, "Blocked").exits(1).says("--restart-pods");
    assert_eq!(run.brief(), ["stale-pods StatefulSet/shop"]);
    assert_cause(run, "blocked-by-pod", "pod shop-0 has an earlier template");
    world.plugin.run("show blocked/shop -v").says("0/1 ready");

    world.plugin.run("fix blocked/shop --yes --wait 0s").exits(1);
    assert!(world.writes().is_empty());
    let _kubelet = world.kubelet();
    world
        .plugin
        .run("fix blocked/shop --yes --wait 0s --restart-pods")
        .exits(0)
        .never_says("is blocked");
    assert_eq!(
        world.ready_pods(1)[0]["spec"]["containers"][0]["args"],
        json!(["serve"])
    );
}

fn a_quota_makes_a_rollout_stuck(world: &World) {
    let quota = world.api.create(
        "test",
        &world.place(yaml(
            "{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: '0'}}}",
        )),
    );
    until("the quota to count", || !world.at(&quota, "/status/used").is_null());
    let child = world.child(&resource(world, "Stuck", "shop"), &workload("Deployment", 1));
    until("the controller to fail", || {
        world
            .at(&child, "/status/conditions")
            .to_string()
            .contains("exceeded quota")
    });
    assert_cause(
        world.plugin.run("show stucks -o json").exits(0),
        "rollout-stuck",
        "exceeded quota: none",
    );
}

fn two_installs_that_flip_a_child_fight(world: &World) {
    let operators = [(); 2].map(|()| Operator::install(world, "Fight", ""));
    let child = world.child(
        &resource(world, "Fight", "shop"),
        &container(&workload("Deployment", 0), "args: [a]"),
    );
    show(world, "Fight").exits(0).never_says("\"causes\"");
    for round in 2..9 {
        world.api.patch(
            "operator",
            &child,
            "strategic",
            &yaml(&container_patch(if round % 2 == 0 { "args: [b]" } else { "args: [a]" })),
        );
        until("the next revision", || {
            world.at(&child, "/metadata/annotations/deployment.kubernetes.io~1revision") == json!(round.to_string())
        });
    }
    let cause = assert_cause(
        world.plugin.run("show fights -o json").exits(0),
        "two-operators",
        "back and forth between two templates 6 times",
    );
    assert!(
        operators
            .iter()
            .all(|operator| text(&cause["message"]).contains(&format!("{}/operator", operator.home.namespace))),
        "{cause}"
    );
}

fn a_child_that_is_rewritten_for_nothing_is_in_a_loop(world: &World) {
    let child = world.child(&resource(world, "Loop", "shop"), &workload("Deployment", 0));
    let rewrite = |rounds: std::ops::Range<u32>| {
        for round in rounds {
            world.api.patch(
                "operator",
                &child,
                "merge",
                &json!({"metadata": {"annotations": {"seen": round.to_string()}}}),
            );
        }
        world.plugin.run("show loops -o json").exits(0)
    };
    rewrite(0..10).never_says("\"causes\"");
    assert_cause(
        rewrite(10..60),
        "update-loop",
        "Deployment shop is rewritten again and again",
    );
}

fn a_healthy_fleet_costs_no_log_and_a_name_costs_four_round_trips(world: &World) {
    let operator = Operator::install(world, "Cheap", "");
    let resource = resource(world, "Cheap", "shop");
    world.set_status("operator", &resource, "{phase: Running}");
    world.child(&resource, &workload("Deployment", 0));
    let lockstep = Lockstep::start(&world.plane);
    world.connect(&lockstep.server.url);
    world.plugin.run("show cheaps").exits(0);
    let without_causes = lockstep.take_round_trips();
    assert!(operator.logs.requests.lock().unwrap().is_empty());
    operator.fails(world, "no room");
    assert_cause(show(world, "Cheap").exits(0), "reconcile-error", "no room");
    let with_causes = lockstep.take_round_trips();
    assert!(
        with_causes <= without_causes + 4,
        "{with_causes} round trips, against {without_causes}"
    );
    let requests = operator.logs.requests.lock().unwrap();
    assert!(
        requests.len() == 1 && requests[0].contains("tailLines=") && requests[0].contains("limitBytes="),
        "{requests:?}"
    );
    assert!(world.writes().is_empty());
}

fn a_viewer_is_told_once_what_could_not_be_searched(world: &World) {
    let child = drifted(world, "Viewed", "shop");
    drifted(world, "Viewed", "store");
    let about =
        json!({"apiVersion": "causes.example.com/v1", "kind": "Viewed", "namespace": world.namespace, "name": "shop"});
    let time = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "failed"}, "involvedObject": about, "type": "Warning", "reason": "ReconcileFailed", "count": 3, "lastTimestamp": time, "message": "no licence"});
    world.api.create("operator", &world.place(event));
    world.restrict("[{apiGroups: ['', apps, example.com, causes.example.com], resources: ['*'], verbs: [get, list]}]");
    assert_cause(
        show(world, "Viewed").exits(1),
        "reconcile-error",
        "an Event says: no licence",
    );
    let all = world.plugin.run("show vieweds").exits(1).stdout;
    assert_eq!(all.matches("Not searched for causes: RBAC").count(), 1, "{all}");
    assert_eq!(world.at(&child, IMAGE), "shop:1");
}
