//! Opt-in: counts the instructions, with Valgrind, and the memory of the release build that `DRIFT_TEST_PROGRAM` names.
//! At four and ten times the size, neither may grow much faster than the work.

use std::process::{Command, Stdio};

use harness::plugin::{Plugin, Run, peak_memory, spawn_measured};
use harness::{owned, with, yaml};
use serde_json::{Value, json};

fn plugin() -> Plugin {
    Plugin::new(&std::env::var("DRIFT_TEST_PROGRAM").expect("DRIFT_TEST_PROGRAM must name a release build"))
}

fn instructions(plugin: &Plugin, arguments: &str) -> u64 {
    let inner = plugin.command(arguments);
    let mut command = Command::new("valgrind");
    command.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=counts"]);
    command
        .arg(inner.get_program())
        .args(inner.get_args())
        .current_dir(plugin.home.path());
    command
        .env("HOME", plugin.home.path())
        .env_remove("XDG_CONFIG_HOME")
        .env_remove("KUBECTL_DRIFT_CONFIG");
    Run::of(
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .expect("valgrind is installed"),
    )
    .exits(0);
    let counts = std::fs::read_to_string(plugin.home.path().join("counts")).unwrap();
    counts
        .lines()
        .find_map(|line| line.strip_prefix("summary: ")?.trim().parse().ok())
        .unwrap()
}

/// Sorting adds a little, so a fifth more than the size is allowed.
fn assert_linear(least: usize, objects: impl Fn(usize) -> Vec<Value>, commands: &[&str]) {
    let write = |plugin: &Plugin, size| plugin.write("saved.json", list(objects(size)).to_string());
    assert_linear_in_files(least, write, commands);
}

/// `write` makes `saved.json`, and any other file that the commands name, for one size.
fn assert_linear_in_files(least: usize, write: impl Fn(&Plugin, usize), commands: &[&str]) {
    let plugin = plugin();
    let costs = [1, 4, 10].map(|times| {
        write(&plugin, times * least);
        commands
            .iter()
            .map(|command| instructions(&plugin, &format!("{command} --from saved.json")))
            .collect::<Vec<_>>()
    });
    for (index, command) in commands.iter().enumerate() {
        let [four, ten] = [1, 2].map(|size| costs[size][index] as f64 / costs[0][index] as f64);
        println!("{command}: {four:.1} and {ten:.1} times the instructions");
        assert!(
            four <= 4.8 && ten <= 12.0,
            "{command}: {four:.1} and {ten:.1} times the instructions"
        );
    }
}

fn list(items: Vec<Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

/// A name that no rule takes for a number or a hash.
fn word(number: usize) -> String {
    format!("{number:05}")
        .bytes()
        .map(|digit| char::from(b"aeioulmnrt"[usize::from(digit - b'0')]))
        .collect::<String>()
        + "a"
}

fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> Value {
    let fields = json!({"f:metadata": {"f:ownerReferences": {}}, "f:spec": {"f:replicas": {}, "f:template": {}}, "f:data": {"f:host": {}}});
    let writer =
        json!({"manager": "operator", "operation": "Update", "time": "2026-01-01T00:00:00Z", "fieldsV1": fields});
    let metadata = json!({"name": name, "namespace": "shop", "uid": format!("{kind}-{name}"), "generation": 1, "labels": {"app": name}, "managedFields": [writer]});
    with(
        &json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}),
        rest,
    )
}

fn workload(kind: &str, name: &str) -> Value {
    let template =
        format!("{{metadata: {{labels: {{app: {name}}}}}, spec: {{containers: [{{name: main, image: 'shop:1'}}]}}}}");
    object(
        "apps/v1",
        kind,
        name,
        &format!("spec: {{replicas: 1, selector: {{matchLabels: {{app: {name}}}}}, template: {template}}}"),
    )
}

fn databases(count: usize) -> Vec<Value> {
    let claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let family = |name: String| {
        let resource = object(
            "example.com/v1",
            "Site",
            &name,
            "spec: {image: 'shop:1', storage: {size: 1Gi}}",
        );
        let mut set = owned(&resource, &workload("StatefulSet", &name));
        set["spec"]["volumeClaimTemplates"] = json!([with(&yaml(claim), "metadata: {name: data}")]);
        let claims =
            (0..3).map(|ordinal| object("v1", "PersistentVolumeClaim", &format!("data-{name}-{ordinal}"), claim));
        claims.chain([resource, set]).collect::<Vec<_>>()
    };
    (0..count).map(word).flat_map(family).collect()
}

/// One resource, whose spec lists its tenants, with four children for each.
fn tenants(count: usize) -> Vec<Value> {
    let mut site = object("example.com/v1", "Site", "shop", "spec: {image: 'shop:1'}");
    site["spec"]["tenants"] = (0..count)
        .map(word)
        .map(|name| json!({"name": name, "host": format!("{name}.example.com")}))
        .collect();
    let mut objects = Vec::new();
    for tenant in (0..count).map(word) {
        let name = format!("shop-{tenant}");
        objects.extend(
            [
                workload("Deployment", &name),
                object(
                    "v1",
                    "Service",
                    &name,
                    &format!("spec: {{selector: {{app: {name}}}, ports: [{{port: 80}}]}}"),
                ),
                object(
                    "v1",
                    "ConfigMap",
                    &name,
                    &format!("data: {{host: {tenant}.example.com}}"),
                ),
                object(
                    "v1",
                    "Secret",
                    &name,
                    &format!("stringData: {{key: secret-of-{tenant}}}"),
                ),
            ]
            .map(|child| owned(&site, &child)),
        );
    }
    [objects, vec![site]].concat()
}

#[test]
fn resources_with_claims_in_one_namespace() {
    assert_linear(60, databases, &["show --since saved.json"]);
}

#[test]
fn one_resource_with_many_children() {
    assert_linear(
        40,
        tenants,
        &["show", "show --since saved.json", "snapshot", "learn sites"],
    );
}

/// A resource whose spec has been changed, and one Deployment that mounts a ConfigMap with these lines.
fn edited_site(spec: Value, lines: String) -> Vec<Value> {
    let mut site = object("example.com/v1", "Site", "shop", "spec: {}");
    site["metadata"]["generation"] = 3.into();
    site["spec"] = spec;
    let mut deployment = workload("Deployment", "shop");
    deployment["spec"]["template"]["spec"]["volumes"] = yaml("[{name: config, configMap: {name: shop}}]");
    let mut map = object("v1", "ConfigMap", "shop", "data: {}");
    map["data"]["shop.conf"] = lines.into();
    vec![owned(&site, &deployment), owned(&site, &map), site]
}

#[test]
fn a_spec_of_alert_rules() {
    let rule = |name: String| json!({"alert": name, "expr": "up == 0", "labels": {"team": name}, "annotations": {"summary": name}});
    let objects = |count| {
        edited_site(
            json!({"rules": (0..count).map(word).map(rule).collect::<Value>()}),
            String::new(),
        )
    };
    assert_linear(300, objects, &["show"]);
}

#[test]
fn a_spec_of_settings() {
    let objects = |count| {
        let settings: Value = (0..count)
            .map(|number| (format!("cache.{}", word(number)), number + 2))
            .collect();
        edited_site(
            json!({"config": settings}),
            (0..count).map(|number| format!("cache.{}=1\n", word(number))).collect(),
        )
    };
    assert_linear(300, objects, &["show"]);
}

/// Each component has its own section in the spec, with an image, and its own Deployment.
fn components(count: usize) -> Vec<Value> {
    let section = yaml("{image: 'shop:1', replicas: 1, nodeSelector: {disk: fast}}");
    let spec = (0..count).map(|number| (word(number), section.clone())).collect();
    let mut objects = edited_site(spec, String::new());
    let site = objects[2].clone();
    objects.extend((0..count).map(|number| owned(&site, &workload("Deployment", &format!("shop-{}", word(number))))));
    objects
}

#[test]
fn a_spec_of_components() {
    assert_linear(40, components, &["show", "show --twin saved.json"]);
}

#[test]
fn a_spec_of_images_for_the_containers_of_one_pod() {
    let objects = |count| {
        let names = || (0..count).map(word);
        let spec = names().map(|name| (name.clone(), json!({"image": format!("{name}:1")})));
        let mut objects = edited_site(spec.collect(), String::new());
        let containers = names().map(|name| json!({"name": name, "image": format!("{name}:1")}));
        objects[0]["spec"]["template"]["spec"]["containers"] = containers.collect();
        objects
    };
    assert_linear(100, objects, &["show"]);
}

#[test]
fn bare_pods_whose_names_differ_from_the_twins() {
    let objects = |count, build: &str| {
        let mut objects = edited_site(yaml("{image: 'shop:1'}"), String::new());
        let site = objects[2].clone();
        for number in 0..count {
            let pod = object(
                "v1",
                "Pod",
                &format!("shop-{build}{number:04}"),
                "{metadata: {generateName: shop-, labels: {app: shop}}, spec: {containers: [{name: main, image: 'shop:1'}]}}",
            );
            objects.push(owned(&site, &pod));
        }
        list(objects).to_string()
    };
    let write = |plugin: &Plugin, count| {
        plugin.write("saved.json", objects(count, "x"));
        plugin.write("twin.json", objects(count, "z"));
    };
    assert_linear_in_files(50, write, &["show --twin twin.json"]);
}

#[test]
fn one_resource_with_many_bare_pods() {
    let objects = |count| {
        let mut objects = edited_site(yaml("{image: 'shop:1', nodeSelector: {disk: fast}}"), String::new());
        let site = objects[2].clone();
        let pod = |number| {
            object(
                "v1",
                "Pod",
                &format!("shop-{number}"),
                "spec: {containers: [{name: main, image: 'shop:1'}]}",
            )
        };
        objects.extend((0..count).map(|number| owned(&site, &pod(number))));
        objects
    };
    assert_linear(100, objects, &["show", "show --twin saved.json"]);
}

#[test]
fn many_resources_with_twins() {
    assert_linear(60, databases, &["show --twin saved.json"]);
}

#[test]
fn a_large_file_takes_under_six_times_its_size() {
    let plugin = plugin();
    let objects = list(databases(10_000));
    let texts = [
        ("saved.json", objects.to_string()),
        ("saved.yaml", serde_saphyr::to_string(&objects).unwrap()),
    ];
    for (file, text) in texts {
        plugin.write(file, &text);
        let (status, peak) = peak_memory(spawn_measured(&plugin.command(&format!("show --from {file}"))));
        let times = peak as f64 / text.len() as f64;
        println!("{file}: {} MiB, and {times:.1} times that in memory", text.len() >> 20);
        assert!(
            status == Some(0) && times < 6.0,
            "{file}: {status:?}, {times:.1} times its size"
        );
    }
}
