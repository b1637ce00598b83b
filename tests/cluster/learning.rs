//! `learn`, `snapshot` and `--since`, with a made-up operator whose every step a test takes by hand.

use harness::plugin::Run;
use harness::{items, text, with, yaml};
use serde_json::{Value, json};

use crate::shop::{IMAGE, container_patch};
use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_learned_profile_fits_another_resource_and_repairs_it,
        what_is_unsure_is_no_finding_and_is_never_repaired,
        a_lost_key_is_seen_though_its_value_was_left_out,
        a_second_sample_settles_a_chance_match,
        a_snapshot_shows_what_the_operator_ignored_and_repairs_it,
        an_upgrade_is_listed_and_is_no_drift,
        a_withheld_value_is_never_written,
        a_snapshot_is_a_support_bundle,
    ]
}

const FIRST: &str = "{version: 1.4.2, size: 3, port: 8080, logLevel: warn, memory: 1024Mi, podLabels: {team: web},
    env: [{name: TZ, value: Europe/Oslo}], extraArgs: [--fast], owner: finance}";
const SECOND: &str =
    "{version: 2.0.0, size: 2, port: 9090, logLevel: debug, memory: 3Gi, podLabels: {tier: gold, zone: b},
    env: [{name: LANG, value: nb}, {name: A, value: b}], extraArgs: [], owner: sales}";

/// What the operator makes: a Deployment, a Service, a ConfigMap and a Secret.
fn children(site: &Value) -> [Value; 4] {
    let name = text(&site["metadata"]["name"]);
    let spec = &site["spec"];
    let memory = text(&spec["memory"]);
    let labels = with(&spec["podLabels"], &format!("app: {name}"));
    let heap = memory.trim_end_matches(char::is_alphabetic).parse::<u64>().unwrap() * 786_432;
    let env = yaml(&format!(
        "[{{name: PORT, value: '{}'}}, {{name: HEAP, value: '{heap}'}}, {{name: DB_PASSWORD, value: PLANTED-{name}}}]",
        spec["port"]
    ));
    let container = json!({
        "name": "app", "image": format!("example.com/shop:{}", text(&spec["version"])),
        "args": ([&[json!(format!("--log-level={}", text(&spec["logLevel"]))), json!("--serve")], items(&spec["extraArgs"])].concat()),
        "env": ([items(&env), items(&spec["env"])].concat()), "resources": {"limits": {"memory": memory}},
        "readinessProbe": {"tcpSocket": {"port": spec["port"]}, "timeoutSeconds": 3},
    });
    let template = json!({"metadata": {"labels": labels, "annotations": {"checksum/spec": harness::install::sha256(spec.to_string().as_bytes())}}, "spec": {"containers": [container]}});
    [
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": {"replicas": spec["size"], "selector": {"matchLabels": {"app": name}}, "template": template}}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": format!("{name}-web")}, "spec": {"selector": {"app": name}, "ports": [{"name": "http", "port": spec["port"]}]}}),
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("{name}-conf")}, "data": {"home": "${HOME}", "dsn": format!("db/PLANTED-generated-{name}")}}),
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"phrase": format!("PLANTED-generated-{name}")}}),
    ]
}

fn deploy(world: &World, name: &str, spec: &str) -> (Value, [Value; 4]) {
    let site = world.site(name, spec);
    let made = children(&site).map(|child| world.child(&site, &child));
    (site, made)
}

fn run(world: &World, arguments: &str) -> Run {
    world.plugin.run(arguments).leaks_nothing()
}

fn save(world: &World, arguments: &str, file: &str) -> String {
    let output = run(world, arguments).exits(0).stdout;
    world.plugin.write(file, &output);
    output
}

const CHANGE: &str = "{version: 2.1.0, size: 1, logLevel: error, podLabels: {new: label}, env: [{name: TZ, value: UTC}, {name: B, value: c}]}";

/// Compares with what the operator would make now, but for the checksum that only it can compute.
fn assert_followed(world: &World, site: &Value, made: &[Value; 4]) {
    let twin = world.place(with(&children(&world.api.get(site))[0], "metadata: {name: twin}"));
    let twin = world
        .api
        .send(
            "POST",
            &format!("{}?dryRun=All", world.api.collection_of(&twin)),
            "application/json",
            &twin,
        )
        .ok();
    for pointer in [
        "/spec/replicas",
        IMAGE,
        "/spec/template/metadata/labels",
        "/spec/template/spec/containers/0/args",
    ] {
        assert_eq!(&world.at(&made[0], pointer), twin.pointer(pointer).unwrap());
    }
    let pointer = "/spec/template/spec/containers/0/env";
    let env = world.at(&made[0], "/spec/template/spec/containers/0/env");
    assert!(
        items(twin.pointer(pointer).unwrap())
            .iter()
            .all(|variable| items(&env).contains(variable)),
        "{env}"
    );
    assert_eq!(world.at(&made[1], "/spec/ports"), made[1]["spec"]["ports"]);
    assert_eq!(
        world.at(&made[1], "/metadata/ownerReferences"),
        made[1]["metadata"]["ownerReferences"]
    );
}

fn a_learned_profile_fits_another_resource_and_repairs_it(world: &World) {
    deploy(world, "shop", FIRST);
    let profile = save(world, "learn site/shop", "site.yaml");
    assert!(
        profile.contains("untied: {spec.owner") && profile.contains("timeoutSeconds: 3"),
        "{profile}"
    );
    let (site, made) = deploy(world, "till", SECOND);
    run(world, "show --profile site.yaml").exits(0).says("2 in sync");
    world.set_spec(&site, CHANGE);
    world.api.delete(&made[1], "Background");
    run(world, "show --profile site.yaml")
        .exits(1)
        .says("from spec.version")
        .says("from spec.size")
        .says("Service till-web missing");
    // The profile cannot tell whether this Site's other owner is why the Service is gone.
    run(world, "fix --profile site.yaml --yes --wait 0s")
        .exits(1)
        .says("it needs --only service/till-web");
    run(world, "fix --profile site.yaml --yes --wait 0s --only service/till-web").exits(0);
    assert_followed(world, &site, &made);
}

fn what_is_unsure_is_no_finding_and_is_never_repaired(world: &World) {
    let (site, made) = deploy(world, "shop", FIRST);
    save(world, "learn site/shop", "site.yaml");
    world.set_spec(&site, "{memory: 2Gi, extraArgs: [--fast, --loose]}");
    let followed = children(&world.api.get(&site));
    world
        .api
        .patch("operator", &made[0], "merge", &json!({"spec": followed[0]["spec"]}));
    run(world, "show --profile site.yaml").exits(0);
    world.edit(&made[0], &container_patch("env: [{name: HEAP, value: '1'}]"));
    world.api.delete(&made[3], "Background");
    let found = run(world, "show --profile site.yaml -o json").brief();
    assert_eq!(
        found,
        [
            "edited Deployment/shop spec.template.spec.containers[name=app].env[name=HEAP].value",
            "missing Secret/shop"
        ]
    );
    world.plugin.run("fix --profile site.yaml --yes --wait 0s").exits(1);
    assert!(world.writes().is_empty());
}

fn a_lost_key_is_seen_though_its_value_was_left_out(world: &World) {
    let (_, made) = deploy(world, "shop", FIRST);
    let profile = save(world, "learn site/shop", "site.yaml");
    run(world, "show --profile site.yaml").exits(0).says("1 in sync");
    world.edit(&made[2], "data: {dsn: null}");
    world.edit(&made[3], "data: {phrase: null}");
    let shown = run(world, "show --profile site.yaml").exits(0).never_says("in sync");
    shown
        .says("data.dsn")
        .says("data.phrase")
        .says("it was there when the profile was learned");
    for only in [
        "",
        "--only ConfigMap/shop-conf:data.dsn",
        "--only Secret/shop:data.phrase",
    ] {
        run(world, &format!("fix --profile site.yaml --yes --wait 0s {only}"));
    }
    assert!(world.writes().is_empty());

    // Once a person vouches for the profile they are findings, and a repair beside them writes no placeholder.
    world
        .plugin
        .write("site.yaml", profile.replace("learnedFrom:", "# learnedFrom:"));
    world.edit(&made[2], "data: {home: null}");
    let found = run(world, "show --profile site.yaml -o json").exits(1).brief();
    assert_eq!(
        found,
        [
            "changed ConfigMap/shop-conf data.dsn",
            "changed ConfigMap/shop-conf data.home",
            "changed Secret/shop data.phrase"
        ]
    );
    run(world, "fix --profile site.yaml --yes --wait 0s").exits(1);
    assert_eq!(
        (world.at(&made[2], "/data"), world.at(&made[3], "/data")),
        (json!({"home": "${HOME}"}), Value::Null)
    );
}

fn a_second_sample_settles_a_chance_match(world: &World) {
    for (name, flavour, other) in [("shop", "sweet", "sweet"), ("till", "sour", "sweet")] {
        let site = world.site(name, &format!("{{flavour: {flavour}, other: {other}}}"));
        world.child(
            &site,
            &yaml(&format!(
                "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{x: {flavour}}}}}"
            )),
        );
    }
    run(world, "learn site/shop").says("not x: it may come from spec.");
    run(world, "learn sites").says("x: \"${spec.?flavour}\"");
}

fn a_snapshot_shows_what_the_operator_ignored_and_repairs_it(world: &World) {
    let (site, made) = deploy(world, "shop", FIRST);
    save(world, "snapshot", "good.yaml");
    run(world, "show --since good.yaml").exits(0).says("in sync");
    world.set_spec(&site, "owner: sales");
    run(world, "show --since good.yaml")
        .exits(0)
        .says("spec.owner - finance + sales ignored: reaches no child");
    run(world, "show --since good.yaml --ignore Site:spec.owner")
        .exits(0)
        .says("only ignored fields have changed");
    world.set_spec(&site, CHANGE);
    world.api.delete(&made[1], "Background");
    let report = run(world, "show --since good.yaml -o json").exits(1).json();
    let version = items(&report["resources"][0]["changes"])
        .iter()
        .find(|change| change["path"] == "spec.version");
    assert_eq!(
        version.unwrap(),
        &json!({"path": "spec.version", "before": "1.4.2", "after": "2.1.0", "effect": "not-followed"})
    );
    run(world, "fix --since good.yaml --yes --wait 0s").exits(0);
    assert_followed(world, &site, &made);
}

fn an_upgrade_is_listed_and_is_no_drift(world: &World) {
    let (site, made) = deploy(world, "shop", FIRST);
    save(world, "snapshot", "good.yaml");
    let upgrade =
        container_patch("image: 'mirror.example.com/shop:1.4.2', env: [{name: NEW, value: '1'}], args: [--other]");
    world.api.patch("operator", &made[0], "strategic", &yaml(&upgrade));
    world.child(&site, &crate::shop::config_map());
    run(world, "fix --since good.yaml --yes --wait 0s")
        .exits(0)
        .says("env[name=NEW] the operator has changed it since the snapshot")
        .says("ConfigMap shop made since the snapshot");
    assert!(world.writes().is_empty());
    world.edit(&made[2], "data: {home: null}");
    assert_eq!(
        run(world, "show --since good.yaml -o json").brief(),
        ["changed ConfigMap/shop-conf data.home"]
    );
}

fn a_withheld_value_is_never_written(world: &World) {
    let (_, made) = deploy(world, "shop", FIRST);
    save(world, "snapshot", "good.yaml");
    world.edit(&made[3], "stringData: {phrase: PLANTED-by-hand}");
    world.edit(
        &made[0],
        &container_patch("env: [{name: DB_PASSWORD, value: PLANTED-by-hand}]"),
    );
    let found = run(world, "show --since good.yaml -o json").brief();
    assert_eq!(
        found,
        [
            "edited Deployment/shop spec.template.spec.containers[name=app].env[name=DB_PASSWORD].value",
            "edited Secret/shop data.phrase"
        ]
    );
    world.api.delete(&made[2], "Background");
    world.api.delete(&made[3], "Background");
    run(world, "fix --since good.yaml --yes --wait 0s")
        .exits(1)
        .says("the snapshot lacks some of its values");
    assert!(world.writes().is_empty());
}

fn a_snapshot_is_a_support_bundle(world: &World) {
    let (site, made) = deploy(world, "shop", FIRST);
    let profile = save(world, "learn site/shop", "site.yaml");
    save(world, "snapshot", "good.yaml");
    assert_eq!(run(world, "learn site/shop --from good.yaml").exits(0).stdout, profile);
    world.set_spec(&site, "version: 2.0.0");
    world.api.delete(&made[1], "Background");
    save(world, "snapshot -o json", "bad.json");
    let live = run(world, "show --profile site.yaml -o json").exits(1).brief();
    assert!(live.contains(&"missing Service/shop-web".into()));
    assert_eq!(
        run(world, "show --profile site.yaml --from bad.json -o json").brief(),
        live
    );
    assert_eq!(
        run(world, "show --since good.yaml --from bad.json -o json").brief(),
        live
    );
}
