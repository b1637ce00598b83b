//! `--recreate`, and each way in which deleting and creating could do harm.

use harness::webhook::{Verdict, Webhook};
use harness::{until, with, yaml};
use serde_json::{Value, json};

use crate::shop;
use crate::world::{World, uids};

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        an_invalid_object_is_no_reason_to_delete,
        a_service_keeps_its_addresses_though_a_quota_is_full,
        an_address_that_another_service_holds_is_refused,
        pods_that_would_be_refused_stop_it,
        autoscaled_replicas_and_other_controllers_fields_survive,
        a_stateful_set_keeps_its_claims_and_pods,
        a_stateful_set_with_a_new_selector_gets_new_pods_on_its_old_claims,
        what_owns_a_claim_is_not_deleted,
        the_plan_lists_what_would_be_deleted_with_it,
        it_waits_for_the_deletion_and_a_later_run_finishes,
        a_refused_create_puts_the_old_object_back,
        what_the_operator_re_created_first_is_compared,
    ]
}

fn retyped_secret() -> Value {
    with(&shop::secret(), "type: example.com/phrase")
}

fn claims(world: &World) -> Vec<Value> {
    let mut claims = world.api.list("v1", "PersistentVolumeClaim", &world.namespace);
    claims.retain(|claim| claim["metadata"]["deletionTimestamp"].is_null());
    claims
}

fn an_invalid_object_is_no_reason_to_delete(world: &World) {
    world.family([&shop::service()]);
    world.want(&[&with(&shop::service(), "spec: {ports: [{port: 70000}]}")]);
    world
        .fix_in_vain("--recreate")
        .exits(1)
        .says("the server refuses")
        .says("between 1 and 65535");
}

fn a_service_keeps_its_addresses_though_a_quota_is_full(world: &World) {
    let service = with(
        &shop::service(),
        "spec: {type: LoadBalancer, externalTrafficPolicy: Local, loadBalancerClass: example.com/old}",
    );
    let (_, [old]) = world.family([&service]);
    let quota = world.api.create(
        "test",
        &world.place(yaml(
            "{apiVersion: v1, kind: ResourceQuota, metadata: {name: full}, spec: {hard: {services: 1}}}",
        )),
    );
    until("the quota to fill", || world.at(&quota, "/status/used/services") == "1");
    world.want(&[&with(&service, "spec: {loadBalancerClass: example.com/new}")]);
    world.fix_in_vain("").exits(1).says("--recreate");
    world.fix("--recreate").exits(0);
    assert_eq!(
        world.at(&old, "/spec"),
        with(&old["spec"], "loadBalancerClass: example.com/new")
    );
}

fn an_address_that_another_service_holds_is_refused(world: &World) {
    world.family([&shop::service()]);
    let other = world.another();
    let holder = other.api.create("test", &other.place(shop::service()));
    world.want(&[&with(
        &shop::service(),
        &format!("spec: {{clusterIP: {}}}", holder["spec"]["clusterIP"]),
    )]);
    world
        .fix_in_vain("--recreate")
        .exits(1)
        .says(&format!("its new address belongs to Service {}/shop", other.namespace));
}

fn pods_that_would_be_refused_stop_it(world: &World) {
    let deployment = shop::workload("Deployment", 1);
    world.family([&deployment]);
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": world.namespace}});
    world.api.patch(
        "test",
        &namespace,
        "merge",
        &yaml("metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}"),
    );
    world.want(&[&shop::relabelled(&deployment)]);
    world
        .fix_in_vain("--recreate")
        .exits(1)
        .says("its pods could not be created afterwards")
        .says("PodSecurity");
}

fn autoscaled_replicas_and_other_controllers_fields_survive(world: &World) {
    let deployment = shop::workload("Deployment", 1);
    let (_, [child]) = world.family([&deployment]);
    world
        .api
        .patch("autoscaler", &child, "merge/scale", &yaml("spec: {replicas: 2}"));
    world.api.patch(
        "injector",
        &child,
        "strategic",
        &yaml("spec: {template: {spec: {containers: [{name: proxy, image: proxy}]}}}"),
    );
    world.want(&[&shop::relabelled(&deployment)]);
    world
        .fix("--recreate")
        .exits(0)
        .says("2 pods will be removed before the new ones start: downtime");
    assert_eq!(
        (
            world.at(&child, "/spec/replicas"),
            world.at(&child, "/spec/template/spec/containers/0/name")
        ),
        (json!(2), json!("proxy"))
    );
    world.fix_in_vain("--recreate").exits(0);
}

fn a_stateful_set_keeps_its_claims_and_pods(world: &World) {
    let _kubelet = world.kubelet();
    let mut template = shop::stateful_set(2, "{whenDeleted: Delete}");
    let (_, [old]) = world.family([&template]);
    let pods = world.ready_pods(2);
    let before = claims(world);
    template["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"] = json!("2Gi");
    world.want(&[&template]);
    world
        .fix("--recreate")
        .exits(0)
        .says("2 pods will keep running")
        .says("a claim template changes no existing claim");
    assert_ne!(world.at(&old, "/metadata/uid"), old["metadata"]["uid"]);
    until("the new StatefulSet to adopt the pods", || {
        world.at(&old, "/status/readyReplicas") == 2
    });
    assert_eq!(
        (uids(&world.pods()), uids(&claims(world))),
        (uids(&pods), uids(&before))
    );
    world
        .show("")
        .exits(0)
        .says("these differ from StatefulSet shop's: data-shop-0, data-shop-1");
}

fn a_stateful_set_with_a_new_selector_gets_new_pods_on_its_old_claims(world: &World) {
    let _kubelet = world.kubelet();
    let template = shop::stateful_set(1, "{}");
    let (_, [set]) = world.family([&template]);
    let _ = world.ready_pods(1);
    let before = claims(world);
    world.want(&[&shop::relabelled(&template)]);
    world.fix("--recreate").exits(0).says("downtime");
    until("a new pod", || world.at(&set, "/status/readyReplicas") == 1);
    assert_eq!(
        (&world.pods()[0]["metadata"]["labels"]["app"], uids(&claims(world))),
        (&json!("store"), uids(&before))
    );
}

fn what_owns_a_claim_is_not_deleted(world: &World) {
    let _kubelet = world.kubelet();
    let template = shop::stateful_set(1, "{whenDeleted: Delete}");
    let (_, [_, secret]) = world.family([&template, &shop::secret()]);
    until("the claim to be owned", || {
        claims(world)
            .iter()
            .any(|claim| claim["metadata"]["ownerReferences"].is_array())
    });
    world.child(&world.child(&secret, &shop::config_map()), &shop::claim());
    world.want(&[&shop::relabelled(&template), &retyped_secret()]);
    let claim = |name: &str| {
        format!(
            "PersistentVolumeClaim {}/{name} would be deleted with it",
            world.namespace
        )
    };
    world
        .fix_in_vain("--recreate")
        .exits(1)
        .says(&claim("data-shop-0"))
        .says(&claim("shop"));
}

fn the_plan_lists_what_would_be_deleted_with_it(world: &World) {
    let (_, [secret]) = world.family([&shop::secret()]);
    world.child(&world.child(&secret, &shop::config_map()), &shop::service());
    world.want(&[&retyped_secret()]);
    world
        .fix_in_vain("--recreate --dry-run")
        .says("these are deleted with it: ConfigMap shop, Service shop");
}

fn it_waits_for_the_deletion_and_a_later_run_finishes(world: &World) {
    let (_, [secret]) = world.family([&shop::secret()]);
    world.api.patch(
        "keeper",
        &secret,
        "merge",
        &yaml("metadata: {finalizers: [example.com/keep], labels: {kept: by-keeper}}"),
    );
    world.want(&[&retyped_secret()]);
    world
        .fix("--recreate --timeout 1s")
        .exits(2)
        .says("runs its finalizers")
        .says("gave up waiting for its deletion");
    world
        .api
        .patch("keeper", &secret, "merge", &yaml("metadata: {finalizers: null}"));
    world.fix("").exits(0).says("finishes a re-create that was cut short");
    assert_eq!(
        (world.at(&secret, "/type"), world.at(&secret, "/metadata/labels/kept")),
        (json!("example.com/phrase"), json!("by-keeper"))
    );
}

fn what_the_operator_re_created_first_is_compared(world: &World) {
    let (site, _) = world.family([&shop::secret()]);
    world.want(&[&retyped_secret()]);
    let api = world.api.clone();
    let right = world.owned(&site, &retyped_secret());
    let _proxy = world.intercept(move |request, forward| {
        if request.method == "POST" && request.path.contains("/secrets") && !request.path.contains("dryRun") {
            api.try_create("operator", &right);
        }
        forward()
    });
    world.fix("--recreate").exits(0).never_says("failed");
}

fn a_refused_create_puts_the_old_object_back(world: &World) {
    let (_, [secret]) = world.family([&shop::secret()]);
    world.want(&[&retyped_secret()]);
    let _webhook = Webhook::start(&world.plane, &world.namespace, |request| {
        let is_refused = request["object"]["type"] == "example.com/phrase" && request["dryRun"] != true;
        if is_refused {
            Verdict::Deny("not today".into())
        } else {
            Verdict::Patch(Vec::new())
        }
    });
    world
        .fix("--recreate")
        .exits(2)
        .says("not today; the old object was put back");
    for field in ["/type", "/data", "/metadata/ownerReferences"] {
        assert_eq!(Some(&world.at(&secret, field)), secret.pointer(field));
    }
    assert_eq!(world.managers(&secret), ["operator Update"]);
}
