//! `twin` from the shared cluster to a scratch cluster of each test's own, which has a scheduler and a Node.

use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use harness::control_plane::ControlPlane;
use harness::kubelet::Background;
use harness::plugin::Run;
use harness::{eventually, items, proxy, text, until, with, yaml};
use serde_json::{Value, json};

use crate::cache_operator::{self, Finalizer};
use crate::shop;
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_computed_value_and_a_deleted_service_are_found_and_repaired,
        another_spec_is_a_preview_and_a_further_sample,
        what_is_unsafe_or_cannot_work_is_refused,
        ctrl_c_and_a_kill_leave_nothing_behind,
        clean_up_goes_through_failures_and_names_what_stays,
        no_finalizer_runs_no_stray_pod_starts_and_no_password_travels,
    ]
}

const TWIN: &str = "twin cache/orders --on scratch --yes";
const HEAP: &str = "/spec/template/spec/containers/0/env/0/value";

struct Scratch {
    operator: Option<Background>,
    plane: ControlPlane,
}

impl Scratch {
    fn start(world: &World, finalizer: Finalizer) -> Self {
        let mut plane = ControlPlane::start(&cache_operator::crds()).unwrap();
        plane.start_scheduler().unwrap();
        let scratch = Self {
            operator: Some(cache_operator::start(&plane.api, &world.namespace, finalizer)),
            plane,
        };
        scratch.mark(json!("true"));
        scratch.connect(world, &scratch.plane.api.url);
        scratch
    }

    fn mark(&self, value: Value) {
        let patch = json!({"metadata": {"labels": {"kubectl-drift/scratch": value}}});
        self.plane
            .api
            .patch("kubectl-label", &namespace("kube-system"), "merge", &patch);
    }

    fn connect(&self, world: &World, server: &str) {
        let mut kubeconfig = world.plane.kubeconfig(
            &world.api.url,
            &world.namespace,
            Some((&world.namespace, "system:masters")),
        );
        self.plane.add_context(&mut kubeconfig, "scratch", server);
        world.plugin.set_kubeconfig(&kubeconfig);
    }

    /// The names of all that a twin may leave behind.
    fn contents(&self) -> Vec<String> {
        let kinds = [
            ("v1", "Namespace"),
            ("v1", "PersistentVolume"),
            ("v1", "ConfigMap"),
            ("rbac.authorization.k8s.io/v1", "ClusterRole"),
            ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy"),
            ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding"),
        ];
        let objects = kinds
            .iter()
            .flat_map(|(api_version, kind)| self.plane.api.list(api_version, kind, "kube-system"));
        objects
            .map(|object| format!("{} {}", text(&object["kind"]), text(&object["metadata"]["name"])))
            .collect()
    }

    /// Starts `twin`, and returns once the operator has built all of the first twin.
    fn begin(&self, world: &World) -> Child {
        let child = world.plugin.spawn(TWIN);
        until("the twin", || {
            self.contents()
                .contains(&format!("ClusterRole {}-orders", world.namespace))
        });
        child
    }
}

fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

fn orders(world: &World, api_version: &str, kind: &str) -> Value {
    world.place(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "orders"}}))
}

/// A Cache that the operator has built. The live cluster has no volumes, so the operator does not wait there.
fn live_cache(world: &World) -> Value {
    let login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: PLANTED-login}}";
    let tuning = "{apiVersion: v1, kind: ConfigMap, metadata: {name: tuning}, data: {threads: '4', url: 'db://me:PLANTED-login@db'}}";
    for input in [login, tuning] {
        world.api.create("kubectl-create", &world.place(yaml(input)));
    }
    let cache = with(
        &orders(world, "example.com/v1", "Cache"),
        "spec: {memory: 1024, login: login, tuning: tuning, waits: false}",
    );
    world.api.create("kubectl-create", &cache);
    let _operator = cache_operator::start(&world.api, &world.namespace, Finalizer::TakenOff);
    until("the cache", || world.at(&cache, "/status/phase") == "Ready");
    world.set_spec(&cache, "waits: null");
    cache
}

fn a_computed_value_and_a_deleted_service_are_found_and_repaired(world: &World) {
    let scratch = Scratch::start(world, Finalizer::TakenOff);
    let cache = live_cache(world);
    let deployment = orders(world, "apps/v1", "Deployment");
    let service = orders(world, "v1", "Service");
    let before = world.api.get(&deployment);
    let secret = world.api.get(&orders(world, "v1", "Secret"));
    let contents = scratch.contents();
    world.set_spec(&cache, "{memory: 2048, paused: true}");
    world.api.delete(&service, "Background");

    let built = world
        .plugin
        .run(TWIN)
        .exits(0)
        .leaks_nothing()
        .says("kind: Twin")
        .says("without its pause");
    let built = built
        .says("with placeholders for its values")
        .says("a cloud would provision disks")
        .says("phase is Ready");
    world.plugin.write(
        "twin.yaml",
        &built.says("with every child that the original has").stdout,
    );
    assert_eq!((world.writes(), scratch.contents()), (Vec::new(), contents));
    let writes = scratch.plane.recorded_writes();
    let sent = json!(writes).to_string();
    let bindings = writes
        .iter()
        .filter(|event| event["objectRef"]["subresource"] == "binding");
    assert!(sent.contains("db://me:twin") && !sent.contains("PLANTED") && !sent.contains("UExBTlRF"));
    let by_scheduler: Vec<&Value> = bindings.filter(|event| event["user"]["username"] == "admin").collect();
    assert!(!by_scheduler.is_empty() && by_scheduler.iter().all(|event| event["responseStatus"]["code"] == 422));

    world.set_spec(&cache, "paused: false");
    let shown = world
        .plugin
        .run("show cache/orders --twin twin.yaml -o json")
        .exits(1)
        .leaks_nothing();
    let heap = "changed Deployment/orders spec.template.spec.containers[name=cache].env[name=HEAP].value";
    assert_eq!(shown.brief(), [heap, "missing Service/orders"]);
    // No field explains the computed value, so no cause is named and a plain fix leaves it.
    assert!(items(&shown.findings()[0]["from"]).is_empty());
    let fix = "fix cache/orders --twin twin.yaml --yes --wait 0s";
    world
        .plugin
        .run(fix)
        .exits(1)
        .leaks_nothing()
        .says("fix needs --only deployment/orders");
    assert_eq!(world.at(&deployment, HEAP), "-Xmx768m");
    world
        .plugin
        .run(&format!("{fix} --only deployment/orders"))
        .exits(0)
        .leaks_nothing();
    let mut wanted = before["spec"].clone();
    wanted["template"]["spec"]["containers"][0]["env"][0]["value"] = json!("-Xmx1536m");
    assert_eq!(
        (world.at(&deployment, "/spec"), world.api.get(&secret)),
        (wanted, secret)
    );
    assert_eq!(
        world.at(&service, "/metadata/ownerReferences/0/uid"),
        world.at(&cache, "/metadata/uid")
    );
    assert_eq!(world.managers(&service), ["cache-operator Update"]);
    world
        .plugin
        .run("show cache/orders --twin twin.yaml")
        .exits(0)
        .says("in sync  (compared with what the operator builds)");
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": format!("{}-orders", world.namespace)}});
    world.api.delete(&role, "Background");
    world
        .plugin
        .run("show cache/orders --twin twin.yaml")
        .exits(1)
        .says("-orders missing");

    let pod = yaml(
        "{apiVersion: v1, kind: Pod, metadata: {name: free, namespace: default}, spec: {containers: [{name: a, image: a}]}}",
    );
    scratch.plane.api.create("test", &pod);
    until("pods to be bound again", || {
        scratch.plane.api.get(&pod)["spec"]["nodeName"] == "node-1"
    });
}

fn another_spec_is_a_preview_and_a_further_sample(world: &World) {
    let _scratch = Scratch::start(world, Finalizer::TakenOff);
    let cache = live_cache(world);
    let changed = "{apiVersion: example.com/v1, kind: Cache, metadata: {name: orders}, spec: {memory: 4096, login: login, tuning: tuning}}";
    world.plugin.write("changed.yaml", changed);
    world.plugin.write(
        "next.yaml",
        world
            .plugin
            .run("twin -f changed.yaml --on scratch --yes")
            .exits(0)
            .stdout,
    );
    world
        .plugin
        .run("show --twin next.yaml")
        .exits(0)
        .says("preview")
        .says("Deployment orders differs in a fresh build")
        .says("+ -Xmx3072m");
    let preview = &world.plugin.run("show --twin next.yaml -o json").json()["resources"][0]["preview"];
    assert_eq!(
        (&preview["changes"][0]["proposed"], items(&preview["children"]).len()),
        (&json!(4096), 1)
    );
    world
        .plugin
        .run("fix --twin next.yaml --yes --wait 0s --only deployment/orders")
        .says("Nothing was changed");
    assert!(world.writes().is_empty());

    // One sample alone would have taught that the heap size is a constant.
    world.plugin.run("learn cache/orders").exits(0).says("-Xmx768m");
    let profile = world
        .plugin
        .run("learn cache/orders --twin next.yaml")
        .exits(0)
        .never_says("-Xmx")
        .says("kind: Service");
    world.plugin.write("cache.yaml", profile.stdout);
    world.plugin.run("show --profile cache.yaml").exits(0);

    world.set_spec(&cache, "memory: 4096");
    world
        .plugin
        .run("fix --twin next.yaml --yes --wait 0s --only deployment/orders")
        .exits(0);
    assert_eq!(world.at(&orders(world, "apps/v1", "Deployment"), HEAP), "-Xmx3072m");
}

fn what_is_unsafe_or_cannot_work_is_refused(world: &World) {
    let mut scratch = Scratch::start(world, Finalizer::TakenOff);
    let _cache = live_cache(world);
    let api = scratch.plane.api.clone();
    let contents = scratch.contents();
    let refused = |command: &str, why: &str| assert_eq!(world.plugin.run(command).exits(2).says(why).stdout, "");
    refused("twin cache/orders --on test --yes", "is the cluster being checked");
    refused("twin cache/orders --on scrath --yes", "did you mean \"scratch\"?");
    refused("twin cache/orders --on scratch", "add --yes");
    refused("twin cache/absent --on scratch --yes", "was not found");
    let site = world.site("shop", "{}");
    refused("twin site/shop --on scratch --yes", "may act outside the cluster");
    world.child(&site, &shop::workload("Deployment", 0));
    refused("twin site/shop --on scratch --yes", "lacks the CRD sites.example.com");
    let mut stricter = harness::schemaless_crd("example.com/v1", "Site");
    stricter["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = yaml("spec: {type: object}");
    api.install_crd(&stricter);
    world
        .plugin
        .run("twin site/shop --on scratch")
        .says("differs between the two clusters");
    scratch.mark(Value::Null);
    refused(
        TWIN,
        "kubectl label namespace kube-system kubectl-drift/scratch=true --context scratch",
    );
    scratch.mark(json!("true"));
    let node =
        yaml("{apiVersion: v1, kind: Node, metadata: {name: fake, labels: {vcluster.loft.sh/fake-node: 'true'}}}");
    api.create("syncer", &node);
    refused(TWIN, "is a virtual cluster");
    api.delete(&node, "Background");
    // The same cluster at another address, and with the label.
    let alias = proxy::start(&scratch.plane, |_, forward| forward());
    scratch.connect(world, &alias.url);
    refused(
        &format!("{TWIN} --context scratch --server {}", api.url),
        "is the cluster being checked",
    );
    api.create_namespace(&world.namespace);
    refused(TWIN, "that twin did not create");
    api.delete(&namespace(&world.namespace), "Background");

    // A server that takes the policy, and does not enforce it.
    let lax = proxy::start(&scratch.plane, |request, forward| {
        if request.path.contains("/binding") {
            Some(proxy::failure(404, "NotFound"))
        } else {
            forward()
        }
    });
    scratch.connect(world, &lax.url);
    assert!(scratch.plane.recorded_writes().is_empty());
    refused(TWIN, "does not refuse to start a pod");

    scratch.connect(world, &api.url);
    scratch.operator = None;
    refused(&format!("{TWIN} --timeout 2s"), "built nothing: Cache");
    assert_eq!((world.writes(), scratch.contents()), (Vec::new(), contents));
}

fn ctrl_c_and_a_kill_leave_nothing_behind(world: &World) {
    let scratch = Scratch::start(world, Finalizer::TakenOff);
    let _cache = live_cache(world);
    let contents = scratch.contents();
    let first = scratch.begin(world);
    world.plugin.run(TWIN).exits(2).says("another run is building a twin");
    Command::new("kill")
        .args(["-INT", &first.id().to_string()])
        .status()
        .unwrap();
    assert_eq!(Run::of(first).exits(2).says("interrupted").stdout, "");
    assert_eq!(scratch.contents(), contents);

    let mut second = scratch.begin(world);
    second.kill().unwrap();
    second.wait().unwrap();
    let bystander = format!(
        "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: {}-admin}}}}",
        world.namespace
    );
    let bystander = scratch.plane.api.create("installer", &yaml(&bystander));
    world.plugin.run(TWIN).exits(0).says("An earlier run did not finish");
    scratch.plane.api.delete(&bystander, "Background");
    assert_eq!(scratch.contents(), contents);
}

fn no_finalizer_runs_no_stray_pod_starts_and_no_password_travels(world: &World) {
    let scratch = Scratch::start(world, Finalizer::Forgotten);
    let cache = live_cache(world);
    world.set_spec(
        &cache,
        "{adminPassword: PLANTED-a, backup: 's3://me:PLANTED-b@host/x', env: [{name: API_TOKEN, value: PLANTED-c}]}",
    );
    let api = scratch.plane.api.clone();
    api.create_namespace("operators");
    // The operator backs each Cache up from its own namespace, and would empty the bucket of one that is deleted.
    let home = world.namespace.clone();
    let finalized = Arc::new(AtomicUsize::new(0));
    let operator = api.clone();
    let count = finalized.clone();
    let job = yaml(
        "{apiVersion: batch/v1, kind: Job, metadata: {name: backup, namespace: operators},
          spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}",
    );
    let _backups = Background::every(Duration::from_millis(50), move || {
        for cache in operator.list("example.com/v1", "Cache", &home) {
            count.fetch_add(
                usize::from(!cache["metadata"]["deletionTimestamp"].is_null()),
                Ordering::SeqCst,
            );
            operator.try_create("cache-operator", &job);
        }
    });
    world.plugin.run(TWIN).exits(0).leaks_nothing();
    assert_eq!(finalized.load(Ordering::SeqCst), 0);
    assert!(api.list("batch/v1", "Job", "operators").is_empty() && api.list("v1", "Pod", "operators").is_empty());
    assert!(!json!(scratch.plane.recorded_writes()).to_string().contains("PLANTED"));
}

fn clean_up_goes_through_failures_and_names_what_stays(world: &World) {
    let scratch = Scratch::start(world, Finalizer::Forgotten);
    let _cache = live_cache(world);
    let api = scratch.plane.api.clone();
    let deletes = AtomicUsize::new(0);
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": format!("{}-orders", world.namespace)}});
    let raced = role.clone();
    let flaky = proxy::start(&scratch.plane, move |request, forward| {
        if request.method != "DELETE" {
            return forward();
        }
        if request.path.contains("/clusterroles/") {
            api.delete(&raced, "Background");
            api.create("someone-else", &raced);
        } else if request.path.contains("/persistentvolumes/") {
            return Some(proxy::failure(403, "Forbidden"));
        }
        match deletes.fetch_add(1, Ordering::SeqCst) {
            0 => Some(proxy::failure(404, "NotFound")),
            1 => Some(proxy::failure(500, "InternalError")),
            _ => forward(),
        }
    });
    scratch.connect(world, &flaky.url);
    let run = world.plugin.run(&format!("{TWIN} --timeout 40s")).exits(2);
    run.says("could not remove all of the twin")
        .says("PersistentVolume kubectl-drift-twin-")
        .says("injected Forbidden");
    let left = scratch.contents();
    assert!(
        left.contains(&"ValidatingAdmissionPolicyBinding kubectl-drift-twin".into())
            && !left.contains(&format!("Namespace {}", world.namespace))
    );
    eventually("the other's role", || scratch.plane.api.find(&role));
}
