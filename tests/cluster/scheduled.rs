//! The examples in `docs/scheduled.md`, on a cluster of their own, since they look at every namespace.

use harness::{items, text, until};

use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![each_command_runs_under_the_documented_roles]
}

fn example(name: &str) -> String {
    format!("{}/docs/examples/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn each_command_runs_under_the_documented_roles(_: &World) {
    let mut world = World::alone(&[]);
    let namespace = world.namespace.clone();
    world.kubectl(&["apply", "-f", &example("site.yaml"), "-f", &example("rbac.yaml")]);
    world.api.create_namespace("drift");
    world.namespace = "drift".into();
    world.kubectl(&["apply", "-f", &example("cronjob.yaml")]);
    let job = world.api.list("batch/v1", "CronJob", "drift").remove(0);
    let mut config = world.plane.kubeconfig(&world.api.url, &namespace, None);
    config["users"][0]["user"]["token"] = world.kubectl(&["create", "token", "drift"]).trim().into();
    world.namespace = namespace;
    world.plugin.set_kubeconfig(&config);
    world.plugin.write(
        "profiles/site.yaml",
        std::fs::read(example("site-profile.yaml")).unwrap(),
    );
    let words = items(&job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"][0]["args"]);
    let show = words
        .iter()
        .map(|word| text(word).trim_start_matches('/'))
        .collect::<Vec<_>>()
        .join(" ");
    until("the role to apply", || world.plugin.run(&show).status == Some(1));
    assert_eq!(
        world.plugin.run(&show).brief(),
        [
            "missing ConfigMap/shop",
            "missing Deployment/shop",
            "missing Service/shop"
        ]
    );

    let fix = "fix sites --profile profiles --yes --wait 0s";
    world.plugin.run(fix).exits(2).says("cannot create");
    world.kubectl(&[
        "create",
        "clusterrolebinding",
        "drift-fix",
        "--clusterrole=drift-fix",
        "--serviceaccount=drift:drift",
    ]);
    until("the role to apply", || {
        world.plugin.run(&format!("{fix} --dry-run")).status == Some(1)
    });
    world.plugin.run(fix).exits(0).never_says("no Event");
    world.plugin.run(&show).exits(0);
    world.kubectl(&["scale", "deploy/shop", "--replicas=9"]);
    world.plugin.run(&format!("{show} --verify")).exits(1);
    world
        .plugin
        .run(&format!("show -A --config {}", example("config.yaml")))
        .exits(0)
        .says("for the sale");
    world.plugin.run(fix).exits(0);
    world.plugin.run("undo --yes").exits(0);
    world.plugin.run("snapshot sites").exits(0).says("kind: Deployment");
    world.plugin.run("learn sites").exits(0).says("kind: Service");
}
