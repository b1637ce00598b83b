//! The config file, and `accept`.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use harness::plugin::{Plugin, Run};
use harness::{items, text, yaml};
use serde_json::Value;

use crate::{HEAD, plugin};

const CONFIG: &str = "apiVersion: kubectl-drift/v1\nkind: Config\n";
const USUAL_PLACE: &str = ".config/kubectl-drift/config.yaml";

const PROFILE: &str = "children:
- template: {apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {colour: red, size: small, text: a}}
- template: {apiVersion: v1, kind: ConfigMap, metadata: {name: gone}}
- template: {apiVersion: v1, kind: Secret, metadata: {name: shop}, stringData: {key: first}}
";

const OBJECTS: &str = "---
{apiVersion: example.com/v1, kind: Site, metadata: {name: shop, namespace: web}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
  namespace: web
  labels: {example.com/cost: '7'}
  managedFields:
  - {manager: operator, operation: Update, fieldsV1: {'f:data': {'f:text': {}}}}
  - {manager: team-portal, operation: Update, time: '2026-01-02T03:04:05Z', fieldsV1: {'f:metadata': {'f:labels': {'f:example.com/cost': {}}}}}
data: {colour: blue, text: b}
---
{apiVersion: v1, kind: Secret, metadata: {name: shop, namespace: web, uid: u, resourceVersion: '7'}, data: {key: UExBTlRFRA==}}
";

fn drifted() -> Plugin {
    let plugin = plugin();
    plugin.write("team/site.yaml", format!("{HEAD}{PROFILE}"));
    plugin.write("saved.yaml", OBJECTS);
    plugin
}

fn show(plugin: &Plugin, flags: &str) -> Run {
    plugin.run(&format!("show --from saved.yaml {flags}"))
}

fn read(plugin: &Plugin, file: &str) -> String {
    std::fs::read_to_string(plugin.home.path().join(file)).unwrap()
}

#[test]
fn a_version_1_config_opens_whole() {
    let plugin = drifted();
    plugin.write("team/drift.yaml", include_str!("samples/config-v1.yaml"));
    let report = show(&plugin, "--config team/drift.yaml -o json").exits(0).json();
    let mut reasons: Vec<&str> = items(&report["resources"][0]["ignored"])
        .iter()
        .map(|entry| text(&entry["reason"]))
        .collect();
    reasons.sort();
    assert_eq!(
        reasons,
        [
            "by absence",
            "by hash",
            "by type",
            "by value (until 2099-01-31)",
            "by version",
            "by wildcard"
        ]
    );
    assert_eq!(
        (&report["config"], &report["unusedRules"]),
        (&"team/drift.yaml".into(), &Value::Null)
    );
}

#[test]
fn the_flag_beats_the_variable_which_beats_the_usual_place_and_the_working_folder_is_never_read() {
    let plugin = drifted();
    for file in ["config.yaml", "kubectl-drift.yaml", "flag.yaml", "variable.yaml"] {
        plugin.write(file, CONFIG);
    }
    show(&plugin, "").never_says("Config:");
    plugin.write(USUAL_PLACE, CONFIG);
    show(&plugin, "").says(USUAL_PLACE);
    let with_variable = |flags: &str| {
        Run::of(
            plugin
                .command(&format!("show --from saved.yaml {flags}"))
                .env("KUBECTL_DRIFT_CONFIG", "variable.yaml")
                .spawn()
                .unwrap(),
        )
    };
    with_variable("").says("Config: variable.yaml");
    with_variable("--config flag.yaml").says("Config: flag.yaml");
    show(&plugin, "--config nowhere.yaml")
        .exits(2)
        .says("cannot read nowhere.yaml");
}

#[test]
fn flags_win_over_the_file() {
    let plugin = drifted();
    plugin.write("saved.yaml", OBJECTS.replace("example.com/cost", "cost"));
    let rules = "ignore: [{path: data}, {name: gone}]";
    plugin.write(
        USUAL_PLACE,
        format!("{CONFIG}profiles: [../../team]\npeople: [team-*]\nfailOn: major\n{rules}"),
    );
    assert_eq!(
        show(&plugin, "-o json").exits(0).findings()[0]["lastWrite"],
        "2026-01-02T03:04:05Z"
    );
    show(&plugin, "--fail-on minor").exits(1);
    plugin.run("profile list").says("team/site.yaml");
    plugin.write("mine.yaml", HEAD);
    assert_eq!(
        show(&plugin, "--profile mine.yaml -o json").json()["resources"][0]["basis"],
        "nothing"
    );

    plugin.write(USUAL_PLACE, format!("{CONFIG}excludeNamespaces: [w*]"));
    show(&plugin, "-A")
        .says("No custom resources")
        .says("which leaves out the namespaces w*");
    show(&plugin, "-n web").says("1 resource");
}

#[test]
fn each_mistake_is_told_with_its_line_and_the_schema_refuses_it_too() {
    let mut schemas = boon::Schemas::new();
    let mut compiler = boon::Compiler::new();
    let schema: Value = serde_json::from_str(include_str!("../../docs/config.schema.json")).unwrap();
    compiler.add_resource("config.json", schema.clone()).unwrap();
    let index = compiler.compile("config.json", &mut schemas).unwrap();
    for good in [
        include_str!("samples/config-v1.yaml"),
        include_str!("samples/config-v1-pinned.yaml"),
        include_str!("../../docs/examples/config.yaml"),
    ] {
        schemas.validate(&yaml(good), index).unwrap();
    }
    let error_for = |keys: &str| {
        let plugin = plugin();
        plugin.write("c.yaml", format!("{CONFIG}{keys}"));
        plugin.run("profile list --config c.yaml").exits(2)
    };
    for (keys, message) in [
        (
            "failon: major",
            "c.yaml:3: unknown key \"failon\" in the config; did you mean \"failOn\"?",
        ),
        ("failOn: high", "c.yaml:3: failOn: unknown value \"high\""),
        ("ignore:\n- {kind: []}", "c.yaml:4: kind must list at least one"),
        ("people: me", "c.yaml:3: people must be a list"),
        ("ignore:\n- kind: Service\n  name:", "c.yaml:5: name"),
        ("ignore:\n- {kind: Service, path: ''}", "c.yaml:4: path"),
        ("ignore:\n- {path: a, value: }", "c.yaml:4: value"),
        (
            "ignore:\n- {reason: all}",
            "c.yaml:4: an ignore rule with no kind needs path",
        ),
        (
            "ignore:\n- path: a\n  until: soon",
            "c.yaml:5: until: \"soon\" is not a date",
        ),
    ] {
        error_for(keys).says(message);
        assert!(
            schemas.validate(&yaml(&format!("{CONFIG}{keys}")), index).is_err(),
            "{keys}"
        );
    }
    error_for("profiles:\n- nowhere").says("c.yaml:4: profiles: there is no");
    for (pointer, keys) in [("", "zzzzzz: 1"), ("/definitions/rule", "ignore: [{zzzzzz: 1}]")] {
        error_for(keys).expects_keys_of(schema.pointer(pointer).unwrap());
    }
}

#[test]
fn what_was_accepted_is_drift_again_with_another_value() {
    let plugin = drifted();
    let before = format!("# ours\n{CONFIG}profiles: [../../team] # shared\n");
    plugin.write(USUAL_PLACE, &before);
    let accept = |flags: &str| plugin.run(&format!("accept --from saved.yaml {flags}")).leaks_nothing();
    accept("").exits(2).says("add --yes");
    accept("--yes --only cm/other").exits(2).says("names no finding");
    accept("--yes --until 2020-01-01").exits(2).says("has passed");
    assert_eq!(read(&plugin, USUAL_PLACE), before);

    accept("--yes --only cm/shop:data.colour --reason ${x} --until 2099-01-31")
        .exits(0)
        .says("Added 1 rule.");
    assert_eq!(show(&plugin, "-o json").exits(1).findings().len(), 4);
    accept("--yes").exits(0).says("Added 4 rules.");
    accept("--yes").exits(0).says("nothing to accept");
    show(&plugin, "")
        .exits(0)
        .says("${x} (until 2099-01-31)")
        .never_says("matches nothing");
    let after = read(&plugin, USUAL_PLACE);
    assert!(
        after.starts_with(&before) && !after.contains("UExBTlRF") && !after.contains("blue"),
        "{after}"
    );
    assert!(after.contains("path: data.key, version: u/7,"), "{after}");

    plugin.write(
        "saved.yaml",
        OBJECTS
            .replace("blue", "green")
            .replace("'7'}, data", "'8'}, data")
            .replace("text: b", "text: b, size: big"),
    );
    assert_eq!(
        show(&plugin, "-o json").exits(1).brief(),
        [
            "changed ConfigMap/shop data.colour",
            "changed ConfigMap/shop data.size",
            "changed Secret/shop data.key"
        ]
    );
    show(&plugin, "").says("3 rules there match nothing, on lines 6, 7, 10");
}

#[test]
fn what_was_accepted_is_drift_again_against_another_desired_value() {
    let plugin = drifted();
    plugin.run("accept --from saved.yaml --profile team --yes").exits(0);
    show(&plugin, "--profile team").exits(0);
    plugin.write("team/site.yaml", format!("{HEAD}{}", PROFILE.replace("red", "green")));
    assert_eq!(
        show(&plugin, "--profile team -o json").exits(1).brief(),
        ["changed ConfigMap/shop data.colour"]
    );
}

#[test]
fn what_was_accepted_holds_under_another_source_until_the_spec_changes() {
    let saved = |generation: u32| {
        let owner = "[{apiVersion: example.com/v1, kind: Site, name: shop, uid: s, controller: true}]";
        let writers = "[{manager: operator, operation: Update, fieldsV1: {'f:metadata': {'f:ownerReferences': {'k:{\"uid\":\"s\"}': {}}}}},
            {manager: kubectl-edit, operation: Update, fieldsV1: {'f:data': {'f:colour': {}}}}]";
        format!(
            "{{apiVersion: example.com/v1, kind: Site, metadata: {{name: shop, namespace: web, uid: s, generation: {generation}}}}}\n---\n\
             {{apiVersion: v1, kind: ConfigMap, data: {{colour: blue}},
               metadata: {{name: shop, namespace: web, ownerReferences: {owner}, managedFields: {writers}}}}}"
        )
    };
    for (first, then) in [("", "--profile site.yaml"), ("--profile site.yaml", "")] {
        let plugin = plugin();
        let child = "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {colour: red}}";
        plugin.write("site.yaml", format!("{HEAD}children: [{{template: {child}}}]"));
        plugin.write("saved.yaml", saved(1));
        plugin
            .run(&format!("accept --from saved.yaml --yes {first}"))
            .exits(0)
            .says("Added 1 rule.");
        show(&plugin, then).exits(0);
        plugin.write("saved.yaml", saved(2));
        show(&plugin, then).exits(1);
        show(&plugin, first).exits(i32::from(first.is_empty()));
    }
}

#[test]
fn a_config_whose_rules_pin_the_desired_value_opens_whole() {
    let plugin = drifted();
    plugin.write("team/drift.yaml", include_str!("samples/config-v1-pinned.yaml"));
    let shown = show(&plugin, "--config team/drift.yaml -o json").exits(1);
    assert_eq!(shown.brief(), ["changed ConfigMap/shop data.text"]);
}

#[cfg(unix)]
#[test]
fn a_config_that_is_a_dangling_link_is_an_error() {
    let plugin = drifted();
    plugin.write(".config/kubectl-drift/other", "");
    std::os::unix::fs::symlink("nowhere", plugin.home.path().join(USUAL_PLACE)).unwrap();
    show(&plugin, "").exits(2).says("config.yaml");
}

#[test]
fn accept_starts_a_file_and_leaves_a_broken_one_alone() {
    let plugin = drifted();
    let accept = "accept --from saved.yaml --profile team --yes --config new/drift.yaml";
    plugin.run(accept).exits(0);
    show(&plugin, "--profile team --config new/drift.yaml").exits(0);
    plugin.write("new/drift.yaml", "ignore: [");
    plugin.run(accept).exits(2).says("new/drift.yaml:1");
    assert_eq!(read(&plugin, "new/drift.yaml"), "ignore: [");
}

#[test]
fn accepting_a_finding_brings_no_suspicion_in_its_place() {
    let plugin = plugin();
    plugin.write("saved.yaml", include_str!("../../docs/examples/queue-now.yaml"));
    plugin
        .run("accept --from saved.yaml --yes")
        .exits(0)
        .says("spec.selector");
    show(&plugin, "--fail-on suspected").exits(0);
}

#[test]
fn accept_adds_to_a_file_whose_lines_end_in_carriage_returns() {
    let plugin = drifted();
    let old = format!("{CONFIG}# ours\nignore:\n").replace('\n', "\r");
    plugin.write(USUAL_PLACE, &old);
    plugin.run("accept --from saved.yaml --profile team --yes").exits(0);
    let new = read(&plugin, USUAL_PLACE);
    assert!(new.starts_with(&old) && !new.contains('\n'), "{new:?}");
    show(&plugin, "--profile team").exits(0);
}

#[test]
fn accept_keeps_the_owner_the_group_and_the_mode_of_the_file() {
    let plugin = drifted();
    plugin.write(USUAL_PLACE, CONFIG);
    let path = plugin.home.path().join(USUAL_PLACE);
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    // Only root can give a file away.
    if path.metadata().unwrap().uid() == 0 {
        std::os::unix::fs::chown(&path, Some(4321), Some(8765)).unwrap();
    }
    let rights = || path.metadata().map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
    let before = rights();
    plugin
        .run("accept --from saved.yaml --profile team --yes")
        .exits(0)
        .says("Added");
    assert_eq!(rights(), before);
}
