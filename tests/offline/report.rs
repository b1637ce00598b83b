//! What the report looks like.

use harness::plugin::Run;
use harness::yaml;

use crate::{EXAMPLE, plugin, show};

fn example(flags: &str) -> Run {
    plugin().run_with_input(&format!("show --from - {flags}"), EXAMPLE.as_bytes())
}

#[test]
fn json_and_yaml_hold_the_same_report() {
    let mut json = example("-o json").exits(1).json();
    let mut from_yaml = yaml(&example("-o yaml").exits(1).stdout);
    assert!(json["time"].take().is_string() && from_yaml["time"].take().is_string());
    assert_eq!(json, from_yaml);
    insta::assert_snapshot!(format!("{json:#}"));
}

#[test]
fn the_diff_is_live_against_what_a_repair_leaves() {
    insta::assert_snapshot!(example("-o diff").exits(1).stdout);
}

#[test]
fn names_are_those_of_the_drifted_resources() {
    assert_eq!(example("-o name").exits(1).stdout, "cdb.database.oracle.com/cdb-dev\n");
}

#[test]
fn colour_adds_nothing_but_colour() {
    let coloured = example("--color always").stdout;
    assert!(coloured.contains("\u{1b}[31m- "));
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), example("").stdout);
}

#[test]
fn a_multi_line_value_is_diffed_by_line() {
    let profile = include_str!("../../docs/examples/site-profile.yaml")
        .split_once("kind: Site}\n")
        .unwrap()
        .1;
    let config = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: shop, namespace: web, ownerReferences: [{kind: Site, name: shop}],
        managedFields: [{manager: operator, operation: Update, fieldsV1: {"f:data": {"f:site.conf": {}}}}]},
        data: {site.conf: "listen 80\nroot /srv/www\nindex index.html\ngzip on\nkeepalive 65\nworkers 2\nlog /dev/stdout\n"}}"#;
    insta::assert_snapshot!(show(profile, "{image: web, workers: 8}", config, "").exits(1).stdout);
}

#[test]
fn on_a_narrow_terminal_every_line_of_the_tree_fits() {
    let plugin = plugin();
    plugin.write(
        "long.yaml",
        EXAMPLE.replace("ords:24.1", &format!("{}/ords:24.1", "registry.example".repeat(6))),
    );
    for columns in [50, 80] {
        let run = Run::of(
            plugin
                .command("show --from long.yaml -v")
                .env("COLUMNS", columns.to_string())
                .spawn()
                .unwrap(),
        )
        .exits(1);
        let tree: Vec<&str> = run
            .stdout
            .lines()
            .take_while(|line| !line.contains("kubectl drift"))
            .collect();
        assert!(
            tree.len() > 10 && tree.iter().all(|line| line.chars().count() <= columns),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let plugin = plugin();
    plugin.write("example.yaml", EXAMPLE);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Run::of(
            plugin
                .command("show --from example.yaml")
                .stdout(writer)
                .spawn()
                .unwrap()
        )
        .exits(1)
        .stderr,
        ""
    );
}
